"""What the rules measure on a gate course. They are those of generation, for gates of any size."""

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.io.courses.records import GateCourse
from track_gen._src.io.lines import Array

RUN_OUT = 0.67
"""The free flight beyond a gate, in openings."""
_SIDESTEP, _SAMPLES = 0.125, 4  # in openings: how far from other frames the way out must stay
_CORNERS = np.array(np.meshgrid(*[[-1.0, 1.0]] * 3)).reshape(3, 8).T


def neighbours(course: GateCourse, bar: float, spacing: float) -> tuple[Array, Array]:
    """Each pair that is near enough to matter, once. A gate that is flown twice is no pair."""
    reach = 3 * (course.half_size.max() + bar) + spacing
    i, j = plane.pairs_within(plane.flat(course.position), reach, np.inf)
    is_same = course.frame[i] == course.frame[j]
    return i[~is_same], j[~is_same]


def extents(course: GateCourse, bar: float) -> Array:
    """Half the sides of the box round each frame: forward, left and up."""
    side = course.half_size + bar
    return np.column_stack([np.full(len(side), bar / 2), side, side])


def frame_corners(course: GateCourse, bar: float) -> Array:
    """Of the box round each frame, `[n, 8, 3]`."""
    corners = _CORNERS * extents(course, bar)[:, None]
    return np.asarray(course.position[:, None] + corners @ course.axes)


def exits(course: GateCourse) -> Array:
    return np.asarray(course.position + course.forward * (2 * RUN_OUT * course.half_size[:, None]))


def frames_meet(course: GateCourse, bar: float, i: Array, j: Array) -> Array:
    """Frames count as solid plates, so they meet unless one of 15 axes parts their boxes."""
    a, b, half = course.axes[i], course.axes[j], extents(course, bar)
    axes = np.concatenate([a, b, np.cross(a[:, :, None], b[:, None]).reshape(-1, 9, 3)], 1)
    shadows = sum(
        (np.abs(axes @ frame.transpose(0, 2, 1)) * half[k, None]).sum(2)
        for frame, k in ((a, i), (b, j))
    )
    apart = np.abs((axes * (course.position[j] - course.position[i])[:, None]).sum(2))
    parted = ((axes**2).sum(2) > 1e-8) & (apart >= shadows * (1 - 1e-5) - 1e-12)
    return np.asarray(~parted.any(1))


def bars_exit(course: GateCourse, bar: float, i: Array, j: Array) -> Array:
    """Whether a bar of gate `j` stands right in front of gate `i`."""
    step = 2 * _SIDESTEP * course.half_size[i, None]
    ahead = (step * np.arange(_SAMPLES))[..., None] * course.forward[i, None]
    ahead += (course.position[i] - course.position[j])[:, None]
    local = np.abs(ahead @ course.axes[j].transpose(0, 2, 1))
    aside = np.abs(local[..., 1:].max(2) - course.half_size[j, None] - bar / 2)
    gap = np.hypot(*(np.maximum(way - bar / 2, 0) for way in (local[..., 0], aside)))
    return np.asarray((gap < 0.98 * step).any(1))


def obstructed(course: GateCourse) -> Array:
    """Whether an obstacle stands in the middle of each opening."""
    boxes = course.obstacles
    offsets = course.position[:, None] - boxes[:, :3]
    level = plane.flat(offsets) * np.exp(-1j * boxes[:, 6])
    outside = np.abs(np.stack([level.real, level.imag, offsets[..., 2]], -1)) - boxes[:, 3:6]
    apart = np.linalg.norm(outside.clip(0), axis=2)
    return np.asarray((apart < course.half_size[:, None] / 4).any(1))
