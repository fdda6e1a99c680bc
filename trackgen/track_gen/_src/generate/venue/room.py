"""What a venue has room for, before any course is made."""

import functools
import math
from typing import Any

import numpy as np

from track_gen._src.core.venue import Venue
from track_gen._src.generate.rules.knobs import RuleKnobs, tightest_turn
from track_gen._src.generate.venue.knobs import SupplyKnobs

LONGEST_LAP = 2.5
"""In ways round the venue."""


@functools.lru_cache(maxsize=16)
def way_round(venue: Venue) -> float:
    """The length of the outer walls, without their small nooks."""
    import shapely

    tolerance = math.sqrt(venue.floor.area) / 15
    parts = shapely.get_parts(venue.floor)
    return float(max((part.simplify(tolerance).exterior.length for part in parts), default=0.0))


@functools.lru_cache(maxsize=16)
def _plain_floor(venue: Venue) -> tuple[Any, float]:
    """The floor without the noise of a traced map, which is slow to inset, and its tolerance."""
    tolerance = 0.002 * math.sqrt(venue.floor.area)
    return venue.floor.simplify(tolerance), tolerance


def _place(x: float, y: float) -> str:
    return f"({round(x, 2) + 0.0:.12g}, {round(y, 2) + 0.0:.12g})"


def _largest_spot(venue: Venue) -> str:
    if venue.floor.is_empty:
        return "its keep-out areas cover all of it"
    floor, _ = _plain_floor(venue)
    low, high = 0.0, math.sqrt(floor.area)
    for _ in range(14):
        middle = 0.5 * (low + high)
        low, high = (low, middle) if floor.buffer(-middle).is_empty else (middle, high)
    spot = floor.buffer(-low).representative_point()
    return f"its largest free spot is {2 * low:.3g} m across, at {_place(spot.x, spot.y)}"


@functools.lru_cache(maxsize=64)
def _loop_areas(venue: Venue, clearance: float, radius: float) -> tuple[Any, ...]:
    """The areas that a line can keep to and still turn: a loop holds a disc of its least radius."""
    import shapely

    floor, tolerance = _plain_floor(venue)
    parts = shapely.get_parts(floor.buffer(tolerance - clearance))
    return tuple(p for p in parts if not shapely.Polygon(p.exterior).buffer(-radius).is_empty)


def refuse_bad_start(venue: Venue, clearance: float, straight: float, what: str) -> None:
    if venue.start is None:
        return
    x, y, heading = venue.start
    along = np.linspace(-0.5, 0.5, 21)[:, None] * straight
    line = (x, y) + along * (math.cos(heading), math.sin(heading))
    free = venue.clearance(line)
    if free.min() < clearance:
        found = "is off the floor" if free.min() < 0 else f"has only {free.min():.3g} m"
        raise ValueError(
            f"the venue's start at {_place(x, y)} has no room: {what} must be {clearance:.3g} m "
            f"from every wall, but {_place(*line[free.argmin()])} {found}"
        )


def refuse_no_room(venue: Venue, clearance: float, radius: float, causes: str) -> float:
    """Raise unless a loop could keep `clearance` from the walls. Returns the area that it has."""
    if not (areas := _loop_areas(venue, clearance, radius)):
        raise ValueError(
            f"the venue has no room for a lap: {_largest_spot(venue)}, and turning round "
            f"takes {2 * (radius + clearance):.3g} m (by {causes})"
        )
    return float(max(area.area + area.length * radius for area in areas))


def refuse_cramped_track(
    venue: Venue, margin: float, rules: RuleKnobs, supplies: SupplyKnobs, half_width: float
) -> None:
    """`half_width` is that of the road's narrowest part."""
    radius, start = tightest_turn(rules, half_width), rules.start_straight or 0.0
    causes = ["half_width", *(n for n in ("min_corner_radius", "min_gap") if getattr(rules, n))]
    area = refuse_no_room(venue, half_width + margin, radius, ", ".join(causes) + " and the margin")
    refuse_bad_start(venue, half_width + margin, start, "the centerline of the start straight")
    shortest = (rules.lap_length_range or (0.0, 0.0))[0]
    most = min(area / (2 * half_width + (rules.min_gap or 0.0)), LONGEST_LAP * way_round(venue))
    if shortest > most:
        raise ValueError(
            f"lap_length_range must begin under {most:.3g} m to fit this venue of {venue}, "
            f"or be turned off; got {shortest:g}"
        )
    least = 2 * max(shortest, 2 * (math.pi * radius + start))
    if supplies.max_barrier is not None and supplies.max_barrier < least:
        raise ValueError(
            f"max_barrier must be at least {least:.4g} m, for both borders of the shortest lap "
            f"that the rules allow; got {supplies.max_barrier:g}"
        )
