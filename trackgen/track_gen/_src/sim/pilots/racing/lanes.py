"""The lanes beside a racing line, and how fast each can be driven.

Lane 0 is the line, 1 runs along the left border and -1 along the right. Those between are blends,
so lanes `c` and `-c` keep their distance however the line sweeps across the road.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.planar import cross2, heading, left_of, plan
from track_gen._src.geometry.road import (
    Place,
    Road,
    borders_at,
    center_at,
    half_width_at,
    heading_at,
    next_section,
    place_on,
    previous_section,
    slope_at,
    span,
)
from track_gen._src.geometry.traction import fastest_square, traction_on
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import row_start
from track_gen._src.sim.pilots.line_driving import place_on_line, value_on_line

# Shares of the line's limits. The rest is for changing lanes.
_CORNERING, _BRAKING = 0.75, 0.7
_TAPER = 3.0  # in turning radii: the distance over which a border lane narrows
_FORESIGHT = 1.5  # in seconds


@wp.struct
class Section:
    """The right lane, the line and the left lane, at one cross-section of the road."""

    left: wp.vec3
    """How far each is to the left of the road's middle."""
    angle: wp.vec3
    """From the road's direction to its own."""
    stretch: wp.vec3
    """Its metres in each metre of the road."""
    bend: wp.vec3
    slowness: wp.vec3
    half_slowness: wp.vec3
    """One over the squared speed, and the same for the lanes halfway to the line."""
    room: float
    """The least distance between the border lanes in the next moments."""


@wp.struct
class Lane:
    left: float
    angle: float
    bend: float


@wp.func
def section_at(sections: wp.array[Section], road: Road, place: Place) -> Section:
    a, b = sections[int(place.segment)], sections[next_section(road, place.segment)]
    t, between = place.fraction, Section()
    between.left = wp.lerp(a.left, b.left, t)
    between.angle = wp.lerp(a.angle, b.angle, t)
    between.stretch = wp.lerp(a.stretch, b.stretch, t)
    between.bend = wp.lerp(a.bend, b.bend, t)
    between.slowness = wp.lerp(a.slowness, b.slowness, t)
    between.half_slowness = wp.lerp(a.half_slowness, b.half_slowness, t)
    between.room = wp.min(a.room, b.room)
    return between


@wp.func
def _centred(values: wp.vec3) -> wp.vec3:
    return wp.vec3(values[0], 0.5 * (values[0] + values[2]), values[2])


@wp.func
def straightened(section: Section) -> Section:
    """With lane 0 midway between the borders, and not on the line."""
    even = section
    even.left = _centred(section.left)
    even.angle = _centred(section.angle)
    even.stretch = _centred(section.stretch)
    even.bend = _centred(section.bend)
    return even


@wp.func
def shares_of(lane: float) -> wp.vec3:
    """Its blend of the right lane, the line and the left lane."""
    return wp.vec3(wp.max(-lane, 0.0), 1.0 - wp.abs(lane), wp.max(lane, 0.0))


@wp.func
def lane_at(section: Section, lane: float) -> Lane:
    shares, found = shares_of(lane), Lane()
    lengths = wp.cw_mul(shares, section.stretch)
    lengths /= wp.max(lengths[0] + lengths[1] + lengths[2], 1.0e-9)
    found.left = wp.dot(shares, section.left)
    found.angle = wp.dot(lengths, section.angle)
    found.bend = wp.dot(lengths, section.bend)
    return found


@wp.func
def lane_through(section: Section, left: float, least_room: float) -> float:
    """Where the line runs along a border, the lanes on that side are too close to tell apart."""
    off = left - section.left[1]
    room = wp.abs(wp.where(off > 0.0, section.left[2], section.left[0]) - section.left[1])
    return wp.clamp(off / wp.max(room, least_room), -1.0, 1.0)


@wp.func
def square_in(section: Section, lane: float) -> float:
    """The squared speed of a lane, at a pace of 1."""
    side, out = wp.where(lane > 0.0, 2, 0), 2.0 * wp.abs(lane)
    near = wp.lerp(section.slowness[1], section.half_slowness[side], out)
    far = wp.lerp(section.half_slowness[side], section.slowness[side], out - 1.0)
    return 1.0 / wp.where(out < 1.0, near, far)


@wp.func
def _point(road: Road, i: int, left: float) -> wp.vec2:
    inner, outer = borders_at(road, place_on(i, 0.0))
    return plan(0.5 * (inner + outer)) + left_of(heading_at(road, place_on(i, 0.0))) * left


@wp.func
def _bend_through(a: wp.vec2, b: wp.vec2, c: wp.vec2) -> float:
    turn = cross2(wp.normalize(b - a), wp.normalize(c - b))
    return 2.0 * turn / wp.max(wp.length(c - a), 1.0e-20)


@wp.func
def _is_by_a_box(road: Road, i: int, boxes: wp.array2d[float]) -> bool:
    for k in range(boxes.shape[0]):
        if wp.isnan(boxes[k, 0]):
            return False
        offset = road.center[i] - wp.vec3(boxes[k, 0], boxes[k, 1], boxes[k, 2])
        along, reach = heading(boxes[k, 6]), half_width_at(road, place_on(i, 0.0))
        own = wp.vec2(wp.dot(along, plan(offset)), cross2(along, plan(offset)))
        gap = wp.max(wp.abs(own) - wp.vec2(boxes[k, 3], boxes[k, 4]), wp.vec2())
        if wp.length(gap) < 0.9 * reach and wp.abs(offset.z) < boxes[k, 5] + reach:
            return True
    return False


@wp.func
def _taper(road: Road, reach: float, values: wp.array[wp.vec3], spare: wp.array[wp.vec3]) -> None:
    """Make `values` smooth, and nowhere larger: the least within `reach`, and then its mean."""
    steps = wp.min(int(reach * float(road.n) / road.length) + 1, road.n // 2)
    for i in range(road.n):
        least, rear, front = wp.vec3(values[i]), int(i), int(i)
        for _ in range(steps):
            rear = previous_section(road, rear)
            front = next_section(road, front)
            least = wp.min(least, wp.min(values[rear], values[front]))
        spare[i] = least
    for i in range(road.n):
        drop, total, rear, front = wp.vec3(), float(1.0), int(i), int(i)
        for k in range(steps):
            rear = previous_section(road, rear)
            front = next_section(road, front)
            weight = 0.5 + 0.5 * wp.cos(wp.pi * float(k + 1) / float(steps + 1))
            drop += (spare[rear] + spare[front] - 2.0 * spare[i]) * weight
            total += 2.0 * weight
        values[i] = spare[i] + drop / total


@wp.func
def _plan_speeds(
    road: Road,
    limits: Values[CarLimits],
    lane: float,
    sections: wp.array[Section],
    out: wp.array[wp.vec3],
) -> None:
    """Write the lane's squared speeds into the first of `out`."""
    grip, side = _CORNERING * limits.grip / GRAVITY, wp.where(lane > 0.0, 2, 0)
    for i in range(road.n):
        section, j = sections[i], next_section(road, i)
        here, there = lane_at(section, lane), lane_at(sections[j], lane)
        rear, front = _point(road, i, here.left), _point(road, j, there.left)
        square = 1.0 / section.slowness[1]
        if j != i:
            slope = slope_at(road, place_on(i, 0.0), rear)
            change = slope_at(road, place_on(i, 1.0), front) - slope
            change /= wp.max(wp.length(front - rear), 1.0e-9)
            traction = traction_on(slope, change, wp.normalize(front - rear), here.bend)
            square = wp.clamp(fastest_square(traction, grip, 0.0), 0.05 * square, square)
        out[i] = wp.vec3(square, 0.0, 0.0)
    for k in range(2 * road.n):
        i = road.n - 1 - k % road.n
        j, stretch = next_section(road, i), sections[i].stretch
        later = out[j][0]
        run = span(road, i) * wp.lerp(stretch[1], stretch[side], wp.abs(lane))
        used = later * lane_at(sections[j], lane).bend / limits.grip
        shed = 2.0 * _BRAKING * limits.braking * run * wp.sqrt(wp.max(1.0 - used * used, 0.1))
        shed -= wp.clamp(2.0 * GRAVITY * (road.center[i].z - road.center[j].z), 0.0, 0.8 * shed)
        out[i] = wp.vec3(wp.min(out[i][0], later + shed), 0.0, 0.0)


@wp.func
def _place_lanes(
    road: Road,
    path: Road,
    line: OnDevice[RacingLine],
    base: int,
    limits: Values[CarLimits],
    boxes: wp.array2d[float],
    work: wp.array2d[wp.vec3],
    sections: wp.array[Section],
) -> None:
    """Beside an obstacle they all join the line, which is known to go round it."""
    margin = float(limits.margin)  # type: ignore[arg-type]
    values = work[0]  # the room to the right, the share of it that is used, and that to the left
    for i in range(road.n):
        place, section = place_on(i, 0.0), Section()
        middle, ahead, left = _point(road, i, 0.0), heading_at(road, place), float(0.0)
        on_line, angle = Place(), float(0.0)
        for _ in range(3):
            spot = middle + left_of(ahead) * left
            on_line = place_on_line(path, road, i, wp.vec3(spot.x, spot.y, road.center[i].z))
            along = heading_at(path, on_line)
            angle = wp.atan2(cross2(ahead, along), wp.dot(ahead, along))
            left += cross2(along, plan(center_at(path, on_line)) - spot) / wp.max(
                wp.cos(angle), 0.5
            )
        speed = value_on_line(line.speed, base, path, on_line)
        section.left = wp.vec3(left)
        section.angle = wp.vec3(angle)
        section.bend = wp.vec3(value_on_line(line.curvature, base, path, on_line))
        section.slowness = wp.vec3(1.0 / wp.max(speed * speed, margin * GRAVITY * 0.1))
        section.half_slowness = section.slowness
        sections[i] = section
        # On the inside of a tight bend, a lane has to keep away from the border.
        rear, front = road.center[previous_section(road, i)], road.center[next_section(road, i)]
        bend = _bend_through(plan(rear), plan(road.center[i]), plan(front))
        room = wp.max(half_width_at(road, place) - margin, 0.0)
        inside = wp.clamp(1.0 / wp.max(wp.abs(bend), 1.0e-9) - limits.turning_radius, 0.0, room)
        free = wp.where(_is_by_a_box(road, i, boxes), 0.0, 1.0)
        values[i] = wp.where(bend > 0.0, wp.vec3(room, free, inside), wp.vec3(inside, free, room))
    _taper(road, _TAPER * limits.turning_radius, values, work[1])
    for i in range(road.n):
        middles, rooms = sections[i].left, values[i]
        sections[i].left = wp.lerp(middles, wp.vec3(-rooms[0], middles[1], rooms[2]), rooms[1])


@wp.func
def _measure_lanes(road: Road, sections: wp.array[Section]) -> None:
    for i in range(road.n):
        h, j, section = previous_section(road, i), next_section(road, i), sections[i]
        ahead, run = heading_at(road, place_on(i, 0.0)), plan(road.center[j] - road.center[h])
        stretch, angles, bends = wp.vec3(), wp.vec3(section.angle), wp.vec3(section.bend)
        for k in range(3):
            a, c = _point(road, h, sections[h].left[k]), _point(road, j, sections[j].left[k])
            stretch[k] = wp.length(c - a) / wp.max(wp.length(run), 1.0e-20)
            if k != 1:
                angles[k] = wp.atan2(cross2(ahead, c - a), wp.dot(ahead, c - a))
                bends[k] = _bend_through(a, _point(road, i, section.left[k]), c)
        section.stretch = stretch
        section.angle = angles
        section.bend = bends
        section.room = section.left[2] - section.left[0]
        j, time = int(i), float(0.0)
        while time < _FORESIGHT and span(road, j) > 0.0:
            time += span(road, j) * wp.sqrt(sections[j].slowness[1])
            j = next_section(road, j)
            section.room = wp.min(section.room, sections[j].left[2] - sections[j].left[0])
        sections[i] = section


@wp.kernel(enable_backward=False)
def lay_lanes(
    first: int,
    roads: Roads,
    paths: Roads,
    line: OnDevice[RacingLine],
    limits_of: KnobArray[CarLimits],
    boxes: wp.array3d[float],
    marks: wp.array[wp.uint32],
    laid: wp.array[wp.uint32],
    work: wp.array3d[wp.vec3],
    sections_out: wp.array2d[Section],
) -> None:
    """By env, and only where the line's mark has changed."""
    e = first + wp.tid()
    row = e * roads.rows.agents
    road, path, limits = road_of(roads, row), road_of(paths, row), limits_of[e]
    if laid[e] == marks[e] or road.n == 0 or path.n == 0:
        return
    laid[e] = marks[e]
    sections, values = sections_out[e], work[e, 0]
    _place_lanes(road, path, line, row_start(paths.rows, row), limits, boxes[e], work[e], sections)
    _measure_lanes(road, sections)
    which = int(0)
    while which < 4:  # a for loop would be unrolled
        side, is_half = 2 * (which % 2), which < 2
        _plan_speeds(road, limits, float(side - 1) * wp.where(is_half, 0.5, 1.0), sections, values)
        for i in range(road.n):
            section = sections[i]
            slowness = wp.where(is_half, section.half_slowness, section.slowness)
            slowness[side] = 1.0 / values[i][0]
            if is_half:
                section.half_slowness = slowness
            else:
                section.slowness = slowness
            sections[i] = section
        which += 1
