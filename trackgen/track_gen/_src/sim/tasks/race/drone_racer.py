"""The autopilot of drones in a race."""

import warp as wp

from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.pilots.line_flying import Sidestep
from track_gen._src.sim.pilots.racing.drone_tactics import FORECAST_POINTS, Flier, plan_flights
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.tasks.drone_lines import DroneLines, LinePilot
from track_gen._src.sim.vehicles.multirotor import Multirotor


class DroneRacer(LinePilot):
    """Flies the racing line, keeps its distance from rivals, and passes slower ones."""

    def __init__(
        self, drone: Multirotor, gates: MovingGates, pace: float, lines: DroneLines, rivals: Rivals
    ) -> None:
        assert drone.scene is not None
        rows, device = drone.num_envs, drone.device
        self._sidesteps = wp.zeros(rows, Sidestep, device)
        super().__init__(drone, gates, pace, lines)
        self.paces = rivals.paces
        site = rivals, self._circuit, self._line, drone.scene.data
        field = self._target, drone._table.array, self._state
        own = wp.zeros(rows, Flier, device), wp.zeros((rows, FORECAST_POINTS), wp.vec3, device)
        args = [self.pace, drone.dt, *site, *field, *own, self._sidesteps]
        self._before.append(plan := loaded_job(plan_flights, len(lines.marks), args, device))
        self._paced.append(plan)
