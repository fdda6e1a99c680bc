"""A line as the solver holds it: one offset on each of a ring of stations across the road.

On an open road, the edge that would close the ring has no length, and ties nothing together.
"""

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, left_of
from track_gen._src.geometry.traction import Traction, level_traction, traction_on

FEWEST_STATIONS = 16


@wp.struct
class Station:
    """A ray across the road. The line crosses it between `low` and `high` metres from `middle`."""

    middle: wp.vec3
    left: wp.vec2
    low: float
    high: float
    segment: int
    """The road's, at `middle`."""
    slope: wp.vec2
    twist: wp.vec2
    """The surface's gradient at `middle`, and how that grows with the offset."""
    unevenness: float
    """By how much its vertical curvature is above that of the stations about it."""
    ripple: float
    """The part of that which is left out of the load."""


@wp.struct
class Edge:
    """The line from one station to the next, and its derivatives by the offsets about it."""

    length: float
    """Seen from above."""
    rise: float
    curvature: float
    """At the first of the two stations."""
    stretch: wp.vec2
    swing: wp.vec2
    """Of the length and of the heading, by the offsets at the two ends."""
    lift: wp.vec2
    """Of the rise, likewise."""
    bend: wp.vec3
    """Of the curvature, by the offsets at its station and at those on either side."""
    traction: Traction
    """At its station."""


@wp.struct
class Survey:
    """What holds for the whole of one env's lap."""

    n: int
    half_width: float
    """The road's mean."""
    margin: float
    blocked: int
    """The first station at which there is no room, or -1."""
    open: bool
    level: bool


@wp.struct
class Laps:
    stations: wp.array2d[Station]
    edges: wp.array2d[Edge]
    offsets: wp.array2d[float]
    squares: wp.array2d[float]
    surveys: wp.array[Survey]


@wp.struct
class Lap:
    """One env's row of `Laps`."""

    n: int
    half_width: float
    open: bool
    level: bool
    stations: wp.array[Station]
    edges: wp.array[Edge]
    offsets: wp.array[float]
    squares: wp.array[float]
    """Of the speeds."""


@wp.func
def lap_of(laps: Laps, e: int) -> Lap:
    lap, survey = Lap(), laps.surveys[e]
    lap.n = survey.n
    lap.half_width = survey.half_width
    lap.open = survey.open
    lap.level = survey.level
    lap.stations = laps.stations[e]
    lap.edges = laps.edges[e]
    lap.offsets = laps.offsets[e]
    lap.squares = laps.squares[e]
    return lap


@wp.func
def point_on(station: Station, offset: float) -> wp.vec2:
    return wp.vec2(station.middle.x, station.middle.y) + station.left * offset


@wp.func
def edge_count(lap: Lap) -> int:
    return lap.n - int(lap.open)


@wp.func
def lift_on(station: Station, offset: float) -> float:
    """How far the surface is above `middle`."""
    return wp.dot(station.slope + station.twist * (0.5 * offset), station.left) * offset


@wp.func
def _slope_on(lap: Lap, i: int) -> wp.vec2:
    station = lap.stations[i]
    return station.slope + station.twist * lap.offsets[i]


@wp.func
def chord(lap: Lap, i: int) -> wp.vec2:
    """From station `i` to the next. Far from the origin, a difference of points would be noisy."""
    j = after(i, lap.n)
    here, there = lap.stations[i], lap.stations[j]
    step = there.middle - here.middle
    return wp.vec2(step.x, step.y) + there.left * lap.offsets[j] - here.left * lap.offsets[i]


@wp.func
def _straight(lap: Lap, i: int) -> tuple[Edge, wp.vec2]:
    edge, j = Edge(), after(i, lap.n)
    here, there, run = lap.stations[i], lap.stations[j], chord(lap, i)
    if i == edge_count(lap):  # the car stands square to the start line
        return edge, -left_of(there.left)
    edge.length = wp.max(wp.length(run), 1.0e-4 * lap.half_width)
    edge.rise = there.middle.z - here.middle.z
    if not lap.level:
        edge.rise = edge.rise + lift_on(there, lap.offsets[j]) - lift_on(here, lap.offsets[i])
        behind, beyond = _slope_on(lap, i), _slope_on(lap, j)
        edge.lift = wp.vec2(-wp.dot(behind, here.left), wp.dot(beyond, there.left))
    ahead = run / edge.length
    aside = left_of(ahead) / edge.length
    edge.stretch = wp.vec2(-wp.dot(ahead, here.left), wp.dot(ahead, there.left))
    edge.swing = wp.vec2(-wp.dot(aside, here.left), wp.dot(aside, there.left))
    return edge, ahead


@wp.func
def run_of(edge: Edge) -> float:
    """The edge's length in space."""
    return wp.sqrt(edge.length * edge.length + edge.rise * edge.rise)


@wp.func
def _traction_at(lap: Lap, i: int, run: float, ahead: wp.vec2, curvature: float) -> Traction:
    """`run` is the length of the edges on both sides."""
    rear = wp.where(lap.open and i == 0, i, before(i, lap.n))
    front = wp.where(i == edge_count(lap), i, after(i, lap.n))
    change = (_slope_on(lap, front) - _slope_on(lap, rear)) / run
    heading = wp.normalize(ahead)
    change -= heading * lap.stations[i].ripple
    return traction_on(_slope_on(lap, i), change, heading, curvature)


@wp.func
def measure_edges(lap: Lap) -> None:
    """Bring `edges` up to date with `offsets`."""
    last, arriving = _straight(lap, before(0, lap.n))
    for i in range(lap.n):
        edge, leaving = _straight(lap, i)
        if i == edge_count(lap):  # it leaves square to the finish, clear of the run-off's walls
            leaving = -left_of(lap.stations[i].left)
        span = 0.5 * (last.length + edge.length)
        edge.curvature = wp.atan2(cross2(arriving, leaving), wp.dot(arriving, leaving)) / span
        turn = wp.vec3(-last.swing[0], edge.swing[0] - last.swing[1], edge.swing[1])
        growth = wp.vec3(last.stretch[0], last.stretch[1] + edge.stretch[0], edge.stretch[1])
        edge.bend = (turn - growth * (0.5 * edge.curvature)) / span
        edge.traction = level_traction(edge.curvature)
        if not lap.level:
            run = run_of(last) + run_of(edge)
            edge.traction = _traction_at(lap, i, run, arriving + leaving, edge.curvature)
        lap.edges[i] = edge
        last = edge
        arriving = leaving
