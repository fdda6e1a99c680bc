"""Obstacles are upright boxes: rows of the centre's x, y and z, the three half sizes, and yaw."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_MOST_SPLITS = 6
_TAPER = 0.5


def footprints(obstacles: Array) -> Array:
    """The corners of each, counter-clockwise: `[n, 4, 2]`."""
    x, y, _, half_x, half_y, _, yaw = obstacles.T[..., None]
    corners = (_SQUARE.real * half_x + 1j * _SQUARE.imag * half_y) * np.exp(1j * yaw)
    return np.stack([corners.real + x, corners.imag + y], -1)


def covered_by(obstacles: Array) -> "shapely.Geometry":
    """All of them in plan view."""
    return shapely.union_all(shapely.polygons(footprints(obstacles)))


def boxes_over(shapes: list[Any], height: float, tolerance: float) -> Array:
    """Boxes on the floor that cover these polygons, and reach at most `tolerance` beyond them."""
    boxes, waiting = [], [(shape, 0) for shape in shapes]
    while waiting:
        shape, splits = waiting.pop()
        if not shape.area > 0:
            continue
        cover = shapely.oriented_envelope(shape)
        corners = shapely.get_coordinates(cover)[:4]
        if lines.norm(corners[1] - corners[0]) < lines.norm(corners[2] - corners[1]):
            corners = np.roll(corners, 1, 0)
        along, across = corners[1] - corners[0], corners[2] - corners[1]
        if splits < _MOST_SPLITS and not shape.buffer(tolerance).contains(cover):
            half = corners - np.outer([0, 0.5, 0.5, 0], along)
            halves = shapely.intersection(shape, shapely.polygons([half, half + along / 2]))
            waiting += [(part, splits + 1) for part in shapely.get_parts(halves)]
        else:
            size = lines.norm(along) / 2, lines.norm(across) / 2, height / 2
            boxes.append([*corners.mean(0), height / 2, *size, np.arctan2(along[1], along[0])])
    return np.array(boxes).reshape(-1, 7)


def past_obstacles(road: Road, margin: float = 0.0) -> Road:
    """The road with its borders drawn in, so that its obstacles are `margin` behind them."""
    if not len(road.obstacles):
        return road
    count, step = len(road.center), road.length / len(road.center)
    blocked = covered_by(road.obstacles)
    sides = {}
    for name in "left", "right":
        border = getattr(road, name)
        ways = border - road.center
        onward = (lines.following(line, road.closed) for line in (border, road.center))
        corners = [road.center, border, *onward]
        slices = shapely.convex_hull(shapely.multipoints(np.stack(corners, 1)[..., :2]))
        reach = np.full(count, np.inf)
        hit = shapely.intersects(blocked, slices)
        room = shapely.distance(
            lines.segments(road.center, road.closed)[hit],
            shapely.intersection(slices[hit], blocked),
        )
        reach[hit] = np.nan_to_num(np.maximum(room - margin, 0.6 * room), nan=np.inf)
        # The border closes in on an obstacle from afar, and leaves it as gently.
        reach, slope = np.tile(np.minimum(reach, lines.preceding(reach)), 3), _TAPER * step
        ramp = slope * np.arange(3 * count)
        before = np.minimum.accumulate((reach + ramp)[::-1])[::-1] - ramp
        reach = np.minimum(np.minimum.accumulate(reach - ramp) + ramp, before)[count:-count]
        sides[name] = road.center + ways * np.minimum(reach / lines.norm(ways), 1)[:, None]
    half_width = np.minimum(road.half_width, lines.norm(sides["left"] - sides["right"]) / 2)
    changes = {"half_width": half_width, "obstacles": road.obstacles[:0], **sides}
    return replace(road, cones=None, _file_cones=None, _drawn=None, _rows=None, **changes)
