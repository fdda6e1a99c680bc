"""A star in the corner of each starred course's cell."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons

from workbench import palette
from workbench.desk import Desk
from workbench.model.batches.stars import Star, StarredBatch, starred_envs
from workbench.theme import font
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_CORNER = np.array([0.45, 0.45, 0])


class Stars(Layer):
    def __init__(self) -> None:
        self._known: tuple[object, tuple[Star, ...]] = (None, ())
        self.envs = np.empty(0, np.intp)

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch, stars = showing.batch, desk.bench.document.stars
        if self._known[0] is not batch or self._known[1] is not stars:
            self._known = batch, stars
            self.envs = starred_envs(batch, () if isinstance(batch, StarredBatch) else stars)
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        grid = showing.grid
        if not len(self.envs) or grid.is_boundless:
            return
        envs = np.intersect1d(self.envs, painter.cells_in_view(grid, at_least=1))
        with font(0.85):
            for corner in painter.camera.project(grid.centres[envs] + grid.pitch * _CORNER):
                painter.text(corner, icons.ICON_FA_STAR, palette.SELECTED, (1, 0))
