"""Where a loop crosses itself, in about linear time.

The loop is cut into runs that are monotone in both x and y. A run cannot cross itself, its ends
give its bounding box, and two runs are compared by walking along both in the order of x.
"""

import warp as wp

from track_gen._src.geometry.loops import reverse_points
from track_gen._src.geometry.planar import segments_cross


@wp.func
def _vertex(loop: wp.array[wp.vec2], n: int, i: int) -> wp.vec2:
    return loop[wp.where(i == n, 0, i)]


@wp.func
def _find_runs(loop: wp.array[wp.vec2], n: int, starts_out: wp.array[int]) -> int:
    runs = int(0)
    current = int(-1)
    for i in range(n):
        edge = _vertex(loop, n, i + 1) - loop[i]
        quadrant = int(edge.x > 0.0) + 2 * int(edge.y > 0.0)
        if quadrant != current:
            starts_out[runs] = i
            runs += 1
            current = quadrant
    starts_out[runs] = n
    return runs


@wp.func
def _cross_runs(
    loop: wp.array[wp.vec2], n: int, a0: int, a1: int, b0: int, b1: int
) -> tuple[int, wp.vec2i]:
    a_rises = _vertex(loop, n, a1).x > loop[a0].x
    b_rises = _vertex(loop, n, b1).x > loop[b0].x
    i = wp.where(a_rises, a0, a1 - 1)
    j = wp.where(b_rises, b0, b1 - 1)
    found = int(0)
    edges = wp.vec2i(n, n)
    while i >= a0 and i < a1 and j >= b0 and j < b1:
        p, q = loop[i], _vertex(loop, n, i + 1)
        r, s = loop[j], _vertex(loop, n, j + 1)
        if j > i + 1 and j - i < n - 1 and segments_cross(p, q, r, s):
            found += 1
            edges = wp.vec2i(i, j)
        if wp.max(p.x, q.x) < wp.max(r.x, s.x):
            i += wp.where(a_rises, 1, -1)
        else:
            j += wp.where(b_rises, 1, -1)
    return found, edges


@wp.func
def self_crossings(
    loop: wp.array[wp.vec2], n: int, enough: int, starts: wp.array[int]
) -> tuple[int, wp.vec2i]:
    """Count crossings until there are `enough`; also give the two edges of the first found.

    `starts` is scratch space for ``n + 1`` values.
    """
    runs = _find_runs(loop, n, starts)
    total = int(0)
    first = wp.vec2i(-1, -1)
    for a in range(runs):
        p, q = loop[starts[a]], _vertex(loop, n, starts[a + 1])
        low, high = wp.min(p, q), wp.max(p, q)
        for b in range(a + 1, runs):
            r, s = loop[starts[b]], _vertex(loop, n, starts[b + 1])
            gap = wp.max(low, wp.min(r, s)) - wp.min(high, wp.max(r, s))
            # Boxes that share a single point meet at a vertex, which is no crossing.
            if wp.max(gap.x, gap.y) <= 0.0 and wp.min(gap.x, gap.y) < 0.0:
                found, edges = _cross_runs(
                    loop, n, starts[a], starts[a + 1], starts[b], starts[b + 1]
                )
                if found > 0 and total == 0:
                    first = edges
                total += found
                if total >= enough:
                    return total, first
    return total, first


@wp.func
def untangle(loop: wp.array[wp.vec2], n: int, starts: wp.array[int]) -> bool:
    """Undo crossings by reversing the shorter side of each. Returns whether there were any."""
    for undone in range(n):
        found, edges = self_crossings(loop, n, 1, starts)
        if found == 0:
            return undone > 0
        i, j = edges[0], edges[1]
        if 2 * (j - i) <= n:
            reverse_points(loop, n, i + 1, j)
        else:
            reverse_points(loop, n, j + 1, i + n)
    return True
