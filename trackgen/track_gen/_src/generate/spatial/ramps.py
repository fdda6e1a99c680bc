"""Bridges: one pass of each crossing is raised, and ramps lead up to it and down again."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import BRIDGE_STREAM, random_stream
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.spatial.crossings import clearances, find_crossings, passes_at, wrapped
from track_gen._src.generate.spatial.knobs import MOST_BRIDGES, BridgeKnobs, headroom_of
from track_gen._src.generate.spatial.lines import slope_runs
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.width import WidthKnobs

_PEAK = 1.5 * 1.005  # a smooth step's steepest slope over its mean, and room for rounding
_OVER = 1.002  # of the headroom


@wp.struct
class _Pass:
    """One of the two stretches of a crossing. Its `lift` holds from point `first` to `last`."""

    first: int
    last: int
    lift: float
    onward: int
    """The next pass along the road, or -1 if the finish comes first."""
    edges: int
    """To that pass, or to the finish."""
    run: float
    """The length of those edges, as a slope counts it."""


@wp.func
def _chain(loop: Loop, e: int, runs: wp.array[float], passes: wp.array[_Pass], count: int) -> None:
    n = loop.count[e]
    for k in range(count):
        here = passes[k]
        here.onward = -1
        reach = wp.where(loop.open != 0, n - 1 - here.first, n + 1)
        for other in range(count):
            offset = wrapped(loop, e, passes[other].first - here.first)
            if other != k and offset < reach:
                here.onward = other
                reach = offset
        here.edges = wp.max(reach - (here.last - here.first), 0)
        run = float(0.0)
        for i in range(here.edges):
            run += runs[wrapped(loop, e, here.last + i)]
        here.run = run
        passes[k] = here


@wp.func
def _room(passes: wp.array[_Pass], count: int, k: int) -> float:
    """The shorter of the runs to the passes before and after."""
    room = wp.where(passes[k].onward < 0, wp.inf, passes[k].run)
    for other in range(count):
        if passes[other].onward == k:
            room = wp.min(room, passes[other].run)
    return room


@wp.func
def _descent(lift: float, travelled: float, grade: float) -> float:
    """The height that is left of `lift` after a run."""
    return lift * (1.0 - wp.smoothstep(0.0, wp.max(_PEAK * lift / grade, 1.0e-30), travelled))


@wp.func
def _lay(
    loop: Loop, e: int, runs: wp.array[float], here: _Pass, onward: float, grade: float
) -> None:
    """Raise a pass, and the road after it, which arrives at the lift `onward`."""
    z, travelled = loop.z[e], float(0.0)
    for i in range(here.first, here.last + 1):
        z[wrapped(loop, e, i)] = z[wrapped(loop, e, i)] + here.lift
    touches_down = _PEAK * (here.lift + onward) / grade < here.run
    for k in range(1, here.edges + int(here.onward < 0)):
        travelled += runs[wrapped(loop, e, here.last + k - 1)]
        lift = wp.lerp(here.lift, onward, wp.smoothstep(0.0, here.run, travelled))
        if touches_down:
            lift = _descent(here.lift, travelled, grade)
            lift += _descent(onward, here.run - travelled, grade)
        z[wrapped(loop, e, here.last + k)] = z[wrapped(loop, e, here.last + k)] + lift


@wp.func
def _lead_in(loop: Loop, e: int, runs: wp.array[float], here: _Pass, grade: float) -> None:
    """The road from an open start to the first pass. With no room for a ramp it starts high."""
    run, travelled = float(0.0), float(0.0)
    for i in range(here.first):
        run += runs[i]
    for k in range(here.first):
        i = here.first - 1 - k
        travelled += runs[i]
        fits = _PEAK * here.lift / grade < run
        loop.z[e, i] = loop.z[e, i] + wp.where(
            fits, _descent(here.lift, travelled, grade), here.lift
        )


@generation_kernel
def _ramps(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    bridge_knobs: KnobArray[BridgeKnobs],
    width_knobs: KnobArray[WidthKnobs],
    scratch: wp.array2d[float],
    crossed: wp.array2d[wp.vec2i],
    all_passes: wp.array2d[_Pass],
    road: Road,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    knobs, runs, passes = bridge_knobs[e], scratch[e], all_passes[e]
    road.crossings[e] = find_crossings(loop, e, crossed[e])
    count, grade = 2 * wp.min(road.crossings[e], MOST_BRIDGES), knobs.bridge_grade
    headroom = _OVER * headroom_of(knobs, width_knobs[e].half_width)
    for k in range(count // 2):
        span = passes_at(loop, e, crossed[e, k], 1.0)
        above = clearances(loop, e, span)
        for side in range(2):
            one = _Pass()
            one.first = wrapped(loop, e, span[2 * side])
            one.last = one.first + span[2 * side + 1] - span[2 * side] + 1
            one.lift = wp.max(headroom - above[side], 0.0)
            passes[2 * k + side] = one
    slope_runs(loop, road, e, runs)
    _chain(loop, e, runs, passes, count)

    state = random_stream(seed[e], BRIDGE_STREAM)
    for k in range(count // 2):  # raise the pass that needs less, if it has the room
        lifts = wp.vec2(passes[2 * k].lift, passes[2 * k + 1].lift)
        most = wp.vec2(_room(passes, count, 2 * k), _room(passes, count, 2 * k + 1)) * grade / _PEAK
        short = wp.max(lifts - most, wp.vec2())
        lead = 100.0 * (short.x - short.y) + lifts.x - lifts.y
        upper = int(lead > 0.05 * headroom * wp.randf(state, -1.0, 1.0))
        for side in range(2):
            one = passes[2 * k + side]
            one.lift = wp.where(side == upper, wp.min(lifts[side], most[side]), 0.0)
            passes[2 * k + side] = one

    earliest = int(0)
    for k in range(count):
        here = passes[k]
        onward = wp.where(_PEAK * here.lift / grade < here.run, 0.0, here.lift)  # at a finish
        if here.onward >= 0:
            onward = passes[int(here.onward)].lift
        _lay(loop, e, runs, here, onward, grade)
        earliest = wp.where(here.first < passes[earliest].first, k, earliest)
    if loop.open != 0 and count > 0:
        _lead_in(loop, e, runs, passes[earliest], grade)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    values = knobs.device(BridgeKnobs), knobs.device(WidthKnobs)
    runs, crossed = work.scratch(work.n_max).reals, work.buffer(wp.vec2i, MOST_BRIDGES)
    scratch = runs, crossed, work.buffer(_Pass, 2 * MOST_BRIDGES)
    return [work.job(_ramps, work.seed, *values, *scratch, work.columns(Road), work.loop)]


STAGES = (
    Stage(
        kind="ramps",
        name="default",
        help="Raises one road at each crossing, until there is headroom.",
        groups=(BridgeKnobs,),
        plan=_plan,
    ),
)
