"""Drives every course to its end, a heat at a time."""

import functools
import math
import time
import zlib
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.policy.clipping import ActionTallies
from track_gen._src.policy.heats import Entrant, Heat, arguments_for, heats_of, in_words
from track_gen._src.policy.line_times import line_times
from track_gen._src.policy.outcomes import Outcome, Trace
from track_gen._src.policy.races import Opponents, RaceResult, field_for
from track_gen._src.policy.stewards import CarSteward, DroneSteward
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.study.parallel import map_chunks

_HEAT, _HEAT_ON_A_CLUSTER = 1024, 128
_REPORT_SECONDS = 0.05
_TIME_TO_SPARE = 2  # times the env's automatic limit: a slow policy is not a failing one

Envs = NDArray[np.intp]


@dataclass(frozen=True)
class Rules:
    """What all the heats of an evaluation share."""

    policy: Entrant
    laps: int = 1
    line: bool = True
    trace: bool = False
    observe_every: int = 0
    """0 keeps no observations."""
    seed: int = 0
    time_limit: float | None = None
    device: str = "cpu"
    opponents: Opponents | None = None


class _Log:
    """Rows of the envs that are still running, sorted by env at the end."""

    def __init__(self) -> None:
        self._envs: list[Envs] = []
        self._rows: list[NDArray[np.float32]] = []

    def add(self, envs: Envs, *columns: NDArray[Any]) -> None:
        self._envs.append(envs)
        self._rows.append(np.column_stack([column[envs] for column in columns]).astype(np.float32))

    def by_env(self, count: int) -> list[NDArray[np.float32] | None]:
        if not self._envs:
            return [None] * count
        envs = np.concatenate(self._envs)
        rows = np.concatenate(self._rows)[np.argsort(envs, kind="stable")]
        return [*np.split(rows, np.cumsum(np.bincount(envs, minlength=count))[:-1])]


def run_all(
    rules: Rules,
    courses: Sequence[AnyCourse],
    scheduler: Any,
    report: Callable[[int, int], object],
) -> tuple[list[Outcome], dict[str, slice]]:
    """An outcome for each course, and the observation's layout."""
    heats = heats_of(rules.policy, courses, _HEAT if scheduler is None else _HEAT_ON_A_CLUSTER)
    outcomes = [Outcome(course, "no_room" if course.valid else "invalid") for course in courses]
    done, layout = len(courses) - sum(len(heat.places) for heat in heats), dict[str, slice]()

    def report_part(ended: int) -> None:
        report(done + ended, len(courses))

    report_part(0)
    work = functools.partial(_run_heat, rules, report_part if scheduler is None else None)
    with closing(map_chunks(work, heats, scheduler=scheduler)) as results:
        for index, (found, columns) in results:
            for place, outcome in zip(heats[index].places, found, strict=True):
                outcomes[place] = replace(outcome, course=courses[place])
            done, layout = done + len(found), columns
            report_part(0)
    return outcomes, layout


def _run_heat(
    rules: Rules, report: Callable[[int], object] | None, heat: Heat
) -> tuple[list[Outcome], dict[str, slice]]:
    """The outcomes, and the observation's layout. `report` gets the number that have ended."""
    run = _Run(rules, heat)
    reported = time.monotonic()
    while len(run.running):
        run.step()
        if report and time.monotonic() - reported > _REPORT_SECONDS:
            report(len(heat.courses) - len(run.running))
            reported = time.monotonic()
    return run.outcomes(), dict(run.env.observation_layout)


class _Run:
    """Its arrays, and every `e`, are by the env's rows. The policy has the first of each race."""

    def __init__(self, rules: Rules, heat: Heat) -> None:
        self._rules, self._heat, count = rules, heat, len(heat.courses)
        self.env = env = rules.policy.make_env(
            batch_of(heat.courses, rules.device),
            seed=[rules.seed] * count,  # each env is seeded as if it were alone
            **arguments_for(rules.policy, heat, rules.laps),
            **field_for(rules.policy.env, rules.opponents),
        )
        self._courses = courses = [c for c in heat.courses for _ in range(env.num_agents)]
        if varied := [camera for camera in env.cameras.values() if camera.renderer.randomize]:
            marks = [zlib.crc32(c.points.astype(np.float32).tobytes()) >> 1 for c in courses]
            for camera in varied:  # each course has its own look, wherever it stands in a batch
                camera._look_marks.assign(np.array(marks, np.int32))
            env.reset(seed=[rules.seed] * count)
        self._loops = np.array([not isinstance(c, Road) or c.closed for c in courses])
        self._laps = np.where(self._loops, rules.laps, 1)
        self._drive = rules.policy.driver(env)
        self._lines = line_times(env, rules.laps == 1) if rules.line else np.full(count, np.nan)
        self._lines = self._lines.repeat(env.num_agents)
        self._steward = (
            CarSteward(env, courses) if isinstance(env, CarEnv) else DroneSteward(env, courses)
        )
        self._limits = env.step_limits().numpy() * float(_TIME_TO_SPARE)
        if rules.time_limit is not None:
            self._limits[:] = math.ceil(round(rules.time_limit / env.dt, 6))
        env.max_steps = None
        self._covered = self._steward.covered()
        self._furthest, self._marks = self._covered.copy(), self._covered.copy()
        self._marked_at, self._steps = np.zeros(env.num_rows), 0
        self._ended: dict[int, Outcome] = {}
        self._traces, self._observations = _Log(), _Log()
        self._asked = ActionTallies(env.num_rows, env.vehicle.action_names)
        self.running: Envs = np.arange(count) * env.num_agents
        self._keep_trace()

    def step(self) -> None:
        env, running, every = self.env, self.running, self._rules.observe_every
        if every and self._steps % every == 0:
            self._observations.add(running, env.observe().numpy())
        before = env.vehicle.state.velocity.numpy().copy()
        actions = self._drive(running)
        self._asked.add(actions if isinstance(actions, np.ndarray) else actions.numpy())
        result = env.step(actions)
        self._steps += 1
        self._covered = covered = self._steward.covered()
        self._keep_trace()
        self._furthest = np.maximum(self._furthest, covered)
        gained = covered >= self._marks + self._steward.stride
        self._marks[gained], self._marked_at[gained] = covered[gained], self._steps
        self._marked_at = self._steward.excused(self._marked_at)
        done = result.done.numpy() != 0
        turned = self._steward.turned_back(self._furthest - covered)
        stalled = (self._steps - self._marked_at) * env.dt >= self._steward.patience
        over = (done | turned | stalled | (self._steps >= self._limits))[running]
        if not over.any():
            return
        for e in running[over].tolist():
            if done[e]:
                ending = self._verdict(e)
            elif turned[e]:
                ending = "wrong_way"
            else:
                ending = self._steward.stall(e) if stalled[e] else "timeout"
            self._ended[e] = self._outcome(e, ending, math.hypot(*before[e]))
        self.running = running[~over]
        env._park(running[over] // env.num_agents)

    def outcomes(self) -> list[Outcome]:
        count = self.env.num_rows
        logs = zip(self._traces.by_env(count), self._observations.by_env(count), strict=True)
        return [
            replace(self._ended[e], trace=self._trace(rows), observations=seen)
            for e, (rows, seen) in enumerate(logs)
            if e in self._ended
        ]

    def _verdict(self, e: int) -> str:
        env = self.env
        if env.result.truncated.numpy()[e]:
            return "no_room"
        lapped = env._episodes.current.numpy()["crossings"][e] > self._laps[e]
        crashed = env.result.crashed.numpy()[e] and (env.task.end_on_contact or not lapped)
        return self._steward.crash(e) if crashed else "finished"

    def _outcome(self, e: int, ending: str, speed: float) -> Outcome:
        env, finished = self.env, ending == "finished"
        covered, length = float(self._covered[e]), float(self._steward.lengths[e])
        x, y, z = env.vehicle.state.position.numpy()[e].tolist()
        return Outcome(
            self._courses[e],
            ending,
            lap_time=float(env.result.lap_time.numpy()[e]) if finished else None,
            line_time=None if np.isnan(self._lines[e]) else float(self._lines[e]),
            time=round(self._steps * env.dt, 9),
            position=(x, y, z),
            distance=length if finished else float(self._along()[e]),
            progress=1.0 if finished else min(max(covered / length / int(self._laps[e]), 0.0), 1.0),
            speed=speed,
            gate=self._steward.gate(e),
            vehicle=in_words(self._heat.vehicle),
            race=None if ending == "no_room" else RaceResult._of(env, e, finished),
            _asked=self._asked.of(e, self._steps),
        )

    def _along(self) -> NDArray[np.float64]:
        """From the start line, within a lap."""
        covered, lengths = self._covered, self._steward.lengths
        return np.where(self._loops, covered % lengths, np.clip(covered, 0, lengths))

    def _keep_trace(self) -> None:
        if self._rules.trace:
            vehicle = self.env.vehicle
            self._traces.add(
                self.running,
                vehicle.state.position.numpy(),
                vehicle.state.orientation.numpy(),
                np.linalg.norm(vehicle.state.velocity.numpy(), axis=1),
                self._along(),
                vehicle.actions.numpy().clip(-1, 1),
                *self._rivals(),
            )

    def _rivals(self) -> list[NDArray[Any]]:
        """For each opponent, its pose in the row of the policy."""
        if (race := self.env.race) is None:
            return []
        state = self.env.vehicle.state
        poses = np.hstack([state.position.numpy(), state.orientation.numpy()])
        poses[race.standings.present.numpy() == 0, :3] = np.nan
        return [poses[agent:] for agent in range(1, self.env.num_agents)]

    def _trace(self, rows: NDArray[np.float32] | None) -> Trace | None:
        if rows is None:
            return None
        times = (np.arange(len(rows)) * self.env.dt).astype(np.float32)
        end = 9 + self.env.vehicle.action_dim
        columns = rows[:, :3], rows[:, 3:7], rows[:, 7], rows[:, 8], rows[:, 9:end]
        rivals = rows[:, end:].reshape(len(rows), -1, 7) if self.env.race else None
        return Trace(times, *columns, self._steward.half_extents, rivals)
