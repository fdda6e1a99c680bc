"""Gate courses that fit a rectangle, frames included."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import GateSequence
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    Verdict,
    Workspace,
    generation_kernel,
    record_failure,
)
from track_gen._src.generate.rules.knobs import FitKnobs, half_room, room_sides
from track_gen._src.generate.rules.sizing import fill_room
from track_gen._src.generate.stages.elevation import ElevationKnobs
from track_gen._src.generate.stages.gate_clearance import (
    CLEARANCE_BITS,
    check_clearance,
    heights_of,
)
from track_gen._src.generate.stages.gate_frames import FrameKnobs, Gates, frame_reach
from track_gen._src.generate.stages.gate_layout import SeparationKnobs, push_apart, separation_of
from track_gen._src.geometry.planar import plan

_FIT = GateSequence.fail_bits["fit"]


@generation_kernel
def _into_hall(
    first: int,
    active: wp.array[int],
    fit: KnobArray[FitKnobs],
    separation: KnobArray[SeparationKnobs],
    frames: KnobArray[FrameKnobs],
    gates: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or gates.count[e] < 2:
        return
    points, n = gates.xy[e], gates.count[e]
    room = wp.max(0.999 * half_room(fit[e]) - wp.vec2(frame_reach(frames[e])), wp.vec2())
    fill_room(points, n, room)
    least, passes = separation_of(separation[e], frames[e])
    for _pass in range(4 * passes):  # the walls push back, which slows it
        if not push_apart(points, n, least):
            break
        for i in range(n):
            points[i] = wp.max(-room, wp.min(room, points[i]))


@generation_kernel
def _check_hall(
    first: int,
    active: wp.array[int],
    fit: KnobArray[FitKnobs],
    frames: KnobArray[FrameKnobs],
    heights: KnobArray[ElevationKnobs],
    loop: Loop,
    gates: Gates,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    verdict.fail_mask[e] = verdict.fail_mask[e] & ~CLEARANCE_BITS  # judged anew, within walls
    for i in range(loop.count[e]):
        over = wp.abs(plan(gates.position[e, i])) - half_room(fit[e])
        if wp.max(over.x, over.y) + frame_reach(frames[e]) > 0.0:
            record_failure(verdict, e, _FIT, i)
    check_clearance(gates, e, loop.count[e], frames[e], heights, half_room(fit[e]), verdict)


def _check(knobs: Knobs) -> None:
    frames = knobs.host(FrameKnobs)
    least = 2.0 * (frames.gate_width + 2.0 * frames.gate_frame_thickness)
    for name, side in zip(FitKnobs.declared(), room_sides(knobs.host(FitKnobs)), strict=True):
        if side < least:
            raise ValueError(
                f"{name} must be at least {least:g} for two frames of gate_width; got {side:g}"
            )


def _plan_fit(work: Workspace, knobs: Knobs) -> list[Step]:
    groups = FitKnobs, SeparationKnobs, FrameKnobs
    return [work.job(_into_hall, *map(knobs.device, groups), work.loop)]


def _plan_check(work: Workspace, knobs: Knobs) -> list[Step]:
    shared = heights_of(knobs), work.loop, work.columns(Gates), work.verdict
    return [work.job(_check_hall, knobs.device(FitKnobs), knobs.device(FrameKnobs), *shared)]


STAGES = (
    Stage(kind="fit", name="hall", help="Fills the rectangle with the gates.", plan=_plan_fit),
    Stage(
        kind="hall",
        name="default",
        help="Holds the rectangle, and checks that every frame is inside it and can be left.",
        groups=(FitKnobs,),
        check=_check,
        plan=_plan_check,
    ),
)
