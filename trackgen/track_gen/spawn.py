"""Where to put an agent: on the start line, or anywhere else along its course."""

from track_gen._src.runtime.samplers.spawn import Spawner, SpawnPoses

__all__ = ["SpawnPoses", "Spawner"]
