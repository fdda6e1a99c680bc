"""An environment's arguments about its races, checked."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from track_gen._src.core.knobs import Knob
from track_gen._src.core.knobs.held import changed
from track_gen._src.sim.agents import MOST_AGENTS
from track_gen._src.sim.tasks.race.rules import RaceRules

Rules = RaceRules | Mapping[str, Any] | None
RACE_BLOCKS = "rivals", "position"
_USUAL_RIVALS = 3


class Entry(NamedTuple):
    agents: int
    rules: RaceRules
    nearest: int

    def arguments(self) -> dict[str, Any]:
        """Those that give it again."""
        given = {"race": self.rules, "nearest_rivals": self.nearest}
        return {"num_agents": self.agents} | (given if self.agents > 1 else dict.fromkeys(given))


def checked_rules(given: Rules, base: RaceRules, agents: int) -> RaceRules:
    rules = changed("race", base, given)
    if rules.teams > agents:
        raise ValueError(f"race: teams must be at most num_agents, {agents}; got {rules.teams}")
    return rules


def checked_entry(num_agents: int, race: Rules, nearest_rivals: int | None) -> Entry:
    agents = Knob(name="num_agents", kind="int", low=1, high=MOST_AGENTS).check(num_agents)
    for name, given in (("race", race), ("nearest_rivals", nearest_rivals)):
        if agents == 1 and given is not None:
            raise ValueError(f"{name} needs num_agents of at least 2; got {given!r:.60} and 1")
    nearest = min(agents - 1, _USUAL_RIVALS)
    if nearest_rivals is not None:
        rivals = Knob(name="nearest_rivals", kind="int", low=1, high=MOST_AGENTS - 1)
        nearest = rivals.check(nearest_rivals)
    return Entry(agents, checked_rules(race, RaceRules(), agents), nearest)
