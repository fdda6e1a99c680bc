"""The gates of a run in which they move, beside those that mark their places of rest."""

import numpy as np

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.driving.senses import moving_gates
from workbench.model.probing.solids import bar_of
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh
from workbench.view.painter import Painter

_SIDES = floats([[0, 1, 0], [0, -1, 0], [0, 0, 1], [0, 0, -1]])
_LENGTHS = floats([[0, 0, 1], [0, 0, 1], [0, 1, 0], [0, 1, 0]])


class MovingGates(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("moving gates")
        self._drawn: object = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        timeline, batch, gates = desk.timeline, showing.batch, []
        groups = timeline.groups if timeline.batch is batch and batch.is_gates else []
        steps = [(g, g.step_at(timeline.time)) for g in groups if "gate_position" in g]
        if self._drawn == (showing, steps):
            return False
        self._drawn = showing, steps
        for env in showing.close.tolist() if steps else ():
            body, count = next(timeline.bodies_on(env), None), int(batch.count[env])
            if body is not None and (moved := moving_gates(body, count)):
                halves = batch["half_size"][env, :count]
                centres = moved[0] + showing.grid.offsets[env]
                gates.append((centres, moved[1], halves, batch["flag"][env, :count]))
        if not gates:
            self.mesh.show(None)
            return True
        centres, axes, halves, flags = map(np.concatenate, zip(*gates, strict=True))
        bar = 0.55 * bar_of(batch, showing.grid)  # a little thicker than those at rest
        reach = halves[:, None, None] + bar
        origins = centres[:, None] + (_SIDES * reach) @ axes
        spans = (bar + _LENGTHS * reach)[..., None] * axes[:, None]
        is_there = (flags[:, None] == 0) | (flags[:, None] == _SIDES[:, 1])  # a flag has one bar
        bars = origins[is_there], spans[is_there]
        self.mesh.show(solids.copies(solids.CUBE, *bars, palette.WINDOW))
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self.mesh.shape is not None:
            remark = "the others mark their places of rest"
            painter.keys.append(
                Key("gates", [(palette.WINDOW, "where they are now")], remark=remark)
            )
