"""The line of flight through the gates of an edited course."""

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.driving.lines import Lines
from workbench.model.jobs.latest import LatestTask
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_SAMPLES = 24  # a ladder's leg turns full circle


class FlightLine(Layer):
    """It is the spline that drones follow, with an arrow between each two gates."""

    def __init__(self) -> None:
        self.points = np.empty((0, 3), np.float32)
        self._task = LatestTask[Lines]()

    @property
    def is_ready(self) -> bool:
        return not self._task.pending

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch = showing.batch
        if batch.is_edited and batch.is_gates and not desk.hides_course:
            self._task.ask(batch, lambda: Lines(batch.part(), _SAMPLES))
        else:
            self._task.drop()
        if (lines := self._task.result) is not None:
            self.points = lines.center[0, : lines.count[0]]
        elif not self._task.pending:
            self.points = self.points[:0]
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if len(self.points) < 2:
            return
        pixels = painter.camera.project(self.points)
        painter.line(pixels, palette.CONTOUR, 0.12, closed=True)
        gates = int(showing.batch.count[0])
        for index in ((np.arange(gates) + 0.5) * len(pixels) / gates).astype(int):
            way = pixels[index] - pixels[index - 1]
            way *= 16 / max(float(np.linalg.norm(way)), 1e-9)
            painter.arrow(pixels[index] - way, pixels[index], palette.CONTOUR)
