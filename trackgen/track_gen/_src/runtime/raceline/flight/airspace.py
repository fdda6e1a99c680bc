"""What a line must go through and what it must keep away from, measured from the first gate."""

import warp as wp

from track_gen._src.geometry.gates import Opening
from track_gen._src.runtime.raceline.flight.spline import Span, piece_of, position_on, velocity_on

ENDLESS = 1.0e5
"""The half height of what cannot be flown over."""
_REFINEMENTS, _MOST_PIECES = 5, 32.0


@wp.struct
class Box:
    middle: wp.vec3
    axes: wp.mat33
    """As rows."""
    half: wp.vec3
    padding: float
    """Kept free all round it, besides the line's margin."""
    flag: int
    """The gate whose pole it is, or -1. The legs to and from a flag may not fly over it."""


@wp.struct
class Via:
    """Where the course's guide goes between two gates. Without a guide, `forward` is 0."""

    point: wp.vec3
    forward: wp.vec3
    pole: float
    """How far to the left of the first gate's middle its pole stands, or 0 for a frame."""
    rounding: wp.vec4
    """The sum of `rounding_of` along the guide, which `sketch` fills in."""


@wp.struct
class Airspace:
    gates: wp.array[Opening]
    vias: wp.array[Via]
    gate_count: int
    boxes: wp.array[Box]
    box_count: int
    low: wp.vec3
    high: wp.vec3
    """The corners of the hall, which are infinite where it has no wall."""
    margin: float
    opening: float
    """The side of the smallest one."""


@wp.func
def _beyond(point: wp.vec3, half: wp.vec3) -> wp.vec3:
    return point - wp.min(wp.max(point, -half), half)


@wp.func
def _gap_to(box: Box, point: wp.vec3) -> float:
    return wp.length(_beyond(box.axes @ (point - box.middle), box.half)) - box.padding


@wp.func
def bring_forward(air: Airspace, point: wp.vec3, reach: float) -> int:
    """Moves the boxes within `reach` of `point` to the front, and returns their number."""
    near = int(0)
    for k in range(air.box_count):
        box = air.boxes[k]
        if _gap_to(box, point) < reach:
            air.boxes[k] = air.boxes[near]
            air.boxes[near] = box
            near += 1
    return near


@wp.func
def clearance_at(air: Airspace, boxes: int, point: wp.vec3) -> float:
    """The distance to the hall, or to the nearest of the first so many boxes."""
    nearest = float(wp.inf)
    for k in range(boxes):
        nearest = wp.min(nearest, _gap_to(air.boxes[k], point))
    return wp.min(nearest, wp.min(wp.min(point - air.low, air.high - point)))


@wp.func
def _closest_if_straight(box: Box, span: Span) -> tuple[float, float, wp.vec3]:
    local = Span()
    local.position = box.axes @ (span.position - box.middle)
    local.velocity = box.axes @ span.velocity
    local.acceleration = box.axes @ span.acceleration
    local.jerk = box.axes @ span.jerk
    leaving = wp.dot(_beyond(local.position, box.half), local.velocity)
    arriving = wp.dot(_beyond(position_on(local, 1.0), box.half), velocity_on(local, 1.0))
    u = wp.where(leaving >= 0.0, 0.0, 1.0)
    if leaving >= 0.0 and arriving < 0.0:  # it bends round the box, and either end may be nearer
        end = wp.length_sq(_beyond(position_on(local, 1.0), box.half))
        u = wp.where(end < wp.length_sq(_beyond(local.position, box.half)), 1.0, 0.0)
    if leaving < 0.0 and arriving > 0.0:
        low, high = float(0.0), float(1.0)
        u = leaving / (leaving - arriving)
        for _ in range(_REFINEMENTS):  # Newton's method, held between `low` and `high`
            apart, going = _beyond(position_on(local, u), box.half), velocity_on(local, u)
            receding = wp.dot(apart, going)
            low, high = wp.where(receding < 0.0, u, low), wp.where(receding > 0.0, u, high)
            bend = wp.dot(apart, local.acceleration + local.jerk * u)
            for axis in range(3):
                bend += wp.where(apart[axis] != 0.0, going[axis] * going[axis], 0.0)
            u -= receding / wp.max(bend, 1.0e-20)
            if u < low or u > high:
                u = 0.5 * (low + high)
    point = position_on(local, u)
    apart = _beyond(point, box.half)
    gap = wp.length(apart)
    if gap == 0.0:  # inside: out through the nearest face that the span does not head for
        heading = wp.abs(wp.normalize(velocity_on(local, u)))
        depths = box.half - wp.abs(point)
        axis = int(wp.argmin(wp.cw_div(depths + 0.01 * box.half, wp.vec3(1.001) - heading)))
        apart[axis] = wp.sign(point[axis])
        gap = -depths[axis]
    return u, gap - box.padding, wp.normalize(apart) @ box.axes


@wp.func
def closest_to(box: Box, span: Span, margin: float) -> tuple[float, float, wp.vec3]:
    """The fraction at which a span is nearest to a box, the gap, and the way to widen it.

    A span that bends by much of the margin may come near twice, so it is taken in pieces.
    """
    bend = wp.max(wp.length(span.acceleration), wp.length(span.acceleration + span.jerk))
    pieces = wp.clamp(wp.ceil(wp.sqrt(2.0 * bend / margin)), 1.0, _MOST_PIECES)
    nearest, least, way = float(0.0), float(wp.inf), wp.vec3()
    for k in range(int(pieces)):
        u, gap, away = _closest_if_straight(box, piece_of(span, float(k) / pieces, 1.0 / pieces))
        if gap < least:
            nearest, least, way = (float(k) + u) / pieces, float(gap), wp.vec3(away)
    return nearest, least, way


@wp.func
def reach_of(box: Box) -> wp.vec3:
    """How far it extends from its middle along each of the world's axes."""
    axes = box.axes
    return (
        wp.abs(axes[0]) * box.half.x + wp.abs(axes[1]) * box.half.y + wp.abs(axes[2]) * box.half.z
    )


@wp.func
def ahead_of(gate: Opening, point: wp.vec3) -> float:
    return wp.dot(gate.axes[0], point - gate.middle)
