"""A policy among rivals: the field that it meets, and how it fared in it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from track_gen._src.policy.errors import PolicyError
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv
from track_gen._src.sim.tasks.race.entry import RACE_BLOCKS, Entry, Pace, checked_entry
from track_gen._src.sim.tasks.sensor_options import KINDS, choose

OF_A_RACE = ("num_agents", "opponents", "race", "nearest_rivals")
OF_AN_EVALUATION: Mapping[str, Any] = {
    "ends": "ego",
    "shuffle_grid": False,
    "reverse_grid": True,
    "teams": 1,
}
"""The rules that it sets itself, so that all policies meet the same race."""
Opponents = int | list[Pace]


@dataclass(frozen=True)
class RaceResult:
    """How a policy did against the opponents on one course."""

    position: int | None
    """Where it finished, from 1, or None if it did not finish."""
    agents: int
    """How many started, itself included."""
    overtakes: int
    """How often it passed an opponent."""
    overtaken: int
    """How often one passed it."""
    contacts: int
    """How often it touched one, whoever ran into whom."""

    @classmethod
    def _of(cls, env: CarEnv | DroneEnv, row: int, finished: bool) -> Self | None:
        if env.race is None:
            return None
        names = "position", "overtakes", "overtaken", "contacts"
        place, *counts = (int(getattr(env.race.standings, name).numpy()[row]) for name in names)
        return cls(place if finished else None, env.num_agents, *counts)


@dataclass(frozen=True)
class RaceTotals:
    """Over all the races of an evaluation. `str` gives them as sentences."""

    races: int
    """The courses on which it started."""
    opponents: int
    """In each race."""
    wins: int
    """The races that it finished first."""
    mean_position: float | None
    """Of the races that it finished, or None if there are none."""
    overtakes: int
    """How often it passed an opponent."""
    overtaken: int
    """How often one passed it."""
    contacts: int
    """How often it touched one."""

    @classmethod
    def _among(cls, results: Sequence[RaceResult]) -> Self | None:
        if not results:
            return None
        places = [result.position for result in results if result.position]
        counts = np.sum([(r.overtakes, r.overtaken, r.contacts) for r in results], 0).tolist()
        mean = float(np.mean(places)) if places else None
        return cls(len(results), results[0].agents - 1, places.count(1), mean, *counts)

    def __str__(self) -> str:
        mean = self.mean_position
        return (
            f"Against {self.opponents} opponent{'s' * (self.opponents != 1)} it won "
            f"{self.wins:,} of {self.races:,} races."
            + ("" if mean is None else f" Its mean finishing position is {mean:.2f}.")
            + f"\nOvertakes: {self.overtakes:,}. Overtaken: {self.overtaken:,}. "
            f"Contacts: {self.contacts:,}."
        )


def among_rivals(
    kind: type[CarEnv | DroneEnv], own: Mapping[str, Any], overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """A policy's `own` arguments with `overrides`. Whatever the field, it observes the same."""
    arguments = {**own, **overrides}
    if not overrides.keys() & OF_A_RACE:
        return arguments
    trained = _entry(own)
    if arguments.get("observe") is None:
        usual = (*kind._usual_blocks, *(RACE_BLOCKS if trained.agents > 1 else ()))
        sensors: dict[str, Any] = {name: arguments.get(name) for name in (*KINDS, "cameras")}
        arguments["observe"] = choose(None, usual, **sensors)[0]
    arguments = with_cameras(arguments, lambda options: {**options, "agents": "learners"})
    if arguments.get("num_agents", 1) == 1 and not arguments.get("opponents"):
        if seen := [block for block in RACE_BLOCKS if block in arguments["observe"]]:
            raise ValueError(f"it observes {' and '.join(seen)}, so it needs opponents")
        return {name: value for name, value in arguments.items() if name not in OF_A_RACE}
    if trained.agents > 1:
        arguments.setdefault("nearest_rivals", trained.nearest)
    return arguments


def with_cameras(
    arguments: Mapping[str, Any], change: Callable[[Mapping[str, Any]], Mapping[str, Any]]
) -> dict[str, Any]:
    """An env's arguments, with the options of each camera changed. The env reports mistakes."""

    def changed(options: object) -> object:
        options = {} if options is True else options
        return change(options) if isinstance(options, Mapping) else options

    arguments = dict(arguments)
    if "camera" in arguments:
        arguments["camera"] = changed(arguments["camera"])
    if isinstance(named := arguments.get("cameras"), Mapping):
        arguments["cameras"] = {name: changed(options) for name, options in named.items()}
    return arguments


def field_for(own: Mapping[str, Any], opponents: Opponents | None) -> dict[str, Any]:
    """What an evaluation changes in a policy's arguments, for it to start last among these."""
    try:
        trained = _entry(own)
    except (TypeError, ValueError) as error:
        raise PolicyError(f"env: {error}") from None
    if opponents is None and trained.agents == 1:
        return {}
    if opponents is None:
        ranges = checked_entry(1, trained.learners - 1, None, None).opponents + trained.opponents
    else:
        ranges = checked_entry(1, opponents, None, None).opponents
    # One draw would serve every course, so the ranges are covered evenly instead.
    shares = np.linspace(0, 1, len(ranges)).tolist() if len(ranges) > 1 else [0.5] * len(ranges)
    paces = [low + share * (high - low) for (low, high), share in zip(ranges, shares, strict=True)]
    rules = replace(trained.rules, **OF_AN_EVALUATION)
    return {"num_agents": 1, "opponents": paces, "race": rules}


def refuse_fixed_rules(given: object) -> None:
    """`given` is what a user asks of the ``race`` in an evaluation itself."""
    for name, value in given.items() if isinstance(given, Mapping) else ():
        if value != (fixed := OF_AN_EVALUATION.get(name, value)):
            raise PolicyError(
                f"env: race.{name} must be {fixed!r}, as an evaluation starts the policy last and "
                f"alone, and ends with its run; got {value!r:.60}"
            )


def _entry(own: Mapping[str, Any]) -> Entry:
    """Rules may come without a field, to hold for whichever it meets."""
    agents, opponents = own.get("num_agents", 1), own.get("opponents", 0)
    rules = own.get("race"), own.get("nearest_rivals")
    if agents == 1 and not opponents:
        return checked_entry(2, 0, *rules)._replace(agents=1)
    return checked_entry(agents, opponents, *rules)
