"""The exact back end: boxes against the borders themselves."""

import warp as wp

from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import left_of, plan, segment_fraction
from track_gen._src.geometry.tree import (
    Ring,
    direction_at,
    encloses,
    nearest_by,
    nearest_in_plan,
    vertex,
)
from track_gen._src.runtime.collision.boxes import (
    INNER,
    OUTER,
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
from track_gen._src.runtime.collision.survey import CENTRE, Foot, can_survey, survey
from track_gen._src.runtime.shared.cells import Cells
from track_gen._src.runtime.shared.index import Rings, prefetch_next, ring_of
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import Rows, is_plain_loop, selected

_nearest_to_box = nearest_by(box_gap)


@wp.struct
class Band:
    inner: Rings
    outer: Rings
    rows: Rows


@wp.func
def has_road(band: Band, e: int) -> bool:
    return selected(band.rows.valid, e) and band.inner.count[e] > 0 and band.outer.count[e] > 0


@wp.func
def has_cells(band: Band, cells: Cells, e: int) -> bool:
    """`has_road`, where that is no plain loop."""
    return has_road(band, e) and cells.roads.centers.count[e] > 0


@wp.func
def on_road(inner: Ring, outer: Ring, point: wp.vec2) -> bool:
    if not encloses(outer, point):
        return False
    return not encloses(inner, point)


@wp.func
def _border(band: Band, e: int, boundary: int) -> Ring:
    if boundary == INNER:
        return ring_of(band.inner, e)
    return ring_of(band.outer, e)


@wp.func
def search_by_box(band: Band, e: int, box: Box) -> Foot:
    """The plain search, which leaves out the fraction."""
    foot = Foot()
    foot.segment = -1
    foot.gap = wp.inf
    for boundary in range(2):
        i, gap = _nearest_to_box(_border(band, e, boundary), box, foot.gap, 0.0)
        if i >= 0:
            foot.boundary = boundary
            foot.segment = i
            foot.gap = gap
    return foot


@wp.func
def search_by_point(band: Band, e: int, point: wp.vec2) -> Foot:
    foot = Foot()
    foot.gap = wp.inf
    for boundary in range(2):
        i, gap = nearest_in_plan(_border(band, e, boundary), point, foot.gap, 0.0)
        if i >= 0:
            foot.boundary = boundary
            foot.segment = i
            foot.gap = gap
    return foot


@wp.func
def _box_fraction(band: Band, e: int, foot: Foot, box: Box) -> float:
    ring = _border(band, e, foot.boundary)
    return closest_fraction(box, ring.points[foot.segment], vertex(ring, foot.segment + 1))


@wp.func
def _foot_of_point(band: Band, e: int, point: wp.vec2) -> tuple[Foot, int]:
    """With the bits of a `survey`, if there was one."""
    foot, covered, dot = Foot(), int(0), Box()
    dot.centre = point
    if can_survey():
        covered = survey(ring_of(band.inner, e), ring_of(band.outer, e), dot, False, foot)
        foot.segment = wp.max(foot.segment, 0)
    else:
        foot = search_by_point(band, e, point)
    ring, i = _border(band, e, foot.boundary), int(foot.segment)
    foot.fraction = segment_fraction(point, plan(ring.points[i]), plan(vertex(ring, i + 1)))
    return foot, covered


@wp.func
def covers(band: Band, e: int, point: wp.vec2) -> bool:
    """`on_road`, in the way that suits the device."""
    covered = int(0)
    if can_survey():
        _foot, covered = _foot_of_point(band, e, point)
    return _is_covered(band, e, covered, CENTRE, point)


@wp.func
def _is_covered(band: Band, e: int, covered: int, probe: int, point: wp.vec2) -> bool:
    """Whether `point` is on the road. A survey has seen that already, as its `probe`."""
    if can_survey():
        return (covered >> probe) & 1 == 1
    return on_road(ring_of(band.inner, e), ring_of(band.outer, e), point)


@wp.func
def _foot_point(band: Band, e: int, foot: Foot) -> wp.vec2:
    ring = _border(band, e, foot.boundary)
    a = ring.points[foot.segment]
    return plan(a + (vertex(ring, foot.segment + 1) - a) * foot.fraction)


@wp.func
def _normal_at(band: Band, e: int, foot: Foot) -> wp.vec2:
    """At a vertex it halves the two sides' normals, so that neither winding is favoured."""
    ring = _border(band, e, foot.boundary)
    i = wp.where(foot.fraction < 1.0, foot.segment, after(foot.segment, ring.n))
    along = wp.normalize(plan(direction_at(ring.points, ring.n, i, 1)))
    if foot.fraction <= 0.0 or foot.fraction >= 1.0:
        along = wp.normalize(along + wp.normalize(plan(direction_at(ring.points, ring.n, i, -1))))
    return left_of(along) * wp.where(
        foot.boundary == OUTER, band.outer.winding[e], -band.inner.winding[e]
    )


@wp.func
def _report_foot(contact: OnDevice[BoxContact], slot: int, foot: Foot, band: Band, e: int) -> None:
    contact.nearest[slot] = _foot_point(band, e, foot)
    contact.normal[slot] = _normal_at(band, e, foot)
    contact.boundary[slot] = foot.boundary


@wp.func
def report_exactly(contact: OnDevice[BoxContact], slot: int, box: Box, band: Band, e: int) -> bool:
    """Fill in the box's contact. Returns whether a border touches it."""
    if not (has_road(band, e) and is_finite(box)):
        report_nothing(contact, slot, box)
        return False
    foot, covered = Foot(), int(0)
    if can_survey():
        covered = survey(ring_of(band.inner, e), ring_of(band.outer, e), box, True, foot)
    else:
        foot = search_by_box(band, e, box)
    if foot.segment < 0:  # so far away that the distance overflows
        report_nothing(contact, slot, box)
        return False
    foot.fraction = _box_fraction(band, e, foot, box)
    touches = foot.gap <= 0.0
    oob = touches or not _is_covered(band, e, covered, CENTRE, box.centre)
    distance = foot.gap
    if oob:
        worst, contact_point = Foot(), _foot_point(band, e, foot)
        k = int(0)
        while k < 4:  # a for loop would be unrolled, with four copies of the searches
            corner = box.centre + corner_offset(box, k)
            # A corner is no further from the borders than from the foot.
            could_be_worst = wp.length(corner - contact_point) > worst.gap
            if could_be_worst and not (touches and _is_covered(band, e, covered, k, corner)):
                other, _covered = _foot_of_point(band, e, corner)
                if other.gap > worst.gap:
                    worst = other
            k += 1
        distance = 0.0 - worst.gap
        # Of all the border's points inside the box, this one says how to get back on the road.
        if touches:
            way_back = to_local(box, _foot_point(band, e, worst))
            if worst.gap > 0.0 and outside_sq(box, way_back) == 0.0:
                foot = worst
            elif can_survey():  # of the segments that touch, take the one that a GPU meets first
                foot = search_by_box(band, e, box)
                foot.fraction = _box_fraction(band, e, foot, box)
    contact.oob[slot] = wp.where(oob, 1, 0)
    contact.distance[slot] = distance
    _report_foot(contact, slot, foot, band, e)
    return touches


@wp.func
def signed_distance(band: Band, e: int, point: wp.vec2) -> float:
    """To the nearer border, positive on the road."""
    foot, covered = _foot_of_point(band, e, point)
    return wp.where(_is_covered(band, e, covered, CENTRE, point), foot.gap, -foot.gap)


@wp.func
def report_nearest(
    contact: OnDevice[BoxContact], slot: int, point: wp.vec2, band: Band, e: int
) -> None:
    foot, _covered = _foot_of_point(band, e, point)
    _report_foot(contact, slot, foot, band, e)


@wp.kernel(enable_backward=False)
def query_segments(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    max_boxes: int,
    band: Band,
    cells: Cells,
    contact: OnDevice[BoxContact],
) -> None:
    slot = first + wp.tid()
    e = slot // max_boxes
    if slot == e * max_boxes:
        prefetch_next(band.inner, e)
        prefetch_next(band.outer, e)
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    if is_plain_loop(cells.roads.rows, e):
        report_exactly(contact, slot, box, band, e)
    else:  # until `query_strips` has looked
        report_nothing(contact, slot, box)
