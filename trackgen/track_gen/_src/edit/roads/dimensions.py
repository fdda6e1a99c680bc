"""Setting a corner's radius or a straight's length by number.

Here a line is the heading and the length of each edge. The corner or the straight, the core, gets
new edges, and the flanks on either side stretch and bend as little as will close the lap again.
"""

from typing import NamedTuple

import numpy as np

from track_gen._src.edit.arguments import EditError, positive
from track_gen._src.edit.places import Locked, locked_points, point_at
from track_gen._src.edit.roads.measures import Bends, holding
from track_gen._src.edit.roads.solver import finished, solve, way_out
from track_gen._src.edit.roads.stretch import FEWEST, Line, Reach, Stretch
from track_gen._src.edit.rules.limits import Limits, limits_for
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_SHOULDER = 0.3  # of a corner's greatest curvature; what bends less is left to the flanks
_STRETCHING = 4.0  # how much more readily a straight flank changes its length than it bends
_MOST_NUDGES, _ROUNDS = 5, 20
_MOST_STRAIN = 2.0  # the logarithm of the factor by which an edge may grow or shrink


class _Edges(NamedTuple):
    heading: Array
    step: Array
    source: Array
    """Of the point at the end of each."""

    def part(self, first: int, end: int | None) -> "_Edges":
        return _Edges(*(values[first:end] for values in self))


def set_radius(
    road: Road,
    at: float,
    radius: float,
    reach: Reach | None = None,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Make the corner at `at` an arc of `radius` metres that turns as far.

    The road gives way for `reach` metres before and after the corner: by default, for a few times
    the change.
    """
    limits, radius = limits_for(road, limits, Road), positive("radius", radius)
    bends = Bends(road)
    if (points := holding(bends.corners(), point_at(road, at))) is None:
        raise EditError(f"there is no corner at {at:.1f} m")
    corner, bend = bends.corner(points), np.abs(bends.curvature[points])
    tight = np.flatnonzero(bend >= min(_SHOULDER * bend.max(), 0.7 / radius))
    if reach is None:
        change = abs(radius - corner.radius) * max(abs(corner.angle), 1.0)
        reach = 3 * change + max(2 * radius, 4 * road.width)
    stretch, edges, first, last = _cut(road, points[tight[[0, -1]]], reach, locked)
    before, angle = edges.heading[first - 1], edges.heading[last] - edges.heading[first - 1]
    count = max(stretch.count_for(radius * abs(angle)), int(abs(angle) / 0.5) + 1, 4)
    arc = _Edges(
        before + angle * (np.arange(count) + 0.5) / count,
        np.full(count, 2 * radius * np.sin(abs(angle) / count / 2)),
        np.linspace(first, last, count + 1)[1:],
    )
    return _joined(stretch, [edges.part(0, first), arc, edges.part(last, None)], limits)


def set_straight(
    road: Road,
    at: float,
    length: float,
    reach: Reach | None = None,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Make the straight at `at` `length` metres long.

    The road gives way for `reach` metres before and after the straight: by default, for a sixth
    of the lap, or more for a large change.
    """
    limits, length = limits_for(road, limits, Road), positive("length", length)
    bends = Bends(road)
    if (points := holding(bends.straights(), point_at(road, at))) is None:
        raise EditError(f"there is no straight at {at:.1f} m")
    old = bends.straight(points).length
    if reach is None:
        reach = max(road.length / 6, 6 * abs(length - old))
    stretch, edges, first, last = _cut(road, points[[0, -1]], reach, locked)
    # What little it bends is spread evenly, and does not grow tighter as it grows shorter.
    count, before = max(stretch.count_for(length), 3), edges.heading[first]
    angle = edges.heading[last - 1] - before
    kept = angle * min(length / old, 1.0)
    core = _Edges(
        before + np.linspace(0, kept, count),
        np.full(count, length / count),
        np.linspace(first, last, count + 1)[1:],
    )
    after = edges.part(last, None)
    after = after._replace(heading=after.heading + kept - angle)
    return _joined(stretch, [edges.part(0, first), core, after], limits)


def _cut(road: Road, ends: Array, reach: Reach, locked: Locked) -> tuple[Stretch, _Edges, int, int]:
    """The stretch about the core between these points, its edges, and the core's place in it."""
    stretch = Stretch.around(road, ends[0], ends[1], reach, locked_points(road, locked))
    ways = np.diff(stretch.line.points)
    edges = _Edges(np.unwrap(np.angle(ways)), np.abs(ways), stretch.line.source[1:])
    return stretch, edges, stretch.position_of(ends[0]), stretch.position_of(ends[1])


def _joined(stretch: Stretch, parts: list[_Edges], limits: Limits) -> Road:
    """The road with these three parts in the stretch: a flank, the core, and a flank.

    To keep the rules, the core may move as a whole and the flanks may bend.
    """
    old, anchor, tried = stretch.line.points, None, list[Road]()
    for _ in range(_MOST_NUDGES):
        try:
            before, core, after = _closed(old, parts, anchor)
            even = [_evened(stretch, before), core, _evened(stretch, after)]
            before, core, after = _closed(old, even, anchor)
        except EditError:
            if not tried:
                raise
            break
        heading, step, source = map(np.concatenate, zip(before, core, after, strict=True))
        points = old[0] + np.r_[0, np.cumsum(step * np.exp(1j * heading))]
        points[:2], points[-2:] = old[:2], old[-2:]
        fresh = stretch.replaced(Line(points, np.r_[0, source]))
        if (plain := finished(fresh, limits)).valid:
            return plain
        within = slice(len(before.step), len(before.step) + len(core.step) + 1)
        tried += [plain, _with_flanks_solved(fresh, within, limits)]
        if tried[-1].valid or not (nudge := way_out(fresh, within, limits)):
            break
        anchor = points[within.start] + nudge
    return min(tried, key=lambda road: len(road.problems))


def _with_flanks_solved(stretch: Stretch, core: slice, limits: Limits) -> Road:
    flank = Stretch(stretch.road, stretch.index[: core.start + 1])
    for _ in range(2):
        if len(flank.index) >= FEWEST:
            flank = flank.replaced(solve(flank, flank.line, limits, _ROUNDS))
        onward = flank.index[-1] + np.arange(core.stop - 1, len(stretch.index)) - core.start
        flank = Stretch(flank.road, onward % len(flank.road.center))
    return finished(flank, limits)


def _closed(old: Array, parts: list[_Edges], anchor: complex | None) -> list[_Edges]:
    """Change the flanks least, by Newton's method, so that the parts end where `old` does.

    If there is an `anchor`, the core begins there.
    """
    heading, step, source = map(np.concatenate, zip(*parts, strict=True))
    final = np.unwrap(np.angle(np.diff(old)))[-1]
    flanks = parts[0].step, parts[2].step
    shares = [(np.cumsum(flank) - flank / 2) / flank.sum() for flank in flanks]
    freedom = np.concatenate([shares[0], np.zeros(len(parts[1].step)), shares[1]])
    freedom = np.sin(np.pi * freedom) ** 2
    freedom[[0, -1]] = 0
    size = (flanks[0].sum() + flanks[1].sum()) / 4
    step = np.maximum(step, 1e-9 * size)
    # How readily each edge stretches, and how readily the road bends where each edge begins.
    straightness = 1 / (1 + (np.gradient(heading) / step * size) ** 2)
    stretching = _STRETCHING * freedom * (0.05 + straightness) / step
    bending = np.minimum(freedom, np.roll(freedom, 1)) * step / size**2
    strain, edge = np.zeros(len(step)), np.arange(len(step))
    goals = np.array([old[-1]] if anchor is None else [old[-1], anchor]) - old[0]
    leads_to = edge < np.array([[len(step)], [len(flanks[0])]])[: len(goals)]
    for _ in range(40):
        ways = step * np.exp(strain + 1j * heading)
        legs = ways * leads_to / size
        miss = goals / size - legs.sum(1)
        error = np.r_[miss.real, miss.imag, final - heading[-1]]
        if np.abs(error).max() < 1e-11 and np.abs(strain).max() < _MOST_STRAIN:
            cuts = np.cumsum([len(part.step) for part in parts[:2]])
            columns = (np.split(values, cuts) for values in (heading, np.abs(ways), source))
            return [_Edges(*part) for part in zip(*columns, strict=True)]
        swing = 1j * np.cumsum(legs[:, ::-1], 1)[:, ::-1]
        by_bend = np.vstack([swing.real, swing.imag, np.ones(len(step))])
        by_strain = np.vstack([legs.real, legs.imag, np.zeros(len(step))])
        matrix = by_bend * bending @ by_bend.T + by_strain * stretching @ by_strain.T
        pull = np.linalg.lstsq(matrix, error)[0]
        turned, grown = np.cumsum(pull @ by_bend * bending), pull @ by_strain * stretching
        share = 0.4 / max(np.abs(turned).max(), np.abs(grown).max(), 0.4)
        heading, strain = heading + share * turned, strain + share * grown
    raise EditError("the road has no room for that within its reach; raise the reach, or unlock it")


def _evened(stretch: Stretch, flank: _Edges) -> _Edges:
    """The same curve, with new edges between its first and its last if its own are uneven."""
    if stretch.is_even(flank.step[1:-1]):
        return flank
    ends = np.cumsum(flank.step)
    inner = np.linspace(ends[0], ends[-2], stretch.count_for(ends[-2] - ends[0]) + 1)
    wanted = np.append(inner, ends[-1])
    step = np.diff(wanted, prepend=0)
    heading = np.interp(wanted - step / 2, ends - flank.step / 2, flank.heading)
    return _Edges(heading, step, np.interp(wanted, ends, flank.source))
