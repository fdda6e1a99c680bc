"""Searches of a polyline in logarithmic time.

A node is a run of ``size`` segments, a power of two, that starts at a multiple of ``size``. The run
stays within a radius of its chord, and that radius is all there is to store: it is element
``start + size / 2`` of an array. Chords hug a smooth line far better than boxes do.
"""

from collections.abc import Callable
from typing import Any

import warp as wp

from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import cross2, plan

_Bounds: Any = wp.types.vector(32, float)
Gap = Callable[[Any, wp.vec3, wp.vec3], float]


@wp.struct
class Ring:
    """One env's line of `n` points, with the radii of its nodes."""

    points: wp.array[wp.vec3]
    radius: wp.array[float]
    n: int
    end: int
    """Where the last segment ends: at 0 on a loop, and on an open line at its own start."""


@wp.func
def vertex(ring: Ring, i: int) -> wp.vec3:
    """Point `i`; any index past the last point gives the `end`."""
    return ring.points[wp.where(i < ring.n, i, ring.end)]


@wp.func
def node_radius(ring: Ring, start: int, size: int) -> float:
    return wp.where(size == 1, 0.0, ring.radius[start + (size >> 1)])


@wp.func
def root_level(n: int) -> int:
    level = int(0)
    while (1 << level) < n:
        level += 1
    return level


# One instruction each, where Warp's min and max take several to deal with NaN.
@wp.func_native("return a < b ? a : b;")
def lesser(a: float, b: float) -> float: ...  # type: ignore[empty-body]


@wp.func_native("return a > b ? a : b;")
def greater(a: float, b: float) -> float: ...  # type: ignore[empty-body]


@wp.func
def _share(part: float, whole: float) -> float:
    return lesser(greater(part, 0.0), whole) / (whole + 1.0e-36)


@wp.func
def fraction_along(point: wp.vec3, a: wp.vec3, b: wp.vec3) -> float:
    return _share(wp.dot(point - a, b - a), wp.length_sq(b - a))


@wp.func
def origin_gap_sq(a: wp.vec2, b: wp.vec2) -> float:
    """The squared distance from the origin to a segment."""
    return wp.length_sq(a + (b - a) * _share(wp.dot(a, a - b), wp.length_sq(b - a)))


@wp.func
def space_gap(point: wp.vec3, a: wp.vec3, b: wp.vec3) -> float:
    return wp.length(point - a - (b - a) * fraction_along(point, a, b))


@wp.func
def plan_gap(point: wp.vec2, a: wp.vec3, b: wp.vec3) -> float:
    return wp.sqrt(origin_gap_sq(plan(a) - point, plan(b) - point))


@wp.func
def fit_radii(ring: Ring, flat: bool, lane: int, lanes: int) -> None:
    """Fill in one radius in every `lanes`. With `flat` they hold only in plan view."""
    keep = wp.vec3(1.0, 1.0, wp.where(flat, 0.0, 1.0))
    radius = ring.radius
    for level in range(root_level(ring.n)):
        size = 2 << level
        for start in range(lane * size, ring.n, lanes * size):
            a = wp.cw_mul(ring.points[start], keep)
            chord = wp.cw_mul(vertex(ring, start + size), keep) - a
            spread = float(0.0)
            for i in range(start + 1, wp.min(start + size, ring.n)):
                offset = wp.cw_mul(ring.points[i], keep) - a
                aside = offset - chord * fraction_along(offset, wp.vec3(), chord)
                spread = greater(wp.length_sq(aside), spread)
            spread = wp.sqrt(spread)
            radius[start + (size >> 1)] = spread + 2.0e-6 * (spread + wp.length(chord))  # rounding


def nearest_by(gap: Gap) -> Callable[[Ring, Any, float, float], tuple[int, float]]:
    """The search for the segment nearest a probe, given its distance to any segment."""

    @wp.func
    def nearest(ring: Ring, probe: Any, limit: float, enough: float) -> tuple[int, float]:
        """The segment and its distance; -1 and `limit` if there is none nearer than that.

        The lowest index wins a tie, but the search ends at any distance of `enough` or less.
        """
        found, best = int(-1), float(limit)
        start, level, bound = int(0), root_level(ring.n), float(-1.0)
        # Bit k of `waiting`: at level k, the other child is still to be seen.
        waiting, bounds = int(0), _Bounds()
        while best > enough:
            while level > 0 and bound <= best:
                level -= 1
                size = 1 << level
                if start + size < ring.n:
                    middle = ring.points[start + size]
                    early = gap(probe, ring.points[start], middle) - node_radius(ring, start, size)
                    late = gap(probe, middle, vertex(ring, start + 2 * size))
                    late -= node_radius(ring, start + size, size)
                    bound = lesser(early, late)
                    bounds[level] = greater(early, late)
                    start += int(late < early) << level
                    waiting = waiting | size
                elif level == 0:
                    bound = gap(probe, ring.points[start], ring.points[ring.end])
            if level == 0 and (bound < best or (bound == best and start < found)):
                found, best = start, bound
            while waiting != 0 and not ((waiting >> level) & 1 == 1 and bounds[level] <= best):
                waiting = waiting & ~(1 << level)
                level += 1
            if waiting == 0:
                break
            waiting = waiting & ~(1 << level)
            start = ((start >> level) ^ 1) << level
            bound = bounds[level]
        return found, best

    return nearest


nearest_in_space = nearest_by(space_gap)
nearest_in_plan = nearest_by(plan_gap)


@wp.func
def nearest_of_run(
    points: wp.array[wp.vec3], n: int, point: wp.vec3, first: int, segments: int
) -> int:
    """What `nearest_in_space` would find if the loop had only `segments` from `first` on."""
    found, best = int(-1), float(wp.inf)
    i = int(first)
    for _ in range(segments):
        j = after(i, n)
        gap = space_gap(point, points[i], points[j])
        if gap < best or (gap == best and i < found):
            found, best = i, gap
        i = j
    return found


@wp.func
def next_within(ring: Ring, point: wp.vec2, reach: float, first: int) -> int:
    """The first segment from `first` on within `reach` of `point` in plan view, else ``ring.n``."""
    start = int(first)
    size = int(start & -start)
    if start == 0:
        size = 1 << root_level(ring.n)
    while start < ring.n:
        gap = plan_gap(point, ring.points[start], vertex(ring, start + size))
        if not gap - node_radius(ring, start, size) <= reach:
            start += size
            size = start & -start
        elif size == 1:
            return start
        else:
            size = size >> 1
    return ring.n


@wp.func
def encloses(ring: Ring, point: wp.vec2) -> bool:
    """The even-odd rule. A run that keeps clear of `point` crosses its ray as the chord does."""
    crossings = int(0)
    start, size = int(0), int(1 << root_level(ring.n))
    while start < ring.n:
        a, b = plan(ring.points[start]) - point, plan(vertex(ring, start + size)) - point
        radius = node_radius(ring, start, size)
        if size > 1 and origin_gap_sq(a, b) <= radius * radius:
            size = size >> 1
        else:
            spans = int(a.y > 0.0) ^ int(b.y > 0.0)
            crossings += spans & (int(cross2(a, b - a) > 0.0) ^ int(a.y > 0.0))
            start += size
            size = start & -start
    return (crossings & 1) == 1


@wp.func
def direction_at(points: wp.array[wp.vec3], n: int, i: int, step: int) -> wp.vec3:
    """The unit direction of travel out of point `i` (`step` 1) or into it (-1), past repeats."""
    j = int(i)
    for _ in range(n):
        j += step
        j = wp.where(j == n, 0, wp.where(j < 0, n - 1, j))
        edge = points[j] - points[i]
        if wp.length_sq(edge) > 0.0:
            return edge * (float(step) / wp.length(edge))
    return wp.vec3(1.0, 0.0, 0.0)
