"""Which lane a car takes among its rivals, and how fast it may go there.

Each choice follows from where the cars are now. Two cars judge each other by the same rules, and so
agree on who passes on which side, with nothing to remember.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import (
    Road,
    advance,
    distance_between,
)
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import course_of
from track_gen._src.sim.pilots.line_driving import DAMPING, Detour, looks_of
from track_gen._src.sim.pilots.racing.car_sighting import (
    FORESIGHT,
    IN_LANE,
    Sighting,
    creep_of,
    without_line,
)
from track_gen._src.sim.pilots.racing.lanes import (
    Section,
    lane_at,
    lane_through,
    section_at,
    shares_of,
    square_in,
    straightened,
)
from track_gen._src.sim.pilots.racing.rivals import Rivals, cooperates, first_of_race, is_quicker
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import beat_of
from track_gen._src.sim.vehicles.car_step import CarState

# In car lengths: the gap that it aims for beside a rival, the least at which it passes, and the
# least behind one.
_BESIDE, _CLEAR, _BEHIND = 0.55, 0.2, 0.5
_BRAKING, _SUDDEN_BRAKING, _SWERVING = 0.28, 0.7, 0.07  # shares of the grip
_YIELDING = 0.93  # of its speed, while a quicker car passes
_OVERTAKING = 1.1  # of the other's speed, and a walking pace on top
_OVERSPEED = 1.25  # of a lane's squared speed: above it, the lane cannot be held
_MANOEUVRING = 2.0  # of the creeping speed


@wp.struct
class _Pair:
    """What the car in front is to the one behind it."""

    gap: float
    apart: float
    """How far left of it the rear one would pass in its present lane."""
    side: float
    """1 if the rear one keeps to its left, and otherwise -1."""
    spacing: float
    safe_square: float
    """The highest squared speed from which the rear one could still stop behind it."""
    passing_square: float
    """The same for going past it."""
    touching: float
    clear: bool
    near: bool
    passing: bool


@wp.func
def _narrowest(rear: Sighting, front: Sighting, side: float, to_pass: float, beat: float) -> float:
    """How close their lanes come before the rear one has gained `to_pass`.

    Lanes on one side of the line run together where the line sweeps over to that side.
    """
    shares, least = shares_of(rear.lane) - shares_of(front.lane), float(wp.inf)
    for k in range(3):
        if (rear.speed - front.speed) * float(k) * FORESIGHT * beat < to_pass:
            least = wp.min(least, side * wp.dot(shares, front.borders[k]))
    return least


@wp.func
def _judge(
    rear: Sighting,
    front: Sighting,
    distance: float,
    quicker: bool,
    pace: float,
    car: Values[CarParams],
    dt: float,
) -> _Pair:
    """`pace` and `car` are the rear one's."""
    pair, beat, there = _Pair(), beat_of(car), front.section
    pair.gap = distance - rear.half.x - front.half.x
    pair.touching = rear.half.y + front.half.y
    pair.spacing = 0.5 * car.width + front.half.y + _BESIDE * car.length
    shift = lane_at(there, rear.lane).left - lane_at(rear.section, rear.lane).left
    pair.apart = rear.left + shift - front.left

    braking, reaction = _BRAKING * car.friction * GRAVITY, dt + 0.5 * beat
    speed, onward = wp.max(rear.speed, 0.0), wp.max(front.speed, 0.0)
    stops_in = onward * onward * wp.where(front.predictable, 1.0, _BRAKING / _SUDDEN_BRAKING)
    free = pair.gap - _BEHIND * car.length - speed * reaction
    free += wp.min(front.speed, 0.0) * (4.0 * beat + speed / braking)
    if not front.predictable:  # with room to steer round it
        free -= 1.5 * car.length * wp.clamp(1.0 - onward * beat / car.length, 0.0, 1.0)
    pair.safe_square = wp.max(stops_in + 2.0 * braking * free, 0.0)
    brisk = _OVERTAKING * onward + GRAVITY * beat
    pair.passing_square = brisk * brisk + 2.0 * braking * wp.max(pair.gap, 0.0)
    slack = free + (stops_in - speed * speed) / (2.0 * braking)
    pair.near = pair.gap < car.length or slack < car.length + speed * 0.5 * beat

    lefts, rights = there.left[2] - front.left, front.left - there.left[0]
    lean = pair.apart + wp.where(pair.gap > 0.0, 0.1 * (lefts - rights), 0.0)
    needed = pair.touching + _CLEAR * car.length
    has_time = pair.gap > 0.25 * car.length + 2.0 * beat * wp.max(speed - onward, 0.0)
    has_time = has_time or pair.gap > car.length
    is_tight = wp.min(lefts, rights) < pair.spacing - _CLEAR * car.length
    if not front.predictable and has_time and is_tight:
        lean = lefts - rights
    pair.side = wp.where(lean >= 0.0, 1.0, -1.0)
    closing = wp.max((front.drift - rear.drift) * wp.sign(pair.apart), 0.0)
    is_wide = wp.min(there.room, rear.section.room) > needed
    pair.clear = is_wide and wp.abs(pair.apart) - closing * 1.5 * beat > needed
    if pair.clear and front.predictable:
        to_pass = distance + rear.half.x + front.half.x
        pair.clear = _narrowest(rear, front, wp.sign(pair.apart), to_pass, beat) > pair.touching
    lane = wp.sign(pair.apart) * wp.min(pair.spacing / wp.max(there.room, 1.0e-9), 1.0)
    if speed * speed > _OVERSPEED * square_in(rear.section, lane) * wp.max(pace * pace, 1.0):
        pair.clear = False  # it is too fast to stay in its lane

    is_slow = onward * onward * there.slowness[1] < 0.94 * pace * pace
    soon = slack < 2.0 * car.length + speed * 2.0 * beat + wp.max(speed - onward, 0.0) * 6.0 * beat
    pair.passing = soon and is_wide and wp.where(front.predictable, quicker, is_slow)
    return pair


@wp.func
def _within_grip(section: Section, lane: float, square: float) -> float:
    """The lane that is nearest to `lane` and can be held at this squared speed."""
    held = float(lane)
    while wp.abs(held) > 0.05 and square_in(section, held) < square:
        held -= 0.05 * wp.sign(lane)
    return held


@wp.func
def _detour(
    road: Road,
    sections: wp.array[Section],
    me: Sighting,
    lane: float,
    pace: float,
    bold: bool,
    crawls: bool,
    cap: float,
    car: Values[CarParams],
    dt: float,
) -> Detour:
    """Towards `lane`, no faster than the squared speed `cap`."""
    speed, length, detour = wp.max(me.speed, 0.0), car.length, Detour()
    looks, top = looks_of(car, speed, dt), wp.max(pace * pace, 1.0)
    goal = _within_grip(me.section, lane, speed * speed / (_OVERSPEED * top))
    miss, within = me.left - lane_at(me.section, goal).left, IN_LANE * length
    held = float(goal)
    if wp.abs(miss) > within:
        held = lane_through(me.section, me.left - wp.sign(miss) * within, 1.0e-3 * length)
    angle = lane_at(me.section, held).angle
    # It comes over no faster than it can stop coming.
    sideways = wp.sqrt(2.0 * _SWERVING * car.friction * GRAVITY * wp.abs(miss))
    steepest = wp.min(sideways / wp.max(speed, 1.0e-6), 0.6)
    reach = looks.reach * (1.0 + 0.04 * speed / (GRAVITY * beat_of(car)))  # or it would spin
    # A lane that comes to meet it would carry it on to the border, if it came over as fast.
    meeting = wp.max((lane_at(me.section, goal).angle - angle) * wp.sign(miss), 0.0)
    pull = wp.abs(miss) * wp.cos(angle) * wp.where(crawls, 1.6, 1.0) / reach
    pull = wp.min(pull, DAMPING * steepest)
    pull -= wp.where(goal * miss < 0.0, DAMPING * meeting, 0.0)
    straying = DAMPING * wp.sin(me.angle - angle) / reach
    turn = wp.sign(miss) * wp.max(pull, 0.0) / reach + straying
    swerve = _SWERVING * car.friction * GRAVITY / wp.max(speed * speed, 1.0e-6)
    most = 6.0 * swerve
    if turn * miss > 0.0 and wp.abs(miss) > within:  # it sets out gently, unless it is drifting off
        most = wp.clamp(straying * wp.sign(miss), 2.5 * swerve, most)
    soon = section_at(sections, road, advance(road, me.place, looks.bend))
    if crawls:
        soon = straightened(soon)
    detour.bend = lane_at(soon, held).bend - wp.clamp(turn, -most, most)
    later, squares = section_at(sections, road, advance(road, me.place, looks.speed)), wp.vec2()
    for k in range(2):
        section = wp.where(k == 0, me.section, later)
        in_lane = wp.min(square_in(section, lane), square_in(section, held))
        usual = pace * pace / section.slowness[1]
        squares[k] = wp.min(wp.min(in_lane * wp.where(bold, top, pace * pace), usual), cap)
    detour.squares = squares
    detour.taken = True
    return detour


@wp.func
def _crawls(
    road: Road, rivals: Rivals, seen: wp.array[Sighting], e: int, car: Values[CarParams]
) -> bool:
    """Whether it has had to slow down for a standing car, and is not yet past.

    It then ignores the line, which may sweep across the road right into that car.
    """
    start, creep = first_of_race(rivals, e), creep_of(car)
    if seen[e].travel > 1.25 * _MANOEUVRING * creep:
        return False
    for other in range(start, start + rivals.agents):
        if rivals.present[other] != 0 and not cooperates(rivals, other):
            lead = float(distance_between(road, seen[e].place, seen[other].place)) / car.length
            if wp.abs(seen[other].travel) < creep and lead > -0.5 and lead < 5.0:
                return True
    return False


@wp.func
def _regarded(seen: Sighting, car: Values[CarParams], crawls: bool) -> Sighting:
    if crawls:
        return without_line(seen, car)
    return seen


@wp.kernel(enable_backward=False)
def choose_lanes(
    first: int,
    all_pace: float,
    dt: float,
    rivals: Rivals,
    roads: Roads,
    sections: wp.array2d[Section],
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    seen: wp.array[Sighting],
    out: wp.array[Detour],
) -> None:
    e = first + wp.tid()
    road, car, detour = road_of(roads, e), cars[e], Detour()
    pace, start = all_pace * rivals.paces[e], first_of_race(rivals, e)
    wish, nearest, low, high = float(0.0), float(wp.inf), float(-1.0), float(1.0)
    cap, bold, yields, busy, company = float(wp.inf), int(0), int(0), int(0), int(0)
    tiny, creep = 1.0e-3 * car.length, creep_of(car)
    waiting, way_round, way_side = float(wp.inf), float(0.0), float(0.0)
    is_driven = road.n > 0 and cooperates(rivals, e)
    crawls = is_driven and _crawls(road, rivals, seen, e, car)
    me = _regarded(seen[e], car, crawls)
    if crawls:
        cap = _MANOEUVRING * _MANOEUVRING * creep * creep
    for other in range(start, start + wp.where(is_driven, rivals.agents, 0)):
        if other == e:
            continue
        it = _regarded(seen[other], cars[other], crawls)
        lead = float(distance_between(road, me.place, it.place))
        straight, width = (
            wp.length(plan(state.position[other] - state.position[e])),
            it.section.left,
        )
        if straight > 2.0 * (wp.abs(lead) + width[2] - width[0]) + 4.0 * car.length:
            continue  # it is far off the road
        company = 1  # even one that has just vanished may have put it off the line
        if rivals.present[other] == 0:
            continue
        # The inside of a bend is shorter than the centerline.
        distance = wp.clamp(straight, 0.55 * wp.abs(lead), wp.abs(lead))
        follows = lead > 0.0 or (lead == 0.0 and other < e)
        rear, front = wp.where(follows, e, other), wp.where(follows, other, e)
        quicker, its_pace = is_quicker(rivals, rear, front), all_pace * rivals.paces[rear]
        behind, ahead = wp.where(follows, me, it), wp.where(follows, it, me)
        pair = _judge(behind, ahead, distance, quicker, its_pace, cars[rear], dt)
        if not (pair.near or pair.passing):
            continue
        side, beside = wp.where(follows, pair.side, -pair.side), pair.gap < 0.25 * car.length
        section = wp.where(follows, it.section, me.section)
        keeps_off = beside or (pair.near and pair.clear)
        if keeps_off:
            side = wp.sign(pair.apart) * wp.where(follows, 1.0, -1.0)
        # The lane that leaves the spacing, if the rival stays in its own.
        theirs = wp.where(follows, it.left, me.left + pair.apart)
        bound = lane_through(section, theirs + side * pair.spacing, tiny)
        if keeps_off and side > 0.0:
            low = wp.max(low, bound)
        elif keeps_off:
            high = wp.min(high, bound)
        wants = keeps_off or (pair.passing and (follows or it.predictable))
        if wants and pair.gap < nearest:
            nearest = pair.gap
            wish = side * wp.min(pair.spacing / wp.max(section.room, tiny), 1.0)
            if not it.predictable:
                wish = side * wp.max(side * wish, side * bound)
        # Of two equals, the rear one drops back into file.
        gives_way = wp.where(follows, not quicker, quicker and pair.gap < car.length)
        if keeps_off and it.predictable and gives_way:
            yields = 1
        elif wants and (not it.predictable or is_quicker(rivals, e, other)):
            bold = 1
        if follows:
            cap = wp.min(cap, pair.passing_square)
        if follows and not pair.clear:
            safe = float(pair.safe_square)
            way = side * (lane_at(section, bound).left - it.left) - it.half.y - 0.5 * car.width
            # A car that has turned away is further out where it draws level with the other's tail.
            reach = wp.clamp(distance - it.half.x, 0.0, 0.5 * car.length)
            turned = wp.sin(me.angle - lane_at(me.section, me.lane).angle)
            flank = side * (pair.apart + turned * reach) - 0.55 * car.width - it.half.y
            has_room = pair.gap > 0.3 * car.length or flank > 0.03 * car.length
            if wp.abs(it.speed) < creep and way > 0.5 * _CLEAR * car.length and has_room:
                if pair.gap > 0.25 * car.length and safe < waiting:
                    waiting, way_round, way_side = float(safe), float(bound), float(side)
                safe = wp.max(safe, creep * creep)  # it cannot steer round one without moving
            cap = wp.min(cap, safe)
        busy = busy | int(follows or wants)
    if is_driven:
        # It rejoins the line gently. Only then does it drive as it would alone.
        astray = wp.abs(me.left - me.section.left[1]) + wp.abs(me.drift) * beat_of(car)
        if busy != 0 or crawls or (company != 0 and astray > 0.4 * IN_LANE * car.length):
            if way_side * (way_round - wish) > 0.0:
                wish = way_round
            lane = wp.where(low <= high, wp.clamp(wish, low, high), 0.5 * (low + high))
            short = lane_at(me.section, way_round).left - lane_at(me.section, lane).left
            if way_side * short > _CLEAR * car.length:  # that way is taken: keep the room to steer
                cap = wp.min(cap, waiting)
            share, lanes = wp.where(yields != 0, _YIELDING, 1.0), sections[course_of(roads.rows, e)]
            detour = _detour(
                road, lanes, me, lane, pace * share, bold > yields, crawls, cap, car, dt
            )
    detour.pace = rivals.paces[e]
    out[e] = detour
