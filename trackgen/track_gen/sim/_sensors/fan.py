"""A lidar's whole fan against walls, in one search of their tree instead of one for each ray.

Each box is asked only of the rays that point at it, and is skipped if they all end before it.
"""

import warp as wp

from track_gen._runtime.rows import selected
from track_gen.scene import Hit, SceneData
from track_gen.scene._convex import cast_at_wall, piece_of
from track_gen.scene._data import FAR, WALL, Bounds, GeomData, no_hit
from track_gen.scene._tree import search_by, wall_segment
from track_gen.sim._sensors.mount import Carrier, pose_on

_SLACK = 0.005  # radians: more than the error of `_bearing`


@wp.struct
class _Fan:
    origin: wp.vec3
    axes: wp.mat33
    """From the sensor's to the world's."""
    first_angle: float
    rays_per_radian: float
    directions: wp.array[wp.vec3]
    ranges: wp.array[float]
    skin: float


@wp.func
def _bearing(x: float, y: float) -> float:
    """A rough atan2. The exact one would add a quarter to the search's time."""
    along, across = wp.abs(x), wp.abs(y)
    steep = across > along
    ratio = wp.where(steep, along, across) / wp.where(steep, across, along)
    angle = ratio * (0.25 * wp.pi + 0.273 * (1.0 - ratio))
    angle = wp.where(steep, 0.5 * wp.pi - angle, angle)
    angle = wp.where(x < 0.0, wp.pi - angle, angle)
    return wp.where(y < 0.0, -angle, angle)


@wp.func
def _rays_at(fan: _Fan, middle: wp.vec3, extents: wp.vec3) -> wp.vec2i:
    """The first of the rays that may pass through a box, and how many follow on round the fan."""
    count = fan.ranges.shape[0]
    centre = (middle - fan.origin) @ fan.axes
    radius = wp.length(extents) + fan.skin
    cut = radius * radius - centre.z * centre.z  # the square of its ball's radius in the plane
    beyond = centre.x * centre.x + centre.y * centre.y - cut
    if cut < 0.0:
        return wp.vec2i(0, 0)
    if beyond <= 0.41 * cut:
        return wp.vec2i(0, count)
    half = wp.sqrt(cut / beyond) + _SLACK  # the angle's tangent, which is never less than it
    start = _bearing(centre.x, centre.y) - half - fan.first_angle
    start += wp.where(start < 0.0, wp.tau, 0.0)
    end = start + 2.0 * half
    low = wp.min(int(start * fan.rays_per_radian) + 1, count)
    high = wp.min(int(end * fan.rays_per_radian) + 1, count)
    if end >= wp.tau:
        high += wp.min(int((end - wp.tau) * fan.rays_per_radian) + 1, low)
    return wp.vec2i(low, high - low)


@wp.func
def _ray(fan: _Fan, rays: wp.vec2i, i: int) -> int:
    k = rays[0] + i
    return wp.where(k < fan.ranges.shape[0], k, k - fan.ranges.shape[0])


@wp.func
def _bound(fan: _Fan, bounds: Bounds) -> float:
    half = 0.5 * (bounds.high - bounds.low)
    beyond = wp.abs(bounds.low + half - fan.origin) - half
    near = 0.5 * wp.length(beyond + wp.abs(beyond)) - fan.skin
    if near <= 0.0:
        return 0.0
    rays = _rays_at(fan, bounds.low + half, half)
    for i in range(rays[1]):
        if fan.ranges[_ray(fan, rays, i)] > near:
            return near
    return wp.inf


@wp.func
def _visit(fan: _Fan, geom: GeomData, row: int, leaf: int, reach: Hit) -> Hit:
    corner, profile = geom.first[row] + wall_segment(geom, row, leaf), geom.profile[row]
    a, b, rise = geom.points[corner], geom.points[corner + 2], wp.vec3(0.0, 0.0, profile.y)
    rays = _rays_at(fan, 0.5 * (a + b + rise), 0.5 * (wp.abs(b - a) + rise))
    piece, x, y = piece_of(WALL, b - a, rise, profile.x), fan.origin - a, fan.origin - b
    for i in range(rays[1]):
        k = _ray(fan, rays, i)
        direction = fan.axes @ fan.directions[k]
        # Seen from above, most of these pass both ends on one side.
        one, other = direction.x * x.y - direction.y * x.x, direction.x * y.y - direction.y * y.x
        if wp.abs(one + other) - wp.abs(one - other) <= 2.0 * fan.skin:
            limit = wp.where(fan.ranges[k] < reach.distance, fan.ranges[k], reach.distance)
            found = cast_at_wall(piece, x, direction, 0.0, limit).w
            if found < limit:
                fan.ranges[k] = found
    return reach


_search = search_by(_bound, _visit)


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
    fan.axes = wp.quat_to_matrix(turn)
    fan.first_angle = first_angle
    fan.rays_per_radian = rays_per_radian
    fan.directions = directions
    fan.ranges = ranges[e]
    for k in range(ranges.shape[1]):
        ranges[e, k] = wp.inf
    if not wp.length_sq(origin) + wp.length_sq(fan.axes[0]) < FAR * FAR:
        return
    for g in range(scene.count[0]):
        if (walls >> g) & 1 == 1:
            fan.skin = 1.001 * scene.geoms[g].profile[e].x
            _search(fan, scene.geoms[g], e, no_hit(wp.min(limit, FAR)))
