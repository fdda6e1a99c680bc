"""Places along an edited course, by the metres from its start."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.model.batches.loaded import Course, is_loop
from workbench.model.viewing.camera import Vector


def on_lap(course: Course, at: ArrayLike) -> Vector:
    """Distances go on round a loop, and stop at the ends of an open road."""
    along = np.asarray(at, float)
    return np.asarray(along % course.length if is_loop(course) else along.clip(0, course.length))


def points_at(course: Course, at: ArrayLike) -> Vector:
    """The places so many metres along the lap, `[..., 3]`."""
    line = np.vstack([course.points, course.points[0 if is_loop(course) else -1]])
    return np.stack([np.interp(on_lap(course, at), course.arclen, axis) for axis in line.T], -1)
