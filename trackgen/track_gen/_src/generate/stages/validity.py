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
from track_gen._src.geometry.loops import (
    after,
    curvature_at,
    edges_within,
    largest,
    longest_edge,
    perimeter,
)
from track_gen._src.geometry.planar import cross2, plan, segment_distance_sq, segments_cross

_GENERATOR, _TURNING, _FINITE, _THICKNESS, _W_FLOOR, _BORDER, _GRADE, _TRUNCATION, _NARROW = list(
    Track.fail_bits.values()
)[:9]
_LEAST_WIDTH = 0.9002  # the promised 0.9, and room for rounding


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
class _Limits:
    validity: KnobArray[ValidityKnobs]
    grade: KnobArray[GradeKnobs]
    scale: KnobArray[ScaleKnobs]


@wp.struct
class _Section:
    center: wp.vec2
    inner: wp.vec2
    outer: wp.vec2
    half_width: float


@wp.func
def _section(loop: Loop, road: Road, e: int, i: int) -> _Section:
    inner, outer = plan(road.inner[e, i]), plan(road.outer[e, i])
    return _Section(loop.xy[e, i], inner, outer, loop.half_width[e, i])  # type: ignore[call-arg]


@wp.func
def _behind(a: _Section, b: _Section, side: float) -> bool:
    """Whether all of `a` lies behind the line through `b`. `side` is +1 if inner is left."""
    across = (b.inner - b.outer) * side
    return cross2(across, a.inner - b.outer) > 0.0 and cross2(across, a.outer - b.outer) > 0.0


@wp.func
def _borders_cross(a: _Section, b: _Section, c: _Section, d: _Section) -> bool:
    return (
        segments_cross(a.inner, b.inner, c.inner, d.inner)
        or segments_cross(a.inner, b.inner, c.outer, d.outer)
        or segments_cross(a.outer, b.outer, c.inner, d.inner)
        or segments_cross(a.outer, b.outer, c.outer, d.outer)
    )


@wp.func
def _room_from_border(point: wp.vec2, a: wp.vec2, b: wp.vec2, r_a: float, r_b: float) -> float:
    """The least of distance² - r² along a border's edge, as the radius r goes from end to end."""
    edge, offset, widening = b - a, point - a, r_b - r_a
    bend = wp.max(wp.length_sq(edge) - widening * widening, 1.0e-36)
    t = wp.clamp((wp.dot(offset, edge) + r_a * widening) / bend, 0.0, 1.0)
    radius = r_a + widening * t
    return wp.length_sq(offset - edge * t) - radius * radius


@wp.func
def _narrows(point: _Section, a: _Section, b: _Section) -> bool:
    """Whether a section and the quad from `a` to `b` bring a border too near the centerline."""
    radius, r_a = _LEAST_WIDTH * point.half_width, _LEAST_WIDTH * a.half_width
    r_b = _LEAST_WIDTH * b.half_width
    to_center = wp.min(
        segment_distance_sq(point.inner, a.center, b.center),
        segment_distance_sq(point.outer, a.center, b.center),
    )
    to_borders = wp.min(
        _room_from_border(point.center, a.inner, b.inner, r_a, r_b),
        _room_from_border(point.center, a.outer, b.outer, r_a, r_b),
    )
    return wp.min(to_center - radius * radius, to_borders) < 0.0


@wp.func
def _keep_first(place: int, failed: bool, i: int) -> int:
    return wp.where(place < 0 and failed, i, place)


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
        a, b = _section(loop, road, e, i), _section(loop, road, e, after(i, n))
        bend = wp.abs(curvature_at(line, n, i))
        tight = _keep_first(tight, bend * thickness * a.half_width > 1.0, i)
        crossed = _keep_first(crossed, not (_behind(a, b, side) and _behind(b, a, -side)), i)
        narrow = _keep_first(narrow, _narrows(a, a, b), i)

        middle = 0.5 * (a.center + b.center)
        j = i + 1
        while j < n:
            spare = wp.length(0.5 * (line[j] + line[after(j, n)]) - middle) - reach
            if spare > 0.0:  # and so it stays, for as many edges as fit into the spare distance
                j += 1 + edges_within(spare, per_edge, n)
                continue
            c, d = _section(loop, road, e, j), _section(loop, road, e, after(j, n))
            apart = wp.min(j - i, n - (j - i))
            if float(apart) >= half_turn:
                gap = thickness * (a.half_width + c.half_width)
                tight = _keep_first(tight, wp.length(c.center - a.center) < gap, i)
            if apart > 1 and crossed < 0 and not (_behind(a, c, side) and _behind(b, c, side)):
                crossed = _keep_first(crossed, _borders_cross(a, b, c, d), i)
            narrow = _keep_first(narrow, _narrows(a, c, d) or _narrows(c, a, b), i)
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


@generation_kernel
def _validity(
    first: int,
    active: wp.array[int],
    gave_up: wp.array[int],
    limits: _Limits,
    loop: Loop,
    road: Road,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    knobs, n = limits.validity[e], loop.count[e]
    floor = knobs.w_floor * limits.scale[e].scale * 0.99999
    missing, thin = wp.where(n < 3, 0, -1), int(-1)
    for i in range(n):
        total = road.inner[e, i] + road.outer[e, i] + wp.vec3(loop.z[e, i])
        missing = _keep_first(missing, not wp.isfinite(wp.length_sq(total)), i)
        thin = _keep_first(thin, not loop.half_width[e, i] > floor, i)
    record_failure(verdict, e, _GENERATOR, wp.where(gave_up[e] != 0, 0, -1))
    record_failure(verdict, e, _FINITE, missing)
    if missing >= 0:
        return
    record_failure(verdict, e, _TRUNCATION, wp.where(road.truncated[e] != 0, n - 1, -1))
    record_failure(verdict, e, _W_FLOOR, thin)
    places = _check_quads(loop, road, e, 1.0 - knobs.relax_tol)
    record_failure(verdict, e, _THICKNESS, places[0])
    record_failure(verdict, e, _BORDER, places[1])
    record_failure(verdict, e, _NARROW, places[2])
    if wp.tau * float(wp.abs(_full_turns(loop.xy[e], n) - 1)) > knobs.turning_tol:
        record_failure(verdict, e, _TURNING, wp.max(places[1], 0))
    record_failure(verdict, e, _GRADE, too_steep_at(loop, e, limits.grade[e]))


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    limits = filled(
        _Limits,
        validity=knobs.device(ValidityKnobs),
        grade=knobs.device(GradeKnobs),
        scale=knobs.device(ScaleKnobs),
    )
    return [work.job(_validity, work.gave_up, limits, work.loop, work.columns(Road), work.verdict)]


STAGES = (
    Stage(
        kind="validity",
        name="default",
        help="Checks that the finished road can be driven.",
        groups=(ValidityKnobs, GradeKnobs),
        plan=_plan,
    ),
)
