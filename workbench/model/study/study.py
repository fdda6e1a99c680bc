"""Tuning by evidence: the comparison, the sweep and the search that go on beside the knobs."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from track_gen import GateSequence, Track, io, tuning
from track_gen.metrics import metric_names
from track_gen.settings import Settings
from workbench.model.batches.batch import Batch
from workbench.model.batches.chunks import Chunks
from workbench.model.batches.stars import starred_envs
from workbench.model.document.bench import Bench
from workbench.model.document.document import on_seeds_of
from workbench.model.document.picks import Picks
from workbench.model.filing.exports import Exports, manifest_beside
from workbench.model.jobs.task import Report, Task
from workbench.model.knobs.editing import as_text
from workbench.model.policy.policies import Policies
from workbench.model.racing.timing import BEST_LAP, LapTimer
from workbench.model.study.advising import Advisor
from workbench.model.study.autotune import AutoTune
from workbench.model.study.comparison import Comparison
from workbench.model.study.sweeping import Sweeping

_MOST_COLUMNS, _MOST_MEASURED = 12, 4096
_FIRST_METRICS = {"x": "compactness", "y": "length", "compared": "turning", "swept": "turning"}


class Study:
    def __init__(self, bench: Bench, exports: Exports, policies: Policies) -> None:
        self._bench, self._exports, self._policies = bench, exports, policies
        self.comparison, self.sweeping = Comparison(bench), Sweeping(bench, policies)
        self.autotune, self.advisor = AutoTune(bench, policies), Advisor(bench)
        self.laps = LapTimer(bench)
        self.plotted = dict(_FIRST_METRICS)
        """The metric that each plot was last set to."""

    def metrics_for(self, kind: str, *, per_batch: bool = False) -> list[str]:
        """Those that can be chosen. The outcomes can while there is a policy."""
        has_policy = bool(self._policies.contenders)
        return list(metric_names(kind, per_batch=per_batch, on_request=True, of_policy=has_policy))

    def metric(self, plot: str) -> str:
        """What a plot shows: its first metric again, while the batch lacks the chosen one."""
        batch = self._bench.batch
        known = self.metrics_for((batch or self._bench).settings.kind, per_batch=True)
        return self.plotted[plot] if self.plotted[plot] in known else _FIRST_METRICS[plot]

    def remark_on(self, picks: Picks) -> str:
        """What a gallery of several settings makes of these."""
        if len(self._columns(picks)) == len(picks.envs):
            return "Each course's seed gets a column."
        here = " that are in this batch" * (picks.scope == "starred")
        return f"Each column is a seed, so it shows the first {_MOST_COLUMNS}{here} at most."

    def export_comparison(self, picks: Picks, path: Path) -> str | None:
        """Starts to draw A and B, or B alone. Returns why not, if it cannot."""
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
        return self._start_export(rows, picks, "compared", path)

    def export_sweep(self, picks: Picks, path: Path) -> str | None:
        """Likewise, with a row for each value of the sweep."""
        swept = self.sweeping.swept
        rows = [
            (
                "\n".join(f"{name} = {as_text(value)}" for name, value in row.values.items()),
                swept.settings.with_values(**row.values),
            )
            for row in (swept.rows if swept else ())
            if swept and not row.problem
        ]
        return self._start_export(rows, picks, "swept", path) if rows else "Sweep a knob first."

    def poll(self) -> None:
        self.comparison.poll()
        self.advisor.poll()
        self.laps.poll(is_wanted=BEST_LAP in self._metrics_in_use())
        self.autotune.poll()
        self._exports.poll()

    def wait(self) -> None:
        """Returns once nothing is under way."""
        self._bench.wait()
        self.poll()
        while running := [task for task in self._tasks() if task.running]:
            running[0].wait()
            self.poll()
        self.poll()

    def _metrics_in_use(self) -> set[str | None]:
        """Of the batch on screen. A sweep measures batches of its own."""
        lens, plots = self._bench.lens, ["x", "y", *["compared"] * bool(self.comparison.pinned)]
        goals = (target.metric for target in self.autotune.targets)
        return {lens.sort_by, lens.colour_by, *lens.brushes, *goals, *map(self.plotted.get, plots)}

    def _tasks(self) -> list[Task[Any]]:
        sweeping = self.sweeping
        others = self.comparison.task, self.autotune.task, self._exports.task, self.laps.task
        return [task for task in (sweeping.task, sweeping.ranking, *others) if task is not None]

    def _in_one_vehicle(self, row: Settings | Batch) -> Settings | Batch:
        present = self._bench.settings
        if isinstance(row, Batch) or row.kind != present.kind:
            return row
        return replace(row, limits=present.limits_in_force())

    def _columns(self, picks: Picks) -> list[int]:
        """Envs of the batch on screen, in the grid's order."""
        bench, envs = self._bench, np.array(picks.envs)
        if bench.batch is None:
            return []
        if picks.scope == "starred":
            envs = starred_envs(bench.batch, bench.document.stars)
        return [int(env) for env in bench.lens.ordered(bench.batch, envs)[:_MOST_COLUMNS]]

    def _start_export(
        self, rows: Sequence[tuple[str, Settings | Batch]], picks: Picks, plot: str, path: Path
    ) -> str | None:
        if not (envs := self._columns(picks)):
            return "No starred course is in this batch. File has a gallery of the starred alone."
        chosen = (self.metric(name) for name in (plot, "x", "y"))
        kinds = ((row.settings if isinstance(row, Batch) else row).kind for _, row in rows)
        shared = set.intersection(*(set(metric_names(kind, on_request=True)) for kind in kinds))
        metrics = [name for name in dict.fromkeys(chosen) if name in shared]
        if BEST_LAP in metrics:
            if not all(BEST_LAP in row.means for _, row in rows if isinstance(row, Batch)):
                return "The laps of the files are still being timed."
            rows = [(label, self._in_one_vehicle(row)) for label, row in rows]
        measured = min(max(self._bench.settings.config.num_envs, 64), _MOST_MEASURED)

        def work(report: Report) -> str:
            from viz import comparison  # matplotlib is slow to import

            drawn, origins = [], list[io.Origin]()
            for label, row in rows:
                if isinstance(row, Batch):  # files, which stand beside the same envs on screen
                    beside = [env % len(row) for env in envs]
                    drawn.append(comparison.GalleryRow(label, row.part(beside), row.metrics))
                    origins += [io.Origin(path.name, row.name(env)) for env in beside]
                else:
                    measurements = tuning.evaluate(row, measured, also=metrics)
                    drawn.append(
                        comparison.GalleryRow(
                            label, _courses(row, envs), measurements, row.config.venue
                        )
                    )
                    name = label.replace("\n", ", ")
                    origins += [io.Origin(path.name, f"{name}: {env}", row, env) for env in envs]
                report(len(drawn), len(rows))
            is_pair = plot == "compared" and len(rows) == 2
            colours = comparison.A_AND_B if is_pair else comparison.ROW_COLOURS
            figure = comparison.gallery_figure(drawn, metrics, "", colours, list(map(str, envs)))
            comparison.save_figure(figure, path)
            io.write_manifest(manifest_beside(path), "gallery", origins)
            return f"Saved {path}"

        return self._exports.start(work)


def _courses(settings: Settings, envs: Sequence[int]) -> Track | GateSequence:
    courses = Chunks()
    for env in envs:
        courses.add(tuning.generate(settings, 1, env))
    return courses.joined()
