"""Groups of knobs that an object holds, and whose values its kernels have a copy of."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Never, TypeVar

import numpy as np
import warp as wp

from track_gen._src.core.knobs.device import device_knobs, struct_of
from track_gen._src.core.knobs.group import KnobGroup, unknown_name
from track_gen._src.core.knobs.knob import Knob


class WatchedKnobs(KnobGroup):
    """Knobs that kernels hold a copy of, so that their owner must hear of each assignment."""

    def __setattr__(self, name: str, value: object) -> None:
        if (listener := vars(self).get("_listener")) is None:
            super().__setattr__(name, value)
            return
        if name not in self.declared():
            raise AttributeError(unknown_name(name, self.declared()))
        checked = dataclasses.replace(self, **{name: value})
        listener(checked)
        super().__setattr__(name, getattr(checked, name))

    def __getstate__(self) -> dict[str, Any]:
        """A copy belongs to no one."""
        return {name: value for name, value in vars(self).items() if name != "_listener"}


G = TypeVar("G", bound=KnobGroup)
W = TypeVar("W", bound=WatchedKnobs)

# How each unit grows with a body's length. Time goes as its square root.
_POWERS = {"m": 1.0, "kg": 3.0, "kg m²": 5.0, "N": 3.0, "kg/m": 2.0}
_POWERS |= {"s": 0.5, "m/s": 0.5, "rad/s": -0.5, "kg/s": 2.5}


def changed(name: str, base: G, given: object) -> G:
    """A checked copy of `given`: a group like `base`, changes to `base`, or None for no change."""
    group = type(base)
    if isinstance(given, group):
        return dataclasses.replace(given)
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{name} must be a {group.__name__} or a dict; got {given!r:.60}")
    for key in given or ():
        if key not in group.declared():
            raise ValueError(f"{name}: {unknown_name(key, group.declared())}")
    return dataclasses.replace(base, **(given or {}))


def watched(knobs: W, listener: Callable[[W], None] | None) -> W:
    """`listener` gets the checked values before each assignment, which it may refuse."""
    vars(knobs)["_listener"] = listener
    return knobs


def frozen(knobs: W, argument: str) -> W:
    def refuse(_: W) -> Never:
        raise AttributeError(f"these settings are fixed once in use: pass others as {argument}=")

    return watched(knobs, refuse)


def model_of(name: str, models: Mapping[str, G], given: object) -> G:
    """A model by name, a group, or a dict of changes to the model under its key ``"model"``."""
    given = {"model": given} if isinstance(given, str) else given
    model = next(iter(models))
    if isinstance(given, Mapping):
        given = dict(given)
        model = given.pop("model", model)
        if not isinstance(model, str) or model not in models:
            raise ValueError(f"{name}: {unknown_name(model, models, 'model')}")
    return changed(name, models[model], given)


def values_of(knobs: KnobGroup) -> Any:
    """The kernel argument for ``Values[type(knobs)]``."""
    values = struct_of(type(knobs))()
    for entry in device_knobs(type(knobs)):
        value = getattr(knobs, entry.name)
        if entry.kind == "choice":
            value = entry.choices.index(value)
        elif entry.kind == "range":
            value = wp.vec2(*value)
        elif value is None:
            value = -1 if entry.kind == "int" else np.nan
        setattr(values, entry.name, int(value) if entry.kind == "bool" else value)
    return values


def similar(knobs: G, factor: float) -> G:
    """`knobs` for a body `factor` times as long, of the same density, under the same gravity."""
    factor = Knob(name="factor", low=0, low_excluded=True).check(factor)
    sized = {k.name: _POWERS[k.unit] for k in knobs.declared().values() if k.unit in _POWERS}
    changes = {name: getattr(knobs, name) * factor**power for name, power in sized.items()}
    return dataclasses.replace(knobs, **changes)
