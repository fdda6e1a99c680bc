"""The rules of an episode, its running totals, and what each step reports."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import KnobArray, Values, knob
from track_gen._src.core.knobs.device import struct_of
from track_gen._src.core.knobs.held import WatchedKnobs, values_of
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.structs import filled
from track_gen._src.geometry.road import Place
from track_gen._src.runtime.shared.records import OnDevice, Record, on_device
from track_gen._src.runtime.shared.rows import selected

Limit = int | Literal["auto"] | None
AT_THE_LINE, _ANYWHERE = 0, 1
_LEAST_AUTO_STEPS = 2000
_NO_LIMIT, AUTO_LIMIT = 0, -1
_MOST_STEPS = 2_000_000_000
_SLOWEST_PACE = 0.4  # of the autopilot's: the automatic limit leaves time for that
_LARGEST_REWARD = 1.0e30


@dataclass(kw_only=True)
class Task(WatchedKnobs, title="Task"):
    """Where an episode starts, what it earns, and what ends it."""

    start: str = knob(
        "auto",
        "On the start line, or anywhere. Auto is anywhere on a loop, and the line of an open road.",
        choices=("line", "anywhere", "auto"),
    )
    start_noise: float = knob(
        0.3, "Scatter of the starting pose, as a share of the room.", low=0.0, high=1.0
    )
    progress_reward: float = knob(1.0, "For each metre of progress.")
    lap_reward: float = knob(0.0, "For each lap.")
    crash_penalty: float = knob(10.0, "Taken off in each step with a crash.")
    end_on_contact: bool = knob(True, "Whether a touch ends the episode, as getting lost does.")
    max_laps: int | None = knob(
        None, "The episode ends at the line, after so many timed laps.", low=1, slider=(1, 10)
    )


@dataclass(kw_only=True)
class GateTask(Task):
    """A :class:`Task` with gates."""

    gate_reward: float = knob(10.0, "For each gate that is passed in its turn.")


@dataclass(eq=False)
class Transition(Record):
    """Live ``[num_envs]`` arrays about the last step. A reset leaves them as they are.

    With several agents they have a row for each, and `done` waits for the end of the race.
    """

    reward: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`: what the step earned, which is always finite."""
    terminated: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 after a crash, the last of `max_laps`, or an open road's finish."""
    truncated: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 at the time limit unless terminated, or without a course or room to start."""
    done: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 where either of those two is. It is the mask for the next reset."""
    crashed: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 where the vehicle touched something, or was lost."""
    steps: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the steps that the episode has taken."""
    distance: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in metres along the course: the episode's progress."""
    laps: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the whole laps from where the episode began. An open road's finish gives 1."""
    episode_return: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`: the sum of the episode's rewards."""
    lap_time: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in seconds: the last lap from line to line, or 0 before there is one."""
    best_lap_time: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in seconds: the least `lap_time` of the episode."""


@wp.struct
class Episode:
    steps: int
    laps: int
    passes: int
    distance: wp.float64
    earned: wp.float64
    place: Place
    """Where a car was after the last step."""
    to_gate: float
    """How far a drone then was from the gate that is due."""
    to_line: float
    """How far a car had to go to the line."""
    crossings: int
    """Of the line, forwards and each a lap beyond the last. A start on the line is one."""
    crossed_at: wp.float64
    """In steps."""
    lap_time: float
    best_lap_time: float
    brisk_lap: float
    """About how many seconds the autopilot would need."""
    first_gate: int
    """One more than the gate that a drone was set down before, or 0."""
    blocked: int
    """1 if there was no room to start."""
    arrived: int
    """1 once a car has reached the finish of an open road."""


@wp.struct
class Episodes:
    """Each env's present episode, the rules that they share, and where steps are reported."""

    current: wp.array[Episode]
    task: KnobArray[GateTask]
    """This and `max_steps` are arrays of one, so that a graph follows their changes."""
    max_steps: wp.array[int]
    dt: float
    out: OnDevice[Transition]
    racing: wp.array[int]
    """With several agents, 0 for one whose episode has ended while its race goes on."""
    opponents: int
    """How many agents of each race, from the last one back, are built in."""


def episodes_for(result: Transition) -> Episodes:
    device = result.reward.device
    episodes: Episodes = filled(
        Episodes,
        current=wp.zeros(len(result.reward), Episode, device),
        task=wp.zeros(1, struct_of(GateTask), device),
        max_steps=wp.zeros(1, int, device),
        out=on_device(Transition, result),
    )
    return episodes


def write_task(row: wp.array[Any], task: Task) -> None:
    refuse_capture(row.device, "a change of task")
    row.fill_(values_of(GateTask(**asdict(task))))


def limit_code(max_steps: Limit) -> int:
    """The checked limit, as `Episodes.max_steps` holds it."""
    if isinstance(max_steps, str) and max_steps == "auto":
        return AUTO_LIMIT
    if max_steps is None:
        return _NO_LIMIT
    return min(check_count("max_steps", max_steps), _MOST_STEPS)


@wp.struct
class Outcome:
    """One step, as a task judges it. All zero for an env without a course."""

    playable: bool
    gained: float
    gates: int
    laps: int
    crossed: bool
    crossed_after: float
    """The share of the step that it took to reach the line."""
    touched: bool
    lost: bool
    arrived: bool
    """At the finish of an open road."""


@wp.func
def starts_at_line(task: Values[GateTask], is_open: bool) -> bool:
    return int(task.start) == AT_THE_LINE or (is_open and int(task.start) != _ANYWHERE)


@wp.func
def _max_laps(task: Values[GateTask]) -> int:
    """Kernels see None as -1."""
    return task.max_laps  # type: ignore[return-value]


@wp.func
def has_finished(task: Values[GateTask], episode: Episode) -> bool:
    return episode.arrived != 0 or (_max_laps(task) > 0 and episode.crossings > _max_laps(task))


@wp.func
def _limit_of(episodes: Episodes, task: Values[GateTask], episode: Episode) -> int:
    if episodes.max_steps[0] != AUTO_LIMIT:
        return episodes.max_steps[0]
    # From anywhere, it takes up to a lap to reach the line, where timing begins.
    laps = float(wp.max(_max_laps(task), 1)) + wp.where(int(task.start) == AT_THE_LINE, 0.0, 1.0)
    steps = laps * episode.brisk_lap / (_SLOWEST_PACE * episodes.dt)
    return int(wp.clamp(wp.ceil(steps), float(_LEAST_AUTO_STEPS), float(_MOST_STEPS)))


@wp.kernel(enable_backward=False)
def list_limits(first: int, episodes: Episodes, limits_out: wp.array[int]) -> None:
    e = first + wp.tid()
    limits_out[e] = _limit_of(episodes, episodes.task[0], episodes.current[e])


@wp.func
def _timed(before: Episode, share: float, dt: float) -> Episode:
    """It has crossed the line, after `share` of the present step."""
    episode = before
    now = wp.float64(episode.steps) + wp.float64(wp.clamp(share, 0.0, 1.0))
    if episode.crossings > 0:
        episode.lap_time = float(now - episode.crossed_at) * dt
        if episode.crossings == 1 or episode.lap_time < episode.best_lap_time:
            episode.best_lap_time = episode.lap_time
    episode.crossings = episode.crossings + 1
    episode.crossed_at = now
    return episode


@wp.func
def bounded_reward(reward: float) -> float:
    return wp.clamp(reward, -_LARGEST_REWARD, _LARGEST_REWARD)


@wp.func
def record_step(episodes: Episodes, e: int, before: Episode, judged: Outcome) -> None:
    if not selected(episodes.racing, e):
        episodes.out.reward[e] = 0.0
        episodes.out.crashed[e] = 0
        return
    episode = before
    outcome = judged
    task = episodes.task[0]
    if episode.blocked != 0:
        outcome = Outcome()
    if not wp.isfinite(outcome.gained):
        outcome = Outcome()
        outcome.lost = True
    if outcome.crossed:
        episode = _timed(episode, outcome.crossed_after, episodes.dt)
    crashed, new_laps = outcome.touched or outcome.lost, wp.max(outcome.laps - episode.laps, 0)
    reward = bounded_reward(task.progress_reward * outcome.gained)
    reward += bounded_reward(task.lap_reward * float(new_laps))
    reward += bounded_reward(task.gate_reward * float(outcome.gates))
    reward -= bounded_reward(wp.where(crashed, task.crash_penalty, 0.0))
    episode.steps = episode.steps + 1
    episode.laps = episode.laps + new_laps
    episode.arrived = episode.arrived | int(outcome.arrived)
    episode.distance = episode.distance + wp.float64(outcome.gained)
    episode.earned = episode.earned + wp.float64(reward)
    episodes.current[e] = episode
    finished = has_finished(task, episode)
    ended = finished or outcome.lost or (outcome.touched and int(task.end_on_contact) != 0)
    limit = _limit_of(episodes, task, episode)
    cut = not ended and (not outcome.playable or (limit != _NO_LIMIT and episode.steps >= limit))
    episodes.out.reward[e] = reward
    episodes.out.terminated[e] = wp.where(ended, 1, 0)
    episodes.out.truncated[e] = wp.where(cut, 1, 0)
    episodes.out.done[e] = wp.where(ended or cut, 1, 0)
    episodes.out.crashed[e] = wp.where(crashed, 1, 0)
    episodes.out.steps[e] = episode.steps
    episodes.out.distance[e] = float(episode.distance)
    episodes.out.laps[e] = episode.laps
    episodes.out.episode_return[e] = float(episode.earned)
    episodes.out.lap_time[e] = episode.lap_time
    episodes.out.best_lap_time[e] = episode.best_lap_time
