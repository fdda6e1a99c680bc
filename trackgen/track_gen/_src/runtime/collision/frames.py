"""A sphere against the frames of square gates."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import GateSequence, HasGateFrames
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.gates import frame_gap, frame_touch, gate_axes
from track_gen._src.geometry.tree import space_gap
from track_gen._src.runtime.collision.sweeps import (
    Sweep,
    Sweeping,
    Trail,
    move_to,
    no_touch,
    report,
)
from track_gen._src.runtime.shared.gates import gates_of, has_via, pole_of
from track_gen._src.runtime.shared.records import OnDevice, Record, on_device
from track_gen._src.runtime.shared.rows import Rows, live_count
from track_gen._src.runtime.shared.utility import call_context, check_positive


@dataclass(eq=False)
class FrameContact(Record):
    """Each env's sphere against the frames, in ``[num_envs]`` arrays."""

    hit: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 if it touches a bar."""
    depth: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in metres: the largest overlap.

    It is 0 without a hit, and the radius once the centre is inside a bar.
    """


@dataclass(eq=False)
class SweptFrameContact(Sweep, FrameContact):
    """The result with ``swept=True``."""


@wp.kernel(enable_backward=False)
def _query(
    first: int,
    position: wp.array[wp.vec3],
    target: wp.array[int],
    window: int,
    gates: OnDevice[GateSequence],
    rows: Rows,
    radius: float,
    bars: wp.vec2,
    contact: OnDevice[FrameContact],
) -> None:
    e = first + wp.tid()
    n = live_count(rows, e)
    start, tested = int(0), int(n)
    if target.shape[0] > 0 and n > window and not has_via(gates, e * rows.stride):
        start, tested = target[e] % n + 2 * n - 1, window
    gap = float(wp.inf)
    for k in range(tested):
        i = e * rows.stride + (start + k) % n
        axes = gate_axes(gates.forward[i], gates.left[i], gates.right[i])
        local = axes @ (position[e] - gates.position[i])
        gap = wp.min(gap, frame_gap(local, gates.half_size[i], bars, pole_of(gates, i)))
    contact.hit[e] = wp.where(gap <= radius, 1, 0)
    contact.depth[e] = wp.max(radius - gap, 0.0)


@wp.kernel(enable_backward=False)
def _sweep(
    first: int,
    position: wp.array[wp.vec3],
    gates: OnDevice[GateSequence],
    radius: float,
    bars: wp.vec2,
    trail: Trail,
    out: OnDevice[Sweep],
) -> None:
    e = first + wp.tid()
    end = position[e]
    before, touch = move_to(trail, e, end, wp.vec2(), wp.isfinite(end)), no_touch()
    for gate in range(wp.where(before.known != 0, live_count(trail.rows, e), 0)):
        i = e * trail.rows.stride + gate
        centre, half = gates.position[i], gates.half_size[i]
        pole, reach = pole_of(gates, i), radius + 1.5 * (half + bars.x) + bars.y
        if pole.x != 0.0 or space_gap(centre, before.position, end) <= reach:
            axes = gate_axes(gates.forward[i], gates.left[i], gates.right[i])
            start, shift = axes @ (before.position - centre), axes @ (end - before.position)
            time, point = frame_touch(start, shift, radius, half, bars, pole)
            if time < touch.time:
                touch.time = time
                touch.point = centre + point @ axes
                touch.index = gate
    report(out, e, touch)


class FrameChecker(Sweeping[FrameContact]):
    """Tells whether one sphere in each env touches a gate's frame.

    A frame is four bars round the opening, `frame_thickness` wide in the gate's plane and
    `frame_depth` deep across it. A flag has only its pole. Every gate is tested, until
    :meth:`bind_window` narrows that to `window` of them. A NaN position and an invalid env hit
    nothing.

    With `swept` it also follows the sphere from one query to the next, past all gates whatever the
    window; see :class:`Sweep`. A move of `teleport_distance` or more is not followed.
    """

    def __init__(
        self,
        gates: HasGateFrames,
        radius: float,
        frame_thickness: float,
        frame_depth: float,
        window: int = 4,
        position: wp.array[wp.vec3f] | None = None,
        *,
        swept: bool = False,
        teleport_distance: float | None = None,
    ) -> None:
        super().__init__(gates, HasGateFrames)
        radius, thickness, depth, window = check_frame(radius, frame_thickness, frame_depth, window)
        self._inputs = self._new_inputs(position=wp.vec3f)
        self._inputs.bind_if_given(position)
        self._window = self._new_inputs(next_checkpoint=wp.int32)
        self._allocate((FrameContact, SweptFrameContact), 1, swept, teleport_distance)
        arrays = gates_of(gates, self._layout)
        self._sweep_with(_sweep, None, arrays, radius, wp.vec2(thickness, depth))
        args = window, arrays, self._rows, radius, wp.vec2(thickness, depth)
        self._query = self._job(_query, None, None, *args, on_device(FrameContact, self._result))

    def bind_inputs(self, position: wp.array[wp.vec3f]) -> None:
        """Have every later :meth:`query` read these ``[num_envs]`` centres in place."""
        self._inputs.bind(position)

    def bind_window(self, next_checkpoint: wp.array[int]) -> None:
        """Test only `window` gates, from the one before each env's target in this array.

        A course with a guide passes close to gates that are not due, so all of its are tested.
        """
        self._window.bind(next_checkpoint)
        self._query.set_arg(1, next_checkpoint)

    def query(
        self,
        position: wp.array[wp.vec3f] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> FrameContact:
        """Check the bound spheres or, if none are bound, the given ones."""
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._query, ctx, self, position)
        if ctx.capturing:
            self._window.note_capture(ctx, self)
        self._query(ctx)
        self._sweep(ctx, position)
        return self._result


def check_frame(
    radius: float, frame_thickness: float, frame_depth: float, window: int
) -> tuple[float, float, float, int]:
    return (
        check_positive("radius", radius),
        check_positive("frame_thickness", frame_thickness),
        check_positive("frame_depth", frame_depth),
        check_count("window", window),
    )
