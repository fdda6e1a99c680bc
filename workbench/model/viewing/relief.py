"""The height and the bank of one road from its start to its end, and its bridges."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from track_gen import io
from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch


class Span(NamedTuple):
    """A bridge, by the metres along the road at which that passes under and over it."""

    under: float
    over: float
    headroom: float


@dataclass(frozen=True, eq=False)
class Relief:
    """A loop's arrays end with its first point again, a lap later."""

    along: Floats
    center: Floats
    left: Floats
    """The height of that border."""
    right: Floats
    bank: Floats
    """In degrees, positive where the left is higher."""
    grade: Floats
    bridges: tuple[Span, ...]
    is_open: bool

    def at(self, values: Floats, along: float) -> float:
        return float(np.interp(along, self.along, values))

    def points_at(self, along: ArrayLike) -> Floats:
        wanted = np.asarray(along, float)
        return np.stack([np.interp(wanted, self.along, axis) for axis in self.center.T], -1)

    def words_at(self, along: float) -> str:
        height, bank = self.at(self.center[:, 2], along), self.at(self.bank, along)
        slope = self.at(self.grade, along)
        return f"height {height:z.2f} m,  slope {slope:+z.1%},  bank {bank:+z.1f}°"


@lru_cache(2)
def relief_of(batch: Batch, env: int) -> Relief | None:
    """None for gates, and for a road that has no shape."""
    count = int(batch.count[env])
    if batch.is_gates or count < 3 or not np.isfinite(batch["outer"][env, :count]).all():
        return None
    if isinstance(batch, LoadedBatch):
        road = batch.courses[env]
    else:
        (road,) = io.courses_of(batch.result, [env])
    assert isinstance(road, io.Road)
    slots, at = np.arange(len(road.center) + road.closed) % len(road.center), road.arclen
    return Relief(
        at[: len(slots)],
        road.center[slots],
        road.left[slots, 2],
        road.right[slots, 2],
        np.degrees(road.bank[slots]),
        road.grade[slots],
        tuple(Span(float(at[b.lower]), float(at[b.upper]), b.headroom) for b in road.bridges),
        not road.closed,
    )
