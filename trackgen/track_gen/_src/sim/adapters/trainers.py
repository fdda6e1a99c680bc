"""The ways in to the adapters, which import their library only when they are called."""

from importlib.util import find_spec
from typing import Any

from track_gen._src.sim.tasks.env import RaceEnv


def sb3_vec_env(env: RaceEnv[Any], *, render_mode: str | None = None) -> Any:
    """A Stable-Baselines3 `VecEnv` on a `CarEnv` or a `DroneEnv`, which it keeps as `native`.

    Args:
        render_mode: With `"rgb_array"`, `render()` gives the view from behind each vehicle.
    """
    _check(env, "stable_baselines3", "sb3")
    from track_gen._src.sim.adapters.sb3 import Sb3VecEnv

    return Sb3VecEnv(env, render_mode)


def rsl_vec_env(env: RaceEnv[Any]) -> Any:
    """An rsl_rl `VecEnv` on a `CarEnv` or a `DroneEnv`, which it keeps as `native`.

    Its observation groups are `"policy"`, `"privileged"`, and the env's `pixels` or else `images`.
    """
    _check(env, "rsl_rl", "rsl")
    from track_gen._src.sim.adapters.rsl import RslVecEnv

    return RslVecEnv(env)


def _check(env: object, library: str, extra: str) -> None:
    if not isinstance(env, RaceEnv):
        raise TypeError(f"env must be a sim.CarEnv or a sim.DroneEnv; got {env!r:.60}")
    if find_spec(library) is None:
        message = f'this needs {library}: pip install "trackgen-workbench[{extra}]"'
        raise ModuleNotFoundError(message, name=library)
