"""The search for the courses that a policy fails."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workbench.model.batches.hardest import HardestBatch
from workbench.model.document.bench import Bench
from workbench.model.jobs.task import Report, Task
from workbench.model.policy import work
from workbench.model.policy.contender import Contender
from workbench.model.words import counted

if TYPE_CHECKING:
    from track_gen.policy import HardCourses

COUNTS = (8, 16, 32, 64)


class Hunt:
    """It starts from the knobs. What it finds comes on screen as one undo step."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.count = COUNTS[1]
        self.task: Task[tuple[HardCourses, HardestBatch | None]] | None = None
        self.found: HardestBatch | None = None
        self.verdict, self.problem = "", ""

    def start(self, contender: Contender) -> None:
        self.cancel()
        settings, count = self._bench.settings, self.count

        def search(report: Report) -> tuple[HardCourses, HardestBatch | None]:
            hard = contender.call(work.hardest, report, settings, count)
            device = str(settings.config.device)
            return hard, HardestBatch(hard.courses, device) if hard.courses else None

        self.task, self.verdict, self.problem = Task(search), "", ""

    def cancel(self) -> None:
        if self.task is not None:
            self.task.cancel()
        self.task = None

    def show(self) -> None:
        if self.found is not None:
            self._bench.select(None)
            self._bench.show_given(self.found)

    def poll(self) -> None:
        if isinstance(shown := self._bench.document.shown, HardestBatch):
            self.found = shown  # which a project or undo may have brought
        if (done := self.task) is None or done.running:
            return
        self.task, self.problem = None, done.problem or ""
        if done.result is not None:
            hard, batch = done.result
            self.verdict = str(hard)
            if batch is not None:
                self.found = batch
                self.show()
                self._bench.tell(f"Found {counted(len(batch), 'hard ' + batch.noun)}")
