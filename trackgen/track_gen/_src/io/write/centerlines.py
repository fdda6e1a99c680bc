"""Centerlines, border pairs, and F1TENTH track folders."""

import math

import numpy as np
import shapely

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.io import lines
from track_gen._src.io.courses.ends import Request, ends_of
from track_gen._src.io.courses.obstacles import covered_by, past_obstacles
from track_gen._src.io.courses.records import Road
from track_gen._src.io.courses.roads import road_from_line, trimmed
from track_gen._src.io.lines import Array
from track_gen._src.io.read.tables import IS_CENTER, IS_NARROWED, IS_OPEN, PAIR_COLUMNS
from track_gen._src.io.text.spelling import decimals_for, rows_text, yaml_bytes
from track_gen._src.io.write.bitmap import outline_of, png, without
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.racelines import gym_raceline
from track_gen._src.io.write.shapes import is_banked

_WIDTHS = ("w_tr_right_m", "w_tr_left_m")
_PIXELS_ACROSS = 40
_USUAL_PIXELS = 16_000_000
_MARGIN = 20  # pixels
_CLOSE_ENOUGH, _TOO_FAR = 0.008, 0.1  # widths
# Points for each of the road's, and a blur in widths. Round a spike of wall, the normals of the
# true middle cross before they reach it, and those of a blurred line do not.
_ATTEMPTS = ((1, 0.0), (2, 0.0), (4, 0.0), (8, 0.0), (2, 0.3))


def centerline(road: Road, _: ExportOptions) -> bytes:
    """With columns for z and for the bank only if the road needs them.

    A banked road has both, as TUMFTM's optimiser takes any five columns for x, y, z and widths.
    """
    more = is_banked(road)
    with_height = more or bool(road.center[:, 2].any())
    names = ["x_m", "y_m", *["z_m"] * with_height, *_WIDTHS, *["banking_rad"] * more]
    return _centerline_text(road, ",", names).encode()


def banked(road: Road, _: ExportOptions) -> bytes:
    """The header is the first line. Heights, which the format lacks, follow its five columns."""
    names = ["x_m", "y_m", *_WIDTHS, "banking_rad", *["z_m"] * _has_heights(road)]
    comments, rows = _centerline_rows(road, ",", names)
    return _bare_table(road, names, rows, [text for text in comments if text != IS_CENTER])


def border_pairs(road: Road, _: ExportOptions) -> bytes:
    road = past_obstacles(road)
    rows = np.hstack([road.right + road.shift, road.left + road.shift])
    text = rows_text(rows, ",", decimals_for(road.half_width.min()))
    return _bare_table(road, PAIR_COLUMNS, text, [])


def table_notes(format: str, road: Road) -> list[str]:
    """What other programs that read this format will miss."""
    notes = []
    if not road.closed:
        notes.append(f"the road is open, but other programs may join the ends of a {format} file")
    if format == "centerline" and is_banked(road):
        notes.append("added the column banking_rad, which TUMFTM's optimiser does not read")
    if format == "banked" and _has_heights(road):
        notes.append("added the column z_m for the heights, which other programs may not read")
    return notes


def _has_heights(road: Road) -> bool:
    """Whether the line that its widths are measured from leaves z = 0."""
    line = road._drawn[0] if road._drawn else road.center
    return bool((np.abs(line[:, 2]) > 1e-6 * road.width).any())


def _bare_table(road: Road, names: list[str], rows: str, comments: list[str]) -> bytes:
    """Other readers of these formats expect no comments, so any come last, and only if needed."""
    if not road.closed and ends_of(road.center, road.width, Request()).closed:
        comments = [*comments, IS_OPEN]
    return (",".join(names) + "\n" + rows + "".join(f"# {text}\n" for text in comments)).encode()


def f1tenth_names(name: str) -> list[str]:
    parts = "_map.png", "_map.yaml", "_centerline.csv", "_raceline.csv"
    return [f"{name}/{name}{part}" for part in parts]


def f1tenth(road: Road, name: str, options: ExportOptions) -> list[bytes]:
    """The files of `f1tenth_names`. The gym is flat, so heights are left out."""
    picture, resolution, origin = _occupancy(road, options.resolution)
    about = {
        "image": f"{name}_map.png",
        "resolution": resolution,
        "origin": [*(origin + road.offset).tolist(), 0.0],
        "negate": 0,
        "occupied_thresh": 0.45,
        "free_thresh": 0.196,
    }
    texts = _centerline_text(road, ", ", ["x_m", "y_m", *_WIDTHS]), gym_raceline(road, options)
    return [picture, yaml_bytes(about), *(text.encode() for text in texts)]


def _centerline_text(road: Road, separator: str, names: list[str]) -> str:
    comments, rows = _centerline_rows(road, separator, names)
    comments += [IS_OPEN] * (not road.closed) + [separator.join(names)]
    return "".join(f"# {text}\n" for text in comments) + rows


def _centerline_rows(road: Road, separator: str, names: list[str]) -> tuple[list[str], str]:
    """The comments that they need, and the rows of these columns."""
    comments = [IS_NARROWED] * bool(len(road.obstacles))
    road = past_obstacles(road)
    if road._drawn:
        line, widths = road._drawn
        bank = np.arctan2((road.left - road.right)[:, 2], widths.sum(1))
    else:
        line, widths = _line_and_widths(road)
        count = len(road.center)
        at = _between_points(count, -(-len(line) // count), road.closed)
        bank = lines.sample(road.bank[:, None], np.arange(count + 1.0), at, road.closed)[:, 0]
    values = *(line + road.shift).T, *widths.T[::-1], bank
    columns = dict(zip(["x_m", "y_m", "z_m", *_WIDTHS, "banking_rad"], values, strict=True))
    rows = np.column_stack([columns[name] for name in names])
    is_center = road._drawn is None or np.array_equal(line, road.center)
    if is_center and np.ptp(widths, axis=1).max() > _CLOSE_ENOUGH * road.width:
        comments.append(IS_CENTER)
    return comments, rows_text(rows, separator, decimals_for(road.half_width.min()))


def _between_points(count: int, parts: int, closed: bool) -> Array:
    """Fractional indices that cut each segment into `parts`."""
    return np.arange(parts * count if closed else parts * (count - 1) + 1) / parts


def _line_and_widths(road: Road) -> tuple[Array, Array]:
    """A line, and the distances along its normals to the left and the right border.

    Where the road's own cross-sections are askew, it takes more points to follow the borders.
    """
    line, borders, closed = road.center, (road.left, road.right), road.closed
    normals, across = lines.normals(line, closed), np.stack([road.left - line, line - road.right])
    is_square = (np.abs(lines.cross(across, normals)) < _CLOSE_ENOUGH * road.half_width).all()
    if is_square or road.bridges:  # at a bridge, a ray would meet the border of the other level
        return line, lines.dot(across, normals).T
    from scipy.interpolate import CubicSpline

    count = len(line)
    columns = np.column_stack([line, road.half_width])
    columns = np.vstack([columns, columns[:1]]) if closed else columns
    curve = CubicSpline(
        np.arange(len(columns)), columns, bc_type="periodic" if closed else "natural"
    )
    best = np.inf, line, line
    for parts, blur in _ATTEMPTS:
        if parts > 1 and parts * count > LIMITS["points"]:
            continue
        line, usual = np.hsplit(curve(_between_points(count, parts, closed)), [3])
        if blur:
            line = lines.smoothed(line, blur * road.width * len(line) / road.length, closed)
        widths, error = [], 0.0
        for border, outward in zip(
            borders, np.multiply.outer([1, -1], lines.normals(line, closed)), strict=True
        ):
            widths.append(_reach(line, usual * outward, border, closed)[:, None] * usual)
            read_back, _ = trimmed(line + outward * widths[-1], line, usual[:, 0], closed)
            for one, other in (read_back, border), (border, read_back):
                error = max(error, lines.nearest(one, other, closed)[1].max())
        if error < best[0] or best[0] == np.inf:
            best = error, line, np.hstack(widths)
        if error < _CLOSE_ENOUGH * road.width:
            break
    if best[0] < _CLOSE_ENOUGH * road.width or not road.valid:
        return best[1:]
    # Normals cannot follow a map's nooks, but the distances to its walls still make a road.
    line = road.center
    within = line, np.column_stack([lines.nearest(border, line, closed)[1] for border in borders])
    tried = (best[1:], within) if best[0] < _TOO_FAR * road.width else (within, best[1:])
    request = Request(close=closed)
    sound = (w for w in tried if road_from_line(*w, request, is_center=True, says_open=True).valid)
    return next(sound, tried[0])


def _reach(starts: Array, rays: Array, border: Array, closed: bool) -> Array:
    """How much of each ray leads to `border`, or closest to it if it slips past a sharp corner."""
    hits = 1.5 * lines.first_hits(starts, 1.5 * rays, border, closed)
    if len(missed := np.flatnonzero((hits <= 0.5) | (hits > 1.5))):
        ends = starts[missed, None, :2] + rays[missed, None, :2] * [[0.5], [1.5]]
        whole = (shapely.LinearRing if closed else shapely.LineString)(border[:, :2])
        gaps = shapely.shortest_line(shapely.linestrings(ends), whole)
        closest = shapely.get_coordinates(gaps)[::2]
        hits[missed] = lines.norm(closest - starts[missed, :2]) / lines.norm(rays[missed])
    return np.asarray(hits)


def _occupancy(road: Road, resolution: float) -> tuple[bytes, float, Array]:
    """A PNG that is white where the road is free; the pixel's size; the bottom left corner."""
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
    free = outline_of(in_pixels, shape)
    if _may_have_thin_walls(in_pixels):
        free = without(free, outline_of(_thin_walls(in_pixels), shape))
    if len(road.obstacles):
        boxes = road.obstacles.copy()
        boxes[:, 3:5] = boxes[:, 3:5].clip(0.71 * resolution)  # so that each darkens a pixel
        boxes = shapely.transform(covered_by(boxes), lambda xy: (xy - origin) / resolution)
        free = without(free, outline_of(boxes.intersection(in_pixels.envelope), shape))
    return png(free, shape), resolution, origin


def _thin_walls(road: "shapely.Geometry") -> "shapely.Geometry":
    """Gaps between two stretches that pixels could miss, made too wide to slip across."""
    closed = road.buffer(0.72, join_style="mitre").buffer(-0.73, join_style="mitre")
    gaps = shapely.get_parts(closed.difference(road))
    return shapely.union_all(shapely.buffer(gaps[shapely.length(gaps) > 4], 0.72, cap_style="flat"))


def _may_have_thin_walls(road: "shapely.Geometry") -> bool:
    """Not if all edges that are within a few pixels of each other run much the same way."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(shapely.get_parts(road))]
    starts, ends = np.vstack([r[:-1] for r in rings]), np.vstack([r[1:] for r in rings])
    if len(rings) > 2 or (pairs := lines.close_pairs(starts, ends, 3.0)) is None:
        return True
    headings = np.arctan2(*(ends - starts).T)
    return bool((np.cos(headings[pairs[0]] - headings[pairs[1]]) < 0.5).any())
