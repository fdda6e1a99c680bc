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
    rows = floats(values).reshape(-1, *getattr(dtype, "_shape_", ()))
    return wp.array(rows, dtype=dtype, device="cpu")
