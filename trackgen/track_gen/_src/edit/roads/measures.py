"""A road's corners and straights, and what it measures at one place."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import check_course
from track_gen._src.edit.places import index_at, point_at, position_at
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_STRAIGHT_WIDTHS, _STRAIGHT_LAPS = 20.0, 0.5  # a radius above the lesser of these is straight
_SLIGHTEST = np.radians(10)
_VALLEY = 0.5  # two corners are apart if the curvature between them falls to this share of theirs


@dataclass(frozen=True)
class Corner:
    """A run of road that turns one way, by 10 degrees or more. Places are metres along the lap."""

    start: float
    """Where it begins."""
    end: float
    """Where it ends, which is less than `start` if the start line is in it."""
    apex: float
    """The middle of its tightest part."""
    radius: float
    """The least radius of its centerline, in metres."""
    angle: float
    """How far it turns, in radians; positive to the left."""


@dataclass(frozen=True)
class Straight:
    """A run of road, longer than it is wide, whose radius is over 20 widths or half of the lap."""

    start: float
    """Where it begins, in metres along the lap."""
    end: float
    """Where it ends, which is less than `start` if the start line is on it."""
    length: float
    """Its length seen from above, in metres."""


@dataclass(frozen=True)
class Measure:
    """A road at one place."""

    position: tuple[float, float, float]
    """The centerline's x, y and z, in metres in the course's frame."""
    heading: float
    """The direction of travel, in radians anticlockwise from +x."""
    width: float
    """From border to border, in metres."""
    corner: Corner | None
    """The corner that the place is in, if any."""
    straight: Straight | None
    """The straight that the place is on, if any."""
    bank: float
    """The bank angle, in radians; positive if the left side is higher."""


class Bends:
    """A road's curvature, and the points of each of its corners and straights."""

    def __init__(self, road: Road) -> None:
        from scipy.ndimage import uniform_filter1d

        check_course(road, Road)
        self._road, self._steps = road, lines.steps(road.center, road.closed)
        self._turn = lines.turns(road.center, road.closed)
        spans = (self._steps + lines.preceding(self._steps)) / 2
        # Where points are dense they are often noisy, so take the mean over half of the width.
        window = 2 * int(road.width / 4 / spans.mean()) + 1
        turn, span = (
            uniform_filter1d(values, window, mode="wrap" if road.closed else "nearest")
            for values in (2 * np.sin(self._turn / 2), spans)
        )
        self.curvature: Array = turn / np.maximum(span, plane.TINY)
        self._flat = 1 / min(_STRAIGHT_WIDTHS * road.width, _STRAIGHT_LAPS * road.length)

    def corners(self) -> list[Array]:
        bent = (hand * self.curvature >= self._flat for hand in (1, -1))
        runs = [run for flags in bent for run in plane.runs(flags, self._road.closed)]
        parts = [part for run in runs for part in self._split(run)]
        return [part for part in parts if abs(self._turn[part].sum()) >= _SLIGHTEST]

    def straights(self) -> list[Array]:
        """Each has the points at both of its ends, where the road begins to bend."""
        closed, n = self._road.closed, len(self._steps)
        runs = plane.runs(np.abs(self.curvature) < self._flat, closed)
        runs = [np.arange(run[0] - 1, run[0] + len(run) + 1) for run in runs]
        runs = [run % n if closed else run[(run >= 0) & (run < n)] for run in runs]
        return [r for r in runs if len(r) > 3 and self._steps[r[:-1]].sum() > self._road.width]

    def corner(self, points: Array) -> Corner:
        bend = np.abs(self.curvature[points])
        tightest = points[bend > 0.99 * bend.max()]
        start, end, apex = self._road.arclen[[points[0], points[-1], tightest[len(tightest) // 2]]]
        angle = float(self._turn[points].sum())
        return Corner(float(start), float(end), float(apex), float(1 / bend.max()), angle)

    def straight(self, points: Array) -> Straight:
        start, end = self._road.arclen[points[[0, -1]]].tolist()
        return Straight(start, end, float(self._steps[points[:-1]].sum()))

    def _split(self, run: Array) -> Iterator[Array]:
        bend = np.abs(self.curvature[run])
        peaks = np.minimum(np.maximum.accumulate(bend), np.maximum.accumulate(bend[::-1])[::-1])
        if (bend / peaks)[valley := int((bend / peaks).argmin())] > _VALLEY:
            yield run
        else:
            yield from self._split(run[:valley])
            yield from self._split(run[valley:])


def holding(runs: list[Array], point: int) -> Array | None:
    return next((run for run in runs if point in run), None)


def corners(road: Road) -> list[Corner]:
    """The road's corners, in the order of their apexes."""
    bends = Bends(road)
    return sorted(map(bends.corner, bends.corners()), key=lambda corner: corner.apex)


def straights(road: Road) -> list[Straight]:
    """The road's straights, in the order of their starts."""
    bends = Bends(road)
    return sorted(map(bends.straight, bends.straights()), key=lambda straight: straight.start)


def measure(road: Road, at: float) -> Measure:
    """What the road is like `at` metres along the lap."""
    bends, point, index = Bends(road), point_at(road, at), index_at(road, at)
    ways = plane.tangents(plane.wrapped(plane.flat(road.center), road.closed))
    way, half_width, bank = (
        plane.at_index(np.append(v, v[0]), index) for v in (ways, road.half_width, road.bank)
    )
    corner, straight = holding(bends.corners(), point), holding(bends.straights(), point)
    x, y, z = position_at(road, at).tolist()
    return Measure(
        (x, y, z),
        float(np.angle(way)),
        2 * float(half_width),
        None if corner is None else bends.corner(corner),
        None if straight is None else bends.straight(straight),
        float(bank),
    )
