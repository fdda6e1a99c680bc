"""Dragging a road, and changing its width at one place."""

from dataclasses import replace

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError, Point, positive, spot
from track_gen._src.edit.places import Locked, locked_points, point_at, position_at
from track_gen._src.edit.roads.blending import blend, with_rows
from track_gen._src.edit.roads.solver import finished, solve
from track_gen._src.edit.roads.stretch import FEWEST, Reach, Stretch
from track_gen._src.edit.rules.limits import Limits, limits_for
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array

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
    An end of an open road follows too, if it is within reach.
    """
    limits, locked = limits_for(road, limits, Road), list(locked)
    pull = spot("to", to) - complex(plane.flat(position_at(road, at)))
    if (weights := _reaching_an_end(road, at, reach, locked)) is not None:
        stretch, point = (
            _stretch_of(_with_end_pulled(road, weights, pull), weights),
            point_at(road, at),
        )
        line = stretch.line
    else:
        stretch, point = _around(road, at, reach, locked)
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
    locked = list(locked)
    if (at_end := _reaching_an_end(road, at, reach, locked)) is not None:
        inner, weights = np.arange(len(at_end)), at_end
    else:
        stretch, point = _around(road, at, reach, locked)
        inner, weights = stretch.index[1:-1], stretch.weights(point)[1:-1]
    center, old = road.center[inner], road.half_width[inner]
    half_width = old + weights * (positive("width", width) / 2 - old)
    fresh = {"center": center, "half_width": half_width}
    for name in "left", "right":
        fresh[name] = center + (getattr(road, name)[inner] - center) * (half_width / old)[:, None]
    if at_end is None:
        stretch = stretch.with_sections(fresh, np.arange(len(inner)))
    else:
        for name in "left", "right":
            fresh[name][weights == 0] = getattr(road, name)[weights == 0]
        stretch = _stretch_of(with_rows(road, **fresh), weights)
    if (widened := finished(stretch, limits)).valid:
        return widened
    line = solve(stretch, stretch.line, limits, _ROUNDS)
    bent = finished(stretch.replaced(line), limits)
    return bent if len(bent.problems) < len(widened.problems) else widened


def _with_end_pulled(road: Road, weights: Array, pull: complex) -> Road:
    """Each cross-section moves by its share of `pull`, and stays square to the road."""
    old = plane.flat(road.center)
    new = old + pull * weights
    before, after = (plane.tangents(plane.wrapped(line, closed=False)) for line in (old, new))
    rows = {}
    for name in "center", "left", "right":
        side = getattr(road, name)
        moved = plane.lifted(new + (plane.flat(side) - old) * before.conj() * after, side[:, 2])
        rows[name] = np.where(weights[:, None] > 0, moved, side)
    return with_rows(road, **rows)


def _reaching_an_end(road: Road, at: float, reach: Reach, locked: Locked) -> Array | None:
    """Each point's share of a change, if an end of an open road has one."""
    if road.closed:
        return None
    weights = blend(road, at, None, reach, locked)
    return weights if weights[0] or weights[-1] else None


def _stretch_of(road: Road, weights: Array) -> Stretch:
    first, last = np.flatnonzero(weights)[[0, -1]]
    index = np.arange(max(first - 1, 0), min(last + 2, len(weights)))
    if len(index) < FEWEST:
        needed = FEWEST * road.length / len(weights)
        raise EditError(
            f"this edit needs {needed:.3g} m of road that is within its reach and not locked"
        )
    return Stretch(road, index)


def _around(road: Road, at: float, reach: Reach, locked: Locked) -> tuple[Stretch, int]:
    point = point_at(road, at)
    return Stretch.around(road, point, point, reach, locked_points(road, locked), at), point
