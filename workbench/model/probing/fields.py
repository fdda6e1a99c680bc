"""The two collision back ends, asked about the same boxes."""

import math

import numpy as np
import warp as wp
from numpy.typing import ArrayLike

from track_gen import Track
from track_gen.collision import BoxContact, CollisionChecker
from track_gen.knobs import knob
from workbench.model.arrays import on_cpu

_TEXELS_ACROSS = 12  # a road, at the automatic resolution: with under 10, queries skip the grid


def resolution_knob(highest: int) -> int | None:
    help = "Texels along each side of a track's grid. If empty, enough for its width."
    return knob(
        None,
        help,
        label="Resolution",
        low=8,
        high=highest,
        slider=(8, min(highest, 1024)),
        log=True,
    )


def resolution_for(tracks: Track, width: float, asked: int | None, most_texels: float) -> int:
    """Raises ValueError if what is `asked` needs more than four times `most_texels`."""
    count = tracks.layout.num_envs
    affordable = max(int(math.sqrt(most_texels / count)), 8)
    if asked is not None:
        if asked > 2 * affordable:
            raise ValueError(f"for {count} at once the resolution is at most {2 * affordable}")
        return asked
    points = tracks.outer.numpy().reshape(count, -1, 3)
    side = 1.2 * float((np.nanmax(points, 1) - np.nanmin(points, 1)).max())
    return min(max(32 * math.ceil(_TEXELS_ACROSS * side / width / 32), 64), affordable)


def baked(tracks: Track, boxes: int, resolution: int) -> CollisionChecker:
    return CollisionChecker(tracks, boxes, "sdf", resolution)


class Gauge:
    """Reads a checker of one box in each env at a single point, cheaply enough for every frame."""

    def __init__(self, checker: CollisionChecker, num_envs: int) -> None:
        position = on_cpu(np.zeros((num_envs, 3)), wp.vec3f)
        turns = wp.full(num_envs, wp.quatf(0, 0, 0, 1), wp.quatf, "cpu")
        checker.bind_inputs(position, turns, wp.zeros(num_envs, wp.vec2f, "cpu"))
        self._checker, self._points = checker, position.numpy()
        self._distances = checker.query().distance.numpy()

    def distance_at(self, env: int, point: ArrayLike) -> float:
        self._points[:] = np.nan
        self._points[env] = point
        self._checker.query()
        return float(self._distances[env])


def check(
    checker: CollisionChecker, centres: ArrayLike, yaws: ArrayLike = 0, halves: ArrayLike = 0
) -> BoxContact:
    """A copy of the result for boxes at `[..., 3]` centres; by default they are mere points."""
    position = on_cpu(centres, wp.vec3f)
    half_turns = np.broadcast_to(np.divide(yaws, 2), len(position))
    turns = np.zeros((len(position), 4), np.float32)
    turns[:, 2], turns[:, 3] = np.sin(half_turns), np.cos(half_turns)
    sizes = on_cpu(np.broadcast_to(halves, (len(position), 2)), wp.vec2f)
    return checker.query(position, on_cpu(turns, wp.quatf), sizes).clone()
