"""Tracks as roads: surface, edge lines, start line, direction, and embankments under hills."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench import palette
from workbench.model.arrays import Floats, floats
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import (
    Mesh,
    Shape,
    bands,
    by_state,
    joined,
    loop_slots,
    placed,
    polygons,
)
from workbench.view.shading import dimmed, shaded

_SECTIONS = 100_000  # cross-sections in one mesh: memory and drawing time follow this
_KERB = 0.11  # of the road's width
_SURFACES = (palette.ROAD, palette.ROAD_SELECTED, palette.ROAD_INVALID)
_KERBS = (palette.KERB, palette.KERB_SELECTED, palette.KERB_INVALID)
# Along and across the road, in half-widths.
_START_LINE = floats([[-0.14, -0.82], [0.14, -0.82], [0.14, 0.82], [-0.14, 0.82]])
_ARROW = floats([[0.42, 0], [-0.36, 0.42], [-0.14, 0], [-0.36, -0.42]])


class Roads(Layer):
    """`mesh` has the close tracks in full, and `overview` the rest of a large grid, thinned."""

    def __init__(self) -> None:
        self.mesh, self.overview = Mesh("roads"), Mesh("distant roads")
        self._slots = 0

    def rebuild(self, showing: Showing) -> None:
        batch, envs, close = showing.batch, showing.grid.envs, showing.close
        full = thinned = None
        if not batch.is_gates:
            longest = max(int(batch.count[envs].max()), 3)
            if not longest <= self._slots <= 1.5 * longest:  # some slack keeps the faces the same
                self._slots = int(1.15 * longest)
            if len(close) * self._slots > _SECTIONS:  # very finely sampled tracks
                close = close[close == showing.selected]
            if len(close):
                full = road_shape(showing, close, self._slots, detailed=True)
            if len(close) < len(envs):
                slots = min(self._slots, _SECTIONS // len(envs))
                thinned = road_shape(showing, envs, slots, detailed=False, hidden=close)
        self.mesh.show(full)
        self.overview.show(thinned)


def road_shape(
    showing: Showing, envs: NDArray[np.intp], slots: int, *, detailed: bool, hidden: ArrayLike = ()
) -> Shape:
    """`hidden` envs shrink to nothing, which leaves the faces as they are."""
    batch, grid = showing.batch, showing.grid
    index = envs[:, None], loop_slots(batch.count[envs], slots)
    edges = np.stack([batch["outer"][index], batch["inner"][index]], 2)
    edges[np.isin(envs, hidden)] = np.nan
    outer, inner = np.moveaxis(placed(edges, grid.offsets[envs], grid.centres[envs]), 2, 0)

    surface = by_state(batch, envs, showing.selected, _SURFACES)
    if not grid.is_level:
        valid = batch.valid[envs, None, None]
        surface = np.where(valid, height_colours(outer[..., 2], *grid.heights), surface)
    surface = shaded(showing, envs, surface)
    if not detailed:
        return bands(outer, inner, np.minimum(1.2 * surface, 1))
    shapes = []
    if not grid.is_level:
        facing = np.nan_to_num(batch["normal"][index] @ floats([0.8, 0.6, 0]))[..., None]
        for edge in (outer, inner):
            foot = edge.copy()
            foot[..., 2] = grid.floor
            shapes.append(bands(edge, foot, surface * (0.38 + 0.18 * np.abs(facing))))
    kerb, step = by_state(batch, envs, showing.selected, _KERBS), _KERB * (inner - outer)
    kerb = shaded(showing, envs, kerb, lighter=0.5)
    return joined(
        [
            bands(outer, outer + step, kerb),
            bands(inner, inner - step, kerb),
            bands(outer + step, inner - step, surface),
            _paint(showing, envs, _START_LINE, np.array([0.0])),
            _paint(showing, envs, _ARROW, np.array([0.045, 0.36, 0.68])),
            *shapes,
        ]
    )


def height_colours(heights: Floats, low: float, high: float) -> Floats:
    stops = np.linspace(low, high, len(palette.HEIGHTS))
    channels = [np.interp(heights, stops, channel) for channel in np.transpose(palette.HEIGHTS)]
    return np.stack(channels, -1).astype(np.float32)


def _paint(showing: Showing, envs: NDArray[np.intp], outline: Floats, laps: Floats) -> Shape:
    """`outline` on each road, at the given fractions of a lap."""
    batch, grid = showing.batch, showing.grid
    index = envs[:, None], (laps * batch.count[envs, None]).astype(np.intp)
    along, across = batch["tangent"][index][:, :, None], batch["normal"][index][:, :, None]
    lift = floats([0, 0, 0.02 if grid.is_level else 0.08])  # clear of dips in the surface
    size = batch["half_width"][index][..., None, None]
    corners = size * (outline[:, :1] * along + outline[:, 1:] * across + lift)
    corners += batch["center"][index][:, :, None]
    paint = dimmed(showing, envs, [[palette.PAINT]])[..., None, :]
    return polygons(placed(corners, grid.offsets[envs], grid.centres[envs]), paint)
