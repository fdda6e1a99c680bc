"""The moving frame along the lap, and where the localizer puts a probe or an agent in it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.lines import Fix, Lines
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import size_of, sized
from workbench.model.words import metres
from workbench.overlays.derived import Derived, Scope, ScopeKnobs
from workbench.overlays.pointing import nearest_on_screen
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
    spacing: float | None = sized("Spacing", "From one frame to the next.", 2.0, (0.2, 20))
    size: float | None = sized("Arrow length", "Of each axis.", 0.3, (0.1, 4))


class Frames(Derived[Lines]):
    """`fixes` are of the probe, and of the agent on the selected course."""

    name, title, least_ems = "frames", "Road frames", 3.6
    help = (
        "The tangent, normal and up along the lap, and where the probe or an agent is in them. "
        "The normal points left, and the offset n is positive to the right."
    )

    def __init__(self, probe: Probe) -> None:
        super().__init__()
        self.options, self._probe = Options(FrameKnobs()), probe
        self.fixes: list[Fix] = []
        self._origins: Floats = np.empty((0, 3))
        self._lefts: Floats = np.empty((0, 3))

    def compute(self, scope: Scope, *knobs: Any) -> Lines:
        return Lines(scope.courses)

    def draw(self, showing: Showing, scope: Scope, made: Lines) -> None:
        knobs, batch = self.options.values, scope.batch
        width = self.zoom * batch.width
        wanted = np.minimum(
            made.length / size_of(knobs, "spacing", width), _MOST_FRAMES / len(scope)
        )
        rows, slots = np.concatenate(
            [
                np.broadcast_arrays(row, np.unique(np.arange(n) * made.count[row] // n))
                for row, n in enumerate(np.maximum(wanted, 3).astype(int).tolist())
            ],
            1,
        )
        axes = solids.upright(made.tangent[rows, slots])
        if not batch.is_gates:
            axes[:, 1] = unit(batch.lefts[scope.envs[rows], slots])
            axes[:, 2] = unit(np.cross(axes[:, 0], axes[:, 1]))
        offsets = showing.grid.offsets[scope.envs] + scope.lift(5)
        origins, axes = (
            made.center[rows, slots] + offsets[rows],
            axes * size_of(knobs, "size", width),
        )
        self._origins, self._lefts = origins, axes[:, 1]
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
        probe = self._probe
        self.fixes = [probe.fix] if probe.shown and probe.fix and not probe.is_quiet else []
        body = timeline.body_on(showing.selected) if timeline.batch is showing.batch else None
        names = ("s", "n", "n_up", "segment")
        if body and timeline.recording and all(name in body for name in names):
            window = timeline.recording.notes.get("warm_window")
            readings = (body[name].item() for name in names)
            fix = Fix(int(body["env"]), body["position"], *readings)
            self.fixes.append(fix._replace(window=window if isinstance(window, int) else None))
        return super().follow(showing, desk)

    def explain(self, showing: Showing, scope: Scope, made: Lines, painter: Painter) -> Key:
        swatches = list(zip(palette.AXES, ("tangent", "normal, to the left", "up"), strict=True))
        swatches.append((palette.SELECTED, "offset n, positive to the right"))
        if not self.fixes:
            self._name_the_sides(showing, scope, made, painter)
        for fix in self.fixes:
            if (row := scope.row_of(fix.env)) is None or fix.segment < 0:
                continue
            offset, project = showing.grid.offsets[fix.env], painter.camera.project
            if fix.window:
                reach = min(fix.window, int(made.count[row]))
                slots = made.slots(row, fix.segment + np.arange(-reach, reach + 2))
                painter.line(project(made.center[row, slots] + offset), palette.WINDOW, 0.2)
                swatches.append((palette.WINDOW, f"search window, ±{fix.window} segments"))
            foot, at = project(np.stack([made.at(made.center, row, fix.s), fix.position]) + offset)
            painter.line([foot, at], palette.SELECTED, 0.14)
            painter.dots(foot, palette.SKY, 0.3)
            painter.dots(foot, palette.PAINT, 0.2)
            if painter.camera.viewport.holds(foot):
                n = fix.n if abs(fix.n) > 1e-4 * showing.batch.width else 0.0
                words = f"s = {metres(fix.s)},  n = {n:+.3g} m"
                words += " (right)" * (n > 0) + " (left)" * (n < 0)
                words += f",  {fix.n_up:+.3g} m up" * showing.batch.is_gates
                with font(0.85):
                    painter.tag(np.add(foot, (0, em(0.5))), words, palette.SELECTED)
        is_enlarged = self.zoom > 1 and self.options.values.size is None
        return Key(self.title, swatches, remark=f"enlarged {self.zoom:.2g} times" * is_enlarged)

    def _name_the_sides(
        self, showing: Showing, scope: Scope, made: Lines, painter: Painter
    ) -> None:
        """On the frame that is nearest the middle of the view, once its course looks large."""
        camera = painter.camera
        if not len(painter.cells_in_view(showing.grid, 24)):
            return
        nearest = nearest_on_screen(camera, self._origins, camera.clear.centre)[0]
        origin, left = self._origins[nearest], self._lefts[nearest]
        foot, normal, right = camera.project(origin + left * floats([[0], [1], [-1]]))
        if camera.viewport.holds(foot):
            painter.arrow(foot, right, palette.SELECTED, 0.16)
            painter.labels.keep_clear(foot, float(np.linalg.norm(right - foot)))
            with font(0.85):
                painter.tag(normal, "normal: left", palette.AXES[1])
                painter.tag(right, "n > 0: right", palette.SELECTED)
