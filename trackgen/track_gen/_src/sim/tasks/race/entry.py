"""An environment's arguments about its races, checked."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from track_gen._src.core.knobs import Knob
from track_gen._src.core.knobs.held import changed
from track_gen._src.scene.agents import MOST_AGENTS
from track_gen._src.sim.tasks.race.rules import RaceRules

Rules = RaceRules | Mapping[str, Any] | None
RACE_BLOCKS = "rivals", "position"
Pace = float | Sequence[float]
"""A share of the racing line's speeds, or the lowest and the highest to draw one from."""
_USUAL_RIVALS = 3
_USUAL_PACES = 0.6, 0.9
_HIGHEST_PACE = 1.5


class Entry(NamedTuple):
    agents: int
    rules: RaceRules
    nearest: int
    opponents: list[tuple[float, float]]
    """The range of each one's pace. They are the last of the `agents`."""

    @property
    def learners(self) -> int:
        return self.agents - len(self.opponents)

    def arguments(self) -> dict[str, Any]:
        """Those that give it again."""
        given = {"race": self.rules, "nearest_rivals": self.nearest}
        counts = {"num_agents": self.learners, "opponents": self.opponents}
        return counts | (given if self.agents > 1 else dict.fromkeys(given))


def checked_rules(given: Rules, base: RaceRules, agents: int) -> RaceRules:
    rules = changed("race", base, given)
    if rules.teams > agents:
        raise ValueError(f"race: teams must be at most num_agents, {agents}; got {rules.teams}")
    return rules


def checked_pace(name: str, given: Pace) -> tuple[float, float]:
    pace = Knob(name=name, low=0, low_excluded=True, high=_HIGHEST_PACE)
    ends = given if isinstance(given, list | tuple) else (given, given)
    if len(ends) != 2 or pace.check(ends[0]) > pace.check(ends[1]):
        raise ValueError(f"{name} must be a pace, or a range as (low, high); got {given!r:.60}")
    return float(pace.check(ends[0])), float(pace.check(ends[1]))


def _checked_opponents(given: int | list[Pace], learners: int) -> list[tuple[float, float]]:
    if isinstance(given, tuple):  # it could be a range as well as two paces
        raise TypeError(
            "opponents must be a number, or a list with a pace or a range for each, such as "
            f"[(0.6, 0.9)] * 3; got {given!r:.60}"
        )
    count = Knob(name="opponents", kind="int", low=0, high=MOST_AGENTS - learners)
    paces = given.tolist() if isinstance(given, np.ndarray) else given
    if isinstance(paces, float | np.floating) and not float(paces).is_integer():
        raise TypeError(
            f"opponents must be a whole number, or a list of paces; got {paces:g}. "
            f"For one opponent of that pace, write [{paces:g}]"
        )
    if not isinstance(paces, list):
        return [_USUAL_PACES] * int(count.check(paces))
    count.check(len(paces))
    return [checked_pace(f"opponents[{k}]", pace) for k, pace in enumerate(paces)]


def checked_entry(
    num_agents: int, opponents: int | list[Pace], race: Rules, nearest_rivals: int | None
) -> Entry:
    agents = Knob(name="num_agents", kind="int", low=1, high=MOST_AGENTS).check(num_agents)
    paces = _checked_opponents(opponents, agents)
    agents += len(paces)
    for name, given in (("race", race), ("nearest_rivals", nearest_rivals)):
        if agents == 1 and given is not None:
            raise ValueError(
                f"{name} needs num_agents of at least 2, or opponents; got {given!r:.60} and 1"
            )
    nearest = min(agents - 1, _USUAL_RIVALS)
    if nearest_rivals is not None:
        rivals = Knob(name="nearest_rivals", kind="int", low=1, high=MOST_AGENTS - 1)
        nearest = rivals.check(nearest_rivals)
    return Entry(agents, checked_rules(race, RaceRules(), agents), nearest, paces)
