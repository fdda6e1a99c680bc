"""The knobs that a search may move, as a unit cube."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.knobs import Knob
from track_gen._src.generate.pipeline.registry import registry
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.axes import find_knob, sweepable_knobs, usual_range
from track_gen._src.study.tuning.evaluate import generator_names
from track_gen._src.study.tuning.sweep import no_effect
from track_gen._src.study.tuning.targets import Target

Point = NDArray[np.float64]

# Every generator has knobs in these groups, which set resolution or repeat `scale`.
_NOT_SHAPE = ("Batch", "Sampling")
LAP_RANGE = "lap_length_range"


@dataclass(frozen=True)
class Range:
    """A knob to search: from `low` to `high`, else across its slider or choices.

    For `lap_length_range` these bound its upper end, and the lower one keeps in proportion.
    """

    name: str
    low: float | None = None
    high: float | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `KNOB` or `KNOB=LOW:HIGH`."""
        name, equals, ends = text.partition("=")
        name = name.strip().replace("-", "_")
        if not equals:
            return cls(name)
        try:
            return cls(name, *Knob(kind="range").parse(ends))
        except (ValueError, TypeError):
            raise SettingsError(
                f"a knob to search must be KNOB or KNOB=LOW:HIGH, as in scale=1:8; got {text!r:.80}"
            ) from None


def default_ranges(settings: Settings, targets: Sequence[Target | str] = ()) -> list[Range]:
    """`scale`, and those numbers and choices of the generator that shape a course.

    `lap_length_range` joins them if it would keep a target for `length` out of reach, and
    for any target for `best_lap`.
    """
    goals = [Target.parse(goal) if isinstance(goal, str) else goal for goal in targets]
    own = registry.describe("generator", settings.config.generator)["params"]
    return [
        Range(knob.name)
        for knob in sweepable_knobs(settings)
        if knob.name == "scale"
        or (
            knob.name in own
            and knob.group not in _NOT_SHAPE
            and knob.kind != "bool"
            and settings.config.value(knob.name) is not None
        )
    ] + _lap_range_in_the_way(settings, goals)


def _lap_range_in_the_way(settings: Settings, goals: Sequence[Target]) -> list[Range]:
    """Laps spread out over the range, so their mean stays near its middle whatever else moves."""
    if (ends := getattr(settings.config, LAP_RANGE, None)) is None:
        return []
    middle = sum(ends) / 2
    for goal in goals:
        too_long = goal.value > 1.02 * middle and "<" not in goal.relation
        too_short = 0 < goal.value < 0.98 * middle and ">" not in goal.relation
        if goal.metric == "length" and (too_long or too_short):
            return [Range(LAP_RANGE, min(goal.value, ends[1]), max(2 * goal.value, ends[1]))]
    if any(goal.metric == "best_lap" for goal in goals):
        return [Range(LAP_RANGE, ends[1] / 4, 4 * ends[1])]
    return []


@dataclass(frozen=True)
class _Dimension:
    knob: Knob
    low: float
    high: float
    options: tuple[Any, ...]
    """The values of a knob that is no number."""

    @property
    def _log(self) -> bool:
        return self.knob.log and self.low > 0

    def value(self, share: float) -> Any:
        if self.options:
            return self.options[min(int(share * len(self.options)), len(self.options) - 1)]
        if self._log:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        if self.knob.kind == "int":
            return round(value)
        # Short enough to read, and still some hundred steps across the range.
        step = value * math.log(self.high / self.low) if self._log else self.high - self.low
        return float(min(max(round(value, 2 - math.floor(math.log10(step))), self.low), self.high))

    def share(self, value: Any) -> float:
        if value is None or (self.options and value not in self.options):
            return 0.5
        if self.options:
            return (self.options.index(value) + 0.5) / len(self.options)
        value = min(max(value, self.low), self.high)
        if self._log:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return float((value - self.low) / (self.high - self.low))

    def holds(self, value: Any) -> bool:
        return bool(self.options) or value is None or self.low <= value <= self.high


@dataclass(frozen=True)
class _Interval(_Dimension):
    """A pair of ends that move together."""

    ratio: float

    def value(self, share: float) -> Any:
        end = float(f"{super().value(share):.3g}")
        return min(float(f"{self.ratio * end:.3g}"), 0.99 * end), end

    def share(self, value: Any) -> float:
        return super().share(value[1])

    def holds(self, value: Any) -> bool:
        return super().holds(value[1])


class Space:
    def __init__(self, settings: Settings, ranges: Sequence[Range | str] | None) -> None:
        given = default_ranges(settings) if ranges is None else ranges
        parsed = [Range.parse(r) if isinstance(r, str) else r for r in _listed(given)]
        self._dimensions = {entry.name: _dimension(settings, entry) for entry in parsed}
        if not self._dimensions:
            raise SettingsError("there is no knob left to search")
        self.settings, self.names = settings, list(self._dimensions)
        self._present = {name: settings.config.value(name) for name in self.names}
        self.start: Point = np.array(
            [self._dimensions[name].share(value) for name, value in self._present.items()]
        )

    def values(self, point: Point) -> dict[str, Any]:
        """The knobs that differ from the settings at that point."""
        values = {}
        for (name, dimension), share, start in zip(
            self._dimensions.items(), point.tolist(), self.start, strict=True
        ):
            present = self._present[name]
            stays = share == start and dimension.holds(present)
            values[name] = present if stays else dimension.value(share)
        for name, dimension in self._dimensions.items():
            if (cap := dimension.knob.at_most) and values[name] is not None:
                limit = values.get(cap, self.settings.config.value(cap))
                values[name] = max(min(values[name], limit), dimension.low)
        return {name: value for name, value in values.items() if value != self._present[name]}

    def at_limits(self, point: Point) -> list[str]:
        """Phrases for the knobs that stand at an end of their range, and could go further."""
        phrases = []
        for (name, d), share in zip(self._dimensions.items(), point, strict=True):
            if not d.options and share > 0.95 and d.high != d.knob.high:
                phrases.append(f"{name} (up to {d.high:g})")
            if not d.options and share < 0.05 and d.low != d.knob.low:
                phrases.append(f"{name} (down to {d.low:g})")
        return phrases


def _listed(given: Sequence[Range | str] | Range | str) -> Sequence[Range | str]:
    return [given] if isinstance(given, Range | str) else given


def _dimension(settings: Settings, entry: Range) -> _Dimension:
    knob = find_knob(settings, entry.name)
    if knob.name == LAP_RANGE and (ends := settings.config.value(LAP_RANGE)) is not None:
        low = ends[1] / 2 if entry.low is None else entry.low
        high = 2 * ends[1] if entry.high is None else entry.high
        if not 0 < low < high:
            raise SettingsError(
                f"the range of {LAP_RANGE} must rise from above 0; got {low:g} to {high:g}"
            )
        return _Interval(knob, low, high, (), ends[0] / ends[1])
    if knob.kind not in ("float", "int", "bool", "choice"):
        raise SettingsError(f"{knob.name} cannot be searched: it is neither a number nor a choice")
    if knob not in sweepable_knobs(settings):
        raise SettingsError(no_effect(settings, knob.name))
    if knob.kind in ("bool", "choice"):
        if (entry.low, entry.high) != (None, None):
            raise SettingsError(f"{knob.name} is no number, so it takes no range")
        choices = generator_names(settings) if knob.name == "generator" else knob.choices
        return _Dimension(knob, 0, 1, tuple(choices) or (False, True))
    usual = usual_range(settings, knob)
    try:
        low = usual[0] if entry.low is None else knob.check(entry.low)
        high = usual[1] if entry.high is None else knob.check(entry.high)
    except (ValueError, TypeError) as error:
        raise SettingsError(str(error)) from None
    if not low < high:
        raise SettingsError(f"the range of {knob.name} must rise; got {low:g} to {high:g}")
    return _Dimension(knob, low, high, ())
