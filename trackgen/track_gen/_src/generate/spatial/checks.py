"""Whether a finished road that is open, banked or bridged can be driven.

It must pass the tests of a level loop, except that the two passes of a bridge may overlap in plan.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import Track
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    Verdict,
    Workspace,
    ahead,
    generation_kernel,
    record_failure,
)
from track_gen._src.generate.spatial.crossings import (
    clearances,
    find_crossings,
    longest_of,
    passes_at,
    wrapped,
)
from track_gen._src.generate.spatial.knobs import (
    MOST_BRIDGES,
    BankKnobs,
    BridgeKnobs,
    headroom_of,
    twist_limit,
)
from track_gen._src.generate.spatial.lines import (
    apron_tip,
    bend_at,
    edge_count,
    edge_length,
    edges_apart,
    knobs_if_any,
    segment_gap,
)
from track_gen._src.generate.stages.elevation import GradeKnobs
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.quads import (
    borders_cross,
    is_convex,
    keep_first,
    narrows,
    section_at,
)
from track_gen._src.generate.stages.validity import (
    Limits,
    check_points,
    check_turning,
    limits_of,
    record_overlaps,
)
from track_gen._src.generate.stages.validity_knobs import ValidityKnobs
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.geometry.loops import edges_within, largest
from track_gen._src.geometry.planar import cross2, plan

_GRADE, _BRIDGE, _ANGLE, _HEADROOM, _TWIST, _RUN_OFF = (
    Track.fail_bits[name]
    for name in ("grade", "bridge", "crossing_angle", "headroom", "twist", "run_off")
)


@wp.struct
class _SpatialLimits:
    """An array is empty where the pipeline has no such stage."""

    width: KnobArray[WidthKnobs]
    bridges: KnobArray[BridgeKnobs]
    bank: KnobArray[BankKnobs]


@wp.func
def _on_a_bridge(loop: Loop, e: int, spans: wp.array[wp.vec4i], count: int, i: int, j: int) -> bool:
    for k in range(2 * count):
        span, ours, theirs = spans[k // 2], 2 * (k % 2), 2 - 2 * (k % 2)
        if wrapped(loop, e, i - span[ours]) <= span[ours + 1] - span[ours]:
            if wrapped(loop, e, j - span[theirs]) <= span[theirs + 1] - span[theirs]:
                return True
    return False


@wp.func
def _overlaps(
    loop: Loop, road: Road, e: int, thickness: float, spans: wp.array[wp.vec4i], bridges: int
) -> wp.vec3i:
    """The first place where the road is too tight, crosses, or is too narrow; -1 for none."""
    line, edges, length = loop.xy[e], edge_count(loop, e), float(0.0)
    for i in range(edges):
        length += edge_length(loop, e, i)
    side, longest = wp.where(road.winding[e] < 0.0, -1.0, 1.0), longest_of(loop, e)
    widest = largest(loop.half_width[e], loop.count[e]) * wp.max(thickness, 1.0)
    half_turn, reach = wp.pi * widest * float(edges) / length, 2.0 * (widest + longest)
    tight, crossed, narrow = int(-1), int(-1), int(-1)
    for i in range(edges):
        a, b = section_at(loop, road, e, i), section_at(loop, road, e, ahead(loop, e, i))
        tight = keep_first(tight, wp.abs(bend_at(loop, e, i)) * thickness * a.half_width > 1.0, i)
        crossed = keep_first(crossed, not is_convex(a, b, side), i)
        narrow = keep_first(narrow, narrows(a, a, b) or narrows(b, a, b), i)
        j = i + 1
        while j < edges:
            spare = wp.length(line[j] - line[i]) - reach
            if spare <= 0.0 and not _on_a_bridge(loop, e, spans, bridges, i, j):
                c, d = section_at(loop, road, e, j), section_at(loop, road, e, ahead(loop, e, j))
                apart = edges_apart(loop, e, i, j)
                if float(apart) >= half_turn:
                    gap = thickness * (a.half_width + c.half_width)
                    tight = keep_first(tight, wp.length(c.center - a.center) < gap, i)
                crossed = keep_first(crossed, apart > 1 and borders_cross(a, b, c, d), i)
                narrow = keep_first(narrow, narrows(a, c, d) or narrows(c, a, b), i)
                if j == edges - 1:  # an open road's last section begins no edge
                    narrow = keep_first(narrow, narrows(d, a, b), i)
            j += 1 + edges_within(spare, 1.0 / longest, edges)
    return wp.vec3i(tight, crossed, narrow)


@wp.func
def _lean(loop: Loop, e: int, i: int) -> float:
    if loop.lean.shape[0] > 0:
        return loop.lean[e, i]
    return 0.0


@wp.func
def _too_steep_at(loop: Loop, road: Road, e: int, grade: float) -> int:
    """On the centerline or either border."""
    side = wp.where(road.winding[e] < 0.0, -1.0, 1.0)
    for i in range(wp.where(grade > 0.0, edge_count(loop, e), 0)):
        j = ahead(loop, e, i)
        rise, tilt = loop.z[e, j] - loop.z[e, i], side * (_lean(loop, e, j) - _lean(loop, e, i))
        inner = wp.length(plan(road.inner[e, j] - road.inner[e, i]))
        outer = wp.length(plan(road.outer[e, j] - road.outer[e, i]))
        runs = wp.vec3(edge_length(loop, e, i), inner, outer)
        if wp.max(wp.abs(wp.vec3(rise, rise + tilt, rise - tilt)) - runs * grade) > 0.0:
            return i
    return -1


@wp.func
def _too_twisted_at(loop: Loop, e: int, limit: float) -> int:
    for i in range(edge_count(loop, e)):
        j = ahead(loop, e, i)
        here = wp.atan2(loop.lean[e, i], loop.half_width[e, i])
        there = wp.atan2(loop.lean[e, j], loop.half_width[e, j])
        if wp.abs(there - here) > limit * edge_length(loop, e, i):
            return i
    return -1


@wp.func
def _blocked_end(loop: Loop, e: int) -> int:
    """The end whose run-off meets the road or the other run-off, at any height; or -1."""
    line, widths, n = loop.xy[e], loop.half_width[e], loop.count[e]
    for way in range(2):
        end, inward = way * (n - 1), 1 - 2 * way
        tip, travelled = apron_tip(line[end], line[end + inward], widths[end]), float(0.0)
        for k in range(n - 1):
            i, j = end + inward * k, end + inward * (k + 1)
            reach = widths[end] + wp.max(widths[i], widths[j])
            # Within half a turn, a road that passes the other tests cannot come back this far.
            if (
                travelled > 0.5 * wp.pi * reach
                and segment_gap(line[end], tip, line[i], line[j]) < reach
            ):
                return end
            travelled += wp.length(line[j] - line[i])
    start, finish = (
        apron_tip(line[0], line[1], widths[0]),
        apron_tip(line[n - 1], line[n - 2], widths[n - 1]),
    )
    gap = segment_gap(line[0], start, line[n - 1], finish)
    return wp.where(gap < widths[0] + widths[n - 1], n - 1, -1)


@generation_kernel
def _validity(
    first: int,
    active: wp.array[int],
    gave_up: wp.array[int],
    limits: Limits,
    more: _SpatialLimits,
    crossed: wp.array2d[wp.vec2i],
    spans: wp.array2d[wp.vec4i],
    loop: Loop,
    road: Road,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    if not check_points(gave_up, limits, loop, road, verdict, e):
        return
    line, half_width, knobs = loop.xy[e], more.width[e].half_width, limits.validity[e]
    thickness, bridges = 1.0 - knobs.relax_tol, int(0)
    miscounted, shallow, low = int(-1), int(-1), int(-1)
    if more.bridges.shape[0] > 0:
        wanted, found = more.bridges[e], find_crossings(loop, e, crossed[e])
        bridges = wp.min(found, MOST_BRIDGES)
        if found != wanted.bridges:
            miscounted = wp.where(found < wanted.bridges, 0, crossed[e, bridges - 1][0])
        for k in range(bridges):
            i, j = crossed[e, k][0], crossed[e, k][1]
            spans[e, k] = passes_at(loop, e, crossed[e, k], wp.max(thickness, 1.0))
            ours, theirs = line[i + 1] - line[i], line[ahead(loop, e, j)] - line[j]
            angle = wp.atan2(wp.abs(cross2(ours, theirs)), wp.abs(wp.dot(ours, theirs)))
            shallow = keep_first(shallow, angle < wp.radians(wanted.bridge_angle), i)
            headroom = wp.max(clearances(loop, e, spans[e, k]))
            low = keep_first(low, headroom < headroom_of(wanted, half_width), i)
    places = _overlaps(loop, road, e, thickness, spans[e], bridges)
    record_overlaps(verdict, e, places)
    if loop.open == 0 and more.bridges.shape[0] == 0:
        check_turning(loop, verdict, e, knobs.turning_tol, places[1])
    record_failure(verdict, e, _BRIDGE, miscounted)
    record_failure(verdict, e, _ANGLE, shallow)
    record_failure(verdict, e, _HEADROOM, low)
    if loop.open != 0:
        record_failure(verdict, e, _RUN_OFF, _blocked_end(loop, e))
    if more.bank.shape[0] > 0:
        limit = twist_limit(more.bank[e], half_width)
        record_failure(verdict, e, _TWIST, _too_twisted_at(loop, e, limit))
    record_failure(verdict, e, _GRADE, _too_steep_at(loop, road, e, limits.grade[e].z_valid_grade))


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    more = filled(
        _SpatialLimits,
        width=knobs.device(WidthKnobs),
        bridges=knobs_if_any(knobs, BridgeKnobs),
        bank=knobs_if_any(knobs, BankKnobs),
    )
    scratch = work.buffer(wp.vec2i, MOST_BRIDGES), work.buffer(wp.vec4i, MOST_BRIDGES)
    track = work.loop, work.columns(Road), work.verdict
    return [work.job(_validity, work.gave_up, limits_of(knobs), more, *scratch, *track)]


STAGES = (
    Stage(
        kind="validity",
        name="spatial",
        help="Checks that a finished road that is open, banked or bridged can be driven.",
        groups=(ValidityKnobs, GradeKnobs),
        plan=_plan,
    ),
)
