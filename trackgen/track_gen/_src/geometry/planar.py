"""Points and segments in the plane. Nothing here has an absolute tolerance."""

import warp as wp


@wp.func
def plan(point: wp.vec3) -> wp.vec2:
    return wp.vec2(point.x, point.y)


@wp.func
def raised(point: wp.vec2, z: float) -> wp.vec3:
    return wp.vec3(point.x, point.y, z)


@wp.func
def heading(angle: float) -> wp.vec2:
    return wp.vec2(wp.cos(angle), wp.sin(angle))


@wp.func
def cross2(a: wp.vec2, b: wp.vec2) -> float:
    return a.x * b.y - a.y * b.x


@wp.func
def left_of(direction: wp.vec2) -> wp.vec2:
    return wp.vec2(-direction.y, direction.x)


@wp.func
def segments_cross(a0: wp.vec2, a1: wp.vec2, b0: wp.vec2, b1: wp.vec2) -> bool:
    """Whether each segment's ends lie on both sides of the other.

    An end on the line counts as right of it, so a path through a shared vertex crosses once.
    """
    a, b = a1 - a0, b1 - b0
    if (cross2(a, b0 - a0) > 0.0) == (cross2(a, b1 - a0) > 0.0):
        return False
    if (cross2(b, a0 - b0) > 0.0) == (cross2(b, a1 - b0) > 0.0):
        return False
    # Rounding can put the ends of far-apart collinear segments on any side.
    gap = wp.max(wp.min(a0, a1), wp.min(b0, b1)) - wp.min(wp.max(a0, a1), wp.max(b0, b1))
    return gap.x <= 0.0 and gap.y <= 0.0


@wp.func
def segment_fraction(point: wp.vec2, a: wp.vec2, b: wp.vec2) -> float:
    """How far from `a` to `b` the nearest point of the segment lies, from 0 to 1."""
    edge = b - a
    return wp.clamp(wp.dot(point - a, edge) / wp.max(wp.length_sq(edge), 1.0e-36), 0.0, 1.0)


@wp.func
def segment_distance_sq(point: wp.vec2, a: wp.vec2, b: wp.vec2) -> float:
    return wp.length_sq(point - a - (b - a) * segment_fraction(point, a, b))
