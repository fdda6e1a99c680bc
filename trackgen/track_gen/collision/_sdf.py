"""The baked back end: a signed distance grid for each env."""

from dataclasses import dataclass

import warp as wp

from track_gen._runtime.grids import (
    TEXELS,
    TILE,
    Grids,
    nearest_in_tile,
    texel_offset,
    tile_of,
    tiles_a_side,
)
from track_gen._runtime.index import ring_of
from track_gen._runtime.records import OnDevice, Record, per_slot
from track_gen._runtime.rows import selected
from track_gen._runtime.tree import nearest_in_plan
from track_gen.collision._boxes import (
    INNER,
    OUTER,
    BoxContact,
    corner_offset,
    is_finite,
    make_box,
    report_nothing,
)
from track_gen.collision._segments import Band, has_road, on_road
from track_gen.results._batch import per_env


@dataclass(eq=False)
class DistanceField(Record):
    """The baked grids, laid out as a :class:`~track_gen.heightfield.HeightField` is."""

    distance: wp.array[float] = per_slot(wp.float32)
    """To the nearer border, positive on the road. NaN for an env without a valid track."""
    boundary: wp.array[wp.int8] = per_slot(wp.int8, -1)
    """Which border that is: 0 inner, 1 outer."""
    lo: wp.array[wp.vec2f] = per_env(wp.vec2f)
    hi: wp.array[wp.vec2f] = per_env(wp.vec2f)
    res: int = 0


@wp.kernel(enable_backward=False)
def bake_sdf(
    first: int, mask: wp.array[int], band: Band, grids: Grids, field: OnDevice[DistanceField]
) -> None:
    item = first + wp.tid()
    tiles = tiles_a_side(grids) * tiles_a_side(grids)
    e = item // tiles
    if not selected(mask, e):
        return
    tile = tile_of(grids, e, item - e * tiles)
    corner = (e * grids.res + tile.y) * grids.res + tile.x
    columns, rows = wp.min(TILE, grids.res - tile.x), wp.min(TILE, grids.res - tile.y)
    if not has_road(band, e):
        for k in range(TEXELS):
            if k % TILE < columns and k // TILE < rows:
                field.distance[corner + k // TILE * grids.res + k % TILE] = wp.nan
                field.boundary[corner + k // TILE * grids.res + k % TILE] = wp.int8(-1)
        return
    inner, outer = ring_of(band.inner, e), ring_of(band.outer, e)
    _i, inner_gap = nearest_in_plan(inner, tile.middle, wp.inf, 0.0)
    _j, gap = nearest_in_plan(outer, tile.middle, inner_gap, 0.0)
    to_inner, _inner_segments = nearest_in_tile(inner, tile, gap)
    to_outer, _outer_segments = nearest_in_tile(outer, tile, gap)
    # Snake through the tile. The sign cannot change between neighbours whose clear discs overlap.
    sign, last = float(1.0), float(-wp.inf)
    pitch = 1.1 * wp.max(tile.cell.x, tile.cell.y)
    for y in range(rows):
        for turn in range(columns):
            x = wp.where((y & 1) == 0, turn, columns - 1 - turn)
            k = y * TILE + x
            is_inner = to_inner[k] <= to_outer[k]
            distance = wp.sqrt(wp.where(is_inner, to_inner[k], to_outer[k]))
            if distance + last <= pitch:
                point = tile.middle + texel_offset(tile, k)
                sign = wp.where(on_road(inner, outer, point), 1.0, -1.0)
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


@wp.kernel(enable_backward=False)
def query_sdf(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    max_boxes: int,
    band: Band,
    grids: Grids,
    field: OnDevice[DistanceField],
    contact: OnDevice[BoxContact],
) -> None:
    slot = first + wp.tid()
    e = slot // max_boxes
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    res = grids.res
    base = e * grids.res * grids.res
    cell = (grids.hi[e] - grids.lo[e]) / float(res)
    centre = wp.cw_div(box.centre - grids.lo[e], cell) - wp.vec2(0.5, 0.5)
    extent = wp.cw_div(wp.abs(corner_offset(box, 0)) + wp.abs(corner_offset(box, 1)), cell)
    if not (has_road(band, e) and is_finite(box) and wp.isfinite(wp.abs(centre) + 2.0 * extent)):
        report_nothing(contact, slot, box)
        return
    lowest = _read(field.distance, base, res, centre).x
    place = wp.vec2(centre)
    beyond = float(0.0)
    k = int(0)
    while k < 4:
        a = centre + wp.cw_div(corner_offset(box, k), cell)
        b = centre + wp.cw_div(corner_offset(box, k + 1), cell)
        value, found = _lowest_on_edge(field.distance, base, res, a, b)
        if value < lowest:
            lowest, place = value, found
        for axis in range(2):
            beyond = wp.max(beyond, (wp.max(-a[axis], a[axis] - float(res - 1)) - 0.5) * cell[axis])
        k += 1
    if lowest >= 0.0 and beyond > 0.0:  # so little padding that the outermost texels are road
        lowest = -beyond
    place = wp.vec2(wp.clamp(place.x, 0.0, float(res - 1)), wp.clamp(place.y, 0.0, float(res - 1)))
    sample = _read(field.distance, base, res, place)
    slope = wp.cw_div(wp.vec2(sample.y, sample.z), cell)
    normal = wp.where(wp.length_sq(slope) > 0.0, wp.normalize(slope), box.axis)
    point = grids.lo[e] + wp.cw_mul(place + wp.vec2(0.5, 0.5), cell)
    contact.oob[slot] = wp.where(lowest < 0.0, 1, 0)
    contact.distance[slot] = lowest
    contact.nearest[slot] = point - normal * sample.x
    contact.normal[slot] = normal
    contact.boundary[slot] = int(
        field.boundary[base + int(place.y + 0.5) * res + int(place.x + 0.5)]
    )
