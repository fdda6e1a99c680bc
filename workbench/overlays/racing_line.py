"""The fastest way round each course, coloured by speed, and the ghost that runs it."""

import math
from dataclasses import dataclass

import numpy as np

from track_gen.knobs import knob
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats
from workbench.model.knobs.editing import Options
from workbench.model.racing.line import Line
from workbench.model.racing.live import LiveLines
from workbench.model.words import counted, lap_time
from workbench.overlays.derived import Scope, ScopeKnobs, zoom_for
from workbench.overlays.ghost import LINE_LEVEL, Ghost
from workbench.overlays.pointing import nearest_on_screen
from workbench.theme import em, font
from workbench.view.key import Key, Scale
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh, Shape, bands, joined, loop_slots
from workbench.view.painter import Painter
from workbench.view.solids import ramp, upright
from workbench.view.tiles import TEXT_EDGE

_ACROSS_ROAD, _ACROSS_GATE = 0.045, 0.03  # of the width, either side
_LEAST_EMS = 0.13  # likewise, on screen
_SLOTS_STEP = 64  # so that a drag seldom changes the mesh's faces
_LABELLED_EMS, _DETAILED_EMS = 6, 28  # of a cell
_MOST_TAGS = 10


@dataclass(kw_only=True)
class RacingLineKnobs(ScopeKnobs):
    braking_points: bool = knob(
        True, "Mark where braking begins and, on a road, its least speed.", label="Braking points"
    )
    ghost: bool = knob(True, "Run the line beside the agent on the selected course.", label="Ghost")


class RacingLine(Overlay):
    name, title = "raceline", "Racing line"
    help = "The fastest lap within the vehicle's limits, coloured by speed."

    def __init__(self) -> None:
        self.options = Options(RacingLineKnobs())
        self.mesh, self.live, self.ghost = Mesh("overlay raceline"), LiveLines(), Ghost()
        self.lines: dict[int, Line] = {}
        self.speeds = 0.0, 1.0  # the ends of the colour scale
        self.focus: int | None = None  # the course that the legend and the plots are about
        self.plotted: float | None = None  # how far along it the pointer is, on a plot
        self.pointed_at: int | None = None  # the slot there, or under the pointer in the view
        self._envs: list[int] = []
        self._drawn: object = None

    @property
    def line(self) -> Line | None:
        return None if self.focus is None else self.lines.get(self.focus)

    @property
    def is_ready(self) -> bool:
        return not self.live.pending and self.ghost.is_ready

    def give_way(self, seconds: float) -> None:
        self.live.wait(seconds)

    def rebuild(self, showing: Showing) -> None:
        batch, selected = showing.batch, showing.selected
        whole = self.options.values.whole_batch or selected is None
        first = [] if selected is None else [selected]
        envs = dict.fromkeys([*first, *showing.near * whole, *showing.close.tolist() * whole])
        self._envs = [env for env in envs if batch.valid[env] or batch.is_loaded]
        self.focus = 0 if len(batch) == 1 else selected

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch, knobs = showing.batch, self.options.values
        envs = [] if desk.hides_course else self._envs
        limits = desk.bench.document.limits_of(batch.settings.kind)
        changed = self.live.follow(batch, limits, envs)
        across = _ACROSS_GATE if batch.is_gates else _ACROSS_ROAD
        across *= zoom_for(_LEAST_EMS / across, showing, desk)
        if changed := changed or self._drawn != (showing, envs, across):
            self._drawn = showing, envs, across
            self.lines = {env: self.live.lines[env] for env in envs if env in self.live.lines}
            self.mesh.show(self._shape(showing, across) if self.lines else None)
        self.pointed_at, self.plotted = self._pointed_at(showing, desk), None
        line = self.line if self.live.batch is batch else None
        return self.ghost.follow(showing, desk, self.focus, line, is_shown=knobs.ghost) or changed

    def clear(self) -> None:
        self.live, self.lines, self._drawn = LiveLines(), {}, None
        self.mesh.show(None)
        self.ghost.clear()

    def annotate(self, showing: Showing, painter: Painter) -> None:
        grid = showing.grid
        labelled = set(painter.cells_in_view(grid, at_least=_LABELLED_EMS).tolist())
        detailed = set(painter.cells_in_view(grid, at_least=_DETAILED_EMS).tolist())
        detailed |= {0} if showing.batch.is_edited else set()
        for env, line in self.lines.items():
            is_detailed = env in detailed
            if line.problem:
                _fault(painter, line, grid.offsets[env], is_worded=is_detailed)
            elif self.options.values.braking_points and is_detailed:
                bars = _braking_points(
                    painter, line, grid.offsets[env], showing.batch.width_of(env)
                )
                if not showing.batch.is_gates:  # there they would hide the gates' numbers
                    for middle in bars:
                        painter.labels.keep_clear(middle, em(0.5))
                    _corner_speeds(painter, line, grid.offsets[env])
            if env in labelled and len(self.lines) > 1 and not line.problem:
                corner = grid.centres[env] + grid.pitch * np.array([TEXT_EDGE, -TEXT_EDGE, 0])
                with font(0.8):
                    at = painter.camera.project(corner) - em(0.25)
                    painter.label(at, lap_time(line.lap_time), palette.TEXT, palette.BAR)
        if (own := self.line) and self.focus is not None and self.pointed_at is not None:
            _cursor(painter, own, grid.offsets[self.focus], self.pointed_at)
        self.ghost.annotate(painter)
        painter.keys.append(self._key(showing, has_marks=bool(detailed & self.lines.keys())))

    def _key(self, showing: Showing, *, has_marks: bool) -> Key:
        noun, line = showing.batch.noun, self.line
        if not self.lines:
            excuse = f"an invalid {noun} has none" if len(showing.close) else "zoom in"
            excuse = f"this {noun} has none" if self._envs else excuse
            remark = self.live.problem or ("working" if self.live.pending else excuse)
            return Key(self.title, remark=remark, is_warning=bool(self.live.problem))
        low, high = self.speeds
        scale = Scale(f"{low:.3g}", palette.PACE, f"{high:.3g} m/s")
        marks = "bars mark braking" * (has_marks and self.options.values.braking_points)
        if line is not None and line.problem:
            return Key(self.title, scale=scale, remark="no lap", is_warning=True)
        if line is not None:
            return Key(f"{self.title}, {lap_time(line.lap_time)}", scale=scale, remark=marks)
        failed = sum(bool(each.problem) for each in self.lines.values())
        remark = f"no lap on {counted(failed, noun)}" if failed else marks
        return Key(self.title, scale=scale, remark=remark, is_warning=bool(failed))

    def _shape(self, showing: Showing, across: float) -> Shape:
        batch, envs, lines = showing.batch, list(self.lines), list(self.lines.values())
        counts = np.array([len(line.speed) - line.closed for line in lines], np.int32)
        slots = loop_slots(counts, -(-int(counts.max()) // _SLOTS_STEP) * _SLOTS_STEP)
        center, tangent, speed = (
            np.stack([getattr(line, name)[own] for line, own in zip(lines, slots, strict=True)])
            for name in ("center", "tangent", "speed")
        )
        self.speeds = float(np.nanmin(speed)), float(np.nanmax(speed))
        colours, axes = ramp(palette.PACE, speed, *self.speeds), upright(tangent)
        halves = across * np.array([batch.width_of(env) for env in envs], np.float32)[:, None, None]
        left, up = halves * axes[:, :, 1], halves * axes[:, :, 2]
        middle = center + showing.grid.offsets[envs, None]
        if batch.is_gates:  # a rod, to be seen from every side
            edges = [middle + side for side in (left, up, -left, -up, left)]
            shades = 1.0, 0.86, 0.62, 0.72
            return joined(bands(edges[k], edges[k + 1], s * colours) for k, s in enumerate(shades))
        scope = Scope(batch, tuple(envs))
        left[..., 2] = halves[..., 0] * [
            batch.lean_at(*each) for each in zip(envs, center, strict=True)
        ]
        rim, ribbon = (middle + scope.lift(level) for level in (LINE_LEVEL - 0.4, LINE_LEVEL))
        return joined(
            [
                bands(rim + 1.35 * left, rim - 1.35 * left, palette.SKY, scope.is_open),
                bands(ribbon + left, ribbon - left, colours, scope.is_open),
            ]
        )

    def _pointed_at(self, showing: Showing, desk: Desk) -> int | None:
        if (line := self.line) is None or self.focus is None:
            return None
        if self.plotted is not None:
            return int(np.abs(line.arclen - self.plotted).argmin())
        if desk.pointer is None or desk.is_editing:
            return None
        points = line.center + showing.grid.offsets[self.focus]
        slot, away = nearest_on_screen(desk.viewpoint.camera, points, desk.pointer)
        return slot if away < em() else None


def _fault(painter: Painter, line: Line, offset: Floats, *, is_worded: bool) -> None:
    pixel = painter.camera.project(line.center[line.fail_index] + offset)
    painter.cross(pixel, 0.55 if is_worded else 0.36)
    if is_worded and painter.camera.viewport.holds(pixel):
        with font(0.9):
            painter.tag(pixel - (0, em(0.9)), line.problem, palette.BAD, urgent=True)


def _braking_points(painter: Painter, line: Line, offset: Floats, width: float) -> Floats:
    """A bar across the line where each zone begins. Returns the pixels of their middles."""
    camera, starts = painter.camera, line.braking[:, 0]
    points = line.center[starts] + offset
    reach = np.maximum(2.4 * _ACROSS_ROAD * width, em(0.45) / camera.scale_at(points))
    arms = np.reshape(reach, (-1, 1)) * upright(line.tangent[starts])[:, 1]
    for bar in camera.project(np.stack([points + arms, points - arms], 1)):
        if camera.viewport.holds(bar).all():
            painter.line(bar, palette.SKY, 0.4)
            painter.line(bar, palette.PAINT, 0.2)
    return np.asarray(camera.project(points))


def _corner_speeds(painter: Painter, line: Line, offset: Floats) -> None:
    """Of the slowest corners in view. A chicane seen from afar is one corner."""
    ends, tagged = line.braking[:, 1], list[Floats]()
    ends = ends[np.argsort(line.speed[ends])]
    for slot, pixel in zip(ends, painter.camera.project(line.center[ends] + offset), strict=True):
        is_apart = all(math.dist(pixel, other) > em(2.5) for other in tagged)
        if is_apart and len(tagged) < _MOST_TAGS and painter.camera.viewport.holds(pixel):
            tagged.append(pixel)
            painter.labels.keep_clear(pixel, em(0.6))
            painter.dots(pixel, palette.SKY, 0.26)
            painter.dots(pixel, palette.PAINT, 0.15)
            with font(0.78):
                painter.tag(pixel - (0, em(0.8)), f"{line.speed[slot]:.3g} m/s", palette.TEXT)


def _cursor(painter: Painter, line: Line, offset: Floats, slot: int) -> None:
    pixel = painter.camera.project(line.center[slot] + offset)
    painter.labels.keep_clear(pixel, em(0.5))
    painter.dots(pixel, palette.SKY, 0.42, ring=0.3)
    painter.dots(pixel, palette.PAINT, 0.42, ring=0.14)
    if painter.camera.viewport.holds(pixel):
        with font(0.85):
            words = f"{line.speed[slot]:.3g} m/s, after {lap_time(float(line.time[slot]))}"
            painter.tag(pixel - (0, em(0.6)), words, palette.TEXT, urgent=True)
