"""The elements of a race: the ground that each takes, and the gates and flags that it is made of.

An element's own x is the way in, and its y is to the left, or to the right if it is mirrored.
"""

import warp as wp

from track_gen._src.generate.race.knobs import Sizes, bar_of, outer_half
from track_gen._src.generate.stages.gate_frames import Gates
from track_gen._src.geometry.planar import left_of, plan, raised

GATE, SLALOM, HAIRPIN, SPLIT_S, LADDER, DIVE, TUNNEL, TWICE = range(8)
SLACK = 1.25
"""The clearance that a course is laid out with, in the drone's radii."""
_VARIED = 1 << GATE | 1 << DIVE | 1 << TUNNEL  # the kinds whose gates differ in size
_HEADING = 1.0e-3  # the level part of a dive gate's normal, which keeps its yaw


@wp.struct
class Element:
    """It is made at the origin, facing +x. `moved` then moves all of its points and directions."""

    kind: int
    passes: int
    twin: int
    """The element whose frames it uses: itself, except for a gate's second pass."""
    side: float
    """-1 if it is mirrored, or if a second pass goes the other way."""
    half: float
    height: float
    """Of the centre of its lowest opening."""
    step: float
    """From one opening to the next, or the radius of its turn."""
    tilt: float
    link: float
    """The wished length of the leg that leaves it, in spacings."""
    place: wp.vec2
    ahead: wp.vec2
    rear: wp.vec2
    front: wp.vec2
    reach: float
    """It takes the ground within `reach` of the segment from `rear` to `front`."""
    entry: wp.vec2
    exit: wp.vec2
    outward: wp.vec2
    """The flight comes to `entry` along `ahead`, and leaves `exit` along this."""


@wp.func
def has_leads(element: Element) -> bool:
    """Whether `entry` and `exit` are via points of the legs beside it, and not openings."""
    return element.kind == HAIRPIN or element.kind == DIVE


@wp.func
def _spiral_width(sizes: Sizes, half: float) -> float:
    return 2.0 * outer_half(sizes, half) + sizes.radius


@wp.func
def shaped(kind: int, sizes: Sizes, spread: float, tilt: float, seed: int) -> Element:
    """An element of that kind. It has no `passes` if it is too tall."""
    state, element, width = wp.rand_init(seed), Element(), sizes.width
    half = 0.5 * width
    if (1 << kind) & _VARIED != 0:
        half *= 1.0 + spread * wp.max(wp.randf(state, -0.7, 1.0), 0.0)
        half = wp.where(2.0 * outer_half(sizes, half) + 0.2 * width < sizes.top, half, 0.5 * width)
    outer, side = outer_half(sizes, half), wp.where(wp.randf(state) < 0.5, -1.0, 1.0)
    low, chance = outer + 0.15 * width, wp.randf(state)
    headroom = sizes.top - low - outer - 0.01 * width  # above the lowest that a gate can stand
    passes, step, span, reach = int(1), float(0.0), wp.vec2(), outer + sizes.radius
    element.height = low
    element.outward = wp.vec2(1.0, 0.0)
    if kind == GATE and chance < 0.45:
        element.height = low + wp.clamp(headroom, 0.0, 1.7 * width) * wp.randf(state, 0.4, 1.0)
        if element.height > low + 0.6 * width and element.height < low + headroom - 0.1 * width:
            element.tilt = side * tilt * wp.max(wp.randf(state, -0.5, 1.0), 0.0)
    elif kind == SLALOM:
        passes, step, reach = 3, 2.0 * (width + bar_of(sizes, half)), half + outer
        span = wp.vec2(-step, step)
        element.entry = wp.vec2(-step, 0.5 * side * (half + outer))
        element.exit = wp.vec2(step, 0.5 * side * (half + outer))
    elif kind == HAIRPIN:
        step = 0.5 * (half + outer)
        span, reach = wp.vec2(-0.5 * step, 0.0), 1.5 * step + sizes.radius
        element.entry = wp.vec2(-0.7 * step, -1.5 * side * step)
        element.exit = wp.vec2(-0.7 * step, 1.5 * side * step)
        element.outward = wp.vec2(-1.0, 0.0)
    elif kind == SPLIT_S:
        step = wp.max(wp.min(1.75 * width, headroom), 2.02 * outer)
        passes, span = wp.where(step <= headroom, 2, 0), wp.vec2(0.0, 0.4 * step)
        element.outward = wp.vec2(-1.0, 0.0)
    elif kind == LADDER:
        step = 2.02 * outer
        passes = wp.where(2.0 * step <= headroom and chance < 0.4, 3, 2) * int(step <= headroom)
        reach = 0.5 * _spiral_width(sizes, half) + SLACK * sizes.radius
    elif kind == DIVE:
        step = outer + 0.4 * width
        passes = int(low + 2.0 * step + 1.1 * SLACK * sizes.radius <= sizes.top)
        span, reach = wp.vec2(-0.6 * step, 0.6 * step), 1.1 * outer
        element.entry = wp.vec2(-step, 0.0)
        element.exit = wp.vec2(step, 0.0)
    elif kind == TUNNEL:
        passes, step = wp.where(chance < 0.4, 4, 3), 0.5 * width + 2.0 * bar_of(sizes, half)
        span = wp.vec2(-0.5, 0.5) * (step * float(passes - 1))
        element.entry = wp.vec2(span.x, 0.0)
        element.exit = wp.vec2(span.y, 0.0)
    element.kind = kind
    element.passes = passes
    element.side = side
    element.half = half
    element.step = step
    element.link = wp.randf(state, 0.65, 1.4)
    element.ahead = wp.vec2(1.0, 0.0)
    element.rear = wp.vec2(span.x, 0.0)
    element.front = wp.vec2(span.y, 0.0)
    if kind == LADDER:
        element.front = wp.vec2(0.0, 0.5 * side * _spiral_width(sizes, half))
    element.reach = reach
    return element


@wp.func
def _turned(vector: wp.vec2, turn: wp.vec2) -> wp.vec2:
    return turn * vector.x + left_of(turn) * vector.y


@wp.func
def moved(element: Element, place: wp.vec2, ahead: wp.vec2) -> Element:
    """The element at `place`, facing the unit vector `ahead`."""
    was, old = element.place, element.ahead
    turn, result = wp.vec2(wp.dot(ahead, old), wp.dot(ahead, left_of(old))), element
    result.rear = place + _turned(element.rear - was, turn)
    result.front = place + _turned(element.front - was, turn)
    result.entry = place + _turned(element.entry - was, turn)
    result.exit = place + _turned(element.exit - was, turn)
    result.outward = _turned(element.outward, turn)
    result.place = place
    result.ahead = ahead
    return result


@wp.func
def lead_in(element: Element) -> wp.vec3:
    return raised(element.entry, element.height + 2.0 * element.step * float(element.kind == DIVE))


@wp.func
def _put(
    gates: Gates, e: int, i: int, centre: wp.vec3, forward: wp.vec3, half: float, flag: float
) -> None:
    level = wp.normalize(plan(forward))
    yaw = wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), wp.atan2(level.y, level.x))
    dive = -wp.atan2(forward.z, wp.length(plan(forward)))
    to_left = raised(left_of(level), 0.0) * half
    gates.position[e, i] = centre
    gates.forward[e, i] = forward
    gates.orientation[e, i] = yaw * wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), dive)
    gates.half_size[e, i] = half
    gates.left[e, i] = centre + to_left
    gates.right[e, i] = centre - to_left
    gates.flag[e, i] = flag


@wp.func
def erect(gates: Gates, e: int, first: int, element: Element, twin: Element, sizes: Sizes) -> None:
    """Write its passes from slot `first` on, with the via points between them."""
    kind, step, half, side = element.kind, element.step, twin.half, element.side
    x, up = raised(twin.ahead, 0.0), wp.vec3(0.0, 0.0, 1.0)
    y, foot = raised(left_of(twin.ahead), 0.0) * side, raised(twin.place, twin.height)
    beside = 0.5 * (half + outer_half(sizes, half))  # from a flag's pole to its opening's centre
    for k in range(element.passes):
        centre, forward, flag = wp.vec3(foot), x * wp.cos(twin.tilt) + up * wp.sin(twin.tilt), 0.0
        via, onward, count = wp.vec3(foot), wp.vec3(x), float(k)
        if kind == TWICE:
            forward = forward * side
        elif kind == SLALOM:
            hand = wp.where(k % 2 == 0, 1.0, -1.0)
            centre, flag = foot + x * (step * (count - 1.0)) + y * (hand * beside), -hand * side
            via = foot + x * (step * (count - 0.5))
            onward = x * step - y * (3.5 * hand * beside)
        elif kind == HAIRPIN:
            centre, forward, flag = foot + x * beside, wp.vec3(y), float(side)
        elif kind == SPLIT_S:
            centre, forward = foot + up * (step * (1.0 - count)), x * (1.0 - 2.0 * count)
            via, onward = foot + (up * 0.5 + x * 0.55) * step, -up
        elif kind == LADDER:
            centre = foot + up * (step * count)
            via = centre + up * (0.5 * step) + y * _spiral_width(sizes, half)
            onward = up * 0.3 - x
        elif kind == DIVE:
            centre, forward = foot + up * step, wp.normalize(x * _HEADING - up)
        elif kind == TUNNEL:
            centre = foot + x * (step * (count - 0.5 * float(element.passes - 1)))
            via = centre + x * (0.5 * step)
        _put(gates, e, first + k, centre, forward, half, flag)
        gates.via[e, first + k] = via
        gates.via_forward[e, first + k] = wp.normalize(onward)
