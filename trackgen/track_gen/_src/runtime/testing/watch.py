"""Notices what a hot method must not do, while it runs."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

import warp as wp

from track_gen._src.core.execution.context import in_scope
from track_gen._src.core.warp_internals import ALLOCATING_METHODS, is_loaded

_READS = ("numpy", "list", "cptr")
_WAITS = ("synchronize", "synchronize_device", "synchronize_stream", "synchronize_event")
_watching = threading.Lock()


@contextlib.contextmanager
def watching(report: Callable[[str], None]) -> Iterator[None]:
    """Call `report` for each offence by this thread. The calls still go through."""
    thread = threading.get_ident()

    @contextlib.contextmanager
    def spy(owner: Any, name: str, offence: str, applies: Any = None) -> Iterator[None]:
        original = getattr(owner, name)

        def watched(*args: Any, **options: Any) -> Any:
            if threading.get_ident() == thread and (applies is None or applies(*args, **options)):
                report(offence)
            return original(*args, **options)

        setattr(owner, name, watched)
        try:
            yield
        finally:
            setattr(owner, name, original)

    def is_stray(*args: Any, **options: Any) -> bool:
        return not ("stream" in options or options.get("record_cmd") or in_scope())

    def is_new(module: Any, device: Any, *args: Any, **options: Any) -> bool:
        return not is_loaded(module, wp.get_device(device))

    with _watching, contextlib.ExitStack() as spies:
        for name in ALLOCATING_METHODS:
            spies.enter_context(spy(wp.array, name, "allocates an array"))
        for name in _READS:
            spies.enter_context(spy(wp.array, name, f"reads an array back, with {name}()"))
        for name in _WAITS:
            spies.enter_context(spy(wp, name, f"waits for the device, with wp.{name}()"))
        spies.enter_context(spy(wp, "launch", "calls wp.launch instead of ctx.launch", is_stray))
        spies.enter_context(
            spy(wp.Module, "load", "launches a kernel that attach did not load", is_new)
        )
        yield
