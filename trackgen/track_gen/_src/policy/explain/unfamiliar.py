"""Observations that lie outside all that the training settings produce."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from track_gen._src.io.lines import Array
from track_gen._src.policy.explain.weaknesses import FALSE_ALARMS
from track_gen._src.policy.outcomes import Outcome

_SLACK = 0.05  # of the range in training
_ROUNDING = 1e-3  # of the values' size, or of 1
_FAR = 1.0  # ranges beyond the range, where one course is proof enough


def _vector(name: str) -> list[str]:
    return [f"{name} {axis}" for axis in "xyz"]


_COLUMNS: Mapping[str, Sequence[str]] = {
    "state": [
        *_vector("position"),
        *(f"rotation {row}{column}" for row in "xyz" for column in "xyz"),
        *_vector("velocity"),
        *_vector("angular velocity"),
    ],
    "motion": ["speed", "yaw rate", "slip angle", "steering angle"],
    "lane": ["offset", "half-width", "heading cosine", "heading sine"],
    "preview": [f"point {k} {way}" for k in range(1, 9) for way in ("ahead", "to the left")],
    "lap": ["share of the lap"],
    "gates": [
        f"{gate} gate's {name}"
        for gate in ("next", "second")
        for name in (*_vector("offset"), *_vector("direction"), *_vector("velocity"), "half-width")
    ],
    "imu": [*_vector("specific force"), *_vector("angular velocity")],
}


@dataclass(frozen=True)
class Unfamiliar:
    """An observation that training never gave such values. `str` gives it as a sentence."""

    block: str
    """The block of the observation, such as `"lane"`."""
    name: str
    """The block's most unfamiliar value, such as `"half-width"`."""
    column: int
    """That value's column in the whole observation."""
    here: tuple[float, float]
    """Its least and its greatest in the evaluation."""
    training: tuple[float, float]
    """The same on the courses of the training settings."""
    courses: tuple[int, ...]
    """The indices of the courses on which it was outside that range."""
    others: tuple[str, ...] = ()
    """The block's other values that are unfamiliar."""

    def __str__(self) -> str:
        ends = *self.here, *self.training
        digits = next((d for d in range(1, 5) if _tells_apart(ends, d)), 5)
        here, training = (_span(pair, digits) for pair in (self.here, self.training))
        unnamed = len(self.others) - 2
        more = ", ".join(self.others[:2]) + f" and {unnamed} more" * (unnamed > 0)
        return (
            f"{self.block}: {self.name} is {here} here, and {training} in training. It is outside "
            f"that on {len(self.courses):,} course{'s' * (len(self.courses) > 1)}."
            + f" Also unfamiliar: {more}."
            * bool(more)
        )

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return {"text": str(self)} | asdict(self)


class Extremes(NamedTuple):
    """The courses that were driven, and each one's least and greatest of each observation."""

    courses: Array
    lows: Array
    highs: Array

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> Self:
        seen = {
            k: run.observations for k, run in enumerate(outcomes) if run.observations is not None
        }
        lows = np.array([rows.min(0) for rows in seen.values()], float)
        return cls(
            np.array([*seen]), lows, np.array([rows.max(0) for rows in seen.values()], float)
        )

    @classmethod
    def joined(cls, parts: Sequence["Extremes"]) -> Self:
        if not (driven := [part for part in parts if len(part.courses)]):
            raise ValueError("the training settings' courses have no room for the policy's vehicle")
        return cls(*map(np.concatenate, zip(*driven, strict=True)))


def unfamiliar_of(
    seen: Extremes, known: Extremes, known_courses: int, layout: Mapping[str, slice]
) -> tuple[Unfamiliar, ...]:
    """For each block, its value that strays furthest, if any does. The furthest comes first."""
    (indices, lows, highs), low, high = seen, known.lows.min(0), known.highs.max(0)
    rounding = _ROUNDING * np.maximum(np.maximum(np.abs(low), np.abs(high)), 1.0)
    beyond = np.stack([low - lows, highs - high]) - rounding
    beyond /= np.maximum(high - low, rounding)
    outside, furthest = beyond > _SLACK, beyond.max((0, 1))
    # Courses of the training settings also set records: the chance that they hold the top k.
    left = np.arange(len(indices), 0, -1)
    chance = np.cumprod([1.0, *(left / (left + known_courses))])[outside.sum(1).max(0)]
    chance *= 2 * len(low)
    strays = (chance < FALSE_ALARMS) | (furthest > _FAR)
    found = []
    for block, part in layout.items():
        columns = [c for c in range(part.start, part.stop) if strays[c]]
        if columns := sorted(columns, key=lambda c: -furthest[c]):
            names, c = [_name(block, column - part.start) for column in columns], columns[0]
            here = float(lows[:, c].min()), float(highs[:, c].max())
            trained = float(low[c]), float(high[c])
            if high[c] - low[c] < rounding[c]:
                trained = (float(low[c] + high[c]) / 2,) * 2
            courses = tuple(indices[outside[:, :, c].any(0)].tolist())
            found.append(Unfamiliar(block, names[0], c, here, trained, courses, tuple(names[1:])))
    return tuple(sorted(found, key=lambda entry: -furthest[entry.column]))


def _name(block: str, index: int) -> str:
    if block in _COLUMNS:
        return _COLUMNS[block][index]
    return f"{'ray' if block in ('lidar', 'probes') else 'value'} {index}"


def _tells_apart(ends: Sequence[float], digits: int) -> bool:
    shown = [round(end, digits) for end in ends]
    return shown[:2] != shown[2:] and max(map(abs, shown)) >= 10 ** (1 - digits)


def _span(ends: tuple[float, float], digits: int) -> str:
    low, high = (f"{round(end, digits) + 0:.{digits}f}" for end in ends)
    return f"always {low}" if low == high else f"{low} to {high}"
