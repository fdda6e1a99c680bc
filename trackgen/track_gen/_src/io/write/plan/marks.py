"""What is marked on the floor, and what is then set up there. Places are the file's, in metres."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.write.cone_layout import cone_gap, places_along
from track_gen._src.io.write.options import ExportOptions

_STRAY = 0.03  # widths by which the line between two marks may leave the border
_STRAIGHT = np.radians(4)  # the most that a border turns between two marks of a straight


class Marks(NamedTuple):
    """`letter` is L or R for a side, F for flags and O for obstacles."""

    letter: str
    places: Array
    """`[n, 3]`"""
    numbers: Sequence[int] | None = None
    """Those of the gates that they belong to. Other marks are counted from 1."""

    @property
    def names(self) -> list[str]:
        numbers = range(1, len(self.places) + 1) if self.numbers is None else self.numbers
        return [f"{self.letter}{number}" for number in numbers]


class Table(NamedTuple):
    title: str
    heads: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    marks: list[Marks]
    tables: list[Table]
    needs: str
    """The equipment, in a few words."""


def layout_of(course: AnyCourse, options: ExportOptions) -> Layout:
    layout = _gates(course) if isinstance(course, GateCourse) else _borders(course, options)
    if len(boxes := course.obstacles):
        layout.marks.append(marks := Marks("O", boxes[:, :3] + course.shift))
        rows = [
            [name, *map(metres, 2 * box[3:6]), degrees(box[6])]
            for name, box in zip(marks.names, boxes, strict=True)
        ]
        heads = "Centre", "Length", "Width", "Height", "Heading"
        layout.tables.append(Table("Obstacles", heads, rows))
    return layout


def metres(value: float) -> str:
    return f"{round(float(value), 2) + 0:.2f}"


def degrees(angle: float) -> str:
    return f"{round(np.degrees(angle)) % 360}°"


def pass_numbers(passes: Sequence[int]) -> str:
    return " and ".join(map(str, passes))


def _gates(course: GateCourse) -> Layout:
    centres, across = course.position + course.shift, course.axes[:, 1] * course.half_size[:, None]
    passes, yaw, pitch, poles = course.passes, course.yaw, course.pitch, course.poles + course.shift
    gates, flags = ([k for k in passes if bool(course.flag[k]) == is_flag] for is_flag in (0, 1))
    rows = [
        [
            pass_numbers(passes[k]),
            *map(metres, (*centres[k], 2 * course.half_size[k])),
            degrees(yaw[k]),
            f"{round(-np.degrees(pitch[k]))}°",
        ]
        for k in gates
    ]
    heads = "Gate", "x", "y", "Height", "Opening", "Heading", "Climb"
    marks = [
        Marks(side, (centres + way * across)[gates], gates) for side, way in (("L", 1), ("R", -1))
    ]
    tables = [Table("Gates, by the centres of their openings", heads, rows)]
    if not flags:
        return Layout(marks, tables, f"{len(gates)} gates")
    rows = [
        [
            pass_numbers(passes[k]),
            *map(metres, poles[k, :2]),
            degrees(yaw[k]),
            "left" if course.flag[k] > 0 else "right",
        ]
        for k in flags
    ]
    tables.append(Table("Flags", ("Flag", "x", "y", "Heading", "Keep it on the"), rows))
    marks.append(Marks("F", poles[flags] * [1, 1, 0], flags))
    return Layout(
        marks, tables, f"{len(gates)} gates and {len(flags)} flag{'s' * (len(flags) > 1)}"
    )


def _borders(road: Road, options: ExportOptions) -> Layout:
    marks, tables, totals = [], [], []
    for side, border in ("Left", road.left + road.shift), ("Right", road.right + road.shift):
        at = lines.stations(border, road.closed)
        if at[-1] / (options.point_spacing or road.width) > LIMITS["cones"] / 2:
            raise Fault(
                f"a border of {at[-1]:.0f} m would have over {LIMITS['cones'] // 2:,} points, "
                "the limit: raise point_spacing"
            )
        if options.point_spacing:
            count = max(int(np.ceil(at[-1] / options.point_spacing - 1e-6)), 3)
            places = np.arange(count + (not road.closed)) * (at[-1] / count)
        else:
            gap = cone_gap(road) if options.edges == "cones" else 1.6 * road.width
            places = places_along(border, gap, _STRAY * road.width, road.closed)
        marks.append(Marks(side[0], lines.sample(border, at, places, road.closed)))
        tables.append(Table(f"{side} barrier", *_stretches(marks[-1], border, places, road.closed)))
        totals.append(at[-1])
    if options.edges == "cones" and road.cones and not options.point_spacing:
        marks = [Marks(side, own + road.shift) for side, own in zip("LR", road.cones, strict=True)]
    left, right = (len(side.places) for side in marks)
    if options.edges == "cones":
        rows = [["Left", "blue", f"L1 to L{left}", f"{left}"]]
        rows += [["Right", "yellow", f"R1 to R{right}", f"{right}"]]
        cones = Table("Cones, one on each point", ("Side", "Colour", "Points", "Count"), rows)
        return Layout(marks, [cones], f"{left + right} cones")
    if options.edges == "walls":
        return Layout(marks, tables, f"{sum(totals):.1f} m of barrier")
    return Layout(marks, [], f"{left + right} marks")


def _stretches(
    marks: Marks, border: Array, places: Array, closed: bool
) -> tuple[list[str], list[list[str]]]:
    """Each straight and each bend of a border, from one mark to another."""
    at, names = lines.stations(border, closed), marks.names
    ends, turns = np.r_[places, at[-1]] if closed else places, lines.turns(border, closed)
    heading = np.interp(ends, at, np.r_[np.cumsum(turns) - turns / 2, turns.sum() + turns[0] / 2])
    bends = np.diff(heading)
    rows, first = [], 0
    for way, run in itertools.groupby(np.sign(bends) * (np.abs(bends) > _STRAIGHT)):
        last = first + len(list(run))
        turn = f"{'left' if way > 0 else 'right'} {np.degrees(abs(bends[first:last].sum())):.0f}°"
        length = metres(ends[last] - ends[first])
        rows.append([names[first], names[last % len(names)], turn if way else "straight", length])
        first = last
    return ["From", "To", "Shape", "Length"], [*rows, ["All", "", "", metres(at[-1])]]
