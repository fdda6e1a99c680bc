"""Remedies for the present settings, tried in the background."""

import time

from track_gen import tuning
from track_gen.tuning import Advice, Remedy
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.jobs.task import Report, Task

_STILL_SECONDS = 0.4  # so that a run of changes starts no search
_MOST_SECONDS = 60.0


class Advisor:
    """`advice` grows while `task` runs. It is only ever about the knobs as they stand."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.task: Task[Advice] | None = None
        self._asked: object = None
        self._so_far: list[Advice] = []
        self._batch: Batch | None = None
        self._wanted_since: float | None = None
        bench.at_close.append(self._stop)

    @property
    def advice(self) -> Advice | None:
        return self._so_far[-1] if self._so_far and self._is_current() else None

    @property
    def searching(self) -> bool:
        return self._wanted_since is not None or (self.task is not None and self.task.running)

    def poll(self) -> None:
        """Drops a search as soon as a knob moves. Other seeds need no new one."""
        if self.task is not None and not self._is_current():
            self.task.cancel()
            self.task, self._asked, self._so_far = None, None, []
            self._batch = None
        batch = None if self._bench.busy or self._bench.shows_files else self._bench.batch
        if batch is not None and not batch.is_measured:
            batch = None
        if batch is not self._batch:
            wanted = batch is not None and self.task is None and tuning.needs_advice(batch.metrics)
            self._batch, self._wanted_since = batch, time.monotonic() if wanted else None

    def refresh(self, *, at_once: bool = False) -> None:
        """Starts a search, if the batch calls for one. Call it while nothing is being dragged."""
        if at_once and self._bench.batch is not None:
            self._bench.batch.measure()
        self.poll()
        since = self._wanted_since
        if since is not None and (at_once or time.monotonic() - since > _STILL_SECONDS):
            self._start()

    def apply(self, remedy: Remedy) -> None:
        """As one undo step."""
        self._bench.adopt(self._bench.settings.with_values(**remedy.changes))

    def _start(self) -> None:
        bench, so_far = self._bench, list[Advice]()
        # Threads cannot share a GPU, and the batch on screen may be using it.
        settings, keep = bench.settings.with_values(num_envs=1, device="cpu"), bench.changed

        def work(report: Report) -> Advice:
            found = tuning.advise(
                settings, keep=keep, seconds=_MOST_SECONDS, progress=report, on_advice=so_far.append
            )
            so_far.append(found)
            return found

        self._asked, self._wanted_since = bench.outline.shaping, None
        self._so_far, self.task = so_far, Task(work)

    def _is_current(self) -> bool:
        return not self._bench.shows_files and self._asked == self._bench.outline.shaping

    def _stop(self) -> None:
        if self.task is not None:
            self.task.cancel()
            self.task.wait(2.0)
