"""Observations, put together from named blocks."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked

LARGEST = 1.0e6
"""No observation is further from 0 than this."""


class Block(NamedTuple):
    """`size` columns of a live array from `start` on, and the range that they are held to."""

    source: wp.array2d[float]
    start: int
    size: int
    low: float = -LARGEST
    high: float = LARGEST


def blocks_in(source: wp.array2d[float], sizes: Mapping[str, int]) -> dict[str, Block]:
    starts = np.cumsum([0, *sizes.values()]).tolist()
    return {name: Block(source, starts[k], size) for k, (name, size) in enumerate(sizes.items())}


@wp.kernel(enable_backward=False)
def _copy(
    first: int,
    mask: wp.array[int],
    source: wp.array2d[float],
    start: int,
    size: int,
    low: float,
    high: float,
    at: int,
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        for k in range(size):
            value = source[e, start + k]
            out[e, at + k] = wp.where(wp.isnan(value), 0.0, wp.clamp(value, low, high))


def _joined(blocks: Iterable[Block]) -> dict[int, Block]:
    """By their first column in the observation. Those that one launch can copy become one."""
    runs: dict[int, Block] = {}
    at = 0
    for block in blocks:
        last = runs.setdefault(at, block._replace(size=0))
        adjoins = last.source is block.source and last.start + last.size == block.start
        if adjoins and (last.low, last.high) == (block.low, block.high):
            runs[at] = last._replace(size=last.size + block.size)
        else:
            at += last.size
            runs[at] = block
    return runs


class Observation:
    """`values` is ``[num_envs, dim]``; `layout` names its columns; `low` and `high` bound them."""

    def __init__(self, blocks: Mapping[str, Block], names: Iterable[str]) -> None:
        chosen = {name: blocks[name] for name in names}
        sizes = [block.size for block in chosen.values()]
        starts = np.cumsum([0, *sizes]).tolist()
        some = next(iter(blocks.values())).source
        count, device = some.shape[0], some.device
        self.values: wp.array2d[float] = wp.zeros((count, starts[-1]), float, device)
        self.layout = MappingProxyType({n: slice(*starts[k : k + 2]) for k, n in enumerate(chosen)})
        self.low = np.array([b.low for b in chosen.values() for _ in range(b.size)], np.float32)
        self.high = np.array([b.high for b in chosen.values() for _ in range(b.size)], np.float32)
        self._jobs = [
            loaded_job(_copy, count, [None, *block, at, self.values], device)
            for at, block in _joined(chosen.values()).items()
        ]

    def gather(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        for job in self._jobs:
            run_masked(job, ctx, mask)
