"""Where the elements stand in plan view.

They begin on a ring or a figure of eight, and are then moved one at a time. A move stays if the
legs become smoother and nearer their lengths, or the elements get more room. Early on, a worse
layout stays too.
"""

import warp as wp

from track_gen._src.generate.race.elements import SLACK, TWICE, Element, moved
from track_gen._src.generate.race.hall import Hall, bounds_of, in_venue, rough_room
from track_gen._src.generate.race.knobs import Sizes
from track_gen._src.generate.venue.floor import Floor, start_is_fixed
from track_gen._src.geometry.guide import arc_between, arc_point, top_speed
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import (
    heading,
    left_of,
    plan,
    raised,
    segment_distance_sq,
    segments_cross,
)

_MOVES = 90  # for each element
_HEAT = 0.8
_FAULT = 4.0  # the least that a lack of room costs


@wp.struct
class Brief:
    """What one try at a course aims for."""

    sizes: Sizes
    hall: Hall
    count: int
    spacing: float
    crossover: int


@wp.func
def _fault(lack: float, brief: Brief) -> float:
    return wp.where(lack > 0.0, _FAULT * (1.0 + 2.0 * lack / brief.sizes.width), 0.0)


@wp.func
def _leg_cost(floor: Floor, brief: Brief, source: Element, target: Element) -> float:
    chord, width = target.entry - source.exit, brief.sizes.width
    length = wp.max(wp.length(chord), 1.0e-6 * width)
    leaving = 1.0 - wp.dot(source.outward, chord) / length
    arriving = 1.0 - wp.dot(target.ahead, chord) / length
    off = length / brief.spacing - source.link
    cost = 5.0 * off * off + 1.0 * (leaving * leaving + arriving * arriving)
    cost += _fault(width * (1.0 + 1.2 * (leaving + arriving)) - length, brief)
    cost += _fault(width * (wp.max(leaving, arriving) - 1.15), brief)
    start, end = raised(source.exit, 0.0), raised(target.entry, 0.0)
    arc = arc_between(start, raised(source.outward, 0.0), end, raised(target.ahead, 0.0))
    wanted, speed = 1.2 * SLACK * brief.sizes.radius, wp.max(top_speed(arc), width)
    lack, t = float(0.0), float(0.1)
    while t < 0.95:
        spare = rough_room(floor, brief.hall, plan(arc_point(arc, t))) - wanted
        lack = wp.max(lack, -spare)
        t += wp.max(wp.max(wp.abs(spare), wanted) / speed, 0.03)
    return cost + _fault(lack, brief)


@wp.func
def _in_the_way(elements: wp.array[Element], n: int, leg: int, other: int) -> float:
    """The cost of an element that stands on a leg. It is small, as the leg can go over."""
    end = after(leg, n)
    if elements[other].kind == TWICE or elements[leg].twin == other or elements[end].twin == other:
        return 0.0
    middle = 0.5 * (elements[other].rear + elements[other].front)
    reach = elements[other].reach + 0.7 * wp.length(elements[other].front - middle)
    gap_sq = segment_distance_sq(middle, elements[leg].exit, elements[end].entry)
    return 2.5 * wp.max(1.0 - gap_sq / (2.0 * reach * reach), 0.0)


@wp.func
def _crowding(brief: Brief, a: Element, b: Element) -> float:
    ours = wp.min(
        segment_distance_sq(a.rear, b.rear, b.front), segment_distance_sq(a.front, b.rear, b.front)
    )
    theirs = wp.min(
        segment_distance_sq(b.rear, a.rear, a.front), segment_distance_sq(b.front, a.rear, a.front)
    )
    gap = wp.sqrt(wp.min(ours, theirs)) - a.reach - b.reach
    near = wp.max(1.0 - gap / (0.6 * brief.spacing), 0.0)
    return _fault(-gap, brief) + near * near


@wp.func
def legs_cross(elements: wp.array[Element], n: int, i: int, j: int) -> bool:
    """Away from their ends: two legs that meet in a gate are no crossover."""
    a, b = wp.vec2(elements[i].exit), wp.vec2(elements[after(i, n)].entry)
    c, d = wp.vec2(elements[j].exit), wp.vec2(elements[after(j, n)].entry)
    trim, other = 0.12 * (b - a), 0.12 * (d - c)
    return segments_cross(a + trim, b - trim, c + other, d - other)


@wp.func
def crossings(elements: wp.array[Element], n: int) -> int:
    count = int(0)
    for i in range(n):
        for j in range(i):
            count += int(legs_cross(elements, n, i, j))
    return count


@wp.func
def _crossing_cost(elements: wp.array[Element], brief: Brief) -> float:
    count = crossings(elements, brief.count)
    if brief.crossover == 0:
        return _FAULT * float(count)
    return wp.where(count == 0, 2.0 * _FAULT, float(wp.max(count - 2, 0)))


@wp.func
def _cost_of(floor: Floor, brief: Brief, elements: wp.array[Element], i: int) -> float:
    """Every term that changes when element `i` moves, but for the crossings."""
    n, ours = brief.count, elements[i]
    last = before(i, n)
    cost = _leg_cost(floor, brief, elements[last], ours)
    cost += _leg_cost(floor, brief, ours, elements[after(i, n)])
    if ours.kind != TWICE:
        room = rough_room(floor, brief.hall, 0.5 * (ours.rear + ours.front))
        room = wp.min(room, rough_room(floor, brief.hall, ours.rear))
        room = wp.min(room, rough_room(floor, brief.hall, ours.front))
        cost += _fault(ours.reach - room, brief)
    for j in range(n):
        if j != i:
            cost += _in_the_way(elements, n, last, j) + _in_the_way(elements, n, i, j)
            cost += _in_the_way(elements, n, j, i)
            if ours.kind != TWICE and elements[j].kind != TWICE:
                cost += _crowding(brief, ours, elements[j])
    return cost


@wp.func
def _stand(
    elements: wp.array[Element], i: int, second: int, place: wp.vec2, ahead: wp.vec2
) -> None:
    """Move element `i`, and its `second` pass if it has one."""
    elements[i] = moved(elements[i], place, ahead)
    if second >= 0:
        elements[second] = moved(elements[second], place, ahead * elements[second].side)


@wp.func
def _cost(floor: Floor, brief: Brief, elements: wp.array[Element], i: int, second: int) -> float:
    cost = float(0.0)
    for k in range(wp.where(second < 0, 1, 2)):
        cost += _cost_of(floor, brief, elements, wp.where(k == 0, i, second))
    return cost


@wp.func
def _second_pass(elements: wp.array[Element], n: int, i: int) -> int:
    for j in range(n):
        if j != i and elements[j].twin == i:
            return j
    return -1


@wp.func
def _begin(floor: Floor, brief: Brief, elements: wp.array[Element], seed: int) -> None:
    state, n = wp.rand_init(seed), brief.count
    middle, bounds = bounds_of(floor, brief.hall)
    size = 0.19 * brief.spacing * float(n)
    half = wp.min(0.75 * bounds, wp.vec2(1.2 * size, 0.85 * size))
    centre, best = wp.vec2(middle), float(-wp.inf)
    for _spot in range(wp.where(in_venue(floor), 12, 0)):
        spot = middle + wp.cw_mul(2.0 * wp.sample_unit_square(state), bounds - half)
        if start_is_fixed(floor):
            spot = floor.start + wp.sample_unit_ring(state) * wp.min(half)
        room = rough_room(floor, brief.hall, spot)
        if wp.min(room, size) > best:
            centre, best = spot, wp.min(room, size)
    phase, way = wp.randf(state, 0.0, wp.tau), wp.where(wp.randf(state) < 0.5, -1.0, 1.0)
    if start_is_fixed(floor):
        offset = floor.start - centre
        phase = wp.atan2(offset.y, offset.x)
        way = wp.where(wp.dot(left_of(offset), floor.onward) < 0.0, -1.0, 1.0)
    waves, skew = float(1 + brief.crossover), wp.randf(state, -0.5, 0.5) * float(brief.crossover)
    for i in range(n):
        angle = phase + way * wp.tau * float(i) / float(n)
        unit = wp.vec2(wp.cos(angle), wp.sin(waves * angle + skew))
        along = wp.vec2(-wp.sin(angle), waves * wp.cos(waves * angle + skew)) * way
        place = centre + wp.cw_mul(unit, half)
        ahead = wp.normalize(wp.cw_mul(along, half))
        if wp.dot(elements[i].outward, elements[i].ahead) < 0.0:  # a turn points outward
            ahead = wp.normalize(wp.cw_mul(unit, half) + 0.1 * size * ahead)
        if i == 0 and start_is_fixed(floor):
            place, ahead = wp.vec2(floor.start), wp.vec2(floor.onward)
        if elements[i].kind != TWICE:
            _stand(elements, i, _second_pass(elements, n, i), place, ahead)


@wp.func
def lay_out(floor: Floor, brief: Brief, elements: wp.array[Element], seed: int) -> None:
    state, n = wp.rand_init(seed), brief.count
    _begin(floor, brief, elements, wp.randi(state))
    tangle, moves = _crossing_cost(elements, brief), _MOVES * n
    for move in range(moves):
        i = int(elements[wp.randi(state, 0, n)].twin)
        if i == 0 and start_is_fixed(floor):
            continue
        second, warmth = _second_pass(elements, n, i), 1.0 - float(move) / float(moves)
        was, faced = wp.vec2(elements[i].place), wp.vec2(elements[i].ahead)
        kind, size = wp.randf(state), wp.randf(state)
        place = was + wp.sample_unit_disk(state) * (brief.spacing * size * (0.25 + warmth))
        turn = heading(wp.randf(state, -1.0, 1.0) * wp.where(kind > 0.85, wp.pi, 0.7))
        ahead = wp.normalize(faced * turn.x + left_of(faced) * turn.y)
        if kind < 0.12:
            place += 0.5 * (elements[before(i, n)].exit + elements[after(i, n)].entry) - was
        elif kind < 0.3:
            place = was
        gain = -_HEAT * warmth * warmth * wp.log(1.0 - wp.randf(state))
        gain += _cost(floor, brief, elements, i, second)
        _stand(elements, i, second, place, ahead)
        gain += tangle - _cost(floor, brief, elements, i, second)
        new_tangle = float(wp.inf)
        if gain > 0.0:
            new_tangle = _crossing_cost(elements, brief)
        if gain > new_tangle:
            tangle = new_tangle
        else:
            _stand(elements, i, second, was, faced)
