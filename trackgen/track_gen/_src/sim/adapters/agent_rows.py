"""Races for libraries that know only single agents, and nothing of opponents."""

from typing import Any

from track_gen._src.sim.tasks.env import RaceEnv


def check_rows_end_together(native: RaceEnv[Any]) -> None:
    """They take each learner for an env, and reset it as soon as it ends."""
    if native.race and native.num_learners > 1 and native.race.rules.ends != "any":
        raise ValueError(
            f"race: ends must be 'any' where each agent counts as an env; got "
            f"{native.race.rules.ends!r}. For the others, use track_gen.pettingzoo or track_gen.sim"
        )


def learner_count(native: RaceEnv[Any]) -> int:
    return native.num_envs * native.num_learners


def of_learners(native: RaceEnv[Any], rows: Any) -> Any:
    """Of a NumPy array or a tensor with a row for each agent. It may be a view."""
    if native.opponents is None:
        return rows
    by_race = rows.reshape(native.num_envs, native.num_agents, *rows.shape[1:])
    return by_race[:, : native.num_learners].reshape(learner_count(native), *rows.shape[1:])
