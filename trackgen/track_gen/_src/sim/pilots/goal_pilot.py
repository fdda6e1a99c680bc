"""An autopilot that flies straight to a given place."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import GateSequence
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.sim.body import heading_of, wrapped
from track_gen._src.sim.pilots.drone_pilot import MultirotorAutopilot
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams, agility_of

_SHORTEST_STEP = 0.02  # it brakes no later at an IMU's rate
_FASTEST_TURN = 1.0


@wp.kernel(enable_backward=False)
def _aim(
    first: int,
    pace: float,
    dt: float,
    goals: wp.array[wp.vec4],
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    sticks: wp.array[wp.vec4],
) -> None:
    e = first + wp.tid()
    drone, goal = drones[e], goals[e]
    way = wp.vec3(goal.x, goal.y, goal.z) - state.position[e]
    rate = agility_of(drone, wp.max(dt, _SHORTEST_STEP) + drone.action_delay / 3.0)
    speed = wp.min(pace * 1.25 * wp.sqrt(GRAVITY * drone.radius), 0.1 * rate * wp.length(way))
    off = wrapped(goal.w - heading_of(state.orientation[e]), wp.tau)
    turn = wp.clamp(0.15 * rate * off, -pace * _FASTEST_TURN, pace * _FASTEST_TURN)
    velocity = wp.normalize(way) * speed
    sticks[e] = wp.vec4(velocity.x, velocity.y, velocity.z, turn)


class GoalPilot(MultirotorAutopilot):
    """Works the sticks to reach the live `goals`, each a position and a yaw, and hover there."""

    def __init__(
        self, drone: Multirotor, no_gates: GateSequence, goals: wp.array[wp.vec4], pace: float
    ) -> None:
        super().__init__(drone, no_gates, wp.zeros(drone.num_envs, int, drone.device), pace)
        own = drone._table.array, on_device(MultirotorState, drone.state)
        self._aim = drone._job(_aim, self.pace, drone.dt, goals, *own, self.sticks)
        self._before.append(self._work_sticks)

    def _work_sticks(self, ctx: LaunchContext) -> None:
        self._aim.set_arg(0, self.pace)
        self._aim(ctx)
