"""Between pixels and places on an edited course, whose own coordinates are the scene's."""

import numpy as np
from numpy.typing import ArrayLike

from track_gen import edit, io
from workbench.desk import Desk
from workbench.model.batches.edited import FINEST, FURTHEST
from workbench.model.batches.loaded import Course
from workbench.model.editing.editor import Point
from workbench.model.viewing.camera import Vector
from workbench.overlays.pointing import nearest_on_screen
from workbench.theme import em
from workbench.view.detail import Detail
from workbench.view.tiles import grid_step

GRIP_EMS = 0.75


def points_at(course: Course, at: ArrayLike) -> Vector:
    """The places so many metres along the lap, `[..., 3]`."""
    at, loop = np.mod(at, course.length), np.vstack([course.points, course.points[0]])
    return np.stack([np.interp(at, course.arclen, axis) for axis in loop.T], -1)


def flat(point: ArrayLike) -> Point:
    """Its x and y to a millimetre, which keeps a script of the edits legible."""
    x, y = np.round(np.asarray(point, float)[:2], 3).tolist()
    return x, y


class Pointer:
    """The mouse in one frame. `course` is as it was before the gesture under way."""

    def __init__(self, desk: Desk, pixel: tuple[float, float]) -> None:
        self.editor, self.camera, self._grid = desk.editor, desk.viewpoint.camera, desk.bench.grid
        self.pixel, self.course = np.array(pixel), desk.editor.base.course

    def ground(self, height: float = 0.0) -> Vector:
        """Under the pointer, at that height. Above the horizon, it is what the camera looks at."""
        point = self.camera.point_under(self.pixel, height)
        place = [*self.camera.pose.target[:2], height] if point is None else point
        return np.clip(place, -FURTHEST, FURTHEST)

    def snapped(self, point: ArrayLike) -> Point:
        options = self.editor.options.values
        if options.snap and self._grid is not None:
            step = options.grid or grid_step(self._grid, Detail.seen_by(self.camera)) or 1.0
            return flat(edit.snap(flat(point), min(max(step, FINEST), FURTHEST)))
        return flat(point)

    def nearest(self, points: ArrayLike, ems: float = GRIP_EMS) -> int | None:
        """Which of these scene points it is on, if any."""
        index, away = nearest_on_screen(self.camera, np.reshape(points, (-1, 3)), self.pixel)
        return index if away <= em(ems) else None

    def along(self) -> float:
        """The metres along the lap of the place that looks nearest."""
        index, _ = nearest_on_screen(self.camera, self.course.points, self.pixel)
        point = self.ground(self.course.points[index, 2])
        return round(edit.locate(self.course, flat(point)), 3)

    def on_road(self) -> float | None:
        """The same, if it is on the road or nearly so."""
        if not isinstance(self.course, io.Road):
            return None
        point = points_at(self.course, at := self.along())
        half = np.interp(at, self.course.arclen[:-1], self.course.half_width)
        away = np.linalg.norm(self.camera.project(point) - self.pixel)
        return at if away <= half * self.camera.scale_at(point) + em(GRIP_EMS) else None
