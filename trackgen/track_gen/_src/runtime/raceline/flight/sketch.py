"""A first lap, slow but clear: for each leg, the quickest of a family of curves that has room."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.gates import Opening
from track_gen._src.geometry.guide import Arc, arc_between, arc_point, cubic
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.raceline.flight.airspace import (
    Airspace,
    Via,
    ahead_of,
    bring_forward,
    clearance_at,
)
from track_gen._src.runtime.raceline.flight.costs import Lap
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.rounding import cuts_in, is_guided, rounding_of
from track_gen._src.runtime.raceline.flight.spline import wrap

PIECES = 16
"""Of a leg, for its timing."""
_RUN_UPS, _SIDES, _SWINGS = 3, 8, 3
_CURVES = _RUN_UPS * _RUN_UPS * (1 + _SIDES * _SWINGS)
_MOST_PROBES = 200.0
_CRAMPED_COST = 30.0  # times its duration, for a leg that goes a margin's length through a solid


@wp.struct
class Curve:
    """From t = 0 to 1: the guide's two arcs, or one cubic that swings out in the middle."""

    first: Arc
    second: Arc
    guided: bool
    swing: wp.vec3


@wp.func
def _point_on(curve: Curve, t: float) -> wp.vec3:
    if not curve.guided:
        return arc_point(curve.first, t) + curve.swing * (16.0 * (t - t * t) * (t - t * t))
    if t < 0.5:
        return arc_point(curve.first, 2.0 * t)
    return arc_point(curve.second, 2.0 * t - 1.0)


@wp.func
def _run_up(gate: Opening, chord: wp.vec3, choice: int) -> wp.vec3:
    """A gate that stands edge-on to the leg needs a wider swing to clear its post."""
    askew = wp.min(1.0 - wp.dot(gate.axes[0], wp.normalize(chord)), 1.0)
    usual = wp.length(chord) + 4.0 * gate.width * askew * askew
    return gate.axes[0] * (usual * wp.where(choice == 0, 1.0, wp.where(choice == 1, 0.5, 1.8)))


@wp.func
def _curve(start: Opening, via: Via, end: Opening, choice: int) -> Curve:
    """Choice -1 is the guide."""
    curve, chord = Curve(), end.middle - start.middle
    if choice < 0:
        curve.guided = True
        curve.first = arc_between(start.middle, start.axes[0], via.point, via.forward)
        curve.second = arc_between(via.point, via.forward, end.middle, end.axes[0])
        return curve
    leave = _run_up(start, chord, choice % _RUN_UPS)
    arrive = _run_up(end, chord, choice // _RUN_UPS % _RUN_UPS)
    curve.first = cubic(start.middle, leave, end.middle, arrive)
    swing = choice // (_RUN_UPS * _RUN_UPS) - 1
    if swing >= 0:
        along = wp.normalize(chord + 1.0e-3 * leave)
        side = wp.normalize(wp.cross(wp.vec3(0.0, 0.0, 1.0), along) + 1.0e-3 * start.axes[1])
        angle = wp.tau * float(swing % _SIDES) / float(_SIDES)
        way = side * wp.cos(angle) + wp.cross(along, side) * wp.sin(angle)
        curve.swing = way * (0.3 * (start.width + end.width) * wp.pow(2.0, float(swing // _SIDES)))
    return curve


@wp.func
def _piece_time(curve: Curve, piece: int, acceleration: float, cruise: float) -> float:
    """About how long a piece takes, if the drone slows for its bend."""
    t, half = (float(piece) + 0.5) / float(PIECES), 0.5 / float(PIECES)
    start, middle, end = _point_on(curve, t - half), _point_on(curve, t), _point_on(curve, t + half)
    into, onward = middle - start, end - middle
    length = wp.length(into) + wp.length(onward)
    turning = 4.0 * wp.length(onward - into) / acceleration
    return wp.sqrt(length * length / (cruise * cruise) + turning)


@wp.func
def _crowding(air: Airspace, near: int, curve: Curve, most: float) -> float:
    """How far it goes inside the margin, in margins, weighted by the depth. It stops at `most`."""
    total, t = float(0.0), float(0.0)
    while t < 1.0 and total < most:
        point = _point_on(curve, t)
        pace = wp.length(_point_on(curve, t + 0.05) - point) / 0.05 + air.margin
        room = clearance_at(air, near, point) - air.margin
        advance = wp.clamp(wp.max(room, 0.5 * air.margin) / pace, 1.0 / _MOST_PROBES, 0.1)
        depth = wp.max(-room, 0.0) / air.margin
        total += depth * depth * advance * pace / air.margin
        t += advance
    return total


@wp.func
def _rounding(air: Airspace, leg: int, curve: Curve) -> wp.vec4:
    total, last = wp.vec4(), wp.vec3(air.gates[leg].middle)
    for piece in range(1, 2 * PIECES):
        point = _point_on(curve, float(piece) / float(2 * PIECES))
        total += rounding_of(air, leg, last, point)
        last = point
    return total + rounding_of(air, leg, last, air.gates[after(leg, air.gate_count)].middle)


@wp.func
def _span_at(times: wp.array[float], gates: int, n: int, gate: int) -> int:
    """The span that goes through a gate. Each leg gets four, and the rest by its time."""
    return 4 * gate + int(
        float(n - 4 * gates) * (times[gate * PIECES] / times[gates * PIECES]) + 0.5
    )


@wp.func
def _thread(lap: Lap, gate: Opening, span: int, least: float) -> None:
    """Lines up a span's points on a gate's axis. Else the spline might cut the corner."""
    first = -ahead_of(gate, wp.vec3(lap.points[span]))
    last = ahead_of(gate, wp.vec3(lap.points[wrap(span + 3, lap.n)]))
    spacing = wp.max(wp.min(first, last) / 1.5, least)
    for k in range(4):
        point = gate.middle + gate.axes[0] * (spacing * (float(k) - 1.5))
        lap.points[wrap(span + k, lap.n)] = wp.vec3d(point)


@wp.func
def sketch(
    air: Airspace,
    limits: Values[DroneLimits],
    lap: Lap,
    curves: wp.array[Curve],
    times: wp.array[float],
    by_guide: bool,
) -> float:
    """Writes the lap's points and passes, and returns a guess at the time of a span.

    That is 0 if the gates are not all numbers. With `by_guide`, a leg that has a guide takes it.
    """
    gates, n = air.gate_count, lap.n
    acceleration = GRAVITY * wp.sqrt(limits.thrust * limits.thrust - 1.0)
    total = float(0.0)
    for gate in range(gates):
        start, end = air.gates[gate], air.gates[after(gate, gates)]
        length = wp.length(end.middle - start.middle) + 2.0 * start.width
        cruise, least = wp.min(wp.sqrt(acceleration * length), limits.top_speed), float(wp.inf)
        via = air.vias[gate]
        middle = 0.5 * (start.middle + end.middle)
        reach = length + 3.0 * (start.width + end.width) + air.margin
        near = bring_forward(
            air, middle, reach + wp.length(via.point - middle) * wp.length(via.forward)
        )
        first = wp.where(is_guided(air, gate), -1, 0)
        for choice in range(first, wp.where(by_guide and first < 0, 0, _CURVES)):
            curve, cost = _curve(start, via, end, choice), float(0.0)
            for piece in range(PIECES):
                cost += _piece_time(curve, piece, acceleration, cruise)
            if cost < least:
                crowding = _crowding(air, near, curve, (least / cost - 1.0) / _CRAMPED_COST)
                cost *= 1.0 + _CRAMPED_COST * crowding
            if choice < 0:
                via.rounding = _rounding(air, gate, curve)
                air.vias[gate] = via
            elif first < 0 and cost < least and cuts_in(air, gate, _rounding(air, gate, curve)) > 0:
                cost = wp.inf
            if cost < least or choice == first:
                least = cost
                curves[gate] = curve
            if (
                choice == _RUN_UPS * _RUN_UPS - 1
                and _crowding(air, near, curves[gate], 1.0e-3) < 1.0e-3
            ):
                break  # there is no need to swing out
        for piece in range(PIECES):
            times[gate * PIECES + piece] = total
            total += _piece_time(curves[gate], piece, acceleration, cruise)
    if not (total > 0.0 and total < wp.inf):
        return 0.0
    times[gates * PIECES] = total
    for gate in range(gates):
        begin, finish = _span_at(times, gates, n, gate), _span_at(times, gates, n, gate + 1)
        at, leaves = int(gate * PIECES), times[gate * PIECES]
        for i in range(begin, finish):
            share = (float(i - begin) + 0.5) / float(finish - begin)
            time = wp.lerp(leaves, times[(gate + 1) * PIECES], share)
            while at + 1 < (gate + 1) * PIECES and times[at + 1] <= time:
                at += 1
            t = (float(at % PIECES) + (time - times[at]) / (times[at + 1] - times[at])) / float(
                PIECES
            )
            lap.points[wrap(i + 2, n)] = wp.vec3d(_point_on(curves[gate], t))
        lap.passes[gate] = float(begin) + 0.5
    for gate in range(gates):
        _thread(lap, air.gates[gate], int(lap.passes[gate]), 0.25 * air.margin)
    return total / float(n)
