"""The openings that an agent has to pass in order: gates, or cross-sections of a road."""

import math
from dataclasses import dataclass
from typing import Self

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand, HasGateFrames, Layout, check_source
from track_gen._src.core.results.batch import Batch, per_env, per_point
from track_gen._src.core.structs import filled
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.tree import direction_at
from track_gen._src.runtime.shared.guide import Guide, copy_of
from track_gen._src.runtime.shared.index import LoopIndex
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.resample import capacity_for, point_at, start_walk, walk_to
from track_gen._src.runtime.shared.rows import (
    STATUS,
    Rows,
    by_env,
    generation_of,
    nowhere,
    selected,
)
from track_gen._src.runtime.shared.utility import Utility, check_positive, run_masked

_BIG = 1e30


@dataclass(eq=False)
class CheckpointSet(Batch):
    """Each env's checkpoints in order, NaN from its `count` on."""

    position: wp.array[wp.vec3f] = per_point(wp.vec3f)
    left: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """One end of the opening: a gate's left post, or a point of the inner border."""
    right: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """The other: the right post, or a point of the outer border."""
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """The unit direction in which to pass."""
    up_half: wp.array[float] = per_point(wp.float32)
    """Half the height of the opening; 1e30 on a road, which has no ceiling."""
    count: wp.array[int] = per_env(wp.int32)
    valid: wp.array[int] | None = per_env(wp.int32, default=None)
    """Progress stands still where this is 0."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """Progress starts again where this changes."""

    def __post_init__(self) -> None:
        self._guide: Guide | None = None

    @classmethod
    def from_gates(cls, seq: HasGateFrames) -> Self:
        """The gates as checkpoints. No array is copied, so they follow every regeneration."""
        check_source(seq, HasGateFrames, optional=STATUS, consumer="CheckpointSet.from_gates")
        status = getattr(seq, "valid", None), getattr(seq, "generation", None)
        return cls(
            seq.position, seq.left, seq.right, seq.forward, seq.half_size, seq.count, *status
        )

    def clone(self) -> Self:
        """A copy in new arrays, which the next regeneration leaves alone."""
        copy = super().clone()
        copy._guide = None if self._guide is None else copy_of(self._guide)
        return copy


@wp.struct
class _Road:
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    rows: Rows


@wp.struct
class _Report:
    valid: wp.array[int]
    generation: wp.array[int]
    truncated: wp.array[int]
    step: wp.array[float]


@wp.kernel(enable_backward=False)
def _sample(
    first: int,
    mask: wp.array[int],
    road: _Road,
    spacing: float,
    guide: Guide,
    out: OnDevice[CheckpointSet],
    report: _Report,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    center = guide.centers.points[e]
    n = guide.centers.count[e]
    capacity = guide.place.shape[1]
    walk = start_walk(center, n, spacing, capacity)
    out.count[e] = walk.count
    report.truncated[e] = walk.truncated
    report.step[e] = float(walk.step)
    report.valid[e] = wp.where(selected(road.rows.valid, e), 1, 0)
    report.generation[e] = generation_of(road.rows, e)
    for i in range(n):
        guide.width[e, i] = wp.length(plan(road.outer[e, i] - road.inner[e, i]))
    for k in range(walk.count):
        walk = walk_to(walk, center, n, k)
        slot = e * capacity + k
        out.position[slot] = point_at(center, n, walk)
        out.left[slot] = point_at(road.inner[e], n, walk)
        out.right[slot] = point_at(road.outer[e], n, walk)
        out.tangent[slot] = direction_at(center, n, walk.segment, 1)
        out.up_half[slot] = _BIG
        guide.place[e, k] = float(walk.segment) + walk.fraction
    for slot in range(e * capacity + walk.count, (e + 1) * capacity):
        out.position[slot] = nowhere()
        out.left[slot] = nowhere()
        out.right[slot] = nowhere()
        out.tangent[slot] = nowhere()
        out.up_half[slot] = wp.nan


class CheckpointSampler(Utility[CheckpointSet]):
    """Lays cross-sections at equal distances along the centerline, from its first point on.

    Args:
        track: Read in place, on construction and by each :meth:`sample`.
        spacing: Adjusted in each env so that a whole number of checkpoints, 3 or more, fits.
        max_checkpoints: Slots for each env. By default, half as many again as the longest valid
            track now needs, which is read back once.
    """

    def __init__(self, track: HasBand, spacing: float, max_checkpoints: int | None = None) -> None:
        super().__init__(track, HasBand)
        spacing, layout = check_positive("spacing", spacing), self._layout
        slots = capacity_for("max_checkpoints", max_checkpoints, track, "center", layout, spacing)
        num_envs, device = self._num_envs, self._device
        self._max_checkpoints = slots
        self.truncated: wp.array[int] = wp.zeros(num_envs, int, device)
        """1 where the checkpoints lie further apart than asked, for want of slots."""
        self.step: wp.array[float] = wp.full(num_envs, math.nan, float, device)
        """Each env's distance between checkpoints; NaN without a valid track."""
        self._index = LoopIndex(track.center, self._rows, layout, flat=True)
        self._result = ring = CheckpointSet.alloc(Layout(num_envs, slots, device))
        ring._guide = filled(
            Guide,
            centers=self._index.rings,
            width=wp.zeros((num_envs, layout.stride), float, device),
            place=wp.zeros((num_envs, slots), float, device),
        )
        borders = {name: by_env(getattr(track, name), layout) for name in ("inner", "outer")}
        road = filled(_Road, rows=self._rows, **borders)
        report = filled(_Report, truncated=self.truncated, step=self.step)
        report.valid, report.generation = ring.valid, ring.generation
        args = road, spacing, ring._guide, on_device(CheckpointSet, ring), report
        self._sample = self._job(_sample, None, *args)
        self.sample()

    @property
    def max_checkpoints(self) -> int:
        """Slots for each env."""
        return self._max_checkpoints

    def sample(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> CheckpointSet:
        """Lay the checkpoints of all envs, or of those in `mask`, on the track as it is now."""
        ctx = self._masked_context(stream, ctx, mask)
        self._index.refresh(ctx, mask)
        run_masked(self._sample, ctx, mask)
        return self._result
