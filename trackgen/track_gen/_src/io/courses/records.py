"""One track or gate course on the host: what readers give and writers take."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shapely

from track_gen._src.core.venue import Venue
from track_gen._src.io import lines
from track_gen._src.io.courses.guide import by_way_of, frame_gaps
from track_gen._src.io.courses.levels import Bridge, Overlay, overlays
from track_gen._src.io.lines import Array

_FAR = 10_000.0
RACE_FIELDS = {"flag": (), "via": (3,), "via_forward": (3,)}
"""What only some gate courses have, and the shape of each gate's part of it."""


@dataclass(frozen=True)
class Problem:
    """Something wrong with a course, and its place."""

    kind: str
    """A short name for the cause, such as `"crossing"` or `"overlap"`."""
    message: str
    """The cause, in words."""
    position: tuple[float, float]
    """Its x and y in metres, in the file's own coordinates."""
    index: int
    """The number of the point or the gate, or -1 if it has no place."""
    distance: float
    """Metres from the start, along the lap."""
    line: int | None = None
    """The line of the file, if one line holds that point."""

    def __str__(self) -> str:
        x, y = (round(value, 2) + 0 for value in self.position)
        line = f", line {self.line}" if self.line else ""
        return f"{self.message}, at ({x:.2f}, {y:.2f}), {self.distance:.1f} m into the lap{line}"


@dataclass(frozen=True, eq=False, kw_only=True)
class _Course:
    name: str = "track"
    """Taken from the file's name, or from the course's place in its batch."""
    format: str = ""
    """What the file was recognised as, such as `"centerline"` or `"togt"`."""
    path: Path | None = None
    """The file that it was read from, if any."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Metres to add to x and y, to go from the course's frame to the file's coordinates.

    It is zero unless the file lies over 10 km from its origin, as in UTM. Writers add it.
    """
    problems: tuple[Problem, ...] = ()
    """Why it is not valid. A valid course has none."""
    notes: tuple[str, ...] = ()
    """What the reader assumed, mended or left out."""
    has_width: bool = True
    """False if neither the file nor the caller gave one, so that the width is a guess."""
    seed: int | None = None
    """The seed that it was generated from, if its file records that."""
    obstacles: Array = field(default_factory=lambda: np.zeros((0, 7)), repr=False)
    """Upright boxes, `[k, 7]`, in the course's frame.

    Each row has the centre's x, y and z and the three half sizes in metres, and then the yaw in
    radians.
    """
    venue: Venue | None = field(default=None, repr=False)
    """The place that it stands in, in the file's coordinates. Only an npz's settings store it."""
    _config: Any = field(default=None, repr=False)
    """The config that generated it, which knows its hall and the thickness of its frames."""
    _file_lines: Array | None = field(default=None, repr=False)
    _rows: Mapping[str, Array] | None = field(default=None, repr=False)
    """Its part of a batch's arrays, if it came from one."""

    @property
    def points(self) -> Array:
        """The centerline or the gate centres, `[n, 3]`, in metres in the course's frame."""
        raise NotImplementedError

    @property
    def valid(self) -> bool:
        """Whether it has no `problems`."""
        return not self.problems

    @cached_property
    def arclen(self) -> Array:
        """Metres along the lap to each point, `[n + 1]`, in 3D. The last is the whole lap."""
        legs = np.linalg.norm(lines.following(self.points) - self.points, axis=1)
        return np.concatenate([[0.0], np.cumsum(legs)])

    @property
    def length(self) -> float:
        """The length of a lap, in metres."""
        return float(self.arclen[-1])

    @property
    def winding(self) -> int:
        """Seen from above, +1 if it runs counter-clockwise, -1 if clockwise, and 0 if neither."""
        area = lines.area(self.points) if len(self.points) else 0.0
        return (area > 0) - (area < 0)

    @property
    def shift(self) -> Array:
        """`offset` with a z of 0, `[3]`, in metres."""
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
    small_orange: Array = np.zeros((0, 3))
    """Only an open road keeps them."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Road(_Course):
    """One road, as NumPy arrays of float64. Left and right are the driver's.

    Its `n` points are in driving order, and the first is not repeated. The course's frame has z up,
    and is the file's frame moved by `offset`.
    """

    center: Array = field(repr=False)
    """The centerline, `[n, 3]`, in metres in the course's frame."""
    left: Array = field(repr=False)
    """The left border beside each point, `[n, 3]`, in metres in the course's frame."""
    right: Array = field(repr=False)
    """The right border beside each point, `[n, 3]`, in metres in the course's frame."""
    half_width: Array = field(repr=False)
    """Half of the road's width at each point, `[n]`, in metres as seen from above."""
    cones: tuple[Array, Array] | None = field(default=None, repr=False)
    """The left and the right cones in driving order, or None if the file had no cones.

    Each side is `[k, 3]` with its own `k`, in metres in the course's frame.
    """
    closed: bool = True
    """False for a road that starts at its first point and finishes at its last."""
    _origin: tuple[float, float] | None = field(default=None, repr=False)
    """The latitude and longitude of the file's origin, if it was in degrees."""
    _file_cones: FileCones | None = field(default=None, repr=False)
    _drawn: tuple[Array, Array] | None = field(default=None, repr=False)
    """The file's own line, and the widths to its left and right."""
    _line: Mapping[str, Array] | None = field(default=None, repr=False)
    """Its part of a `RacingLine`. Only a road that is on its way into a file has one."""

    @property
    def points(self) -> Array:
        """The same as `center`: `[n, 3]`, in metres in the course's frame."""
        return self.center

    @cached_property
    def arclen(self) -> Array:
        """Metres along the road to each point, `[n + 1]`, in 3D. The last is its whole length."""
        legs = np.linalg.norm(lines.following(self.center, self.closed) - self.center, axis=1)
        return np.concatenate([[0.0], np.cumsum(legs)])

    @property
    def bank(self) -> Array:
        """The bank angle at each point, `[n]`, in radians. It is positive if the left is higher."""
        across = self.left - self.right
        return np.asarray(np.arctan2(across[:, 2], lines.norm(across)))

    @property
    def grade(self) -> Array:
        """The rise over the run from each point to the next, `[n]`. It is positive uphill."""
        return self._per_metre(self.center[:, 2])

    @property
    def twist(self) -> Array:
        """The change of `bank` from each point to the next, `[n]`, in radians per metre."""
        return self._per_metre(self.bank)

    def _per_metre(self, values: Array) -> Array:
        run = lines.steps(self.center, self.closed)
        rates = (lines.following(values, self.closed) - values) / np.where(run > 0, run, np.inf)
        return np.asarray(rates if self.closed else np.r_[rates[:-1], rates[-2:-1]])

    @cached_property
    def _overlays(self) -> list[Overlay]:
        return overlays(self.center, self.left, self.right, self.closed)

    @property
    def bridges(self) -> tuple[Bridge, ...]:
        """The places where it passes above itself, in driving order."""
        if not len(self.center) or not np.ptp(self.center[:, 2]) > 0:
            return ()
        found = []
        for overlay in self._overlays:
            if overlay.headroom > 0:
                x, y = (overlay.place + self.offset).tolist()
                lower, upper = overlay.points[:: 1 if overlay.rise[0] > 0 else -1]
                found.append(Bridge((x, y), overlay.headroom, overlay.angle, lower, upper))
        return tuple(found)

    @property
    def crossings(self) -> int:
        """The number of places where it passes over or through itself."""
        return sum(overlay.crosses or overlay.headroom > 0 for overlay in self._overlays)

    @property
    def width(self) -> float:
        """The median width, in metres."""
        return 2 * float(np.median(self.half_width))

    @cached_property
    def clearance(self) -> Array:
        """At each point, the least distance from either border to the other, `[n]`, in metres."""
        across = lines.norm(self.left - self.right)
        if any(problem.kind == "crossing" for problem in self.problems):
            return across
        for ours, theirs in (self.left, self.right), (self.right, self.left):
            facing, gap = lines.nearest(theirs, ours, self.closed)
            if self.crossings:  # the border of another pass is not in the way
                at = lines.stations(theirs, self.closed)
                apart = np.abs(facing - at[:-1])
                apart = np.minimum(apart, at[-1] - apart) if self.closed else apart
                gap = np.where(apart < 2 * across, gap, np.inf)
            across = np.minimum(across, gap)
        return across

    @property
    def min_width(self) -> float:
        """The least `clearance`, in metres."""
        return float(self.clearance.min())

    def outline(self) -> "shapely.Geometry":
        """The road seen from above, as a shapely polygon in metres in the course's frame.

        That of an open road ends at its start and its finish.
        """
        sides = [side[:, :2] for side in (self.left, self.right)]
        if self.closed:
            inner, outer = sorted(sides, key=lambda side: abs(lines.area(side)))
            plain = shapely.Polygon(outer, [inner])
        else:
            plain = shapely.Polygon(np.vstack([sides[1], sides[0][::-1]]))
        if plain.is_valid:
            return plain
        corners = np.stack([*sides, *(lines.following(s, self.closed) for s in sides[::-1])], 1)
        corners = corners if self.closed else corners[:-1]
        return shapely.union_all(shapely.convex_hull(shapely.multipoints(corners)))


@dataclass(frozen=True, eq=False, kw_only=True)
class GateCourse(_Course):
    """One lap of `n` square gates in flying order, as NumPy arrays of float64.

    The course's frame has z up, and is the file's frame moved by `offset`. A frame that is flown
    twice is two of the gates; see `frame`.
    """

    position: Array = field(repr=False)
    """The centre of each gate, `[n, 3]`, in metres in the course's frame."""
    forward: Array = field(repr=False)
    """The direction in which each gate is flown, `[n, 3]`: unit vectors in the course's frame."""
    half_size: Array = field(repr=False)
    """Half of the side of each gate's opening, `[n]`, in metres."""
    starts: Array = field(default_factory=lambda: np.zeros((0, 6)), repr=False)
    """Where the file's drones start, `[k, 6]`, in the course's frame.

    Each row has x, y and z in metres, and then roll, pitch and yaw in radians.
    """
    finish: Array | None = field(default=None, repr=False)
    """Where the file's flight ends, `[3]`, in metres in the course's frame, or None."""
    limits: Array | None = field(default=None, repr=False)
    """The file's flying space, `[2, 3]`, in metres in the course's frame, or None.

    The rows are its lowest and its highest corner.
    """
    flag: Array = field(default_factory=lambda: np.zeros(0), repr=False)
    """`[n]`: 0 for a frame, and +1 or -1 for a flag whose pole is on the left or on the right."""
    via: Array = field(default_factory=lambda: np.zeros((0, 3)), repr=False)
    """The guide's via point after each gate, `[n, 3]`, in metres in the course's frame."""
    via_forward: Array = field(default_factory=lambda: np.zeros((0, 3)), repr=False)
    """The guide's unit direction there, `[n, 3]`, in the course's frame; zero without a guide."""

    def __post_init__(self) -> None:
        for name, element in RACE_FIELDS.items():
            given, shape = np.asarray(getattr(self, name), float), (len(self.position), *element)
            if given.shape != shape and given.any():
                raise ValueError(f"{name} must have the shape {shape}; got {given.shape}")
            object.__setattr__(self, name, given if given.shape == shape else np.zeros(shape))

    @cached_property
    def frame(self) -> Array:
        """For each gate, `[n]`: the number of the first gate that has the same frame."""
        first, half = np.arange(len(self.position)), self.half_size
        places, slack = shapely.points(self.position[:, :2]), 1e-4 * half
        i, j = shapely.STRtree(places).query(places, "dwithin", slack + 1e-300)
        same = np.linalg.norm(self.position[i] - self.position[j], axis=1) <= slack[i]
        same &= np.abs(half[i] - half[j]) <= slack[i]
        same &= np.abs((self.forward[i] * self.forward[j]).sum(1)) > 1 - 1e-5
        np.minimum.at(first, i[same], j[same])
        return first

    @property
    def passes(self) -> dict[int, list[int]]:
        """For the first gate of each frame or flag: the numbers of all the gates that it is."""
        found: dict[int, list[int]] = {}
        for gate, first in enumerate(self.frame.tolist()):
            found.setdefault(first, []).append(gate)
        return found

    @property
    def poles(self) -> Array:
        """Each opening's edge at its flag's pole, `[n, 3]`, in metres in the course's frame.

        For a gate with a frame it is the centre.
        """
        return np.asarray(self.position + self.axes[:, 1] * (self.flag * self.half_size)[:, None])

    @property
    def guided(self) -> Array:
        """Whether the leg from each gate to the next has a guide, `[n]`."""
        return np.asarray(self.via_forward.any(1))

    def frame_gaps(self, points: Array, bar: float = 0.0) -> Array:
        """Metres from each of `points`, `[..., 3]`, to the nearest frame or pole, `[...]`.

        `bar` is the width and the depth of the bars.
        """
        axes = self.axes
        local = (points @ axes.reshape(-1, 3).T).reshape(*points.shape[:-1], -1, 3)
        local -= np.einsum("nak,nk->na", axes, self.position)
        gaps = frame_gaps(local, self.half_size, bar, self.flag, self.position[:, 2])
        return np.asarray(gaps.min(-1))

    def guide(self, samples: int = 32) -> Array:
        """Each leg of the line of flight, `[n, samples, 3]`, in metres in the course's frame.

        A leg without a guide is straight. `samples` must be even.
        """
        if samples < 2 or samples % 2:
            raise ValueError(f"samples must be an even number from 2; got {samples}")
        here, there = self.position, lines.following(self.position)
        ends, t = (here, self.forward, there, lines.following(self.forward)), np.arange(samples)
        curved = by_way_of(ends, self.via, self.via_forward, t[::2] / samples)
        straight = here[:, None] + (there - here)[:, None] * (t / samples)[:, None]
        return np.where(self.guided[:, None, None], curved, straight)

    @property
    def points(self) -> Array:
        """The same as `position`: `[n, 3]`, in metres in the course's frame."""
        return self.position

    @property
    def min_width(self) -> float:
        """The side of the smallest opening, in metres."""
        return 2 * float(self.half_size.min())

    @property
    def yaw(self) -> Array:
        """Each gate's heading, `[n]`, in radians counter-clockwise from the course's +x axis."""
        return np.asarray(np.arctan2(self.forward[:, 1], self.forward[:, 0]))

    @property
    def pitch(self) -> Array:
        """Each gate's turn about its left axis, `[n]`, in radians. It is positive in a dive."""
        return np.asarray(-np.arctan2(self.forward[:, 2], lines.norm(self.forward)))

    @property
    def axes(self) -> Array:
        """Each gate's forward, left and up, `[n, 3, 3]`: unit vectors in the course's frame."""
        left = np.column_stack([-np.sin(self.yaw), np.cos(self.yaw), np.zeros(len(self.yaw))])
        return np.stack([self.forward, left, np.cross(self.forward, left)], 1)


AnyCourse = Road | GateCourse


def offset_for(points: Array) -> tuple[float, float]:
    """What to take off coordinates that are too large for float32, such as UTM's."""
    if lines.norm(points).min() <= _FAR:
        return 0.0, 0.0
    x, y = np.round((points.min(0) + points.max(0))[:2] / 2)
    return float(x), float(y)
