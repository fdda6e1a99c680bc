"""Tracks as roads, in as much detail as the camera can see."""

import math

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import is_race
from track_gen.results import RUN_OFF
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.model.batches.batch import Batch
from workbench.view import bridges, markings
from workbench.view.detail import Detail
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, bands, by_validity, joined, loop_slots, placed
from workbench.view.shading import dimmed, shaded
from workbench.view.solids import LIGHT, ramp

_SECTIONS, _PAVED_SECTIONS = 100_000, 30_000  # in one mesh: memory and drawing time follow these
_THINNEST, _PAVED_FROM, _MARKED_FROM = 1.5, 6.0, 150.0  # pixels: across a road, twice; and a cell
_EDGE_LINE, _VERGE = 0.028, 0.45  # of the road's width
_BRIDGED_FROM = 60.0  # pixels across a cell
_DECK = 0.1  # of a bridge's headroom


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
        groups = desk.timeline.groups if desk.timeline.batch is batch else []
        race = next(filter(is_race, groups), None)
        skinned = desk.skinned.env if desk.skinned and not grid.is_pinned else -1
        drawn = batch, grid, pixel, has_verge, race, skinned, seen.tobytes()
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
            _paved(showing, paved, self._slots, pixel, has_verge, skinned) if len(paved) else None
        )
        self.overview.show(_ribbons(showing, plain, slots, pixel) if len(plain) else None)
        self.marks.show(
            markings.on_roads(showing, marked, pixel, race, skinned) if len(marked) else None
        )
        return True


def _slots_for(cell: float) -> int:
    """Enough for a lap in a cell of so many pixels, in steps that keep the faces the same."""
    return 1 << round(math.log2(max(1.5 * cell, 32)))


def _sections(batch: Batch, envs: NDArray[np.intp], slots: int) -> tuple[NDArray[np.intp], ...]:
    """If any road is open, each gets its ends twice, for the far sides of its run-offs."""
    ends = int(batch.is_open[envs].any())
    return envs[:, None], np.pad(
        loop_slots(batch.count[envs], slots), [(0, 0), (ends, ends)], "edge"
    )


def _borders(showing: Showing, envs: NDArray[np.intp], slots: int) -> tuple[Floats, Floats]:
    batch, grid = showing.batch, showing.grid
    index, rows = _sections(batch, envs, slots), np.flatnonzero(batch.is_open[envs])
    outer, inner = batch["outer"][index], batch["inner"][index]
    for end, way in (0, -1), (-1, 1):
        there = envs[rows], index[1][rows, end]
        away = unit(batch["tangent"][there] * floats([way, way, 0]))
        away = away * 2 * RUN_OFF * batch["half_width"][there][:, None]
        outer[rows, end] += away
        inner[rows, end] += away
    offsets, centres = grid.offsets[envs], grid.centres[envs]
    return placed(outer, offsets, centres), placed(inner, offsets, centres)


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
    shape = bands(outer, inner, shaded(showing, envs, colours), batch.is_open[envs])
    if grid.pitch < _BRIDGED_FROM * pixel or not batch.crosses[envs].any():
        return shape
    decks = bridges.headroom_under(showing, envs, outer, inner)
    return joined([shape, bridges.parapets(showing, envs, outer, inner, decks, 0.6 * pixel)])


def _paved(
    showing: Showing,
    envs: NDArray[np.intp],
    slots: int,
    pixel: float,
    has_verge: bool,
    skinned: int,
) -> Shape:
    """The outside of each edge line is the border itself. A `skinned` road has only its sides."""
    batch, grid = showing.batch, showing.grid
    outer, inner = _borders(showing, envs, slots)
    widths, across = 2 * batch["half_width"][envs, :1, None], inner - outer
    line = across * np.maximum(_EDGE_LINE, 0.9 * pixel / widths)
    is_plain = (envs != skinned)[:, None, None]
    line *= is_plain
    asphalt = by_validity(batch, envs, palette.ROAD, palette.ROAD_INVALID)
    asphalt = shaded(showing, envs, asphalt, darker=0.3)
    if not grid.is_level:  # slopes that face the light are paler
        along = batch["tangent"][_sections(batch, envs, slots)]
        facing = np.nan_to_num(unit(np.cross(along, across)))
        asphalt = asphalt * (0.2 + np.abs(facing @ LIGHT))[..., None]
    paint = shaded(showing, envs, by_validity(batch, envs, palette.EDGE_LINE, palette.BAD), -0.1)
    # Where two passes share a level, the asphalt of each hides the edge lines of the other.
    is_open, over = (
        batch.is_open[envs],
        batch.crosses[envs, None, None] * widths * floats([0, 0, 1e-3]),
    )
    surface = bands(
        outer + line + over, np.where(is_plain, inner - line, outer) + over, asphalt, is_open
    )
    if not grid.is_level:  # so that a bank shows from above, its high side is paler
        lean = np.clip(1.2 * across[..., 2:] / widths.clip(1e-30), -0.4, 0.4)
        shades = np.stack([1 - lean, 1 + lean], 2).reshape(-1, 1)
        surface = surface._replace(colours=floats(surface.colours * shades))
    shapes = [
        bands(outer, outer + line, paint, is_open),
        bands(inner, inner - line, paint, is_open),
        surface,
    ]
    if not grid.is_level:
        decks = bridges.headroom_under(showing, envs, outer, inner)
        shapes += [_embankment(showing, envs, edge, across, decks) for edge in (outer, inner)]
        if decks.any():
            shapes.append(bridges.parapets(showing, envs, outer, inner, decks, pixel))
        if is_open.any():
            shapes.append(_end_walls(showing, envs[is_open], outer[is_open], inner[is_open]))
    elif has_verge and grid.pitch >= _MARKED_FROM * pixel:
        sunk = floats([0, 0, 0.012 * batch.width])
        verge = by_validity(batch, envs, palette.VERGE, palette.VERGE_INVALID)
        verge = dimmed(showing, envs, verge)
        beyond = across * min(_VERGE, 0.028 * grid.pitch / batch.width)  # and inside its cell
        shapes.append(bands(outer - beyond - sunk, inner + beyond - sunk, verge, is_open))
    return joined(shapes)


def _end_walls(showing: Showing, envs: NDArray[np.intp], outer: Floats, inner: Floats) -> Shape:
    """Across the far side of each run-off."""
    edges = np.stack([outer[:, [0, -1]], inner[:, [0, -1]]], 2).reshape(-1, 2, 3)
    return _embankment(showing, envs.repeat(2), edges, 0 * edges, 0 * edges[..., 0])


def _embankment(
    showing: Showing, envs: NDArray[np.intp], edge: Floats, across: Floats, decks: Floats
) -> Shape:
    """From a border down to the ground, or to a deck's underside, in its height's colour."""
    grid, foot = showing.grid, edge.copy()
    foot[..., 2] = np.where(decks > 0, edge[..., 2] - _DECK * decks, grid.floor)
    light = 0.7 + 0.25 * np.abs(across @ floats([0.8, 0.6, 0]) / showing.batch.width)[..., None]
    top = ramp(palette.HEIGHTS, edge[..., 2], *grid.heights)
    top = np.where(showing.batch.looks_valid[envs, None, None], top, floats(palette.ROAD_INVALID))
    top = dimmed(showing, envs, top * np.minimum(light, 1))
    shape = bands(edge, foot, top, showing.batch.is_open[envs])
    return shape._replace(colours=np.stack([top, 0.35 * top], 2).reshape(-1, 3))
