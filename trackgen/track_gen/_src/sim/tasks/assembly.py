"""The stages in which an environment is put together, in the order in which they run."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import unknown_name
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import allocate
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.agents import AgentBodies, SharedScene
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.scenarios.scenario import Scenario, design_of_scenario, set_up
from track_gen._src.sim.scenarios.stage import Stage
from track_gen._src.sim.sensors.latency import Latency
from track_gen._src.sim.sensors.pixels import PLANES
from track_gen._src.sim.tasks.episodes import Transition, episodes_for, list_limits
from track_gen._src.sim.tasks.fitting import Room, chosen_fit, common_fit, fitted
from track_gen._src.sim.tasks.hooks import Hooks
from track_gen._src.sim.tasks.observations import Block, Observation
from track_gen._src.sim.tasks.onboard import OnboardSensors
from track_gen._src.sim.tasks.race.entry import RACE_BLOCKS, Entry
from track_gen._src.sim.tasks.race.masks import RaceMasks
from track_gen._src.sim.tasks.race.opponents import Opponents
from track_gen._src.sim.tasks.readouts import V
from track_gen._src.sim.tasks.seeding import Seeding, origins_of
from track_gen._src.sim.tasks.sensor_options import SENSOR_BLOCKS, Sensors, in_full, is_image
from track_gen._src.sim.tasks.sources import CoursePool
from track_gen._src.sim.tasks.state.design import as_json
from track_gen._src.sim.tasks.state.recipe import kept
from track_gen._src.sim.tasks.vehicle_types import VehicleTypes, checked_types, roomiest
from track_gen._src.sim.tasks.verdict import add_verdict
from track_gen._src.sim.vehicles.parameters import Ranges

Blocks = dict[str, Block]


class Assembly(Hooks[V]):
    """The part of `RaceEnv` that builds it. The stages return the ground truth that they add."""

    scenario: Scenario | None
    new_courses: bool
    scale: float
    """The vehicle's size, where it was scaled to fit the courses, and otherwise 1."""
    _types: list[Any]
    _wanted: list[str]
    """The blocks and the images that are observed."""
    _randomize: Ranges | None
    _add_verdict: Job | None = None

    def _make_rows(self, entry: Entry) -> None:
        self.num_agents, self.num_learners = entry.agents, entry.learners
        self.num_rows = rows = self.num_envs * entry.agents
        if entry.agents > 1:
            self._masks = RaceMasks(self.num_envs, entry.agents, self.device)
        self.result = allocate(Transition, rows, 1, self.device)
        self._poses = allocate(SpawnPoses, rows, 1, self.device)
        self._episodes = episodes_for(self.result)
        self._episodes.opponents = len(entry.opponents)

    def _sow(self, seed: int | None) -> None:
        count, producer = self.num_envs, self.course.generator
        self._seeding = Seeding(self.course, self._episodes.current)
        own_seed = self.settings.seed if self.settings else 0
        origins = origins_of(own_seed if seed is None else seed, count)
        # Envs that keep a pool's courses for good are dealt them in order, if that uses them all.
        keeps_pool = isinstance(producer, CoursePool) and not self.new_courses
        in_order = keeps_pool and count >= producer.size
        self._seeding.reseed(origins, np.arange(count), seed is not None and not in_order)

    def _suited(self, vehicle: Any, types: Any, rooms: Sequence[Room]) -> Any:
        """What to build the vehicles as. This settles `scale`, and the parameters of the types."""
        usual = functools.partial(common_fit, rooms, self._fit_for)
        self._types = checked_types(types, vehicle, self._models, self._randomize, usual)
        fit = chosen_fit(types[0] if self._types else vehicle, rooms, self._fit_for)
        self.scale = fit.scale if fit else 1.0
        if self._types:
            return roomiest(self._types)
        return fitted(vehicle, fit, self._models, self._randomize)

    def _enter_vehicles(self, entry: Entry) -> Blocks:
        """Their race, their types, and their limits and parameters in each episode."""
        self.race = race = self._new_race(entry.rules, entry.nearest) if entry.agents > 1 else None
        types = self.vehicle, self._types, entry.agents, self._seeding.agent_seeds
        self.vehicle_types = VehicleTypes(*types) if self._types else None
        self._limits = wp.zeros(self.num_rows, int, self.device)
        self._list_limits = self._job(list_limits, self._episodes, self._limits)
        truth = dict(race._blocks) if race else {}
        if self.vehicle_types:
            truth["vehicle_type"] = self.vehicle_types._block
        for name in self._randomize or ():
            truth[name] = Block(*self.vehicle._table.column(name), 1)
        return truth

    def _set_stage(self, sensors: Sensors, truth: Blocks) -> Blocks:
        self._stage = stage = Stage(self, sensors, self._seeding.agent_seeds)
        for each in (*self._own_scenarios(), *([self.scenario] if self.scenario else [])):
            set_up(each, stage, [*truth, *SENSOR_BLOCKS])
        stage._close()
        if (now := stage._now) is not None:
            self._add_verdict = self._job(add_verdict, now.reward, now.terminated, self._episodes)
        return {name: Block(values, 0, values.shape[1]) for name, values in stage.blocks.items()}

    def _new_opponents(self, entry: Entry) -> Opponents:
        assert self.race is not None
        pilot = self._new_racer(1.0, self.race._rivals(np.ones(entry.agents), entry.learners))
        return Opponents(self.vehicle, pilot, entry, self._seeding.agent_seeds)

    def _mount_sensors(self, sensors: Sensors, truth: Blocks) -> None:
        """And lay out the observations."""
        seeds, staged = self._seeding.agent_seeds, self._stage._cameras.values()
        self._sensors = onboard = OnboardSensors(
            self.vehicle, sensors, seeds, staged, self._recipe["bodies"]
        )
        self.bodies = onboard.bodies
        if self.bodies and any(self.bodies._models):  # a copy must not need their files
            self._recipe["bodies"] = self.bodies._models
        onboard.shutter = self._stage._shutter
        self.lidar, self.probes, self.imu = onboard.lidar, onboard.probes, onboard.imu
        self.camera, self.landmarks = onboard.cameras.get("camera"), onboard.landmarks
        blocks = truth | onboard.blocks
        images = [name for name in self._wanted if name not in blocks and is_image(name)]
        columns = [name for name in self._wanted if name not in images]
        for name in columns:
            if name in RACE_BLOCKS and name not in blocks:
                raise ValueError(f"observe: {name!r} needs num_agents of at least 2, or opponents")
            if name not in blocks:
                known = [*blocks, *SENSOR_BLOCKS, *onboard.stackable]
                unknown = unknown_name(name, known, "block")
                if not unknown.endswith("?"):
                    unknown += f". The images that can be observed are {', '.join(PLANES)}"
                raise ValueError(f"observe: {unknown}")
        if images:
            onboard.stack(images)
        self._observation = Observation(blocks, columns)
        self._privileged = Observation(truth, truth)
        self._truth = {"truth": truth["state"].source}
        self._truth |= {name: truth[name].source for name in truth.keys() & {"raceline"}}
        self._latency = self._late_sensing()

    def _late_sensing(self) -> Latency | None:
        if not (longest := self.vehicle._table.cap("sensor_latency")):
            return None
        seen: dict[str, Any] = {"values": self.observe()} if self.observation_dim else {}
        feeds = {name: feed for name, feed in self._sensors.feeds.items() if feed.on_board}
        seen |= {name: feed.image for name, feed in feeds.items()}
        rows = {name: feed.camera._rows for name, feed in feeds.items()}
        return Latency(seen, rows, self.vehicle._table.column("sensor_latency"), longest, self.dt)

    def _design_with(self, sensors: Sensors, curriculum: object) -> Any:
        """What a saved state must agree with."""
        return as_json(
            {
                "num_agents": self.num_agents,
                "opponents": self.num_agents - self.num_learners,
                "vehicle": self.vehicle.parameters,
                "vehicle_types": self._types[1:],
                "randomize": self._randomize or {},
                "dt": self.dt,
                **in_full(kept(sensors), self.cameras),
                "observe": self._wanted,
                "scenario": design_of_scenario(self._recipe["scenario"]),
                "scene": [geom.name for geom in self.scene.geoms],
                "curriculum": curriculum,
            }
        )

    def _scene_for_agents(self, body: int) -> WarpScene:
        """The scene with an index for each row."""
        if self.num_agents == 1:
            return self.scene
        return SharedScene(self.scene, AgentBodies(body, self.num_agents))

    def _job(self, kernel: wp.Kernel, *args: object) -> Job:
        return loaded_job(kernel, self.num_rows, args, self.device)
