"""What a line costs and which limits it must keep, edge by edge, to first order.

An edge depends on six unknowns: the offsets of the station before it, of its two own and of the one
after it, and the squared speeds at its ends. A `Row` holds derivatives by those, in their order.
"""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.traction import Traction, at_square
from track_gen._src.runtime.raceline.road.lap import Edge, Lap, edge_count, run_of
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.speeds import (
    climb_of,
    drive_at,
    time_along,
)
from track_gen._src.runtime.raceline.road.tuning import SMOOTHNESS, STEERING_RESERVE

UNKNOWNS, LIMITS = 6, 9
SQUARES, OF_COST = 6, 3
LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, GRIP, NEXT_GRIP, DRIVE, BRAKES, TOP_SPEED = range(LIMITS)
"""Those before `GRIP` hold for the shape alone."""
Row: Any = wp.types.vector(UNKNOWNS, wp.float32)
PerLimit: Any = wp.types.vector(LIMITS, wp.float32)
_LimitRows: Any = wp.types.matrix((LIMITS, UNKNOWNS), wp.float32)
_SquareRows: Any = wp.types.matrix((SQUARES, UNKNOWNS), wp.float32)

_LIGHTEST = 0.05  # of the weight: the least load that forces are divided by


@wp.struct
class Model:
    excess: PerLimit
    """By how much each limit is broken, as a share of it. Negative where it is kept."""
    limits: _LimitRows
    slope: Row
    """Of the cost."""
    stiffness: _SquareRows
    """Rows whose outer products add up to the convex part of a second derivative: the first
    `OF_COST` to that of the cost. The next belongs to both limits of grip, and the last two to
    one each."""


@wp.func
def _at_ends(offsets: wp.vec2, squares: wp.vec2) -> Row:
    return Row(0.0, offsets[0], squares[0], offsets[1], squares[1], 0.0)


@wp.func
def _bends(edge: Edge, onward: Edge) -> tuple[Row, Row]:
    """The derivatives of the curvature at the two ends."""
    a, b = edge.bend, onward.bend
    return Row(a[0], a[1], 0.0, a[2], 0.0, 0.0), Row(0.0, b[0], 0.0, b[1], 0.0, b[2])


@wp.func
def _within_corridor(lap: Lap, i: int, car: Values[CarLimits]) -> Model:
    station, edge, model = lap.stations[i], lap.edges[i], Model()
    across = _at_ends(wp.vec2(1.0 / lap.half_width, 0.0), wp.vec2())
    radius = STEERING_RESERVE * car.turning_radius
    bend, _onward = _bends(edge, edge)
    excess, limits = PerLimit(), _LimitRows()
    excess[LEFT] = (lap.offsets[i] - station.high) / lap.half_width
    excess[RIGHT] = (station.low - lap.offsets[i]) / lap.half_width
    excess[TURN_LEFT] = radius * edge.curvature - 1.0
    excess[TURN_RIGHT] = -radius * edge.curvature - 1.0
    limits[LEFT] = across
    limits[RIGHT] = -across
    limits[TURN_LEFT] = bend * radius
    limits[TURN_RIGHT] = -bend * radius
    model.excess = excess
    model.limits = limits
    return model


@wp.func
def bending_model(lap: Lap, i: int, car: Values[CarLimits], weight: float) -> Model:
    """The cost is `weight` times the integral of the squared curvature."""
    model, edge = _within_corridor(lap, i, car), lap.edges[i]
    bend, _onward = _bends(edge, edge)
    root, length = wp.sqrt(2.0 * weight * edge.length), wp.max(edge.length, 1.0e-30)
    row = (bend + _at_ends(edge.stretch, wp.vec2()) * (0.5 * edge.curvature / length)) * root
    stiffness = _SquareRows()
    stiffness[0] = row
    stiffness[1] = _at_ends(edge.swing, wp.vec2()) * (root * edge.curvature)
    stiffness[2] = _at_ends(wp.vec2(), wp.vec2(1.0, 0.0))  # holds the speeds still
    model.slope = row * (root * edge.curvature)
    model.stiffness = stiffness
    return model


@wp.func
def _grip_limit(
    traction: Traction,
    edge: Edge,
    grip: float,
    square: float,
    along: float,
    alongs: Row,
    bend: Row,
    own: Row,
) -> tuple[float, Row, Row, float]:
    """The friction circle at one end of an edge, where `own` is the derivative of `square`.

    It is written as force² / load - load, which is convex. Returns its excess, its derivative, the
    row of its side force's stiffness, and the load as a share of the weight.
    """
    hollow = traction.by_heading * edge.swing - edge.stretch * (traction.load[1] / edge.length)
    hollows = _at_ends(hollow, wp.vec2()) * square
    load = at_square(traction.load, square) / GRAVITY
    loads = (own * traction.load[1] + hollows) / GRAVITY
    side, borne = at_square(traction.side, square) / grip, wp.max(load, _LIGHTEST)
    sides = bend * (traction.by_bend * square) + own * traction.side[1]
    sides = (sides + hollows * (traction.side[0] / traction.load[0])) / grip
    used = (along * along + side * side) / borne
    row = (alongs * along + sides * side) / borne - loads * (0.5 + 0.5 * used / borne)
    return 0.5 * (used - load), row, (sides - loads * (side / borne)) / wp.sqrt(borne), borne


@wp.func
def _at_finish(lap: Lap, i: int, car: Values[CarLimits]) -> Model:
    """The last station of an open road has no edge, so only its own limits count."""
    model, top = _within_corridor(lap, i, car), car.top_speed * car.top_speed
    excess, limits = PerLimit(model.excess), _LimitRows(model.limits)
    for k in range(GRIP, TOP_SPEED):
        excess[k] = -1.0
    excess[TOP_SPEED] = lap.squares[i] / top - 1.0
    limits[TOP_SPEED] = _at_ends(wp.vec2(), wp.vec2(1.0 / top, 0.0))
    model.excess = excess
    model.limits = limits
    return model


@wp.func
def racing_model(lap: Lap, i: int, car: Values[CarLimits], weight: float) -> Model:
    """The cost is `weight` times the time, and a little more where the steering is abrupt."""
    if i == edge_count(lap):
        return _at_finish(lap, i, car)
    j, at_rest = after(i, lap.n), lap.open and i == 0
    model, edge, onward = _within_corridor(lap, i, car), lap.edges[i], lap.edges[j]
    first, second, run = lap.squares[i], lap.squares[j], run_of(edge)
    by_first = _at_ends(wp.vec2(), wp.vec2(wp.where(at_rest, 0.0, 1.0), 0.0))
    by_second = _at_ends(wp.vec2(), wp.vec2(0.0, 1.0))
    growth = _at_ends(edge.stretch, wp.vec2()) * (edge.length / (run * run))
    growth += _at_ends(edge.lift, wp.vec2()) * (edge.rise / (run * run))
    bend, next_bend = _bends(edge, onward)

    push = 0.5 * (second - first) / run + climb_of(edge)
    pushing, grip = (by_second - by_first) * (0.5 / run) - growth * push, car.grip
    pushing += _at_ends(edge.lift, wp.vec2()) * (GRAVITY / run)
    along, alongs = push / grip, pushing / grip
    over, overs, sides, load = _grip_limit(
        edge.traction, edge, grip, first, along, alongs, bend, by_first
    )
    next_over, next_overs, next_sides, next_load = _grip_limit(
        onward.traction, edge, grip, second, along, alongs, next_bend, by_second
    )
    lightening = onward.traction.load[1] / onward.traction.load[0]
    borne = wp.max(1.0 + lightening * second, _LIGHTEST)
    drive, top = drive_at(car, first), car.top_speed * car.top_speed
    fading = wp.where(drive < car.acceleration, 0.5 * drive / first, 0.0)
    excess, limits = PerLimit(model.excess), _LimitRows(model.limits)
    excess[GRIP] = over
    excess[NEXT_GRIP] = next_over
    excess[DRIVE] = (push - drive) / car.acceleration
    excess[BRAKES] = -push / car.braking - wp.min(borne, 1.0)
    excess[TOP_SPEED] = first / top - 1.0
    limits[GRIP] = overs
    limits[NEXT_GRIP] = next_overs
    limits[DRIVE] = (pushing + by_first * fading) / car.acceleration
    limits[BRAKES] = -pushing / car.braking
    if borne < 1.0:
        limits[BRAKES] = -pushing / car.braking - by_second * lightening
    limits[TOP_SPEED] = by_first / top
    model.excess = excess
    model.limits = limits

    cost = weight * time_along(lap, i)
    root, speed, next_speed = wp.sqrt(cost), wp.sqrt(first), wp.sqrt(second)
    quicker = (by_first / wp.max(speed, 1.0e-15) + by_second / next_speed) * (
        0.5 / (speed + next_speed)
    )
    abrupt = wp.sqrt(SMOOTHNESS) * root * 0.5 * (first + second) * lap.half_width / (run * grip)
    stiffness = _SquareRows()
    stiffness[0] = (next_bend - bend) * abrupt
    stiffness[1] = _at_ends(edge.swing, wp.vec2()) * root
    stiffness[2] = by_first * (wp.sqrt(0.75) * root / wp.max(first, 1.0e-20))
    if at_rest:
        stiffness[2] = _at_ends(wp.vec2(), wp.vec2(1.0, 0.0))  # holds it so
    stiffness[3] = alongs / wp.sqrt(wp.min(load, next_load))
    stiffness[4] = sides
    stiffness[5] = next_sides
    model.slope = (growth - quicker) * cost + stiffness[0] * (
        abrupt * (onward.curvature - edge.curvature)
    )
    model.stiffness = stiffness
    return model
