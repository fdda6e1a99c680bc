"""The openings that an agent has to pass in order: gates, or cross-sections of a road."""

from track_gen._src.runtime.samplers.checkpoints import CheckpointSampler, CheckpointSet

__all__ = ["CheckpointSampler", "CheckpointSet"]
