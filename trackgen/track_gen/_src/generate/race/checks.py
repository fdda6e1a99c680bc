"""Whether a race can be flown: its frames have room, and its guide is clear all the way."""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.generate.race.hall import Hall, in_venue, sure_room
from track_gen._src.generate.race.knobs import Sizes, bar_of, outer_half
from track_gen._src.generate.stages.gate_frames import Gates
from track_gen._src.generate.venue.floor import Floor
from track_gen._src.generate.venue.gate_checks import frame_faults
from track_gen._src.geometry.gates import frame_gap, same_frame
from track_gen._src.geometry.guide import Arc, arc_between, arc_point, top_speed
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.planar import plan

CLEAR = -1
_FRAMES, _FIT, _FLOOR, _VENUE, _CEILING, _FLIGHT = (
    GateSequence.fail_bits[name]
    for name in ("frames", "fit", "floor", "venue", "ceiling", "flight")
)
_GRAZING = 0.02  # of the radius: a line with less to spare fails, so that the steps along it end


@wp.func
def _solid_gap(
    gates: Gates, e: int, n: int, leg: int, sizes: Sizes, point: wp.vec3, most: float
) -> float:
    """The distance to the nearest bar or pole, or `most` if that is less.

    Openings that are not at the ends of `leg` count as shut, so that no gate is flown out of turn.
    """
    gap, start, end = float(most), gates.position[e, leg], gates.position[e, after(leg, n)]
    for i in range(n):
        centre, half = gates.position[e, i], gates.half_size[e, i]
        reach = gap + 2.0 * outer_half(sizes, half)
        if wp.length_sq(point - centre) < reach * reach:
            local = wp.quat_rotate_inv(gates.orientation[e, i], point - centre)
            bars, pole = wp.vec2(bar_of(sizes, half)), wp.vec2(gates.flag[e, i], centre.z)
            gap = wp.min(gap, frame_gap(local, half, bars, pole))
            if wp.min(wp.length_sq(centre - start), wp.length_sq(centre - end)) > 0.0:
                beyond = wp.abs(local) - wp.vec3(0.0, half, half)
                gap = wp.min(gap, wp.length(wp.max(beyond, wp.vec3())))
    return gap


@wp.func
def half_leg(gates: Gates, e: int, n: int, i: int, half: int) -> Arc:
    via, onward, j = gates.via[e, i], gates.via_forward[e, i], after(i, n)
    if half == 0:
        return arc_between(gates.position[e, i], gates.forward[e, i], via, onward)
    return arc_between(via, onward, gates.position[e, j], gates.forward[e, j])


@wp.func
def leg_fault(
    gates: Gates, e: int, n: int, i: int, floor: Floor, hall: Hall, sizes: Sizes, radius: float
) -> int:
    """The bit of what the guide from gate `i` comes within `radius` of, or `CLEAR`.

    Each step is no longer than the clearance to spare, so nothing between two points is missed.
    """
    half, least = int(0), (1.0 + _GRAZING) * radius
    while half < 2:
        arc, t = half_leg(gates, e, n, i, half), float(0.0)
        speed = top_speed(arc)
        if not (speed > 0.0 and speed < wp.inf and radius > 0.0):
            return _FLIGHT
        while t < 1.0:
            point = arc_point(arc, t)
            walls, above = sure_room(floor, hall, plan(point), radius), sizes.top - point.z
            if walls < least:
                return wp.where(in_venue(floor), _VENUE, _FIT)
            if above < least:
                return _CEILING
            gap = _solid_gap(gates, e, n, i, sizes, point, wp.min(wp.min(walls, above), point.z))
            if gap < least:
                return _FLIGHT
            t += wp.max((gap - radius) / speed, 1.0e-6)
        half += 1
    return CLEAR


@wp.func
def _extents(sizes: Sizes, half: float) -> wp.vec3:
    return wp.vec3(0.5 * bar_of(sizes, half), outer_half(sizes, half), outer_half(sizes, half))


@wp.func
def _frames_meet(gates: Gates, e: int, i: int, j: int, sizes: Sizes) -> bool:
    """As solid plates, which meet unless one of 15 axes parts their boxes."""
    offset, halves = gates.position[e, j] - gates.position[e, i], gates.half_size[e]
    ours, theirs = _extents(sizes, halves[i]), _extents(sizes, halves[j])
    if wp.length(offset) > wp.length(ours) + wp.length(theirs):
        return False
    if same_frame(offset, gates.forward[e, i], gates.forward[e, j], halves[i], halves[j]):
        return False
    a = wp.transpose(wp.quat_to_matrix(gates.orientation[e, i]))
    b, k = wp.transpose(wp.quat_to_matrix(gates.orientation[e, j])), int(0)
    while k < 15:
        axis = wp.where(k < 3, a[k % 3], b[k % 3])
        if k >= 6:
            axis = wp.cross(axis, a[k // 3 - 2])
        shadows = wp.dot(wp.abs(a @ axis), ours) + wp.dot(wp.abs(b @ axis), theirs)
        if wp.length_sq(axis) > 1.0e-8 and wp.abs(wp.dot(offset, axis)) > shadows:
            return False
        k += 1
    return True


@wp.func
def gate_fault(gates: Gates, e: int, n: int, i: int, floor: Floor, hall: Hall, sizes: Sizes) -> int:
    """The bit of what the frame of gate `i` runs into, or `CLEAR`. A flag counts as a frame."""
    centre, extents = gates.position[e, i], _extents(sizes, gates.half_size[e, i])
    axes = wp.quat_to_matrix(gates.orientation[e, i])
    box = wp.vec3()
    for k in range(3):
        box[k] = wp.dot(wp.abs(axes[k]), extents)
    if centre.z < box.z:
        return _FLOOR
    if centre.z + box.z > sizes.top:
        return _CEILING
    if wp.min(hall.half - wp.abs(plan(centre)) - plan(box)) < 0.0:
        return _FIT
    if in_venue(floor):
        if frame_faults(floor, centre, gates.forward[e, i], extents, hall.margin) != 0:
            return _VENUE
    for j in range(i + 1, n):
        if _frames_meet(gates, e, i, j, sizes):
            return _FRAMES
    return CLEAR
