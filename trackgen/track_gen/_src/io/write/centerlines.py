"""TUMFTM centerlines, and F1TENTH track folders."""

import io
import math

import numpy as np
import shapely
from PIL import Image

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.obstacles import covered_by, past_obstacles
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import road_from_line, trimmed
from track_gen._src.io.lines import Array
from track_gen._src.io.read.tables import IS_CENTER, IS_NARROWED
from track_gen._src.io.text.spelling import decimals_for, rows_text, yaml_bytes
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.racelines import gym_raceline

_PIXELS_ACROSS = 40
_USUAL_PIXELS = 16_000_000
_MARGIN = 20  # pixels
_CLOSE_ENOUGH, _TOO_FAR = 0.008, 0.1  # widths
# Points for each of the road's, and a blur in widths. Round a spike of wall, the normals of the
# true middle cross before they reach it, and those of a blurred line do not.
_ATTEMPTS = ((1, 0.0), (2, 0.0), (4, 0.0), (8, 0.0), (2, 0.3))


def centerline(road: Road, _: ExportOptions) -> bytes:
    """With a column for z only if the road needs one."""
    return _centerline_text(road, ",", with_height=bool(road.center[:, 2].any())).encode()


def f1tenth_names(name: str) -> list[str]:
    parts = "_map.png", "_map.yaml", "_centerline.csv", "_raceline.csv"
    return [f"{name}/{name}{part}" for part in parts]


def f1tenth(road: Road, name: str, options: ExportOptions) -> list[bytes]:
    """The files of `f1tenth_names`. The gym is flat, so heights are left out."""
    free, resolution, origin = _occupancy(road, options.resolution)
    picture = io.BytesIO()
    Image.fromarray(free[::-1].astype(np.uint8) * 255).save(picture, "PNG", compress_level=3)
    about = {
        "image": f"{name}_map.png",
        "resolution": resolution,
        "origin": [*(origin + road.offset).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.45,
        "free_thresh": 0.196,
    }
    texts = _centerline_text(road, ", ", with_height=False), gym_raceline(road, options)
    return [picture.getvalue(), yaml_bytes(about), *(text.encode() for text in texts)]


def _centerline_text(road: Road, separator: str, with_height: bool) -> str:
    names = ["x_m", "y_m", *["z_m"] * with_height, "w_tr_right_m", "w_tr_left_m"]
    comments = [IS_NARROWED] * bool(len(road.obstacles))
    road = past_obstacles(road)
    line, widths = road._drawn or _line_and_widths(road)
    rows = np.column_stack([(line + road.shift)[:, : 2 + with_height], widths[:, ::-1]])
    is_center = road._drawn is None or np.array_equal(line, road.center)
    if is_center and np.ptp(widths, axis=1).max() > _CLOSE_ENOUGH * road.width:
        comments.append(IS_CENTER)
    header = "".join(f"# {text}\n" for text in (*comments, separator.join(names)))
    return header + rows_text(rows, separator, decimals_for(road.half_width.min()))


def _line_and_widths(road: Road) -> tuple[Array, Array]:
    """A line, and the distances along its normals to the left and the right border.

    Where the road's own cross-sections are askew, it takes more points to follow the borders.
    """
    line, borders = road.center, (road.left, road.right)
    normals, across = lines.normals(line), np.stack([road.left - line, line - road.right])
    if (np.abs(lines.cross(across, normals)) < _CLOSE_ENOUGH * road.half_width).all():
        return line, lines.dot(across, normals).T
    from scipy.interpolate import CubicSpline

    count = len(line)
    columns = np.column_stack([line, road.half_width])
    curve = CubicSpline(np.arange(count + 1), np.vstack([columns, columns[:1]]), bc_type="periodic")
    best = np.inf, line, line
    for parts, blur in _ATTEMPTS:
        if parts > 1 and parts * count > LIMITS["points"]:
            continue
        line, usual = np.hsplit(curve(np.arange(parts * count) / parts), [3])
        if blur:
            line = lines.smoothed(line, blur * road.width * len(line) / road.length)
        widths, error = [], 0.0
        for border, outward in zip(
            borders, np.multiply.outer([1, -1], lines.normals(line)), strict=True
        ):
            widths.append(_reach(line, usual * outward, border)[:, None] * usual)
            read_back, _ = trimmed(line + outward * widths[-1], line, usual[:, 0])
            for one, other in (read_back, border), (border, read_back):
                error = max(error, lines.nearest(one, other)[1].max())
        if error < best[0] or best[0] == np.inf:
            best = error, line, np.hstack(widths)
        if error < _CLOSE_ENOUGH * road.width:
            break
    if best[0] < _CLOSE_ENOUGH * road.width or not road.valid:
        return best[1:]
    # Normals cannot follow a map's nooks, but the distances to its walls still make a road.
    line = road.center
    within = line, np.column_stack([lines.nearest(border, line)[1] for border in borders])
    tried = (best[1:], within) if best[0] < _TOO_FAR * road.width else (within, best[1:])
    sound = (w for w in tried if road_from_line(*w, Request(close=True), is_center=True).valid)
    return next(sound, tried[0])


def _reach(starts: Array, rays: Array, border: Array) -> Array:
    """How much of each ray leads to `border`, or closest to it if it slips past a sharp corner."""
    hits = 1.5 * lines.first_hits(starts, 1.5 * rays, border)
    if len(missed := np.flatnonzero((hits <= 0.5) | (hits > 1.5))):
        ends = starts[missed, None, :2] + rays[missed, None, :2] * [[0.5], [1.5]]
        gaps = shapely.shortest_line(shapely.linestrings(ends), shapely.LinearRing(border[:, :2]))
        closest = shapely.get_coordinates(gaps)[::2]
        hits[missed] = lines.norm(closest - starts[missed, :2]) / lines.norm(rays[missed])
    return np.asarray(hits)


def _occupancy(road: Road, resolution: float) -> tuple[Array, float, Array]:
    """Whether each pixel is free, bottom row first; the pixel's size; the bottom left corner."""
    outline = road.outline()
    low, high = np.reshape(outline.bounds, (2, 2))
    narrowest = 2 * float(road.half_width.min())
    if not resolution:
        affordable = math.sqrt(np.prod(high - low) / _USUAL_PIXELS)
        resolution = float(
            f"{min(max(road.width / _PIXELS_ACROSS, affordable), narrowest / 5):.2g}"
        )
    if resolution > narrowest / 4:
        raise Fault(
            f"resolution must be at most {narrowest / 4:.3g} m, a quarter of the road's least "
            f"width; got {resolution:g}"
        )
    origin = (low - _MARGIN * resolution).round(decimals_for(resolution))
    columns, rows = (np.ceil((high - origin) / resolution) + _MARGIN).tolist()
    if columns * rows > LIMITS["pixels"]:
        raise Fault(
            f"at resolution {resolution:g} the map would have {columns:,.0f} x {rows:,.0f} "
            f"pixels, and the limit is {LIMITS['pixels']:,}"
        )
    shape = int(rows), int(columns)
    in_pixels = shapely.transform(outline, lambda xy: (xy - origin) / resolution)
    free = _filled(in_pixels, shape) & ~_filled(_thin_walls(in_pixels), shape)
    if len(road.obstacles):
        boxes = road.obstacles.copy()
        boxes[:, 3:5] = boxes[:, 3:5].clip(0.71 * resolution)  # so that each darkens a pixel
        boxes = shapely.transform(covered_by(boxes), lambda xy: (xy - origin) / resolution)
        free &= ~_filled(boxes.intersection(in_pixels.envelope), shape)
    return free, resolution, origin


def _thin_walls(road: "shapely.Geometry") -> "shapely.Geometry":
    """Gaps between two stretches that pixels could miss, made too wide to slip across."""
    closed = road.buffer(0.72, join_style="mitre").buffer(-0.73, join_style="mitre")
    gaps = shapely.get_parts(closed.difference(road))
    return shapely.union_all(shapely.buffer(gaps[shapely.length(gaps) > 4], 0.72, cap_style="flat"))


def _filled(area: "shapely.Geometry", shape: tuple[int, int]) -> Array:
    """The pixels whose centres are inside: each edge flips those to the right of it."""
    flips = np.zeros(shape, np.uint8)
    for ring in shapely.get_rings(shapely.get_parts(area)):
        corners = shapely.get_coordinates(ring) - 0.5
        start, run = corners[:-1], np.diff(corners, axis=0)
        levels = np.ceil(corners[:, 1]).astype(int)
        first, counts = np.minimum(levels[:-1], levels[1:]), np.abs(np.diff(levels))
        edge = np.repeat(np.arange(len(run)), counts)
        row = first[edge] + np.arange(len(edge)) - (np.cumsum(counts) - counts)[edge]
        x = start[edge, 0] + run[edge, 0] * (row - start[edge, 1]) / run[edge, 1]
        np.bitwise_xor.at(flips, (row, np.ceil(x).astype(int)), 1)
    return np.bitwise_xor.accumulate(flips, axis=1).astype(bool)
