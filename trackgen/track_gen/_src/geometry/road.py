"""A road as a strip of cross-sections: how far along it a place is, and what its surface is there.

Cross-section `i` runs straight from `inner[i]` through `center[i]` to `outer[i]`, and is banked if
their heights differ. Segment `i` joins it to the next. A closed strip has `n` segments. So has an
open one, but its last has no length, and nothing is ever placed on it. Callers hold a `Place`, and
leave the strip's shape to this module. `locating` finds the place of a point.
"""

import warp as wp

from track_gen._src.geometry.planar import cross2, left_of, plan, raised, segment_fraction
from track_gen._src.geometry.tree import Ring, direction_at

RUN_OFF = 1.0
"""How far an open road carries on, straight and level, beyond each end, in widths."""


@wp.struct
class Road:
    """One env's `n` cross-sections, as in a `Track`. An array that the source lacks is empty."""

    n: int
    center: wp.array[wp.vec3]
    inner: wp.array[wp.vec3]
    outer: wp.array[wp.vec3]
    tangent: wp.array[wp.vec3]
    arclen: wp.array[float]
    length: float
    radius: wp.array[float]
    """The centerline's search tree. Without one, a search reads every point."""
    open: bool
    crosses: bool
    """Whether it passes over or through itself, so that a plan view does not tell the place."""


@wp.struct
class Place:
    """`fraction` of the way along `segment`. All zero is the start line."""

    segment: int
    fraction: float


@wp.func
def place_on(segment: int, fraction: float) -> Place:
    place = Place()
    place.segment = segment
    place.fraction = fraction
    return place


# Along the road


@wp.func
def next_section(road: Road, i: int) -> int:
    if i + 1 < road.n:
        return i + 1
    return wp.where(road.open, i, 0)


@wp.func
def previous_section(road: Road, i: int) -> int:
    if i > 0:
        return i - 1
    return wp.where(road.open, 0, road.n - 1)


@wp.func
def segment_count(road: Road) -> int:
    """How many segments there are to be on."""
    return wp.max(road.n - int(road.open), 0)


@wp.func
def centerline(road: Road) -> Ring:
    ring = Ring()
    ring.points = road.center
    ring.radius = road.radius
    ring.n = road.n
    ring.end = next_section(road, road.n - 1)
    return ring


@wp.func
def span(road: Road, i: int) -> float:
    """The length of segment `i`."""
    if i + 1 < road.n:
        return road.arclen[i + 1] - road.arclen[i]
    return road.length - road.arclen[i]


@wp.func
def _distance(road: Road, place: Place) -> wp.float64:
    """A double, so that a short step is as exact at the end of a long lap as at its start."""
    i = wp.min(place.segment, road.n - 1)
    return wp.float64(road.arclen[i]) + wp.float64(place.fraction * span(road, i))


@wp.func
def distance_at(road: Road, place: Place) -> float:
    """Along the centerline from the start line: at least 0, and on a loop less than a lap."""
    return wp.min(float(_distance(road, place)), road.length * wp.where(road.open, 1.0, 0.9999999))


@wp.func
def is_at_finish(road: Road, place: Place) -> bool:
    return road.open and float(place.segment - (road.n - 2)) + place.fraction >= 1.0


@wp.func
def distance_between(road: Road, start: Place, end: Place) -> wp.float64:
    """Along the centerline by the shorter way round, and negative if that is backwards."""
    gain, lap = _distance(road, end) - _distance(road, start), wp.float64(road.length)
    if wp.abs(gain + gain) > lap and not road.open:
        return gain - wp.sign(gain) * lap
    return gain


@wp.func
def advance(road: Road, start: Place, distance: float) -> Place:
    """The place that lies `distance` further along the centerline, or back if it is negative.

    On an open road it stops at the ends.
    """
    goal, lap = _distance(road, start) + wp.float64(distance), wp.float64(road.length)
    if goal < wp.float64(0.0) or goal >= lap:
        if road.open:
            return wp.where(goal < lap, Place(), place_on(road.n - 2, 1.0))
        goal -= wp.floor(goal / lap) * lap
    i = int(wp.where(goal < wp.float64(road.arclen[start.segment]), 0, start.segment))
    while i + 1 < segment_count(road) and wp.float64(road.arclen[i + 1]) <= goal:
        i += 1
    return place_on(i, float(goal - wp.float64(road.arclen[i])) / wp.max(span(road, i), 1.0e-30))


@wp.func
def place_at(road: Road, distance: float) -> Place:
    """The place at `distance` from the start line."""
    return advance(road, Place(), distance)


@wp.func
def direction_from(road: Road, i: int, step: int) -> wp.vec3:
    """The unit direction of travel out of point `i` (`step` 1) or into it (-1)."""
    at_an_end = road.open and (i + step < 0 or i + step >= road.n)
    return direction_at(road.center, road.n, i, wp.where(at_an_end, -step, step))


@wp.func
def run_off(road: Road, end: int) -> wp.vec3:
    """From the first or the last cross-section of an open road to the far side of its run-off."""
    away = wp.normalize(plan(direction_from(road, end, 1))) * wp.where(end == 0, -1.0, 1.0)
    return raised(away * (RUN_OFF * wp.length(plan(road.outer[end] - road.inner[end]))), 0.0)


@wp.func
def measure(road: Road) -> float:
    """Fill in `tangent` and `arclen` from the centerline alone, and return the length of a lap."""
    total, into = wp.float64(0.0), direction_from(road, 0, -1)
    for i in range(road.n):
        edge = road.center[next_section(road, i)] - road.center[i]
        length = wp.length(edge)
        if length > 0.0:
            road.tangent[i] = wp.normalize(into + edge / length)
            into = edge / length
        else:
            road.tangent[i] = wp.normalize(into + direction_from(road, i, 1))
        road.arclen[i] = float(total)
        total += wp.float64(length)
    return float(total)


# What is there at a place?


@wp.func
def _between(line: wp.array[wp.vec3], road: Road, place: Place) -> wp.vec3:
    start = line[place.segment]
    return start + (line[next_section(road, place.segment)] - start) * place.fraction


@wp.func
def center_at(road: Road, place: Place) -> wp.vec3:
    return _between(road.center, road, place)


@wp.func
def borders_at(road: Road, place: Place) -> tuple[wp.vec3, wp.vec3]:
    """The inner and the outer end of the cross-section."""
    return _between(road.inner, road, place), _between(road.outer, road, place)


@wp.func
def heading_at(road: Road, place: Place) -> wp.vec2:
    """The unit direction of travel, seen from above."""
    return wp.normalize(plan(_between(road.tangent, road, place)))


@wp.func
def half_width_at(road: Road, place: Place) -> float:
    """Seen from above."""
    inner, outer = borders_at(road, place)
    return 0.5 * wp.length(plan(outer - inner))


@wp.func
def _is_banked(road: Road, i: int) -> bool:
    """Whether segment `i` is. A source without borders is level."""
    if road.inner.shape[0] == 0:
        return False
    j = next_section(road, i)
    return road.inner[i].z != road.outer[i].z or road.inner[j].z != road.outer[j].z


@wp.func
def cross_slope_at(road: Road, place: Place) -> float:
    """The tangent of the bank angle: how much the surface rises for each metre to the left."""
    if not _is_banked(road, place.segment):
        return 0.0
    inner, outer = borders_at(road, place)
    across = plan(outer - inner)
    to_left = wp.sign(cross2(plan(direction_from(road, place.segment, 1)), across))
    return (outer.z - inner.z) * to_left / wp.max(wp.length(across), 1.0e-20)


@wp.func
def left_of_middle(road: Road, place: Place, point: wp.vec3) -> float:
    """How far `point` is to the left of halfway between the borders, seen from above."""
    inner, outer = borders_at(road, place)
    return wp.dot(plan(point - 0.5 * (inner + outer)), left_of(heading_at(road, place)))


@wp.func
def turn_along(road: Road, i: int) -> float:
    """About the angle by which segment `i` turns to either side, seen from above."""
    return wp.length(plan(road.tangent[next_section(road, i)] - road.tangent[i]))


@wp.func
def right_of(direction: wp.vec3) -> wp.vec3:
    """The level unit vector to the right; -y for a vertical direction."""
    right = wp.vec3(direction.y, -direction.x, 0.0)
    return wp.where(wp.length_sq(right) > 0.0, wp.normalize(right), wp.vec3(0.0, -1.0, 0.0))


@wp.func
def facing(direction: wp.vec3) -> wp.quat:
    """The orientation with x along the unit `direction`, and y level to the left."""
    right = right_of(direction)
    yaw = wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), wp.atan2(right.x, -right.y))
    return yaw * wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), -wp.asin(direction.z))


@wp.func
def orientation_at(road: Road, place: Place) -> wp.quat:
    """With x along the road, slope included, y across its surface to the left, and z out of it."""
    tangent = wp.normalize(_between(road.tangent, road, place))
    if not _is_banked(road, place.segment):
        return facing(tangent)
    roll = wp.atan(cross_slope_at(road, place) * wp.length(plan(tangent)))
    return facing(tangent) * wp.quat_from_axis_angle(wp.vec3(1.0, 0.0, 0.0), roll)


@wp.func
def _share_across(inner: wp.vec3, outer: wp.vec3, point: wp.vec2) -> float:
    return segment_fraction(point, plan(inner), plan(outer))


@wp.func
def under(road: Road, place: Place, point: wp.vec2) -> wp.vec3:
    """The surface at `point`, whose place is `place`. Beyond a border it is level with it."""
    if not _is_banked(road, place.segment):
        return raised(point, center_at(road, place).z)
    inner, outer = borders_at(road, place)
    return raised(point, wp.lerp(inner.z, outer.z, _share_across(inner, outer, point)))


@wp.func
def surface_at(road: Road, place: Place, right: float) -> wp.vec3:
    """The point of the surface that is `right` of the centerline in plan, and square to it."""
    point = center_at(road, place) + right_of(_between(road.tangent, road, place)) * right
    return under(road, place, plan(point))


@wp.func
def height_beside(road: Road, i: int, point: wp.vec2) -> float:
    """The surface's height at a point whose nearest segment in plan view is `i`."""
    a, b = road.center[i], road.center[next_section(road, i)]
    if a.z == b.z and not _is_banked(road, i):
        return a.z
    return under(road, place_on(i, segment_fraction(point, plan(a), plan(b))), point).z


@wp.func
def _curvature(road: Road, i: int) -> float:
    """At cross-section `i`, seen from above: positive to the left, and 0 at a repeated point."""
    arriving = plan(road.center[i] - road.center[previous_section(road, i)])
    leaving = plan(road.center[next_section(road, i)] - road.center[i])
    turn = cross2(wp.normalize(arriving), wp.normalize(leaving))
    return 2.0 * turn / wp.max(wp.length(arriving + leaving), 1.0e-20)


@wp.func
def overrun(road: Road, place: Place, point: wp.vec2) -> float:
    """How far `point` is beyond an open road's finish, or if negative before its start; else 0."""
    at_start = road.open and place.segment == 0 and place.fraction <= 0.0
    if not (at_start or is_at_finish(road, place)):
        return 0.0
    past = wp.dot(point - plan(center_at(road, place)), heading_at(road, place))
    return wp.where(at_start, wp.min(past, 0.0), wp.max(past, 0.0))


@wp.func
def center_ahead(road: Road, start: Place, place: Place, distance: float) -> wp.vec2:
    """The centerline at `place`, which is `distance` after `start`, seen from above.

    Beyond an open road's finish it runs straight on.
    """
    point = plan(center_at(road, place))
    if not is_at_finish(road, place):
        return point
    beyond = distance - float(distance_between(road, start, place))
    return point + heading_at(road, place) * wp.max(beyond, 0.0)


@wp.func
def drawn_onto(road: Road, place: Place, point: wp.vec2) -> wp.vec2:
    """`point`, moved in from beyond an end or a banked border, where the surface has a kink."""
    within = point - heading_at(road, place) * overrun(road, place, point)
    if not _is_banked(road, place.segment):
        return within
    inner, outer = borders_at(road, place)
    across = plan(outer - inner)
    share = wp.dot(within - plan(inner), across) / wp.max(wp.length_sq(across), 1.0e-30)
    return within + across * (wp.clamp(share, 0.002, 0.998) - share)


@wp.func
def _lift(road: Road, i: int, share: float) -> float:
    """How far the bank raises the surface above the centerline, `share` of the way across."""
    return wp.lerp(road.inner[i].z, road.outer[i].z, share) - road.center[i].z


@wp.func
def _twist(road: Road, i: int, share: float) -> float:
    """How fast that grows about cross-section `i`."""
    rear, front = previous_section(road, i), next_section(road, i)
    run = span(road, i) + wp.where(rear == i, 0.0, span(road, rear))
    return (_lift(road, front, share) - _lift(road, rear, share)) / wp.max(run, 1.0e-20)


@wp.func
def slope_at(road: Road, place: Place, point: wp.vec2) -> wp.vec2:
    """The gradient of the height. A bend's inside is shorter, and so steeper.

    It has no steps at the cross-sections, where the strip itself has kinks.
    """
    tangent, i = _between(road.tangent, road, place), place.segment
    rise, sideways = float(tangent.z), wp.vec2()
    if _is_banked(road, i):
        inner, outer = borders_at(road, place)
        share, j = _share_across(inner, outer, point), next_section(road, i)
        twist = wp.lerp(_twist(road, i, share), _twist(road, j, share), place.fraction)
        rise += twist * wp.length(tangent)
        if share > 0.0 and share < 1.0:
            across = plan(outer - inner)
            sideways = across * ((outer.z - inner.z) / wp.length_sq(across))
    if rise == 0.0 or wp.abs(overrun(road, place, point)) > 0.01 * span(road, i):
        return sideways
    left = wp.dot(point - plan(center_at(road, place)), left_of(wp.normalize(plan(tangent))))
    bend = wp.lerp(_curvature(road, i), _curvature(road, next_section(road, i)), place.fraction)
    run = wp.max(wp.length_sq(plan(tangent)), 1.0e-6) * wp.max(1.0 - bend * left, 0.25)
    return plan(tangent) * (rise / run) + sideways
