"""A venue as kernels see it: a grid of distances to steer by, and the exact walls to judge by."""

import functools
import math
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.structs import filled
from track_gen._src.core.venue import Venue
from track_gen._src.generate.plan import Knobs, Workspace, generation_kernel
from track_gen._src.generate.rules.knobs import given
from track_gen._src.generate.venue.knobs import VenueKnobs, venue_and_margin
from track_gen._src.generate.venue.room import way_round
from track_gen._src.geometry.planar import cross2, segment_distance_sq, segments_cross

SPOTS = 32
"""The places by which a course's use of the room is judged."""
_CELLS = 20_000
_STEP = 0.6  # the least, in clearances
_BETWEEN_STEPS = math.hypot(1.0, 0.5 * _STEP)
_PLASTIC = 1.324718  # its powers spread points over a square most evenly


@wp.struct
class Floor:
    distances: wp.array2d[float]
    """To the nearest wall, and negative off the floor. Rows go along x."""
    origin: wp.vec2
    cell: float
    walls: wp.array[wp.vec4]
    area: float
    way_round: float
    rounding: float
    """How far 32-bit coordinates may be from the true ones."""
    margin: float
    ceiling: float
    start: wp.vec2
    onward: wp.vec2
    """The heading at the start, or zero if that is not fixed."""
    knobs: KnobArray[VenueKnobs]


@wp.func
def _ends(wall: wp.vec4) -> tuple[wp.vec2, wp.vec2]:
    return wp.vec2(wall.x, wall.y), wp.vec2(wall.z, wall.w)


@wp.func
def exact_distance(walls: wp.array[wp.vec4], point: wp.vec2) -> float:
    nearest, inside = float(wp.inf), bool(False)
    for k in range(walls.shape[0]):
        a, b = _ends(walls[k])
        nearest = wp.min(nearest, segment_distance_sq(point, a, b))
        if (a.y > point.y) != (b.y > point.y) and (cross2(b - a, point - a) > 0.0) == (b.y > a.y):
            inside = not inside
    return wp.where(inside, 1.0, -1.0) * wp.sqrt(nearest)


@generation_kernel
def _bake(walls: wp.array[wp.vec4], origin: wp.vec2, cell: float, out: wp.array2d[float]) -> None:
    i, j = wp.tid()
    out[i, j] = exact_distance(walls, origin + wp.vec2(float(i), float(j)) * cell)


@functools.lru_cache(maxsize=4)
def _grid(venue: Venue) -> tuple[NDArray[np.float32], wp.vec2, float]:
    """Baked on the CPU, so that every device steers by the same numbers."""
    low, size = np.min(venue.outline, axis=0), np.ptp(venue.outline, axis=0)
    cell = max(math.sqrt(size.prod() / _CELLS), size.max() / _CELLS)
    origin, shape = wp.vec2(*(low - cell)), tuple(math.ceil(side / cell) + 3 for side in size)
    walls: Any = wp.array(venue.walls.reshape(-1, 4), wp.vec4, device="cpu")
    distances = wp.empty(shape, float, walls.device)
    LaunchContext.for_call(walls.device).launch(_bake, shape, [walls, origin, cell], [distances])
    return distances.numpy(), origin, cell


def floor_of(work: Workspace, knobs: Knobs) -> Floor:
    venue, _ = venue_and_margin(knobs.host(VenueKnobs))
    distances, origin, cell = _grid(venue)
    x, y, heading = venue.start or (0.0, 0.0, 0.0)
    floor: Floor = filled(
        Floor,
        distances=work.constant(distances, float),
        origin=origin,
        cell=cell,
        walls=work.constant(venue.walls.reshape(-1, 4), wp.vec4),
        area=venue.floor.area,
        way_round=way_round(venue),
        rounding=4e-7 * float(np.abs(venue.outline).max()),
        margin=venue.margin,
        ceiling=math.inf if venue.ceiling is None else venue.ceiling,
        start=wp.vec2(x, y),
        onward=wp.vec2(math.cos(heading), math.sin(heading)) if venue.start else wp.vec2(),
        knobs=knobs.device(VenueKnobs),
    )
    return floor


@wp.func
def _margin(knobs: Values[VenueKnobs], otherwise: float) -> float:
    return given(knobs.venue_margin, otherwise)


@wp.func
def margin_of(floor: Floor, e: int) -> float:
    return _margin(floor.knobs[e], floor.margin) + floor.rounding


@wp.func
def start_is_fixed(floor: Floor) -> bool:
    return wp.length_sq(floor.onward) > 0.0


@wp.func
def extent_of(floor: Floor) -> wp.vec2:
    shape = floor.distances.shape
    return wp.vec2(float(shape[0] - 1), float(shape[1] - 1)) * floor.cell


@wp.func
def distance_at(floor: Floor, point: wp.vec2) -> float:
    """From the grid, and so within a cell of the truth."""
    offset = point - floor.origin
    inside = wp.max(wp.vec2(), wp.min(extent_of(floor) * 0.9999, offset))
    place = inside / floor.cell
    i, j = int(place.x), int(place.y)
    u, v = place.x - float(i), place.y - float(j)
    near = wp.lerp(floor.distances[i, j], floor.distances[i, j + 1], v)
    far = wp.lerp(floor.distances[i + 1, j], floor.distances[i + 1, j + 1], v)
    beyond = wp.abs(offset - inside)
    return wp.lerp(near, far, u) - wp.max(beyond.x, beyond.y)


@wp.func
def off_walls(floor: Floor, point: wp.vec2, clearance: float) -> wp.vec2:
    """A point nearby that has the clearance, or more of it."""
    moved = wp.vec2(point)
    for _push in range(2):
        distance = distance_at(floor, moved)
        if distance >= clearance:
            break
        east = distance_at(floor, moved + wp.vec2(floor.cell, 0.0))
        north = distance_at(floor, moved + wp.vec2(0.0, floor.cell))
        moved += wp.normalize(wp.vec2(east - distance, north - distance)) * (clearance - distance)
    return moved


@wp.func
def probe(floor: Floor, point: wp.vec2, clearance: float) -> tuple[float, float]:
    """What a point on a line lacks of the clearance, and how far on to probe the line again."""
    spare = distance_at(floor, point) - _BETWEEN_STEPS * clearance
    return wp.max(-spare, 0.0), wp.max(wp.abs(spare), _STEP * clearance)


@wp.func
def scatter(floor: Floor, state: wp.uint32, clearance: float, spots_out: wp.array[wp.vec2]) -> None:
    """Spread `SPOTS` evenly over the floor that has that clearance, or what there is of it."""
    found, across = int(0), wp.randf(state)
    shift = wp.vec2(across, wp.randf(state))
    best, most = wp.vec2(floor.origin), float(-wp.inf)
    for k in range(64 * SPOTS):
        place = shift + wp.vec2(1.0, 1.0 / _PLASTIC) * (float(k) / _PLASTIC)
        place -= wp.vec2(wp.floor(place.x), wp.floor(place.y))
        point = floor.origin + wp.cw_mul(place, extent_of(floor))
        distance = distance_at(floor, point)
        if distance > most:
            best = point
            most = distance
        if distance > clearance:
            spots_out[found] = point
            found += 1
            if found == SPOTS:
                return
    for k in range(found, SPOTS):
        spots_out[k] = best


@wp.func
def _gap_sq(a: wp.vec2, b: wp.vec2, c: wp.vec2, d: wp.vec2) -> float:
    if segments_cross(a, b, c, d):
        return 0.0
    ours = wp.min(segment_distance_sq(a, c, d), segment_distance_sq(b, c, d))
    return wp.min(ours, wp.min(segment_distance_sq(c, a, b), segment_distance_sq(d, a, b)))


@wp.func
def _side(a: wp.vec2, b: wp.vec2, point: wp.vec2) -> int:
    turn = cross2(b - a, point - a)
    return int(turn > 0.0) - int(turn < 0.0)


@wp.func
def too_near(floor: Floor, a: wp.vec2, b: wp.vec2, c: wp.vec2, d: wp.vec2, margin: float) -> bool:
    """Exactly whether any of the convex quad with those corners, in order, lacks the margin."""
    low, high = wp.min(wp.min(a, b), wp.min(c, d)), wp.max(wp.max(a, b), wp.max(c, d))
    middle, reach = 0.5 * (low + high), 0.5 * wp.length(high - low) + margin
    roughly = distance_at(floor, middle)
    if roughly > reach + floor.cell:
        return False
    for k in range(floor.walls.shape[0]):
        p, q = _ends(floor.walls[k])
        if segment_distance_sq(middle, p, q) <= reach * reach:
            gap = wp.min(_gap_sq(a, b, p, q), _gap_sq(b, c, p, q))
            if wp.min(gap, wp.min(_gap_sq(c, d, p, q), _gap_sq(d, a, p, q))) < margin * margin:
                return True
            sides = _side(a, b, p) + _side(b, c, p) + _side(c, d, p) + _side(d, a, p)
            if wp.abs(sides) == 4:  # a thin pillar, wholly inside
                return True
    return roughly < floor.cell and exact_distance(floor.walls, a) < 0.0
