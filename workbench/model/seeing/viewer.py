"""One course's scene with its vehicles, and a renderer in it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from track_gen import render, sim
from track_gen import scene as scenes
from workbench import palette
from workbench.model.arrays import Floats, floats, rotations
from workbench.model.driving import field
from workbench.model.driving.senses import Seat, Vantage
from workbench.model.driving.timeline import Body
from workbench.model.probing.solids import scenery_model
from workbench.model.seeing.knobs import CameraKnobs

_MOST_VEHICLES = 32  # the geoms of a scene


class Setup(NamedTuple):
    """All that is set, whichever channel is viewed and wherever the camera stands."""

    knobs: CameraKnobs
    look: render.Look
    mount: sim.Mount


@dataclass(frozen=True)
class Shot:
    """All that a picture depends on."""

    seat: Seat
    scenery: str
    options: Mapping[str, Any]
    look: Mapping[str, Any]
    body: Body | None
    """The followed one, which also tells the moment."""
    stand: tuple[float, ...] | None
    """The 4 x 4 pose of what carries the camera, unless that is `body`."""
    mount: sim.Mount
    setup: Setup


class Picture(NamedTuple):
    shot: Shot
    images: dict[str, NDArray[Any]]
    classes: Mapping[int, str]
    """The names of those that it shows, by number."""
    lens: render.Lens
    pose: Floats
    """`[4, 4]`, from the camera's axes to the course's."""


class Viewer(Vantage):
    """It rebuilds its renderer when the options change. The first of each kind compiles."""

    def __init__(self, shot: Shot) -> None:
        seat, model = shot.seat, scenery_model(shot.scenery)
        super().__init__(seat, [scenes.MeshGeom(model, name="scenery")] if model else [])
        self._built_for, self._flies = _stage_of(shot), seat.batch.is_gates
        self._rigs: dict[int, tuple[sim.BodyRig, render.RigGeom]] = {}
        self._overlay = None
        if shot.body is not None:
            self._overlay = scenes.WarpScene(1, "cpu")
            for number, size in seat.race[:_MOST_VEHICLES] or [(0, seat.half_extents)]:
                rig = field.rig_for(size, palette.livery(number), flies=self._flies)
                self._rigs[number] = rig, render.RigGeom(rig, name=f"vehicle {number}")
                self._overlay.add(self._rigs[number][1])
        self._renderer: render.Renderer | None = None
        self._last: Shot | None = None

    def suits(self, shot: Shot) -> bool:
        return self._built_for == _stage_of(shot)

    def take(self, shot: Shot) -> Picture:
        """Flow and blur lead from the step before, however the timeline got here."""
        last, self._last = self._last, None
        if self._renderer is None or last is None or last.options != shot.options:
            half = self.seat.half_extents[0] or self.seat.batch.width
            tile = half * (2.5 / float(field.AROUND[0]) if self._flies else 4)  # as in an env
            options = {"overlay": self._overlay, "tile": tile, **shot.options}
            self._renderer, last = render.Renderer(self.scene, **options), None
        renderer, before = self._renderer, _step_before(shot.body)
        if last is None or last.look != shot.look:
            renderer.look = shot.look
        follows_on = last and (last.body, last.stand, last.mount) == (
            before,
            shot.stand,
            shot.mount,
        )
        if renderer.history and not follows_on:
            renderer.reset()
            if before is not None:
                self._arrange(renderer, shot, before)
                renderer.render()
        pose = self._arrange(renderer, shot, shot.body)
        drawn, self._last = renderer.render(), shot
        images = {name: drawn[name].numpy()[0].copy() for name in renderer.output}
        names = renderer.classes.names if renderer.classes and "classes" in images else {}
        seen = np.unique(images["classes"]).tolist() if names else []
        classes = {number: names[number] for number in seen if number in names}
        return Picture(shot, images, classes, renderer.lens, pose)

    def _arrange(self, renderer: render.Renderer, shot: Shot, body: Body | None) -> Floats:
        """Poses everything as it was at that body's step, and returns the camera's pose."""
        if body is not None:
            self.move_to(body)
            there = {field.number_of(b): b for b in field.race_of(body) or [body] if b.is_there}
            for number, (rig, geom) in self._rigs.items():
                is_own = shot.stand is None and number == field.number_of(body)
                if number not in there or (is_own and rig.encloses(shot.mount.position)):
                    geom.update(scales=0.0)
                    continue
                joints = field.joints_of(there[number], rig, flies=self._flies)
                geom.update(bases=field.pose_of(there[number]), coordinates=joints, scales=1.0)
        mount = np.eye(4, dtype=np.float32)
        mount[:3, :3], mount[:3, 3] = (
            rotations(floats(shot.mount.orientation)).T,
            shot.mount.position,
        )
        pose = _carrier(shot, body) @ mount
        renderer.set_cameras(pose[:3, 3], render.look_at((0, 0, 0), pose[:3, 0], up=pose[:3, 2]))
        return pose


def _carrier(shot: Shot, body: Body | None) -> Floats:
    if shot.stand is None and body is not None:
        return field.pose_of(body)
    return np.array(shot.stand, np.float32).reshape(4, 4)


def _stage_of(shot: Shot) -> object:
    return shot.seat, shot.scenery, shot.body is None


def _step_before(body: Body | None) -> Body | None:
    if body is None or not body.step:
        return None
    before = Body(body.group, body.index, body.step - 1)
    return before if before.is_there and before["env"] == body["env"] else None
