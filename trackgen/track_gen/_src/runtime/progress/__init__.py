"""Checkpoints, laps and distance."""
