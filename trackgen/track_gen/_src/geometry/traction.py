"""What following a path on a road asks of the tyres, and how hard the road presses on them.

Forces are for each kilogram. Each is a vec2 of what gravity gives, and of what is added for each
unit of the squared speed.
"""

import warp as wp

from track_gen._src.core.physics import GRAVITY
from track_gen._src.geometry.planar import left_of, plan
from track_gen._src.geometry.road import Road, cross_slope_at, place_on


@wp.struct
class Traction:
    side: wp.vec2
    """Along the surface, to the left."""
    load: wp.vec2
    """Out of the surface."""
    by_bend: float
    """How much the speed's part of `side` grows with the curvature."""
    by_heading: float
    """How much that of `load` grows as the path points further left, where the road twists."""


@wp.func
def level_traction(bend: float) -> Traction:
    traction = Traction()
    traction.side = wp.vec2(0.0, bend)
    traction.load = wp.vec2(GRAVITY, 0.0)
    traction.by_bend = 1.0
    return traction


@wp.func
def traction_on(slope: wp.vec2, change: wp.vec2, ahead: wp.vec2, bend: float) -> Traction:
    """On a surface with the gradient `slope`, which grows by `change` in each metre of the path.

    `ahead` is the path's unit direction and `bend` its curvature, both seen from above.
    """
    grade = wp.dot(slope, ahead)
    pitch_cosine = 1.0 / wp.sqrt(1.0 + grade * grade)
    upright = 1.0 / wp.sqrt(1.0 + wp.length_sq(slope))
    roll_sine, roll_cosine = wp.dot(slope, left_of(ahead)) * upright, upright / pitch_cosine
    hollow, traction = upright * pitch_cosine * wp.dot(change, ahead), Traction()
    traction.by_bend = pitch_cosine * pitch_cosine / roll_cosine
    traction.by_heading = 2.0 * upright * pitch_cosine * wp.dot(change, left_of(ahead))
    turning = bend * traction.by_bend + hollow * roll_sine / roll_cosine
    traction.side = wp.vec2(GRAVITY * pitch_cosine * roll_sine, turning)
    traction.load = wp.vec2(GRAVITY * upright, hollow)
    return traction


@wp.func
def center_slope(road: Road, i: int) -> wp.vec2:
    """The surface's gradient at point `i` of the centerline."""
    tangent, bank = road.tangent[i], cross_slope_at(road, place_on(i, 0.0))
    if tangent.z == 0.0 and bank == 0.0:
        return wp.vec2()
    ahead = wp.normalize(plan(tangent))
    return ahead * (tangent.z / wp.max(wp.length(plan(tangent)), 1.0e-3)) + left_of(ahead) * bank


@wp.func
def at_square(force: wp.vec2, square: float) -> float:
    return force[0] + force[1] * square


@wp.func
def most_within(along: wp.vec2, side: wp.vec2, grip: wp.vec2) -> float:
    """The largest `x` at which two forces fit within `grip`, where each is linear in `x`.

    It is infinite where the grip grows the faster, and minus that where they never fit.
    """
    a = along[1] * along[1] + side[1] * side[1] - grip[1] * grip[1]
    if a <= 0.0 and grip[1] >= 0.0:
        spare = grip[0] * grip[0] - along[0] * along[0] - side[0] * side[0]
        return wp.where(grip[1] > 0.0 or spare >= 0.0, wp.inf, -wp.inf)
    b = along[0] * along[1] + side[0] * side[1] - grip[0] * grip[1]
    # The discriminant, without the large terms that cancel.
    first, second = along[0] * grip[1] - along[1] * grip[0], side[0] * grip[1] - side[1] * grip[0]
    third = along[0] * side[1] - along[1] * side[0]
    room = first * first + second * second - third * third
    if room < 0.0:
        return -wp.inf
    if b > 0.0:
        spare = grip[0] * grip[0] - along[0] * along[0] - side[0] * side[0]
        return spare / (b + wp.sqrt(room))
    return wp.where(a > 0.0, (wp.sqrt(room) - b) / wp.max(a, 1.0e-36), -wp.inf)


@wp.func
def fastest_square(traction: Traction, friction: float, along: float) -> float:
    """The highest squared speed at which the tyres also have `along` to spare; 0 if none."""
    most = most_within(wp.vec2(along, 0.0), traction.side, traction.load * friction)
    return wp.max(most, 0.0)
