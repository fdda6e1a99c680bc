"""What generators produce: batches of flat Warp arrays."""

from track_gen._src.core.results.batch import Layout
from track_gen._src.core.results.courses import Centerline, GateSequence, Track
from track_gen._src.core.results.reasons import Reason
from track_gen._src.core.results.sources import (
    HasBand,
    HasCenterline,
    HasCheckpoints,
    HasGateFrames,
    HasGates,
    HasGeneration,
    HasValid,
    check_source,
)

__all__ = [
    "Centerline",
    "GateSequence",
    "HasBand",
    "HasCenterline",
    "HasCheckpoints",
    "HasGateFrames",
    "HasGates",
    "HasGeneration",
    "HasValid",
    "Layout",
    "Reason",
    "Track",
    "check_source",
]
