"""Batched race tracks and gate courses on NVIDIA Warp."""

from track_gen import (
    checkpoints,
    collision,
    course,
    heightfield,
    interop,
    localize,
    progress,
    props,
    results,
    spawn,
    testing,
    tools,
)
from track_gen._version import __version__
from track_gen.exec._context import set_capturing
from track_gen.knobs import ConfigWarning
from track_gen.pipeline._configs import GateGenConfig, TrackGenConfig
from track_gen.pipeline._facades import GateGenerator, TrackGenerator
from track_gen.pipeline._program import LowYieldWarning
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
from track_gen.seeds._rng import PerEnvSeededRNG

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
    "results",
    "set_capturing",
    "spawn",
    "testing",
    "tools",
]


def __getattr__(name: str) -> object:
    """``track_gen.io`` loads on first use: a training loop need not import file libraries."""
    if name == "io":
        return __import__("track_gen.io", fromlist=["*"])
    raise AttributeError(f"module 'track_gen' has no attribute {name!r}")
