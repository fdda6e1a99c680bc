"""Follows the curve to the gate that is due: velocity, then attitude, then the four rotors."""

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.loops import after, before
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import Rows, live_count, rows_of
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.body import heading_of, wrapped
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.legs import Leg, bend_of, leg_to, nearest_on, point_on, slope_of
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams, inertia_of, thrusts_for

_CORNERING, _BRAKING, _MOST_TILT = 0.35 * GRAVITY, 0.2 * GRAVITY, 0.8
_LOOKS = 16


@wp.func
def _safe_speed(leg: Leg, following: Leg, start: float, top: float) -> float:
    limit, distance, k = float(top * top), float(0.0), int(0)
    while k < _LOOKS and 2.0 * _BRAKING * distance < limit:
        t, on = start + float(k) / float(_LOOKS), leg
        if t > 1.0:
            t, on = t - 1.0, following
        cornering = _CORNERING / wp.max(wp.length(bend_of(on, t)), 1.0e-9)
        limit = wp.min(limit, cornering + 2.0 * _BRAKING * distance)
        distance += wp.length(slope_of(on, t)) / float(_LOOKS)
        k += 1
    return wp.sqrt(limit)


@wp.func
def _agility(drone: Values[MultirotorParams], dt: float) -> float:
    """The attitude loop's natural frequency."""
    return 1.0 / (0.6 * drone.motor_lag + 3.0 * dt)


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
        top = _top_speed(_agility(drone, dt), gates.half_size[base + k // _LOOKS])
        time += wp.length(slope_of(leg, t)) / (float(_LOOKS) * wp.min(cornering, top))
    return time


@wp.func
def _rotors_for(
    drone: Values[MultirotorParams],
    state: OnDevice[MultirotorState],
    e: int,
    acceleration: wp.vec3,
    yaw_rate: float,
    dt: float,
) -> wp.vec4:
    """The actions that tilt a drone into `acceleration`, while it turns at `yaw_rate`."""
    body, spin, rate = state.orientation[e], state.angular_velocity[e], _agility(drone, dt)
    lift = wp.max(acceleration.z + GRAVITY, 0.3 * GRAVITY)
    level = wp.vec3(acceleration.x, acceleration.y, 0.0)
    level *= wp.min(1.0, _MOST_TILT * lift / (wp.length(level) + 1.0e-9))
    force = wp.quat_rotate_inv(body, level + wp.vec3(0.0, 0.0, lift))
    axis = wp.vec3(-force.y, force.x, 0.0)
    tilt = wp.normalize(axis) * wp.atan2(wp.length(axis), force.z)
    turn = wp.quat_rotate_inv(body, wp.vec3(0.0, 0.0, yaw_rate))
    change = tilt * (rate * rate) - wp.cw_mul(spin - turn, wp.vec3(1.8, 1.8, 0.5)) * rate
    inertia = inertia_of(drone)
    torque = wp.cw_mul(inertia, change) + wp.cross(spin, wp.cw_mul(inertia, spin))
    total = wp.clamp(drone.mass * force.z, 0.6 * drone.max_thrust, 3.6 * drone.max_thrust)
    most_twist = 0.25 * total * drone.torque_ratio  # yaw must not starve roll and pitch
    torque.z = wp.clamp(torque.z, -most_twist, most_twist)
    thrusts, actions = thrusts_for(drone, total, torque), wp.vec4()
    lead = wp.clamp(1.0 / (1.0 - wp.exp(-dt / (drone.motor_lag + 1.0e-9))), 1.0, 3.0)
    for k in range(4):
        now, wanted = state.motor_command[e][k], wp.sqrt(wp.max(thrusts[k], 0.0) / drone.max_thrust)
        actions[k] = wp.clamp(2.0 * (now + (wanted - now) * lead) - 1.0, -1.0, 1.0)
    return actions


@wp.kernel(enable_backward=False)
def _fly(
    first: int,
    pace: float,
    dt: float,
    gates: OnDevice[GateSequence],
    rows: Rows,
    drift: wp.array[wp.vec3],
    drift_rate: wp.array[wp.vec3],
    targets: wp.array[int],
    sticks: wp.array[wp.vec4],
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    actions: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    n, base, drone = live_count(rows, e), e * rows.stride, drones[e]
    position, velocity, rate = state.position[e], state.velocity[e], _agility(drone, dt)
    wanted, swerve, yaw_rate = wp.vec3(), wp.vec3(), float(0.0)
    if not wp.isnan(sticks[e].x):
        wanted, yaw_rate = wp.vec3(sticks[e].x, sticks[e].y, sticks[e].z), float(sticks[e].w)
    elif n > 0:
        gate = wp.clamp(targets[e], 0, n - 1)
        leg, half = leg_to(gates, base, n, gate), gates.half_size[base + gate]
        t = nearest_on(leg, position)
        top = _top_speed(rate, half)
        speed = pace * _safe_speed(leg, leg_to(gates, base, n, after(gate, n)), t, top)
        past = wp.dot(position - gates.position[base + gate], gates.forward[base + gate])
        if t > 0.99 and past > 0.0:  # it has missed: back to the approach
            t, speed = float(0.7), float(0.0)
        slope, miss = slope_of(leg, t), point_on(leg, t) - position
        along = wp.normalize(slope)
        back = miss * wp.min(0.15 * rate, 0.5 * top / (wp.length(miss) + 1.0e-9))
        going, room = wp.max(wp.dot(velocity, along), 0.0), wp.max(half - drone.radius, 0.3 * half)
        speed = wp.min(speed, going + 0.5 * pace * top)  # a leap from rest would swing it wide
        wanted = along * (speed / (1.0 + wp.length_sq(miss) / (room * room))) + back
        # The bend is taken a little early, as tilting takes time.
        soon, on = t + going * 1.8 / (rate * wp.length(slope) + 1.0e-9), leg
        if soon > 1.0:
            soon, on = wp.min(soon - 1.0, 1.0), leg_to(gates, base, n, after(gate, n))
        swerve = bend_of(on, soon) * (going * going)
        if drift.shape[0] > 0:
            i, j, blend = base + before(gate, n), base + gate, t * t * (3.0 - 2.0 * t)
            wanted += wp.lerp(drift[i], drift[j], blend)
            swerve += wp.lerp(drift_rate[i], drift_rate[j], blend)
            blending = 6.0 * t * (1.0 - t) * going / (wp.length(slope) + 1.0e-9)
            swerve += (drift[j] - drift[i]) * (2.0 * blending)
        off = wrapped(wp.atan2(along.y, along.x) - heading_of(state.orientation[e]), wp.tau)
        yaw_rate = wp.clamp(0.25 * rate * off, -0.2 * rate, 0.2 * rate)
    acceleration = (
        (wanted - velocity) * (0.28 * rate) + swerve + velocity * (drone.drag / drone.mass)
    )
    rotors = _rotors_for(drone, state, e, acceleration, yaw_rate, dt)
    for k in range(4):
        actions[e, k] = rotors[k]


class MultirotorAutopilot(Autopilot):
    """Flies through the gates in turn, nose first. It steers round nothing else.

    Args:
        gates: Read in place.
        target: The live ``[num_envs]`` gate that is due, such as a `ProgressTracker`'s
            `next_checkpoint_state`. Moving gates have their own.
    """

    def __init__(
        self,
        drone: Multirotor,
        gates: GateSequence | MovingGates,
        target: wp.array[int] | None = None,
        pace: float = 1.0,
    ) -> None:
        if not isinstance(drone, Multirotor):
            raise TypeError(f"drone must be a Multirotor; got {drone!r:.60}")
        super().__init__(drone, pace)
        drift: tuple[wp.array[wp.vec3] | None, ...] = None, None
        if isinstance(gates, MovingGates):
            drift = gates.velocity, gates.acceleration
            target = gates.events.target if target is None else target
            gates = gates.result
        if not isinstance(gates, GateSequence):
            raise TypeError(f"gates must be a GateSequence or MovingGates; got {gates!r:.60}")
        check_array("gates.count", gates.count, wp.int32, self.num_envs, self.device)
        check_array("target", target, wp.int32, self.num_envs, self.device)
        self.sticks: wp.array[wp.vec4] = wp.full(self.num_envs, wp.nan, wp.vec4, self.device)
        """`[num_envs]`: a velocity in m/s in the world frame, then a yaw rate in rad/s.

        It is NaN at first. Where you write numbers, the autopilot flies them and ignores the gates.
        """
        course = on_device(GateSequence, gates), rows_of(gates, gates.layout), *drift, target
        own = self.sticks, drone._table.array, on_device(MultirotorState, drone.state)
        args = [self.pace, drone.dt, *course, *own, self.actions]
        self._act = loaded_job(_fly, self.num_envs, args, self.device)
