"""The baked back end: a signed distance grid for each env.

No square grid of bounded size resolves every road: a real circuit is hundreds of widths across. So
a query reads the grid where that is accurate, and searches the baked borders everywhere else. It
always searches a road that is open or crosses itself.
"""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.results.batch import per_env
from track_gen._src.geometry.planar import plan, raised
from track_gen._src.geometry.road import Road
from track_gen._src.geometry.tree import nearest_in_plan, plan_gap
from track_gen._src.runtime.collision.boxes import (
    INNER,
    OUTER,
    Box,
    BoxContact,
    corner_offset,
    is_finite,
    make_box,
    report_nothing,
)
from track_gen._src.runtime.collision.segments import (
    Band,
    covers,
    has_cells,
    has_road,
    report_exactly,
    report_nearest,
    signed_distance,
)
from track_gen._src.runtime.collision.strips import distance_on_level, report_on_level
from track_gen._src.runtime.shared.cells import Cells, Level, cell_of, edge_of, is_covered, level_of
from track_gen._src.runtime.shared.grids import (
    TEXELS,
    TILE,
    Grids,
    Tile,
    TileReals,
    nearest_in_tile,
    texel_offset,
    tile_of,
    tiles_a_side,
)
from track_gen._src.runtime.shared.index import ring_of
from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_texels
from track_gen._src.runtime.shared.records import OnDevice, Record, per_slot
from track_gen._src.runtime.shared.rows import (
    Rows,
    crosses_itself,
    is_open,
    is_plain_loop,
    loop_count,
    selected,
)

TEXELS_ACROSS = 10
"""A grid is read if so many texels span the narrowest part of its road."""
_TOLERANCE = 0.02  # of that width, for the depth of a box that a border cuts
_MOST_STEPS = 64  # along one side of such a box
# A cell whose slope is further from 1, or that twists more, blends two borders' directions.
_KINK, _TWIST = 0.02, 0.15
_HAIR = 1.0e-30


@dataclass(eq=False)
class DistanceField(Record):
    """The baked grids, laid out as a :class:`~track_gen.heightfield.HeightField` is."""

    distance: wp.array[float] = per_slot(wp.float32)
    """`[num_envs * res * res]`, in metres: to the nearer border, positive on the road.

    It is NaN for an env without a valid track, and where `crosses` is 1.
    """
    boundary: wp.array[wp.int8] = per_slot(wp.int8, -1)
    """`[num_envs * res * res]`: 0 if that is the inner border, and 1 if the outer."""
    lo: wp.array[wp.vec2f] = per_env(wp.vec2f)
    """`[num_envs]`, in metres in the world's xy: the outer corner of the first texel."""
    hi: wp.array[wp.vec2f] = per_env(wp.vec2f)
    """`[num_envs]`, in metres in the world's xy: the outer corner of the last texel."""
    road_width: wp.array[float] = per_env(wp.float32)
    """`[num_envs]`, in metres: the least distance from the inner border's points to the outer.

    On a road that crosses itself, it is the narrowest cross-section.
    """
    res: int = 0
    """Texels along each side."""
    crosses: wp.array[int] = per_env(wp.int32, default=None)
    """`[num_envs]`: 1 where the road crosses itself, so that one flat grid cannot describe it."""


@wp.kernel(enable_backward=False)
def keep_border(
    first: int,
    mask: wp.array[int],
    rows: Rows,
    border: wp.array2d[wp.vec3],
    kept_out: wp.array2d[wp.vec3],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        for i in range(loop_count(rows, e)):
            kept_out[e, i] = border[e, i]


@wp.kernel(enable_backward=False)
def measure_width(first: int, mask: wp.array[int], band: Band, width_out: wp.array[float]) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    width = float(wp.nan)
    if has_road(band, e):
        inner, outer = ring_of(band.inner, e), ring_of(band.outer, e)
        width = float(wp.inf)
        for i in range(inner.n):
            if crosses_itself(band.rows, e):  # the borders meet
                width = wp.min(width, wp.length(plan(outer.points[i] - inner.points[i])))
            else:
                _segment, width = nearest_in_plan(outer, plan(inner.points[i]), width, 0.0)
    width_out[e] = width


@wp.func
def _with_run_offs(road: Road, border: int, tile: Tile, known: TileReals) -> TileReals:
    """Each texel's squared distance to a border that goes on round the run-offs."""
    nearest = TileReals(known)
    side = int(0)
    while side < 4:
        i = wp.where(side < 2, -1, road.n - 1)
        a, b = edge_of(cell_of(road, i), i, border + 2 * (side % 2))
        middle = raised(tile.middle, 0.0)
        for k in range(TEXELS):
            gap = plan_gap(texel_offset(tile, k), a - middle, b - middle)
            nearest[k] = wp.min(nearest[k], gap * gap)
        side += 1
    return nearest


@wp.kernel(enable_backward=False)
def bake_sdf(
    first: int,
    mask: wp.array[int],
    band: Band,
    cells: Cells,
    grids: Grids,
    field: OnDevice[DistanceField],
) -> None:
    item = first + wp.tid()
    tiles = tiles_a_side(grids) * tiles_a_side(grids)
    e = item // tiles
    if not selected(mask, e):
        return
    tile = tile_of(grids, e, item - e * tiles)
    corner = (e * grids.res + tile.y) * grids.res + tile.x
    columns, rows = wp.min(TILE, grids.res - tile.x), wp.min(TILE, grids.res - tile.y)
    crosses, has_ends = crosses_itself(cells.roads.rows, e), is_open(cells.roads.rows, e)
    if item == e * tiles:
        field.crosses[e] = int(crosses)
    if crosses or not has_road(band, e) or (has_ends and not has_cells(band, cells, e)):
        for k in range(TEXELS):
            if k % TILE < columns and k // TILE < rows:
                field.distance[corner + k // TILE * grids.res + k % TILE] = wp.nan
                field.boundary[corner + k // TILE * grids.res + k % TILE] = wp.int8(-1)
        return
    inner, outer = ring_of(band.inner, e), ring_of(band.outer, e)
    at_middle = signed_distance(band, e, tile.middle)
    gap = wp.abs(at_middle)
    to_inner, _inner_segments = nearest_in_tile(inner, tile, gap)
    to_outer, _outer_segments = nearest_in_tile(outer, tile, gap)
    level = Level()
    if has_ends:
        level = level_of(cells, e, raised(tile.middle, 0.0))
        to_inner = _with_run_offs(level.road, INNER, tile, to_inner)
        to_outer = _with_run_offs(level.road, OUTER, tile, to_outer)
    # Snake through the tile. The sign cannot change between neighbours whose clear discs overlap.
    sign, last = float(wp.sign(at_middle)), float(-wp.inf)
    if gap > 1.1 * tile.radius and not has_ends:  # no border comes into the tile
        last = wp.inf
    pitch = 1.1 * wp.max(tile.cell.x, tile.cell.y)
    for y in range(rows):
        for turn in range(columns):
            x = wp.where((y & 1) == 0, turn, columns - 1 - turn)
            k = y * TILE + x
            is_inner = to_inner[k] <= to_outer[k]
            distance = wp.sqrt(wp.where(is_inner, to_inner[k], to_outer[k]))
            if distance + last <= pitch:
                point = tile.middle + texel_offset(tile, k)
                if has_ends:
                    sign = wp.where(is_covered(level, point), 1.0, -1.0)
                else:
                    sign = wp.where(covers(band, e, point), 1.0, -1.0)
            last = distance
            field.distance[corner + y * grids.res + x] = sign * distance
            field.boundary[corner + y * grids.res + x] = wp.int8(wp.where(is_inner, INNER, OUTER))


@wp.func
def _read(values: wp.array[float], base: int, res: int, place: wp.vec2) -> wp.vec3:
    """The bilinear value at a place counted in texels, then its slopes along x and y."""
    u, v = wp.clamp(place.x, 0.0, float(res - 1)), wp.clamp(place.y, 0.0, float(res - 1))
    x, y = wp.clamp(int(u), 0, res - 2), wp.clamp(int(v), 0, res - 2)
    i = base + y * res + x
    low_slope, high_slope = values[i + 1] - values[i], values[i + res + 1] - values[i + res]
    low = values[i] + low_slope * (u - float(x))
    high = values[i + res] + high_slope * (u - float(x))
    up = v - float(y)
    return wp.vec3(low + (high - low) * up, low_slope + (high_slope - low_slope) * up, high - low)


@wp.func
def _is_twisted(
    values: wp.array[float], base: int, res: int, place: wp.vec2, cell: wp.vec2
) -> bool:
    """Whether the four texels round `place` are far from lying in a plane."""
    i = base + wp.min(int(place.y), res - 2) * res + wp.min(int(place.x), res - 2)
    twist = values[i] - values[i + 1] - values[i + res] + values[i + res + 1]
    return wp.abs(twist) > _TWIST * wp.min(cell.x, cell.y)


@wp.func
def _first_line(start: float, travel: float, res: int) -> float:
    """The first line through texel centres that a move from `start` can meet."""
    if travel > 0.0:
        return wp.max(wp.floor(start) + 1.0, 0.0)
    return wp.min(wp.ceil(start) - 1.0, float(res - 1))


@wp.func
def _time_to(line: float, start: float, travel: float, res: int) -> float:
    if travel == 0.0 or line < 0.0 or line > float(res - 1):
        return 1.0
    return wp.min((line - start) / travel, 1.0)


@wp.func
def _lowest_on_edge(
    values: wp.array[float], base: int, res: int, a: wp.vec2, b: wp.vec2
) -> tuple[float, wp.vec2]:
    """Within each cell the field is a parabola along the edge, which three samples fix."""
    travel = b - a
    column, row = _first_line(a.x, travel.x, res), _first_line(a.y, travel.y, res)
    t0 = float(0.0)
    f0 = _read(values, base, res, a).x
    lowest, when = float(f0), float(0.0)
    while t0 < 1.0:
        at_column = _time_to(column, a.x, travel.x, res)
        at_row = _time_to(row, a.y, travel.y, res)
        t1 = wp.min(at_column, at_row)
        if at_column <= at_row:
            column += wp.sign(travel.x)
        else:
            row += wp.sign(travel.y)
        f1 = _read(values, base, res, a + travel * t1).x
        middle = _read(values, base, res, a + travel * (0.5 * (t0 + t1))).x
        bend = 2.0 * (f0 + f1) - 4.0 * middle
        slope = f1 - f0 - bend
        if slope < 0.0 and -slope < 2.0 * bend:
            share = -slope / (2.0 * bend)
            if f0 + 0.5 * slope * share < lowest:
                lowest, when = f0 + 0.5 * slope * share, t0 + (t1 - t0) * share
        if f1 < lowest:
            lowest, when = f1, t1
        t0, f0 = t1, f1
    return lowest, a + travel * when


@wp.func
def _exact_value(band: Band, e: int, level: Level, point: wp.vec2) -> float:
    """`level` has no road on a plain loop."""
    if level.road.n > 0:
        return distance_on_level(level, point)
    return signed_distance(band, e, point)


@wp.func
def _lowest_on_outline(
    band: Band, e: int, level: Level, box: Box, known: float, tolerance: float
) -> float:
    """The true field's, or `known` if that is lower. It falls no faster than one moves."""
    lowest = float(known)
    k = int(0)
    while k < 4:
        corner = corner_offset(box, k)
        side = corner_offset(box, k + 1) - corner
        length = wp.length(side)
        least_step = wp.max(2.0 * tolerance, length / float(_MOST_STEPS))
        along = float(least_step)
        while along < length:
            value = _exact_value(band, e, level, box.centre + corner + side * (along / length))
            lowest = wp.min(lowest, value)
            along += wp.max(value - lowest, least_step)
        k += 1
    return lowest


@wp.func
def _report_from_borders(
    contact: OnDevice[BoxContact],
    slot: int,
    box: Box,
    band: Band,
    e: int,
    level: Level,
    road_width: float,
) -> None:
    """As the exact back end, but a box that is out always has a depth, as it has on the grid."""
    if level.road.n > 0:
        touches = report_on_level(contact, slot, box, level)
    else:
        touches = report_exactly(contact, slot, box, band, e)
    if contact.oob[slot] != 0 and contact.distance[slot] <= 0.0:
        lowest = wp.min(contact.distance[slot], _exact_value(band, e, level, box.centre))
        if touches or level.road.n > 0:
            lowest = _lowest_on_outline(band, e, level, box, lowest, _TOLERANCE * road_width)
        contact.distance[slot] = wp.min(lowest, -_HAIR)


@wp.func
def _prefetch_round(point: wp.vec2, grids: Grids, e: int, values: wp.array[float]) -> None:
    share = wp.cw_div(point - grids.lo[e], grids.hi[e] - grids.lo[e])
    if share.x > 0.0 and share.x < 1.0 and share.y > 0.0 and share.y < 1.0:
        place = share * float(grids.res)
        row = e * grids.res + int(place.y)
        prefetch_texels(values, row * grids.res + int(place.x), grids.res)


@wp.kernel(enable_backward=False)
def query_sdf(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    max_boxes: int,
    band: Band,
    cells: Cells,
    grids: Grids,
    field: OnDevice[DistanceField],
    contact: OnDevice[BoxContact],
) -> None:
    slot = first + wp.tid()
    e = slot // max_boxes
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    coming = coming_row(slot, position.shape[0])
    _prefetch_round(plan(position[coming]), grids, coming // max_boxes, field.distance)
    res = grids.res
    base = e * grids.res * grids.res
    cell = (grids.hi[e] - grids.lo[e]) / float(res)
    centre = wp.cw_div(box.centre - grids.lo[e], cell) - wp.vec2(0.5, 0.5)
    if not (has_road(band, e) and is_finite(box)):
        report_nothing(contact, slot, box)
        return
    if not is_plain_loop(cells.roads.rows, e):
        if has_cells(band, cells, e):
            level = level_of(cells, e, position[slot])
            _report_from_borders(contact, slot, box, band, e, level, level.reach)
        else:
            report_nothing(contact, slot, box)
        return
    extent = wp.cw_div(wp.max(wp.abs(corner_offset(box, 0)), wp.abs(corner_offset(box, 1))), cell)
    low, high = centre - extent, centre + extent
    on_grid = wp.min(low.x, low.y) >= 0.0 and wp.max(high.x, high.y) <= float(res - 1)
    if not (on_grid and float(TEXELS_ACROSS) * wp.max(cell.x, cell.y) <= field.road_width[e]):
        _report_from_borders(contact, slot, box, band, e, Level(), field.road_width[e])
        return
    lowest = _read(field.distance, base, res, centre).x
    place = wp.vec2(centre)
    k = int(0)
    while k < 4:
        a = centre + wp.cw_div(corner_offset(box, k), cell)
        b = centre + wp.cw_div(corner_offset(box, k + 1), cell)
        value, found = _lowest_on_edge(field.distance, base, res, a, b)
        if value < lowest:
            lowest, place = value, found
        k += 1
    sample = _read(field.distance, base, res, place)
    slope = wp.cw_div(wp.vec2(sample.y, sample.z), cell)
    point = grids.lo[e] + wp.cw_mul(place + wp.vec2(0.5, 0.5), cell)
    contact.oob[slot] = wp.where(lowest < 0.0, 1, 0)
    contact.distance[slot] = lowest
    if wp.abs(wp.length(slope) - 1.0) > _KINK or _is_twisted(
        field.distance, base, res, place, cell
    ):
        report_nearest(contact, slot, point, band, e)
        return
    normal = wp.normalize(slope)
    contact.nearest[slot] = point - normal * sample.x
    contact.normal[slot] = normal
    contact.boundary[slot] = int(
        field.boundary[base + int(place.y + 0.5) * res + int(place.x + 0.5)]
    )
