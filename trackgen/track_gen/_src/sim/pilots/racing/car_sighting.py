"""Where each car of a race is among the lanes, and how it moves across them."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import cross2, heading
from track_gen._src.geometry.road import (
    Place,
    advance,
    heading_at,
    left_of_middle,
    place_on,
)
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import course_of
from track_gen._src.sim.pilots.racing.lanes import (
    Section,
    lane_at,
    lane_through,
    section_at,
    straightened,
)
from track_gen._src.sim.pilots.racing.rivals import Rivals, cooperates
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import beat_of
from track_gen._src.sim.vehicles.car_step import CarState

IN_LANE = 0.2
"""How far a car may be from a lane and still count as in it, in its lengths."""
FORESIGHT = 1.8  # in beats
_STALLED = 0.15  # of its usual speed


@wp.struct
class Sighting:
    """A car in the road's terms."""

    place: Place
    section: Section
    left: float
    lane: float
    angle: float
    """From the road's direction to that in which it moves."""
    slip: float
    travel: float
    """Its speed in that direction."""
    speed: float
    drift: float
    """Its speed along its lane, and to the left of that."""
    half: wp.vec2
    """Its extent along its lane and across."""
    borders: wp.mat33
    """`Section.left` at the places that it will pass next, `FORESIGHT` apart."""
    predictable: bool
    """Whether it is under way, and driven by these rules."""


@wp.func
def _among(section: Section, sighting: Sighting, car: Values[CarParams]) -> Sighting:
    """Fill in what depends on the lanes."""
    seen = sighting
    seen.section = section
    seen.lane = lane_through(section, seen.left, IN_LANE * car.length)
    astray = seen.angle - lane_at(section, seen.lane).angle
    seen.speed = seen.travel * wp.cos(astray)
    seen.drift = seen.travel * wp.sin(astray)
    nose, body = wp.abs(heading(astray - seen.slip)), 0.5 * wp.vec2(car.length, car.width)
    seen.half = wp.vec2(wp.dot(nose, body), nose.y * body.x + nose.x * body.y)
    return seen


@wp.func
def without_line(sighting: Sighting, car: Values[CarParams]) -> Sighting:
    """The same car, among lanes that run along the road."""
    seen = _among(straightened(sighting.section), sighting, car)
    seen.borders = wp.matrix_from_rows(seen.section.left, seen.section.left, seen.section.left)
    return seen


@wp.kernel(enable_backward=False)
def sight_cars(
    first: int,
    rivals: Rivals,
    roads: Roads,
    sections: wp.array2d[Section],
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    out: wp.array[Sighting],
) -> None:
    e = first + wp.tid()
    road, car, seen = road_of(roads, e), cars[e], Sighting()
    if road.n == 0:
        return
    seen.place = follow(road, place_on(state.segment[e], 0.0), state.position[e])
    section = section_at(sections[course_of(roads.rows, e)], road, seen.place)
    ahead, course = heading_at(road, seen.place), heading(state.yaw[e] + state.slip[e])
    seen.left = left_of_middle(road, seen.place, state.position[e])
    seen.angle = wp.atan2(cross2(ahead, course), wp.dot(ahead, course))
    seen.slip = state.slip[e]
    seen.travel = wp.where(rivals.racing[e] != 0, state.speed[e], 0.0)
    seen = _among(section, seen, car)
    usual = rivals.paces[e] / wp.sqrt(section.slowness[1])
    seen.predictable = cooperates(rivals, e) and seen.speed > _STALLED * usual
    place, borders = place_on(seen.place.segment, seen.place.fraction), wp.mat33()
    for k in range(3):
        place = advance(road, place, wp.max(seen.speed, 0.0) * FORESIGHT * beat_of(car))
        borders[k] = sections[course_of(roads.rows, e), int(place.segment)].left
    seen.borders = borders
    out[e] = seen


@wp.func
def creep_of(car: Values[CarParams]) -> float:
    """The speed at which it manoeuvres."""
    return 0.18 * car.length / beat_of(car)
