"""A road from an occupancy map: the free ring between two walls."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from track_gen.io import _lines as lines
from track_gen.io._borders import road_between
from track_gen.io._courses import Road, offset_for
from track_gen.io._errors import LIMITS, Fault, check_limit
from track_gen.io._lines import Array
from track_gen.io._read_tables import read_table
from track_gen.io._roads import Request, inspected
from track_gen.io._text import read_text, size_of
from track_gen.io._tree import Node

_WALL = 128  # and darker, as the F1TENTH gym has it
_UNKNOWN = 205  # what SLAM tools paint where they never looked
_MOST_EDGES = 2_000_000
_LARGEST_OBSTACLE = 1.5  # road widths square; anything larger is an infield


def read_map(root: Node, path: Path, request: Request) -> Road:
    resolution, (x, y, yaw) = root.need("resolution").positive(), root.need("origin").vector(2)
    negate = root.get("negate")
    grey = _grey(_image_path(root.need("image"), path))
    if negate and negate.text().lower() not in ("0", "0.0", "false", "no"):
        grey = 255 - grey
    outer, inner, others = _road_in(grey[::-1])
    inner, junction, obstacles = _with_second_infield(outer, inner, others)
    turn = np.array([[np.cos(yaw), np.sin(yaw), 0.0], [-np.sin(yaw), np.cos(yaw), 0.0]])
    outer, inner = (_evened(wall) * resolution @ turn + [x, y, 0.0] for wall in (outer, inner))

    guide = _centerline_beside(path)
    offset = offset_for(outer)
    shift = np.array([*offset, 0.0])
    left, right = (wall if lines.area(wall) > 0 else wall[::-1] for wall in (inner, outer))
    if guide is None:
        start = np.zeros(3)
        notes = ["a map has no direction or start: took counter-clockwise, from nearest the origin"]
    else:
        start, notes = (
            guide.center[0] + guide.shift,
            ["took direction and start from the centerline"],
        )
        left, right = (left, right) if guide.winding >= 0 else (right[::-1], left[::-1])
    notes += [f"left out {obstacles} obstacle(s) on the road"] * bool(obstacles)
    road = road_between(left - shift, right - shift, start - shift, offset, detail=2)
    name = path.stem.removesuffix("_map")
    road = replace(road, format="f1tenth", name=name, notes=tuple(notes))
    if junction is None:
        return inspected(road, request, None)
    place = junction * resolution @ turn + [x, y, 0.0] - shift
    index = int(lines.norm(road.center - place).argmin())
    problem = road.problem_at("crossing", "the road crosses itself or forks", index, place)
    return replace(road, problems=(problem,))


def _image_path(image: Node, path: Path) -> Path:
    """Maps get moved and renamed, and the gym itself goes by the YAML's name."""
    named = path.parent / image.text().replace("\\", "/")
    for candidate in (named, path.parent / named.name, path.with_suffix(".png")):
        try:
            size = size_of(candidate)
        except Fault:
            continue
        check_limit("image_bytes", size)
        return candidate
    raise image.fault(f"must name a picture beside this file; there is no {image.text()!r:.80}")


def _grey(path: Path) -> Array:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=["PNG", "PPM", "BMP", "JPEG"]) as image:
                check_limit("pixels", image.width * image.height)
                if image.mode.startswith("I"):
                    return np.asarray(np.asarray(image) >> 8, np.uint8)
                if image.has_transparency_data:
                    paper = Image.new("RGBA", image.size, "white")
                    return np.asarray(
                        Image.alpha_composite(paper, image.convert("RGBA")).convert("L")
                    )
                return np.asarray(image.convert("L"))
    except Image.DecompressionBombError:
        raise Fault(f"its image has over {LIMITS['pixels']:,} pixels, which is the limit") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Fault(f"its image {path.name} cannot be read: {error}") from None


def _road_in(grey: Array) -> tuple[Array, Array, list[Array]]:
    """The outer and the inner wall in pixels, and the other things that stand between them."""
    import contourpy

    if np.count_nonzero(grey == _UNKNOWN) > grey.size / 50:
        grey = np.where(grey == _UNKNOWN, 0, grey)
    free = grey > _WALL
    if (
        np.count_nonzero(free[1:] != free[:-1]) + np.count_nonzero(free[:, 1:] != free[:, :-1])
        > _MOST_EDGES
    ):
        raise Fault(f"its image has over {_MOST_EDGES:,} pixels of wall edge, which is the limit")
    rings = []
    if min(grey.shape) > 1:
        tracer = contourpy.contour_generator(z=grey, fill_type=contourpy.FillType.OuterOffset)
        regions: list[list[Array]] = list(tracer.filled(_WALL + 0.5, 256))  # type: ignore[arg-type]
        for points, ends in zip(*regions, strict=True):
            outer, *holes = (loop[:-1] + 0.5 for loop in np.split(points, ends[1:-1]))
            walled_in = (
                outer.min() > 0.5 and (outer.max(0) < np.array(grey.shape[::-1]) - 0.5).all()
            )
            if holes and walled_in:
                holes.sort(key=lambda hole: -abs(lines.area(hole)))
                rings.append((outer, holes[0], holes[1:]))
    # A road's two walls are about as long as each other, unlike a room's and a pillar's.
    rings = [ring for ring in rings if len(ring[1]) > max(len(ring[0]) / 5, 16)]
    if not rings:
        raise Fault(
            "its image has no closed road: free space must form a ring, with unbroken walls "
            f"(grey {_WALL} or darker) on both sides"
        )
    return min(rings, key=lambda ring: _width_in_laps(*ring))


def _width_in_laps(outer: Array, inner: Array, others: list[Array]) -> float:
    free = abs(lines.area(outer)) - sum(abs(lines.area(hole)) for hole in (inner, *others))
    return free / float(lines.steps(inner).sum()) ** 2


def _with_second_infield(
    outer: Array, inner: Array, others: list[Array]
) -> tuple[Array, Array | None, int]:
    """A figure of eight has two infields, which are joined so that the road can still be drawn.

    Returns the inner wall, the junction if there is one, and the number of mere obstacles.
    """
    width = float(np.median(lines.nearest(outer, inner[:: 1 + len(inner) // 200])[1]))
    if not others or abs(lines.area(others[0])) < (_LARGEST_OBSTACLE * width) ** 2:
        return inner, None, len(others)
    fields = [shapely.Polygon(wall).buffer(0) for wall in (inner, others[0])]
    bridge = shapely.shortest_line(*fields)
    parts = shapely.get_parts(shapely.union_all([*fields, bridge.buffer(1.0)]))
    wall = shapely.get_coordinates(parts[shapely.area(parts).argmax()].exterior)[:-1]
    return wall, shapely.get_coordinates(bridge).mean(0), len(others) - 1


def _evened(wall: Array) -> Array:
    """Without the pixels' stairs."""
    ring = shapely.simplify(shapely.LinearRing(lines.smoothed(wall, 0.8)), 0.2)
    return np.asarray(shapely.get_coordinates(ring)[:-1])


def _centerline_beside(path: Path) -> Road | None:
    try:
        text = read_text(path.with_name(f"{path.stem.removesuffix('_map')}_centerline.csv"))
        return read_table(text, Request(close=True))
    except Fault:
        return None
