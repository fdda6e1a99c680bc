"""On which side the line passes each obstacle, and how much room that leaves it.

The corridor is divided into lanes, and an edge of a lane is closed if an obstacle is near it. The
cheapest way through the lanes keeps near the line that there would be without obstacles.
"""

from typing import Any

import warp as wp

from track_gen._src.geometry.locating import locate
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, heading, left_of, plan, segment_distance_sq
from track_gen._src.geometry.road import Road, under
from track_gen._src.geometry.tree import origin_gap_sq
from track_gen._src.runtime.raceline.road.corridor import start_inside
from track_gen._src.runtime.raceline.road.lap import (
    Lap,
    Laps,
    Station,
    edge_count,
    lap_of,
    point_on,
)
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import selected

_LANES = 64
Lanes: Any = wp.types.vector(_LANES, wp.uint8)
_Costs: Any = wp.types.vector(_LANES, wp.float32)
_CLOSED = 1.0e3
_STRAYING, _SQUEEZING = 0.02, 0.003
"""The costs of being a corridor's width from the line, and of a gap of that width, for an edge."""
_SAME_LEVEL, _FLUSH = 0.1, 0.02  # in half widths


@wp.struct
class Detours:
    """A row for each worker, and in it an element for each edge."""

    closed: wp.array2d[Lanes]
    came_from: wp.array2d[Lanes]
    gaps: wp.array2d[wp.vec2i]
    """The lowest and the highest lane of the way that was chosen."""


@wp.func
def _lane(station: Station, lane: int) -> float:
    return wp.lerp(station.low, station.high, float(lane) / float(_LANES - 1))


@wp.func
def _turned_back(offset: wp.vec2, ahead: wp.vec2) -> wp.vec2:
    return wp.vec2(wp.dot(ahead, offset), cross2(ahead, offset))


@wp.func
def _is_near(a: wp.vec2, b: wp.vec2, half: wp.vec2, reach: float) -> bool:
    """Whether a segment comes within `reach` of a box that is centred on the axes."""
    low, high, normal = wp.min(a, b), wp.max(a, b), left_of(b - a)
    beyond = wp.max(low - half, -half - high)
    apart = wp.max(beyond.x, beyond.y)
    if apart >= reach:
        return False
    if apart <= 0.0 and wp.abs(wp.dot(normal, a)) <= wp.dot(wp.abs(normal), half):
        return True
    least = wp.length_sq(wp.max(wp.abs(a) - half, wp.vec2()))
    least = wp.min(least, wp.length_sq(wp.max(wp.abs(b) - half, wp.vec2())))
    for k in range(4):
        corner = wp.vec2(half.x * float(1 - 2 * (k % 2)), half.y * float(1 - 2 * (k // 2)))
        least = wp.min(least, origin_gap_sq(a - corner, b - corner))
    return least < reach * reach


@wp.func
def _is_on_level(road: Road, lap: Lap, station: Station, box: wp.array[float]) -> bool:
    """Whether a box that is near in plan view stands on this stretch, or reaches up through it."""
    if not road.crosses:
        return True
    foot = wp.vec3(box[0], box[1], box[2] - box[5])
    height = station.middle.z + wp.dot(station.slope, plan(foot - station.middle))
    if foot.z < height and box[2] + box[5] > height + _FLUSH * lap.half_width:
        return True
    nearest = wp.abs(foot.z - under(road, locate(road, foot), plan(foot)).z)
    return wp.abs(foot.z - height) < nearest + _SAME_LEVEL * lap.half_width


@wp.func
def _close_lanes(
    road: Road, lap: Lap, i: int, boxes: wp.array2d[float], start: int, slots: int, margin: float
) -> Lanes:
    here, there, closed = lap.stations[i], lap.stations[after(i, lap.n)], Lanes()
    if i == edge_count(lap):
        return closed
    widest = wp.max(wp.max(here.high, -here.low), wp.max(there.high, -there.low))
    # With this much more, no corner fits between two lanes.
    between = wp.max(here.high - here.low, there.high - there.low) / float(_LANES - 1)
    reach = wp.length(wp.vec2(margin, 0.5 * between))
    for slot in range(start, start + slots):
        box = boxes[slot]
        if wp.isnan(box[0]):
            break
        centre, half = wp.vec2(box[0], box[1]), wp.vec2(box[3], box[4])
        within = widest + reach + wp.length(half)
        apart = segment_distance_sq(centre, plan(here.middle), plan(there.middle))
        if apart < within * within and _is_on_level(road, lap, here, box):
            ahead = heading(box[6])
            for lane in range(_LANES):
                a = _turned_back(point_on(here, _lane(here, lane)) - centre, ahead)
                b = _turned_back(point_on(there, _lane(there, lane)) - centre, ahead)
                if _is_near(a, b, half, reach):
                    closed[lane] = wp.uint8(1)
    return closed


@wp.func
def _gap_about(closed: Lanes, lane: int) -> tuple[int, int]:
    """The lowest and the highest lane that can be reached from `lane`."""
    low, high = int(lane), int(lane)
    while low > 0 and closed[wp.max(low - 1, 0)] == closed[lane]:
        low -= 1
    while high < _LANES - 1 and closed[wp.min(high + 1, _LANES - 1)] == closed[lane]:
        high += 1
    return low, high


@wp.func
def _share(lap: Lap, i: int) -> float:
    """Where the line crosses the station, from 0 at its right end to 1 at its left."""
    station = lap.stations[i]
    return (lap.offsets[i] - station.low) / (station.high - station.low)


@wp.func
def _choose_way(lap: Lap, closed: wp.array[Lanes], came_from: wp.array[Lanes], start: int) -> int:
    """Fill in `came_from` for a lap from the station `start`, and return the lane to end in."""
    home = int(wp.round(_share(lap, start) * float(_LANES - 1)))
    costs, i, unit = _Costs(wp.inf), int(start), 1.0 / float(_LANES - 1)
    costs[home] = 0.0
    for _ in range(edge_count(lap)):
        lanes, reached, origins = closed[i], _Costs(wp.inf), Lanes()
        j, low = after(i, lap.n), int(0)
        while low < _LANES:
            _low, high = _gap_about(lanes, low)
            toll = _SQUEEZING / (float(high - low + 1) * unit)
            for lane in range(low, high + 1):
                for origin in range(low, high + 1):
                    cost = costs[origin] + float((lane - origin) * (lane - origin)) * unit * unit
                    if cost < reached[lane]:
                        reached[lane] = cost
                        origins[lane] = wp.uint8(origin)
                strayed = float(lane) * unit - _share(lap, j)
                reached[lane] += toll + _STRAYING * strayed * strayed + _CLOSED * float(lanes[lane])
            low = high + 1
        came_from[i] = origins
        costs = reached - _Costs(wp.min(reached))
        i = j
    return wp.where(costs[home] < 0.5 * _CLOSED and not lap.open, home, int(wp.argmin(costs)))


@wp.func
def _go_round(
    road: Road, laps: Laps, e: int, boxes: wp.array2d[float], detours: Detours, worker: int
) -> None:
    lap = lap_of(laps, e)
    survey = laps.surveys[e]
    n, slots = lap.n, boxes.shape[0] // laps.surveys.shape[0]
    closed, came_from, gaps = (
        detours.closed[worker],
        detours.came_from[worker],
        detours.gaps[worker],
    )
    # The search starts in the middle of the longest clear stretch, where any lane will do.
    start, longest, clear, hindered = int(0), int(0), int(0), bool(False)
    for i in range(n):
        closed[i] = _close_lanes(road, lap, i, boxes, e * slots, slots, survey.margin)
        is_clear = closed[i] == Lanes()
        hindered = hindered or not is_clear
        clear = wp.where(is_clear, clear + 1, 0)
        if clear > longest:
            start, longest = i - clear // 2, clear
    if not hindered:
        return
    start = wp.where(lap.open, 0, start)
    lane = _choose_way(lap, closed, came_from, start)
    gaps[n - 1] = wp.vec2i(0, _LANES - 1)
    for k in range(n - edge_count(lap), n):
        i = (start - 1 - k + n) % n
        low, high = _gap_about(closed[i], lane)
        gaps[i] = wp.vec2i(low, high)
        if closed[i][lane] != wp.uint8(0):
            gaps[i] = wp.vec2i(0, _LANES - 1)
            survey.blocked = wp.where(survey.blocked < 0, i, wp.min(survey.blocked, i))
        lane = int(came_from[i][lane])
    for i in range(n):
        station = lap.stations[i]
        arriving, leaving = gaps[before(i, n)], gaps[i]
        right = _lane(station, wp.max(arriving[0], leaving[0]))
        station.high = _lane(station, wp.min(arriving[1], leaving[1]))
        station.low = right
        lap.stations[i] = station
    pinched = start_inside(lap)
    survey.blocked = wp.where(survey.blocked < 0, pinched, survey.blocked)
    laps.surveys[e] = survey


@wp.kernel(enable_backward=False)
def go_round(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    boxes: wp.array2d[float],
    laps: Laps,
    detours: Detours,
) -> None:
    """Narrow each corridor to the gaps between its obstacles."""
    worker = first + wp.tid()
    for e in range(worker, laps.surveys.shape[0], detours.gaps.shape[0]):
        if selected(mask, e) and laps.surveys[e].n > 0:
            _go_round(road_of(roads, e), laps, e, boxes, detours, worker)
