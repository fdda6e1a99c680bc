"""What the environments share: episodes, seeds, new courses, and observations."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_count, check_flag
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.knobs.device import struct_of
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.core.structs import filled
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import allocate, on_device
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.parts import CoursePart
from track_gen._src.sim.body import Batched, Mask, SpawnPoints, write_points
from track_gen._src.sim.draws import EPISODE_STREAM
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.settings import changed, values_of, watched
from track_gen._src.sim.tasks.episodes import (
    AUTO_LIMIT,
    MOST_STEPS,
    NO_LIMIT,
    Episode,
    GateTask,
    Ledger,
    Task,
    Transition,
    list_limits,
)
from track_gen._src.sim.tasks.fitting import Room, rooms_of
from track_gen._src.sim.tasks.observations import Block, Observation
from track_gen._src.sim.tasks.rig import SENSOR_BLOCKS, Options, Rig, checked_options
from track_gen._src.sim.tasks.sources import CoursePool, Courses, producer_of, specimens_of
from track_gen._src.sim.vehicles.parameters import Ranges
from track_gen._src.sim.vehicles.vehicle import Vehicle
from track_gen._src.study.settings.seeds import env_seeds, parse_seed

V = TypeVar("V", bound=Vehicle[Any, Any])
Limit = int | Literal["auto"] | None
Seeds = int | Sequence[int | None]
_TRIES_IN_A_RESET, _TRIES_AT_FIRST = 3, 200


@wp.struct
class _Seeds:
    """Each episode's seed follows from its env's, and from how many episodes came before."""

    own: wp.array[int]
    count: wp.array[int]
    episode: wp.array[int]


@wp.kernel(enable_backward=False)
def _begin(
    first: int,
    mask: wp.array[int],
    renew: int,
    seeds: _Seeds,
    valid: wp.array[int],
    episodes: wp.array[Episode],
    chosen: wp.array[int],
    stale: wp.array[int],
) -> None:
    e = first + wp.tid()
    starts = selected(mask, e)
    chosen[e] = wp.where(starts, 1, 0)
    used = renew != 0 and episodes[e].steps > 0 and seeds.count[e] > 0
    stale[e] = wp.where(starts and (valid[e] == 0 or used), 1, 0)
    if starts:
        rng = random_stream(seed_at_epoch(seeds.own[e], seeds.count[e]), EPISODE_STREAM)
        seeds.episode[e] = wp.randi(rng)
        seeds.count[e] = seeds.count[e] + 1
        episodes[e] = Episode()


@wp.kernel(enable_backward=False)
def _keep_invalid(first: int, valid: wp.array[int], stale: wp.array[int]) -> None:
    e = first + wp.tid()
    if valid[e] != 0:
        stale[e] = 0


def _publish(row: wp.array[Any], task: Task) -> None:
    refuse_capture(row.device, "a change of task")
    row.fill_(values_of(GateTask(**dataclasses.asdict(task))))


def _code_of(max_steps: Limit) -> int:
    if isinstance(max_steps, str) and max_steps == "auto":
        return AUTO_LIMIT
    return NO_LIMIT if max_steps is None else min(check_count("max_steps", max_steps), MOST_STEPS)


def _starts_of(seed: Seeds, num_envs: int) -> list[tuple[int, int] | None]:
    """For each env that gets a seed: a batch's seed, and the env's place in that batch."""
    if isinstance(seed, str) or not isinstance(seed, Iterable):
        batch = parse_seed(seed)
        return [(batch, e) for e in range(num_envs)]
    if len(seed) != num_envs:
        raise ValueError(f"seed must be an integer, or {num_envs} of them; got {len(seed)}")
    return [None if own is None else (parse_seed(own), 0) for own in seed]


class RaceEnv(Batched, Generic[V]):
    """A vehicle on a course in each env. It is built ready for its first :meth:`step`.

    :meth:`step` and :meth:`reset` allocate nothing, never wait, and can be recorded in one graph.

    Args:
        courses: A preset's name, a settings file, track files or folders, `Settings`, a config,
            or a batch. Files and batches are a pool, from which envs are dealt their courses.
        num_envs, device: By default those of `courses`.
        vehicle: Its parameters, as the vehicle's class takes them. By default the model that
            suits the courses' size, scaled down if even the small one is too large.
        randomize: Vehicle parameters to draw for each episode, as ``{name: (low, high)}``.
        task: A :class:`Task`, or a dict of changes to it.
        observe: The names of the observation's blocks. By default the usual ones and the sensors'.
        lidar, probes, imu, camera: The sensor's keyword arguments, or True for its defaults.
        parts, scenery: The scene, as :func:`~track_gen.scene.build_scene` takes it. The default
            scenery is level ground.
        new_courses: Whether an env that has taken a step gets another course at its next reset.
        max_steps: Where an episode is truncated, or None. ``"auto"`` leaves time for a slow lap
            of each env's own course, or for the task's laps, and is at least 2,000.
        dt: The time that a step takes.
        seed: Of the episodes and the new courses. By default that of the settings.

    Attributes:
        course: The `Course`, whose `result` is the live batch.
        settings: What generates it, or None for a pool.
        result: What each step overwrites.
    """

    _kind: ClassVar[str]
    _usual_courses: ClassVar[str]
    _usual_blocks: ClassVar[tuple[str, ...]]
    _usual_task: ClassVar[type[Task]]
    _assignable = ("new_courses",)
    vehicle: V
    scene: WarpScene
    scale: float
    """The vehicle's size, where it was scaled to fit the courses, and otherwise 1."""
    _spawn: Job
    _settle: Job
    _judge: Job
    _describe: Job

    def __init__(
        self,
        courses: Courses | None = None,
        num_envs: int | None = None,
        *,
        vehicle: Any = None,
        randomize: Ranges | None = None,
        task: Task | Mapping[str, Any] | None = None,
        observe: Iterable[str] | str | None = None,
        lidar: Options = None,
        probes: Options = None,
        imu: Options = None,
        camera: Options = None,
        parts: Iterable[Geom] | None = None,
        scenery: Iterable[Geom] | None = None,
        new_courses: bool = True,
        max_steps: Limit = "auto",
        dt: float | None = None,
        seed: int | None = None,
        device: wp.Device | str | None = None,
    ) -> None:
        self._task = self._usual_task()
        task, _ = self._checked_task(task), _code_of(max_steps)
        if not isinstance(new_courses, bool):
            raise TypeError(f"new_courses must be True or False; got {new_courses!r:.60}")
        sensors = {"lidar": lidar, "probes": probes, "imu": imu, "camera": camera}
        names, options = self._choose(observe, sensors)
        source = self._usual_courses if courses is None else courses
        producer, self.settings = producer_of(source, self._kind, num_envs, device)
        super().__init__(producer.layout.num_envs, producer.layout.device)
        self.course, self.new_courses = Course(producer), new_courses
        count, valid = self.num_envs, producer.result.valid
        own, episode_count, self._episode_seeds, self._chosen, self._stale = (
            wp.zeros(count, int, self.device) for _ in range(5)
        )
        self._seeds = filled(_Seeds, own=own, count=episode_count, episode=self._episode_seeds)
        self.result = allocate(Transition, count, 1, self.device)
        self._poses = allocate(SpawnPoses, count, 1, self.device)
        self._ledger = filled(
            Ledger,
            episodes=wp.zeros(count, Episode, self.device),
            task=wp.zeros(1, struct_of(GateTask), self.device),
            max_steps=wp.zeros(1, int, self.device),
            out=on_device(Transition, self.result),
        )
        self.task, self.max_steps = task, max_steps
        state = self._seeds, valid, self._ledger.episodes, self._chosen, self._stale
        self._begin = self._job(_begin, None, 0, *state)
        self._keep_invalid = self._job(_keep_invalid, valid, self._stale)
        own_seed = self.settings.seed if self.settings else 0
        starts = _starts_of(own_seed if seed is None else seed, count)
        # Envs that keep a pool's courses for good are dealt them in order, if that uses them all.
        in_order = isinstance(producer, CoursePool) and not new_courses and count >= producer.size
        self._reseed(starts, None, seed is not None and not in_order)

        rooms = rooms_of(specimens_of(producer, self.settings)) or rooms_of(producer.result)
        truth = self._build(rooms, vehicle, randomize, dt, parts, scenery)
        self._limits: wp.array[int] = wp.zeros(count, int, self.device)
        self._list_limits = self._job(list_limits, self._ledger, self._limits)
        for name in randomize or ():
            truth[name] = Block(*self.vehicle._table.column(name), 1)
        options = {name: self._sensor_defaults(name) | given for name, given in options.items()}
        self._rig = rig = Rig(self.vehicle, options, self._episode_seeds)
        self.lidar, self.probes, self.imu, self.camera = rig.lidar, rig.probes, rig.imu, rig.camera
        for name in names:
            if name not in (blocks := truth | rig.blocks):
                raise ValueError(
                    f"observe: {unknown_name(name, [*blocks, *SENSOR_BLOCKS], 'block')}"
                )
        self._observation = Observation(truth | rig.blocks, names)
        self._privileged = Observation(truth, truth)
        self.reset()
        if self._ledger.episodes.numpy()["blocked"].all():
            names = [geom.name for geom in self.scene.geoms]
            raise ValueError(f"parts and scenery leave the vehicle no room to start: {names}")

    @property
    def task(self) -> Task:
        """Assign a task, a dict of changes to this one, or to one of its fields. That counts from
        the next step, in a recorded graph too."""
        return self._task

    @task.setter
    def task(self, given: Task | Mapping[str, Any] | None) -> None:
        task, publish = self._checked_task(given), functools.partial(_publish, self._ledger.task)
        publish(task)
        watched(self._task, None)
        self._task = watched(task, publish)

    @property
    def max_steps(self) -> int | None:
        """The time limit; for ``"auto"``, the longest of the present episodes'. Assigning to it
        counts from the next step."""
        return int(self.step_limits().numpy().max()) or None

    @max_steps.setter
    def max_steps(self, given: Limit) -> None:
        refuse_capture(self.device, "a change of max_steps")
        self._ledger.max_steps.fill_(_code_of(given))

    @property
    def dt(self) -> float:
        return float(self.vehicle.dt)

    @property
    def action_dim(self) -> int:
        return self.vehicle.action_dim

    @property
    def observation_dim(self) -> int:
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

    def step(
        self, actions: Any = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Transition:
        """Advance every env on `actions`, as the vehicle's ``step`` takes them. It resets none."""
        ctx = self._context(stream, ctx)
        self._advance(ctx, actions)
        self._judge(ctx)
        self._rig.after_step(ctx)
        self._gather(ctx, None)
        return self.result

    def reset(
        self,
        mask: Mask = None,
        *,
        seed: Seeds | None = None,
        spawn_points: SpawnPoints | None = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
    ) -> wp.array2d[float]:
        """Begin an episode in all envs, or those in `mask`, and return :meth:`observe`.

        Args:
            seed: Start those envs over: the same seed gives the same episodes, and with
                `new_courses` the same courses. In a list, each env has a seed of its own, as if it
                were a batch of one, or None to go on without.
            spawn_points: From :meth:`spawn_points`: start there, on the present courses.
        """
        ctx = self._context(stream, ctx, mask)
        if seed is not None or spawn_points is not None:
            refuse_capture(self.device, "a reset with a seed or spawn_points")
        starts = None if seed is None else _starts_of(seed, self.num_envs)
        renew = check_flag("new_courses", self.new_courses) and spawn_points is None
        with ctx.scope():
            if spawn_points is not None:
                write_points(self._poses, spawn_points, self._masks.on_host(mask))
            if starts is not None:
                self._reseed(starts, mask, renew)
        self._begin.set_arg(1, int(renew))
        run_masked(self._begin, ctx, self._masks(mask, ctx))
        for _ in range(_TRIES_IN_A_RESET if self.new_courses else 0):
            self._renew(ctx)
        self._prepare(ctx, self._chosen)
        if spawn_points is None:
            run_masked(self.vehicle._table.draw, ctx, self._chosen)  # the start must fit the body
            run_masked(self._spawn, ctx, self._chosen)
        self.vehicle.reset(self._chosen, spawn_points=self._poses, ctx=ctx)
        run_masked(self._settle, ctx, self._chosen)
        self._rig.after_reset(ctx, self._chosen)
        self._gather(ctx, self._chosen)
        return self.observe()

    def observe(self) -> wp.array2d[float]:
        """The live ``[num_envs, observation_dim]`` array. Each step and reset senses once."""
        return self._observation.values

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

    def autopilot(self, pace: float = 1.0) -> Autopilot:
        """A new autopilot for this environment: ``env.step(pilot.act())``."""
        raise NotImplementedError

    def _build(
        self,
        rooms: Sequence[Room],
        vehicle: Any,
        randomize: Ranges | None,
        dt: float | None,
        parts: Any,
        scenery: Any,
    ) -> dict[str, Block]:
        """Make the scene, the vehicle and the jobs, and return the blocks of ground truth."""
        raise NotImplementedError

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        raise NotImplementedError

    def _advance(self, ctx: LaunchContext, actions: Any) -> None:
        self.vehicle.step(actions, ctx=ctx)

    def _prepare(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """Bring the scene up to date for new episodes."""
        for geom in self.scene.geoms if self.new_courses else ():
            if isinstance(geom, CoursePart):
                geom.refresh(ctx=ctx, mask=mask)

    def _checked_task(self, given: Task | Mapping[str, Any] | None) -> Task:
        changes = dataclasses.asdict(given) if isinstance(given, Task) else given
        return changed("task", self._usual_task() if given is None else self._task, changes)

    def _job(self, kernel: wp.Kernel, *args: object) -> Job:
        return loaded_job(kernel, self.num_envs, args, self.device)

    def _gather(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        run_masked(self._describe, ctx, mask)
        self._observation.gather(ctx, mask)

    def _renew(self, ctx: LaunchContext) -> None:
        self.course.regenerate(mask=self._stale, advance=True, stream=ctx.stream, sync=False)
        self._keep_invalid(ctx)

    def _reseed(
        self, starts: Sequence[tuple[int, int] | None], mask: Mask, courses_too: bool
    ) -> None:
        """Leaves the envs in `mask` that have a start with valid courses."""
        given = {e: start for e in self._masks.on_host(mask).tolist() if (start := starts[e])}
        if not given:
            return
        envs, own, count = np.array([*given]), self._seeds.own.numpy(), self._seeds.count.numpy()
        seeds, places = np.array([*given.values()]).T
        for seed in np.unique(seeds).tolist():
            own[envs[seeds == seed]] = env_seeds(seed, places.max() + 1)[places[seeds == seed]]
        count[envs] = 0
        self._seeds.own.assign(own)
        self._seeds.count.assign(count)
        self._stale.assign(np.isin(np.arange(self.num_envs), envs).astype(np.int32))
        if courses_too:
            if isinstance(producer := self.course.generator, CoursePool):
                producer.cut(envs, [*given.values()])
            producer.seeds.set(own[envs], envs)
            self.course.regenerate(mask=self._stale)
        self._keep_invalid(ctx := LaunchContext.for_call(self.device))
        for _ in range(_TRIES_AT_FIRST):
            if not self._stale.numpy().any():
                return
            self._renew(ctx)
        batch = self.course.result
        e = int(np.argmax(self._stale.numpy()))
        why = "; ".join(reason.text for reason in batch.reasons(batch.fail_mask.numpy()[e]))
        raise ValueError(f"courses gave no valid course in {_TRIES_AT_FIRST} tries: {why}")

    def _choose(
        self, observe: Iterable[str] | str | None, sensors: Mapping[str, Options]
    ) -> tuple[list[str], dict[str, dict[str, Any]]]:
        """The blocks to observe, and the options of each sensor that is wanted."""
        checked = {name: checked_options(name, given) for name, given in sensors.items()}
        options = {name: given for name, given in checked.items() if given is not None}
        sensed = [name for name in SENSOR_BLOCKS if name in options]
        if observe is None:
            return [*self._usual_blocks, *sensed], options
        if not isinstance(observe, Iterable):
            raise TypeError(f"observe must be names of blocks; got {observe!r:.60}")
        names = list(dict.fromkeys([observe] if isinstance(observe, str) else observe))
        if not names:
            raise ValueError("observe must name at least one block; got none")
        return names, {name: {} for name in SENSOR_BLOCKS if name in names} | options
