"""Files appear together when all are written, or not at all."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from track_gen._src.core.drafts import LOCK, draft_in
from track_gen._src.io.errors import FileError
from track_gen._src.io.inputs import Inputs

MANIFEST = "manifest.json"
"""It is moved last, so that a folder that has it is complete."""


class Staging:
    """A hidden folder inside the destination, so that each move is one rename."""

    def __init__(self, folder: Path, draft: Path, force: bool, inputs: Inputs) -> None:
        self._folder, self.draft, self._force = folder, draft, force
        self._inputs = inputs

    def claim(self, names: Iterable[str]) -> None:
        """Refuses what is in the way."""
        for name in names:
            target = self._folder / name
            if target.is_dir() or (target.exists() and not target.is_file()):
                raise FileError(f"cannot write {target}: it is a folder or a device, not a file")
            if os.path.lexists(target.parent) and not target.parent.is_dir():
                raise FileError(f"cannot write in {target.parent}: it is not a folder")
            self._inputs.protect(target)
            if os.path.lexists(target) and not self._force:
                raise FileError(f"{target} exists: pass --force (force=True) to replace it")

    def write(self, files: Mapping[str, bytes]) -> None:
        self.claim(files)
        for name, data in files.items():
            path = self.draft / name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data)

    def _publish(self) -> None:
        for parent, _, names in os.walk(self.draft):  # files may have appeared since their claim
            self.claim(str(Path(parent, name).relative_to(self.draft)) for name in names)
        # A folder that is read while it is emptied may skip entries, hence the outer loop.
        while self._move_all(self.draft, self._folder):
            pass
        if (self.draft / MANIFEST).exists():
            (self.draft / MANIFEST).replace(self._folder / MANIFEST)

    def _move_all(self, source: Path, folder: Path) -> int:
        moved = 0
        with os.scandir(source) as entries:
            for entry in entries:
                path, target = Path(entry.path), folder / entry.name
                if entry.name in (MANIFEST, LOCK):
                    continue
                if entry.is_dir() and target.is_dir():
                    while self._move_all(path, target):
                        pass
                    path.rmdir()
                else:
                    path.replace(target)
                moved += 1
        return moved


@contextmanager
def staged(folder: Path, force: bool, inputs: Inputs) -> Iterator[Staging]:
    """Makes `folder` if need be, and removes it again if nothing comes of it."""
    made: list[Path] = []
    try:
        made = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
        if not made and not folder.is_dir():
            raise FileError(f"cannot write in {folder}: it is not a folder")
        folder.mkdir(parents=True, exist_ok=True)
        with draft_in(folder) as draft:
            yield (staging := Staging(folder, draft, force, inputs))
            staging._publish()
    except BaseException as error:
        for path in made:
            with suppress(OSError):
                path.rmdir()
        if isinstance(error, OSError):
            raise FileError(f"cannot write in {folder}: {error.strerror or error}") from None
        raise
