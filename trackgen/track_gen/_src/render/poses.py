"""Camera poses on the host. Ours look along x with z up, and OpenCV's along z with y down."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.scene.inputs import ArrayLike, on_host, require

Reals = NDArray[np.float64]

OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])
"""Its columns are OpenCV's right, down and forward, in our forward, left and up."""


def look_at(positions: ArrayLike, targets: ArrayLike, up: ArrayLike = (0, 0, 1)) -> Reals:
    """The `[n, 4]` xyzw orientations of cameras at `positions` that face `targets`.

    Each argument is `[n, 3]`, or `[3]` for all. The top of the picture is towards `up`. A camera
    that looks straight along `up` has the world's y to its left, or else its x.
    """
    starts, ends, ups = _alike(
        **{
            name: finite_rows(name, values, 3)
            for name, values in {"positions": positions, "targets": targets, "up": up}.items()
        }
    )
    require("targets", ends, (ends != starts).any(1), "apart from their positions")
    require("up", ups, ups.any(1), "a direction")
    ahead = _unit(ends - starts)
    left = np.cross(_unit(ups), ahead)
    for axis in np.eye(3)[[1, 0]]:
        spare = axis - ahead * (ahead @ axis)[:, None]
        left = np.where(np.linalg.norm(left, axis=1, keepdims=True) < 1e-9, spare, left)
    left = _unit(left)
    return _quaternions(np.stack([ahead, left, np.cross(ahead, left)], -1))


def to_extrinsics(positions: ArrayLike, orientations: ArrayLike) -> Reals:
    """`[n, 4, 4]`: OpenCV's `[R | t]`, which takes the world's points into each camera's axes."""
    from scipy.spatial.transform import Rotation

    places, turns = _alike(
        positions=finite_rows("positions", positions, 3), orientations=unit_rows(orientations)
    )
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, :3] = (Rotation.from_quat(np.array(turns)).as_matrix() @ OPTICAL).mT
    matrices[:, :3, 3:] = -matrices[:, :3, :3] @ places[..., None]
    return matrices + 0.0


def from_extrinsics(extrinsics: ArrayLike) -> tuple[Reals, Reals]:
    """The `[n, 3]` positions and `[n, 4]` xyzw orientations of OpenCV's `[n, 4, 4]` matrices."""
    matrices = on_host("extrinsics", extrinsics, (4, 4), np.float64)
    require("extrinsics", matrices, np.isfinite(matrices), "finite")
    turns = matrices[:, :3, :3].mT
    rigid = np.abs(turns @ turns.mT - np.eye(3)).max((1, 2), initial=0) < 1e-3
    rigid &= (np.linalg.det(turns) > 0) & (np.abs(matrices[:, 3, :3]).max(1, initial=0) < 1e-3)
    require("extrinsics", matrices, rigid, "rigid, with the translation in the last column")
    return -(turns @ matrices[:, :3, 3:])[..., 0], _quaternions(turns @ OPTICAL.T)


def finite_rows(name: str, values: ArrayLike, size: int) -> Reals:
    rows: Reals = on_host(name, values, (size,), np.float64)
    require(name, rows, np.abs(rows) <= 1e12, "finite, and within 1e+12")
    return rows


def unit_rows(orientations: ArrayLike) -> Reals:
    rows = finite_rows("orientations", orientations, 4)
    is_unit = np.abs(np.linalg.norm(rows, axis=1) - 1) < 1e-2
    require("orientations", rows, is_unit, "unit quaternions, in the order xyzw")
    return _unit(rows)


def _alike(**arrays: Reals) -> list[Reals]:
    counts = {name: len(array) for name, array in arrays.items()}
    if len(set(counts.values()) - {1}) > 1:
        raise ValueError(f"{', '.join(arrays)} must have as many rows, or one; got {counts}")
    return [np.broadcast_to(a, (max(counts.values()), a.shape[1])) for a in arrays.values()]


def _unit(rows: Any) -> Reals:
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def _quaternions(matrices: Any) -> Reals:
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_matrix(matrices).as_quat(canonical=True))
