"""A folder for each open window, and what windows that died have left in theirs."""

import contextlib
import os
import shutil
import time
import uuid
from dataclasses import dataclass
from pathlib import Path

import psutil

from workbench.model.jobs.task import Task
from workbench.model.viewing import preferences
from workbench.project import storage
from workbench.project.state import Project

_CLOCK_SLACK = 60  # seconds by which a process's start seems to move when the clock is set


def _root() -> Path:
    return preferences.folder() / "autosave"


class Autosave:
    """Its folder is named for this process, so that others can tell whether it still runs."""

    def __init__(self) -> None:
        name = f"{os.getpid()}-{psutil.Process().create_time():.0f}-{uuid.uuid4().hex[:8]}"
        self._folder = storage.Folder(_root() / name)
        self._asked: tuple[Project, Path | None] | None = None
        self._writing: Task[None] | None = None
        self.problem: str | None = None

    def keep(self, project: Project, home: Path | None) -> None:
        """Starts to write it, unless that was done, or the last one is still being written."""
        if self._writing is not None:
            if self._writing.running:
                return
            self.problem, self._writing = self._writing.problem, None
        if self.problem or self._asked != (project, home):
            folder, self._asked = self._folder, (project, home)
            self._writing = Task(lambda _: folder.write(project, home, relative_to=folder.path))

    def wait(self) -> bool:
        """True if what was last given to `keep` is on the disk."""
        if self._writing is not None:
            self._writing.wait()
            self.problem, self._writing = self._writing.problem, None
        return self.problem is None

    def discard(self) -> None:
        if self._asked is not None:
            self.wait()
            self._asked = self.problem = None
            shutil.rmtree(self._folder.path, ignore_errors=True)


@dataclass(frozen=True)
class Leftover:
    """Unsaved work: an autosave's folder, or a settings file."""

    path: Path
    time: float
    about: str

    @property
    def when(self) -> str:
        moment = time.localtime(self.time)
        is_today = moment[:3] == time.localtime()[:3]
        return time.strftime("today at %H:%M" if is_today else "%d %b %Y at %H:%M", moment)

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with contextlib.suppress(OSError):
            self.path.unlink()


def leftovers() -> list[Leftover]:
    """The newest first."""
    found = []
    for index in _root().glob(f"*/{storage.INDEX}"):
        with contextlib.suppress(OSError, ValueError):
            if not _is_in_use(index.parent):
                about = storage.summary(index.parent)
                found.append(Leftover(index.parent, index.stat().st_mtime, about))
    with contextlib.suppress(OSError):
        settings = preferences.folder() / "last.toml"  # as versions without projects left them
        found.append(Leftover(settings, settings.stat().st_mtime, "Settings"))
    return sorted(found, key=lambda leftover: -leftover.time)


def _is_in_use(folder: Path) -> bool:
    pid, started, _ = folder.name.split("-")
    try:
        process = psutil.Process(int(pid))
        is_same = abs(process.create_time() - float(started)) < _CLOCK_SLACK
        return is_same and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
