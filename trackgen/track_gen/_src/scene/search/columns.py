"""The ground under a road: a level plane, and triangles that are solid all the way down.

Leaf 0 is the plane. Each other leaf lies between two cross-sections of four points, from the toe
of one embankment over the road to the toe of the other, and has six triangles.
"""

import warp as wp

from track_gen._src.geometry.planar import cross2, left_of, plan, raised
from track_gen._src.geometry.tree import lesser
from track_gen._src.scene.search.convex import Piece, piece_of
from track_gen._src.scene.search.data import GROUND, PLANE, GeomData, joined, missed

TRIANGLES = 6


@wp.func
def column_count(leaf: int) -> int:
    return wp.where(leaf == 0, 1, TRIANGLES)


@wp.func
def column_element(leaf: int, k: int) -> int:
    return wp.where(leaf == 0, 0, TRIANGLES * (leaf - 1) + k + 1)


@wp.func
def column_of(geom: GeomData, row: int, leaf: int, k: int) -> tuple[wp.vec3, Piece]:
    """Where piece `k` of a leaf starts, and its shape. The diagonals run as the road's do."""
    if leaf == 0:
        level = wp.vec3(0.0, 0.0, geom.profile[row].y)
        return level, piece_of(PLANE, wp.vec3(), wp.vec3(), 0.0)
    rear = 4 * (geom.first[row] + leaf - 1) + (k >> 1)
    start = wp.vec3(geom.points[rear + (k & 1)])
    beside = geom.points[rear + wp.where((k & 1) == 0, 1, 5)]
    return start, piece_of(GROUND, geom.points[rear + 4] - start, beside - start, 0.0)


@wp.func
def ray_at_column(piece: Piece, origin: wp.vec3, direction: wp.vec3, limit: float) -> wp.vec4:
    """Clip the ray by the top and by the three upright sides."""
    a, b = plan(piece.a), plan(piece.b)
    # Most rays pass by on one side, seen from above.
    aside = cross2(plan(origin), plan(direction))
    second, third = aside + cross2(plan(direction), a), aside + cross2(plan(direction), b)
    if aside * second > 0.0 and aside * third > 0.0:
        nearest = lesser(aside * aside, lesser(second * second, third * third))
        if nearest > 1.0e-10 * (wp.length_sq(origin) + wp.length_sq(a) + wp.length_sq(b)):
            return missed()
    way = wp.sign(cross2(a, b))
    up = wp.normalize(wp.cross(piece.a, piece.b)) * way
    if not up.z > 1.0e-6:
        return missed()
    rounding = 4.0e-7 * (wp.length(origin) + wp.length(piece.a) + wp.length(piece.b))
    enters, leaves, entry = float(0.0), float(limit), wp.vec3(up)
    for face in range(4):
        normal, gap = wp.vec3(up), wp.dot(up, origin)
        if face > 0:
            edge = wp.where(face == 1, a, wp.where(face == 2, b - a, -b))
            normal = raised(wp.normalize(left_of(edge)) * -way, 0.0)
            gap = wp.dot(normal, wp.where(face == 2, origin - piece.a, origin)) - rounding
        closing = -wp.dot(normal, direction)
        if closing > 0.0:
            if gap > closing * enters:
                enters = gap / closing
                # A side that is met at its upper edge lies against the next column.
                seam = wp.dot(up, origin + direction * enters) > -16.0 * rounding
                entry = wp.where(seam, up, normal)
        elif gap > wp.where(face == 0, -rounding, 0.0):
            return missed()
        elif closing < 0.0:
            leaves = wp.min(leaves, gap / closing)
    if enters > leaves:
        return missed()
    return joined(entry, enters)
