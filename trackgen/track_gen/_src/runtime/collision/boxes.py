"""Oriented boxes in the plane, and what the checkers that take them have in common."""

from dataclasses import dataclass
from typing import TypeVar

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.geometry.planar import (
    cross2,
    left_of,
    plan,
    segment_distance_sq,
    segment_fraction,
)
from track_gen._src.geometry.tree import greater, lesser, origin_gap_sq
from track_gen._src.runtime.collision.sweeps import Sweep, Sweeping
from track_gen._src.runtime.shared.records import OnDevice, Record, check_size, per_slot

R = TypeVar("R")
INNER, OUTER = 0, 1


@dataclass(eq=False)
class BoxContact(Record):
    """Each box against its road, in ``[num_envs * max_boxes]`` arrays.

    Where there is nothing to measure, the floats are NaN and `boundary` is -1. `oob` is then 0 for
    a NaN position, and 1 for an env without a valid track or a box that is not finite.
    """

    oob: wp.array[int] = per_slot(wp.int32, 0)
    """`[num_envs * max_boxes]`: 1 unless the whole box is on the road."""
    distance: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * max_boxes]`, in metres: the clearance from the borders.

    If negative, it is how far off the road the worst corner is. A border that cuts the box between
    its corners gives 0 with `"segments"`. With `"sdf"` it is the lowest value of the field on the
    outline or at the centre, and negative exactly if `oob`.
    """
    nearest: wp.array[wp.vec2f] = per_slot(wp.vec2f)
    """`[num_envs * max_boxes]`, in metres in the world's xy: the closest point of a border.

    With `"sdf"` it is the one closest to the box's point of lowest `distance`.
    """
    normal: wp.array[wp.vec2f] = per_slot(wp.vec2f)
    """`[num_envs * max_boxes]`, a unit vector in the world's xy: from `nearest` into the road."""
    boundary: wp.array[int] = per_slot(wp.int32, -1)
    """`[num_envs * max_boxes]`: 0 if that is on the inner border, and 1 on the outer."""


@dataclass(eq=False)
class SweptBoxContact(Sweep, BoxContact):
    """The result with ``swept=True``."""


class BoxChecker(Sweeping[R]):
    """A checker of `max_boxes` boxes in each env."""

    def _take_boxes(self, max_boxes: int) -> None:
        self._max_boxes = check_count("max_boxes", max_boxes)
        check_size("max_boxes", self._num_envs * self._max_boxes)
        self._inputs = self._new_inputs(
            self._max_boxes, position=wp.vec3f, orientation=wp.quatf, half_extents=wp.vec2f
        )

    def bind_inputs(
        self,
        position: wp.array[wp.vec3f],
        orientation: wp.array[wp.quatf],
        half_extents: wp.array[wp.vec2f],
    ) -> None:
        """Have every later ``query()`` read these ``[num_envs * max_boxes]`` arrays in place."""
        self._inputs.bind(position, orientation, half_extents)


@wp.struct
class Box:
    centre: wp.vec2
    axis: wp.vec2
    half: wp.vec2


@wp.func
def make_box(position: wp.vec3, q: wp.quat, half_extents: wp.vec2) -> Box:
    """Keeps only the yaw of `q`, which need not be a unit quaternion."""
    nose = wp.vec2(q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z, 2.0 * (q.x * q.y + q.w * q.z))
    size = wp.length(nose)
    box = Box()
    box.centre = plan(position)
    box.axis = wp.where(size == 0.0, wp.vec2(1.0, 0.0), nose / size)
    box.half = wp.abs(half_extents)
    return box


@wp.func
def is_finite(box: Box) -> bool:
    return wp.isfinite(box.centre) and wp.isfinite(box.axis) and wp.isfinite(box.half)


@wp.func
def to_local(box: Box, point: wp.vec2) -> wp.vec2:
    offset = point - box.centre
    return wp.vec2(wp.dot(box.axis, offset), cross2(box.axis, offset))


@wp.func
def turned(box: Box, local: wp.vec2) -> wp.vec2:
    return box.axis * local.x + left_of(box.axis) * local.y


@wp.func
def corner_offset(box: Box, k: int) -> wp.vec2:
    """From the centre to corner `k`, going round."""
    x = wp.where(((k + 1) & 2) == 0, box.half.x, -box.half.x)
    return turned(box, wp.vec2(x, wp.where((k & 2) == 0, box.half.y, -box.half.y)))


@wp.func
def outside_sq(box: Box, local: wp.vec2) -> float:
    x, y = wp.abs(local.x) - box.half.x, wp.abs(local.y) - box.half.y
    return wp.length_sq(wp.vec2(greater(x, 0.0), greater(y, 0.0)))


@wp.func
def _separation(box: Box, a: wp.vec2, b: wp.vec2) -> float:
    """Positive if some axis separates the box from the segment between two local points."""
    span = wp.abs(b - a)
    apart = wp.abs(a + b) - span - 2.0 * box.half
    across = wp.abs(cross2(b - a, a)) - span.y * box.half.x - span.x * box.half.y
    return greater(across, greater(apart.x, apart.y))


@wp.func
def _facing_corner(box: Box, a: wp.vec2, b: wp.vec2) -> wp.vec2:
    """The only corner that can be closest to the inside of the segment."""
    towards = left_of(b - a) * cross2(b - a, a)
    return wp.vec2(wp.copysign(box.half.x, towards.x), wp.copysign(box.half.y, towards.y))


@wp.func
def box_gap(box: Box, start: wp.vec3, end: wp.vec3) -> float:
    """The distance between the solid box and a segment, in plan view."""
    a, b = to_local(box, plan(start)), to_local(box, plan(end))
    corner = _facing_corner(box, a, b)
    ends = lesser(outside_sq(box, a), outside_sq(box, b))
    gap = wp.sqrt(lesser(ends, origin_gap_sq(a - corner, b - corner)))
    return greater(wp.copysign(gap, _separation(box, a, b)), 0.0)


@wp.func
def closest_fraction(box: Box, start: wp.vec3, end: wp.vec3) -> float:
    """Where along the segment `box_gap` is found: if they touch, midway through the box."""
    a, b = to_local(box, plan(start)), to_local(box, plan(end))
    if _separation(box, a, b) <= 0.0:
        enter, leave = float(0.0), float(1.0)
        for axis in range(2):
            if b[axis] != a[axis]:
                low = (-box.half[axis] - a[axis]) / (b[axis] - a[axis])
                high = (box.half[axis] - a[axis]) / (b[axis] - a[axis])
                enter, leave = wp.max(enter, wp.min(low, high)), wp.min(leave, wp.max(low, high))
        return wp.clamp(0.5 * (enter + leave), 0.0, 1.0)
    corner = _facing_corner(box, a, b)
    if segment_distance_sq(corner, a, b) < wp.min(outside_sq(box, a), outside_sq(box, b)):
        return segment_fraction(corner, a, b)
    return wp.where(outside_sq(box, a) <= outside_sq(box, b), 0.0, 1.0)


@wp.func
def report_nothing(contact: OnDevice[BoxContact], slot: int, box: Box) -> None:
    contact.oob[slot] = wp.where(wp.isnan(box.centre), 0, 1)
    contact.distance[slot] = wp.nan
    contact.nearest[slot] = wp.vec2(wp.nan, wp.nan)
    contact.normal[slot] = wp.vec2(wp.nan, wp.nan)
    contact.boundary[slot] = -1
