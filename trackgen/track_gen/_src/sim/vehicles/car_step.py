"""A car's state, and its step along a road that may climb and fall."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import Road, place_on, slope_at, under
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.sim.body import action_at, mean_spin, turned_by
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
    """Live ``[num_envs]`` arrays. The position is on the ground, below the centre of mass.

    A step starts from the position and the five numbers here. The body's other arrays follow.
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
    """In the plane's axes."""
    substeps: int
    h: float


@wp.func
def attitude(yaw: float, rise: wp.vec2) -> wp.quat:
    """Of a car that heads for `yaw`, seen from above, on ground with the gradient `rise`."""
    if rise.x == 0.0 and rise.y == 0.0:
        return turned_by(yaw)
    slope = seen_along(direction_at(yaw), rise)
    pitch = wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), -wp.atan(slope.x))
    roll = wp.atan(slope.y / wp.sqrt(1.0 + slope.x * slope.x))
    return turned_by(yaw) * pitch * wp.quat_from_axis_angle(wp.vec3(1.0, 0.0, 0.0), roll)


@wp.func
def footing(road: Road, segment: int, at: wp.vec3) -> tuple[int, wp.vec3, wp.vec2]:
    """The road's segment, surface and gradient at `at`, seen from above. Level without a road."""
    if road.n == 0:
        return segment, at, wp.vec2()
    place = follow(road, place_on(segment, 0.0), at)
    return place.segment, under(road, place, plan(at)), slope_at(road, place, plan(at))


@wp.func
def stand(road: Road, e: int, at: wp.vec3, state: OnDevice[CarState]) -> None:
    """Put the car on its road at `at`, and derive the body's pose and velocity."""
    segment, position, rise = footing(road, state.segment[e], at)
    orientation = attitude(state.yaw[e], rise)
    velocity = direction_at(state.slip[e]) * state.speed[e]
    state.segment[e] = segment
    state.position[e] = position
    state.orientation[e] = orientation
    state.velocity[e] = wp.quat_rotate(orientation, wp.vec3(velocity.x, velocity.y, 0.0))


@wp.func
def _plane_under(road: Road, e: int, state: OnDevice[CarState], time: float) -> wp.mat33:
    """Halfway through the next `time`. The slope at the start would feed energy into a dip."""
    ahead = direction_at(state.yaw[e] + state.slip[e]) * (0.5 * time * state.speed[e])
    ahead *= wp.length(plan(wp.normalize(state.velocity[e])))
    halfway = state.position[e] + wp.vec3(ahead.x, ahead.y, 0.0)
    _segment, _surface, rise = footing(road, state.segment[e], halfway)
    return wp.quat_to_matrix(attitude(state.yaw[e], rise))


@wp.func
def _take_up(road: Road, stretch: Stretch, end: Motion, state: OnDevice[CarState]) -> None:
    e, ahead = stretch.env, direction_at(end.turned)
    nose, velocity = stretch.axes @ wp.vec3(ahead.x, ahead.y, 0.0), seen_along(ahead, end.velocity)
    way = wp.sign(velocity.x)
    state.yaw[e] = wp.atan2(nose.y, nose.x)
    state.yaw_rate[e] = end.yaw_rate
    state.slip[e] = wp.atan2(velocity.y * way, wp.abs(velocity.x))
    state.speed[e] = wp.length(velocity) * way
    state.steering[e] = end.steering
    stand(road, e, stretch.origin + stretch.axes @ wp.vec3(end.moved.x, end.moved.y, 0.0), state)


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
        road, stretch, left = road_of(roads, e), Stretch(), substeps_in(cars[e], dt)
        stretch.env = e
        stretch.car = cars[e]
        stretch.action = wp.vec2(action_at(actions, e, 0), action_at(actions, e, 1))
        stretch.h = dt / float(left)
        before, contact = wp.quat(state.orientation[e]), int(-1)
        while left > 0:
            stretch.substeps = wp.min(left, _SUBSTEPS_IN_A_STRETCH)
            stretch.origin = state.position[e]
            stretch.axes = _plane_under(road, e, state, stretch.h * float(stretch.substeps))
            stretch.gravity = wp.vec3(0.0, 0.0, -GRAVITY) @ stretch.axes
            start = Motion()
            start.velocity = direction_at(state.slip[e]) * state.speed[e]
            start.yaw_rate = state.yaw_rate[e]
            start.steering = state.steering[e]
            end, geom = cover(world, stretch, start)
            contact = wp.where(geom >= 0, geom, contact)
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
