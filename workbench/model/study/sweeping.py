"""What one or two knobs would do, and which knobs matter most."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import GateSequence, tuning
from track_gen.metrics import METRICS
from track_gen.settings import Settings
from workbench.model.document.bench import Bench
from workbench.model.jobs.task import Report, Task
from workbench.model.policy.policies import OUTCOME_METRICS, Policies, Runner

SEEDS = 64
_STEPS = 7


@dataclass(frozen=True, eq=False)
class Thumbnail:
    """A course in plan, about the middle of its box."""

    line: NDArray[np.float32]
    bars: NDArray[np.float32]
    """`[gate, 2, 2]`; none on a track."""
    width: float
    valid: bool
    closed: bool = True

    @property
    def size(self) -> float:
        return 2 * float(np.abs(self.line).max(initial=0)) + self.width


@dataclass(frozen=True, eq=False)
class Swept:
    settings: Settings
    axes: list[tuning.Axis]
    rows: list[tuning.Row]
    thumbnails: list[Thumbnail | None]
    """For one knob: one course at each value."""


class Sweeping:
    """`swept` is the last finished sweep of `knobs`. `refresh` keeps it up with the other knobs."""

    def __init__(self, bench: Bench, policies: Policies) -> None:
        self._bench, self._policies = bench, policies
        self.knobs: tuple[str, ...] = ()
        self._also: tuple[str, ...] = ()
        self.task: Task[Swept] | None = None
        self.ranking: Task[list[tuning.Effect]] | None = None
        self._last: Swept | None = None
        self._asked: tuple[Settings, int] | None = None
        self._seen: tuple[object, ...] = ()
        self._driver: object = None
        self._ranked: tuple[Settings, str, object] | None = None
        self._choices: tuple[Settings | None, list[str]] = (None, [])

    @property
    def swept(self) -> Swept | None:
        return (self.task and self.task.result) or self._last

    @property
    def choices(self) -> list[str]:
        """The knobs that can be swept now."""
        if self._choices[0] is not (settings := self._bench.settings):
            self._choices = settings, [knob.name for knob in tuning.sweepable_knobs(settings)]
        return self._choices[1]

    def sweep(self, *knobs: str) -> None:
        """Starts on one knob or two; with none, stops."""
        if self.task is not None:
            self.task.cancel()
        self.knobs = tuple(dict.fromkeys(knobs))
        self.task = self._last = self._asked = None
        self._seen = ()
        self.refresh()

    def show(self, metric: str) -> None:
        """A slow metric is swept only while it is shown."""
        if (also := (metric,) * METRICS[metric].on_request) != self._also:
            self._also = also
            if also or not (self.task and self.task.result):
                self.sweep(*self.knobs)

    def refresh(self) -> None:
        """Sweeps again if another knob, the seed, the selection or a timed vehicle has changed."""
        bench, also = self._bench, self._also
        if self._driver != (driver := self._driver_of(*also)):
            self._driver, self._asked = driver, None
        seen = bench.batch, bench.selected, bench.settings.limits, driver
        if not self.knobs or self._seen == seen or bench.busy:
            return
        self._seen = seen
        if not set(self.knobs) <= set(self.choices):
            self.sweep(*(name for name in self.knobs if name in self.choices))
            return
        settings, knobs = bench.settings, self.knobs
        env = (bench.selected or 0) if len(knobs) == 1 else 0
        if self._asked is None or self._asked[1] != env or self._differs(self._asked[0]):
            if self.task is not None:
                self.task.cancel()
            self._last, self._asked = self.swept, (settings, env)
            run = self._policies.runner(also)
            self.task = Task(lambda report: _sweep(run, settings, knobs, also, env, report))

    def adopt(self, row: tuning.Row) -> None:
        """Sets the knobs to a row's values, as one undo step."""
        try:
            if row.problem:
                raise ValueError(row.problem)
            settings = self._bench.settings.with_values(**row.values)
            if self._also and row.limits and asdict(settings.limits_in_force()) != row.limits:
                settings = settings.with_limits(**row.limits)  # which its time was for
            self._bench.adopt(settings)
        except ValueError as error:
            self._bench.tell(str(error), is_error=True)

    def rank(self, metric: str) -> None:
        """Starts to find out which knobs move a metric most."""
        if self.ranking is not None:
            self.ranking.cancel()
        settings = self._bench.settings
        self._ranked, run = (
            (settings, metric, self._driver_of(metric)),
            self._policies.runner([metric]),
        )
        self.ranking = Task(
            lambda report: run(tuning.sensitivity, report, settings, metric, count=SEEDS // 2)
        )

    def is_ranked(self, metric: str) -> bool:
        """Whether `ranking` is about this metric and the present settings."""
        return self._ranked == (self._bench.settings, metric, self._driver_of(metric))

    def _driver_of(self, *metrics: str) -> object:
        return None if set(metrics).isdisjoint(OUTCOME_METRICS) else self._policies.version

    def _differs(self, before: Settings) -> bool:
        """Whether more has changed than the swept knobs."""
        now, skipped = self._bench.settings, dict.fromkeys([*self.knobs, "num_envs"])
        a, b = ((s.kind, s.seed, s.values() | skipped) for s in (before, now))
        return a != b or (bool(self._also) and before.limits_in_force() != now.limits_in_force())


def _sweep(
    run: Runner,
    settings: Settings,
    knobs: tuple[str, ...],
    also: tuple[str, ...],
    env: int,
    report: Report,
) -> Swept:
    axes = [_axis(settings, name) for name in knobs]
    rows = run(tuning.sweep, report, settings, axes, SEEDS, also=also)
    thumbnails = [
        None if row.problem else _thumbnail(settings.with_values(**row.values), env)
        for row in (rows if len(axes) == 1 else [])
    ]
    return Swept(settings, axes, rows, thumbnails)


def _axis(settings: Settings, name: str) -> tuning.Axis:
    """Across the slider, with the present value in the place of the one nearest to it."""
    values, present = tuning.Axis.across(settings, name, _STEPS).values, settings.config.value(name)
    if present in values or not isinstance(present, int | float):
        return tuning.Axis(name, values)
    nearest = min(values, key=lambda value: abs(value - present))
    return tuning.Axis(name, [present if value == nearest else value for value in values])


def _thumbnail(settings: Settings, env: int) -> Thumbnail | None:
    course = tuning.generate(settings, 1, env)

    def plan(name: str) -> NDArray[Any]:
        return np.asarray(getattr(course, name).numpy()[: course.count.numpy()[0], :2])

    is_gates = isinstance(course, GateSequence)
    line = plan("position" if is_gates else "center")
    if len(line) < 2 or not np.isfinite(line).all():
        return None
    middle, valid = (line.min(0) + line.max(0)) / 2, bool(course.valid.numpy()[0])
    if is_gates:
        return Thumbnail(
            line - middle, np.stack([plan("left"), plan("right")], 1) - middle, 0, valid
        )
    width = float(np.nan_to_num(np.linalg.norm(plan("outer") - plan("inner"), axis=1)).mean())
    closed = bool(settings.config.value("closed"))
    return Thumbnail(line - middle, np.zeros((0, 2, 2), np.float32), width, valid, closed)
