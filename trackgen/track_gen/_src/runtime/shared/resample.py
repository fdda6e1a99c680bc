"""Equal steps along a line in space, for props and checkpoints."""

import math

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.results import HasBand, Layout
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.shared.records import check_size

_HEADROOM = 1.5


@wp.struct
class Walk:
    """`count` stops, `step` apart. The latest is `fraction` of the way along `segment`."""

    count: int
    truncated: int
    open: bool
    step: wp.float64
    segment: int
    fraction: float
    # Doubles, so that the last stop of a long lap is as exact as the first.
    behind: wp.float64


@wp.func
def _span(points: wp.array[wp.vec3], n: int, i: int) -> wp.float64:
    return wp.float64(wp.length(points[after(i, n)] - points[i]))


@wp.func
def start_walk(
    points: wp.array[wp.vec3], n: int, spacing: float, capacity: int, open: bool = False
) -> Walk:
    """Snap `spacing` so that a loop closes, or that an `open` line has a stop at each end.

    A line without a length gets no stops.
    """
    perimeter = wp.float64(0.0)
    for i in range(n - int(open)):
        perimeter += _span(points, n, i)
    walk = Walk()
    walk.open = open
    walk.step = wp.float64(wp.nan)
    if perimeter > wp.float64(0.0) and wp.isfinite(perimeter):
        wanted = wp.round(float(perimeter) / spacing) + float(int(open))
        walk.count = int(wp.clamp(wanted, 3.0, float(capacity)))
        walk.truncated = wp.where(wanted > float(capacity), 1, 0)
        walk.step = perimeter / wp.float64(walk.count - int(open))
    return walk


@wp.func
def walk_to(walk: Walk, points: wp.array[wp.vec3], n: int, stop: int) -> Walk:
    """Go on to a later stop."""
    goal = wp.float64(stop) * walk.step
    segment, behind = int(walk.segment), wp.float64(walk.behind)
    span = _span(points, n, segment)
    while behind + span <= goal and segment < n - 1 - int(walk.open):
        behind += span
        segment += 1
        span = _span(points, n, segment)
    moved = Walk()
    moved.count = walk.count
    moved.truncated = walk.truncated
    moved.open = walk.open
    moved.step = walk.step
    moved.segment = segment
    moved.behind = behind
    moved.fraction = wp.where(span > wp.float64(0.0), float((goal - behind) / span), 0.0)
    if walk.open and stop == walk.count - 1:
        moved.segment = n - 2
        moved.fraction = 1.0
    return moved


@wp.func
def point_at(points: wp.array[wp.vec3], n: int, walk: Walk) -> wp.vec3:
    a = points[walk.segment]
    return a + (points[after(walk.segment, n)] - a) * walk.fraction


_SLOT_BYTES = {"max_checkpoints": 56, "max_props": 28, "max_cones": 224}


def slots_for(length: float, spacing: float) -> int:
    return max(3, math.ceil(length / spacing))


def capacity_for(
    name: str, given: int | None, track: HasBand, line: str, layout: Layout, spacing: float
) -> int:
    """`given`, or else room for the longest valid `line` in the batch and half as much again."""
    if given is None:
        points = getattr(track, line).numpy().reshape(layout.num_envs, layout.stride, 3)
        counts = usable_counts(track, layout)
        loops = (row[:n].astype(float) for row, n in zip(points, counts, strict=True) if n)
        lengths = (np.linalg.norm(loop - np.roll(loop, 1, 0), axis=1).sum() for loop in loops)
        longest = max((float(length) for length in lengths if np.isfinite(length)), default=0.0)
        if not longest:
            raise ValueError(f"{name} cannot be derived, as no env has a valid track: pass it")
        given = slots_for(_HEADROOM * longest, spacing)
    capacity = check_count(name, given, 3)
    what, slots = f"{name}={capacity} (spacing {spacing:g})", layout.num_envs * capacity
    check_size(what, slots)
    check_free(what, slots * _SLOT_BYTES[name], layout.device)
    return capacity


def usable_counts(track: HasBand, layout: Layout) -> list[int]:
    """Each env's number of points, read back; 0 without a valid loop."""
    count = np.minimum(track.count.numpy(), layout.stride)
    valid = getattr(track, "valid", None)
    usable = (count >= 3) & (True if valid is None else valid.numpy() != 0)
    return [int(n) for n in np.where(usable, count, 0)]
