"""The exact back end for open and crossing roads: boxes against the cells of their own level."""

import warp as wp

from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import Road
from track_gen._src.runtime.collision.boxes import (
    Box,
    BoxContact,
    box_gap,
    closest_fraction,
    corner_offset,
    is_finite,
    make_box,
    outside_sq,
    report_nothing,
    to_local,
)
from track_gen._src.runtime.collision.segments import Band, has_cells
from track_gen._src.runtime.shared.cells import (
    HAIR,
    Cells,
    Level,
    bare_piece,
    cell_of,
    edge_count,
    edge_normal,
    edge_of,
    is_covered,
    is_on_level,
    level_of,
    next_cell,
)
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import is_plain_loop

_MOST_WIDENINGS = 40


@wp.struct
class _Foot:
    """The `point` at a `fraction` of an `edge` of a `cell`, and its distance from a box."""

    cell: int
    edge: int
    fraction: float
    point: wp.vec2
    gap: float


@wp.func
def _foot_within(level: Level, box: Box, limit: float, only_bare: bool) -> _Foot:
    """The nearest border if it is within `limit`. Otherwise, its gap is an upper bound."""
    foot = _Foot()
    foot.gap = wp.inf
    size = wp.length(box.half)
    i = next_cell(level, box.centre, limit + size, -2)
    while i < level.road.n:
        cell = cell_of(level.road, i)
        for k in range(edge_count(level.road, i)):
            a, b = edge_of(cell, i, k)
            piece = wp.vec2(0.0, 0.0)
            if box_gap(box, a, b) >= foot.gap:
                continue
            if not is_on_level(level, i):
                break
            while piece.y < 1.0:
                if only_bare:
                    piece = bare_piece(level, i, a, b, piece.y, HAIR)
                else:
                    piece = wp.vec2(0.0, 1.0)
                start, end = a + (b - a) * piece.x, a + (b - a) * piece.y
                gap = box_gap(box, start, end)
                if piece.x < 1.0 and gap < foot.gap:
                    foot.cell = i
                    foot.edge = k
                    foot.fraction = wp.lerp(piece.x, piece.y, closest_fraction(box, start, end))
                    foot.point = plan(a + (b - a) * foot.fraction)
                    foot.gap = gap
        if foot.gap <= 0.0:
            break
        i = next_cell(level, box.centre, wp.min(limit, foot.gap) + size, i)
    return foot


@wp.func
def _foot_of(level: Level, box: Box) -> _Foot:
    """Borders are seldom covered, so it looks for their bare pieces only if the nearest one is."""
    own = cell_of(level.road, level.own)
    limit = box_gap(box, own.rear_inner, own.front_inner)
    limit = wp.min(limit, box_gap(box, own.rear_outer, own.front_outer))
    foot, only_bare = _Foot(), bool(False)
    for _ in range(_MOST_WIDENINGS):
        foot = _foot_within(level, box, limit, only_bare)
        if only_bare:
            if foot.gap <= limit:
                break
            limit = wp.min(foot.gap, 2.0 * limit + level.reach)
        else:
            a, b = edge_of(cell_of(level.road, foot.cell), foot.cell, foot.edge)
            if bare_piece(level, foot.cell, a, b, 0.0, HAIR) == wp.vec2(0.0, 1.0):
                break
            only_bare = True
    return foot


@wp.func
def _dot_at(point: wp.vec2) -> Box:
    box = Box()
    box.centre = point
    box.axis = wp.vec2(1.0, 0.0)
    return box


@wp.func
def _normal_at(road: Road, foot: _Foot) -> wp.vec2:
    """At a vertex of a border it halves the two sides' normals, as on a loop."""
    normal = edge_normal(road, foot.cell, foot.edge)
    if foot.edge >= 2 or (foot.fraction > 0.0 and foot.fraction < 1.0):
        return normal
    other = foot.cell + wp.where(foot.fraction <= 0.0, -1, 1)
    if not road.open:
        other = (other + road.n) % road.n
    elif other < -1 or other == road.n:
        return wp.normalize(normal + edge_normal(road, foot.cell, 2))
    return wp.normalize(normal + edge_normal(road, other, foot.edge))


@wp.func
def report_on_level(contact: OnDevice[BoxContact], slot: int, box: Box, level: Level) -> bool:
    """As `segments.report_exactly`, for a finite box."""
    foot = _foot_of(level, box)
    if not wp.isfinite(foot.gap):  # so far away that the distance overflows
        report_nothing(contact, slot, box)
        return False
    touches = foot.gap <= 0.0
    oob = touches or not is_covered(level, box.centre)
    distance = foot.gap
    if oob:
        worst, k = _Foot(), int(0)
        while k < 4:
            corner = box.centre + corner_offset(box, k)
            if wp.length(corner - foot.point) > worst.gap:
                if not is_covered(level, corner):
                    other = _foot_of(level, _dot_at(corner))
                    if other.gap > worst.gap:
                        worst = other
            k += 1
        distance = 0.0 - worst.gap
        if touches and worst.gap > 0.0 and outside_sq(box, to_local(box, worst.point)) == 0.0:
            foot = worst
    contact.oob[slot] = wp.where(oob, 1, 0)
    contact.distance[slot] = distance
    contact.nearest[slot] = foot.point
    contact.normal[slot] = _normal_at(level.road, foot)
    contact.boundary[slot] = foot.edge % 2
    return touches


@wp.func
def distance_on_level(level: Level, point: wp.vec2) -> float:
    """To the nearest border, positive on the road."""
    gap = _foot_of(level, _dot_at(point)).gap
    return wp.where(is_covered(level, point), gap, -gap)


@wp.kernel(enable_backward=False)
def query_strips(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    max_boxes: int,
    band: Band,
    cells: Cells,
    contact: OnDevice[BoxContact],
) -> None:
    """The envs that `query_segments` leaves out."""
    slot = first + wp.tid()
    e = slot // max_boxes
    if is_plain_loop(cells.roads.rows, e):
        return
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    if has_cells(band, cells, e) and is_finite(box):
        report_on_level(contact, slot, box, level_of(cells, e, position[slot]))
