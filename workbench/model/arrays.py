"""Geometry is kept in 32 bits, as the library and the GPU have it."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]


def floats(values: ArrayLike) -> NDArray[np.float32]:
    return np.array(values, np.float32)


def on_cpu(values: ArrayLike, dtype: Any = wp.float32) -> Any:
    """A flat Warp array of `dtype`, to hand to the library."""
    rows = floats(values).reshape(-1, wp.types.type_size(dtype))
    return wp.array(rows, dtype=dtype, device="cpu").flatten()


def unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30))


def rotations(quaternions: Floats) -> Floats:
    """Rows forward, left and up, from xyzw quaternions of any length."""
    x, y, z, w = np.moveaxis(unit(np.nan_to_num(quaternions, posinf=0, neginf=0)), -1, 0)
    rows = [
        [1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w)],
        [2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w)],
        [2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y)],
    ]
    return np.moveaxis(floats(rows), (0, 1), (-2, -1))
