"""The one or two policies that drive the batch."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from track_gen import policy
from track_gen.metrics import METRICS
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.driving.timeline import Timeline
from workbench.model.jobs.task import Report
from workbench.model.policy.contender import Contender, Results
from workbench.model.policy.hunt import Hunt
from workbench.model.policy.process import Relay
from workbench.model.policy.replays import Replays
from workbench.model.policy.rival import Rival
from workbench.model.policy.work import MOST_TRACED
from workbench.model.viewing.lens import Standing

LETTERS = "AB"
OUTCOME_METRICS = tuple(name for name, metric in METRICS.items() if metric.of_policy)
NO_POLICY = "This metric needs a policy. Run one in the Policy workspace."
T = TypeVar("T")


class Runner(Protocol):
    """Calls a function of the library's that takes `progress`, and perhaps a `policy`."""

    def __call__(
        self, job: Callable[..., T], report: Report, *arguments: object, **options: Any
    ) -> T: ...


class Policies:
    """The first of the `contenders` is A. Its outcomes are metrics of the batch."""

    def __init__(self, bench: Bench, timeline: Timeline) -> None:
        self._bench = bench
        self.contenders: list[Contender] = []
        self.worst_first = True
        self.hunt, self.replays = Hunt(bench), Replays(timeline)
        self._shown: object = None
        self._measured: Results | None = None
        bench.at_close.append(self.close)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(contender.name for contender in self.contenders)

    @property
    def first(self) -> Contender | None:
        """A, if it may run."""
        return next((c for c in self.contenders[:1] if c.is_allowed), None)

    @property
    def current(self) -> dict[int, Results]:
        """Of the batch on screen, by the policy's place."""
        found = (contender.results_on(self._bench.batch) for contender in self.contenders)
        return {place: results for place, results in enumerate(found) if results}

    @property
    def is_busy(self) -> bool:
        return self.replays.is_busy or any(contender.is_busy for contender in self.contenders)

    @property
    def version(self) -> object:
        """It changes whenever the outcome metrics come to mean another policy."""
        return self.first and (self.first, self.first.version)

    def runner(self, metrics: Iterable[str]) -> Runner:
        """For work on these metrics: in a process of A's, if any is an outcome."""
        if set(metrics).isdisjoint(OUTCOME_METRICS):
            return _run_here
        return _refuse if self.first is None else self.first.call

    def rival(self) -> Rival:
        """A, to drive the opponents of one race."""
        if self.first is None:
            raise ValueError("no policy is running. Choose one in the Policy workspace.")
        return Rival(self.first)

    def choose(self, place: int, name: str) -> None:
        """Runs the policy that the user names. With no name, it removes the one there."""
        name = name.strip().strip("\"'")
        if "\0" in name:
            self._bench.tell("A policy's name cannot hold a null character.", is_error=True)
            return
        for old in self.contenders[place : place + 1]:
            old.close()
        if place == 0:
            self.hunt.cancel()
        self.contenders[place : place + 1] = [Contender(name, is_allowed=True)] if name else []

    def take_names(self, names: Sequence[str]) -> None:
        """From a file, so they wait for consent. Those that run already have it."""
        before = self.contenders
        self.hunt.cancel()
        self.contenders = []
        for name in names[: len(LETTERS)]:
            kept = [c for c in before if c.name == name and c not in self.contenders]
            self.contenders.append(
                kept[0] if kept else Contender(name, is_allowed=is_built_in(name))
            )
        for old in set(before) - set(self.contenders):
            old.close()

    def swap(self) -> None:
        self.contenders.reverse()

    def replay(self, env: int, place: int = 0) -> None:
        """Both policies on one course: the seconds before the one at `place` failed, or the lap."""
        if (results := self.current.get(place)) is not None and results.driven[env]:
            failure = results.evaluation.courses[env].time if results.failed[env] else None
            self._bench.select(env)
            title = f"{self.contenders[place].title} on {results.batch.name(env)}"
            self.replays.start(self.contenders, self._entries(), [env], title, failure)

    @property
    def can_watch(self) -> bool:
        return bool(self.current) and len(self._bench.batch or ()) <= MOST_TRACED

    def watch(self) -> None:
        """Every run of the batch, from the start."""
        if self.can_watch:
            title = " and ".join(self.contenders[place].title for place in self.current)
            envs = range(len(self._bench.batch or ()))
            self.replays.start(self.contenders, self._entries(), envs, title)

    def poll(self, *, is_shown: bool = True) -> None:
        """While the outcomes are shown, they sort and colour the grid."""
        self.hunt.poll()
        batch = self._bench.batch
        for contender in self.contenders:
            contender.poll(batch)
        if problem := self.replays.poll(batch):
            self._bench.tell(problem, is_error=True)
        if self.replays.end_if_outdated(self.contenders):
            self._bench.tell("The replay has ended, as its policy has changed")
        current = self.current
        is_awaited = not current and any(contender.task for contender in self.contenders)
        state = current, is_shown, self.worst_first, is_awaited
        if state != self._shown and batch is not None:
            self._shown = state
            self._measure(current.get(0))
            # Between two batches the order stays, or the grid would shuffle twice.
            waiting = self._bench.lens.standing if is_awaited else None
            standing = self._standing(batch) if current else waiting
            if self.contenders or self._bench.lens.standing:
                self._bench.look(standing=standing if is_shown else None)

    def close(self) -> None:
        self.take_names(())

    def _entries(self) -> dict[str, tuple[Contender, Results]]:
        letters = [f"{letter} · " * (len(self.contenders) > 1) for letter in LETTERS]
        return {
            letters[place] + self.contenders[place].title: (self.contenders[place], results)
            for place, results in self.current.items()
        }

    def _standing(self, batch: Batch) -> Standing:
        found = self.current.values()
        failing = np.mean([results.failed for results in found], 0)
        scores = np.mean([results.scores for results in found], 0)
        return Standing(batch, len(found), failing, scores, self.worst_first)

    def _measure(self, results: Results | None) -> None:
        if self._measured is not results:
            if self._measured is not None:
                self._measured.batch.set_metrics(dict.fromkeys(OUTCOME_METRICS))
            if results is not None:
                results.batch.set_metrics(results.metrics)
            self._measured = results


def _run_here(job: Callable[..., T], report: Report, *arguments: object, **options: Any) -> T:
    plain = {name: each.to if isinstance(each, Relay) else each for name, each in options.items()}
    return job(*arguments, progress=report, **plain)


def _refuse(job: Callable[..., T], report: Report, *arguments: object, **options: Any) -> T:
    raise ValueError(NO_POLICY)


def is_built_in(name: str) -> bool:
    try:
        return not policy.runs_code(name) and not policy.policy_files(name)
    except ValueError:
        return False
