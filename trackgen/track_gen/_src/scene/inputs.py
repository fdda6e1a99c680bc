"""Checks of the arrays that users give to geoms and queries, on the host or on the device."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

Floats = npt.NDArray[np.float32]
ArrayLike = Any
"""A `wp.array`, or anything that NumPy can read."""

_LARGEST = 1e12


def on_host(name: str, values: ArrayLike, shape: tuple[int, ...], dtype: Any = np.float32) -> Any:
    """A copy as `[n, *shape]`. A single element may come without the leading axis."""
    wanted = f"an array of shape [{', '.join(['n', *map(str, shape)])}]"
    if isinstance(values, wp.array):
        values = values.numpy()
    elif hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"{name} must be {wanted}; got rows of different lengths") from None
    whole = np.issubdtype(dtype, np.integer)
    if array.size and array.dtype.kind not in ("iub" if whole else "iuf"):
        numbers = "integers" if whole else "numbers"
        raise TypeError(f"{name} must be {wanted} of {numbers}; got {values!r:.60}")
    if array.shape in (shape, (0,)):
        array = array.reshape(-1, *shape)
    if array.shape[1:] != shape:
        raise ValueError(f"{name} must be {wanted}; got one of shape {list(array.shape)}")
    if whole:
        require(name, array, np.abs(array.astype(float)) < 2**31, "32-bit integers")
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def require(name: str, values: Any, holds: Any, allowed: str) -> None:
    """Name the first element of `values` of which `holds` is not all true."""
    if not np.all(holds):
        index = int(np.argwhere(~holds)[0][0])
        shown = np.array2string(values[index], precision=4, separator=", ").replace("\n", "")
        raise ValueError(f"{name} must be {allowed}; got {shown} at index {index}")


def fits(array: object, dtype: Any, device: wp.Device) -> bool:
    """Whether a kernel on `device` can read this in place."""
    return (
        isinstance(array, wp.array)
        and array.ndim == 1
        and array.device == device
        and wp.types.types_equal(array.dtype, dtype)
    )


@dataclass(frozen=True)
class Column:
    """One of a geom's per-element arrays."""

    name: str
    dtype: Any = wp.float32
    shape: tuple[int, ...] = ()
    may_be_zero: bool = False

    def checked(self, values: ArrayLike) -> Floats:
        array: Floats = on_host(self.name, values, self.shape)
        require(self.name, array, np.abs(array) <= _LARGEST, f"finite, and within {_LARGEST:g}")
        if self.shape == (4, 4):
            turn = array[:, :3, :3]
            rigid = np.abs(turn @ turn.transpose(0, 2, 1) - np.eye(3)).max((1, 2), initial=0) < 1e-3
            rigid &= np.abs(array[:, 3] - (0, 0, 0, 1)).max(1, initial=0) < 1e-3
            allowed = "rigid, with the translation in the last column and any scale in `scales`"
            require(self.name, array, rigid & (np.linalg.det(turn) > 0), allowed)
        elif self.may_be_zero:
            require(self.name, array, array >= 0, ">= 0")
        else:
            require(self.name, array, array > 0, "> 0")
        return array


POSES = Column("poses", wp.mat44, (4, 4))
SCALES = Column("scales")


def checked_offsets(values: ArrayLike, total: int, what: str) -> npt.NDArray[np.int32]:
    offsets: npt.NDArray[np.int32] = on_host("scene_offsets", values, (), np.int32)
    if len(offsets) < 2 or offsets[0] != 0 or offsets[-1] != total or (np.diff(offsets) < 0).any():
        raise ValueError(
            f"scene_offsets must rise from 0 to the number of {what}, {total}; "
            f"got {np.array2string(offsets, threshold=8, separator=', ')}"
        )
    return offsets


def check_scene_count(offsets: ArrayLike, num_scenes: int) -> None:
    if len(offsets) != num_scenes + 1:
        raise ValueError(
            f"scene_offsets must have num_scenes + 1 = {num_scenes + 1} entries; got {len(offsets)}"
        )
