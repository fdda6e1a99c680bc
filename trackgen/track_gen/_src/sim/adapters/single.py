"""One env at a time, for ``gymnasium.make``."""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np

from track_gen._src.sim.adapters.numpy_env import (
    RENDER_MODES,
    for_gymnasium,
    plain_row,
    reset_options,
    row,
)
from track_gen._src.sim.tasks import car_env, drone_env, scene_env
from track_gen._src.sim.tasks.env import RaceEnv


def _has_time_limit() -> bool:
    """Whether the ``gymnasium.make`` that is under way was given `max_episode_steps`.

    Gymnasium tells an env nothing of that, then or later, and the env's own limit must not cut a
    longer one short.
    """
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not inspect.unwrap(gymnasium.make).__code__:
        frame = frame.f_back
    given = frame.f_locals if frame else {}
    in_spec = getattr(given.get("env_spec"), "max_episode_steps", None)
    return given.get("max_episode_steps") is not None or in_spec is not None


class _SingleEnv(gymnasium.Env[Any, Any]):
    """`native` is a batch of one, whose automatic time limit gives way to `max_episode_steps`."""

    metadata = {"render_modes": RENDER_MODES, "render_fps": 20}  # noqa: RUF012
    _build: ClassVar[Callable[..., RaceEnv[Any]]]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        if (agents := options.get("num_agents", 1)) != 1:
            raise ValueError(
                f"num_agents must be 1 in gymnasium.make(); got {agents!r:.60}. "
                "For traffic, pass opponents. For several learners, use make_vec() or "
                "track_gen.pettingzoo"
            )
        self._env = env = for_gymnasium(
            type(self)._build,
            render_mode,
            options,
            num_envs=1,
            max_steps=None if _has_time_limit() else "auto",
        )
        self.native, self.render_mode = env.native, render_mode
        self.observation_space, self.action_space = env.observation_space(), env.action_space
        self.metadata = self.metadata | {"render_fps": round(1 / self.native.dt)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """`options` may hold ``"course"`` and ``"spawn_points"``."""
        course, points = reset_options(options, "course", "spawn_points")
        super().reset(seed=seed)
        self._env.restart(seed, self.np_random, None, courses=course, spawn_points=points)
        return row(self._env.observations(), 0), plain_row(self._env.courses(), 0)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one action, and return the observation, reward, terminated, truncated and info."""
        if np.shape(action) != self.action_space.shape:
            raise ValueError(
                f"action must have the shape {self.action_space.shape}; got {np.shape(action)}"
            )
        self.native.step(np.asarray(action)[None])
        reward, terminated, truncated = (values.item() for values in self._env.outcome())
        facts = plain_row(self._env.facts(), 0)
        return row(self._env.observations(), 0), reward, bool(terminated), bool(truncated), facts

    def render(self) -> Any:
        """The view from just behind the vehicle."""
        pictures = self._env.pictures()
        return None if pictures is None else pictures[0]


class CarEnv(_SingleEnv):
    """``TrackGen/Car-v0``."""

    _build = car_env.CarEnv


class DroneEnv(_SingleEnv):
    """``TrackGen/Drone-v0``."""

    _build = drone_env.DroneEnv


class SceneEnv(_SingleEnv):
    """``TrackGen/Scene-v0``."""

    _build = scene_env.SceneEnv
