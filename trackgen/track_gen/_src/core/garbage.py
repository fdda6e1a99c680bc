"""Keeping the garbage collector out of the way while kernels are imported and compiled."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """Pause the garbage collector, which would search the kernels' syntax trees again and again."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # makes all objects old at once, which saves two searches
            gc.freeze()
            gc.unfreeze()
        gc.enable()
