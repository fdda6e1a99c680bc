"""The fastest speeds along a given line."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.traction import Traction, at_square, fastest_square, most_within
from track_gen._src.runtime.raceline.road.lap import Edge, Lap, edge_count, run_of
from track_gen._src.runtime.raceline.road.limits import CarLimits

_CRAWL = 1.0e-3
"""The speed, as a share of the corner's own, that is given to a car that would stall."""


@wp.func
def climb_of(edge: Edge) -> float:
    """The drive that it takes to hold a speed on the edge."""
    return GRAVITY * edge.rise / wp.max(run_of(edge), 1.0e-30)


@wp.func
def grip_of(traction: Traction, car: Values[CarLimits]) -> wp.vec2:
    """As `Traction` gives forces. It is in proportion to the load."""
    return traction.load * (car.grip / GRAVITY)


@wp.func
def _spare(grip: float, used: float) -> float:
    return wp.sqrt(wp.max(grip * wp.abs(grip) - used * used, 0.0))


@wp.func
def drive_at(car: Values[CarLimits], square: float) -> float:
    """The most that the motor gives at a squared speed."""
    knee = float(car.power_speed)  # type: ignore[arg-type]  # None arrives as NaN
    if square > knee * knee:
        return car.acceleration * knee / wp.sqrt(square)
    return car.acceleration


@wp.func
def braking_at(car: Values[CarLimits], traction: Traction, square: float) -> float:
    """A car that is light on a crest must brake more gently, or it would spin."""
    return car.braking * wp.clamp(at_square(traction.load, square) / traction.load[0], 0.0, 1.0)


@wp.func
def _reachable(
    square: float,
    run: float,
    climb: float,
    start: Traction,
    onward: Traction,
    most: float,
    car: Values[CarLimits],
) -> float:
    """The highest squared speed at the end of an edge, within the grip at both of its ends."""
    coasting, grip = square - 2.0 * run * climb, grip_of(onward, car)
    # Each unit of push adds this much to the squared speed at the end.
    gain = 2.0 * run
    side = wp.vec2(at_square(onward.side, coasting), gain * onward.side[1])
    by_the_end = most_within(
        wp.vec2(0.0, 1.0), side, wp.vec2(at_square(grip, coasting), gain * grip[1])
    )
    spare = _spare(at_square(grip_of(start, car), square), at_square(start.side, square))
    return coasting + gain * wp.clamp(by_the_end, 0.0, wp.min(most, spare))


@wp.func
def _hold_steady(lap: Lap, car: Values[CarLimits]) -> tuple[int, int]:
    """Fill in `squares` with the most that can be held at each station.

    Returns the slowest one, and one where no speed can be held or -1.
    """
    squares, slowest, stalled = lap.squares, int(0), int(-1)
    for i in range(lap.n):
        edge, arriving = lap.edges[i], lap.edges[before(i, lap.n)]
        climb = wp.max(wp.abs(climb_of(edge)), wp.abs(climb_of(arriving)))
        square = fastest_square(edge.traction, car.grip / GRAVITY, climb)
        if square <= 0.0:
            square, stalled = _CRAWL * car.grip * lap.half_width, i
        load, ripple = edge.traction.load, lap.stations[i].ripple
        crest = -load[1] - ripple * load[0] / GRAVITY
        if ripple < 0.0 and crest > 0.0:  # not even a ripple may throw the car off the road
            square = wp.min(square, load[0] / crest)
        squares[i] = wp.min(square, car.top_speed * car.top_speed)
        if squares[i] < squares[slowest]:
            slowest = i
    return slowest, stalled


@wp.func
def fastest_speeds(lap: Lap, car: Values[CarLimits]) -> int:
    """Fill in `squares`. Returns a station with a slope that is too much for the car, or -1."""
    n, squares = lap.n, lap.squares
    slowest, steep = _hold_steady(lap, car)
    crawl, stalled = _CRAWL * _CRAWL * squares[slowest], int(steep)
    if lap.open:
        squares[0] = 0.0
    # On the flat one lap each way from the slowest corner settles it. A hill may reach further.
    for way in range(wp.min(n, 2)):
        i, steps, lowered = int(wp.where(lap.open, way * (n - 1), slowest)), int(0), bool(False)
        while steps < edge_count(lap) or (lowered and steps < 3 * n and not lap.open):
            j = wp.where(way == 0, after(i, n), before(i, n))
            here, there = lap.edges[i], lap.edges[j]
            edge = lap.edges[wp.where(way == 0, i, j)]
            square = squares[i]
            climb = wp.where(way == 0, climb_of(edge), -climb_of(edge))
            most = wp.where(way == 0, drive_at(car, square), braking_at(car, here.traction, square))
            reached = _reachable(
                square, run_of(edge), climb, here.traction, there.traction, most, car
            )
            if reached < crawl:
                reached, stalled = crawl, j
            lowered = reached < squares[j]
            squares[j] = wp.min(squares[j], reached)
            i = j
            steps += 1
    return stalled


@wp.func
def first_slide(lap: Lap, car: Values[CarLimits]) -> int:
    """A station at which the car is too slow to stay on its bank, or -1."""
    for i in range(lap.n):
        edge, square = lap.edges[i], lap.squares[i]
        side = at_square(edge.traction.side, square)
        if wp.abs(side) > at_square(grip_of(edge.traction, car), square) + 0.01 * car.grip:
            return i
    return -1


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
