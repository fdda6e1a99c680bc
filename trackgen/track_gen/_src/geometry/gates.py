"""Whether a straight path goes through an opening, and whether a sphere touches a gate's frame.

The tests take points in the gate's own axes: x forwards, y to the side and z up, from the middle
of the opening. So they serve a gate that moves as well as one that stands still. A frame is four
bars round a square opening, and `bars` is their thickness in the gate's plane and their depth.
A flag has only a pole. `pole` is its side, +1 for left and -1 for right, and the opening's height
above the floor. For a gate with a frame, that side is 0.
"""

import warp as wp

from track_gen._src.geometry.planar import plan, raised

UNBOUNDED = 1e29
"""An opening whose half height is more than this has no ceiling."""
_MOST_STEPS = 40


@wp.struct
class Opening:
    """A rectangle in the world. The rows of `axes` are its x, y and z."""

    middle: wp.vec3
    axes: wp.mat33
    width: float
    half_height: float


@wp.func
def gate_axes(forward: wp.vec3, left: wp.vec3, right: wp.vec3) -> wp.mat33:
    """As rows, from the normal and the two posts. A gate without a width stands upright."""
    side = left - right
    if wp.length_sq(side) == 0.0:
        side = wp.cross(wp.vec3(0.0, 0.0, 1.0), forward)
    side = wp.normalize(side)
    return wp.matrix_from_rows(forward, side, wp.cross(forward, side))


@wp.func
def opening_between(left: wp.vec3, right: wp.vec3, tangent: wp.vec3, half_height: float) -> Opening:
    """The plane holds both ends, whatever the tangent: so a road's leaves no gap at a border.

    It is upright where there is no ceiling, so that the agent's height does not matter.
    """
    bar, onward = left - right, wp.vec3(tangent)
    if half_height > UNBOUNDED:
        bar, onward = raised(plan(bar), 0.0), raised(plan(tangent), 0.0)
    side = wp.normalize(bar)
    forward = wp.normalize(onward - side * wp.dot(onward, side))
    opening = Opening()
    opening.middle = left + 0.5 * (right - left)
    opening.axes = wp.matrix_from_rows(forward, side, wp.cross(forward, side))
    opening.width = wp.length(bar)
    opening.half_height = half_height
    return opening


@wp.func
def past(opening: Opening, point: wp.vec3) -> float:
    """The signed distance of a point in the world from the plane.

    Products of floats are exact as doubles, so however the compiler fuses them, a point is on the
    same side at the end of one step as at the start of the next.
    """
    offset, total = point - opening.middle, wp.float64(0.0)
    for axis in range(3):
        total += wp.float64(offset[axis]) * wp.float64(opening.axes[0, axis])
    return float(total)


@wp.func
def seen_from(opening: Opening, point: wp.vec3) -> wp.vec3:
    """A point of the world in the opening's axes."""
    local = opening.axes @ (point - opening.middle)
    return wp.vec3(past(opening, point), local.y, local.z)


@wp.func
def in_line(point: wp.vec3, width: float, half_height: float, slack: float) -> bool:
    """Whether `point` is in line with an opening that is widened by a share `slack`."""
    beside = wp.abs(point.y) <= 0.5 * width * (1.0 + slack)
    return width > 0.0 and beside and wp.abs(point.z) <= half_height * (1.0 + slack)


@wp.func
def passage(start: wp.vec3, end: wp.vec3, width: float, half_height: float) -> tuple[int, float]:
    """1 for forwards, -1 for backwards or 0 for a miss, and the share of the path until then.

    A path that ends on the plane has passed, and one that starts on it has not.
    """
    forwards = start.x < 0.0 and end.x >= 0.0
    if forwards or (start.x > 0.0 and end.x <= 0.0):
        share = start.x / (start.x - end.x)
        if in_line(start + (end - start) * share, width, half_height, 1.0e-5):
            return wp.where(forwards, 1, -1), share
    return 0, 0.0


@wp.func
def floor_under(sill: float, opening: float) -> float:
    """The height of the floor, from the lowest edge of any opening and the largest one's side."""
    return wp.where(sill >= 0.0, 0.0, sill - opening)


@wp.func
def frame_bar(bar: int, half: float, bars: wp.vec2) -> tuple[wp.vec3, wp.vec3]:
    """The middle and the half extents of the left, right, top or bottom bar, from 0 to 3."""
    middle, extents = wp.vec3(), wp.vec3(0.5 * bars.y, half + bars.x, half + bars.x)
    middle[1 + bar // 2] = (half + 0.5 * bars.x) * wp.where(bar % 2 == 0, 1.0, -1.0)
    extents[1 + bar // 2] = 0.5 * bars.x
    return middle, extents


@wp.func
def pole_bar(half: float, bars: wp.vec2, pole: wp.vec2) -> tuple[wp.vec3, wp.vec3]:
    """The middle and the half extents of a flag's pole: a side bar that reaches the floor."""
    top, foot = half + bars.x, wp.max(pole.y, half)
    middle = wp.vec3(0.0, pole.x * (half + 0.5 * bars.x), 0.5 * (top - foot))
    return middle, 0.5 * wp.vec3(bars.y, bars.x, top + foot)


@wp.func
def same_frame(offset: wp.vec3, a: wp.vec3, b: wp.vec3, half_a: float, half_b: float) -> bool:
    """Whether two gates, `offset` apart and facing `a` and `b`, are passes of one frame."""
    slack = 1.0e-4 * half_a
    if wp.length_sq(offset) > slack * slack:
        return False
    return wp.abs(half_a - half_b) <= slack and wp.abs(wp.dot(a, b)) > 1.0 - 1.0e-5


@wp.func
def frame_gap(point: wp.vec3, half: float, bars: wp.vec2, pole: wp.vec2) -> float:
    """The distance to the nearest bar: 0 inside one, and infinite for what is not a number."""
    y, z = wp.abs(point.y), wp.abs(point.z)
    across = wp.max(half - wp.max(y, z), y - half - bars.x)
    beyond = wp.vec3(wp.abs(point.x) - 0.5 * bars.y, across, z - half - bars.x)
    if pole.x != 0.0:
        middle, extents = pole_bar(half, bars, pole)
        beyond = wp.abs(point - middle) - extents
    return wp.where(wp.isfinite(beyond), wp.length(wp.max(beyond, wp.vec3())), wp.inf)


@wp.func
def _box_touch(start: wp.vec3, shift: wp.vec3, half: wp.vec3, radius: float) -> float:
    """When the sphere first touches a box about the origin, by steps to its tangent planes."""
    time = float(0.0)
    tolerance = 1.0e-6 * (wp.length(start) + wp.length(shift))
    for _ in range(_MOST_STEPS):
        x = start + shift * time
        apart = x - wp.min(wp.max(x, -half), half)
        gap = wp.length(apart) - radius
        if gap <= tolerance:
            break
        closing = -wp.dot(shift, wp.normalize(apart))
        if gap - tolerance > closing * (1.0 - time):
            return wp.inf
        time = wp.min(time + gap / closing, 1.0)
    return time


@wp.func
def frame_touch(
    start: wp.vec3, shift: wp.vec3, radius: float, half: float, bars: wp.vec2, pole: wp.vec2
) -> tuple[float, wp.vec3]:
    """The share of `shift` after which a sphere first touches a bar, or infinity, and where."""
    first, point, length = float(wp.inf), wp.vec3(), wp.length(shift)
    spare = frame_gap(start, half, bars, pole) - radius - 1.001 * length
    if spare <= 1.0e-3 * half and length < wp.inf:
        for bar in range(wp.where(pole.x == 0.0, 4, 1)):
            middle, extents = frame_bar(bar, half, bars)
            if pole.x != 0.0:
                middle, extents = pole_bar(half, bars, pole)
            time = _box_touch(start - middle, shift, extents, radius)
            if time < first:
                first = time
                point = middle + wp.min(wp.max(start + shift * time - middle, -extents), extents)
    return first, point
