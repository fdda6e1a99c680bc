"""Whether a gate course can be flown."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.results import GateSequence
from track_gen._src.core.structs import filled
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
from track_gen._src.generate.stages.elevation import ElevationKnobs, GradeKnobs, too_steep_at
from track_gen._src.generate.stages.gate_clearance import check_clearance, heights_of
from track_gen._src.generate.stages.gate_frames import FrameKnobs, Gates, frame_extents
from track_gen._src.generate.stages.gate_layout import MOST_GATES, SeparationKnobs
from track_gen._src.geometry.planar import plan, segments_cross

_COUNT, _FINITE, _TANGENT, _SPACING, _CROSSING, _GRADE, _FRAMES = list(
    GateSequence.fail_bits.values()
)[:7]
_ROUNDING = 1.0e-5


@dataclass(kw_only=True)
class GateValidityKnobs(KnobGroup, title="Validity"):
    min_gates: int = knob(
        4,
        "Fewest gates on a valid course.",
        label="Fewest gates",
        low=2,
        high=MOST_GATES,
        slider=(2, 16),
    )


@wp.struct
class _Limits:
    validity: KnobArray[GateValidityKnobs]
    separation: KnobArray[SeparationKnobs]
    frames: KnobArray[FrameKnobs]
    grade: KnobArray[GradeKnobs]
    heights: KnobArray[ElevationKnobs]


@wp.func
def _axis(pose: wp.quat, k: int) -> wp.vec3:
    return wp.quat_rotate(pose, wp.vec3(float(k == 0), float(k == 1), float(k == 2)))


@wp.func
def _parted_along(axis: wp.vec3, offset: wp.vec3, a: wp.quat, b: wp.quat, half: wp.vec3) -> bool:
    shadows = wp.abs(wp.quat_rotate_inv(a, axis)) + wp.abs(wp.quat_rotate_inv(b, axis))
    return wp.length_sq(axis) > 1.0e-8 and wp.abs(wp.dot(offset, axis)) > wp.dot(shadows, half)


@wp.func
def _frames_meet(offset: wp.vec3, a: wp.quat, b: wp.quat, half: wp.vec3) -> bool:
    """Frames count as solid plates: a bar through another gate's opening blocks it too."""
    if wp.length(offset) > 2.0 * wp.length(half):
        return False
    for k in range(15):  # the axes that can separate two boxes
        axis = _axis(wp.where(k < 3, a, b), k % 3)
        if k >= 6:
            axis = wp.cross(axis, _axis(a, k // 3 - 2))
        if _parted_along(axis, offset, a, b, half):
            return False
    return True


@wp.func
def _check_pairs(limits: _Limits, gates: Gates, e: int, n: int) -> wp.vec2i:
    """The first gate that is too close to another, and the first that collides with one."""
    least = 2.0 * limits.separation[e].gate_radius * (1.0 - _ROUNDING)
    frames, left, right, pose = (
        limits.frames[e],
        gates.left[e],
        gates.right[e],
        gates.orientation[e],
    )
    close, collides = int(-1), int(-1)
    for i in range(n - 1, -1, -1):
        for j in range(i + 1, n):
            offset = gates.position[e, j] - gates.position[e, i]
            if wp.length_sq(plan(offset)) < least * least:
                close = i
            if frames.gate_fit_frames:
                if _frames_meet(offset, pose[i], pose[j], frame_extents(frames)):
                    collides = i
            elif segments_cross(plan(left[i]), plan(right[i]), plan(left[j]), plan(right[j])):
                collides = i
    return wp.vec2i(close, collides)


@generation_kernel
def _gate_validity(
    first: int, active: wp.array[int], limits: _Limits, loop: Loop, gates: Gates, verdict: Verdict
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n = loop.count[e]
    missing, aimless = int(-1), int(-1)
    for i in range(n - 1, -1, -1):
        if not wp.isfinite(gates.left[e, i] + gates.right[e, i]):
            missing = i
        elif wp.length_sq(gates.tangent[e, i]) < 0.5:
            aimless = i
    places = _check_pairs(limits, gates, e, n)
    record_failure(verdict, e, _COUNT, wp.where(n < limits.validity[e].min_gates, 0, -1))
    record_failure(verdict, e, _FINITE, missing)
    record_failure(verdict, e, _SPACING, places[0])
    record_failure(verdict, e, _TANGENT, aimless)
    collision = wp.where(limits.frames[e].gate_fit_frames, _FRAMES, _CROSSING)
    record_failure(verdict, e, collision, places[1])
    record_failure(verdict, e, _GRADE, too_steep_at(loop, e, limits.grade[e]))
    check_clearance(gates, e, n, limits.frames[e], limits.heights, wp.vec2(wp.inf, wp.inf), verdict)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    limits = filled(
        _Limits,
        validity=knobs.device(GateValidityKnobs),
        separation=knobs.device(SeparationKnobs),
        frames=knobs.device(FrameKnobs),
        grade=knobs.device(GradeKnobs),
        heights=heights_of(knobs),
    )
    return [work.job(_gate_validity, limits, work.loop, work.columns(Gates), work.verdict)]


STAGES = (
    Stage(
        kind="validity",
        name="gate_default",
        help="Checks that the gate course can be flown.",
        groups=(GateValidityKnobs, GradeKnobs),
        plan=_plan,
    ),
)
