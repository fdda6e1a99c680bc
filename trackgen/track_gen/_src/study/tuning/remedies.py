"""The search for remedies: choose on a few seeds, and confirm on many others."""

import collections
import math
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.metrics.meter import measure
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.advice import GOOD_YIELD, Advice, Remedy
from track_gen._src.study.tuning.character import LostCharacter, lost_character
from track_gen._src.study.tuning.evaluate import Progress, check_settings, generate, varied
from track_gen._src.study.tuning.levers import OVALS, Lever, levers, shape_levers

_CHOOSING_SEEDS, _CONFIRMING_SEEDS = 32, 128  # twice as many where failures are rare
_GLANCE = 8
_STRAIGHT_RULES = ("start_straight", "max_straight")
_FIRST_CONFIRMING_ENV = 1 << 20
_STANDARD_ERRORS = 3.0
_CURED = 0.85
_MOST_OFFERED, _MOST_OF_A_COST, _MOST_LEVERS_AT_ONCE = 5, 2, 3
_PART_SECONDS = 0.1  # how long a cancel may have to wait


def advise(
    settings: Settings,
    *,
    keep: Collection[str] = (),
    seconds: float | None = None,
    progress: Progress | None = None,
    on_advice: Callable[[Advice], object] | None = None,
) -> Advice:
    """Try changes against a low yield, or against tracks that have lost their character.

    Remedies that move a knob named in `keep` come last. `on_advice` gets what is known so far.
    Unless `seconds` run out, the same arguments give the same result.
    """
    check_settings(settings)
    seconds = Knob(name="seconds", low=0, low_excluded=True, optional=True).check(seconds)
    for name in keep:
        settings.config.value(name)  # which refuses an unknown one
    search = _Search(settings, keep, progress, on_advice)
    if search.has_a_problem:
        with suppress(_OutOfTime):
            search.run(time.monotonic() + (seconds or math.inf))
    return search.advice()


class _OutOfTime(Exception):
    pass


@dataclass(frozen=True, eq=False)
class _Trial:
    changes: Mapping[str, Any]
    settings: Settings
    found: Measurements
    share: float
    """Of the courses that are as they should be."""

    @property
    def score(self) -> float:
        return self.share - _failed_checks(self.found)


def _failed_checks(found: Measurements) -> float:
    """Where no course is valid, fewer failed checks are still a small step forward."""
    return 0.05 * float(np.unpackbits(found.fail_mask.view(np.uint8)).sum()) / len(found)


class _Search:
    def __init__(
        self,
        settings: Settings,
        keep: Collection[str],
        progress: Progress | None,
        on_advice: Callable[[Advice], object] | None,
    ) -> None:
        self._settings, self._keep = settings, set(keep)
        self._progress, self._on_advice = progress, on_advice
        self._in_use = {knob.name: knob for knob in settings.config.active_knobs()}
        self._deadline, self._out_of_time, self._part = math.inf, False, 4
        self._trials = self._levers_done = self._levers_planned = 0
        self._confirmed: list[tuple[int, float, Remedy]] = []  # with its cost and share

        few = self._measure(settings, _CHOOSING_SEEDS)
        effort = 2 if few.mean("yield") > 0.7 else 1
        self._before = self._measure(settings, effort * _CONFIRMING_SEEDS, _FIRST_CONFIRMING_ENV)
        self._low_yield = self._before.mean("yield") < GOOD_YIELD
        self._lost = self._lost_character(settings, self._before)
        self.has_a_problem = self._low_yield or self._lost is not None
        if effort > 1 and self._low_yield:
            few = self._measure(settings, effort * _CHOOSING_SEEDS)
        self._start = _Trial({}, settings, few, float(self._good(few).mean()))

    def run(self, deadline: float) -> None:
        self._deadline = deadline
        self._announce()
        tried = self._try_alone(self._levers(self._start))
        if not self._confirmed:
            tried += self._try_alone(shape_levers(self._settings))
        if tried and not self._cures():
            self._combine(max(tried, key=lambda trial: trial.score))

    def advice(self) -> Advice:
        before = float(self._good(self._before).mean())
        best = max((share for _, share, _ in self._confirmed), default=0.0)
        ranked = sorted(
            self._confirmed, key=lambda c: (c[1] < _CURED, c[2].makes_ovals, c[0], -c[1])
        )
        offered, counts = [], collections.Counter[int]()
        for cost, share, remedy in ranked:
            counts[cost] += 1
            if counts[cost] <= _MOST_OF_A_COST and share - before >= (best - before) / 2:
                offered.append(remedy)
        remedies = tuple(offered[:_MOST_OFFERED])
        return Advice(self._before, self._lost, remedies, self._trials, self._out_of_time)

    def _try_alone(self, untried: Iterable[Lever]) -> list[_Trial]:
        tried, ordered = [], sorted(untried, key=self._cost)
        self._levers_planned += len(ordered)
        for lever in ordered:
            cures = self._cures()
            enough = (
                len(cures) >= _MOST_OFFERED or cures.count(self._cost(lever)) >= _MOST_OF_A_COST
            )
            if not enough and not self._is_cured_with_part_of(lever):
                if (trial := self._best_step(self._start, lever)) is not None:
                    tried.append(trial)
                    self._confirm(trial, self._cost(lever))
            self._levers_done += 1
        return tried

    def _combine(self, best: _Trial) -> None:
        """Several causes need several changes: add the best lever to the best so far."""
        for _ in range(_MOST_LEVERS_AT_ONCE - 1):
            start = best
            unused = [v for v in self._levers(start) if start.changes.keys().isdisjoint(v.knobs)]
            self._levers_planned += len(unused)
            for lever in sorted(unused, key=self._cost):
                if best.share < GOOD_YIELD and (trial := self._best_step(start, lever)):
                    best = max(best, trial, key=lambda trial: trial.score)
                self._levers_done += 1
            if best is start or best.share >= GOOD_YIELD:
                break
        for name in list(best.changes):
            others = {other: value for other, value in best.changes.items() if other != name}
            if others and (without := self._try(others)) and without.share >= best.share:
                best = without
        if all(remedy.changes != best.changes for _, _, remedy in self._confirmed):
            self._confirm(best, self._cost(Lever([dict(best.changes)])))

    def _best_step(self, start: _Trial, lever: Lever) -> _Trial | None:
        """The smallest step that is enough, or else the best. None if none beats `start`."""
        best, failing = start, 1 - self._start.share
        enough = 1 - min(0.05 if lever.free else 0.1, failing / 4)
        for step in lever.steps:
            if (trial := self._try({**start.changes, **step}, start)) is None:
                continue
            if trial.score > best.score + 0.01:
                best = trial
            if trial.share >= enough and best is trial:
                break
            if trial.score < best.score - 0.2:
                break
        return None if best is start else best

    def _try(self, changes: Mapping[str, Any], to_beat: _Trial | None = None) -> _Trial | None:
        """None if it cannot be built, or does nothing for a few seeds that all but fail."""
        changed, parts = varied(self._settings, changes), []
        if isinstance(changed, str) or ("N_max" not in changes and self._is_too_fine(changed)):
            return None
        try:
            if to_beat is not None and to_beat.share < 0.25:
                parts.append(self._measure(changed, _GLANCE))
                if not self._gains(parts[0], to_beat.found.take(slice(_GLANCE))):
                    self._trials += 1
                    return None
            done = _GLANCE * len(parts)
            parts.append(self._measure(changed, len(self._start.found) - done, done))
        except SettingsError:  # some settings are refused only as they are built
            return None
        self._trials += 1
        found = Measurements.joined(parts)
        return _Trial(changes, changed, found, float(self._good(found).mean()))

    def _is_too_fine(self, changed: Settings) -> bool:
        """Under rules, a far thinner road or longer lap has many more points, and takes minutes."""
        old, new = self._settings.config, changed.config
        steers_straights = any(getattr(new, rule, None) for rule in _STRAIGHT_RULES)
        too_thin = steers_straights and new.half_width < 0.3 * old.half_width
        return too_thin or new.N_max > 4 * old.N_max

    def _gains(self, found: Measurements, before: Measurements) -> bool:
        more_good = self._good(found).sum() > self._good(before).sum()
        return bool(more_good) or _failed_checks(found) < _failed_checks(before)

    def _confirm(self, trial: _Trial, cost: int) -> None:
        """McNemar's test, on the seeds whose verdict the change turns one way or the other."""
        if trial.share - self._start.share < 0.15 * (1 - self._start.share):
            return
        found = self._measure(trial.settings, len(self._before), _FIRST_CONFIRMING_ENV)
        before, after = self._good(self._before), self._good(found)
        won, lost = int((after & ~before).sum()), int((before & ~after).sum())
        if won - lost <= _STANDARD_ERRORS * math.sqrt(won + lost):
            return
        if not self._low_yield and found.mean("yield") < GOOD_YIELD:
            return
        ovals = self._lost is None and self._lost_character(trial.settings, found) is not None
        remedy = Remedy(trial.changes, trial.settings, found, ovals)
        self._confirmed.append((cost, float(after.mean()), remedy))
        self._announce()

    def _levers(self, trial: _Trial) -> list[Lever]:
        found, causes = trial.found, [OVALS]
        if self._low_yield:
            family = GateSequence if found.kind == "gates" else Track
            masks = found.fail_mask[~found.valid]
            causes = [
                name
                for name, bit in family.fail_bits.items()
                if 10 * np.count_nonzero(masks >> bit & 1) > len(masks)
            ]
        failing = 1 - (found if trial.changes else self._before).mean("yield")
        possible = levers(trial.settings, causes, failing)
        return [lever for lever in possible if self._in_use.keys() >= set(lever.knobs)]

    def _cost(self, lever: Lever) -> int:
        """What it gives up: nothing, a default, something that was set, or something to keep."""
        if not self._keep.isdisjoint(lever.knobs):
            return 3
        value = self._settings.config.value
        was_set = any(value(name) != self._in_use[name].default for name in lever.knobs)
        return 0 if lever.free else 1 + was_set

    def _cures(self) -> list[int]:
        """The cost of each remedy that leaves little to wish for."""
        return [c for c, share, r in self._confirmed if share >= _CURED and not r.makes_ovals]

    def _is_cured_with_part_of(self, lever: Lever) -> bool:
        cures = (remedy for _, share, remedy in self._confirmed if share >= _CURED)
        return any(remedy.changes.keys() <= set(lever.knobs) for remedy in cures)

    def _good(self, found: Measurements) -> NDArray[np.bool_]:
        return found.valid if self._low_yield or not self._lost else self._lost.spared(found)

    def _lost_character(self, settings: Settings, found: Measurements) -> LostCharacter | None:
        return lost_character(settings, found, lambda drawn: self._measure(drawn, _CHOOSING_SEEDS))

    def _announce(self) -> None:
        if self._on_advice:
            self._on_advice(self.advice())

    def _measure(self, settings: Settings, count: int, first: int = 0) -> Measurements:
        parts, done = [], 0
        while done < count:
            if self._progress:
                self._progress(self._levers_done, max(self._levers_planned, 1))
            if (started := time.monotonic()) > self._deadline:
                self._out_of_time = True
                raise _OutOfTime
            size = min(self._part, count - done)
            parts.append(measure(generate(settings, size, first + done)))
            done += size
            affordable = size * _PART_SECONDS / max(time.monotonic() - started, 1e-3)
            self._part = max(int(affordable), _CHOOSING_SEEDS // 4)
        return Measurements.joined(parts)
