"""A group of knobs as kernels see it: one Warp struct for each env."""

import math
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import numpy as np
import warp as wp

from track_gen._src.core.knobs.group import KnobGroup
from track_gen._src.core.knobs.knob import Knob

_FIELD_TYPES = {"float": float, "int": int, "bool": int, "choice": int, "range": wp.vec2}
_FIELD_TYPES["color"] = wp.vec3
_LENGTHS = {"range": 2, "color": 3}
_structs: dict[type, Any] = {}


def device_knobs(group: type[KnobGroup]) -> list[Knob]:
    """The knobs that the group's struct holds, in its order."""
    return [k for k in group.declared().values() if k.kind in _FIELD_TYPES]


def struct_of(group: type[KnobGroup]) -> Any:
    if group in _structs:
        return _structs[group]
    fields = {entry.name: _FIELD_TYPES[entry.kind] for entry in device_knobs(group)}
    members = {"__annotations__": fields, "__module__": group.__module__}
    _structs[group] = wp.struct(type(f"{group.__name__}Values", (), members))
    return _structs[group]


def words_of(entry: Knob, value: Any) -> list[int]:
    """The 32-bit words of a checked value. None is NaN among floats and -1 among integers."""
    if entry.kind == "choice":
        return [-1 if value is None else entry.choices.index(value)]
    if entry.kind in ("int", "bool"):
        return [-1 if value is None else int(value)]
    reals = np.broadcast_to(math.nan if value is None else value, _LENGTHS.get(entry.kind, 1))
    return list(reals.astype(np.float32).view(np.int32).tolist())


if TYPE_CHECKING:
    T = TypeVar("T")
    Values = Annotated[T, "on the device"]
    KnobArray = wp.array[T]
else:

    class Values:
        """`Values[MyKnobs]` annotates one env's knobs in a `wp.func`.

        A bool arrives as 0 or 1, a choice as its index, a range as a `wp.vec2`, and a colour
        as a `wp.vec3`.
        """

        def __class_getitem__(cls, group):
            return struct_of(group)

    class KnobArray:
        """`KnobArray[MyKnobs]` annotates a kernel argument with every env's `Values`."""

        def __class_getitem__(cls, group):
            return wp.array[struct_of(group)]
