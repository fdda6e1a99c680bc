"""Setting a road's height and its bank, at a place or over a stretch."""

import numpy as np

from track_gen._src.edit.arguments import EditError, number
from track_gen._src.edit.obstacles import surface_at
from track_gen._src.edit.places import Locked, index_at, locate, point_at
from track_gen._src.edit.roads.blending import blend, with_bank, with_rows
from track_gen._src.edit.roads.stretch import Reach
from track_gen._src.edit.rules.limits import Limits, limits_for, revised
from track_gen._src.io.courses.records import Road

_STEEPEST_BANK = 60  # degrees


def set_height(
    road: Road,
    at: float,
    height: float,
    reach: Reach,
    until: float | None = None,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Raise or lower the centerline to z = `height` at `at`, fading to what it was over `reach`.

    With `until`, it is level at that height from `at` on to there. The bank stays as it is.
    """
    limits = limits_for(road, limits, Road)
    weights, z = blend(road, at, until, reach, locked), road.center[:, 2]
    rise = weights * (number("height", height) - (z[point_at(road, at)] if until is None else z))
    rows = {n: getattr(road, n) + np.outer(rise, [0, 0, 1]) for n in ("center", "left", "right")}
    return _settled(road, with_rows(road, **rows), limits)


def set_bank(
    road: Road,
    at: float,
    bank: float,
    reach: Reach,
    until: float | None = None,
    *,
    locked: Locked = (),
    limits: Limits | None = None,
) -> Road:
    """Bank the road by `bank` radians at `at`, fading to what it was over `reach`.

    With `until`, it has that bank from `at` on to there. A positive bank raises the left side. The
    centerline stays, and so do the widths seen from above.
    """
    limits = limits_for(road, limits, Road)
    if abs(number("bank", bank)) > np.radians(_STEEPEST_BANK):
        raise EditError(
            f"bank must be within {_STEEPEST_BANK} degrees of level; got {bank:.3g} radians, "
            f"which is {np.degrees(bank):.3g} degrees"
        )
    weights, old = blend(road, at, until, reach, locked), road.bank
    return _settled(road, with_bank(road, old + weights * (bank - old)), limits)


def _settled(road: Road, raised: Road, limits: Limits) -> Road:
    """`raised`, judged, with each obstacle standing on it as it stood on `road`."""
    boxes = road.obstacles.copy()
    for box in boxes:
        index = index_at(road, locate(road, (*box[:2], box[2] - box[5])))
        box[2] += surface_at(raised, index, box) - surface_at(road, index, box)
    return revised(raised, limits, center=raised.center, obstacles=boxes)
