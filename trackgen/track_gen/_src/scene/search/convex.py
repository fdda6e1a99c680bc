"""Exact distances to convex pieces, and the one way of casting that serves them all.

A distance comes as `(normal, signed distance)`, and a cast as `(normal, travel)`.
"""

import warp as wp

from track_gen._src.scene.search.data import (
    BOX,
    CONE,
    GROUND,
    PLANE,
    ROAD,
    WALL,
    direction_of,
    joined,
    missed,
)

_MOST_STEPS = 40


@wp.struct
class Piece:
    """A shape of size `a`; or a wall or triangle with edges `a` and `b`, grown by `skin`.

    A triangle of the ground is the top of a column.
    """

    kind: int
    a: wp.vec3
    b: wp.vec3
    skin: float


@wp.func
def piece_of(kind: int, a: wp.vec3, b: wp.vec3, skin: float) -> Piece:
    piece = Piece()
    piece.kind = kind
    piece.a = a
    piece.b = b
    piece.skin = skin
    return piece


@wp.func
def _away(offset: wp.vec3, otherwise: wp.vec3) -> wp.vec4:
    distance = wp.length(offset)
    if distance > 1.0e-18:
        return joined(offset / distance, distance)
    return joined(otherwise, 0.0)


@wp.func
def _off_edge(x: wp.vec3, edge: wp.vec3) -> wp.vec3:
    return x - edge * wp.clamp(wp.dot(x, edge) / wp.max(wp.length_sq(edge), 1.0e-36), 0.0, 1.0)


@wp.func
def _shorter(a: wp.vec3, b: wp.vec3) -> wp.vec3:
    return wp.where(wp.length_sq(a) <= wp.length_sq(b), a, b)


@wp.func
def _box(x: wp.vec3, half: wp.vec3) -> wp.vec4:
    beyond = wp.abs(x) - half
    signs = wp.vec3(wp.sign(x.x), wp.sign(x.y), wp.sign(x.z))
    most = wp.max(beyond.x, wp.max(beyond.y, beyond.z))
    face = wp.vec3(0.0, 0.0, signs.z)
    if beyond.x == most:
        face = wp.vec3(signs.x, 0.0, 0.0)
    elif beyond.y == most:
        face = wp.vec3(0.0, signs.y, 0.0)
    if most <= 0.0:
        return joined(face, most)
    return _away(wp.cw_mul(wp.max(beyond, wp.vec3()), signs), face)


@wp.func
def _cone(x: wp.vec3, radius: float, height: float) -> wp.vec4:
    out = _away(wp.vec3(x.x, x.y, 0.0), wp.vec3(1.0, 0.0, 0.0))
    from_rim = wp.vec3(out.w - radius, 0.0, x.z)
    flank = wp.normalize(wp.vec3(height, 0.0, radius))
    off_flank = wp.dot(from_rim, flank)
    found = joined(flank, off_flank)
    if x.z < 0.0 and out.w <= radius:
        found = wp.vec4(0.0, 0.0, -1.0, -x.z)
    elif x.z >= 0.0 and off_flank <= 0.0:
        found = wp.where(-x.z > off_flank, wp.vec4(0.0, 0.0, -1.0, -x.z), found)
    else:
        edge = wp.vec3(-radius, 0.0, height)
        along = wp.dot(from_rim, edge)
        if along <= 0.0 or along >= wp.length_sq(edge):
            found = _away(_off_edge(from_rim, edge), flank)
    return wp.vec4(out.x * found.x, out.y * found.x, found.z, found.w)


@wp.func
def _triangle(x: wp.vec3, a: wp.vec3, b: wp.vec3) -> wp.vec4:
    normal = wp.cross(a, b)
    area = wp.length_sq(normal)
    u, v = wp.dot(wp.cross(x, b), normal), wp.dot(wp.cross(a, x), normal)
    if area > 1.0e-36 and u >= 0.0 and v >= 0.0 and u + v <= area:
        unit = normal / wp.sqrt(area)
        above = wp.dot(x, unit)
        return joined(unit * wp.sign(above), wp.abs(above))
    offset = _shorter(_shorter(_off_edge(x, a), _off_edge(x, b)), _off_edge(x - a, b - a))
    return _away(offset, wp.vec3(0.0, 0.0, 1.0))


@wp.func
def _sheet(x: wp.vec3, edge: wp.vec3, height: float) -> wp.vec4:
    """The upright parallelogram that stands on `edge`."""
    run = wp.max(edge.x * edge.x + edge.y * edge.y, 1.0e-30)
    along = (x.x * edge.x + x.y * edge.y) / run
    above = x.z - edge.z * along
    between = along > 0.0 and along < 1.0
    if between and above >= 0.0 and above <= height:
        side = wp.vec3(-edge.y, edge.x, 0.0) / wp.sqrt(run)
        beside = wp.dot(x, side)
        return joined(side * wp.sign(beside), wp.abs(beside))
    offset = _off_edge(x - wp.vec3(0.0, 0.0, wp.where(above > 0.0, height, 0.0)), edge)
    if not between:
        end = wp.where(along > 0.0, x - edge, x)
        offset = _shorter(offset, end - wp.vec3(0.0, 0.0, wp.clamp(end.z, 0.0, height)))
    return _away(offset, wp.vec3(0.0, 0.0, 1.0))


@wp.func
def _curtain(x: wp.vec3, edge: wp.vec3) -> wp.vec3:
    """The offset from the upright sheet that hangs from `edge`."""
    along = (x.x * edge.x + x.y * edge.y) / wp.max(edge.x * edge.x + edge.y * edge.y, 1.0e-30)
    offset = x - edge * wp.clamp(along, 0.0, 1.0)
    return wp.where(offset.z < 0.0, wp.vec3(offset.x, offset.y, 0.0), offset)


@wp.func
def _column(x: wp.vec3, a: wp.vec3, b: wp.vec3) -> wp.vec4:
    """All that lies beneath a triangle. Its sides are buried, so depth counts from the top."""
    normal = wp.cross(a, b)
    way = wp.sign(normal.z)
    u, v = way * (x.x * b.y - x.y * b.x), way * (a.x * x.y - a.y * x.x)
    up = wp.normalize(normal) * way
    seam = 1.0e-6 * (wp.length_sq(a) + wp.length_sq(b))
    if up.z > 1.0e-6 and wp.abs(normal.z) > seam and wp.dot(x, up) <= 0.0:
        if u >= -seam and v >= -seam and u + v <= wp.abs(normal.z) + seam:
            return joined(up, wp.dot(x, up))
    top = _triangle(x, a, b)
    side = _shorter(_shorter(_curtain(x, a), _curtain(x, b)), _curtain(x - a, b - a))
    if side.z == 0.0 and wp.length_sq(side) < top.w * top.w:
        return _away(side, wp.vec3(0.0, 0.0, 1.0))
    return top


@wp.func
def piece_distance(piece: Piece, x: wp.vec3) -> wp.vec4:
    if piece.kind == WALL:
        return _sheet(x, piece.a, piece.b.z) - wp.vec4(0.0, 0.0, 0.0, piece.skin)
    if piece.kind == ROAD:
        return _triangle(x, piece.a, piece.b) - wp.vec4(0.0, 0.0, 0.0, piece.skin)
    if piece.kind == BOX:
        return _box(x, piece.a)
    if piece.kind == PLANE:
        return wp.vec4(0.0, 0.0, 1.0, x.z)
    if piece.kind == GROUND:
        return _column(x, piece.a, piece.b)
    if piece.kind == CONE:
        return _cone(x, piece.a.x, piece.a.z)
    # A sphere is a capsule of no height.
    offset = x - wp.vec3(0.0, 0.0, wp.clamp(x.z, -piece.a.z, piece.a.z))
    return _away(offset, wp.vec3(1.0, 0.0, 0.0)) - wp.vec4(0.0, 0.0, 0.0, piece.a.x)


@wp.func
def cast_at_piece(
    piece: Piece, origin: wp.vec3, direction: wp.vec3, radius: float, limit: float
) -> wp.vec4:
    """Where a sphere, or with no `radius` a ray, first touches the piece.

    A convex piece lies behind each of its tangent planes. Stepping to the plane at the closest
    point therefore never oversteps, and converges as Newton's method does.
    """
    travel, normal = float(0.0), wp.vec3()
    reach = wp.length(origin)
    for step in range(_MOST_STEPS):
        found = piece_distance(piece, origin + direction * travel)
        normal = direction_of(found)
        gap, closing = found.w - radius, -wp.dot(normal, direction)
        rounding = 4.0e-7 * (reach + travel)
        if gap <= rounding:
            buried = radius == 0.0 and gap < -rounding
            if step == 0 and closing <= 1.0e-6 and not buried:
                return missed()
            break
        if gap > closing * (limit - travel):
            return missed()
        travel += gap / closing
    return joined(normal, travel)


@wp.func
def cast_at_wall(
    piece: Piece, origin: wp.vec3, direction: wp.vec3, radius: float, limit: float
) -> wp.vec4:
    """`cast_at_piece`, with a short cut for the usual hit: on the wall's flat face."""
    edge, reach = piece.a, piece.skin + radius
    run = edge.x * edge.x + edge.y * edge.y
    if run > 1.0e-30:
        side = wp.vec3(-edge.y, edge.x, 0.0) / wp.sqrt(run)
        beside = wp.dot(origin, side)
        normal = side * wp.sign(beside)
        gap, closing = wp.abs(beside) - reach, -wp.dot(normal, direction)
        if gap > 0.0:
            if gap > closing * limit:
                return missed()
            travel = gap / closing
            x = origin + direction * travel
            along = (x.x * edge.x + x.y * edge.y) / run
            above = x.z - edge.z * along
            if along >= 0.0 and along <= 1.0 and above >= 0.0 and above <= piece.b.z:
                return joined(normal, travel)
    return cast_at_piece(piece, origin, direction, radius, limit)
