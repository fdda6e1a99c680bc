"""The TrackGen Workbench. Run it with `python -m workbench`, or call `spy` in a training loop."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workbench._spy.link import Spy, spy

__all__ = ["Spy", "spy"]


def __getattr__(name: str) -> object:
    """The app has work to start before it imports the library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module("workbench._spy.link"), name)
