"""How the selected course came to be, with a slider through its stages and sweeps."""

import itertools
from dataclasses import dataclass

import numpy as np
import shapely
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui, implot

from track_gen import GateSequence, Track
from track_gen.knobs import KnobGroup, knob
from track_gen.recording import Snapshot, trace_stages
from workbench import palette
from workbench.desk import Desk
from workbench.kit import plots, widgets
from workbench.kit.panel import Panel
from workbench.model.arrays import Floats
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.theme import em, font, packed
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter

_FAULTS = (palette.BAD, palette.CHANGED, palette.PINNED)
_PLAY_SECONDS = 6.0  # for all of it, or slower if it has few pictures
_ALIKE = 1.6  # a line within this factor of the finished size is drawn as it is


@dataclass(kw_only=True)
class StageKnobs(KnobGroup):
    progress: float = knob(
        0.0,
        "From the first stage, 0, to the finished course, 1.",
        label="Progress",
        low=0.0,
        high=1.0,
    )


class Stages(Overlay, Panel):
    """`line` is the present snapshot's points in the scene."""

    name, title, place, starts_open = "stages", "Stages", "bottom", False
    help = "The selected course from its control points, through every sweep, to the end."

    def __init__(self) -> None:
        self.options = Options(StageKnobs())
        self.line: Floats = np.empty((0, 3))
        self._task = LatestTask[list[Snapshot]]()
        self._env, self._excuse, self._factor = 0, "", 1.0
        self._is_playing = self._is_announced = False

    @property
    def snapshots(self) -> list[Snapshot]:
        return self._task.result or []

    @property
    def index(self) -> int:
        return round(float(self.options.values.progress) * (len(self.snapshots) - 1))

    @property
    def is_ready(self) -> bool:
        return not self._task.pending and bool(len(self.line)) == bool(self.snapshots)

    def is_called_for(self, desk: Desk) -> bool:
        return self.shown

    def go_to(self, index: float) -> None:
        self.options.set("progress", min(max(index / max(len(self.snapshots) - 1, 1), 0.0), 1.0))

    def rebuild(self, showing: Showing) -> None:
        batch = showing.batch
        self._env = int(showing.grid.envs[0]) if showing.selected is None else showing.selected
        self._excuse = "a course from a file has no stages" * batch.is_loaded
        if batch.is_edited:
            self._excuse = "an edited course has no stages"
        if self._excuse:
            self._task.drop()
        else:
            config, seed = batch.settings.config, int(batch.seeds[self._env])
            self._task.ask((batch, seed), lambda: trace_stages(config, seed))

    def clear(self) -> None:
        self._task.drop()
        self._is_playing = self._is_announced = False

    def follow(self, showing: Showing, desk: Desk) -> bool:
        if not self._is_announced:
            self._is_announced = True
            self.open_everywhere(desk)
            desk.in_front.add(self.title)
        if not (snapshots := self.snapshots):
            self.line = np.empty((0, 3))
            return False
        if self._is_playing:
            share = imgui.get_io().delta_time / min(_PLAY_SECONDS, 0.6 * len(snapshots))
            self.options.set("progress", min(self.options.values.progress + share, 1.0))
            self._is_playing = self.options.values.progress < 1
        self.line = self._placed(showing, snapshots[self.index].points)
        return self._is_playing

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if not (self.snapshots and len(self.line)):
            remark = self._task.problem or self._excuse or "working"
            painter.keys.append(Key(self.title, remark=remark))
            return
        snapshot, pixels = self.snapshots[self.index], painter.camera.project(self.line)
        _veil(painter, showing, self._env)
        if snapshot.outcome is not None:
            self._borders(showing, painter, snapshot.outcome)
        is_sparse = snapshot.stage == "control" or showing.batch.is_gates
        is_loop = snapshot.outcome is None or not showing.batch.is_open[self._env]
        painter.line(pixels, palette.MUTED if is_sparse else palette.PAINT, 0.08, closed=is_loop)
        if is_sparse or np.nanmedian(np.linalg.norm(np.diff(pixels, axis=0), axis=1)) > em(0.3):
            painter.dots(pixels, palette.PAINT, 0.28 if is_sparse else 0.11)
        swatches = []
        for (fault, points), colour in zip(snapshot.violations.items(), _FAULTS, strict=False):
            painter.dots(pixels[points], colour, 0.26, ring=0.12 * (colour != palette.BAD))
            swatches.append((colour, f"{len(points)} {fault}"))
        if snapshot.outcome is not None and snapshot.outcome.fail_index is not None:
            if 0 <= (failing := snapshot.outcome.fail_index.numpy()[0]) < len(pixels):
                painter.cross(pixels[failing], 0.45)
        scaled = f", drawn at {self._factor:.3g} times its size" * (self._factor != 1)
        painter.keys.append(Key(self.title, swatches, remark=snapshot.title + scaled))

    def draw(self, desk: Desk) -> None:
        if not (snapshots := self.snapshots):
            if not self.shown and widgets.button("Show the stages", "stages/show", primary=True):
                self.shown = True
            words = self._task.problem or self._excuse or "Tracing the stages."
            widgets.text(words if self.shown else self.help, palette.MUTED, wrap=True)
            return
        self._transport(len(snapshots))
        snapshot = snapshots[self.index]
        with font(bold=True):
            widgets.text(snapshot.title)
        if (outcome := snapshot.outcome) is not None and outcome.fail_mask is not None:
            reasons = type(outcome).reasons(int(outcome.fail_mask.numpy()[0]))
            words = f"invalid, as {reasons[0].text}" if reasons else "valid"
            words = f"If it stopped here: {words}" if snapshot.stage == "sweep" else words
            imgui.same_line(0, em())
            widgets.text(words, palette.BAD if reasons else palette.GOOD, wrap=True)
        swept = {s.sweeps: s.violations for s in snapshots if s.sweeps is not None and s.violations}
        if len(swept) > 1 and any(len(x) for found in swept.values() for x in found.values()):
            with plots.plot("violations", "sweeps", "points in violation") as drawn:
                if drawn:  # there are no half sweeps
                    ticks = list(swept)[:: len(swept) // 12 + 1]
                    implot.setup_axis_ticks(
                        implot.ImAxis_.x1, list(map(float, ticks)), list(map(str, ticks))
                    )
                for fault, colour in zip(swept[min(swept)] if drawn else (), _FAULTS, strict=False):
                    plots.line(list(swept), [len(found[fault]) for found in swept.values()], colour)
                if drawn and snapshot.sweeps is not None:
                    plots.rule(snapshot.sweeps, palette.PAINT)

    def _transport(self, count: int) -> None:
        if widgets.button(icons.ICON_FA_BACKWARD_STEP, "stages/back", "Back", flat=True):
            self.go_to(self.index - 1)
        imgui.same_line(0, em(0.1))
        if widgets.button(
            icons.ICON_FA_PAUSE if self._is_playing else icons.ICON_FA_PLAY, "stages/play"
        ):
            self._is_playing = not self._is_playing
            self.go_to(self.index % (count - 1))
        imgui.same_line(0, em(0.1))
        if widgets.button(icons.ICON_FA_FORWARD_STEP, "stages/on", "On", flat=True):
            self.go_to(self.index + 1)
        imgui.same_line()
        imgui.set_next_item_width(-1)
        flags = imgui.SliderFlags_.no_input
        moved, index = imgui.slider_int("##stage", self.index, 0, count - 1, "", flags)
        widgets.mark("stages/slider")
        if moved:
            self._is_playing = False
            self.go_to(index)

    def _placed(self, showing: Showing, points: Floats) -> Floats:
        """On the floor of the course's cell. A line that is not yet to size is scaled to fit."""
        snapshots, grid = self.snapshots, showing.grid
        points, self._factor = points[:, :2], 1.0
        if snapshots[self.index].outcome is None:
            # Control points and growth share the frame of the raw curve, which follows them.
            later = [s for s in snapshots[self.index :] if s.stage not in ("control", "growth")]
            (middle, size), (target, full) = _extent(later[0].points), _extent(snapshots[-1].points)
            if size and full and not 1 / _ALIKE < full / size < _ALIKE:
                self._factor = full / size
            if self._factor != 1 or np.abs(middle - target).max() > 0.2 * grid.pitch:
                points = (points - middle) * self._factor + target
        heights = np.full(len(points), grid.heights[0] if grid.is_level else grid.floor)
        return np.asarray(np.column_stack([points, heights]) + grid.offsets[self._env])

    def _borders(self, showing: Showing, painter: Painter, course: Track | GateSequence) -> None:
        sides = (
            (course.outer, course.inner)
            if isinstance(course, Track)
            else (course.left, course.right)
        )
        ends = [self._placed(showing, side.numpy()[: len(self.line)]) for side in sides]
        pixels = painter.camera.project(ends)
        is_loop = isinstance(course, Track) and not showing.batch.is_open[self._env]
        for line in pixels if isinstance(course, Track) else pixels.swapaxes(0, 1):
            painter.line(line, palette.ACCENT, 0.13, closed=is_loop)


def _extent(points: Floats) -> tuple[Floats, float]:
    if not len(points := points[np.isfinite(points).all(1)]):
        return np.zeros(2), 0.0
    return (points.min(0) + points.max(0)) / 2, float(np.ptp(points, axis=0).max())


def _veil(painter: Painter, showing: Showing, env: int) -> None:
    """Dims the finished course to a ghost."""
    grid = showing.grid
    half = 0.475 * grid.pitch
    corners = itertools.product((-half, half), (-half, half), (0, grid.box(env)[1][2] - grid.floor))
    pixels = painter.camera.project(grid.centres[env] + list(corners))
    if not np.isfinite(pixels).all():  # partly behind the camera
        return
    hull = shapely.get_coordinates(shapely.MultiPoint(pixels).convex_hull)[:0:-1]
    painter.canvas.add_convex_poly_filled(
        [tuple(at) for at in hull.tolist()], packed(palette.TILE, 0.9)
    )
