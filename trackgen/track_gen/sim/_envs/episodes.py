"""The rules of an episode, its running totals, and what each step reports."""

from dataclasses import dataclass

import warp as wp

from track_gen._runtime.records import OnDevice, Record
from track_gen.knobs import KnobGroup, knob
from track_gen.results._batch import per_env

AT_THE_LINE = 0


@dataclass(kw_only=True)
class Task(KnobGroup, title="Task"):
    """Where an episode starts, what it earns, and what ends it."""

    start: str = knob("anywhere", "On the start line, or anywhere.", choices=("line", "anywhere"))
    start_noise: float = knob(
        0.3, "Scatter of the starting pose, as a share of the room.", low=0.0, high=1.0
    )
    progress_reward: float = knob(1.0, "For each metre of progress.")
    lap_reward: float = knob(0.0, "For each lap.")
    crash_penalty: float = knob(10.0, "Taken off in each step with a crash.")
    end_on_contact: bool = knob(True, "Whether a touch ends the episode, as getting lost does.")


@dataclass(kw_only=True)
class GateTask(Task):
    """A :class:`Task` with gates."""

    gate_reward: float = knob(10.0, "For each gate that is passed in its turn.")


@dataclass(eq=False)
class Transition(Record):
    """Live ``[num_envs]`` arrays about the last step. A reset leaves them as they are."""

    reward: wp.array[float] = per_env(wp.float32)
    terminated: wp.array[int] = per_env(wp.int32)
    """1 after a crash."""
    truncated: wp.array[int] = per_env(wp.int32)
    """1 at the time limit without a crash, and where there is no valid course."""
    done: wp.array[int] = per_env(wp.int32)
    """Either of the two: the mask for the next reset."""
    crashed: wp.array[int] = per_env(wp.int32)
    """1 where the vehicle touched something, or was lost."""
    steps: wp.array[int] = per_env(wp.int32)
    """This and the rest count from the start of the episode."""
    distance: wp.array[float] = per_env(wp.float32)
    """Progress along the course."""
    laps: wp.array[int] = per_env(wp.int32)
    episode_return: wp.array[float] = per_env(wp.float32)


@wp.struct
class Episode:
    steps: int
    laps: int
    passes: int
    distance: wp.float64
    earned: wp.float64
    mark: float
    """What the next step's progress is measured from."""


@wp.struct
class Ledger:
    episodes: wp.array[Episode]
    max_steps: int
    """0 for no limit."""
    progress_reward: float
    lap_reward: float
    crash_penalty: float
    end_on_contact: int
    out: OnDevice[Transition]


@wp.struct
class Outcome:
    """One step, as a task judges it. All zero for an env without a course."""

    playable: bool
    gained: float
    bonus: float
    laps: int
    touched: bool
    lost: bool


@wp.func
def book(ledger: Ledger, e: int, before: Episode, outcome: Outcome) -> None:
    episode, crashed = before, outcome.touched or outcome.lost
    new_laps = wp.max(outcome.laps - episode.laps, 0)
    reward = ledger.progress_reward * outcome.gained + ledger.lap_reward * float(new_laps)
    reward += outcome.bonus - wp.where(crashed, ledger.crash_penalty, 0.0)
    episode.steps = episode.steps + 1
    episode.laps = episode.laps + new_laps
    episode.distance = episode.distance + wp.float64(outcome.gained)
    episode.earned = episode.earned + wp.float64(reward)
    ledger.episodes[e] = episode
    ended = outcome.lost or (outcome.touched and ledger.end_on_contact != 0)
    late = ledger.max_steps > 0 and episode.steps >= ledger.max_steps
    cut = not ended and (late or not outcome.playable)
    ledger.out.reward[e] = reward
    ledger.out.terminated[e] = wp.where(ended, 1, 0)
    ledger.out.truncated[e] = wp.where(cut, 1, 0)
    ledger.out.done[e] = wp.where(ended or cut, 1, 0)
    ledger.out.crashed[e] = wp.where(crashed, 1, 0)
    ledger.out.steps[e] = episode.steps
    ledger.out.distance[e] = float(episode.distance)
    ledger.out.laps[e] = episode.laps
    ledger.out.episode_return[e] = float(episode.earned)
