"""The metrics of a road."""

import warp as wp

from track_gen._src.generate.stages.resample import AUTO_SPACING
from track_gen._src.geometry.loops import after, before, edges_within
from track_gen._src.geometry.planar import cross2, plan, segment_fraction
from track_gen._src.study.metrics.levels import area_of_lobes, least_headroom, steepest_bank
from track_gen._src.study.metrics.stations import (
    CORNER_TURN,
    Sheet,
    Station,
    leave_blank,
    length_and_compactness,
    shared_scores,
    sign_shape,
    survey,
)

_FEWEST_STEPS, _MOST_STEPS = 64.0, 2048.0
_LEAST_TURNING = 0.01  # radians in a whole road, which is all straight below that
_PARALLEL = 0.3  # the sine of the most that two stretches differ in heading where they are nearest
_DETOUR = 1.5  # just under the pi / 2 of a U-turn


@wp.struct
class Roads:
    center: wp.array2d[wp.vec3]
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    count: wp.array[int]
    open: wp.array[int]
    crossings: wp.array[int]
    """This and `open` are empty if the source lacks them."""


@wp.func
def _half_width(roads: Roads, e: int, i: int) -> float:
    return 0.5 * wp.length(plan(roads.outer[e, i] - roads.inner[e, i]))


@wp.func
def _station(roads: Roads, e: int, n: int, i: int) -> Station:
    across, start = roads.inner[e, i] - roads.outer[e, i], wp.min(i, n - 2)
    if cross2(plan(roads.center[e, start + 1] - roads.center[e, start]), plan(across)) < 0.0:
        across = -across
    station = Station()
    station.point = roads.center[e, i]
    station.half_width = _half_width(roads, e, i)
    station.leftward = wp.normalize(plan(across))
    station.cross_slope = across.z / wp.max(2.0 * station.half_width, 1.0e-30)
    return station


@wp.func
def _pick_stations(
    roads: Roads, e: int, n: int, lap: float, is_open: bool, stations: wp.array[Station]
) -> int:
    """Thin out close points, whose turns would be mostly rounding. Returns how many are left."""
    width = float(0.0)
    for i in range(n):
        width += _half_width(roads, e, i) / float(n)
    if not wp.isfinite(width):
        return 0
    step = wp.clamp(AUTO_SPACING * width, lap / _MOST_STEPS, lap / _FEWEST_STEPS)
    least = wp.where(lap / float(n) < 0.5 * step, step, 0.1 * step)
    center = roads.center[e]
    m, since, left = int(0), float(least), float(lap)
    for i in range(n):
        if (since >= least and left >= 0.5 * least) or (is_open and i == n - 1):
            stations[m] = _station(roads, e, n, i)
            m += 1
            since = 0.0
        edge = wp.length(plan(center[after(i, n)] - center[i]))
        since += edge
        left -= edge
    return m


@wp.func
def _hand(station: Station, straight_below: float) -> float:
    """1 in a left bend, -1 in a right one and 0 on a straight."""
    bends = wp.abs(station.turn) >= straight_below * station.span
    return wp.where(bends, wp.sign(station.turn), 0.0)


@wp.func
def _runs(stations: wp.array[Station], m: int, lap: float, is_open: bool) -> wp.vec3:
    """The straight share of the lap, the longest straight, and the number of corners."""
    shortest, longest = float(wp.inf), float(0.0)
    for i in range(m):
        shortest = wp.min(shortest, stations[i].edge)
        longest = wp.max(longest, stations[i].edge)
    even = longest < 1.5 * shortest  # then all stations count the same
    total, curvature = float(0.0), float(0.0)
    for i in range(m):
        weight = wp.where(even, 1.0, stations[i].span)
        total += weight
        curvature += weight * wp.abs(stations[i].turn) / stations[i].span
    limit = wp.max(0.5 * curvature / total, _LEAST_TURNING / lap)

    start = int(0)  # of a run, so that the start line cuts none
    while (
        not is_open
        and start < m
        and _hand(stations[start], limit) == _hand(stations[before(start, m)], limit)
    ):
        start += 1
    share, best, corners = float(0.0), float(0.0), float(0.0)
    run_length, run_turn = float(0.0), float(0.0)
    for k in range(m):
        here = stations[(start + k) % m]
        hand = _hand(here, limit)
        run_length += here.span
        run_turn += wp.abs(here.turn)
        if hand == 0.0:
            share += wp.where(even, 1.0, here.span)
            best = wp.max(best, run_length)
        if k == m - 1 or _hand(stations[(start + k + 1) % m], limit) != hand:
            corners += wp.where(hand != 0.0 and run_turn >= CORNER_TURN, 1.0, 0.0)
            run_length = 0.0
            run_turn = 0.0
    return wp.vec3(share / total, best, corners)


@wp.func
def _clearance(stations: wp.array[Station], m: int, way_round: float, crosses: bool) -> float:
    """The least gap between places that are `_DETOUR` times as far apart by road, or more.

    Two stretches that close in to cross have no gap.
    """
    longest, widest = float(0.0), float(0.0)
    for i in range(m):
        longest = wp.max(longest, stations[i].edge)
        widest = wp.max(widest, stations[i].half_width)
    per_edge = 1.0 / longest
    least = float(wp.inf)
    for i in range(m):
        here = stations[i]
        point = plan(here.point)
        k = int(1)
        while k < m - 1:
            a, b = stations[(i + k) % m], stations[(i + k + 1) % m]
            t = segment_fraction(point, plan(a.point), plan(b.point))
            direct = wp.length(plan(wp.lerp(a.point, b.point, t)) - point)
            one_way = wp.abs(a.arc + t * a.edge - here.arc)
            shortfall = _DETOUR * direct - wp.min(one_way, way_round - one_way)
            crossing = crosses and wp.abs(cross2(here.leftward, a.leftward)) > _PARALLEL
            if a.edge == 0.0:  # from an open road's finish back to its start
                k += 1
                continue
            if shortfall <= 0.0 and not crossing:
                half_width = wp.lerp(a.half_width, b.half_width, t)
                least = wp.min(least, direct - here.half_width - half_width)
            # Neither the gap nor the shortfall can close faster than this along the road.
            spare = wp.max(direct - here.half_width - widest - least, shortfall / (1.0 + _DETOUR))
            step = wp.max(edges_within(spare, per_edge, m), 1)
            k += wp.where(way_round == wp.inf, wp.min(step, m - (i + k) % m), step)
    # A coarse, round loop may have no such places: then the gap is the one across it.
    near, far = stations[0], stations[m // 2]
    across = wp.length(plan(near.point - far.point)) - near.half_width - far.half_width
    return wp.where(wp.isfinite(least), least, wp.where(way_round == wp.inf, wp.nan, across))


@wp.kernel(enable_backward=False)
def measure_tracks(first: int, roads: Roads, sheet: Sheet) -> None:
    e = first + wp.tid()
    n, stations = wp.clamp(roads.count[e], 0, roads.center.shape[1]), sheet.stations[e]
    outline = length_and_compactness(roads.center[e], n)
    is_open, crossings, chord = bool(False), int(0), wp.vec3()
    if roads.open.shape[0] > 0:
        is_open = roads.open[e] != 0
    if roads.crossings.shape[0] > 0:
        crossings = roads.crossings[e]
    if is_open and n > 0:
        chord = roads.center[e, 0] - roads.center[e, n - 1]
    around, m = float(outline.z), int(0)
    outline -= wp.vec3(wp.length(chord), 0.0, wp.length(plan(chord)))
    if wp.isfinite(outline):
        m = _pick_stations(roads, e, n, outline.z, is_open, stations)
    if m < 3:
        leave_blank(sheet, e)
        return
    lap = survey(stations, m, is_open)
    if is_open or crossings > 0:
        compactness = 2.0 * wp.tau * area_of_lobes(stations, m) / (around * around)
        outline = wp.vec3(outline.x, wp.sign(outline.y) * compactness, outline.z)
    scores, runs = shared_scores(stations, m, outline, is_open), _runs(stations, m, lap, is_open)
    way_round, bank = wp.where(is_open, wp.inf, lap), steepest_bank(stations, m)
    scores.straight_frac = runs[0]
    scores.longest_straight = runs[1]
    scores.corners = runs[2]
    scores.clearance = _clearance(stations, m, way_round, crossings > 0)
    scores.max_bank = bank.x
    scores.max_twist = bank.y
    scores.crossings = float(crossings)
    scores.headroom = wp.nan
    if crossings > 0:
        scores.headroom = least_headroom(stations, m, way_round)
    sheet.scores[e] = scores
    sign_shape(stations, m, lap + wp.length(plan(chord)), outline.y, sheet.signature[e])
