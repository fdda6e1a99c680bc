"""Tracks as roads, in as much detail as the camera can see."""

import math

import numpy as np
from numpy.typing import NDArray

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.view import markings
from workbench.view.detail import Detail
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, by_validity, joined, loop_slots, placed
from workbench.view.shading import dimmed, shaded
from workbench.view.solids import LIGHT, ramp

_SECTIONS, _PAVED_SECTIONS = 100_000, 30_000  # in one mesh: memory and drawing time follow these
_THINNEST, _PAVED_FROM, _MARKED_FROM = 1.5, 6.0, 150.0  # pixels: across a road, twice; and a cell
_EDGE_LINE, _VERGE = 0.028, 0.45  # of the road's width


class Roads(Layer):
    """`mesh` has the roads that look wide enough for asphalt, and `overview` the rest as ribbons.

    `marks` has the kerbs and the paint.
    """

    def __init__(self, name: str = "roads") -> None:
        self.mesh, self.overview = Mesh(name), Mesh(f"distant {name}")
        self.marks = Mesh(f"marks on {name}")
        self._slots = 0
        self._drawn: tuple[object, ...] = ()

    def hide(self) -> None:
        self._drawn = ()
        for mesh in (self.mesh, self.overview, self.marks):
            mesh.show(None)

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch, grid = showing.batch, showing.grid
        if batch.is_gates or desk.hides_course:
            self.hide()
            return False
        detail = Detail.seen_by(desk.viewpoint.camera)
        pixel, seen = detail.pixel, detail.in_view(grid, showing.close)
        has_verge = not (batch.is_edited and desk.bench.document.backdrop)  # it would hide walls
        drawn = batch, grid, pixel, has_verge, seen.tobytes()
        if drawn == self._drawn:
            return False
        self._drawn = drawn
        longest = max(int(batch.count[grid.envs].max()), 3)
        if not longest <= self._slots <= 1.5 * longest:  # some slack keeps the faces the same
            self._slots = int(1.15 * longest)
        if len(seen) * self._slots > _PAVED_SECTIONS:
            away = np.linalg.norm(grid.centres[seen, :2] - detail.centre, axis=1)
            seen = seen[away.argsort()[: max(_PAVED_SECTIONS // self._slots, 1)]]
        paved = seen[2 * batch["half_width"][seen, 0] >= _PAVED_FROM * pixel]
        plain = np.setdiff1d(grid.envs, paved)
        marked = seen if grid.pitch >= _MARKED_FROM * pixel else seen[:0]
        slots = min(self._slots, _SECTIONS // len(grid.envs), _slots_for(grid.pitch / pixel))
        self.mesh.show(
            _paved(showing, paved, self._slots, pixel, has_verge) if len(paved) else None
        )
        self.overview.show(_ribbons(showing, plain, slots, pixel) if len(plain) else None)
        self.marks.show(markings.on_roads(showing, marked, pixel) if len(marked) else None)
        return True


def _slots_for(cell: float) -> int:
    """Enough for a lap in a cell of so many pixels, in steps that keep the faces the same."""
    return 1 << round(math.log2(max(1.5 * cell, 32)))


def _borders(showing: Showing, envs: NDArray[np.intp], slots: int) -> tuple[Floats, Floats]:
    batch, grid = showing.batch, showing.grid
    index = envs[:, None], loop_slots(batch.count[envs], slots)
    offsets, centres = grid.offsets[envs], grid.centres[envs]
    outer, inner = (placed(batch[side][index], offsets, centres) for side in ("outer", "inner"))
    return outer, inner


def _ribbons(showing: Showing, envs: NDArray[np.intp], slots: int, pixel: float) -> Shape:
    """One band for each, which is never too thin to see."""
    batch, grid = showing.batch, showing.grid
    outer, inner = _borders(showing, envs, slots)
    widths = np.fmax(2 * batch["half_width"][envs, :1, None], 1e-6 * pixel)
    if (widths < _THINNEST * pixel).any():
        spread = (outer - inner) * np.maximum(_THINNEST * pixel / widths - 1, 0) / 2
        outer, inner = outer + spread, inner - spread
    # The wider it looks, the more of it would be asphalt.
    lines = np.clip(4 * pixel / widths, 0.15, 1)
    colours = lines * by_validity(batch, envs, palette.ROAD_AFAR, palette.BAD)
    colours += (1 - lines) * by_validity(batch, envs, palette.ROAD, palette.ROAD_INVALID)
    if not grid.is_level:
        heights = 1.15 * ramp(palette.HEIGHTS, outer[..., 2], *grid.heights)
        colours = np.where(batch.looks_valid[envs, None, None], heights, colours)
    return bands(outer, inner, shaded(showing, envs, colours))


def _paved(
    showing: Showing, envs: NDArray[np.intp], slots: int, pixel: float, has_verge: bool
) -> Shape:
    """The outside of each edge line is the border itself."""
    batch, grid = showing.batch, showing.grid
    outer, inner = _borders(showing, envs, slots)
    widths, across = 2 * batch["half_width"][envs, :1, None], inner - outer
    line = across * np.maximum(_EDGE_LINE, 0.9 * pixel / widths)
    asphalt = by_validity(batch, envs, palette.ROAD, palette.ROAD_INVALID)
    asphalt = shaded(showing, envs, asphalt, darker=0.3)
    if not grid.is_level:  # slopes that face the light are paler
        along = batch["tangent"][envs[:, None], loop_slots(batch.count[envs], slots)]
        facing = np.nan_to_num(unit(np.cross(along, across)))
        asphalt = asphalt * (0.2 + np.abs(facing @ LIGHT))[..., None]
    paint = shaded(showing, envs, by_validity(batch, envs, palette.EDGE_LINE, palette.BAD), -0.1)
    shapes = [
        bands(outer, outer + line, paint),
        bands(inner, inner - line, paint),
        bands(outer + line, inner - line, asphalt),
    ]
    if not grid.is_level:
        shapes += [_embankment(showing, envs, edge, across) for edge in (outer, inner)]
    elif has_verge and grid.pitch >= _MARKED_FROM * pixel:
        sunk = floats([0, 0, 0.012 * batch.width])
        verge = by_validity(batch, envs, palette.VERGE, palette.VERGE_INVALID)
        verge = dimmed(showing, envs, verge)
        beyond = across * min(_VERGE, 0.028 * grid.pitch / batch.width)  # and inside its cell
        shapes.append(bands(outer - beyond - sunk, inner + beyond - sunk, verge))
    return joined(shapes)


def _embankment(showing: Showing, envs: NDArray[np.intp], edge: Floats, across: Floats) -> Shape:
    """From a border down to the ground. Its top has the colour of its height."""
    grid, foot = showing.grid, edge.copy()
    foot[..., 2] = grid.floor
    light = 0.7 + 0.25 * np.abs(across @ floats([0.8, 0.6, 0]) / showing.batch.width)[..., None]
    top = ramp(palette.HEIGHTS, edge[..., 2], *grid.heights)
    top = np.where(showing.batch.looks_valid[envs, None, None], top, floats(palette.ROAD_INVALID))
    top = dimmed(showing, envs, top * np.minimum(light, 1))
    shape = bands(edge, foot, top)
    return shape._replace(colours=np.stack([top, 0.35 * top], 2).reshape(-1, 3))
