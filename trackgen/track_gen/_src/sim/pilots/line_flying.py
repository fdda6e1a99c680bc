"""Flying a racing line: at its speed where the drone is on it, and slower while it joins it."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.sim.body import heading_of, wrapped
from track_gen._src.sim.on_line import Path, motion_at
from track_gen._src.sim.pilots.attitude import Demand
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams, lift_with, racing_agility

STEERING, PACING = 0.4, 0.27
"""The shares of `most_sideways` that go to keeping to the line, and to changing speed on it."""
RETURNING = 0.15
"""How quickly an error of position or of speed is made up, as a share of the agility."""
_STEEPEST_SWING = 0.15  # radians


@wp.struct
class Sidestep:
    """What a drone does in a race."""

    pace: float
    share: float
    """Of that pace, for now."""
    shift: wp.vec3
    """From the line to where it wants to be."""
    in_traffic: bool


@wp.func
def _share_within(base: wp.vec3, extra: wp.vec3, most: float) -> float:
    """How much of `extra` can be added to `base` before the sum is longer than `most`."""
    square, along = wp.length_sq(extra) + 1.0e-20, wp.dot(base, extra)
    spare = wp.max(most * most - wp.length_sq(base), 0.0)
    return wp.clamp((wp.sqrt(along * along + square * spare) - along) / square, 0.0, 1.0)


@wp.func
def at_most(vector: wp.vec3, length: float) -> wp.vec3:
    return vector * wp.min(1.0, length / (wp.length(vector) + 1.0e-9))


@wp.func
def most_sideways(drone: Values[MultirotorParams]) -> float:
    most = lift_with(drone, 1.0)
    return wp.min(wp.sqrt(wp.max(most * most - GRAVITY * GRAVITY, 0.0)), 1.5 * GRAVITY)


@wp.func
def astray_of(miss: wp.vec3, shift: wp.vec3, leeway: float) -> float:
    """1 at `leeway` from the line. On its way to `shift`, a drone is not astray."""
    share = wp.clamp(-wp.dot(miss, shift) / (wp.length_sq(shift) + 1.0e-20), 0.0, 1.2)
    return wp.pow(
        wp.min(wp.length(miss + shift * share) / (leeway + 0.3 * wp.length(shift)), 1.0e3), 4.0
    )


@wp.func
def way_back(miss: wp.vec3, rate: float) -> wp.vec3:
    return at_most(miss * (RETURNING * rate), 0.5 * wp.sqrt(GRAVITY * wp.length(miss)))


@wp.func
def _round(way: wp.vec3, warning: wp.vec3) -> wp.vec3:
    """A velocity that slides along a solid where `way` would go into it."""
    away, near = wp.normalize(warning), wp.length(warning)
    closing = wp.max(-wp.dot(way, away), 0.0)
    aside = wp.normalize(way + away * closing)
    return way + (away * 1.2 + aside * 0.5) * (closing * near)


@wp.func
def follow(
    path: Path,
    place: float,
    pace: float,
    sidestep: Sidestep,
    leeway: float,
    warning: wp.vec3,
    drone: Values[MultirotorParams],
    state: OnDevice[MultirotorState],
    e: int,
    dt: float,
) -> Demand:
    """At `leeway` from the line, the drone is down to half its pace, and heeds `warning`."""
    here, velocity, body = motion_at(path, place), state.velocity[e], state.orientation[e]
    rate, miss = racing_agility(drone, dt), here.position - state.position[e]
    astray = astray_of(miss, sidestep.shift, leeway)
    allowed = pace * sidestep.share / (1.0 + astray)
    back = way_back(miss + sidestep.shift, rate)
    back = wp.lerp(back, _round(back, warning), astray / (4.0 + astray))
    # The share of the line's speed that it has. Where the line stops, any share is as good.
    creep = wp.length_sq(here.acceleration) / (rate * rate) + 1.0e-12
    speed_sq = wp.length_sq(here.velocity) + creep
    going = (wp.dot(velocity - back, here.velocity) + creep * allowed) / speed_sq
    going = wp.clamp(going, 0.0, pace / (1.0 + astray / 100.0))
    squared = going * going  # the line's accelerations go as this

    sideways = most_sideways(drone)
    resisted = wp.vec3(0.0, 0.0, GRAVITY) + velocity * (drone.drag / drone.mass)
    steering = at_most(
        (here.velocity * going + back - velocity) * (0.28 * rate), STEERING * sideways
    )
    thrust = here.acceleration * squared + resisted + steering
    pacing = at_most(here.velocity * ((allowed - going) * RETURNING * rate), PACING * sideways)
    if allowed > going:
        pacing *= _share_within(thrust, pacing, lift_with(drone, 0.77))

    # Tilting takes time, so the attitude loop is told how the thrust is about to turn.
    lift = wp.length_sq(state.motor_command[e]) * drone.max_thrust / drone.mass
    felt = wp.quat_rotate(body, wp.vec3(0.0, 0.0, lift)) - resisted
    gaining = wp.dot(felt - here.acceleration * squared, here.velocity) / (speed_sq + 15.0 * creep)
    window = 1.5 / rate
    ahead = going * window / path.interval
    soon = place + 0.15 * ahead
    earlier, now = motion_at(path, soon - ahead).acceleration, motion_at(path, soon).acceleration
    later = motion_at(path, soon + ahead).acceleration
    demand = Demand()
    demand.thrust = thrust + pacing
    if sidestep.in_traffic:  # its plan may change at each step, and wild swings would cost lift
        up = wp.quat_rotate(body, wp.vec3(0.0, 0.0, 1.0))
        swing = demand.thrust - up * wp.max(wp.dot(demand.thrust, up), 0.0)
        swing -= at_most(swing, _STEEPEST_SWING * wp.length(demand.thrust))
        demand.thrust = demand.thrust - swing
    demand.change = (later - earlier) * (0.5 * squared / window) + at_most(
        now * (3.0 * going * gaining), 0.1 * GRAVITY * rate
    )
    demand.bend = (later + earlier - 2.0 * now) * (squared / (window * window))
    onward = motion_at(path, place + 6.0 / (rate * path.interval)).position - here.position
    askew = wrapped(wp.atan2(onward.y, onward.x) - heading_of(body), wp.tau)
    demand.yaw_rate = wp.clamp(0.2 * askew, -0.1, 0.1) * rate
    demand.agility = rate
    return demand
