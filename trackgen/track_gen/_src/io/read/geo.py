"""GeoJSON and GPX: lines in degrees, laid flat round their first point."""

from collections.abc import Iterator
from dataclasses import replace
from xml.parsers import expat

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.core.files.text import checked_number, to_number
from track_gen._src.core.files.tree import Node
from track_gen._src.io import lines
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import road_from_line
from track_gen._src.io.lines import Array

_EQUATOR_RADIUS, _ECCENTRICITY_SQ = 6_378_137.0, 6.69437999014e-3  # WGS84
_WIDEST = 200_000.0
_DEPTHS = {"linestring": 0, "multilinestring": 1, "polygon": 1, "multipolygon": 2}


def road_from_degrees(
    places: Array,
    request: Request,
    widths: Array | None = None,
    file_lines: list[int] | None = None,
    *,
    bank: Array | None = None,
    repeats_start: bool = False,
) -> Road:
    """`places` are longitude, latitude and height. x runs east and y north."""
    if (bad := (np.abs(places[:, :2]) > [360, 90]).any(1)).any():
        k = int(bad.argmax())
        message = (
            f"point {k} is not a longitude and a latitude in degrees: {places[k, :2].tolist()}"
        )
        raise Fault(message, file_lines[k] if file_lines else None)
    lon, lat = np.radians(places[:, 0] - places[0, 0]), np.radians(places[:, 1])
    radius = _EQUATOR_RADIUS / np.sqrt(1 - _ECCENTRICITY_SQ * np.sin(lat) ** 2)
    outward, east = radius * np.cos(lat) * np.cos(lon), radius * np.cos(lat) * np.sin(lon)
    polar = radius * (1 - _ECCENTRICITY_SQ) * np.sin(lat)
    outward, polar = outward - outward[0], polar - polar[0]
    if (far := np.linalg.norm([outward, east, polar], axis=0) > _WIDEST).any():
        k = int(far.argmax())
        message = (
            f"point {k} is over {_WIDEST / 1000:g} km from the first: {places[k, :2].tolist()}"
        )
        raise Fault(message, file_lines[k] if file_lines else None)
    line = np.column_stack([east, polar * np.cos(lat[0]) - outward * np.sin(lat[0]), places[:, 2]])
    road = road_from_line(
        line,
        widths,
        request,
        bank=bank,
        file_lines=file_lines,
        repeats_start=repeats_start,
        is_measured=True,
    )
    note = f"the origin is at latitude {places[0, 1]:.7f}, longitude {places[0, 0]:.7f}; y is north"
    return replace(road, notes=(*road.notes, note), _origin=(places[0, 1], places[0, 0]))


def read_geojson(root: Node, request: Request) -> Road:
    found: list[Array] = []
    total = 0
    for line in _lines_in(root):
        points = line.items("points")
        check_limit("points", total := total + len(points))
        if not points:
            continue
        part = np.array([_position(point) for point in points])
        if found and (found[-1][-1] == part[0]).all() and (found[-1][0] != part[0]).any():
            part = np.vstack([found.pop(), part])  # one line, drawn in pieces
        found.append(part)
    if not found:
        raise Fault("is JSON, but holds no GeoJSON LineString or Polygon")
    longest = max(found, key=lambda part: lines.steps(part)[:-1].sum())
    if root.get("crs") and np.abs(longest[:, :2]).max() > 360:  # projected, as GIS tools export
        road = road_from_line(longest, None, request, repeats_start=True, is_measured=True)
    else:
        road = road_from_degrees(longest, request, repeats_start=True)
    return replace(road, format="geojson", notes=road.notes + _longest_of(len(found)))


def _position(point: Node) -> list[float]:
    if isinstance(point.value, list) and len(point.value) == 4:  # the fourth is a time or a measure
        point = replace(point, value=point.value[:3])
    return point.vector(2)


def _longest_of(count: int) -> tuple[str, ...]:
    return (f"took the longest of {count} lines",) * (count > 1)


def _lines_in(node: Node) -> Iterator[Node]:
    for key in ("features", "geometries"):
        if members := node.get(key):
            for member in members.items("points"):
                yield from _lines_in(member)
    if geometry := node.get("geometry"):
        yield from _lines_in(geometry)
    if (kind := node.get("type")) and kind.text().lower() in _DEPTHS:
        parts = [node.need("coordinates")]
        for _ in range(_DEPTHS[kind.text().lower()]):
            parts = [inner for part in parts for inner in part.items("points")]
        yield from parts


class _GpxPoints:
    """Collects rows of longitude, latitude, height and line number, as the parser meets them."""

    def __init__(self) -> None:
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._characters
        self.parser.EntityDeclHandler = self._refuse_entity
        self.routes: list[list[list[float]]] = [[]]
        self.waypoints: list[list[float]] = []
        self._open: list[str] = []
        self._text: list[str] = []
        self._point: list[float] = []
        self._count = 0

    def _refuse_entity(self, *_: object) -> None:
        raise Fault("declares XML entities, which GPX never needs", self.parser.CurrentLineNumber)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag, line = tag.rpartition(":")[2].lower(), self.parser.CurrentLineNumber
        if not self._open and tag != "gpx":
            raise Fault(f"is XML, but not GPX: it starts with <{tag:.40}>", line)
        self._open.append(tag)
        self._text.clear()
        if len(self._open) > LIMITS["nesting"]:
            raise Fault(f"is nested more than {LIMITS['nesting']} levels deep", line)
        if tag in ("trk", "rte"):
            self.routes.append([])
        elif tag in ("trkpt", "rtept", "wpt"):
            self._count += 1
            check_limit("points", self._count)
            given = {name.lower(): value for name, value in attributes.items()}
            written = {name: given.get(name, "") for name in ("lon", "lat")}
            degrees = [
                checked_number(to_number(text), name, text, line) for name, text in written.items()
            ]
            self._point = [*degrees, np.nan, line]
            (self.waypoints if tag == "wpt" else self.routes[-1]).append(self._point)

    def _characters(self, text: str) -> None:
        self._text.append(text)

    def _end(self, _: str) -> None:
        if self._open.pop() == "ele" and self._open[-1] in ("trkpt", "rtept", "wpt"):
            if text := "".join(self._text).strip():
                line = self.parser.CurrentLineNumber
                self._point[2] = checked_number(to_number(text), "ele", text, line)


def read_gpx(text: str, request: Request) -> Road:
    gpx = _GpxPoints()
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    try:
        gpx.parser.Parse(body.encode(errors="replace"), True)
    except expat.ExpatError as error:
        message = f"not valid XML: {expat.ErrorString(error.code)}"
        raise Fault(message, error.lineno + skipped) from None
    found = [np.array(route) for route in gpx.routes if route] or [np.array(gpx.waypoints)]
    if not len(found[0]):
        raise Fault("is GPX, but holds no trkpt, rtept or wpt")
    rows = max(found, key=lambda part: lines.steps(part)[:-1].sum())
    known = np.flatnonzero(np.isfinite(rows[:, 2]))
    rows[:, 2] = np.interp(np.arange(len(rows)), known, rows[known, 2]) if len(known) else 0.0
    file_lines = (rows[:, 3].astype(int) + skipped).tolist()
    road = road_from_degrees(rows[:, :3], request, None, file_lines)
    return replace(road, format="gpx", notes=road.notes + _longest_of(len(found)))
