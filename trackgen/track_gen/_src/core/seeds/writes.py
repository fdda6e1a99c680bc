"""Checked writes to arrays of seeds."""

import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture

Integers = wp.array[int] | npt.NDArray[Any] | Sequence[int]
Seeds = int | Integers

_LEAST_SEED, _MOST_SEED = -(2**31), 2**32 - 1


@wp.kernel(enable_backward=False)
def _write(
    base: int,
    seeds: wp.array[int],
    ids: wp.array[int],
    seeds_out: wp.array[int],
    epoch_out: wp.array[int],
    states_out: wp.array[wp.uint32],
) -> None:
    j = wp.tid()
    e = j
    if ids.shape[0] > 0:
        e = ids[j]
    if e < 0 or e >= seeds_out.shape[0]:
        return
    seed = int(wp.uint32(base) + wp.uint32(e))
    if seeds.shape[0] > 0:
        seed = seeds[j]
    seeds_out[e] = seed
    if epoch_out.shape[0] > 0:
        epoch_out[e] = 0
    if states_out.shape[0] > 0:
        states_out[e] = wp.rand_init(seed)


def write_seeds(
    seeds: Seeds,
    ids: Integers | None,
    target: wp.array[int],
    *,
    epoch: wp.array[int] | None = None,
    states: wp.array[wp.uint32] | None = None,
) -> None:
    """Give env `ids[j]` the seed `seeds[j]`, or for an integer `seeds + ids[j]`."""
    index = env_ids(ids, target.shape[0], target.device)
    size = target.shape[0] if index is None else index.shape[0]
    base, array = 0, None
    if isinstance(seeds, numbers.Integral):
        base = int(_from_host("seeds", [seeds], _LEAST_SEED, _MOST_SEED)[0])
    else:
        array = _on_device("seeds", seeds, _LEAST_SEED, _MOST_SEED, target.device)
        check_array("seeds", array, wp.int32, size, target.device)
    ctx = LaunchContext.for_call(target.device)
    ctx.launch(_write, size, [base, array, index], [target, epoch, states])


def env_ids(ids: Integers | None, num_envs: int, device: wp.Device) -> wp.array[int] | None:
    """`ids` as an int32 array. Kernels skip bad ids in a CUDA array, which is not read back."""
    if ids is None:
        return None
    array = _on_device("ids", ids, 0, num_envs - 1, device)
    check_array("ids", array, wp.int32, array.shape[0], device)
    if device.is_cpu and not device.is_capturing:
        _from_host("ids", array.numpy(), 0, num_envs - 1)
    return array


def _on_device(
    name: str, values: object, least: int, most: int, device: wp.Device
) -> wp.array[int]:
    if isinstance(values, wp.array):
        return values
    # A graph would keep only the address of the host's copy, and read it after it is freed.
    refuse_capture(device, f"copying {name} from the host, instead of a wp.array,")
    return wp.array(_from_host(name, values, least, most), dtype=wp.int32, device=device)


def _from_host(name: str, values: object, least: int, most: int) -> npt.NDArray[np.int32]:
    array = np.asarray(values)
    huge = array.dtype == object and all(isinstance(value, int) for value in array.flat)
    if array.ndim != 1 or not (array.dtype.kind in "iu" or huge or array.size == 0):
        raise TypeError(f"{name} must be integers; got {values!r:.60}")
    if (outside := array[(array < least) | (array > most)]).size:
        raise ValueError(f"{name} must lie between {least} and {most}; got {outside[0]}")
    return array.astype(np.int64).astype(np.int32)
