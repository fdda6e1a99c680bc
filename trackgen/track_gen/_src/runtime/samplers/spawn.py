"""Where to put an agent: on the start line, or anywhere else along its course."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import HasCenterline, HasGateFrames
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.structs import filled
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.localize.line import spline_at
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device
from track_gen._src.runtime.shared.rows import Rows, by_env, live_count, nowhere, right_of, selected
from track_gen._src.runtime.shared.utility import Utility, run_masked

Amount = float | wp.array[float]


@dataclass(eq=False)
class SpawnPoses(Record):
    """``[num_envs]`` poses. An env without a valid course gets NaN and no rotation."""

    position: wp.array[wp.vec3f] = per_env(wp.vec3f)
    orientation: wp.array[wp.quatf] = per_env(wp.quatf)
    """xyzw, with x along the course, slope included, and y level to the left."""


@wp.struct
class _Line:
    points: wp.array2d[wp.vec3]
    directions: wp.array2d[wp.vec3]
    rows: Rows
    through_gates: int


@wp.func
def _amount(values: wp.array[float], constant: float, e: int) -> float:
    if values.shape[0] == 0:
        return constant
    return values[e]


@wp.func
def _place(points: wp.array[wp.vec3], n: int, distance: float) -> tuple[int, float]:
    """The segment and the fraction of it at `distance` round the loop."""
    lap = wp.float64(0.0)
    for i in range(n):
        lap += wp.float64(wp.length(points[after(i, n)] - points[i]))
    left = wp.float64(distance) - wp.floor(wp.float64(distance) / lap) * lap
    for i in range(n):
        span = wp.float64(wp.length(points[after(i, n)] - points[i]))
        if left < span:
            return i, float(left / span)
        left -= span
    return 0, 0.0


@wp.kernel(enable_backward=False)
def _spawn(
    first: int,
    mask: wp.array[int],
    distances: wp.array[float],
    offsets: wp.array[float],
    heights: wp.array[float],
    constants: wp.vec3,
    poses: OnDevice[SpawnPoses],
    line: _Line,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    points = line.points[e]
    n = live_count(line.rows, e)
    distance = _amount(distances, constants.x, e)
    if n < wp.where(line.through_gates != 0, 1, 3) or not wp.isfinite(distance):
        poses.position[e] = nowhere()
        poses.orientation[e] = wp.quat_identity()
        return
    i, t = _place(points, n, distance)
    j = after(i, n)
    point = points[i] + (points[j] - points[i]) * t
    along = wp.normalize(wp.lerp(line.directions[e, i], line.directions[e, j], t))
    if line.through_gates != 0 and t > 0.0:
        point, along = spline_at(points, n, i, t)
    right = right_of(along)
    point += right * _amount(offsets, constants.y, e)
    poses.position[e] = point + wp.vec3(0.0, 0.0, _amount(heights, constants.z, e))
    yaw = wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), wp.atan2(right.x, -right.y))
    pitch = wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), -wp.asin(along.z))
    poses.orientation[e] = yaw * pitch


class Spawner(Utility[SpawnPoses]):
    """Computes poses on a track, a centerline or a gate course, which it reads in place.

    On a gate course the poses lie on the spline through the gates, and distance is counted along
    the straight legs between them.

    Given a ``[num_envs]`` `position` or `orientation`, it writes there: a simulator's own arrays.
    """

    def __init__(
        self,
        source: HasCenterline | HasGateFrames,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
    ) -> None:
        gates = hasattr(source, "forward")
        super().__init__(source, HasGateFrames if gates else HasCenterline)
        self._result = allocate(SpawnPoses, self._num_envs, 1, self._device)
        for name, array in (("position", position), ("orientation", orientation)):
            if array is not None:
                dtype = getattr(self._result, name).dtype
                check_array(f"Spawner: {name}", array, dtype, self._num_envs, self._device)
                setattr(self._result, name, array)
        names = ("position", "forward") if gates else ("center", "tangent")
        points, directions = (by_env(getattr(source, name), self._layout) for name in names)
        line = filled(_Line, points=points, directions=directions, rows=self._rows)
        line.through_gates = int(gates)
        poses = on_device(SpawnPoses, self._result)
        self._spawn = self._job(_spawn, None, None, None, None, wp.vec3(), poses, line)

    def place(
        self,
        distance: Amount = 0.0,
        offset: Amount = 0.0,
        height: Amount = 0.0,
        *,
        mask: wp.array[int] | None = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
    ) -> SpawnPoses:
        """Pose all envs, or those in `mask`: by default on the start line, facing forwards.

        Each amount is a number or a ``[num_envs]`` float32 array. `distance` is along the course
        and wraps round, so a negative one is before the line. `offset` is to the right, and
        `height` straight up.
        """
        ctx = self._masked_context(stream, ctx, mask)
        constants = wp.vec3()
        for k, (name, amount) in enumerate(
            (("distance", distance), ("offset", offset), ("height", height))
        ):
            if isinstance(amount, wp.array):
                check_array(f"Spawner: {name}", amount, wp.float32, self._num_envs, self._device)
                anchor(ctx.stream, amount)
                self._spawn.set_arg(1 + k, amount)
            else:
                constants[k] = Knob(name=name).check(amount)
                self._spawn.set_arg(1 + k, None)
        self._spawn.set_arg(4, constants)
        run_masked(self._spawn, ctx, mask)
        return self._result
