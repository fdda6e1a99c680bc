"""The ground that an open or crossing road covers on one level, seen from above.

Cell `i` is the quadrangle between cross-sections `i` and `i + 1`. On an open road, cells -1 and
`n - 1` are the run-offs. The road is the union of the cells of a level, so a border ends wherever
another cell of that level covers it. A plain loop needs none of this: it lies between two rings.
"""

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import HasBand, Layout
from track_gen._src.core.structs import filled
from track_gen._src.geometry.cells import edge_of as corners_at
from track_gen._src.geometry.locating import ONE_LEVEL, on_its_level, slide
from track_gen._src.geometry.planar import cross2, left_of, plan
from track_gen._src.geometry.road import (
    Road,
    centerline,
    height_beside,
    segment_count,
)
from track_gen._src.geometry.tree import nearest_in_plan, nearest_of_run, next_within
from track_gen._src.runtime.shared.index import LoopIndex
from track_gen._src.runtime.shared.roads import Roads, road_of, roads_of
from track_gen._src.runtime.shared.rows import (
    Rows,
    crosses_itself,
    has_topology,
    is_open,
    is_plain_loop,
    selected,
)
from track_gen._src.runtime.shared.utility import loaded_job, run_masked

HAIR = 1.0e-4
"""How deep inside a cell a border must be to end there, in widths. Two that coincide both stay."""


@wp.struct
class Cells:
    """The roads as of the last refresh. It is empty for a source that has only plain loops."""

    roads: Roads
    reach: wp.array[float]
    """No point of a cell is further from its segment of the centerline."""


@wp.struct
class Level:
    """The cells that are as high as the surface that belongs to `spot`."""

    road: Road
    reach: float
    spot: wp.vec3
    own: int
    """The closest segment of the pass that `spot` belongs to."""
    height: float
    tolerance: float


@wp.struct
class Cell:
    rear_inner: wp.vec3
    rear_outer: wp.vec3
    front_inner: wp.vec3
    front_outer: wp.vec3


@wp.func
def level_on(road: Road, own: int, spot: wp.vec3) -> Level:
    level = Level()
    level.road = road
    level.spot = spot
    level.own = own
    level.height = height_beside(road, own, plan(spot))
    level.tolerance = ONE_LEVEL * wp.length(plan(road.outer[own] - road.inner[own]))
    return level


@wp.func
def level_at(road: Road, spot: wp.vec3) -> Level:
    """Enough for `is_on_level`. The road needs no tree."""
    closest = int(0)
    if road.radius.shape[0] > 0:
        closest, _gap = nearest_in_plan(centerline(road), plan(spot), wp.inf, 0.0)
    else:
        closest = nearest_of_run(road.center, road.n, spot, 0, segment_count(road))
    closest = wp.clamp(closest, 0, segment_count(road) - 1)
    return level_on(road, on_its_level(road, closest, spot), spot)


@wp.func
def level_of(cells: Cells, e: int, spot: wp.vec3) -> Level:
    level = level_at(road_of(cells.roads, e), spot)
    level.reach = cells.reach[e]
    return level


@wp.func
def is_on_level(level: Level, i: int) -> bool:
    """A pass climbs and falls, so a cell is judged by where its pass comes closest to the spot."""
    if not level.road.crosses or i == level.own:
        return True
    closest = slide(level.road, i, level.spot, True, level.road.n)
    height = height_beside(level.road, closest, plan(level.spot))
    return wp.abs(closest - level.own) <= 1 or wp.abs(height - level.height) <= level.tolerance


@wp.func
def share_level(roads: Roads, e: int, spot: wp.vec3, other: wp.vec3) -> bool:
    """Whether no bridge lies between two points that are close in plan view."""
    if not crosses_itself(roads.rows, e):
        return True
    road = road_of(roads, e)
    if road.n == 0:
        return True
    return is_on_level(level_at(road, spot), level_at(road, other).own)


@wp.func
def is_run_off(road: Road, i: int) -> bool:
    return road.open and (i < 0 or i == road.n - 1)


@wp.func
def cell_of(road: Road, i: int) -> Cell:
    cell, k = Cell(), i + int(road.open)
    rear_inner, rear_outer = corners_at(road, k)
    front_inner, front_outer = corners_at(road, k + 1)
    cell.rear_inner = rear_inner
    cell.rear_outer = rear_outer
    cell.front_inner = front_inner
    cell.front_outer = front_outer
    return cell


@wp.func
def edge_count(road: Road, i: int) -> int:
    """The inner and the outer border, and on a run-off the inner and outer half of its far side."""
    return wp.where(is_run_off(road, i), 4, 2)


@wp.func
def edge_of(cell: Cell, i: int, k: int) -> tuple[wp.vec3, wp.vec3]:
    """The ends of edge `k` of cell `i`. Even edges belong to the inner border."""
    rear = wp.where(k % 2 == 0, cell.rear_inner, cell.rear_outer)
    front = wp.where(k % 2 == 0, cell.front_inner, cell.front_outer)
    if k < 2:
        return rear, front
    if i < 0:
        return rear, 0.5 * (cell.rear_inner + cell.rear_outer)
    return front, 0.5 * (cell.front_inner + cell.front_outer)


@wp.func
def _inward(cell: Cell, a: wp.vec3, b: wp.vec3) -> wp.vec2:
    """The unit normal into the cell of its side from `a` to `b`."""
    middle = (cell.rear_inner - a) + (cell.rear_outer - a)
    middle += (cell.front_inner - a) + (cell.front_outer - a)
    normal = wp.normalize(left_of(plan(b - a)))
    return normal * wp.sign(wp.dot(normal, plan(middle)))


@wp.func
def edge_normal(road: Road, i: int, k: int) -> wp.vec2:
    cell = cell_of(road, i)
    a, b = edge_of(cell, i, k)
    return _inward(cell, a, b)


@wp.func
def next_cell(level: Level, point: wp.vec2, distance: float, last: int) -> int:
    """The first cell after `last`, on any level, that may be within `distance` of `point`.

    Begin with -2. It is `n` when there is no more.
    """
    road = level.road
    if last < -1 and road.open:
        return -1
    if last >= road.n - 1:
        return road.n
    i = next_within(centerline(road), point, 1.001 * (distance + level.reach), wp.max(last + 1, 0))
    return wp.min(i, road.n - int(road.open))


@wp.func
def _ray_crosses(point: wp.vec2, start: wp.vec3, end: wp.vec3) -> int:
    a, b = plan(start) - point, plan(end) - point
    return (int(a.y > 0.0) ^ int(b.y > 0.0)) & (int(cross2(a, b - a) > 0.0) ^ int(a.y > 0.0))


@wp.func
def is_covered(level: Level, point: wp.vec2) -> bool:
    """Whether `point` is on the road. Neighbours judge the side that they share alike."""
    i = next_cell(level, point, 0.0, -2)
    while i < level.road.n:
        cell = cell_of(level.road, i)
        crossed = _ray_crosses(point, cell.rear_inner, cell.rear_outer)
        crossed += _ray_crosses(point, cell.front_inner, cell.front_outer)
        crossed += _ray_crosses(point, cell.rear_inner, cell.front_inner)
        crossed += _ray_crosses(point, cell.rear_outer, cell.front_outer)
        if crossed % 2 == 1:
            if is_on_level(level, i):
                return True
        i = next_cell(level, point, 0.0, i)
    return False


@wp.func
def _clipped(
    inside: wp.vec2, a: wp.vec3, b: wp.vec3, cell: Cell, p: wp.vec3, q: wp.vec3, depth: float
) -> wp.vec2:
    """The part of the interval `inside` of an edge that is `depth` behind a side of the cell."""
    normal = _inward(cell, p, q)
    start, rate = wp.dot(normal, plan(a - p)) - depth, wp.dot(normal, plan(b - a))
    if rate > 0.0:
        return wp.vec2(wp.max(inside.x, -start / rate), inside.y)
    if rate < 0.0:
        return wp.vec2(inside.x, wp.min(inside.y, -start / rate))
    return wp.where(start > 0.0, inside, wp.vec2(1.0, 0.0))


@wp.func
def _within(cell: Cell, a: wp.vec3, b: wp.vec3, margin: float) -> wp.vec2:
    """From and to which share of the way from `a` to `b` the cell covers it."""
    width = wp.length(plan(cell.rear_outer - cell.rear_inner))
    seam = -0.25 * HAIR * width  # neighbours overlap, so that no border is left between them
    inside = wp.vec2(0.0, 1.0)
    inside = _clipped(inside, a, b, cell, cell.rear_inner, cell.front_inner, margin * width)
    inside = _clipped(inside, a, b, cell, cell.rear_outer, cell.front_outer, margin * width)
    if inside.x < inside.y:
        inside = _clipped(inside, a, b, cell, cell.rear_inner, cell.rear_outer, seam)
        inside = _clipped(inside, a, b, cell, cell.front_inner, cell.front_outer, seam)
    return inside


@wp.func
def bare_piece(
    level: Level, of: int, a: wp.vec3, b: wp.vec3, first: float, margin: float
) -> wp.vec2:
    """The next piece of an edge of cell `of` that no other cell of the level covers.

    It is given as shares of the way from `a` to `b`, from `first` on, and starts at 1 if there is
    none. Cells cover only what is deeper inside them than the share `margin` of their width.
    """
    start = float(first)
    end = float(1.0)
    middle, half = 0.5 * plan(a + b), 0.5 * wp.length(plan(b - a))
    unsettled = bool(level.road.crosses)
    while unsettled and start < 1.0:
        unsettled = bool(False)
        end = float(1.0)
        i = next_cell(level, middle, half, -2)
        while i < level.road.n:
            if i != of:
                inside = _within(cell_of(level.road, i), a, b, margin)
                if inside.x < wp.min(inside.y, end) and inside.y > start:
                    if is_on_level(level, i):
                        if inside.x <= start:
                            start = inside.y
                            unsettled = True
                        else:
                            end = inside.x
            i = next_cell(level, middle, half, i)
    return wp.vec2(start, wp.max(start, end))


@wp.kernel(enable_backward=False)
def _note(first: int, mask: wp.array[int], rows: Rows, cells: Cells) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    cells.roads.rows.open[e] = int(is_open(rows, e))
    cells.roads.rows.crossings[e] = int(crosses_itself(rows, e))
    reach = float(0.0)
    if not is_plain_loop(rows, e):
        road = road_of(cells.roads, e)
        for i in range(road.n):
            reach = wp.max(reach, wp.length_sq(plan(road.inner[i] - road.center[i])))
            reach = wp.max(reach, wp.length_sq(plan(road.outer[i] - road.center[i])))
    cells.reach[e] = wp.sqrt(reach)


class CellIndex:
    """Keeps `cells` in step with a source. A plain loop costs it neither a checksum nor a tree."""

    def __init__(self, track: HasBand, rows: Rows, layout: Layout) -> None:
        self.cells = Cells()
        self._index = None
        self._reach_on_host = None
        if has_topology(rows):
            num_envs, device = layout.num_envs, layout.device
            self._index = LoopIndex(track.center, rows, layout, flat=True, plain_loops=False)
            roads = roads_of(track, layout, HasBand, index=self._index)
            flags = {name: wp.zeros(num_envs, int, device) for name in ("open", "crossings")}
            roads.rows = filled(Rows, **flags)
            self.cells = filled(Cells, roads=roads, reach=wp.zeros(num_envs, float, device))
            if device.is_cpu:
                self._reach_on_host = self.cells.reach.numpy()
            self._note = loaded_job(_note, num_envs, [None, rows, self.cells], device)

    def may_have_any(self, ctx: LaunchContext | None = None) -> bool:
        """False where it is sure that no env has cells, so that their kernels need no compiling."""
        if self._reach_on_host is None or (ctx is not None and ctx.capturing):
            return self._index is not None
        return bool(np.count_nonzero(self._reach_on_host))

    def refresh(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._index is not None:
            self._index.refresh(ctx, mask)
            run_masked(self._note, ctx, mask)
