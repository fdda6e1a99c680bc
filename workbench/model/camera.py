"""An orbit camera that centres its target between the panels, not on the window."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]

FOV_DEGREES = 24.0  # narrow, so that far tracks are nearly the size of near ones
TOP_DOWN = math.pi / 2
_LOWEST_PITCH = math.radians(3)
_GLIDE_SECONDS = 0.07


class Rect(NamedTuple):
    """Window coordinates, with y down."""

    x: float
    y: float
    width: float
    height: float

    @property
    def centre(self) -> Vector:
        return np.array([self.x + self.width / 2, self.y + self.height / 2])

    def holds(self, pixels: ArrayLike) -> NDArray[np.bool_]:
        pixels = np.asarray(pixels)
        x, y = pixels[..., 0], pixels[..., 1]
        across = (self.x <= x) & (x <= self.x + self.width)
        return np.asarray(across & (self.y <= y) & (y <= self.y + self.height))


@dataclass(frozen=True)
class Pose:
    """At `yaw` 0 the camera looks along +y; `pitch` is how far it looks down, in radians."""

    target: tuple[float, float, float] = (0.0, 0.0, 0.0)
    distance: float = 10.0
    yaw: float = 0.0
    pitch: float = TOP_DOWN

    def axes(self) -> Vector:
        """Rows: right, up and backward."""
        cos, sin = math.cos(self.pitch), math.sin(self.pitch)
        x, y = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[x, y, 0.0], [-sin * y, sin * x, cos], [cos * y, -cos * x, sin]])


class Camera:
    """`pose` is where the camera is, and `goal` where it is gliding to."""

    def __init__(self) -> None:
        self.pose = self.goal = Pose()
        self.window = (1280.0, 720.0)
        self.viewport = Rect(0.0, 0.0, *self.window)
        self.covered = 0.0  # pixels along the viewport's bottom, which framing keeps clear of
        self.covered_above = 0.0  # the same along its top
        self._known: tuple[object, Vector, Vector] | None = None

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.window[1] / 2 / math.tan(math.radians(FOV_DEGREES) / 2)

    @property
    def pixels_per_unit(self) -> float:
        """At the target."""
        return self.focal_length / self.pose.distance

    def eye(self) -> Vector:
        return self._projection()[0].copy()

    def view_matrix(self) -> Vector:
        matrix = np.eye(4)
        matrix[:3, :3] = self.pose.axes()
        matrix[:3, 3] = -self.pose.axes() @ self.eye()
        return matrix

    def project(self, points: ArrayLike) -> Vector:
        """World points `[..., 3]` to pixels `[..., 2]`; NaN behind the camera."""
        eye, matrix = self._projection()
        scaled = (np.asarray(points) - eye) @ matrix
        depth = scaled[..., 2:]
        return np.asarray(scaled[..., :2] / np.where(depth > 0, depth, np.nan))

    def point_under(self, pixel: ArrayLike, height: float = 0.0) -> Vector | None:
        """Where the ray through `pixel` meets the level plane at `height`, if it does."""
        x, y = (np.asarray(pixel) - np.divide(self.window, 2)) / self.focal_length
        eye, ray = self.eye(), np.array([x, -y, -1.0]) @ self.pose.axes()
        if ray[2] * (height - eye[2]) <= 0:
            return None
        return np.asarray(eye + ray * (height - eye[2]) / ray[2])

    def frame(self, low: ArrayLike, high: ArrayLike, fill: float = 0.94) -> None:
        """Glides to where the box takes up `fill` of the viewport, from the present direction."""
        corners = np.array(list(itertools.product(*np.stack([low, high], 1))), np.float64)
        axes, sight = self.goal.axes(), self._sight()
        local = corners @ axes.T
        # Each side of the viewport is a plane through the eye. Push each against the box.
        half = fill * np.array(self._clear[2:]) / 2 / self.focal_length
        upper, lower = -sight[:2] + half, -sight[:2] - half
        far = (local[:, :2] + upper * local[:, 2:]).max(0)
        near = (local[:, :2] + lower * local[:, 2:]).min(0)
        eye_z = float(((far - near) / (2 * half)).max())
        eye = np.array([*((far + near) / 2 + sight[:2] * eye_z), eye_z])
        distance = max(eye_z - float(local[:, 2].mean()), 1e-9)
        target = (eye - distance * sight) @ axes
        self.goal = replace(self.goal, target=tuple(target), distance=distance)

    def turn_to(self, yaw: float, pitch: float) -> None:
        yaw += round((self.pose.yaw - yaw) / math.tau) * math.tau  # the short way round
        self.goal = replace(self.goal, yaw=yaw, pitch=pitch)

    def orbit(self, dx: float, dy: float) -> None:
        speed = 4.0 / self.window[1]
        pitch = min(max(self.pose.pitch + dy * speed, _LOWEST_PITCH), TOP_DOWN)
        self.pose = self.goal = replace(self.pose, yaw=self.pose.yaw - dx * speed, pitch=pitch)

    def pan(self, dx: float, dy: float) -> None:
        """Slides over the ground, which follows the pointer."""
        right = self.pose.axes()[0]
        ahead = np.array([-right[1], right[0], 0.0]) / max(math.sin(self.pose.pitch), 0.3)
        target = self.pose.target + (ahead * dy - right * dx) / self.pixels_per_unit
        self.pose = self.goal = replace(self.pose, target=tuple(target))

    def zoom(self, factor: float, pixel: ArrayLike, limits: tuple[float, float]) -> None:
        """Multiplies the distance by `factor`, keeping the ground under `pixel` in its place."""
        distance = min(max(self.goal.distance * factor, limits[0]), limits[1])
        target = np.array(self.goal.target)
        anchor = self.point_under(pixel, target[2])
        if anchor is not None:
            target = anchor + (target - anchor) * distance / self.goal.distance
        self.goal = replace(self.goal, target=tuple(target), distance=distance)

    def glide(self, seconds: float) -> None:
        """Moves `pose` towards `goal`; all the way if `seconds` is infinite."""
        pose, goal = self.pose, self.goal
        rest = math.exp(-seconds / _GLIDE_SECONDS)
        offset = rest * np.subtract(pose.target, goal.target)
        longer, yaw, pitch = rest * np.subtract(
            (pose.distance, pose.yaw, pose.pitch), (goal.distance, goal.yaw, goal.pitch)
        )
        if np.abs([*offset / goal.distance, longer / goal.distance, yaw, pitch]).max() < 1e-3:
            self.pose = goal
        else:
            target = tuple(goal.target + offset)
            self.pose = Pose(target, goal.distance + longer, goal.yaw + yaw, goal.pitch + pitch)

    @property
    def _clear(self) -> Rect:
        x, y, width, height = self.viewport
        y, height = y + self.covered_above, height - self.covered_above
        return Rect(x, y, width, max(height - self.covered, 0.6 * height))

    def _projection(self) -> tuple[Vector, Vector]:
        """The eye, and what takes an offset from it to (x, y, 1) in pixels, times its depth."""
        state = self.pose, self.window, self.viewport, self.covered, self.covered_above
        if self._known is None or self._known[0] != state:  # a frame projects dozens of times
            axes, focal, (width, height) = self.pose.axes(), self.focal_length, self.window
            lens = np.array([[focal, 0, 0], [0, -focal, 0], [-width / 2, -height / 2, -1]])
            eye = self.pose.target + self.pose.distance * self._sight() @ axes
            self._known = state, eye, axes.T @ lens
        return self._known[1:]

    def _sight(self) -> Vector:
        """From target to eye in camera axes, per unit distance; it leans as the viewport does."""
        x, y = (self._clear.centre - np.divide(self.window, 2)) / self.focal_length
        return np.array([-x, y, 1.0])
