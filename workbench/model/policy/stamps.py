"""Telling when a policy's files have changed, and when they are whole again."""

import time
from collections.abc import Iterable
from pathlib import Path

Stamps = dict[str, tuple[int, int] | None]
"""The time and size of each file, or None while it is missing."""

QUIET_SECONDS = 0.5


def stamps_of(paths: Iterable[str]) -> Stamps:
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> tuple[int, int] | None:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size


class Watch:
    """A file that is still growing does not count as changed yet."""

    def __init__(self) -> None:
        self._seen: Stamps = {}
        self._looked = time.monotonic()

    def has_changed(self, known: Stamps) -> bool:
        if time.monotonic() - self._looked < QUIET_SECONDS:
            return False
        before, self._seen, self._looked = self._seen, stamps_of(known), time.monotonic()
        return self._seen != known and self._seen == before
