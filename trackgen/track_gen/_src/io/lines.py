"""Polylines on the host, in which only x and y count.

A closed line does not repeat its first point. An open one has as many edges as points all the
same, and the last has no length.
"""

from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from track_gen._src.core.files.faults import Fault

Array = NDArray[Any]

_QUERY = 64
_MOST_PAIRS = 4_000_000
_MOST_SWEPT = 64  # pairs for each edge, beyond which a tree is quicker


def following(values: Array, closed: bool = True) -> Array:
    return np.concatenate([values[1:], values[:1] if closed else values[-1:]])


def preceding(values: Array, closed: bool = True) -> Array:
    return np.concatenate([values[-1:] if closed else values[:1], values[:-1]])


def norm(vectors: Array) -> Array:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def unit(vectors: Array) -> Array:
    """In as many dimensions as they have; zero stays zero."""
    squares = np.square(vectors, dtype=np.result_type(vectors, 1.0))
    if vectors.ndim > 1 and vectors.shape[-1] <= 3:  # NumPy is slow to sum along a short axis
        total = sum(squares[..., k] for k in range(vectors.shape[-1]))
    else:
        total = squares.sum(-1)
    return np.asarray(vectors / np.maximum(np.sqrt(total), 1e-300)[..., None])


def dot(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1])


def cross(a: Array, b: Array) -> Array:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def steps(line: Array, closed: bool = True) -> Array:
    return norm(following(line, closed) - line)


def stations(line: Array, closed: bool = True) -> Array:
    """The distance to each point, and last the length of the loop."""
    return np.concatenate([[0.0], np.cumsum(steps(line, closed))])


def area(line: Array) -> float:
    """Positive if counter-clockwise."""
    return float(cross(line - line[0], following(line) - line[0]).sum() / 2)


def turns(line: Array, closed: bool = True) -> Array:
    """The change of heading at each point, positive to the left."""
    leaving = following(line, closed) - line
    arriving = preceding(leaving)
    return np.asarray(np.arctan2(cross(arriving, leaving), dot(arriving, leaving) + 0.0))


def normals(line: Array, closed: bool = True) -> Array:
    """Level unit vectors to the left that halve each corner, `[n, 3]`."""
    leaving = unit((following(line, closed) - line)[:, :2])
    along = leaving + preceding(leaving)
    along = unit(np.where(norm(along)[:, None] > 1e-9, along, leaving))
    return np.column_stack([-along[:, 1], along[:, 0], np.zeros(len(line))])


def sample(values: Array, at: Array, wanted: Array, closed: bool = True) -> Array:
    """Rows of `values`, which stand at the `stations` `at`, at other distances along the line."""
    whole = np.concatenate([values, following(values, closed)[-1:]])
    wanted = wanted % at[-1] if closed else wanted
    return np.column_stack([np.interp(wanted, at, column) for column in whole.T])


def resampled(line: Array, count: int, closed: bool = True) -> Array:
    at = stations(line, closed)
    return sample(line, at, np.arange(count) * (at[-1] / (count - (not closed))), closed)


def smoothed(values: Array, sigma: float, closed: bool = True) -> Array:
    """A Gaussian blur along the line, which leaves its ends in place; `sigma` is in points."""
    from scipy.ndimage import gaussian_filter1d

    sigma = min(sigma, len(values) / 8)
    if closed:
        return np.asarray(gaussian_filter1d(values, sigma, axis=0, mode="wrap"))
    more = int(4 * sigma) + 1
    room = [(more, more)] + [(0, 0)] * (values.ndim - 1)
    longer = np.pad(values, room, "reflect", reflect_type="odd")
    return np.asarray(gaussian_filter1d(longer, sigma, axis=0)[more:-more])


def distinct(line: Array, tolerance: float) -> Array:
    """The indices of the points that repeat neither the one before nor, at the end, the first."""
    kept = np.flatnonzero(np.r_[True, steps(line)[:-1] > tolerance])
    away = np.flatnonzero(norm(line[kept] - line[0]) > tolerance)
    return kept[: away[-1] + 1 if len(away) else 1]


def segments(line: Array, closed: bool = True) -> Any:
    return shapely.linestrings(np.stack([line[:, :2], following(line, closed)[:, :2]], 1))


def nearest(line: Array, points: Array, closed: bool = True) -> tuple[Array, Array]:
    """For each point, how far round `line` its nearest place is, and the distance to it."""
    tree = shapely.STRtree(segments(line, closed))
    edge = tree.nearest(shapely.points(points[:, :2]))
    run, offset = (following(line, closed) - line)[edge, :2], points[:, :2] - line[edge, :2]
    share = np.clip(dot(offset, run) / np.maximum(dot(run, run), 1e-300), 0, 1)
    return stations(line)[edge] + share * norm(run), norm(offset - run * share[:, None])


def meetings(
    starts: Array, ends: Array, line: Array, closed: bool = True
) -> tuple[Array, Array, Array]:
    """Where segments cross `line`: the segment, the edge, and the share of the way along each."""
    tree = shapely.STRtree(segments(line, closed))
    queries = shapely.linestrings(np.stack([starts[:, :2], ends[:, :2]], 1))
    pairs, total = [], 0
    for first in range(0, len(queries), _QUERY):
        pairs.append(tree.query(queries[first : first + _QUERY]) + np.array([[first], [0]]))
        if (total := total + pairs[-1].shape[1]) > _MOST_PAIRS:
            raise Fault("is too tangled to be one lap: are its points in driving order?")
    i, j = np.concatenate(pairs, axis=1)
    ours, theirs = (ends - starts)[i], (following(line, closed) - line)[j]
    offset = line[j] - starts[i]
    slant = cross(ours, theirs)
    slant = np.where(np.abs(slant) > 1e-9 * norm(ours) * norm(theirs), slant, np.inf)
    share, other = cross(offset, theirs) / slant, cross(offset, ours) / slant
    met = np.isfinite(slant) & (np.abs(share - 0.5) <= 0.5 + 1e-9)
    met &= np.abs(other - 0.5) <= 0.5 + 1e-9
    return i[met], j[met], share[met]


def close_pairs(starts: Array, ends: Array, reach: float = 0.0) -> tuple[Array, Array] | None:
    """Each pair of segments whose boxes are within `reach`; None if that would take long."""
    x, y, u, v = starts[:, 0], starts[:, 1], ends[:, 0], ends[:, 1]
    order = np.argsort(left := np.minimum(x, u), kind="stable")
    onward = np.arange(1, len(order) + 1)
    counts = np.searchsorted(left[order], np.maximum(x, u)[order] + reach, "right") - onward
    if (total := counts.sum()) > min(_MOST_SWEPT * len(order), _MOST_PAIRS) or np.isnan(left.sum()):
        return None
    i = np.repeat(order, counts)
    j = order[np.arange(total) + np.repeat(onward - np.cumsum(counts) + counts, counts)]
    low, high = np.minimum(y, v), np.maximum(y, v) + reach
    (near,) = ((low[i] <= high[j]) & (low[j] <= high[i])).nonzero()
    return i[near], j[near]


def are_clear(*equals: Array, closed: bool = True) -> bool:
    """A quick proof that lines of as many points touch neither themselves nor each other."""
    n = len(equals[0])
    starts = np.concatenate(equals)
    ends = np.concatenate([following(line, closed) for line in equals])
    if (pairs := close_pairs(starts, ends)) is None:
        return False
    (i, j), apart = pairs, np.abs(pairs[0] - pairs[1])
    (others,) = ((i // n != j // n) | ((apart > 1) & (apart < n - closed))).nonzero()
    if not len(others):
        return True
    one, other = np.stack([i[others], j[others]]), np.stack([j[others], i[others]])
    start = starts.take(one, 0)
    run = ends.take(one, 0) - start
    first, last = (cross(run, points.take(other, 0) - start) for points in (starts, ends))
    is_aside = first * last > 1e-6 * (first - last) ** 2
    return bool(is_aside.any(0).all())


def crossings(
    line: Array, other: Array | None = None, closed: bool = True
) -> tuple[Array, Array, Array]:
    """The edges `i` of `line` and `j` of `other` (else of itself) that cross, and where."""
    if other is None and are_clear(line, closed=closed):
        return np.zeros(0, int), np.zeros(0, int), line[:0]
    ahead = following(line, closed)
    i, j, share = meetings(line, ahead, line if other is None else other, closed)
    if other is None:
        apart = (j - i > 1) & (j - i < len(line) - closed)
        i, j, share = i[apart], j[apart], share[apart]
    return i, j, line[i] + (ahead - line)[i] * share[:, None]


def first_hits(starts: Array, rays: Array, line: Array, closed: bool = True) -> Array:
    """How much of each ray is travelled before it meets `line`; infinite if it never does."""
    i, _, share = meetings(starts, starts + rays, line, closed)
    hits = np.full(len(starts), np.inf)
    np.minimum.at(hits, i, share)
    return hits
