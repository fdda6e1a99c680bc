"""Places on a course: metres along the lap, and the points that they name."""

from collections.abc import Iterable

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import Point, check_course, number, positive, spot, vector
from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.lines import Array

Locked = Iterable[tuple[float, float]]


def index_at(course: AnyCourse, at: float, name: str = "at") -> float:
    """The index, not always whole, of the place `at` metres along the lap."""
    along = number(name, at) % course.length
    return float(np.interp(along, course.arclen, np.arange(len(course.arclen))))


def point_at(course: AnyCourse, at: float) -> int:
    """The point or gate that is nearest along the lap."""
    return round(index_at(course, at)) % len(course.points)


def position_at(course: AnyCourse, at: float) -> Array:
    return np.asarray(lines.sample(course.points, course.arclen, np.array([number("at", at)]))[0])


def locked_points(course: AnyCourse, locked: Locked) -> Array:
    """Whether each point is an end of an edge that is wholly or partly locked."""
    count = len(course.points)
    held = np.zeros(count, bool)
    for stretch in locked:
        start, end = vector("a locked stretch", stretch, 2)
        first, last = index_at(course, start), index_at(course, end)
        last += count * (last < first or end - start >= course.length)
        held[np.arange(int(first), int(np.ceil(last)) + 1) % count] = True
    return held


def locate(course: AnyCourse, position: Point) -> float:
    """How many metres along the lap the place is that lies nearest to `position`, an (x, y)."""
    check_course(course)
    line = plane.flat(course.points)
    place = np.array(spot("position", position))
    away, share = plane.from_segments(place, line, lines.following(line))
    edge = np.abs(away).argmin()
    return float(plane.at_index(course.arclen, edge + share[edge]) % course.length)


def distance(course: AnyCourse, start: float, end: float) -> tuple[float, float]:
    """The metres from one place on the lap on to another: along the lap, and in a straight line."""
    check_course(course)
    along = (number("end", end) - number("start", start)) % course.length
    return along, float(np.linalg.norm(position_at(course, end) - position_at(course, start)))


def snap(point: Point, grid: float) -> tuple[float, ...]:
    """The nearest point of a grid through the origin, whose lines are `grid` metres apart."""
    size = positive("grid", grid)
    return tuple(round(round(v / size) * size, 12) for v in vector("point", point, 2, 3).tolist())
