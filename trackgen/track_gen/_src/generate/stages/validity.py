"""Whether the finished road can be driven. The tests are exact, on the points that users get.

The road is a ring of quads, one for each edge of the centerline. If every quad is convex and no
two borders cross, the ring does not overlap itself, so the centerline crosses nothing either.
"""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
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
from track_gen._src.generate.stages.quads import (
    borders_cross,
    is_convex,
    keep_first,
    lies_behind,
    narrows,
    section_at,
)
from track_gen._src.geometry.loops import (
    after,
    curvature_at,
    edges_within,
    largest,
    longest_edge,
    perimeter,
)
from track_gen._src.geometry.planar import cross2

_GENERATOR, _TURNING, _FINITE, _THICKNESS, _W_FLOOR, _BORDER, _GRADE, _TRUNCATION, _NARROW = list(
    Track.fail_bits.values()
)[:9]


@dataclass(kw_only=True)
class ValidityKnobs(KnobGroup, title="Validity"):
    relax_tol: float = knob(
        0.02,
        "How far a corner's radius, or half the gap between stretches, may fall short of the "
        "half-width. Borders may never cross. Below 0 it asks for room to spare.",
        label="Room tolerance",
        slider=(-0.5, 0.2),
        unit="half-widths",
    )
    turning_tol: float = knob(
        0.1,
        "How far a lap's turning may be from one full turn. Loops turn by whole turns, "
        "so only a value above 6.28 changes a verdict.",
        label="Turn tolerance",
        low=0.0,
        slider=(0.0, 7.0),
        unit="rad",
    )
    w_floor: float = knob(
        0.001,
        "Least valid half-width, at scale 1.",
        label="Thinnest road",
        low=0.0,
        slider=(0.0, 0.2),
    )


@wp.struct
class Limits:
    validity: KnobArray[ValidityKnobs]
    grade: KnobArray[GradeKnobs]
    scale: KnobArray[ScaleKnobs]


@wp.func
def _check_quads(loop: Loop, road: Road, e: int, thickness: float) -> wp.vec3i:
    """The first place where the road is too tight, crosses, or is too narrow; -1 for none."""
    line, n = loop.xy[e], loop.count[e]
    side = wp.where(road.winding[e] < 0.0, -1.0, 1.0)
    widest, longest = largest(loop.half_width[e], n), longest_edge(line, n)
    half_turn = wp.pi * widest * wp.max(thickness, 1.0) * float(n) / perimeter(line, n)
    reach = 2.0 * widest * wp.max(thickness, 1.0) + longest
    per_edge = 1.0 / longest
    tight, crossed, narrow = int(-1), int(-1), int(-1)
    for i in range(n):
        a, b = section_at(loop, road, e, i), section_at(loop, road, e, after(i, n))
        bend = wp.abs(curvature_at(line, n, i))
        tight = keep_first(tight, bend * thickness * a.half_width > 1.0, i)
        crossed = keep_first(crossed, not is_convex(a, b, side), i)
        narrow = keep_first(narrow, narrows(a, a, b), i)

        middle = 0.5 * (a.center + b.center)
        j = i + 1
        while j < n:
            spare = wp.length(0.5 * (line[j] + line[after(j, n)]) - middle) - reach
            if spare > 0.0:  # and so it stays, for as many edges as fit into the spare distance
                j += 1 + edges_within(spare, per_edge, n)
                continue
            c, d = section_at(loop, road, e, j), section_at(loop, road, e, after(j, n))
            apart = wp.min(j - i, n - (j - i))
            if float(apart) >= half_turn:
                gap = thickness * (a.half_width + c.half_width)
                tight = keep_first(tight, wp.length(c.center - a.center) < gap, i)
            if (
                apart > 1
                and crossed < 0
                and not (lies_behind(a, c, side) and lies_behind(b, c, side))
            ):
                crossed = keep_first(crossed, borders_cross(a, b, c, d), i)
            narrow = keep_first(narrow, narrows(a, c, d) or narrows(c, a, b), i)
            j += 1
        if tight >= 0 and crossed >= 0 and narrow >= 0:
            break
    return wp.vec3i(tight, crossed, narrow)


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


@generation_kernel
def _validity(
    first: int,
    active: wp.array[int],
    gave_up: wp.array[int],
    limits: Limits,
    loop: Loop,
    road: Road,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    if not check_points(gave_up, limits, loop, road, verdict, e):
        return
    knobs = limits.validity[e]
    places = _check_quads(loop, road, e, 1.0 - knobs.relax_tol)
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
    track = work.loop, work.columns(Road), work.verdict
    return [work.job(_validity, work.gave_up, limits_of(knobs), *track)]


STAGES = (
    Stage(
        kind="validity",
        name="default",
        help="Checks that the finished road can be driven.",
        groups=(ValidityKnobs, GradeKnobs),
        plan=_plan,
    ),
)
