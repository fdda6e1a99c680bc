"""What generators produce: batches of flat Warp arrays."""

from track_gen.results._batch import Layout
from track_gen.results._courses import Centerline, GateSequence, Track
from track_gen.results._reasons import Reason

__all__ = ["Centerline", "GateSequence", "Layout", "Reason", "Track"]
