"""What the rules measure at each point of a road."""

from functools import cached_property

import numpy as np
import shapely

from track_gen._src.edit import plane
from track_gen._src.io import lines
from track_gen._src.io.courses.obstacles import covered_by
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_FIELDS = "center", "left", "right", "half_width"


def stride_for(half_width: Array, spacing: float) -> int:
    """Of how many points one is enough to find what is near, on a finely sampled road."""
    return int(np.clip(half_width.min() / 3 / spacing, 1, len(half_width) // 16 + 1))


class Survey:
    """Readings of one road, each `[n]`. Gaps over `gap` are not looked for."""

    def __init__(self, road: Road, gap: float) -> None:
        self.road, self._gap = road, gap
        self.center, self.left, self.right = map(plane.flat, (road.center, road.left, road.right))
        self._ahead = lines.following(self.center)
        self._steps = np.abs(self._ahead - self.center)
        self._spacing = float(self._steps.mean())
        self._half_turn = np.pi / 2 * (gap + 2 * road.half_width.max()) + self._spacing

    @cached_property
    def _pairs(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Both ways round, the edges whose pieces of road may be within the gap, and may touch."""
        middles, half_width = (self.center + self._ahead) / 2, self.road.half_width
        corners = [side for b in (self.left, self.right) for side in (b, lines.following(b))]
        room = np.maximum(half_width, lines.following(half_width)) + self._steps / 2
        room = np.maximum(room, np.abs(np.array(corners) - middles).max(0))
        i, j = plane.pairs_within(middles, 2 * room.max() + self._gap, self._spacing)
        spare = np.tile(np.abs(middles[i] - middles[j]) - room[i] - room[j], 2)
        own, i, j = np.arange(len(room)), np.r_[i, j], np.r_[j, i]
        near, touching = spare < self._gap, spare <= 0
        return (i[near], j[near]), (np.r_[own, i[touching]], np.r_[own, j[touching]])

    @cached_property
    def _thinned(self) -> "tuple[Survey, float] | None":
        """A survey of every few points of a dense road, and the metres by which it may be wrong.

        Pairs grow with the square of the density. Where this has room to spare, none is needed.
        """
        road, n = self.road, len(self.center)
        if (stride := stride_for(road.half_width, self._spacing)) < 2:
            return None
        kept, error = np.arange(0, n, stride), 0.0
        for line in self.center, self.left, self.right, road.half_width:
            chords = np.interp(np.arange(n), kept, line[kept], period=n)
            error += float(np.abs(line - chords).max())
        rows = {name: getattr(road, name)[kept] for name in _FIELDS}
        thinned = Survey(Road(**rows), self._gap + 2 * error)
        thinned._half_turn = self._half_turn - 2 * thinned._spacing
        return thinned, error

    @cached_property
    def turn(self) -> Array:
        return plane.turns(plane.wrapped(self.center))

    @cached_property
    def radius(self) -> Array:
        """Of the circle through each point and its neighbours, as generation measures it."""
        chords = np.abs(self._ahead - lines.preceding(self.center))
        return np.asarray(chords / np.maximum(2 * np.abs(np.sin(self.turn)), plane.TINY))

    @cached_property
    def grade(self) -> Array:
        rise = np.abs(lines.following(self.road.center[:, 2]) - self.road.center[:, 2])
        return np.asarray(rise / np.maximum(self._steps, plane.TINY))

    @cached_property
    def gap(self) -> Array:
        """The space to the border of another stretch: one that is over half a turn away."""
        if self._thinned and self._thinned[0].gap.min() >= self._thinned[0]._gap:
            return np.full(len(self.center), np.inf)
        half_width, at = self.road.half_width, lines.stations(self.road.center)
        i, j = self._pairs[0]
        along = np.abs(at[i] - at[j])
        apart = np.minimum(along, at[-1] - along) > self._half_turn
        i, j = i[apart], j[apart]
        away, share = plane.from_segments(self.center[i], self.center[j], self._ahead[j])
        theirs = half_width[j] + share * (lines.following(half_width) - half_width)[j]
        least = np.full(len(half_width), np.inf)
        np.minimum.at(least, i, np.abs(away) - half_width[i] - theirs)
        return least

    def clearance(self, enough: float) -> Array:
        """The distance from the borders to any of the centerline in half-widths, up to `enough`."""
        half_width = np.maximum(self.road.half_width, plane.TINY)
        if self._thinned:
            thinned, error = self._thinned
            if thinned.clearance(safe := enough + error / half_width.min()).min() >= safe:
                return np.full(len(half_width), np.inf)
        onward, (ours, theirs) = lines.following(half_width), self._pairs[1]
        needed = enough * np.maximum(half_width, onward)[ours]
        origin, back = self.center[theirs], plane.unit(self._ahead - self.center).conj()[theirs]
        least = np.full(len(half_width), np.inf)
        for border in self.left, self.right:
            # Nearly every edge of a border is far enough from the whole line through the other.
            a, b = border[ours], lines.following(border)[ours]
            tail, head = ((a - origin) * back).imag, ((b - origin) * back).imag
            near = (np.minimum(tail, head) < needed) & (np.maximum(tail, head) > -needed)
            a, b, i, j = a[near], b[near], ours[near], theirs[near]
            away, share = plane.from_segments(self.center[j], a, b)
            shares = np.abs(away) / (half_width[i] + share * (onward[i] - half_width[i]))
            for point, size in (a, half_width[i]), ((a + b) / 2, (half_width[i] + onward[i]) / 2):
                away, _ = plane.from_segments(point, self.center[j], self._ahead[j])
                shares = np.minimum(shares, np.abs(away) / size)
            np.minimum.at(least, i, shares)
        return least

    @cached_property
    def crossings(self) -> tuple[Array, Array]:
        """Whether the centerline crosses itself on each edge, and whether any two lines meet."""
        n, sides = len(self.center), (self.center, self.left, self.right)
        crossed, met = np.zeros(n, bool), np.zeros(n, bool)
        rings = [plane.xy(np.append(side, side[0])) for side in sides]
        if shapely.multilinestrings(shapely.linestrings(rings)).is_simple:
            return crossed, met
        i, j = self._pairs[1]
        strangers = (j - i > 1) & (j - i < n - 1)
        for a, b in (0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2):
            k, m = (i[strangers], j[strangers]) if a == b else (i, j)
            ends = np.array([sides[a][k], sides[a][k + 1 - n], sides[b][m], sides[b][m + 1 - n]])
            maybe = plane.straddle(*ends)
            edges = shapely.linestrings(plane.xy(ends[:, maybe].T.reshape(-1, 2, 2)))
            hit = shapely.intersects(edges[:, 0], edges[:, 1])
            (crossed if b == 0 else met)[k[maybe][hit]] = True
        return crossed, met

    @cached_property
    def slabs(self) -> Array:
        """The piece of road on each edge, as a shapely polygon."""
        corners = [self.left, self.right, *map(lines.following, (self.right, self.left))]
        return np.asarray(shapely.polygons(plane.xy(np.stack(corners, 1))))

    def blocked(self, passage: float) -> Array:
        """Where obstacles leave no way past that is `passage` wide."""
        flags = np.zeros(len(self.center), bool)
        if not len(self.road.obstacles):
            return flags
        covered = covered_by(self.road.obstacles)
        shapely.prepare(covered)
        hit = np.flatnonzero(shapely.intersects(covered, self.slabs))
        on_road = covered.intersection(shapely.union_all(shapely.convex_hull(self.slabs[hit])))
        borders = [shapely.LinearRing(plane.xy(side)) for side in (self.left, self.right)]
        for part in shapely.get_parts(on_road.buffer(passage / 2)):
            if (shapely.distance(part, borders) <= passage / 2).all():
                flags[hit[shapely.intersects(part, self.slabs[hit])]] = True
        return flags
