"""Square grids over each env's road, baked one tile of 8 x 8 texels at a time."""

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.results import HasBand, Layout
from track_gen._src.core.structs import filled
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import run_off
from track_gen._src.geometry.tree import Ring, next_within, vertex
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import Rows, selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job

TILE = 8
TEXELS = TILE * TILE
AUTO_PADDING = 0.1
"""The share of the road's longer side that is added all round."""

TileReals: Any = wp.types.vector(TEXELS, float)
TileIntegers: Any = wp.types.vector(TEXELS, int)


@wp.struct
class Grids:
    lo: wp.array[wp.vec2]
    hi: wp.array[wp.vec2]
    res: int


@wp.struct
class Tile:
    """Texel `k` is in column ``x + k % TILE`` and row ``y + k // TILE``, perhaps off the grid."""

    x: int
    y: int
    middle: wp.vec2
    cell: wp.vec2
    radius: float


@wp.func
def tiles_a_side(grids: Grids) -> int:
    return (grids.res + TILE - 1) // TILE


@wp.func
def tile_of(grids: Grids, e: int, number: int) -> Tile:
    tile = Tile()
    tile.x = number % tiles_a_side(grids) * TILE
    tile.y = number // tiles_a_side(grids) * TILE
    tile.cell = (grids.hi[e] - grids.lo[e]) / float(grids.res)
    place = wp.vec2(float(tile.x + TILE // 2), float(tile.y + TILE // 2))
    tile.middle = grids.lo[e] + wp.cw_mul(place, tile.cell)
    tile.radius = 0.5 * float(TILE - 1) * wp.length(tile.cell)
    return tile


@wp.func
def texel_offset(tile: Tile, k: int) -> wp.vec2:
    """From the middle of the tile, so that precision does not depend on where it lies."""
    half = 0.5 * float(TILE - 1)
    return wp.vec2((float(k % TILE) - half) * tile.cell.x, (float(k // TILE) - half) * tile.cell.y)


@wp.func
def nearest_in_tile(ring: Ring, tile: Tile, gap: float) -> tuple[TileReals, TileIntegers]:
    """Each texel's squared distance to the ring and its nearest segment, in plan view.

    `gap` is the distance from the tile's middle to the nearest thing, which rules out most
    segments. The others meet all texels in a loop without branches, which is vectorized.
    """
    best, which = TileReals(wp.inf), TileIntegers(0)
    xs, ys = TileReals(), TileReals()
    for k in range(TEXELS):
        offset = texel_offset(tile, k)
        xs[k] = offset.x
        ys[k] = offset.y
    reach = 1.001 * (gap + 2.0 * tile.radius)
    i = next_within(ring, tile.middle, reach, 0)
    while i < ring.n:
        a = plan(ring.points[i]) - tile.middle
        edge = plan(vertex(ring, i + 1) - ring.points[i])
        scaled = edge / wp.max(wp.length_sq(edge), 1.0e-36)
        for k in range(TEXELS):
            x, y = xs[k] - a.x, ys[k] - a.y
            t = x * scaled.x + y * scaled.y
            t = wp.where(t > 0.0, t, 0.0)
            t = wp.where(t < 1.0, t, 1.0)
            dx, dy = x - t * edge.x, y - t * edge.y
            distance = dx * dx + dy * dy
            nearer = distance < best[k]
            which[k] = wp.where(nearer, i, which[k])
            best[k] = wp.where(nearer, distance, best[k])
        i = next_within(ring, tile.middle, reach, i + 1)
    return best, which


@wp.kernel(enable_backward=False)
def _fit(
    first: int,
    mask: wp.array[int],
    roads: Roads,
    padding: float,
    grids: Grids,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    lo, hi = wp.vec2(wp.inf, wp.inf), wp.vec2(-wp.inf, -wp.inf)
    road = road_of(roads, e)
    for i in range(road.n):
        outer = plan(road.outer[i])
        lo, hi = wp.min(lo, outer), wp.max(hi, outer)
        if road.open or road.crosses:  # the outer border does not enclose the rest
            inner, beyond = plan(road.inner[i]), wp.vec2()
            if road.open and (i == 0 or i == road.n - 1):
                beyond = plan(run_off(road, i))
            lo = wp.min(lo, wp.min(inner, outer) + wp.min(beyond, wp.vec2()))
            hi = wp.max(hi, wp.max(inner, outer) + wp.max(beyond, wp.vec2()))
    pad = wp.where(padding > 0.0, padding, AUTO_PADDING * wp.max(hi.x - lo.x, hi.y - lo.y))
    usable = pad > 0.0 and wp.isfinite(hi - lo)
    grids.lo[e] = wp.where(usable, lo - wp.vec2(pad, pad), wp.vec2(-1.0, -1.0))
    grids.hi[e] = wp.where(usable, hi + wp.vec2(pad, pad), wp.vec2(1.0, 1.0))


def check_grid(
    resolution: int, padding: float | None, prefix: str = ""
) -> tuple[int, float | None]:
    return (
        check_count(f"{prefix}resolution", resolution, 8),
        None if padding is None else check_positive(f"{prefix}padding", padding),
    )


_TEXEL_BYTES = 5


class GridFrame:
    """The box that each env's grid covers. `fit` is the masked job that follows the road."""

    def __init__(
        self, track: HasBand, rows: Rows, layout: Layout, res: int, padding: float | None
    ) -> None:
        num_envs, device = layout.num_envs, layout.device
        check_size(f"a resolution of {res}", num_envs * res * res)
        check_free(f"a resolution of {res}", num_envs * res * res * _TEXEL_BYTES, device)
        self.res, self.tiles = res, (-(-res // TILE)) ** 2
        self.lo: wp.array[wp.vec2] = wp.zeros(num_envs, wp.vec2, device)
        self.hi: wp.array[wp.vec2] = wp.zeros(num_envs, wp.vec2, device)
        self.grids: Grids = filled(Grids, lo=self.lo, hi=self.hi, res=res)
        roads = roads_of(track, layout, HasBand)
        roads.rows = rows
        args = [None, roads, padding or 0.0, self.grids]
        self.fit = loaded_job(_fit, num_envs, args, device)
