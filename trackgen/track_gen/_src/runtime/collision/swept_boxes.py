"""Boxes in motion: the centre goes straight while the yaw turns evenly, the shorter way round."""

import warp as wp

from track_gen._src.geometry.planar import cross2, left_of, plan, raised, segment_distance_sq
from track_gen._src.geometry.tree import Ring, next_within, vertex
from track_gen._src.runtime.collision.boxes import (
    INNER,
    OUTER,
    Box,
    closest_fraction,
    is_finite,
    make_box,
    to_local,
    turned,
)
from track_gen._src.runtime.collision.segments import Band, has_cells, has_road
from track_gen._src.runtime.collision.sweeps import Sweep, Touch, Trail, move_to, no_touch, report
from track_gen._src.runtime.shared.cells import (
    HAIR,
    Cells,
    bare_piece,
    cell_of,
    edge_count,
    edge_of,
    is_on_level,
    level_of,
    next_cell,
    share_level,
)
from track_gen._src.runtime.shared.index import ring_of
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.runtime.shared.rows import is_plain_loop, live_count

_MOST_STEPS = 4000


@wp.struct
class _Motion:
    start: Box
    shift: wp.vec2
    turn: float
    heights: wp.vec2
    known: bool


@wp.func
def _motion_of(trail: Trail, slot: int, box: Box, height: float) -> _Motion:
    motion = _Motion()
    motion.heights = wp.vec2(trail.last[slot].height, height)
    before = move_to(trail, slot, raised(box.centre, 0.0), box.axis, is_finite(box))
    trail.last[slot].height = height
    motion.start.centre = plan(before.position)
    motion.start.axis = before.axis
    motion.start.half = box.half
    motion.shift = box.centre - plan(before.position)
    motion.turn = wp.atan2(cross2(before.axis, box.axis), wp.dot(before.axis, box.axis))
    motion.known = before.known != 0
    return motion


@wp.func
def _earlier(
    motion: _Motion, start: wp.vec3, end: wp.vec3, radius: float, index: int, best: Touch
) -> Touch:
    """The first touch of a segment that is `radius` thick, if that comes before `best`.

    Each step is the longest in which no point of the box could cross the gap to it.
    """
    origin = wp.vec3(motion.start.centre.x, motion.start.centre.y, 0.0)
    a, b = start - origin, end - origin
    corner = wp.length(motion.start.half)
    tolerance = 1.0e-5 * (corner + radius + wp.length(motion.shift))
    box = Box()
    box.half = motion.start.half
    time, point = float(0.0), wp.vec3()
    for _ in range(_MOST_STEPS):
        angle = motion.turn * time
        box.centre = motion.shift * time
        box.axis = motion.start.axis * wp.cos(angle) + left_of(motion.start.axis) * wp.sin(angle)
        foot = wp.lerp(a, b, closest_fraction(box, a, b))
        local = to_local(box, plan(foot))
        apart = turned(box, local - wp.min(wp.max(local, -box.half), box.half))
        towards, gap = wp.normalize(apart), wp.length(apart) - radius
        point = foot - wp.vec3(towards.x, towards.y, 0.0) * radius
        if gap <= tolerance:
            break
        closing = wp.dot(motion.shift, towards) + wp.abs(motion.turn) * corner
        if gap - tolerance > closing * (wp.min(best.time, 1.0) - time):
            return best
        time = wp.min(time + gap / closing, 1.0)
    if time >= best.time:
        return best
    touch = Touch()
    touch.time = time
    touch.point = point + origin
    touch.index = index
    return touch


@wp.func
def _along_border(motion: _Motion, ring: Ring, boundary: int, so_far: Touch) -> Touch:
    best = so_far
    middle = motion.start.centre + 0.5 * motion.shift
    reach = 1.001 * (0.5 * wp.length(motion.shift) + wp.length(motion.start.half))
    i = next_within(ring, middle, reach, 0)
    while i < ring.n:
        best = _earlier(motion, ring.points[i], vertex(ring, i + 1), 0.0, boundary, best)
        i = next_within(ring, middle, reach, i + 1)
    return best


@wp.func
def _centre_at(motion: _Motion, time: float) -> wp.vec3:
    height = wp.lerp(motion.heights.x, motion.heights.y, time)
    return raised(motion.start.centre + motion.shift * time, height)


@wp.func
def _along_cells(motion: _Motion, cells: Cells, e: int) -> Touch:
    """A border counts if it belongs to the level that the box is on when it gets there."""
    best, anywhere = no_touch(), level_of(cells, e, _centre_at(motion, 0.5))
    middle = plan(anywhere.spot)
    reach = 0.5 * wp.length(motion.shift) + wp.length(motion.start.half)
    i = next_cell(anywhere, middle, reach, -2)
    while i < anywhere.road.n:
        cell = cell_of(anywhere.road, i)
        for k in range(edge_count(anywhere.road, i)):
            a, b = edge_of(cell, i, k)
            touch = _earlier(motion, a, b, 0.0, k % 2, best)
            if touch.time < best.time:
                level = level_of(cells, e, _centre_at(motion, touch.time))
                piece = wp.vec2(0.0, wp.where(is_on_level(level, i), 0.0, 1.0))
                while piece.y < 1.0:
                    piece = bare_piece(level, i, a, b, piece.y, HAIR)
                    if piece.x < 1.0:
                        start, end = a + (b - a) * piece.x, a + (b - a) * piece.y
                        best = _earlier(motion, start, end, 0.0, k % 2, best)
        i = next_cell(anywhere, middle, reach, i)
    return best


@wp.kernel(enable_backward=False)
def sweep_borders(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    band: Band,
    cells: Cells,
    trail: Trail,
    out: OnDevice[Sweep],
) -> None:
    slot = first + wp.tid()
    e = slot // trail.slots
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    motion, touch = _motion_of(trail, slot, box, position[slot].z), no_touch()
    if motion.known and not is_plain_loop(cells.roads.rows, e):
        if has_cells(band, cells, e):
            touch = _along_cells(motion, cells, e)
    elif motion.known and has_road(band, e):
        touch = _along_border(motion, ring_of(band.inner, e), INNER, touch)
        touch = _along_border(motion, ring_of(band.outer, e), OUTER, touch)
    report(out, slot, touch)


@wp.kernel(enable_backward=False)
def sweep_discs(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half_extents: wp.array[wp.vec2],
    discs: wp.array2d[wp.vec3],
    radius: float,
    roads: Roads,
    trail: Trail,
    out: OnDevice[Sweep],
) -> None:
    slot = first + wp.tid()
    e = slot // trail.slots
    box = make_box(position[slot], orientation[slot], half_extents[slot])
    motion, touch = _motion_of(trail, slot, box, position[slot].z), no_touch()
    reach = 1.001 * (radius + wp.length(box.half))
    for i in range(wp.where(motion.known, live_count(trail.rows, e), 0)):
        disc = discs[e, i]
        if segment_distance_sq(plan(disc), motion.start.centre, box.centre) <= reach * reach:
            met = _earlier(motion, disc, disc, radius, i, touch)
            if met.time < touch.time:
                if share_level(roads, e, _centre_at(motion, met.time), disc):
                    touch = met
    report(out, slot, touch)
