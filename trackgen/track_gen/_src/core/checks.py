"""Argument checks whose errors name the argument, its value and what is allowed."""

import numbers
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import warp as wp

_NOT_CALLERS = ("track_gen.", "dataclasses")
_MOST_ELEMENTS, _ALWAYS_FREE = 2**31 - 1, 1 << 24


def check_count(name: str, value: object, least: int = 1) -> int:
    """`value` as an int of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer >= {least}; got {value!r:.60}")
    if int(value) < least:
        raise ValueError(f"{name} must be an integer >= {least}; got {value}")
    return int(value)


def check_flag(name: str, value: object) -> bool:
    """`value` as a bool. Text and arrays are refused, as nearly all of them would read as true."""
    if not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
        raise TypeError(f"{name} must be True or False; got {value!r:.60}")
    return bool(value)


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
    """The Warp device of that name. None is the CPU, as in a config, whatever Warp's default is."""
    if isinstance(device, wp.Device):
        return device
    try:
        return wp.get_device("cpu" if device is None else str(device))
    except (ValueError, RuntimeError):
        present = ", ".join(repr(entry.alias) for entry in wp.get_devices())
        raise ValueError(f"device must be one present here ({present}); got {device!r}") from None


def free_bytes(device: wp.Device) -> int:
    """How much more can be allocated on `device`."""
    if device.is_cuda:
        return device.free_memory
    free: int = psutil.virtual_memory().available
    try:  # a container's limit
        return min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return free


def check_free(what: str, size: int, device: wp.Device) -> None:
    """Refuse `size` bytes that the device lacks, before the system ends the process for them."""
    if size > (free := free_bytes(device)):
        raise ValueError(
            f"{what} needs {size / 1e9:,.1f} GB over all envs, "
            f"but {free / 1e9:,.1f} GB are free on {device}"
        )


def check_room(what: str, elements: int, size: int, device: wp.Device) -> None:
    """Refuse arrays of `elements` that kernels cannot index, or of `size` bytes in all."""
    if elements > _MOST_ELEMENTS:
        raise ValueError(f"{what} must give at most {_MOST_ELEMENTS:,} elements; got {elements:,}")
    if size > _ALWAYS_FREE:  # asking costs more than a small allocation
        check_free(what, size, device)


def warn_caller(message: str, category: type[Warning]) -> None:
    """Warn at the first line outside this library."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(_NOT_CALLERS):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)
