"""Open roads: a stretch of the generator's loop, with level ends and room to run off."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.hash import CUT_STREAM, random_stream
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    Workspace,
    changed,
    generation_kernel,
)
from track_gen._src.generate.rules.sizing import start_at
from track_gen._src.generate.spatial.knobs import OpenKnobs
from track_gen._src.generate.spatial.lines import apron_tip, reverse, slope_runs
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.geometry.loops import (
    curvature_at,
    edges_within,
    largest,
    perimeter,
    reverse_values,
    signed_area,
    value_at,
)
from track_gen._src.geometry.planar import segment_distance_sq

_TRIES = 24
_LEAD_IN = 4.0  # half-widths at each end that should be straight
_BLOCKED = 1000.0  # what a blocked run-off costs, beside radians of bend at the ends
_LEVELLING = 12.0  # half-widths over which the slope builds up from each end


@wp.func
def _cost_of_end(loop: Loop, e: int, end: int, inward: int, count: int, pitch: float) -> float:
    """For a road of `count` points that runs from `end` in the sense `inward`."""
    line, n = loop.xy[e], loop.count[e]
    widest, cost = largest(loop.half_width[e], n), float(0.0)
    for k in range(wp.min(edges_within(_LEAD_IN * widest, 1.0 / pitch, n) + 1, count)):
        cost += wp.abs(curvature_at(line, n, (end + inward * k + n) % n)) * pitch
    tip = apron_tip(line[end], line[(end + inward + n) % n], widest)
    reach = 2.1 * widest
    for k in range(edges_within(wp.pi * widest, 1.0 / pitch, n) + 1, count):
        if segment_distance_sq(line[(end + inward * k + n) % n], line[end], tip) < reach * reach:
            return cost + _BLOCKED
    far = (end + inward * (count - 1) + n) % n
    far_tip = apron_tip(line[far], line[(far - inward + n) % n], widest)
    return cost + wp.where(
        segment_distance_sq(far_tip, line[end], tip) < reach * reach, _BLOCKED, 0.0
    )


@wp.func
def _rotate(values: wp.array[float], n: int, index: int) -> None:
    reverse_values(values, 0, index - 1)
    reverse_values(values, index, n - 1)
    reverse_values(values, 0, n - 1)


@generation_kernel
def _cut(
    first: int, active: wp.array[int], seed: wp.array[int], knobs: KnobArray[OpenKnobs], loop: Loop
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    line, n = loop.xy[e], loop.count[e]
    count = wp.clamp(int(knobs[e].open_share * float(n) + 1.5), 3, n)
    pitch, area = perimeter(line, n) / float(n), signed_area(line, n)
    state = random_stream(seed[e], CUT_STREAM)
    best, least = int(0), float(wp.inf)
    for attempt in range(4 * _TRIES):
        if attempt >= _TRIES and least < _BLOCKED:
            break
        start = wp.randi(state, 0, n)
        cost = _cost_of_end(loop, e, start, 1, count, pitch)
        if cost < least:
            cost += _cost_of_end(loop, e, (start + count - 1) % n, -1, count, pitch)
        if cost < least:
            best = start
            least = cost
    start_at(line, n, best)
    _rotate(loop.z[e], n, best)
    _rotate(loop.half_width[e], n, best)
    loop.count[e] = count
    if signed_area(line, count) * area < 0.0:  # so that `direction` holds
        reverse(loop, e)


@wp.func
def _level_ends(z: wp.array[float], n: int, points: int) -> None:
    """Read the heights ever more slowly toward each end, which makes no slope steeper."""
    for i in range(points):
        place = 0.5 * (float(points) + float(i * i) / float(points))
        z[i] = value_at(z, n, place)
        z[n - 1 - i] = value_at(z, n, float(n - 1) - place)


@generation_kernel
def _climb(
    first: int,
    active: wp.array[int],
    knobs: KnobArray[OpenKnobs],
    scratch: wp.array2d[float],
    road: Road,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    z, n, runs = loop.z[e], loop.count[e], scratch[e]
    pitch = wp.length(loop.xy[e, 1] - loop.xy[e, 0])
    easing = edges_within(_LEVELLING * loop.half_width[e, 0], 1.0 / pitch, n // 4) + 1
    _level_ends(z, n, wp.min(easing, (n - 1) // 2))
    slope_runs(loop, road, e, runs)
    total = float(0.0)
    for i in range(n - 1):
        runs[i] = runs[i] * wp.min((float(wp.min(i, n - 2 - i)) + 0.5) / float(easing), 1.0)
        total += runs[i]
    covered = float(0.0)
    for i in range(1, n):
        covered += runs[i - 1]
        z[i] = z[i] + knobs[e].climb * (covered / wp.max(total, 1.0e-30))


def _plan_cut(work: Workspace, knobs: Knobs) -> list[Step]:
    work.loop = changed(work.loop, open=1)
    return [work.job(_cut, work.seed, knobs.device(OpenKnobs), work.loop)]


def _plan_climb(work: Workspace, knobs: Knobs) -> list[Step]:
    runs = work.scratch(work.n_max).reals
    return [work.job(_climb, knobs.device(OpenKnobs), runs, work.columns(Road), work.loop)]


STAGES = (
    Stage(
        kind="cut",
        name="default",
        help="Keeps a stretch of the loop, as an open road.",
        groups=(OpenKnobs,),
        plan=_plan_cut,
    ),
    Stage(
        kind="climb",
        name="default",
        help="Levels the ends of an open road, and adds its climb.",
        plan=_plan_climb,
    ),
)
