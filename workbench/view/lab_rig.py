"""The contact lab's targets, and the steps that tunnel, for the recording on the timeline."""

import numpy as np

from track_gen.recording import Recording
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.driving.timeline import Timeline
from workbench.model.probing.contact_lab import TUNNELLED, Setup
from workbench.model.probing.rig import COURSE, LANE, RUN_OUT, RUN_UP, rig_boxes
from workbench.model.viewing.camera import Vector
from workbench.theme import em, font
from workbench.view import solids
from workbench.view.bodies import group_colour
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, joined, polygons
from workbench.view.painter import Painter

_BACK, _FRONT, _SIDE = -RUN_UP - 0.75, RUN_OUT + 0.2, 0.48 * LANE
_MAT = np.array([(_BACK, -_SIDE, 0), (_FRONT, -_SIDE, 0), (_FRONT, _SIDE, 0), (_BACK, _SIDE, 0)])
_GROUND = 5 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]) - (0, 0, 0.02)


def rig_box(setup: Setup, recording: Recording) -> tuple[Vector, Vector]:
    """The corners of what is worth seeing, in the course's frame."""
    if setup.rig.target == COURSE:
        paths = np.concatenate([group["position"][:, 0] for group in recording.groups.values()])
        margin = 0.3 * np.linalg.norm(np.ptp(paths, axis=0)) + 4 * setup.rig.radius
        return paths.min(0) - margin, paths.max(0) + margin
    mats = (setup.lanes[:, None] + _MAT).reshape(-1, 3)
    return mats.min(0), mats.max(0) + np.array([0, 0, 0.5])


class LabRig(Layer):
    def __init__(self) -> None:
        self.mesh = Mesh("contact lab")
        self._timeline, self._drawn_from = Timeline(), object()
        self._setup: Setup | None = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        self._timeline = desk.timeline
        recording = desk.timeline.recording if desk.timeline.batch is showing.batch else None
        if self._drawn_from == (recording, showing.grid):
            return False
        self._drawn_from, self._setup = (recording, showing.grid), Setup.of(recording)
        setup, shape = self._setup, None
        if setup is not None and setup.rig.target != COURSE:
            shape = _rig_shape(setup, showing.grid.offsets[setup.env].astype(float))
        self.mesh.show(shape)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        timeline, setup = self._timeline, self._setup
        if setup is None or timeline.recording is None:
            return
        offset, project = showing.grid.offsets[setup.env].astype(float), painter.camera.project
        for event in timeline.recording.events(TUNNELLED):
            if event.time <= timeline.time and event.group not in timeline.hidden:
                path = timeline.recording.groups[event.group]["position"][:, event.body]
                ends = path[max(event.step - 1, 0) : event.step + 1] + offset
                painter.line(project(ends), palette.BAD, 0.35)
        if setup.rig.target == COURSE or LANE * painter.camera.pixels_per_unit < em(2):
            return
        with font(0.85):
            for group, knobs in zip(
                timeline.recording.groups.values(), setup.variants, strict=False
            ):
                pixel = project(group["position"][:1, 0] + offset) - (em(0.8), 0)
                for at in pixel[painter.camera.viewport.holds(pixel)]:
                    label = knobs.label.replace(", ", "\n")
                    painter.text(at, label, group_colour(timeline, group.name), (1, 0.5))


def _rig_shape(setup: Setup, offset: Vector) -> Shape:
    lanes, (centres, halves) = setup.lanes + offset, rig_boxes(setup.rig)
    axes = np.tile(halves[:, :, None] * np.eye(3), (len(lanes), 1, 1))
    origins = (lanes[:, None] + centres).reshape(-1, 3)
    return joined(
        [
            polygons(floats(_GROUND + setup.origin + offset), palette.TILE),
            polygons(floats(lanes[:, None] + _MAT), palette.FIELD),
            solids.copies(solids.CUBE, floats(origins), floats(axes), palette.SOLID),
        ]
    )
