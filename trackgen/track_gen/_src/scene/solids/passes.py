"""Where one pass of a road meets another, on a bridge or on one level, found without a tree."""

import warp as wp

from track_gen._src.geometry.cells import cell_count, edge_of, section_of
from track_gen._src.geometry.locating import ONE_LEVEL
from track_gen._src.geometry.planar import cross2, plan, segment_fraction
from track_gen._src.geometry.road import RUN_OFF, Road, next_section, previous_section

_SEAM = 1.0e-3  # of a width: cells overlap by this, so that no point falls between two


@wp.func
def extents(road: Road) -> wp.vec2:
    """The longest step of a border, and the greatest width, in plan."""
    step, width = float(1.0e-30), float(0.0)
    for i in range(road.n):
        j = next_section(road, i)
        step = wp.max(step, wp.length_sq(plan(road.inner[j] - road.inner[i])))
        step = wp.max(step, wp.length_sq(plan(road.outer[j] - road.outer[i])))
        width = wp.max(width, wp.length_sq(plan(road.outer[i] - road.inner[i])))
    return wp.vec2(wp.sqrt(step), wp.sqrt(width))


@wp.func
def middle_of(road: Road, i: int) -> wp.vec2:
    return 0.5 * plan(road.inner[i] + road.outer[i])


@wp.func
def _cell_size(road: Road, sizes: wp.vec2) -> float:
    """How far a cell can reach from the middle of its cross-section."""
    return sizes.x + sizes.y * wp.where(road.open, 0.5 + RUN_OFF, 0.5)


@wp.func
def next_cell(road: Road, sizes: wp.vec2, point: wp.vec2, reach: float, first: int) -> int:
    """The first cell from `first` on that may lie within `reach`. `sizes` are the `extents`."""
    k, cells = int(first), cell_count(road)
    near = reach + _cell_size(road, sizes)
    while k < cells:
        slack = wp.length(middle_of(road, section_of(road, k)) - point) - near
        if slack <= 0.0:
            return k
        k += 1 + int(wp.min(slack / sizes.x, float(cells)))
    return cells


@wp.func
def own_stretch(road: Road, sizes: wp.vec2, i: int, reach: float) -> wp.vec2i:
    """The first and last point of the stretch that leads away from point `i` and out of `reach`.

    On a loop they may be numbered past its ends.
    """
    first, last, here = int(i), int(i), middle_of(road, i)
    out_of_reach = reach + _cell_size(road, sizes) + wp.where(road.open, RUN_OFF * sizes.y, 0.0)
    for way in range(2):
        j, count, far = int(i), int(0), float(0.0)
        while far <= out_of_reach * out_of_reach and count < road.n:
            onward = wp.where(way == 0, previous_section(road, j), next_section(road, j))
            away = wp.length_sq(middle_of(road, onward) - here)
            if away < far or onward == j:
                break
            j = onward
            far = away
            count += 1
        first -= wp.where(way == 0, count, 0)
        last += wp.where(way == 0, 0, count)
    return wp.vec2i(first, last)


@wp.func
def next_other_cell(
    road: Road, sizes: wp.vec2, own: wp.vec2i, point: wp.vec2, reach: float, first: int
) -> int:
    """As `next_cell`, but past those of one's `own_stretch`."""
    k = next_cell(road, sizes, point, reach, first)
    while k < cell_count(road):
        left = own[1] - own[0] - (section_of(road, k) - own[0] + road.n) % road.n
        if left < 0:
            break
        k = next_cell(road, sizes, point, reach, k + left + 1)
    return k


@wp.func
def is_alone(road: Road, sizes: wp.vec2, i: int, reach: float) -> bool:
    """Whether no other pass comes within `reach` of cross-section `i`, in plan."""
    around = reach + 0.5 * sizes.y
    own = own_stretch(road, sizes, i, around)
    return next_other_cell(road, sizes, own, middle_of(road, i), around, 0) >= cell_count(road)


@wp.func
def _height_in(road: Road, k: int, point: wp.vec2, margin: float) -> float:
    """The surface of cell `k`, if `point` is on it or within `margin` of a border. Else NaN."""
    a, b = edge_of(road, k)
    c, d = edge_of(road, k + 1)
    rear = cross2(point - plan(a), wp.normalize(plan(b - a)))
    front = cross2(plan(c) - point, wp.normalize(plan(d - c)))
    if wp.abs(rear) + wp.abs(front) > wp.abs(rear + front) + _SEAM * wp.length(b - a):
        return wp.nan
    if wp.abs(rear + front) > wp.length(c - a) + wp.length(d - b) or rear + front == 0.0:
        return wp.nan
    along = wp.clamp(rear / (rear + front), 0.0, 1.0)
    inner, outer = wp.lerp(a, c, along), wp.lerp(b, d, along)
    width = wp.length(plan(outer - inner))
    across = wp.dot(point - plan(inner), plan(outer - inner)) / width
    if across < -margin or across > width + margin:
        return wp.nan
    return wp.lerp(inner.z, outer.z, segment_fraction(point, plan(inner), plan(outer)))


@wp.func
def road_between(
    road: Road, sizes: wp.vec2, point: wp.vec3, margin: float, low: float, high: float
) -> float:
    """How far above `point` the lowest surface is, of those from `low` to `high` above it.

    It is infinite if there is none. The road counts as `margin` wider on each side.
    """
    found, spot = float(wp.inf), plan(point)
    k = next_cell(road, sizes, spot, wp.max(margin, 0.0), 0)
    while k < cell_count(road):
        above = _height_in(road, k, spot, margin) - point.z
        if above >= low and above <= high:
            found = wp.min(found, above)
        k = next_cell(road, sizes, spot, wp.max(margin, 0.0), k + 1)
    return found


@wp.func
def least_headroom(road: Road, width: float) -> float:
    """From a border up to the surface of a bridge over it. Infinite without a bridge."""
    least = float(wp.inf)
    if road.crosses:
        sizes = extents(road)
        margin = 0.5 * wp.max(sizes.x - width, 0.0)  # so that no step leaps over the bridge
        for i in range(road.n):
            for side in range(wp.where(is_alone(road, sizes, i, margin), 0, 2)):
                point = wp.where(side == 0, road.inner[i], road.outer[i])
                above = road_between(road, sizes, point, margin, ONE_LEVEL * width, least)
                least = wp.min(least, above)
    return least


@wp.func
def may_overlap(road: Road) -> bool:
    """Whether it can run over itself. An open road's run-off may, even if the road does not."""
    return road.crosses or road.open
