"""The part of a road that an edit may change, and putting a new line in its place."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError, positive, vector
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

Reach = float | tuple[float, float]
FEWEST = 7
"""Points in a stretch: two at each end stay, and it takes three to bend smoothly."""
_MOST_POINTS = 100_000
_COARSEST = 1.25  # half-widths between points; further apart, borders cut their corners


@dataclass(frozen=True)
class Line:
    """A new centerline for a stretch, with the same two points at each end."""

    points: Array
    source: Array
    """For each point, the index in the stretch from which it takes its width and height."""


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive points of a road.

    The first and the last keep all their bits. Those next to them keep their centres, so that the
    borders of the first and the last stay square to the road.
    """

    road: Road
    index: Array

    @classmethod
    def around(
        cls, road: Road, first: int, last: int, reach: Reach, held: Array, at: float | None = None
    ) -> Self:
        """From `reach` before point `first` to `reach` after `last`, but only up to `held` ones.

        With `at`, the reach is measured from that place, which is next to the one point.
        """
        n, sides = len(road.center), both_ways(reach)
        if at is not None:
            past = math.remainder(at - road.arclen[first], road.length)
            sides = [sides[0] - past, sides[1] + past]
        core = np.arange(first, first + (last - first) % n + 1)
        if held[core % n].any():
            raise EditError("this part of the road is locked")
        steps, onward, counts = np.diff(road.arclen), np.arange(1, n - len(core) + 1), []
        for way, end, metres in (-1, first, sides[0]), (1, last, sides[1]):
            points = (end + way * onward) % n
            free = (np.cumsum(steps[points - (way > 0)]) < metres) & ~held[points]
            if not road.closed:
                free &= onward < (end if way < 0 else n - 1 - end)
            counts.append(int(np.append(free, False).argmin()) + 1)
        # Where the two sides would meet round the lap, the longer gives way first.
        spare = n - len(core)
        behind = min(counts[0], max(spare // 2, spare - counts[1]))
        ahead = min(counts[1], spare - behind)
        if min(behind, ahead) < FEWEST // 2:
            raise EditError(
                f"this edit needs {FEWEST // 2 * steps.mean():.3g} m of road to each side that is "
                "within its reach and not locked" + ", before the road ends" * (not road.closed)
            )
        return cls(road, np.arange(first - behind, core[-1] + ahead + 1) % n)

    @cached_property
    def line(self) -> Line:
        return Line(
            plane.flat(self.road.center[self.index]), np.arange(len(self.index), dtype=float)
        )

    @cached_property
    def half_width(self) -> Array:
        return np.asarray(self.road.half_width[self.index])

    @cached_property
    def spacing(self) -> float:
        """What new points should have."""
        usual = float(np.median(lines.steps(self.road.center)))
        return min(usual, _COARSEST * float(np.median(self.half_width)))

    def position_of(self, point: int) -> int:
        """Where in the stretch a point of the road is."""
        return int((point - self.index[0]) % len(self.road.center))

    def weights(self, point: int) -> Array:
        """From 1 at a point of the road, smoothly down to 0 at the ends."""
        along = plane.stations(self.line.points)
        along -= along[self.position_of(point)]
        return plane.bump(along / np.where(along < 0, along[1], along[-2]))

    def count_for(self, length: float) -> int:
        """How many edges that length of new road gets."""
        if length > _MOST_POINTS * self.spacing:
            raise EditError(
                f"this edit needs {length:,.0f} m of new road; the most is "
                f"{_MOST_POINTS * self.spacing:,.0f} m"
            )
        return max(round(length / self.spacing), 2)

    def is_even(self, steps: Array) -> bool:
        return bool(steps.min() > 0.55 * self.spacing and steps.max() < 1.35 * self.spacing)

    def evened(self, line: Line) -> Line:
        """The same curve, with new points if its own have crowded or spread."""
        along = plane.stations(line.points)
        if self.is_even(np.diff(along)[1:-1]):
            return line
        along += 1e-9 * self.spacing * np.arange(len(along))  # points may have come to coincide
        count = max(self.count_for(along[-2] - along[1]), FEWEST - 3)
        wanted = np.r_[0, np.linspace(along[1], along[-2], count + 1), along[-1]]
        points = plane.spline(along, line.points, wanted)
        points[:2], points[-2:] = line.points[:2], line.points[-2:]
        return Line(points, np.asarray(np.interp(wanted, along, line.source)))

    def replaced(self, line: Line) -> "Stretch":
        """This stretch of a road that follows `line` here. That road is not yet judged."""
        if line is self.line:
            return self
        road, inner, old = self.road, self.index[1:-1], self.line.points
        points, source = line.points[1:-1], line.source[1:-1] - 1

        def carried(values: Array) -> Array:
            return plane.at_index(values, source)

        half_width = carried(road.half_width[inner])
        # A file's borders have a shape of their own, which fades where the road is made anew.
        along = plane.stations(points)
        moved = np.abs(points - carried(old[1:-1])).max() / half_width.mean()
        inside = np.minimum(along, along[-1] - along) / min(4 * half_width.mean(), along[-1] / 2)
        anew = min(4 * moved, 1.0) * (1 - plane.bump(inside))
        fresh = {"center": plane.lifted(points, carried(road.center[inner, 2]))}
        before, after = plane.tangents(old), plane.tangents(line.points)
        for name, side in ("left", 1j), ("right", -1j):
            border = getattr(road, name)[inner]
            own = carried((plane.flat(border) - old[1:-1]) * before.conj())
            across = (own + anew * (side * half_width - own)) * after
            rise = carried(border[:, 2]) - fresh["center"][:, 2]
            rise *= np.abs(across) / np.maximum(np.abs(own), plane.TINY)  # which keeps the bank
            fresh[name] = plane.lifted(points + across, fresh["center"][:, 2] + rise)
        return self.with_sections(fresh | {"half_width": half_width}, source)

    def with_sections(self, fresh: dict[str, Array], source: Array) -> "Stretch":
        """With these rows for all but its ends, each of which came from that row of `source`."""
        road, n = self.road, len(self.road.center)
        kept = (self.index[-1] + np.arange(n - len(self.index) + 2)) % n
        start = np.flatnonzero(kept == 0) + len(source)
        first = int(start[0] if len(start) else np.abs(source + 1 - self.position_of(0)).argmin())
        arrays = {
            name: np.roll(np.concatenate([rows, getattr(road, name)[kept]]), -first, 0)
            for name, rows in fresh.items()
        }
        cones = road.cones and (
            self._cones(road.cones[0], road.left, fresh["left"]),
            self._cones(road.cones[1], road.right, fresh["right"]),
        )
        changed = replace(road, **arrays, cones=cones)  # type: ignore[arg-type]
        index = (np.arange(-1, len(source) + 1) - first) % len(changed.center)
        return Stretch(changed, index)

    def _cones(self, cones: Array, border: Array, fresh: Array) -> Array:
        """Those outside the stretch stay, and new ones line the rest as closely."""
        n, old = len(border), plane.flat(border)
        beside = plane.nearest(old, plane.flat(cones))
        order = (beside - self.index[-1]) % n
        outside = np.flatnonzero(order <= n - len(self.index) + 1)
        before = after = cones[outside[np.argsort(order[outside], kind="stable")]]
        if not self.road.closed:
            before, after = cones[beside <= self.index[0]], cones[beside >= self.index[-1]]
        way = np.vstack(
            [before[-1:], border[self.index[:1]], fresh, border[self.index[-1:]], after[:1]]
        )
        along = plane.stations(plane.flat(way))
        gap = min(float(np.median(lines.steps(cones))), self.road.width)
        wanted = np.linspace(0, along[-1], max(int(np.ceil(along[-1] / gap)), 4) + 1)[1:-1]
        laid = np.column_stack([np.interp(wanted, along, column) for column in way.T])
        if not self.road.closed:
            return np.vstack([before, laid, after])
        both = np.vstack([before, laid])
        return np.roll(both, -np.abs(plane.flat(both) - old[0]).argmin(), 0)


def both_ways(reach: Reach) -> list[float]:
    sides = vector("reach", reach, 2).tolist() if isinstance(reach, tuple | list) else [reach] * 2
    return [positive("reach", side) for side in sides]
