"""One policy, which keeps up with the batch on screen and with its own files."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.model.jobs.task import Report, Task
from workbench.model.policy import work
from workbench.model.policy.process import PolicyProcess
from workbench.model.policy.stamps import Stamps, Watch, stamps_of

if TYPE_CHECKING:
    from track_gen.policy import Evaluation, Explanation, Trace

T = TypeVar("T")


@dataclass(eq=False)
class Results:
    """How one version of a policy fared on one batch."""

    batch: Batch
    evaluation: Evaluation
    explanation: Explanation | None = None

    @cached_property
    def driven(self) -> NDArray[np.bool_]:
        return self.evaluation.valid

    @cached_property
    def failed(self) -> NDArray[np.bool_]:
        return self.driven & ~self.evaluation.finished

    @cached_property
    def scores(self) -> Floats:
        """Higher is better: a failure is below 0, and a finish is its pace."""
        found = self.evaluation
        scores = np.where(self.failed, np.nan_to_num(found.progress) - 1, np.nan_to_num(found.pace))
        return np.where(self.driven, scores, np.nan).astype(np.float32)

    @cached_property
    def metrics(self) -> dict[str, Floats]:
        found = self.evaluation
        values = {"finished": found.finished, "pace": found.pace, "progress": found.progress}
        return {k: np.where(self.driven, v, np.nan).astype(np.float32) for k, v in values.items()}

    @cached_property
    def ends(self) -> Floats:
        """`[E, 3]`: where each run ended."""
        return np.array([outcome.position for outcome in self.evaluation.courses], np.float32)

    @cached_property
    def times(self) -> NDArray[np.float64]:
        """`[2, E]`: the racing line's laps, and the policy's."""
        return np.stack([self.evaluation.line_time, self.evaluation.lap_time])

    @cached_property
    def behind(self) -> Floats:
        """`[E]`: by what share each lap is slower than the racing line's."""
        return np.asarray(self.times[1] / self.times[0] - 1, np.float32)

    @cached_property
    def endings(self) -> dict[str, NDArray[np.intp]]:
        """The envs that ended in each way: finishes first, then the commonest."""
        names = np.array([outcome.ending for outcome in self.evaluation.courses])
        envs = {str(n): np.flatnonzero(names == n) for n in np.unique(names[self.driven])}
        return dict(sorted(envs.items(), key=lambda e: (e[0] != "finished", -len(e[1]))))


class Contender:
    """Until it `is_allowed`, it is only a name, and none of its code runs.

    `results` are the last that it had, which may be of an earlier batch.
    """

    def __init__(self, name: str, *, is_allowed: bool) -> None:
        self.name, self.is_allowed = name, is_allowed
        self.results: Results | None = None
        self.problem: str | None = None
        self.reload_problem: str | None = None
        """Why its changed files do not run. The version before them still does."""
        self.reloaded_at = ""
        self.version = 0
        self.task: Task[Evaluation] | None = None
        self.explaining: Task[Explanation] | None = None
        self._process = PolicyProcess(name)
        self._candidate: PolicyProcess | None = None  # with changed files, until it has driven
        self._others: set[PolicyProcess] = set()
        self._has_driven = self._is_closed = False
        self._asked: Batch | None = None
        self._stamps: Stamps = {}
        self._watch, self._turn = Watch(), threading.Lock()

    @property
    def title(self) -> str:
        """Its name without the folders."""
        return PurePath(self.name).name

    @property
    def is_busy(self) -> bool:
        return self.task is not None or self.explaining is not None

    def results_on(self, batch: Batch | None) -> Results | None:
        return self.results if self.results and self.results.batch is batch else None

    def poll(self, batch: Batch | None) -> None:
        if not self.is_allowed or batch is None:
            return
        if self.task is not None and not self.task.running:
            self._take_in(self.task)
        if (done := self.explaining) is not None and not done.running and self.results:
            self.results.explanation, self.explaining = done.result, None
            self.problem = done.problem
        if self._candidate is None and self._watch.has_changed(self._stamps):
            self.reload()
        if batch is not self._asked:
            self._drive(batch)

    def reload(self) -> None:
        """Reads its files again, in a new process. The old one stays until that has driven."""
        if self._candidate is not None:
            self._candidate.close()
        self._candidate, self._asked = PolicyProcess(self.name), None

    def trace(self, results: Results, env: int, report: Report) -> Trace | None:
        """Of one run, from any thread but the window's."""
        outcome = results.evaluation.courses[env]
        if outcome.trace is not None or not results.driven[env]:
            return outcome.trace
        with self._turn:
            return self._process.call(work.trace, report, outcome.course)

    def call(self, job: Callable[..., T], report: Report, *arguments: object, **options: Any) -> T:
        """As `PolicyProcess.call`, in a further process: meanwhile it still follows the batch."""
        process = self.another_process()
        try:
            return process.call(job, report, *arguments, **options)
        finally:
            self.dismiss(process)

    def another_process(self) -> PolicyProcess:
        """It ends with this contender, or with `dismiss`."""
        self._others.add(process := PolicyProcess(self.name))
        if self._is_closed:
            process.close()
        return process

    def dismiss(self, process: PolicyProcess) -> None:
        process.close()
        self._others.discard(process)

    def close(self) -> None:
        self._is_closed = True
        self._cancel()
        for process in (self._process, self._candidate, *self._others.copy()):
            if process is not None:
                process.close()

    def _cancel(self) -> None:
        for task in (self.task, self.explaining):
            if task is not None:
                task.cancel()
        self.task = self.explaining = None

    def _drive(self, batch: Batch) -> None:
        self._cancel()
        if self._candidate is not None and not self._candidate.is_alive:
            self.reload()
        if self._candidate is None and not self._process.is_alive:
            self._process, self._has_driven = PolicyProcess(self.name), False
        process, self._asked = self._candidate or self._process, batch
        self.task = Task(
            lambda report: process.call(work.drive, report, work.courses_of(batch)), self._turn
        )

    def _take_in(self, task: Task[Evaluation]) -> None:
        assert self._asked is not None
        candidate, self._candidate, self.task = self._candidate, None, None
        if candidate:  # a file that it did not get to is still watched
            self._stamps = stamps_of(self._stamps) | candidate.stamps
        else:
            self._stamps = self._process.stamps | self._stamps
        if candidate and task.result is None and self._has_driven and self._process.is_alive:
            candidate.close()
            self.reload_problem = task.problem
            if self.results_on(self._asked) is None:
                self._asked = None
            return
        if candidate:
            self._process.close()
            self._process, self._has_driven, self.reload_problem = candidate, False, None
            self.version += 1
            self.reloaded_at = time.strftime("%H:%M:%S") if task.result else ""
        self.problem = task.problem
        self.results = None if task.result is None else Results(self._asked, task.result)
        if task.result is not None:
            process, self._has_driven = self._process, True
            self.explaining = Task(lambda report: process.call(work.explain, report), self._turn)
