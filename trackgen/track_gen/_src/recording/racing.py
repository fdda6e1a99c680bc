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


def body_of(env: Any) -> tuple[str, NDArray[np.float32]]:
    """The shape, and each row's half extents."""
    sizes = env.vehicle.instance_parameters()
    if "radius" in sizes:
        return "sphere", np.column_stack([sizes["radius"]] * 3)
    return "box", np.column_stack([sizes["length"] / 2, sizes["width"] / 2, sizes["width"] / 4])


def race_channels(env: Any) -> dict[str, NDArray[Any]]:
    """What a recording keeps of an environment's races, with a row for each agent.

    Its `position` is NaN for a vehicle that left before the last step. With one agent it is empty.
    """
    if env.race is None:
        return {}
    table, episodes = env.race.standings, env._episodes.current.numpy()
    names = "overtakes", "overtaken", "contacts", "hit", "hit_by", "racing", "finished"
    steps = episodes["steps"].reshape(env.num_envs, -1)
    has_moved = (steps == steps.max(1, keepdims=True)).ravel()
    shown = (table.present.numpy() != 0) | has_moved
    crossed = (table.finished.numpy() != 0) & (episodes["crossed_at"] > 0)
    return {
        "position": np.where(shown[:, None], env.vehicle.state.position.numpy(), np.nan),
        "agent": np.arange(env.num_rows) % env.num_agents,
        "race_position": table.position.numpy().copy(),
        "race_progress": table.progress.numpy().copy(),
        "race_time": np.where(crossed, episodes["crossed_at"], episodes["steps"]) * env.dt,
        "laps": episodes["laps"].copy(),
        **{name: getattr(table, name).numpy().copy() for name in names},
    }


def channels_of(env: Any) -> dict[str, NDArray[Any]]:
    """`result` is still about the last episode in an env that has only just been reset."""
    result, stepped = env.result, env._episodes.current.numpy()["steps"] > 0
    outcome = {"colliding": result.crashed, "laps": result.laps, "reward": result.reward}
    outcome |= {"done": result.done, "episode_distance": result.distance}
    channels = {name: array.numpy() * stepped for name, array in outcome.items()}
    channels["actions"] = env.vehicle.actions.numpy() * stepped[:, None]
    if env.vehicle_types is not None:
        channels["half_extents"] = body_of(env)[1]
    return channels | race_channels(env)


def mark_events(group: Group, env: Any, rows: NDArray[Any], fresh: NDArray[np.bool_]) -> None:
    """`fresh` are the bodies whose last step was on another course."""
    steps = env._episodes.current.numpy()["steps"]
    latest = steps.reshape(env.num_envs, -1).max(1)[rows // env.num_agents]
    fresh = fresh | (latest <= 1)
    if (gates := getattr(env, "gates", None)) is not None:
        passed = gates.events.passed.numpy()[rows]
        group.mark("checkpoint", (passed >= 0) & (steps[rows] == latest), passed)
    counted = [("lap", "laps", group["laps"][-1]), ("collision", "colliding", np.nan)]
    if env.race is not None:
        place, hit = group["race_position"][-1], group["hit"][-1]
        counted += [
            ("overtake", "overtakes", place),
            ("touch", "contacts", np.where(hit >= 0, hit, group["hit_by"][-1])),
            ("finish", "finished", place),
        ]
    for kind, channel, value in counted:
        before = np.where(fresh, 0, group[channel][-2] if len(group) > 1 else 0)
        group.mark(kind, group[channel][-1] > before, value)
