"""Batched race tracks and gate courses on NVIDIA Warp."""

from track_gen._version import __version__
from track_gen.results import GateSequence, Layout, Track
from track_gen.seeds._rng import PerEnvSeededRNG

__all__ = ["GateSequence", "Layout", "PerEnvSeededRNG", "Track", "__version__"]
