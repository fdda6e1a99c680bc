"""A road from the outlines of an SVG file."""

from dataclasses import replace

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import road_between
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.inspection import inspected
from track_gen._src.io.courses.records import Road, offset_for
from track_gen._src.io.courses.roads import road_from_line
from track_gen._src.io.lines import Array
from track_gen._src.io.read.drawings.svg import read_svg

_LARGEST_PAGE = 1.2  # metres, of A0
_MARK = 0.15  # of the longest outline: shorter ones are start lines, arrows and lettering


def read_svg_road(text: str, request: Request) -> Road:
    """One outline is a centerline, and two closed ones, one within the other, are borders."""
    drawing = read_svg(text)
    scale = drawing.scale
    if drawing.unit is None:
        unit, notes = 1.0, ["the drawing has no size in mm, so each of its units is a metre"]
    elif scale is None and drawing.unit * drawing.size.max() < _LARGEST_PAGE:
        unit, notes = (
            1000 * drawing.unit,
            ["took 1:1000: a text such as 1:200 in it sets the scale"],
        )
    else:
        unit, notes = drawing.unit, [f"took its scale of 1:{scale}"] * bool(scale)
    pieces = shapely.MultiLineString([unit * stroke.points for stroke in drawing.strokes])
    outlines = sorted(_joined(pieces), key=lambda line: -lines.stations(line)[-2])
    laps = [lines.stations(line)[-2] for line in outlines]
    outlines = [line for line, lap in zip(outlines, laps, strict=True) if lap >= _MARK * laps[0]]
    if marks := len(laps) - len(outlines):
        notes.append(f"left out {marks} small shape(s)")
    if len(outlines) == 1:
        road = road_from_line(outlines[0], None, request, repeats_start=True)
    else:
        road = inspected(_between(outlines))
    return replace(road, format="svg", notes=(*notes, *road.notes))


def _joined(pieces: "shapely.MultiLineString") -> list[Array]:
    """`[n, 3]` each. A closed piece keeps its start and direction, and an equal one is dropped."""
    parts = list({part.wkb: part for part in pieces.geoms if part.length}.values())
    if not parts:
        raise Fault("has no line of any length")
    loose = shapely.line_merge(shapely.MultiLineString([p for p in parts if not p.is_closed]))
    whole = [*(part for part in parts if part.is_closed), *shapely.get_parts(loose)]
    return [np.pad(shapely.get_coordinates(line), ((0, 0), (0, 1))) for line in whole]


def _between(outlines: list[Array]) -> Road:
    """The outer border gives the start and the direction."""
    rings = [line[lines.distinct(line, 1e-9)] for line in outlines]
    is_closed = all(
        len(ring) > 2 and lines.norm(line[0] - line[-1]) < 1e-3 * lines.stations(line)[-1]
        for line, ring in zip(outlines, rings, strict=True)
    )
    if len(rings) == 2 and is_closed:
        inner, outer = sorted(rings, key=lambda ring: abs(lines.area(ring)))
        if shapely.Polygon(outer[:, :2], [inner[:, :2]]).is_valid:
            way = 1 if lines.area(outer) > 0 else -1
            shift = [*(offset := offset_for(outer)), 0.0]
            inner = inner[:: 1 if way * lines.area(inner) > 0 else -1]
            left, right = (inner - shift, outer - shift)[::way]
            return road_between(left, right, outer[0] - shift, offset)
    found = f"{len(rings)}" if len(rings) > 2 else "two that are open, cross or lie apart"
    raise Fault(
        "a track is one closed outline, its centerline, or two, one inside the other, its borders; "
        f"got {found}. If this is the plan of a hall, give it as --venue"
    )
