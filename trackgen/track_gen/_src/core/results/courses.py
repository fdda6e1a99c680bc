"""Tracks, gate courses and centerlines.

Per-point arrays have ``num_envs * stride`` elements, and are NaN from an env's ``count`` on.
Loops close by themselves: the first point is not repeated. Lengths are in world units, z is up.
"""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import Batch, per_env, per_point
from track_gen._src.core.results.reasons import GATE_REASONS, TRACK_REASONS, bits_of


@dataclass(eq=False)
class Track(Batch):
    """A batch of closed roads. An invalid one keeps its geometry, and says what failed where."""

    fail_bits = bits_of(TRACK_REASONS)
    _reasons = TRACK_REASONS

    outer: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """The border that encloses more. The three lines at one index are a level cross-section."""
    center: wp.array[wp.vec3f] = per_point(wp.vec3f)
    inner: wp.array[wp.vec3f] = per_point(wp.vec3f)
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """Unit direction of travel, slope included."""
    normal: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """Horizontal unit vector to the driver's left."""
    arclen: wp.array[float] = per_point(wp.float32)
    """3D distance along the centerline from point 0."""
    length: wp.array[float] = per_env(wp.float32)
    """3D length of a lap."""
    valid: wp.array[int] = per_env(wp.int32)
    count: wp.array[int] = per_env(wp.int32)
    winding: wp.array[float] = per_env(wp.float32)
    """+1 counter-clockwise, -1 clockwise, 0 degenerate."""
    half_width: wp.array[float] | None = per_point(wp.float32, default=None)
    truncated: wp.array[int] | None = per_env(wp.int32, default=None)
    """1 where the loop needed more than ``N_max`` points, and was sampled more coarsely."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """The epoch at which each env was built."""
    fail_mask: wp.array[int] | None = per_env(wp.int32, default=None)
    """The failed checks; :meth:`reasons` words them."""
    fail_index: wp.array[int] | None = per_env(wp.int32, -1, default=None)
    """The point at which the first reason was found, or -1."""


@dataclass(eq=False)
class GateSequence(Batch):
    """A batch of closed gate courses, in flying order."""

    fail_bits = bits_of(GATE_REASONS)
    _reasons = GATE_REASONS

    position: wp.array[wp.vec3f] = per_point(wp.vec3f)
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """Unit vector from the gate before to the gate after."""
    forward: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """Unit normal of the gate's plane."""
    orientation: wp.array[wp.quatf] = per_point(wp.quatf)
    """xyzw; x is forward and y left, without roll."""
    half_size: wp.array[float] = per_point(wp.float32)
    """Half the side of the square opening."""
    left: wp.array[wp.vec3f] = per_point(wp.vec3f)
    right: wp.array[wp.vec3f] = per_point(wp.vec3f)
    valid: wp.array[int] = per_env(wp.int32)
    count: wp.array[int] = per_env(wp.int32)
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """The epoch at which each env was built."""
    fail_mask: wp.array[int] | None = per_env(wp.int32, default=None)
    """The failed checks; :meth:`reasons` words them."""
    fail_index: wp.array[int] | None = per_env(wp.int32, -1, default=None)
    """The gate at which the first reason was found, or -1."""


@dataclass(eq=False)
class Centerline(Batch):
    """A batch of closed 3D lines without borders. The fields mean what :class:`Track`'s do."""

    center: wp.array[wp.vec3f] = per_point(wp.vec3f)
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    arclen: wp.array[float] = per_point(wp.float32)
    length: wp.array[float] = per_env(wp.float32)
    count: wp.array[int] = per_env(wp.int32)
    valid: wp.array[int] | None = per_env(wp.int32, default=None)
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
