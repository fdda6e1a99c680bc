"""Geometry is kept in 32 bits, as the library and the GPU have it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]


def floats(values: ArrayLike) -> NDArray[np.float32]:
    return np.array(values, np.float32)
