"""Tracks, gate courses and centerlines."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import Batch, per_env, per_point
from track_gen._src.core.results.reasons import GATE_REASONS, TRACK_REASONS, bits_of


@dataclass(eq=False)
class Track(Batch):
    """A batch of roads, closed unless `open` says otherwise.

    Point `i` of env `e` is element `e * stride + i`, and elements from the env's `count` on are
    NaN. The first point is not repeated at the end. The world frame has z up. The three lines at
    one index are a straight cross-section, which is banked where the borders' heights differ. An
    invalid road keeps its geometry, and says what failed where.

    On any road, also one that is open or crosses itself, `inner` is on the driver's left unless
    `winding` is -1.
    """

    fail_bits = bits_of(TRACK_REASONS)
    _reasons = TRACK_REASONS

    outer: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` the border that encloses more, in metres in the world frame."""
    center: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` the centerline, in metres in the world frame."""
    inner: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` the other border, in metres in the world frame."""
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` unit directions of travel in the world frame, slope included."""
    normal: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` level unit vectors to the driver's left, in the world frame."""
    arclen: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` distance along the 3D centerline from point 0, in metres."""
    length: wp.array[float] = per_env(wp.float32)
    """`[num_envs]` 3D length of a lap, in metres."""
    valid: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` 1 where the course passed every check, and otherwise 0."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` number of points that each env has."""
    winding: wp.array[float] = per_env(wp.float32)
    """`[num_envs]` +1 for a counter-clockwise lap seen from above, -1 clockwise, 0 with no area."""
    half_width: wp.array[float] | None = per_point(wp.float32, default=None)
    """`[num_envs * stride]` distance from the centerline to either border in plan, in metres."""
    truncated: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` 1 where the loop needed over `N_max` points, and was thinned."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` epoch at which each env was built."""
    fail_mask: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` a bit for each failed check. `reasons` puts them into words."""
    fail_index: wp.array[int] | None = per_env(wp.int32, -1, default=None)
    """`[num_envs]` index of the point at which the first reason was found, or -1."""
    open: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` 1 where the road runs from its first point to its last, and 0 for a loop."""
    crossings: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` number of places where the road passes over or through itself.

    Queries tell levels apart only where it is above 0.
    """


@dataclass(eq=False)
class GateSequence(Batch):
    """A batch of closed gate courses, in flying order.

    Gate `i` of env `e` is element `e * stride + i`, and elements from the env's `count` on are NaN.
    The first gate is not repeated at the end. The world frame has z up.

    Each element is one pass. A frame that is flown twice in a lap is two elements with the same
    `position` and `half_size`, and the same or the opposite `forward`.
    """

    fail_bits = bits_of(GATE_REASONS)
    _reasons = GATE_REASONS

    position: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` centres of the openings, in metres in the world frame."""
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` unit vectors in the world frame.

    Each points from the gate before to the gate after.
    """
    forward: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` unit normals of the gates' planes, in the world frame."""
    orientation: wp.array[wp.quatf] = per_point(wp.quatf)
    """`[num_envs * stride]` xyzw rotations from each gate's frame to the world's.

    A gate's x is forward and its y is left. Gates do not roll.
    """
    half_size: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` half the side of each square opening, in metres."""
    left: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` middle of the opening's left edge, in metres in the world frame."""
    right: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` middle of the opening's right edge, in metres in the world frame."""
    valid: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` 1 where the course passed every check, and otherwise 0."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` number of gates that each env has."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` epoch at which each env was built."""
    fail_mask: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` a bit for each failed check. `reasons` puts them into words."""
    fail_index: wp.array[int] | None = per_env(wp.int32, -1, default=None)
    """`[num_envs]` index of the gate at which the first reason was found, or -1."""
    flag: wp.array[float] | None = per_point(wp.float32, default=None)
    """`[num_envs * stride]` 0 for a gate with a frame, and +1 or -1 for a flag.

    A flag is an upright opening with no frame. Its pole stands on z = 0, where the left bar would
    be for +1, and the right bar for -1.
    """
    via: wp.array[wp.vec3f] | None = per_point(wp.vec3f, default=None)
    """`[num_envs * stride]` a point of the guide between this gate and the next, in metres.

    The guide is a smooth line, in the world frame, that proves the course flyable. `CourseLine`
    draws it.
    """
    via_forward: wp.array[wp.vec3f] | None = per_point(wp.vec3f, default=None)
    """`[num_envs * stride]` the guide's unit direction at `via`, in the world frame.

    It is zero where the leg has no guide.
    """


@dataclass(eq=False)
class Centerline(Batch):
    """A batch of closed 3D lines without borders, laid out as a `Track` is."""

    center: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` the centerline, in metres in the world frame."""
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` unit directions of travel in the world frame, slope included."""
    arclen: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` distance along the 3D centerline from point 0, in metres."""
    length: wp.array[float] = per_env(wp.float32)
    """`[num_envs]` 3D length of a lap, in metres."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` number of points that each env has."""
    valid: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` 1 where the course passed every check, and otherwise 0."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]` epoch at which each env was built."""
