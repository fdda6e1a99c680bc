"""Lines seen from above, with each point as a complex number."""

import numpy as np

from track_gen._src.edit.arguments import EditError
from track_gen._src.io.lines import Array

_MOST_PAIRS = 2_000_000
TINY = 1e-30


def flat(points: Array) -> Array:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def xy(points: Array) -> Array:
    return np.stack([points.real, points.imag], -1)


def lifted(points: Array, z: Array) -> Array:
    return np.column_stack([points.real, points.imag, z])


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.abs(vectors), TINY))


def stations(line: Array) -> Array:
    """The distance along an open line to each of its points."""
    return np.concatenate([[0.0], np.cumsum(np.abs(np.diff(line)))])


def tangents(line: Array) -> Array:
    """At each point of an open line but its two ends."""
    ways = unit(np.diff(line))
    return unit(ways[1:] + ways[:-1])


def turns(line: Array) -> Array:
    """At each point of an open line but its two ends; positive to the left."""
    edges = np.diff(line)
    return np.asarray(np.angle(edges[1:] * edges[:-1].conj()))


def wrapped(line: Array, closed: bool = True) -> Array:
    """With a neighbour for each end: the other end of a loop, or else a point straight on."""
    if closed:
        return np.concatenate([line[-1:], line, line[:1]])
    return np.concatenate([2 * line[:1] - line[1], line, 2 * line[-1:] - line[-2]])


def at_index(values: Array, index: Array | float) -> Array:
    """Interpolate at indices that need not be whole."""
    return np.asarray(np.interp(index, np.arange(len(values)), values))


def spline(along: Array, points: Array, wanted: Array) -> Array:
    """The natural cubic through `points`. Setting up SciPy's costs a tenth of a whole drag."""
    from scipy.linalg.lapack import dgtsv

    steps = np.diff(along)
    kinks = xy(np.diff(np.diff(points) / steps))
    inner = dgtsv(steps[1:-1], 2 * (steps[1:] + steps[:-1]), steps[1:-1], kinks)[3]
    bend = np.concatenate([[0], flat(inner), [0]])
    k = np.searchsorted(along[1:-1], wanted)
    on = (wanted - along[k]) / steps[k]
    sag = on * (1 - on) * steps[k] ** 2 * (bend[k] * (2 - on) + bend[k + 1] * (1 + on))
    return np.asarray(points[k] + on * (points[k + 1] - points[k]) - sag)


def nearest(points: Array, wanted: Array) -> Array:
    """The index of the nearest of `points` to each of `wanted`."""
    from scipy.spatial import cKDTree

    return np.asarray(cKDTree(xy(points)).query(xy(wanted))[1])


def from_segments(points: Array, starts: Array, ends: Array) -> tuple[Array, Array]:
    """The way to each point from the nearest place on its segment, and how far along that is."""
    edges, offsets = ends - starts, points - starts
    share = (offsets * edges.conj()).real / (edges.real**2 + edges.imag**2 + TINY)
    share = np.minimum(np.maximum(share, 0.0), 1.0)
    return offsets - share * edges, share


def straddle(a: Array, b: Array, c: Array, d: Array) -> Array:
    """Whether the segments from `a` to `b` and from `c` to `d` meet, or lie on one line."""
    ours, theirs = (b - a).conj(), (d - c).conj()
    across = ((c - a) * ours).imag * ((d - a) * ours).imag <= 0
    return np.asarray(across & (((a - c) * theirs).imag * ((b - c) * theirs).imag <= 0))


def pairs_within(points: Array, distance: float, spacing: float) -> tuple[Array, Array]:
    """Each pair of points of a line, once, that are no further apart."""
    from scipy.spatial import cKDTree

    if len(points) * min(len(points) / 2, distance / spacing) > _MOST_PAIRS:
        raise EditError(
            f"a road with points {spacing:.3g} m apart cannot be checked for a width and gap of "
            f"{distance:.3g} m; choose a narrower road or a smaller gap"
        )
    tree = cKDTree(xy(points), balanced_tree=False, compact_nodes=False)
    first, second = tree.query_pairs(distance, output_type="ndarray").T
    return first, second


def runs(flags: Array, closed: bool = True) -> list[Array]:
    """The indices of each unbroken run of set flags, round the loop if it is `closed`."""
    if not flags.any():
        return []
    order = np.roll(np.arange(len(flags)), -int(flags.argmin()) * closed)
    parts = np.split(order, np.flatnonzero(np.diff(flags[order])) + 1)
    return [run for run in parts if flags[run[0]]]


def bump(share: Array) -> Array:
    """From 1 at 0 down to 0 at -1 and 1, where it has neither slope nor curvature."""
    return np.asarray(np.maximum(1 - share**2, 0) ** 3)
