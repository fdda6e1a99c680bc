"""The autopilot of cars in a race."""

import warp as wp

from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.pilots.car_pilot import CarAutopilot
from track_gen._src.sim.pilots.line_driving import Detour
from track_gen._src.sim.pilots.racing.car_backing import back_away
from track_gen._src.sim.pilots.racing.car_sighting import Sighting, sight_cars
from track_gen._src.sim.pilots.racing.car_tactics import choose_lanes
from track_gen._src.sim.pilots.racing.lanes import Section, lay_lanes
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.tasks.car_lines import CarLines
from track_gen._src.sim.vehicles.car import Car


class CarRacer(CarAutopilot):
    """Follows the racing line, keeps its distance from rivals, and passes slower ones."""

    def __init__(self, car: Car, pace: float, lines: CarLines, rivals: Rivals) -> None:
        assert car.track is not None
        rows, envs, device = car.num_envs, len(lines.marks), car.device
        self._detours = detours = wp.zeros(rows, Detour, device)
        super().__init__(car, pace, lines.solver.result)
        self.paces = rivals.paces
        points = len(car.track.center) // envs
        sections, seen = wp.zeros((envs, points), Section, device), wp.zeros(rows, Sighting, device)
        known = car._roads, *self._line, lines.solver._table, lines.boxes, lines.marks
        own = wp.zeros(envs, wp.uint32, device), wp.zeros((envs, 2, points), wp.vec3, device)
        field = rivals, car._roads, sections, car._table.array, self._state, seen
        choose = car._job(choose_lanes, self.pace, car.dt, *field, detours)
        lay = loaded_job(lay_lanes, envs, [*known, *own, sections], device)
        back = car._job(back_away, rivals, car._roads, car._table.array, seen, detours)
        self._before += [lay, car._job(sight_cars, *field), choose, back]
        self._paced.append(choose)
