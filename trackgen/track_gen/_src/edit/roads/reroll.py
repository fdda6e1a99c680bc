"""New road in place of all that is not locked.

A free stretch becomes a polygon, whose corners take a random walk among the places that keep the
rules. Starting from the old road, the walk finds its way in any venue. Arcs then round the corners.
"""

import numpy as np
import shapely

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError, index_below
from track_gen._src.edit.places import Locked, locked_points
from track_gen._src.edit.roads.measures import Bends
from track_gen._src.edit.roads.solver import finished, least_gap, least_radius, solve
from track_gen._src.edit.roads.stretch import FEWEST, Line, Stretch
from track_gen._src.edit.rules.limits import Limits, limits_for
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_TRIES, _ROUNDS = 5, 25
_MOVES_PER_CORNER, _MOST_CORNERS = 35, 24
_LEEWAY = 0.12  # how much the length may change, and the road leave its old bounds
_LEAPS = 0.3  # the share of moves that take a corner to another part of the lap
_HAIRPIN = 2.0  # radians, beyond which a corner's two legs must also keep the gap


def reroll(road: Road, seed: int, *, locked: Locked = (), limits: Limits | None = None) -> Road:
    """Lay new corners and straights, of about the same length, wherever the road is not locked.

    With nothing locked, only the start line stays, and an open road's finish always does. Heights
    and banks keep their share of the way. The same `seed` gives the same road.
    """
    limits = limits_for(road, limits, Road)
    rng = np.random.default_rng(index_below("seed", seed, 2**63))
    held = locked_points(road, locked)
    for bridge in road.bridges if limits.min_headroom is not None else ():
        if not held[[bridge.lower, bridge.upper]].all():
            under, over = road.arclen[[bridge.lower, bridge.upper]]
            raise EditError(
                f"a reroll lays no bridge: first lock the road at {under:.0f} m, where it passes "
                f"under one, and at {over:.0f} m, where it passes over"
            )
    if not road.closed:
        held[[0, 1, -2, -1]] = True
    elif not held.any():
        held[[-1, 0, 1]] = True
    free = [run for run in plane.runs(~held) if len(run) + 2 >= FEWEST]
    if not free:
        raise EditError("too little of the road is left to reroll: unlock a part")
    # Each stretch shifts the numbers of the points, so its locked ends are found by their places.
    for ends in [road.center[[run[0] - 1, (run[-1] + 1) % len(held)]] for run in free]:
        first, last = (int((road.center == end).all(1).argmax()) for end in ends)
        n = len(road.center)
        index = np.arange(first, first + ((last - first) % n or n - 1) + 1) % n
        road = _rerolled(Stretch(road, index), limits, rng)
    return road


def _rerolled(stretch: Stretch, limits: Limits, rng: np.random.Generator) -> Road:
    walk, tried = _Walk(stretch, limits), []
    for _ in range(_TRIES):
        line = solve(stretch, walk.line(rng), limits, _ROUNDS)
        fresh = stretch.replaced(line)
        tried.append(finished(fresh, limits))
        if not np.isin([problem.index for problem in tried[-1].problems], fresh.index).any():
            return tried[-1]
    return min(tried, key=lambda road: len(road.problems))


class _Walk:
    """A polygon from one end of a stretch to the other. Its end edges keep the road's headings."""

    def __init__(self, stretch: Stretch, limits: Limits) -> None:
        road, old, widest = stretch.road, stretch.line.points, stretch.half_width.max()
        self._stretch, along = stretch, plane.stations(old)
        self._length = along[-2] - along[1]
        tightest = 1.1 * float(least_radius(limits, widest))
        self._ways = plane.unit(old[[1, -2]] - old[[0, -1]])

        had = sum(run[0] in stretch.index for run in Bends(road).corners())
        count = int(np.clip(min(had + 3, self._length / (3 * tightest)), 3, _MOST_CORNERS))
        # On a long lap, corners and gaps right at their limits would look like spikes.
        self._radius = max(tightest, self._length / count / 12)
        self._apart = max(2.1 * widest + least_gap(limits, widest), self._length / count / 6)
        shares = np.r_[0, (np.arange(count) + 0.5) / count, 1]
        self._corners = np.interp(along[1] + shares * self._length, along, old)
        self._corners[[0, -1]] = old[[1, -2]]
        self._corners[[1, -2]] = old[[1, -2]] + self._ways * self._length / count / 2
        self._pairs = np.triu_indices(count + 1, 2)

        n = len(road.center)
        rest = (stretch.index[-2] + np.arange(n - len(old) + 4)) % n
        parts = [rest] if road.closed else np.split(rest, np.flatnonzero(rest == 0)[:1])
        pieces = [road.center[part, :2] for part in parts]
        self._rest = shapely.MultiLineString(pieces).simplify(widest / 10)
        low, high = road.center[:, :2].min(0), road.center[:, :2].max(0)
        spare = _LEEWAY * (high - low).max()
        self._room = shapely.box(*low - spare, *high + spare)
        if venue := limits.venue:
            self._room = venue.floor.buffer(-widest - venue.margin, quad_segs=2)
        shapely.prepare(self._room)

    def line(self, rng: np.random.Generator) -> Line:
        """Walk on, and round the corners where they have come to be."""
        corners, last = self._corners, len(self._corners) - 2
        cost = self._cost(corners, np.inf)
        for _ in range(_MOVES_PER_CORNER * last):
            k, moved = int(rng.integers(1, last + 1)), corners.copy()
            size = self._length / last * np.exp(rng.uniform(-2.0, 0.3))
            if 1 < k < last and rng.random() < _LEAPS:  # to the middle of another edge
                others, k = np.delete(corners, k), int(rng.integers(2, last))
                moved = np.insert(others, k, (others[k - 1] + others[k]) / 2)
            moved[k] += size * complex(*rng.normal(size=2))
            if k in (1, last):
                end, way = (corners[0], self._ways[0]) if k == 1 else (corners[-1], self._ways[1])
                moved[k] = end + way * abs(((moved[k] - end) / way).real)
            if (moved_cost := self._cost(moved, cost)) <= cost:
                corners, cost = moved, moved_cost
        self._corners = corners
        return self._rounded(corners, rng)

    def _setbacks(self, corners: Array) -> tuple[Array, Array]:
        """How far from each corner its tightest arc begins, and what each edge has to spare."""
        angle = np.abs(plane.turns(corners))
        radius = np.where(angle > _HAIRPIN, max(self._radius, self._apart / 2), self._radius)
        setback = np.concatenate([[0], radius * np.tan(angle / 2), [0]])
        return setback, np.abs(np.diff(corners)) - setback[1:] - setback[:-1]

    def _cost(self, corners: Array, bound: float) -> float:
        """The metres by which it breaks the rules, or any number over `bound`."""
        setback, spare = self._setbacks(corners)
        angle = np.maximum(np.abs(plane.turns(corners)), 1e-9)
        cut = setback[1:-1] * (2 - angle / np.tan(angle / 2))
        stray = abs(np.abs(np.diff(corners)).sum() - cut.sum() - 1.03 * self._length)
        cost = float(max(stray - _LEEWAY * self._length, 0) - spare.clip(max=0).sum())
        if cost > bound:
            return cost
        edges = shapely.linestrings(plane.xy(np.column_stack([corners[:-1], corners[1:]])))
        outside = edges[~shapely.contains(self._room, edges)]
        cost += 2 * float(shapely.length(shapely.difference(outside, self._room)).sum())
        if cost > bound:
            return cost
        between = shapely.distance(edges[self._pairs[0]], edges[self._pairs[1]])
        gaps = np.append(between, shapely.distance(edges[1:-1], self._rest))
        return float(cost + (self._apart - gaps).clip(0).sum() + self._length * (gaps == 0).sum())

    def _rounded(self, corners: Array, rng: np.random.Generator) -> Line:
        (setback, spare), stretch = self._setbacks(corners), self._stretch
        steps, old = np.abs(np.diff(corners)), stretch.line.points
        fit = np.minimum(steps / np.maximum(steps - spare, plane.TINY), 1)
        setback = setback[1:-1] * np.minimum(fit[1:], fit[:-1])
        room = np.minimum(spare[1:], spare[:-1]).clip(0) / 2
        setback += room * rng.uniform(0.25, 1.0, len(room)) ** 2
        ways, angle = plane.unit(np.diff(corners))[:-1], plane.turns(corners) + 1e-9
        radius = setback / np.tan(angle / 2)
        swept = 1j * (1 - np.exp(1j * np.outer(angle, np.linspace(0, 1, 256))))
        arcs = (corners[1:-1] - setback * ways)[:, None] + (radius * ways)[:, None] * swept
        curve = np.concatenate([corners[:1], arcs.ravel(), corners[-1:]])
        along = plane.stations(curve)
        count = max(stretch.count_for(along[-1]), FEWEST)
        points = np.r_[old[0], np.interp(np.linspace(0, along[-1], count), along, curve), old[-1]]
        points[:2], points[-2:] = old[:2], old[-2:]
        return Line(points, np.r_[0, np.linspace(1, len(old) - 2, count), len(old) - 1])
