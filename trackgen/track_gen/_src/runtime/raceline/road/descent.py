"""A primal-dual interior point method, with Gauss-Newton steps, on the model of a lap.

Each limit has a slack, which is the room that it has left, and a price. Both stay positive while
their product is brought down towards zero. The line may break a limit on the way.
"""

from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.geometry.loops import after, before
from track_gen._src.runtime.raceline.road.band import (
    REACH,
    VALUE,
    Column,
    add,
    add_to_right_side,
    solve,
)
from track_gen._src.runtime.raceline.road.lanes.descent import descend_in_lanes
from track_gen._src.runtime.raceline.road.lap import Lap, Laps, lap_of, measure_edges
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.model import (
    GRIP,
    LIMITS,
    NEXT_GRIP,
    OF_COST,
    SQUARES,
    TURN_LEFT,
    TURN_RIGHT,
    UNKNOWNS,
    Model,
    PerLimit,
    Row,
    bending_model,
    racing_model,
)
from track_gen._src.runtime.raceline.road.ripples import find_ripples
from track_gen._src.runtime.raceline.road.speeds import fastest_speeds, lap_time
from track_gen._src.runtime.raceline.road.tuning import (
    BENDING_GAPS,
    BENDING_STEPS,
    BOLDNESS,
    FIRST_SLACK,
    MOST_SWING,
    RACING_GAPS,
    RACING_STEPS,
    SHRINK,
    STEERING_GIVE,
)
from track_gen._src.runtime.shared.rows import selected

_Places: Any = wp.types.vector(UNKNOWNS, wp.int32)
_Exact: Any = wp.types.vector(UNKNOWNS, wp.float64)
_Block: Any = wp.types.matrix((UNKNOWNS, UNKNOWNS), wp.float64)

_STEPS_ON_RIPPLES = 2  # they change a little as the line moves across the road
_FIRST_EFFORT = 0.85
_LEAST_BENDING = 0.01  # over the half width


@wp.struct
class Duals:
    """For each limit of an edge. `slack_step` and `price_step` are those of a full Newton step."""

    slack: PerLimit
    price: PerLimit
    slack_step: PerLimit
    price_step: PerLimit


@wp.struct
class Scratch:
    """A row for each worker. That is much memory, so a worker takes several envs in turn."""

    columns: wp.array2d[Column]
    models: wp.array2d[Model]
    duals: wp.array2d[Duals]
    kept: wp.array2d[float]
    lanes: wp.array2d[float]
    """For `descend_in_lanes`. It is empty on a GPU."""


@wp.struct
class _Problem:
    n: int
    limits: int
    """How many of an edge's limits count."""
    columns: wp.array[Column]
    models: wp.array[Model]
    duals: wp.array[Duals]


@wp.func
def _places(i: int, n: int) -> _Places:
    """Of an edge's unknowns among the lap's: each station's offset, and then its speed."""
    j = after(i, n)
    return _Places(2 * before(i, n), 2 * i, 2 * i + 1, 2 * j, 2 * j + 1, 2 * after(j, n))


@wp.func
def _give(k: int) -> float:
    """How far a limit yields to its price. An impossible turn must not stall the rest."""
    return wp.where(k >= TURN_LEFT and k <= TURN_RIGHT, STEERING_GIVE, 0.0)


@wp.func
def _add_edge(problem: _Problem, i: int, model: Model, target: float) -> None:
    """Its part of Newton's equations, from which the slacks and prices have been eliminated."""
    block, slope = _Block(), Row(model.slope)
    duals = problem.duals[i]
    for k in range(problem.limits):
        row, price, give = model.limits[k], duals.price[k], _give(k)
        weight = price / (duals.slack[k] + give * price)
        slope += row * (price + weight * (model.excess[k] - give * price + target / price))
        exact = _Exact(row * wp.sqrt(weight))
        block += wp.outer(exact, exact)
    here, there = duals.price[GRIP], duals.price[NEXT_GRIP]
    weights = Row(1.0, 1.0, 1.0, here + there, here, there)
    for k in range(wp.where(problem.limits > GRIP, SQUARES, OF_COST)):
        exact = _Exact(model.stiffness[k] * wp.sqrt(weights[k]))
        block += wp.outer(exact, exact)
    places = _places(i, problem.n)
    for a in range(UNKNOWNS):
        add_to_right_side(problem.columns, places[a], -wp.float64(slope[a]))
        for b in range(a + 1):
            add(problem.columns, 2 * problem.n, places[a], places[b], block[a, b])


@wp.func
def _step_lengths(problem: _Problem, lap: Lap, target: float) -> tuple[float, float]:
    """Work out the duals' steps. Returns what share of theirs the line and the prices may take."""
    # How many times a full step would use up a slack, a speed, the model's range, or a price.
    primal, dual = float(BOLDNESS), float(BOLDNESS)
    for i in range(lap.n):
        places, moves = _places(i, lap.n), Row()
        model = problem.models[i]
        duals = problem.duals[i]
        for a in range(UNKNOWNS):
            moves[a] = float(problem.columns[places[a]][VALUE])
        excess, slacks, prices = model.excess + model.limits @ moves, PerLimit(), PerLimit()
        for k in range(problem.limits):
            slack, price, give = duals.slack[k], duals.price[k], _give(k)
            prices[k] = (target + price * (excess[k] - give * price)) / (slack + give * price)
            slacks[k] = give * (price + prices[k]) - excess[k] - slack
            primal = wp.max(primal, -slacks[k] / slack)
            dual = wp.max(dual, -prices[k] / price)
        swing = wp.abs(wp.dot(lap.edges[i].swing, wp.vec2(moves[1], moves[3])))
        slowing = -2.0 * moves[2] / wp.max(lap.squares[i], 1.0e-30)
        primal = wp.max(primal, wp.max(swing / MOST_SWING, slowing))
        duals.slack_step = slacks
        duals.price_step = prices
        problem.duals[i] = duals
    return BOLDNESS / primal, BOLDNESS / dual


@wp.func
def _take_step(problem: _Problem, lap: Lap, primal: float, dual: float) -> float:
    """Returns the gap that is left: the mean product of a slack and its price."""
    gap = float(0.0)
    for i in range(lap.n):
        duals = problem.duals[i]
        duals.slack = duals.slack + duals.slack_step * primal
        duals.price = duals.price + duals.price_step * dual
        problem.duals[i] = duals
        for k in range(problem.limits):
            gap += duals.slack[k] * duals.price[k]
        lap.offsets[i] = lap.offsets[i] + primal * float(problem.columns[2 * i][VALUE])
        lap.squares[i] = lap.squares[i] + primal * float(problem.columns[2 * i + 1][VALUE])
    measure_edges(lap)
    return gap / float(lap.n * problem.limits)


@wp.func
def _descend(
    problem: _Problem,
    lap: Lap,
    car: Values[CarLimits],
    racing: bool,
    weight: float,
    gaps: wp.vec2,
    steps: int,
) -> None:
    target = float(gaps[0])
    for step in range(steps):
        for j in range(2 * lap.n + REACH):
            problem.columns[j] = Column()
        for i in range(lap.n):
            model = Model()
            if racing:
                model = racing_model(lap, i, car, weight)
            else:
                model = bending_model(lap, i, car, weight)
            if step == 0:
                duals = Duals()
                duals.slack = wp.max(-model.excess, PerLimit(FIRST_SLACK))
                duals.price = wp.cw_div(PerLimit(target), duals.slack)
                problem.duals[i] = duals
            problem.models[i] = model
            _add_edge(problem, i, model, target)
        solve(problem.columns, 2 * lap.n)
        primal, dual = _step_lengths(problem, lap, target)
        if racing and not lap.level and step % _STEPS_ON_RIPPLES == 0:
            find_ripples(lap)
        gap = _take_step(problem, lap, primal, dual)
        if not gap > gaps[1]:
            break
        short = 1.0 - wp.min(primal, dual)
        target = gap * wp.max(SHRINK, short * short)


@wp.func
def _improve(lap: Lap, car: Values[CarLimits], racing: bool, scratch: Scratch, worker: int) -> None:
    problem, kept = _Problem(), scratch.kept[worker]
    problem.n = lap.n
    problem.limits = wp.where(racing, LIMITS, GRIP)
    problem.columns = scratch.columns[worker]
    problem.models = scratch.models[worker]
    problem.duals = scratch.duals[worker]
    for again in range(wp.where(racing and not lap.level, 2, 1)):
        if again == 1:
            find_ripples(lap)
        measure_edges(lap)
        fastest_speeds(lap, car)
    time, bending = lap_time(lap), float(0.0)
    for i in range(lap.n):
        edge = lap.edges[i]
        bending += edge.curvature * edge.curvature * edge.length
        kept[i] = lap.offsets[i]
        lap.squares[i] = lap.squares[i] * _FIRST_EFFORT
    if lap.open:  # it may be quite straight
        bending = wp.max(bending, _LEAST_BENDING / lap.half_width)
    # With a mean cost of 1 for an edge, the same tolerances suit every track and car.
    weight = float(lap.n) / wp.where(racing, time, bending)
    gaps = wp.where(racing, RACING_GAPS, BENDING_GAPS)
    steps = wp.where(racing, RACING_STEPS, BENDING_STEPS)
    if lap.level and not lap.open and scratch.lanes.shape[0] > 0:
        descend_in_lanes(lap, car, racing, weight, gaps, steps, scratch.lanes[worker])
    else:
        _descend(problem, lap, car, racing, weight, gaps, steps)
    for i in range(lap.n):
        station = lap.stations[i]
        lap.offsets[i] = wp.clamp(lap.offsets[i], station.low, station.high)
    measure_edges(lap)
    fastest_speeds(lap, car)
    if not lap_time(lap) < wp.where(racing, time, wp.inf):
        for i in range(lap.n):
            lap.offsets[i] = kept[i]


@wp.kernel(enable_backward=False)
def improve(
    first: int,
    mask: wp.array[int],
    racing: bool,
    limits: KnobArray[CarLimits],
    laps: Laps,
    scratch: Scratch,
) -> None:
    """Move each line to the least curvature, or from there, with `racing`, to the least time."""
    worker = first + wp.tid()
    for e in range(worker, limits.shape[0], scratch.kept.shape[0]):
        lap = lap_of(laps, e)
        if selected(mask, e) and lap.n > 0:
            _improve(lap, limits[e], racing, scratch, worker)
