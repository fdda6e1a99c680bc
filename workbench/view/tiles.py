"""The ground that each env stands on, with a grid of metres and its number or name."""

import numpy as np
from numpy.typing import NDArray

from workbench import palette
from workbench.desk import Desk
from workbench.kit.widgets import elided
from workbench.model.arrays import Floats, floats
from workbench.model.viewing.grid import DETAILED_ENVS, Grid
from workbench.theme import em, font
from workbench.view.detail import Detail, round_length
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, by_validity, padded, polygons
from workbench.view.painter import Painter

_HALF = 0.485  # of the pitch
TEXT_EDGE = _HALF - 0.018  # clear of the rounded corners
_WIDEST_SQUARE, _LEAST_CELL = 48, 130  # pixels: of the grid, and of a cell that has one
_MOST_TINTED = 320  # pixels, of a cell
_LINE = np.array([(-0.5, 0), (0.5, 0), (0.5, 1), (-0.5, 1)])
_PIECES = 6  # of a grid line that is seen from low down, where it fades with distance


def _rounded_square(steps: int, radius: float = 0.04) -> Floats:
    quarters = np.arange(4)[:, None]
    arcs = radius * np.exp(0.5j * np.pi * (quarters + np.linspace(0, 1, steps)))
    outline = (arcs + (_HALF - radius) * (1 + 1j) * 1j**quarters).ravel()
    return np.stack([outline.real, outline.imag, 0 * outline.real], 1).astype(np.float32)


_OUTLINE, _COARSE_OUTLINE = _rounded_square(5), _rounded_square(2)


def _widened(outline: Floats, cells: int) -> Floats:
    """Stretched to the left, over the cell of the pinned batch."""
    return np.asarray(outline - (outline < 0) * np.array([cells - 1, 0, 0], np.float32))


def grid_step(grid: Grid, detail: Detail) -> float | None:
    """The metres between the lines on the ground, unless the cells look too small for any."""
    if grid.pitch < _LEAST_CELL * detail.pixel and not grid.is_boundless:
        return None
    return round_length(_WIDEST_SQUARE * detail.pixel * detail.slant)


class Tiles(Layer):
    """`outline` is the selected env's."""

    def __init__(self) -> None:
        self.mesh, self.lines, self.outline = Mesh("tiles"), Mesh("grid"), Mesh("selection")
        self._drawn: object = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        grid, detail = showing.grid, Detail.seen_by(desk.viewpoint.camera)
        step = grid_step(grid, detail)
        if self._drawn == (drawn := (showing, detail if step else (detail.pixel, detail.slant))):
            return False
        self._drawn = drawn
        # From afar the depth buffer can tell apart only what is a share of a pixel apart.
        below = floats([0, 0, -0.1 * detail.pixel])
        shape = _OUTLINE if len(grid.envs) <= DETAILED_ENVS else _COARSE_OUTLINE
        outline = grid.pitch * _widened(shape, grid.span)
        corners = grid.centres[grid.envs, None] + outline + 3 * below
        if grid.is_boundless:
            corners = floats([*detail.centre, grid.floor]) + 3 * (
                detail.reach * shape[None] + below
            )
        self.mesh.show(polygons(corners, ground_colours(showing, grid.envs, detail)))
        self.lines.show(_grid_lines(showing, detail, step, below) if step else None)
        if showing.selected is None or showing.selected not in grid.envs or grid.is_boundless:
            self.outline.show(None)
        else:
            inside = grid.centres[showing.selected] + outline[None]
            outward = np.sign(shape) * np.abs(shape / _HALF) ** 8
            self.outline.show(
                bands(
                    inside, inside + 1.8 * detail.pixel * detail.slant * outward, palette.SELECTED
                )
            )
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        grid, project, env = showing.grid, painter.camera.project, painter.hovered
        if grid.is_boundless:
            return
        if env is not None and env != showing.selected and env in grid.envs:
            outline = project(grid.centres[env] + grid.pitch * _widened(_OUTLINE, grid.span))
            painter.line(outline, palette.MUTED, 0.07, closed=True)
        envs = painter.cells_in_view(grid, at_least=5)
        top_left = np.array([1 - grid.span - TEXT_EDGE, TEXT_EDGE, 0])
        corners = project(grid.centres[envs] + grid.pitch * top_left)
        corners += (em(0.2), em(0.05))
        room = 2 * TEXT_EDGE * grid.pitch * painter.camera.pixels_per_unit
        with font(0.8):
            for env, corner in zip(envs, corners, strict=True):
                colour = palette.SELECTED if env == showing.selected else palette.MUTED
                painter.text(corner, elided(showing.batch.name(env), room), colour)


def ground_colours(showing: Showing, envs: NDArray[np.intp], detail: Detail) -> Floats:
    """From afar, the ground also shows where a policy fails."""
    valid = palette.TILE if showing.batch.is_gates else palette.GRASS
    colours = by_validity(showing.batch, envs, valid, palette.TILE_INVALID)
    standing, is_small = (
        showing.grid.lens.standing,
        showing.grid.pitch < _MOST_TINTED * detail.pixel,
    )
    if standing and standing.batch is showing.batch and is_small:
        share = standing.failing[envs, None, None]
        colours = np.where(share == 1, floats(palette.TILE_FAILED), colours)
        colours = np.where(share == 0.5, floats(palette.TILE_DISPUTED), colours)
    return colours


def _grid_lines(showing: Showing, detail: Detail, step: float, below: Floats) -> Shape:
    """On round figures of each course's own coordinates. Every fifth is brighter."""
    grid, centre = showing.grid, np.array(detail.centre)
    envs, inset = detail.in_view(grid, grid.envs), (_HALF - 0.012) * grid.pitch
    if grid.is_boundless:
        envs, inset = grid.envs, np.inf
    middles, origins = grid.centres[envs, :2], grid.offsets[envs, :2]
    low = np.maximum(middles - inset - ((grid.span - 1) * grid.pitch, 0), centre - detail.reach)
    high = np.minimum(middles + inset, centre + detail.reach)
    first = np.ceil((low - origins) / step)
    counts = (np.floor((high - origins) / step) - first + 1) * (low < high).all(1, keepdims=True)
    rows, axes, index = np.nonzero(np.arange(counts.max(initial=0)) < counts[..., None])
    numbers, pieces = first[rows, axes] + index, _PIECES if detail.slant > 1 else 1
    across = (origins[rows, axes] + step * numbers)[:, None, None] + detail.pixel * _LINE[:, 0]
    shares = (np.arange(pieces)[:, None] + _LINE[:, 1]) / pieces
    along = low[rows, 1 - axes, None, None] + shares * (high - low)[rows, 1 - axes, None, None]
    is_x = (axes == 0)[:, None, None]
    x, y = np.where(is_x, across, along), np.where(is_x, along, across)
    light = np.where(numbers % 5, 0.035, 0.075)[:, None, None]
    if pieces > 1:
        light = light * np.clip(2 - 2 * np.hypot(x - centre[0], y - centre[1]) / detail.reach, 0, 1)
    points = np.stack([x, y, np.full_like(x, grid.floor + below[2])], -1)
    return padded(points, ground_colours(showing, envs[rows], detail)[:, None] + light[..., None])
