"""A box to drag over the borders, or a sphere to drag through the gates."""

import math
from dataclasses import dataclass

import numpy as np
from imgui_bundle import imgui

from track_gen.knobs import Knob, KnobGroup, knob
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.arrays import Floats, floats
from workbench.model.driving.lines import Fix
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.knobs.sizes import size_of, sized
from workbench.model.probing import fields
from workbench.model.probing.probes import Bodies, Prober, Verdicts
from workbench.model.viewing.camera import Camera
from workbench.overlays import probe_marks
from workbench.overlays.pointing import place_under
from workbench.theme import em
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.mesh import Mesh
from workbench.view.painter import Painter

_SMALLEST, _GRIP_EMS, _STALK_EMS = 0.02, 0.55, 1.5


@dataclass(kw_only=True)
class ProbeKnobs(KnobGroup):
    along: float | None = knob(
        None,
        "Where it is, as a share of the lap; near the start if empty.",
        label="Along the lap",
        low=0.0,
        high=1.0,
    )
    aside: float | None = sized("To the right", "Of the middle of the road or line.", 0.15, (-1, 1))
    height: float | None = sized("Height", "Of a sphere, above the line.", 0.0, (-1, 1))
    length: float | None = sized("Length", "Of the box, or across the sphere.", 0.6, (_SMALLEST, 5))
    width: float | None = sized("Width", "Of the box.", 0.3, (_SMALLEST, 5))
    yaw: float | None = knob(
        None,
        "The box's heading; the road's if empty.",
        label="Heading",
        low=-360.0,
        high=360.0,
        slider=(-180, 180),
        unit="°",
    )
    scatter: int = knob(
        0, "How many more to strew about.", label="More probes", low=0, high=5000, slider=(0, 1000)
    )
    resolution: int | None = fields.resolution_knob(4000)


class _ProbeOptions(Options[ProbeKnobs]):
    is_sphere = False

    def active_knobs(self) -> list[Knob]:
        idle = ("width", "yaw", "resolution") if self.is_sphere else ("height",)
        return [each for each in super().active_knobs() if each.name not in idle]


class Probe(Overlay, Tool):
    """Its knobs hold its place on the lap, so it is found there again on any course.

    `position` is in its course's own frame. The probe is the first of `verdicts`' bodies.
    """

    name, title = "probe", "Collision probe"
    help = "A box or sphere to drag on the selected course, with what the collision checkers say."
    gestures = (
        ("Drag the probe", "Move it; with Shift, a sphere up and down"),
        ("Drag its grips", "Turn it (round) or resize it (square)"),
        ("Ctrl+click", "Put the probe there"),
    )

    def __init__(self) -> None:
        self.options: _ProbeOptions = _ProbeOptions(ProbeKnobs())
        self.mesh = Mesh("scattered probes")
        self.is_quiet = False  # beside a replay, until it is pointed at
        self.position: Floats | None = None
        self.verdicts: Verdicts | None = None
        self.fix: Fix | None = None
        self.grips: dict[str, Floats] = {}  # pixels
        self._task = LatestTask[Prober]()
        self._showing: Showing | None = None
        self._judged: object = None
        self._gripped: object = None
        self._held: tuple[str, Floats] | None = None  # the grip, and the pointer's offset from it

    @property
    def is_ready(self) -> bool:
        return not self._task.pending and (self.verdicts is None) == (self._task.result is None)

    def rebuild(self, showing: Showing) -> None:
        batch, knobs = showing.batch, self.options.values
        env = int(showing.grid.envs[0]) if showing.selected is None else showing.selected
        self._showing, self.options.is_sphere = showing, batch.is_gates
        if batch.valid[env]:
            asked = batch, env, knobs.scatter + 1, knobs.resolution
            self._task.ask(asked, lambda: Prober(*asked))
        else:
            self._task.drop()

    def clear(self) -> None:
        self._task.drop()
        self.mesh.show(None)
        self.verdicts = self.fix = self._judged = self._held = None
        self.grips = {}

    def follow(self, showing: Showing, desk: Desk) -> bool:
        if (prober := self._task.result) is None:
            self.mesh.show(None)
            self.verdicts = self.fix = self._judged = None
            self.grips = {}
            return False
        batch, knobs, lines = showing.batch, self.options.values, prober.lines
        state = showing, prober, knobs
        is_new = state != self._judged
        if is_new:
            road = batch.width_of(prober.env)
            start = 0 if batch.is_gates else 2 * road
            s = start if knobs.along is None else knobs.along * float(lines.length[0])
            aside, height = (size_of(knobs, name, road) for name in ("aside", "height"))
            self.position = lines.point_at(0, s, aside, height * batch.is_gates)
            self._judged, self.fix = state, prober.locate(self.position)
            x, y, _ = lines.at(lines.tangent, 0, self.fix.s).tolist()
            yaw = math.atan2(y, x) if knobs.yaw is None else math.radians(knobs.yaw)
            centres, yaws = prober.scattered(prober.count - 1)
            length, width = (size_of(knobs, name, road) for name in ("length", "width"))
            halves = length / 2, width / 2
            bodies = Bodies(np.vstack([self.position, centres]), np.append(yaw, yaws), halves)
            self.verdicts = prober.judge(bodies)
            self.mesh.show(probe_marks.solids_of(showing, prober.env, self.verdicts))
        camera = desk.viewpoint.camera
        if is_new or self._gripped != (camera.state, em()):
            self._gripped = camera.state, em()
            self.grips = self._grips(showing, camera, prober.env)
        is_pointed_at = desk.pointer is not None and self._grip_at(floats(desk.pointer))
        self.is_quiet = desk.timeline.batch is batch and not (self._held or is_pointed_at)
        return is_new

    def annotate(self, showing: Showing, painter: Painter) -> None:
        prober, verdicts = self._task.result, self.verdicts
        if prober is None or verdicts is None or self.fix is None:
            idle = "working" if self._task.pending else f"select a valid {showing.batch.noun}"
            painter.keys.append(Key(self.title, remark=self._task.problem or idle))
            return
        if self.is_quiet:  # its verdict would be taken for the agent's
            probe_marks.placeholder(showing, painter, prober.env, verdicts, self.grips)
            painter.keys.append(Key(self.title, remark="point at it for its verdict"))
            return
        probe_marks.outline(showing, painter, prober.env, verdicts, self.grips)
        probe_marks.card(showing, painter, verdicts, self.fix, prober.resolution)
        painter.keys.append(probe_marks.key(self.title, verdicts))

    def use_mouse(self, desk: Desk) -> bool:
        prober, showing, pixel = self._task.result, self._showing, desk.pointer
        if not (self.grips and prober and showing and pixel):
            return False
        io, camera, left = imgui.get_io(), desk.viewpoint.camera, imgui.MouseButton_.left
        grip = self._grip_at(floats(pixel))
        if grip or self._held:
            imgui.set_mouse_cursor(imgui.MouseCursor_.hand)
        if imgui.is_mouse_clicked(left):
            self._held = (grip, pixel - self.grips[grip]) if grip else None
            if io.key_ctrl:
                self._held = "move", np.zeros(2)
                self._move_to(prober, place_under(showing, camera, prober.env, pixel))
        if self._held and (io.mouse_delta.x or io.mouse_delta.y) and self.position is not None:
            self._drag(showing, camera, prober, self._held[0], pixel - self._held[1], self.position)
        was_held = self._held is not None
        if not imgui.is_mouse_down(left):
            self._held = None
        return was_held

    def _drag(
        self, showing: Showing, camera: Camera, prober: Prober, grip: str, pixel: Floats, at: Floats
    ) -> None:
        batch, io = showing.batch, imgui.get_io()
        point = camera.point_under(pixel, float(at[2]))
        if point is None or self.verdicts is None:
            return
        point = point - showing.grid.offsets[prober.env]
        x, y, _ = (point - at).tolist()
        if grip == "turn":
            self.options.set("yaw", round(math.degrees(math.atan2(y, x)), 1))
        elif grip == "size" and batch.is_gates:
            radius = np.linalg.norm(pixel - self.grips["move"]) / self._scale(
                camera, showing, prober.env
            )
            self._resize("length", float(radius), batch.width)
        elif grip == "size":
            corner = complex(x, y) * np.exp(-1j * self.verdicts.bodies.yaws[0])
            self._resize("length", corner.real, batch.width)
            self._resize("width", corner.imag, batch.width)
        elif io.key_shift and batch.is_gates:
            rise = -io.mouse_delta.y / self._scale(camera, showing, prober.env)
            self._move_to(prober, at + floats([0, 0, rise]))
        else:
            self._move_to(prober, point)

    def _move_to(self, prober: Prober, point: Floats | None) -> None:
        if point is not None:
            s, aside, height = prober.lines.place_of(0, point)
            self.options.set("along", min(round(s / float(prober.lines.length[0]), 8), 1.0))
            self.options.set("aside", float(f"{aside:.5g}"))
            if prober.batch.is_gates:
                self.options.set("height", float(f"{height:.5g}"))

    def _resize(self, name: str, half: float, width: float) -> None:
        self.options.set(name, float(f"{max(2 * abs(float(half)), _SMALLEST * width):.3g}"))

    def _scale(self, camera: Camera, showing: Showing, env: int) -> float:
        """Pixels to a unit, at the probe."""
        return float(camera.scale_at(self.position + showing.grid.offsets[env]))

    def _grips(self, showing: Showing, camera: Camera, env: int) -> dict[str, Floats]:
        assert self.verdicts is not None
        bodies, offset = self.verdicts.bodies, showing.grid.offsets[env]
        middle = camera.project(bodies.centres[0] + offset)
        if showing.batch.is_gates:
            radius = bodies.halves[0] * self._scale(camera, showing, env)
            if radius < em(_GRIP_EMS):
                return {"move": middle}
            return {"move": middle, "size": middle + radius * np.sqrt([0.5, 0.5])}
        corners = camera.project(probe_marks.corners(bodies)[0] + offset)
        if np.linalg.norm(corners[2] - middle) < em(_GRIP_EMS):  # other grips would hide it
            return {"move": middle}
        nose = (corners[0] + corners[3]) / 2
        stalk = em(_STALK_EMS) * (nose - middle) / max(float(np.linalg.norm(nose - middle)), 1e-9)
        return {"move": middle, "size": corners[2], "turn": nose + stalk}

    def _grip_at(self, pixel: Floats) -> str | None:
        """The nearest one in reach. Anywhere on the body moves it."""
        away = {name: float(np.linalg.norm(pixel - at)) for name, at in self.grips.items()}
        nearest = min(away, key=away.__getitem__)
        if away[nearest] <= em(_GRIP_EMS):
            return nearest
        middle = self.grips["move"]
        reach = np.linalg.norm(self.grips.get("size", middle) - middle)
        return "move" if away["move"] <= max(float(reach), em(probe_marks.RING_EMS)) else None
