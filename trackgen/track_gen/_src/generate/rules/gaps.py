"""A quick proof that a loop keeps `min_gap`, which spares most tracks the search for their gap."""

import warp as wp

from track_gen._src.generate.plan import Loop
from track_gen._src.generate.rules.knobs import given
from track_gen._src.generate.rules.sizing import Rules
from track_gen._src.geometry.lanes.snippets import in_lanes
from track_gen._src.geometry.loops import after, edges_within, largest, longest_edge, perimeter
from track_gen._src.geometry.planar import segment_distance_sq

_ROUNDING = 1.0001


@wp.func
def half_turn_of(span: float, pitch: float, n: int) -> int:
    """Two points are on different stretches if a half turn across `span` fits between them."""
    return edges_within(0.5 * wp.pi * span, 1.0 / pitch, n) + 1


@wp.func
def gap_search(rules: Rules, loop: Loop, e: int) -> tuple[int, float, float]:
    """The `apart`, `reach` and `longest` to search with. Without the rule, no points are apart."""
    line, n, gap = loop.xy[e], loop.count[e], given(rules.rules[e].min_gap, 0.0)
    if gap <= 0.0:
        return n + 1, float(0.0), float(0.0)
    span = gap + 2.0 * largest(loop.half_width[e], n)
    apart = half_turn_of(span, perimeter(line, n) / float(n), n)
    return apart, _ROUNDING * span, longest_edge(line, n)


@wp.func
def comes_within(
    line: wp.array[wp.vec2], n: int, apart: int, reach: float, longest: float, lane: int, lanes: int
) -> bool:
    """Whether a point is within `reach` of an edge that is `apart` points away, or more.

    It looks from one point in every `lanes`, beginning with point `lane`.
    """
    for i in range(lane, n, lanes):
        ahead = int(apart)
        while ahead <= n - apart:
            j = wp.where(i + ahead < n, i + ahead, i + ahead - n)
            spare = wp.sqrt(segment_distance_sq(line[i], line[j], line[after(j, n)])) - reach
            if spare < 0.0:
                return True
            ahead += 1 + edges_within(spare, 1.0 / longest, n)
    return False


@wp.func_native(in_lanes(__package__, "gaps.h", "comes_within(line, n, apart, reach, longest)"))
def comes_within_in_lanes(  # type: ignore[empty-body]
    line: wp.array[wp.vec2], n: int, apart: int, reach: float, longest: float
) -> bool: ...
