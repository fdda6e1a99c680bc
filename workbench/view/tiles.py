"""The card that each env stands on, with its number or name."""

import numpy as np

from workbench import palette
from workbench.model.arrays import Floats
from workbench.model.grid import DETAILED_ENVS
from workbench.panels.widgets import elided
from workbench.theme import em, font
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, by_state, polygons
from workbench.view.painter import Painter

_HALF = 0.485  # of the pitch
TEXT_EDGE = _HALF - 0.018  # clear of the rounded corners
_COLOURS = (palette.TILE, palette.TILE_SELECTED, palette.TILE_INVALID)


def _rounded_square(steps: int, radius: float = 0.04) -> Floats:
    quarters = np.arange(4)[:, None]
    arcs = radius * np.exp(0.5j * np.pi * (quarters + np.linspace(0, 1, steps)))
    outline = (arcs + (_HALF - radius) * (1 + 1j) * 1j**quarters).ravel()
    return np.stack([outline.real, outline.imag, 0 * outline.real], 1).astype(np.float32)


_OUTLINE, _COARSE_OUTLINE = _rounded_square(5), _rounded_square(2)


def _widened(outline: Floats, cells: int) -> Floats:
    """Stretched to the left, over the cell of the pinned batch."""
    return np.asarray(outline - (outline < 0) * np.array([cells - 1, 0, 0], np.float32))


class Tiles(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("tiles")

    def rebuild(self, showing: Showing) -> None:
        grid = showing.grid
        outline = _OUTLINE if len(grid.envs) <= DETAILED_ENVS else _COARSE_OUTLINE
        colours = by_state(showing.batch, grid.envs, showing.selected, _COLOURS)
        corners = grid.centres[grid.envs, None] + grid.pitch * _widened(outline, grid.span)
        self.mesh.show(polygons(corners, colours))

    def annotate(self, showing: Showing, painter: Painter) -> None:
        grid, project = showing.grid, painter.camera.project
        for env, colour in ((painter.hovered, palette.LINE), (showing.selected, palette.SELECTED)):
            if env is not None and env in grid.envs:
                outline = project(grid.centres[env] + grid.pitch * _widened(_OUTLINE, grid.span))
                painter.line(outline, colour, closed=True)
        envs = painter.cells_in_view(grid, at_least=5)
        top_left = np.array([1 - grid.span - TEXT_EDGE, TEXT_EDGE, 0])
        corners = project(grid.centres[envs] + grid.pitch * top_left)
        corners += (em(0.2), em(0.05))
        room = 2 * TEXT_EDGE * grid.pitch * painter.camera.pixels_per_unit
        with font(0.8):
            for env, corner in zip(envs, corners, strict=True):
                colour = palette.SELECTED if env == showing.selected else palette.MUTED
                painter.text(corner, elided(showing.batch.name(env), room), colour)
