"""An autopilot that flies straight to a given place."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.body import heading_of, wrapped
from track_gen._src.sim.pilots.attitude import rotors_for
from track_gen._src.sim.pilots.leg_flying import demand_for
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams, agility_of

_SHORTEST_STEP = 0.02  # it is no more abrupt at an IMU's rate
_FASTEST_TURN = 1.0


@wp.kernel(enable_backward=False)
def _fly(
    first: int,
    pace: float,
    dt: float,
    goals: wp.array[wp.vec4],
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    actions: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    drone, goal, pause = drones[e], goals[e], wp.max(dt, _SHORTEST_STEP)
    way, rate = wp.vec3(goal.x, goal.y, goal.z) - state.position[e], agility_of(drone, pause)
    speed = wp.min(pace * 1.25 * wp.sqrt(GRAVITY * drone.radius), 0.1 * rate * wp.length(way))
    off = wrapped(goal.w - heading_of(state.orientation[e]), wp.tau)
    turn = wp.clamp(0.15 * rate * off, -pace * _FASTEST_TURN, pace * _FASTEST_TURN)
    demand = demand_for(wp.normalize(way) * speed, wp.vec3(), turn, drone, state.velocity[e], pause)
    rotors = rotors_for(drone, state, e, demand, dt)
    for k in range(4):
        actions[e, k] = rotors[k]


class GoalPilot(Autopilot):
    """Flies straight to the live `goals`, each a position and a yaw, and hovers there."""

    def __init__(self, drone: Multirotor, goals: wp.array[wp.vec4], pace: float) -> None:
        super().__init__(drone, pace)
        own = drone._table.array, on_device(MultirotorState, drone.state)
        args = [self.pace, drone.dt, goals, *own, self.actions]
        self._act = loaded_job(_fly, self.num_envs, args, self.device)
