"""How far each env's agent has come: checkpoints, laps and distance."""

from track_gen._src.runtime.progress.events import ProgressEvents
from track_gen._src.runtime.progress.tracker import ProgressTracker

__all__ = ["ProgressEvents", "ProgressTracker"]
