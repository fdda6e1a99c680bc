"""What vehicles and sensors both know of a body, so that neither needs the other."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_array, check_count, check_free, get_device
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.fixed import Fixed
from track_gen._src.runtime.shared.arrays import Masks
from track_gen._src.runtime.shared.utility import call_context

_BYTES_IN_AN_ENV = 512  # about what a vehicle needs

Mask = Any
"""An int32 ``wp.array``, which is read in place, host booleans, or None for all envs."""
SpawnPoints = Mapping[str, Any] | NDArray[Any] | Sequence[Sequence[float]]
"""``"position"`` and ``"orientation"`` on the host, or just the positions of level bodies that
face along x: a row for each env, or each selected one."""


class HasPose(Protocol):
    """A body in each env: a vehicle's `state`, or :class:`~track_gen.spawn.SpawnPoses`."""

    position: wp.array[wp.vec3f]
    orientation: wp.array[wp.quatf]
    """xyzw, from the body's axes (x forward, y left, z up) to the world's."""


class HasMotion(HasPose, Protocol):
    velocity: wp.array[wp.vec3f]
    """In the world's axes."""
    angular_velocity: wp.array[wp.vec3f]
    """In the body's."""


def check_pose(name: str, body: object, num_envs: int, device: wp.Device) -> None:
    for member, dtype in (("position", wp.vec3f), ("orientation", wp.quatf)):
        check_array(f"{name}.{member}", getattr(body, member, None), dtype, num_envs, device)


def _as_poses(points: Any) -> Mapping[str, Any]:
    if isinstance(points, Mapping):
        return points
    if hasattr(points, "position") and hasattr(points, "orientation"):
        return {name: getattr(points, name).numpy() for name in ("position", "orientation")}
    try:
        positions = np.asarray(points, np.float32)
    except (TypeError, ValueError):
        positions = np.empty(0, np.float32)
    if positions.shape[1:] != (3,):
        raise ValueError(
            "spawn_points must be [n, 3] positions, a dict of 'position' and 'orientation', or a "
            f"sampler's poses; got {points!r:.60}"
        )
    return {"position": positions, "orientation": np.tile([0, 0, 0, 1], (len(positions), 1))}


def write_points(target: HasPose, poses: HasPose | SpawnPoints, envs: NDArray[np.intp]) -> None:
    """Put host poses into the rows `envs` of `target`: both arrays, or on an error neither."""
    if set(points := _as_poses(poses)) != {"position", "orientation"}:
        raise ValueError(f"spawn_points needs 'position' and 'orientation'; got {list(points)}")
    arrays = {name: getattr(target, name).numpy().copy() for name in points}
    for name, rows in arrays.items():
        given, wanted = np.asarray(points[name], np.float32), (len(envs), rows.shape[1])
        given = given[envs] if given.shape == rows.shape else given
        if given.shape != wanted or not np.isfinite(given).all():
            raise ValueError(
                f"spawn_points[{name!r}] must be finite, of shape {list(rows.shape)} or, for the "
                f"selected envs, {list(wanted)}; got {given!r:.60} of shape {list(given.shape)}"
            )
        if name == "orientation" and not np.allclose(np.linalg.norm(given, axis=1), 1, atol=1e-2):
            raise ValueError(f"spawn_points['orientation'] must be unit xyzw; got {given!r:.60}")
        rows[envs] = given
    for name, rows in arrays.items():
        getattr(target, name).assign(rows)


class Batched(Fixed):
    """One of something in each env, whose hot calls take a stream and can be recorded."""

    def __init__(self, num_envs: int, device: wp.Device | str | None) -> None:
        self.num_envs, self.device = check_count("num_envs", num_envs), get_device(device)
        refuse_capture(self.device, f"building a {type(self).__name__}")
        check_free(f"num_envs={num_envs:,}", self.num_envs * _BYTES_IN_AN_ENV, self.device)
        self._masks = Masks(self.num_envs, self.device)

    def _context(self, stream: StreamLike, ctx: LaunchContext | None, *kept: Any) -> LaunchContext:
        ctx = call_context(self.device, stream, ctx)
        anchor(ctx.stream, self, *kept)
        return ctx


@wp.func
def action_at(actions: wp.array2d[float], e: int, k: int) -> float:
    """Within [-1, 1]. A NaN from the device, where nothing can raise, counts as 0."""
    return wp.where(wp.isnan(actions[e, k]), 0.0, wp.clamp(actions[e, k], -1.0, 1.0))


@wp.func
def heading_of(orientation: wp.quat) -> float:
    forward = wp.quat_rotate(orientation, wp.vec3(1.0, 0.0, 0.0))
    return wp.atan2(forward.y, forward.x)


@wp.func
def turned_by(yaw: float) -> wp.quat:
    return wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), yaw)


@wp.func
def mean_spin(start: wp.quat, end: wp.quat, dt: float) -> wp.vec3:
    """The angular velocity, in the body's axes, that turns it from `start` to `end` in `dt`."""
    turn = wp.quat_inverse(start) * end * wp.sign(wp.dot(start, end))
    axis = wp.vec3(turn.x, turn.y, turn.z)
    return wp.normalize(axis) * (2.0 * wp.atan2(wp.length(axis), turn.w) / dt)


@wp.func
def wrapped(value: float, period: float) -> float:
    """Within half a period of 0."""
    return value - period * wp.round(value / period)


@wp.func
def put(row: wp.array[float], at: int, v: wp.vec3) -> None:
    row[at] = v.x
    row[at + 1] = v.y
    row[at + 2] = v.z


STATE_VALUES = 18


@wp.func
def put_state(
    row: wp.array[float], position: wp.vec3, orientation: wp.quat, velocity: wp.vec3, spin: wp.vec3
) -> None:
    """Position, the body-to-world rotation row by row, velocity, and angular velocity."""
    rotation = wp.quat_to_matrix(orientation)
    put(row, 0, position)
    for k in range(3):
        put(row, 3 + 3 * k, rotation[k])
    put(row, 12, velocity)
    put(row, 15, spin)
