"""Several drones in a scene without a course: they meet, but there is nothing to be ahead on."""

from track_gen._src.core.execution.job import Job
from track_gen._src.core.results import GateSequence
from track_gen._src.runtime.shared.records import on_device
from track_gen._src.runtime.shared.rows import rows_of
from track_gen._src.scene.search.data import SPHERE
from track_gen._src.sim.tasks.race.drones import _survey
from track_gen._src.sim.tasks.race.race import Race
from track_gen._src.sim.traffic.drones import collide_drones
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState


class SceneRace(Race):
    body = SPHERE

    def _build(self, vehicle: Multirotor, start: Job, no_gates: GateSequence) -> None:
        collide_drones(vehicle, self._traffic, self.standings.racing)
        rows = rows_of(no_gates, no_gates.layout, self._agents)
        seen = vehicle._table.array, on_device(MultirotorState, vehicle.state), self._bodies._data
        self._grid = start
        self._survey = self._job(_survey, None, self._field, no_gates.position, rows, None, *seen)
