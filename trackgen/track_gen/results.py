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
from track_gen._src.geometry.road import RUN_OFF

__all__ = [
    "RUN_OFF",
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
