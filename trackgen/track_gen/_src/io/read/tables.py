"""Centerlines, racelines and cones in delimited text."""

from dataclasses import replace

import numpy as np

from track_gen._src.io.courses.cones import ConeLayout, Points, road_from_cones
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import Request, road_from_line
from track_gen._src.io.errors import Fault
from track_gen._src.io.lines import Array
from track_gen._src.io.read.geo import road_from_degrees
from track_gen._src.io.text.decoding import plain_name
from track_gen._src.io.text.table import Table, parse_table

# Comments that we write above a centerline's header.
IS_CENTER = "TrackGen: this line is the centerline even where the two widths differ"
IS_NARROWED = "TrackGen: the widths are narrowed to pass obstacles"

_TAGS = {
    **dict.fromkeys(["blue", "left"], "left"),
    **dict.fromkeys(["yellow", "right"], "right"),
    **dict.fromkeys(["bigorange", "orangebig", "largeorange"], "orange"),
    **dict.fromkeys(["orange", "smallorange", "orangesmall", "unknown", "midpoint"], "other"),
    "carstart": "start",
}


def read_table(text: str, request: Request) -> Road:
    table = parse_table(text)
    of_cones = any("variance" in name.lower() for name in table.unused)
    if "tag" in table.columns:
        is_tagged = any(plain_name(word) in _TAGS for word in table.words("tag"))
        if is_tagged or of_cones or not table.has_header:
            return _cones(table, request)
    elif of_cones and "direction" in table.columns:
        raise Fault("has the columns of a cone file, but no tag column for their colours")
    widths, notes = _widths(table), []
    if "tag" in table.columns and widths is None:
        notes.append("read the rows as one line, as its tag column names no cone colour")
    if "x" in table.columns and "y" in table.columns:
        line = _positions(table, "x", "y")
        road = road_from_line(
            line, widths, request, file_lines=table.lines(), is_center=IS_CENTER in text
        )
    else:
        road = road_from_degrees(_positions(table, "lon", "lat"), request, widths, table.lines())
    if "psi" in table.columns and widths is None:
        return replace(road, format="raceline")
    if table.unused:
        notes.append(f"left out the columns {', '.join(map(repr, table.unused)):.200}")
    if "width" in table.columns and not table.has_header:
        notes.append("took the third column for the width; if it is the height, add a header x,y,z")
    kind = "xy" if widths is None else "centerline"
    return replace(road, format=kind, notes=(*road.notes, *notes))


def _positions(table: Table, *plan: str) -> Array:
    if "z" in table.columns:
        return table.numbers(*plan, "z")
    return np.pad(table.numbers(*plan), ((0, 0), (0, 1)))


def _widths(table: Table) -> Array | None:
    """To the left and the right."""
    sides = [side for side in ("left", "right") if side in table.columns]
    if len(sides) == 1:
        raise Fault(f"has a column for the width to the {sides[0]}, but none for the other side")
    if not sides and "width" not in table.columns:
        return None
    widths = table.numbers(*sides) if sides else np.tile(table.numbers("width") / 2, 2)
    if (bad := (widths < 0).any(1) | (widths.sum(1) <= 0)).any():
        line, cells = table.rows[int(bad.argmax())]
        hint = (
            "" if table.has_header else ". If that column is no width, add a header such as x,y,z"
        )
        raise Fault(f"a width must be above 0; got the row {cells!r:.80}{hint}", line)
    return widths


def _cones(table: Table, request: Request) -> Road:
    if not {"x", "y"} <= table.columns.keys():
        raise Fault("cones need the columns tag, x and y")
    groups: dict[str, Points] = {group: [] for group in _TAGS.values()}
    for row, tag, cone in zip(
        table.rows, table.words("tag"), _positions(table, "x", "y").tolist(), strict=True
    ):
        if (group := _TAGS.get(plain_name(tag))) is None:
            allowed = "blue, yellow, orange, big_orange, car_start or unknown"
            found = f"got {tag!r:.60}" if tag else "it is empty"
            rule = "the tag must be" if table.has_header else "a row must start with a number or"
            raise Fault(f"{rule} {allowed}; {found}", row[0])
        if group == "start":
            only = replace(table, rows=[row])
            cone[2] = only.numbers("direction")[0, 0] if "direction" in table.columns else 0.0
        groups[group].append(cone)
    start = groups["start"][0] if groups["start"] else None
    sides = groups["left"], groups["right"], groups["orange"]
    road = road_from_cones(ConeLayout(*sides, start, others=len(groups["other"])), request)
    return replace(road, format="eufs" if table.has_header or start else "fsds")
