"""Whether the finished road can be driven. The tests are exact, on the points that users get.

The road is a ring of quads, one for each edge of the centerline. If every quad is convex and no
two borders cross, the ring does not overlap itself, so the centerline crosses nothing either.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import Track
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.common import ScaleKnobs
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
from track_gen._src.generate.stages.elevation import GradeKnobs, too_steep_at
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.quad_threads import search_quads
from track_gen._src.generate.stages.quads import (
    check_quads_in_lanes,
    keep_first,
    search_of,
)
from track_gen._src.generate.stages.validity_knobs import ValidityKnobs
from track_gen._src.geometry.lanes.snippets import has_lanes
from track_gen._src.geometry.loops import (
    after,
)
from track_gen._src.geometry.planar import cross2

_GENERATOR, _TURNING, _FINITE, _THICKNESS, _W_FLOOR, _BORDER, _GRADE, _TRUNCATION, _NARROW = list(
    Track.fail_bits.values()
)[:9]


@wp.struct
class Limits:
    validity: KnobArray[ValidityKnobs]
    grade: KnobArray[GradeKnobs]
    scale: KnobArray[ScaleKnobs]


@wp.func
def _full_turns(line: wp.array[wp.vec2], n: int) -> int:
    """Count the times that the heading passes the x axis."""
    halves = int(0)
    arriving = line[0] - line[n - 1]
    for i in range(n):
        leaving = line[after(i, n)] - line[i]
        if (arriving.y < 0.0) != (leaving.y < 0.0):
            halves += wp.where(cross2(arriving, leaving) > 0.0, 1, -1)
        arriving = leaving
    return wp.abs(halves) // 2


@wp.func
def check_points(
    gave_up: wp.array[int], limits: Limits, loop: Loop, road: Road, verdict: Verdict, e: int
) -> bool:
    """The tests of single points. Returns whether there is a road to test further."""
    n, floor = loop.count[e], limits.validity[e].w_floor * limits.scale[e].scale * 0.99999
    missing, thin = wp.where(n < 3, 0, -1), int(-1)
    for i in range(n):
        total = road.inner[e, i] + road.outer[e, i] + wp.vec3(loop.z[e, i])
        missing = keep_first(missing, not wp.isfinite(wp.length_sq(total)), i)
        thin = keep_first(thin, not loop.half_width[e, i] > floor, i)
    record_failure(verdict, e, _GENERATOR, wp.where(gave_up[e] != 0, 0, -1))
    record_failure(verdict, e, _FINITE, missing)
    if missing >= 0:
        return False
    record_failure(verdict, e, _TRUNCATION, wp.where(road.truncated[e] != 0, n - 1, -1))
    record_failure(verdict, e, _W_FLOOR, thin)
    return True


@wp.func
def record_overlaps(verdict: Verdict, e: int, places: wp.vec3i) -> None:
    record_failure(verdict, e, _THICKNESS, places[0])
    record_failure(verdict, e, _BORDER, places[1])
    record_failure(verdict, e, _NARROW, places[2])


@wp.func
def check_turning(loop: Loop, verdict: Verdict, e: int, tolerance: float, crossed: int) -> None:
    if wp.tau * float(wp.abs(_full_turns(loop.xy[e], loop.count[e]) - 1)) > tolerance:
        record_failure(verdict, e, _TURNING, wp.max(crossed, 0))


@wp.func
def _earlier(place: int, other: int) -> int:
    return wp.where(place < 0 or (other >= 0 and other < place), other, place)


@generation_kernel
def _validity(
    first: int,
    active: wp.array[int],
    gave_up: wp.array[int],
    limits: Limits,
    loop: Loop,
    road: Road,
    verdict: Verdict,
    found: wp.array2d[wp.vec3i],
) -> None:
    """`found` is what a GPU's threads found among the quads. It is empty on a CPU."""
    e = first + wp.tid()
    if active[e] == 0:
        return
    if not check_points(gave_up, limits, loop, road, verdict, e):
        return
    knobs = limits.validity[e]
    places = wp.vec3i(-1)
    if found.shape[0] > 0:
        for lane in range(found.shape[1]):
            theirs = found[e, lane]
            tight, crossed = _earlier(places[0], theirs[0]), _earlier(places[1], theirs[1])
            places = wp.vec3i(tight, crossed, _earlier(places[2], theirs[2]))
    elif has_lanes():
        places = check_quads_in_lanes(loop, road, e, search_of(loop, road, e, knobs.relax_tol))
    record_overlaps(verdict, e, places)
    check_turning(loop, verdict, e, knobs.turning_tol, places[1])
    record_failure(verdict, e, _GRADE, too_steep_at(loop, e, limits.grade[e]))


def limits_of(knobs: Knobs) -> Limits:
    limits: Limits = filled(
        Limits,
        validity=knobs.device(ValidityKnobs),
        grade=knobs.device(GradeKnobs),
        scale=knobs.device(ScaleKnobs),
    )
    return limits


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    track, found, steps = (work.loop, work.columns(Road)), None, list[Step]()
    if work.lanes > 1:
        found = work.buffer(wp.vec3i, work.lanes)
        steps.append(work.wide_job(search_quads, knobs.device(ValidityKnobs), *track, found))
    limits = limits_of(knobs)
    return [*steps, work.job(_validity, work.gave_up, limits, *track, work.verdict, found)]


STAGES = (
    Stage(
        kind="validity",
        name="default",
        help="Checks that the finished road can be driven.",
        groups=(ValidityKnobs, GradeKnobs),
        plan=_plan,
    ),
)
