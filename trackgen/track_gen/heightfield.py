"""The height of the road as a grid, for physics engines that want terrain."""

from track_gen._src.runtime.samplers.heightfield import HeightField, HeightFieldBaker

__all__ = ["HeightField", "HeightFieldBaker"]
