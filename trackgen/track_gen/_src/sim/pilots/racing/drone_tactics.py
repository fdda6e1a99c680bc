"""How fast each drone of a race flies, and how far beside its line.

They plan in turn, from the front to the back. Each takes the first plan that keeps clear of the
plans before it, and that leaves those who have yet to plan room to stop.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.loops import before
from track_gen._src.geometry.road import right_of
from track_gen._src.runtime.raceline.flight.line import FlightLine
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import live_count, row_start
from track_gen._src.scene.search.data import SceneData, no_hit
from track_gen._src.scene.search.questions import next_surface
from track_gen._src.sim.body import wrapped
from track_gen._src.sim.on_line import Path, first_after, motion_at, path_of, place_before
from track_gen._src.sim.pilots.leg_flying import Circuit
from track_gen._src.sim.pilots.line_flying import (
    PACING,
    RETURNING,
    STEERING,
    Sidestep,
    astray_of,
    at_most,
    most_sideways,
    way_back,
)
from track_gen._src.sim.pilots.racing.rivals import Rivals, cooperates, first_of_race, is_quicker
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import (
    MultirotorParams,
    leeway_for,
    racing_agility,
)

FORECAST_POINTS = 18
_GAP, _LEARNER_GAP, _ASIDE = 1.0, 1.4, 3.6  # in radii
_REJOINING = 11.0  # the ticks before a gate at which it is back on its way to the line
_ON_THE_LINE, _WHERE_IT_IS, _LEFT, _RIGHT, _ABOVE, _WAYS = range(6)
_SHARES = 5
_IN_SIGHT = 80.0  # in radii
_WAITING = 0.25  # of its pace, while a quicker one passes
_CREEPING = 0.05  # of the line's speed
_SLIGHT = 0.5  # a cost that is as good as none


@wp.struct
class Flier:
    """A drone in the terms of its line."""

    place: float
    going: float
    """The share of the line's speed that it has."""
    offset: wp.vec3
    drift: wp.vec3
    """How fast `offset` changes."""
    due: int
    leeway: float
    pace: float
    planned: bool
    wary: bool
    """Whether it is near a learner or a wreck, which it has to pass at speed and off the line."""


@wp.struct
class _Site:
    path: Path
    gates: int
    tick: float
    """The seconds between the points of a forecast."""
    dt: float


@wp.func
def _shift_for(way: int, along: wp.vec3, offset: wp.vec3, radius: float) -> wp.vec3:
    if way <= _WHERE_IT_IS:
        return offset * float(way)
    right = right_of(along)
    aside = wp.where(
        way == _ABOVE, wp.cross(right, along), right * wp.where(way == _LEFT, -1.0, 1.0)
    )
    return aside * (_ASIDE * radius)


@wp.func
def _gate_place(path: Path, gates: int, due: int) -> float:
    return float(first_after(path, before(due, gates) + 1)) - 0.5


@wp.func
def _forecast(
    site: _Site,
    me: Flier,
    drone: Values[MultirotorParams],
    way: int,
    share: float,
    out: wp.array[wp.vec3],
) -> tuple[wp.vec3, float]:
    """Fly a plan with a model of `follow`. Return its first shift, and how far it misses a gate."""
    path, tick, rate = site.path, site.tick, racing_agility(drone, site.dt)
    place, going, offset, drift = (
        float(me.place),
        float(me.going),
        wp.vec3(me.offset),
        wp.vec3(me.drift),
    )
    gate, sideways = _gate_place(path, site.gates, me.due), most_sideways(drone)
    first, missed, passed = wp.vec3(), float(0.0), int(0)
    for k in range(out.shape[0]):
        here = motion_at(path, place)
        out[k] = here.position + offset
        speed, shift = wp.length(here.velocity) + 1.0e-6, wp.vec3()
        onward = wp.lerp(going, share * me.pace, 0.6)
        if me.wary:  # a fast drone takes longer to come back than this model does
            onward += 2.5 * onward * wp.max(onward - _WAITING, 0.0)
        onward *= _REJOINING * tick / path.interval
        if place + onward < gate or (passed != 0 and k > passed + 1) or share == 0.0:
            shift = _shift_for(way, here.velocity / speed, me.offset, drone.radius)
        if k == 0:
            first = shift
        if place >= gate and passed == 0 and k > 0:
            passed, missed = int(k), wp.max(wp.length(offset) - me.leeway, 0.0)
        allowed = share * me.pace / (1.0 + astray_of(-offset, shift, me.leeway))
        most = PACING * sideways * tick / speed
        gain = wp.clamp((allowed - going) * wp.min(RETURNING * rate * tick, 1.0), -most, most)
        turn = (way_back(shift - offset, rate) - drift) * wp.min(0.28 * rate * tick, 1.0)
        turn = at_most(turn, STEERING * sideways * tick)
        gain *= wp.where(k == 0, 0.5, 1.0)  # tilting takes time
        turn *= wp.where(k == 0, 0.5, 1.0)
        place += (going + 0.5 * gain) * tick / path.interval
        offset += (drift + 0.5 * turn) * tick
        going += gain
        drift += turn
    return first, missed


@wp.func
def _intrusion(
    mine: wp.array[wp.vec3], theirs: wp.array[wp.vec3], touching: float, gap: float
) -> float:
    """How deep one forecast comes into the gap round another. What is soon counts for more."""
    total, count = float(0.0), mine.shape[0]
    for k in range(1, count):
        start, end = mine[k - 1] - theirs[k - 1], mine[k] - theirs[k]
        way = end - start
        share = wp.clamp(-wp.dot(start, way) / (wp.length_sq(way) + 1.0e-20), 0.0, 1.0)
        wanted = touching + gap * wp.min(0.3 + 0.1 * float(k), 1.0)
        depth = wp.max(wanted - wp.length(start + way * wp.where(k == 1, 1.0, share)), 0.0) / gap
        total += depth * depth * float(count + 2 - k)
    return total


@wp.func
def _squeeze(me: Flier, theirs: wp.array[wp.vec3], radius: float) -> float:
    """The share of the gap that it keeps. It edges past one that means to stand, perhaps for it."""
    stands = wp.length(theirs[theirs.shape[0] - 1] - theirs[0]) < radius
    return wp.where(stands, wp.min(0.3 + 3.0 * me.going, 1.0), 1.0)


@wp.func
def _into_solids(scene: SceneData, row: int, points: wp.array[wp.vec3], radius: float) -> float:
    total, solids, reach = float(0.0), ~(1 << scene.bodies), 1.4 * radius
    for k in range(1, points.shape[0]):
        for j in range(wp.min(int(wp.length(points[k] - points[k - 1]) / reach) + 1, 4)):
            point = wp.lerp(points[k], points[k - 1], float(j) * 0.34)
            hit = next_surface(scene, row, point, reach, solids, True, no_hit(-wp.inf))
            depth = wp.where(hit.geom >= 0, (reach - hit.distance) / (0.4 * radius), 0.0)
            total += depth * depth * float(points.shape[0] + 2 - k)
    return total


@wp.func
def _waiting_share(
    site: _Site, rivals: Rivals, start: int, row: int, seen: wp.array[Flier], is_aside: bool
) -> float:
    """The share of its pace at which it lets a quicker drone pass before the next gate. It is
    negative if there is none close behind, or no room."""
    me, path, caught = seen[row], site.path, int(0)
    for other in range(start, start + rivals.agents):
        it = seen[other]
        lead = wrapped(me.place - it.place, float(path.count)) * path.interval
        is_close = lead > 0.0 and lead < wp.where(is_aside, 7.0, 6.0) * site.tick * it.pace
        if is_close and cooperates(rivals, other) and is_quicker(rivals, other, row):
            caught = caught | int(it.going > _CREEPING)  # two that stand would wait for each other
    left = (_gate_place(path, site.gates, me.due) - me.place) * path.interval / site.tick
    if caught == 0 or left < wp.where(is_aside, 2.0, 2.0 + 9.0 * me.going):
        return -1.0
    return wp.where(left > 1.5 * _REJOINING * wp.max(me.going, _WAITING), _WAITING, 0.0)


@wp.func
def _site_of(
    e: int,
    dt: float,
    rivals: Rivals,
    circuit: Circuit,
    line: OnDevice[FlightLine],
    drones: KnobArray[MultirotorParams],
) -> _Site:
    site = _Site()
    site.path = path_of(line, e)
    site.gates = wp.where(line.count[e] > 0, live_count(circuit.rows, e * rivals.agents), 0)
    site.dt = dt
    for row in range(e * rivals.agents, (e + 1) * rivals.agents):
        own = 0.5 * wp.sqrt(drones[row].radius / GRAVITY)
        site.tick = wp.max(site.tick, wp.max(own, 2.0 / racing_agility(drones[row], dt)))
    return site


@wp.kernel(enable_backward=False)
def sight_drones(
    first: int,
    all_pace: float,
    dt: float,
    rivals: Rivals,
    circuit: Circuit,
    line: OnDevice[FlightLine],
    drones: KnobArray[MultirotorParams],
    targets: wp.array[int],
    state: OnDevice[MultirotorState],
    seen_out: wp.array[Flier],
    forecasts_out: wp.array2d[wp.vec3],
    out: wp.array[Sidestep],
) -> None:
    """One of the pilot's own is foreseen to stop, until it has planned. A learner is taken to keep
    to the line if it is on it, and otherwise to fly straight on."""
    row, flier, plain = first + wp.tid(), Flier(), Sidestep()
    site = _site_of(row // rivals.agents, dt, rivals, circuit, line, drones)
    path, position, drone = site.path, state.position[row], drones[row]
    start = first_of_race(rivals, row)
    for other in range(start, start + rivals.agents):
        if other != row and rivals.present[other] != 0 and site.gates > 0:
            if wp.length(state.position[other] - position) < _IN_SIGHT * drone.radius:
                plain.in_traffic = True
                flier.wary = flier.wary or not cooperates(rivals, other)
    plain.pace = rivals.paces[row]
    plain.share = 1.0
    out[row] = plain
    flier.planned = not (plain.in_traffic and cooperates(rivals, row))
    if site.gates > 0:
        velocity = state.velocity[row] * float(rivals.racing[row])
        flier.due = wp.clamp(targets[row], 0, site.gates - 1)
        flier.place = place_before(path, site.gates, flier.due, position, velocity)
        here, gate = motion_at(path, flier.place), row_start(circuit.rows, row) + flier.due
        speed = wp.length(here.velocity) + 1.0e-6
        flier.going = wp.clamp(wp.dot(velocity, here.velocity) / (speed * speed), 0.0, 1.5)
        flier.offset = position - here.position
        flier.drift = velocity - here.velocity * flier.going
        leeway = leeway_for(drone.radius, circuit.gates.half_size[gate])
        flier.leeway = wp.max(leeway, 0.1 * drone.radius)
        flier.pace = all_pace * rivals.paces[row]
        astray = wp.length(flier.offset) + wp.length(flier.drift) * site.tick
        keeps_to_line = cooperates(rivals, row) or astray < 2.0 * drone.radius
        place, going = float(flier.place), float(flier.going)
        for k in range(forecasts_out.shape[1]):
            time, there = float(k) * site.tick, motion_at(path, place)
            later = there.position + flier.offset + flier.drift * wp.min(time, 2.0 * site.tick)
            forecasts_out[row, k] = wp.where(keeps_to_line, later, position + velocity * time)
            place += going * site.tick / path.interval
            if not flier.planned:
                shed = PACING * most_sideways(drone) / (wp.length(there.velocity) + 1.0e-6)
                going -= wp.min(shed * site.tick, 0.3 * going)
    seen_out[row] = flier


@wp.func
def _next_to_plan(seen: wp.array[Flier], start: int, end: int) -> int:
    found, furthest = int(-1), float(-wp.inf)
    for row in range(start, end):
        if not seen[row].planned and seen[row].place > furthest:
            found, furthest = int(row), float(seen[row].place)
    return found


@wp.kernel(enable_backward=False)
def plan_flights(
    first: int,
    dt: float,
    rivals: Rivals,
    circuit: Circuit,
    line: OnDevice[FlightLine],
    drones: KnobArray[MultirotorParams],
    scene: SceneData,
    trials: wp.array2d[wp.vec3],
    seen: wp.array[Flier],
    forecasts: wp.array2d[wp.vec3],
    out: wp.array[Sidestep],
) -> None:
    """By env. `trials` is room for a forecast."""
    e = first + wp.tid()
    start, end, mine = e * rivals.agents, (e + 1) * rivals.agents, trials[e]
    site, row = _site_of(e, dt, rivals, circuit, line, drones), int(_next_to_plan(seen, start, end))
    while row >= 0:
        me, drone = seen[row], drones[row]
        along = wp.normalize(motion_at(site.path, me.place).velocity)
        bound = me.offset + me.drift * (3.0 * site.tick)
        nearest, most, way = int(_ABOVE), float(0.0), int(_LEFT)
        while way < _WAYS:
            lean = wp.dot(bound, _shift_for(way, along, me.offset, 1.0)) - drone.radius
            if lean > most:
                nearest, most = int(way), float(lean)
            way += 1
        # One that has been caught up with first tries to wait beside the line.
        waiting = _waiting_share(site, rivals, start, row, seen, most > 0.0)
        attempt = int(wp.where(waiting >= 0.0, -3, 0))
        least = float(wp.inf)
        while attempt < _WAYS * _SHARES and least > _SLIGHT:
            level, turn = wp.max(attempt, 0) // _WAYS, (attempt + _WAYS) % _WAYS
            tried = wp.where(turn < _LEFT, turn, _LEFT + (nearest + turn - 2 * _LEFT) % 3)
            share = wp.where(attempt < 0, waiting, 1.0 - float(level) / float(_SHARES - 1))
            shift, missed = _forecast(site, me, drone, tried, share, mine)
            cost, in_the_way = float(0.0), int(0)
            for other in range(start, end):
                if other != row and rivals.present[other] != 0:
                    gap = wp.where(cooperates(rivals, other), _GAP, _LEARNER_GAP) * drone.radius
                    moves = wp.length(forecasts[other, 4] - forecasts[other, 0]) > drone.radius
                    gap = wp.where(moves or cooperates(rivals, other), gap, 0.6 * drone.radius)
                    if cooperates(rivals, other) and seen[other].planned:
                        gap *= _squeeze(me, forecasts[other], drone.radius)
                    touching = drone.radius + drones[other].radius
                    cost += _intrusion(mine, forecasts[other], touching, gap)
                    is_near = wp.length(forecasts[other, 0] - mine[0]) < 10.0 * touching
                    in_the_way += int(is_near and not cooperates(rivals, other))
            if tried >= _LEFT and attempt >= 0 and in_the_way == 0:
                cost += 2.0 * _SLIGHT  # those that it catches up with make room
            enough = wp.where(attempt < 0, _SLIGHT, least)
            if tried != _ON_THE_LINE:
                cost += 100.0 * missed / drone.radius
            if cost < enough and tried != _ON_THE_LINE:
                cost += _into_solids(scene, row, mine, drone.radius)
            if cost < enough:
                least = cost
                out[row].shift = shift
                out[row].share = share
                for k in range(mine.shape[0]):
                    forecasts[row, k] = mine[k]
            attempt += 1
        seen[row].planned = True
        row = _next_to_plan(seen, start, end)
