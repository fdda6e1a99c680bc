"""The loop that turns the speed that a car is asked for into throttle, and its inverse."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.body import action_at
from track_gen._src.sim.vehicles.car_model import SPEED, CarParams
from track_gen._src.sim.vehicles.car_step import CarState


@wp.func
def _gain(car: Values[CarParams], slowing: bool, dt: float) -> float:
    """Held for all of `dt`, it closes as much of the gap as a continuous loop would."""
    return (1.0 - wp.exp(-dt / (wp.where(slowing, car.braking_lag, car.speed_lag) + 1.0e-9))) / dt


@wp.func
def _holding(car: Values[CarParams], state: OnDevice[CarState], e: int, way: float) -> float:
    """The force that keeps the speed, against the slope, drag and rolling."""
    slope = wp.quat_rotate_inv(state.orientation[e], wp.vec3(0.0, 0.0, GRAVITY)).x
    speed = state.speed[e]
    return car.mass * slope + car.drag * speed * wp.abs(speed) + car.rolling_resistance * way


@wp.func
def throttle_for(
    car: Values[CarParams], state: OnDevice[CarState], e: int, action: float, dt: float
) -> float:
    """From the second action, whichever kind that is."""
    if int(car.control) != SPEED:
        return action
    wanted, speed = wp.max(action * car.max_speed, -car.max_reverse_speed), state.speed[e]
    change = (wanted - speed) * _gain(car, (wanted - speed) * speed < 0.0, dt)
    way = wp.where(wanted == 0.0, 0.0, wp.sign(speed + change * dt))
    return wp.clamp((car.mass * change + _holding(car, state, e, way)) / car.drive_force, -1.0, 1.0)


@wp.kernel(enable_backward=False)
def hold_speed(
    first: int,
    mask: wp.array[int],
    actions: wp.array2d[float],
    cars: KnobArray[CarParams],
    dt: float,
    state: OnDevice[CarState],
    controls_out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        controls_out[e, 0] = actions[e, 0]
        controls_out[e, 1] = throttle_for(cars[e], state, e, action_at(actions, e, 1), dt)


@wp.kernel(enable_backward=False)
def ask_for_speed(
    first: int,
    cars: KnobArray[CarParams],
    dt: float,
    state: OnDevice[CarState],
    actions: wp.array2d[float],
) -> None:
    """Replace a pilot's throttle with the speed that brings it about."""
    e = first + wp.tid()
    car, speed = cars[e], state.speed[e]
    if int(car.control) == SPEED:
        force = actions[e, 1] * car.drive_force - _holding(car, state, e, wp.sign(speed))
        wanted = speed + force / (car.mass * _gain(car, force * speed < 0.0, dt))
        actions[e, 1] = wp.clamp(wanted / car.max_speed, -1.0, 1.0)


@wp.kernel(enable_backward=False)
def roll_on(
    first: int,
    mask: wp.array[int],
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    actions_out: wp.array2d[float],
) -> None:
    """The action that goes straight on as the car was set down."""
    e = first + wp.tid()
    if selected(mask, e):
        car = cars[e]
        actions_out[e, 0] = 0.0
        actions_out[e, 1] = wp.where(int(car.control) == SPEED, state.speed[e] / car.max_speed, 0.0)
