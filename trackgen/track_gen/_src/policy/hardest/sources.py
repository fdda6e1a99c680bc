"""The three ways to the next courses to try. Each learns from how its last ones went."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from track_gen._src.policy.hardest.candidates import Candidate, Strain, generated
from track_gen._src.policy.hardest.edits import edited
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import varied
from track_gen._src.study.tuning.space import Point, Space, default_ranges

_FIRST_ENV = 2**30  # beyond any batch, so that what is trained on is not what is tested on
_GROUP = 16  # courses that try one choice of knobs
_KNOB_STEP = 0.15  # of a slider
_BEST_GROUPS = 4
_AGEING = 0.9  # of a group's worth in each round, so that a lucky one does not rule for good
_HARD_WORTH = 4.0  # a strain is worth at most 1
_NEAR_MISSES, _MOST_CHANGES = 256, 6
_PATIENCE = 0.97  # of a near miss's promise, for each edit that was tried on it


class Trial(NamedTuple):
    candidate: Candidate
    strain: Strain | None
    """None if the policy did not finish."""
    is_hard: bool


class Seeds:
    """Hands out each env once, so that no two courses are variants of one layout."""

    def __init__(self, watch: Callable[[], None]) -> None:
        self.used, self._watch = 0, watch

    def draw(self, settings: Settings, count: int) -> list[Candidate]:
        self._watch()  # some generators are slow
        self.used += count
        return generated(settings, _FIRST_ENV + self.used - count, count)


class Knobs:
    """An evolution of the knobs that shape a course. Its size, width and rules stay."""

    def __init__(self, settings: Settings, seeds: Seeds, rng: np.random.Generator) -> None:
        ranges = [entry for entry in default_ranges(settings) if entry.name != "scale"]
        self._space = Space(settings, ranges) if ranges else None
        self._seeds, self._rng = seeds, rng
        self._best: list[tuple[float, Point]] = []
        self._trying: list[tuple[Settings, Point]] = []

    def draw(self, count: int) -> Iterator[Candidate]:
        self._trying = []
        if (space := self._space) is None:
            return
        parents = [point for _, point in self._best] or [space.start]
        for group in range(count // _GROUP):
            step = self._rng.normal(0, _KNOB_STEP, len(space.start))
            step *= self._rng.random(len(step)) < 0.5
            point = (parents[group % len(parents)] + step).clip(0, 1)
            if isinstance(settings := varied(space.settings, space.values(point)), Settings):
                self._trying.append((settings, point))
                yield from self._seeds.draw(settings, _GROUP)

    def learn(self, trials: Sequence[Trial]) -> None:
        ranked = [(_AGEING * worth, point) for worth, point in self._best]
        for settings, point in self._trying:
            own = [t for t in trials if t.candidate.settings is settings and not t.candidate.edits]
            worth = sum(
                min(t.strain.share, 1) if t.strain else _HARD_WORTH * t.is_hard for t in own
            )
            ranked.append((worth, point))
        self._best = sorted(ranked, key=lambda entry: -entry[0])[:_BEST_GROUPS]


@dataclass
class _NearMiss:
    candidate: Candidate
    strain: Strain
    changes: int = 0
    tries: int = 0

    @property
    def promise(self) -> float:
        return self.strain.share * _PATIENCE**self.tries


class Edits:
    """Climbs from the closest calls: an edit stays if the policy then has less room to spare."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._by_env: dict[int, _NearMiss] = {}

    def draw(self, count: int) -> Iterator[Candidate]:
        for miss in list(self._by_env.values())[:count]:
            miss.tries += 1
            if child := edited(miss.candidate, miss.strain.at, self._rng):
                yield child

    def learn(self, trials: Sequence[Trial]) -> None:
        for candidate, strain, is_hard in trials:
            parent = self._by_env.get(candidate.env)
            if is_hard:
                self._by_env.pop(candidate.env, None)
            elif strain and parent is None:
                self._by_env[candidate.env] = _NearMiss(candidate, strain)
            elif strain and parent and strain.share > parent.strain.share:
                parent.candidate, parent.strain = candidate, strain
                parent.changes += 1
        left = [entry for entry in self._by_env.items() if entry[1].changes < _MOST_CHANGES]
        self._by_env = dict(sorted(left, key=lambda entry: -entry[1].promise)[:_NEAR_MISSES])
