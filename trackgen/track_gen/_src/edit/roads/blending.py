"""Changes that keep every point of a road, and fade out along it."""

from dataclasses import replace
from typing import Any

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import EditError
from track_gen._src.edit.places import Locked, locked_points, on_lap, point_at
from track_gen._src.edit.roads.stretch import FEWEST, Reach, Stretch, both_ways
from track_gen._src.io import lines
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array


def blend(road: Road, at: float, until: float | None, reach: Reach, locked: Locked) -> Array:
    """Each point's share of a change: 1 from `at` to `until`, and 0 beyond `reach` or a lock."""
    first, held = point_at(road, at), locked_points(road, locked)
    last = first if until is None else point_at(road, on_lap(road, until, "until"))
    weights = np.zeros(len(road.center))
    if not road.closed:
        if last < first:
            raise EditError(f"on an open road, until must not be before at; got {until} and {at}")
        return _to_the_ends(road, first, last, reach, held)
    stretch = Stretch.around(road, first, last, reach, held, at if until is None else None)
    along = plane.stations(stretch.line.points)
    start, end = along[[stretch.position_of(first), stretch.position_of(last)]]
    weights[stretch.index] = _plateau(along, start, end, start - along[1], along[-2] - end)
    return weights


def _to_the_ends(road: Road, first: int, last: int, reach: Reach, held: Array) -> Array:
    if held[first : last + 1].any():
        raise EditError("this part of the road is locked")
    along, (behind, ahead) = road.arclen[:-1], both_ways(reach)
    start, end, step = along[first], along[last], road.length / len(along)
    held = held | np.r_[held[1:], False] | np.r_[False, held[:-1]]  # their borders stay square
    behind = min(behind, (start - along[: first + 1][held[: first + 1]]).min(initial=np.inf))
    ahead = min(ahead, (along[last:][held[last:]] - end).min(initial=np.inf))
    if min(behind, ahead) < 2 * step:
        raise EditError(
            f"this edit needs {FEWEST // 2 * step:.3g} m of road to each side that is within its "
            "reach and not locked"
        )
    return _plateau(along, start, end, behind, ahead)


def _plateau(along: Array, start: float, end: float, behind: float, ahead: float) -> Array:
    return plane.bump(np.maximum((start - along) / behind, (along - end) / ahead).clip(0))


def untwisted(stretch: Stretch, most: float) -> Road:
    """Its road, with the bank spread out wherever the stretch twists faster than `most`."""
    road, old = stretch.road, stretch.road.bank
    bank, room = old[stretch.index], most * plane.stations(stretch.line.points)
    if not most or (np.abs(np.diff(bank)) <= np.diff(room)).all():
        return road

    def beneath(values: Array) -> Array:
        """The highest line under them that keeps the limit."""
        onward = np.minimum.accumulate(values - room) + room
        return np.asarray(
            np.minimum(onward, np.minimum.accumulate((values + room)[::-1])[::-1] - room)
        )

    eased = (beneath(bank) - beneath(-bank)) / 2
    for end in 0, -1:
        eased = eased.clip(*(bank[end] + way * np.abs(room - room[end]) for way in (-1, 1)))
    wanted = old.copy()
    wanted[stretch.index[1:-1]] = eased[1:-1]
    return with_bank(road, wanted)


def with_bank(road: Road, bank: Array) -> Road:
    """Each cross-section turns about the centerline, and keeps its place seen from above."""
    change, across = np.tan(bank) - np.tan(road.bank), lines.unit((road.left - road.right)[:, :2])
    left, right = (
        side + np.outer(change * lines.dot(side - road.center, across), [0, 0, 1])
        for side in (road.left, road.right)
    )
    return with_rows(road, left=left, right=right)


def with_rows(road: Road, **rows: Any) -> Road:
    """With these arrays, not yet judged. Each cone moves as its border does."""

    def moved(cones: Array, name: str) -> Array:
        border = getattr(road, name)
        beside = plane.nearest(plane.flat(border), plane.flat(cones))
        return np.asarray(cones + (rows[name] - border)[beside])

    cones = road.cones and (moved(road.cones[0], "left"), moved(road.cones[1], "right"))
    return replace(road, **rows, cones=cones)
