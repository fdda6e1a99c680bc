"""A batch's metrics on the host, and what follows from them."""

import collections
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.study.metrics.catalog import METRICS


@dataclass(frozen=True, eq=False)
class Measurements:
    """`m["length"]` has a value for each env. Means and percentiles count the valid ones only."""

    kind: str
    """Either "tracks" or "gates"."""
    values: Mapping[str, NDArray[np.float32]]
    """A `[num_envs]` array for each metric, in the unit that `METRICS` gives."""
    valid: NDArray[np.bool_]
    """`[num_envs]` whether each course is valid."""
    fail_mask: NDArray[np.int32]
    """`[num_envs]` a bit for each failed check, as in `Track` and `GateSequence`."""
    signature: NDArray[np.float32]
    """`[num_envs, 16]` numbers without a unit that describe each course's shape.

    They do not depend on its place, size or direction.
    """

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name == "best_lap" and name not in self.values:
            raise KeyError(
                'best_lap needs `limits` in `measure`, or also=["best_lap"] in `evaluate`'
            )
        if name in METRICS and METRICS[name].of_policy and name not in self.values:
            raise KeyError(f'{name} needs `policy` and also=["{name}"] in `evaluate`')
        if name not in self.values:
            raise KeyError(unknown_name(name, self.values, "metric of each course:"))
        return self.values[name]

    def __len__(self) -> int:
        return len(self.valid)

    def of_valid(self, name: str) -> NDArray[np.float64]:
        """One metric of the valid courses."""
        values = self[name][self.valid]
        return values[np.isfinite(values)].astype(np.float64)

    def mean(self, name: str) -> float:
        """The batch's mean, or its `yield` or `diversity`. NaN if nothing is valid."""
        if name == "yield":
            return float(self.valid.mean())
        if name == "diversity":
            return self._diversity()
        values = self.of_valid(name)
        return float(values.mean()) if len(values) else math.nan

    def std(self, name: str) -> float:
        """The standard deviation from course to course."""
        values = self.of_valid(name)
        return float(values.std(ddof=1)) if len(values) > 1 else math.nan

    def percentile(self, name: str, percent: float) -> float:
        """The value that `percent` in 100 of the valid courses lie below; NaN with none."""
        values = self.of_valid(name)
        return float(np.percentile(values, percent)) if len(values) else math.nan

    def summary(self) -> dict[str, float]:
        """`mean` of every metric that was measured."""
        names = (name for name, each in METRICS.items() if each.per_batch or name in self.values)
        return {name: self.mean(name) for name in names}

    def failures(self) -> dict[str, int]:
        """The invalid courses by root cause, commonest first; "unknown" if none was recorded."""
        family = GateSequence if self.kind == "gates" else Track
        causes = collections.Counter[str]()
        masks, counts = np.unique(self.fail_mask[~self.valid], return_counts=True)
        for mask, count in zip(masks.tolist(), counts.tolist(), strict=True):
            causes[next((reason.name for reason in family.reasons(mask)), "unknown")] += count
        return dict(causes.most_common())

    def take(self, envs: slice | NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        """Those envs alone."""
        values = {name: column[envs] for name, column in self.values.items()}
        rest = self.valid[envs], self.fail_mask[envs], self.signature[envs]
        return type(self)(self.kind, values, *rest)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Several batches of one kind as one."""
        if len(kinds := {part.kind for part in parts}) != 1:
            raise ValueError(f"parts must be one or more of one kind; got {sorted(kinds)}")
        return cls(
            parts[0].kind,
            {name: np.concatenate([part[name] for part in parts]) for name in parts[0].values},
            np.concatenate([part.valid for part in parts]),
            np.concatenate([part.fail_mask for part in parts]),
            np.concatenate([part.signature for part in parts]),
        )

    def _diversity(self) -> float:
        """The root mean square distance between two signatures, over all pairs."""
        rows = self.signature[self.valid & np.isfinite(self.signature).all(1)].astype(np.float64)
        return math.sqrt(2 * rows.var(0, ddof=1).sum()) if len(rows) > 1 else math.nan
