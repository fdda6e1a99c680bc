"""Curvature and speed as colours on the road, with one cursor for the scene and the plot."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from track_gen.knobs import knob
from track_gen.localize import curvature
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats
from workbench.model.driving.lines import Lines
from workbench.model.knobs.editing import Options
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.overlays.pointing import nearest_on_screen
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.key import Key, Scale
from workbench.view.layer import Showing
from workbench.view.mesh import bands
from workbench.view.painter import Painter
from workbench.view.solids import ramp, upright

_ACROSS_ROAD, _ACROSS_GATE = 0.39, 0.16  # of the width, either side: the road's is inside its kerbs
_REACH_EMS = 1.5


@dataclass
class LapCursor:
    """A place on a lap. `plotted` is the one that the pointer is on in the plot."""

    plotted: tuple[int, float] | None = None
    place: tuple[int, float] | None = None


@dataclass(frozen=True)
class Series:
    lines: Lines
    values: Floats
    low: float
    high: float
    remark: str = ""


class Profile(Derived[Series]):
    """Where two are shown, each takes one side of the road."""

    least_ems = 0.5
    unit: ClassVar[str]
    colours: ClassVar[tuple[Colour, ...]]
    side: ClassVar[int]  # 1 is the left

    def __init__(self, cursor: LapCursor) -> None:
        super().__init__()
        self.cursor, self._shares = cursor, False

    def follow(self, showing: Showing, desk: Desk) -> bool:
        shares = sum(profile.shown for profile in desk.all(Profile)) > 1
        self._is_stale |= shares != self._shares
        self._shares = shares
        changed = super().follow(showing, desk)
        self.cursor.place = self.cursor.plotted or self._pointed_at(showing, desk)
        return changed

    def draw(self, showing: Showing, scope: Scope, made: Series) -> None:
        batch, lines = scope.batch, made.lines
        if batch.is_gates:
            left = _ACROSS_GATE * batch.width * upright(lines.tangent)[:, :, 1]
        else:
            sizes = 2 * _ACROSS_ROAD * batch["half_width"][scope.envs, :, None]
            left = sizes * batch.lefts[scope.envs]
        middle = lines.center + showing.grid.offsets[scope.envs, None] + scope.lift(2.5)
        left = left * self.zoom
        edges = middle + self.side * left, middle - self.side * left * (not self._shares)
        colours = ramp(self.colours, made.values, made.low, made.high)
        one, other, colours = (scope.round_the_lap(x, lines.count) for x in (*edges, colours))
        self.mesh.show(bands(one, other, colours, scope.is_open))

    def explain(self, showing: Showing, scope: Scope, made: Series, painter: Painter) -> Key:
        env, s = self.cursor.place or (None, 0.0)
        if (row := scope.row_of(env)) is not None:
            point = made.lines.at(made.lines.center, row, s) + showing.grid.offsets[scope.envs[row]]
            pixel = painter.camera.project(point)
            painter.labels.keep_clear(pixel, em(0.5))
            painter.dots(pixel, palette.SKY, 0.42, ring=0.3)
            painter.dots(pixel, palette.PAINT, 0.42, ring=0.14)
            if painter.camera.viewport.holds(pixel):
                words = f"{self.title} {made.lines.at(made.values, row, s):.3g} {self.unit}"
                with font(0.85):
                    painter.tag(pixel - (0, em(0.6)), words, palette.TEXT)
        scale = Scale(f"{made.low:.3g}", self.colours, f"{made.high:.3g} {self.unit}")
        where = f"on the {'left' if self.side > 0 else 'right'} of the line" * self._shares
        remarks = where, "wider than the road" * (self.zoom > 1.5 and not showing.batch.is_gates)
        return Key(self.title, scale=scale, remark=", ".join(filter(None, (*remarks, made.remark))))

    def _pointed_at(self, showing: Showing, desk: Desk) -> tuple[int, float] | None:
        row = self.scope.row_of(desk.hovered) if self.scope else None
        if self.scope is None or self.made is None or row is None or desk.pointer is None:
            return None
        env, lines, camera = self.scope.chosen[row], self.made.lines, desk.viewpoint.camera
        slot, away = nearest_on_screen(
            camera, lines.center[row] + showing.grid.offsets[env], desk.pointer
        )
        reach = max(em(_REACH_EMS), showing.batch.width * camera.pixels_per_unit)
        return (env, float(lines.arclen[row, slot])) if away < reach else None


@dataclass(kw_only=True)
class CurvatureKnobs(ScopeKnobs):
    window: int = knob(
        2,
        "Points either side that it is averaged over.",
        label="Smoothing",
        low=0,
        high=64,
        slider=(0, 16),
    )


class Curvature(Profile):
    name, title, unit, colours, side = "curvature", "Curvature", "1/m", palette.BENDS, 1
    help = "The turn per unit length, positive to the left, on the road and in the Lap panel."

    def __init__(self, cursor: LapCursor) -> None:
        super().__init__(cursor)
        self.options = Options(CurvatureKnobs())

    def compute(self, scope: Scope, *knobs: Any) -> Series:
        lines = Lines(scope.courses)
        values = lines.rows(curvature(lines.source, knobs[0].window))
        sharpest = float(np.nanmax(np.abs(values)))
        return Series(lines, values, -sharpest, sharpest)


class Speed(Profile):
    name, title, unit, colours, side = "speed", "Speed profile", "m/s", palette.METRIC, -1
    help = "The speed profile that the autopilot follows, on the road and in the Lap panel."

    def __init__(self, cursor: LapCursor, limits: Options[Any]) -> None:
        super().__init__(cursor)
        self.options, self._limits = Options(ScopeKnobs()), limits

    @property
    def all_options(self) -> tuple[Options[Any], ...]:
        return self.options, self._limits

    def compute(self, scope: Scope, *knobs: Any) -> Series:
        lines = Lines(scope.courses)
        values, is_level = lines.profile(knobs[1], scope.width)
        remark = "as if level, where slopes would stall it" * bool(
            is_level.any() and not scope.batch.is_gates
        )
        return Series(lines, values, float(np.nanmin(values)), float(np.nanmax(values)), remark)
