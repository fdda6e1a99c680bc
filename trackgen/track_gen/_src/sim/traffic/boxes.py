"""Two rectangles that slide and turn in a plane: the gap between them, and their collision.

Each impulse acts on both at one point, and only ever takes energy out.
"""

import warp as wp

from track_gen._src.geometry.planar import cross2, left_of

_FRICTION = 0.3
_MOST_ROUNDS = 12


@wp.struct
class Box:
    centre: wp.vec2
    ahead: wp.vec2
    half: wp.vec2
    speeds: wp.vec3
    """Along the world's x and y, and about z."""
    mobility: wp.vec3
    """The inverse of the mass or inertia for each of those."""


@wp.struct
class _Line:
    """How an impulse on the second box, and its opposite on the first, act on their speeds."""

    first: wp.vec3
    second: wp.vec3
    give: float
    """The relative speed that a unit of it makes."""


@wp.func
def extent(box: Box, axis: wp.vec2) -> float:
    along, across = wp.dot(box.ahead, axis), cross2(box.ahead, axis)
    return box.half.x * wp.abs(along) + box.half.y * wp.abs(across)


@wp.func
def gap_between(a: Box, b: Box) -> tuple[float, wp.vec2, bool]:
    """The widest gap along any side's normal, that normal from `a` to `b`, and if it is `a`'s."""
    apart, widest, normal, side = b.centre - a.centre, float(-wp.inf), wp.vec2(), int(0)
    for k in range(4):
        axis = wp.where(k < 2, a.ahead, b.ahead)
        axis = wp.where(k % 2 == 0, axis, left_of(axis))
        gap = wp.abs(wp.dot(apart, axis)) - extent(a, axis) - extent(b, axis)
        if gap > widest:
            widest, normal, side = float(gap), axis * wp.sign(wp.dot(apart, axis)), int(k)
    return widest, normal, side < 2


@wp.func
def _ends_of_touch(face: Box, other: Box, normal: wp.vec2, slack: float) -> tuple[wp.vec2, wp.vec2]:
    """Of the edge of `other` that lies against a side of `face`, from the centre of `face`."""
    out, along, half = wp.vec2(other.ahead), left_of(other.ahead), wp.vec2(other.half)
    if wp.abs(wp.dot(along, normal)) > wp.abs(wp.dot(out, normal)):
        out, along = left_of(other.ahead), wp.vec2(other.ahead)
        half = wp.vec2(other.half.y, other.half.x)
    tangent = left_of(normal)
    middle = other.centre - face.centre - out * (half.x * wp.sign(wp.dot(out, normal)))
    room, aside, slope = extent(face, tangent), wp.dot(middle, tangent), wp.dot(along, tangent)
    p = middle + along * wp.clamp((-room - aside) / slope, -half.y, half.y)
    q = middle + along * wp.clamp((room - aside) / slope, -half.y, half.y)
    level = wp.max(wp.min(wp.dot(p, normal), wp.dot(q, normal)), extent(face, normal)) + slack
    return wp.where(wp.dot(p, normal) > level, q, p), wp.where(wp.dot(q, normal) > level, p, q)


@wp.func
def _line_at(a: Box, b: Box, point: wp.vec2, direction: wp.vec2) -> _Line:
    """`point` is from the centre of `a`."""
    line, lever = _Line(), point - (b.centre - a.centre)
    line.first = -wp.vec3(direction.x, direction.y, cross2(point, direction))
    line.second = wp.vec3(direction.x, direction.y, cross2(lever, direction))
    line.give = wp.dot(line.first, wp.cw_mul(a.mobility, line.first))
    line.give += wp.dot(line.second, wp.cw_mul(b.mobility, line.second))
    return line


@wp.func
def _halting(line: _Line, first: wp.vec3, second: wp.vec3) -> float:
    """The impulse that ends all relative motion along the line."""
    return -(wp.dot(line.first, first) + wp.dot(line.second, second)) / line.give


@wp.func
def collide(a: Box, b: Box, slack: float) -> tuple[wp.vec3, wp.vec3, wp.vec3]:
    """The speeds of two boxes that touch, after a blow with friction and no rebound.

    Then its impulse, and how fast each was coming towards the other.
    """
    _gap, normal, on_first = gap_between(a, b)
    p, q = wp.vec2(), wp.vec2()
    if on_first:
        p, q = _ends_of_touch(a, b, normal, slack)
    else:
        p, q = _ends_of_touch(b, a, -normal, slack)
        p += b.centre - a.centre
        q += b.centre - a.centre
    first, second, pushes, rubbed = wp.vec3(a.speeds), wp.vec3(b.speeds), wp.vec2(), float(0.0)
    middle = _line_at(a, b, 0.5 * (p + q), normal)
    coming = -wp.vec2(wp.dot(middle.first, first), wp.dot(middle.second, second))
    turn = int(0)
    while turn < 3 * _MOST_ROUNDS:  # at one end, at the other, and then friction
        end = turn % 3
        line, impulse = _line_at(a, b, wp.where(end == 0, p, q), normal), float(0.0)
        if end < 2:
            impulse = wp.max(_halting(line, first, second), -pushes[end])
            pushes[end] += impulse
        elif turn > _MOST_ROUNDS and turn < 3 * _MOST_ROUNDS - 3:
            line = _line_at(a, b, 0.5 * (p + q), left_of(normal))
            most = wp.max(_FRICTION * (pushes.x + pushes.y) - rubbed, 0.0)
            impulse = wp.clamp(_halting(line, first, second), -most, most)
            rubbed += wp.abs(impulse)
        first += wp.cw_mul(a.mobility, line.first) * impulse
        second += wp.cw_mul(b.mobility, line.second) * impulse
        turn += 1
    return first, second, wp.vec3(pushes.x + pushes.y, coming.x, coming.y)
