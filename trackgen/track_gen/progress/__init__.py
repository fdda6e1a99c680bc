"""How far each env's agent has come: checkpoints, laps and distance."""

from track_gen.progress._events import ProgressEvents
from track_gen.progress._tracker import ProgressTracker

__all__ = ["ProgressEvents", "ProgressTracker"]
