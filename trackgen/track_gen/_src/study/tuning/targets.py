"""Goals for a batch's metrics."""

import math
import re
from dataclasses import dataclass
from typing import Self

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.study.metrics.catalog import METRICS, metric_names
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.settings.entries import SettingsError

_RELATIONS = ("=", ">=", "<=", ">", "<")
_Z = 1.959964
_FORM = re.compile(r"\s*([\w-]+?)(?:\.p(\d{1,3}))?\s*(>=|<=|==|=|>|<)\s*([^\s<>=]+)\s*")


def check_metric(name: str, kind: str) -> None:
    if name not in (names := metric_names(kind, per_batch=True, on_request=True, of_policy=True)):
        raise SettingsError(unknown_name(name, names, f"metric of {kind}:"))


@dataclass(frozen=True)
class Target:
    """A goal for a metric's mean over the valid courses, or for one of its percentiles."""

    metric: str
    relation: str
    """One of `=`, `>=`, `<=`, `>` and `<`."""
    value: float
    percentile: float | None = None
    """From 0 to 100, or None for the mean."""
    tolerance: float = 0.05
    """How far `=` may miss, as a share of `value`; for `finished`, as a share of the courses."""

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise SettingsError(unknown_name(self.metric, METRICS, "metric"))
        if self.relation not in _RELATIONS:
            raise SettingsError(unknown_name(self.relation, _RELATIONS, "relation"))
        Knob(name="the value").check(self.value)
        Knob(name="the percentile", low=0, high=100, optional=True).check(self.percentile)
        Knob(name="tolerance", low=0, low_excluded=True).check(self.tolerance)
        if self.percentile is not None and METRICS[self.metric].per_batch:
            raise SettingsError(f"{self.metric} belongs to the whole batch, and has no percentiles")

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `compactness=0.55`, `yield>=0.99` or `min_radius.p10>=0.12`."""
        found = _FORM.fullmatch(text.replace("≥", ">=").replace("≤", "<="))
        if found is None:
            raise SettingsError(
                "a target must look like compactness=0.55 or 'yield>=0.99', in quotes in a shell; "
                f"got {text!r:.80}"
            )
        metric, percentile, relation, number = found.groups()
        try:
            value = Knob(name="the value").parse(number.removesuffix("%"))
            return cls(
                metric.lower().replace("-", "_"),
                relation.replace("==", "="),
                value / 100 if number.endswith("%") else value,
                float(percentile) if percentile else None,
            )
        except ValueError as error:
            raise SettingsError(f"{text.strip():.80}: {error}") from None

    def __str__(self) -> str:
        return f"{self.quantity}{self.relation}{self.value:.6g}"

    @property
    def quantity(self) -> str:
        """What is measured, such as `length` or `length.p90`."""
        return self.metric if self.percentile is None else f"{self.metric}.p{self.percentile:g}"

    @property
    def slack(self) -> float:
        """How far `=` may miss, in the metric's own unit."""
        return self.tolerance * (1 if self.metric == "finished" else abs(self.value))

    def measured(self, found: Measurements) -> float:
        """The mean or percentile that this target is about."""
        if self.percentile is None:
            return found.mean(self.metric)
        return found.percentile(self.metric, self.percentile)

    def met_by(self, found: Measurements) -> bool:
        """Whether these measurements reach the target."""
        excess = shortfall(self, self.measured(found))
        return excess < 0 if self.relation in (">", "<") else excess <= 0


def shortfall(target: Target, measured: float) -> float:
    """How far `measured` lies outside what the target allows; negative inside."""
    if target.relation == "=":
        return abs(measured - target.value) - target.slack
    return target.value - measured if ">" in target.relation else measured - target.value


def wilson(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share of `count` cases."""
    middle, total = share * count + _Z**2 / 2, count + _Z**2
    spread = _Z * math.sqrt(count * share * (1 - share) + _Z**2 / 4)
    return max((middle - spread) / total, 0.0), min((middle + spread) / total, 1.0)


def interval(target: Target, found: Measurements) -> tuple[float, float]:
    """The 95% interval of the measurement."""
    measured = target.measured(found)
    if target.metric in ("yield", "finished") and target.percentile is None:
        return wilson(measured, len(found) if target.metric == "yield" else int(found.valid.sum()))
    reach = _Z * standard_error(target, found)
    return measured - reach, measured + reach


def count_to_tell(target: Target, found: Measurements) -> int | None:
    """If the interval has values that meet the target, about how many seeds would decide it."""
    (low, high), measured = interval(target, found), target.measured(found)
    if not (low < high and shortfall(target, min(max(target.value, low), high)) < 0):
        return None
    room = max(target.slack * (target.relation == "="), abs(shortfall(target, measured)))
    reach = max(_Z * standard_error(target, found), (high - low) / 2)
    return math.ceil(len(found) * max((reach / room) ** 2 if room else 0, 2))


def standard_error(target: Target, found: Measurements) -> float:
    """About how much the measurement would differ on other seeds."""
    measured, valid = target.measured(found), max(int(found.valid.sum()), 1)
    if target.metric == "yield":
        return math.sqrt(measured * (1 - measured) / len(found))
    if target.metric == "diversity":
        return measured / math.sqrt(2 * valid)
    if (percent := target.percentile) is None:
        return found.std(target.metric) / math.sqrt(valid)
    reach = math.sqrt(percent * (100 - percent) / valid)
    below, above = max(percent - reach, 0), min(percent + reach, 100)
    return (found.percentile(target.metric, above) - found.percentile(target.metric, below)) / 2
