"""Stations across the road, and how far along each of them the line may lie."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import cross2, left_of, plan, segment_fraction
from track_gen._src.geometry.road import (
    Place,
    Road,
    advance,
    borders_at,
    drawn_onto,
    heading_at,
    next_section,
    previous_section,
    segment_count,
    slope_at,
    span,
)
from track_gen._src.runtime.raceline.road.lap import (
    FEWEST_STATIONS,
    Lap,
    Laps,
    Station,
    Survey,
    edge_count,
    lap_of,
    point_on,
)
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import selected

_PITCH = 0.5
"""Stations are no closer than this, in half widths: more of them would find no faster line."""
_SMOOTHING_PASSES = 6
_STEEP = 0.4
_LEAST_ADVANCE = 0.05
"""What is left, at the borders, of the distance between two stations."""
_LEAST_ROOM = 1.0e-3


@wp.func
def _pitch_of(road: Road, lap: Lap) -> float:
    return road.length / float(edge_count(lap))


@wp.func
def _sloped(road: Road, place: Place, level: Station) -> Station:
    """With the surface's gradient, from a quarter of the width to either side."""
    station, reach = level, 0.25 * level.high
    left = slope_at(road, place, drawn_onto(road, place, point_on(station, reach)))
    right = slope_at(road, place, drawn_onto(road, place, point_on(station, -reach)))
    station.slope = 0.5 * (left + right)
    station.twist = (left - right) / wp.max(2.0 * reach, 1.0e-20)
    return station


@wp.func
def _place_stations(road: Road, lap: Lap) -> None:
    place, pitch = Place(), _pitch_of(road, lap)
    for i in range(lap.n):
        if i == edge_count(lap):
            place = advance(road, place, road.length)
        inner, outer = borders_at(road, place)
        station = Station()
        station.middle = 0.5 * (inner + outer)
        station.left = left_of(heading_at(road, place))
        station.high = wp.length(outer - inner)
        station.low = -station.high
        station.segment = place.segment
        if not lap.level:
            station = _sloped(road, place, station)
        lap.stations[i] = station
        place = advance(road, place, pitch)
    # The normals of a hairpin meet at its apex, just where the line wants to be. Smoothed, they
    # meet beyond it. The first station stays on the start line, and the last on a finish.
    pull = wp.min(wp.pow(0.6 * lap.half_width / pitch, 2.0), 1.0) * 0.25
    for _ in range(_SMOOTHING_PASSES):
        last = wp.vec2(lap.stations[0].left)
        for i in range(1, edge_count(lap)):
            station = lap.stations[i]
            left = wp.vec2(station.left)
            station.left = wp.normalize(
                left + (last - 2.0 * left + lap.stations[after(i, lap.n)].left) * pull
            )
            lap.stations[i] = station
            last = left


@wp.func
def _near_segment(a: wp.vec2, b: wp.vec2, margin: float) -> wp.vec2:
    """The stretch of the x axis within `margin` of a segment. It is reversed if there is none."""
    first, last = float(wp.inf), float(-wp.inf)
    if wp.min(a.y, b.y) <= margin and wp.max(a.y, b.y) >= -margin:
        aside = left_of(wp.normalize(b - a)) * margin
        for k in range(2):
            end = wp.where(k == 0, a, b)
            if wp.abs(end.y) <= margin:
                half = wp.sqrt(margin * margin - end.y * end.y)
                first, last = wp.min(first, end.x - half), wp.max(last, end.x + half)
            start = wp.where(k == 0, a + aside, a - aside)
            if a.y != b.y and start.y * (start.y + b.y - a.y) <= 0.0:
                x = start.x + (b.x - a.x) * start.y / (a.y - b.y)
                first, last = wp.min(first, x), wp.max(last, x)
    return wp.vec2(first, last)


@wp.func
def _seen_from(station: Station, outward: wp.vec2, point: wp.vec3) -> wp.vec2:
    offset = plan(point - station.middle)
    return wp.vec2(wp.dot(offset, outward), cross2(outward, offset))


@wp.func
def _segments_about(road: Road, station: Station, reach: float) -> tuple[int, int]:
    """The first and the number of those within `reach` along the road."""
    first, last, count = int(station.segment), int(station.segment), int(1)
    behind, ahead = float(0.0), float(0.0)
    while behind < reach and count + 2 <= road.n and not (road.open and first == 0):
        first = previous_section(road, first)
        behind += span(road, first)
        count += 1
    while ahead < reach and count < road.n and not (road.open and last == segment_count(road) - 1):
        last = next_section(road, last)
        ahead += span(road, last)
        count += 1
    return first, count


@wp.func
def _room(
    border: wp.array[wp.vec3], n: int, run: wp.vec2i, station: Station, side: float, margin: float
) -> float:
    """How far it is from the middle, to the left (`side` 1) or right, until `border` is near."""
    outward, room, i = station.left * side, float(station.high), int(run[0])
    for _ in range(run[1]):
        j = after(i, n)
        a, b = _seen_from(station, outward, border[i]), _seen_from(station, outward, border[j])
        near = _near_segment(a, b, margin)
        if near[1] > 0.0:
            room = wp.min(room, near[0])
        i = j
    return room


@wp.func
def _least_gap(
    border: wp.array[wp.vec3],
    n: int,
    run: wp.vec2i,
    ends: wp.vec2,
    here: Station,
    there: Station,
    side: float,
) -> float:
    """From the edge between two offsets to the nearest corner of `border` that is abreast of it."""
    a, b = point_on(here, ends[0]), point_on(there, ends[1])
    least, i, outward = float(wp.inf), int(run[0]), left_of(wp.normalize(b - a)) * side
    for _ in range(run[1]):
        corner = plan(border[i])
        along, away = segment_fraction(corner, a, b), wp.dot(corner - a, outward)
        if along > 0.0 and along < 1.0 and away > -0.5 * wp.length(b - a):
            least = wp.min(least, away)
        i = after(i, n)
    return least


@wp.func
def _draw_in(lap: Lap, i: int, side: float, limit: float) -> None:
    station = lap.stations[i]
    if side > 0.0:
        station.high = wp.min(station.high, limit)
    else:
        station.low = wp.max(station.low, limit)
    lap.stations[i] = station


@wp.func
def _keep_off(road: Road, lap: Lap, border: wp.array[wp.vec3], side: float, margin: float) -> None:
    """Hold the stations, and then the edges between them, `margin` from one border."""
    pitch = _pitch_of(road, lap)
    for i in range(lap.n):
        station = lap.stations[i]
        width = wp.where(side > 0.0, station.high, -station.low)
        first, count = _segments_about(road, station, 1.5 * width)
        station.high = width
        room = _room(border, road.n, wp.vec2i(first, count), station, side, margin)
        _draw_in(lap, i, side, side * room)
        lap.offsets[i] = side * room
    for i in range(edge_count(lap)):
        j = after(i, lap.n)
        here, there = lap.stations[i], lap.stations[j]
        first, count = _segments_about(road, here, pitch + 2.0 * lap.half_width)
        run, ends = wp.vec2i(first, count), wp.vec2(lap.offsets[i], lap.offsets[j])
        depth = margin - _least_gap(border, road.n, run, ends, here, there, side)
        if depth > 0.0:
            if wp.abs(ends[0] - ends[1]) > _STEEP * pitch:
                # Where the road narrows abruptly, moving the tighter end too might close it.
                ends = wp.vec2(side * wp.min(ends * side))
                depth = wp.max(
                    margin - _least_gap(border, road.n, run, ends, here, there, side), 0.0
                )
            ahead = wp.normalize(point_on(there, ends[1]) - point_on(here, ends[0]))
            _draw_in(lap, i, side, ends[0] - side * depth / wp.max(cross2(ahead, here.left), 0.5))
            _draw_in(lap, j, side, ends[1] - side * depth / wp.max(cross2(ahead, there.left), 0.5))


@wp.func
def _keep_in_order(lap: Lap) -> None:
    """Stop short of where two stations cross, since the line would run backwards there."""
    for i in range(edge_count(lap)):
        j = after(i, lap.n)
        here, there = lap.stations[i], lap.stations[j]
        turn, step = cross2(here.left, there.left), plan(there.middle - here.middle)
        if wp.abs(turn) > 1.0e-6:
            side, share = wp.sign(turn), (1.0 - _LEAST_ADVANCE) / wp.abs(turn)
            _draw_in(lap, i, side, side * wp.max(cross2(step, there.left) * share, 0.0))
            _draw_in(lap, j, side, side * wp.max(cross2(step, here.left) * share, 0.0))


@wp.func
def _begin_in_the_middle(lap: Lap) -> None:
    """Where a car is set down on an open road."""
    station = lap.stations[0]
    if station.low < station.high:
        middle, sliver = wp.clamp(0.0, station.low, station.high), _LEAST_ROOM * lap.half_width
        _draw_in(lap, 0, 1.0, middle + sliver)
        _draw_in(lap, 0, -1.0, middle - sliver)


@wp.func
def start_inside(lap: Lap) -> int:
    """Put the line well inside every station's limits, and return the first that has no room.

    Such a station is given a sliver of room, so that the rest of the lap still gets its line.
    """
    blocked, sliver = int(-1), _LEAST_ROOM * lap.half_width
    for i in range(lap.n):
        station = lap.stations[i]
        if blocked < 0 and not station.low <= station.high:
            blocked = i
        middle, half = 0.5 * (station.low + station.high), 0.5 * (station.high - station.low)
        half = wp.max(half, sliver)
        station.low = middle - half
        station.high = middle + half
        lap.stations[i] = station
        lap.offsets[i] = wp.clamp(0.0, middle - 0.5 * half, middle + 0.5 * half)
    return blocked


@wp.kernel(enable_backward=False)
def lay_corridor(
    first: int, mask: wp.array[int], roads: Roads, limits: KnobArray[CarLimits], laps: Laps
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road, survey, inner_side = road_of(roads, e), Survey(), float(0.0)
    survey.blocked = -1
    survey.open = road.open
    level = bool(True)
    for i in range(road.n):
        across = plan(road.inner[i] - road.outer[i])
        survey.half_width += 0.5 * wp.length(across) * span(road, i) / road.length
        inner_side += cross2(plan(road.tangent[i]), across)
        level = level and road.inner[i].z == road.outer[i].z and road.tangent[i].z == 0.0
    survey.level = level
    if survey.half_width > 0.0 and wp.isfinite(survey.half_width + inner_side):
        wanted = wp.min(road.length / (_PITCH * survey.half_width), float(road.n))
        survey.n = wp.max(int(wanted), FEWEST_STATIONS)
        margin = limits[e].margin
        survey.margin = wp.where(wp.isnan(margin), 0.25 * survey.half_width, margin)
    laps.surveys[e] = survey
    lap = lap_of(laps, e)
    if lap.n > 0:
        _place_stations(road, lap)
        for k in range(wp.min(lap.n, 2)):  # a constant count would be unrolled
            border = wp.where(k == 0, road.inner, road.outer)
            _keep_off(road, lap, border, wp.sign(inner_side) * float(1 - 2 * k), survey.margin)
        _keep_in_order(lap)
        if lap.open:
            _begin_in_the_middle(lap)
        survey.blocked = start_inside(lap)
        laps.surveys[e] = survey
