"""The form of a pass that suits a device."""

import math
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.render.buffers import Surface
from track_gen._src.render.tracing.plain import trace
from track_gen._src.render.tracing.tiles import SIDE, trace_tiles
from track_gen._src.runtime.shared.utility import loaded_job


def pixel_job(plain: wp.Kernel, tiled: wp.Kernel, image: wp.array3d[Any], *args: Any) -> Job:
    """A pass over the pixels of `image`, whose first argument is a mask of views.

    A GPU runs `plain` for each pixel, and a CPU runs `tiled` for each row of tiles.
    """
    (views, height, _), device = image.shape, image.device
    if device.is_cpu:
        return loaded_job(tiled, views * math.ceil(height / SIDE), [None, *args], device)
    return loaded_job(plain, image.size, [None, *args], device)


def tracing_job(sight: Any, eyes: Any, surfaces: wp.array3d[Surface]) -> Job:
    return pixel_job(trace, trace_tiles, surfaces, sight, eyes, surfaces)
