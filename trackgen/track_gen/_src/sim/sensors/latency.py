"""Readings that reach the policy some steps after they were taken."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_room
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked

_RUN = 512  # bytes for each thread
_HOLD, _BEGIN, _RECALL = range(3)


@wp.kernel(enable_backward=False)
def _hold_back(
    first: int,
    mask: wp.array[int],
    what: int,
    rows: wp.array[int],
    parameters: wp.array2d[float],
    column: int,
    dt: float,
    past: wp.array3d[wp.uint8],
    live: wp.array2d[wp.uint8],
) -> None:
    """`past` is `[e, age, byte]`, and `rows` has the env of each `e`."""
    item, runs = first + wp.tid(), (live.shape[1] + _RUN - 1) // _RUN
    e, start = item // runs, (item % runs) * _RUN
    if not selected(mask, rows[e]):
        return
    end, oldest, late = wp.min(start + _RUN, live.shape[1]), past.shape[1] - 1, int(0)
    if what != _RECALL:
        late = wp.min(int(parameters[rows[e], column] / dt + 0.5), oldest)
        for age in range(oldest, -1, -1):
            source, target = live[e], past[e, age]
            if age > 0 and what == _HOLD:
                source = past[e, age - 1]
            for k in range(start, end):
                target[k] = source[k]
    for k in range(start, end):
        live[e, k] = past[e, late, k]


class Latency:
    """Replaces what is in `arrays` with what was there a whole number of steps ago.

    Args:
        arrays: Each has a row for each env, unless `rows` lists its envs under the same name.
        seconds: A table with a row for each env, and the column that holds its latency.
    """

    def __init__(
        self,
        arrays: Mapping[str, Any],
        rows: Mapping[str, wp.array[int]],
        seconds: tuple[wp.array2d[float], int],
        longest: float,
        dt: float,
    ) -> None:
        device = seconds[0].device
        everyone: Any = wp.array(np.arange(seconds[0].shape[0]), int, device=device)
        if (ages := math.floor(longest / dt + 0.5001) + 1) == 1:
            raise ValueError(
                f"sensor_latency is rounded to whole steps, so it must be 0 or reach half of "
                f"dt={dt:g}; got {longest:g}"
            )
        self.past: dict[str, Any] = {}
        self._jobs = {}
        for name, array in arrays.items():
            count, width = array.shape[0], array.strides[0]
            size = count * ages * width
            check_room(f"sensor_latency={longest:g} at dt={dt:g}", size, size, device)
            self.past[name] = past = wp.zeros((count, ages, width), wp.uint8, device)
            live = view_of(array, wp.uint8, (count, width))
            args = [None, _HOLD, rows.get(name, everyone), *seconds, dt, past, live]
            self._jobs[name] = loaded_job(_hold_back, count * -(-width // _RUN), args, device)

    def before_step(self, ctx: LaunchContext) -> None:
        """Optical flow compares each frame with the true depth of the one before."""
        for name in self._jobs:
            if name.endswith("depth") and name.removesuffix("depth") + "flow" in self._jobs:
                self._run(name, _RECALL, ctx, None)

    def after_step(self, ctx: LaunchContext) -> None:
        for name in self._jobs:
            self._run(name, _HOLD, ctx, None)

    def after_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """An episode's first reading stands in for those before it."""
        for name in self._jobs:
            self._run(name, _BEGIN, ctx, mask)

    def _run(self, name: str, what: int, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self._jobs[name].set_arg(1, what)
        run_masked(self._jobs[name], ctx, mask)
