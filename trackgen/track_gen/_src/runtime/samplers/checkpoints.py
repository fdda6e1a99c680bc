"""The openings that an agent has to pass in order: gates, or cross-sections of a road."""

import math
from dataclasses import dataclass
from typing import Self

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import GateSequence, HasBand, HasGateFrames, Layout, check_source
from track_gen._src.core.results.batch import Batch, per_env, per_point
from track_gen._src.core.structs import filled
from track_gen._src.geometry.road import (
    Place,
    borders_at,
    center_at,
    direction_from,
    measure,
    place_on,
)
from track_gen._src.runtime.shared.index import LoopIndex, Rings
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.resample import capacity_for, start_walk, walk_to
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import (
    STATUS,
    Rows,
    crosses_itself,
    generation_of,
    is_open,
    nowhere,
    selected,
)
from track_gen._src.runtime.shared.utility import Utility, check_positive, run_masked

_BIG = 1e30


@wp.struct
class Guide:
    """The roads that checkpoints lie on, as of the last sampling. Empty if they lie on none."""

    roads: Roads
    places: wp.array2d[Place]


def _copy_of(guide: Guide) -> Guide:
    def clones(struct: object, *names: str) -> dict[str, object]:
        return {name: wp.clone(getattr(struct, name)) for name in names}

    centers = filled(Rings, **clones(guide.roads.centers, "points", "radius", "count", "end"))
    lines = clones(guide.roads, "inner", "outer", "tangent", "arclen", "length")
    rows = filled(Rows, **clones(guide.roads.rows, "open", "crossings"))
    roads = filled(Roads, centers=centers, rows=rows, **lines)
    copy: Guide = filled(Guide, roads=roads, **clones(guide, "places"))
    return copy


@dataclass(eq=False)
class CheckpointSet(Batch):
    """Each env's checkpoints in order, NaN from its `count` on."""

    position: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]`, in metres in the world frame: the checkpoint's centre."""
    left: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]`, in metres in the world frame: one end of the opening.

    It is a gate's left post, or a point of the inner border.
    """
    right: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]`, in metres in the world frame: the other end.

    It is a gate's right post, or a point of the outer border.
    """
    tangent: wp.array[wp.vec3f] = per_point(wp.vec3f)
    """`[num_envs * stride]`, a unit vector in the world frame: the direction in which to pass."""
    up_half: wp.array[float] = per_point(wp.float32)
    """`[num_envs * stride]`, in metres: half the opening's height. It is 1e30 on a road."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the number of checkpoints."""
    valid: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]`: progress stands still where this is 0."""
    generation: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]`: progress starts again where this changes."""
    open: wp.array[int] | None = per_env(wp.int32, default=None)
    """`[num_envs]`: 1 where the last checkpoint is a finish, at which progress ends."""

    def __post_init__(self) -> None:
        self._guide: Guide | None = None
        self._gates: HasGateFrames | None = None

    @classmethod
    def from_gates(cls, seq: HasGateFrames) -> Self:
        """The gates as checkpoints. No array is copied, so they follow every regeneration."""
        check_source(seq, HasGateFrames, optional=STATUS, consumer="CheckpointSet.from_gates")
        status = getattr(seq, "valid", None), getattr(seq, "generation", None)
        arrays = seq.position, seq.left, seq.right, seq.forward, seq.half_size, seq.count
        ring = cls(*arrays, *status)
        ring._gates = seq
        return ring

    def clone(self) -> Self:
        """A copy in new arrays, which the next regeneration leaves alone."""
        copy = super().clone()
        copy._guide = None if self._guide is None else _copy_of(self._guide)
        copy._gates = self._gates.clone() if isinstance(self._gates, GateSequence) else None
        return copy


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
    rows: Rows,
    spacing: float,
    guide: Guide,
    out: OnDevice[CheckpointSet],
    report: _Report,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    guide.roads.rows.open[e] = int(is_open(rows, e))
    guide.roads.rows.crossings[e] = int(crosses_itself(rows, e))
    road, capacity = road_of(guide.roads, e), guide.places.shape[1]
    guide.roads.length[e] = measure(road)
    walk = start_walk(road.center, road.n, spacing, capacity, road.open)
    out.count[e] = walk.count
    report.truncated[e] = walk.truncated
    report.step[e] = float(walk.step)
    report.valid[e] = wp.where(selected(rows.valid, e), 1, 0)
    report.generation[e] = generation_of(rows, e)
    for k in range(walk.count):
        walk = walk_to(walk, road.center, road.n, k)
        slot, place = e * capacity + k, place_on(walk.segment, walk.fraction)
        inner, outer = borders_at(road, place)
        out.position[slot] = center_at(road, place)
        out.left[slot] = inner
        out.right[slot] = outer
        out.tangent[slot] = direction_from(road, place.segment, 1)
        out.up_half[slot] = _BIG
        guide.places[e, k] = place
    for slot in range(e * capacity + walk.count, (e + 1) * capacity):
        out.position[slot] = nowhere()
        out.left[slot] = nowhere()
        out.right[slot] = nowhere()
        out.tangent[slot] = nowhere()
        out.up_half[slot] = wp.nan


class CheckpointSampler(Utility[CheckpointSet]):
    """Lays cross-sections at equal distances along the centerline, from its first point on.

    On an open road, the first is the start line and the last is the finish.

    Args:
        track: Read in place, on construction and by each :meth:`sample`.
        spacing: Adjusted in each env so that a whole number of checkpoints, 3 or more, fits.
        max_checkpoints: Slots for each env. By default, half as many again as the longest valid
            track now needs, which is read back once.
    """

    topology = "any"

    def __init__(self, track: HasBand, spacing: float, max_checkpoints: int | None = None) -> None:
        super().__init__(track, HasBand)
        spacing, layout = check_positive("spacing", spacing), self._layout
        slots = capacity_for("max_checkpoints", max_checkpoints, track, "center", layout, spacing)
        num_envs, device = self._num_envs, self._device
        self._max_checkpoints = slots
        self.truncated: wp.array[int] = wp.zeros(num_envs, int, device)
        """`[num_envs]`: 1 where the checkpoints lie further apart than asked, for want of slots."""
        self.step: wp.array[float] = wp.full(num_envs, math.nan, float, device)
        """`[num_envs]`, in metres: the distance between checkpoints. NaN without a valid track."""
        self._index = LoopIndex(track.center, self._rows, layout, flat=True)
        self._result = ring = CheckpointSet.alloc(Layout(num_envs, slots, device))
        roads = roads_of(track, layout, HasBand, index=self._index)
        # The trees' counts tell which envs were valid.
        roads.rows = filled(Rows, open=ring.open, crossings=wp.zeros(num_envs, int, device))
        roads.tangent = wp.zeros((num_envs, layout.stride), wp.vec3, device)
        roads.arclen = wp.zeros((num_envs, layout.stride), float, device)
        roads.length = wp.zeros(num_envs, float, device)
        ring._guide = filled(Guide, roads=roads, places=wp.zeros((num_envs, slots), Place, device))
        report = filled(_Report, truncated=self.truncated, step=self.step)
        report.valid, report.generation = ring.valid, ring.generation
        args = self._rows, spacing, ring._guide, on_device(CheckpointSet, ring), report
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
