"""From a point in space to a distance along the centerline and offsets from it."""

import math
from dataclasses import dataclass

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasCenterline
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.structs import filled
from track_gen._src.geometry.locating import nearest, offsets_from
from track_gen._src.geometry.road import cross_slope_at, distance_at
from track_gen._src.runtime.shared.index import LoopIndex, prefetch_next
from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_road
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device
from track_gen._src.runtime.shared.roads import Roads, centerlines_of, road_of
from track_gen._src.runtime.shared.rows import generation_of
from track_gen._src.runtime.shared.utility import Utility, call_context, run_masked


@dataclass(eq=False)
class TrackFrame(Record):
    """``[num_envs]`` arrays: NaN, with a `segment` of -1, without a position or a valid track."""

    s: wp.array[float] = per_env(wp.float32, math.nan)
    """`[num_envs]`, in metres along the line: its nearest point, from 0 to less than a lap.

    On an open road it reaches the length at the finish, and stands still beyond either end.
    """
    n: wp.array[float] = per_env(wp.float32, math.nan)
    """`[num_envs]`, in metres: the offset from there along the bank, to the driver's right."""
    n_up: wp.array[float] = per_env(wp.float32, math.nan)
    """`[num_envs]`, in metres: the offset above the road's surface, square to it."""
    segment: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the point of the line at which the nearest segment starts."""
    bank: wp.array[float] = per_env(wp.float32, math.nan, default=None)
    """`[num_envs]`, in radians: the bank there, positive if the driver's left is higher.

    It is 0 for a source without borders, and None only on an instance built by hand.
    """


@wp.struct
class _Memory:
    segment: wp.array[int]
    generation: wp.array[int]
    window: int


@wp.kernel(enable_backward=False)
def _query(
    first: int,
    position: wp.array[wp.vec3],
    roads: Roads,
    memory: _Memory,
    frame: OnDevice[TrackFrame],
) -> None:
    e = first + wp.tid()
    road, point = road_of(roads, e), position[e]
    last = memory.segment[e]
    if memory.window == 0 or memory.generation[e] != generation_of(roads.rows, e):
        memory.generation[e] = generation_of(roads.rows, e)
        last = -1
    segment, s, n, n_up = int(-1), float(wp.nan), float(wp.nan), float(wp.nan)
    bank = float(wp.nan)
    if road.n > 0 and wp.isfinite(point):
        prefetch_next(roads.centers, e)
        coming = coming_row(e, position.shape[0])
        prefetch_road(roads, coming, memory.segment[coming], 1)
        place = nearest(road, point, last, memory.window)
        if place.segment >= 0:
            segment, s = int(place.segment), distance_at(road, place)
            n, n_up = offsets_from(road, place, point)
            bank = wp.atan(cross_slope_at(road, place))
    memory.segment[e] = segment
    frame.s[e] = s
    frame.n[e] = n
    frame.n_up[e] = n_up
    frame.segment[e] = segment
    frame.bank[e] = bank


@wp.kernel(enable_backward=False)
def _forget(first: int, mask: wp.array[int], memory: _Memory) -> None:
    e = first + wp.tid()
    if mask[e] != 0:
        memory.segment[e] = -1


class TrackLocalizer(Utility[TrackFrame]):
    """Finds, for one point in each env, the nearest place on the centerline in 3D.

    Where a road crosses itself, that is on the pass whose surface is nearest.

    Args:
        track: Read in place, as it is at each query.
        warm_window: Look only this many segments either side of the last answer. That keeps an
            agent on its own stretch where another passes close by, but loses one that jumps:
            :meth:`reset` it. A change of the track's `generation` does so by itself.
        position: To :meth:`bind` at once.
    """

    topology = "any"

    def __init__(
        self,
        track: HasCenterline,
        warm_window: int | None = None,
        position: wp.array[wp.vec3f] | None = None,
    ) -> None:
        super().__init__(track, HasCenterline)
        window = 0 if warm_window is None else check_count("warm_window", warm_window)
        self._inputs = self._new_inputs(position=wp.vec3f)
        self._inputs.bind_if_given(position)
        num_envs, device = self._num_envs, self._device
        self._result = allocate(TrackFrame, num_envs, 1, device)
        self._index = None  # a window spares the upkeep of a tree
        if window == 0:
            self._index = LoopIndex(track.center, self._rows, self._layout, flat=False)
        memory = filled(
            _Memory,
            segment=wp.full(num_envs, -1, int, device),
            generation=wp.zeros(num_envs, int, device),
            window=min(window, self._layout.stride),
        )
        ctx = LaunchContext.for_call(device)
        if (generation := getattr(track, "generation", None)) is not None:
            ctx.copy(memory.generation, generation)
        roads = centerlines_of(track, self._layout, self._name, self._index)
        self._query = self._job(_query, None, roads, memory, on_device(TrackFrame, self._result))
        self._forget = self._job(_forget, None, memory)
        self._refresh(ctx, None)

    def bind(self, position: wp.array[wp.vec3f]) -> None:
        """Have every later :meth:`query` read this ``[num_envs]`` array in place."""
        self._inputs.bind(position)

    def query(
        self,
        position: wp.array[wp.vec3f] | None = None,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> TrackFrame:
        """Locate the bound points or, if none are bound, the given ones."""
        ctx = call_context(self._device, stream, ctx)
        self._inputs.feed(self._query, ctx, self, position)
        self._refresh(ctx, None)
        self._query(ctx)
        return self._result

    def reset(
        self, mask: wp.array[int], stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Where `mask` is not 0, have the next query search the whole loop."""
        run_masked(self._forget, self._masked_context(stream, ctx, mask, required=True), mask)

    def _query_unchanged(self, ctx: LaunchContext) -> TrackFrame:
        """For a caller that has passed every change of the track to :meth:`_refresh`."""
        self._inputs.feed(self._query, ctx, self, None)
        self._query(ctx)
        return self._result

    def _refresh(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._index is not None:
            self._index.refresh(ctx, mask)
