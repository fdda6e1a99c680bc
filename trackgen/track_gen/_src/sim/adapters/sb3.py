"""A whole batch as one Stable-Baselines3 ``VecEnv``."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv

from track_gen._src.core.seeds.batches import SEED_LIMIT, parse_seed
from track_gen._src.sim.adapters.agent_rows import check_rows_end_together, learner_count
from track_gen._src.sim.adapters.numpy_env import NumpyEnv, plain_row, reset_options, row
from track_gen._src.sim.tasks.env import RaceEnv


class Sb3VecEnv(VecEnv):  # type: ignore[misc]
    """`native` is the batch itself."""

    def __init__(self, native: RaceEnv[Any], render_mode: str | None) -> None:
        check_rows_end_together(native)
        self._env = env = NumpyEnv(native, render_mode, seeded=True)
        self.native, self.render_mode, self.num_envs = native, render_mode, learner_count(native)
        super().__init__(self.num_envs, env.observation_space(), env.action_space)
        self.metadata["render_fps"] = round(1 / native.dt)
        self._seed: int | None = None
        self._actions: Any = None
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """One for the batch, because with `seed + e` two runs would share most of their envs."""
        self._seed = int(np.random.randint(SEED_LIMIT)) if seed is None else parse_seed(seed)
        return [self._seed] * learner_count(self.native)

    def reset(self) -> Any:
        courses = [reset_options(options, "course")[0] for options in self._options]
        agents = self.native.num_learners
        if any(course != courses[k - k % agents] for k, course in enumerate(courses)):
            raise ValueError(f"options: the agents of a race must have one course; got {courses}")
        chosen = courses[::agents] if any(course is not None for course in courses) else None
        self._env.reset(None, seed=self._seed, courses=chosen)
        self._seed = None
        self._reset_options()
        self._name_courses(range(self.num_envs))
        return self._env.observations()

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, NDArray[Any], NDArray[np.bool_], list[dict[str, Any]]]:
        check_rows_end_together(self.native)
        result = self.native.step(self._actions)
        rewards, terminated, truncated = self._env.outcome()
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": cut} for cut in truncated.tolist()]
        if (done := terminated | truncated).any():
            last, facts, ended = self._env.observations(), self._env.facts(), np.flatnonzero(done)
            totals = {"r": self._env.read(result.episode_return), "l": self._env.read(result.steps)}
            for e in ended.tolist():
                episode = plain_row(totals, e) | {"t": time.time() - self._began}
                infos[e].update(plain_row(facts, e), episode=episode)
                infos[e]["terminal_observation"] = row(last, e)
            self.native.reset(result.done)
            self._name_courses(ended.tolist())
        return self._env.observations(), rewards, done, infos

    def close(self) -> None:
        """There is nothing to release but memory."""

    def get_images(self) -> Sequence[Any]:
        pictures = self._env.pictures()
        return [None] * self.num_envs if pictures is None else list(pictures)

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        value = getattr(self if attr_name == "render_mode" else self.native, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._check_all(attr_name, indices)
        setattr(self.native, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **named: Any) -> Any:
        self._check_all(method_name, indices)
        return [getattr(self.native, method_name)(*args, **named)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        """It reports episodes as a `Monitor` does, so that evaluation reads those."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def _check_all(self, name: str, indices: Any) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"{name} is the whole batch's, so indices must be None; got {indices}")

    def _name_courses(self, envs: Sequence[int]) -> None:
        courses = self._env.courses()
        for e in envs:
            self.reset_infos[e] = plain_row(courses, e)
