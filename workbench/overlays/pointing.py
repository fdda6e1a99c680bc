"""From the pointer to a place on a course."""

import numpy as np
from numpy.typing import ArrayLike

from workbench.model.arrays import Floats
from workbench.model.viewing.camera import Camera
from workbench.view.layer import Showing


def nearest_on_screen(camera: Camera, points: Floats, pixel: ArrayLike) -> tuple[int, float]:
    """Which of these scene points looks closest to `pixel`, and how many pixels away it is."""
    offsets = camera.project(points) - np.asarray(pixel)
    away = np.fmin(np.hypot(offsets[..., 0], offsets[..., 1]), np.inf)  # which replaces NaN
    return (int(away.argmin()), float(away.min())) if len(away) else (0, np.inf)


def place_under(
    showing: Showing, camera: Camera, env: int, pixel: ArrayLike, *, or_floor: bool = False
) -> Floats | None:
    """The point in an env's own coordinates, level with the stretch of it that looks closest.

    With `or_floor`, a pixel that is off the road gives a point of the floor.
    """
    batch, offset = showing.batch, showing.grid.offsets[env]
    if showing.grid.is_level:
        point = camera.point_under(pixel, showing.grid.heights[0])
        return None if point is None else point - offset
    line = batch.points[env, : max(batch.count[env], 1)] + offset
    near = line[nearest_on_screen(camera, line, pixel)[0]]
    point = camera.point_under(pixel, float(np.nan_to_num(near[2])))
    is_off = point is None or np.linalg.norm(point - near) > 0.7 * batch.width
    if or_floor and is_off:
        point = camera.point_under(pixel, showing.grid.floor)
    return None if point is None else point - offset
