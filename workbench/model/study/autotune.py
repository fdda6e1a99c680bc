"""Goals, and the search for settings that meet them."""

from dataclasses import replace

from track_gen import tuning
from track_gen.metrics import METRICS, metric_names
from track_gen.tuning import Range, Target, Trial, Tuned
from workbench.model.document.bench import Bench
from workbench.model.document.document import on_seeds_of
from workbench.model.jobs.task import Report, Task
from workbench.model.knobs.labels import metric_label
from workbench.model.policy.policies import OUTCOME_METRICS, Policies
from workbench.model.policy.process import Relay
from workbench.model.racing.timing import BEST_LAP

_SEEDS, _DRIVEN_SEEDS = 1024, 256


class AutoTune:
    """`best` follows the search, and `tuned` is its checked result."""

    def __init__(self, bench: Bench, policies: Policies) -> None:
        self._bench, self._policies = bench, policies
        self.targets = [Target("compactness", "=", 0.55), Target("yield", ">=", 0.99)]
        self.searched: dict[str, bool] = {}
        """Where the user has overruled the usual choice of knobs."""
        self.task: Task[Tuned] | None = None
        self.started_from, self.pursued = bench.settings, list[Target]()
        self._leaders: list[Trial] = []
        self._guess: Target | None = None

    @property
    def best(self) -> Trial | Tuned | None:
        return self.tuned or (self._leaders[-1] if self._leaders else None)

    @property
    def tuned(self) -> Tuned | None:
        return None if self.task is None else self.task.result

    def knobs(self) -> dict[str, bool]:
        """Every knob that could be searched, and whether it will be."""
        settings, usual = self._bench.settings, self._usual()
        names = [*(knob.name for knob in tuning.sweepable_knobs(settings)), *usual]
        return {name: self.searched.get(name, name in usual) for name in names}

    def add_target(self) -> None:
        used = {target.metric for target in self.targets}
        names = metric_names(self._bench.settings.kind)
        self.targets.append(self._as_it_stands(next((n for n in names if n not in used), names[0])))

    def set_metric(self, index: int, metric: str) -> None:
        self.targets[index] = self._as_it_stands(metric)
        self._guess = self.targets[index] if METRICS[metric].on_request else None

    def poll(self) -> None:
        """A new goal for a slow metric takes that metric's present value, once it is known."""
        batch = self._bench.batch
        if (guess := self._guess) is not None and batch and guess.metric in batch.means:
            known, self._guess = self._as_it_stands(guess.metric), None
            self.targets = [known if target is guess else target for target in self.targets]

    def set_relation(self, index: int, relation: str) -> None:
        self.targets[index] = replace(self.targets[index], relation=relation)

    def type_value(self, index: int, text: str) -> None:
        target = self.targets[index]
        try:
            self.targets[index] = Target.parse(f"{target.metric}{target.relation}{text.strip()}")
        except ValueError:
            label = metric_label(target.metric)
            problem = f"The goal for {label} must be a finite number; got {text!r:.40}"
            self._bench.tell(problem, is_error=True)

    def start(self) -> None:
        self.cancel()
        settings, targets = self._bench.settings, list(self.targets)
        usual = self._usual()
        knobs = [
            usual.get(name, Range(name)) for name, searched in self.knobs().items() if searched
        ]
        leaders: list[Trial] = []
        metrics = {target.metric for target in targets}
        count = _SEEDS if metrics.isdisjoint(OUTCOME_METRICS) else _DRIVEN_SEEDS
        run = self._policies.runner(metrics)

        def work(report: Report) -> Tuned:
            on_best = Relay(leaders.append)
            return run(tuning.tune, report, settings, targets, knobs, count=count, on_best=on_best)

        self.started_from, self.pursued = settings, targets
        self._leaders, self.task = leaders, Task(work)

    def cancel(self) -> None:
        """The best so far stays, and can be applied."""
        if self.task is not None:
            self.task.cancel()

    def apply(self) -> None:
        """Sets the knobs to the best so far, as one undo step."""
        if (best := self.best) is not None:
            settings = on_seeds_of(best.settings, self._bench.settings)
            is_timed = any(target.metric == BEST_LAP for target in self.pursued)
            self._bench.adopt(settings if is_timed else self._bench.document.timed(settings))

    def _usual(self) -> dict[str, Range]:
        ranges = tuning.default_ranges(self._bench.settings, self.targets)
        return {entry.name: entry for entry in ranges}

    def _as_it_stands(self, metric: str) -> Target:
        if metric == "yield":
            return Target(metric, ">=", 0.99)
        summary = self._bench.batch.metrics.summary() if self._bench.batch else {}
        present = summary.get(metric, 1.0)
        return Target(metric, "=", float(f"{present:.3g}") if abs(present) < 1e12 else 1.0)
