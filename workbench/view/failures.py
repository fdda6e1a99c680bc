"""Where and why each invalid env failed."""

import numpy as np

from track_gen import io
from workbench import palette
from workbench.model.batches.edited import EditedBatch
from workbench.model.batches.loaded import Course
from workbench.theme import em, font
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter
from workbench.view.tiles import TEXT_EDGE

_MOST_MARKED, _MOST_WORDED = 40, 3


class Failures(Overlay):
    """A cross at the place, and the reason in as many words as there is room for."""

    name, title = "failures", "Failures"
    help = "Where and why each invalid track failed."
    shown = True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        batch, grid, camera = showing.batch, showing.grid, painter.camera
        if isinstance(batch, EditedBatch):
            _mark_problems(batch.courses[0], painter)
            return
        envs = painter.cells_in_view(grid, at_least=2.5)
        named = set(painter.cells_in_view(grid, at_least=5))
        large = painter.cells_in_view(grid, at_least=24)  # where a sentence hides little
        explained = None
        for env in envs[~batch.valid[envs]]:
            place = batch.place_of_failure(env)
            pixel = camera.project(
                grid.centres[env] if place is None else place + grid.offsets[env]
            )
            painter.cross(pixel, 0.45 if env in named else 0.25)
            reason = batch.reasons(env)[0]
            if env in named:
                corner = grid.centres[env] + grid.pitch * np.array([TEXT_EDGE, -TEXT_EDGE, 0])
                with font(0.8):
                    at = camera.project(corner) - (em(0.3), em(0.1))
                    painter.label(at, reason.title, palette.BAD, palette.TILE_INVALID)
            pinned = env == showing.selected and env in large and explained is None
            if env == painter.hovered or pinned:
                explained = pixel, reason.text
        if explained is not None and camera.viewport.holds(explained[0]):
            around = min(batch.width * camera.pixels_per_unit, em(6))  # where the fault can be seen
            painter.labels.keep_clear(explained[0], around)
            painter.tag(explained[0] - (0, em(0.8)), explained[1], palette.BAD)


def _mark_problems(course: Course, painter: Painter) -> None:
    """All of an edited course's."""
    for number, problem in enumerate(course.problems[:_MOST_MARKED]):
        place = np.subtract(problem.position, course.offset)
        if problem.index < 0:
            place = course.points[0, :2]
        pixel = painter.camera.project([*place, course.points[max(problem.index, 0), 2]])
        if isinstance(course, io.Road) and problem.index >= 0:
            span = max(2 * course.width, em(2) / painter.camera.pixels_per_unit)
            each_way = int(min(span / course.length, 0.1) * len(course.center)) + 1
            near = np.arange(problem.index - each_way, problem.index + each_way + 1)
            near = near if course.closed else near.clip(0, len(course.center) - 1)
            for border in (course.left, course.right):
                painter.line(painter.camera.project(border[near % len(border)]), palette.BAD, 0.22)
        painter.cross(pixel, 0.6)
        painter.labels.keep_clear(pixel, em(1.3))
        if number < _MOST_WORDED and painter.camera.viewport.holds(pixel):
            words = problem.message[0].upper() + problem.message[1:]
            with font(0.92):
                painter.tag(pixel, words, palette.BAD, urgent=True)
