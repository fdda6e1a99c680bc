"""Flying the curve to the gate that is due, at a cautious speed. It needs no racing line."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.guide import Arc, arc_point, arc_velocity
from track_gen._src.geometry.loops import after, before
from track_gen._src.runtime.shared.gates import has_via
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import Rows, live_count, row_start
from track_gen._src.sim.body import heading_of, wrapped
from track_gen._src.sim.legs import bend_of, leg_to, nearest_on, piece_to
from track_gen._src.sim.pilots.attitude import Demand
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import (
    MultirotorParams,
    agility_of,
)

_CORNERING, _BRAKING, _MOST_TILT = 0.35 * GRAVITY, 0.2 * GRAVITY, 0.8
_LOOKS = 16


@wp.func
def _safe_speed(leg: Arc, following: Arc, start: float, top: float) -> float:
    limit, distance, k = float(top * top), float(0.0), int(0)
    while k < _LOOKS and 2.0 * _BRAKING * distance < limit:
        t, on = start + float(k) / float(_LOOKS), leg
        if t > 1.0:
            t, on = t - 1.0, following
        cornering = _CORNERING / wp.max(wp.length(bend_of(on, t)), 1.0e-9)
        limit = wp.min(limit, cornering + 2.0 * _BRAKING * distance)
        distance += wp.length(arc_velocity(on, t)) / float(_LOOKS)
        k += 1
    return wp.sqrt(limit)


@wp.func
def _top_speed(rate: float, half: float) -> float:
    return wp.min(2.0 * wp.sqrt(GRAVITY * half), 0.6 * rate * half)


@wp.func
def brisk_lap(
    gates: OnDevice[GateSequence], base: int, n: int, drone: Values[MultirotorParams], dt: float
) -> float:
    """About how many seconds the autopilot takes for a lap."""
    time = float(0.0)
    for k in range(n * _LOOKS):
        leg, t = leg_to(gates, base, n, k // _LOOKS), (float(k % _LOOKS) + 0.5) / float(_LOOKS)
        cornering = wp.sqrt(_CORNERING / wp.max(wp.length(bend_of(leg, t)), 1.0e-9))
        top = _top_speed(agility_of(drone, dt), gates.half_size[base + k // _LOOKS])
        time += wp.length(arc_velocity(leg, t)) / (float(_LOOKS) * wp.min(cornering, top))
    return time


@wp.func
def demand_for(
    wanted: wp.vec3,
    swerve: wp.vec3,
    yaw_rate: float,
    drone: Values[MultirotorParams],
    velocity: wp.vec3,
    dt: float,
) -> Demand:
    """To reach the velocity `wanted`, with the acceleration `swerve` besides."""
    demand, rate = Demand(), agility_of(drone, dt)
    acceleration = (
        (wanted - velocity) * (0.28 * rate) + swerve + velocity * (drone.drag / drone.mass)
    )
    lift = wp.max(acceleration.z + GRAVITY, 0.3 * GRAVITY)
    level = wp.vec3(acceleration.x, acceleration.y, 0.0)
    level *= wp.min(1.0, _MOST_TILT * lift / (wp.length(level) + 1.0e-9))
    demand.thrust = level + wp.vec3(0.0, 0.0, lift)
    demand.yaw_rate = yaw_rate
    demand.agility = rate
    return demand


@wp.struct
class Circuit:
    gates: OnDevice[GateSequence]
    rows: Rows
    drift: wp.array[wp.vec3]
    drift_rate: wp.array[wp.vec3]
    """The gates' velocities and accelerations, or empty."""


@wp.func
def fly_leg(
    circuit: Circuit,
    gate: int,
    pace: float,
    drone: Values[MultirotorParams],
    state: OnDevice[MultirotorState],
    e: int,
    dt: float,
) -> Demand:
    gates, n, base = circuit.gates, live_count(circuit.rows, e), row_start(circuit.rows, e)
    position, velocity, rate = state.position[e], state.velocity[e], agility_of(drone, dt)
    i, j = base + before(gate, n), base + gate
    leg, following = (
        piece_to(gates, base, n, gate, True),
        piece_to(gates, base, n, after(gate, n), False),
    )
    t, half = nearest_on(leg, position), gates.half_size[j]
    done, share = float(0.0), float(1.0)  # of the way between the gates: before `leg`, and along it
    if has_via(gates, i):
        opening = piece_to(gates, base, n, gate, False)
        early, done, share = nearest_on(opening, position), float(0.5), float(0.5)
        if wp.length(arc_point(opening, early) - position) < wp.length(
            arc_point(leg, t) - position
        ):
            following = leg
            leg = opening
            t, done = float(early), float(0.0)
    top = _top_speed(rate, half)
    speed = pace * _safe_speed(leg, following, t, top)
    past = wp.dot(position - gates.position[j], gates.forward[j])
    if done + share * t > 0.99 and past > 0.0:  # it has missed: back to the approach
        t, speed = float(0.7), float(0.0)
    slope, miss = arc_velocity(leg, t), arc_point(leg, t) - position
    along = wp.normalize(slope)
    back = miss * wp.min(0.15 * rate, 0.5 * top / (wp.length(miss) + 1.0e-9))
    going, room = wp.max(wp.dot(velocity, along), 0.0), wp.max(half - drone.radius, 0.3 * half)
    speed = wp.min(speed, going + 0.5 * pace * top)  # a leap from rest would swing it wide
    wanted = along * (speed / (1.0 + wp.length_sq(miss) / (room * room))) + back
    # The bend is taken a little early, as tilting takes time.
    soon, on = t + going * 1.8 / (rate * wp.length(slope) + 1.0e-9), leg
    if soon > 1.0:
        soon, on = wp.min(soon - 1.0, 1.0), following
    swerve = bend_of(on, soon) * (going * going)
    if circuit.drift.shape[0] > 0:
        u = done + share * t
        blend, blending = u * u * (3.0 - 2.0 * u), 6.0 * u * (1.0 - u) * share * going
        wanted += wp.lerp(circuit.drift[i], circuit.drift[j], blend)
        swerve += wp.lerp(circuit.drift_rate[i], circuit.drift_rate[j], blend)
        swerve += (circuit.drift[j] - circuit.drift[i]) * (
            2.0 * blending / (wp.length(slope) + 1.0e-9)
        )
    off = wrapped(wp.atan2(along.y, along.x) - heading_of(state.orientation[e]), wp.tau)
    yaw_rate = wp.clamp(0.25 * rate * off, -0.2 * rate, 0.2 * rate)
    return demand_for(wanted, swerve, yaw_rate, drone, velocity, dt)
