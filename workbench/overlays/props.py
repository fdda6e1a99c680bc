"""Cones and wall pieces on the borders."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from track_gen.knobs import knob
from track_gen.props import PropSampler, PropSet
from workbench import palette
from workbench.model.arrays import floats
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import size_of, sized
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.theme import em, font
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, joined
from workbench.view.painter import Painter

_MODES = {"cones": "points", "walls": "segments"}
_COLOURS = {"cones": palette.CONE, "walls": palette.WALL}
_MOST_PROPS = 60_000
_LEAST_EMS, _APART_EMS = 0.22, 0.7  # props that look lower than the first are marked
Sets = list[tuple[str, PropSet]]


@dataclass(kw_only=True)
class PropKnobs(ScopeKnobs):
    outer: str = knob(
        "walls",
        "What stands on the outer border.",
        label="Outer border",
        choices=(*_MODES, "nothing"),
    )
    inner: str = knob(
        "cones",
        "What stands on the inner border.",
        label="Inner border",
        choices=(*_MODES, "nothing"),
    )
    spacing: float | None = sized("Spacing", "From one prop to the next.", 0.6, (0.1, 10))
    height: float | None = sized("Height", "How tall they are drawn.", 0.16, (0.02, 1))
    max_props: int | None = knob(
        None,
        "Slots for each border; enough if empty.",
        label="Most props",
        low=3,
        high=20_000,
        slider=(3, 500),
    )


class Props(Derived[Sets]):
    name, title, needs_roads = "props", "Cones and walls", True
    help = "Cones and wall pieces on the borders. They are red where they ran out of slots."

    def __init__(self) -> None:
        super().__init__()
        self.options = Options(PropKnobs())

    def compute(self, scope: Scope, *knobs: Any) -> Sets:
        (asked,) = knobs
        spacing = size_of(asked, "spacing", scope.width)
        kinds = {
            side: kind for side in ("outer", "inner") if (kind := getattr(asked, side)) in _MODES
        }
        each = np.minimum(scope.batch.lengths[scope.envs] / spacing, asked.max_props or np.inf)
        if (total := len(kinds) * each.sum()) > _MOST_PROPS:
            raise ValueError(f"{total:,.0f} are too many: select a track, or raise the spacing")
        return [
            (kind, PropSampler(scope.courses, spacing, side, _MODES[kind], asked.max_props).result)
            for side, kind in kinds.items()
        ]

    def draw(self, showing: Showing, scope: Scope, made: Sets) -> None:
        shapes = [self._shape(showing, scope, kind, props) for kind, props in made]
        self.mesh.show(joined(shapes) if shapes else None)

    def explain(self, showing: Showing, scope: Scope, made: Sets, painter: Painter) -> Key:
        cut = np.zeros(len(scope), bool)
        swatches = []
        for kind, props in made:
            cut |= props.truncated.numpy() != 0
            words = f"{props.count.numpy().sum():,} {kind}, every {props.step.numpy().mean():.3g} m"
            swatches.append((_COLOURS[kind], words))
        remark = self._mark_small_ones(showing, scope, made, painter)
        if not cut.any():
            return Key(self.title, swatches, remark=remark)
        flagged = np.intersect1d(scope.envs[cut], painter.cells_in_view(showing.grid, 7))
        with font(0.85):
            for pixel in painter.camera.project(showing.grid.centres[flagged]):
                if painter.camera.viewport.holds(pixel):
                    painter.tag(pixel, "truncated", palette.BAD)
        swatches.append((palette.BAD, f"{cut.sum()} truncated"))
        return Key(self.title, swatches, remark='raise "Most props"', is_warning=True)

    def _mark_small_ones(self, showing: Showing, scope: Scope, made: Sets, painter: Painter) -> str:
        """From so far away that the meshes do not show. Returns the remark for the legend."""
        scale, knobs, width = painter.camera.pixels_per_unit, self.options.values, scope.width
        if size_of(knobs, "height", width) * scale >= em(_LEAST_EMS):
            return ""
        every = math.ceil(em(_APART_EMS) / (size_of(knobs, "spacing", width) * scale))
        large = np.isin(scope.envs, painter.cells_in_view(showing.grid, 13))
        rows = np.flatnonzero(large | (scope.envs == showing.selected))
        if not len(rows):
            return "too small to see: zoom in"
        for kind, props in made:
            count, is_cut = props.count.numpy(), props.truncated.numpy()
            position = props.position.numpy().reshape(len(scope), -1, 3)
            for row in rows.tolist():
                points = position[row, : count[row]] + showing.grid.offsets[scope.envs[row]]
                pixels = painter.camera.project(points[:: 1 if is_cut[row] else every])
                colour = palette.BAD if is_cut[row] else _COLOURS[kind]
                painter.dots(pixels, palette.SKY, 0.22)
                painter.dots(pixels, colour, 0.15)
        return f"dots mark one in {every}: zoom in" if every > 1 else "as dots: zoom in"

    def _shape(self, showing: Showing, scope: Scope, kind: str, props: PropSet) -> Shape:
        count, tall = props.count.numpy(), size_of(self.options.values, "height", scope.width)
        slots = len(props.position) // len(scope)
        rows, index = np.nonzero(np.arange(slots) < count[:, None])
        own, position = rows * slots + index, props.position.numpy()
        origins = position[own] + showing.grid.offsets[scope.envs[rows]]
        colours = floats(_COLOURS[kind])
        colours = np.where(props.truncated.numpy()[rows, None], floats(palette.BAD), colours)
        if kind == "cones":
            axes = np.tile(np.diag(floats([0.45, 0.45, 1]) * tall), (len(own), 1, 1))
            return solids.copies(solids.CONE, origins, axes, colours)
        # A piece has a yaw but no pitch, so it is tilted to meet its neighbours.
        near, is_open = index + np.array([[-1], [1]]), scope.is_open[rows]
        near = np.where(is_open, near.clip(0, count[rows] - 1), near)
        before, after = position[rows * slots + near % count[rows], 2]
        length, rise = (
            props.length.numpy()[own],
            (after - before) / np.maximum(near[1] - near[0], 1),
        )
        run = np.sqrt(np.maximum(length**2 - rise**2, 0))
        axes = solids.upright(np.column_stack([props.tangent.numpy()[own] * run[:, None], rise]))
        axes = axes * np.stack(np.broadcast_arrays(length / 2, tall / 6, tall / 2), 1)[..., None]
        colours = colours * (1 - 0.3 * (index % 2))[:, None]
        return solids.copies(solids.CUBE, origins + axes[:, 2], axes, colours)
