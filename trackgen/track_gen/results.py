"""What generators produce: batches of flat Warp arrays."""

from track_gen._src.core.results import (
    Centerline,
    GateSequence,
    HasBand,
    HasCenterline,
    HasCheckpoints,
    HasGateFrames,
    HasGates,
    HasGeneration,
    HasValid,
    Layout,
    Reason,
    Track,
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
