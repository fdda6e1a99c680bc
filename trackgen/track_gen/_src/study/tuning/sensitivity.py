"""Which knobs move a metric most."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from track_gen._src.core.checks import check_count
from track_gen._src.study.metrics.driven import Driver, check_driver
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.axes import Axis, sweepable_knobs
from track_gen._src.study.tuning.evaluate import Progress, check_settings
from track_gen._src.study.tuning.sweep import sweep
from track_gen._src.study.tuning.table import Row
from track_gen._src.study.tuning.targets import check_metric

_LEAST_YIELD = 0.5
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Effect:
    """What one knob does to a metric, while the others stay put."""

    knob: str
    metric: str
    rows: tuple[Row, ...]
    """A row for each value that was tried."""
    lowest: Row
    """The row with the lowest mean. Rows with under half of the best yield do not count."""
    highest: Row
    """The row with the highest mean, among those that count."""
    counted: int
    """How many rows count. With under two, the knob's effect is unknown."""

    @property
    def swing(self) -> float:
        """From the lowest mean to the highest; 0 if that is rounding, or nothing was valid."""
        swing = self.highest.metrics[self.metric] - self.lowest.metrics[self.metric]
        return swing if swing > _ROUNDING * abs(self.highest.metrics[self.metric]) else 0.0


def sensitivity(
    settings: Settings,
    metric: str,
    knobs: Sequence[str] | None = None,
    *,
    count: int = 128,
    steps: int = 5,
    policy: Driver | None = None,
    progress: Progress | None = None,
) -> list[Effect]:
    """Take each knob across its slider, on the same `count` seeds. The largest swing comes first.

    By default the knobs are all that matter under `settings`, the choice of generator aside.
    `finished`, `progress` and `pace` need a `policy` from `load_policy`.
    """
    check_settings(settings)
    check_metric(metric, settings.kind)
    check_driver(policy, [metric], must_matter=True)
    if knobs is None:
        knobs = [knob.name for knob in sweepable_knobs(settings) if knob.name != "generator"]
    axes = [Axis.across(settings, name, check_count("steps", steps, 2)) for name in knobs]
    total, effects = count * sum(len(axis.values) for axis in axes), list[Effect]()

    def report(before: int, done: int, _: int) -> None:
        if progress:
            progress(before + done, total)

    for axis in axes:
        before = count * sum(len(effect.rows) for effect in effects)
        rows = sweep(
            settings,
            [axis],
            count,
            also=[metric],
            policy=policy,
            progress=functools.partial(report, before),
        )
        effects.append(_effect(axis.name, metric, rows))
    return sorted(effects, key=lambda effect: -effect.swing)


def _effect(knob: str, metric: str, rows: list[Row]) -> Effect:
    usable = [row for row in rows if not math.isnan(row.metrics[metric])]
    if usable and metric != "yield":  # the mean of a few survivors says little
        least = _LEAST_YIELD * max(row.metrics["yield"] for row in usable)
        usable = [row for row in usable if row.metrics["yield"] >= least]
    ranked = sorted(usable, key=lambda row: row.metrics[metric]) or rows[:1]
    return Effect(knob, metric, tuple(rows), ranked[0], ranked[-1], len(usable))
