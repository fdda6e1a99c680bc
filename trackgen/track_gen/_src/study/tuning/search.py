"""CMA-ES over the knobs, with more seeds for the candidates that deserve them."""

import math
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from track_gen._src.study.metrics.driven import Driver
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import evaluate, varied
from track_gen._src.study.tuning.space import Point, Space
from track_gen._src.study.tuning.targets import Target, shortfall, standard_error

_SAFETY = 3.0  # standard errors to keep inside a target, so that it holds on other seeds
_SAFETY_OF_RUNS = 2.0  # a policy's runs cost too much for more
_CENTRED = 0.5  # the part of a tolerance to aim for
_WANTED_YIELD = 0.95
_YIELD_UNIT = 0.01
_HOPELESS = 1e30
_RESTART_AFTER = 12  # generations without gain
_GIVE_UP_AFTER = 250  # trials without gain
_SETTLE_AFTER = 60  # likewise, once the goal is met, if with less room than wanted
_FEWEST, _FEWEST_RUNS = 16, 48  # a run only says yes or no
_MOST_SLOTS = 4096
_SLOPE = 10.0  # gives a way off the plateau where a policy finishes every course, or none
_PULL = 1.0  # toward the start: moving every knob by a fifth weighs as a miss of 1%


@dataclass(frozen=True, eq=False)
class Trial:
    """Settings, and what they measured."""

    settings: Settings
    changes: Mapping[str, Any]
    """The knobs that differ from where the search began."""
    measurements: Measurements
    _point: Point = field(repr=False)
    _loss: float = field(repr=False)


class Search:
    """Looks for a point that meets `targets` on envs 0 to `count`, with room to spare.

    It gives up when it gains no more, after `budget` courses, or at `deadline` (monotonic).
    """

    def __init__(
        self,
        space: Space,
        targets: Sequence[Target],
        count: int,
        budget: int,
        on_courses: Callable[[int], object],
        *,
        policy: Driver | None = None,
        deadline: float = math.inf,
        on_best: Callable[[Trial], object] | None = None,
    ) -> None:
        self._space, self._targets, self._budget, self._deadline = space, targets, budget, deadline
        self._on_courses, self._on_best = on_courses, on_best
        self._policy, least = policy, _FEWEST_RUNS if policy else _FEWEST
        self._safety = _SAFETY_OF_RUNS if policy else _SAFETY
        self._rounds = sorted({min(count, max(count // part, least)) for part in (32, 8, 2, 1)})
        self._losses: dict[tuple[Any, ...], float] = {}
        self.best: Trial | None = None
        self.courses = 0
        self._poor_yields: list[tuple[dict[Target, float], str]] = []  # and their commonest cause
        self._seen = {target: set[float]() for target in targets}
        self._last_gain = (0, math.inf)  # the trial, and its loss

    @property
    def trials(self) -> int:
        return len(self._losses)

    @property
    def solved(self) -> bool:
        return self.best is not None and self.best._loss == 0

    @property
    def out_of_time(self) -> bool:
        return time.monotonic() > self._deadline

    @property
    def cut_short(self) -> bool:
        """Whether the budget ran out while the search was still gaining."""
        waited = self.trials - self._last_gain[0]
        return self.courses >= self._budget and waited < np.clip(self.trials / 3, 4, _SETTLE_AFTER)

    def never_moved(self, target: Target) -> bool:
        """Whether many trials all measured the same."""
        return self.trials > 2 and len(self._seen[target]) == 1

    def run(self, start: Point, sigma: float = 0.1) -> None:
        from cmaes import CMA  # slow to import

        self._try(start)
        size = max(len(start), 2)  # CMA-ES needs two dimensions; a spare one does no harm
        mean, bounds = np.resize(start, size), np.tile([0.0, 1.0], (size, 1))
        random, asked = np.random.default_rng(self._space.settings.seed), 0
        # Repeats cost no courses, and a few choices or integers have nothing else to offer.
        while not self._finished and asked < 500 + 10 * self.trials:
            optimiser = CMA(mean, sigma, bounds, seed=int(random.integers(2**31)))
            record, waited = math.inf, 0
            while waited < _RESTART_AFTER and not optimiser.should_stop():
                told = []
                for _ in range(optimiser.population_size):
                    point = optimiser.ask()
                    loss = self._try(point[: len(start)])
                    if self._finished:
                        return
                    # Of equally good points, prefer the one nearest to where the user began.
                    told.append((point, loss + _PULL * np.abs(point[: len(start)] - start).mean()))
                optimiser.tell(told)
                asked += len(told)
                least = min(loss for _, loss in told)
                record, waited = (least, 0) if least < 0.998 * record else (record, waited + 1)
            mean, sigma = random.random(size), 0.3

    def simplify(self) -> None:
        """Put back each knob that the solution does not need."""
        start = self._space.start
        assert self.best is not None
        for index in np.argsort(np.abs(self.best._point - start)):
            if self.solved and not self.out_of_time:
                point = self.best._point.copy()
                point[index] = start[index]
                self._try(point)

    def obstacle(self, target: Target, measured: float) -> str | None:
        """What mostly spoilt the yield of trials that came nearer to `target` than `measured`."""
        miss = shortfall(target, measured)
        causes = [cause for misses, cause in self._poor_yields if misses[target] < miss]
        return statistics.mode(causes) if causes else None

    @property
    def _finished(self) -> bool:
        is_met = (
            self.best is not None
            and len(found := self.best.measurements) == self._rounds[-1]
            and all(target.met_by(found) for target in self._targets)
        )
        stalled = self.trials - self._last_gain[0] > (_SETTLE_AFTER if is_met else _GIVE_UP_AFTER)
        return self.solved or stalled or self.courses >= self._budget or self.out_of_time

    def _try(self, point: Point) -> float:
        changes = self._space.values(point)
        key = tuple(changes.items())
        if key not in self._losses:
            settings = varied(self._space.settings, changes)
            self._losses[key] = (
                _HOPELESS if isinstance(settings, str) else self._race(settings, changes, point)
            )
        return self._losses[key]

    def _race(self, settings: Settings, changes: Mapping[str, Any], point: Point) -> float:
        """Add seeds while the candidate leads, or may yet meet the goal."""
        to_beat, parts = math.inf if self.best is None else self.best._loss, list[Measurements]()
        for done, size in zip([0, *self._rounds], self._rounds, strict=False):
            parts.append(self._measure(settings, done, size - done))
            found = Measurements.joined(parts)
            if roomier := self._with_more_slots(settings, found):
                return self._race(
                    roomier, {**changes, "N_max": roomier.config.value("N_max")}, point
                )
            # The margin is that of the last round, so that the rounds' losses compare.
            loss = self._loss(found, self._safety * math.sqrt(size / self._rounds[-1]))
            leads, hopeful = loss <= to_beat, self._loss(found, -1.0) == 0
            # Once there is a solution, only a full count can tell whether this is another.
            if not (leads or hopeful if done == 0 else hopeful and (leads or self.solved)):
                break
        for goal, values in self._seen.items():
            if not math.isnan(value := goal.measured(found)):
                values.add(value)
        if found.mean("yield") < _WANTED_YIELD:
            misses = {goal: shortfall(goal, goal.measured(found)) for goal in self._targets}
            self._poor_yields.append((misses, next(iter(found.failures()))))
        if loss < 0.98 * self._last_gain[1]:
            self._last_gain = self.trials, loss
        if loss < to_beat or loss == 0:
            self.best = Trial(settings, changes, found, point, loss)
            if self._on_best:
                self._on_best(self.best)
        return loss

    def _with_more_slots(self, settings: Settings, found: Measurements) -> Settings | None:
        """A buffer's size that nobody chose must not stand between the user and a longer lap."""
        is_chosen = "N_max" in {*self._space.names, *self._space.settings.values()}
        if is_chosen or found.kind != "tracks" or "truncation" not in found.failures():
            return None
        slots = 2 * settings.config.value("N_max")
        roomier = varied(settings, {"N_max": slots})
        return None if slots > _MOST_SLOTS or isinstance(roomier, str) else roomier

    def _measure(self, settings: Settings, first: int, count: int) -> Measurements:
        before = self.courses

        def report(done: int, _: int) -> None:
            self._on_courses(before + done - self.courses)
            self.courses = before + done

        also = [target.metric for target in self._targets]
        return evaluate(
            settings, count, first=first, also=also, policy=self._policy, progress=report
        )

    def _loss(self, found: Measurements, errors: float) -> float:
        """0 if every target holds by that many standard errors; else about 1 for each 5% off."""
        loss, share_valid = 0.0, found.mean("yield")
        for target in self._targets:
            measured, margin = target.measured(found), errors * standard_error(target, found)
            miss = shortfall(target, measured) + margin
            if target.relation == "=":
                off_centre = abs(measured - target.value) + min(margin, 0)
                miss = max(miss, off_centre - _CENTRED * target.slack)
            if math.isnan(miss):
                return _HOPELESS / 2
            if miss == 0 and target.relation in ("<", ">"):
                miss = 1e-9
            unit = _YIELD_UNIT if target.metric == "yield" else target.slack
            loss += max(miss, 0) / (unit or target.tolerance)
            if target.metric == "finished" and miss > 0 and measured in (0, 1):
                loss += _SLOPE * (1 - found.mean("difficulty" if measured else "progress"))
        if all(target.metric != "yield" for target in self._targets):
            # Nobody wants a goal met by a few survivors. Down to half, the goal comes first.
            loss += 2 * max(_WANTED_YIELD - share_valid, 0)
            loss *= max(0.5 / max(share_valid, 1e-3), 1)
        return loss
