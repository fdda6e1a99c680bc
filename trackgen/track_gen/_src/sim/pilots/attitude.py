"""From the thrust that a pilot wants to the actions of the four rotors."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.sim.vehicles.flight_controller import tilt_to
from track_gen._src.sim.vehicles.multirotor import MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import (
    MultirotorParams,
    inertia_of,
    lift_with,
    thrusts_for,
)


@wp.struct
class Demand:
    thrust: wp.vec3
    change: wp.vec3
    bend: wp.vec3
    """The thrust over the mass in the world's axes, and its first two derivatives in time."""
    yaw_rate: float
    agility: float
    """The natural frequency of the attitude loop."""


@wp.func
def turning_for(body: wp.quat, spin: wp.vec3, demand: Demand) -> wp.vec3:
    """The angular acceleration, in the body's axes."""
    tilt, rate = tilt_to(body, demand.thrust), demand.agility
    swing = demand.thrust / (wp.length_sq(demand.thrust) + 0.01 * GRAVITY * GRAVITY)
    turn = wp.quat_rotate_inv(body, wp.cross(swing, demand.change))
    turn.z = demand.yaw_rate
    change = tilt * (rate * rate) - wp.cw_mul(spin - turn, wp.vec3(1.8, 1.8, 0.5)) * rate
    return change + wp.quat_rotate_inv(body, wp.cross(swing, demand.bend))


@wp.func
def total_for(drone: Values[MultirotorParams], body: wp.quat, demand: Demand) -> float:
    """The four thrusts together, with room left to turn."""
    along = drone.mass * wp.quat_rotate_inv(body, demand.thrust).z
    return wp.clamp(along, 0.6 * drone.max_thrust, drone.mass * lift_with(drone, 0.89))


@wp.func
def rotors_for(
    drone: Values[MultirotorParams],
    state: OnDevice[MultirotorState],
    e: int,
    demand: Demand,
    dt: float,
) -> wp.vec4:
    body, spin, inertia = state.orientation[e], state.angular_velocity[e], inertia_of(drone)
    change, total = turning_for(body, spin, demand), total_for(drone, body, demand)
    torque = wp.cw_mul(inertia, change) + wp.cross(spin, wp.cw_mul(inertia, spin))
    # Yaw gets only what roll and pitch leave.
    level = thrusts_for(drone, total, wp.vec3(torque.x, torque.y, 0.0))
    left = wp.clamp(wp.min(wp.min(level), drone.max_thrust - wp.max(level)), 0.0, 0.125 * total)
    torque.z = wp.clamp(torque.z, -2.0 * left * drone.torque_ratio, 2.0 * left * drone.torque_ratio)
    thrusts, actions = thrusts_for(drone, total, torque), wp.vec4()
    lead = wp.clamp(1.0 / (1.0 - wp.exp(-dt / (drone.motor_lag + 1.0e-9))), 1.0, 5.0)
    for k in range(4):
        now, wanted = state.motor_command[e][k], wp.sqrt(wp.max(thrusts[k], 0.0) / drone.max_thrust)
        actions[k] = wp.clamp(2.0 * (now + (wanted - now) * lead) - 1.0, -1.0, 1.0)
    return actions
