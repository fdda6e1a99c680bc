"""Batched race tracks and gate courses on NVIDIA Warp."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from track_gen._src.core.garbage import without_collections

if TYPE_CHECKING:
    from track_gen import (
        checkpoints,
        collision,
        course,
        heightfield,
        interop,
        localize,
        progress,
        props,
        raceline,
        results,
        spawn,
        testing,
        tools,
    )

with without_collections():
    from track_gen._src.core.execution.context import set_capturing
    from track_gen._src.core.seeds.rng import PerEnvSeededRNG
    from track_gen._src.core.version import __version__
    from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
    from track_gen._src.generate.pipeline.facades import GateGenerator, TrackGenerator
    from track_gen._src.generate.pipeline.running.program import LowYieldWarning
    from track_gen.knobs import ConfigWarning
    from track_gen.results import (
        GateSequence,
        HasBand,
        HasCenterline,
        HasCheckpoints,
        HasGateFrames,
        HasGates,
        HasGeneration,
        HasValid,
        Layout,
        Track,
    )

__all__ = [
    "ConfigWarning",
    "GateGenConfig",
    "GateGenerator",
    "GateSequence",
    "HasBand",
    "HasCenterline",
    "HasCheckpoints",
    "HasGateFrames",
    "HasGates",
    "HasGeneration",
    "HasValid",
    "Layout",
    "LowYieldWarning",
    "PerEnvSeededRNG",
    "Track",
    "TrackGenConfig",
    "TrackGenerator",
    "__version__",
    "checkpoints",
    "collision",
    "course",
    "heightfield",
    "interop",
    "localize",
    "progress",
    "props",
    "raceline",
    "results",
    "set_capturing",
    "spawn",
    "testing",
    "tools",
]


def __getattr__(name: str) -> object:
    """Modules load on first use: Warp parses each kernel as it is imported."""
    if name.isidentifier() and name[0] != "_" and find_spec(f"{__name__}.{name}"):
        with without_collections():
            return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
