"""Between pixels and places on an edited course, whose own coordinates are the scene's."""

import numpy as np
from numpy.typing import ArrayLike

from track_gen import edit, io
from workbench.desk import Desk
from workbench.model.batches.edited import FINEST, FURTHEST
from workbench.model.editing.editor import Point
from workbench.model.editing.places import points_at
from workbench.model.viewing.camera import Vector
from workbench.overlays.pointing import nearest_on_screen
from workbench.theme import em
from workbench.view.detail import Detail
from workbench.view.tiles import grid_step

GRIP_EMS = 0.75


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
        height = float(self.course.points[index, 2])
        at = edit.locate(self.course, (*flat(self.ground(height)), height))
        return round(self._uppermost(at), 3)

    def _uppermost(self, at: float) -> float:
        """A deck hides the road beneath, so the pointer is on the deck."""
        course = self.course
        for bridge in course.bridges if isinstance(course, io.Road) else ():
            height = float(course.points[bridge.upper, 2])
            point = self.ground(height)
            over = edit.locate(course, (*flat(point), height))
            is_near = abs(course.arclen[bridge.lower] - at) < 3 * self.editor.size
            if is_near and np.linalg.norm(points_at(course, over) - point) < self.editor.size / 2:
                return over
        return at

    def on_road(self) -> float | None:
        """The same, if it is on the road or nearly so."""
        if not isinstance(self.course, io.Road):
            return None
        point = points_at(self.course, at := self.along())
        half = np.interp(at, self.course.arclen[:-1], self.course.half_width)
        away = np.linalg.norm(self.camera.project(point) - self.pixel)
        return at if away <= half * self.camera.scale_at(point) + em(GRIP_EMS) else None
