"""Argument checks whose errors name the argument, its value and what is allowed."""

import numbers
import sys
import warnings
from typing import Any

import warp as wp

_NOT_CALLERS = ("track_gen.", "dataclasses")


def check_count(name: str, value: object, least: int = 1) -> int:
    """`value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer >= {least}; got {value!r:.60}")
    if int(value) < least:
        raise ValueError(f"{name} must be an integer >= {least}; got {value}")
    return int(value)


def check_array(name: str, array: object, dtype: Any, size: int, device: wp.Device) -> None:
    """Refuse anything that a kernel could read past the end of, or misread."""
    if not isinstance(array, wp.array):
        found = type(array).__name__
    elif (
        array.shape == (size,)
        and wp.types.types_equal(array.dtype, dtype)
        and array.device == device
        and array.is_contiguous
    ):
        return
    else:
        strided = "" if array.is_contiguous else "strided "
        found = f"a {strided}{list(array.shape)} {array.dtype.__name__} array on {array.device}"
    wanted = f"a contiguous [{size}] {dtype.__name__} wp.array on {device}"
    raise ValueError(f"{name} must be {wanted}; got {found}")


def get_device(device: object) -> wp.Device:
    """The Warp device of that name."""
    if isinstance(device, wp.Device):
        return device
    try:
        return wp.get_device(None if device is None else str(device))
    except (ValueError, RuntimeError):
        present = ", ".join(repr(entry.alias) for entry in wp.get_devices())
        raise ValueError(f"device must be one present here ({present}); got {device!r}") from None


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the first line outside this library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_NOT_CALLERS):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
