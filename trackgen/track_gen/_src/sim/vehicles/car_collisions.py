"""A car's step among solids, which stop its outline however fast it goes, and turn it."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import Hit, SceneData
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import (
    Motion,
    direction_at,
    mobility_of,
    seen_along,
    substep,
)
from track_gen._src.sim.vehicles.car_step import CarState, Stretch, stepping_by
from track_gen._src.sim.vehicles.outline import (
    OVERLAP,
    Outline,
    around_centre,
    next_touch,
    outline_of,
)
from track_gen._src.sim.vehicles.prefetching import prefetch_coming, prefetch_walls

_FRICTION = 0.3
_FROM_ABOVE = 0.7  # the sine of the steepest face that a falling car comes to rest on
_MOST_MOVES, _MOST_IMPULSES = 64, 20


@wp.struct
class Surroundings:
    scene: SceneData
    solids: int


@wp.func
def _outline_at(stretch: Stretch, now: Motion) -> Outline:
    ahead = direction_at(now.turned)
    turn = wp.mat33(ahead.x, -ahead.y, 0.0, ahead.y, ahead.x, 0.0, 0.0, 0.0, 1.0)
    position = stretch.origin + stretch.axes @ wp.vec3(now.moved.x, now.moved.y, 0.0)
    return outline_of(stretch.car, position, stretch.axes @ turn)


@wp.func
def _line_of(point: wp.vec2, direction: wp.vec2) -> wp.vec3:
    """How a force at `point` acts on the body: along x, along y, and about z."""
    return wp.vec3(direction.x, direction.y, wp.dot(left_of(point), direction))


@wp.func
def _struck(mobility: wp.vec3, before: wp.vec3, point: wp.vec2, normal: wp.vec2) -> wp.vec3:
    """The speeds after a blow with friction and no rebound. No round of this adds energy."""
    into, aside = _line_of(point, normal), _line_of(point, left_of(normal))
    by_push, by_rub = wp.cw_mul(mobility, into), wp.cw_mul(mobility, aside)
    speeds, rub = wp.vec3(before), float(0.0)
    push = wp.max(-wp.dot(into, speeds), 0.0) / wp.dot(into, by_push)
    speeds += by_push * push
    for _ in range(_MOST_IMPULSES):
        most = wp.max(_FRICTION * push - rub, 0.0)
        rubbed = wp.clamp(-wp.dot(aside, speeds) / wp.dot(aside, by_rub), -most, most)
        speeds += by_rub * rubbed
        more = wp.max(-wp.dot(into, speeds), 0.0) / wp.dot(into, by_push)
        speeds += by_push * more
        push += more
        rub += wp.abs(rubbed)
        if more <= 1.0e-4 * push:
            break
    return speeds


@wp.func
def _point_of_blow(world: Surroundings, e: int, outline: Outline, touch: Hit) -> wp.vec2:
    """Where a whole side lies against a solid, it acts through the centre of mass."""
    normal = wp.normalize(wp.vec3(touch.normal.x, touch.normal.y, 0.0))
    extent = -wp.dot(touch.point, normal)
    origin = outline.centre + outline.axes @ wp.vec3(0.0, 0.0, touch.point.z)
    slack, towards = 2.0 * OVERLAP * outline.half.y, -(outline.axes @ normal)
    flush = wp.min(wp.abs(plan(normal))) * wp.length(plan(outline.half)) < slack
    if flush and cast_ray(world.scene, e, origin, towards, extent + slack, world.solids).geom >= 0:
        return plan(normal) * -extent
    return plan(touch.point)


@wp.func
def _rebuffed(
    world: Surroundings, stretch: Stretch, was: Motion, outline: Outline, touch: Hit
) -> Motion:
    """Set back out of the solid that it overlaps, and no longer moving into it."""
    now, ahead, normal = was, direction_at(was.turned), wp.normalize(plan(touch.normal))
    velocity = seen_along(ahead, was.velocity)
    speeds = wp.vec3(velocity.x, velocity.y, was.yaw_rate)
    point = _point_of_blow(world, stretch.env, outline, touch)
    speeds = _struck(mobility_of(stretch.car), speeds, point, normal)
    skin = 2.0e-4 * stretch.car.width + 2.0e-7 * wp.length(outline.centre)
    back = normal * ((skin - touch.distance) / wp.max(wp.length(plan(touch.normal)), 0.2))
    now.moved = was.moved + ahead * back.x + left_of(ahead) * back.y
    now.velocity = ahead * speeds.x + left_of(ahead) * speeds.y
    now.yaw_rate = speeds.z
    return now


@wp.func
def _stopped(was: Motion) -> Motion:
    now = was
    now.velocity = wp.vec2()
    now.yaw_rate = 0.0
    return now


@wp.func
def _feel_forward(
    world: Surroundings, stretch: Stretch, was: Motion, wanted: Motion, last: bool
) -> tuple[Motion, int]:
    """Go from `was` towards `wanted`, each time as far as is sure to be free.

    The `last` substep looks once more when it has arrived, so that no overlap is left.
    """
    now = wanted
    left, geom = float(stretch.h), int(-1)
    now.moved = was.moved
    now.turned = was.turned
    velocity, yaw_rate = (wanted.moved - was.moved) / left, (wanted.turned - was.turned) / left
    for _ in range(_MOST_MOVES):
        outline = _outline_at(stretch, now)
        outline.velocity = seen_along(direction_at(now.turned), velocity)
        outline.yaw_rate = yaw_rate
        touch = next_touch(world.scene, stretch.env, world.solids, outline, left)
        if touch.distance < 0.0:
            geom = touch.geom
            if wp.length(plan(touch.normal)) < wp.where(stretch.flies, _FROM_ABOVE, 1.0e-3):
                break
            now = _rebuffed(world, stretch, now, outline, touch)
            velocity, yaw_rate = wp.vec2(now.velocity), float(now.yaw_rate)
        else:
            now.moved = now.moved + velocity * touch.distance
            now.turned = now.turned + yaw_rate * touch.distance
            if touch.geom < 0 and (left == 0.0 or not last):
                return now, geom
            left -= touch.distance
    if geom >= 0:  # it is wedged
        return _stopped(now), geom
    return now, geom


@wp.func
def _among_solids(world: Surroundings, stretch: Stretch, start: Motion) -> tuple[Motion, int]:
    now = start
    outline, geom = _outline_at(stretch, start), int(-1)
    size, time = wp.length(outline.half), stretch.h * float(stretch.substeps)
    reach = 1.2 * size + wp.length(start.velocity) * time
    nearest = around_centre(world.scene, stretch.env, world.solids, outline, reach)
    room = nearest.distance - size
    for k in range(stretch.substeps):
        wanted = substep(stretch.car, now, stretch.action, stretch.gravity, stretch.h)
        if geom < 0 and wp.max(wp.length(now.moved), wp.length(wanted.moved)) < room:
            now = wanted
        else:
            now, touched = _feel_forward(world, stretch, now, wanted, k == stretch.substeps - 1)
            geom = wp.where(touched >= 0, touched, geom)
    if nearest.distance < 0.0 and geom < 0:
        return _stopped(start), nearest.geom
    return now, geom


step_among_solids = stepping_by(_among_solids)


@wp.kernel(enable_backward=False)
def advance_among_solids(
    first: int,
    mask: wp.array[int],
    world: Surroundings,
    actions: wp.array2d[float],
    cars: KnobArray[CarParams],
    dt: float,
    roads: Roads,
    state: OnDevice[CarState],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        prefetch_coming(roads, e, state.segment, 2)
        prefetch_walls(world.scene, world.solids, e, state.segment)
        step_among_solids(e, world, actions, cars, dt, roads, state)
