"""The kinds of place at which a policy fails more often than elsewhere."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from track_gen._src.policy.explain.places import FEATURES
from track_gen._src.policy.explain.rules import Condition, Rule, Visits, best_rule
from track_gen._src.policy.explain.visits import visits_by_kind
from track_gen._src.policy.outcomes import Outcome
from track_gen._src.study.tuning.targets import wilson

FALSE_ALARMS = 0.05
"""The most that failures at random may give any finding, as a share of evaluations."""
_MOST_OF_A_KIND = 3


@dataclass(frozen=True)
class FailureRate:
    """How many of the places that a policy reached it failed at."""

    failed: int
    """The number of failures."""
    reached: int
    """The number of times that it came to such a place."""

    @property
    def share(self) -> float:
        """`failed` over `reached`."""
        return self.failed / self.reached

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of `share`."""
        return wilson(self.share, self.reached)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{_percent(self.share)}% ({_percent(low)} to {_percent(high)})"


@dataclass(frozen=True)
class Weakness:
    """A kind of place at which failures gather. `str` gives it as a sentence."""

    kind: str
    """`"corners"`, `"straights"` or `"gates"`."""
    description: str
    """The places in words, such as "right-handers under 11 m in radius"."""
    bounds: Mapping[str, tuple[float, float]]
    """The open range of each feature that it names. One end may be infinite."""
    rate: FailureRate
    """At these places."""
    elsewhere: FailureRate
    """At the other places of this kind."""
    chance: float
    """The p-value, corrected for the whole search."""
    courses: tuple[int, ...]
    """The indices of the courses that failed at such a place."""
    rank: int = 0
    """How many weaknesses of this kind come before it. Its rates leave out their places."""

    def __str__(self) -> str:
        lead = f"Of the remaining {self.kind}, it" if self.rank else "It"
        return (
            f"{lead} fails {self.rate} of {self.description}, and {self.elsewhere} of other "
            f"{self.kind}. That is {self.rate.failed:,} of {self.rate.reached:,}, against "
            f"{self.elsewhere.failed:,} of {self.elsewhere.reached:,}."
        )

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold, with None for an infinite bound."""
        rates = {"rate": self.rate, "elsewhere": self.elsewhere}
        bounds = {
            name: [end if math.isfinite(end) else None for end in ends]
            for name, ends in self.bounds.items()
        }
        return (
            {"text": str(self), "kind": self.kind, "bounds": bounds}
            | {name: vars(rate) | {"interval": [*rate.interval]} for name, rate in rates.items()}
            | {"chance": self.chance, "courses": [*self.courses]}
        )


def weaknesses_of(outcomes: Sequence[Outcome]) -> tuple[Weakness, ...]:
    found, by_kind = [], visits_by_kind(outcomes)
    for kind, visits in sorted(by_kind.items(), key=lambda entry: -entry[1].failed.sum()):
        for rank in range(_MOST_OF_A_KIND):
            if (rule := best_rule(visits, FEATURES[kind], FALSE_ALARMS / len(by_kind))) is None:
                break
            rule = rule._replace(chance=rule.chance * len(by_kind))
            found.append(_weakness(kind, visits, rule, rank))
            visits = visits.where(~rule.inside)
    return tuple(found)


def _weakness(kind: str, visits: Visits, rule: Rule, rank: int) -> Weakness:
    bounds: dict[str, tuple[float, float]] = {}
    for name, is_over, threshold in rule.conditions:
        low, high = bounds.get(name, (-math.inf, math.inf))
        bounds[name] = (max(low, threshold), high) if is_over else (low, min(high, threshold))
    rate, elsewhere = (
        FailureRate(int(visits.failed[part].sum()), int(part.sum()))
        for part in (rule.inside, ~rule.inside)
    )
    courses = tuple(visits.course[rule.inside & visits.failed].tolist())
    words = _in_words(kind, rule.conditions)
    return Weakness(kind, words, bounds, rate, elsewhere, rule.chance, courses, rank)


def _in_words(kind: str, conditions: Sequence[Condition]) -> str:
    noun, phrases = kind, []
    for name, is_over, threshold in conditions:
        feature = FEATURES[kind][name]
        number = np.format_float_positional(threshold, trim="-")
        phrase = (feature.over if is_over else feature.under).format(number)
        if (kind, name) == ("corners", "hand"):
            noun = phrase
        else:
            phrases.append(phrase)
    clauses = [phrase for phrase in phrases if phrase.startswith("that ")]
    others = [phrase for phrase in phrases if phrase not in clauses]
    return " ".join(filter(None, [noun, " and ".join(others), " and ".join(clauses)]))


def _percent(share: float) -> str:
    """Small shares keep two digits, and only all of them is 100."""
    if share < 0.1:
        return np.format_float_positional(round(100 * share, 6), 2, fractional=False, trim="-")
    return f"{min(100 * share, 99 if share < 1 - 1e-9 else 100):.0f}"
