"""The first sheet: the course in its venue, to scale."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from track_gen._src.core.venue import Venue
from track_gen._src.io import lines
from track_gen._src.io.courses.obstacles import footprints
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.write.plan.marks import Marks, metres, pass_numbers
from track_gen._src.io.write.plan.paper import EDGE, FAINT, GREY, INK, MM, WHITE, Sheet, width_of
from track_gen._src.io.write.plan.tape import LETTERS, Reference

BLOCK = 22 * MM
"""The height of the title block."""
_SQUARE = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])  # left, up
COLOURS = {"L": "#0B5CAD", "R": "#B45F06", "O": "#6A3D9A", "F": "#1B7F4B"}
_RED, _ROAD = "#C1121F", "#EEF0F2"
_BEFORE, _AFTER = np.array([15 * MM, 11 * MM]), np.array([14 * MM, 14 * MM])  # room for figures
_SCALES = (10, 12.5, 15, 20, 25, 30, 40, 50, 75)
_WALL = 1.6 * MM
_DOT = 1.3
_BESIDE = (2.5, 4.0)  # from a dot to its number
_Number = tuple[Array, Array, str, float, str]


@dataclass(frozen=True)
class View:
    """Shows the rectangle from `low` to `high`, at 1 : `scale`, on paper of that `size`."""

    low: Array
    high: Array
    size: tuple[float, float]
    scale: int

    @classmethod
    def fitting(cls, low: Array, high: Array, paper: tuple[float, float]) -> "View":
        """At the largest round scale, with the paper turned whichever way allows that."""
        views = (
            cls(low, high, size, int(step * 10**power) // 10)
            for power in itertools.count()
            for step in _SCALES
            for size in (paper, paper[::-1])
            if not step * 10**power % 10
        )
        return next(
            v for v in views if ((high - low) * v.per_metre <= np.ptp(v.room, axis=0)).all()
        )

    @property
    def room(self) -> Array:
        return np.array([EDGE + _BEFORE + (0, BLOCK), np.array(self.size) - EDGE - _AFTER])

    @property
    def per_metre(self) -> float:
        return 1000 * MM / self.scale

    @property
    def step(self) -> float:
        """Metres between the lines of the grid."""
        steps = (step * 10.0**power for power in itertools.count(-3) for step in (1, 2, 5))
        return next(step for step in steps if step * self.per_metre > 7.9 * MM)

    def __call__(self, places: Array) -> Array:
        """From metres to the paper."""
        middle = (self.low + self.high) / 2
        return np.asarray((places[..., :2] - middle) * self.per_metre + self.room.mean(0))


class _Labels:
    """Puts each label where it covers no other label, no dot and, if it can, no line."""

    def __init__(self, sheet: Sheet, room: Array) -> None:
        self._sheet, self._room = sheet, shapely.box(*room.ravel())
        self._boxes = np.zeros((0, 4))
        self.lines: list[Any] = []
        self.dots = np.zeros((0, 2))  # a number must be nearer to its own than to any other

    def keep_clear(self, places: Array, radius: float) -> None:
        places = np.reshape(places, (-1, 2))
        self._boxes = np.vstack([self._boxes, np.hstack([places - radius, places + radius])])

    def find(self, at: Array, way: Array, half: Array, gaps: Sequence[float]) -> Array | None:
        """The middle of a free box with these half sizes, beside `at` and best towards `way`."""
        turns = np.radians([0, 30, -30, 60, -60, 180, 150, -150, 120, -120, 90, -90])
        ways = np.exp(1j * (np.arctan2(way[1], way[0]) + turns))
        ways = np.column_stack([ways.real, ways.imag])
        middles = np.vstack([at + ways * (gap + np.abs(ways) @ half)[:, None] for gap in gaps])
        low, high = middles - half, middles + half
        apart = (low[:, None] > self._boxes[:, 2:]) | (high[:, None] < self._boxes[:, :2])
        boxes = shapely.box(*low.T, *high.T)
        is_free = apart.any(2).all(1) & shapely.covers(self._room, boxes)
        if len(self.dots):
            own, others = (
                lines.norm(np.maximum(np.abs(dots - middles[:, None]) - half / 2, 0)).min(1)
                for dots in (at, self.dots)
            )
            is_free &= own <= others + 1e-6
        crossed = sum(shapely.intersects(line, boxes) for line in self.lines)
        cost = np.where(is_free, crossed, np.inf)
        if cost[best := cost.argmin()] > (len(self.lines) if len(gaps) > 1 else 0):
            return None
        self._boxes = np.vstack([self._boxes, np.r_[low[best], high[best]]])
        return np.asarray(middles[best])

    def write(
        self, at: Array, way: Array, text: str, size: float, colour: str, gaps: Sequence[float]
    ) -> bool:
        """With one gap to choose from, the text is left out rather than laid over a line."""
        half = np.array([width_of(text, size) / 2 + 0.5, 0.36 * size + 0.6])
        if (middle := self.find(at, way, half, gaps)) is not None:
            self._sheet.text(middle[0], middle[1] - 0.36 * size, text, size, colour, "middle")
        return middle is not None


def draw_plan(
    view: View, course: AnyCourse, groups: Sequence[Marks], references: Sequence[Reference]
) -> tuple[Sheet, bool]:
    """The sheet, and whether every point found room for its number."""
    sheet = Sheet(*view.size)
    labels = _Labels(sheet, view(np.array([view.low, view.high])) + np.array([[-6.5], [7.5]]) * MM)
    if isinstance(course, Road):
        sheet.area(shapely.transform(course.outline(), lambda p: view(p + course.offset)), _ROAD)
    _grid(sheet, view)
    _dimensions(sheet, view)
    if course.venue:
        labels.lines.append(_walls(sheet, view, course.venue))
    for corners in view(footprints(course.obstacles) + course.offset):
        sheet.line([*corners, corners[0]], COLOURS["O"], 0.7)
    for marks in groups:
        labels.keep_clear(view(marks.places), _DOT + 0.2)
    labels.keep_clear(view(np.array([reference.place for reference in references])), 2.6)
    _references(sheet, view, labels, references, course.venue)
    if isinstance(course, GateCourse):
        _gates(sheet, view, labels, course)
    else:
        _road(sheet, view, labels, course)
    if course.venue:
        _wall_lengths(view, labels, course.venue)
    return sheet, _points(sheet, view, labels, course, groups)


def _points(
    sheet: Sheet, view: View, labels: _Labels, course: AnyCourse, groups: Sequence[Marks]
) -> bool:
    """The first and every fifth are numbered before the rest. True if all found room."""
    leading, others = list[_Number](), list[_Number]()
    for marks in groups:
        places, colour = view(marks.places), COLOURS[marks.letter]
        is_of_gates = isinstance(course, GateCourse) and marks.letter in "LR"
        normals = lines.normals(places, not isinstance(course, Road) or course.closed)
        ways = groups[0].places - groups[1].places if is_of_gates else normals
        ways = -ways if marks.letter == "R" else ways
        for number, (name, place, way) in enumerate(zip(marks.names, places, ways, strict=True), 1):
            sheet.disc(place, _DOT, WHITE if number % 5 else colour, colour)
            (others if number % 5 and number > 1 else leading).append(
                (place, way, name, 5.5, colour)
            )
    labels.dots = every = np.array([label[0] for label in leading + others])
    crowded = [label for label in leading if not labels.write(*label, _BESIDE[:1])]
    labels.dots = every[: len(leading)]  # being filled tells these from their neighbours
    written = [labels.write(*label, _BESIDE) for label in crowded]
    labels.dots = every
    return all(written + [labels.write(*label, _BESIDE[:1]) for label in others])


def _grid(sheet: Sheet, view: View) -> None:
    (left, bottom), (right, top) = view(np.array([view.low, view.high]))
    for axis in 0, 1:
        first, last = view.low[axis] / view.step, view.high[axis] / view.step
        numbers = range(int(np.ceil(first - 1e-6)), int(np.floor(last + 1e-6)) + 1)
        texts = [f"{round(number * view.step, 3):.10g}" for number in numbers]
        is_crowded = (
            max(width_of(text, 6) + 3 for text in ["", *texts]) > view.step * view.per_metre
        )
        for number, text in zip(numbers, texts, strict=True):
            x, y = view(np.full(2, number * view.step))
            ends = [(left, y), (right, y)] if axis else [(x, bottom), (x, top)]
            sheet.line(ends, FAINT, 0.25 if number % 5 else 0.6)
            if is_crowded and number % 2:
                continue
            if axis:
                sheet.text(left - 8 * MM, y, text, 6, GREY, "middle", upright=True)
            else:
                sheet.text(x, bottom - 9 * MM, text, 6, GREY, "middle")
    sheet.text(right + 8 * MM, bottom - 9 * MM, "x (m)", 6, GREY, "middle")
    sheet.text(left - 8 * MM, top + 8 * MM, "y (m)", 6, GREY, "middle", upright=True)


def _dimensions(sheet: Sheet, view: View) -> None:
    """The overall width above the drawing, and the depth to its right."""
    low, high = view(np.array([view.low, view.high]))
    for axis, (along, out) in enumerate([np.eye(2), np.eye(2)[::-1]]):
        ends = np.array([high - along * (high - low), high]) + 9 * MM * out
        sheet.line(ends)
        for end in ends:
            sheet.line([end - 3 * MM * out, end + 1.5 * MM * out], width=0.25)
            sheet.line([end - 2, end + 2], width=0.9)
        x, y = ends.mean(0) + out * (8 if axis else 2.5)
        text = f"{metres((view.high - view.low)[axis])} m"
        sheet.text(x, y, text, 8, anchor="middle", upright=bool(axis))


def _walls(sheet: Sheet, view: View, venue: Venue) -> Any:
    """Hatches all that is solid, and returns it."""
    floor, outline = shapely.transform([venue.floor, shapely.Polygon(venue.outline)], view)
    solid = outline.buffer(_WALL, join_style="mitre", mitre_limit=2).difference(floor)
    sheet.area(solid, WHITE)
    left, bottom, right, top = solid.bounds
    starts = np.arange(left - (top - bottom), right, 1.1 * MM)
    strokes = shapely.MultiLineString([[(x, bottom), (x + top - bottom, top)] for x in starts])
    for stroke in shapely.get_parts(strokes.intersection(solid)):
        if stroke.length:
            sheet.line(shapely.get_coordinates(stroke), GREY, 0.3)
    for ring in shapely.get_rings(shapely.get_parts(floor)):
        sheet.line(shapely.get_coordinates(ring), INK, 1.1)
    shapely.prepare(solid)
    return solid


def _wall_lengths(view: View, labels: _Labels, venue: Venue) -> None:
    """Of the longer walls, but for those that the overall dimensions give."""
    outline = shapely.Polygon(venue.outline).normalize().reverse().simplify(0.15)
    for start, end in itertools.pairwise(shapely.get_coordinates(outline)):
        length, (x, y) = float(lines.norm(end - start)), end - start
        if (
            length * view.per_metre > 12 * MM
            and np.abs(view.high - view.low - length).min() > 0.005
        ):
            middle, outward = view((start + end) / 2), np.array([y, -x])
            labels.write(middle, outward, metres(length), 6.5, INK, [_WALL + 1.5])


def _references(
    sheet: Sheet, view: View, labels: _Labels, references: Sequence[Reference], venue: Venue | None
) -> None:
    around = np.exp(0.25j * np.pi * np.arange(8))
    around = np.column_stack([around.real, around.imag])
    for letter, (place, _) in zip(LETTERS, references, strict=False):
        at, outward = view(place), place - (view.low + view.high) / 2
        if venue:
            outward = around[venue.clearance(place + around * 4 / view.per_metre).argmin()]
        middle = labels.find(at, outward, np.full(2, 5.6), (3.2, 7.0))
        middle = at + 11 * lines.unit(outward) if middle is None else middle
        sheet.line([at, middle], _RED, 0.6)
        sheet.disc(middle, 5.4, WHITE, _RED)
        sheet.text(middle[0], middle[1] - 2.8, letter, 8, _RED, "middle", bold=True)
        sheet.disc(at, 2.2, _RED, WHITE)


def _road(sheet: Sheet, view: View, labels: _Labels, road: Road) -> None:
    left, center, right = (view(line + road.shift) for line in (road.left, road.center, road.right))
    whole = np.arange(len(center) + road.closed) % len(center)
    sheet.line(list(center[whole]), GREY, 0.3, (7, 2, 1, 2))
    for letter, border in ("L", left), ("R", right):
        sheet.line(list(border[whole]), COLOURS[letter], 0.8)
        labels.lines.append(shapely.LineString(border[whole]))
    shapely.prepare(labels.lines)
    for end in [0] if road.closed else [0, -1]:
        sheet.line([left[end], right[end]], INK, 2.2)
        labels.lines.append(shapely.LineString([left[end], right[end]]).buffer(1.5))
    at = lines.stations(center, road.closed)
    for along in 11 + np.arange(6) * at[-1] / 6:
        tail, tip = lines.sample(center, at, along + np.array([-4.0, 4.0]), road.closed)
        _dart(sheet, labels, tail, tip)
    back = center[-1] - center[0] if road.closed else center[0] - center[1]
    labels.write(center[0], back, "START", 6.5, INK, (3, 9, 15, 24))
    if not road.closed:
        labels.write(center[-1], center[-1] - center[-2], "FINISH", 6.5, INK, (3, 9, 15, 24))


def _gates(sheet: Sheet, view: View, labels: _Labels, course: GateCourse) -> None:
    centres = view(course.position + course.shift)
    route = view(course.guide().reshape(-1, 3) + course.shift) if course.guided.any() else centres
    sheet.line([*route, route[0]], GREY, 0.3, (7, 2, 1, 2))
    sides = course.axes[:, 1:, :2] * course.half_size[:, None, None] * view.per_metre
    ahead = lines.unit(course.forward[:, :2])
    for gate, (centre, way) in enumerate(zip(centres, ahead, strict=True)):
        if course.frame[gate] == gate and not course.flag[gate]:
            is_tilted = abs(course.forward[gate, 2]) > 0.01
            frame = centre + (_SQUARE if is_tilted else _SQUARE[:2]) @ sides[gate]
            sheet.line(list(frame), INK, 1.2 if is_tilted else 2.2)
            labels.lines.append(shapely.LineString(frame).buffer(1.5))
        _dart(sheet, labels, centre + 3 * way, centre + 11 * way)
    for first, passes in course.passes.items():
        text = f"{'Flag' if course.flag[first] else 'Gate'} {pass_numbers(passes)}"
        labels.write(
            centres[first], -ahead[first], text + ", START" * (first == 0), 7, INK, (5, 9, 15)
        )


def _dart(sheet: Sheet, labels: _Labels, tail: Array, tip: Array) -> None:
    side = 0.36 * (tip - tail)[::-1] * (1, -1)
    sheet.area(shapely.Polygon([tip, tail + side, 0.75 * tail + 0.25 * tip, tail - side]), INK)
    labels.keep_clear((tail + tip) / 2, 4.0)
