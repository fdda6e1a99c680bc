"""The rules of a race, and its standings."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, knob
from track_gen._src.core.knobs.held import WatchedKnobs
from track_gen._src.core.results.batch import per_env
from track_gen._src.runtime.shared.records import OnDevice, Record
from track_gen._src.scene.agents import MOST_AGENTS
from track_gen._src.sim.tasks.episodes import Episodes

ANY, ALL, EGO, FIELD = range(4)  # as kernels see the choices


@dataclass(kw_only=True)
class RaceRules(WatchedKnobs, title="Race"):
    """What the vehicles on one course are to each other. Each also has its `Task`."""

    ends: str = knob(
        "any",
        "The race is over once the episode of any agent, of all, or of agent 0 (ego) has ended. "
        "Only with field does it wait for built-in opponents too.",
        choices=("any", "all", "ego", "field"),
    )
    bumping: bool = knob(False, "Whether a rival may be touched. If not, that is a crash for both.")
    wrecks: bool = knob(False, "Whether a vehicle that has crashed out stays as a fixed obstacle.")
    shuffle_grid: bool = knob(True, "Whether the grid's order is drawn. If not, agent 0 is first.")
    reverse_grid: bool = knob(False, "Whether that order is turned round, to put agent 0 last.")
    overtake_reward: float = knob(0.0, "For each overtake. The rival loses as much.")
    ram_penalty: float = knob(0.0, "Taken off in each step in which it runs into a rival.", low=0.0)
    teams: int = knob(1, "Learner a is in team a % teams.", low=1, high=MOST_AGENTS)
    team_share: float = knob(
        0.0, "The share of an agent's reward that is its team's mean.", low=0.0, high=1.0
    )


@dataclass(eq=False)
class Standings(Record):
    """Live ``[num_envs * num_agents]`` arrays. A rival is named by its agent number."""

    position: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: 1 for the leader. Finishers come first, and then the furthest."""
    progress: wp.array[float] = per_env(wp.float32)
    """`[num_rows]`, in metres along the course, from one origin for the whole race."""
    overtakes: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: how often it has come from behind a rival to a body's length ahead."""
    overtaken: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: how often a rival has done that to it."""
    hit: wp.array[int] = per_env(wp.int32, -1)
    """`[num_rows]`: the first rival that it ran into in the last step, or -1."""
    hit_by: wp.array[int] = per_env(wp.int32, -1)
    """`[num_rows]`: the first rival that ran into it in the last step, or -1."""
    contacts: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: how often it has touched a rival. Touches within half a second are one."""
    racing: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: 1 until its episode ends. From then on it stands still."""
    finished: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: 1 once it has done the task's `max_laps`, or an open road."""
    present: wp.array[int] = per_env(wp.int32)
    """`[num_rows]`: 1 while rivals can see and hit it."""


@wp.struct
class Field:
    """All the races of a batch, as kernels see them."""

    agents: int
    rules: KnobArray[RaceRules]
    """An array of one, so that a graph follows its changes."""
    standings: OnDevice[Standings]
    episodes: Episodes
    size: wp.array[float]
    """Each body's length."""
    touched_at: wp.array[int]
    """The step of its last touch with a rival."""
    head_start: wp.array[float]
    """Where it began: in metres from the leader, or for a drone the number of its first gate."""
    ahead_of: wp.array[int]
    """Bit `a` is set if, of it and agent `a`, it was the last to be clearly ahead."""
