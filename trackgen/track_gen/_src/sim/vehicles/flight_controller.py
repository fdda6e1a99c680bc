"""The loops that turn body rates, an attitude or a velocity into the commands of four rotors.

They keep no state, and know the drone's own parameters, so every drone that is drawn gets loops
that suit it. All gains follow from one time, `response_of`, with which the thrusts are made to lag.
"""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.sim.body import heading_of, turned_by
from track_gen._src.sim.vehicles.multirotor_model import (
    ATTITUDE,
    RATES,
    ROTORS,
    VELOCITY,
    Flight,
    MultirotorParams,
    fly,
    hover_command,
    inertia_of,
    lift_with,
    rates_of,
    thrusts_for,
)

_LONGEST_STEP = 0.005
# Each loop's error over what it asks for, in responses. The first two give a double pole for the
# rates and a triple pole for the tilt.
RATE_TIME, TILTING_TIME, TILT_TIME, VELOCITY_TIME = 4.0, 3.0, 9.0, 24.0


@wp.func
def response_of(drone: Values[MultirotorParams]) -> float:
    """Quicker than the motors, which are driven past their targets for it."""
    return wp.max(0.25 * drone.motor_lag, 2.0 * _LONGEST_STEP)


@wp.func
def idle_action(drone: Values[MultirotorParams]) -> wp.vec4:
    """The action that hovers."""
    control, hover = int(drone.control), hover_command(drone)
    if control == ROTORS:
        return wp.vec4(2.0 * hover - 1.0)
    return wp.vec4(wp.where(control == VELOCITY, 0.0, 2.0 * hover * hover - 1.0), 0.0, 0.0, 0.0)


@wp.func
def tilt_to(body: wp.quat, up: wp.vec3) -> wp.vec3:
    """The shortest turn, in the body's axes, that takes its z to the world's vector `up`."""
    seen = wp.quat_rotate_inv(body, up)
    axis = wp.vec3(-seen.y, seen.x, 0.0)
    return wp.normalize(axis) * wp.atan2(wp.length(axis), seen.z)


@wp.func
def _within_reach(drone: Values[MultirotorParams], wanted: wp.vec3) -> wp.vec3:
    """A thrust over the mass that the rotors and `max_tilt` allow. The height comes first."""
    most = lift_with(drone, 0.85)
    lift, level = wp.clamp(wanted.z, 0.3 * GRAVITY, most), wp.vec3(wanted.x, wanted.y, 0.0)
    room = wp.min(wp.tan(drone.max_tilt) * lift, wp.sqrt(wp.max(most * most - lift * lift, 0.0)))
    return level * wp.min(1.0, room / (wp.length(level) + 1.0e-9)) + wp.vec3(0.0, 0.0, lift)


@wp.func
def _spin_for(drone: Values[MultirotorParams], body: wp.quat, up: wp.vec3, yaw: float) -> wp.vec3:
    """The body rates that tilt towards `up`, no faster than the rotors can stop again."""
    tilt = tilt_to(body, up)
    angle = wp.length(tilt)
    braking = drone.arm * drone.max_thrust / wp.max(drone.inertia_x, drone.inertia_y)
    rate = wp.min(angle / (TILT_TIME * response_of(drone)), wp.sqrt(braking * angle))
    turn = wp.quat_rotate_inv(body, wp.vec3(0.0, 0.0, yaw))
    return wp.normalize(tilt) * wp.min(rate, drone.max_body_rate) + turn


@wp.func
def _mixed(drone: Values[MultirotorParams], total: float, torque: wp.vec3) -> wp.vec4:
    """Four thrusts that the rotors can give. Roll and pitch come first, then the sum, then yaw."""
    most, tilting = drone.max_thrust, thrusts_for(drone, 0.0, wp.vec3(torque.x, torque.y, 0.0))
    tilting *= wp.min(1.0, 0.5 * most / (wp.max(tilting) + 1.0e-20))
    mean = wp.clamp(0.25 * total, wp.max(tilting), most - wp.max(tilting))
    level = tilting + wp.vec4(mean)
    left = 4.0 * drone.torque_ratio * wp.min(0.5 * wp.min(level), most - wp.max(level))
    return level + thrusts_for(drone, 0.0, wp.vec3(0.0, 0.0, wp.clamp(torque.z, -left, left)))


@wp.func
def _rotors_for(
    drone: Values[MultirotorParams],
    now: Flight,
    motors: wp.vec4,
    action: wp.vec4,
    air: wp.vec3,
    h: float,
) -> wp.vec4:
    """The motors' targets for the next `h`. `now.velocity` is through the `air`."""
    # What is asked for now holds for all of `h`, so it is worked out for halfway through that.
    rate = rates_of(drone, now, motors)
    body = wp.normalize(now.orientation + rate.orientation * (0.5 * h))
    spin, velocity = now.spin + rate.spin * (0.5 * h), now.velocity + rate.velocity * (0.5 * h)
    control, response, yaw = int(drone.control), response_of(drone), action[3] * drone.max_yaw_rate
    total, times = 2.0 * (action[0] + 1.0) * drone.max_thrust, wp.vec3(RATE_TIME)
    wanted = wp.vec3(action[1] * drone.max_body_rate, action[2] * drone.max_body_rate, yaw)
    if control != RATES:
        ahead = turned_by(heading_of(body))
        if control == ATTITUDE:
            lean = wp.quat_rpy(action[1] * drone.max_tilt, action[2] * drone.max_tilt, 0.0)
            up = wp.quat_rotate(ahead * lean, wp.vec3(0.0, 0.0, 1.0))
        else:
            goal = wp.quat_rotate(ahead, wp.vec3(action[0], action[1], action[2]))
            push = (goal * drone.max_velocity - velocity - air) / (VELOCITY_TIME * response)
            held = velocity * (drone.drag / drone.mass) + wp.vec3(0.0, 0.0, GRAVITY)
            up = _within_reach(drone, push + held)
            upright = wp.quat_rotate(body, wp.vec3(0.0, 0.0, 1.0)).z
            least = wp.max(upright, wp.cos(drone.max_tilt))
            total = drone.mass * up.z * wp.max(upright, 0.0) / (least * least)
        wanted = _spin_for(drone, body, up, yaw)
        times = wp.vec3(TILTING_TIME, TILTING_TIME, RATE_TIME)
    inertia, change = inertia_of(drone), wp.cw_div(wanted - spin, times * response)
    torque = wp.cw_mul(inertia, change) + wp.cross(spin, wp.cw_mul(inertia, spin))
    thrusts, targets = _mixed(drone, total, torque) / drone.max_thrust, wp.vec4()
    closed, lead = 1.0 - wp.exp(-h / response), 1.0 - wp.exp(-h / (drone.motor_lag + 1.0e-9))
    for k in range(4):
        soon = wp.sqrt(wp.max(wp.lerp(motors[k] * motors[k], thrusts[k], closed), 0.0))
        targets[k] = wp.clamp(motors[k] + (soon - motors[k]) / lead, 0.0, 1.0)
    return targets


@wp.func
def fly_on(
    drone: Values[MultirotorParams],
    start: Flight,
    motors: wp.vec4,
    action: wp.vec4,
    air: wp.vec3,
    dt: float,
) -> tuple[Flight, wp.vec4]:
    """`fly`, on an action of the drone's own kind, and in moving air."""
    now, spinning, steps = Flight(), wp.vec4(motors), float(1.0)
    now.moved = start.moved
    now.orientation = start.orientation
    now.velocity = start.velocity - air  # seen from the air, there is no wind
    now.spin = start.spin
    if int(drone.control) != ROTORS:
        steps = wp.max(wp.ceil(dt / _LONGEST_STEP - 1.0e-3), 1.0)
    for _ in range(int(steps)):
        targets = 0.5 * (action + wp.vec4(1.0))
        if int(drone.control) != ROTORS:
            targets = _rotors_for(drone, now, spinning, action, air, dt / steps)
        later, spun = fly(drone, now, spinning, targets, dt / steps)
        now = later
        spinning = spun
    now.moved = now.moved + air * dt
    now.velocity = now.velocity + air
    return now, spinning
