"""Backing away from a standing car that is too close to steer round.

A car that already rolls backwards goes on until it has room, so its speed is all the memory needed.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.geometry.road import distance_at, distance_between
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.sim.pilots.line_driving import Detour
from track_gen._src.sim.pilots.racing.car_sighting import Sighting, creep_of, without_line
from track_gen._src.sim.pilots.racing.lanes import lane_at
from track_gen._src.sim.pilots.racing.rivals import Rivals, cooperates, first_of_race
from track_gen._src.sim.vehicles.car_model import CarParams

# Gaps in car lengths: too small behind a car that will drive on, too small behind one that may not,
# enough to steer round either, and the least to a car behind.
_JAMMED, _CRAMPED, _ROOMY, _BEHIND = 0.35, 1.1, 1.8, 0.25
_STILL = 0.1  # of the creeping speed


@wp.kernel(enable_backward=False)
def back_away(
    first: int,
    rivals: Rivals,
    roads: Roads,
    cars: KnobArray[CarParams],
    seen: wp.array[Sighting],
    detours: wp.array[Detour],
) -> None:
    e = first + wp.tid()
    if not detours[e].taken or seen[e].speed > _STILL * creep_of(cars[e]):
        return
    road, length, creep = road_of(roads, e), cars[e].length, creep_of(cars[e])
    me = without_line(seen[e], cars[e])
    is_backing, start = me.speed < -_STILL * creep, first_of_race(rivals, e)
    if not is_backing and wp.sqrt(detours[e].squares[0]) > _STILL * creep:
        return
    nearest = float(wp.inf)
    for other in range(start, start + rivals.agents):
        if other == e or rivals.present[other] == 0:
            continue
        it = without_line(seen[other], cars[other])
        lead = float(distance_between(road, me.place, it.place))
        gap = (wp.abs(lead) - me.half.x - it.half.x) / length
        beside = (wp.abs(it.left - me.left) - me.half.y - it.half.y) / length
        if lead < 0.0 and gap < _BEHIND and beside < 0.05:
            return
        moves_on = cooperates(rivals, other) and it.speed > -_STILL * creep
        wanted = wp.where(is_backing, _ROOMY, wp.where(moves_on, _JAMMED, _CRAMPED))
        if lead > 0.0 and gap < wanted and it.speed < 0.5 * creep:
            nearest = wp.min(nearest, gap)
    nose = me.angle - me.slip
    tail, borders = me.left - 0.5 * length * wp.sin(nose), me.section.left
    beyond = wp.where(nose < 0.0, tail - borders[2], borders[0] - tail)
    is_at_start = road.open and distance_at(road, me.place) <= 0.0
    if nearest < wp.inf and beyond < 0.15 * length and not is_at_start:
        lane = lane_at(me.section, me.lane)
        # It straightens up only once its nose can swing past the other's tail.
        straighten = wp.where(nearest > 0.1, 2.0 * wp.sin(nose - lane.angle) / length, 0.0)
        detours[e].bend = lane.bend + straighten
        detours[e].backing = creep
