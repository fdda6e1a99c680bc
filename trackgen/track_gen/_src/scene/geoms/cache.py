"""Baked grids on disk, found by what they were baked from.

An entry appears whole or not at all, by a rename, so processes need no lock: two that race write
the same bytes. A digest of its name and content exposes any later damage.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.drafts import draft_in
from track_gen._src.scene.inputs import Floats

_MAGIC = b"track_gen sdf grid 1\n"


def sdf_cache_dir() -> Path:
    """Where baked grids are kept: under `TRACK_GEN_CACHE_DIR`, or the user's cache folder."""
    root = os.environ.get("TRACK_GEN_CACHE_DIR") or platformdirs.user_cache_dir("track_gen")
    return Path(root).expanduser() / "sdf_cache"


def cached_grid(recipe: bytes, shape: tuple[int, ...], bake: Callable[[], Floats]) -> Floats:
    """The grid for `recipe`, which must hold everything that `bake` depends on."""
    key = hashlib.sha256(_MAGIC + recipe)
    path = sdf_cache_dir() / f"{key.hexdigest()}.grid"

    def header(payload: bytes) -> bytes:
        return _MAGIC + hashlib.sha256(key.digest() + payload).digest()

    with contextlib.suppress(OSError):
        content, start = path.read_bytes(), len(_MAGIC) + key.digest_size
        if content[:start] == header(content[start:]):
            return np.frombuffer(content, "<f4", offset=start).reshape(shape).astype(np.float32)
    values = bake()
    payload = values.astype("<f4").tobytes()
    try:
        _publish(path, header(payload) + payload)
    except OSError as error:
        warn_caller(f"the grid will be baked again next time: {error}", UserWarning)
    return values


def _publish(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_in(path.parent) as draft:
        (draft / path.name).write_bytes(content)
        (draft / path.name).replace(path)
