"""Dataclasses whose fields are knobs."""

import copy
import dataclasses
import difflib
import inspect
import re
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from track_gen._src.core.knobs.knob import Kind, Knob
from track_gen._src.core.venue import Venue

T = TypeVar("T")

_KINDS: dict[object, Kind] = {
    float: "float",
    int: "int",
    bool: "bool",
    str: "text",
    tuple[float, float]: "range",
    tuple[float, float, float]: "color",
    tuple[int, ...]: "ints",
    Mapping[str, Any]: "mapping",
    Venue: "venue",
    object: "any",
}


class ConfigWarning(UserWarning):
    """A setting is accepted, but will not do what it seems to."""


def knob(
    default: T,
    help: str,
    *,
    label: str = "",
    low: float | None = None,
    above: float | None = None,
    high: float | None = None,
    below: float | None = None,
    at_most: str | None = None,
    slider: tuple[float, float] | None = None,
    log: bool = False,
    unit: str = "",
    choices: tuple[str, ...] = (),
    per_env: bool = False,
    structural: bool = False,
    when: Callable[[Any], bool] | None = None,
) -> T:
    """Declare a field of a `KnobGroup`; its annotation gives the kind.

    `low` and `high` are inclusive bounds, `above` and `below` exclusive ones. The slider spans
    them unless `slider` is given. With no `label`, one is made from the field's name.
    `Knob` explains the other arguments.
    """
    low, high = (low if above is None else above), (high if below is None else below)
    if slider is None:
        reach = 4 * abs(default) if isinstance(default, int | float) and default else 1
        start = low if low is not None else (0 if high is None or high > 0 else high - reach)
        slider = (start, start + reach if high is None else high)
    declared = Knob(
        default=default,
        help=help,
        label=label,
        unit=unit,
        low=low,
        high=high,
        low_excluded=above is not None,
        high_excluded=below is not None,
        at_most=at_most,
        slider=slider,
        log=log,
        choices=choices,
        per_env=per_env,
        structural=structural,
        when=when,
    )
    return dataclasses.field(default=default, metadata={"knob": declared})


def unknown_name(name: str, known: Iterable[str], what: str = "setting") -> str:
    """Word the message for a name that is not among `known`, with the likeliest fix."""
    by_lower_case = {entry.lower(): entry for entry in known}
    close = difflib.get_close_matches(str(name).lower(), by_lower_case, n=1)
    if close:
        return f"unknown {what} {name!r}; did you mean {by_lower_case[close[0]]!r}?"
    if 0 < len(by_lower_case) <= 20:
        return f"unknown {what} {name!r}; choose from {', '.join(by_lower_case.values())}"
    return f"unknown {what} {name!r}"


@dataclass(kw_only=True)
class KnobGroup:
    """Base of a dataclass of knobs, which checks itself when it is made.

    Groups combine by inheritance, and each knob stays under the `title` of the class that
    declared it: `class FlowerKnobs(KnobGroup, title="Flower")`.
    """

    _title: ClassVar[str] = ""
    _knobs: ClassVar[Mapping[str, Knob]]

    def __init_subclass__(cls, title: str | None = None) -> None:
        cls._title = title or cls.__name__.removesuffix("Knobs")

    def __post_init__(self) -> None:
        self.check()

    @classmethod
    def declared(cls) -> Mapping[str, Knob]:
        """This class's knobs by name."""
        if "_knobs" not in vars(cls):
            cls._knobs = _collect(cls)
        return cls._knobs

    def check(self) -> None:
        """Check every knob, and raise ValueError or TypeError naming the first bad one.

        Override this to add rules that span several knobs.
        """
        declared = self.declared()
        for name, entry in declared.items():
            given = getattr(self, name)
            if given is entry.default and entry._default_needs_no_check:
                continue
            checked = entry.check(given)
            # A subclass of float or int may mark a value as automatic.
            if not (type(checked) in (int, float) and isinstance(given, type(checked))):
                setattr(self, name, checked)
        for name, entry in declared.items():
            if entry.at_most and (value := getattr(self, name)) > getattr(self, entry.at_most):
                limit = getattr(self, entry.at_most)
                raise ValueError(f"{name} must be <= {entry.at_most} ({limit}); got {value}")

    def advice(self) -> list[str]:
        """Sentences about settings that are valid but will disappoint. Groups may add more."""
        return []

    def _changed(self) -> list[str]:
        return [name for name, k in self.declared().items() if getattr(self, name) != k.default]


def no_effect(names: list[str], why: str) -> list[str]:
    """One sentence about all of `names`, if there are any."""
    return [f"setting {', '.join(names)} has no effect {why}"] if names else []


def _label_from(name: str, group: str) -> str:
    """Under the heading "Flower", `flower_petal_count` is just "Petal count"."""
    first, *rest = name.strip("_").split("_")
    repeats_group = rest and len(first) > 3 and group.lower().startswith(first)
    words = " ".join(rest if repeats_group else [first, *rest])
    return words[:1].upper() + words[1:]


def unmentioned(names: Iterable[str], sentences: Iterable[str]) -> list[str]:
    """Those of `names` of which none of `sentences` says that they have no effect."""
    subjects = (sentence.partition(" has no effect") for sentence in sentences)
    mentioned = {w for subject, found, _ in subjects if found for w in re.findall(r"\w+", subject)}
    return [name for name in names if name not in mentioned]


def why_idle(values: KnobGroup, entry: Knob) -> str:
    """Name the switch that keeps `entry` from mattering."""
    for switch in values.declared().values():
        if entry.when and switch.kind in ("bool", "choice"):
            for choice in switch.choices or (False, True):
                trial = copy.copy(values)
                setattr(trial, switch.name, choice)
                if entry.when(trial):
                    return f"with {switch.name}={getattr(values, switch.name)!r}"
    return "as the other knobs stand"


def _collect(group: type[KnobGroup]) -> Mapping[str, Knob]:
    hints = typing.get_type_hints(group)
    knobs = {}
    for field in dataclasses.fields(group):
        where = f"{group.__name__}.{field.name}"
        if "knob" not in field.metadata:
            raise TypeError(f"{where} must be declared with knob(default, help, ...)")
        entry: Knob = field.metadata["knob"]
        hint = hints[field.name]
        union = typing.get_origin(hint) in (types.UnionType, typing.Union)
        options = typing.get_args(hint) if union else (hint,)
        if options[0] not in _KINDS:
            raise TypeError(f"{where} must be one of {list(_KINDS)}; got {hint}")
        kind = "choice" if entry.choices else _KINDS[options[0]]
        if entry.per_env and kind not in ("float", "int"):
            raise TypeError(f"{where} can be per_env only as a float or an int; got {hint}")
        owner = next(base for base in group.__mro__ if field.name in inspect.get_annotations(base))
        title = vars(owner)["_title"]
        knobs[field.name] = dataclasses.replace(
            entry,
            name=field.name,
            label=entry.label or _label_from(field.name, title),
            kind=kind,
            optional=type(None) in options,
            group=title,
            structural=entry.structural or kind in ("ints", "text", "mapping", "venue", "any"),
        )
    return types.MappingProxyType(knobs)
