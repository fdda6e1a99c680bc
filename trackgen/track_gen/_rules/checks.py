"""Whether a finished track keeps the rules. Each function gives the place of a breach, or -1."""

import warp as wp

from track_gen._geometry.loops import (
    after,
    curvature_at,
    edges_within,
    largest,
    longest_edge,
    perimeter,
)
from track_gen._geometry.planar import plan, segment_distance_sq
from track_gen._plan import Knobs, Loop, Stage, Step, Verdict, Workspace, record_failure
from track_gen._rules.knobs import (
    FitKnobs,
    RuleKnobs,
    flat_curvature,
    given,
    half_room,
    lap_limits,
    refuse_contradictions,
)
from track_gen._rules.sizing import Rules, rules_of
from track_gen._stages.inflate import Road
from track_gen._stages.width import WidthKnobs
from track_gen.results import Track

_FINITE, _LAP, _RADIUS, _STRAIGHT, _START, _GAP, _FIT, _CONSTANT = (
    Track.fail_bits[name]
    for name in (
        "finite",
        "lap_length",
        "corner_radius",
        "straight",
        "start_straight",
        "gap",
        "fit",
        "constant_turn",
    )
)
_STEADY = 1.1 / 0.9  # a radius within 10% of some value


@wp.func
def _sharpest_above(bend: wp.array[float], n: int, limit: float) -> int:
    place, sharpest = int(-1), float(limit)
    for i in range(n):
        if wp.abs(bend[i]) > sharpest:
            place = i
            sharpest = wp.abs(bend[i])
    return place


@wp.func
def _long_straight(
    line: wp.array[wp.vec2], bend: wp.array[float], n: int, flat: float, limit: float
) -> int:
    """A straight reaches halfway to the first curved point at each end."""
    run, points = float(0.0), int(0)
    for k in range(2 * n):
        i = k % n
        edge = wp.length(line[after(i, n)] - line[i])
        if wp.abs(bend[i]) < flat:
            run += edge
            points += 1
            if run > limit:
                return (k - points // 2) % n
        elif k >= n:
            break
        else:
            run = 0.0
            points = 0
    return -1


@wp.func
def _bend_at_start(bend: wp.array[float], n: int, flat: float, points: int) -> int:
    for k in range(points + 1):
        if wp.abs(bend[k]) >= flat:
            return k
        if wp.abs(bend[(n - k) % n]) >= flat:
            return (n - k) % n
    return -1


@wp.func
def _narrow_gap(loop: Loop, e: int, gap: float) -> int:
    """Two points are on different stretches if a half turn across the gap fits between them."""
    line, widths, n = loop.xy[e], loop.half_width[e], loop.count[e]
    reach, longest = gap + 2.0 * largest(widths, n), longest_edge(line, n)
    half_turn = edges_within(0.5 * wp.pi * reach, float(n) / perimeter(line, n), n) + 1
    for i in range(n):
        k = int(half_turn)
        while k < n - half_turn:
            j = (i + k) % n
            distance = wp.sqrt(segment_distance_sq(line[i], line[j], line[after(j, n)]))
            if distance < gap + widths[i] + wp.max(widths[j], widths[after(j, n)]):
                return i
            k += 1 + edges_within(distance - reach, 1.0 / longest, n)
    return -1


@wp.func
def _outside(road: Road, e: int, n: int, room: wp.vec2) -> int:
    for i in range(n):
        over = wp.max(wp.abs(plan(road.outer[e, i])), wp.abs(plan(road.inner[e, i]))) - room
        if wp.max(over.x, over.y) > 0.0:
            return i
    return -1


@wp.func
def _wide_constant_turn(bend: wp.array[float], n: int, pitch: float, radius: float) -> int:
    for i in range(n):
        least, most, turned = float(wp.inf), float(0.0), float(0.0)
        for k in range(wp.where(wp.abs(bend[i]) * radius < _STEADY, n, 0)):
            curvature = bend[(i + k) % n] * wp.sign(bend[i])
            least = wp.min(least, curvature)
            most = wp.max(most, curvature)
            if not most < _STEADY * least:
                break
            turned += curvature * pitch
            if turned >= 0.5 * wp.pi and turned * radius < float(k + 1) * pitch:
                return (i + k // 2) % n
    return -1


@wp.kernel(enable_backward=False)
def _check_rules(
    first: int,
    active: wp.array[int],
    all_rules: Rules,
    curvature: wp.array2d[float],
    loop: Loop,
    road: Road,
    verdict: Verdict,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or verdict.fail_mask[e] & (1 << _FINITE) != 0:
        return
    rules, line, bend, n = all_rules.rules[e], loop.xy[e], curvature[e], loop.count[e]
    lap = float(0.0)
    for i in range(n):
        edge = line[after(i, n)] - line[i]
        lap += wp.length(wp.vec3(edge.x, edge.y, loop.z[e, after(i, n)] - loop.z[e, i]))
        bend[i] = curvature_at(line, n, i)
    limits, pitch = lap_limits(rules), perimeter(line, n) / float(n)
    flat = flat_curvature(rules, pitch * float(n))
    record_failure(verdict, e, _LAP, wp.where(lap < limits.x or lap > limits.y, 0, -1))
    record_failure(verdict, e, _FIT, _outside(road, e, n, half_room(all_rules.fit[e])))
    radius, longest = given(rules.min_corner_radius, 0.0), given(rules.max_straight, 0.0)
    start, gap = given(rules.start_straight, 0.0), given(rules.min_gap, 0.0)
    widest = given(rules.max_constant_radius, 0.0)
    if radius > 0.0:
        record_failure(verdict, e, _RADIUS, _sharpest_above(bend, n, 1.0 / radius))
    if longest > 0.0:
        record_failure(verdict, e, _STRAIGHT, _long_straight(line, bend, n, flat, longest))
    if start > 0.0:
        points = edges_within(0.5 * start + 0.5 * pitch, 1.0 / pitch, n - 1)
        record_failure(verdict, e, _START, _bend_at_start(bend, n, flat, points))
    if gap > 0.0:
        record_failure(verdict, e, _GAP, _narrow_gap(loop, e, gap))
    if widest > 0.0:
        record_failure(verdict, e, _CONSTANT, _wide_constant_turn(bend, n, pitch, widest))


def _check(knobs: Knobs) -> None:
    road = knobs.host(WidthKnobs)
    narrowest = road.half_width * (1.0 - road.width_variation)
    refuse_contradictions(knobs.host(RuleKnobs), knobs.host(FitKnobs), narrowest)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    shared = work.scratch(work.n_max).reals, work.loop, work.columns(Road), work.verdict
    return [work.job(_check_rules, rules_of(knobs), *shared)]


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
