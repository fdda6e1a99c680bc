"""What can be read from an environment without changing it."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.sim.body import Batched
from track_gen._src.sim.scenarios.stage import Stage
from track_gen._src.sim.sensors.camera import Camera
from track_gen._src.sim.tasks.episodes import Transition
from track_gen._src.sim.tasks.observations import Observation
from track_gen._src.sim.tasks.onboard import OnboardSensors
from track_gen._src.sim.tasks.seeding import Seeding
from track_gen._src.sim.tasks.sights import bare, entries_of
from track_gen._src.sim.vehicles.vehicle import Vehicle

V = TypeVar("V", bound=Vehicle[Any, Any])


class Readouts(Batched, Generic[V]):
    """The part of `RaceEnv` that only reports."""

    vehicle: V
    result: Transition
    camera: Camera | None
    num_agents: int
    num_learners: int
    _sensors: OnboardSensors
    _stage: Stage
    _seeding: Seeding
    _observation: Observation
    _privileged: Observation
    _limits: wp.array[int]
    _list_limits: Job

    @property
    def dt(self) -> float:
        """The seconds that a step takes."""
        return float(self.vehicle.dt)

    @property
    def action_dim(self) -> int:
        """The number of actions that each env takes in a step: none if its scenario steers."""
        return 0 if self._stage._pilot else self.vehicle.action_dim

    @property
    def cameras(self) -> Mapping[str, Camera]:
        """The vehicle's cameras by name. That of ``camera=`` is ``"camera"``."""
        return dict(self._sensors.cameras)

    @property
    def images(self) -> Mapping[str, wp.array3d[Any]]:
        """The live ``[rows, height, width]`` images of the cameras, and any of the scenario's."""
        return {name: feed.image for name, feed in self._sensors.feeds.items()}

    @property
    def pixels(self) -> Mapping[str, wp.array4d[wp.uint8]]:
        """The images that `observe` names, in live ``[rows, channels, height, width]`` bytes.

        They are all under ``"pixels"``, unless they differ in their size or their agents.
        """
        return dict(self._sensors.pixels.stacks) if self._sensors.pixels else {}

    @property
    def pixel_layout(self) -> Mapping[str, Mapping[str, slice]]:
        """For each stack of `pixels`, the channels of each image, with the newest frame last."""
        return dict(self._sensors.pixels.layout) if self._sensors.pixels else {}

    @property
    def entities(self) -> tuple[PosedGeom, ...]:
        """The geoms that the scenario has added to the scene."""
        return tuple(self._stage._entities)

    @property
    def observation_dim(self) -> int:
        """The number of columns that `observe` returns."""
        return self._observation.values.shape[1]

    @property
    def observation_layout(self) -> Mapping[str, slice]:
        """The columns of each block of :meth:`observe`."""
        return self._observation.layout

    @property
    def privileged_layout(self) -> Mapping[str, slice]:
        """The same for :meth:`observe_privileged`."""
        return self._privileged.layout

    @property
    def observation_bounds(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The lowest and the highest value of each column of :meth:`observe`."""
        return self._observation.low.copy(), self._observation.high.copy()

    def course_ids(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array[int]:
        """Overwrite and return which course each env is on.

        That is its index among the files or in the batch, or else the seed from which a generator
        with the same knobs makes it.
        """
        return self._seeding.choice.ids(self._context(stream, ctx))

    def course_files(self) -> list[str] | None:
        """The path of each env's course, or None if the courses are not from files."""
        files = self._seeding.choice.files
        return [files[index] for index in self.course_ids().numpy()] if files else None

    def observe(self) -> wp.array2d[float]:
        """The live ``[num_envs, observation_dim]`` array. Each step and reset senses once."""
        return self._observation.values

    def host_observations(self, rows: ArrayLike | None = None) -> Any:
        """NumPy copies of what the learners or the agents in `rows` see, as Gymnasium gives them.

        That is the rows of :meth:`observe`, or those of a stack of `pixels`. If there are several
        arrays, they are in a dict, where the first is ``"vector"``. Without `pixels`, it has the
        `images` too.
        """
        every = np.arange(self.vehicle.num_envs).reshape(-1, self.num_agents)
        chosen = every[:, : self.num_learners] if rows is None else every.ravel()[np.asarray(rows)]
        entries = entries_of(self._sensors, self.observe(), chosen.ravel())
        return bare({name: entry.read() for name, entry in entries.items()})

    def observe_privileged(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Overwrite and return the ground truth: every block that is no sensor's, and each
        randomized parameter."""
        self._privileged.gather(self._context(stream, ctx), None)
        return self._privileged.values

    def step_limits(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array[int]:
        """Overwrite and return the step at which each env's episode is truncated, or 0."""
        self._list_limits(self._context(stream, ctx))
        return self._limits

    def rewards(self) -> wp.array[float]:
        """The live ``result.reward``."""
        return self.result.reward

    def terminated(self) -> wp.array[int]:
        """The live ``result.terminated``."""
        return self.result.terminated

    def truncated(self) -> wp.array[int]:
        """The live ``result.truncated``."""
        return self.result.truncated

    def spawn_points(self) -> dict[str, NDArray[np.float32]]:
        """Host copies of the poses in which the present episodes began."""
        return self.vehicle.spawn_points()
