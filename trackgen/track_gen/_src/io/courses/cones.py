"""A road from cones in any order."""

from dataclasses import dataclass, replace

import numpy as np

from track_gen._src.core.files.faults import Fault, check_limit
from track_gen._src.io import lines
from track_gen._src.io.courses import cone_order
from track_gen._src.io.courses.borders import open_road_between, road_between
from track_gen._src.io.courses.ends import Request, joined, opened
from track_gen._src.io.courses.inspection import inspected
from track_gen._src.io.courses.records import FileCones, Road, offset_for
from track_gen._src.io.courses.skidpad import skidpad_of
from track_gen._src.io.lines import Array

LARGEST_GAP = 5.0
"""Between neighbouring cones of one side, in metres."""

_LANE_GAP = 5.0  # widths, from one orange cone of a lane to the next
_RUN_UP = 3.0  # widths before the first cones, from which a car may start

Points = list[list[float]]


@dataclass(frozen=True)
class ConeLayout:
    left: Points
    right: Points
    orange: Points
    """The big ones."""
    start: list[float] | None = None
    """x, y and yaw."""
    closed: bool = True
    others: int = 0
    """The number of cones that have no colour."""
    small_orange: Points | None = None


def road_from_cones(layout: ConeLayout, request: Request) -> Road:
    groups = layout.left, layout.right, layout.orange, layout.small_orange or []
    check_limit("cones", sum(map(len, groups)))
    given = [_different(layout.left, "left (blue)"), _different(layout.right, "right (yellow)")]
    offset = offset_for(np.vstack(given))
    shift = np.array([*offset, 0.0])
    blue, yellow = (side - shift for side in given)
    orange, small = (np.reshape(group, (-1, 3)) - shift for group in groups[2:])
    # Where a file gives no start, its simulator starts the car at the origin, facing +x.
    own = FileCones(blue, yellow, orange, np.array(layout.start or [0.0] * 3) - shift, small)

    if skidpad := skidpad_of(own):
        road = replace(skidpad, offset=offset)
    else:
        sides = None if request.close else _open_sides(own, says_open=not layout.closed)
        road = _open_road(*sides, own) if sides else _lap(own, layout, request)
        road = inspected(replace(road, offset=offset))
    notes = list(road.notes)
    if others := layout.others + len(small) * road.closed:
        notes.append(f"left out {others} cone(s) that mark neither a border nor the start")
    assert road._file_cones
    start = road._file_cones.start
    if start is not None:
        heading = np.array([np.cos(start[2]), np.sin(start[2])])
        along = road.center[1] - road.center[-1 if road.closed else 0]
        onward = lines.dot(heading, lines.unit(along))
        if layout.start and road.valid and onward < -0.5:
            notes.append("the car starts facing against the lap that has blue on its left")
        start = start if layout.start or onward > 0.5 else None
    return replace(road, notes=tuple(notes), _file_cones=road._file_cones._replace(start=start))


def _open_sides(own: FileCones, says_open: bool) -> tuple[Array, Array] | None:
    sides = cone_order.sides_of_an_open_road(own.blue, own.yellow, says_open)
    if sides is None or says_open:
        return sides
    # On a lap, the big orange cones at the start may take the place of blue and yellow ones.
    width = float(np.median(lines.nearest(sides[1], sides[0])[1]))
    left, right = (_with_stand_ins(side, own.orange, width) for side in sides)
    return sides if cone_order.opening(left, right, width) else None


def _lap(own: FileCones, layout: ConeLayout, request: Request) -> Road:
    """Or an open road, if the cones turn out to leave an opening."""
    left, right, middle = cone_order.sides_of_a_lap(own.blue, own.yellow)
    width = float(np.median(lines.nearest(right, left)[1]))
    left, right = (_with_stand_ins(side, own.orange, width) for side in (left, right))
    gap = cone_order.opening(left, right, width)
    if (gap or not layout.closed) and not request.close:
        left, right = (cone_order.cut_at_largest_gap(side) for side in (left, right))
        return _open_road(left, right, own)

    assert own.start is not None
    start = own.start * [1, 1, 0]
    on_road = lines.nearest(middle, start[None])[1][0] < width
    if not on_road and len(own.orange):
        start = own.orange.mean(0)
    left, right = (np.roll(side, -lines.norm(side - start).argmin(), 0) for side in (left, right))
    blue, yellow = _among(left, own.blue), _among(right, own.yellow)
    return replace(
        road_between(left, right, start, (0.0, 0.0)),
        cones=(left, right),
        notes=(joined(gap),) if gap else (),
        _file_cones=FileCones(blue, yellow, own.orange, own.start if on_road else None),
    )


def _open_road(left: Array, right: Array, own: FileCones) -> Road:
    """It goes on through lanes of orange cones at either end, and back to where the car starts."""
    width = float(np.median(lines.nearest(right, left, closed=False)[1]))
    orange, sides = np.vstack([own.orange, own.small_orange]), []
    for side in left, right:
        along, distance = lines.nearest(side, orange, closed=False)
        is_beside = (along > 0) & (along < lines.stations(side, closed=False)[-1] - 1e-9)
        orange = orange[~(is_beside & (distance < width / 2))]
    for side in left, right:
        side = _with_lane(_with_lane(side, orange, width)[::-1], orange, width)[::-1]
        sides.append(_with_stand_ins(side, own.orange, width, closed=False))
    assert own.start is not None
    start, first = own.start * [1, 1, 0], (sides[0][0] + sides[1][0]) / 2
    heading = -lines.unit(_direction(sides[0][::-1], width) + _direction(sides[1][::-1], width))
    before, aside = lines.dot(first - start, heading), lines.cross(heading, start - first)
    is_lined_up = abs(aside) < width / 2 and -_LANE_GAP * width < before < _RUN_UP * width
    run_up = float(before) if is_lined_up and before > 0.01 * width else 0.0
    borders = [np.vstack([s[0] - run_up * heading, s]) if run_up else s for s in sides]
    road = open_road_between(borders[0], borders[1])
    notes = [opened(float(lines.steps(road.center)[-1]))]
    if in_lanes := sum(len(_among(side, own.small_orange)) for side in sides):
        notes.append(f"the road goes on between {in_lanes} small orange cones")
    blue, yellow = _among(sides[0], own.blue), _among(sides[1], own.yellow)
    kept = own._replace(blue=blue, yellow=yellow, start=own.start if is_lined_up else None)
    return replace(road, cones=(sides[0], sides[1]), notes=tuple(notes), _file_cones=kept)


def _direction(side: Array, width: float) -> Array:
    """In which it ends, from a cone far enough back that a pair of big ones does not decide."""
    back = np.flatnonzero(lines.norm(side - side[-1]) > width / 2)
    return lines.unit(side[-1] - side[back[-1] if len(back) else 0])


def _with_lane(side: Array, orange: Array, width: float) -> Array:
    """With the orange cones that continue it past its end."""
    lane = side[-8:]
    while len(orange):
        offsets, way = orange - lane[-1], _direction(lane, width)
        ahead, aside = lines.dot(offsets, way), np.abs(lines.cross(way, offsets))
        fits = (ahead > aside) & (ahead < _LANE_GAP * width) & (aside < 0.2 * width)
        if not fits.any():
            break
        k = int(np.where(fits, ahead, np.inf).argmin())
        lane, orange = np.vstack([lane, orange[k]]), np.delete(orange, k, 0)
    return np.vstack([side[:-8], lane])


def _among(side: Array, cones: Array) -> Array:
    return np.asarray(side[np.isin(side @ [1, 1j, 0], cones @ [1, 1j, 0])])


def _different(cones: Points, side: str) -> Array:
    points = np.array(cones).reshape(-1, 3)
    points = points[np.sort(np.unique(points[:, :2].round(6), axis=0, return_index=True)[1])]
    if len(points) < 3:
        raise Fault(f"a track needs at least 3 {side} cones; got {len(points)}")
    return points


def _with_stand_ins(side: Array, orange: Array, width: float, closed: bool = True) -> Array:
    """Orange cones belong to a border where they fill a gap in it."""
    if not len(orange):
        return side
    at = lines.stations(side, closed)
    along, distance = lines.nearest(side, orange, closed)
    edge = np.clip(np.searchsorted(at, along) - 1, 0, len(side) - 1)
    fills = (distance < 0.2 * width) & (lines.steps(side, closed)[edge] > LARGEST_GAP)
    fills &= (along > at[edge]) & (along < at[edge + 1])
    added, first = np.unique(along[fills], return_index=True)
    return np.vstack([side, orange[fills][first]])[np.argsort(np.r_[at[:-1], added])]
