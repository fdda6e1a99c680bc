"""Racing lines that came in a file with their tracks, so that no reset need solve them."""

from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import Track
from track_gen._src.core.structs import filled
from track_gen._src.runtime.raceline.road.solver import UnsolvedLines
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked

_ROUNDING = 1.0e-4  # of a limit


@wp.struct
class _Stored:
    dealt: wp.array[int]
    count: wp.array2d[int]
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    limits: wp.array2d[float]


@wp.struct
class _Asked:
    count: wp.array[int]
    generation: wp.array[int]
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    limits: wp.array2d[float]
    boxes: wp.array3d[float]


@wp.func
def _fits(stored: _Stored, asked: _Asked, e: int) -> bool:
    row, count = stored.dealt[e], asked.count[e]
    if not wp.isnan(asked.boxes[e, 0, 0]) or count != stored.count[row, 0]:
        return False
    for k in range(asked.limits.shape[1]):
        if not wp.abs(asked.limits[e, k] - stored.limits[row, k]) <= _ROUNDING * asked.limits[e, k]:
            return False
    for i in range(count):
        inner, outer = asked.inner[e, i], asked.outer[e, i]
        if not (inner == stored.inner[e, i] and outer == stored.outer[e, i]):
            return False
    return True


@wp.kernel(enable_backward=False)
def _sort_out(
    first: int,
    mask: wp.array[int],
    stored: _Stored,
    asked: _Asked,
    found_out: wp.array[int],
    missed_out: wp.array[int],
    generation_out: wp.array[int],
    in_use_out: wp.array[int],
) -> None:
    e = first + wp.tid()
    found_out[e] = 0
    missed_out[e] = 0
    if selected(mask, e):
        if _fits(stored, asked, e):
            found_out[e] = 1
            generation_out[e] = asked.generation[e]
        else:
            missed_out[e] = 1
        in_use_out[e] = found_out[e]


class StoredLines:
    """Serves an env whose road and limits are those of the file, and which has no obstacle."""

    def __init__(
        self, pool: Any, solver: UnsolvedLines, boxes: wp.array3d[float], in_use: wp.array[int]
    ) -> None:
        track: Track = pool.result
        count, device, line = pool.layout.num_envs, pool.layout.device, solver.result
        borders = {name: wp.clone(track.inner) for name in ("inner", "outer")}
        self._fetch_borders = pool.tracks.copy_of_points(borders, pool.dealt)
        stored = filled(
            _Stored,
            dealt=pool.dealt,
            count=pool.tracks.arrays["count"],
            inner=borders["inner"].reshape((count, -1)),
            outer=borders["outer"].reshape((count, -1)),
            limits=pool.lines.arrays["limits"],
        )
        asked = filled(
            _Asked,
            count=track.count,
            generation=track.generation,
            inner=track.inner.reshape((count, -1)),
            outer=track.outer.reshape((count, -1)),
            limits=solver.limits_of_envs,
            boxes=boxes,
        )
        self._found: wp.array[int] = wp.zeros(count, int, device)
        self._missed: wp.array[int] = wp.zeros(count, int, device)
        args = [None, stored, asked, self._found, self._missed, line.generation, in_use]
        self._sort_out = loaded_job(_sort_out, count, args, device)
        self._copies = pool.lines.copies(line, pool.dealt)

    def take(self, ctx: LaunchContext, mask: wp.array[int]) -> wp.array[int]:
        """Serve the envs in `mask` that it can, and return the mask of the others."""
        self._fetch_borders(ctx, mask)
        run_masked(self._sort_out, ctx, mask)
        for copy in self._copies:
            copy(ctx, self._found)
        return self._missed
