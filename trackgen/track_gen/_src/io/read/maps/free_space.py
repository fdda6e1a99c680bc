"""The free space of a map, as Delaunay triangles between points on its walls. Lengths are pixels.

An edge between two walls is a gap that something of its length fits through. Once every wall is
given to the infield or the outside, the edges from one to the other are the rungs of a strip that
goes once round the infield, and never through a wall.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.lines import Array

OUTSIDE = 0
"""The wall that the picture's edge belongs to."""


@dataclass(frozen=True, eq=False)
class Strip:
    """Rungs in counter-clockwise order, as indices of points."""

    space: "FreeSpace"
    inner: Array
    outer: Array
    triangles: Array
    """The one before each rung."""

    @cached_property
    def middle(self) -> Array:
        return np.asarray((self.space.points[self.inner] + self.space.points[self.outer]) / 2)

    @cached_property
    def rungs(self) -> Array:
        return lines.norm(self.space.points[self.inner] - self.space.points[self.outer])

    @cached_property
    def length(self) -> float:
        return float(lines.steps(self.middle).sum())

    @cached_property
    def even(self) -> Array:
        """Some of the rungs, at equal steps along the lap."""
        places = np.linspace(0, self.length, 1000, endpoint=False)
        return np.asarray(np.searchsorted(lines.stations(self.middle), places, "right") - 1)

    @cached_property
    def width(self) -> float:
        return float(np.median(self.rungs[self.even]))

    @cached_property
    def ring(self) -> "shapely.LinearRing":
        return shapely.LinearRing(self.middle[self.even])


class FreeSpace:
    """`wall` says which wall each point is on. Neighbours on one are at most `grain` apart."""

    def __init__(self, points: Array, wall: Array, grain: float) -> None:
        from scipy.spatial import Delaunay

        self.points, self.wall, self.grain = points, wall, grain
        mesh = Delaunay(points)
        self.beyond: Array = mesh.neighbors
        """`[triangles, 3]`: the triangle across each edge, or -1."""
        self.tails: Array = mesh.simplices[:, [1, 2, 0]]
        self.heads: Array = mesh.simplices[:, [2, 0, 1]]
        """With `tails`, the ends of each edge, counter-clockwise round its triangle."""
        self.lengths = lines.norm(points[self.heads] - points[self.tails])
        self._between = np.nonzero(wall[self.tails] != wall[self.heads])

    @cached_property
    def tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points)

    @cached_property
    def gaps(self) -> tuple[Array, Array, Array]:
        """Where each two neighbouring walls come closest, narrowest first: two points, the gap."""
        tails, heads, lengths = (v[self._between] for v in (self.tails, self.heads, self.lengths))
        order = np.argsort(lengths, kind="stable")
        order = order[self.wall[tails[order]] < self.wall[heads[order]]]
        pairs = self.wall[tails[order]].astype(np.int64) << 32 | self.wall[heads[order]]
        order = order[np.sort(np.unique(pairs, return_index=True)[1])]
        return tails[order], heads[order], lengths[order]

    @cached_property
    def wall_count(self) -> int:
        return int(self.wall.max()) + 1

    def bounds(self, group: Array) -> Array:
        """The least x and y and then the greatest, of each group. `group` is that of each wall."""
        low = np.full((int(group.max()) + 1, 2), np.inf)
        high = -low
        np.minimum.at(low, group[self.wall], self.points)
        np.maximum.at(high, group[self.wall], self.points)
        return np.hstack([low, high])

    def groups(self, joined: Array) -> Array:
        """A number for each wall, the same for those that these of the `gaps` join."""
        tails, heads, _ = self.gaps
        return _components(self.wall[tails[joined]], self.wall[heads[joined]], self.wall_count)

    def rooms(self, is_open: Array) -> Array:
        """A number for each triangle, the same for those that these edges join."""
        triangle, edge = np.nonzero(is_open & (self.beyond >= 0))
        return _components(triangle, self.beyond[triangle, edge], len(self.beyond))

    def infield(self, inner: list[int], outer: list[int]) -> Array:
        """Whether each wall is the infield's: the others close their narrowest gaps first."""
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import minimum_spanning_tree

        tails, heads, lengths = self.gaps
        root, seeds = self.wall_count, np.unique(inner + outer)
        ends = np.r_[self.wall[tails], seeds], np.r_[self.wall[heads], 0 * seeds + root]
        graph = coo_array((np.r_[lengths + 2, np.ones(len(seeds))], ends), (root + 1, root + 1))
        a, b = minimum_spanning_tree(graph.tocsr()).nonzero()
        between_walls = np.maximum(a, b) < root
        group = _components(a[between_walls], b[between_walls], root)
        return np.isin(group, group[inner])

    def strip(self, infield: Array, through: int | None = None) -> Strip | None:
        """The one that passes the point `through`, or else the one that encloses most."""
        triangle, edge = self._between
        tails, heads = self.tails[triangle, edge], self.heads[triangle, edge]
        exits = np.flatnonzero(infield[self.wall[heads]] & ~infield[self.wall[tails]])
        onward = np.searchsorted(triangle[exits], self.beyond[triangle[exits], edge[exits]])
        firsts = (
            np.arange(len(exits)) if through is None else np.flatnonzero(heads[exits] == through)
        )
        following, strips = onward.tolist(), []
        for rung in firsts.tolist():
            walked = []
            while following[rung] >= 0:
                walked.append(rung)
                following[rung], rung = -1, following[rung]
            if len(walked) > 2:
                ours = exits[walked]
                strips.append(Strip(self, heads[ours], tails[ours], triangle[ours]))
        best = max(strips, key=lambda strip: lines.area(strip.middle), default=None)
        return best if best and lines.area(best.middle) > 0 else None


def _components(a: Array, b: Array, count: int) -> Array:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(a), bool), (a, b)), (count, count))
    return np.asarray(connected_components(graph, directed=False)[1])
