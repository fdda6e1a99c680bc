"""Where to put an agent: on the start line, or anywhere else along its course."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import GateSequence, HasCenterline, HasGateFrames
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.structs import filled
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import raised
from track_gen._src.geometry.road import (
    RUN_OFF,
    Place,
    Road,
    cross_slope_at,
    facing,
    half_width_at,
    heading_at,
    orientation_at,
    place_at,
    place_on,
    right_of,
    surface_at,
)
from track_gen._src.runtime.localize.line import spline_at
from track_gen._src.runtime.shared.gates import gates_of
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device
from track_gen._src.runtime.shared.roads import Roads, centerlines_of, road_of
from track_gen._src.runtime.shared.rows import Rows, by_env, live_count, nowhere, selected
from track_gen._src.runtime.shared.utility import Utility, run_masked

Amount = float | wp.array[float]


@dataclass(eq=False)
class SpawnPoses(Record):
    """``[num_envs]`` poses. An env without a valid course gets NaN and no rotation."""

    position: wp.array[wp.vec3f] = per_env(wp.vec3f)
    """`[num_envs]`, in metres in the world frame."""
    orientation: wp.array[wp.quatf] = per_env(wp.quatf)
    """`[num_envs]`, an xyzw quaternion from the body's axes to the world's.

    The body's x is along the course, slope included, and its y is to the left: along the bank
    on a road, and level between gates.
    """


@wp.struct
class _Gates:
    """Empty on a road."""

    position: wp.array2d[wp.vec3]
    arrays: OnDevice[GateSequence]
    rows: Rows


@wp.func
def _amount(values: wp.array[float], constant: float, e: int) -> float:
    if values.shape[0] == 0:
        return constant
    return values[e]


@wp.func
def _leg_at(points: wp.array[wp.vec3], n: int, distance: float) -> tuple[int, float]:
    """The straight leg, and the fraction of it, at `distance` round the gates."""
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


@wp.func
def _pose_on(road: Road, distance: float, offset: float) -> tuple[wp.vec3, wp.quat]:
    along = float(distance)
    if road.open:
        room = wp.vec2(0.0, road.length / float(road.n))  # without borders there is no run-off
        if road.inner.shape[0] > 0:
            room.x = RUN_OFF * half_width_at(road, Place())
            room.y = 2.0 * half_width_at(road, place_on(road.n - 2, 1.0))
        along = wp.clamp(distance, -room.x, wp.max(road.length - room.y, 0.5 * road.length))
    place = place_at(road, along)
    point = surface_at(road, place, offset)
    if road.open and along < 0.0:
        ahead = raised(heading_at(road, place), 0.0)
        roll = wp.quat_from_axis_angle(wp.vec3(1.0, 0.0, 0.0), wp.atan(cross_slope_at(road, place)))
        return point + ahead * along, facing(ahead) * roll
    return point, orientation_at(road, place)


@wp.kernel(enable_backward=False)
def _spawn(
    first: int,
    mask: wp.array[int],
    distances: wp.array[float],
    offsets: wp.array[float],
    heights: wp.array[float],
    constants: wp.vec3,
    poses: OnDevice[SpawnPoses],
    roads: Roads,
    gates: _Gates,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    distance, offset = _amount(distances, constants.x, e), _amount(offsets, constants.y, e)
    road, n = road_of(roads, e), live_count(gates.rows, e)
    point, orientation = nowhere(), wp.quat_identity()
    if road.n > 0 and wp.isfinite(distance):
        point, orientation = _pose_on(road, distance, offset)
    elif n > 0 and wp.isfinite(distance):
        leg, t = _leg_at(gates.position[e], n, distance)
        base = e * gates.rows.stride
        point = wp.vec3(gates.position[e, leg])
        along = wp.normalize(gates.arrays.forward[base + leg])
        if t > 0.0:
            point, along = spline_at(gates.arrays, base, n, leg, t)
        point, orientation = point + right_of(along) * offset, facing(along)
    poses.position[e] = point + wp.vec3(0.0, 0.0, _amount(heights, constants.z, e))
    poses.orientation[e] = orientation


class Spawner(Utility[SpawnPoses]):
    """Computes poses on a track, a centerline or a gate course, which it reads in place.

    On a gate course the poses lie on the line that `CourseLine` draws, and distance is counted
    along the straight legs between them.

    Given a ``[num_envs]`` `position` or `orientation`, it writes there: a simulator's own arrays.
    """

    def __init__(
        self,
        source: HasCenterline | HasGateFrames,
        position: wp.array[wp.vec3f] | None = None,
        orientation: wp.array[wp.quatf] | None = None,
    ) -> None:
        on_gates = hasattr(source, "forward")
        self.topology = "closed" if on_gates else "any"
        super().__init__(source, HasGateFrames if on_gates else HasCenterline)
        self._result = allocate(SpawnPoses, self._num_envs, 1, self._device)
        for name, array in (("position", position), ("orientation", orientation)):
            if array is not None:
                dtype = getattr(self._result, name).dtype
                check_array(f"Spawner: {name}", array, dtype, self._num_envs, self._device)
                setattr(self._result, name, array)
        roads, gates = Roads(), _Gates()
        if on_gates:
            arrays = gates_of(source, self._layout)
            centres = by_env(arrays.position, self._layout)
            gates = filled(_Gates, rows=self._rows, position=centres, arrays=arrays)
        else:
            roads = centerlines_of(source, self._layout, self._name)
        poses = on_device(SpawnPoses, self._result)
        self._spawn = self._job(_spawn, None, None, None, None, wp.vec3(), poses, roads, gates)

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
        and wraps round, so a negative one is before the line. On an open road it is held between
        the middle of the run-off behind the start and one width short of the finish. `offset` is to
        the right in plan view, and `height` straight up from the surface.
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
