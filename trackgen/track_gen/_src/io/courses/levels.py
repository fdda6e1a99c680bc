"""Where a road lies over itself, and how far apart its levels are there."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.lines import Array

_CELLS_PER_WIDTH = 8
_SAME_STRETCH = 2.0  # widths along the road, within which it cannot come back to itself
_MOST_PAIRS = 50_000
_QUERY = 256


@dataclass(frozen=True)
class Bridge:
    """A place where one stretch of a road passes above another."""

    position: tuple[float, float]
    """Its x and y in metres, in the file's own coordinates."""
    headroom: float
    """The least height of the upper surface above the lower one, in metres."""
    angle: float
    """Between the two stretches seen from above, in radians from 0 to a right angle."""
    lower: int
    """The number of the point at which the road passes under."""
    upper: int
    """The number of the point at which it passes over."""


class Overlay(NamedTuple):
    """A patch of the plan that two stretches cover. Each pair has the earlier stretch first."""

    place: Array
    points: tuple[int, int]
    covered: tuple[Array, Array]
    """The numbers of the points at which its cells start and end."""
    rise: tuple[float, float]
    """The least and the greatest height of the later stretch above the earlier."""
    angle: float
    crosses: bool
    """Whether the centerlines meet."""

    @property
    def headroom(self) -> float:
        return max(self.rise[0], -self.rise[1], 0.0)


def overlays(center: Array, left: Array, right: Array, closed: bool) -> list[Overlay]:
    """In driving order. A hopeless tangle has none, so nothing excuses its crossings."""
    if len(center) < 3 or not np.isfinite([center, left, right]).all():
        return []
    rims = np.stack([left, right]) if closed else np.vstack([left, right[::-1]])[None]
    if shapely.is_simple(shapely.multilinestrings(shapely.linearrings(rims[..., :2]))):
        return []
    at, width = lines.stations(center, closed), float(np.median(lines.norm(left - right)))
    if not width > 0:
        return []
    rear = np.unique(at[:-1] // (width / _CELLS_PER_WIDTH), return_index=True)[1]
    rear = rear if closed else rear[rear < len(center) - 1]
    front = np.r_[rear[1:], 0 if closed else len(center) - 1]
    corners = np.stack([left[rear], right[rear], left[front], right[front]], 1)
    cells = shapely.convex_hull(shapely.multipoints(corners[..., :2]))

    i, j = _distant_pairs(cells, at[rear], at[-1] if closed else np.inf, width)
    shared = shapely.intersection(cells[i], cells[j])
    is_area = shapely.area(shared) > 1e-6 * width**2
    i, j, shared = i[is_area], j[is_area], shared[is_area]
    if not len(i):
        return []
    spots, pair = shapely.get_coordinates(shared, return_index=True)
    patch, is_swapped = _patches(i, j, len(cells), closed)
    i, j = np.where(is_swapped, j, i), np.where(is_swapped, i, j)
    rise = _heights(corners[j[pair]], spots) - _heights(corners[i[pair]], spots)
    chords = shapely.linestrings(np.stack([center[rear], center[front]], 1)[..., :2])
    ways = (center[front] - center[rear])[:, :2]

    found = []
    for label in np.unique(patch):
        members = np.flatnonzero(patch == label)
        gaps = shapely.distance(chords[i[members]], chords[j[members]])
        a, b = i[members[gaps.argmin()]], j[members[gaps.argmin()]]
        place = shapely.get_coordinates(shapely.shortest_line(chords[a], chords[b])).mean(0)
        own = rise[patch[pair] == label]
        first, second = (np.union1d(rear[k[members]], front[k[members]]) for k in (i, j))
        sine, cosine = abs(lines.cross(ways[a], ways[b])), abs(lines.dot(ways[a], ways[b]))
        found.append(
            Overlay(
                place,
                (int(rear[a]), int(rear[b])),
                (first, second),
                (float(own.min()), float(own.max())),
                float(np.arctan2(sine, cosine)),
                bool(gaps.min() == 0),
            )
        )
    return sorted(found, key=lambda overlay: min(overlay.points))


def _distant_pairs(cells: Array, at: Array, lap: float, width: float) -> tuple[Array, Array]:
    """The cells `i < j` whose boxes meet, though they are not neighbours along the road."""
    tree, pairs, total = shapely.STRtree(cells), [], 0
    for first in range(0, len(cells), _QUERY):
        i, j = tree.query(cells[first : first + _QUERY]) + np.array([[first], [0]])
        apart = np.minimum(at[j] - at[i], lap - (at[j] - at[i])) > _SAME_STRETCH * width
        pairs.append(np.stack([i, j])[:, apart & (j - i > 1)])
        if (total := total + pairs[-1].shape[1]) > _MOST_PAIRS:
            return i[:0], j[:0]
    i, j = np.concatenate(pairs, axis=1)
    return i, j


def _patches(i: Array, j: Array, count: int, closed: bool) -> tuple[Array, Array]:
    """A label for each pair of cells, and whether the lap's start has changed the pair's order."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Both orders of each pair take part, so a patch that spans the start stays in one piece.
    size = count if closed else count + 1
    one, other = np.r_[i, j], np.r_[j, i]
    keys = one * size + other
    order, links = np.argsort(keys), []
    for on, aside in (0, 1), (1, -1), (1, 0), (1, 1):
        wanted = (one + on) % size * size + (other + aside) % size
        near = order[np.searchsorted(keys, wanted, sorter=order) % len(keys)]
        links.append(np.stack([np.arange(len(keys)), near])[:, keys[near] == wanted])
    rows, columns = np.concatenate(links, axis=1)
    graph = coo_array((np.ones(len(rows)), (rows, columns)), shape=(len(keys),) * 2)
    labels = connected_components(graph, directed=False)[1].reshape(2, -1)
    return labels.min(0), labels[1] < labels[0]


def _heights(corners: Array, spots: Array) -> Array:
    """Of each cell at one spot. Its corners are rear left and right, then front left and right."""
    rear, front = corners[:, :2], corners[:, 2:]
    past, short = (
        np.abs(lines.cross(lines.unit((end[:, 1] - end[:, 0])[:, :2]), spots - end[:, 0, :2]))
        for end in (rear, front)
    )
    section = rear + (front - rear) * (past / np.maximum(past + short, 1e-300))[:, None, None]
    start, across = section[:, 0], section[:, 1] - section[:, 0]
    share = lines.dot(spots - start[:, :2], across) / np.maximum(lines.dot(across, across), 1e-300)
    return np.asarray(start[:, 2] + across[:, 2] * share.clip(0, 1))
