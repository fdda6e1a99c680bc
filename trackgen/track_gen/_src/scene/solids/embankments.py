"""The earth that a road lies on, from just under its borders down to a level plane."""

import warp as wp

from track_gen._src.geometry.cells import cell_count, edge_of, section_of
from track_gen._src.geometry.planar import (
    left_of,
    plan,
    raised,
    segment_distance_sq,
    segment_fraction,
)
from track_gen._src.geometry.road import Road, next_section, previous_section, run_off
from track_gen._src.scene.search.data import GeomData
from track_gen._src.scene.search.tree import set_leaf
from track_gen._src.scene.solids.passes import (
    extents,
    middle_of,
    next_cell,
    next_other_cell,
    own_stretch,
)

_GENTLEST = 0.35  # the slope of an embankment that has room
_ABUTMENT = 1.0  # the slope at which the earth falls away under a bridge
_SAFETY = 1.1  # on a slope, for what lies between the places that were measured


@wp.func
def _ceiling(road: Road, sizes: wp.vec2, k: int, lowest: float) -> float:
    """How high the earth may stand at the start of cell `k`, for the passes below it."""
    inner, outer = edge_of(road, k)
    i, spot, ceiling = section_of(road, k), 0.5 * plan(inner + outer), wp.max(inner.z, outer.z)
    # A step on each road, so that no triangle reaches over the lower one.
    margin = 2.0 * sizes.x
    reach = (ceiling - lowest) / _ABUTMENT + margin + 0.5 * sizes.y
    own = own_stretch(road, sizes, i, reach)
    other = next_other_cell(road, sizes, own, spot, reach, 0)
    while other < cell_count(road):
        a, b = edge_of(road, other)
        c, d = edge_of(road, other + 1)
        apart = wp.sqrt(segment_distance_sq(0.5 * plan(a + b), plan(inner), plan(outer)))
        apart -= 0.5 * wp.length(plan(b - a)) + margin
        apart -= wp.max(0.5 * wp.length(plan(c + d - a - b)) - sizes.x, 0.0)  # a run-off
        surface = wp.min(wp.min(a.z, b.z), wp.min(c.z, d.z))
        ceiling = wp.min(ceiling, surface + _ABUTMENT * wp.max(apart, 0.0))
        other = next_other_cell(road, sizes, own, spot, reach, other + 1)
    return ceiling


@wp.func
def _offset(point: wp.vec3, a: wp.vec3, b: wp.vec3) -> wp.vec3:
    """To `point`, from the place on a segment that is nearest in plan."""
    return point - wp.lerp(a, b, segment_fraction(plan(point), plan(a), plan(b)))


@wp.func
def _steeper(slope: float, drop: wp.vec3) -> float:
    """Enough for a slope to pass beneath a place that lies `drop` short of its top."""
    if drop.z > 0.0:
        return wp.max(slope, _SAFETY * drop.z / wp.max(wp.length(plan(drop)), 1.0e-3 * drop.z))
    return slope


@wp.func
def _slope(road: Road, sizes: wp.vec2, start: wp.vec3, end: wp.vec3, floor: float) -> float:
    """The gentlest at which earth can fall from the crest `start` to `end` and bury no road."""
    slope, top, spot = float(_GENTLEST), wp.max(start.z, end.z), 0.5 * plan(start + end)
    half = 0.5 * wp.length(plan(end - start))
    k = next_cell(road, sizes, spot, half + (top - floor) / slope, 0)
    while k < cell_count(road):
        rear_inner, rear_outer = edge_of(road, k)
        front_inner, front_outer = edge_of(road, k + 1)
        for side in range(2):
            a = wp.where(side == 0, rear_inner, rear_outer)
            b = wp.where(side == 0, front_inner, front_outer)
            drop = _SAFETY * (top - wp.min(a.z, b.z))
            if drop > 0.0:
                if drop > slope * (wp.length(plan(a) - spot) - half - wp.length(plan(b - a))):
                    slope = _steeper(slope, _offset(start, a, b))
                    slope = _steeper(slope, _offset(end, a, b))
                    slope = _steeper(slope, -_offset(a, start, end))
        k = next_cell(road, sizes, spot, half + (top - floor) / slope, k + 1)
    return slope


@wp.func
def _outward(road: Road, k: int) -> wp.vec2:
    """Away from the road at the outer border, and square to the road."""
    i = section_of(road, k)
    ahead = middle_of(road, next_section(road, i)) - middle_of(road, previous_section(road, i))
    across, square = plan(road.outer[i] - road.inner[i]), left_of(ahead)
    return wp.normalize(wp.where(wp.length_sq(ahead) > 0.0, square, across)) * wp.where(
        wp.dot(square, across) < 0.0, -1.0, 1.0
    )


@wp.func
def _close_end(
    road: Road, points: wp.array[wp.vec3], last: int, cap: int, end: int, floor: float
) -> None:
    """Let the earth fall away beyond a run-off. The toes at `last` tell how far it may reach."""
    away = wp.normalize(run_off(road, end))
    for side in range(2):
        crest, toe = wp.vec3(points[last + 1 + side]), wp.vec3(points[last + 3 * side])
        out = raised(plan(toe - crest), 0.0)
        foot = raised(plan(crest), floor)
        points[cap + 1 + side] = foot + away * wp.length(out)
        points[cap + 3 * side] = foot + 0.7 * (out + away * wp.length(out))


@wp.func
def heap(road: Road, geom: GeomData, e: int, floor: float, cover: float) -> None:
    """Set the leaves after the plane's. The earth stays `cover` beneath the road."""
    points, sizes, cells = geom.points, extents(road), cell_count(road)
    start = 4 * geom.first[e]
    base = start + wp.where(road.open, 4, 0)
    for k in range(cells + 1):
        inner, outer = edge_of(road, k)
        ceiling = float(wp.inf)
        if road.crosses:
            ceiling = _ceiling(road, sizes, k, floor + cover)
        points[base + 4 * k + 1] = raised(plan(inner), wp.min(inner.z, ceiling) - cover)
        points[base + 4 * k + 2] = raised(plan(outer), wp.min(outer.z, ceiling) - cover)
    for side in range(2):
        crest, toe = base + 1 + side, base + 3 * side
        # A toe takes the steeper of the slopes on its two sides, so neither cell is too flat.
        last = _slope(road, sizes, points[crest + 4 * cells - 4], points[crest + 4 * cells], floor)
        behind = float(wp.where(road.open, 0.0, last))
        for k in range(cells + 1):
            top, ahead = wp.vec3(points[crest + 4 * k]), float(last)
            if k < cells - 1:
                ahead = _slope(road, sizes, top, points[crest + 4 * k + 4], floor)
            run = wp.where(side == 0, -1.0, 1.0) * (top.z - floor) / wp.max(behind, ahead)
            points[toe + 4 * k] = raised(plan(top) + _outward(road, k) * run, floor)
            behind = ahead
        if not road.open:
            points[toe + 4 * cells] = points[toe]
    if road.open:
        _close_end(road, points, base, start, 0, floor)
        _close_end(road, points, base + 4 * cells, base + 4 * cells + 4, road.n - 1, floor)
    for leaf in range(1, geom.count[e]):
        rear = start + 4 * (leaf - 1)
        low, high = wp.vec3(points[rear]), wp.vec3(points[rear])
        for corner in range(rear + 1, rear + 8):
            low = wp.min(low, points[corner])
            high = wp.max(high, points[corner])
        set_leaf(geom, e, leaf, low, high)
