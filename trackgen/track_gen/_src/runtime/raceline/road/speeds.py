"""The fastest speeds along a given line."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.loops import after, before
from track_gen._src.runtime.raceline.road.lap import Edge, Lap
from track_gen._src.runtime.raceline.road.limits import CarLimits

_CRAWL = 1.0e-3
"""The speed, as a share of the corner's own, that is given to a car that would stall."""


@wp.func
def run_of(edge: Edge) -> float:
    """The edge's length in space."""
    return wp.sqrt(edge.length * edge.length + edge.rise * edge.rise)


@wp.func
def climb_of(edge: Edge) -> float:
    """The drive that it takes to hold a speed on the edge."""
    return GRAVITY * edge.rise / run_of(edge)


@wp.func
def grip_on(edge: Edge, car: Values[CarLimits]) -> float:
    """A slope bears less than the car's weight."""
    return car.grip * edge.length / run_of(edge)


@wp.func
def _spare(grip: float, used: float) -> float:
    return wp.sqrt(wp.max(grip * grip - used * used, 0.0))


@wp.func
def _cornering(edge: Edge, car: Values[CarLimits]) -> float:
    """The grip that is left at a steady speed."""
    return _spare(grip_on(edge, car), climb_of(edge))


@wp.func
def drive_at(car: Values[CarLimits], square: float) -> float:
    """The most that the motor gives at a squared speed."""
    knee = float(car.power_speed)  # type: ignore[arg-type]  # None arrives as NaN
    if square > knee * knee:
        return car.acceleration * knee / wp.sqrt(square)
    return car.acceleration


@wp.func
def _reachable(
    square: float, run: float, climb: float, bends: wp.vec2, most: float, grip: float
) -> float:
    """The highest squared speed at the end of an edge, within the grip at both of its ends."""
    coasting = square - 2.0 * run * climb
    turn = 2.0 * run * bends[1]
    spare = _spare(grip * wp.sqrt(1.0 + turn * turn), coasting * bends[1])
    by_the_end = (coasting + 2.0 * run * spare) / (1.0 + turn * turn)
    reached = coasting + 2.0 * run * wp.min(most, _spare(grip, square * bends[0]))
    return wp.min(reached, wp.max(by_the_end, coasting))


@wp.func
def fastest_speeds(lap: Lap, car: Values[CarLimits]) -> int:
    """Fill in `squares`. Returns a station with a slope that is too much for the car, or -1."""
    n, squares, slowest, stalled = lap.n, lap.squares, int(0), int(-1)
    for i in range(n):
        edge = lap.edges[i]
        spare = wp.min(_cornering(edge, car), _cornering(lap.edges[before(i, n)], car))
        sideways = wp.max(spare, _CRAWL * car.grip)
        squares[i] = wp.min(sideways / wp.abs(edge.curvature), car.top_speed * car.top_speed)
        if spare <= 0.0:
            stalled = i
        if squares[i] < squares[slowest]:
            slowest = i
    crawl = _CRAWL * _CRAWL * squares[slowest]
    # On the flat one lap each way from the slowest corner settles it. A hill may reach further.
    for way in range(wp.min(n, 2)):
        i, steps, lowered = int(slowest), int(0), bool(False)
        while steps < n or (lowered and steps < 3 * n):
            j = wp.where(way == 0, after(i, n), before(i, n))
            edge = lap.edges[wp.where(way == 0, i, j)]
            square = squares[i]
            bends = wp.vec2(lap.edges[i].curvature, lap.edges[j].curvature)
            climb = wp.where(way == 0, climb_of(edge), -climb_of(edge))
            most = wp.where(way == 0, drive_at(car, square), car.braking)
            reached = _reachable(square, run_of(edge), climb, bends, most, grip_on(edge, car))
            if reached < crawl:
                reached, stalled = crawl, j
            lowered = reached < squares[j]
            squares[j] = wp.min(squares[j], reached)
            i = j
            steps += 1
    return stalled


@wp.func
def time_along(lap: Lap, i: int) -> float:
    """The seconds that edge `i` takes, at a constant acceleration."""
    speeds = wp.sqrt(lap.squares[i]) + wp.sqrt(lap.squares[after(i, lap.n)])
    return 2.0 * run_of(lap.edges[i]) / speeds


@wp.func
def lap_time(lap: Lap) -> float:
    total = wp.float64(0.0)
    for i in range(lap.n):
        total += wp.float64(time_along(lap, i))
    return float(total)
