"""Bends a line as little as it can, until it keeps the least radius, the gap and the walls.

Each round moves the points sideways. The move is the least-squares answer to a banded system that
weighs its own bending against the rules that are broken, so a round costs the same for each point
of the stretch, and next to nothing for the rest of the lap.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.roads.blending import untwisted
from track_gen._src.edit.roads.stretch import Line, Stretch
from track_gen._src.edit.rules.limits import Limits, revised
from track_gen._src.edit.rules.roads import stride_for
from track_gen._src.edit.rules.walls import walls_near
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_TIGHTEST = 1.08  # half-widths of radius, which leaves the inner border a curve
_SHARPEST = 0.8  # radians at one point, beyond which a border cuts the corner
_NEAREST = 0.1  # half-widths between two borders
_SPARE = 0.04  # the solver aims this much past each limit, and stops on reaching the limit
_RULE_WEIGHT, _GRIP = 400.0, 3.0
_PASSES = 3
_FAR = 1e6  # metres
_LARGEST_TURN = 0.6  # radians that an edge may swing in one round


class _Pushes(NamedTuple):
    """Points that must move `depth` metres along `way`; a negative depth is room to spare."""

    point: Array
    way: Array
    depth: Array


def least_radius(limits: Limits, half_width: Array) -> Array:
    return np.maximum(limits.min_radius, _TIGHTEST * half_width)


def least_gap(limits: Limits, half_width: float) -> float:
    return max(limits.min_gap, _NEAREST * half_width)


def finished(stretch: Stretch, limits: Limits) -> Road:
    """The stretch's road, judged."""
    road = untwisted(stretch, limits.max_twist)
    return revised(road, limits, center=road.center)


def solve(
    stretch: Stretch, line: Line, limits: Limits, rounds: int, grip: float | None = None
) -> Line:
    """The first line that keeps the rules, or failing that, the one that breaks them least.

    The point whose source is `grip` moves only if nothing else will do.
    """
    others, best, least = _Others(stretch, limits), line, np.inf
    for done in range(rounds + 1):
        points, half_width = line.points, plane.at_index(stretch.half_width, line.source)
        steps, turn = np.abs(np.diff(points)), plane.turns(points)
        spans = np.maximum((steps[1:] + steps[:-1]) / 2, plane.TINY)
        radius = np.maximum(least_radius(limits, half_width[1:-1]), spans / _SHARPEST)
        pushes, size = others.pushes(line, half_width), float(radius.mean())
        # Where the points are far apart, the circle through three is wider than their turn says.
        over = 2 * np.sin(np.abs(turn) / 2) * radius / spans - 1
        excess = over.clip(0).sum() + pushes.depth.clip(0).sum() / size
        if excess < least:
            best, least = line, excess
        if excess <= 1e-6 or done == rounds:
            break
        stiffness = np.zeros(len(points))
        if grip is not None:
            stiffness[np.abs(line.source - grip).argmin()] = _GRIP
        pushes = pushes._replace(depth=pushes.depth + _SPARE * half_width[pushes.point])
        move = _move(points, turn, (1 + _SPARE) * radius, pushes, stiffness)
        line = stretch.evened(replace(line, points=points + move))
    return best


def way_out(stretch: Stretch, part: slice, limits: Limits) -> complex:
    """The move, of that part as a whole, that would free the point of it that has least room."""
    pushes = _Others(stretch, limits).pushes(stretch.line, stretch.half_width)
    inside = (pushes.point >= part.start) & (pushes.point < part.stop) & (pushes.depth > 0)
    if not inside.any():
        return 0j
    worst = np.where(inside, pushes.depth, 0).argmax()
    return complex(pushes.way[worst] * (pushes.depth[worst] + _SPARE * stretch.road.width))


def _move(points: Array, turn: Array, radius: Array, pushes: _Pushes, stiffness: Array) -> Array:
    from scipy.linalg.lapack import dpbsv

    count, edges, size = len(points), np.diff(points), float(radius.mean())
    steps = np.maximum(np.abs(edges), 1e-6 * size)
    spans = (steps[1:] + steps[:-1]) / 2
    normals = np.zeros(count, complex)
    normals[2:-2] = 1j * plane.tangents(points)[1:-1]
    # For each edge, how moving its tail or its head lengthens it (real) and swings it (imaginary).
    tail, head = (side * edges.conj() / steps for side in (-normals[:-1], normals[1:]))
    swing = tail.imag / steps, head.imag / steps
    # Each row is about one point, and has a column for it and for each of its neighbours.
    turning = np.array([-swing[0][:-1], swing[0][1:] - swing[1][:-1], swing[1][1:]])
    growing = np.array([tail.real[:-1], head.real[:-1] + tail.real[1:], head.real[1:]]) / 2
    bending = np.array([1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]])
    # How far a correction is felt: widely under a hand, and otherwise only where it is needed.
    spread = np.clip(steps.sum() / 12, 1.5 * size, 10 * size) if stiffness.any() else size
    base = _banded(bending * size / spans)
    base[0] += (size / spread**2) ** 2 + stiffness / size**2
    slope = (pushes.way * normals[pushes.point].conj()).real

    def near(rows: Array, move: Array) -> Array:
        return np.asarray(rows[0] * move[:-2] + rows[1] * move[1:-1] + rows[2] * move[2:])

    move, tight, pushed = np.zeros(count), np.zeros(count - 2, bool), np.zeros(len(slope), bool)
    for attempt in range(_PASSES):  # a move that mends one rule may break the one next to it
        hand = np.sign(turn + near(turning, move))
        rows = (hand * turning * radius - growing) / spans
        over = hand * turn * radius / spans - 1
        broken = over + near(rows, move) > 0, pushes.depth > slope * move[pushes.point]
        if attempt and not ((broken[0] & ~tight).any() or (broken[1] & ~pushed).any()):
            break
        tight, pushed = tight | broken[0], pushed | broken[1]
        rows, weight = rows * tight, _RULE_WEIGHT * pushed * slope / size**2
        matrix = base + _RULE_WEIGHT * _banded(rows)
        matrix[0] += np.bincount(pushes.point, weight * slope, count) + 1e-13 * matrix[0].max()
        force = np.bincount(pushes.point, weight * pushes.depth, count).astype(float)
        for k in range(3):
            force[k : count - 2 + k] -= _RULE_WEIGHT * rows[k] * over
        move[2:-2] = dpbsv(matrix[:, 2:-2], force[2:-2], lower=1)[1]
    change = np.abs(tail * move[:-1] + head * move[1:]) / steps
    return np.asarray(normals * move / max(change.max() / _LARGEST_TURN, 1.0))


def _banded(rows: Array) -> Array:
    """The lower bands of the transpose of these rows times themselves."""
    count = rows.shape[1]
    bands = np.zeros((3, count + 2))
    for k in range(3):
        bands[: 3 - k, k : count + k] += rows[k] * rows[k:]
    return bands


class _Others:
    """What a stretch must keep clear of: the rest of the road, itself, and the walls."""

    def __init__(self, stretch: Stretch, limits: Limits) -> None:
        road, n = stretch.road, len(stretch.road.center)
        rest = (stretch.index[-1] + np.arange(n - len(stretch.index) + 2)) % n
        self._stride = stride_for(road.half_width, stretch.spacing)
        ends = np.flatnonzero(np.isin(rest, [] if road.closed else [0, n - 1]))
        rest = rest[np.union1d(self._every_few(len(rest)), ends)]
        self._rest, self._half_width = plane.flat(road.center[rest]), road.half_width[rest]
        self._is_road = road.closed | (rest[:-1] != n - 1)  # none leads from a finish to a start
        steps = np.abs(np.diff(self._rest))
        self._along = np.r_[0, np.cumsum(np.where(self._is_road, steps, road.length + _FAR))]
        self._heights, self._own_heights = road.center[rest, 2], road.center[stretch.index, 2]
        self._headroom = limits.min_headroom
        self._gap, self._venue = least_gap(limits, road.width / 2), limits.venue
        self._widest, self._spacing = float(road.half_width.max()), self._stride * stretch.spacing
        self._longest = float(steps[self._is_road].max(initial=0))

    def pushes(self, line: Line, half_width: Array) -> _Pushes:
        count, asked = len(line.points), self._every_few(len(line.points))
        points, half_width = line.points[asked], half_width[asked]
        found = [self._from_road(points, half_width, line.source[asked])]
        if venue := self._venue:
            need = np.hypot(half_width + venue.margin, 0.7 * self._spacing)
            index, way, room = walls_near(venue, points, 1.5 * need.max())
            found.append(_Pushes(index, way, need[index] - room))
        index, way, depth = map(np.concatenate, zip(*found, strict=True))
        free = (asked[index] > 1) & (asked[index] < count - 2)
        return _Pushes(asked[index[free]], way[free], depth[free])

    def _every_few(self, count: int) -> Array:
        return np.append(np.arange(0, count - 1, self._stride), count - 1)

    def _from_road(self, points: Array, half_width: Array, source: Array) -> _Pushes:
        count, along = len(points) - 1, plane.stations(points)
        longest = max(self._longest, float(np.diff(along).max()))
        reach = 1.2 * (2 * self._widest + self._gap) + longest
        x, y = self._rest.real[:-1], self._rest.imag[:-1]
        near = (x > points.real.min() - reach) & (x < points.real.max() + reach)
        near &= (y > points.imag.min() - reach) & (y < points.imag.max() + reach)
        edge, lap = np.flatnonzero(near & self._is_road), along[-1] + self._along[-1]
        starts = np.concatenate([points[:-1], self._rest[edge]])
        ends = np.concatenate([points[1:], self._rest[edge + 1]])
        widths = np.concatenate([half_width[:-1], self._half_width[edge]])
        at = np.concatenate([along[:-1], along[-1] + self._along[edge]])

        i, j = plane.pairs_within(starts, reach, self._spacing)
        apart, need = np.abs(at[i] - at[j]), widths[i] + widths[j] + self._gap
        strangers = (i < count) & (np.minimum(apart, lap - apart) > np.pi / 2 * need)
        if self._headroom is not None:  # a road on another level is not in the way
            z = np.r_[plane.at_index(self._own_heights, source[:-1]), self._heights[edge]]
            strangers &= np.abs(z[i] - z[j]) < self._headroom / 2
        i, j = i[strangers], j[strangers]
        both = j < count
        i, j = np.concatenate([i, j[both]]), np.concatenate([j, i[both]])
        away, _ = plane.from_segments(starts[i], starts[j], ends[j])
        need = np.hypot(widths[i] + widths[j] + self._gap, longest / 2)
        depth = need - np.abs(away)
        # No small move mends a crossing, and trying would only crumple the road there.
        crossed = plane.straddle(starts[i], ends[i], starts[j], ends[j]) & (np.abs(away) < longest)
        if crossed.any():
            overlapping = np.bincount(i[depth > 0], minlength=count) > 0
            run = np.cumsum(overlapping & ~lines.preceding(overlapping))
            depth[np.isin(run[i], run[i[crossed]]) & overlapping[i]] = -np.inf
        keep = np.isfinite(depth)
        return _Pushes(i[keep], plane.unit(away[keep]), depth[keep])
