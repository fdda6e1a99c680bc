"""Knobs as the panels edit them: any declared group gets the same widgets."""

import dataclasses
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from track_gen.knobs import Knob, KnobGroup
from workbench.model.knobs.labels import choice_label

Group = TypeVar("Group", bound=KnobGroup)


@dataclass(frozen=True, eq=False)
class Refusal:
    """A value that a knob did not take, and why."""

    value: object
    message: str


class Editor(Protocol):
    """What a knob's widget reads and writes. A bad value lands in `refusals`."""

    @property
    def refusals(self) -> Mapping[str, Refusal]: ...
    def value(self, name: str) -> Any: ...
    def baseline(self, name: str) -> Any:
        """What a reset gives."""

    def objection(self, name: str, value: object) -> str | None:
        """Why `set` would refuse that value, if it would."""

    def set(self, name: str, value: object, *, dragging: bool = False) -> None: ...
    def type_in(self, name: str, text: str) -> None: ...
    def end_drag(self) -> None: ...


class Options(Generic[Group]):
    """An `Editor` for the knobs of an overlay or a tool. Each change makes new `values`."""

    def __init__(self, values: Group) -> None:
        self.values = self._first = values
        self.refusals: dict[str, Refusal] = {}

    def active_knobs(self) -> list[Knob]:
        declared = self.values.declared().values()
        return [knob for knob in declared if knob.when is None or knob.when(self.values)]

    def value(self, name: str) -> Any:
        return getattr(self.values, name)

    def baseline(self, name: str) -> Any:
        return getattr(self._first, name)

    def objection(self, name: str, value: object) -> str | None:
        try:
            dataclasses.replace(self.values, **{name: value})
        except (ValueError, TypeError) as error:
            return str(error)
        return None

    def set(self, name: str, value: object, *, dragging: bool = False) -> None:
        try:
            changed = dataclasses.replace(self.values, **{name: value})
            self._change(changed, f"options.{name}" if dragging else None)
            self.refusals.pop(name, None)
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(value, str(error))

    def type_in(self, name: str, text: str) -> None:
        try:
            self.set(name, self.values.declared()[name].parse(text))
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(text, str(error))

    def end_drag(self) -> None:
        """Options have no undo, so a drag needs no end."""

    def _change(self, values: Group, gesture: str | None) -> None:
        self.values = values


def matching(knobs: Iterable[Knob], search: str) -> list[Knob]:
    """The knobs that have every word of `search` in their label, name, group or help."""
    words = search.lower().split()
    texts = ((k, f"{k.label} {k.name} {k.group} {k.help}".lower()) for k in knobs)
    return [knob for knob, text in texts if all(word in text for word in words)]


def as_text(value: object) -> str:
    """A value as a person would type it. None is empty."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.6g}"
        case tuple() | list():
            return ", ".join(map(as_text, value))
        case Mapping():
            return json.dumps(value, default=str)
    return str(value)


def hex_of(colour: Iterable[float]) -> str:
    return "#" + bytes(round(255 * part) for part in colour).hex()


def with_unit(knob: Knob, value: Any) -> str:
    """A value as a person would say it."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if knob.kind == "color":
        return hex_of(value)
    if value is None or knob.kind == "choice":
        return choice_label(value)
    words = " to ".join(map(as_text, value)) if knob.kind == "range" else as_text(value)
    return f"{words} {knob.unit}".rstrip()


def slider_position(knob: Knob, value: float) -> float:
    """From 0 to 1. A typed value beyond the slider's range stays at its end."""
    low, high = knob.slider
    value = min(max(value, low), high)
    if high == low:
        return 0.0
    if knob.log and low > 0:
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)


def slider_value(knob: Knob, position: float) -> float:
    """A short number at about `position`, which the knob's own bounds always allow."""
    low, high = knob.slider
    position = min(max(position, 0.0), 1.0)
    if knob.log and low > 0:
        value = low * (high / low) ** position
        digits = 2 - math.floor(math.log10(value))
    else:
        value = low + (high - low) * position
        digits = 2 - math.floor(math.log10(high - low or 1))
    digits = 0 if knob.kind == "int" else digits
    value = min(max(round(value, digits), low), high)
    if knob.low_excluded and value == knob.low:
        value += 10.0**-digits
    if knob.high_excluded and value == knob.high:
        value -= 10.0**-digits
    return round(value) if knob.kind == "int" else float(f"{value:.12g}") + 0.0
