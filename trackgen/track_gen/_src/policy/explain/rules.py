"""Finds a few conditions that hold where failures gather, and that luck does not explain.

Luck needs a model, as a slow corner or a long straight collects more random failures than a short
one. Each clock is such a model: failures come at a rate that depends in any way on its reading,
and not on the place. A rule counts only if it beats every clock, after a Bonferroni correction for
all the rules that could have been written.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from track_gen._src.io.lines import Array
from track_gen._src.policy.explain.places import Feature

Flags = NDArray[np.bool_]

_DEPTH, _BEAM = 3, 24
_LOW_PERCENTILES = np.array([0.5, 1, 2, 3, 5, 8, 12, 16, 20, 25, 30, 36, 43, 50])
_LEAST_SPREAD = 0.01  # of a feature's size; less is rounding


class Condition(NamedTuple):
    feature: str
    is_over: bool
    threshold: float

    def holds(self, values: Mapping[str, Array]) -> Flags:
        column = values[self.feature]
        return column > self.threshold if self.is_over else column < self.threshold


@dataclass(frozen=True)
class Visits:
    """One row for each time that a run reached a place of one kind."""

    values: Mapping[str, Array]
    failed: Flags
    course: NDArray[np.intp]
    entered: Array
    """`[visits, clocks]`: each clock's reading at the start of the visit."""
    left: Array
    """The same at its end, or at the failure."""

    def where(self, kept: Flags) -> "Visits":
        values = {name: column[kept] for name, column in self.values.items()}
        rest = self.failed, self.course, self.entered, self.left
        return Visits(values, *(column[kept] for column in rest))  # type: ignore[arg-type]

    def expected(self) -> Array:
        """`[visits, clocks]`: the failures that luck would deal to each (Nelson-Aalen).

        Each failure is shared among the visits that were under way at the same reading.
        """
        shares = np.empty_like(self.left)
        for clock, (entered, left) in enumerate(zip(self.entered.T, self.left.T, strict=True)):
            moments = np.sort(left[self.failed])
            begun, over = (np.searchsorted(np.sort(ends), moments) for ends in (entered, left))
            hazard = np.concatenate([[0.0], np.cumsum(1 / (begun - over))])
            start, end = (hazard[np.searchsorted(moments, at, "right")] for at in (entered, left))
            shares[:, clock] = end - start
        return shares


class Rule(NamedTuple):
    conditions: tuple[Condition, ...]
    inside: Flags
    chance: float
    """At most this often would luck give any rule that is as strong."""


def best_rule(visits: Visits, features: Mapping[str, Feature], level: float) -> Rule | None:
    """The rule that best tells failures from passes, of those whose `chance` is under `level`."""
    from scipy.special import bdtrc

    conditions, failures = _conditions(visits, features), int(visits.failed.sum())
    if not conditions or not 0 < failures < len(visits.failed):
        return None
    table = np.array([condition.holds(visits.values) for condition in conditions], np.float32)
    weights = np.column_stack([np.ones(len(visits.failed)), visits.failed, visits.expected()])
    weights = weights.astype(np.float32)
    beam: list[tuple[int, ...]] = [()]
    best: tuple[float, tuple[int, ...], float] | None = None
    for depth in range(1, _DEPTH + 1):
        sums = np.concatenate([table @ (weights * table[[*r]].prod(0)[:, None]) for r in beam])
        rules = [tuple(sorted({*rule, k})) for rule in beam for k in range(len(conditions))]
        reached, failed, by_luck = sums[:, 0], sums[:, 1], sums[:, 2:].max(1)
        tail = bdtrc(failed.astype(float) - 1, failures, (by_luck / failures).clip(0, 1))
        chance = tail * _DEPTH * math.comb(len(conditions), depth)
        # A further condition must gain more than picking the luckiest of them would.
        score = _evidence(reached, failed, len(visits.failed), failures)
        score -= depth * math.log(len(conditions) / level)
        order = [k for k in np.argsort(-score, kind="stable").tolist() if len(rules[k]) == depth]
        top = next((k for k in order if chance[k] < level), None)
        if top is not None and (best is None or score[top] > best[0]):
            best = score[top], rules[top], float(chance[top])
        if not (beam := list(dict.fromkeys(rules[k] for k in order))[: _BEAM * 4 // depth**2]):
            break
    if best is None:
        return None
    _, chosen, least = best
    return Rule(tuple(conditions[k] for k in chosen), table[[*chosen]].min(0) > 0, least)


def _conditions(visits: Visits, features: Mapping[str, Feature]) -> list[Condition]:
    found = []
    for name, feature in features.items():
        column = visits.values[name]
        if not len(column) or np.ptp(column) <= _LEAST_SPREAD * np.abs(column).max():
            continue
        marks = np.percentile(column, np.r_[_LOW_PERCENTILES, 100 - _LOW_PERCENTILES])
        cuts = [0.0] if feature.is_side else sorted({float(f"{mark:.2g}") + 0 for mark in marks})
        cuts = [cut for cut in cuts if column.min() < cut < column.max()]
        found += [Condition(name, is_over, cut) for cut in cuts for is_over in (False, True)]
    return found


def _evidence(reached: Array, failed: Array, visits: int, failures: int) -> Array:
    """The log likelihood that is gained by giving these visits a higher rate than the others."""
    from scipy.special import xlogy

    def fit(count: Array, hits: Array) -> Array:
        rate = hits / np.maximum(count, 1)
        return np.asarray(xlogy(hits, rate) + xlogy(count - hits, 1 - rate))

    reached, failed = reached.astype(float), failed.astype(float)
    gain = fit(reached, failed) + fit(visits - reached, failures - failed)
    gain -= fit(np.array(visits), np.array(failures))
    return np.where(failed * visits > failures * reached, gain, 0.0)
