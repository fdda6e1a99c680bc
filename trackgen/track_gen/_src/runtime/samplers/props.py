"""Poses for cones and wall pieces along a border: for drawing only, not for collision."""

import math
from dataclasses import dataclass

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.tree import direction_at
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device, per_slot
from track_gen._src.runtime.shared.resample import capacity_for, point_at, start_walk, walk_to
from track_gen._src.runtime.shared.rows import Rows, by_env, loop_count, nowhere, selected
from track_gen._src.runtime.shared.utility import Utility, check_choice, check_positive, run_masked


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


@wp.kernel(enable_backward=False)
def _sample(
    first: int,
    mask: wp.array[int],
    rows: Rows,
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
    walk = start_walk(border, n, spacing, capacity)
    props.count[e] = walk.count
    props.truncated[e] = walk.truncated
    props.step[e] = float(walk.step)
    for k in range(capacity):
        point, tangent, length = nowhere(), plan(nowhere()), float(wp.nan)
        if k < walk.count:
            walk = walk_to(walk, border, n, k)
            point, length = point_at(border, n, walk), float(walk.step)
            along = direction_at(border, n, walk.segment, 1)
            if pieces:
                end = border[0]
                if k + 1 < walk.count:
                    end = point_at(border, n, walk_to(walk, border, n, k + 1))
                along = end - point
                point, length = point + 0.5 * along, wp.length(along)
            tangent = wp.normalize(plan(along))
        slot = e * capacity + k
        props.position[slot] = point
        props.tangent[slot] = tangent
        props.length[slot] = length
        props.yaw[slot] = wp.nan
        if k < walk.count:
            props.yaw[slot] = wp.atan2(tangent.y, tangent.x)


class PropSampler(Utility[PropSet]):
    """Places props at equal distances round one border, from its first point on.

    Args:
        track: Read in place, on construction and by each :meth:`sample`.
        spacing: Adjusted in each env so that a whole number of props, 3 or more, fits.
        boundary: ``"outer"`` or ``"inner"``.
        mode: ``"points"`` on the border, or straight ``"segments"`` between such points.
        max_props: Slots for each env. By default, half as many again as the longest valid
            border now needs, which is read back once.
    """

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
        args = self._rows, by_env(border, self._layout), spacing, slots, pieces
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
        run_masked(self._sample, self._masked_context(stream, ctx, mask), mask)
        return self._result
