"""Where a road crosses itself, and which of its edges lie over one another there."""

import warp as wp

from track_gen._src.generate.plan import Loop, ahead
from track_gen._src.generate.spatial.lines import edge_count, edges_apart, segment_gap
from track_gen._src.geometry.loops import edges_within
from track_gen._src.geometry.planar import segments_cross


@wp.func
def longest_of(loop: Loop, e: int) -> float:
    longest = float(0.0)
    for i in range(edge_count(loop, e)):
        longest = wp.max(longest, wp.length(loop.xy[e, ahead(loop, e, i)] - loop.xy[e, i]))
    return longest


@wp.func
def find_crossings(loop: Loop, e: int, edges_out: wp.array[wp.vec2i]) -> int:
    """Count the crossings, and write the two edges of as many as there is room for."""
    line, edges, longest = loop.xy[e], edge_count(loop, e), longest_of(loop, e)
    found = int(0)
    for i in range(edges):
        j = i + 2
        while j < edges:
            spare = wp.length(line[j] - line[i]) - 2.0 * longest
            if spare <= 0.0 and edges_apart(loop, e, i, j) > 1:
                if segments_cross(line[i], line[i + 1], line[j], line[ahead(loop, e, j)]):
                    if found < edges_out.shape[0]:
                        edges_out[found] = wp.vec2i(i, j)
                    found += 1
            j += 1 + edges_within(spare, 1.0 / longest, edges)
    return found


@wp.func
def wrapped(loop: Loop, e: int, i: int) -> int:
    return (i + loop.count[e]) % loop.count[e]


@wp.func
def may_overlap(loop: Loop, e: int, i: int, j: int, slack: float) -> bool:
    """Whether two edges are nearer in plan than `slack` times the sum of their half-widths."""
    line, widths = loop.xy[e], loop.half_width[e]
    i_end, j_end = ahead(loop, e, i), ahead(loop, e, j)
    reach = wp.max(widths[i], widths[i_end]) + wp.max(widths[j], widths[j_end])
    return segment_gap(line[i], line[i_end], line[j], line[j_end]) < slack * reach


@wp.func
def _joins(loop: Loop, e: int, i: int, first: int, last: int, slack: float) -> bool:
    if loop.open != 0 and (i < 0 or i >= edge_count(loop, e)):
        return False
    for j in range(first, last + 1):
        if may_overlap(loop, e, wrapped(loop, e, i), wrapped(loop, e, j), slack):
            return True
    return False


@wp.func
def passes_at(loop: Loop, e: int, edges: wp.vec2i, slack: float) -> wp.vec4i:
    """The first and last edge of each of a crossing's two passes, as far as they may overlap.

    On a closed loop these may lie beyond 0 or the count: see `wrapped`.
    """
    span = wp.vec4i(edges[0], edges[0], edges[1], edges[1])
    for _round in range(edges_apart(loop, e, edges[0], edges[1]) // 3):
        grown = bool(False)
        for end in range(4):
            other, outward = 2 - 2 * (end // 2), 2 * (end % 2) - 1
            if _joins(loop, e, span[end] + outward, span[other], span[other + 1], slack):
                span[end] = span[end] + outward
                grown = True
        if not grown:
            break
    return span


@wp.func
def _heights(loop: Loop, e: int, i: int) -> wp.vec2:
    """The lowest and highest point of an edge's piece of road."""
    j = ahead(loop, e, i)
    lean = wp.vec2()
    if loop.lean.shape[0] > 0:
        lean = wp.vec2(wp.abs(loop.lean[e, i]), wp.abs(loop.lean[e, j]))
    z = wp.vec2(loop.z[e, i], loop.z[e, j])
    return wp.vec2(wp.min(z - lean), wp.max(z + lean))


@wp.func
def clearances(loop: Loop, e: int, span: wp.vec4i) -> wp.vec2:
    """How far the first pass is above the second at least, and the second above the first."""
    least = wp.vec2(wp.inf)
    for a in range(span[0], span[1] + 1):
        for b in range(span[2], span[3] + 1):
            i, j = wrapped(loop, e, a), wrapped(loop, e, b)
            if may_overlap(loop, e, i, j, 1.0):
                ours, theirs = _heights(loop, e, i), _heights(loop, e, j)
                least = wp.min(least, wp.vec2(ours.x - theirs.y, theirs.x - ours.y))
    return least
