"""Where the gates stand in plan view, and in which order they are flown."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import ORDER_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    ScaleKnobs,
    SizeKnobs,
    Sizing,
    sizing_of,
    zoom_of,
)
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.stages.direction import DirectionKnobs, orient
from track_gen._src.generate.stages.gate_frames import FrameKnobs, frame_reach
from track_gen._src.geometry.loops import (
    normalising,
    perimeter,
    respace,
    sort_clockwise,
    zoom_points,
)
from track_gen._src.geometry.planar import heading

MOST_GATES = 1 << 14
_ORDERINGS = ("ccw", "raw", "random_pairs")
_SORTED, _RAW, _PAIRS = range(3)
_FIT_EFFORT = 8  # frames are far larger than gate_radius, and need more passes
_OVERSHOOT = 1.01  # so that a pair stays apart when its neighbours push back a little


@dataclass(kw_only=True)
class StationKnobs(KnobGroup, title="Gates"):
    gate_count: int = knob(
        12,
        "Gates along the loop.",
        label="Gate count",
        low=2,
        high=MOST_GATES,
        slider=(4, 32),
        structural=True,
    )


@dataclass(kw_only=True)
class OrderKnobs(KnobGroup, title="Gates"):
    gate_ordering: str | None = knob(
        "ccw",
        "Flying order: sorted round the middle (ccw; despite its name, clockwise from above), "
        "as drawn (raw), or in shuffled pairs (random_pairs).",
        label="Flying order",
        choices=_ORDERINGS,
        structural=True,
    )


@dataclass(kw_only=True)
class SeparationKnobs(KnobGroup, title="Gates"):
    gate_radius: float = knob(
        0.025,
        "Half the least distance between two gates.",
        label="Gate clearance",
        low=0.0,
        slider=(0.0, 0.25),
        unit="m",
    )
    gate_solve_iters: int = knob(
        8,
        "Passes that push gates apart.",
        label="Parting passes",
        low=0,
        high=100_000,
        slider=(0, 40),
    )


@generation_kernel
def _stations(
    first: int,
    active: wp.array[int],
    gave_up: wp.array[int],
    count: int,
    line: Loop,
    places: wp.array2d[float],
    gates_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n = line.count[e]
    if n < 3 or gave_up[e] != 0 or not wp.isfinite(perimeter(line.xy[e], n)):
        gates_out.count[e] = 0
    else:
        respace(line.xy[e], n, count, places[e], gates_out.xy[e])
        gates_out.count[e] = count


@generation_kernel
def _normalize(first: int, active: wp.array[int], sizing: Sizing, gates: Loop) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        origin, factor = normalising(gates.xy[e], gates.count[e])
        zoom_points(gates.xy[e], gates.count[e], origin, factor * zoom_of(sizing, e))


@wp.func
def _shuffle_pairs(seed: int, gates: wp.array[wp.vec2], n: int) -> None:
    """An odd gate out stays last."""
    state = random_stream(seed, ORDER_STREAM)
    for pair in range(n // 2 - 1, 0, -1):
        other = wp.randi(state, 0, pair + 1)
        for k in range(2):
            kept = gates[2 * pair + k]
            gates[2 * pair + k] = gates[2 * other + k]
            gates[2 * other + k] = kept


@generation_kernel
def _order(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    knobs: KnobArray[OrderKnobs],
    keys: wp.array2d[float],
    gates: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    ordering, n = int(knobs[e].gate_ordering), gates.count[e]
    if ordering == _PAIRS:
        _shuffle_pairs(seed[e], gates.xy[e], n)
    elif ordering != _RAW:
        sort_clockwise(gates.xy[e], n, keys[e])


@wp.func
def separation_of(knobs: Values[SeparationKnobs], frames: Values[FrameKnobs]) -> tuple[float, int]:
    """The least distance between gates, and the passes to reach it."""
    if frames.gate_fit_frames:
        reach = wp.max(knobs.gate_radius, frame_reach(frames))
        return 2.0 * reach, _FIT_EFFORT * knobs.gate_solve_iters
    return 2.0 * knobs.gate_radius, int(knobs.gate_solve_iters)


@wp.func
def push_apart(gates: wp.array[wp.vec2], n: int, least: float) -> bool:
    """One pass over all pairs. Returns whether any was too close."""
    moved = bool(False)
    for i in range(n):
        for j in range(i + 1, n):
            offset = gates[j] - gates[i]
            if wp.length_sq(offset) < least * least:
                distance = wp.length(offset)
                away = wp.where(distance > 0.0, wp.normalize(offset), heading(float(i + 2 * j)))
                push = away * (0.5 * (_OVERSHOOT * least - distance))
                gates[i] = gates[i] - push
                gates[j] = gates[j] + push
                moved = True
    return moved


@generation_kernel
def _separate(
    first: int,
    active: wp.array[int],
    separation: KnobArray[SeparationKnobs],
    frames: KnobArray[FrameKnobs],
    gates: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    least, passes = separation_of(separation[e], frames[e])
    for _pass in range(passes):
        if not push_apart(gates.xy[e], gates.count[e], least):
            break


@generation_kernel
def _direct(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    knobs: KnobArray[DirectionKnobs],
    gates: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        for i in range(gates.count[e]):
            gates.z[e, i] = 0.0
        orient(gates, e, seed[e], knobs[e])


def _plan_stations(work: Workspace, knobs: Knobs) -> list[Step]:
    line, work.loop = work.loop, work.new_gates()
    count, places = knobs.host(StationKnobs).gate_count, work.scratch(work.layout.stride).reals
    return [work.job(_stations, work.gave_up, count, line, places, work.loop)]


def _plan_normalize(work: Workspace, knobs: Knobs) -> list[Step]:
    return [work.job(_normalize, sizing_of(knobs), work.loop)]


def _plan_order(work: Workspace, knobs: Knobs) -> list[Step]:
    keys = work.scratch(work.layout.stride).reals
    return [work.job(_order, work.seed, knobs.device(OrderKnobs), keys, work.loop)]


def _plan_separate(work: Workspace, knobs: Knobs) -> list[Step]:
    return [
        work.job(_separate, knobs.device(SeparationKnobs), knobs.device(FrameKnobs), work.loop),
        work.job(_direct, work.seed, knobs.device(DirectionKnobs), work.loop),
    ]


STAGES = (
    Stage(
        kind="stations",
        name="arc_length",
        help="Gates at equal distances along a loop.",
        groups=(StationKnobs,),
        plan=_plan_stations,
    ),
    Stage(
        kind="normalize",
        name="bounding_box",
        help="Centres the gates and gives the course its size.",
        groups=(ScaleKnobs, SizeKnobs),
        plan=_plan_normalize,
    ),
    Stage(
        kind="order",
        name="default",
        help="Puts the gates in flying order.",
        groups=(OrderKnobs,),
        plan=_plan_order,
    ),
    Stage(
        kind="separate",
        name="pairwise",
        help="Pushes close gates apart, and sets the direction of flight.",
        groups=(SeparationKnobs, DirectionKnobs),
        plan=_plan_separate,
    ),
)
