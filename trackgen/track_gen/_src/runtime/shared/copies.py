"""Copies and comparisons of whole rows between two batches, by many threads for each row."""

from collections.abc import Iterable
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job

Pairs = Iterable[tuple[Any, Any]]
"""An array of our batch, and the same array of the other."""
_WARP, _MOST_LANES, _MOST_THREADS = 32, 1024, 1 << 22


@wp.struct
class _Pair:
    ours: wp.array2d[int]
    theirs: wp.array2d[int]


@wp.kernel(enable_backward=False)
def _copy_rows(
    first: int, mask: wp.array[int], rows: wp.array[int], lanes: int, pairs: wp.array[_Pair]
) -> None:
    thread = first + wp.tid()
    e = thread // lanes
    if selected(mask, e):
        for p in range(pairs.shape[0]):
            pair = pairs[p]
            ours, theirs = pair.ours[e], pair.theirs[rows[e]]
            for k in range(thread % lanes, ours.shape[0], lanes):
                ours[k] = theirs[k]


@wp.kernel(enable_backward=False)
def _compare_rows(
    first: int,
    mask: wp.array[int],
    rows: wp.array[int],
    lanes: int,
    pairs: wp.array[_Pair],
    differs_out: wp.array[int],
) -> None:
    thread = first + wp.tid()
    e, bits = thread // lanes, int(0)
    if selected(mask, e):
        for p in range(pairs.shape[0]):
            pair = pairs[p]
            ours, theirs = pair.ours[e], pair.theirs[rows[e]]
            for k in range(thread % lanes, ours.shape[0], lanes):
                bits = bits | (ours[k] ^ theirs[k])
    if bits != 0:
        differs_out[e] = 1  # every writer stores the same value


def lanes_for(num_envs: int, words: int, device: wp.Device) -> int:
    """How many threads share a row. On a GPU, neighbours take neighbouring words."""
    if device.is_cpu:
        return 1
    return _WARP * max(min(words, _MOST_LANES, _MOST_THREADS // num_envs) // _WARP, 1)


def row_copy(pairs: Pairs, rows: wp.array[int], their_envs: int) -> Job:
    """A masked job that gives each env `e` of our batch the row `rows[e]` of the other."""
    return _job(_copy_rows, pairs, rows, their_envs)


def row_comparison(pairs: Pairs, rows: wp.array[int], their_envs: int, out: wp.array[int]) -> Job:
    """A masked job that sets `out[e]` if any bit differs from the row `rows[e]` of the other."""
    return _job(_compare_rows, pairs, rows, their_envs, out)


def _job(kernel: wp.Kernel, pairs: Pairs, rows: wp.array[int], their_envs: int, *out: Any) -> Job:
    count, device = len(rows), rows.device
    views = [
        (_words(ours, count), _words(theirs, their_envs)) for ours, theirs in pairs if ours.size
    ]
    assert all(ours.shape[1] == theirs.shape[1] for ours, theirs in views)
    table: Any = wp.array([filled(_Pair, ours=a, theirs=b) for a, b in views], _Pair, device=device)
    table.owners = views  # it holds bare pointers
    lanes = lanes_for(count, max(ours.shape[1] for ours, _ in views), device)
    return loaded_job(kernel, count * lanes, [None, rows, lanes, table, *out], device)


def _words(array: wp.array[Any], rows: int) -> Any:
    return view_of(array, int, (rows, len(array) * array.strides[0] // 4 // rows))
