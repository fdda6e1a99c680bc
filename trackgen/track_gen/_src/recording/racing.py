"""What a recorder reads from an environment, which is a layer above it and so has no type here."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.recording.group import Group
from track_gen._src.runtime.course.course import Course


def native_env(source: object) -> Any:
    """The `CarEnv` or `DroneEnv` that `source` is or wraps, or None."""
    env: Any = getattr(getattr(source, "unwrapped", source), "native", source)
    has_course = isinstance(getattr(env, "course", None), Course)
    return env if has_course and hasattr(env, "vehicle") else None


def body_of(env: Any) -> tuple[str, Any]:
    body = env.vehicle.parameters
    if hasattr(body, "radius"):
        return "sphere", body.radius
    return "box", [body.length / 2, body.width / 2, body.width / 4]


def channels_of(env: Any) -> dict[str, NDArray[Any]]:
    """`result` is still about the last episode in an env that has only just been reset."""
    result, stepped = env.result, env._episodes.current.numpy()["steps"] > 0
    outcome = {"colliding": result.crashed, "laps": result.laps, "reward": result.reward}
    outcome |= {"done": result.done, "episode_distance": result.distance}
    channels = {name: array.numpy() * stepped for name, array in outcome.items()}
    return channels | {"actions": env.vehicle.actions.numpy() * stepped[:, None]}


def mark_events(group: Group, env: Any, envs: NDArray[Any], fresh: NDArray[np.bool_]) -> None:
    """`fresh` are the bodies whose last step was on another course."""
    fresh = fresh | (env._episodes.current.numpy()["steps"][envs] <= 1)
    if (gates := getattr(env, "gates", None)) is not None:
        passed = gates.events.passed.numpy()[envs]
        group.mark("checkpoint", passed >= 0, passed)
    for kind, channel, value in (
        ("lap", "laps", group["laps"][-1]),
        ("collision", "colliding", np.nan),
    ):
        before = np.where(fresh, 0, group[channel][-2] if len(group) > 1 else 0)
        group.mark(kind, group[channel][-1] > before, value)
