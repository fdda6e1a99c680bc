"""The height of the road as a grid, for physics engines that want terrain."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.road import centerline, height_beside
from track_gen._src.geometry.tree import nearest_in_plan
from track_gen._src.runtime.shared.grids import (
    TILE,
    GridFrame,
    Grids,
    check_grid,
    nearest_in_tile,
    texel_offset,
    tile_of,
    tiles_a_side,
)
from track_gen._src.runtime.shared.index import LoopIndex
from track_gen._src.runtime.shared.records import Record, per_slot
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import Utility, run_masked


@dataclass(eq=False)
class HeightField(Record):
    """One grid for each env. An env without a valid track is NaN, from (-1, -1) to (1, 1)."""

    height: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * res * res]`, in metres along the world's z, in the order env, y, x."""
    lo: wp.array[wp.vec2f] = per_env(wp.vec2f)
    """`[num_envs]`, in metres in the world's xy: the outer corner of the first texel."""
    hi: wp.array[wp.vec2f] = per_env(wp.vec2f)
    """`[num_envs]`, in metres in the world's xy: the outer corner of the last texel."""
    res: int  # type: ignore[misc]  # mypy takes the fields above to have defaults
    """Texels along each side."""


@wp.kernel(enable_backward=False)
def _bake(
    first: int, mask: wp.array[int], roads: Roads, grids: Grids, height_out: wp.array[float]
) -> None:
    item = first + wp.tid()
    tiles = tiles_a_side(grids) * tiles_a_side(grids)
    e = item // tiles
    if not selected(mask, e):
        return
    tile, road = tile_of(grids, e, item - e * tiles), road_of(roads, e)
    gap = float(0.0)
    if road.n > 0:
        _i, gap = nearest_in_plan(centerline(road), tile.middle, wp.inf, 0.0)
    _distances, segments = nearest_in_tile(centerline(road), tile, gap)
    for y in range(wp.min(TILE, grids.res - tile.y)):
        for x in range(wp.min(TILE, grids.res - tile.x)):
            k, z = y * TILE + x, float(wp.nan)
            if road.n > 0:
                z = height_beside(road, segments[k], tile.middle + texel_offset(tile, k))
            height_out[(e * grids.res + tile.y + y) * grids.res + tile.x + x] = z


class HeightFieldBaker(Utility[HeightField]):
    """Gives each texel, on the road or off it, the height of the nearest place on the centerline.

    The grid has `resolution` texels a side, at least 8. It covers the outer border and `padding`
    round it: by default a tenth of the longer side. It is baked once on construction.
    """

    def __init__(self, track: HasBand, resolution: int, padding: float | None = None) -> None:
        super().__init__(track, HasBand)
        frame = GridFrame(track, self._rows, self._layout, *check_grid(resolution, padding))
        height = wp.empty(self._num_envs * frame.res**2, float, self._device)
        self._result = HeightField(height, frame.lo, frame.hi, frame.res)
        self._index = LoopIndex(track.center, self._rows, self._layout, flat=True)
        args = roads_of(track, self._layout, HasBand, index=self._index), frame.grids, height
        self._bakes = frame.fit, self._job(_bake, None, *args, slots=frame.tiles)
        self.bake()

    def bake(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> HeightField:
        """Bring the grids of all envs, or of those in `mask`, up to date with the track."""
        ctx = self._masked_context(stream, ctx, mask)
        self._index.refresh(ctx, mask)
        for job in self._bakes:
            run_masked(job, ctx, mask)
        return self._result
