"""Users' camera poses, from wherever they are into `Eyes`."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import CaptureError, LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.render.buffers import Eyes
from track_gen._src.render.poses import finite_rows, unit_rows
from track_gen._src.runtime.shared.arrays import is_on_gpu, write


@wp.kernel(enable_backward=False)
def _normalize(first: int, orientations: wp.array[wp.quat]) -> None:
    """Nothing can raise on the device, so what is no rotation at all counts as none."""
    view = first + wp.tid()
    size = wp.length(orientations[view])
    is_sound = size > 0.0 and size < wp.inf
    orientations[view] = wp.where(is_sound, orientations[view] * (1.0 / size), wp.quat_identity())


class Placing:
    """Checks both arrays before it writes either."""

    def __init__(self, eyes: Eyes) -> None:
        turns = eyes.orientations
        self._targets = {"positions": eyes.positions.view(float), "orientations": turns.view(float)}
        self._normalize = Job(_normalize, len(turns), [turns], turns.device)

    def __call__(self, positions: Any, orientations: Any, ctx: LaunchContext) -> None:
        given = zip(self._targets, (positions, orientations), strict=True)
        sources = {name: self._checked(name, source, ctx) for name, source in given}
        for name, source in sources.items():
            write(name, self._targets[name], source, ctx)
        if isinstance(sources["orientations"], wp.array):
            self._normalize(ctx)

    def _checked(self, name: str, source: Any, ctx: LaunchContext) -> Any:
        shape = views, size = self._targets[name].shape
        source = source.detach() if hasattr(source, "detach") else source
        if not isinstance(source, wp.array) and is_on_gpu(source):
            source = wp.from_dlpack(source)
        if isinstance(source, wp.array):
            floats = source.view(float) if source.dtype in (wp.vec3, wp.quat) else source
            if floats.shape != shape or floats.dtype != wp.float32:
                raise ValueError(
                    f"{name} must be {list(shape)} float32 numbers; "
                    f"got a {list(source.shape)} {source.dtype.__name__} array"
                )
            return floats
        if ctx.capturing:
            raise CaptureError(f"{name} must be a wp.array while a graph is being recorded")
        if hasattr(source, "__dlpack__") and not hasattr(source, "__array__"):
            source = np.from_dlpack(source)
        rows = finite_rows(name, source, size) if name == "positions" else unit_rows(source)
        if len(rows) not in (1, views):
            raise ValueError(
                f"{name} must have a row for each of the {views} views, or one for all; "
                f"got {len(rows)}"
            )
        return np.broadcast_to(rows, shape)
