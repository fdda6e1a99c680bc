"""The air's velocity at each multirotor: a steady wind, and gusts that come and go."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.draws import WIND_STREAM, Draws, episode_stream
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams
from track_gen._src.sim.vehicles.parameters import ParameterTable, Ranges

STRENGTHS = ("wind_speed", "gust_speed")
_USUAL_DRAG = 0.3  # over the mass, in 1/s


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


def open_to_wind(vehicle: Any, given: object, randomize: Ranges | None) -> Any:
    """With the usual drag, if it is a drone that is to meet wind and `given` leaves that open."""
    if not isinstance(vehicle, MultirotorParams) or isinstance(given, MultirotorParams):
        return vehicle
    drawn = randomize if isinstance(randomize, Mapping) else {}
    if "drag" in drawn or (isinstance(given, Mapping) and "drag" in given):
        return vehicle
    if not any(name in drawn or getattr(vehicle, name) for name in STRENGTHS):
        return vehicle
    return dataclasses.replace(vehicle, drag=_USUAL_DRAG * vehicle.mass)


class Wind:
    """`blow` moves `velocity` on by a step, and `begin` draws that of a new episode."""

    def __init__(self, table: ParameterTable, draws: Draws, dt: float, agents: int) -> None:
        if not table.highest("drag") > 0:
            name = max(STRENGTHS, key=table.highest)
            raise ValueError(
                f"drag must be above 0 for {name}={table.highest(name):g} to act; got 0. "
                f"The usual drag for this mass is {_USUAL_DRAG * table.highest('mass'):.2g}"
            )
        table.restrict("drag", lambda drag: drag > 0, "above 0, as the wind acts through it")
        count, device = len(table.array), table.array.device
        self.velocity: wp.array[wp.vec3] = wp.zeros(count, wp.vec3, device)
        self.gusts = wp.zeros(count, _Gust, device)
        args = [agents, draws, table.array, dt, self.gusts, self.velocity]
        self.blow = loaded_job(_blow, count, [None, 0, *args], device)
        self.begin = loaded_job(_blow, count, [None, 1, *args], device)
