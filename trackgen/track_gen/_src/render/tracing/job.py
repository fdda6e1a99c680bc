"""The tracer that suits a device."""

import math
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.render.buffers import Surface
from track_gen._src.render.tracing.plain import trace
from track_gen._src.render.tracing.tiles import SIDE, trace_tiles
from track_gen._src.runtime.shared.utility import loaded_job


def tracing_job(sight: Any, eyes: Any, surfaces: wp.array3d[Surface]) -> Job:
    """Fills `surfaces`. Its first argument is a mask of views."""
    views, height, _ = surfaces.shape
    args, device = [None, sight, eyes, surfaces], surfaces.device
    if device.is_cpu:
        return loaded_job(trace_tiles, views * math.ceil(height / SIDE), args, device)
    return loaded_job(trace, surfaces.size, args, device)
