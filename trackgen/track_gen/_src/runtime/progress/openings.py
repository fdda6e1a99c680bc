"""Whether a step goes through a checkpoint."""

import warp as wp

from track_gen._src.geometry.gates import (
    UNBOUNDED,
    Opening,
    in_line,
    opening_between,
    passage,
    seen_from,
)
from track_gen._src.geometry.planar import plan
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.runtime.shared.records import OnDevice


@wp.func
def opening_of(ring: OnDevice[CheckpointSet], slot: int) -> Opening:
    return opening_between(
        ring.left[slot], ring.right[slot], ring.tangent[slot], ring.up_half[slot]
    )


@wp.func
def in_reach(ring: OnDevice[CheckpointSet], slot: int, point: wp.vec3, step: float) -> bool:
    """A cheap test that fails only if no step of that length from `point` can cross."""
    height = wp.where(ring.up_half[slot] > UNBOUNDED, 0.0, ring.up_half[slot])
    bar, offset = plan(ring.right[slot] - ring.left[slot]), plan(point - ring.left[slot])
    reach = step + 0.51 * (wp.abs(bar.x) + wp.abs(bar.y)) + height
    return wp.length_sq(offset - 0.5 * bar) <= reach * reach


@wp.func
def crossing(opening: Opening, start: wp.vec3, end: wp.vec3) -> tuple[int, float]:
    """1 for forwards, -1 for backwards or 0 for a miss, and the share of the step until then."""
    was, now = seen_from(opening, start), seen_from(opening, end)
    return passage(was, now, opening.width, opening.half_height)


@wp.func
def stands_at(opening: Opening, point: wp.vec3, low: float, high: float, slack: float) -> bool:
    """Whether `point` is in line with the opening, from `low` to `high` widths past it."""
    local = seen_from(opening, point)
    near = local.x >= low * opening.width and local.x <= high * opening.width
    return near and in_line(local, opening.width, opening.half_height, slack)
