"""A lap as a closed cubic B-spline in time, whose spans all take equally long.

Span `i` depends on control points `i` to `i + 3`, and a place on the lap is a span's index plus a
fraction. The acceleration is linear within a span, so limits on it can be held everywhere.
"""

import warp as wp


@wp.struct
class Span:
    """The position at its start, and the three derivatives there by the fraction."""

    position: wp.vec3
    velocity: wp.vec3
    acceleration: wp.vec3
    jerk: wp.vec3


@wp.func
def wrap(i: int, n: int) -> int:
    """For an index that is at most a lap out."""
    return wp.where(i < 0, i + n, wp.where(i >= n, i - n, i))


@wp.func
def span_of(points: wp.array[wp.vec3d], n: int, i: int) -> Span:
    """The points are doubles, because a third difference of floats is mostly rounding."""
    here, following = points[wrap(i + 1, n)], points[wrap(i + 2, n)]
    into, along, onward = here - points[i], following - here, points[wrap(i + 3, n)] - following
    span = Span()
    span.velocity = 0.5 * wp.vec3(into + along)
    span.acceleration = wp.vec3(along - into)
    span.jerk = wp.vec3(onward - along - along + into)
    span.position = wp.vec3(here) + span.acceleration / 6.0
    return span


@wp.func
def position_on(span: Span, u: float) -> wp.vec3:
    return (
        span.position + (span.velocity + (0.5 * span.acceleration + span.jerk * (u / 6.0)) * u) * u
    )


@wp.func
def velocity_on(span: Span, u: float) -> wp.vec3:
    return span.velocity + (span.acceleration + span.jerk * (0.5 * u)) * u


@wp.func
def piece_of(span: Span, start: float, share: float) -> Span:
    """The part of it that begins at the fraction `start`, as a span of its own."""
    piece = Span()
    piece.position = position_on(span, start)
    piece.velocity = velocity_on(span, start) * share
    piece.acceleration = (span.acceleration + span.jerk * start) * (share * share)
    piece.jerk = span.jerk * (share * share * share)
    return piece


@wp.func
def weights_at(u: float) -> wp.vec4:
    """The shares that a span's four control points have in its position."""
    v = 1.0 - u
    inner = wp.vec2(4.0 - 3.0 * u * u * (1.0 + v), 4.0 - 3.0 * v * v * (1.0 + u))
    return wp.vec4(v * v * v, inner.x, inner.y, u * u * u) / 6.0


@wp.func
def lowest_along(span: Span, direction: wp.vec3) -> float:
    """The fraction at which the span reaches furthest against `direction`."""
    v, a = wp.dot(span.velocity, direction), wp.dot(span.acceleration, direction)
    j = wp.dot(span.jerk, direction)
    end = v + 0.5 * a + j / 6.0
    best, square = wp.where(end < 0.0, 1.0, 0.0), a * a - 2.0 * j * v
    if square > 0.0:
        root = wp.sqrt(square)
        u = wp.where(a > 0.0, -2.0 * v / (a + root), (root - a) / j)
        if u > 0.0 and u < 1.0 and (v + (0.5 * a + j * u / 6.0) * u) * u < wp.min(end, 0.0):
            best = u
    return best


@wp.func
def bounds_of(span: Span) -> tuple[wp.vec3, wp.vec3]:
    """A box round the span's Bezier points, and so round the span."""
    start, end = span.position, position_on(span, 1.0)
    second, third = start + span.velocity / 3.0, end - velocity_on(span, 1.0) / 3.0
    low = wp.min(wp.min(start, end), wp.min(second, third))
    return low, wp.max(wp.max(start, end), wp.max(second, third))
