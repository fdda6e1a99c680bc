"""The one file that relies on what Warp does not document. A test notices when that changes."""

import functools
import threading
from typing import Any

import warp as wp

ALLOCATING_METHODS = ("_init_new", "_init_from_data")
"""The methods of `wp.array` that every allocation goes through."""

STREAM_LOCK = threading.RLock()
"""Held by the thread that reads or switches Warp's current CUDA stream, which all threads share."""


def _make_numpy_take_turns() -> None:
    """Warp's `numpy()` switches to the null stream and back, without a lock.

    If two threads overlap in it, the later one "restores" the null stream, and that then stays
    current. The callers include the user's own threads, so the lock has to go into the method.
    """
    unlocked = wp.array.numpy

    @functools.wraps(unlocked)
    def numpy(array: wp.array[Any], **options: Any) -> Any:
        if array.device.is_cpu:
            return unlocked(array, **options)
        with STREAM_LOCK:
            return unlocked(array, **options)

    wp.array.numpy = numpy  # type: ignore[method-assign, assignment]


_make_numpy_take_turns()


def is_loaded(module: wp.Module, device: wp.Device) -> bool:
    """Whether the module's kernels are ready to launch on `device`."""
    return any(loaded.device == device for loaded in list(module.execs.values()))


def open_captures(device: wp.Device) -> dict[wp.Stream, wp.Graph]:
    """The graphs that Warp is recording on a CUDA device, by their stream."""
    captures: dict[wp.Stream, wp.Graph] = device.captures
    return captures


def view_of(
    owner: wp.array[Any] | wp.array2d[Any],
    dtype: Any,
    shape: int | tuple[int, ...],
    strides: tuple[int, ...] | None = None,
    offset: int = 0,
) -> Any:
    """An array on `owner`'s memory, which it keeps alive. `strides` and `offset` are in bytes."""
    view: wp.array[Any] = wp.array(
        ptr=owner.ptr + offset, dtype=dtype, shape=shape, strides=strides, device=owner.device
    )
    vars(view)["_ref"] = owner
    return view


def member_names(struct: Any) -> tuple[str, ...]:
    """The members of a `wp.struct`, in order."""
    return tuple(struct.vars)
