"""One body of a recording against the racing line: where it is on it, and the time it has lost."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import Group
from workbench.model.racing.line import Line

Doubles = NDArray[np.float64]

_MOST_STEPS, _BLOCKS_AT_ONCE = 256, 60  # a long recording fills in over a few frames
_FAR = 3.0  # widths: a longer step is a fresh start, and a body so far off is looked for anew


class Stint(NamedTuple):
    """The steps since the ghost was last level with the body, until it next is."""

    steps: NDArray[np.intp]
    along: Doubles
    """Metres along the line from the start of the lap."""
    lost: Doubles
    """Seconds."""
    speed: Doubles


class Pursuit:
    """The ghost draws level with the body wherever that starts, and on each new lap."""

    def __init__(self, line: Line, group: Group, body: int, env: int, width: float) -> None:
        self.line, self.group, self.body, self.env, self._width = line, group, body, env, width
        self._along = np.empty(0)  # for each step, laps included; NaN while it is elsewhere
        self._level = np.empty(0, np.intp)  # for each step, the first of its stint

    @property
    def has_caught_up(self) -> bool:
        return len(self._along) == len(self.group)

    def catch_up(self) -> None:
        for _ in range(_BLOCKS_AT_ONCE):
            if self.has_caught_up:
                break
            self._add_block()

    def ghost_time(self, step: int) -> float | None:
        """How far the ghost is into its lap, in seconds."""
        if step >= len(self._along) or np.isnan(self._along[step]):
            return None
        first, time = self._level[step], self.group.time
        return float(self.line.time_at(self._along[first]) + time[step] - time[first])

    def lost(self, step: int) -> float | None:
        """How many seconds ago the ghost was where the body is."""
        time = self.ghost_time(step)
        return None if time is None else time - float(self.line.time_at(self._along[step]))

    def stint(self, step: int) -> Stint | None:
        if self.ghost_time(step) is None:
            return None
        first = self._level[step]
        steps = np.arange(first, np.searchsorted(self._level, first, "right"))
        along, time = self._along[steps], self.group.time[steps].astype(float)
        ideal = self.line.time_at(along)
        moves = np.linalg.norm(np.diff(self._positions(steps), axis=0), axis=1)
        speed = moves / np.maximum(np.diff(time), 1e-12)
        return Stint(
            steps,
            along - along[0] // self.line.length * self.line.length,
            time - time[0] - (ideal - ideal[0]),
            np.append(speed[:1], speed) if len(speed) else np.full(1, np.nan),
        )

    def _positions(self, steps: NDArray[np.intp]) -> Doubles:
        is_here = self.group["env"][steps, self.body] == self.env
        return np.where(is_here[:, None], self.group["position"][steps, self.body], np.nan).astype(
            float
        )

    def _add_block(self) -> None:
        """Steps that span about a width, so that a crossing or a hairpin is not mistaken."""
        known, length = len(self._along), self.line.length
        steps = np.arange(known, min(known + _MOST_STEPS, len(self.group)))
        points = self._positions(np.append(max(known - 1, 0), steps))
        moves, points = np.linalg.norm(np.diff(points, axis=0), axis=1), points[1:]
        is_there = np.isfinite(points.sum(1))
        if not is_there[0]:
            away = steps[: np.argmax(np.append(is_there, True))]
            self._append(np.full(len(away), np.nan), away)
            return
        seconds = self.group.time[known] - self.group.time[max(known - 1, 0)]
        furthest = _FAR * max(self._width, float(self.line.speed.max() * seconds))
        if not (known and moves[0] <= furthest):
            self._append(self._nearest(points[:1], 0.0, length)[0], steps[:1])
            return
        count = max(int((np.cumsum(moves) <= self._width).sum()), 1)
        last, reach = self._along[-1], min(self._width + 2 * moves[:count].sum(), length / 2)
        along, off = self._nearest(points[:count], last - reach, last + reach)
        if off.min() > _FAR * self._width:
            along, _ = self._nearest(points[:count], last - length / 2, last + length / 2)
        first = self._level[-1]
        laps = np.maximum.accumulate(np.append(self._along[first], along) // length)
        level = np.maximum.accumulate(np.where(np.diff(laps) > 0, steps[:count], first))
        self._append(along, level)

    def _append(self, along: Doubles, level: NDArray[np.intp]) -> None:
        self._along, self._level = np.append(self._along, along), np.append(self._level, level)

    def _nearest(self, points: Doubles, low: float, high: float) -> tuple[Doubles, Doubles]:
        """Each point's place on that stretch of the line, and its distance from it."""
        line, count = self.line, len(self.line.arclen) - 1
        finish = np.inf if line.closed else (1 - 1e-9) * line.length  # it begins no second lap
        if not line.closed:
            low, high = np.clip([low, high], 0, finish)
        laps, rest = np.divmod([low, high], line.length)
        ends = laps.astype(int) * count + np.searchsorted(line.arclen, rest, "right")
        lap, slots = np.divmod(np.arange(ends[0] - 1, ends[1]), count)
        chords = (line.center[slots + 1] - line.center[slots]).astype(float)
        away = points[:, None] - line.center[slots]
        shares = np.clip((away * chords).sum(2) / np.maximum((chords**2).sum(1), 1e-30), 0, 1)
        distances = np.linalg.norm(away - shares[..., None] * chords, axis=2)
        rows, best = np.arange(len(points)), distances.argmin(1)
        start, end = line.arclen[slots[best]], line.arclen[slots[best] + 1]
        along = lap[best] * line.length + start + shares[rows, best] * (end - start)
        return np.minimum(along, finish), distances[rows, best]
