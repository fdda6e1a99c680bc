"""Callers' arrays, from Warp, NumPy or any DLPack producer, as kernels need them."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import CaptureError, LaunchContext

_DLPACK_CUDA = 2


def write(name: str, target: Any, source: Any, ctx: LaunchContext) -> None:
    """Copy `source` into the float32 or int32 array `target`, which has the same shape."""
    if source is target:
        return
    if hasattr(source, "detach"):  # a tensor that is part of a gradient cannot be exported
        source = source.detach()
    if not isinstance(source, wp.array) and is_on_gpu(source):
        source = wp.from_dlpack(source)
    if isinstance(source, wp.array):
        if source.shape != target.shape or source.dtype != target.dtype:
            wanted, got = (f"{list(a.shape)} {a.dtype.__name__}" for a in (target, source))
            raise ValueError(f"{name} must be a {wanted} array; got a {got} one")
        ctx.copy(target, source)
        return
    if ctx.capturing:
        raise CaptureError(f"{name} must be a wp.array while a graph is being recorded")
    try:
        host = np.asarray(source)
    except ValueError:  # ragged
        host = np.asarray(None)
    if host.shape != target.shape or host.dtype.kind not in "biuf":
        got = f"shape {list(host.shape)}" if host.dtype.kind in "biuf" else f"{source!r:.60}"
        raise ValueError(f"{name} must be numbers of shape {list(target.shape)}; got {got}")
    if not np.isfinite(host).all():
        where = np.argwhere(~np.isfinite(host))[0]
        raise ValueError(f"{name} must be finite; got {host[tuple(where)]} at {where.tolist()}")
    host = host != 0 if target.dtype == wp.int32 else host
    if target.device.is_cpu:
        target.numpy()[...] = host
    else:
        ctx.copy(target, wp.array(host, dtype=target.dtype, device="cpu"))


def is_on_gpu(source: Any) -> bool:
    return hasattr(source, "__dlpack_device__") and source.__dlpack_device__()[0] == _DLPACK_CUDA


class Masks:
    """Takes a mask as an int32 ``wp.array``, which is read in place, or as host booleans."""

    def __init__(self, num_envs: int, device: wp.Device) -> None:
        self._staged: wp.array[int] = wp.zeros(num_envs, int, device)

    def __call__(self, mask: Any, ctx: LaunchContext) -> wp.array[int] | None:
        if isinstance(mask, wp.array):
            check_array("mask", mask, wp.int32, self._staged.shape[0], self._staged.device)
            return mask
        if mask is None:
            return None
        write("mask", self._staged, mask, ctx)
        return self._staged

    def on_host(self, mask: Any) -> Any:
        """The indices of the envs in `mask`."""
        staged = self(mask, LaunchContext.for_call(self._staged.device))
        return np.arange(len(self._staged)) if staged is None else np.flatnonzero(staged.numpy())
