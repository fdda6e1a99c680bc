"""Hidden drafts beside their destination, which a killed run does not leave for good.

A draft's writer holds a lock, which the system frees however the process ends. So whoever next
writes in that folder can tell the drafts of dead runs from those of live ones, and removes them.
"""

import re
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LOCK = ".trackgen-lock"
"""The one file in a draft that is not the writer's."""
_OURS = re.compile(r"\.trackgen-\w{8,32}\.tmp", re.ASCII)
_SECONDS_TO_LOCK = 60


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A new hidden folder, with the permissions that are usual in `folder`. It goes afterwards."""
    from filelock import FileLock  # slow to import

    with suppress(OSError):  # a folder may be open for writing alone
        for other in list(folder.glob(".trackgen-*")):
            with suppress(OSError):  # which includes the Timeout of a lock that is held
                if _has_begun(other):
                    with FileLock(other / LOCK, timeout=0):
                        pass  # and let go: Windows removes no file that is open
                    shutil.rmtree(other)
    draft = folder / f".trackgen-{uuid.uuid4().hex}.tmp"
    draft.mkdir()
    try:
        with FileLock(draft / LOCK):
            yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _has_begun(path: Path) -> bool:
    """Whether it is a draft whose writer has had the time to lock it."""
    if not _OURS.fullmatch(path.name) or path.is_symlink():
        return False
    is_old = time.time() - path.stat().st_mtime > _SECONDS_TO_LOCK
    return any(entry.name != LOCK for entry in path.iterdir()) or is_old
