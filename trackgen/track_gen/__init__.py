"""Batched race tracks and gate courses on NVIDIA Warp."""

from track_gen._version import __version__
from track_gen.knobs import ConfigWarning
from track_gen.pipeline._configs import GateGenConfig, TrackGenConfig
from track_gen.pipeline._facades import GateGenerator, TrackGenerator
from track_gen.pipeline._program import LowYieldWarning
from track_gen.results import GateSequence, Layout, Track
from track_gen.seeds._rng import PerEnvSeededRNG

__all__ = [
    "ConfigWarning",
    "GateGenConfig",
    "GateGenerator",
    "GateSequence",
    "Layout",
    "LowYieldWarning",
    "PerEnvSeededRNG",
    "Track",
    "TrackGenConfig",
    "TrackGenerator",
    "__version__",
]
