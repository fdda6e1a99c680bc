"""The guide: a smooth line from each gate to the next, by way of one via point."""

import warp as wp


@wp.struct
class Arc:
    """A cubic in t from 0 to 1, by its coefficients."""

    start: wp.vec3
    leave: wp.vec3
    square: wp.vec3
    cube: wp.vec3


@wp.func
def _handle(direction: wp.vec3, chord: wp.vec3) -> wp.vec3:
    """As long as makes the cubic nearly a circle's arc, up to half a circle."""
    along = wp.max(wp.dot(direction, wp.normalize(chord)), 0.0)
    return direction * (2.0 * wp.length(chord) / (1.0 + along))


@wp.func
def cubic(start: wp.vec3, leave: wp.vec3, end: wp.vec3, arrive: wp.vec3) -> Arc:
    """It leaves `start` and reaches `end` with those velocities."""
    arc, chord = Arc(), end - start
    arc.start = start
    arc.leave = leave
    arc.square = 3.0 * chord - 2.0 * arc.leave - arrive
    arc.cube = arc.leave + arrive - 2.0 * chord
    return arc


@wp.func
def arc_between(start: wp.vec3, outward: wp.vec3, end: wp.vec3, inward: wp.vec3) -> Arc:
    """It leaves `start` and reaches `end` along those unit vectors."""
    return cubic(start, _handle(outward, end - start), end, _handle(inward, end - start))


@wp.func
def arc_point(arc: Arc, t: float) -> wp.vec3:
    return arc.start + (arc.leave + (arc.square + arc.cube * t) * t) * t


@wp.func
def arc_velocity(arc: Arc, t: float) -> wp.vec3:
    return arc.leave + (2.0 * arc.square + 3.0 * t * arc.cube) * t


@wp.func
def arc_curvature(arc: Arc, t: float) -> float:
    velocity = arc_velocity(arc, t)
    speed = wp.length(velocity)
    turning = wp.length(wp.cross(velocity, 2.0 * arc.square + 6.0 * t * arc.cube))
    return turning / wp.max(speed * speed * speed, 1.0e-30)


@wp.func
def top_speed(arc: Arc) -> float:
    """No less than the length of any `arc_velocity`, which lies in the hull of three vectors."""
    ends = wp.max(wp.length(arc.leave), wp.length(arc_velocity(arc, 1.0)))
    return wp.max(ends, wp.length(arc.leave + arc.square))
