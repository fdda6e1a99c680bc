"""The moving frame along the lap, and where the localizer puts a probe or an agent in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.editing import Options
from workbench.model.lines import Fix, Lines
from workbench.overlays.derived import Derived, Scope, ScopeKnobs, widths
from workbench.overlays.probe import Probe
from workbench.theme import em, font
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import bands, joined
from workbench.view.painter import Painter

_MOST_FRAMES = 6000


@dataclass(kw_only=True)
class FrameKnobs(ScopeKnobs):
    spacing: float = widths(2.0, "The distance from one frame to the next.", 0.2, 20)
    size: float = widths(0.55, "The length of the arrows.", 0.1, 4)


class Frames(Derived[Lines]):
    """`fixes` are of the probe, and of the agent on the selected course."""

    name, least_ems = "frames", 2.2
    help = "Tangent, normal and up; for the probe or an agent its foot point, s, n and warm window."

    def __init__(self, probe: Probe) -> None:
        super().__init__()
        self.options, self._probe = Options(FrameKnobs()), probe
        self.fixes: list[Fix] = []

    def compute(self, scope: Scope, *knobs: Any) -> Lines:
        return Lines(scope.courses)

    def draw(self, showing: Showing, scope: Scope, made: Lines) -> None:
        knobs, batch = self.options.values, scope.batch
        width = self.zoom * batch.width
        wanted = np.minimum(made.length / (knobs.spacing * width), _MOST_FRAMES / len(scope))
        rows, slots = np.concatenate(
            [
                np.broadcast_arrays(row, np.unique(np.arange(n) * made.count[row] // n))
                for row, n in enumerate(np.maximum(wanted, 3).astype(int).tolist())
            ],
            1,
        )
        axes = solids.upright(made.tangent[rows, slots])
        if not batch.is_gates:
            axes[:, 1] = batch["normal"][scope.envs[rows], slots]
        offsets = showing.grid.offsets[scope.envs] + scope.lift(5)
        origins, axes = made.center[rows, slots] + offsets[rows], axes * knobs.size * width
        shapes = [
            solids.copies(solids.ARROW, origins, np.roll(axes, -k, 1), colour, lit=False)
            for k, colour in enumerate(palette.AXES)
        ]
        if batch.is_gates:  # the line that the frames stand on is not drawn otherwise
            line = scope.round_the_lap(made.center, made.count) + offsets[:, None]
            side = solids.upright(scope.round_the_lap(made.tangent, made.count))[:, :, 1]
            side = 0.02 * width * side
            shapes.append(bands(line + side, line - side, floats(palette.MUTED)))
        self.mesh.show(joined(shapes))

    def follow(self, showing: Showing, desk: Desk) -> bool:
        timeline = desk.timeline
        self.fixes = [self._probe.fix] if self._probe.shown and self._probe.fix else []
        body = timeline.body_on(showing.selected) if timeline.batch is showing.batch else None
        names = ("s", "n", "n_up", "segment")
        if body and timeline.recording and all(name in body for name in names):
            window = timeline.recording.notes.get("warm_window")
            readings = (body[name].item() for name in names)
            fix = Fix(int(body["env"]), body["position"], *readings)
            self.fixes.append(fix._replace(window=window if isinstance(window, int) else None))
        return super().follow(showing, desk)

    def explain(self, showing: Showing, scope: Scope, made: Lines, painter: Painter) -> Key:
        swatches = list(zip(palette.AXES, ("tangent", "normal", "up"), strict=True))
        for fix in self.fixes:
            if (row := scope.row_of(fix.env)) is None or fix.segment < 0:
                continue
            offset, project = showing.grid.offsets[fix.env], painter.camera.project
            if fix.window:
                reach = min(fix.window, int(made.count[row]))
                slots = (fix.segment + np.arange(-reach, reach + 2)) % made.count[row]
                painter.line(project(made.center[row, slots] + offset), palette.WINDOW, 0.2)
                swatches.append((palette.WINDOW, f"warm window, ±{fix.window} segments"))
            foot, at = project(np.stack([made.at(made.center, row, fix.s), fix.position]) + offset)
            painter.line([foot, at], palette.PAINT, 0.1)
            painter.dots(foot, palette.SKY, 0.3)
            painter.dots(foot, palette.PAINT, 0.2)
            if painter.camera.viewport.holds(foot):
                words = f"s {fix.s:.4g}   n {fix.n:+.3g}"
                words += f"   n_up {fix.n_up:+.3g}" * showing.batch.is_gates
                with font(0.85):
                    painter.tag((foot[0], max(foot[1], at[1]) + em(3.2)), words, palette.TEXT)
        return Key(self.name, swatches, remark=f"enlarged {self.zoom:.2g} times" * (self.zoom > 1))
