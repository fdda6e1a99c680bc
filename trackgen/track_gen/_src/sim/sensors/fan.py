"""A lidar's whole fan against walls, in one search of their tree instead of one for each ray.

Walls are upright, so the plan tells which rays can meet a box or a segment. Only those are asked,
and a box is skipped if they all end before it.
"""

import warp as wp

from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.convex import cast_at_piece, piece_of
from track_gen._src.scene.search.data import (
    FAR,
    WALL,
    Bounds,
    GeomData,
    Hit,
    SceneData,
    no_hit,
    world_of,
)
from track_gen._src.scene.search.tree import distance_to_bounds, search_by, wall_segment
from track_gen._src.sim.sensors.mount import Carrier, pose_on

_SLACK = 0.005  # radians: more than the error of `_bearing`
_LOWEST = 2  # below this level, testing boxes costs more than testing their segments
_LEAVES = 1 << _LOWEST


@wp.struct
class _Fan:
    origin: wp.vec3
    ahead: wp.vec3
    left: wp.vec3
    way_up: float
    """-1 if it is upside down."""
    first_angle: float
    rays_per_radian: float
    directions: wp.array[wp.vec3]
    ranges: wp.array[float]
    skin: float


@wp.func
def _bearing(x: float, y: float) -> float:
    """A rough atan2. The exact one is a slow call."""
    along, across = wp.abs(x), wp.abs(y)
    steep = across > along
    ratio = wp.where(steep, along, across) / wp.where(steep, across, along)
    angle = ratio * (0.25 * wp.pi + 0.273 * (1.0 - ratio))
    angle = wp.where(steep, 0.5 * wp.pi - angle, angle)
    angle = wp.where(x < 0.0, wp.pi - angle, angle)
    return wp.where(y < 0.0, -angle, angle)


@wp.func
def _toward(fan: _Fan, point: wp.vec3) -> wp.vec2:
    """The direction in the fan's plane that passes over `point`. No distance grows by this map."""
    x, y = point.x - fan.origin.x, point.y - fan.origin.y
    return wp.vec2(x * fan.left.y - y * fan.left.x, y * fan.ahead.x - x * fan.ahead.y) * fan.way_up


@wp.func
def _rays_within(fan: _Fan, angle: float, sweep: float) -> wp.vec2i:
    """The first ray from `angle` on, and how many there are in `sweep`, counted round the fan."""
    count, start = fan.ranges.shape[0], angle - _SLACK - fan.first_angle
    start += wp.where(start < 0.0, wp.tau, 0.0)
    end = start + sweep + 2.0 * _SLACK
    low = wp.min(int(start * fan.rays_per_radian) + 1, count)
    high = wp.min(int(end * fan.rays_per_radian) + 1, count)
    if end >= wp.tau:
        high += wp.min(int((end - wp.tau) * fan.rays_per_radian) + 1, low)
    return wp.vec2i(low, high - low)


@wp.func
def _rays_at_segment(fan: _Fan, a: wp.vec3, b: wp.vec3) -> wp.vec2i:
    p, q = _toward(fan, a), _toward(fan, b)
    shortest = wp.where(wp.length_sq(p) < wp.length_sq(q), wp.length_sq(p), wp.length_sq(q))
    if shortest > 9.0 * fan.skin * fan.skin:
        margin = 1.03 * fan.skin / wp.sqrt(shortest)  # no less than the arcsine
        angle = _bearing(p.x, p.y)
        turn = _bearing(q.x, q.y) - angle
        turn -= wp.where(wp.abs(turn) > wp.pi, wp.tau * wp.sign(turn), 0.0)
        sweep = wp.abs(turn) + 2.0 * margin
        if sweep < 3.0:
            return _rays_within(fan, angle + wp.where(turn < 0.0, turn, 0.0) - margin, sweep)
    return wp.vec2i(0, fan.ranges.shape[0])


@wp.func
def _ray(fan: _Fan, rays: wp.vec2i, i: int) -> int:
    k = rays[0] + i
    return wp.where(k < fan.ranges.shape[0], k, k - fan.ranges.shape[0])


@wp.func
def _bound(fan: _Fan, bounds: Bounds) -> float:
    near = distance_to_bounds(bounds, fan.origin) - fan.skin
    centre = _toward(fan, 0.5 * (bounds.low + bounds.high))
    radius = 0.5 * wp.length(plan(bounds.high - bounds.low)) + fan.skin
    beyond = wp.length_sq(centre) - radius * radius
    if beyond <= 0.5 * radius * radius:
        return wp.where(near > 0.0, near, 0.0)
    half = radius / wp.sqrt(beyond)  # the angle's tangent, which is never less than it
    rays = _rays_within(fan, _bearing(centre.x, centre.y) - half, 2.0 * half)
    for i in range(rays[1]):
        if fan.ranges[_ray(fan, rays, i)] > near:
            return near
    return wp.inf


@wp.func
def _cast(x: wp.vec3, direction: wp.vec3, edge: wp.vec3, profile: wp.vec2, limit: float) -> float:
    """From `x`, at a segment that starts at the origin: where the ray enters its outline in the
    plan, unless it is then above or below the upright part."""
    skin, length, heading = profile.x, wp.length(plan(edge)), plan(direction)
    axis = plan(edge) / length
    beside = wp.dot(plan(x), left_of(axis))
    gap, closing = wp.abs(beside) - skin, -wp.dot(heading, left_of(axis)) * wp.sign(beside)
    travel = float(0.0)
    if gap > 0.0:
        if gap > closing * limit:
            return wp.inf
        travel = gap / closing
    along = wp.dot(plan(x) + heading * travel, axis) / length
    if along < 0.0 or along > 1.0:
        along = wp.where(along < 0.0, 0.0, 1.0)
        off, level = plan(x - edge * along), wp.length_sq(heading)
        aside = wp.dot(off, left_of(heading))
        room = level * skin * skin - aside * aside
        if room < 0.0:
            return wp.inf
        travel = (-wp.dot(off, heading) - wp.sqrt(room)) / level
    above = x.z + direction.z * travel - edge.z * along
    if travel > 1.0e-3 * skin and above >= 0.0 and above <= profile.y:
        return travel
    piece = piece_of(WALL, edge, wp.vec3(0.0, 0.0, profile.y), skin)
    return cast_at_piece(piece, x, direction, 0.0, limit).w


@wp.func
def _visit(fan: _Fan, geom: GeomData, row: int, first_leaf: int, reach: Hit) -> Hit:
    for leaf in range(first_leaf, wp.min(first_leaf + _LEAVES, geom.count[row])):
        corner = geom.first[row] + wall_segment(geom, row, leaf)
        a, b = wp.vec3(geom.points[corner]), wp.vec3(geom.points[corner + 2])
        rays = _rays_at_segment(fan, a, b)
        for i in range(rays[1]):
            k = _ray(fan, rays, i)
            direction = fan.ahead * fan.directions[k].x + fan.left * fan.directions[k].y
            limit = wp.where(fan.ranges[k] < reach.distance, fan.ranges[k], reach.distance)
            found = _cast(fan.origin - a, direction, b - a, geom.profile[row], limit)
            fan.ranges[k] = wp.where(found < limit, found, fan.ranges[k])
    return reach


_search = search_by(_bound, _visit, _LOWEST)


@wp.kernel(enable_backward=False)
def sweep_walls(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    walls: int,
    carrier: Carrier,
    directions: wp.array[wp.vec3],
    first_angle: float,
    rays_per_radian: float,
    limit: float,
    ranges: wp.array2d[float],
) -> None:
    """`walls` selects geoms, all of that kind. The rays are evenly spaced, turning left."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    origin, turn = pose_on(carrier, e)
    fan = _Fan()
    fan.origin = origin
    fan.ahead = wp.quat_rotate(turn, wp.vec3(1.0, 0.0, 0.0))
    fan.left = wp.quat_rotate(turn, wp.vec3(0.0, 1.0, 0.0))
    fan.way_up = wp.sign(fan.ahead.x * fan.left.y - fan.ahead.y * fan.left.x)
    fan.first_angle = first_angle
    fan.rays_per_radian = rays_per_radian
    fan.directions = directions
    fan.ranges = ranges[e]
    for k in range(ranges.shape[1]):
        ranges[e, k] = wp.inf
    if not wp.length_sq(origin) + wp.length_sq(fan.ahead) < FAR * FAR:
        return
    world = world_of(scene, e)
    for g in range(scene.count[0]):
        if (walls >> g) & 1 == 1:
            fan.skin = 1.001 * scene.geoms[g].profile[world].x
            _search(fan, scene.geoms[g], world, no_hit(wp.min(limit, FAR)))
