"""Choosing a file."""

import itertools
import os
from pathlib import Path


def unused_path(stem: str, suffix: str) -> Path:
    """A name in the working folder that overwrites nothing."""
    names = (Path(f"{stem}{f'-{n}' * (n > 1)}{suffix}") for n in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


class Browser:
    """A folder's listing and a typed `name`, which may be a whole path."""

    def __init__(self, start: Path, suffixes: tuple[str, ...], *, saving: bool) -> None:
        self.suffixes, self.saving = suffixes, saving
        self.name = start.name if saving else ""
        self.folder = start.absolute().parent
        self.folders: list[str] = []
        self.files: list[str] = []
        self.message = ""
        self._warned_about: Path | None = None
        self.enter(self.folder)

    @property
    def would_replace(self) -> bool:
        """Whether the user has been told that the named file exists."""
        return self._warned_about == self._named()

    def enter(self, folder: Path) -> None:
        try:
            with os.scandir(folder) as entries:
                shown = [e for e in entries if not e.name.startswith(".") and e.name.isprintable()]
        except OSError as error:
            self.message = f"cannot list {folder}: {error.strerror}"
            return
        shown.sort(key=lambda entry: entry.name.lower())
        self.folder, self.message = Path(os.path.normpath(folder)), ""
        self.folders = [entry.name for entry in shown if _is_folder(Path(entry.path))]
        self.files = [
            entry.name
            for entry in shown
            if entry.name.lower().endswith(self.suffixes) and entry.name not in self.folders
        ]

    def choose(self) -> Path | None:
        """The named file; or None, having entered a folder or set `message`."""
        if not self.name.strip():
            self.message = "Type a file name."
        elif _is_folder(self._typed()):
            self.enter(self._typed())
            self.name = ""
        elif self.saving and os.path.lexists(self._named()) and not self.would_replace:
            self._warned_about = self._named()
            self.message = f"{self._named().name} already exists. Replace it?"
        elif not self.saving or self._has_folder(self._named().parent):
            return self._named()
        return None

    def _has_folder(self, folder: Path) -> bool:
        """One that is missing is made when the user confirms."""
        if os.path.lexists(folder):
            return True
        if self._warned_about != folder:
            self._warned_about = folder
            self.message = f"There is no folder {folder}. Save again to make it."
            return False
        try:
            folder.mkdir(parents=True)
        except (OSError, ValueError) as error:
            self.message = f"cannot make {folder}: {getattr(error, 'strerror', error)}"
        return os.path.lexists(folder)

    def _typed(self) -> Path:
        # Path.expanduser raises on a name such as "~draft".
        return self.folder / os.path.expanduser(self.name.strip().strip('"'))  # noqa: PTH111

    def _named(self) -> Path:
        path = self._typed()
        if self.saving and not path.name.lower().endswith(self.suffixes):
            return path.parent / (path.name + self.suffixes[0])
        return path


class FolderBrowser(Browser):
    """Chooses a folder to write in: the one that is named, or else the one that is listed."""

    def enter(self, folder: Path) -> None:
        super().enter(folder)
        self.files = []

    def choose(self) -> Path | None:
        folder = self._named()
        try:
            is_used = any(folder.iterdir())
        except OSError:  # it is new, or writing will say what is wrong
            is_used = False
        if is_used and not self.would_replace:
            self._warned_about = folder
            self.message = f"{folder.name} is not empty. Replace its files of the same names?"
            return None
        return folder


def _is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112  # Path.is_dir raises on a name that is too long
