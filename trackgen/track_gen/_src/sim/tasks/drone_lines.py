"""The racing line of each drone in an environment, for its own course and its own parameters."""

from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import GateSequence
from track_gen._src.core.seeds.hash import mixed_with
from track_gen._src.runtime.ahead.shortcut import Shortcut
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.raceline.flight.solver import FlightLineSolver
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import Rows, course_of, live_count, row_start, selected
from track_gen._src.runtime.shared.utility import run_masked
from track_gen._src.sim.body import put
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.on_line import motion_at, path_of, place_before
from track_gen._src.sim.pilots.drone_pilot import MultirotorAutopilot
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams, usable_limits

_LOOKS, _LOOK_STEPS = 4, 15
LINE_VALUES = 6 * _LOOKS


@wp.kernel(enable_backward=False)
def _review(
    first: int,
    mask: wp.array[int],
    gates: OnDevice[GateSequence],
    rows: Rows,
    drones: KnobArray[MultirotorParams],
    dt: float,
    marks: wp.array[wp.uint32],
    limits_out: KnobArray[DroneLimits],
    stale_out: wp.array[int],
) -> None:
    """A line is stale once a hash of its gates and its limits has changed."""
    e = first + wp.tid()
    stale_out[e] = 0
    if not selected(mask, e):
        return
    mark, half = wp.uint32(1), float(wp.inf)
    for i in range(row_start(rows, e), row_start(rows, e) + live_count(rows, e)):
        mark = mixed_with(mixed_with(mark, gates.position[i]), gates.left[i])
        half = wp.min(half, gates.half_size[i])
    agents = drones.shape[0] // marks.shape[0]
    values, limits = usable_limits(drones[e * agents], half, dt), limits_out[e]
    for rival in range(e * agents + 1, (e + 1) * agents):  # one line must suit them all
        own = usable_limits(drones[rival], half, dt)
        margin = wp.max(values[0], own[0])
        values = wp.min(values, own)
        values[0] = margin
    limits.margin = values[0]
    limits.thrust = values[1]
    limits.body_rate = values[2]
    limits.top_speed = values[3]
    mark = mixed_with(
        mixed_with(mark, wp.vec3(values[0], values[1], values[2])), wp.vec3(values[3])
    )
    limits_out[e] = limits
    stale_out[e] = wp.where(mark != marks[e], 1, 0)
    marks[e] = mark


@wp.kernel(enable_backward=False)
def describe_lines(
    first: int,
    mask: wp.array[int],
    line: OnDevice[FlightLine],
    rows: Rows,
    due: wp.array[int],
    state: OnDevice[MultirotorState],
    dt: float,
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    path, position, body = (
        path_of(line, course_of(rows, e)),
        state.position[e],
        state.orientation[e],
    )
    for k in range(LINE_VALUES):
        out[e, k] = 0.0
    if path.count > 0:
        place = place_before(path, live_count(rows, e), due[e], position, state.velocity[e])
        for k in range(_LOOKS):
            there = motion_at(path, place + float(k * _LOOK_STEPS) * dt / path.interval)
            put(out[e], 6 * k, wp.quat_rotate_inv(body, there.position - position))
            put(out[e], 6 * k + 3, wp.quat_rotate_inv(body, there.velocity))


class DroneLines(FlightLineSolver):
    """`update` solves the lines whose course or drone has changed, and no others."""

    def __init__(self, gates: GateSequence, drones: wp.array[Any], dt: float, **site: Any) -> None:
        self._subjects, self._site = (gates, drones, dt), site
        super().__init__(gates, **site)

    def _begin(self) -> None:
        (gates, drones, dt), count, device = self._subjects, self._num_envs, self._device
        self._stale: wp.array[int] = wp.zeros(count, int, device)
        course = on_device(GateSequence, gates), self._rows
        self.marks = wp.zeros(count, wp.uint32, device)
        own = self.marks, self._table, self._stale
        self._review = self._job(_review, None, *course, drones, dt, *own)
        self.update(LaunchContext.for_call(device))

    def update(
        self, ctx: LaunchContext, mask: wp.array[int] | None = None, ahead: Shortcut | None = None
    ) -> None:
        run_masked(self._review, ctx, mask)
        self.solve(ctx=ctx, mask=ahead.take(ctx, self._stale) if ahead else self._stale)

    def for_spares(self, maker: Any, drones: wp.array[Any], _: object) -> "DroneLines":
        return DroneLines(maker.result, drones, self._subjects[2], **self._site)

    def bytes_for(self, num_envs: int) -> int:
        """The lines alone, as the number of workers is bounded."""
        size = sum(array.capacity for array in self.result._arrays().values())
        return size * num_envs // self._num_envs


class LinePilot(MultirotorAutopilot):
    """It sees to its own lines, because a reset may have been recorded before they existed."""

    def __init__(
        self, drone: Multirotor, gates: MovingGates, pace: float, lines: DroneLines
    ) -> None:
        super().__init__(drone, gates, pace=pace, line=lines.result)
        self._lines = lines

    def act(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        ctx = self._context(stream, ctx)
        self._lines.update(ctx)
        return super().act(ctx=ctx)
