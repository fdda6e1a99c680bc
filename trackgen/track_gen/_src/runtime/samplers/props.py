"""Poses for cones and wall pieces along a border: for drawing only, not for collision."""

import math
from dataclasses import dataclass

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import next_section
from track_gen._src.geometry.tree import direction_at
from track_gen._src.runtime.shared.cells import CellIndex, Cells, bare_piece, level_on
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device, per_slot
from track_gen._src.runtime.shared.resample import Walk, capacity_for, point_at, start_walk, walk_to
from track_gen._src.runtime.shared.roads import road_of
from track_gen._src.runtime.shared.rows import (
    Rows,
    by_env,
    crosses_itself,
    is_open,
    loop_count,
    nowhere,
    selected,
)
from track_gen._src.runtime.shared.utility import Utility, check_choice, check_positive, run_masked

_VERGE = 0.05
"""How far inside the border of another pass a prop may stand, in widths."""


@dataclass(eq=False)
class PropSet(Record):
    """``[num_envs * max_props]`` poses, NaN from an env's `count` on."""

    position: wp.array[wp.vec3f] = per_slot(wp.vec3f)
    """`[num_envs * max_props]`, in metres in the world frame: where the prop stands.

    It is a point of the border, or the middle of a wall piece.
    """
    tangent: wp.array[wp.vec2f] = per_slot(wp.vec2f)
    """`[num_envs * max_props]`, a unit vector in the world's xy: along the border or piece."""
    yaw: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * max_props]`, in radians: the angle of `tangent` from the world's x."""
    length: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * max_props]`, in metres: `step` for a point, or a piece's length in space."""
    count: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: the number of props, which is 0 without a valid track."""
    truncated: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 where the props stand further apart than asked, for want of slots."""
    step: wp.array[float] = per_env(wp.float32, math.nan)
    """`[num_envs]`, in metres along the border from one prop to the next."""


@wp.func
def _is_in_the_way(cells: Cells, e: int, border: wp.array[wp.vec3], start: Walk, end: Walk) -> bool:
    """Whether another pass on the same level covers any of the border between two stops."""
    road = road_of(cells.roads, e)
    for i in range(start.segment, wp.min(end.segment + 1, road.n)):
        a, b = border[i], border[next_section(road, i)]
        first = wp.where(i == start.segment, wp.min(start.fraction, 0.9999), 0.0)
        level = level_on(road, i, a + (b - a) * first)
        level.reach = cells.reach[e]
        bare = bare_piece(level, i, a, b, first, _VERGE)
        if bare.x > first or bare.y < wp.where(i == end.segment, end.fraction, 1.0):
            return True
    return False


@wp.kernel(enable_backward=False)
def _sample(
    first: int,
    mask: wp.array[int],
    rows: Rows,
    cells: Cells,
    borders: wp.array2d[wp.vec3],
    spacing: float,
    capacity: int,
    pieces: bool,
    props: OnDevice[PropSet],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    border = borders[e]
    n = loop_count(rows, e)
    walk = start_walk(border, n, spacing, capacity, is_open(rows, e))
    props.truncated[e] = walk.truncated
    props.step[e] = float(walk.step)
    slot = int(e * capacity)
    for k in range(walk.count - int(pieces and walk.open)):
        walk = walk_to(walk, border, n, k)
        reached = walk_to(walk, border, n, k + int(pieces))
        if crosses_itself(rows, e):
            if _is_in_the_way(cells, e, border, walk, reached):
                continue
        point, length = point_at(border, n, walk), float(walk.step)
        along = direction_at(border, n, walk.segment, 1)
        if pieces:
            along = wp.where(k + 1 < walk.count, point_at(border, n, reached), border[0]) - point
            point, length = point + 0.5 * along, wp.length(along)
        tangent = wp.normalize(plan(along))
        props.position[slot] = point
        props.tangent[slot] = tangent
        props.length[slot] = length
        props.yaw[slot] = wp.atan2(tangent.y, tangent.x)
        slot += 1
    props.count[e] = slot - e * capacity
    for spare in range(slot, (e + 1) * capacity):
        props.position[spare] = nowhere()
        props.tangent[spare] = plan(nowhere())
        props.length[spare] = wp.nan
        props.yaw[spare] = wp.nan


class PropSampler(Utility[PropSet]):
    """Places props at equal distances round one border, from its first point on.

    An open road has one at each end. Where a road runs over its own border on one level, the props
    that would stand in the way are left out.

    Args:
        track: Read in place, on construction and by each :meth:`sample`.
        spacing: Adjusted in each env so that a whole number of props, 3 or more, fits.
        boundary: ``"outer"`` or ``"inner"``.
        mode: ``"points"`` on the border, or straight ``"segments"`` between such points.
        max_props: Slots for each env. By default, half as many again as the longest valid
            border now needs, which is read back once.
    """

    topology = "any"

    def __init__(
        self,
        track: HasBand,
        spacing: float,
        boundary: str = "outer",
        mode: str = "points",
        max_props: int | None = None,
    ) -> None:
        super().__init__(track, HasBand)
        spacing = check_positive("spacing", spacing)
        border = getattr(track, check_choice("boundary", boundary, "inner", "outer"))
        pieces = check_choice("mode", mode, "points", "segments") == "segments"
        slots = capacity_for("max_props", max_props, track, boundary, self._layout, spacing)
        self._max_props = slots
        self._result = allocate(PropSet, self._num_envs, slots, self._device)
        self._cells = CellIndex(track, self._rows, self._layout)
        args = self._rows, self._cells.cells, by_env(border, self._layout), spacing, slots, pieces
        self._sample = self._job(_sample, None, *args, on_device(PropSet, self._result))
        self.sample()

    @property
    def max_props(self) -> int:
        """Slots for each env."""
        return self._max_props

    def sample(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> PropSet:
        """Place the props of all envs, or of those in `mask`, on the track as it is now."""
        ctx = self._masked_context(stream, ctx, mask)
        self._cells.refresh(ctx, mask)
        run_masked(self._sample, ctx, mask)
        return self._result
