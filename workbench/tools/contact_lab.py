"""Fires the contact lab's shots, and puts them on the timeline."""

import math
from functools import partial

from track_gen.recording import Recording
from workbench.desk import Desk
from workbench.kit.panel import panel_named
from workbench.kit.tool import Tool
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.probing.contact_lab import CLASSIC, Setup, Trial, origin_on, run_trial
from workbench.model.probing.rig import COURSE, RigKnobs
from workbench.model.probing.shots import ShotKnobs
from workbench.model.probing.solids import Solids, course_in_question
from workbench.tools.solids import SolidScene
from workbench.view.lab_rig import rig_box

TITLE = "Contact lab"
_YAW, _PITCH = math.radians(-24), math.radians(56)


class ContactLab(Tool):
    """`fire` plays the shots. A changed knob shows their end at once, as a live preview."""

    def __init__(self, solids: Solids) -> None:
        self.rig = Options(RigKnobs())
        self.variants = [Options(knobs) for knobs in CLASSIC]
        self.trial: Trial | None = None
        self.task: LatestTask[Trial] = LatestTask()
        self._solids, self._fired = solids, self._knobs()
        self._fired_at = solids.options.values
        self._speed: float | None = None
        self._waiting = False
        self._seen: Recording | None = None

    @property
    def is_ready(self) -> bool:
        return not self._waiting

    def take_up(self, rig: RigKnobs, variants: tuple[ShotKnobs, ...]) -> None:
        self.rig, self.variants = Options(rig), [Options(knobs) for knobs in variants]

    def fire(self, desk: Desk, speed: float | None) -> None:
        """`speed` is the timeline's; None goes straight to the end."""
        batch, grid = desk.bench.batch, desk.bench.grid
        if batch is None or grid is None:
            return
        env = course_in_question(batch, grid, desk.bench.selected)
        self._fired, self._speed, self._waiting = self._knobs(), speed, True
        self._fired_at = self._solids.options.values
        setup = Setup(*self._fired, env, origin_on(batch, grid, env), self._fired_at)
        self.task.ask(object(), partial(run_trial, setup, batch, grid))

    def advance(self, desk: Desk, seconds: float) -> bool:
        if desk.timeline.recording is not self._seen:
            self._notice(desk)
        if (self._fired != self._knobs() or self._solids_changed) and not self._waiting:
            self.fire(desk, None)
        if not self._waiting or self.task.pending:
            return False
        self._waiting, trial = False, self.task.result
        if trial is not None and trial.batch is desk.bench.batch:
            self._show(desk, trial)
        return True

    @property
    def _solids_changed(self) -> bool:
        """Whether the shots on screen were fired at other solids than are drawn."""
        at_course = self.trial is not None and self.trial.setup.rig.target == COURSE
        return at_course and self._fired_at != self._solids.options.values

    def _knobs(self) -> tuple[RigKnobs, tuple[ShotKnobs, ...]]:
        return self.rig.values, tuple(options.values for options in self.variants)

    def _notice(self, desk: Desk) -> None:
        """The lab's recording is gone, or another has come. One of its own sets the knobs."""
        if self.trial is not None and desk.timeline.recording is None and desk.bench.grid:
            desk.viewpoint.look_from(top=desk.bench.grid.is_level)
            desk.viewpoint.follows = desk.viewpoint.follows or "selection"
        self.trial, self._seen = None, desk.timeline.recording
        if self._seen is not None and (setup := Setup.of(self._seen)) is not None:
            self.take_up(setup.rig, setup.variants)
            self._fired, self._solids.options.values = self._knobs(), setup.solids
            self._look_at(desk, setup, self._seen)
            desk.preferences.open_panels[TITLE] = True
            desk.in_front.add(TITLE)

    def _show(self, desk: Desk, trial: Trial) -> None:
        timeline, setup, before = desk.timeline, trial.setup, self.trial
        self.trial, self._seen = trial, trial.recording
        desk.drive.stop()
        timeline.show(trial.recording, trial.batch, TITLE, speed=self._speed)
        if self._speed is None:
            timeline.seek(math.inf)
        else:
            panel_named(desk, "Timeline").come_forward(desk)
        if self._speed is not None or before is None or _stage(before.setup) != _stage(setup):
            self._look_at(desk, setup, trial.recording)

    def _look_at(self, desk: Desk, setup: Setup, recording: Recording) -> None:
        desk.bench.select(setup.env)
        if setup.rig.target == COURSE:
            desk.the(SolidScene).shown = True
        if (grid := desk.bench.grid) is not None:
            desk.viewpoint.follows, desk.timeline.chasing = None, False
            camera = desk.viewpoint.camera
            yaw = _YAW
            if setup.rig.target == COURSE:
                path = next(iter(recording.groups.values()))["position"][:, 0]
                x, y, _ = (path[min(1, len(path) - 1)] - path[0]).tolist()
                yaw += math.atan2(y, x)
            camera.turn_to(yaw, _PITCH)
            camera.frame(*(end + grid.offsets[setup.env] for end in rig_box(setup, recording)))


def _stage(setup: Setup) -> object:
    """What calls for a new view."""
    return setup.rig.target, len(setup.variants), setup.env
