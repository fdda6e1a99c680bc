"""Where each pixel looks."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import Knob
from track_gen._src.render.distortion import Distortion
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.inputs import ArrayLike

Reals = NDArray[np.float64]

_COEFFICIENTS = {
    "pinhole": ((0, 4, 5, 8, 12, 14), "4, 5 or 8 numbers, k1 k2 p1 p2 [k3 [k4 k5 k6]],"),
    "fisheye": ((0, 4), "4 numbers, k1 k2 k3 k4,"),
}
_LARGEST = 1e9


@dataclass(frozen=True, init=False)
class Lens:
    """A calibration in OpenCV's convention. The centre of the top left pixel is at (0, 0).

    Args:
        intrinsics: The matrix `[[fx, 0, cx], [0, fy, cy], [0, 0, 1]]`, in pixels.
        distortion: OpenCV's coefficients. A pinhole takes `k1 k2 p1 p2 [k3 [k4 k5 k6]]`, and a
            fisheye `k1 k2 k3 k4`.
        model: `"pinhole"`, as in `cv2.calibrateCamera`, or `"fisheye"`, the equidistant model of
            `cv2.fisheye`. A fisheye can see behind itself, so its depth is the distance along the
            ray. A pinhole's is the distance along the axis.
    """

    width: int
    """In pixels."""
    height: int
    """In pixels."""
    focal: tuple[float, float]
    """`fx` and `fy`, in pixels."""
    center: tuple[float, float]
    """`cx` and `cy`: the column and the row that the axis goes through."""
    distortion: tuple[float, ...]
    """The coefficients, of which there are at least four."""
    model: str
    """`"pinhole"` or `"fisheye"`."""

    def __init__(
        self,
        width: int,
        height: int,
        intrinsics: ArrayLike,
        distortion: ArrayLike = (),
        model: str = "pinhole",
    ) -> None:
        (fx, _, cx), (_, fy, cy), _ = _checked_matrix(intrinsics).tolist()
        vars(self).update(
            width=check_count("width", width),
            height=check_count("height", height),
            focal=(fx, fy),
            center=(cx, cy),
            distortion=_checked_coefficients(distortion, model),
            model=model,
        )
        off = abs((cx + 0.5) / width - 0.5), abs((cy + 0.5) / height - 0.5)
        if max(off) > 1 or min(off) > 0.45:  # a crop may still bring it to an edge, or past it
            raise ValueError(
                f"intrinsics have their centre at ({cx:g}, {cy:g}), which suits a picture of about "
                f"{2 * cx + 1:.0f} x {2 * cy + 1:.0f}; got the size {width} x {height}. Give the "
                "size that was calibrated, or scale the intrinsics"
            )

    @classmethod
    def from_fov(
        cls, width: int, height: int, fov: float, distortion: ArrayLike = (), model: str = "pinhole"
    ) -> Self:
        """A centred lens with square pixels, that spans `fov` degrees from edge to edge.

        That is from the left edge to the right, with the distortion. A fisheye may span up to 360.
        """
        width, height = check_count("width", width), check_count("height", height)
        bend = Distortion.of(_checked_coefficients(distortion, model), model == "fisheye")
        most: dict[str, Any] = {"high": 360 if bend.fisheye else 180}
        knob = Knob(name="fov", low=0, low_excluded=True, high_excluded=not bend.fisheye, **most)
        half = math.radians(knob.check(fov)) / 2
        edge = half if bend.fisheye else math.tan(half)
        if edge > bend.reach:
            widest = 2 * math.degrees(bend.reach if bend.fisheye else math.atan(bend.reach))
            raise ValueError(
                f"fov must be at most {math.floor(10 * widest) / 10:g}, where this distortion "
                f"folds over; got {fov}"
            )
        left, right = bend.apply(np.array([-edge, edge], complex)).real
        focal = width / (right - left)
        cx = (width - 1) / 2 - focal * (left + right) / 2
        matrix = [[focal, 0, cx], [0, focal, (height - 1) / 2], [0, 0, 1]]
        return cls(width, height, matrix, distortion, model)

    @property
    def intrinsics(self) -> Reals:
        """`[3, 3]`: OpenCV's camera matrix, in pixels."""
        (fx, fy), (cx, cy) = self.focal, self.center
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])

    @property
    def fov(self) -> float:
        """The degrees that it sees from the left edge to the right, in the row of its axis."""
        ends, _ = self._rays(np.array([[x - 0.5, self.center[1]] for x in (0, self.width)]))
        left, right = np.arctan2(np.copysign(np.hypot(*ends.T[:2]), ends[:, 0]), ends[:, 2])
        return round(math.degrees(right - left), 6)

    def resized(self, width: int, height: int) -> Self:
        """The lens of the same picture, scaled to another size."""
        x, y = check_count("width", width) / self.width, check_count("height", height) / self.height
        scale = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return type(self)(width, height, scale @ self.intrinsics, self.distortion, self.model)

    def project(self, points: ArrayLike, extrinsics: ArrayLike = None) -> Reals:
        """The column and row, `[..., 2]`, at which each of `[..., 3]` points is drawn.

        The points are in OpenCV's camera axes (x right, y down, z ahead), or in the world's if you
        give one view's `[4, 4]` `extrinsics`. A point that the lens cannot draw gives NaN: one
        behind a pinhole, or past the angle where the distortion folds over.
        """
        points = _rows("points", points, 3)
        if extrinsics is not None:
            matrix = _checked_extrinsics(extrinsics)
            points = points @ matrix[:3, :3].T + matrix[:3, 3]
        with np.errstate(all="ignore"):
            side, ahead = points[..., 0] + 1j * points[..., 1], points[..., 2]
            if self._bend.fisheye:
                z = np.arctan2(np.abs(side), ahead) * np.exp(1j * np.angle(side))
                z = np.where(points.any(-1), z, np.nan)
            else:
                z = side / np.where(ahead > 0, ahead, np.nan)
            w = self._bend.apply(z)
        pixels = np.stack([w.real, w.imag], -1) * self.focal + self.center
        return np.where(np.isfinite(w)[..., None], pixels, np.nan)

    def unproject(
        self, pixels: ArrayLike = None, depth: ArrayLike = 1.0, extrinsics: ArrayLike = None
    ) -> Reals:
        """The points, `[..., 3]`, that `[..., 2]` columns and rows show at `depth`.

        Without `pixels` it takes all `[height, width]` of them, so a depth image gives a point
        cloud. The axes are as in `project`. A pixel that sees nothing gives NaN.
        """
        rays, sees = self._rays(self._grid() if pixels is None else _rows("pixels", pixels, 2))
        depth = _numbers("depth", depth)
        try:
            sees = sees & np.isfinite(depth)
        except ValueError:
            raise ValueError(
                f"depth must be a number, or one for each of the {list(sees.shape)} pixels; "
                f"got shape {list(depth.shape)}"
            ) from None
        rays = rays if self._bend.fisheye else rays / rays[..., 2:]
        points: Reals = rays * np.where(sees, depth, np.nan)[..., None]
        if extrinsics is None:
            return points
        matrix = _checked_extrinsics(extrinsics)
        return np.asarray((points - matrix[:3, 3]) @ matrix[:3, :3])

    @cached_property
    def _bend(self) -> Distortion:
        return Distortion.of(self.distortion, self.model == "fisheye")

    def _grid(self, corners: bool = False) -> Reals:
        columns, rows = (np.arange(n + corners) - corners / 2 for n in (self.width, self.height))
        return np.stack(np.meshgrid(columns, rows), -1)

    def _rays(self, pixels: Reals) -> tuple[Reals, NDArray[np.bool_]]:
        """Unit vectors, and which pixels see. The others get a ray at the image circle's rim."""
        w = (pixels - self.center) / self.focal
        z, sees = self._bend.undo(np.asarray(w[..., 0] + 1j * w[..., 1]))
        size = np.abs(z)
        if self._bend.fisheye:
            side, ahead = z * np.sinc(size / np.pi), np.cos(size)
        else:
            ahead = 1 / np.hypot(1, size)
            side = z * ahead
        return np.stack([side.real, side.imag, ahead], -1), sees


def ray_table(lens: Lens, corners: bool = False) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    """Rays through the pixels' centres or corners, with x ahead and z up, and which of them see."""
    rays, sees = lens._rays(lens._grid(corners))
    return (rays[..., [2, 0, 1]] * (1, -1, -1)).astype(np.float32), sees


def _numbers(name: str, values: ArrayLike) -> Reals:
    values = values.detach().cpu() if hasattr(values, "detach") else values
    try:
        return np.asarray(values.numpy() if hasattr(values, "numpy") else values, np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be an array of numbers; got {values!r:.60}") from None


def _rows(name: str, values: ArrayLike, size: int) -> Reals:
    if (array := _numbers(name, values)).shape[-1:] != (size,):
        raise ValueError(f"{name} must have the shape [..., {size}]; got {list(array.shape)}")
    return array


def _checked_extrinsics(extrinsics: ArrayLike) -> Reals:
    if (matrix := _numbers("extrinsics", extrinsics)).shape not in ((4, 4), (3, 4)):
        raise ValueError(f"extrinsics must be one view's [4, 4] matrix; got {list(matrix.shape)}")
    return matrix


def _checked_matrix(intrinsics: ArrayLike) -> Reals:
    matrix = _numbers("intrinsics", intrinsics)
    matrix = matrix.reshape(3, 3) if matrix.shape == (9,) else matrix  # as ROS lists it
    if not (
        matrix.shape == (3, 3)
        and (np.abs(matrix) < _LARGEST).all()
        and min(matrix[0, 0], matrix[1, 1]) > 1 / _LARGEST
        and [matrix[0, 1], matrix[1, 0], *matrix[2]] == [0, 0, 0, 0, 1]
    ):
        raise ValueError(
            "intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], finite, with fx and fy "
            f"above 0 and no skew; got {matrix.tolist()!r:.200}"
        )
    return matrix


def _checked_coefficients(distortion: ArrayLike, model: str) -> tuple[float, ...]:
    counts, allowed = _COEFFICIENTS[check_choice("model", model, *_COEFFICIENTS)]
    values = _numbers("distortion", () if distortion is None else distortion).ravel()
    if len(values) not in counts or values[8:].any() or not (np.abs(values) < _LARGEST).all():
        raise ValueError(
            f"distortion must be {allowed} for a {model} lens; got {values.tolist()!r:.200}"
        )
    return tuple(values[:8].tolist()) or (0.0,) * 4
