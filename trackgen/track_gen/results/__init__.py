"""What generators produce: batches of flat Warp arrays."""

from track_gen.results._batch import Layout
from track_gen.results._courses import Centerline, GateSequence, Track
from track_gen.results._reasons import Reason
from track_gen.results._sources import (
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
