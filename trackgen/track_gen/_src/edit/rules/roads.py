"""What the rules measure at each point of a road."""

from functools import cached_property

import numpy as np
import shapely

from track_gen._src.edit import plane
from track_gen._src.edit.places import locate, point_at
from track_gen._src.geometry.road import RUN_OFF
from track_gen._src.io import lines
from track_gen._src.io.courses.inspection import least_headroom
from track_gen._src.io.courses.obstacles import covered_by
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_FIELDS = "center", "left", "right", "half_width"


def stride_for(half_width: Array, spacing: float) -> int:
    """Of how many points one is enough to find what is near, on a finely sampled road."""
    return int(np.clip(half_width.min() / 3 / spacing, 1, len(half_width) // 16 + 1))


class Survey:
    """Readings of one road, each `[n]`. Gaps over `gap` are not looked for.

    If it `allows_bridges`, the two roads of a bridge are not in each other's way.
    """

    def __init__(self, road: Road, gap: float, allows_bridges: bool = False) -> None:
        self.road, self._gap, self.allows_bridges = road, gap, allows_bridges
        self._bridges = road.bridges if allows_bridges else ()
        self.center, self.left, self.right = map(plane.flat, (road.center, road.left, road.right))
        self._ahead = self._following(self.center)
        self._steps = np.abs(self._ahead - self.center)
        self._spacing = float(self._steps.mean())
        self._half_turn = np.pi / 2 * (gap + 2 * road.half_width.max()) + self._spacing

    def _following(self, values: Array) -> Array:
        return lines.following(values, self.road.closed)

    def _along(self, first: Array | float, second: Array | float) -> Array:
        """The metres between two places, by the shorter way."""
        apart = np.abs(np.subtract(first, second))
        return np.asarray(np.minimum(apart, self._lap - apart) if self.road.closed else apart)

    @cached_property
    def _at(self) -> Array:
        return np.concatenate([[0.0], np.cumsum(self._steps)[:-1]])

    @cached_property
    def _lap(self) -> float:
        return float(self._steps.sum())

    def _is_bridged(self, i: Array, j: Array) -> Array:
        """Which pairs of edges are one from each road of a bridge."""
        found, z = np.zeros(len(i), bool), self.road.center[:, 2]
        for overlay in [each for each in self.road._overlays if each.headroom > 0]:
            # At a shallow angle, the two roads are near each other for a long way.
            reach = (self._gap + 2 * self.road.half_width.max()) / max(np.sin(overlay.angle), 0.1)
            under, over = (
                self._along(self._at[:, None], self._at[covered]).min(1) < reach + 2 * self._spacing
                for covered in overlay.covered[:: 1 if overlay.rise[0] > 0 else -1]
            )
            is_pair = (under[i] & over[j] & (z[j] > z[i])) | (over[i] & under[j] & (z[i] > z[j]))
            found |= is_pair & (self._along(self._at[i], self._at[j]) > self._half_turn)
        return found

    @cached_property
    def _pairs(self) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
        """Both ways round, the edges whose pieces of road may be within the gap, and may touch."""
        middles, half_width = (self.center + self._ahead) / 2, self.road.half_width
        corners = [side for b in (self.left, self.right) for side in (b, self._following(b))]
        room = np.maximum(half_width, self._following(half_width)) + self._steps / 2
        room = np.maximum(room, np.abs(np.array(corners) - middles).max(0))
        i, j = plane.pairs_within(middles, 2 * room.max() + self._gap, self._spacing)
        if self._bridges:
            i, j = np.array([i, j])[:, ~self._is_bridged(i, j)]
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
        kept, error = np.union1d(np.arange(0, n, stride), 0 if road.closed else n - 1), 0.0
        for line in self.center, self.left, self.right, road.half_width:
            chords = np.interp(np.arange(n), kept, line[kept], period=n)
            error += float(np.abs(line - chords).max())
        rows = {name: getattr(road, name)[kept] for name in _FIELDS}
        thinned = Survey(
            Road(**rows, closed=road.closed), self._gap + 2 * error, self.allows_bridges
        )
        thinned._half_turn = self._half_turn - 2 * thinned._spacing
        return thinned, error

    @cached_property
    def turn(self) -> Array:
        return plane.turns(plane.wrapped(self.center, self.road.closed))

    @cached_property
    def radius(self) -> Array:
        """Of the circle through each point and its neighbours, as generation measures it."""
        chords = np.abs(self._ahead - lines.preceding(self.center, self.road.closed))
        return np.asarray(chords / np.maximum(2 * np.abs(np.sin(self.turn)), plane.TINY))

    @cached_property
    def grade(self) -> Array:
        rise = np.abs(self._following(self.road.center[:, 2]) - self.road.center[:, 2])
        return np.asarray(rise / np.maximum(self._steps, plane.TINY))

    @cached_property
    def headroom(self) -> Array:
        """That of each bridge, at the point that passes over."""
        least = np.full(len(self.center), np.inf)
        for bridge in self._bridges:
            least[bridge.upper] = min(least[bridge.upper], bridge.headroom)
        return least

    @cached_property
    def run_off_met(self) -> Array:
        """At each end of an open road, whether its run-off meets the road on its own level."""
        road, met = self.road, np.zeros(len(self.center), bool)
        # The two ends of a lap that was cut open may share their run-off.
        inland = np.flatnonzero(np.minimum(self._at, self._lap - self._at) > 2 * road.width)
        for end, inner in (0, 1), (-1, -2):
            sides = np.array([self.left[end], self.right[end]])
            way = plane.unit(self.center[end] - self.center[inner])
            beyond = sides[::-1] + way * RUN_OFF * abs(sides[0] - sides[1])
            apron = shapely.Polygon(plane.xy(np.r_[sides, beyond]))
            near = inland[
                np.abs(self.center[inland] - self.center[end]) < 4 * road.width + self._steps.max()
            ]
            rise = np.abs(road.center[near, 2] - road.center[end, 2])
            near = near[rise < least_headroom(road)] if self.allows_bridges else near
            met[end] = len(near) and shapely.intersects(apron, self.slabs[near]).any()
        return met

    @cached_property
    def gap(self) -> Array:
        """The space to the border of another stretch: one that is over half a turn away."""
        if self._thinned and self._thinned[0].gap.min() >= self._thinned[0]._gap:
            return np.full(len(self.center), np.inf)
        half_width, (i, j) = self.road.half_width, self._pairs[0]
        apart = self._along(self._at[i], self._at[j]) > self._half_turn
        i, j = i[apart], j[apart]
        away, share = plane.from_segments(self.center[i], self.center[j], self._ahead[j])
        theirs = half_width[j] + share * (self._following(half_width) - half_width)[j]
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
        onward, (ours, theirs) = self._following(half_width), self._pairs[1]
        needed = enough * np.maximum(half_width, onward)[ours]
        origin, back = self.center[theirs], plane.unit(self._ahead - self.center).conj()[theirs]
        least = np.full(len(half_width), np.inf)
        for border in self.left, self.right:
            # Nearly every edge of a border is far enough from the whole line through the other.
            a, b = border[ours], self._following(border)[ours]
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
        rings = [plane.xy(np.append(side, side[: self.road.closed])) for side in sides]
        if shapely.multilinestrings(shapely.linestrings(rings)).is_simple:
            return crossed, met
        i, j = self._pairs[1]
        if not self.road.closed:
            i, j = np.array([i, j])[:, np.maximum(i, j) < n - 1]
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
        corners = [self.left, self.right, *map(self._following, (self.right, self.left))]
        return np.asarray(shapely.polygons(plane.xy(np.stack(corners, 1))))

    def blocked(self, passage: float) -> Array:
        """Where obstacles leave no way past that is `passage` wide."""
        flags = np.zeros(len(self.center), bool)
        if not len(self.road.obstacles):
            return flags
        if self._bridges:
            return self._blocked_by_level(passage)
        covered = covered_by(self.road.obstacles)
        shapely.prepare(covered)
        hit = np.flatnonzero(shapely.intersects(covered, self.slabs))
        on_road = covered.intersection(shapely.union_all(shapely.convex_hull(self.slabs[hit])))
        line = shapely.LinearRing if self.road.closed else shapely.LineString
        borders = [line(plane.xy(side)) for side in (self.left, self.right)]
        for part in shapely.get_parts(on_road.buffer(passage / 2)):
            if (shapely.distance(part, borders) <= passage / 2).all():
                flags[hit[shapely.intersects(part, self.slabs[hit])]] = True
        return flags

    def _blocked_by_level(self, passage: float) -> Array:
        """The road about each obstacle is judged by itself, with the obstacles that stand on it."""
        road, boxes, flags = self.road, self.road.obstacles, np.zeros(len(self.center), bool)
        feet = boxes[:, :3] - boxes[:, 5:6] * (0, 0, 1)
        homes = self._at[[point_at(road, locate(road, foot)) for foot in feet]]
        for home, box in zip(homes, boxes, strict=True):
            reach = 2 * (road.width + self._steps.max()) + np.hypot(*box[3:5])
            (run,) = plane.runs(self._along(self._at, home) < reach, road.closed)
            own = boxes[self._along(homes, home) < reach]
            part = Road(
                **{name: getattr(road, name)[run] for name in _FIELDS}, closed=False, obstacles=own
            )
            flags[run] |= Survey(part, 0.0).blocked(passage)
        return flags
