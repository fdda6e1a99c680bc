"""Constants of the world that vehicles move in."""

GRAVITY = 9.81
"""In m/s², downwards."""
