"""One track or gate course on the host: what readers give and writers take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.lines import Array

_FAR = 10_000.0


@dataclass(frozen=True)
class Problem:
    """Something wrong with a course, and its place."""

    kind: str
    message: str
    position: tuple[float, float]
    """In the file's own coordinates."""
    index: int
    """The point or gate."""
    distance: float
    """From the start, along the lap."""
    line: int | None = None
    """In the file, where one line holds that point."""

    def __str__(self) -> str:
        x, y = (round(value, 2) + 0 for value in self.position)
        line = f", line {self.line}" if self.line else ""
        return f"{self.message}, at ({x:.2f}, {y:.2f}), {self.distance:.1f} m into the lap{line}"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Course:
    name: str = "track"
    format: str = ""
    """What the file was recognised as."""
    path: Path | None = None
    offset: tuple[float, float] = (0.0, 0.0)
    """Add it to x and y for the file's own coordinates. Writers do."""
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()
    """What the reader assumed, mended or left out."""
    has_width: bool = True
    """False if neither the file nor the caller gave one, so that the width is a guess."""
    seed: int | None = None
    obstacles: Array = field(default_factory=lambda: np.zeros((0, 7)), repr=False)
    """Upright boxes, `[k, 7]`: the centre's x, y and z, the three half sizes, and the yaw."""
    _file_lines: Array | None = field(default=None, repr=False)
    _rows: Mapping[str, Array] | None = field(default=None, repr=False)
    """Its part of a batch's arrays, if it came from one."""

    @property
    def points(self) -> Array:
        """The loop: centerline points or gate centres, `[n, 3]`."""
        raise NotImplementedError

    @property
    def valid(self) -> bool:
        return not self.problems

    @cached_property
    def arclen(self) -> Array:
        """The 3D distance to each point, and last the length of the lap."""
        legs = np.linalg.norm(lines.following(self.points) - self.points, axis=1)
        return np.concatenate([[0.0], np.cumsum(legs)])

    @property
    def length(self) -> float:
        return float(self.arclen[-1])

    @property
    def winding(self) -> int:
        """+1 counter-clockwise, -1 clockwise, 0 neither."""
        area = lines.area(self.points) if len(self.points) else 0.0
        return (area > 0) - (area < 0)

    @property
    def shift(self) -> Array:
        """`offset` in three dimensions."""
        return np.array([*self.offset, 0.0])

    def problem_at(self, kind: str, message: str, index: int, at: Array | None = None) -> Problem:
        """A problem at point `index`, or at the place `at` near it."""
        if not 0 <= index < len(self.points):
            return Problem(kind, message, self.offset, -1, 0.0)
        x, y = (self.points[index] if at is None else at)[:2] + self.shift[:2]
        line = None if self._file_lines is None else int(self._file_lines[index])
        return Problem(
            kind, message, (float(x), float(y)), int(index), float(self.arclen[index]), line
        )


class FileCones(NamedTuple):
    """A file's own cones, with blue and yellow in driving order."""

    blue: Array
    yellow: Array
    orange: Array
    start: Array | None
    """The car's x, y and yaw, if the file starts it on the road."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Road(_Course):
    """One closed road, as float64 arrays. Left and right are the driver's."""

    center: Array = field(repr=False)
    left: Array = field(repr=False)
    right: Array = field(repr=False)
    half_width: Array = field(repr=False)
    cones: tuple[Array, Array] | None = field(default=None, repr=False)
    """The left and the right cones in driving order, if the file had cones."""
    _file_cones: FileCones | None = field(default=None, repr=False)
    _drawn: tuple[Array, Array] | None = field(default=None, repr=False)
    """The file's own line, and the widths to its left and right."""

    @property
    def points(self) -> Array:
        return self.center

    @property
    def width(self) -> float:
        """The median."""
        return 2 * float(np.median(self.half_width))

    @cached_property
    def clearance(self) -> Array:
        """At each point, the least distance from either border there to the other border."""
        across = lines.norm(self.left - self.right)
        if any(problem.kind in ("crossing", "open") for problem in self.problems):
            return across
        for ours, theirs in (self.left, self.right), (self.right, self.left):
            across = np.minimum(across, lines.nearest(theirs, ours)[1])
        return across

    @property
    def min_width(self) -> float:
        return float(self.clearance.min())

    def outline(self) -> "shapely.Geometry":
        """The road in plan view, as a shapely polygon."""
        sides = [side[:, :2] for side in (self.left, self.right)]
        inner, outer = sorted(sides, key=lambda side: abs(lines.area(side)))
        if (ring := shapely.Polygon(outer, [inner])).is_valid:
            return ring
        corners = np.stack([*sides, *(lines.following(side) for side in sides[::-1])], 1)
        return shapely.union_all(shapely.convex_hull(shapely.multipoints(corners)))


@dataclass(frozen=True, eq=False, kw_only=True)
class GateCourse(_Course):
    """One lap of square gates, as float64 arrays."""

    position: Array = field(repr=False)
    forward: Array = field(repr=False)
    half_size: Array = field(repr=False)
    starts: Array = field(default_factory=lambda: np.zeros((0, 6)), repr=False)
    """Where the file's drones start, `[k, 6]`: x, y, z, roll, pitch and yaw."""
    finish: Array | None = field(default=None, repr=False)
    """Where the file's flight ends, if it says."""
    limits: Array | None = field(default=None, repr=False)
    """The lowest and the highest corner of the file's flying space, if it has one."""

    @property
    def points(self) -> Array:
        return self.position

    @property
    def min_width(self) -> float:
        return 2 * float(self.half_size.min())

    @property
    def yaw(self) -> Array:
        return np.asarray(np.arctan2(self.forward[:, 1], self.forward[:, 0]))

    @property
    def pitch(self) -> Array:
        """About the gate's left axis, so positive in a dive."""
        return np.asarray(-np.arctan2(self.forward[:, 2], lines.norm(self.forward)))

    @property
    def axes(self) -> Array:
        """Forward, left and up of each gate, `[n, 3, 3]`."""
        left = np.column_stack([-np.sin(self.yaw), np.cos(self.yaw), np.zeros(len(self.yaw))])
        return np.stack([self.forward, left, np.cross(self.forward, left)], 1)


AnyCourse = Road | GateCourse


def offset_for(points: Array) -> tuple[float, float]:
    """What to take off coordinates that are too large for float32, such as UTM's."""
    if lines.norm(points).min() <= _FAR:
        return 0.0, 0.0
    x, y = np.round((points.min(0) + points.max(0))[:2] / 2)
    return float(x), float(y)
