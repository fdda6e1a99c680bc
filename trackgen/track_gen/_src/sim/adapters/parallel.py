"""One race as a PettingZoo ``ParallelEnv``."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from track_gen._src.core.knobs import unknown_name
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.sim.adapters.numpy_env import RENDER_MODES, NumpyEnv, plain_row, row
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv
from track_gen._src.sim.tasks.lending import unused
from track_gen._src.sim.tasks.observations import LARGEST
from track_gen._src.sim.tasks.own_scenes import names_a_mesh
from track_gen._src.sim.tasks.scene_env import SceneEnv
from track_gen._src.sim.tasks.sources import Courses

ByAgent = dict[str, Any]
_KINDS: Mapping[str, Any] = {"car": CarEnv, "drone": DroneEnv, "scene": SceneEnv}
_OPTIONS = "course", "spawn_points"


class ParallelRace(ParallelEnv):  # type: ignore[misc]
    """What `parallel_env` returns. `native` is a batch of one race."""

    def __init__(self, vehicle: str, env: NumpyEnv, render_mode: str | None) -> None:
        self._env, self.native, self.render_mode = env, env.native, render_mode
        self.metadata = {
            "name": f"trackgen_{vehicle}_v0",
            "render_modes": RENDER_MODES,
            "render_fps": round(1 / env.native.dt),
        }
        self._names = [f"{vehicle}_{k}" for k in range(env.native.num_agents)]
        self.possible_agents = self._names[: env.native.num_learners]
        self.agents: list[str] = []
        agents = enumerate(self.possible_agents)
        self.observation_spaces = {agent: env.observation_space(k) for k, agent in agents}
        self.action_spaces = {a: copy.deepcopy(env.action_space) for a in self.possible_agents}
        self.state_space = spaces.Box(-LARGEST, LARGEST, self.state().shape, np.float32)
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> Any:
        """The same for each agent, unless a camera is on only some."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """The same for each agent."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        """`options` may hold ``"course"`` and ``"spawn_points"``. PettingZoo requires that other
        keys are let through, so they only give a warning."""
        for name in (options or {}).keys() - _OPTIONS:
            unknown = unknown_name(name, _OPTIONS, "option")
            warnings.warn(f"reset() ignores an option: {unknown}", stacklevel=2)
        course, points = ((options or {}).get(name) for name in _OPTIONS)
        self._env.restart(seed, self._rng, None, courses=course, spawn_points=points)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos(self._env.courses())

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """Take an action for each of `agents`. Those whose episodes end then leave that list."""
        if not self.agents:
            raise RuntimeError("no race is under way: call reset() first")
        self.native.step(self._action_rows(actions))
        rewards, *ends = self._env.outcome()
        waits = self._awaits_team()
        outcome: list[ByAgent] = [
            {agent: rewards.item(k) for k, agent in self._racing()},
            *({agent: end.item(k) and not waits[k] for k, agent in self._racing()} for end in ends),
        ]
        reported = self._observations(), *outcome, self._infos(self._env.facts())
        _, terminated, truncated = outcome
        self.agents = [a for a in self.agents if not (terminated[a] or truncated[a])]
        return reported

    def state(self) -> NDArray[np.float32]:
        """The privileged observations of all the agents, one after the other."""
        return np.array(self.native.observe_privileged().numpy()).ravel()

    def render(self) -> Any:
        """The view from just behind the first agent that is still racing."""
        pictures = self._env.pictures()
        first = next((k for k, _ in self._racing()), 0)
        return None if pictures is None else pictures[first]

    def _awaits_team(self) -> list[bool]:
        """Whether each learner has more to come from its team, and so must stay among `agents`."""
        race, learners = self.native.race, len(self.possible_agents)
        if race is None or not race.rules.team_share:
            return [False] * learners
        racing, teams = race.standings.racing.numpy()[:learners], race.rules.teams
        return [bool(racing[k % teams :: teams].any()) for k in range(learners)]

    def _racing(self) -> list[tuple[int, str]]:
        return [(k, agent) for k, agent in enumerate(self.possible_agents) if agent in self.agents]

    def _observations(self) -> ByAgent:
        return {agent: row(self.native.host_observations([k]), 0) for k, agent in self._racing()}

    def _infos(self, facts: Mapping[str, NDArray[Any]]) -> ByAgent:
        infos = {agent: plain_row(facts, k) for k, agent in self._racing()}
        for info in infos.values():
            for name in info.keys() & {"hit", "hit_by"}:
                info[name] = self._names[info[name]] if info[name] >= 0 else None
        return infos

    def _action_rows(self, actions: Mapping[str, Any]) -> NDArray[np.float32]:
        if not isinstance(actions, Mapping):
            raise TypeError(f"actions must map agents to their actions; got {actions!r:.60}")
        if not set(self.agents) <= set(actions) <= set(self.possible_agents):
            raise ValueError(f"actions must be for the agents {self.agents}; got {list(actions)}")
        rows = np.zeros((len(self.possible_agents), self.native.action_dim), np.float32)
        for k, agent in self._racing():
            if (shape := np.shape(actions[agent])) != rows[k].shape:
                raise ValueError(
                    f"actions[{agent!r}] must have the shape {rows[k].shape}; got {shape}"
                )
            rows[k] = actions[agent]
        return rows


def parallel_env(
    kind: str,
    /,
    courses: Courses | None = None,
    *,
    num_agents: int | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> ParallelRace:
    """A race of ``"car"`` or ``"drone"`` agents, which are named ``"car_0"`` and so on.

    The kind ``"scene"`` puts drones in your own meshes, which it takes as `scenes`.

    Args:
        num_agents: The learners. By default there are two, or one among `opponents`.
        render_mode: With ``"rgb_array"``, `render()` gives the view from behind a vehicle.
        options: Those of :class:`~track_gen.sim.CarEnv`, :class:`~track_gen.sim.DroneEnv` or
            :class:`~track_gen.sim.SceneEnv`.
    """
    build = _KINDS[check_choice("kind", kind, *_KINDS)]
    if kind != "scene" and ("scenes" in options or names_a_mesh(courses)):
        raise ValueError(f"kind must be 'scene' to fly in meshes; got {kind!r}")
    if "scenes" in options and courses is not None:
        raise TypeError("pass the meshes either second or as scenes; got both")
    courses = options.pop("scenes", courses)
    if "num_envs" in options:
        raise TypeError("num_envs is 1 in PettingZoo: for a batch of races, use track_gen.sim")
    # A geom belongs to one scene, and trainers make many envs from the same arguments.
    options |= {name: copy.deepcopy(unused(options.get(name))) for name in ("parts", "scenery")}
    if num_agents is None:
        opponents = options.get("opponents", 0)
        num_agents = 1 if np.any(np.asarray(opponents, object)) else 2
    native = build(courses, 1, num_agents=num_agents, **options)
    seeded = options.get("seed") is not None
    return ParallelRace(
        "car" if kind == "car" else "drone", NumpyEnv(native, render_mode, seeded), render_mode
    )
