"""The air that a gate needs: above the floor, and in front of its opening."""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.results import GateSequence
from track_gen._src.generate.plan import Knobs, PlanError, Verdict, record_failure
from track_gen._src.generate.stages.elevation import FLAT, ElevationKnobs
from track_gen._src.generate.stages.gate_frames import FrameKnobs, Gates

_FLOOR, _EXIT = (GateSequence.fail_bits[name] for name in ("floor", "exit"))
CLEARANCE_BITS = 1 << _FLOOR | 1 << _EXIT
RUN_OUT = 0.67
"""The free flight beyond a gate, in openings: for a drone half as wide to clear it and stop."""
_SIDESTEP, _SAMPLES = 0.125, 4  # in openings: how far from other frames the way out must stay


@wp.func
def _has_floor(heights: Values[ElevationKnobs], in_hall: bool) -> bool:
    """Whether z = 0 is a floor. It is none to gates that are asked to lie in or under it."""
    if int(heights.z_profile) == FLAT:
        return heights.z_base > 0.0
    return heights.z_min > 0.0 or (in_hall and heights.z_min == 0.0 and heights.z_max > 0.0)


@wp.func
def _under_floor(gates: Gates, e: int, i: int, frames: Values[FrameKnobs]) -> bool:
    bar = wp.where(frames.gate_fit_frames, frames.gate_frame_thickness, 0.0)
    forward = gates.forward[e, i]
    level = wp.length(wp.vec2(forward.x, forward.y))
    drop = (gates.half_size[e, i] + bar) * level + 0.5 * bar * wp.abs(forward.z)
    return gates.position[e, i].z < drop * (1.0 - 1.0e-6)


@wp.func
def _exit_is_barred(gates: Gates, e: int, n: int, i: int, frames: Values[FrameKnobs]) -> bool:
    """Whether a bar of another frame stands right in front of gate `i`."""
    if not frames.gate_fit_frames:
        return False
    width, bar = frames.gate_width, frames.gate_frame_thickness
    for j in range(n):
        offset = gates.position[e, i] - gates.position[e, j]
        if j != i and wp.length(offset) < 1.25 * width + 2.0 * bar:
            for k in range(_SAMPLES):
                ahead = offset + gates.forward[e, i] * (float(k) * _SIDESTEP * width)
                local = wp.abs(wp.quat_rotate_inv(gates.orientation[e, j], ahead))
                aside = wp.abs(wp.max(local.y, local.z) - 0.5 * (width + bar))
                gap = wp.max(wp.vec2(local.x, aside) - wp.vec2(0.5 * bar), wp.vec2())
                if wp.length(gap) < 0.99 * _SIDESTEP * width:
                    return True
    return False


@wp.func
def check_clearance(
    gates: Gates,
    e: int,
    n: int,
    frames: Values[FrameKnobs],
    heights: KnobArray[ElevationKnobs],
    half_room: wp.vec2,
    verdict: Verdict,
) -> None:
    """`half_room` is infinite where there is no wall."""
    floored = bool(False)
    if heights.shape[0] > 0:
        floored = _has_floor(heights[e], wp.min(half_room.x, half_room.y) < wp.inf)
    sunk, shut = int(-1), int(-1)
    for i in range(n - 1, -1, -1):
        end = gates.position[e, i] + gates.forward[e, i] * (RUN_OUT * frames.gate_width)
        if floored and _under_floor(gates, e, i, frames):
            sunk = i
        outside = wp.abs(end.x) > half_room.x or wp.abs(end.y) > half_room.y
        if outside or (floored and end.z < 0.0) or _exit_is_barred(gates, e, n, i, frames):
            shut = i
    record_failure(verdict, e, _FLOOR, sunk)
    record_failure(verdict, e, _EXIT, shut)


def heights_of(knobs: Knobs) -> Any:
    """None in a pipeline without an elevation stage."""
    try:
        return knobs.device(ElevationKnobs)
    except PlanError:
        return None
