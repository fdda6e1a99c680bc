"""Placing upright boxes on a course."""

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import Course, Point, index_below, number, positive, vector
from track_gen._src.edit.places import index_at, locate
from track_gen._src.edit.rules.limits import Limits, limits_for, revised
from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.lines import Array


def add_obstacle(
    course: Course, position: Point, size: Point, yaw: float = 0.0, *, limits: Limits | None = None
) -> Course:
    """Stand a box at (x, y): at the height of the nearest road, or among gates on z = 0.

    An (x, y, z) chooses the level at a bridge. `size` is its length along `yaw`, its width and its
    height. It becomes the last of `obstacles`.
    """
    limits = limits_for(course, limits)
    half = np.array([positive("size", side) / 2 for side in vector("size", size, 3).tolist()])
    box = _standing(course, vector("position", position, 2, 3), half, number("yaw", yaw))
    return revised(course, limits, obstacles=np.vstack([course.obstacles, box]))


def move_obstacle(
    course: Course, index: int, to: Point, yaw: float | None = None, *, limits: Limits | None = None
) -> Course:
    """Stand one of `obstacles` at another (x, y), and if `yaw` is given, turn it to that."""
    limits, boxes = limits_for(course, limits), course.obstacles.copy()
    box = boxes[index_below("index", index, len(boxes))]
    angle = box[6] if yaw is None else number("yaw", yaw)
    place = np.append(vector("to", to, 2, 3), box[2] - box[5])[:3]  # it stays on its level
    box[:] = _standing(course, place, box[3:6], angle)
    return revised(course, limits, obstacles=boxes)


def remove_obstacle(course: Course, index: int, *, limits: Limits | None = None) -> Course:
    """Take one of `obstacles` away."""
    limits, boxes = limits_for(course, limits), course.obstacles
    kept = np.delete(boxes, index_below("index", index, len(boxes)), 0)
    return revised(course, limits, obstacles=kept)


def ground_at(course: AnyCourse, place: Array) -> float:
    return (
        surface_at(course, index_at(course, locate(course, place)), place)
        if isinstance(course, Road)
        else 0.0
    )


def surface_at(road: Road, index: float, place: Array) -> float:
    """The height of that cross-section beside `place`. Beyond a border, it is that border's."""
    numbers = np.arange(len(road.center) + 1)
    left, right = (
        lines.sample(side, numbers, np.array([index]), road.closed)[0]
        for side in (road.left, road.right)
    )
    _, share = plane.from_segments(plane.flat(place), plane.flat(left), plane.flat(right))
    return float(left[2] + share * (right[2] - left[2]))


def _standing(course: AnyCourse, place: Array, half: Array, yaw: float) -> Array:
    return np.array([*place[:2], ground_at(course, place) + half[2], *half, yaw])
