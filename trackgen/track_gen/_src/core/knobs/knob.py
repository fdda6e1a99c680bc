"""The record that describes one setting, and the checks that follow from it."""

import json
import math
import numbers
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from track_gen._src.core.venue import Venue

Kind = Literal[
    "float", "int", "bool", "choice", "range", "color", "ints", "text", "mapping", "venue", "any"
]

# Kernels hold knobs in 32 bits, and square the real ones.
LARGEST = {"float": 1e12, "range": 1e12, "color": 1e12, "int": 2**31 - 1, "ints": 2**31 - 1}
_NOUNS = {
    "float": "a finite number",
    "int": "an integer",
    "bool": "true or false",
    "range": "a pair (low, high) of finite numbers, in rising order,",
    "color": "a colour: red, green and blue from 0 to 1, or text such as '#ff8000'",
    "ints": "a list of integers",
    "text": "text",
    "any": "any value",
    "mapping": "a mapping from knob names to values",
    "venue": "a Venue (`--venue` and `io.read_venue` read one from a file)",
}
_TRUTHS = {"true": True, "on": True, "yes": True, "1": True}
_TRUTHS |= {"false": False, "off": False, "no": False, "0": False}


@dataclass(frozen=True, kw_only=True)
class Knob:
    """One setting. Make it with `knob`; read it back with `config.knobs()`."""

    name: str = ""
    """Its field in a config, and its key in a settings file."""
    label: str = ""
    """What people call it, in a word or three."""
    kind: Kind = "float"
    """The type of its values, which also picks its widget."""
    default: Any = None
    help: str = ""
    """What it does, in a sentence or two."""
    group: str = ""
    """The heading under which it is listed."""
    unit: str = ""
    low: float | None = None
    """The lower limit of its values, if there is one."""
    high: float | None = None
    """The upper limit of its values, if there is one."""
    low_excluded: bool = False
    """Whether a value must be strictly above `low`."""
    high_excluded: bool = False
    """Whether a value must be strictly below `high`."""
    at_most: str | None = None
    """Another knob of the group that this one may not exceed."""
    slider: tuple[float, float] = (0.0, 1.0)
    """The range worth dragging through. Typed values may lie outside it."""
    log: bool = False
    """Whether its slider is logarithmic."""
    optional: bool = False
    """Whether None is allowed, for automatic or off."""
    choices: tuple[str, ...] = ()
    """The allowed values of a knob of the kind "choice"."""
    per_env: bool = False
    """Whether `gen.params` holds a value of it for each env."""
    structural: bool = False
    """Whether changing it needs new buffers or other stages."""
    when: Callable[[Any], bool] | None = field(default=None, compare=False, repr=False)
    """Given the group's values, whether this knob matters."""

    @property
    def allowed(self) -> str:
        """The valid values, in words."""
        if self.kind == "choice":
            words = "one of " + ", ".join(map(repr, self.choices))
        else:
            bounds = []
            if self.low is not None:
                bounds.append(f"{'>' if self.low_excluded else '>='} {self.low:.7g}")
            if self.high is not None and self.high < LARGEST["float"]:
                bounds.append(f"{'<' if self.high_excluded else '<='} {self.high:.7g}")
            if self.at_most:
                bounds.append(f"<= {self.at_most}")
            words = f"{_NOUNS[self.kind]} {' and '.join(bounds)}".rstrip(", ")
        return f"{words}, or None" if self.optional else words

    def check(self, value: object) -> Any:
        """Return `value` as plain Python data, or raise an error that names this knob."""
        if value is None and self.optional:
            return None
        if self.kind == "venue" and isinstance(value, Mapping):
            try:
                return Venue.from_record(value)
            except (TypeError, ValueError) as error:
                raise type(error)(f"{self.name}: {error}") from None
        try:
            return self._normalised(value)
        except (TypeError, ValueError) as error:
            problem = f"{self.name} must be {self.allowed}; got {value!r:.80}{error}"
            raise type(error)(problem) from None

    @cached_property
    def _default_needs_no_check(self) -> bool:
        """Most values are defaults, and a slider has them all checked several times a move."""
        return self.check(self.default) is self.default

    def parse(self, text: str) -> Any:
        """Read a value as a person would type it, and check it."""
        text = text.strip()
        if self.optional and text.lower() in ("", "none", "auto", "null"):
            return None
        try:
            value = self._read(text)
        except (KeyError, ValueError):
            has_comma = self.kind == "float" and re.fullmatch(r"-?\d+,\d+", text)
            hint = ". Write decimals with a point, and no commas" * bool(has_comma)
            raise ValueError(
                f"{self.name} must be {self.allowed}; got {text!r:.80}{hint}"
            ) from None
        return self.check(value)

    def _read(self, text: str) -> object:
        match self.kind:
            case "float" | "int":
                return _read_number(text)
            case "bool":
                return _TRUTHS[text.lower()]
            case "range" | "ints":
                return [_read_number(part) for part in re.split(r"[,;:\s]+", text.strip("()[] ,"))]
            case "color" if "#" not in text:
                return [_read_number(part) for part in re.split(r"[,;\s]+", text.strip("()[] ,"))]
            case "mapping" | "venue":
                return json.loads(text)
        word = text.strip("'\"")
        return next((choice for choice in self.choices if choice.lower() == word.lower()), word)

    def _normalised(self, value: object) -> object:
        match self.kind, value:
            case "float" | "int", _:
                return self._number(value)
            case "bool", bool() | np.bool_() | 0 | 1:
                return bool(value)
            case ("text", str()) | ("venue", Venue()) | ("any", _):
                return value
            case "choice", str():
                if value not in self.choices:
                    raise ValueError
                return str(value)
            case "range" | "ints", tuple() | list() | np.ndarray():
                entries = tuple(self._number(entry) for entry in value)
                if not entries:
                    raise ValueError
                if self.kind == "range" and (len(entries) != 2 or entries[0] > entries[1]):
                    raise ValueError
                return entries
            case "color", str():
                if not re.fullmatch("#[0-9a-fA-F]{6}", value):
                    raise ValueError
                return tuple(byte / 255 for byte in bytes.fromhex(value[1:]))
            case "color", tuple() | list() | np.ndarray():
                parts = tuple(self._number(part) for part in value)
                if len(parts) != 3 or min(parts) < 0 or max(parts) > 1:
                    raise ValueError
                return parts
            case "mapping", Mapping() if all(isinstance(key, str) for key in value):
                return dict(value)
        raise TypeError

    def _number(self, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise TypeError
        largest = LARGEST[self.kind]
        if not abs(value) <= largest:  # type: ignore[operator]  # NaN fails too
            finite = isinstance(value, int) or math.isfinite(value)
            raise ValueError(f", and the largest size supported is {largest:.10g}" * finite)
        number = float(value)
        if self.kind in ("int", "ints"):
            if not number.is_integer():
                raise TypeError
            number = int(number)
        if self.low is not None and number <= self.low:
            if number < self.low or self.low_excluded:
                raise ValueError
        if self.high is not None and number >= self.high:
            if number > self.high or self.high_excluded:
                raise ValueError
        return number


def typed(value: object) -> str:
    """A knob's value as `--set` takes it."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Venue):
        return json.dumps(value.as_record(), separators=(",", ":"))
    return "auto" if value is None else str(value)


def _read_number(text: str) -> float:
    text = text.replace("\N{MINUS SIGN}", "-")
    try:
        return int(text)
    except ValueError:
        return float(text)
