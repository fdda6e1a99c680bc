"""How the batch is looked at: sorted, coloured, brushed, and beside another."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from workbench.model.batches.batch import Batch


class Repeated(Batch):
    """Files, over and over, so that each env of a generated batch has one beside it."""

    def __init__(self, files: Batch, count: int) -> None:
        settings = files.settings.with_values(num_envs=count, device="cpu")
        super().__init__(settings, files.part(np.arange(count) % len(files)), 0.0)
        self.files = files


@dataclass(frozen=True, eq=False)
class Standing:
    """How the policies fared on each env of a batch. A metric that sorts or colours comes first."""

    batch: Batch
    policies: int
    failing: NDArray[np.float64]
    """The share of the policies that fail."""
    scores: NDArray[np.float32]
    """Higher is better, and NaN was not driven."""
    sorts: bool


@dataclass(frozen=True, eq=False)
class Lens:
    """A metric that the batch lacks, such as `gates` on tracks, is passed over."""

    sort_by: str | None = None
    descending: bool = False
    colour_by: str | None = None
    brushes: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    pinned: Batch | None = None
    """A: on the seeds of the batch, or from files."""
    repeated: Repeated | None = None
    side_by_side: bool = True
    marks_files: bool = True
    """Whether histograms show the open files beside a generated batch."""
    standing: Standing | None = None
    aspect: float = 1.0
    """The width over the height of the room that the grid is to fill."""

    @property
    def reads_metrics(self) -> bool:
        return bool(self.sort_by or self.colour_by or self.brushes or self.standing)

    def brushing(self, metric: str, ends: tuple[float, float] | None) -> Self:
        """With that range of a metric highlighted, or with None, no range of it."""
        brushes = {name: kept for name, kept in self.brushes.items() if name != metric}
        return replace(self, brushes=brushes | ({metric: (min(ends), max(ends))} if ends else {}))

    def brushed(self, batch: Batch) -> NDArray[np.bool_] | None:
        """Which envs are valid and inside every brush; None while there is no brush."""
        inside = [
            (low <= batch.metrics[name]) & (batch.metrics[name] <= high)
            for name, (low, high) in self.brushes.items()
            if name in batch.metrics.values
        ]
        return np.logical_and.reduce([batch.valid, *inside]) if inside else None

    def ordered(self, batch: Batch, envs: NDArray[np.intp]) -> NDArray[np.intp]:
        """`envs` as they are laid out. Sorting leaves the invalid ones for last."""
        if self.sort_by is None or self.sort_by not in batch.metrics.values:
            standing = self.standing
            if standing is None or not standing.sorts or len(standing.batch) != len(batch):
                return envs
            return envs[np.lexsort((standing.scores[envs], -standing.failing[envs]))]
        keys = batch.metrics[self.sort_by][envs] * (-1 if self.descending else 1)
        return envs[np.lexsort((keys, ~batch.valid[envs]))]

    def colour_range(self, batch: Batch) -> tuple[float, float] | None:
        if self.colour_by is None or self.colour_by not in batch.metrics.values:
            return None
        values = batch.metrics.of_valid(self.colour_by)
        return (float(values.min()), float(values.max())) if len(values) else None

    def partner(self, batch: Batch) -> Batch | None:
        """The pinned batch, unless it has yet to catch up with a change of seeds."""
        if self.pinned is not None and self.pinned.is_loaded and not batch.is_loaded:
            made = self.repeated
            return made if made and made.files is self.pinned and len(made) == len(batch) else None
        if (
            self.pinned is None
            or batch.is_loaded
            or not np.array_equal(self.pinned.seeds, batch.seeds)
        ):
            return None
        return self.pinned
