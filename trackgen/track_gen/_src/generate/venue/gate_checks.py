"""Gates under a venue's ceiling, and whether a finished gate course keeps to the venue."""

import math

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.results import GateSequence
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    PlanError,
    Stage,
    Step,
    Verdict,
    Workspace,
    generation_kernel,
    record_failure,
)
from track_gen._src.generate.stages.elevation import FLAT, ElevationKnobs
from track_gen._src.generate.stages.gate_clearance import (
    CLEARANCE_BITS,
    RUN_OUT,
    check_clearance,
    heights_of,
)
from track_gen._src.generate.stages.gate_frames import FrameKnobs, Gates, frame_extents
from track_gen._src.generate.venue.checks import misses_start
from track_gen._src.generate.venue.floor import Floor, floor_of, margin_of, too_near
from track_gen._src.generate.venue.knobs import VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.room import refuse_bad_start, refuse_no_room
from track_gen._src.geometry.loops import after, before, largest
from track_gen._src.geometry.planar import left_of, plan

DRONE = 0.25
"""The radius of the drone whose flight keeps the margin, in openings."""
_VENUE, _CEILING, _START = (GateSequence.fail_bits[n] for n in ("venue", "ceiling", "start"))
_UNMEASURABLE = 1 << GateSequence.fail_bits["finite"]
_CHORDS = 32
_OVERSHOOT = 0.125  # the most that the spline rises over two gates, in their height above the rest


@wp.func
def _lower(
    room: float,
    frames: Values[FrameKnobs],
    heights: Values[ElevationKnobs],
    z: wp.array[float],
    n: int,
) -> None:
    """Squeeze the heights toward z_min."""
    extents, highest = frame_extents(frames), largest(z, n)
    top = room - wp.length(wp.vec2(extents.x, extents.z))
    under_flight = room - DRONE * frames.gate_width + _OVERSHOOT * heights.z_min
    top = wp.min(top, under_flight / (1.0 + _OVERSHOOT))
    if int(heights.z_profile) != FLAT and highest > wp.max(top, heights.z_min):
        share = 0.999 * wp.max(top - heights.z_min, 0.0) / (highest - heights.z_min)
        for i in range(n):
            z[i] = heights.z_min + (z[i] - heights.z_min) * share


@generation_kernel
def _duck(
    first: int,
    active: wp.array[int],
    floor: Floor,
    frames: KnobArray[FrameKnobs],
    heights: KnobArray[ElevationKnobs],
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        _lower(floor.ceiling - margin_of(floor, e), frames[e], heights[e], loop.z[e], loop.count[e])


@wp.func
def _line_faults(floor: Floor, a: wp.vec3, b: wp.vec3, clearance: float) -> int:
    """1 for a wall and 2 for the ceiling."""
    near = too_near(floor, plan(a), plan(b), plan(b), plan(a), clearance)
    return int(near) | int(wp.max(a.z, b.z) + clearance > floor.ceiling) << 1


@wp.func
def _flight_faults(floor: Floor, gates: wp.array[wp.vec3], n: int, i: int, clearance: float) -> int:
    """Of the straight line to the next gate, and of the spline that `CourseLine` draws."""
    a, b = gates[i], gates[after(i, n)]
    leave, arrive = 0.5 * (b - gates[before(i, n)]), 0.5 * (gates[(i + 2) % n] - a)
    square, cube = 3.0 * (b - a) - 2.0 * leave - arrive, leave + arrive - 2.0 * (b - a)
    bulge = wp.max(wp.length(square), wp.length(square + 3.0 * cube)) / float(4 * _CHORDS * _CHORDS)
    faults, last = _line_faults(floor, a, b, clearance), wp.vec3(a)
    for k in range(_CHORDS):
        t = float(k + 1) / float(_CHORDS)
        point = a + (leave + (square + cube * t) * t) * t
        faults |= _line_faults(floor, last, point, clearance + bulge)
        last = point
    return faults


@wp.func
def frame_faults(
    floor: Floor, center: wp.vec3, forward: wp.vec3, half: wp.vec3, margin: float
) -> int:
    level, pitched, middle = wp.length(plan(forward)), wp.abs(forward.z), plan(center)
    ahead = wp.normalize(plan(forward)) * (half.x * level + half.z * pitched)
    aside = left_of(wp.normalize(plan(forward))) * half.y
    front, back = middle + ahead, middle - ahead
    near = too_near(floor, front - aside, front + aside, back + aside, back - aside, margin)
    top = center.z + half.z * level + half.x * pitched
    return int(near) | int(top + margin > floor.ceiling) << 1


@generation_kernel
def _check_gates(
    first: int,
    active: wp.array[int],
    floor: Floor,
    frames: KnobArray[FrameKnobs],
    heights: KnobArray[ElevationKnobs],
    loop: Loop,
    gates: Gates,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 2 or verdict.fail_mask[e] & _UNMEASURABLE != 0:
        return
    n, margin, width = loop.count[e], margin_of(floor, e), frames[e].gate_width
    near, high, clearance = int(-1), int(-1), margin + DRONE * width
    for i in range(n - 1, -1, -1):
        center, forward = gates.position[e, i], gates.forward[e, i]
        faults = frame_faults(floor, center, forward, frame_extents(frames[e]), margin)
        faults |= _line_faults(floor, center, center + forward * (RUN_OUT * width), clearance)
        faults |= _flight_faults(floor, gates.position[e], n, i, clearance)
        near = wp.where(faults & 1 != 0, i, near)
        high = wp.where(faults & 2 != 0, i, high)
    verdict.fail_mask[e] = verdict.fail_mask[e] & ~CLEARANCE_BITS  # judged anew, over a floor
    record_failure(verdict, e, _VENUE, near)
    record_failure(verdict, e, _CEILING, high)
    if misses_start(floor, loop.xy[e, 0], wp.normalize(plan(gates.forward[e, 0])), width):
        record_failure(verdict, e, _START, 0)
    check_clearance(gates, e, n, frames[e], heights, wp.vec2(1.0e9), verdict)


def refuse_cramped_gates(knobs: VenueKnobs, frames: FrameKnobs, heights: ElevationKnobs) -> None:
    venue, margin = venue_and_margin(knobs)
    side = 0.5 * frames.gate_width + frames.gate_frame_thickness
    clearance = margin + DRONE * frames.gate_width
    refuse_no_room(venue, clearance, side, "gate_width and the margin")
    refuse_bad_start(venue, margin + side, 0.0, "the centre of the first gate")
    name = "z_base" if heights.z_profile == "flat" else "z_min"
    highest = (math.inf if venue.ceiling is None else venue.ceiling) - margin - side
    if (lowest := getattr(heights, name)) > highest:
        raise ValueError(
            f"{name} must be at most {highest:.4g} for a frame of gate_width to stay {margin:g} m "
            f"under the venue's ceiling of {venue.ceiling:g} m; got {lowest:g}"
        )


def _check(knobs: Knobs) -> None:
    try:
        heights = knobs.host(ElevationKnobs)
    except PlanError:
        heights = ElevationKnobs()
    refuse_cramped_gates(knobs.host(VenueKnobs), knobs.host(FrameKnobs), heights)


def _plan_ceiling(work: Workspace, knobs: Knobs) -> list[Step]:
    groups = knobs.device(FrameKnobs), knobs.device(ElevationKnobs)
    return [work.job(_duck, floor_of(work, knobs), *groups, work.loop)]


def _plan_check(work: Workspace, knobs: Knobs) -> list[Step]:
    shared = heights_of(knobs), work.loop, work.columns(Gates), work.verdict
    return [work.job(_check_gates, floor_of(work, knobs), knobs.device(FrameKnobs), *shared)]


STAGES = (
    Stage(
        kind="ceiling",
        name="default",
        help="Lowers the gates that would not fit under the venue's ceiling.",
        plan=_plan_ceiling,
    ),
    Stage(
        kind="hall",
        name="venue",
        help="Holds the venue, and checks the frames and the flight against its walls and ceiling.",
        groups=(VenueKnobs,),
        check=_check,
        plan=_plan_check,
    ),
)
