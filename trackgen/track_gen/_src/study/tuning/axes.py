"""The values that a sweep gives one knob."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from track_gen._src.core.knobs import Knob
from track_gen._src.generate.pipeline.removed_knobs import unknown_knob
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import generator_names, varied

MOST_POINTS = 100_000
_NOT_OF_THE_COURSES = ("num_envs", "device", "generator_params")


def sweepable_knobs(settings: Settings) -> list[Knob]:
    """The knobs that matter under `settings`, and have a range or choices to go through."""
    return [
        knob
        for knob in settings.config.active_knobs()
        if knob.kind in ("float", "int", "bool", "choice") and knob.name not in _NOT_OF_THE_COURSES
    ]


def find_knob(settings: Settings, name: str) -> Knob:
    """The knob of that name, if it can be varied."""
    if name in _NOT_OF_THE_COURSES:
        raise SettingsError(f"{name} cannot be varied: choose a knob that shapes the courses")
    knobs = {knob.name: knob for knob in settings.config.knobs()}
    if name not in knobs:
        raise SettingsError(unknown_knob(name, knobs, f"knob of {settings.kind}:"))
    return knobs[name]


def usual_range(settings: Settings, knob: Knob) -> tuple[float, float]:
    """The slider's range; for a value beyond it, as in a preset in metres, one about that value."""
    (low, high), value = knob.slider, settings.config.value(knob.name)
    if value is not None and not low <= value <= high:
        reach = math.sqrt(high / low) if knob.log and low > 0 else 2.0
        low, high = sorted([value / reach, value * reach]) if value else (min(low, 0), max(high, 0))
    inset = 1 if knob.kind == "int" else 0.01 * (high - low)
    if knob.low is not None and low <= knob.low:
        low = knob.low + inset * knob.low_excluded
    if knob.high is not None and high >= knob.high:
        high = knob.high - inset * knob.high_excluded
    return (math.ceil(low), math.floor(high)) if knob.kind == "int" else (low, high)


@dataclass(frozen=True)
class Axis:
    """A knob, and the values to try."""

    name: str
    values: tuple[Any, ...]

    def __init__(self, name: str, values: Iterable[Any]) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "values", tuple(values))
        if isinstance(values, str) or not self.values:
            raise SettingsError(f"{name} needs a list of one or more values; got {values!r:.80}")

    @classmethod
    def across(cls, settings: Settings, name: str, steps: int = 7) -> Self:
        """Every choice of a knob, or up to `steps` values across its slider."""
        if steps > MOST_POINTS:
            raise SettingsError(f"steps must be at most {MOST_POINTS:,}; got {steps:,}")
        knob = find_knob(settings, name)
        if name == "generator":
            return cls(name, generator_names(settings))
        if knob.kind in ("bool", "choice"):
            return cls(name, knob.choices or (False, True))
        if knob.kind not in ("float", "int"):
            raise SettingsError(f"{name} has no range to go through: list its values, with ';'")
        low, high = usual_range(settings, knob)
        values = _spaced(knob, low, high, steps, knob.log and low > 0, digits=3)
        values = [min(max(value, low), high) for value in values]
        possible = [v for v in values if not isinstance(varied(settings, {name: v}), str)]
        return cls(name, possible or values)

    @classmethod
    def parse(cls, settings: Settings, text: str) -> Self:
        """Read `KNOB`, `KNOB=A,B,C`, `KNOB=FROM:TO:STEPS` or `KNOB=FROM:TO:STEPS:log`."""
        name, equals, given = text.partition("=")
        name = name.strip().replace("-", "_")
        try:
            knob = find_knob(settings, name)
            if not equals:
                return cls.across(settings, name)
            if knob.kind in ("float", "int") and ":" in given:
                return cls(name, _parsed_span(knob, given))
            listed = given.split(";" if knob.kind in ("range", "ints") else ",")
            return cls(name, [knob.parse(part) for part in listed if part.strip()])
        except (ValueError, TypeError) as error:
            raise SettingsError(f"{text:.80}: {error}") from None


def _parsed_span(knob: Knob, text: str) -> list[Any]:
    parts = [part.strip() for part in text.split(":")]
    log = parts[-1].lower() == "log"
    if len(parts) - log != 3:
        raise ValueError("a range is FROM:TO:STEPS or FROM:TO:STEPS:log, such as 0.1:0.6:6")
    start, end = knob.parse(parts[0]), knob.parse(parts[1])
    if start is None or end is None or (log and min(start, end) <= 0):
        raise ValueError(f"FROM and TO must be numbers{' above 0' * log}")
    if not parts[2].isdecimal() or len(parts[2]) > 9 or not 2 <= int(parts[2]) <= MOST_POINTS:
        raise ValueError(f"STEPS must be an integer from 2 to {MOST_POINTS}; got {parts[2]!r}")
    return _spaced(knob, start, end, int(parts[2]), log, digits=12)


def _spaced(knob: Knob, start: float, end: float, steps: int, log: bool, digits: int) -> list[Any]:
    spread = (np.geomspace if log else np.linspace)(start, end, steps).tolist()
    tidy = (round(v) if knob.kind == "int" else float(f"{round(v, 14):.{digits}g}") for v in spread)
    return list(dict.fromkeys(tidy))
