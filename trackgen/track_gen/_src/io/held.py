"""A file that is kept open, and read in pieces for as long as nobody writes to it."""

import os
import sys
import weakref
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from track_gen._src.io.errors import FileError
from track_gen._src.io.lines import Array


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


class HeldFile:
    """To delete it, or to move another file into its place, does no harm."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("rb", buffering=0)
        weakref.finalize(self, self._file.close)
        self._stamp = _stamp(os.fstat(self._file.fileno()))

    def bytes_at(self, start: int, size: int) -> bytes:
        if sys.platform == "win32":
            self._file.seek(start)
            return self._file.read(size)
        return os.pread(self._file.fileno(), size, start)  # forked processes share a position

    def rows(self, start: int, columns: int, spans: Sequence[tuple[int, int]]) -> list[Array]:
        """Of an array of float32 that begins at the byte `start`."""
        size = 4 * columns
        pieces = [self.bytes_at(start + size * a, size * (b - a)) for a, b in spans]
        self.check(os.fstat(self._file.fileno()))  # afterwards, to catch a write meanwhile
        return [np.frombuffer(piece, "<f4").reshape(-1, columns) for piece in pieces]

    def check(self, status: os.stat_result) -> None:
        if _stamp(status) != self._stamp:
            raise FileError(
                f"{self._path}: was changed while an environment was reading its tracks. "
                "Build the environment again"
            )
