"""Finding the surface under each pixel."""
