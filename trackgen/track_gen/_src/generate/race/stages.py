"""The `race` generator, and the stages that finish and judge its courses."""

import math

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.results import GateSequence
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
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
from track_gen._src.generate.race.checks import CLEAR, gate_fault, leg_fault
from track_gen._src.generate.race.elements import Element, erect
from track_gen._src.generate.race.hall import floor_or_none, hall_of, in_venue
from track_gen._src.generate.race.knobs import LARGEST_DRONE, RACE, RaceKnobs, sizes_of
from track_gen._src.generate.race.layout import Brief, crossings, lay_out
from track_gen._src.generate.race.lineup import CROSSOVER, line_up, one_fewer, wishes
from track_gen._src.generate.race.routing import route
from track_gen._src.generate.rules.knobs import FitKnobs, half_room
from track_gen._src.generate.stages.gate_frames import FrameKnobs, Gates, pad_gates
from track_gen._src.generate.venue.floor import Floor
from track_gen._src.generate.venue.knobs import VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.room import refuse_bad_start, refuse_no_room
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import plan

_COUNT = GateSequence.fail_bits["count"]
_TRIES, _TRIES_AS_WISHED = 24, 5
_FOLDING = 1.25  # legs that are long for their hall make a lap turn sharply, as real ones do
_GROUND = 4.5  # the least floor for each pass, in squares of a frame's outer side


@wp.struct
class _Setting:
    race: KnobArray[RaceKnobs]
    frames: KnobArray[FrameKnobs]
    fit: KnobArray[FitKnobs]
    floor: Floor


@wp.func
def _brief(setting: _Setting, e: int) -> Brief:
    brief = Brief()
    hall = hall_of(setting.floor, e, half_room(setting.fit[e]))
    brief.hall = hall
    brief.sizes = sizes_of(setting.race[e], setting.frames[e], setting.floor.ceiling - hall.margin)
    return brief


@wp.func
def _connect(
    gates: Gates, e: int, n: int, floor: Floor, brief: Brief, elements: wp.array[Element], seed: int
) -> bool:
    """Route the legs between the elements. Tells whether the whole course can then be flown."""
    state, hall, sizes, i = wp.rand_init(seed), brief.hall, brief.sizes, int(0)
    for gate in range(n):
        if gate_fault(gates, e, n, gate, floor, hall, sizes) != CLEAR:
            return False
    for source in range(brief.count):
        for _inner in range(elements[source].passes - 1):
            if leg_fault(gates, e, n, i, floor, hall, sizes, 1.1 * sizes.radius) != CLEAR:
                return False
            i += 1
        if not route(gates, e, n, i, floor, brief, elements, source, wp.randi(state)):
            return False
        i += 1
    return True


@wp.func
def _design(
    gates: Gates,
    e: int,
    floor: Floor,
    start: Brief,
    race: Values[RaceKnobs],
    elements: wp.array[Element],
    seed: int,
) -> int:
    """Try until a course can be flown, with less in it if that takes long. Returns its passes."""
    state, brief, n = random_stream(seed, SHAPE_STREAM), start, int(0)
    width, bits = start.sizes.width, wishes(race, wp.randi(state))
    area = wp.where(in_venue(floor), floor.area, 4.0 * start.hall.half.x * start.hall.half.y)
    side = width + 2.0 * start.sizes.bar
    passes, attempt = int(wp.min(float(race.race_gates), area / (_GROUND * side * side))), int(0)
    while attempt < _TRIES and width > 0.0:
        attempt += 1
        if attempt > _TRIES_AS_WISHED:
            bits, passes = one_fewer(bits, wp.randi(state)), passes * 4 // 5
        count = line_up(elements, bits, passes, race, start.sizes, wp.randi(state))
        if count == 0:
            continue
        brief.count = count
        brief.spacing = wp.min(race.race_spacing * width, _FOLDING * wp.sqrt(area / float(count)))
        brief.crossover = (bits >> CROSSOVER) & 1
        lay_out(floor, brief, elements, wp.randi(state))
        n = int(0)
        for i in range(count):
            erect(gates, e, n, elements[i], elements[int(elements[i].twin)], start.sizes)
            n += elements[i].passes
        as_wished = wp.min(crossings(elements, count), 1) == brief.crossover
        if as_wished or attempt > _TRIES_AS_WISHED:
            if _connect(gates, e, n, floor, brief, elements, wp.randi(state)):
                break
    return n


@generation_kernel
def _race(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    setting: _Setting,
    elements: wp.array2d[Element],
    gates: Gates,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    brief = _brief(setting, e)
    n = _design(gates, e, setting.floor, brief, setting.race[e], elements[e], seed[e])
    loop.count[e] = n
    for i in range(n):
        loop.xy[e, i] = plan(gates.position[e, i])


@generation_kernel
def _finish(first: int, active: wp.array[int], loop: Loop, gates: Gates) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n, position = loop.count[e], gates.position[e]
    for i in range(n):
        gates.tangent[e, i] = wp.normalize(position[after(i, n)] - position[before(i, n)])
    pad_gates(gates, e, n)


@generation_kernel
def _judge(
    first: int, active: wp.array[int], setting: _Setting, loop: Loop, gates: Gates, verdict: Verdict
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n, brief, floor = loop.count[e], _brief(setting, e), setting.floor
    record_failure(verdict, e, _COUNT, wp.where(n == 0, 0, -1))
    for k in range(2 * n):
        bit = int(CLEAR)
        if k < n:
            bit = gate_fault(gates, e, n, k, floor, brief.hall, brief.sizes)
        else:
            bit = leg_fault(gates, e, n, k - n, floor, brief.hall, brief.sizes, brief.sizes.radius)
        if bit != CLEAR:
            record_failure(verdict, e, bit, k % n)


def refuse_unflyable(race: RaceKnobs, frames: FrameKnobs, place: VenueKnobs) -> None:
    width = frames.gate_width
    if not width > 0:
        raise ValueError(f"gate_width must be above 0 for the race generator; got {width:g}")
    radius = race.race_drone_radius or 0.25 * width
    if radius > LARGEST_DRONE * width:
        raise ValueError(
            f"race_drone_radius must be at most {LARGEST_DRONE * width:.4g} for the drone to fit "
            f"a gate_width of {width:g}; got {radius:g}"
        )
    outer = 0.5 * width + max(frames.gate_frame_thickness * frames.gate_fit_frames, 0.1 * width)
    name, top, least = "race_height", race.race_height or math.inf, 2 * outer + 0.2 * width
    if place.venue:
        venue, margin = venue_and_margin(place)
        refuse_no_room(venue, margin + radius, outer, "gate_width and the margin")
        refuse_bad_start(venue, margin + outer, 0.0, "the centre of the first gate")
        if venue.ceiling is not None and venue.ceiling - margin < top:
            name, top, least = "the venue's ceiling", venue.ceiling, least + margin
    if top < least:
        raise ValueError(
            f"{name} must be at least {least:.4g} for a frame of gate_width; got {top:g}"
        )


def _setting(work: Workspace, knobs: Knobs) -> _Setting:
    groups = {"race": RaceKnobs, "frames": FrameKnobs, "fit": FitKnobs}
    arrays: dict[str, object] = {name: knobs.device(group) for name, group in groups.items()}
    setting: _Setting = filled(_Setting, floor=floor_or_none(work, knobs), **arrays)
    return setting


def _plan_race(work: Workspace, knobs: Knobs) -> list[Step]:
    elements, work.loop = work.buffer(Element, work.layout.stride), work.new_gates()
    outputs = work.columns(Gates), work.loop
    return [work.job(_race, work.seed, _setting(work, knobs), elements, *outputs)]


def _plan_finish(work: Workspace, knobs: Knobs) -> list[Step]:
    return [work.job(_finish, work.loop, work.columns(Gates))]


def _plan_judge(work: Workspace, knobs: Knobs) -> list[Step]:
    return [work.job(_judge, _setting(work, knobs), work.loop, work.columns(Gates), work.verdict)]


def _check(knobs: Knobs) -> None:
    refuse_unflyable(knobs.host(RaceKnobs), knobs.host(FrameKnobs), knobs.host(VenueKnobs))


STAGES = (
    Stage(
        kind="generator",
        name=RACE,
        help="Drone races, put together from slaloms, split-Ses and the sport's other elements.",
        groups=(RaceKnobs,),
        plan=_plan_race,
    ),
    Stage(
        kind="gate_frames",
        name=RACE,
        help="Holds the size of a race's gates, which its elements have already turned.",
        groups=(FrameKnobs,),
        plan=_plan_finish,
    ),
    Stage(
        kind="hall",
        name=RACE,
        help="Holds a race's rectangle or venue, and checks that its guide is clear all the way.",
        groups=(FitKnobs, VenueKnobs),
        check=_check,
        plan=_plan_judge,
    ),
)
