"""A plane through a distance field, and the part of it that is worth sampling."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from workbench.model.viewing.camera import Camera, Vector

Window = tuple[float, float, float, float]
"""The least and the greatest of a plane's two coordinates: u0, v0, u1, v1."""


class Plane(NamedTuple):
    origin: Vector
    axes: Vector
    """Rows: u, v and the normal."""

    @classmethod
    def through(cls, origin: Vector, tilt: float, heading: float) -> "Plane":
        """In degrees. At a `tilt` of 90 it stands upright and faces along `heading`."""
        lean, turn = math.radians(tilt), math.radians(heading)
        ahead = np.array([math.cos(turn), math.sin(turn), 0.0])
        normal = math.sin(lean) * ahead + (0, 0, math.cos(lean))
        u = np.array([-ahead[1], ahead[0], 0.0])
        return cls(origin, np.stack([u, np.cross(normal, u), normal]))

    def window_over(self, low: Vector, high: Vector) -> Window:
        """Round a box."""
        corners = np.array(list(itertools.product(*np.stack([low, high], 1))))
        return _round((corners - self.origin) @ self.axes[:2].T)

    def seen_part(self, window: Window, camera: Camera, offset: Vector) -> Window | None:
        """What the viewport shows of `window`, when the plane is drawn moved by `offset`."""
        view, origin = camera.viewport, self.origin + offset
        pixels = np.add(view[:2], np.multiply(view[2:], [(0, 0), (1, 0), (0, 1), (1, 1)]))
        met = [camera.point_on(pixel, origin, self.axes[2]) for pixel in pixels]
        if any(point is None for point in met):  # the horizon is in view
            return window
        seen = _round((np.array(met) - origin) @ self.axes[:2].T)
        part = _round(np.clip(np.reshape(seen, (2, 2)), window[:2], window[2:]))
        return part if part[0] < part[2] and part[1] < part[3] else None

    def corners(self, window: Window) -> Vector:
        u0, v0, u1, v1 = window
        return np.asarray(self.origin + [(u0, v0), (u1, v0), (u1, v1), (u0, v1)] @ self.axes[:2])

    def samples(self, window: Window, count: int) -> Vector:
        """``[rows, columns, 3]``: the centres of about `count` square cells, with v rising."""
        u0, v0, u1, v1 = window
        cell = math.sqrt((u1 - u0) * (v1 - v0) / count)
        lines = []
        for low, high in ((u0, u1), (v0, v1)):
            cells = min(max(round((high - low) / cell), 2), 1024)
            lines.append(low + (high - low) * (np.arange(cells) + 0.5) / cells)
        return np.asarray(self.origin + np.stack(np.meshgrid(*lines), -1) @ self.axes[:2])


def contour_step(window: Window) -> float:
    """A round distance, of which some tens fit across the window."""
    most = max(window[2] - window[0], window[3] - window[1]) / 36
    decade = 10.0 ** math.floor(math.log10(most))
    return max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= most)


def _round(points: Vector) -> Window:
    (u0, v0), (u1, v1) = points.min(0).tolist(), points.max(0).tolist()
    return u0, v0, u1, v1
