"""The height of the road as a grid, for physics engines that want terrain."""

from dataclasses import dataclass

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import HasBand
from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.locating import ONE_LEVEL
from track_gen._src.geometry.planar import plan, segment_fraction
from track_gen._src.geometry.road import (
    Road,
    centerline,
    half_width_at,
    height_beside,
    next_section,
    place_on,
    previous_section,
)
from track_gen._src.geometry.tree import nearest_in_plan, next_within, plan_gap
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

_LEVELS = {None: 0, "upper": 1, "lower": -1}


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


@wp.func
def _aside(road: Road, i: int, point: wp.vec2) -> float:
    return plan_gap(point, road.center[i], road.center[next_section(road, i)])


@wp.func
def _on_level(road: Road, point: wp.vec2, widest: float, level: int, beside: float) -> float:
    """The height of the highest or the lowest pass over `point`, or `beside` if there is none.

    Without a `level` it is NaN on a bridge.
    """
    lowest, highest = float(wp.inf), float(-wp.inf)
    i = next_within(centerline(road), point, widest, 0)
    while i < road.n:
        aside, j = _aside(road, i, point), next_section(road, i)
        along = segment_fraction(point, plan(road.center[i]), plan(road.center[j]))
        neighbours = wp.min(_aside(road, previous_section(road, i), point), _aside(road, j, point))
        if aside <= wp.min(neighbours, half_width_at(road, place_on(i, along))):
            lowest = wp.min(lowest, height_beside(road, i, point))
            highest = wp.max(highest, height_beside(road, i, point))
        i = next_within(centerline(road), point, widest, i + 1)
    if lowest > highest:
        return beside
    if level == 0 and highest - lowest > 2.0 * ONE_LEVEL * widest:
        return wp.nan
    return wp.where(level < 0, lowest, highest)


@wp.kernel(enable_backward=False)
def _find_flat(first: int, mask: wp.array[int], roads: Roads, flat_out: wp.array[float]) -> None:
    """The height of a road that has only one, and else NaN."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road, flat = road_of(roads, e), float(wp.nan)
    if road.n > 0:
        flat = float(road.center[0].z)
    for i in range(road.n):
        if road.center[i].z != flat or road.inner[i].z != road.outer[i].z:
            flat = float(wp.nan)
            break
    flat_out[e] = flat


@wp.kernel(enable_backward=False)
def _bake(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    grids: Grids,
    level: int,
    flat: wp.array[float],
    height_out: wp.array[float],
) -> None:
    item = first + wp.tid()
    tiles = tiles_a_side(grids) * tiles_a_side(grids)
    e = item // tiles
    if not selected(mask, e):
        return
    tile, road = tile_of(grids, e, item - e * tiles), road_of(roads, e)
    if not wp.isnan(flat[e]):
        for y in range(tile.y, wp.min(tile.y + TILE, grids.res)):
            for x in range(tile.x, wp.min(tile.x + TILE, grids.res)):
                height_out[(e * grids.res + y) * grids.res + x] = flat[e]
        return
    gap = float(0.0)
    if road.n > 0:
        _i, gap = nearest_in_plan(centerline(road), tile.middle, wp.inf, 0.0)
    distances, segments = nearest_in_tile(centerline(road), tile, gap)
    widest = float(0.0)
    for i in range(wp.where(road.crosses, road.n, 0)):
        widest = wp.max(widest, 0.5 * wp.length(plan(road.outer[i] - road.inner[i])))
    for y in range(wp.min(TILE, grids.res - tile.y)):
        for x in range(wp.min(TILE, grids.res - tile.x)):
            k, z = y * TILE + x, float(wp.nan)
            if road.n > 0:
                point = tile.middle + texel_offset(tile, k)
                z = height_beside(road, segments[k], point)
                if distances[k] < widest * widest:
                    z = _on_level(road, point, widest, level, z)
            height_out[(e * grids.res + tile.y + y) * grids.res + tile.x + x] = z


def check_level(level: str | None) -> str | None:
    if level is not None:
        Knob(name="level", kind="choice", choices=("upper", "lower")).check(level)
    return level


class HeightFieldBaker(Utility[HeightField]):
    """Gives each texel the height of the road's surface, or off the road of the border beside it.

    The grid has `resolution` texels a side, at least 8. It covers the outer border and `padding`
    round it: by default a tenth of the longer side. It is baked once on construction.

    A grid cannot hold both levels of a bridge, so `level` says which it has: `"upper"` or
    `"lower"`. Without it, construction refuses a bridge, and a later bake leaves NaN at one.
    """

    topology = "any"

    def __init__(
        self,
        track: HasBand,
        resolution: int,
        padding: float | None = None,
        *,
        level: str | None = None,
    ) -> None:
        super().__init__(track, HasBand)
        frame = GridFrame(track, self._rows, self._layout, *check_grid(resolution, padding))
        height = wp.empty(self._num_envs * frame.res**2, float, self._device)
        self._result = HeightField(height, frame.lo, frame.hi, frame.res)
        self._index = LoopIndex(track.center, self._rows, self._layout, flat=True)
        roads = roads_of(track, self._layout, HasBand, index=self._index)
        flat = wp.zeros(self._num_envs, float, self._device)
        args = roads, frame.grids, _LEVELS[check_level(level)], flat, height
        bake = self._job(_bake, None, *args, slots=frame.tiles)
        self._bakes = frame.fit, self._job(_find_flat, None, roads, flat), bake
        self.bake()
        crossings = getattr(track, "crossings", None)
        if level is None and crossings is not None and crossings.numpy().any():
            holes = np.isnan(height.numpy().reshape(self._num_envs, -1))
            if len(bridged := np.flatnonzero(holes.any(1) & ~holes.all(1))):
                raise ValueError(
                    f"a heightfield has one height at each place, but env {bridged[0]} has a "
                    'bridge: pass level="upper" or level="lower"'
                )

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
