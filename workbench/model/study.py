"""Tuning by evidence: the comparison, the sweep and the search that go on beside the knobs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from track_gen.metrics import metric_names
from track_gen.settings import Settings
from workbench.model.advising import Advisor
from workbench.model.autotune import AutoTune
from workbench.model.batch import Batch
from workbench.model.bench import Bench
from workbench.model.comparison import Comparison, on_seeds_of
from workbench.model.editing import as_text
from workbench.model.sweeping import Sweeping
from workbench.model.task import Report, Task

GALLERY_FORMATS = (".png", ".svg", ".pdf")
_GALLERY_COLUMNS, _MOST_MEASURED = 6, 4096
_FIRST_METRICS = {"x": "compactness", "y": "length", "compared": "turning", "swept": "turning"}


class Study:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.comparison, self.sweeping = Comparison(bench), Sweeping(bench)
        self.autotune, self.advisor = AutoTune(bench), Advisor(bench)
        self.plotted = dict(_FIRST_METRICS)
        """The metric that each plot was last set to."""
        self._export: Task[Path] | None = None

    def metric(self, plot: str) -> str:
        """What a plot shows: its first metric again, while the batch lacks the chosen one."""
        batch = self._bench.batch
        known = metric_names(
            (batch.settings if batch else self._bench.settings).kind, per_batch=True
        )
        return self.plotted[plot] if self.plotted[plot] in known else _FIRST_METRICS[plot]

    def export_comparison(self, path: Path) -> None:
        """Draws A and B as a gallery in the background; B alone if nothing is pinned."""
        b, a = self._bench.settings, self.comparison.pinned
        rows: list[tuple[str, Settings | Batch]] = [(b.config.generator, b)]
        if a is not None and a.is_loaded:
            rows = [(f"A\n{a.title}", a), ("B", b)]
        elif a is not None:
            shown = self.comparison.differences()[:3]
            rows = [
                (
                    "\n".join(["A", *(f"{d.knob} = {d.a}" for d in shown)]),
                    on_seeds_of(a.settings, b),
                ),
                ("\n".join(["B", *(f"{d.knob} = {d.b}" for d in shown)]), b),
            ]
        self._start_export(rows, "compared", path)

    def export_sweep(self, path: Path) -> None:
        """Likewise, with a row for each value of the sweep."""
        if (swept := self.sweeping.swept) is not None:
            rows = [
                (
                    "\n".join(f"{name} = {as_text(value)}" for name, value in row.values.items()),
                    swept.settings.with_values(**row.values),
                )
                for row in swept.rows
                if not row.problem
            ]
            self._start_export(rows, "swept", path)

    def poll(self) -> None:
        self.comparison.poll()
        self.advisor.poll()
        if self._export is not None and not self._export.running:
            done, self._export = self._export, None
            self._bench.tell(done.problem or f"Saved {done.result}", is_error=bool(done.problem))

    def wait(self) -> None:
        """Returns once nothing is under way."""
        self._bench.wait()
        self.poll()
        while running := [task for task in self._tasks() if task.running]:
            running[0].wait()
            self.poll()
        self.poll()

    def _tasks(self) -> list[Task[Any]]:
        sweeping, others = self.sweeping, (self.comparison.task, self.autotune.task, self._export)
        return [task for task in (sweeping.task, sweeping.ranking, *others) if task is not None]

    def _start_export(
        self, rows: Sequence[tuple[str, Settings | Batch]], plot: str, path: Path
    ) -> None:
        if self._export is not None:
            self._bench.tell("The last gallery is still being drawn", is_error=True)
            return
        chosen = (self.metric(name) for name in (plot, "x", "y"))
        kinds = ((row.settings if isinstance(row, Batch) else row).kind for _, row in rows)
        shared = set.intersection(*(set(metric_names(kind)) for kind in kinds))
        metrics = [name for name in dict.fromkeys(chosen) if name in shared]
        measured = min(max(self._bench.settings.config.num_envs, 64), _MOST_MEASURED)

        def work(report: Report) -> Path:
            from viz import comparison  # matplotlib is slow to import

            drawn = []
            for label, row in rows:
                if isinstance(row, Batch):
                    first = row.part(range(min(len(row), _GALLERY_COLUMNS)))
                    drawn.append(comparison.GalleryRow(label, first, row.metrics))
                else:
                    drawn.append(comparison.GalleryRow.of(label, row, _GALLERY_COLUMNS, measured))
                report(len(drawn), len(rows))
            is_pair = plot == "compared" and len(rows) == 2
            colours = comparison.A_AND_B if is_pair else comparison.ROW_COLOURS
            comparison.save_figure(comparison.gallery_figure(drawn, metrics, "", colours), path)
            return path

        self._bench.tell(f"Drawing {path.name}…")
        self._export = Task(work)
