"""Exact tests on the quads of a road, each of which joins two cross-sections in plan view."""

import warp as wp

from track_gen._src.generate.plan import Loop
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.geometry.lanes.snippets import in_lanes
from track_gen._src.geometry.loops import (
    after,
    curvature_at,
    edges_within,
    largest,
    longest_edge,
    perimeter,
)
from track_gen._src.geometry.planar import cross2, plan, segment_distance_sq, segments_cross

_LEAST_WIDTH = 0.9002  # the promised 0.9, and room for rounding


@wp.struct
class Section:
    center: wp.vec2
    inner: wp.vec2
    outer: wp.vec2
    half_width: float


@wp.func
def section_at(loop: Loop, road: Road, e: int, i: int) -> Section:
    inner, outer = plan(road.inner[e, i]), plan(road.outer[e, i])
    return Section(loop.xy[e, i], inner, outer, loop.half_width[e, i])  # type: ignore[call-arg]


@wp.func
def lies_behind(a: Section, b: Section, side: float) -> bool:
    """Whether all of `a` lies behind the line through `b`. `side` is +1 if inner is left."""
    across = (b.inner - b.outer) * side
    return cross2(across, a.inner - b.outer) > 0.0 and cross2(across, a.outer - b.outer) > 0.0


@wp.func
def is_convex(a: Section, b: Section, side: float) -> bool:
    return lies_behind(a, b, side) and lies_behind(b, a, -side)


@wp.func
def borders_cross(a: Section, b: Section, c: Section, d: Section) -> bool:
    return (
        segments_cross(a.inner, b.inner, c.inner, d.inner)
        or segments_cross(a.inner, b.inner, c.outer, d.outer)
        or segments_cross(a.outer, b.outer, c.inner, d.inner)
        or segments_cross(a.outer, b.outer, c.outer, d.outer)
    )


@wp.func
def _room_from_border(point: wp.vec2, a: wp.vec2, b: wp.vec2, r_a: float, r_b: float) -> float:
    """The least of distance² - r² along a border's edge, as the radius r goes from end to end."""
    edge, offset, widening = b - a, point - a, r_b - r_a
    bend = wp.max(wp.length_sq(edge) - widening * widening, 1.0e-36)
    t = wp.clamp((wp.dot(offset, edge) + r_a * widening) / bend, 0.0, 1.0)
    radius = r_a + widening * t
    return wp.length_sq(offset - edge * t) - radius * radius


@wp.func
def narrows(point: Section, a: Section, b: Section) -> bool:
    """Whether a section and the quad from `a` to `b` bring a border too near the centerline."""
    radius, r_a = _LEAST_WIDTH * point.half_width, _LEAST_WIDTH * a.half_width
    r_b = _LEAST_WIDTH * b.half_width
    to_center = wp.min(
        segment_distance_sq(point.inner, a.center, b.center),
        segment_distance_sq(point.outer, a.center, b.center),
    )
    to_borders = wp.min(
        _room_from_border(point.center, a.inner, b.inner, r_a, r_b),
        _room_from_border(point.center, a.outer, b.outer, r_a, r_b),
    )
    return wp.min(to_center - radius * radius, to_borders) < 0.0


@wp.func
def keep_first(place: int, failed: bool, i: int) -> int:
    return wp.where(place < 0 and failed, i, place)


@wp.struct
class Search:
    """What the tests of one road's quads share."""

    side: float
    thickness: float
    """The share of the half-width that corners and gaps must have room for."""
    half_turn: float
    """Quads that are this many apart belong to different stretches."""
    reach: float
    """Quads whose middles are further apart cannot matter to each other."""
    per_edge: float


@wp.func
def search_of(loop: Loop, road: Road, e: int, tolerance: float) -> Search:
    line, n, thickness = loop.xy[e], loop.count[e], 1.0 - tolerance
    widest, longest = largest(loop.half_width[e], n), longest_edge(line, n)
    search = Search()
    search.side = wp.where(road.winding[e] < 0.0, -1.0, 1.0)
    search.thickness = thickness
    search.half_turn = wp.pi * widest * wp.max(thickness, 1.0) * float(n) / perimeter(line, n)
    search.reach = 2.0 * widest * wp.max(thickness, 1.0) + longest
    search.per_edge = 1.0 / longest
    return search


@wp.func
def check_quads(loop: Loop, road: Road, e: int, search: Search, lane: int, lanes: int) -> wp.vec3i:
    """The first place where the road is too tight, crosses, or is too narrow; -1 for none.

    It looks from one quad in every `lanes`, beginning with quad `lane`.
    """
    line, n, side, thickness = loop.xy[e], loop.count[e], search.side, search.thickness
    tight, crossed, narrow = int(-1), int(-1), int(-1)
    for i in range(lane, n, lanes):
        a, b = section_at(loop, road, e, i), section_at(loop, road, e, after(i, n))
        bend = wp.abs(curvature_at(line, n, i))
        tight = keep_first(tight, bend * thickness * a.half_width > 1.0, i)
        crossed = keep_first(crossed, not is_convex(a, b, side), i)
        narrow = keep_first(narrow, narrows(a, a, b), i)

        middle = 0.5 * (a.center + b.center)
        j = i + 1
        while j < n:
            spare = wp.length(0.5 * (line[j] + line[after(j, n)]) - middle) - search.reach
            if spare > 0.0:  # and so it stays, for as many edges as fit into the spare distance
                j += 1 + edges_within(spare, search.per_edge, n)
                continue
            c, d = section_at(loop, road, e, j), section_at(loop, road, e, after(j, n))
            apart = wp.min(j - i, n - (j - i))
            if float(apart) >= search.half_turn:
                gap = thickness * (a.half_width + c.half_width)
                tight = keep_first(tight, wp.length(c.center - a.center) < gap, i)
            if (
                apart > 1
                and crossed < 0
                and not (lies_behind(a, c, side) and lies_behind(b, c, side))
            ):
                crossed = keep_first(crossed, borders_cross(a, b, c, d), i)
            narrow = keep_first(narrow, narrows(a, c, d) or narrows(c, a, b), i)
            j += 1
        if tight >= 0 and crossed >= 0 and narrow >= 0:
            break
    return wp.vec3i(tight, crossed, narrow)


@wp.func_native(
    in_lanes(
        __package__,
        "quads.h",
        "check_quads({center, inner, outer, half_width, n}, search)",
        LEAST_WIDTH=_LEAST_WIDTH,
    )
)
def _check_ring(  # type: ignore[empty-body]
    center: wp.array[wp.vec2],
    inner: wp.array[wp.vec3],
    outer: wp.array[wp.vec3],
    half_width: wp.array[float],
    n: int,
    search: Search,
) -> wp.vec3i: ...


@wp.func
def check_quads_in_lanes(loop: Loop, road: Road, e: int, search: Search) -> wp.vec3i:
    """What `check_quads` finds from every quad. Only a CPU can run it."""
    line, widths, n = loop.xy[e], loop.half_width[e], loop.count[e]
    return _check_ring(line, road.inner[e], road.outer[e], widths, n, search)
