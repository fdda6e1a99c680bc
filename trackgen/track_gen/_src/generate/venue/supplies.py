"""The metres of barrier and the cones that a road takes."""

from typing import Any

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, plan

# The spacing of the cones that are exported, which tests compare these counts with.
_STRAY, _WIDEST_GAP, _GAP_PER_WIDTH, _FEWEST = 0.03, 4.8, 1.6, 8
SPARE_CONES = 4
"""Those at the start line."""


@wp.func
def most_cones(limit: Any) -> float:
    """An integer knob that is off is -1 on the device."""
    return wp.where(limit < 0, wp.inf, float(limit))


@wp.func
def cones_per_metre(curvature: float, width: float) -> float:
    """Along a border of a road of that median width."""
    gap = wp.min(_WIDEST_GAP, _GAP_PER_WIDTH * width)
    return wp.max(wp.sqrt(curvature / (8.0 * _STRAY * width)), 1.0 / gap)


@wp.func
def _bend(border: wp.array[wp.vec3], n: int, i: int) -> float:
    arriving = plan(border[i] - border[before(i, n)])
    leaving = plan(border[after(i, n)] - border[i])
    turn = wp.atan2(cross2(arriving, leaving), wp.dot(arriving, leaving))
    return 2.0 * wp.abs(turn) / (wp.length(arriving) + wp.length(leaving))


@wp.func
def _cones_on_edge(border: wp.array[wp.vec3], n: int, i: int, width: float) -> float:
    bend = 0.5 * (_bend(border, n, i) + _bend(border, n, after(i, n)))
    return cones_per_metre(bend, width) * wp.length(plan(border[after(i, n)] - border[i]))


@wp.func
def _strays(border: wp.array[wp.vec3], span: wp.vec2i, a: wp.vec2, b: wp.vec2, most: float) -> int:
    """1 if the border leaves the line between two cones by so much that it gets a third."""
    for i in range(span[0], span[1]):
        if wp.abs(cross2(wp.normalize(b - a), plan(border[i]) - a)) > most:
            return 1
    return 0


@wp.func
def cones_along(border: wp.array[wp.vec3], n: int, width: float) -> int:
    """Where rounding could decide, this counts the cone."""
    total = float(0.0)
    for i in range(n):
        total += _cones_on_edge(border, n, i, width)
    count = wp.max(int(wp.ceil(total + 0.01)), _FEWEST)
    extra, placed, passed, since, last = int(0), int(1), float(0.0), int(0), plan(border[0])
    for i in range(n):
        share = _cones_on_edge(border, n, i, width) * float(count) / total
        while placed <= count and (float(placed) < passed + share or i == n - 1):
            cone = plan(wp.lerp(border[i], border[after(i, n)], (float(placed) - passed) / share))
            extra += _strays(border, wp.vec2i(since, i + 1), last, cone, 1.48 * _STRAY * width)
            last = cone
            since = i + 1
            placed += 1
        passed += share
    return count + extra


@wp.func
def barrier_along(border: wp.array[wp.vec3], z: wp.array[float], n: int) -> float:
    length = wp.float64(0.0)
    for i in range(n):
        edge = plan(border[after(i, n)] - border[i])
        length += wp.float64(wp.length(wp.vec3(edge.x, edge.y, z[after(i, n)] - z[i])))
    return float(length)
