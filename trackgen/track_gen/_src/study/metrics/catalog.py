"""The name, unit and meaning of each metric. `docs/tuning.md` has the formulas."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType

from track_gen._src.core.knobs import unknown_name

_KINDS = ("tracks", "gates")


@dataclass(frozen=True)
class Metric:
    """The name, unit and meaning of a number that describes courses."""

    name: str
    label: str
    """What people call it."""
    unit: str
    help: str
    whole: bool = False
    """Whether it counts something."""
    per_batch: bool = False
    """Whether it has one value for a whole batch, and none for each course."""
    kinds: tuple[str, ...] = _KINDS
    """The kinds of course that have it."""
    on_request: bool = False
    """Whether it is measured only when asked for, because it costs far more than the rest."""
    of_policy: bool = False
    """Whether it is the outcome of a policy's run, and so needs a policy."""

    @property
    def axis_label(self) -> str:
        """The label with its unit, for a plot."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


def _outcome(name: str, label: str, help: str) -> Metric:
    return Metric(name, label, "", help, on_request=True, of_policy=True)


def _of_roads(name: str, label: str, unit: str, help: str, *, whole: bool = False) -> Metric:
    return Metric(name, label, unit, help, whole=whole, kinds=("tracks",))


_ALL = (
    Metric("yield", "Yield", "", "The share of the batch that is valid.", per_batch=True),
    Metric(
        "diversity",
        "Diversity",
        "",
        "How far two courses differ in shape, typically.",
        per_batch=True,
    ),
    Metric("length", "Lap length", "m", "The length of a lap, climbs included."),
    Metric(
        "compactness", "Compactness", "", "Enclosed area, as a share of a circle's of the same lap."
    ),
    Metric("min_radius", "Tightest radius", "m", "The radius of the tightest corner."),
    Metric(
        "turning", "Total turning", "turns", "All turning, left and right. A convex loop has 1."
    ),
    Metric("corners", "Corners", "", "Bends to one side of 20 degrees or more.", whole=True),
    Metric(
        "chicanes",
        "Turn reversals",
        "",
        "Changes between left and right, from start to finish.",
        whole=True,
    ),
    Metric("straight_frac", "Straight share", "", "The share of the lap that is nearly straight."),
    Metric("longest_straight", "Longest straight", "m", "The length of the longest straight."),
    Metric(
        "clearance",
        "Narrowest gap",
        "m",
        "The narrowest gap between two stretches of road, or two gates.",
    ),
    Metric(
        "lap_time",
        "Cornering score",
        "",
        "It grows with the length and the tightness of the corners. For a time, see Best lap.",
    ),
    Metric("max_grade", "Steepest slope", "", "The steepest slope, as rise over run."),
    _of_roads("max_bank", "Steepest bank", "degrees", "The steepest bank, to either side."),
    _of_roads("max_twist", "Fastest twist", "degrees/m", "The fastest change of the bank."),
    _of_roads("crossings", "Crossings", "", "Places where the road crosses itself.", whole=True),
    _of_roads("headroom", "Headroom", "m", "The least height between two levels, if it crosses."),
    Metric(
        "difficulty",
        "Difficulty",
        "",
        "From 0 to 1: how twisty, folded, sharp, narrow and steep it is.",
    ),
    Metric("gates", "Gates", "", "The number of gates.", whole=True, kinds=("gates",)),
    Metric(
        "best_lap",
        "Best lap",
        "s",
        "The time of a flying lap on the racing line, within the vehicle's limits.",
        on_request=True,
    ),
    _outcome("finished", "Finished", "1 if the policy completes a lap. Its mean is a share."),
    _outcome("progress", "Progress", "The share of the lap that the policy completes."),
    _outcome("pace", "Pace", "The racing line's lap time over the policy's, where it finishes."),
)

METRICS: Mapping[str, Metric] = MappingProxyType({metric.name: metric for metric in _ALL})
"""Every metric by name."""


def metric_names(
    kind: str = "tracks",
    *,
    per_batch: bool = False,
    on_request: bool = False,
    of_policy: bool = False,
) -> tuple[str, ...]:
    """The metrics that are always measured of each of some "tracks" or "gates".

    `per_batch` adds those of the whole batch, and `on_request` those that must be asked for.
    Those that need a policy come with `of_policy` alone.
    """
    if kind not in _KINDS:
        raise ValueError(unknown_name(kind, _KINDS, "kind"))
    return tuple(
        m.name
        for m in _ALL
        if kind in m.kinds and (per_batch or not m.per_batch)
        if (of_policy if m.of_policy else on_request or not m.on_request)
    )


def requested(names: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that must be asked for."""
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name not in METRICS:
            raise ValueError(unknown_name(name, METRICS, "metric"))
    return tuple(m.name for m in _ALL if m.on_request and m.name in names)
