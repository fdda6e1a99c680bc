"""Places on a course: metres along the lap, and the points that they name."""

from collections.abc import Iterable

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError, Point, check_course, number, positive, vector
from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.lines import Array

Locked = Iterable[tuple[float, float]]


_SLACK = 1e-3  # metres, by which a place that was rounded may lie beyond an end


def is_loop(course: AnyCourse) -> bool:
    return not isinstance(course, Road) or course.closed


def on_lap(course: AnyCourse, at: float, name: str = "at") -> float:
    """The same place, within the first lap. An open road has none beyond its ends."""
    along = number(name, at)
    if is_loop(course):
        return along % course.length
    if not -_SLACK <= along <= course.length + _SLACK:
        raise EditError(
            f"{name} must be from 0 to {course.length:.3f} m on this open road; got {at}"
        )
    return min(max(along, 0.0), course.length)


def index_at(course: AnyCourse, at: float, name: str = "at") -> float:
    """The index, not always whole, of the place `at` metres along the lap."""
    index = np.interp(on_lap(course, at, name), course.arclen, np.arange(len(course.arclen)))
    return float(index if is_loop(course) else min(index, len(course.points) - 1))


def point_at(course: AnyCourse, at: float) -> int:
    """The point or gate that is nearest along the lap."""
    return round(index_at(course, at)) % len(course.points)


def position_at(course: AnyCourse, at: float) -> Array:
    wanted = np.array([on_lap(course, at)])
    return np.asarray(lines.sample(course.points, course.arclen, wanted, is_loop(course))[0])


def locked_points(course: AnyCourse, locked: Locked) -> Array:
    """Whether each point is an end of an edge that is wholly or partly locked."""
    count = len(course.points)
    held = np.zeros(count, bool)
    for stretch in locked:
        start, end = vector("a locked stretch", stretch, 2)
        first, last = index_at(course, start, "start"), index_at(course, end, "end")
        if is_loop(course):
            last += count * (last < first or end - start >= course.length)
        elif last < first:
            raise EditError(
                f"on an open road, a stretch cannot run from {start:g} back to {end:g} m"
            )
        held[np.arange(int(first), int(np.ceil(last)) + 1) % count] = True
    return held


def locate(course: AnyCourse, position: Point) -> float:
    """How many metres along the lap the place is that lies nearest to `position`, an (x, y).

    With an (x, y, z), the height chooses between the two roads at a bridge.
    """
    check_course(course)
    line, place = plane.flat(course.points), vector("position", position, 2, 3)
    away, share = plane.from_segments(
        plane.flat(place), line, lines.following(line, is_loop(course))
    )
    misses = np.abs(away)
    edge = misses.argmin()
    if len(place) == 3 and isinstance(course, Road) and course.bridges:
        over = misses <= np.maximum(course.half_width, misses[edge])
        passes = [run[misses[run].argmin()] for run in plane.runs(over, course.closed)]
        edge = min(passes, key=lambda k: abs(course.center[k, 2] - place[2]))
    return on_lap(course, float(plane.at_index(course.arclen, edge + share[edge])))


def distance(course: AnyCourse, start: float, end: float) -> tuple[float, float]:
    """The metres from one place on the lap on to another: along the lap, and in a straight line."""
    check_course(course)
    along = on_lap(course, end, "end") - on_lap(course, start, "start")
    along = along % course.length if is_loop(course) else abs(along)
    return along, float(np.linalg.norm(position_at(course, end) - position_at(course, start)))


def snap(point: Point, grid: float) -> tuple[float, ...]:
    """The nearest point of a grid through the origin, whose lines are `grid` metres apart."""
    size = positive("grid", grid)
    return tuple(round(round(v / size) * size, 12) for v in vector("point", point, 2, 3).tolist())
