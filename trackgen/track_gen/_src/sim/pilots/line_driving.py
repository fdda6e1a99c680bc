"""Following a racing line at the speeds that it gives.

The gains come from an evolutionary search for the least error, over both cars, both kinds of tyre
and of steering, and steps from 0.02 to 0.1 s.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import cross2, heading, plan
from track_gen._src.geometry.road import (
    Place,
    Road,
    advance,
    center_at,
    distance_at,
    heading_at,
    is_at_finish,
    place_on,
)
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import row_start
from track_gen._src.sim.pilots.controls import gravity_on, pull_on, set_controls
from track_gen._src.sim.vehicles.car_footing import is_upright
from track_gen._src.sim.vehicles.car_model import ANGLE, BRAKING, DRIVING, CarParams
from track_gen._src.sim.vehicles.car_motion import Motion, beat_of, substep, substeps_in, tyre_slope
from track_gen._src.sim.vehicles.car_step import CarState

_OVERSHOOT = 1.15
"""How much harder than the line it may drive or brake, to get back to the line's speed."""
_BLUR = 0.12
"""A share of the way that a car covers while its tyres build up a side force."""
DAMPING = 2.35
"""The weight of the error in heading, against that of the distance from the line."""


@wp.struct
class Detour:
    """What a car does in a race. Only if it is `taken` does it leave the line or its speeds."""

    pace: float
    taken: bool
    bend: float
    """The curvature to drive, seen from above."""
    squares: wp.vec2
    """The squared speed that is wanted here, and `Looks.speed` further on."""
    backing: float
    """If it is not 0, the speed at which to reverse instead."""


@wp.struct
class Looks:
    """How far ahead a driver reads the curvature and the speed, and aims to be back on its line."""

    bend: float
    speed: float
    reach: float


@wp.func
def place_on_line(path: Road, road: Road, segment: int, position: wp.vec3) -> Place:
    """Of a car that is on `segment` of the road. A line's points are evenly spread along that."""
    share = distance_at(road, place_on(segment, 0.5)) / road.length
    return follow(path, place_on(int(share * float(path.n)), 0.0), position)


@wp.func
def value_on_line(values: wp.array[float], base: int, path: Road, place: Place) -> float:
    first, second = values[base + place.segment], values[base + after(place.segment, path.n)]
    return wp.lerp(first, second, place.fraction)


@wp.func
def _square_at(line: OnDevice[RacingLine], base: int, path: Road, place: Place) -> float:
    first, second = (
        line.speed[base + place.segment],
        line.speed[base + after(place.segment, path.n)],
    )
    return wp.lerp(first * first, second * second, place.fraction)


@wp.func
def _delay_of(car: Values[CarParams], dt: float) -> float:
    """About when an action takes effect. A steering rate takes longer than an angle."""
    return wp.where(int(car.steering_input) == ANGLE, 0.75, 0.9) * dt


@wp.func
def looks_of(car: Values[CarParams], speed: float, dt: float) -> Looks:
    looks, wheelbase = Looks(), car.front_axle + car.rear_axle
    # The tyres take time to build up a side force, and the longer the faster the car is.
    lag = _delay_of(car, dt) + 0.18 * speed / (tyre_slope(car).y * GRAVITY)
    looks.bend = speed * lag
    looks.speed = wp.max(speed * 1.8 * dt, 0.1 * wheelbase)
    looks.reach = 1.1 * wheelbase + speed * (0.05 * beat_of(car) + 1.4 * dt + 0.9 * lag)
    return looks


@wp.func
def _foreseen(
    car: Values[CarParams],
    state: OnDevice[CarState],
    e: int,
    push: float,
    gravity: wp.vec3,
    time: float,
) -> Motion:
    """The car's motion after `time`, if the steering stays as it is."""
    motion, steps = Motion(), substeps_in(car, 0.5 * time)
    motion.velocity = heading(state.slip[e]) * state.speed[e]
    motion.yaw_rate = state.yaw_rate[e]
    motion.steering = state.steering[e]
    hold = wp.where(int(car.steering_input) == ANGLE, motion.steering / car.max_steering, 0.0)
    action = wp.vec2(hold, wp.clamp(push * car.mass / car.drive_force, -1.0, 1.0))
    for _ in range(steps):
        motion = substep(car, motion, action, gravity, time / float(steps))
    return motion


@wp.func
def _bend_about(
    line: OnDevice[RacingLine], base: int, path: Road, here: Place, ahead: float, blur: float
) -> float:
    """The curvature so far `ahead`, as the mean of five places that are `blur` apart.

    Where a road twists, a line swerves from dip to dip more quickly than a car can yaw. To steer
    for each swerve would set the tail swinging.
    """
    side, bend = wp.where(blur > 0.0, 2, 0), float(0.0)
    for k in range(-side, side + 1):
        place = advance(path, here, ahead + blur * float(k))
        bend += float(side + 1 - wp.abs(k)) * value_on_line(line.curvature, base, path, place)
    return bend / float((side + 1) * (side + 1))


@wp.func
def _steering_for(
    car: Values[CarParams],
    bend: float,
    push: float,
    gravity: wp.vec3,
    state: OnDevice[CarState],
    e: int,
    dt: float,
) -> float:
    """The angle for a steady turn under this load transfer, less what will differ from that."""
    wheelbase, beat = car.front_axle + car.rear_axle, beat_of(car)
    speed = wp.max(state.speed[e], 0.5 * GRAVITY * beat)
    weight = -gravity.z + car.downforce * speed * speed / car.mass
    shift, slope = push * car.mass_height / weight, tyre_slope(car) * weight
    front = 1.0 / (slope.x * wp.max(1.0 - shift / car.rear_axle, 0.2))
    rear = 1.0 / (slope.y * wp.max(1.0 + shift / car.front_axle, 0.2))
    side = bend * speed * speed - gravity.y
    steady = wp.atan(wheelbase * bend) + (front - rear) * side
    slip = wp.asin(wp.clamp(car.rear_axle * bend, -0.9, 0.9)) - rear * side

    delay = _delay_of(car, dt)
    soon = _foreseen(car, state, e, push, gravity, delay)
    sliding = wp.atan2(soon.velocity.y, wp.max(soon.velocity.x, 0.1 * speed)) - soon.turned - slip
    gain = 1.5 * wheelbase / speed + 0.09 * beat
    angle = steady + gain * (bend * wp.max(state.speed[e], 0.0) - soon.yaw_rate) + 1.25 * sliding
    # What is steered now also changes the yaw rate that was foreseen.
    quickness = car.mass * car.front_axle * car.rear_axle / (wheelbase * front * car.inertia)
    response = 1.0 / (1.0 / (quickness * delay) + wheelbase / speed)
    share = wp.where(int(car.steering_input) == ANGLE, 1.4, 0.85)
    return soon.steering + (angle - soon.steering) / (1.0 + share * gain * response)


@wp.func
def _along_surface(bend: float, gravity: wp.vec3, state: OnDevice[CarState], e: int) -> float:
    """What is left to steer of a curvature seen from above, where the surface turns the car too."""
    up = wp.quat_rotate_inv(state.orientation[e], wp.vec3(0.0, 0.0, 1.0))
    speed_sq = state.speed[e] * state.speed[e]
    hollow = (-gravity.z - GRAVITY * up.z) / wp.max(speed_sq, 1.0e-2)
    return (bend * wp.pow(1.0 - up.x * up.x, 1.5) + hollow * up.y) / up.z


@wp.kernel(enable_backward=False)
def drive_line(
    first: int,
    all_pace: float,
    dt: float,
    roads: Roads,
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    actions: wp.array2d[float],
    paths: Roads,
    line: OnDevice[RacingLine],
    detours: wp.array[Detour],
) -> None:
    e = first + wp.tid()
    road, path, car = road_of(roads, e), road_of(paths, e), cars[e]
    if road.n == 0 or path.n == 0:
        actions[e, 0] = 0.0
        actions[e, 1] = 0.0
        return
    base, speed, position = row_start(paths.rows, e), wp.max(state.speed[e], 0.0), state.position[e]
    beat, looks, pace, detour = beat_of(car), looks_of(car, speed, dt), float(all_pace), Detour()
    if detours.shape[0] > 0:
        detour = detours[e]
        pace *= detour.pace
    if detour.backing > 0.0:
        lock = wp.atan((car.front_axle + car.rear_axle) * detour.bend)
        back = -(detour.backing + state.speed[e]) / (dt + 0.5 * beat)
        set_controls(actions, e, car, state, lock, back - gravity_on(state, e).x, dt)
        return
    here = place_on_line(path, road, state.segment[e], position)
    ahead, course = heading_at(path, here), heading(state.yaw[e] + state.slip[e])
    aside, astray = cross2(ahead, plan(position - center_at(path, here))), cross2(ahead, course)

    blur = float(0.0)
    if not is_upright(state.orientation[e]):
        blur = _BLUR * speed * speed / (tyre_slope(car).y * GRAVITY)
    bend = _bend_about(line, base, path, here, looks.bend, blur)
    bend -= (wp.clamp(aside / looks.reach, -1.2, 1.2) + DAMPING * astray) / looks.reach
    bend = wp.where(detour.taken, detour.bend, bend)
    gravity = pull_on(road, car, state, e)
    if not is_upright(state.orientation[e]):
        bend = _along_surface(bend, gravity, state, e)
    grip = -car.friction * gravity.z
    square = wp.max(speed * speed, 1.0e-6)
    bend = wp.clamp(bend, (gravity.y - 1.05 * grip) / square, (gravity.y + 1.05 * grip) / square)

    now = pace * pace * _square_at(line, base, path, here)
    soon = pace * pace * _square_at(line, base, path, advance(path, here, looks.speed))
    response = dt + 0.05 * beat
    if detour.taken:
        now, soon, response = detour.squares[0], detour.squares[1], dt + 0.5 * beat
    push = 0.5 * (soon - now) / looks.speed + (wp.sqrt(now) - state.speed[e]) / response
    if is_at_finish(path, here):
        push = -speed / (dt + 0.05 * beat)
    push -= gravity.x
    side, bold = (bend * speed * speed - gravity.y) / grip, _OVERSHOOT * wp.max(pace * pace, 1.0)
    spare = wp.sqrt(wp.max(1.0 - side * side, 0.01))
    if detour.taken:  # a rival can make it brake in the middle of a bend, where it would spin
        brakes = wp.max(1.1 * pace * pace, 0.85) * BRAKING
        spare = wp.min(spare, brakes * wp.max(1.2 * spare - 0.2, 0.3))
        push = wp.min(push, 0.9 * spare * grip)
    push = grip * wp.clamp(
        push / grip, -wp.min(spare, bold * BRAKING), wp.min(spare, bold * DRIVING)
    )
    angle = _steering_for(car, bend, push, gravity, state, e, dt)
    set_controls(actions, e, car, state, angle, push, dt)
