"""What a solver of racing lines returns, for roads and for gates."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import Batch, per_env, per_point


@dataclass(eq=False)
class RacingLine(Batch):
    """A batch of lines, with the speeds of a flying lap along them.

    It is laid out as a `Track` is, and serves wherever a `Centerline` does. Point 0 is on the start
    line. A line that could not keep its margin is invalid, but keeps its points and speeds.
    On an open road the line starts from rest, and ends on the finish line.
    """

    center: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` the path of the vehicle's centre, in metres in the world frame."""
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]` unit directions of travel in the world frame, slope included."""
    arclen: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` distance along the 3D line from point 0, in metres."""
    curvature: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` in 1/m: on a road seen from above, and positive to the left.

    A flight line has the size of its curvature in space.
    """
    speed: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` in m/s. The acceleration from one point to the next is constant."""
    time: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]` seconds since point 0."""
    length: wp.array[float] = per_env(wp.float32)
    """`[num_envs]` 3D length of the line, in metres."""
    lap_time: wp.array[float] = per_env(wp.float32, float("nan"))
    """`[num_envs]` seconds for a lap, and NaN where there is no line."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` number of points that each env has, and 0 on an invalid course."""
    valid: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` 1 where there is a line that keeps every limit, and otherwise 0."""
    fail_index: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]` a point at which there was no room for the line, or -1."""
    generation: wp.array[int] = per_env(wp.int32)
    """`[num_envs]` epoch of the course that each line belongs to."""
    open: wp.array[int] | None = per_env(wp.int32, default=None, kw_only=True)
    """`[num_envs]` 1 where the line runs from its first point to its last, and 0 for a loop."""
    crossings: wp.array[int] | None = per_env(wp.int32, default=None, kw_only=True)
    """`[num_envs]` above 0 where its road passes over or through itself."""
