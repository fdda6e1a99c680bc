"""The vehicle that runs the racing line, beside the agent on the timeline."""

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.timeline import Body
from workbench.model.racing.line import Line
from workbench.model.racing.pursuit import Pursuit
from workbench.overlays.derived import Scope
from workbench.theme import em, font
from workbench.view import vehicles
from workbench.view.layer import Showing
from workbench.view.mesh import Mesh, Shape
from workbench.view.painter import Painter
from workbench.view.solids import upright

LINE_LEVEL = 3.0  # at which the line is drawn above the road, and the ghost stands on it
_DOT_EMS = 0.5  # a ghost that would look smaller is a dot
_GRAVITY = floats([0, 0, 9.81])
_AROUND = floats([0.7, 0.7, 0.15])  # a drone's box, in radii of the sphere round it


class Ghost:
    def __init__(self) -> None:
        self.mesh = Mesh("overlay ghost")
        self.pursuit: Pursuit | None = None
        self.step = 0
        self.position: Floats | None = None  # in the scene
        self._size = 0.0
        self._drawn: object = None

    @property
    def is_ready(self) -> bool:
        return self.pursuit is None or self.pursuit.has_caught_up

    def follow(
        self, showing: Showing, desk: Desk, env: int | None, line: Line | None, *, is_shown: bool
    ) -> bool:
        """True if it has moved."""
        body = desk.timeline.body_on(env) if desk.timeline.batch is showing.batch else None
        if body is None or env is None or line is None or line.problem:
            had_one = self.pursuit is not None
            self.clear()
            return had_one
        pursuit = self._pursuit_of(line, body, env, showing.batch.width_of(env))
        self.step, time = body.step, pursuit.ghost_time(body.step) if is_shown else None
        if self._drawn == (state := (showing, pursuit, time)):
            return False
        self._drawn, self.position = state, None
        if time is None:
            self.mesh.show(None)
        else:
            place, lean = line.at(line.center, time), None
            self.position = place + showing.grid.offsets[env]
            if not showing.batch.is_gates:
                lean = float(showing.batch.lean_at(env, place))
                self.position += Scope(showing.batch, (env,)).lift(LINE_LEVEL)
            self._size = float(body.group.half_extents[body.index].max())
            self.mesh.show(_posed(line, time, self.position, body, lean))
        return True

    def clear(self) -> None:
        self.pursuit = self.position = self._drawn = None
        self.mesh.show(None)

    def annotate(self, painter: Painter) -> None:
        if self.position is None or self.pursuit is None:
            return
        pixel, lost = painter.camera.project(self.position), self.pursuit.lost(self.step) or 0.0
        if not painter.camera.viewport.holds(pixel):
            return
        size = self._size * float(painter.camera.scale_at(self.position)) / em()
        if size < _DOT_EMS:
            painter.dots(pixel, palette.SKY, 0.42)
            painter.dots(pixel, palette.PHANTOM, 0.3)
        painter.labels.keep_clear(pixel, em(size + 0.4))
        words = f"Ghost, {abs(lost):.2f} s {'ahead' if lost >= 0 else 'behind'}"
        with font(0.85):
            painter.tag(pixel - (0, em(size + 0.6)), words, palette.PHANTOM, urgent=True)

    def _pursuit_of(self, line: Line, body: Body, env: int, width: float) -> Pursuit:
        old = self.pursuit
        if old is None or (old.line, old.group, old.body) != (line, body.group, body.index):
            old = self.pursuit = Pursuit(line, body.group, body.index, env, width)
        old.catch_up()
        return old


def _posed(line: Line, time: float, position: Floats, body: Body, lean: float | None) -> Shape:
    """The agent's own model, in one pale colour. A drone has no road, and so no `lean`."""
    axes, size = upright(line.at(line.tangent, time)), body.group.half_extents[body.index]
    if lean is not None:
        left = unit(axes[1] + floats([0, 0, lean]))
        axes = np.stack([axes[0], left, np.cross(axes[0], left)])
    else:
        moment = 0.01 * line.lap_time
        before, after = (
            line.at(line.speed, t) * line.at(line.tangent, t)
            for t in (time - moment, time + moment)
        )
        up = unit((after - before) / (2 * moment) + _GRAVITY)
        left = unit(np.cross(up, axes[0]))
        axes = np.stack([np.cross(left, up), left, up])
    if body.group.shape == "sphere":
        size = size * _AROUND
    model = (vehicles.drone if lean is None else vehicles.car)(fine=True)
    shape = model.posed(position[None], axes[None], size[None], floats([(1, 1, 1)]), np.zeros(1))
    light = 0.42 + 0.58 * shape.colours.mean(1, keepdims=True)
    return shape._replace(colours=light * floats(palette.PHANTOM))
