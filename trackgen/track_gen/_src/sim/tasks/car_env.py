"""Cars that lap tracks."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_flag, warn_caller
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import HasCenterline
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import heading, left_of, plan
from track_gen._src.geometry.road import (
    RUN_OFF,
    Place,
    Road,
    advance,
    center_ahead,
    center_at,
    distance_at,
    distance_between,
    half_width_at,
    heading_at,
    is_at_finish,
    left_of_middle,
    overrun,
    place_on,
)
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.scene.solids.component import build_scene
from track_gen._src.scene.solids.furniture import Cones
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road as Paving
from track_gen._src.sim.body import STATE_VALUES, put_state
from track_gen._src.sim.pilots.car_pilot import CarAutopilot, brisk_lap
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.sensors.mount import Mount
from track_gen._src.sim.tasks.car_lines import LINE_VALUES, CarLines, describe_lines
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.episodes import Episode, Episodes, Outcome, Task, record_step
from track_gen._src.sim.tasks.fitting import Room, car_for, check_car, warn_of_single_file
from track_gen._src.sim.tasks.observations import Block, blocks_in
from track_gen._src.sim.tasks.race.car_racer import CarRacer
from track_gen._src.sim.tasks.race.cars import CarRace
from track_gen._src.sim.tasks.race.rules import RaceRules
from track_gen._src.sim.tasks.starts import start_cars
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_model import CAR_MODELS, CarParams
from track_gen._src.sim.vehicles.car_step import CarState
from track_gen._src.sim.vehicles.parameters import Ranges
from track_gen._src.sim.vehicles.prefetching import prefetch_coming

_PREVIEW = 8
_BLOCKS = {"state": STATE_VALUES, "motion": 4, "lane": 4, "preview": 2 * _PREVIEW, "lap": 1}
_MOTION, _LANE, _AHEAD, _LAP = np.cumsum([*_BLOCKS.values()])[:-1].tolist()
_STEP = 0.05
_ON_THE_LINE = 0.01  # of a car's length


@wp.func
def _place_of(road: Road, e: int, state: OnDevice[CarState]) -> Place:
    return follow(road, place_on(state.segment[e], 0.0), state.position[e])


@wp.kernel(enable_backward=False)
def _settle(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    state: OnDevice[CarState],
    cars: KnobArray[CarParams],
    episodes: Episodes,
) -> None:
    e = first + wp.tid()
    road = road_of(roads, e)
    if selected(mask, e) and road.n > 0:
        episode = episodes.current[e]
        episode.place = _place_of(road, e, state)
        past_line = float(distance_between(road, Place(), episode.place))
        is_near = wp.abs(past_line) < _ON_THE_LINE * cars[e].length
        on_line = is_near or episode.crossings > 0  # set down on it, however the place was rounded
        episode.to_line = wp.where(on_line, 0.0, road.length - distance_at(road, episode.place))
        episode.crossings = wp.where(on_line, 1, 0)
        episode.brisk_lap = brisk_lap(road, cars[e])
        episodes.current[e] = episode


@wp.func
def _on_open_road(
    road: Road, place: Place, position: wp.vec3, episode: Episode, judged: Outcome
) -> Outcome:
    """Its finish is the one line and the one lap. The run-off before its start is road."""
    outcome, past = judged, overrun(road, place, plan(position))
    outcome.arrived = is_at_finish(road, place)
    outcome.laps = wp.where(outcome.arrived, 1, 0)
    outcome.crossed = outcome.arrived and episode.laps == 0
    outcome.crossed_after = outcome.gained / wp.max(outcome.gained + past, 1.0e-30)
    if -past > 2.0 * RUN_OFF * half_width_at(road, place):
        outcome.lost = True
    return outcome


@wp.kernel(enable_backward=False)
def _judge(first: int, roads: Roads, state: OnDevice[CarState], episodes: Episodes) -> None:
    e = first + wp.tid()
    prefetch_coming(roads, e, state.segment, 2)
    road, episode, outcome = road_of(roads, e), episodes.current[e], Outcome()
    if road.n > 0:
        place, lap = _place_of(road, e, state), wp.float64(road.length)
        left = left_of_middle(road, place, state.position[e])
        outcome.playable = True
        outcome.gained = float(distance_between(road, episode.place, place))
        # A car that comes down on a bridge has left its way, and gains nothing by that.
        moved = wp.length(center_at(road, place) - center_at(road, episode.place))
        leapt = road.crosses and wp.abs(outcome.gained) > 4.0 * (moved + half_width_at(road, place))
        outcome.gained = wp.where(leapt, 0.0, outcome.gained)
        reached = episode.distance + wp.float64(outcome.gained)
        line = wp.float64(episode.to_line) + lap * wp.float64(episode.crossings)
        if not wp.isfinite(left):
            outcome.gained = wp.nan
        outcome.laps = int(reached / lap)
        outcome.crossed = reached >= line
        outcome.crossed_after = float(line - episode.distance) / outcome.gained
        outcome.touched = state.contact[e] >= 0
        outcome.lost = leapt or not wp.abs(left) <= half_width_at(road, place)
        if road.open:
            outcome = _on_open_road(road, place, state.position[e], episode, outcome)
        episode.place = place
    record_step(episodes, e, episode, outcome)


@wp.kernel(enable_backward=False)
def _describe(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    state: OnDevice[CarState],
    cars: KnobArray[CarParams],
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    prefetch_coming(roads, e, state.segment, 12)
    row, road, position = out[e], road_of(roads, e), state.position[e]
    put_state(row, position, state.orientation[e], state.velocity[e], state.angular_velocity[e])
    row[_MOTION] = state.speed[e]
    row[_MOTION + 1] = state.yaw_rate[e]
    row[_MOTION + 2] = state.slip[e]
    row[_MOTION + 3] = state.steering[e]
    if road.n == 0:
        for k in range(_LANE, row.shape[0]):
            row[k] = 0.0
        return
    place = _place_of(road, e, state)
    nose, direction = heading(state.yaw[e]), heading_at(road, place)
    row[_LANE] = left_of_middle(road, place, position)
    row[_LANE + 1] = half_width_at(road, place)
    row[_LANE + 2] = wp.dot(nose, direction)
    row[_LANE + 3] = wp.dot(nose, left_of(direction))
    row[_LAP] = distance_at(road, place) / road.length
    k, start, reach = (
        int(0),
        place_on(place.segment, place.fraction),
        overrun(road, place, plan(position)),
    )
    reach = wp.max(reach, 0.0)
    while k < _PREVIEW:  # a for loop would be unrolled
        step = float(k + 1) * 0.5 * cars[e].length
        place = advance(road, place, step)
        reach += step
        offset = center_ahead(road, start, place, reach) - plan(position)
        row[_AHEAD + 2 * k] = wp.dot(offset, nose)
        row[_AHEAD + 2 * k + 1] = wp.dot(offset, left_of(nose))
        k += 1


class CarEnv(RaceEnv[Car]):
    """A car on each track, rewarded for distance along it. It is lost once its centre is off the
    road, and done at the finish of an open one.

    :class:`RaceEnv` has the arguments; the default courses are ``"f1tenth"``.
    """

    _kind, _usual_courses, _usual_task = "tracks", "f1tenth", Task
    _usual_blocks = ("motion", "lane", "preview")

    _models, _fit_for = CAR_MODELS, staticmethod(car_for)

    _lines: CarLines | None = None

    def autopilot(
        self, pace: float | Sequence[float] = 1.0, *, line: bool | None = None
    ) -> CarAutopilot:
        """A new autopilot for this environment: ``env.step(pilot.act())``.

        Args:
            pace: What its speeds are multiplied by. In a race, each agent may have its own.
            line: Whether it follows :meth:`racing_line`, and not the centerline. By default it does
                in a race. Only on that line does it avoid rivals and overtake them.
        """
        on_line = self.race is not None if line is None else check_flag("line", line)
        if on_line and self.race:
            return self._informed(self._new_racer(*self._field_at(pace)))
        path = self.racing_line() if on_line else None
        return CarAutopilot(self.vehicle, check_positive("pace", pace), path)

    def racing_line(self) -> RacingLine:
        """The live racing line of each env, for its own car's `CarParams.limits`.

        From the first call on, each reset solves the lines whose course or car has changed. They
        go round the scene's boxes, spheres, capsules and cones. A line that an npz holds for this
        car and road is copied instead.
        """
        if self._lines is None:
            self._lines = CarLines(self.course.generator, self.vehicle._table.array, self.scene)
            self._plan_lines_ahead()
            if self._lines.stored and not self._lines.from_file.numpy().any():
                warn_caller(
                    "the file's racing lines fit none of these envs, so resets solve their own. "
                    "A stored line needs the car that it was made for, with no randomize that "
                    "changes its limits, on a road with no bank, obstacles or cones",
                    UserWarning,
                )
        return self._lines.solver.result

    def lines_from_file(self) -> wp.array[int]:
        """1 for each env whose :meth:`racing_line` is the one in its npz file, and else 0."""
        self.racing_line()
        assert self._lines is not None
        return self._lines.from_file

    def _build(
        self,
        rooms: Sequence[Room],
        vehicle: Any,
        randomize: Ranges | None,
        dt: float | None,
        parts: Any,
        scenery: Any,
    ) -> dict[str, Block]:
        track = self.course.result
        parts = [Cones(), Paving()] if parts is None and self._seeks_landmarks else parts
        scenery = [Ground()] if scenery is None else scenery
        self.scene = build_scene(track, parts, scenery=scenery)
        self.vehicle = car = Car(
            self.num_rows,
            vehicle,
            dt=_STEP * math.sqrt(self.scale) if dt is None else dt,
            seed=self._seeding.agent_seeds,
            randomize=randomize,
            track=track,
            scene=self._scene_for_agents(CarRace.body),
        )
        for parameters in self._types or [car.parameters]:
            check_car(parameters, randomize, rooms)
        if self.num_agents > 1:
            slimmest = min(self._types or [car.parameters], key=lambda each: each.width)
            warn_of_single_file(slimmest, randomize, rooms)
        self._episodes.dt = car.dt
        roads, state = car._roads, on_device(CarState, car.state)
        truth = wp.zeros((self.num_rows, sum(_BLOCKS.values())), float, self.device)
        cars, poses = car._table.array, on_device(SpawnPoses, self._poses)
        start = self._seeding.agent_seeds, self._episodes, car._surroundings, cars
        self._spawn = self._job(start_cars, None, *start, roads, poses)
        self._settle = self._job(_settle, None, roads, state, cars, self._episodes)
        self._judge = self._job(_judge, roads, state, self._episodes)
        self._describe = self._job(_describe, None, roads, state, cars, truth)
        blocks = blocks_in(truth, _BLOCKS)
        if "raceline" in self._wanted:
            ahead: wp.array2d[float] = wp.zeros((self.num_rows, LINE_VALUES), float, self.device)
            line = self.racing_line()
            centres = roads_of(line, line.layout, HasCenterline, agents=self.num_agents)
            paths = centres, on_device(RacingLine, line)
            self._describe_line = self._job(describe_lines, None, roads, *paths, state, cars, ahead)
            blocks["raceline"] = Block(ahead, 0, LINE_VALUES)
        return blocks

    def _new_race(self, rules: RaceRules, nearest: int) -> CarRace:
        start = self._seeding.agent_seeds, on_device(SpawnPoses, self._poses)
        return CarRace(self.vehicle, self._episodes, rules, nearest, *start)

    def _new_racer(self, pace: float, rivals: Rivals) -> CarRacer:
        self.racing_line()
        assert self._lines is not None
        return CarRacer(self.vehicle, pace, self._lines, rivals)

    def _update_lines(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if self._lines is not None:
            self._lines.update(ctx, mask, self._ahead.lines if self._ahead else None)

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        car = self.vehicle.parameters
        ranging = {
            "mount": Mount((0.0, 0.0, max(car.mass_height, 0.1 * car.width))),
            "max_range": 30.0 * self.scale,
        }
        defaults: dict[str, dict[str, Any]] = {
            "lidar": ranging | {"rays": 64, "noise": 0.01 * self.scale},
            "probes": ranging,
            "landmarks": {
                "mount": Mount((0.0, 0.0, 0.8 * car.width)),
                "max_range": 20.0 * self.scale,
                "noise": 0.01 * self.scale,
            },
            "camera": {
                "mount": Mount((0.2 * car.length, 0, 0.8 * car.width)),
                "tile": 2 * car.length,
            },
            "pixels": {"depth_scale": 4 * car.length},
        }
        return defaults.get(name, {})
