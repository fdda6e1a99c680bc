"""The step of a multirotor that has a flight controller, or flies in wind."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.body import action_at
from track_gen._src.sim.vehicles.flight_controller import fly_on, idle_action
from track_gen._src.sim.vehicles.multirotor_collisions import FreeMove
from track_gen._src.sim.vehicles.multirotor_model import Flight, MultirotorParams
from track_gen._src.sim.vehicles.wind import air_at


@wp.kernel(enable_backward=False)
def advance_controlled(
    first: int,
    mask: wp.array[int],
    actions: wp.array2d[float],
    drones: KnobArray[MultirotorParams],
    dt: float,
    wind: wp.array[wp.vec3],
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    velocity: wp.array[wp.vec3],
    spin: wp.array[wp.vec3],
    motors: wp.array[wp.vec4],
    travels: wp.array[FreeMove],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    action, start = wp.vec4(), Flight()
    for k in range(4):
        action[k] = action_at(actions, e, k)
    start.orientation = orientation[e]
    start.velocity = velocity[e]
    start.spin = spin[e]
    end, spinning = fly_on(drones[e], start, motors[e], action, air_at(wind, e), dt)
    orientation[e] = end.orientation
    spin[e] = end.spin
    motors[e] = spinning
    travel = FreeMove()
    travel.start = position[e]
    travel.end = travel.start + end.moved
    travel.radius = drones[e].radius
    travel.velocity = end.velocity
    travel.geom = -1
    travels[e] = travel


@wp.kernel(enable_backward=False)
def hover(
    first: int,
    mask: wp.array[int],
    drones: KnobArray[MultirotorParams],
    actions_out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        action = idle_action(drones[e])
        for k in range(4):
            actions_out[e, k] = action[k]
