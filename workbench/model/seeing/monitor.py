"""Keeps a picture of the live camera up to date, off the UI thread."""

from __future__ import annotations

import time
from functools import partial

import numpy as np

from track_gen import io, render, sim
from track_gen import policy as policies
from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import Course
from workbench.model.document.undoable import UndoableOptions
from workbench.model.driving.senses import EDGES, Seat, seat_of
from workbench.model.driving.timeline import Timeline
from workbench.model.jobs.latest import LatestTask
from workbench.model.jobs.task import Report, Task
from workbench.model.policy.contender import Contender
from workbench.model.seeing import stands
from workbench.model.seeing.knobs import VEHICLE, VIEW, CameraKnobs, Copied, copied, random_look
from workbench.model.seeing.viewer import Picture, Setup, Shot, Viewer
from workbench.model.viewing.camera import Camera

_SLOW = 0.4  # seconds


class Monitor:
    """A picture that is begun is finished, and the newest shot comes next.

    `picture` is the last good one. It stays while another is made, and while there is a `problem`.
    """

    def __init__(self) -> None:
        self.options = UndoableOptions("camera", CameraKnobs())
        self.look = UndoableOptions("look", render.Look())
        self.picture: Picture | None = None
        self.problem: str | None = None
        self._task, self._rng = LatestTask[Picture](), np.random.default_rng()
        self._viewer: Viewer | None = None
        self._asked: Shot | None = None
        self._borrowed: tuple[object, Task[dict[str, Copied]]] | None = None
        self._began, self._is_behind = 0.0, False

    def shot(
        self, batch: Batch, env: int, timeline: Timeline, view: Camera, offset: Floats, scenery: str
    ) -> Shot:
        """What the knobs ask for now. `offset` leads from the course's frame to the view's."""
        knobs, body = (
            self.options.values,
            timeline.followed(env) if timeline.batch is batch else None,
        )
        body = body and body.last_seen()
        if body is None:
            seat = Seat(batch, env, EDGES[0], stands.usual_size(batch, env))
        else:
            seat = seat_of(timeline, batch, body)
        mount = knobs.mount_on(seat.half_extents, batch.width_of(env), flies=batch.is_gates)
        setup, stand = Setup(knobs, self.look.values, mount), None
        if knobs.stands == VIEW:
            stand, mount = stands.at_view(view, offset, knobs.fov), sim.Mount()
        elif knobs.stands != VEHICLE or body is None:
            stand = stands.on_course(batch, env, knobs.along)
        pose = None if stand is None else tuple(stand.ravel().tolist())
        options = knobs.renderer_options(knobs.channels)
        look = knobs.look_options(setup.look, knobs.channels)
        return Shot(seat, scenery, options, look, body, pose, mount, setup)

    def follow(self, shot: Shot) -> bool:
        """Call every frame. True if there is a new picture."""
        before = self.picture
        if not self._task.pending and shot != self._asked:
            self._take_in()
            self._asked, self._began = shot, time.monotonic()
            self._task.ask(shot, partial(self._take, shot))
        self._take_in()
        self._is_behind = shot != self._asked
        return self.picture is not before

    @property
    def is_ready(self) -> bool:
        is_taken = self._task.result is None or self._task.result is self.picture
        return not (self._task.pending or self._is_behind) and is_taken

    @property
    def is_slow(self) -> bool:
        """Whether the picture that is being made takes long, as when kernels compile."""
        return self._task.pending and time.monotonic() - self._began > _SLOW

    def wait(self, seconds: float | None = None) -> None:
        self._task.wait(seconds)

    def stop(self) -> None:
        self._task.drop()
        self.picture = self.problem = self._asked = self._viewer = None

    def draw_look(self) -> None:
        self.look.adopt(random_look(self._rng))

    def reset_look(self) -> None:
        self.look.adopt(render.Look())

    def borrow_from(self, policy: Contender, batch: Batch) -> Task[dict[str, Copied]]:
        """Its cameras. Its own process builds them, once for each version."""
        lender = policy, policy.version, batch.is_gates
        if self._borrowed is None or self._borrowed[0] != lender:
            course = io.courses_of(batch.result, [int(batch.valid.argmax())])[0]
            self._borrowed = lender, Task(lambda report: policy.call(cameras_of, report, course))
        return self._borrowed[1]

    def adopt(self, camera: Copied) -> None:
        """Raises ValueError if the knobs cannot hold it, and then changes nothing."""
        knobs, look = CameraKnobs(**camera.knobs), render.Look(**camera.look)
        self.options.adopt(knobs, "a policy's camera")
        self.look.adopt(look, "a policy's camera")
        self.look.end_drag()

    def _take_in(self) -> None:
        if not self._task.pending:
            self.picture, self.problem = self._task.result or self.picture, self._task.problem

    def _take(self, shot: Shot) -> Picture:
        if (viewer := self._viewer) is None or not viewer.suits(shot):
            viewer = self._viewer = Viewer(shot)
        return viewer.take(shot)


def cameras_of(course: Course, *, policy: policies.Policy, progress: Report) -> dict[str, Copied]:
    """Those that it was trained with, by name. It runs in the policy's process."""
    env = policy.make_env(policy.trained_on or io.batch_of([course]), 1)
    return {name: copied(camera) for name, camera in env.cameras.items()}
