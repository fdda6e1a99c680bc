"""The relaxation with the rules, and with a venue's walls and start, among its constraints."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Scratch,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.rules.knobs import RuleKnobs, given
from track_gen._src.generate.rules.steering import break_straights, demands_of
from track_gen._src.generate.stages.relax import RelaxKnobs, coarsen, effort_of, refine, smooth
from track_gen._src.generate.stages.resample import Sampling, sampling_of
from track_gen._src.generate.stages.sweeps import make_room, straight_points, straighten
from track_gen._src.generate.venue.floor import (
    Floor,
    distance_at,
    floor_of,
    margin_of,
    off_walls,
    start_is_fixed,
)
from track_gen._src.generate.venue.knobs import SupplyKnobs
from track_gen._src.geometry.loops import curvature_at, edges_within, largest, mean_point, perimeter

_SWEEPS = 8  # between two turns of the walls
_SPARE = 0.06  # of the clearance, for the grid's error and for the smoothing
_FIRST_DEMAND, _RISE = 0.75, 1.03
_REACH = 4.0  # of a push along the lap, in radii of the tightest corner


@wp.func
def _fade(steps: int, reach: int) -> float:
    return 0.5 + 0.5 * wp.cos(wp.pi * float(steps) / float(reach + 1))


@wp.func
def _clear_walls(floor: Floor, x: wp.array[wp.vec2], n: int, clearance: float, reach: int) -> float:
    """Push whole stretches, so that they keep their shape. Returns the worst lack."""
    worst = float(0.0)
    for _pass in range(4):
        for i in range(n):
            lack = clearance - distance_at(floor, x[i])
            worst = wp.max(worst, lack)
            if lack > 0.0:
                push = off_walls(floor, x[i], clearance) - x[i]
                push *= wp.min(0.7, 0.2 * clearance / lack)
                for k in range(-reach, reach + 1):
                    x[(i + n + k) % n] = x[(i + n + k) % n] + push * _fade(k, reach)
    return worst


@wp.func
def _pin_start(floor: Floor, x: wp.array[wp.vec2], n: int, held: int, reach: int) -> None:
    """Lay `held` points each way along the start's line. Those beyond them follow."""
    pitch = perimeter(x, n) / float(n)
    for side in range(-1, 2, 2):
        move = floor.start + floor.onward * (pitch * float(side * held)) - x[(n + side * held) % n]
        for k in range(1, reach + 1):
            i = (n + side * (held + k)) % n
            x[i] = x[i] + move * _fade(k, reach)
    for k in range(-held, held + 1):
        x[(n + k) % n] = floor.start + floor.onward * (pitch * float(k))


@wp.func
def _hold_start(floor: Floor, x: wp.array[wp.vec2], n: int, held: int, reach: int) -> None:
    if start_is_fixed(floor):
        _pin_start(floor, x, n, wp.min(wp.max(held, 3), n // 4), reach)
    elif held > 0:
        straighten(x, n, held)


@wp.func
def _resize(x: wp.array[wp.vec2], n: int, laps: wp.vec2) -> None:
    lap, middle = perimeter(x, n), mean_point(x, n)
    for i in range(n):
        x[i] += (x[i] - middle) * (wp.clamp(lap, laps.x, laps.y) / lap - 1.0)


@wp.func
def _sharpest(x: wp.array[wp.vec2], n: int) -> float:
    most = float(0.0)
    for i in range(n):
        most = wp.max(most, wp.abs(curvature_at(x, n, i)))
    return most


@generation_kernel
def _relax_within(
    first: int,
    active: wp.array[int],
    relax_knobs: KnobArray[RelaxKnobs],
    all_rules: KnobArray[RuleKnobs],
    supplies: KnobArray[SupplyKnobs],
    floor: Floor,
    sampling: Sampling,
    scratch: Scratch,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    knobs, rules, x = relax_knobs[e], all_rules[e], scratch.points[e]
    half_width = largest(loop.half_width[e], loop.count[e])
    room, clearance = half_width * (1.0 + knobs.relax_margin), half_width + margin_of(floor, e)
    demands, effort = demands_of(rules, half_width, room), effort_of(knobs)
    owned = supplies[e]
    longest = wp.min(demands.lap.y, 0.495 * given(owned.max_barrier, wp.inf))
    demands.lap = wp.vec2(wp.min(demands.lap.x, longest), longest)
    n, allowance = coarsen(loop, e, room, scratch)
    # The sweeps aim well above a radius, which would ripple a shape that is nearly legal already.
    # So they ask for little at first, and for more only while a corner stays too tight.
    full = demands.radius * allowance
    legal = allowance * wp.max(1.02 * given(rules.min_corner_radius, 0.0), 0.96 * room)
    demands.radius = _FIRST_DEMAND * full
    demands.gap = wp.max(2.0 * room, 0.97 * demands.gap)
    pitch = perimeter(x, n) / float(n)
    reach = edges_within(_REACH * full, 1.0 / pitch, n // 6)
    spare = wp.max(_SPARE * clearance, 0.25 * floor.cell)

    rounds, held = wp.max(effort.sweeps, 1), int(0)
    effort.sweeps = wp.min(effort.sweeps, _SWEEPS)
    for turn in range(rounds):
        make_room(x, n, demands, effort, loop.xy[e], scratch.indices[e])
        smooth(x, n, knobs.relax_smooth_passes)
        _resize(x, n, demands.lap)
        held = straight_points(demands, perimeter(x, n) / float(n), n) - 1
        _hold_start(floor, x, n, held, reach)
        dented = turn < rounds - 1 and break_straights(x, n, rules, demands)
        lack = _clear_walls(floor, x, n, clearance + spare, reach)
        if _sharpest(x, n) * legal > 1.0:
            demands.radius = wp.min(_RISE * demands.radius, full)
        elif lack < 0.5 * spare and not dented:
            break
    _hold_start(floor, x, n, held, reach)
    refine(x, n, sampling, scratch, loop, e)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    limits = knobs.device(RelaxKnobs), knobs.device(RuleKnobs), knobs.device(SupplyKnobs)
    shared = floor_of(work, knobs), sampling_of(work, knobs), work.scratch(work.n_max), work.loop
    return [work.job(_relax_within, *limits, *shared)]


STAGES = (
    Stage(
        kind="relax",
        name="walled",
        help="Makes room for the road within the rules, and keeps it off the venue's walls.",
        groups=(RelaxKnobs,),
        plan=_plan,
    ),
)
