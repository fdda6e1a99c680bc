"""Dragging a road, and changing its width and height at one place."""

from dataclasses import replace

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import Point, number, positive, spot
from track_gen._src.edit.obstacles import ground_at
from track_gen._src.edit.places import Locked, locked_points, point_at, position_at
from track_gen._src.edit.roads.solver import finished, solve
from track_gen._src.edit.roads.stretch import Reach, Stretch
from track_gen._src.edit.rules.limits import Limits, limits_for, revised
from track_gen._src.io.courses.records import Road

_ROUNDS = 10  # of the solver; few enough for a drag to keep up with the pointer


def drag(
    road: Road,
    at: float,
    to: Point,
    reach: Reach,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Pull the place `at` metres along the lap to the (x, y) `to`.

    The road follows for `reach` metres each way, or for `(behind, ahead)`, and bends further to
    keep `limits`. So it stops short of a wall or of another stretch, unless it is pulled across.
    """
    limits = limits_for(road, limits, Road)
    stretch, point = _around(road, at, reach, locked)
    pull = spot("to", to) - plane.flat(position_at(road, at))
    line = replace(stretch.line, points=stretch.line.points + pull * stretch.weights(point))
    line = solve(stretch, stretch.evened(line), limits, _ROUNDS, stretch.position_of(point))
    return finished(stretch.replaced(line), limits)


def set_width(
    road: Road,
    at: float,
    width: float,
    reach: Reach,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Make the road `width` metres wide at `at`, fading to what it was over `reach`.

    The centerline moves only if the new width would break a rule.
    """
    limits = limits_for(road, limits, Road)
    stretch, point = _around(road, at, reach, locked)
    inner = stretch.index[1:-1]
    center, old = road.center[inner], road.half_width[inner]
    half_width = old + stretch.weights(point)[1:-1] * (positive("width", width) / 2 - old)
    fresh = {"center": center, "half_width": half_width}
    for name in "left", "right":
        fresh[name] = center + (getattr(road, name)[inner] - center) * (half_width / old)[:, None]
    stretch = stretch.with_sections(fresh, np.arange(len(inner)))
    if (widened := finished(stretch, limits)).valid:
        return widened
    line = solve(stretch, stretch.line, limits, _ROUNDS)
    bent = finished(stretch.replaced(line), limits)
    return bent if len(bent.problems) < len(widened.problems) else widened


def set_height(
    road: Road,
    at: float,
    height: float,
    reach: Reach,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Raise or lower the road to z = `height` at `at`, fading to what it was over `reach`."""
    limits = limits_for(road, limits, Road)
    stretch, point = _around(road, at, reach, locked)
    inner = stretch.index[1:-1]
    rise = (number("height", height) - road.center[point, 2]) * stretch.weights(point)[1:-1]
    fresh = {
        n: getattr(road, n)[inner] + np.outer(rise, [0, 0, 1]) for n in ("center", "left", "right")
    }
    fresh["half_width"] = road.half_width[inner]
    raised, boxes = stretch.with_sections(fresh, np.arange(len(inner))).road, road.obstacles.copy()
    for box in boxes:
        box[2] += ground_at(raised, box[:2]) - ground_at(road, box[:2])
    return revised(raised, limits, center=raised.center, obstacles=boxes)


def _around(road: Road, at: float, reach: Reach, locked: Locked) -> tuple[Stretch, int]:
    point = point_at(road, at)
    return Stretch.around(road, point, point, reach, locked_points(road, locked), at), point
