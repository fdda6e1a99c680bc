"""What the environments share: their arguments, and the order of a step and of a reset."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_flag
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs.held import changed, watched
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.shared.utility import check_positive, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.sim.bodies.bodies import Models
from track_gen._src.sim.body import HasPose, Mask, SpawnPoints, write_points
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.scenarios.scenario import (
    Scenario,
    checked_scenario,
    with_defaults,
)
from track_gen._src.sim.tasks.ahead import Ahead, Depth, checked_depth, suitable_depth
from track_gen._src.sim.tasks.assembly import Assembly
from track_gen._src.sim.tasks.choice import Chosen
from track_gen._src.sim.tasks.curriculum.curriculum import AdaptiveCurriculum, CurriculumOptions
from track_gen._src.sim.tasks.episodes import (
    Limit,
    Task,
    Transition,
    limit_code,
    write_task,
)
from track_gen._src.sim.tasks.fitting import rooms_of
from track_gen._src.sim.tasks.lending import borrows_geoms
from track_gen._src.sim.tasks.race.entry import RACE_BLOCKS, Pace, Rules, checked_entry
from track_gen._src.sim.tasks.readouts import V
from track_gen._src.sim.tasks.seeding import Seeds, origins_of
from track_gen._src.sim.tasks.sensor_options import Options, choose, with_usual
from track_gen._src.sim.tasks.sources import Courses, producer_of, specimens_of
from track_gen._src.sim.tasks.state.recipe import kept
from track_gen._src.sim.vehicles.parameters import Ranges

Pilot = TypeVar("Pilot", bound=Autopilot)


class RaceEnv(Assembly[V]):
    """A vehicle, or several, on a course in each env. It is built ready for a :meth:`step`.

    :meth:`step` and :meth:`reset` allocate nothing, never wait, and can be recorded in one graph.

    Args:
        courses: A preset's name, a settings file, track files or folders, `Settings`, a config,
            or a batch. Files and batches are a pool, from which envs are dealt their courses.
        num_envs, device: By default those of `courses`.
        vehicle: Its parameters, as the vehicle's class takes them. By default the model that
            suits the courses' size, scaled down if even the small one is too large. A dict changes
            that one, unless it names another under ``"model"``.
        vehicle_types: Instead of `vehicle`, a list of them. Each reset draws one for each agent.
        bodies: What cameras see of the vehicles: a model or its file, one for each type, True for
            the built-in ones, or False for plain hulls. By default the built-in ones, if needed.
        num_agents: How many race on each course. Whatever is a vehicle's, from the actions to the
            rewards, then has a row for each, at ``env * num_agents + agent``.
        opponents: How many more agents the environment drives itself, at paces from 0.6 to 0.9.
            Or a list with each one's pace, or ``(low, high)`` to draw it from at each reset.
        race: A :class:`RaceRules`, or a dict of changes to it.
        nearest_rivals: How many of them the block ``"rivals"`` describes. By default up to three.
        randomize: Vehicle parameters to draw for each episode, as ``{name: (low, high)}``.
        task: A :class:`Task`, or a dict of changes to it.
        scenario: A :class:`Scenario`, which adds entities, rewards and endings of its own.
        observe: The names of the observation's blocks, by default the usual ones and the sensors',
            and of any `images` to stack in `pixels`.
        lidar, probes, imu, camera, landmarks: The sensor's arguments, or True for its defaults.
        cameras: More of them, as ``{name: arguments}``. Their images are ``f"{name}_{channel}"``.
        pixels: How the observed images are stacked: the frames of `history`, and the `depth_scale`
            in metres. Without `observe`, this stacks all the cameras' images.
        parts, scenery: The scene, as :func:`~track_gen.scene.build_scene` takes it. The default
            scenery is level ground.
        new_courses: Whether an env that has taken a step gets another course at its next reset.
        courses_ahead: How many of each env's next courses to make in bulk, with their scenes and
            racing lines, so that a GPU seldom waits for a reset. The results are the same for any
            number. ``"auto"`` is 0 on the CPU, and usually 2 to 8 on a GPU.
        curriculum: True to replay and vary the courses with the most left to learn, or a dict with
            the shares of `fresh` and `varied` courses and the `size` of its memory.
        max_steps: Where an episode is truncated, or None. ``"auto"`` leaves time for a slow lap
            of each env's own course, or for the task's laps, and is at least 2,000.
        dt: The time that a step takes.
        seed: Of the episodes and the new courses. By default that of the settings.

    Attributes:
        course: The `Course`, whose `result` is the live batch.
        settings: What generates it, or None for a pool.
        curriculum: The :class:`AdaptiveCurriculum`, or None.
        race: The :class:`Race`, or None with one agent.
        vehicle_types: The :class:`VehicleTypes`, or None.
        bodies: The :class:`VehicleBodies`, or None.
        opponents: The :class:`Opponents`, or None.
        num_agents, num_learners: How many are in each race, and how many of them, from the first
            on, are no opponents.
        num_rows: ``num_envs * num_agents``.
        result: What each step overwrites.
    """

    _assignable = ("new_courses",)
    _awake: wp.array[int] | None = None

    @borrows_geoms
    def __init__(
        self,
        courses: Courses | None = None,
        num_envs: int | None = None,
        *,
        vehicle: Any = None,
        vehicle_types: Sequence[Any] | None = None,
        bodies: Models | bool = None,
        num_agents: int = 1,
        opponents: int | list[Pace] = 0,
        race: Rules = None,
        nearest_rivals: int | None = None,
        randomize: Ranges | None = None,
        task: Task | Mapping[str, Any] | None = None,
        scenario: Scenario | None = None,
        observe: Iterable[str] | str | None = None,
        lidar: Options = None,
        probes: Options = None,
        imu: Options = None,
        camera: Options = None,
        cameras: Mapping[str, Options] | None = None,
        pixels: Options = None,
        landmarks: Options = None,
        parts: Iterable[Geom] | None = None,
        scenery: Iterable[Geom] | None = None,
        new_courses: bool = True,
        courses_ahead: Depth = "auto",
        curriculum: CurriculumOptions = False,
        max_steps: Limit = "auto",
        dt: float | None = None,
        seed: int | None = None,
        device: wp.Device | str | None = None,
    ) -> None:
        self._task = self._usual_task()
        task, _ = self._checked_task(task), limit_code(max_steps)
        if not isinstance(new_courses, bool):
            raise TypeError(f"new_courses must be True or False; got {new_courses!r:.60}")
        if (adapts := curriculum is not False and curriculum is not None) and not new_courses:
            raise ValueError("curriculum needs new_courses=True, as it chooses the next course")
        if (depth := checked_depth(courses_ahead)) not in ("auto", 0) and not new_courses:
            raise ValueError(
                f"courses_ahead must be 0 or 'auto' with new_courses=False; got {depth}"
            )
        self.scenario = scenario = checked_scenario(scenario)
        entry = checked_entry(num_agents, opponents, race, nearest_rivals)
        given: dict[str, Any] = {"lidar": lidar, "probes": probes, "imu": imu, "camera": camera}
        given |= {"cameras": cameras, "pixels": pixels, "landmarks": landmarks}
        own_blocks = (*self._usual_blocks, *(RACE_BLOCKS if entry.agents > 1 else ()))
        usual, asked = with_defaults(scenario, own_blocks, dt=dt, max_steps=max_steps, **given)
        dt, max_steps = asked.pop("dt"), asked.pop("max_steps")
        staged = [*scenario.blocks, *scenario.privileged_blocks] if scenario else []
        self._wanted, sensors = choose(observe, usual, staged, **asked)
        self._randomize, self._seeks_landmarks = randomize, "landmarks" in sensors
        self._recipe = kept(
            {
                **{name: False for name in given if given[name] is False and scenario},
                "vehicle": vehicle,
                "randomize": randomize,
                "dt": dt,
                "observe": self._wanted,
                **sensors,
                "parts": parts,
                "scenery": scenery,
                "curriculum": curriculum,
                "courses_ahead": depth,
                "scenario": scenario,
                "vehicle_types": vehicle_types,
                "bodies": bodies,
                **entry.arguments(),
            }
        )

        source = self._usual_courses if courses is None else courses
        producer, self.settings = producer_of(source, self._kind, num_envs, device)
        super().__init__(producer.layout.num_envs, producer.layout.device)
        self.course, self.new_courses = Course(producer), new_courses
        self._make_rows(entry)
        self.task, self.max_steps = task, max_steps
        self._sow(seed)

        rooms = rooms_of(specimens_of(producer, self.settings)) or rooms_of(producer.result)
        vehicle = self._suited(vehicle, vehicle_types, rooms)
        truth = self._build(rooms, vehicle, randomize, dt, parts, scenery)
        truth |= self._enter_vehicles(entry)
        sensors = with_usual(sensors, self._sensor_defaults, entry.learners)
        truth |= self._set_stage(sensors, truth)
        self.opponents = self._new_opponents(entry) if entry.opponents else None
        self._mount_sensors(sensors, truth)
        taught = producer, self._seeding, self._episodes
        self.curriculum = AdaptiveCurriculum(curriculum, *taught) if adapts else None
        self._design = self._design_with(sensors, self.curriculum and self.curriculum._options)

        self.reset()
        if self._episodes.current.numpy()["blocked"].all():
            names = [geom.name for geom in self.scene.geoms]
            if self.race:
                raise ValueError(
                    f"num_agents and opponents make a grid of {self.num_agents}, which has no room "
                    f"to start. It must be shorter than the course, and clear of {names}"
                )
            raise ValueError(f"parts and scenery leave the vehicle no room to start: {names}")
        if spares := self._usual_depth() if depth == "auto" else depth:
            self._ahead = Ahead(self, spares, frugal=depth == "auto")

    @property
    def courses_ahead(self) -> int:
        """How many of each env's next courses are made in advance."""
        return self._ahead.spares.depth if self._ahead else 0

    @property
    def task(self) -> Task:
        """Assign a task, a dict of changes to this one, or to one of its fields. That counts from
        the next step, in a recorded graph too."""
        return self._task

    @task.setter
    def task(self, given: Task | Mapping[str, Any] | None) -> None:
        task = self._checked_task(given)
        publish = functools.partial(write_task, self._episodes.task)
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
        self._episodes.max_steps.fill_(limit_code(given))

    def step(
        self, actions: Any = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Transition:
        """Advance every env on `actions`, as the vehicle's ``step`` takes them. It resets none.

        With `opponents`, give a row for each learner. If there is one for each agent, those of the
        opponents are replaced.
        """
        ctx = self._context(stream, ctx, actions)
        actions = self._stage._begin_step(ctx, actions)
        if self.opponents:
            self.opponents._act(ctx, actions)
        self.vehicle.step(None if self.opponents else actions, ctx=ctx)
        self._stage._end_step(ctx)
        self._judge(ctx)
        if self._add_verdict:
            self._add_verdict(ctx)
        if self.race:
            self.race._after_step(ctx)
        if self.curriculum:
            self.curriculum._after_step(ctx)
        if self._latency:
            self._latency.before_step(ctx)
        self._sensors.after_step(ctx, self._awake)
        self._gather(ctx, None)
        if self._latency:
            self._latency.after_step(ctx)
        self._sensors.push_frames(ctx, self._awake)
        return self.result

    def reset(
        self,
        mask: Mask = None,
        *,
        seed: Seeds | None = None,
        courses: Chosen = None,
        spawn_points: HasPose | SpawnPoints | None = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
    ) -> wp.array2d[float]:
        """Begin an episode in all envs, or those in `mask`, and return :meth:`observe`.

        Args:
            mask: With several agents it may have a row for each, and any of them selects its env.
            seed: Start those envs over: the same seed gives the same episodes, and with
                `new_courses` the same courses. In a list, each env has a seed of its own, as if it
                were a batch of one, or None to go on without.
            courses: Where to go: an id as in :meth:`course_ids`, or a file's name or path. Give
                one for all, or one for each env or each selected env; -1 leaves the choice open.
                An int32 ``wp.array`` with an id for each env can be recorded in a graph.
            spawn_points: Poses as :meth:`spawn_points` or a sampler gives them, or an array of
                positions: start there, on the present or chosen courses.
        """
        ctx = self._context(stream, ctx, mask, courses)
        choice, on_host = self._seeding.choice, not isinstance(courses, wp.array | None)
        if seed is not None or spawn_points is not None or on_host:
            refuse_capture(self.device, "a reset with a seed, spawn_points or courses on the host")
        origins = None if seed is None else origins_of(seed, self.num_envs)
        renew = check_flag("new_courses", self.new_courses) and spawn_points is None
        with ctx.scope():
            if on_host:
                ids = choice.from_host(courses, self._masks.on_host(mask))
                courses = wp.array(ids, dtype=int, device=self.device)
            if spawn_points is not None:
                write_points(self._poses, spawn_points, self._rows_of(self._masks.on_host(mask)))
            if origins is not None:
                self._seeding.reseed(origins, self._masks.on_host(mask), renew)
                if self.curriculum:
                    self.curriculum._reseeded(origins, self._masks.on_host(mask), renew)
        selection = self._masks(mask, ctx)
        if courses is not None:
            choice.ask(ctx, selection, courses)
        if self.curriculum:
            self.curriculum._before_renewal(ctx, selection, renew)
        self._seeding.begin(ctx, selection, renew)
        if renewing := self.new_courses or courses is not None:
            self._seeding.renew(ctx)
        if self.curriculum:
            self.curriculum._after_renewal(ctx)
        starting, rows = self._seeding.starting, self._seeding.starting_agents
        if renewing:
            self._show_new_courses(ctx, starting)
        self._stage._begin_reset(ctx, rows)
        if self.vehicle_types:
            run_masked(self.vehicle_types._draw, ctx, rows)
        if self.opponents:
            run_masked(self.opponents._draw, ctx, rows)
        if spawn_points is None:
            run_masked(self.vehicle._table.draw, ctx, rows)  # the start must fit the body
            run_masked(self.race._grid if self.race else self._spawn, ctx, starting)
        self.vehicle.reset(rows, spawn_points=self._poses, ctx=ctx)
        run_masked(self._settle, ctx, rows)
        if self.race:
            self.race._after_reset(ctx, starting, rows)
        self._stage._end_reset(ctx, rows)
        self._sensors.after_reset(ctx, rows)
        self._update_lines(ctx, starting)
        self._gather(ctx, rows)
        if self._latency:
            self._latency.after_reset(ctx, rows)
        self._sensors.refill_frames(ctx, rows)
        if on_host:
            choice.check_granted(ctx, ids)
        return self.observe()

    def _usual_depth(self) -> int:
        return suitable_depth(self)

    def _informed(self, pilot: Pilot) -> Pilot:
        if self.opponents:
            self.opponents._inform(pilot)
        return pilot

    def _field_at(self, pace: float | Sequence[float]) -> tuple[float, Rivals]:
        """The arguments of `_new_racer`, for one pace or one for each agent."""
        assert self.race is not None
        if np.ndim(pace) == 0:
            return check_positive("pace", pace), self.race._rivals(np.ones(self.num_agents), 0)
        if np.shape(pace) != (self.num_agents,):
            raise ValueError(
                f"pace must be one number, or {self.num_agents}, one for each agent; "
                f"got {pace!r:.60}"
            )
        paces = [check_positive(f"pace[{k}]", own) for k, own in enumerate(np.ravel(pace).tolist())]
        return 1.0, self.race._rivals(np.array(paces), 0)

    def _rows_of(self, envs: NDArray[np.intp]) -> NDArray[np.intp]:
        return np.arange(self.num_rows).reshape(self.num_envs, -1)[envs].ravel()

    def _park(self, envs: NDArray[np.intp]) -> None:
        """End these envs for good, so that a step spends next to nothing on them.

        They lose their courses, and neither move nor sense.
        """
        valid = self.course.result.valid
        self._awake = self.race.standings.racing if self.race else valid
        for array, ended in ((valid, envs), (self._awake, self._rows_of(envs))):
            awake = array.numpy().copy()
            awake[ended] = 0
            array.assign(awake)
        for stage in () if self.race else self.vehicle._stages:
            stage.set_arg(0, self._awake)

    def _checked_task(self, given: Task | Mapping[str, Any] | None) -> Task:
        changes = dataclasses.asdict(given) if isinstance(given, Task) else given
        return changed("task", self._usual_task() if given is None else self._task, changes)

    def _gather(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._describe_line is not None:
            run_masked(self._describe_line, ctx, mask)
        run_masked(self._describe, ctx, mask)
        self._observation.gather(ctx, mask)
