"""An OpenDRIVE 1.6 file with one driving lane that is as wide as the road."""

from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array
from track_gen._src.io.text.spelling import printable
from track_gen._src.io.write.opendrive.survey import Survey, survey
from track_gen._src.io.write.options import ExportOptions

_ROADS_IN_A_LOOP = 3  # simulators do not follow a road that leads into itself
_TOLERANCE = 2e-4  # of the width: how far a profile may stray from what was measured
_STRAIGHT = 1e-7  # an arc that turns by less is a line
_LANE = "-1"  # the first on the right, which is driven along the reference line


def opendrive(course: Road, options: ExportOptions) -> bytes:
    measured, name = survey(course), printable(course.name)
    root = Element("OpenDRIVE")
    plan = np.vstack([course.left, course.right]) + course.shift
    (west, south, _), (east, north, _) = plan.min(0), plan.max(0)
    bounds = {"north": north, "south": south, "east": east, "west": west}
    header = _add(root, "header", revMajor="1", revMinor="6", name=name, version="1", **bounds)
    if course._origin:  # the reader's own projection
        place = "+lat_0={:.9f} +lon_0={:.9f}".format(*course._origin)
        _add(header, "geoReference").text = f"+proj=ortho {place} +datum=WGS84 +units=m +no_defs"
    count, stations = _ROADS_IN_A_LOOP if course.closed else 1, measured.arcs.stations
    cuts = np.linspace(0, len(stations) - 1, count + 1).astype(int)
    for number, (first, last) in enumerate(pairwise(cuts)):
        start, end = stations[first], stations[last]
        road = _add(
            root,
            "road",
            name=name,
            length=end - start,
            id=str(number + 1),
            junction="-1",
            rule="RHT",
        )
        link = _add(road, "link")
        if course.closed:
            for tag, step, contact in ("predecessor", -1, "end"), ("successor", 1, "start"):
                other = str((number + step) % count + 1)
                _add(link, tag, elementType="road", elementId=other, contactPoint=contact)
        _plan_view(_add(road, "planView"), course, measured, range(first, last))
        _surface(road, course, measured, start, end)
        _obstacles(road, course, measured, start, end)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _add(parent: Element, tag: str, **attributes: Any) -> Element:
    spelt = {k: v if isinstance(v, str) else f"{v + 0.0:.13g}" for k, v in attributes.items()}
    return SubElement(parent, tag, spelt)


def _plan_view(view: Element, course: Road, measured: Survey, numbers: range) -> None:
    starts, headings, curvatures, stations = measured.arcs
    for k in numbers:
        (x, y), length = starts[k] + course.offset, stations[k + 1] - stations[k]
        s = stations[k] - stations[numbers[0]]
        geometry = _add(view, "geometry", s=s, x=x, y=y, hdg=headings[k], length=length)
        if abs(curvatures[k]) * length < _STRAIGHT:
            _add(geometry, "line")
        else:
            _add(geometry, "arc", curvature=curvatures[k])


def _surface(road: Element, course: Road, measured: Survey, start: float, end: float) -> None:
    within = (measured.s >= start) & (measured.s <= end)

    def profile(parent: Element, tag: str, values: Array, key: str = "s", unit: float = 1) -> None:
        """Straight pieces, as the road's own are."""
        line = shapely.linestrings(measured.s[within] - start, values[within] * unit)
        kept = shapely.simplify(line, _TOLERANCE * course.width, preserve_topology=False)
        for (s, a), (onward, following) in pairwise(shapely.get_coordinates(kept) / (1, unit)):
            _add(parent, tag, **{key: s}, a=a, b=(following - a) / (onward - s), c=0, d=0)

    profile(_add(road, "elevationProfile"), "elevation", measured.elevation)
    profile(_add(road, "lateralProfile"), "superelevation", measured.bank, unit=course.width)
    lanes = _add(road, "lanes")
    profile(lanes, "laneOffset", measured.left)
    section = _add(lanes, "laneSection", s=0)
    _mark(_add(_add(section, "center"), "lane", id="0", type="none", level="false"), course)
    lane = _add(_add(section, "right"), "lane", id=_LANE, type="driving", level="false")
    link = _add(lane, "link")
    if course.closed:
        _add(link, "predecessor", id=_LANE)
        _add(link, "successor", id=_LANE)
    profile(lane, "width", measured.left + measured.right, "sOffset")
    _mark(lane, course)


def _mark(lane: Element, course: Road) -> None:
    line = {"type": "solid", "weight": "standard", "color": "white", "laneChange": "none"}
    _add(lane, "roadMark", sOffset=0, width=0.015 * course.width, **line)


def _obstacles(road: Element, course: Road, measured: Survey, start: float, end: float) -> None:
    if not len(course.obstacles):
        return
    objects, (points, to_left) = _add(road, "objects"), measured.arcs.at(measured.s)
    places = np.column_stack([points, measured.elevation])
    for number, (x, y, z, *half, yaw) in enumerate(course.obstacles):
        k = np.linalg.norm(places[:-1] - (x, y, z - half[2]), axis=1).argmin()
        if not start <= measured.s[k] < end:
            continue
        offset, bank = (x, y) - points[k], measured.bank[k]
        aside = lines.dot(offset, to_left[k])
        _add(
            objects,
            "object",
            id=str(number),
            name="obstacle",
            type="obstacle",
            s=np.clip(measured.s[k] + lines.cross(offset, to_left[k]), start, end) - start,
            t=aside / np.cos(bank),
            zOffset=z - half[2] - measured.elevation[k] - aside * np.tan(bank),
            hdg=(yaw - np.arctan2(-to_left[k, 0], to_left[k, 1])) % (2 * np.pi),
            orientation="none",
            length=2 * half[0],
            width=2 * half[1],
            height=2 * half[2],
        )
