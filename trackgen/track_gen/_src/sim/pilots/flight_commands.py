"""From the thrust that a pilot wants to the actions of a flight controller.

The controller's loops are undone one by one, so the drone turns as it would on the pilot's rotors.
"""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.sim.body import heading_of, turned_by
from track_gen._src.sim.pilots.attitude import Demand, total_for, turning_for
from track_gen._src.sim.vehicles.flight_controller import (
    RATE_TIME,
    TILT_TIME,
    TILTING_TIME,
    VELOCITY_TIME,
    response_of,
)
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import RATES, VELOCITY, MultirotorParams

_STEEPEST_ASK = 1.2  # radians from the present tilt


@wp.func
def commands_for(
    drone: Values[MultirotorParams],
    state: OnDevice[MultirotorState],
    e: int,
    demand: Demand,
    air: wp.vec3,
    dt: float,
) -> wp.vec4:
    body, spin, response = state.orientation[e], state.angular_velocity[e], response_of(drone)
    change, total = turning_for(body, spin, demand), total_for(drone, body, demand)
    thrust, yaw = 0.5 * total / drone.max_thrust - 1.0, demand.yaw_rate / drone.max_yaw_rate
    if int(drone.control) == RATES:
        rates = (spin + change * (RATE_TIME * response + 0.5 * dt)) / drone.max_body_rate
        return wp.vec4(thrust, rates.x, rates.y, yaw)
    turn = wp.quat_rotate_inv(body, wp.vec3(0.0, 0.0, wp.clamp(yaw, -1.0, 1.0)))
    rates = spin + change * (TILTING_TIME * response + 0.5 * dt) - turn * drone.max_yaw_rate
    tilt = wp.vec3(rates.x, rates.y, 0.0) * (TILT_TIME * response) + spin * (0.5 * dt)
    tilt.z = 0.0
    lean = wp.quat_from_axis_angle(wp.normalize(tilt), wp.min(wp.length(tilt), _STEEPEST_ASK))
    ahead, z = turned_by(heading_of(body) + 0.5 * dt * spin.z), wp.vec3(0.0, 0.0, 1.0)
    up = wp.quat_rotate(body * lean, z)
    if int(drone.control) == VELOCITY:
        velocity, now = state.velocity[e], wp.quat_rotate(body, z) * (total / drone.mass)
        held = (velocity - air) * (drone.drag / drone.mass) + z * GRAVITY
        slant = wp.vec3(up.x, up.y, 0.0) / wp.max(up.z, 0.1) + z
        push = slant * wp.max(now.z, 0.3 * GRAVITY) - held
        goal = velocity + (now - held) * (0.5 * dt) + push * (VELOCITY_TIME * response)
        goal = wp.quat_rotate_inv(ahead, goal) / drone.max_velocity
        return wp.vec4(goal.x, goal.y, goal.z, yaw)
    up = wp.quat_rotate_inv(ahead, up)
    roll, pitch = -wp.asin(up.y), wp.atan2(up.x, up.z)
    return wp.vec4(thrust, roll / drone.max_tilt, pitch / drone.max_tilt, yaw)
