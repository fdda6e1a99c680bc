"""Whether a step goes through a checkpoint."""

import warp as wp

from track_gen._src.geometry.planar import plan, raised
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.runtime.shared.records import OnDevice

_UNBOUNDED = 1e29


@wp.struct
class Opening:
    middle: wp.vec3
    forward: wp.vec3
    side: wp.vec3
    width: float
    up_half: float


@wp.func
def opening_of(ring: OnDevice[CheckpointSet], slot: int) -> Opening:
    """The plane holds both ends, whatever the tangent: so a road's leaves no gap at a border.

    It is upright where there is no ceiling, so that the agent's height does not matter.
    """
    bar = ring.right[slot] - ring.left[slot]
    tangent = ring.tangent[slot]
    opening = Opening()
    opening.middle = ring.left[slot] + 0.5 * bar
    opening.up_half = ring.up_half[slot]
    if opening.up_half > _UNBOUNDED:
        bar, tangent = raised(plan(bar), 0.0), raised(plan(tangent), 0.0)
    opening.width = wp.length(bar)
    opening.side = wp.normalize(bar)
    opening.forward = wp.normalize(tangent - opening.side * wp.dot(tangent, opening.side))
    return opening


@wp.func
def in_reach(ring: OnDevice[CheckpointSet], slot: int, point: wp.vec3, step: float) -> bool:
    """A cheap test that fails only if no step of that length from `point` can cross."""
    height = wp.where(ring.up_half[slot] > _UNBOUNDED, 0.0, ring.up_half[slot])
    bar, offset = plan(ring.right[slot] - ring.left[slot]), plan(point - ring.left[slot])
    reach = step + 0.51 * (wp.abs(bar.x) + wp.abs(bar.y)) + height
    return wp.length_sq(offset - 0.5 * bar) <= reach * reach


@wp.func
def past(opening: Opening, point: wp.vec3) -> float:
    """The signed distance from the plane.

    Products of floats are exact as doubles, so however the compiler fuses them, a point is on the
    same side at the end of one step as at the start of the next.
    """
    offset, total = point - opening.middle, wp.float64(0.0)
    for axis in range(3):
        total += wp.float64(offset[axis]) * wp.float64(opening.forward[axis])
    return float(total)


@wp.func
def within(opening: Opening, offset: wp.vec3, slack: float) -> bool:
    """Whether `offset` from the middle is in line with the opening, widened by a share `slack`."""
    up = wp.cross(opening.forward, opening.side)
    return (
        opening.width > 0.0
        and wp.abs(wp.dot(offset, opening.side)) <= 0.5 * opening.width * (1.0 + slack)
        and wp.abs(wp.dot(offset, up)) <= opening.up_half * (1.0 + slack)
    )


@wp.func
def crossing(opening: Opening, start: wp.vec3, end: wp.vec3) -> tuple[int, float]:
    """1 for forwards, -1 for backwards or 0 for a miss, and the share of the step until then."""
    was, now = past(opening, start), past(opening, end)
    forwards = was < 0.0 and now >= 0.0
    if forwards or (was > 0.0 and now <= 0.0):
        when = was / (was - now)
        if within(opening, start - opening.middle + (end - start) * when, 1.0e-5):
            return wp.where(forwards, 1, -1), when
    return 0, 0.0


@wp.func
def stands_at(opening: Opening, point: wp.vec3, low: float, high: float, slack: float) -> bool:
    """Whether `point` is in line with the opening, from `low` to `high` widths past it."""
    distance = past(opening, point)
    near = distance >= low * opening.width and distance <= high * opening.width
    return near and within(opening, point - opening.middle, slack)
