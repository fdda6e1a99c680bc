"""A road as a mesh of triangles, judged with NumPy and shapely alone."""

from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import shapely

Array = npt.NDArray[np.float64]
_ROUNDING = 1e-3  # as a share of a limit


@dataclass(frozen=True)
class Promise:
    """What the settings say of a valid road. Angles are in degrees."""

    closed: bool = True
    bridges: int = 0
    headroom: float = np.inf
    crossing_angle: float = 0.0
    grade: float = np.inf
    bank: float = 0.0
    twist: float = np.inf


def fault_of(left: Array, center: Array, right: Array, promise: Promise) -> str | None:
    """The first promise that the road breaks. Each line is `[n, 3]`."""
    if len(center) < 3 or not np.isfinite([left, center, right]).all():
        return "finite"
    if promise.closed:
        left, center, right = (np.vstack([line, line[:1]]) for line in (left, center, right))
    triangles = _triangles(left, right)
    if (_normals(triangles)[:, 2] <= 0).any():
        return "fold"
    angles = crossing_angles(center, promise.closed)
    bank = np.degrees(np.arctan2((left - right)[:, 2], _in_plan(left - right)))
    twist = abs(np.diff(bank)) / np.linalg.norm(np.diff(center, axis=0), axis=1)
    steps = [np.diff(line, axis=0) for line in (left, center, right)]
    over, under = 1 + _ROUNDING, 1 - _ROUNDING
    broken = {
        "bridge": len(angles) != promise.bridges,
        "crossing_angle": (angles < under * promise.crossing_angle).any(),
        "headroom": least_headroom(triangles) < under * promise.headroom,
        "grade": any((abs(s[:, 2]) > over * promise.grade * _in_plan(s)).any() for s in steps),
        "bank": abs(bank).max() > over * promise.bank,
        "twist": twist.max() > over * promise.twist,
        "run_off": not promise.closed and _run_off_is_blocked(left, center, right, triangles),
    }
    return next((name for name, is_broken in broken.items() if is_broken), None)


def _in_plan(vectors: Array) -> Array:
    return np.asarray(np.hypot(vectors[..., 0], vectors[..., 1]))


def _triangles(left: Array, right: Array) -> Array:
    """Two for each piece of road, anticlockwise from above."""
    rear = np.stack([left[:-1], right[:-1], right[1:]], 1)
    return np.concatenate([rear, np.stack([left[:-1], right[1:], left[1:]], 1)])


def _normals(triangles: Array) -> Array:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])


def least_headroom(triangles: Array) -> float:
    """Over all triangles that overlap in plan. It is 0 or less where two cut through each other."""
    shapes = shapely.polygons(triangles[..., :2])
    i, j = shapely.STRtree(shapes).query(shapes)
    i, j = i[i < j], j[i < j]
    overlapping = ~(_is_beyond(triangles[i], triangles[j]) | _is_beyond(triangles[j], triangles[i]))
    i, j = i[overlapping], j[overlapping]
    corners, pair = shapely.get_coordinates(
        shapely.intersection(shapes[i], shapes[j]), return_index=True
    )
    # Both are planes, so the gap is least at a corner of the overlap.
    gaps = _height(triangles[i[pair]], corners) - _height(triangles[j[pair]], corners)
    lowest, highest = np.full(len(i), np.inf), np.full(len(i), -np.inf)
    np.minimum.at(lowest, pair, gaps)
    np.maximum.at(highest, pair, gaps)
    return float(np.maximum(lowest, -highest).min(initial=np.inf))


def _is_beyond(ours: Array, theirs: Array) -> npt.NDArray[np.bool_]:
    """Whether some side of each of our triangles has none of theirs inside it."""
    sides = (np.roll(ours, -1, 1) - ours)[:, :, None]
    offsets = theirs[:, None] - ours[:, :, None]
    inside = sides[..., 0] * offsets[..., 1] - sides[..., 1] * offsets[..., 0] > 0
    return np.asarray(~np.all(np.any(inside, axis=2), axis=1))


def _height(triangles: Array, points: Array) -> Array:
    normals, corner = _normals(triangles), triangles[:, 0]
    rise = ((points - corner[:, :2]) * normals[:, :2]).sum(1) / normals[:, 2]
    return np.asarray(corner[:, 2] - rise)


def crossing_angles(center: Array, closed: bool) -> Array:
    edges = shapely.linestrings(np.stack([center[:-1, :2], center[1:, :2]], 1))
    i, j = shapely.STRtree(edges).query(edges, "intersects")
    apart = (j - i > 1) & (j - i < len(edges) - closed)
    steps = np.diff(center[:, 0] + 1j * center[:, 1])
    turn = np.degrees(abs(np.angle(steps[i[apart]] / steps[j[apart]])))
    return np.asarray(np.minimum(turn, 180 - turn))


def _run_off_is_blocked(left: Array, center: Array, right: Array, triangles: Array) -> bool:
    """Each end has a level square of run-off, which must touch nothing but that end."""
    aprons = []
    for end, inner in (0, 1), (-1, -2):
        if abs(left[end, 2] - right[end, 2]) > 1e-4 * _in_plan(left[end] - right[end]):
            return True
        step = (center[end] - center[inner])[:2]
        onward = step / _in_plan(step) * _in_plan(left[end] - right[end])
        a, b = left[end, :2], right[end, :2]
        aprons.append(
            shapely.Polygon([a + 0.01 * onward, b + 0.01 * onward, b + onward, a + onward])
        )
    road = shapely.STRtree(shapely.polygons(triangles[..., :2]))
    return bool(road.query(aprons, "intersects").size or aprons[0].intersects(aprons[1]))
