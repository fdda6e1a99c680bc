"""Poses on courses that were shifted towards the origin when they were loaded, as UTM ones are."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.results import GateSequence, Track


def offsets_of(courses: Track | GateSequence) -> NDArray[np.float64]:
    """``[num_envs, 2]``: what was taken off each course's coordinates."""
    known = [course.offset for course in getattr(courses, "courses", ())]
    return np.array(known, float) if known else np.zeros((courses.layout.num_envs, 2))


def shifted(positions: NDArray[Any], offsets: NDArray[np.float64]) -> NDArray[Any]:
    """A shifted course is over 10 km from its file's origin, so the nearer frame is meant."""
    if not offsets.any():
        return positions
    local = positions.astype(float)
    moved = local[..., :2] - offsets
    in_file = np.linalg.norm(moved, axis=-1) < np.linalg.norm(local[..., :2], axis=-1)
    local[in_file, :2] = moved[in_file]
    return local


def local_positions(courses: Track | GateSequence, positions: ArrayLike) -> NDArray[np.float32]:
    """Positions in the coordinates of the courses' files, as the batch's kernels need them.

    `positions` is ``[..., num_envs, 3]`` or ``[..., num_envs, 2]``, best in float64: in UTM,
    float32 has steps of half a metre. Those that are in the batch's coordinates already are kept.
    """
    given, offsets = np.asarray(positions), offsets_of(courses)
    if given.shape[-2:] not in ((len(offsets), 2), (len(offsets), 3)):
        raise ValueError(
            f"positions must have the shape [..., {len(offsets)}, 2 or 3]; got {list(given.shape)}"
        )
    return shifted(given, offsets).astype(np.float32)
