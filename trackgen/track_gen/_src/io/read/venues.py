"""A venue from a map or a plan."""

import numbers
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.files.faults import Fault, read_bytes
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import parse_yaml
from track_gen._src.core.venue import Venue
from track_gen._src.io.errors import FileError, blamed_on
from track_gen._src.io.read.drawings.drawing import Drawing
from track_gen._src.io.read.drawings.dxf import read_dxf
from track_gen._src.io.read.drawings.floors import floor_of
from track_gen._src.io.read.drawings.svg import is_svg, read_svg
from track_gen._src.io.read.maps.floors import map_floor
from track_gen._src.io.read.maps.picture import about_picture
from track_gen._src.io.read.recognise import PathLike
from track_gen._src.study.settings.files import load

VENUE_SUFFIXES = (".yaml", ".yml", ".png", ".pgm", ".svg", ".dxf", ".toml")
"""The suffixes of the files that `read_venue` reads."""


def read_venue(path: PathLike, *, width: float | None = None, layers: Sequence[str] = ()) -> Venue:
    """The largest room of a ROS map or of an SVG or DXF plan, in that file's coordinates.

    All that stands in the room becomes a keep-out area. What had to be assumed is given as a
    `UserWarning`. A settings file gives the venue that it holds.

    Args:
        width: The room's real size along x, in metres. It scales a plan, whatever its units.
        layers: The layers of a plan that hold its walls and pillars. By default those are all the
            visible ones that are not named for text, dimensions or a grid.

    Raises:
        FileError: The file is unreadable, has no room, or does not tell its size.
    """
    is_number = isinstance(width, numbers.Real) and not isinstance(width, bool)
    if width is not None and not (is_number and 1.5 <= width <= 5000):
        raise FileError(f"a venue's width must be from 1.5 to 5,000 metres; got {width!r:.60}")
    path, layers = Path(path), [layers] if isinstance(layers, str) else list(layers)
    with blamed_on(path):
        if drawing := _drawing(path):
            outline, areas, notes = floor_of(drawing, layers, width)
        elif width or layers:
            raise Fault("a width and layers are for SVG and DXF plans, and this is neither")
        elif path.suffix.lower() == ".toml":
            if (venue := load(path).config.venue_in_force()) is None:
                raise Fault("these settings have no venue")
            return replace(venue, path=path.absolute())
        else:
            about = about_picture(path) or path
            with blamed_on(about):
                root = parse_yaml(read_text(about))
                if not (root.get("image") or root.get("resolution")):
                    raise Fault("is not a venue: give a ROS map's YAML, or an SVG or DXF plan")
                outline, areas, notes = map_floor(root, about)
        rings = [outline.exterior, *outline.interiors, *(area.exterior for area in areas)]
        try:
            venue = Venue(
                _corners(rings[0]), [_corners(ring) for ring in rings[1:]], path=path.absolute()
            )
        except ValueError as error:
            raise Fault(str(error)) from None
    for note in notes:
        warn_caller(f"{path}: {note}", UserWarning)
    return venue


def _drawing(path: Path) -> Drawing | None:
    head = read_bytes(path, 64)
    if head.startswith((b"AC10", b"%PDF")):
        raise Fault("is a DWG or PDF file: save the plan as DXF or SVG")
    if path.suffix.lower() == ".dxf" or head.split()[:2] == [b"0", b"SECTION"]:
        return read_dxf(path)
    if about_picture(path) or not (
        is_svg(text := read_text(path)) or path.suffix.lower() == ".svg"
    ):
        return None
    return read_svg(text)


def _corners(ring: Any) -> Any:
    return np.round(ring.coords, 4) + 0.0
