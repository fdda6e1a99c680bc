"""An orbit camera that centres its target between the panels, not on the window."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Vector = NDArray[np.float64]

_FOV_DEGREES = 24.0  # narrow, so that far tracks are nearly the size of near ones
_PITCHES, _PERSPECTIVES = np.radians([27, 44, 65, 90]), (1.9, 1.0, 1.0, 0.25)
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
        x, y = pixels.tolist() if pixels.ndim == 1 else (pixels[..., 0], pixels[..., 1])
        across = (self.x <= x) & (x <= self.x + self.width)
        return np.asarray(across & (self.y <= y) & (y <= self.y + self.height))


@dataclass(frozen=True)
class Pose:
    """At `yaw` 0 the camera looks along +y; `pitch` is how far it looks down, in radians."""

    target: tuple[float, float, float] = (0.0, 0.0, 0.0)
    distance: float = 10.0
    yaw: float = 0.0
    pitch: float = TOP_DOWN

    @property
    def perspective(self) -> float:
        """How wide the lens is, as a multiple of the usual one; 0 is orthographic.

        It is wide near the ground and narrows on the way up, so the view never jumps. The eye
        moves to match: `distance` is its distance with the usual lens, and alone sets the scale.
        """
        if self.pitch >= TOP_DOWN:
            return 0.0
        return float(np.interp(self.pitch, _PITCHES, _PERSPECTIVES))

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
        self._known: tuple[object, Vector, Vector] | None = None
        self._middle: Vector = np.divide(self.window, 2)

    @property
    def pixels_per_unit(self) -> float:
        """At the target."""
        return self.scale_of(self.pose)

    def scale_of(self, pose: Pose) -> float:
        """The pixels to a metre at that pose's target."""
        return self._focal_length / pose.distance

    def scale_at(self, points: ArrayLike) -> Vector:
        """The pixels to a metre at world points `[..., 3]`; NaN behind the camera."""
        return np.asarray(self.pixels_per_unit / self._homogeneous(points)[..., 2])

    def view_matrix(self, standing_off: float) -> Vector:
        """For an eye that is so far from the target's plane, in line with the window's centre."""
        matrix, axes = np.eye(4), self.pose.axes()
        matrix[:3, :3] = axes
        matrix[:3, 3] = -axes @ self._projection()[0] - (0, 0, standing_off)
        return matrix

    def project(self, points: ArrayLike) -> Vector:
        """World points `[..., 3]` to pixels `[..., 2]`; NaN behind the camera."""
        origin, matrix = self._projection()
        if self.pose.pitch >= TOP_DOWN:
            pixels: Vector = np.subtract(points, origin) @ matrix[:, :2]
        else:
            scaled = self._homogeneous(points)
            pixels = scaled[..., :2] / scaled[..., 2:]
        return pixels + self._middle

    def point_on(self, pixel: ArrayLike, origin: ArrayLike, normal: ArrayLike) -> Vector | None:
        """Where the ray through `pixel` meets a plane, if it does."""
        centre, spread = self._projection()[0], self.pose.perspective / self.pose.distance
        x, y = (np.subtract(pixel, self._middle) / self.pixels_per_unit).tolist()
        aside, ray = np.array([[x, -y, 0.0], [spread * x, -spread * y, -1.0]]) @ self.pose.axes()
        start = centre + aside
        if abs(slope := float(ray @ normal)) < 1e-9:
            return None
        beyond = float((origin - start) @ normal) / slope
        return np.asarray(start + beyond * ray) if 1 + spread * beyond > 0 else None

    def point_under(self, pixel: ArrayLike, height: float = 0.0) -> Vector | None:
        """Where the ray through `pixel` meets the level plane at `height`, if it does."""
        return self.point_on(pixel, (0, 0, height), (0, 0, 1))

    def frame(self, low: ArrayLike, high: ArrayLike, fill: float = 0.94) -> None:
        """Glides to where the box takes up `fill` of the viewport, from the present direction."""
        corners = np.array(list(itertools.product(*np.stack([low, high], 1))), np.float64)
        axes = self.goal.axes()
        middle = corners.mean(0)
        local = (corners - middle) @ axes.T
        # Each side of the viewport is a plane, which leans as the lens does. Push it to the box.
        half = fill * np.array(self.clear[2:]) / 2 / self._focal_length
        lean = self.goal.perspective * local[:, 2:]
        far = (local[:, :2] + (self._off_centre() + half) * lean).max(0)
        near = (local[:, :2] + (self._off_centre() - half) * lean).min(0)
        distance = max(float(((far - near) / (2 * half)).max()), 1e-9)
        target = middle + (far + near) / 2 @ axes[:2]
        self.goal = replace(self.goal, target=tuple(target.tolist()), distance=distance)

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

    def shift(self, by: Vector) -> None:
        """Jumps along with what it looks at, and glides on from there."""
        self.pose, self.goal = (
            replace(pose, target=tuple((pose.target + by).tolist()))
            for pose in (self.pose, self.goal)
        )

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
        if pose is goal:
            return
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
    def clear(self) -> Rect:
        """The part of the viewport that nothing covers."""
        x, y, width, height = self.viewport
        return Rect(x, y, width, max(height - self.covered, 0.6 * height))

    @property
    def state(self) -> object:
        """While this is equal, every point stays on its pixel."""
        self._projection()
        return self._known and self._known[0]

    @property
    def _focal_length(self) -> float:
        """Of the usual lens, in pixels."""
        return self.window[1] / 2 / math.tan(math.radians(_FOV_DEGREES) / 2)

    def _homogeneous(self, points: ArrayLike) -> Vector:
        """(x, y, 1) in pixels from the window's centre, times the depth over the target's."""
        origin, matrix = self._projection()
        scaled = (np.asarray(points) - origin) @ matrix
        depth = scaled[..., 2] + 1
        scaled[..., 2] = np.where(depth > 0, depth, np.nan)
        return np.asarray(scaled)

    def _projection(self) -> tuple[Vector, Vector]:
        """The point of the target's plane at the window's centre, and the matrix about it."""
        pose = self.pose
        state = pose, self.window, self.viewport, self.covered
        if self._known is None or self._known[0] != state:  # a frame projects dozens of times
            axes, scale = pose.axes(), self.pixels_per_unit
            self._middle = np.divide(self.window, 2)
            origin = pose.target - pose.distance * self._off_centre() @ axes[:2]
            self._known = state, origin, axes.T * (scale, -scale, -pose.perspective / pose.distance)
        return self._known[1:]

    def _off_centre(self) -> Vector:
        """From the window's centre to the target, right and up, per unit of distance."""
        pixels = self.clear.centre - np.divide(self.window, 2)
        return np.asarray(pixels * (1, -1) / self._focal_length)
