"""What a body touched on its way from the last query to this one."""

import math
from dataclasses import dataclass
from typing import Any, TypeVar

import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.binding import Inputs
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device, per_slot
from track_gen._src.runtime.shared.rows import Rows, generation_of, selected
from track_gen._src.runtime.shared.utility import Utility, check_positive, run_masked

R = TypeVar("R")


@dataclass(eq=False)
class Sweep(Record):
    """The fields that ``swept=True`` adds to a checker's result. The others stay as they are."""

    swept_hit: wp.array[int] = per_slot(wp.int32, 0)
    """`[num_envs * bodies]`: 1 if the body touched anything since the last query.

    Either end of the motion counts. An env's bodies are its `max_boxes` boxes, or its one sphere.
    """
    swept_time: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * bodies]`: when it first did, from 0 at the last query to 1 at this one.

    It is NaN without a hit.
    """
    swept_point: wp.array[wp.vec3f] = per_slot(wp.vec3f)
    """`[num_envs * bodies]`, in metres in the world frame: where. NaN without a hit."""
    swept_index: wp.array[int] = per_slot(wp.int32, -1)
    """`[num_envs * bodies]`: which border (0 inner, 1 outer), disc or gate, or else -1."""


@wp.struct
class Pose:
    """All zero after a reset."""

    position: wp.vec3
    axis: wp.vec2
    height: float
    """Of a box, whose `position` is in plan view."""
    generation: int
    known: int


@wp.struct
class Trail:
    last: wp.array[Pose]
    rows: Rows
    slots: int
    teleport_distance: float


@wp.struct
class Touch:
    time: float
    point: wp.vec3
    index: int


@wp.func
def no_touch() -> Touch:
    touch = Touch()
    touch.time = wp.inf
    touch.index = -1
    return touch


@wp.func
def move_to(trail: Trail, slot: int, position: wp.vec3, axis: wp.vec2, present: bool) -> Pose:
    """Remember a pose, and return the one before it: `known` only if the body drove from there."""
    before = Pose()
    before.position = trail.last[slot].position
    before.axis = trail.last[slot].axis
    now = Pose()
    now.position = position
    now.axis = axis
    now.generation = generation_of(trail.rows, slot // trail.slots)
    now.known = wp.where(present, 1, 0)
    same_course = trail.last[slot].generation == now.generation
    if present and same_course and wp.length(position - before.position) < trail.teleport_distance:
        before.known = trail.last[slot].known
    trail.last[slot] = now
    return before


@wp.func
def report(out: OnDevice[Sweep], slot: int, touch: Touch) -> None:
    hit = touch.index >= 0
    out.swept_hit[slot] = wp.where(hit, 1, 0)
    out.swept_time[slot] = wp.where(hit, touch.time, wp.nan)
    out.swept_point[slot] = wp.where(hit, touch.point, wp.vec3(wp.nan))
    out.swept_index[slot] = touch.index


@wp.kernel(enable_backward=False)
def _forget(first: int, mask: wp.array[int], trail: Trail, out: OnDevice[Sweep]) -> None:
    slot = first + wp.tid()
    if selected(mask, slot // trail.slots):
        trail.last[slot] = Pose()
        report(out, slot, no_touch())


def check_sweep(swept: object, teleport_distance: object) -> tuple[bool, float | None]:
    wanted = Knob(name="swept", kind="bool").check(swept)
    if teleport_distance is None:
        return wanted, None
    if not wanted:
        raise ValueError("teleport_distance needs swept=True")
    return wanted, check_positive("teleport_distance", teleport_distance)


class Sweeping(Utility[R]):
    """A checker that can also follow its bodies from one query to the next."""

    _inputs: Inputs
    _swept = False

    @property
    def swept(self) -> bool:
        """Whether the result has the fields of :class:`Sweep`."""
        return self._swept

    def reset(
        self,
        mask: wp.array[int] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> None:
        """Forget where the bodies of all envs, or of those in `mask`, were. Call it on a respawn.

        A checker that is not `swept` remembers nothing, so there this does nothing.
        """
        ctx = self._masked_context(stream, ctx, mask)
        if self._swept:
            run_masked(self._forget, ctx, mask)

    def _allocate(
        self, records: tuple[type[Any], type[Any]], slots: int, swept: object, teleport: object
    ) -> None:
        """The result: the first of `records` or, if `swept`, the second."""
        self._swept, reach = check_sweep(swept, teleport)
        # The contact, and for a sweep its result and the last pose.
        count, each = self._num_envs * slots, 28 + 64 * self._swept
        check_free(f"max_boxes={slots}", count * each, self._device)
        self._result = allocate(records[self._swept], self._num_envs, slots, self._device)
        if self._swept:
            last = wp.zeros(self._num_envs * slots, Pose, self._device)
            reach = reach or math.inf
            trail = filled(Trail, last=last, rows=self._rows, slots=slots, teleport_distance=reach)
            self._trail = trail, on_device(Sweep, self._result)
            self._forget = self._job(_forget, None, *self._trail, slots=slots)

    def _sweep_with(self, kernel: wp.Kernel, *args: object) -> None:
        if self._swept:
            self._sweeper = self._job(kernel, *args, *self._trail, slots=self._trail[0].slots)

    def _sweep(self, ctx: LaunchContext, *given: wp.array[Any] | None) -> None:
        if self._swept:
            self._inputs.feed(self._sweeper, ctx, self, *given)
            self._sweeper(ctx)
