"""The place on a print of each point of a course's part, for cameras.

`dressing` gives the corners of meshes the same places.
"""

import warp as wp

from track_gen._src.geometry.planar import cross2, plan, segment_fraction
from track_gen._src.scene.looks import prints
from track_gen._src.scene.looks.charts import Stretch
from track_gen._src.scene.search.data import Body, GeomData


@wp.struct
class Spot:
    number: int
    """Of the print."""
    at_start: int
    uv: wp.vec2
    along_u: wp.vec3
    """The gradient of u in the world, per metre."""
    along_v: wp.vec3


@wp.func
def _spot(number: int, u: float, v: float, along_u: wp.vec3, along_v: wp.vec3) -> Spot:
    spot = Spot()
    spot.number = number
    spot.uv = wp.vec2(u, v)
    spot.along_u = along_u
    spot.along_v = along_v
    return spot


@wp.func
def on_road(
    geom: GeomData, row: int, cell: int, stretch: Stretch, point: wp.vec3, normal: wp.vec3
) -> Spot:
    """Seen from above, each of a cell's triangles is mapped evenly. v is 0 at the inner border."""
    if normal.z < -0.5:
        return _spot(prints.ROAD, 0.5, 0.5, wp.vec3(), wp.vec3())
    corner = 2 * (geom.first[row] + cell)
    # From the rear outer corner, where the diagonal starts.
    origin = plan(geom.points[corner + 1])
    x, diagonal = plan(point) - origin, plan(geom.points[corner + 2]) - origin
    across = origin - plan(geom.points[corner])
    ahead = diagonal + across
    if cross2(diagonal, x) * cross2(diagonal, across) > 0.0:
        ahead = plan(geom.points[corner + 3]) - origin
        across = ahead - diagonal
    area = cross2(ahead, across)
    scale = wp.where(area != 0.0, 1.0 / area, 0.0)
    along_u = wp.vec3(across.y, -across.x, 0.0) * (scale * stretch.span)
    along_v = wp.vec3(-ahead.y, ahead.x, 0.0) * scale
    u = stretch.u + stretch.span * wp.clamp(cross2(x, across) * scale, 0.0, 1.0)
    return _spot(stretch.number, u, 1.0 + cross2(ahead, x) * scale, along_u, along_v)


@wp.func
def on_wall(geom: GeomData, row: int, element: int, stretch: Stretch, point: wp.vec3) -> Spot:
    a, b = geom.points[geom.first[row] + element], geom.points[geom.first[row] + element + 2]
    share, ahead = segment_fraction(plan(point), plan(a), plan(b)), b - a
    skin, rise = geom.profile[row].x, geom.profile[row].y
    v = (a.z + share * ahead.z + rise + skin - point.z) / (rise + 2.0 * skin)
    along_u = ahead * (stretch.span / wp.max(wp.length_sq(ahead), 1.0e-30))
    along_v = wp.vec3(0.0, 0.0, 1.0 / (rise + 2.0 * skin))
    return _spot(prints.BARRIER, stretch.u + share * stretch.span, v, along_u, along_v)


@wp.func
def on_ground(number: int, axes: wp.mat33, offset: wp.vec3, side: float, degrees: float) -> Spot:
    """Square tiles of `side`, turned about the z of `axes`."""
    cos, sin = wp.cos(wp.radians(degrees)) / side, wp.sin(wp.radians(degrees)) / side
    along_u, along_v = axes @ wp.vec3(cos, sin, 0.0), axes @ wp.vec3(-sin, cos, 0.0)
    return _spot(number, wp.dot(offset, along_u), wp.dot(offset, along_v), along_u, along_v)


@wp.func
def on_cone(body: Body, point: wp.vec3) -> Spot:
    number = wp.where(body.element < 2, prints.START_CONE, prints.LEFT_CONE + body.element % 2)
    along_v = wp.vec3(0.0, 0.0, 1.0 / body.size.z)
    return _spot(number, 0.5, 1.0 - wp.dot(point - body.position, along_v), wp.vec3(), along_v)


@wp.func
def on_obstacle(body: Body, point: wp.vec3, normal: wp.vec3) -> Spot:
    if wp.abs(normal.z) > 0.5:
        return _spot(prints.HAZARD, 0.5, 0.1, wp.vec3(), wp.vec3())
    offset, scale = point - body.position, 0.5 / body.size.z
    along_u = wp.vec3(-normal.y, normal.x, 0.0) * scale
    u, v = wp.dot(offset, along_u), 0.5 - offset.z * scale
    return _spot(prints.HAZARD, u, v, along_u, wp.vec3(0.0, 0.0, scale))


@wp.func
def on_frame(geom: GeomData, row: int, slot: int, point: wp.vec3, normal: wp.vec3) -> Spot:
    """Each side of a gate is mitred to the next. Its front is what a drone flies towards."""
    body = geom.bodies[slot]
    bar, axes = body.element % 4, wp.transpose(body.rotation)
    x, facing = axes @ (point - body.position), wp.dot(normal, axes[0])
    is_last = slot + 1 == geom.first[row] + geom.count[row]
    if bar == 0 and (is_last or geom.bodies[slot + 1].element != body.element + 1):
        upward = axes[2] * (0.5 / body.size.z)
        return _spot(prints.FLAG, 0.5, 0.5 - 0.5 * x.z / body.size.z, wp.vec3(), upward)
    across, along = 1 + bar // 2, 2 - bar // 2
    thickness, reach = 2.0 * body.size[across], float(body.size[along])
    x[across] += (reach - 0.5 * thickness) * wp.where(bar % 2 == 0, 1.0, -1.0)
    if wp.abs(x[along]) > wp.abs(x[across]):
        across, along = 3 - across, 3 - along
    squares = wp.clamp(
        int(4.0 * reach / thickness + 0.5), prints.FEWEST_SQUARES, prints.MOST_SQUARES
    )
    number = wp.where(
        facing < 0.0, prints.GATE_FRONT + squares - prints.FEWEST_SQUARES, prints.GATE_BACK
    )
    u, v = 0.5 + 0.5 * x[along] / reach, 1.0 + (wp.abs(x[across]) - reach) / thickness
    spot = _spot(number, u, v, axes[along] * (0.5 / reach), axes[across] / thickness)
    if wp.abs(facing) < 0.5:
        spot = _spot(prints.GATE_RIM, 0.5, 0.5, wp.vec3(), wp.vec3())
    spot.at_start = int(body.element < 4)
    return spot
