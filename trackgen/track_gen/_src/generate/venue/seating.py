"""Where a given shape sits in a venue: moved, turned and resized as a whole, but not bent."""

import warp as wp

from track_gen._src.generate.generators.like_walk import turned
from track_gen._src.generate.venue.floor import (
    SPOTS,
    Floor,
    distance_at,
    extent_of,
    off_walls,
    start_is_fixed,
)
from track_gen._src.geometry.loops import after, bounding_box
from track_gen._src.geometry.planar import cross2, heading

SNUG = 0.25
"""The share of its clearance that a seat may lack, for the relaxation to make up."""
_TRIES, _SHRINKING = 48, 0.94


@wp.struct
class Outline:
    """A lap of length 1 about its mean point, and what it asks of a seat."""

    points: wp.array[wp.vec2]
    count: int
    clearance: float
    start_straight: float


@wp.struct
class Seat:
    middle: wp.vec2
    axis: wp.vec2
    """Where the shape's +x points, and as long as its lap."""
    lack: float
    """Of room at the worst place, in clearances."""


@wp.func
def seated(seat: Seat, point: wp.vec2) -> wp.vec2:
    return seat.middle + turned(point, seat.axis)


@wp.func
def _nearest_arm(outline: Outline, axis: wp.vec2, to: wp.vec2) -> wp.vec2:
    nearest = wp.vec2(wp.inf)
    for i in range(outline.count):
        tail = turned(outline.points[i], axis)
        edge = turned(outline.points[after(i, outline.count)], axis) - tail
        arm = tail + edge * wp.clamp(wp.dot(to - tail, edge) / wp.length_sq(edge), 0.0, 1.0)
        nearest = wp.where(wp.length_sq(arm - to) < wp.length_sq(nearest - to), arm, nearest)
    return nearest


@wp.func
def _effect(arm: wp.vec2, push: wp.vec2) -> wp.vec4:
    """A push as a move, a growth and a turn."""
    return wp.vec4(push.x, push.y, wp.dot(arm, push), cross2(arm, push))


@wp.func
def settle(floor: Floor, outline: Outline, first: Seat, laps: wp.vec2, nudges: int) -> Seat:
    """Let the walls push the shape, and a fixed start pull it. Its lap stays within `laps`."""
    middle, axis, best = wp.vec2(first.middle), wp.vec2(first.axis), Seat()
    best.lack = wp.inf
    for _nudge in range(nudges):
        axis = wp.normalize(axis) * wp.clamp(wp.length(axis), laps.x, laps.y)
        total, weights, lack = wp.vec4(), wp.vec2(), float(0.0)
        for i in range(outline.count):
            arm = turned(outline.points[i], axis)
            missing = outline.clearance - distance_at(floor, middle + arm)
            if missing > 0.0:
                push = off_walls(floor, middle + arm, outline.clearance) - middle - arm
                total += _effect(arm, push) * missing
                weights += wp.vec2(1.0, wp.length_sq(arm)) * missing
                lack = wp.max(lack, missing / outline.clearance)
        for k in range(wp.where(start_is_fixed(floor), 3, 0)):
            mark = floor.start + floor.onward * (0.5 * outline.start_straight * float(k - 1))
            arm = _nearest_arm(outline, axis, mark - middle)
            pull = mark - middle - arm
            total += _effect(arm, pull) * wp.length(pull)
            weights += wp.vec2(1.0, wp.length_sq(arm)) * wp.length(pull)
            lack = wp.max(lack, wp.length(pull) / outline.clearance)
        if lack < best.lack:
            best.middle = middle
            best.axis = axis
            best.lack = lack
        if lack < 0.4 * SNUG:
            break
        middle += wp.vec2(total.x, total.y) * (0.6 / weights.x)
        axis += turned(wp.vec2(total.z, total.w) * (0.4 / weights.y), axis)
    return best


@wp.func
def lies_within(floor: Floor, outline: Outline, seat: Seat) -> bool:
    """Whether the shape is at home there, though it may cut a corner or a pillar."""
    if not wp.isfinite(seat.middle):
        return False
    on_floor = int(0)
    for i in range(outline.count):
        on_floor += int(distance_at(floor, seated(seat, outline.points[i])) > 0.0)
    if start_is_fixed(floor):
        start = floor.start - seat.middle
        if wp.length(_nearest_arm(outline, seat.axis, start) - start) > 2.0 * outline.clearance:
            return False
    return 10 * on_floor >= 9 * outline.count


@wp.func
def find_seat(
    state: wp.uint32, floor: Floor, outline: Outline, spots: wp.array[wp.vec2], laps: wp.vec2
) -> Seat:
    """The largest snug seat that random tries find, or else the least bad one."""
    low, high = bounding_box(outline.points, outline.count)
    side = wp.max(high.x - low.x, high.y - low.y)
    lap = wp.clamp(wp.length(extent_of(floor)) / side, laps.x, laps.y)
    best = Seat()
    best.lack = wp.inf
    for _size in range(40):
        for _try in range(_TRIES):
            seat = Seat()
            seat.axis = heading(wp.randf(state, 0.0, wp.tau)) * lap
            one = spots[wp.randi(state, 0, SPOTS)]
            seat.middle = 0.5 * (one + spots[wp.randi(state, 0, SPOTS)])
            if start_is_fixed(floor):
                i = wp.randi(state, 0, outline.count)
                way = wp.normalize(outline.points[after(i, outline.count)] - outline.points[i])
                size = wp.where(wp.randf(state) < 0.5, lap, -lap)
                seat.axis = turned(wp.vec2(way.x, -way.y), floor.onward) * size
                seat.middle = floor.start - turned(outline.points[i], seat.axis)
            seat = settle(floor, outline, seat, wp.vec2(lap), 8)
            if seat.lack < 2.0 * SNUG:
                return seat
            if seat.lack < best.lack:
                best = seat
        if lap <= laps.x:
            break
        lap = wp.max(_SHRINKING * lap, laps.x)
    return best
