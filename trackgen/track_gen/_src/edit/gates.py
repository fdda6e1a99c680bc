"""Edits of single gates. All other gates keep their bits.

Moving, turning and resizing act on a frame, and so on every pass of it.
"""

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError, Point, index_below, number, positive, vector
from track_gen._src.edit.rules.limits import Limits, limits_for, revised
from track_gen._src.io.courses.records import GateCourse
from track_gen._src.io.lines import Array

_FIELDS = "position", "forward", "half_size", "flag"


def _passes(course: GateCourse, index: int) -> Array:
    """Which gates have the frame of gate `index`."""
    return np.asarray(course.frame == course.frame[index_below("index", index, len(course.frame))])


def move_gate(
    course: GateCourse, index: int, to: Point, *, limits: Limits | None = None
) -> GateCourse:
    """Put a gate's centre at (x, y, z), or at (x, y) and the height that it has."""
    limits = limits_for(course, limits, GateCourse)
    position, place = course.position.copy(), vector("to", to, 2, 3)
    position[_passes(course, index), : len(place)] = place
    return revised(course, limits, position=position)


def turn_gate(
    course: GateCourse,
    index: int,
    yaw: float,
    pitch: float | None = None,
    *,
    limits: Limits | None = None,
) -> GateCourse:
    """Give a gate this `yaw` and, if given, this `pitch`, in radians as in `GateCourse`."""
    limits = limits_for(course, limits, GateCourse)
    forward, index = course.forward.copy(), index_below("index", index, len(course.forward))
    dive = course.pitch[index] if pitch is None else number("pitch", pitch)
    if abs(dive) > np.pi / 2:
        raise EditError(f"pitch must be from -pi/2 to pi/2; got {pitch}")
    if dive and course.flag[index]:
        raise EditError(f"gate {index} is a flag, so its pitch must be 0; got {pitch}")
    level = np.cos(dive) * np.exp(1j * number("yaw", yaw))
    passes = _passes(course, index)
    senses = np.where(forward[passes] @ forward[index] < 0, -1.0, 1.0)
    forward[passes] = np.outer(senses, [level.real, level.imag, -np.sin(dive)])
    return revised(course, limits, forward=forward)


def resize_gate(
    course: GateCourse, index: int, opening: float, *, limits: Limits | None = None
) -> GateCourse:
    """Make the side of a gate's opening `opening` metres."""
    limits = limits_for(course, limits, GateCourse)
    half_size = course.half_size.copy()
    half_size[_passes(course, index)] = positive("opening", opening) / 2
    return revised(course, limits, half_size=half_size)


def add_gate(
    course: GateCourse, index: int, position: Point | None = None, *, limits: Limits | None = None
) -> GateCourse:
    """Add an upright gate that becomes number `index`, and faces from the one before to the next.

    It stands at `position`, an (x, y) or (x, y, z). What that leaves out, and its size, are midway
    between its neighbours'.
    """
    limits = limits_for(course, limits, GateCourse)
    count = len(course.position)
    index = index_below("index", index, count + 1)
    around = [index - 1, index % count]
    centre, (before, after) = course.position[around].mean(0), plane.flat(course.position[around])
    if position is not None:
        place = vector("position", position, 2, 3)
        centre[: len(place)] = place
    yaw = np.angle(after - before)
    gate = centre, np.array([np.cos(yaw), np.sin(yaw), 0.0]), course.half_size[around].mean()
    changes = {
        name: np.insert(getattr(course, name), index, value, 0)
        for name, value in zip(_FIELDS, (*gate, np.zeros(())), strict=True)
    }
    return revised(
        course, limits, **changes, **_guide(course, np.insert(np.arange(count), index, -2))
    )


def remove_gate(course: GateCourse, index: int, *, limits: Limits | None = None) -> GateCourse:
    """Take a gate out, but leave any other pass of its frame. Two gates must be left."""
    limits = limits_for(course, limits, GateCourse)
    if (count := len(course.position)) <= 2:
        raise EditError("a course must keep 2 gates")
    return _picked(course, limits, np.delete(np.arange(count), index_below("index", index, count)))


def reorder_gate(
    course: GateCourse, index: int, to: int, *, limits: Limits | None = None
) -> GateCourse:
    """Make gate `index` number `to` in the flying order. No gate moves or turns."""
    limits = limits_for(course, limits, GateCourse)
    count = len(course.position)
    others = np.delete(np.arange(count), index_below("index", index, count))
    return _picked(course, limits, np.insert(others, index_below("to", to, count), index))


def _picked(course: GateCourse, limits: Limits, order: Array) -> GateCourse:
    changes = {name: getattr(course, name)[order] for name in _FIELDS}
    return revised(course, limits, **changes, **_guide(course, order))


def _guide(course: GateCourse, order: Array) -> dict[str, Array]:
    """Of the legs that stay when the gates come in this order. A new gate is below -1."""
    stays = (order >= 0) & ((order + 1) % len(course.position) == np.roll(order, -1))
    return {name: getattr(course, name)[order] * stays[:, None] for name in ("via", "via_forward")}
