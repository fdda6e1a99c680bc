"""The files that a piece of work was read from, which its results must not replace."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import parse_yaml
from track_gen._src.io.errors import FileError
from track_gen._src.io.read.maps.picture import about_picture, image_path
from track_gen._src.io.read.recognise import PathLike, files_at


class Inputs:
    """Files or folders as they were given to readers. A map stands for its YAML and its picture."""

    def __init__(self, paths: Iterable[PathLike | None]) -> None:
        self._paths = {Path(path) for path in paths if path is not None}

    def __contains__(self, path: Path) -> bool:
        """By whatever name, link or letter case."""
        return (identity := _identity(path)) is not None and identity in self._identities

    def protect(self, path: Path) -> None:
        """Raise `FileError` if writing `path` would replace one of them."""
        if path in self:
            raise FileError(f"{path} is an input, which writing would replace: choose another name")

    @cached_property
    def _identities(self) -> set[tuple[int, int] | None]:
        files = set(self._paths)
        for path in self._paths:
            with suppress(FileError):
                files.update(files_at(path))
        return {_identity(part) for file in files for part in _parts_of(file)}


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def _parts_of(file: Path) -> list[Path]:
    parts = [file]
    with suppress(Fault):
        parts.append(about := about_picture(file) or file)
        if about.suffix.lower() in (".yaml", ".yml") and "image" in (text := read_text(about)):
            parts.append(image_path(parse_yaml(text).need("image"), about))
    return parts
