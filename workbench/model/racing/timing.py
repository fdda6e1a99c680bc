"""The metric `best_lap`, which the batches on screen have only while a panel asks for it."""

import threading

import numpy as np

from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.jobs.task import Report, Task
from workbench.model.racing.limits import Limits, limits_on
from workbench.model.racing.line import courses_at_once, solve

BEST_LAP = "best_lap"
_CHUNKS_AT_ONCE = 2


class LapTimer:
    """A and the files beside a batch are timed in that batch's vehicle."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.task: Task[list[Floats]] | None = None
        self.problem: str | None = None
        self._asked: tuple[list[Batch], Limits | None] = [], None
        self._turn = threading.Lock()  # so that what a drag cancels never begins
        self._timed: set[Batch] = set()

    @property
    def has_times(self) -> bool:
        """While a limit is dragged, they may be a moment old."""
        return all(batch in self._timed for batch in self._batches())

    def poll(self, *, is_wanted: bool) -> None:
        batches, limits = self._batches() if is_wanted else [], None
        if batches:
            limits = self._bench.document.limits_of(batches[0].settings.kind)
        if (batches, limits) != self._asked:
            self._ask(batches, limits)
        if (done := self.task) is not None and not done.running:
            self.task, self.problem = None, done.problem
            for batch, times in zip(batches, done.result or (), strict=False):
                batch.set_metrics({BEST_LAP: times})
                self._timed.add(batch)
            self._bench.look()

    def _batches(self) -> list[Batch]:
        bench, lens = self._bench, self._bench.lens
        if (shown := bench.batch) is None:
            return []
        batches = dict.fromkeys([shown, lens.pinned, lens.partner(shown), bench.reference])
        return [batch for batch in batches if batch is not None]

    def _ask(self, batches: list[Batch], limits: Limits | None) -> None:
        if self.task is not None:
            self.task.cancel()
        self._asked, self.task, self.problem = (batches, limits), None, None
        for batch in self._timed - set(batches):
            batch.set_metrics({BEST_LAP: None})
            self._timed.remove(batch)
        if batches:
            self.task = Task(lambda report: _best_laps(batches, limits, report), self._turn)


def _best_laps(batches: list[Batch], limits: Limits | None, report: Report) -> list[Floats]:
    shown, found = batches[0], []
    if not shown.is_loaded:
        limits = limits_on(shown, None, limits)
    done, total = 0, sum(int(batch.valid.sum()) for batch in batches)
    for batch in batches:
        times, valid = np.full(len(batch), np.nan, np.float32), np.flatnonzero(batch.valid).tolist()
        size = _CHUNKS_AT_ONCE * courses_at_once(batch)
        own = limits if batch.is_gates == shown.is_gates else None
        for first in range(0, len(valid), size):
            for env, line in solve(batch, valid[first : first + size], own).items():
                times[env] = line.lap_time if line and not line.problem else np.nan
                done += 1
            report(done, total)
        found.append(times)
    return found
