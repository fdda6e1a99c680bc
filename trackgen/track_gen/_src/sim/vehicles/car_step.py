"""A car's state, and its step along a road that may climb, fall and bank, or through the air."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.planar import plan, raised
from track_gen._src.geometry.road import Road
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.sim.body import action_at, mean_spin
from track_gen._src.sim.vehicles.car_bridges import meet_bridge
from track_gen._src.sim.vehicles.car_footing import (
    attitude,
    footing,
    hollow_under,
    is_upright,
    normal_of,
    rise_of,
    yaw_on,
)
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import (
    Motion,
    direction_at,
    seen_along,
    substep,
    substeps_in,
)
from track_gen._src.sim.vehicles.vehicle import BodyState

_SUBSTEPS_IN_A_STRETCH = 5


@dataclass(eq=False)
class CarState(BodyState):
    """Live ``[num_envs]`` arrays. The position is level with the tyres' feet, below the centre
    of mass.

    A step starts from the position and the five numbers here. The body's other arrays follow. In
    flight, it also takes the tilt from `orientation`, and the speed along the body's z from
    `velocity`.
    """

    yaw: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in radians: the heading from the world's x, seen from above."""
    yaw_rate: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in rad/s about the body's z."""
    slip: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in radians up to ±π/2: from the heading to the direction of travel.

    In reverse it is measured from the opposite of the heading.
    """
    speed: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in m/s over the ground. It is negative while the car goes tail first."""
    steering: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in radians from the body's x: the front wheel's angle, positive to the left."""
    segment: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the last point of its track's centerline that it is past."""
    airborne: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 while the car is in flight, and 0 while it is on the ground."""


@wp.struct
class Stretch:
    """A part of a step that is short enough for the road to count as a plane."""

    env: int
    car: Values[CarParams]
    action: wp.vec2
    origin: wp.vec3
    axes: wp.mat33
    """From the plane's to the world's."""
    gravity: wp.vec3
    """In the plane's axes. On the ground, z includes the load from the road's curving."""
    substeps: int
    h: float
    flies: bool


@wp.func
def _set_down(e: int, position: wp.vec3, rise: wp.vec2, state: OnDevice[CarState]) -> None:
    orientation = attitude(state.yaw[e], rise)
    velocity = direction_at(state.slip[e]) * state.speed[e]
    state.position[e] = position
    state.orientation[e] = orientation
    state.velocity[e] = wp.quat_rotate(orientation, wp.vec3(velocity.x, velocity.y, 0.0))
    state.airborne[e] = 0


@wp.func
def stand(road: Road, e: int, at: wp.vec3, state: OnDevice[CarState]) -> None:
    """Put the car on its road at `at`, and derive the body's pose and velocity."""
    segment, position, rise = footing(road, state.segment[e], at)
    state.segment[e] = segment
    _set_down(e, position, rise, state)


@wp.func
def _set_travel(e: int, velocity: wp.vec2, state: OnDevice[CarState]) -> None:
    """`velocity` is in the body's axes."""
    way = wp.sign(velocity.x)
    state.slip[e] = wp.atan2(velocity.y * way, wp.abs(velocity.x))
    state.speed[e] = wp.length(velocity) * way


@wp.func
def _on_the_ground(road: Road, given: Stretch, state: OnDevice[CarState]) -> Stretch:
    """With the plane that is halfway along it. That at the start would feed energy into a dip."""
    stretch, e = given, int(given.env)
    segment, yaw, rise = int(state.segment[e]), float(state.yaw[e]), wp.vec2()
    travel = raised(direction_at(state.slip[e]) * state.speed[e], 0.0)
    if not is_upright(state.orientation[e]):
        _segment, _surface, rise = footing(road, segment, stretch.origin)
    axes = wp.quat_to_matrix(attitude(yaw, rise))
    halfway = stretch.origin + axes @ travel * (0.5 * stretch.h * float(stretch.substeps))
    segment, halfway, next_rise = footing(road, segment, halfway)
    curving = float(0.0)
    if not (rise == wp.vec2() and next_rise == wp.vec2()):
        axes = wp.quat_to_matrix(attitude(yaw_on(axes, 0.0, next_rise), next_rise))
        curving = hollow_under(road, segment, halfway, axes @ travel, stretch.car)
    stretch.axes = axes
    stretch.gravity = wp.vec3(0.0, 0.0, -GRAVITY) @ axes - wp.vec3(0.0, 0.0, curving)
    return stretch


@wp.func
def _take_up(road: Road, stretch: Stretch, end: Motion, state: OnDevice[CarState]) -> None:
    e, at = int(stretch.env), stretch.origin + stretch.axes @ raised(end.moved, 0.0)
    segment, position, rise = footing(road, state.segment[e], at)
    state.segment[e] = segment
    state.yaw[e] = yaw_on(stretch.axes, end.turned, rise)
    _set_travel(e, seen_along(direction_at(end.turned), end.velocity), state)
    _set_down(e, position, rise, state)


@wp.func
def _without_grip(given: Values[CarParams]) -> Values[CarParams]:
    car = given
    car.friction = 0.0
    return car


@wp.func
def _in_flight(given: Stretch, state: OnDevice[CarState]) -> tuple[Stretch, float]:
    """One substep in the body's own plane, which is first moved along its normal.

    Also returns the speed along that at the end.
    """
    stretch, e, car = given, int(given.env), _without_grip(given.car)
    up = wp.quat_rotate(state.orientation[e], wp.vec3(0.0, 0.0, 1.0))
    stretch.car = car
    stretch.substeps = 1
    stretch.flies = True
    stretch.axes = wp.quat_to_matrix(attitude(state.yaw[e], rise_of(up)))
    stretch.gravity = wp.vec3(0.0, 0.0, -GRAVITY) @ stretch.axes
    rising = wp.dot(state.velocity[e], up)
    drag = stretch.h * car.drag * wp.length(state.velocity[e]) / car.mass
    then = rising / (1.0 + drag) + stretch.gravity.z * stretch.h
    stretch.origin = stretch.origin + up * (0.5 * (rising + then) * stretch.h)
    return stretch, then


@wp.func
def _fly_or_land(
    road: Road, stretch: Stretch, end: Motion, rising: float, state: OnDevice[CarState]
) -> None:
    """A landing takes all of the speed into the surface, and none of that along it."""
    e, at = int(stretch.env), stretch.origin + stretch.axes @ raised(end.moved, 0.0)
    velocity = stretch.axes @ raised(end.velocity, rising)
    segment, surface, rise = int(state.segment[e]), wp.vec3(), wp.vec2()
    deck, looks = int(segment), int(0)
    while deck >= 0:  # its own stretch, and then a bridge if it has come down on one
        segment, surface, rise = footing(road, deck, at)
        deck = -1
        looks += 1
        if road.crosses and looks == 1:
            deck, at, velocity = meet_bridge(
                road, stretch.car, stretch.axes, surface.z, state.position[e], at, velocity
            )
    depth, lands = surface.z - at.z, bool(False)
    if depth >= 0.0:  # its speed pays for the way back up
        square = wp.max(wp.length_sq(velocity) - 2.0 * GRAVITY * depth, 0.0)
        at, velocity = surface, wp.normalize(velocity) * wp.sqrt(square)
        lands = wp.dot(velocity, normal_of(rise)) <= 0.0
    tilt = wp.where(lands, rise, rise_of(stretch.axes @ wp.vec3(0.0, 0.0, 1.0)))
    state.segment[e] = segment
    state.yaw[e] = yaw_on(stretch.axes, end.turned, tilt)
    _set_travel(e, plan(wp.quat_rotate_inv(attitude(state.yaw[e], tilt), velocity)), state)
    _set_down(e, at, tilt, state)
    if not lands:
        state.velocity[e] = velocity
        state.airborne[e] = 1


def stepping_by(cover: Callable[[Any, Stretch, Motion], tuple[Motion, int]]) -> Callable[..., None]:
    """A car's step, given how to `cover` a stretch in its `world`, and learn what it hit."""

    @wp.func
    def step(
        e: int,
        world: Any,
        actions: wp.array2d[float],
        cars: KnobArray[CarParams],
        dt: float,
        roads: Roads,
        state: OnDevice[CarState],
    ) -> None:
        road, left = road_of(roads, e), substeps_in(cars[e], dt)
        before, contact, h = wp.quat(state.orientation[e]), int(-1), dt / float(left)
        while left > 0:
            stretch, rising, flies = Stretch(), float(0.0), state.airborne[e] != 0
            stretch.env = e
            stretch.car = cars[e]
            stretch.action = wp.vec2(action_at(actions, e, 0), action_at(actions, e, 1))
            stretch.h = h
            stretch.substeps = wp.min(left, _SUBSTEPS_IN_A_STRETCH)
            stretch.origin = state.position[e]
            if not flies:
                stretch = _on_the_ground(road, stretch, state)
                downforce = cars[e].downforce * state.speed[e] * state.speed[e] / cars[e].mass
                flies = stretch.gravity.z > downforce
            if flies:
                stretch, rising = _in_flight(stretch, state)
            start = Motion()
            start.velocity = direction_at(state.slip[e]) * state.speed[e]
            start.yaw_rate = state.yaw_rate[e]
            start.steering = state.steering[e]
            end, geom = cover(world, stretch, start)
            contact = wp.where(geom >= 0, geom, contact)
            state.yaw_rate[e] = end.yaw_rate
            state.steering[e] = end.steering
            if flies:
                if geom >= 0 and end.velocity == wp.vec2():  # it has come down on a solid
                    stretch.origin = state.position[e]
                    rising = 0.0
                _fly_or_land(road, stretch, end, rising, state)
            else:
                _take_up(road, stretch, end, state)
            left -= stretch.substeps
        tilting = mean_spin(before, state.orientation[e], dt)
        state.angular_velocity[e] = wp.vec3(tilting.x, tilting.y, state.yaw_rate[e])
        state.contact[e] = contact

    return step


@wp.func
def _unhindered(nothing: int, stretch: Stretch, start: Motion) -> tuple[Motion, int]:
    now = start
    for _ in range(stretch.substeps):
        now = substep(stretch.car, now, stretch.action, stretch.gravity, stretch.h)
    return now, -1


step_freely = stepping_by(_unhindered)


@wp.kernel(enable_backward=False)
def advance_freely(
    first: int,
    actions: wp.array2d[float],
    cars: KnobArray[CarParams],
    dt: float,
    roads: Roads,
    state: OnDevice[CarState],
) -> None:
    step_freely(first + wp.tid(), 0, actions, cars, dt, roads, state)
