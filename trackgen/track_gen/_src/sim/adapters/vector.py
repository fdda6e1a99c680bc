"""A whole batch as one ``VectorEnv``, for ``gymnasium.make_vec``."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from track_gen._src.sim.adapters.agent_rows import check_rows_end_together, learner_count
from track_gen._src.sim.adapters.numpy_env import RENDER_MODES, for_gymnasium, reset_options, row
from track_gen._src.sim.tasks import car_env, drone_env, scene_env
from track_gen._src.sim.tasks.env import RaceEnv


class _VectorEnv(VectorEnv[Any, Any, Any]):
    """`native` is the batch itself. With `num_agents`, each of those counts as an env.

    Args:
        max_episode_steps: As `max_steps` of the native environment. -1 is no limit, as None is.
        autoreset_mode: With ``NEXT_STEP``, the step that ends an episode returns its final
            observation, and the next one resets, whatever its action. With ``SAME_STEP`` it resets
            at once, and the final observation is in ``info["final_obs"]``. With ``DISABLED``, call
            ``reset(options={"reset_mask": mask})``.
    """

    metadata = {  # noqa: RUF012
        "render_modes": RENDER_MODES,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }
    _build: ClassVar[Callable[..., RaceEnv[Any]]]

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | Literal["auto"] | None = "auto",
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        if autoreset_mode not in [*AutoresetMode, *(modes := [m.value for m in AutoresetMode])]:
            raise ValueError(f"autoreset_mode must be one of {modes}; got {autoreset_mode!r:.60}")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        batch = {
            "num_envs": num_envs,
            "max_steps": None if max_episode_steps == -1 else max_episode_steps,
        }
        self._env = env = for_gymnasium(type(self)._build, render_mode, options, **batch)
        check_rows_end_together(env.native)
        self.native, self.render_mode = env.native, render_mode
        self.num_envs = learner_count(env.native)
        own = {"autoreset_mode": self.autoreset_mode, "render_fps": round(1 / self.native.dt)}
        self.metadata = self.metadata | own
        self.single_observation_space = env.observation_space()
        self.single_action_space = env.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        """`seed` is one for the batch, or one for each env. `options` may hold "reset_mask",
        "course" and "spawn_points"."""
        mask, courses, points = reset_options(options, "reset_mask", "course", "spawn_points")
        self._env.restart(seed, self.np_random, mask, courses=courses, spawn_points=points)
        given = (int(own) for own in np.ravel(np.array(seed, object)) if own is not None)
        super().reset(seed=next(given, None))
        begun = self._env.read(self.native._seeding.starting_agents) != 0
        return self._env.observations(), _masked(self._env.courses(), begun)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Take an action in each env, and treat ended episodes as `autoreset_mode` says."""
        check_rows_end_together(self.native)
        env, waiting = self._env, self._env.ended()
        if waiting.any() and self.autoreset_mode is AutoresetMode.DISABLED:
            raise RuntimeError(
                f"env {waiting.argmax()} has ended, and autoreset is disabled: "
                "call reset(options={'reset_mask': terminated | truncated}) first"
            )
        self.native.step(actions)
        rewards, terminated, truncated = env.outcome()
        if waiting.any():
            self.native.reset(env.races(waiting))
            rewards[waiting], terminated[waiting], truncated[waiting] = 0.0, False, False
        ended, facts = terminated | truncated, env.facts()
        info, everyone = _masked(facts, ~waiting), np.ones(self.num_envs, bool)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and ended.any():
            last, final = env.observations(), np.full(self.num_envs, None, object)
            for e in np.flatnonzero(ended).tolist():
                final[e] = row(last, e)
            info = _masked(facts, ~ended) | {"final_obs": final, "_final_obs": ended.copy()}
            info |= {"final_info": _masked(facts, ended), "_final_info": ended.copy()}
            self.native.reset(env.races(ended))
        info |= _masked(env.courses(), everyone)
        return env.observations(), rewards, terminated, truncated, info

    def render(self) -> Any:
        """The view from just behind each vehicle."""
        pictures = self._env.pictures()
        return None if pictures is None else tuple(pictures)


def _masked(facts: dict[str, NDArray[Any]], present: NDArray[np.bool_]) -> dict[str, Any]:
    """Gymnasium's layout: under ``"_name"``, which envs have a value under ``"name"``."""
    values = {
        name: np.where(present, array, np.array(None)) if array.dtype == object else array * present
        for name, array in facts.items()
    }
    return values | {f"_{name}": present.copy() for name in facts}


class CarVectorEnv(_VectorEnv):
    """``TrackGen/Car-v0``."""

    _build = car_env.CarEnv


class DroneVectorEnv(_VectorEnv):
    """``TrackGen/Drone-v0``."""

    _build = drone_env.DroneEnv


class SceneVectorEnv(_VectorEnv):
    """``TrackGen/Scene-v0``."""

    _build = scene_env.SceneEnv
