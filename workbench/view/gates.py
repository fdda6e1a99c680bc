"""Gate courses: frames and flags, their numbers, and arrows in the order of flight."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats
from workbench.theme import em
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, by_validity, joined, placed, polygons
from workbench.view.painter import Painter
from workbench.view.shading import dimmed, shaded
from workbench.view.solids import LIGHT

_THINNEST_BAR = 0.004  # of the pitch, so that a gate of no size still shows
_FADED = 0.2  # of its colour is left
_FRAMES = (palette.ACCENT, palette.BAD)
_ROUTES = (palette.ROUTE, palette.ROAD_INVALID)
_SQUARE = floats([[0, 1, 1], [0, -1, 1], [0, -1, -1], [0, 1, -1]])  # forward, left, up
_BANNER = floats([[0.0, 0.0], [0.9, -0.35], [0.9, -0.45], [0.0, -0.8]])  # away, up
_DASHES = np.linspace(1, -1, 8)[:, None]  # the ends of each, from the pole across the opening
_ARROW = floats([[1.0, 0.0], [-0.8, 0.7], [-0.4, 0.0], [-0.8, -0.7]])


class Gates(Layer):
    """`mesh` has the close courses in full. In `overview`, the rest, a frame is one quad."""

    def __init__(self) -> None:
        self.mesh, self.overview = Mesh("gates"), Mesh("distant gates")
        self._alone: int | None = None
        self._drawn: object = None
        self._is_hidden = True

    def follow(self, showing: Showing, desk: Desk) -> bool:
        """From close up the courses behind the selected one fade, or it would be lost in them."""
        camera, envs, close = desk.viewpoint.camera, showing.grid.envs, showing.close
        is_near = showing.grid.pitch * camera.scale_of(camera.goal) > 0.7 * camera.viewport.height
        self._alone = showing.selected if is_near and showing.batch.is_gates else None
        self._is_hidden = desk.hides_course or not showing.batch.is_gates
        skinned = desk.skinned.env if desk.skinned else -1
        if self._drawn == (drawn := (showing, self._alone, self._is_hidden, skinned)):
            return False
        self._drawn, full, plain = drawn, None, None
        if not self._is_hidden and len(close):
            full = course_shape(showing, close, detailed=True, alone=self._alone, skinned=skinned)
        if not self._is_hidden and len(close) < len(envs):
            plain = course_shape(showing, envs, detailed=False, hidden=close, alone=self._alone)
        self.mesh.show(full)
        self.overview.show(plain)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        batch, grid = showing.batch, showing.grid
        if self._is_hidden or not batch.is_gates:
            return
        envs = set(painter.cells_in_view(grid, at_least=20) if self._alone is None else ())
        envs |= {showing.selected} & set(painter.cells_in_view(grid, at_least=6))
        for env in envs:
            _mark_flags(showing, env, painter)
            for gate, pixel in enumerate(number_places(showing, env, painter)):
                painter.number(pixel, gate, palette.GOOD if gate == 0 else palette.TEXT)


def _mark_flags(showing: Showing, env: int, painter: Painter) -> None:
    """From above a pole has no size. So it gets a disc, and dashes across the side to pass on."""
    batch = showing.batch
    flags = np.flatnonzero(np.nan_to_num(batch["flag"][env, : batch.count[env]]))
    half, axes = batch["half_size"][env, flags, None], _axes(batch["orientation"][env, flags])
    middles = batch.points[env, flags] + showing.grid.offsets[env]
    to_pole = batch["flag"][env, flags, None] * (half + batch.bar / 2) * axes[:, 1]
    across = middles[:, None] + _DASHES * to_pole[:, None]
    for pixels in painter.camera.project(across):
        for dash in pixels.reshape(-1, 2, 2):
            painter.line(dash, palette.CONE, 0.12)
        painter.dots(pixels[0], palette.SKY, 0.34)
        painter.dots(pixels[0], palette.CONE, 0.25)


def number_places(showing: Showing, env: int, painter: Painter) -> NDArray[np.float64]:
    """Each gate's pixel. The passes of a frame, or of a stack, are in a row above it."""
    batch, count = showing.batch, showing.batch.count[env]
    tops = batch.points[env, :count] + showing.grid.offsets[env]
    tops[:, 2] += batch["half_size"][env, :count]
    spots: dict[tuple[float, ...], list[int]] = {}
    for gate, spot in enumerate(tops[:, :2].tolist()):
        spots.setdefault(tuple(spot), []).append(gate)
    pixels = np.asarray(painter.camera.project(tops) - (0, em(0.825)), float)
    for gates in (gates for gates in spots.values() if len(gates) > 1):
        pixels[gates] = pixels[gates[tops[gates, 2].argmax()]]
        pixels[gates, 0] += em(1.3) * (np.arange(len(gates)) - (len(gates) - 1) / 2)
    return pixels


def course_shape(
    showing: Showing,
    envs: NDArray[np.intp],
    *,
    detailed: bool,
    hidden: ArrayLike = (),
    alone: int | None = None,
    skinned: int = -1,
) -> Shape:
    batch, grid = showing.batch, showing.grid
    centres = batch.points[envs]
    centres[np.isin(envs, hidden)] = np.nan
    axes = _axes(batch["orientation"][envs])
    half = batch["half_size"][envs][..., None, None]
    bar = max(batch.settings.config.value("gate_frame_thickness"), _THINNEST_BAR * grid.pitch)

    flags, framed = batch["flag"][envs][..., None], centres.copy()
    if detailed:
        local = _frame_quads(half, bar)
        framed[batch.frames(envs) != np.arange(centres.shape[1])] = np.nan
    else:
        local = ((half + bar) * _SQUARE)[:, :, None]
    poles = np.where(flags != 0, framed + flags * (half[..., 0] + bar / 2) * axes[:, :, 1], np.nan)
    framed[flags[..., 0] != 0] = np.nan
    frames = local @ axes[:, :, None] + framed[:, :, None, None]
    frames[envs == skinned] = np.nan
    colours = shaded(showing, envs, by_validity(batch, envs, *_FRAMES))
    colours = np.repeat(colours, centres.shape[1], 1)
    colours[:, :1] = dimmed(showing, envs, palette.GOOD)
    parts: list[tuple[Floats, Floats]] = [(frames, colours[:, :, None, None] * _shading(frames))]

    route = shaded(showing, envs, by_validity(batch, envs, *_ROUTES), darker=0.35)[:, :, None]
    following = (np.arange(centres.shape[1]) + 1) % np.maximum(batch.count[envs], 1)[:, None]
    starts, ends, pieces = centres, np.take_along_axis(centres, following[..., None], 1), 1
    if batch.guide is not None:
        points = batch.guide[envs, :, :: 1 if detailed else 4] + 0 * centres[:, :, None]
        pieces, starts = points.shape[2], points.reshape(len(envs), -1, 3)
        ends = np.concatenate([points[:, :, 1:], ends[:, :, None]], 2).reshape(starts.shape)
    legs = ends - starts
    side = _unit(np.cross(legs, floats([0, 0, 1])))
    width = (min(0.002 + 0.0004 * len(grid.envs) ** 0.5, 0.005) if detailed else 0.012) * grid.pitch
    if alone is not None:  # the camera may be right behind it
        width = min(width, 0.012 * batch.width)
    strip = floats([[0, -width], [1, -width], [1, width], [0, width]])
    if not batch.is_edited:  # that has its flight line instead
        parts.append((_laid_out(strip, starts, legs, side), route))
    if detailed and batch.guide is not None:  # it climbs and dives, so it is seen edge-on too
        parts.append((_laid_out(strip, starts, legs, _unit(np.cross(legs, side))), route))
    if detailed and not batch.is_edited:
        arrow = min(0.022 * grid.pitch, 11 * width) * _ARROW
        mid = slice(None), slice(pieces // 2, None, pieces)
        middles = starts[mid] + legs[mid] / 2 + floats([0, 0, 0.001 * grid.pitch])
        darts = _laid_out(arrow * (0.7 if pieces > 1 else 1), middles, _unit(legs[mid]), side[mid])
        parts.append((darts, np.minimum(1.7 * route, 1)))
        flat = floats([1, 1, 0])
        below = starts * flat + floats([0, 0, grid.floor + 0.001 * grid.pitch])
        parts.append(
            (_laid_out(strip, below, legs * flat, side), 0.7 * floats(palette.TILE))
        )  # a shadow
    if detailed:
        feet = framed - (half[..., 0] + bar) * axes[:, :, 2]
        parts.append((_stems(showing, feet, 0.002 * grid.pitch), floats(palette.LINE)))
    if np.isfinite(poles).any():
        tops = poles + (half[..., 0] + bar) * axes[:, :, 2]
        colour = (dimmed(showing, envs, palette.CONE) + 0 * centres)[:, :, None]
        parts.append((_stems(showing, tops, bar / 2), 0.8 * colour[:, :, None]))
        away = flags * half[..., 0] * axes[:, :, 1]  # from the opening
        parts.append((_laid_out(_BANNER, tops, away, half[..., 0] * axes[:, :, 2]), colour))
    offsets, cells = grid.offsets[envs], grid.centres[envs]
    strength = floats(np.where((envs == alone) | (alone is None), 1, _FADED))
    shapes = []
    for quads, colour in parts:
        kept = strength.reshape(-1, *[1] * (quads.ndim - 1))
        faded = kept * colour + (1 - kept) * floats(palette.TILE)
        shapes.append(polygons(placed(quads, offsets, cells), faded))
    return joined(shapes)


def _frame_quads(half: Floats, bar: float) -> Floats:
    """`[env, gate, 16, 4, 3]` in the gate's axes: four bars of square section round the opening."""
    depth = floats([bar / 2, 0, 0])
    inside, outside = half * _SQUARE, (half + bar) * _SQUARE
    rings = np.stack([inside + depth, outside + depth, outside - depth, inside - depth], 2)
    turned = np.roll(rings, -1, 3)
    quads = np.stack([rings, turned, np.roll(turned, -1, 2), np.roll(rings, -1, 2)], 4)
    return quads.reshape(*half.shape[:2], 16, 4, 3)


def _stems(showing: Showing, top: Floats, width: float) -> Floats:
    """Two crossed quads down to the floor: a flag's pole, or what shows how high a frame is."""
    drop = (showing.grid.floor - top[..., 2:]) * floats([0, 0, 1])
    strip = floats([[0, -width], [1, -width], [1, width], [0, width]])
    return np.stack([_laid_out(strip, top, drop, 0 * top + side) for side in np.eye(3)[:2]], 2)


def _laid_out(outline: Floats, origin: Floats, x: Floats, y: Floats) -> Floats:
    return origin[:, :, None] + outline[:, :1] * x[:, :, None] + outline[:, 1:] * y[:, :, None]


def _axes(quaternions: Floats) -> Floats:
    """Rows forward, left and up, from xyzw quaternions."""
    vector, scalar = quaternions[..., None, :3], quaternions[..., None, 3:]
    basis = np.eye(3, dtype=np.float32)
    return np.asarray(basis + 2 * np.cross(vector, np.cross(vector, basis) + scalar * basis))


def _shading(quads: Floats) -> Floats:
    normals = _unit(
        np.cross(quads[..., 2, :] - quads[..., 0, :], quads[..., 3, :] - quads[..., 1, :])
    )
    return np.asarray(0.6 + 0.45 * np.nan_to_num(np.abs(normals @ LIGHT)))[..., None, None]


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))
