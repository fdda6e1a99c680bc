"""Hidden drafts beside their destination, which outlive no process that wrote them for long.

A draft's writer holds a lock, which the system frees however the process ends. So whoever next
writes in that folder can tell the drafts of dead runs from those of live ones, and removes them.
"""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_OURS = re.compile(r"\.trackgen-\w{8,32}\.(tmp|lock)", re.ASCII)


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A free name for a file or a folder. Whatever is still there afterwards is removed.

    The caller makes it in the ordinary way, so it gets the permissions that are usual in `folder`.
    """
    from filelock import FileLock  # slow to import

    folder.stat()  # or the lock would make it
    with suppress(OSError):  # a folder may be open for writing alone
        found = {
            p.with_suffix(".tmp") for p in folder.glob(".trackgen-*") if _OURS.fullmatch(p.name)
        }
        for other in found:
            with suppress(OSError):  # which includes the Timeout of a lock that is held
                with FileLock(other.with_suffix(".lock"), timeout=0):
                    _remove(other)
                other.with_suffix(".lock").unlink()
    draft = folder / f".trackgen-{uuid.uuid4().hex}.tmp"
    try:
        with FileLock(draft.with_suffix(".lock")):
            try:
                yield draft
            finally:
                _remove(draft)
    finally:
        _remove(draft.with_suffix(".lock"))


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.unlink()
