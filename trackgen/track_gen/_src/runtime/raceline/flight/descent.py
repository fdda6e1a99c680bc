"""Newton's method on a lap's cost, under ever lighter barriers. Every step keeps the limits."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.runtime.raceline.flight.airspace import Airspace
from track_gen._src.runtime.raceline.flight.banded import Equations, clear, row_of, solve
from track_gen._src.runtime.raceline.flight.costs import Lap, Verdict, Weights, cost_of, judge
from track_gen._src.runtime.raceline.flight.effort import effort_of, room_in
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.spline import position_on, span_of

_FIRST_WEIGHT, _LIGHTER, _LAST_WEIGHT = 1.0, 0.35, 0.005
"""The last weight is about the share of the lap time that the barriers cost."""
_LEAST_CROWDING, _FIRMER, _MOST_CROWDING = 0.04, 5.0, 4.0
"""Barriers before solids stay heavier, and grow again while the line presses through them."""
_SETTLED = 0.03  # a step's gain, for each span and unit of weight
_PATIENCE = 15  # steps under one set of barriers
_MOST_STEPS, _MOST_HALVINGS = 120, 10
_DAMPING, _LEAST_DAMPING = 0.1, 1.0e-3


@wp.func
def _shortest_step(lap: Lap, limits: Values[DroneLimits], room: float) -> float:
    """The least time for a span that leaves `room` in all limits, found from `lap.step` on."""
    step, slow, fast = float(lap.step), float(wp.inf), float(0.0)
    hovering = 1.0 - 1.0 / (limits.thrust * limits.thrust)
    for _ in range(64):
        fits = bool(True)
        for i in range(lap.n):
            left = room_in(effort_of(lap.spans[i], step, limits))
            if not (left.x > room * hovering and left.y > room and left.z > room):
                fits = False
                break
        slow, fast = wp.where(fits, step, slow), wp.where(fits, fast, step)
        if slow - fast < 1.0e-3 * step:
            break
        step = wp.where(slow < wp.inf, wp.max(0.5 * (slow + fast), 0.9 * slow), 1.5 * step)
    return slow


@wp.func
def _advance(
    air: Airspace,
    limits: Values[DroneLimits],
    lap: Lap,
    spare: Lap,
    equations: Equations,
    weights: Weights,
    cost: wp.float64,
) -> tuple[float, float, float]:
    """Moves the lap by as much of Newton's step as pays. Returns that share of it or 0, the time
    of a span, and what the whole step promised."""
    trial, n = spare, lap.n
    growth, gain = solve(equations, n)
    share = wp.min(1.0, 0.6 / wp.abs(growth))
    for _ in range(_MOST_HALVINGS):
        for i in range(n):
            trial.points[i] = lap.points[i] + equations.gradient[row_of(i, n)] * wp.float64(share)
        trial.step = lap.step * wp.sqrt(1.0 + share * growth)
        tried = judge(air, limits, trial, lap.passes, equations, Weights())
        if (
            tried.sound
            and float(cost - cost_of(tried, n, trial.step, weights)) > 0.1 * share * gain
        ):
            for i in range(n):
                lap.points[i] = trial.points[i]
            for gate in range(air.gate_count):
                lap.passes[gate] = trial.passes[gate]
            return share, trial.step, gain
        share *= 0.5
    return 0.0, lap.step, gain


@wp.func
def descend(
    air: Airspace, limits: Values[DroneLimits], sketched: Lap, spare: Lap, equations: Equations
) -> tuple[float, Verdict, wp.vec3]:
    """Improves `sketched` in place, and returns the time of its spans, the last verdict,
    and the point at which there was least room if there was too little."""
    lap, n = sketched, sketched.n
    for i in range(n):
        lap.spans[i] = span_of(lap.points, n, i)
    lap.step = _shortest_step(lap, limits, 0.5)
    weights, verdict, damping = Weights(), Verdict(), float(_DAMPING)
    weights.effort = wp.vec2(_FIRST_WEIGHT)
    weights.crowding = wp.vec2(_FIRST_WEIGHT)
    asked, pinch, given_up = float(air.margin), wp.vec3(), bool(False)
    firmness, finished, waited = float(_LEAST_CROWDING), bool(False), int(0)
    for count in range(_MOST_STEPS + 1):
        last = count == _MOST_STEPS or (finished and given_up)
        if last:
            air.margin = asked
        clear(equations, n, damping / (air.opening * air.opening))
        verdict = judge(air, limits, lap, lap.passes, equations, weights)
        if not given_up:
            pinch = position_on(lap.spans[int(verdict.pinch)], verdict.pinch % 1.0)
        if last or (finished and verdict.shortfall == 0.0) or not verdict.sound:
            break
        cost = cost_of(verdict, n, lap.step, weights)
        share, step, gain = _advance(air, limits, lap, spare, equations, weights, cost)
        lap.step = step
        damping = wp.max(damping * wp.where(share > 0.4, 0.5, 2.0), _LEAST_DAMPING)
        weight, finished, waited = float(weights.effort.x), bool(False), waited + 1
        if share < 0.02 or gain < _SETTLED * weight * float(n) or waited == _PATIENCE:
            waited = 0
            if verdict.shortfall == 0.0:
                finished = weight <= _LAST_WEIGHT
                weight = wp.max(weight * _LIGHTER, _LAST_WEIGHT)
            elif firmness < _MOST_CROWDING:
                firmness = _FIRMER * weights.crowding.x
            else:  # there is no room: the line is to be the fastest with what margin there is
                air.margin = wp.max(0.95 * air.margin - 1.2 * verdict.shortfall, 0.3 * air.margin)
                firmness, given_up = float(_LEAST_CROWDING), bool(True)
        # The first step under lighter barriers keeps the old stiffness, or it would overshoot.
        crowding = wp.max(weight, firmness)
        weights.effort = wp.vec2(weight, weights.effort.x)
        weights.crowding = wp.vec2(crowding, wp.max(crowding, weights.crowding.x))
    return _shortest_step(lap, limits, 0.0), verdict, pinch
