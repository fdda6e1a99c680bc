"""Gates that move, and flights through them as seen from the gate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array, check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob, Values, knob
from track_gen._src.core.knobs.held import WatchedKnobs, changed, frozen, values_of
from track_gen._src.core.results import GateSequence
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.seeds.draws import GATE_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.geometry.gates import frame_touch, passage
from track_gen._src.runtime.shared.gates import copy_extras, first_pass, pole_of
from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_points
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device
from track_gen._src.runtime.shared.rows import (
    Rows,
    live_count,
    row_start,
    rows_of,
    selected,
)
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.sim.body import Batched, Mask, turned_by


@dataclass(kw_only=True)
class GateMotion(WatchedKnobs, title="Gate motion"):
    """Each gate swings about its place as a sine, with a phase and a period of its own."""

    sway: float = knob(0.5, "To either side, in openings.", low=0.0)
    bob: float = knob(0.0, "Up and down, in openings.", low=0.0)
    surge: float = knob(0.0, "Forwards and backwards, in openings.", low=0.0)
    twist: float = knob(0.0, "About the vertical.", low=0.0, high=3.2, unit="rad")
    period: tuple[float, float] = knob((4.0, 8.0), "Of one swing.", above=0.0, unit="s")


@wp.struct
class _Swing:
    frame: int
    """The first pass of the same frame, which it moves with."""
    phase: float
    rate: float
    last_position: wp.vec3
    last_orientation: wp.quat


@wp.kernel(enable_backward=False)
def _move(
    first: int,
    mask: wp.array[int],
    dt: float,
    motion: Values[GateMotion],
    draws: Draws,
    home: OnDevice[GateSequence],
    rows: Rows,
    swings: wp.array[_Swing],
    velocity: wp.array[wp.vec3],
    acceleration: wp.array[wp.vec3],
    out: OnDevice[GateSequence],
) -> None:
    """A `dt` of 0 begins an episode."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    rng, n = wp.uint32(0), live_count(rows, e)
    if dt == 0.0:
        rng = episode_stream(draws, e, GATE_STREAM)
        out.count[e] = home.count[e]
        out.valid[e] = home.valid[e]
    for k in range(wp.where(dt == 0.0, rows.stride, n)):
        i = e * rows.stride + k
        swing = swings[i]
        if dt == 0.0:
            swing.phase = wp.randf(rng, 0.0, wp.tau)
            swing.rate = wp.tau / wp.lerp(motion.period[0], motion.period[1], wp.randf(rng))
            twin = first_pass(home, e * rows.stride, wp.where(k < n, k, 0))
            if k < n and twin < k:
                swing = swings[e * rows.stride + twin]
            swing.frame = wp.where(k < n, twin, k)
        swing.phase = (swing.phase + swing.rate * dt) % wp.tau
        half, share = home.half_size[i], wp.sin(swing.phase)
        reach = wp.vec3(motion.surge, motion.sway, motion.bob) * (2.0 * half)
        reach = wp.quat_rotate(home.orientation[e * rows.stride + int(swing.frame)], reach)
        position, twist = home.position[i] + reach * share, turned_by(motion.twist * share)
        orientation = twist * home.orientation[i]
        swing.last_position = wp.where(dt == 0.0, position, out.position[i])
        swing.last_orientation = wp.where(dt == 0.0, orientation, out.orientation[i])
        swings[i] = swing
        velocity[i] = reach * (swing.rate * wp.cos(swing.phase))
        acceleration[i] = reach * (-swing.rate * swing.rate * share)
        left = wp.quat_rotate(orientation, wp.vec3(0.0, half, 0.0))
        out.position[i] = position
        out.orientation[i] = orientation
        out.forward[i] = wp.quat_rotate(twist, home.forward[i])
        out.tangent[i] = home.tangent[i]
        out.half_size[i] = half
        out.left[i] = position + left
        out.right[i] = position - left
        if dt == 0.0:
            copy_extras(home, i, out)


@dataclass(eq=False)
class GateEvents(Record):
    """``[num_envs]`` arrays about the last step."""

    passed: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the gate that the agent went through forwards, or -1."""
    hit: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the gate whose frame it touched, or -1."""
    target: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the gate that is due. Passing that one moves it on."""
    line_share: wp.array[float] = per_env(wp.float32, -1.0)
    """`[num_envs]`: the share of the step after which it passed gate 0 in its turn, or -1."""


@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    for (int i = 0; i < count; ++i) __builtin_prefetch(swings.data + start + i);
#endif
""")
def _prefetch_swings(swings: wp.array[_Swing], start: int, count: int) -> None: ...


@wp.kernel(enable_backward=False)
def _judge(
    first: int,
    starts: wp.array[wp.vec3],
    ends: wp.array[wp.vec3],
    radii: wp.array[float],
    given: wp.vec2,
    gates: OnDevice[GateSequence],
    rows: Rows,
    swings: wp.array[_Swing],
    events: OnDevice[GateEvents],
) -> None:
    e = first + wp.tid()
    coming = coming_row(e, starts.shape[0])
    _prefetch_swings(swings, row_start(rows, coming), live_count(rows, coming))
    prefetch_points(gates.position, row_start(rows, coming), live_count(rows, coming))
    passed, hit, n = int(-1), int(-1), live_count(rows, e)
    due = int(events.target[e])
    events.line_share[e] = -1.0
    for k in range(n):
        gate = (due + k) % n
        i = row_start(rows, e) + gate
        start = wp.quat_rotate_inv(swings[i].last_orientation, starts[e] - swings[i].last_position)
        end = wp.quat_rotate_inv(gates.orientation[i], ends[e] - gates.position[i])
        half = gates.half_size[i]
        direction, share = passage(start, end, 2.0 * half, half)
        if direction > 0:
            passed = wp.where(passed < 0 or gate == events.target[e], gate, passed)
            if gate == events.target[e]:
                events.target[e] = (gate + 1) % n
                if gate == 0:
                    events.line_share[e] = share
        thickness = wp.where(given.x > 0.0, given.x, 0.2 * half)
        bars = wp.vec2(thickness, wp.where(given.y > 0.0, given.y, thickness))
        time, _point = frame_touch(start, end - start, radii[e], half, bars, pole_of(gates, i))
        if hit < 0 and time <= 1.0:
            hit = gate
    events.passed[e] = passed
    events.hit[e] = hit


@wp.kernel(enable_backward=False)
def _clear(first: int, mask: wp.array[int], agents: int, events: OnDevice[GateEvents]) -> None:
    e = first + wp.tid()
    if selected(mask, e // agents):
        events.passed[e] = -1
        events.hit[e] = -1
        events.target[e] = 0
        events.line_share[e] = -1.0


class MovingGates(Batched):
    """A copy of a batch of gates that swings about the original, which is read in place.

    Args:
        motion: A :class:`GateMotion`, or a dict of changes to it.
        thickness, depth: Of the frames, as for :class:`~track_gen.scene.Frames`.
        num_agents: How many fly each course. `events` and `judge` have a row for each.

    Attributes:
        result: The live gates. Build a scene from them, and refresh its frames after each step.
        events: What :meth:`judge` overwrites. Set its `target` to start at another gate than 0.
    """

    def __init__(
        self,
        gates: GateSequence,
        motion: GateMotion | Mapping[str, Any] | None = None,
        *,
        thickness: float | None = None,
        depth: float | None = None,
        seed: Seed = 0,
        num_agents: int = 1,
    ) -> None:
        if not isinstance(gates, GateSequence):
            raise TypeError(f"gates must be a GateSequence; got {gates!r:.60}")
        gates.validate()
        layout = gates.layout
        super().__init__(layout.num_envs, layout.device)
        count, slots, device = layout.num_envs, len(gates.position), layout.device
        self.motion = frozen(changed("motion", GateMotion(), motion), "motion")
        sizes = {"thickness": thickness, "depth": depth}
        bar = wp.vec2(*(0.0 if v is None else check_positive(k, v) for k, v in sizes.items()))
        self.result = GateSequence.alloc(layout)
        vars(self.result)["obstacles"] = getattr(gates, "obstacles", None)  # they stand still
        self.velocity: wp.array[wp.vec3] = wp.zeros(slots, wp.vec3, device)
        """`[num_envs * stride]`, in m/s in the world frame: each gate's, live."""
        self.acceleration: wp.array[wp.vec3] = wp.zeros(slots, wp.vec3, device)
        """`[num_envs * stride]`, in m/s² in the world frame: each gate's, live."""
        self.num_agents = check_count("num_agents", num_agents)
        flyers = count * self.num_agents
        self.events = allocate(GateEvents, flyers, 1, device)
        swings, moved = wp.zeros(slots, _Swing, device), on_device(GateSequence, self.result)
        self._swings = swings
        home = on_device(GateSequence, gates), rows_of(gates, layout)
        args = [values_of(self.motion), draws_of(seed, count, device), *home, swings]
        args += [self.velocity, self.acceleration, moved]
        self._move = loaded_job(_move, count, [None, 0.0, *args], device)
        args = [
            bar,
            moved,
            rows_of(self.result, layout, self.num_agents),
            swings,
            on_device(GateEvents, self.events),
        ]
        self._judge = loaded_job(_judge, flyers, [None, None, None, *args], device)
        self._clear = loaded_job(_clear, flyers, [None, self.num_agents, args[-1]], device)
        self._radii: wp.array[float] = wp.zeros(flyers, float, device)
        self.reset()

    @property
    def moves(self) -> bool:
        """Whether `motion` moves the gates at all."""
        return any((self.motion.sway, self.motion.bob, self.motion.surge, self.motion.twist))

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> GateSequence:
        """Take up the original gates as they are now, with new phases and periods."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
        self._move.set_arg(1, 0.0)
        run_masked(self._move, ctx, selection)
        run_masked(self._clear, ctx, selection)
        return self.result

    def step(
        self, dt: float, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> GateSequence:
        """Move the gates on by `dt`."""
        self._move.set_arg(1, check_positive("dt", dt))
        run_masked(self._move, self._context(stream, ctx), None)
        return self.result

    def judge(
        self,
        start: wp.array[wp.vec3f],
        end: wp.array[wp.vec3f],
        radius: float | wp.array[float] = 0.0,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> GateEvents:
        """What befell spheres that went from `start` to `end` during the gates' last step.

        The path is taken to be straight as each gate sees it. So a gate that sweeps over a
        hovering agent is passed, or hits it, however fast it moves.
        """
        ctx = self._context(stream, ctx, start, end, radius)
        if not isinstance(radius, wp.array):
            ctx.fill(self._radii, Knob(name="radius", low=0).check(radius))
            radius = self._radii
        given = ("start", start, wp.vec3f), ("end", end, wp.vec3f), ("radius", radius, wp.float32)
        for k, (name, array, dtype) in enumerate(given):
            check_array(name, array, dtype, len(self._radii), self.device)
            self._judge.set_arg(k, array)
        self._judge(ctx)
        return self.events
