"""Whether a finished track keeps to its venue."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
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
from track_gen._src.generate.rules.knobs import RuleKnobs, given
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.generate.venue.floor import Floor, floor_of, margin_of, start_is_fixed, too_near
from track_gen._src.generate.venue.knobs import SupplyKnobs, VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.room import refuse_cramped_track
from track_gen._src.generate.venue.supplies import (
    SPARE_CONES,
    barrier_along,
    cones_along,
    most_cones,
)
from track_gen._src.geometry.loops import after, largest
from track_gen._src.geometry.planar import plan

_VENUE, _CEILING, _START, _BARRIER, _CONES = (
    Track.fail_bits[name] for name in ("venue", "ceiling", "start", "barrier", "cones")
)
_UNMEASURABLE = 1 << Track.fail_bits["finite"]
_ASKEW = 0.02  # radians, and shares of the course's width


@wp.func
def misses_start(floor: Floor, point: wp.vec2, onward: wp.vec2, width: float) -> bool:
    astray = wp.length(point - floor.start) > _ASKEW * width + floor.rounding
    return start_is_fixed(floor) and (astray or wp.length(onward - floor.onward) > _ASKEW)


@wp.func
def _median(values: wp.array[float], n: int) -> float:
    """Of positive values, by halving. It errs downward."""
    low, high = float(0.0), largest(values, n)
    for _halving in range(20):
        middle, below = 0.5 * (low + high), int(0)
        for i in range(n):
            below += int(values[i] < middle)
        low = wp.where(2 * below < n, middle, low)
        high = wp.where(2 * below < n, high, middle)
    return low


@wp.func
def _check_supplies(
    supplies: Values[SupplyKnobs], loop: Loop, road: Road, e: int, verdict: Verdict
) -> None:
    inner, outer, n = road.inner[e], road.outer[e], loop.count[e]
    barrier = barrier_along(inner, loop.z[e], n) + barrier_along(outer, loop.z[e], n)
    if 1.000001 * barrier > given(supplies.max_barrier, wp.inf):
        record_failure(verdict, e, _BARRIER, 0)
    if most_cones(supplies.max_cones) < wp.inf:
        width = 2.0 * _median(loop.half_width[e], n)
        cones = cones_along(inner, n, width) + cones_along(outer, n, width) + SPARE_CONES
        if float(cones) > most_cones(supplies.max_cones):
            record_failure(verdict, e, _CONES, 0)


@generation_kernel
def _check_track(
    first: int,
    active: wp.array[int],
    floor: Floor,
    supplies: KnobArray[SupplyKnobs],
    loop: Loop,
    road: Road,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or verdict.fail_mask[e] & _UNMEASURABLE != 0:
        return
    inner, outer, n, margin = road.inner[e], road.outer[e], loop.count[e], margin_of(floor, e)
    near, high = int(-1), int(-1)
    for i in range(n):
        j = after(i, n)
        if near < 0:
            a, b, c, d = plan(inner[i]), plan(inner[j]), plan(outer[j]), plan(outer[i])
            near = wp.where(too_near(floor, a, b, c, d, margin), i, -1)
        if high < 0 and loop.z[e, i] + margin > floor.ceiling:
            high = i
    record_failure(verdict, e, _VENUE, near)
    record_failure(verdict, e, _CEILING, high)
    onward = wp.normalize(loop.xy[e, 1] - loop.xy[e, n - 1])
    if misses_start(floor, loop.xy[e, 0], onward, 2.0 * loop.half_width[e, 0]):
        record_failure(verdict, e, _START, 0)
    _check_supplies(supplies[e], loop, road, e, verdict)


def _check(knobs: Knobs) -> None:
    road = knobs.host(WidthKnobs)
    limits = knobs.host(RuleKnobs), knobs.host(SupplyKnobs)
    narrowest = road.half_width * (1.0 - road.width_variation)
    refuse_cramped_track(*venue_and_margin(knobs.host(VenueKnobs)), *limits, narrowest)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    track = work.loop, work.columns(Road), work.verdict
    return [work.job(_check_track, floor_of(work, knobs), knobs.device(SupplyKnobs), *track)]


STAGES = (
    Stage(
        kind="venue",
        name="default",
        help="Holds the venue, and checks the finished track against its walls and limits.",
        groups=(VenueKnobs, SupplyKnobs),
        check=_check,
        plan=_plan,
    ),
)
