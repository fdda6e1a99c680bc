"""The guide of an edited race: whether it is clear, and another way where it is not."""

from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.core.venue import Venue
from track_gen._src.edit import plane
from track_gen._src.edit.rules import walls
from track_gen._src.io import lines
from track_gen._src.io.courses.guide import arcs, box_gaps, by_way_of
from track_gen._src.io.courses.records import GateCourse
from track_gen._src.io.lines import Array

_TRIES, _AT_ONCE, _LOOKS, _MOST_SAMPLES = 384, 16, 10, 256
_SLACK = 1.1  # a new way has this much more clearance than it must


class Airspace(NamedTuple):
    """The limits that bear on the guide."""

    radius: float
    bar: float
    floor: float | None
    venue: Venue | None


def _ends(course: GateCourse, legs: Array | int) -> tuple[Array, Array, Array, Array]:
    after = (legs + 1) % len(course.position)
    return (
        course.position[legs],
        course.forward[legs],
        course.position[after],
        course.forward[after],
    )


def _is_clear(
    course: GateCourse, air: Airspace, leg: Array | int, via: Array, onward: Array
) -> Array:
    """For each of `[k, 3]` via points, of one leg or of `k`. It looks every third of the radius."""
    ends = _ends(course, leg)
    length = max(np.linalg.norm(via - end, axis=1).max() for end in ends[::2])
    samples = int(np.clip(4.5 * length / air.radius, 8, _MOST_SAMPLES))
    points = by_way_of(ends, via, onward, np.arange(samples) / samples)
    gaps, boxes = course.frame_gaps(points, air.bar), course.obstacles
    if len(boxes):
        offsets = points[:, :, None] - boxes[:, :3]
        level = plane.flat(offsets) * np.exp(-1j * boxes[:, 6])
        local = np.stack([level.real, level.imag, offsets[..., 2]], -1)
        gaps = np.minimum(gaps, box_gaps(local, boxes[:, 3:6]).min(-1))
    if air.floor is not None:
        gaps = np.minimum(gaps, points[..., 2] - air.floor)
    if air.venue and air.venue.ceiling is not None:
        gaps = np.minimum(gaps, air.venue.ceiling - air.venue.margin - points[..., 2])
    clear = np.asarray(gaps.min(1) >= air.radius)
    if air.venue and clear.any():
        ways, starts = shapely.linestrings(points[clear, :, :2]), plane.flat(points[clear, 0])
        clear[clear] = ~walls.intrudes(air.venue, ways, starts, air.venue.margin + air.radius)
    return clear


def blocked(course: GateCourse, air: Airspace) -> Array:
    """Whether each leg has a guide that comes within the radius of anything."""
    flags = np.zeros(len(course.position), bool)
    guided = np.flatnonzero(course.guided)
    for first in range(0, len(guided), _AT_ONCE):
        legs = guided[first : first + _AT_ONCE]
        flags[legs] = ~_is_clear(course, air, legs, course.via[legs], course.via_forward[legs])
    return flags


@cache
def _scatter() -> Array:
    """`[_TRIES, 2, 3]`: changes of place and of direction, from none to the boldest."""
    boldness = np.sqrt(np.arange(_TRIES) // 2 / _TRIES)
    return np.asarray(
        np.random.RandomState(0).normal(size=(_TRIES, 2, 3)) * boldness[:, None, None]
    )


def _effort(
    ends: tuple[Array, Array, Array, Array], via: Array, onward: Array, size: float
) -> Array:
    """The length of each way, and more for its bends."""
    points = by_way_of(ends, via, onward, np.arange(_LOOKS) / _LOOKS)
    steps = np.diff(points, axis=1, append=np.broadcast_to(ends[2], (len(via), 1, 3)))
    lengths = np.linalg.norm(steps, axis=-1).clip(1e-9 * size)
    turns_sq = (np.diff(steps / lengths[..., None], axis=1) ** 2).sum(-1)
    return np.asarray(lengths.sum(1) + (size**2 * turns_sq / lengths[:, 1:]).sum(1))


def _unit(vectors: Array) -> Array:
    length = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.where(length > 1e-12, vectors / length.clip(1e-12), [1.0, 0.0, 0.0])


def _way(course: GateCourse, air: Airspace, leg: int) -> tuple[Array, Array]:
    """The easiest clear way near the direct one or the old one; failing that, the easiest."""
    ends, size = _ends(course, leg), course.min_width
    behind, middle, ahead = arcs(*ends, np.array([0.49, 0.5, 0.51]))
    direct = middle, _unit(ahead - behind)
    old = (course.via[leg], course.via_forward[leg]) if course.guided[leg] else direct
    places, ways = np.tile([direct, old], (_TRIES // 2, 1, 1)).transpose(1, 0, 2)
    via = places + _scatter()[:, 0] * (0.3 * np.linalg.norm(ends[2] - ends[0]) + size)
    onward = _unit(ways + 0.8 * _scatter()[:, 1])
    order = np.argsort(_effort(ends, via, onward, size), kind="stable")
    roomy = air._replace(radius=_SLACK * air.radius)
    for tried in np.split(order, np.r_[1, _AT_ONCE : _TRIES // 2 : _AT_ONCE, _TRIES // 2])[:-1]:
        if (clear := _is_clear(course, roomy, leg, via[tried], onward[tried])).any():
            return via[tried[clear.argmax()]], onward[tried[clear.argmax()]]
    return via[order[0]], onward[order[0]]


def rerouted(course: GateCourse, was: GateCourse, air: Airspace) -> GateCourse:
    """With a new way for each leg that is blocked, has no guide, or has new ends since `was`."""
    stale = ~course.guided | blocked(course, air)
    if course.via is was.via:  # the edit has left the guide where it was
        is_new = ((course.position != was.position) | (course.forward != was.forward)).any(1)
        stale |= is_new | lines.following(is_new)
    via, onward = course.via.copy(), course.via_forward.copy()
    for leg in np.flatnonzero(stale).tolist():
        via[leg], onward[leg] = _way(course, air, leg)
    return replace(course, via=via, via_forward=onward)
