"""The single-track car's equations of motion, on a plane that may be tilted.

A vec3 of speeds is forwards, to the left, and the yaw rate. A tyre's `along` and `across` give its
own speeds as dot products with that, and spread its forces over the body likewise.
"""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.sim.vehicles.car_model import ANGLE, LINEAR, CarParams

# The front brakes take this much more than their share of the load. So they lock first, and a
# panic stop goes straight on instead of spinning.
_BRAKE_BIAS = 1.25
_LONGEST_STEP, _LONGEST_IN_BEATS = 0.01, 0.055
_LIGHTEST = 1.0e-6 * GRAVITY  # the least load, at the moment of leaving a crest
_CREEP, _REST = 1.0e-4, 1.0e-7  # in wheelbases a beat


@wp.struct
class Motion:
    """What is integrated, in the axes that the car had at the start."""

    moved: wp.vec2
    turned: float
    velocity: wp.vec2
    yaw_rate: float
    steering: float


@wp.struct
class _Axle:
    along: wp.vec3
    across: wp.vec3
    push: float
    """The force along the wheel."""
    spare: float
    """The side force that the grip then has room for."""
    damping: float
    """Side force over side speed."""


@wp.func
def beat_of(car: Values[CarParams]) -> float:
    """The unit of time in which cars of all sizes behave alike."""
    return wp.sqrt((car.front_axle + car.rear_axle) / GRAVITY)


@wp.func
def substeps_in(car: Values[CarParams], dt: float) -> int:
    longest = wp.clamp(_LONGEST_IN_BEATS * beat_of(car), 1.0e-4, _LONGEST_STEP)
    return wp.max(int(wp.ceil(dt / longest - 1.0e-3)), 1)


@wp.func
def mobility_of(car: Values[CarParams]) -> wp.vec3:
    return wp.vec3(1.0 / car.mass, 1.0 / car.mass, 1.0 / car.inertia)


@wp.func
def direction_at(angle: float) -> wp.vec2:
    return wp.vec2(wp.cos(angle), wp.sin(angle))


@wp.func
def seen_along(ahead: wp.vec2, vector: wp.vec2) -> wp.vec2:
    return wp.vec2(wp.dot(vector, ahead), wp.dot(vector, left_of(ahead)))


@wp.func
def tyre_slope(car: Values[CarParams]) -> wp.vec2:
    """Side force for a unit of load and of slip angle, front and rear, at small angles."""
    gain = car.friction * wp.where(int(car.tyres) == LINEAR, 1.0, car.tyre_shape)
    return wp.vec2(car.front_stiffness, car.rear_stiffness) * gain


@wp.func
def _share_of_grip(car: Values[CarParams], x: float) -> float:
    """`x` is the slip angle times the tyre's stiffness."""
    if int(car.tyres) == LINEAR:
        return wp.min(x, 1.0)
    bent = x + car.tyre_curvature * (wp.atan(x) - x)
    return wp.max(wp.sin(car.tyre_shape * wp.atan(bent)), 0.0)


@wp.func
def _leftover(grip: float, used: float) -> float:
    return wp.sqrt(wp.max(grip * grip - used * used, 0.0))


@wp.func
def _gripped(
    car: Values[CarParams],
    wheels: _Axle,
    stiffness: float,
    load: float,
    push: float,
    speeds: wp.vec3,
) -> _Axle:
    """Share an axle's grip between the `push` that is asked of it and its side force.

    The push comes first, but leaves the side force of a locked wheel, which slides against its
    direction of travel.
    """
    axle, grip, creep = wheels, car.friction * load, _CREEP * GRAVITY * beat_of(car)
    rolling = wp.max(wp.abs(wp.dot(axle.along, speeds)), creep)
    sliding = wp.max(wp.abs(wp.dot(axle.across, speeds)), 1.0e-6 * rolling)
    locked = grip * sliding / wp.length(wp.vec2(rolling, sliding))
    side = grip * _share_of_grip(car, stiffness * wp.atan(sliding / rolling))
    side = wp.min(side, wp.max(_leftover(grip, push), locked))
    most = _leftover(grip, side)
    axle.push = wp.clamp(push, -most, most)
    axle.spare = wp.max(_leftover(grip, axle.push), side)
    axle.damping = side / sliding
    return axle


@wp.func
def _demand(car: Values[CarParams], throttle: float, speed: float, free: float, h: float) -> float:
    """The force that is asked of the wheels, of a car that without them would reach `free`."""
    force = throttle * car.drive_force
    if force * speed > 0.0:
        most = car.drive_force * car.power_speed / wp.abs(speed)
        force = wp.clamp(force, -most, most)
    low = car.mass * (-car.max_reverse_speed - free) / h - car.rolling_resistance
    high = car.mass * (car.max_speed - free) / h + car.rolling_resistance
    return wp.clamp(wp.clamp(force, low, high), -car.drive_force, car.drive_force)


@wp.func
def _resistance(car: Values[CarParams], demand: float, free: float, h: float) -> float:
    """It stops a car, and never reverses it."""
    return wp.clamp(-demand - car.mass * free / h, -car.rolling_resistance, car.rolling_resistance)


@wp.func
def _side_impulses(
    front: _Axle, rear: _Axle, mobility: wp.vec3, start: wp.vec3, free: wp.vec3, h: float
) -> tuple[wp.vec3, float]:
    """The change that the side forces make to `free`, and when in the step they were taken.

    They are taken implicitly: halfway, or later where the tyres are too stiff for that. So they
    only ever take energy out, down to a standstill, where they hold as static friction does.
    """
    by_front, by_rear = wp.cw_mul(mobility, front.across), wp.cw_mul(mobility, rear.across)
    own = wp.vec2(wp.dot(front.across, by_front), wp.dot(rear.across, by_rear))
    damping = wp.vec2(front.damping, rear.damping) * h
    when = 1.0 - 1.0 / wp.max(wp.dot(damping, own), 2.0)
    gain = wp.cw_div(damping, wp.vec2(1.0) + wp.cw_mul(damping, own) * when)
    speeds = wp.lerp(start, free, when)
    alone = -wp.cw_mul(gain, wp.vec2(wp.dot(front.across, speeds), wp.dot(rear.across, speeds)))
    mutual = gain * (when * wp.dot(front.across, by_rear))
    most = wp.vec2(front.spare, rear.spare) * h
    ahead = (alone.x - mutual.x * alone.y) / wp.max(1.0 - mutual.x * mutual.y, 1.0e-6)
    behind = wp.clamp(alone.y - mutual.y * wp.clamp(ahead, -most.x, most.x), -most.y, most.y)
    ahead = wp.clamp(alone.x - mutual.x * behind, -most.x, most.x)
    return by_front * ahead + by_rear * behind, when


@wp.func
def _speeds_after(
    car: Values[CarParams],
    start: wp.vec3,
    steering: float,
    throttle: float,
    gravity: wp.vec3,
    h: float,
) -> wp.vec3:
    front, rear, wheel = _Axle(), _Axle(), direction_at(steering)
    front.along = wp.vec3(wheel.x, wheel.y, car.front_axle * wheel.y)
    front.across = wp.vec3(-wheel.y, wheel.x, car.front_axle * wheel.x)
    rear.along = wp.vec3(1.0, 0.0, 0.0)
    rear.across = wp.vec3(0.0, 1.0, -car.rear_axle)
    mobility, speeds, end, attempt = mobility_of(car), wp.vec3(start), wp.vec3(start), int(0)
    # Forces depend on the speeds and the loads that they bring about: so guess, and then repeat.
    while attempt < 2:
        airspeed = wp.length(plan(speeds))
        drag = h * car.drag * airspeed / car.mass
        coasting = plan(start) * wp.max(1.0 - drag / (1.0 + 0.5 * drag), 0.0) + plan(gravity) * h
        free = wp.vec3(coasting.x, coasting.y, start.z)
        weight = -car.mass * gravity.z + car.downforce * airspeed * airspeed
        weight = wp.max(weight, _LIGHTEST * car.mass)
        demand = _demand(car, throttle, speeds.x, free.x, h)
        force = car.mass * ((end.x - start.x) / h - gravity.x)
        if attempt == 0:
            force = wp.clamp(demand, -car.friction * weight, car.friction * weight)
        share = car.rear_axle - force * car.mass_height / weight
        share = wp.clamp(share / (car.front_axle + car.rear_axle), 0.0, 1.0)
        ahead = demand * share
        if demand < 0.0 and speeds.x > 0.0:
            ahead = wp.max(wp.max(_BRAKE_BIAS * ahead, demand), -car.friction * weight * share)
        behind = demand - ahead + (1.0 - share) * _resistance(car, demand, free.x, h)
        ahead += share * _resistance(car, demand, wp.dot(front.along, free), h)
        front = _gripped(car, front, car.front_stiffness, weight * share, ahead, speeds)
        rear = _gripped(car, rear, car.rear_stiffness, weight * (1.0 - share), behind, speeds)
        free += wp.cw_mul(mobility, front.along * front.push + rear.along * rear.push) * h
        change, when = _side_impulses(front, rear, mobility, start, free, h)
        end = free + change
        speeds = wp.lerp(start, end, when)
        attempt += 1
    beat = beat_of(car)
    if wp.length(plan(end)) / (GRAVITY * beat) + wp.abs(end.z) * beat < _REST:
        return wp.vec3()
    return end


@wp.func
def substep(
    car: Values[CarParams], was: Motion, action: wp.vec2, gravity: wp.vec3, h: float
) -> Motion:
    """`h` later: it coasts for half of that, takes the forces of all of it, and coasts on."""
    now, turn = Motion(), car.max_steering_rate * h
    change = action.x * turn
    if int(car.steering_input) == ANGLE:
        change = wp.clamp(action.x * car.max_steering - was.steering, -turn, turn)
    now.steering = wp.clamp(was.steering + change, -car.max_steering, car.max_steering)
    ahead = direction_at(was.turned + 0.5 * h * was.yaw_rate)
    velocity, downhill = seen_along(ahead, was.velocity), seen_along(ahead, plan(gravity))
    speeds = _speeds_after(
        car,
        wp.vec3(velocity.x, velocity.y, was.yaw_rate),
        0.5 * (was.steering + now.steering),
        action.y,
        wp.vec3(downhill.x, downhill.y, gravity.z),
        h,
    )
    now.velocity = ahead * speeds.x + left_of(ahead) * speeds.y
    now.yaw_rate = speeds.z
    now.moved = was.moved + (was.velocity + now.velocity) * (0.5 * h)
    now.turned = was.turned + (was.yaw_rate + now.yaw_rate) * (0.5 * h)
    return now
