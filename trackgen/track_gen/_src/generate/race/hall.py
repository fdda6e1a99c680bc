"""The walls round a race: a venue's, a rectangle's, or none."""

import math

import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Knobs, Workspace
from track_gen._src.generate.venue.floor import (
    Floor,
    distance_at,
    exact_distance,
    extent_of,
    floor_of,
    margin_of,
)
from track_gen._src.generate.venue.knobs import VenueKnobs


@wp.struct
class Hall:
    """One env's. It goes with a `Floor`, which has no walls unless there is a venue."""

    half: wp.vec2
    """Half the sides of the rectangle about the origin, which may be infinite."""
    margin: float


def floor_or_none(work: Workspace, knobs: Knobs) -> Floor:
    if knobs.host(VenueKnobs).venue:
        return floor_of(work, knobs)
    floor: Floor = filled(Floor, ceiling=math.inf)
    return floor


@wp.func
def in_venue(floor: Floor) -> bool:
    return floor.walls.shape[0] > 0


@wp.func
def hall_of(floor: Floor, e: int, half: wp.vec2) -> Hall:
    hall = Hall()
    hall.half = half
    if in_venue(floor):
        hall.margin = margin_of(floor, e)
    return hall


@wp.func
def bounds_of(floor: Floor, hall: Hall) -> tuple[wp.vec2, wp.vec2]:
    """The middle and the half sides of a box round the hall."""
    if in_venue(floor):
        return floor.origin + 0.5 * extent_of(floor), 0.5 * extent_of(floor)
    return wp.vec2(), hall.half


@wp.func
def rough_room(floor: Floor, hall: Hall, point: wp.vec2) -> float:
    """The distance to the walls, less the margin, to within one of the floor's cells."""
    if in_venue(floor):
        return distance_at(floor, point) - hall.margin
    return wp.min(hall.half - wp.abs(point))


@wp.func
def sure_room(floor: Floor, hall: Hall, point: wp.vec2, wanted: float) -> float:
    """The same, but never too much, and exact wherever it may be near `wanted`."""
    room = rough_room(floor, hall, point) - floor.cell
    if in_venue(floor) and room < 1.5 * wanted:
        return exact_distance(floor.walls, point) - hall.margin
    return room
