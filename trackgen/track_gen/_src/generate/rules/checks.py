"""Whether a finished track keeps the rules."""

import warp as wp

from track_gen._src.core.results import Track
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
from track_gen._src.generate.rules.gap_threads import search_gaps
from track_gen._src.generate.rules.gaps import comes_within_in_lanes, gap_search
from track_gen._src.generate.rules.knobs import FitKnobs, RuleKnobs, given, refuse_contradictions
from track_gen._src.generate.rules.readings import COUNT, FIRST_BIT, take_readings
from track_gen._src.generate.rules.sizing import Rules, rules_of
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.geometry.lanes.snippets import has_lanes

_UNMEASURABLE = 1 << Track.fail_bits["finite"]


@generation_kernel
def _check_rules(
    first: int,
    active: wp.array[int],
    rules: Rules,
    bend: wp.array2d[float],
    readings: wp.array2d[wp.vec3],
    loop: Loop,
    road: Road,
    verdict: Verdict,
    close: wp.array2d[int],
) -> None:
    """`close` says which of a GPU's threads found a narrow gap. It is empty on a CPU."""
    e = first + wp.tid()
    if active[e] == 0 or verdict.fail_mask[e] & _UNMEASURABLE != 0:
        return
    roomy = bool(True)
    if close.shape[0] > 0:
        for lane in range(close.shape[1]):
            roomy = roomy and close[e, lane] == 0
    elif has_lanes():
        apart, reach, longest = gap_search(rules, loop, e)
        roomy = not comes_within_in_lanes(loop.xy[e], loop.count[e], apart, reach, longest)
    ample = given(rules.rules[e].min_gap, 0.0)
    broken = take_readings(rules, loop, road, e, bend[e], readings[e], roomy, ample)
    for rule in range(COUNT):
        if broken >> rule & 1 != 0:
            record_failure(verdict, e, FIRST_BIT + rule, int(readings[e, rule].y))


def _check(knobs: Knobs) -> None:
    road = knobs.host(WidthKnobs)
    narrowest = road.half_width * (1.0 - road.width_variation)
    refuse_contradictions(knobs.host(RuleKnobs), knobs.host(FitKnobs), narrowest)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    scratch = work.scratch(work.n_max).reals, work.buffer(wp.vec3, COUNT)
    track = work.loop, work.columns(Road), work.verdict
    rules, close, steps = rules_of(knobs), None, list[Step]()
    if work.lanes > 1:
        close = work.buffer(int, work.lanes)
        steps.append(work.wide_job(search_gaps, rules, work.loop, close))
    return [*steps, work.job(_check_rules, rules, *scratch, *track, close)]


STAGES = (
    Stage(
        kind="rules",
        name="default",
        help="Holds the rules, and checks the finished track against them.",
        groups=(RuleKnobs, FitKnobs),
        check=_check,
        plan=_plan,
    ),
)
