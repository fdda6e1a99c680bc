"""Races for libraries that know only single agents."""

from typing import Any

from track_gen._src.sim.tasks.env import RaceEnv


def check_rows_end_together(native: RaceEnv[Any]) -> None:
    """They take each agent for an env, and reset it as soon as it ends."""
    if native.race and native.race.rules.ends != "any":
        raise ValueError(
            f"race: ends must be 'any' where each agent counts as an env; got "
            f"{native.race.rules.ends!r}. For the others, use track_gen.pettingzoo or track_gen.sim"
        )
