"""The air's velocity at each multirotor: a steady wind, and gusts that come and go."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.draws import WIND_STREAM, Draws, episode_stream
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams
from track_gen._src.sim.vehicles.parameters import ParameterTable

STRENGTHS = ("wind_speed", "gust_speed")


@wp.struct
class _Gust:
    push: wp.vec3
    """In standard deviations."""
    rng: wp.uint32


@wp.kernel(enable_backward=False)
def _blow(
    first: int,
    mask: wp.array[int],
    anew: int,
    agents: int,
    draws: Draws,
    drones: KnobArray[MultirotorParams],
    dt: float,
    gusts: wp.array[_Gust],
    velocity_out: wp.array[wp.vec3],
) -> None:
    """An Ornstein-Uhlenbeck process, stepped exactly, so that `dt` does not change its strength."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    drone, last, gust = drones[e], gusts[e], _Gust()
    rng, kept, push = wp.uint32(last.rng), wp.exp(-dt / drone.gust_time), wp.vec3(last.push)
    if anew != 0:
        leader = e - e % agents  # rivals share the air, so they all take what the first has drawn
        rng, kept, push = episode_stream(draws, leader, WIND_STREAM), float(0.0), wp.vec3()
        if e != leader:
            drone.wind_speed = drones[leader].wind_speed
            drone.wind_direction = drones[leader].wind_direction
            drone.gust_speed = drones[leader].gust_speed
            drone.gust_time = drones[leader].gust_time
            drones[e] = drone
    for k in range(3):
        push[k] = kept * push[k] + wp.sqrt(1.0 - kept * kept) * wp.randn(rng)
    gust.push = push
    gust.rng = rng
    gusts[e] = gust
    way = wp.vec3(wp.cos(drone.wind_direction), wp.sin(drone.wind_direction), 0.0)
    velocity_out[e] = way * drone.wind_speed + push * drone.gust_speed


@wp.func
def air_at(wind: wp.array[wp.vec3], e: int) -> wp.vec3:
    """`wind` is empty where the air is always still."""
    if wind.shape[0] == 0:
        return wp.vec3()
    return wind[e]


class Wind:
    """`blow` moves `velocity` on by a step, and `begin` draws that of a new episode."""

    def __init__(self, table: ParameterTable, draws: Draws, dt: float, agents: int) -> None:
        if not table.highest("drag") > 0:
            name = max(STRENGTHS, key=table.highest)
            raise ValueError(
                f"drag must be above 0 for {name}={table.highest(name):g} to act; got 0. "
                f"With drag={0.03 * GRAVITY * table.highest('mass'):.2g}, each m/s of wind pushes "
                "with 3% of the weight"
            )
        table.restrict("drag", lambda drag: drag > 0, "above 0, as the wind acts through it")
        count, device = len(table.array), table.array.device
        self.velocity: wp.array[wp.vec3] = wp.zeros(count, wp.vec3, device)
        self.gusts = wp.zeros(count, _Gust, device)
        args = [agents, draws, table.array, dt, self.gusts, self.velocity]
        self.blow = loaded_job(_blow, count, [None, 0, *args], device)
        self.begin = loaded_job(_blow, count, [None, 1, *args], device)
