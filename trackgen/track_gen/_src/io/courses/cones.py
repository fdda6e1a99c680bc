"""A road from cones in any order."""

from dataclasses import dataclass, replace

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault, check_limit
from track_gen._src.io import lines
from track_gen._src.io.courses.borders import in_driving_order, road_between
from track_gen._src.io.courses.ends import Request, joined
from track_gen._src.io.courses.inspection import inspected
from track_gen._src.io.courses.records import FileCones, Road, offset_for
from track_gen._src.io.lines import Array

LARGEST_GAP = 5.0
"""Between neighbouring cones of one side, in metres."""

Points = list[list[float]]


@dataclass(frozen=True)
class ConeLayout:
    left: Points
    right: Points
    orange: Points
    start: list[float] | None = None
    """x, y and yaw."""
    closed: bool = True
    others: int = 0
    """The number of cones that mark neither a border nor the start."""


def road_from_cones(layout: ConeLayout, request: Request) -> Road:
    check_limit("cones", len(layout.left) + len(layout.right) + len(layout.orange))
    given = [_different(layout.left, "left (blue)"), _different(layout.right, "right (yellow)")]
    offset = offset_for(np.vstack(given))
    shift = np.array([*offset, 0.0])
    given = [side - shift for side in given]
    orange = np.array(layout.orange).reshape(-1, 3) - shift

    middle, is_loop = _line_between(*given)
    # The file's own order wins unless it zigzags more: only it can describe a crossing.
    left, right = in_driving_order(
        *(min(_sorted_along(middle, is_loop, side), side, key=_total_turning) for side in given)
    )
    width = float(np.median(lines.nearest(right, left)[1]))
    left, right = (_with_stand_ins(side, orange, width) for side in (left, right))

    start = np.array([*(layout.start or [0.0, 0.0])[:2], 0.0]) - shift
    on_road = lines.nearest(middle, start[None])[1][0] < width
    if not on_road and len(orange):
        start = orange.mean(0)
    left, right = (np.roll(side, -lines.norm(side - start).argmin(), 0) for side in (left, right))
    road = replace(road_between(left, right, start, offset), cones=(left, right))
    if (gap := _opening(road, left, right, layout.closed)) and not request.close:
        message = f"the road is open: there is a gap of {gap[0]:.1f} m"
        road = replace(road, problems=(road.problem_at("open", message, gap[1]),))
    else:
        road = inspected(replace(road, notes=(joined(gap[0]),) if gap else ()))
    if layout.others:
        note = f"left out {layout.others} cone(s) that mark neither a border nor the start"
        road = replace(road, notes=(*road.notes, note))
    yaw = layout.start[2] if layout.start else 0.0
    heading = np.array([np.cos(yaw), np.sin(yaw)])
    onward = lines.dot(heading, lines.unit(road.center[1] - road.center[-1]))
    if layout.start and on_road and road.valid and onward < -0.5:
        note = "the car starts facing against the lap that has blue on its left"
        road = replace(road, notes=(*road.notes, note))
    pose = np.array([*start[:2], yaw]) if on_road and (layout.start or onward > 0.5) else None
    blue, yellow = (  # without the orange stand-ins
        side[np.isin(side @ [1, 1j, 0], own @ [1, 1j, 0])]
        for side, own in zip((left, right), given, strict=True)
    )
    return replace(road, _file_cones=FileCones(blue, yellow, orange, pose))


def _different(cones: Points, side: str) -> Array:
    points = np.array(cones).reshape(-1, 3)
    points = points[np.sort(np.unique(points[:, :2].round(6), axis=0, return_index=True)[1])]
    if len(points) < 3:
        raise Fault(f"a track needs at least 3 {side} cones; got {len(points)}")
    return points


def _total_turning(side: Array) -> float:
    return round(float(np.abs(lines.turns(side)).sum()), 6)


def _line_between(left: Array, right: Array) -> tuple[Array, bool]:
    """Along the strip of Delaunay triangles with cones of both colours; whether that closes."""
    from scipy.spatial import Delaunay, QhullError

    cones = np.vstack([np.unique(side, axis=0) for side in (left, right)])
    try:
        triangles = np.sort(Delaunay(cones[:, :2] - cones[0, :2]).simplices)
    except QhullError:
        raise Fault("the cones all stand on one line") from None
    links: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for a, b, c in triangles.tolist():
        if a < len(left) <= c < len(cones):
            one, other = (a, c), (b, c) if b < len(left) else (a, b)
            links.setdefault(one, []).append(other)
            links.setdefault(other, []).append(one)
    strips, seen = [], set()
    for first in sorted(links, key=lambda rung: (len(links[rung]), rung)):  # loose ends first
        strip, rung = [], first if first not in seen else None
        while rung is not None:
            strip.append(rung)
            seen.add(rung)
            rung = next((onward for onward in links[rung] if onward not in seen), None)
        strips.append(strip)
    longest = max(strips, key=len, default=[])
    if len(longest) < 3:
        raise Fault("no road runs between the left and the right cones")
    return cones[np.array(longest)].mean(1), longest[0] in links[longest[-1]]


def _sorted_along(middle: Array, is_loop: bool, side: Array) -> Array:
    side = np.unique(side, axis=0)
    way = shapely.LinearRing(middle) if is_loop else shapely.LineString(middle)
    side = side[np.argsort(shapely.line_locate_point(way, shapely.points(side)), kind="stable")]
    # Inside a hairpin all of the line is about as near, so shorten the way over short runs.
    places, n = (side[:, 0] + 1j * side[:, 1]).tolist(), len(side)
    order = list(range(n))
    for _ in range(8):
        before = order.copy()
        for i in range(n):
            for size in range(2, min(6, n - 1)):
                a, b, c, d = (places[order[k % n]] for k in (i - 1, i, i + size - 1, i + size))
                if abs(a - c) + abs(b - d) < (abs(a - b) + abs(c - d)) * (1 - 1e-9):
                    run = [k % n for k in range(i, i + size)]
                    for k, cone in zip(run, [order[k] for k in reversed(run)], strict=True):
                        order[k] = cone
        if order == before:
            break
    return side[order]


def _with_stand_ins(side: Array, orange: Array, width: float) -> Array:
    """Orange cones belong to a border where they fill a gap in it."""
    if not len(orange):
        return side
    at = lines.stations(side)
    along, distance = lines.nearest(side, orange)
    edge = np.clip(np.searchsorted(at, along) - 1, 0, len(side) - 1)
    fills = (distance < 0.2 * width) & (lines.steps(side)[edge] > LARGEST_GAP)
    fills &= (along > at[edge]) & (along < at[edge + 1])
    added, first = np.unique(along[fills], return_index=True)
    return np.vstack([side, orange[fills][first]])[np.argsort(np.r_[at[:-1], added])]


def _opening(road: Road, left: Array, right: Array, closed: bool) -> tuple[float, int] | None:
    """A stretch without cones on either side."""
    gaps = lines.steps(left), lines.steps(right)
    ordinary = float(np.percentile(np.concatenate([np.sort(g)[:-1] for g in gaps]), 90))
    ends = [
        side[[gap.argmax(), gap.argmax() + 1 - len(gap)]]
        for side, gap in zip((left, right), gaps, strict=True)
    ]
    gap = min(float(side.max()) for side in gaps)
    together = lines.norm(ends[0].mean(0) - ends[1].mean(0)) < gap
    if closed and not (together and gap > max(2.5 * ordinary, 2.5 * road.width)):
        return None
    return gap, int(lines.norm(road.left - ends[0][0]).argmin())
