"""From what a driver wants of a car to its actions."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.road import Road
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.sim.vehicles.car_footing import hollow_under, is_upright
from track_gen._src.sim.vehicles.car_model import ANGLE, CarParams
from track_gen._src.sim.vehicles.car_step import CarState

_LIGHTEST = 0.2  # the least load that a driver reckons with, as a share of the weight


@wp.func
def gravity_on(state: OnDevice[CarState], e: int) -> wp.vec3:
    """In the car's axes."""
    return wp.quat_rotate_inv(state.orientation[e], wp.vec3(0.0, 0.0, -GRAVITY))


@wp.func
def pull_on(road: Road, car: Values[CarParams], state: OnDevice[CarState], e: int) -> wp.vec3:
    """Gravity in the car's axes, with what the road's curving adds to the load on its tyres."""
    pull = gravity_on(state, e)
    if not is_upright(state.orientation[e]):
        curving = hollow_under(road, state.segment[e], state.position[e], state.velocity[e], car)
        pull.z = wp.min(pull.z - curving, -_LIGHTEST * GRAVITY)
    return pull


@wp.func
def set_controls(
    actions: wp.array2d[float],
    e: int,
    car: Values[CarParams],
    state: OnDevice[CarState],
    angle: float,
    push: float,
    dt: float,
) -> None:
    """Ask for a steering `angle`, and for `push` on each kilogram beyond what drag takes."""
    steer, speed = angle / car.max_steering, state.speed[e]
    if int(car.steering_input) != ANGLE:
        steer = (angle - state.steering[e]) / (car.max_steering_rate * dt)
    force = car.mass * push + car.rolling_resistance + car.drag * speed * speed
    actions[e, 0] = wp.clamp(steer, -1.0, 1.0)
    actions[e, 1] = wp.clamp(force / car.drive_force, -1.0, 1.0)
