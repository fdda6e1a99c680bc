"""What each rule measures on a finished track. A reading is (value, first point, last point)."""

import warp as wp

from track_gen._src.core.results import Track
from track_gen._src.generate.plan import Loop
from track_gen._src.generate.rules.gaps import half_turn_of
from track_gen._src.generate.rules.knobs import flat_curvature, given, half_room, lap_limits
from track_gen._src.generate.rules.sizing import Rules
from track_gen._src.generate.rules.stretches import constant_turn_from, reading, straight_from
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.geometry.loops import (
    after,
    curvature_at,
    edges_within,
    largest,
    longest_edge,
    perimeter,
)
from track_gen._src.geometry.planar import plan, segment_distance_sq

NAMES = ("lap_length", "fit", "corner_radius", "straight", "start_straight", "gap", "constant_turn")
"""The rules, by the names of their reasons."""
COUNT, FIRST_BIT = len(NAMES), Track.fail_bits[NAMES[0]]
LAP, FIT, RADIUS, STRAIGHT, START, GAP, CONSTANT = (Track.fail_bits[n] - FIRST_BIT for n in NAMES)
_STEADY = 1.1 / 0.9  # a radius within 10% of some value


@wp.func
def _lap(loop: Loop, e: int, edges: int) -> wp.vec3:
    lap, n = wp.float64(0.0), loop.count[e]
    for i in range(edges):
        edge, rise = loop.xy[e, after(i, n)] - loop.xy[e, i], loop.z[e, after(i, n)] - loop.z[e, i]
        lap += wp.float64(wp.length(wp.vec3(edge.x, edge.y, rise)))
    return reading(float(lap), 0, 0)


@wp.func
def _nearest_wall(road: Road, e: int, n: int, room: wp.vec2) -> wp.vec3:
    nearest = reading(wp.inf, 0, 0)
    for i in range(n):
        spare = room - wp.max(wp.abs(plan(road.outer[e, i])), wp.abs(plan(road.inner[e, i])))
        if wp.min(spare.x, spare.y) < nearest.x:
            nearest = reading(wp.min(spare.x, spare.y), i, i)
    return nearest


@wp.func
def _tightest_corner(bend: wp.array[float], n: int) -> wp.vec3:
    place, most = int(0), wp.abs(bend[0])
    for i in range(n):
        if wp.abs(bend[i]) > most:
            place = i
            most = wp.abs(bend[i])
    return reading(1.0 / most, place, place)


@wp.func
def _start_straight(bend: wp.array[float], n: int, flat: float, pitch: float) -> wp.vec3:
    k = int(0)
    while 2 * k < n and wp.max(wp.abs(bend[k]), wp.abs(bend[(n - k) % n])) < flat:
        k += 1
    return reading(float(wp.max(2 * k - 1, 0)) * pitch, (n - k) % n, k)


@wp.func
def _point(line: wp.array[wp.vec2], n: int, edges: int, i: int) -> wp.vec2:
    return line[wp.where(edges < n, wp.clamp(i, 0, edges), (i + 2 * n) % n)]


@wp.func
def _is_waist(line: wp.array[wp.vec2], n: int, edges: int, i: int, j: int, pitch: float) -> bool:
    """Whether two stretches are nearest here, and are not just closing in to cross."""
    here = segment_distance_sq(line[i], line[j], line[after(j, n)])
    for k in range(25):
        other = j + k % 5 - 2
        start, end = _point(line, n, edges, other), _point(line, n, edges, other + 1)
        if segment_distance_sq(_point(line, n, edges, i + k // 5 - 2), start, end) < here:
            return False
    return here > pitch * pitch


@wp.func
def _narrowest_gap(
    loop: Loop, e: int, gap: float, pitch: float, edges: int, crosses: bool, ample: float
) -> wp.vec3:
    line, widths, n = loop.xy[e], loop.half_width[e], loop.count[e]
    widest, per_edge = 2.0 * largest(widths, n), 1.0 / longest_edge(line, n)
    half_turn = half_turn_of(gap + widest, pitch, n)
    narrowest = reading(ample, 0, 0)
    for i in range(n):
        k = int(half_turn)
        while k <= wp.where(edges < n, edges - 1 - i, n - half_turn):
            j = (i + k) % n
            distance = wp.sqrt(segment_distance_sq(line[i], line[j], line[after(j, n)]))
            between = distance - widths[i] - wp.max(widths[j], widths[after(j, n)])
            if between < narrowest.x:
                if not crosses or _is_waist(line, n, edges, i, j, pitch):
                    narrowest = reading(between, i, j)
            k += 1 + edges_within(distance - widest - narrowest.x, per_edge, n)
    return narrowest


@wp.func
def _greater(best: wp.vec3, other: wp.vec3) -> wp.vec3:
    return wp.where(other.x > best.x, other, best)


@wp.func
def _count_of(counts: wp.array[int], e: int) -> int:
    """A batch that was built by hand may lack the array."""
    if counts.shape[0] > 0:
        return counts[e]
    return 0


@wp.func
def take_readings(
    all_rules: Rules,
    loop: Loop,
    road: Road,
    e: int,
    bend: wp.array[float],
    out: wp.array[wp.vec3],
    roomy: bool,
    ample: float,
) -> int:
    """Read the rules that are on, and return a bit for each that is broken. `bend` is scratch.

    `roomy` says that the line, if closed, is known to keep `min_gap`. The gap is then not read.
    A gap of more than `ample` is read as that, which lets the search skip all that lies further.
    """
    rules, room, n = all_rules.rules[e], half_room(all_rules.fit[e]), loop.count[e]
    for i in range(n):
        bend[i] = curvature_at(loop.xy[e], n, i)
    lap, edges, crosses = perimeter(loop.xy[e], n), int(n), _count_of(road.crossings, e) > 0
    if _count_of(road.open, e) != 0:
        lap -= wp.length(loop.xy[e, 0] - loop.xy[e, n - 1])
        edges = n - 1
        bend[0] = 0.0
        bend[n - 1] = 0.0
    pitch = lap / float(edges)
    flat, limits = flat_curvature(rules, pitch * float(edges)), lap_limits(rules)
    out[LAP] = _lap(loop, e, edges)
    out[FIT] = _nearest_wall(road, e, wp.where(wp.min(room.x, room.y) < wp.inf, n, 0), room)
    out[RADIUS] = _tightest_corner(bend, n)
    if edges < n:  # no straight or turn runs on from the finish to the start
        bend[n - 1] = wp.inf
    out[STRAIGHT] = wp.vec3()
    for i in range(wp.where(given(rules.max_straight, -1.0) < 0.0, 0, n)):
        out[STRAIGHT] = _greater(out[STRAIGHT], straight_from(bend, n, i, pitch, flat))
    out[START] = _start_straight(bend, n, flat, pitch)
    out[GAP] = wp.vec3(wp.nan, 0.0, 0.0)
    out[CONSTANT] = wp.vec3(wp.nan, 0.0, 0.0)
    if given(rules.min_gap, 0.0) > 0.0 and not (roomy and edges == n):
        out[GAP] = _narrowest_gap(loop, e, given(rules.min_gap, 0.0), pitch, edges, crosses, ample)
    if given(rules.max_constant_radius, 0.0) > 0.0:
        out[CONSTANT] = wp.vec3()
        for i in range(n):
            out[CONSTANT] = _greater(out[CONSTANT], constant_turn_from(bend, n, i, pitch, _STEADY))
    broken = int(out[LAP].x < limits.x or out[LAP].x > limits.y) << LAP
    broken |= int(out[FIT].x < 0.0) << FIT
    broken |= int(out[RADIUS].x < given(rules.min_corner_radius, 0.0)) << RADIUS
    broken |= int(out[STRAIGHT].x > given(rules.max_straight, wp.inf)) << STRAIGHT
    broken |= int(out[START].x < given(rules.start_straight, 0.0)) << START
    broken |= int(out[GAP].x < given(rules.min_gap, 0.0)) << GAP
    return broken | int(out[CONSTANT].x > given(rules.max_constant_radius, wp.inf)) << CONSTANT
