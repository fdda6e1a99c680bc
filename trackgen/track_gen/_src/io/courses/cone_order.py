"""Puts the cones of each side in driving order."""

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import in_driving_order
from track_gen._src.io.lines import Array

_OPENING = 2.5  # usual gaps between cones, or widths
_MOST_UNPAIRED = 0.1  # of an open road's cones


def sides_of_a_lap(left: Array, right: Array) -> tuple[Array, Array, Array]:
    """The two sides, and a line between them."""
    cones, rungs, is_loop = _strip(left, right, np.inf)
    if len(rungs) < 3:
        raise Fault("no road runs between the left and the right cones")
    middle = cones[rungs].mean(1)
    # The file's own order wins unless it zigzags more: only it can describe a crossing.
    sides = [min(_sorted_along(middle, is_loop, s), s, key=_total_turning) for s in (left, right)]
    return *in_driving_order(sides[0], sides[1]), middle


def sides_of_an_open_road(left: Array, right: Array, says_open: bool) -> tuple[Array, Array] | None:
    """From start to finish, or None if the cones make a lap."""
    from scipy.spatial import KDTree

    width = float(np.median(KDTree(left).query(right)[0]))
    gaps = np.concatenate([KDTree(side).query(side, 2)[0][:, 1] for side in (left, right)])
    longest = _OPENING * max(width, float(np.percentile(gaps, 90)))
    cones, rungs, is_loop = _strip(left, right, longest)
    if is_loop and len(rungs) > len(np.unique(rungs)):  # it comes back by way of a detour
        rungs, is_loop = np.vstack([rungs, rungs]), False
    if is_loop and not says_open:
        return None
    rungs = rungs if is_loop else _without_detours(cones, rungs)
    if len(rungs) < 3 or len(np.unique(rungs)) < (1 - _MOST_UNPAIRED) * len(cones):
        return None
    middle = cones[rungs].mean(1)
    if not is_loop:  # the last cones stand beyond the last rung's middle
        beyond = lines.unit(middle[[0, -1]] - middle[[1, -2]]) * width
        middle = np.vstack([middle[0] + beyond[0], middle, middle[-1] + beyond[1]])
    sides = [
        min(side, _sorted_along(middle, is_loop, side, is_loop), key=_total_turning)
        for side in (left, right)
    ]
    usual = _usual_gap(*sides)
    if not says_open and min(lines.steps(s)[-1] for s in sides) <= _OPENING * max(usual, width):
        return None
    return in_driving_order(sides[0], sides[1], closed=False)


def opening(left: Array, right: Array, width: float) -> float:
    """The length of a stretch of a lap that has no cones on either side, or 0."""
    ends = [cut_at_largest_gap(side)[[-1, 0]] for side in (left, right)]
    gap = min(float(lines.steps(side).max()) for side in (left, right))
    together = lines.norm(ends[0].mean(0) - ends[1].mean(0)) < gap
    return gap if together and gap > _OPENING * max(_usual_gap(left, right), width) else 0.0


def cut_at_largest_gap(side: Array) -> Array:
    return np.roll(side, -1 - int(lines.steps(side).argmax()), 0)


def _usual_gap(left: Array, right: Array) -> float:
    gaps = [np.sort(lines.steps(side))[:-1] for side in (left, right)]
    return float(np.percentile(np.concatenate(gaps), 90))


def _without_detours(cones: Array, rungs: Array) -> Array:
    """Past the road's end, a strip may go on through the gap between two stretches.

    It then meets cones again. Of the runs that do not, the one with the most short rungs wins.
    """
    lengths = lines.norm(cones[rungs[:, 0]] - cones[rungs[:, 1]]) if len(rungs) else np.zeros(0)
    worth = np.r_[0.0, np.cumsum(1 / np.maximum(lengths, 1e-9))]
    first, best, last_at = 0, (0, 0), dict[int, int]()
    for k, rung in enumerate(rungs.tolist()):
        for cone in rung:
            if last_at.get(cone, k) < k - 1:
                first = max(first, last_at[cone] + 1)
            last_at[cone] = k
        if worth[k + 1] - worth[first] > worth[best[1]] - worth[best[0]]:
            best = first, k + 1
    return rungs[best[0] : best[1]]


def _total_turning(side: Array) -> float:
    return round(float(np.abs(lines.turns(side)).sum()), 6)


def _strip(left: Array, right: Array, longest: float) -> tuple[Array, Array, bool]:
    """The cones, the rungs of the longest strip of two-coloured triangles, and whether it closes.

    A rung is the numbers of a left and a right cone, which are at most `longest` apart.
    """
    from scipy.spatial import Delaunay, QhullError

    cones = np.vstack([np.unique(side, axis=0) for side in (left, right)])
    try:
        triangles = np.sort(Delaunay(cones[:, :2] - cones[0, :2]).simplices)
    except QhullError:
        raise Fault("the cones all stand on one line") from None
    triangles = triangles[
        lines.norm(np.diff(cones[triangles[:, [0, 1, 2, 0]]], axis=1)).max(1) <= longest
    ]
    links: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for a, b, c in triangles.tolist():
        if a < len(left) <= c < len(cones):
            one, other = (a, c), (b, c) if b < len(left) else (a, b)
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
    strips, seen = [], set()
    for first in sorted(links, key=lambda rung: (len(links[rung]), rung)):  # loose ends first
        strip, rung = [], first if first not in seen else None
        while rung is not None:
            strip.append(rung)
            seen.add(rung)
            rung = next((onward for onward in links[rung] if onward not in seen), None)
        strips.append(strip)
    best = max(strips, key=len, default=[])
    return cones, np.array(best, int).reshape(-1, 2), len(best) > 2 and best[0] in links[best[-1]]


def _sorted_along(middle: Array, is_loop: bool, side: Array, closed: bool = True) -> Array:
    side = np.unique(side, axis=0)
    way = shapely.LinearRing(middle) if is_loop else shapely.LineString(middle)
    side = side[np.argsort(shapely.line_locate_point(way, shapely.points(side)), kind="stable")]
    # Inside a hairpin all of the line is about as near, so shorten the way over short runs.
    places, n = (side[:, 0] + 1j * side[:, 1]).tolist(), len(side)
    order = list(range(n))
    for _ in range(8):
        before = order.copy()
        for i in range(not closed, n):
            for size in range(2, min(6, n - 1 if closed else n - i)):
                a, b, c, d = (places[order[k % n]] for k in (i - 1, i, i + size - 1, i + size))
                if abs(a - c) + abs(b - d) < (abs(a - b) + abs(c - d)) * (1 - 1e-9):
                    run = [k % n for k in range(i, i + size)]
                    for k, cone in zip(run, [order[k] for k in reversed(run)], strict=True):
                        order[k] = cone
        if order == before:
            break
    return side[order]
