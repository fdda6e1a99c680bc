"""The cost of a lap: the logarithm of its duration, and a barrier before each limit."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.raceline.flight.airspace import (
    ENDLESS,
    Airspace,
    ahead_of,
    closest_to,
    reach_of,
)
from track_gen._src.runtime.raceline.flight.banded import Equations, Term, add_term
from track_gen._src.runtime.raceline.flight.effort import add_effort, effort_of, room_in
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.rounding import cuts_in, is_guided, rounding_of
from track_gen._src.runtime.raceline.flight.spline import (
    Span,
    bounds_of,
    lowest_along,
    position_on,
    span_of,
    velocity_on,
    weights_at,
    wrap,
)

_FELT_FROM = 0.4  # openings beyond the margin
_SOFT_BELOW = 0.01  # of that
_MOST_SLIDE = 6  # spans by which a gate's place on the lap may change in one step
_CUT_COST = 1.0e4  # more than any step gains


@wp.struct
class Lap:
    """A candidate, and the room in which it is judged."""

    points: wp.array[wp.vec3d]
    n: int
    step: float
    """The seconds that a span takes."""
    passes: wp.array[float]
    """The place of each gate. They rise, so some may lie before 0 or beyond `n`."""
    spans: wp.array[Span]
    low: wp.array[wp.vec3]
    high: wp.array[wp.vec3]
    """A heap of boxes round the spans, whose leaves start at `n`."""


@wp.struct
class Verdict:
    effort: wp.float64
    crowding: wp.float64
    """The sums of the barriers before the drone's limits, and before solids."""
    shortfall: float
    pinch: float
    """By how much the margin is broken at most, and at which place."""
    cuts: int
    """The sum of `cuts_in` over the legs."""
    sound: bool
    """Whether it is within the drone's limits, and crosses the gates' planes in turn."""


@wp.struct
class Weights:
    """For each sum of a `Verdict`: its weight in the cost and its slope, and in its stiffness."""

    effort: wp.vec2
    crowding: wp.vec2


@wp.struct
class _Sink:
    """Where barriers are added. With `weights` of 0 they are only summed."""

    equations: Equations
    weights: wp.vec2
    n: int
    reach: float


@wp.func
def cost_of(verdict: Verdict, n: int, step: float, weights: Weights) -> wp.float64:
    barriers = verdict.effort * wp.float64(weights.effort.x)
    barriers += verdict.crowding * wp.float64(weights.crowding.x)
    barriers += wp.float64(_CUT_COST * float(verdict.cuts))
    return barriers + wp.float64(2 * n) * wp.log(wp.float64(step))


@wp.func
def _press(sink: _Sink, before: Verdict, i: int, u: float, room: float, away: wp.vec3) -> Verdict:
    """A barrier before a solid. It fades out at `reach`, and goes on as a parabola near 0, so that
    a lap which starts inside the margin is pushed out."""
    verdict, z = before, room / sink.reach
    if z < 1.0:
        edge = wp.max(z, _SOFT_BELOW)
        slope, stiffness, over = 2.0 - edge - 1.0 / edge, 1.0 / (edge * edge) - 1.0, z - edge
        value = (2.0 - 0.5 * edge) * edge - 1.5 - wp.log(edge)
        verdict.crowding = verdict.crowding + wp.float64(
            value + (slope + 0.5 * stiffness * over) * over
        )
        if -room > verdict.shortfall:
            verdict.shortfall = -room
            verdict.pinch = float(i) + wp.min(u, 0.999)
        if sink.weights.x > 0.0:
            term = Term()
            term.by_points = wp.outer(weights_at(u), away / sink.reach)
            term.slope = sink.weights.x * (slope + stiffness * over)
            term.stiffness = sink.weights.y * stiffness
            add_term(sink.equations, sink.n, i, term)
    return verdict


@wp.func
def _is_next_to(air: Airspace, lap: Lap, gate: int, span: int) -> bool:
    """Whether a span is on the leg to a gate, or on the leg from it."""
    gates, n = air.gate_count, float(lap.n)
    start = lap.passes[wrap(gate - 1, gates)] - wp.where(gate == 0, n, 0.0)
    end = lap.passes[after(gate, gates)] + wp.where(gate == gates - 1, n, 0.0)
    return (float(span) + 0.5 - start + 4.0 * n) % n < end - start


@wp.func
def _cuts(air: Airspace, lap: Lap, leg: int) -> int:
    due = after(leg, air.gate_count)
    end = int(wp.floor(lap.passes[due])) + wp.where(due == 0, lap.n, 0)
    total, last = wp.vec4(), wp.vec3(air.gates[leg].middle)
    for i in range(int(wp.floor(lap.passes[leg])) + 1, end + 1):
        point = lap.spans[(i + 4 * lap.n) % lap.n].position
        total += rounding_of(air, leg, last, point)
        last = point
    return cuts_in(air, leg, total + rounding_of(air, leg, last, air.gates[due].middle))


@wp.func
def _keep_off_solids(air: Airspace, lap: Lap, sink: _Sink, before: Verdict) -> Verdict:
    verdict, n, felt = before, lap.n, air.margin + sink.reach
    for i in range(n):
        span = lap.spans[i]
        low, high = bounds_of(span)
        lap.low[n + i] = low
        lap.high[n + i] = high
        if wp.min(wp.min(low - air.low, air.high - high)) < felt:
            for wall in range(6):
                inward, axis = wp.vec3(), wall // 2
                inward[axis] = wp.where(wall % 2 == 0, 1.0, -1.0)
                u, level = lowest_along(span, inward), wp.where(wall % 2 == 0, air.low, air.high)
                gap = (position_on(span, u)[axis] - level[axis]) * inward[axis]
                verdict = _press(sink, verdict, i, u, gap - air.margin, inward)
    for node in range(n - 1, 0, -1):
        lap.low[node] = wp.min(lap.low[2 * node], lap.low[2 * node + 1])
        lap.high[node] = wp.max(lap.high[2 * node], lap.high[2 * node + 1])
    for k in range(air.box_count):
        box, at = air.boxes[k], int(1)
        extent, half = reach_of(box) + wp.vec3(box.padding), wp.vec3(air.boxes[k].half)
        if box.flag >= 0:
            extent.z = ENDLESS
        while at > 0:
            apart = wp.max(lap.low[at] - box.middle, box.middle - lap.high[at]) - extent
            near = wp.length_sq(wp.max(apart, wp.vec3())) < felt * felt
            if near and at < n:
                at *= 2
            else:
                if near:
                    if box.flag >= 0:
                        is_own = _is_next_to(air, lap, box.flag, at - n)
                        box.half = wp.vec3(half.x, half.y, wp.where(is_own, ENDLESS, half.z))
                    share, distance, away = closest_to(box, lap.spans[at - n], air.margin)
                    verdict = _press(sink, verdict, at - n, share, distance - air.margin, away)
                while at % 2 == 1:
                    at = at // 2
                at += wp.where(at > 0, 1, 0)
    return verdict


@wp.func
def _crossing(air: Airspace, lap: Lap, gate: int, last: float) -> float:
    """The place nearest to `last` at which the lap goes forwards through a gate's plane, or NaN."""
    opening, found, k = air.gates[gate], float(wp.nan), int(0)
    while k <= 2 * _MOST_SLIDE and wp.isnan(found):
        i = int(wp.floor(last)) + wp.where(k % 2 == 0, k // 2, -1 - k // 2)
        span = lap.spans[(i + 4 * lap.n) % lap.n]
        behind = ahead_of(opening, span.position)
        ahead = ahead_of(opening, lap.spans[(i + 1 + 4 * lap.n) % lap.n].position)
        if behind < 0.0 and ahead >= 0.0:
            u, low, high = behind / (behind - ahead), float(0.0), float(1.0)
            for _ in range(8):  # Newton's method, held between `low` and `high`
                miss = ahead_of(opening, position_on(span, u))
                low, high = wp.where(miss < 0.0, u, low), wp.where(miss > 0.0, u, high)
                u -= miss / wp.max(wp.dot(opening.axes[0], velocity_on(span, u)), 1.0e-20)
                if u < low or u > high:
                    u = 0.5 * (low + high)
            found = float(i) + u
        k += 1
    return found


@wp.func
def _go_through(air: Airspace, lap: Lap, gate: int, sink: _Sink, before: Verdict) -> Verdict:
    """It must cross inside the opening, and be half a margin from the plane before and after."""
    verdict, opening, n, place = before, air.gates[gate], lap.n, lap.passes[gate]
    i, u = (int(wp.floor(place)) + 4 * n) % n, place - wp.floor(place)
    forward, going = opening.axes[0], velocity_on(lap.spans[i], u)
    offset = position_on(lap.spans[i], u) - opening.middle
    slant = going / wp.max(wp.dot(going, forward), 0.1 * wp.length(going) + 1.0e-20)
    for edge in range(4):
        inward = opening.axes[1 + edge // 2] * wp.where(edge % 2 == 0, 1.0, -1.0)
        room = opening.half_height + wp.dot(offset, inward) - air.margin
        verdict = _press(sink, verdict, i, u, room, inward - forward * wp.dot(slant, inward))
    for side in range(2):
        way = 1 - 2 * side
        at, furthest, depth = wrap(i + 1 - side, n), int(0), float(-1.0)
        for _ in range(n):
            out = float(way) * ahead_of(opening, lap.spans[at].position)
            if out > depth:
                furthest, depth = int(at), float(out)
            if out < 0.0 or depth >= 0.5 * air.margin + sink.reach:
                break
            at = wrap(at + way, n)
        verdict = _press(
            sink, verdict, furthest, 0.0, depth - 0.5 * air.margin, forward * float(way)
        )
    return verdict


@wp.func
def judge(
    air: Airspace,
    limits: Values[DroneLimits],
    lap: Lap,
    last_passes: wp.array[float],
    equations: Equations,
    weights: Weights,
) -> Verdict:
    """Fills in the lap's spans and passes and, unless `weights` are 0, adds to `equations`."""
    verdict, n = Verdict(), lap.n
    for i in range(n):
        lap.spans[i] = span_of(lap.points, n, i)
        effort = effort_of(lap.spans[i], lap.step, limits)
        room = room_in(effort)
        if not (room.x > 0.0 and room.y > 0.0 and room.z > 0.0):
            return verdict
        verdict.effort = verdict.effort - wp.float64(wp.log(room.x * room.y * room.z))
        if weights.effort.x > 0.0:
            add_effort(equations, n, i, effort, lap.step, limits, weights.effort)
    sink = _Sink()
    sink.equations = equations
    sink.weights = weights.crowding
    sink.n = n
    sink.reach = _FELT_FROM * air.opening
    previous = float(-wp.inf)
    for gate in range(air.gate_count):
        place = _crossing(air, lap, gate, last_passes[gate])
        lap.passes[gate] = place
        if not (place > previous and place < lap.passes[0] + float(n)):
            return verdict
        previous = place
        verdict = _go_through(air, lap, gate, sink, verdict)
    for leg in range(air.gate_count):
        if is_guided(air, leg):
            verdict.cuts = verdict.cuts + _cuts(air, lap, leg)
    verdict = _keep_off_solids(air, lap, sink, verdict)
    verdict.sound = True
    return verdict
