"""Where each pixel looks."""

import numpy as np
import warp as wp
from numpy.typing import NDArray


def pinhole_rays(width: int, height: int, focal: float) -> NDArray[np.float32]:
    """`[height, width, 3]` unit vectors through the pixels' centres. `focal` is in pixels."""
    left, up = np.meshgrid((width - 1) / 2 - np.arange(width), (height - 1) / 2 - np.arange(height))
    rays = np.stack([np.full_like(left, focal), left, up], -1)
    return np.asarray(rays / np.linalg.norm(rays, axis=-1, keepdims=True), np.float32)


@wp.struct
class Projection:
    width: int
    height: int
    focal: float
    """In pixels."""
