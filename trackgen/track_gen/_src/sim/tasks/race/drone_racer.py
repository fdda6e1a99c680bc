"""The autopilot of drones in a race."""

import warp as wp

from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.pilots.line_flying import Sidestep
from track_gen._src.sim.pilots.racing.drone_tactics import (
    FORECAST_POINTS,
    Flier,
    plan_flights,
    sight_drones,
)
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
        envs, site = (
            len(lines.marks),
            (drone.dt, rivals, self._circuit, self._line, drone._table.array),
        )
        trials, forecasts = (wp.zeros((n, FORECAST_POINTS), wp.vec3, device) for n in (envs, rows))
        own = wp.zeros(rows, Flier, device), forecasts, self._sidesteps
        sight = drone._job(sight_drones, self.pace, *site, self._target, self._state, *own)
        plan = loaded_job(plan_flights, envs, [*site, drone.scene.data, trials, *own], device)
        self._before += [sight, plan]
        self._paced.append(sight)
