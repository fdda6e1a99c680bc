"""A tree of boxes over each scene's leaves, with no pointers in it.

A node is a run of leaves whose length is a power of two, and which starts at a multiple of that.
The leaf at which a node divides names it: elements `2 * i` and `2 * i + 1` are the boxes on
either side of leaf `i`. Nothing divides at leaf 0, so element 0 holds the box round everything.
"""

from collections.abc import Callable
from typing import Any

import warp as wp

from track_gen._src.geometry.tree import root_level
from track_gen._src.scene.search.data import FAR, Bounds, GeomData, Hit

_PerLevel: Any = wp.types.vector(28, float)
MOST_LEAVES = 2**28


@wp.func
def bounds_of(low: wp.vec3, high: wp.vec3) -> Bounds:
    bounds = Bounds()
    bounds.low = low
    bounds.high = high
    return bounds


@wp.func
def _hang(geom: GeomData, row: int, start: int, leaves: int, bounds: Bounds) -> None:
    """Store a node's box with its parent."""
    n, size = geom.count[row], int(leaves)
    while (start & size) == 0 and start + size >= n and size < n:
        size = 2 * size
    slot = wp.where((start & size) != 0, 2 * start + 1, wp.where(size < n, 2 * (start + size), 0))
    geom.tree[2 * geom.first[row] + slot] = bounds


@wp.func
def set_leaf(geom: GeomData, row: int, leaf: int, low: wp.vec3, high: wp.vec3) -> None:
    """The row's `first` and `count` must be set already."""
    rounding = 1.0e-6 * wp.max(wp.abs(low), wp.abs(high))
    _hang(geom, row, leaf, 1, bounds_of(low - rounding, high + rounding))


@wp.func
def fit_branches(geom: GeomData, row: int) -> None:
    """Finish a tree whose leaves are all set."""
    n, base = geom.count[row], geom.first[row]
    for level in range(root_level(n)):
        half = 1 << level
        for middle in range(half, n, 2 * half):
            a = geom.tree[2 * (base + middle)]
            b = geom.tree[2 * (base + middle) + 1]
            both = bounds_of(wp.min(a.low, b.low), wp.max(a.high, b.high))
            _hang(geom, row, middle - half, 2 * half, both)


@wp.func
def run_for(width: float, spacing: float) -> int:
    """How many leaves to take from one border before turning to the other: a power of two.

    Runs as long as the road is wide keep the small boxes off it, and the large ones few.
    """
    run = int(1)
    while float(run) * spacing < width and run < 4096:
        run = 2 * run
    return run


@wp.func
def wall_segment(geom: GeomData, row: int, leaf: int) -> int:
    """A leaf's element: twice its cross-section, and 1 more on the outer border."""
    run = geom.run[row]
    if run == 0:
        return geom.standing[geom.first[row] + leaf]
    within = leaf & (2 * run - 1)
    before = (leaf - within) >> 1
    length = wp.min(run, (geom.count[row] >> 1) - before)
    return 2 * before + wp.where(within < length, 2 * within, 2 * (within - length) + 1)


@wp.func
def _partition(keys: wp.array[wp.vec4], start: int, middle: int, end: int, axis: int) -> None:
    """Quickselect: no key before `middle` is then above one from there on."""
    low, high = int(start), int(end - 1)
    while low < high:
        pivot = float(keys[(low + high) >> 1][axis])
        i, j = int(low), int(high)
        while i <= j:
            while keys[i][axis] < pivot:
                i += 1
            while keys[j][axis] > pivot:
                j -= 1
            if i <= j:
                kept = wp.vec4(keys[i])
                keys[i] = keys[j]
                keys[j] = kept
                i += 1
                j -= 1
        if j < middle:
            low = i
        if middle < i:
            high = j


@wp.func
def sort_in_space(keys: wp.array[wp.vec4], base: int, n: int) -> None:
    """Order `n` centres, each with a tag in w, so that every node splits its longest side."""
    for level in range(root_level(n) - 1, 0, -1):
        half = 1 << level
        for middle in range(half, n, 2 * half):
            start, end = base + middle - half, base + wp.min(middle + half, n)
            low, high = wp.vec3(FAR), wp.vec3(-FAR)
            for i in range(start, end):
                centre = wp.vec3(keys[i].x, keys[i].y, keys[i].z)
                low = wp.min(low, centre)
                high = wp.max(high, centre)
            _partition(keys, start, base + middle, end, int(wp.argmax(high - low)))


@wp.func
def distance_to_bounds(bounds: Bounds, point: wp.vec3) -> float:
    return wp.length(wp.max(wp.max(bounds.low - point, point - bounds.high), wp.vec3()))


@wp.func
def reciprocal(direction: wp.vec3) -> wp.vec3:
    x = wp.where(wp.abs(direction.x) < 1.0e-18, 1.0e-18, direction.x)
    y = wp.where(wp.abs(direction.y) < 1.0e-18, 1.0e-18, direction.y)
    z = wp.where(wp.abs(direction.z) < 1.0e-18, 1.0e-18, direction.z)
    return wp.vec3(1.0 / x, 1.0 / y, 1.0 / z)


# Plain comparisons, which are one instruction each where wp.min and wp.max also look for NaN.
@wp.func
def _less(a: float, b: float) -> float:
    return wp.where(a < b, a, b)


@wp.func
def _more(a: float, b: float) -> float:
    return wp.where(a > b, a, b)


@wp.func
def passage(bounds: Bounds, origin: wp.vec3, inverse: wp.vec3, radius: float) -> wp.vec2:
    """When a cast enters and leaves a box. It misses if it would leave first."""
    a = wp.cw_mul(bounds.low - (origin + wp.vec3(radius)), inverse)
    b = wp.cw_mul(bounds.high - (origin - wp.vec3(radius)), inverse)
    enters = _more(_more(_less(a.x, b.x), _less(a.y, b.y)), _more(_less(a.z, b.z), 0.0))
    leaves = _less(_less(_more(a.x, b.x), _more(a.y, b.y)), _more(a.z, b.z))
    return wp.vec2(enters, leaves * 1.000001)


def search_by(
    bound_of: Callable[[Any, Bounds], float],
    visit: Callable[[Any, GeomData, int, int, Hit], Hit],
) -> Callable[[Any, GeomData, int, Hit], Hit]:
    """The search, nearer child first, that `visit`s each leaf that could improve on a hit."""

    @wp.func
    def search(probe: Any, geom: GeomData, scene: int, so_far: Hit) -> Hit:
        row = wp.min(scene, geom.count.shape[0] - 1)
        n, base = int(geom.count[row]), int(geom.first[row])
        if n == 0:
            return so_far
        best = so_far
        # Inside a solid, any box that holds the point may hide a deeper one.
        limit = _more(best.distance, 0.0)
        bound = bound_of(probe, geom.tree[2 * base])
        if bound > limit:
            return best
        # Bit k of `waiting`: at level k, the other child is still to be seen.
        start, level, waiting, bounds = int(0), root_level(n), int(0), _PerLevel()
        while True:
            while level > 0 and bound <= limit:
                level -= 1
                size = 1 << level
                if start + size < n:
                    early = bound_of(probe, geom.tree[2 * (base + start + size)])
                    late = bound_of(probe, geom.tree[2 * (base + start + size) + 1])
                    bound = _less(early, late)
                    bounds[level] = _more(early, late)
                    start += wp.where(late < early, size, 0)
                    waiting = waiting | wp.where(_more(early, late) <= limit, size, 0)
            if bound <= limit:
                best = visit(probe, geom, row, start, best)
                limit = _more(best.distance, 0.0)
            if waiting == 0:
                break
            while (waiting >> level) & 1 == 0:
                level += 1
            waiting = waiting & ~(1 << level)
            start = ((start >> level) ^ 1) << level
            bound = bounds[level]
        return best

    return search
