"""The open project: saving it, opening another, and keeping it safe in between."""

import math
import time
from dataclasses import replace
from pathlib import Path

from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.jobs.task import Task
from workbench.project import storage
from workbench.project.autosave import Autosave, Leftover, leftovers
from workbench.project.state import Project, capture, restore_view, restore_work

_LOOK_SECONDS = 0.5


class Session(Tool):
    """`path` is where Ctrl+S writes. `offered` is unsaved work that earlier windows left."""

    def __init__(self) -> None:
        self.path: Path | None = None
        self.offered: list[Leftover] = []
        self.shows_offer = True
        self.problem: str | None = None  # why the last project did not open
        self.seems_unsaved = False  # `unsaved`, as of a moment ago
        self._saved: Project | None = None
        self._is_recovered = False
        self._autosave: Autosave | None = None
        self._reading: tuple[Task[storage.Opened], Path | Leftover] | None = None
        self._arriving: tuple[storage.Opened, Path | Leftover] | None = None
        self._looked, self._frames_to_settle = -math.inf, 2

    @property
    def is_ready(self) -> bool:
        return self._reading is None and self._arriving is None

    def guard(self) -> None:
        """Autosaves from now on, and offers what other windows have lost."""
        self._autosave, self.offered = Autosave(), leftovers()

    def unsaved(self, desk: Desk) -> bool:
        """A change of view alone is autosaved, but is not worth a question."""
        if self._saved is None or self._arriving is not None:
            return False
        return self._is_recovered or capture(desk).work != self._saved.work

    def save(self, desk: Desk, path: Path) -> str | None:
        """Returns what went wrong, if anything did."""
        if self._arriving is not None:
            return desk.bench.tell("The project is still being opened.", is_error=True)
        if desk.drive.by_hand:  # it could not be driven again, so its recording must be kept
            desk.timeline.playing = False
        project = capture(desk)
        try:
            storage.save(project, path)
        except ValueError as error:
            return desk.bench.tell(str(error), is_error=True)
        self.path, self._saved = path.absolute(), project
        self._is_recovered = self.seems_unsaved = False
        if self._autosave is not None:
            self._autosave.discard()
        desk.preferences.note_recent(path)
        desk.bench.tell(f"Saved {path}")
        return None

    def open(self, desk: Desk, source: Path | Leftover) -> None:
        """Reads it in the background. It replaces the present work only if it can be read."""
        if isinstance(source, Leftover) and source.path.is_file():
            if desk.bench.open(source.path) is None:
                desk.bench.path = None
                self._take_over(desk, source)
            return
        path = source.path if isinstance(source, Leftover) else source
        self._reading, self.problem = (Task(lambda _: storage.read(path)), source), None

    def decline(self, leftover: Leftover) -> None:
        leftover.discard()
        self.offered.remove(leftover)

    def close(self, desk: Desk, *, by_choice: bool) -> None:
        """The user has saved or declined to; otherwise the newest state is kept for next time."""
        if self._autosave is not None and by_choice:
            self._autosave.discard()
        elif self._autosave is not None and self._arriving is None:
            self._autosave.wait()
            self._look(desk)
            self._autosave.wait()

    def advance(self, desk: Desk, seconds: float) -> bool:
        if self._saved is None:
            self._saved = capture(desk)
        if self._frames_to_settle and desk.bench.batch is not None:
            # The first batch turns the camera, which is no change of the user's.
            self._frames_to_settle -= 1
            self._saved = replace(self._saved, view=capture(desk).view)
        if self._reading is not None and not self._reading[0].running:
            self._take_in(desk, *self._reading)
        if self._arriving is not None and not desk.bench.busy:
            self._finish(desk, *self._arriving)
        if self._arriving is None and time.monotonic() - self._looked > _LOOK_SECONDS:
            self._look(desk)
        return False

    def _look(self, desk: Desk) -> None:
        if self._saved is None:
            return
        self._looked, now = time.monotonic(), capture(desk)
        self.seems_unsaved = self._is_recovered or now.work != self._saved.work
        if (autosave := self._autosave) is None:
            return
        if self.seems_unsaved or now.view != self._saved.view:
            worked = autosave.problem is None
            autosave.keep(now, self.path)
            if worked and autosave.problem:
                words = f"Autosave has failed, so save often. {autosave.problem}"
                desk.bench.tell(words, is_error=True)
        else:
            autosave.discard()

    def _take_in(self, desk: Desk, task: Task[storage.Opened], source: Path | Leftover) -> None:
        self._reading = None
        if task.result is None:
            self.problem = desk.bench.tell(task.problem or "", is_error=True)
        else:
            task.result.problems.extend(restore_work(desk, task.result.project.work))
            self._arriving = task.result, source

    def _finish(self, desk: Desk, opened: storage.Opened, source: Path | Leftover) -> None:
        restore_view(desk, opened.project)
        self._arriving, self._saved = None, capture(desk)
        if isinstance(source, Leftover):
            self.path, self._is_recovered = opened.home, True
            self._take_over(desk, source)
        else:
            self.path, self._is_recovered = source.absolute(), False
            desk.preferences.note_recent(source)
            desk.bench.tell(f"Opened {source.name}")
        if opened.problems:
            listed = "; ".join(opened.problems[:3])
            desk.bench.tell(f"Part of the project could not be opened: {listed}", is_error=True)

    def _take_over(self, desk: Desk, leftover: Leftover) -> None:
        """The old copy goes only once this window has its own."""
        self.offered = [other for other in self.offered if other != leftover]
        if self._autosave is not None:
            self._autosave.wait()
            self._look(desk)
            if self._autosave.wait():
                leftover.discard()
        desk.bench.tell(f"Restored the work of {leftover.when}")
