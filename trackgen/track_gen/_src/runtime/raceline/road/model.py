"""What a line costs and which limits it must keep, edge by edge, to first order.

An edge depends on six unknowns: the offsets of the station before it, of its two own and of the one
after it, and the squared speeds at its ends. A `Row` holds derivatives by those, in their order.
"""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.geometry.loops import after
from track_gen._src.runtime.raceline.road.lap import Edge, Lap
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.speeds import (
    climb_of,
    drive_at,
    grip_on,
    run_of,
    time_along,
)

UNKNOWNS, LIMITS = 6, 9
SQUARES, OF_COST = 6, 3
LEFT, RIGHT, TURN_LEFT, TURN_RIGHT, GRIP, NEXT_GRIP, DRIVE, BRAKES, TOP_SPEED = range(LIMITS)
"""Those before `GRIP` hold for the shape alone."""
Row: Any = wp.types.vector(UNKNOWNS, wp.float32)
PerLimit: Any = wp.types.vector(LIMITS, wp.float32)
_LimitRows: Any = wp.types.matrix((LIMITS, UNKNOWNS), wp.float32)
_SquareRows: Any = wp.types.matrix((SQUARES, UNKNOWNS), wp.float32)

_STEERING_RESERVE = 1.02
_SMOOTHNESS = 0.02
"""The share of an edge's time that it costs to gain the full grip sideways within a half width."""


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
    radius = _STEERING_RESERVE * car.turning_radius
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
    root = wp.sqrt(2.0 * weight * edge.length)
    row = (bend + _at_ends(edge.stretch, wp.vec2()) * (0.5 * edge.curvature / edge.length)) * root
    stiffness = _SquareRows()
    stiffness[0] = row
    stiffness[1] = _at_ends(edge.swing, wp.vec2()) * (root * edge.curvature)
    stiffness[2] = _at_ends(wp.vec2(), wp.vec2(1.0, 0.0))  # holds the speeds still
    model.slope = row * (root * edge.curvature)
    model.stiffness = stiffness
    return model


@wp.func
def racing_model(lap: Lap, i: int, car: Values[CarLimits], weight: float) -> Model:
    """The cost is `weight` times the time, and a little more where the steering is abrupt."""
    j = after(i, lap.n)
    model, edge, onward = _within_corridor(lap, i, car), lap.edges[i], lap.edges[j]
    first, second, run = lap.squares[i], lap.squares[j], run_of(edge)
    by_first, by_second = (
        _at_ends(wp.vec2(), wp.vec2(1.0, 0.0)),
        _at_ends(wp.vec2(), wp.vec2(0.0, 1.0)),
    )
    growth = _at_ends(edge.stretch, wp.vec2()) * (edge.length / (run * run))
    bend, next_bend = _bends(edge, onward)

    push = 0.5 * (second - first) / run + climb_of(edge)
    grip = grip_on(edge, car)
    pushing = (by_second - by_first) * (0.5 / run) - growth * push
    along, side, next_side = (
        push / grip,
        first * edge.curvature / grip,
        second * onward.curvature / grip,
    )
    alongs = pushing / grip
    sides = (bend * first + by_first * edge.curvature) / grip
    next_sides = (next_bend * second + by_second * onward.curvature) / grip
    drive, top = drive_at(car, first), car.top_speed * car.top_speed
    fading = wp.where(drive < car.acceleration, 0.5 * drive / first, 0.0)
    excess, limits = PerLimit(model.excess), _LimitRows(model.limits)
    excess[GRIP] = 0.5 * (along * along + side * side - 1.0)
    excess[NEXT_GRIP] = 0.5 * (along * along + next_side * next_side - 1.0)
    excess[DRIVE] = (push - drive) / car.acceleration
    excess[BRAKES] = -push / car.braking - 1.0
    excess[TOP_SPEED] = first / top - 1.0
    limits[GRIP] = alongs * along + sides * side
    limits[NEXT_GRIP] = alongs * along + next_sides * next_side
    limits[DRIVE] = (pushing + by_first * fading) / car.acceleration
    limits[BRAKES] = -pushing / car.braking
    limits[TOP_SPEED] = by_first / top
    model.excess = excess
    model.limits = limits

    cost = weight * time_along(lap, i)
    root, speed, next_speed = wp.sqrt(cost), wp.sqrt(first), wp.sqrt(second)
    quicker = (by_first / speed + by_second / next_speed) * (0.5 / (speed + next_speed))
    abrupt = wp.sqrt(_SMOOTHNESS) * root * 0.5 * (first + second) * lap.half_width / (run * grip)
    stiffness = _SquareRows()
    stiffness[0] = (next_bend - bend) * abrupt
    stiffness[1] = _at_ends(edge.swing, wp.vec2()) * root
    stiffness[2] = by_first * (wp.sqrt(0.75) * root / first)
    stiffness[3] = alongs
    stiffness[4] = sides
    stiffness[5] = next_sides
    model.slope = (growth - quicker) * cost + stiffness[0] * (
        abrupt * (onward.curvature - edge.curvature)
    )
    model.stiffness = stiffness
    return model
