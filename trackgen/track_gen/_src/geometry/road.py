"""A road as a strip of cross-sections: where on it a point is, and what its surface is there.

Cross-section `i` runs level from `inner[i]` through `center[i]` to `outer[i]`, and segment `i`
joins it to the next. The strip closes on itself. Callers hold a `Place`, and leave the strip's
shape to this module.

A point has two places. `nearest` gives the closest point of the centerline, which is what users
are told. `locate` and `follow` give the place that it is abreast of, which neither jumps on the
inside of a bend nor stands still on the outside, and so suits whatever moves. They are the same on
the centerline, and differ by less than a segment on the road.
"""

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, left_of, plan, raised, segment_fraction
from track_gen._src.geometry.tree import (
    Ring,
    direction_at,
    fraction_along,
    nearest_in_plan,
    nearest_in_space,
    nearest_of_run,
    plan_gap,
)

_ON_ROAD = 0.55
"""How far from the centerline the road may reach, as a share of its width."""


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
    return after(i, road.n)


@wp.func
def centerline(road: Road) -> Ring:
    ring = Ring()
    ring.points = road.center
    ring.radius = road.radius
    ring.n = road.n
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
    """Along the centerline from the start line: at least 0, and less than a lap."""
    return wp.min(float(_distance(road, place)), road.length * 0.9999999)


@wp.func
def distance_between(road: Road, start: Place, end: Place) -> wp.float64:
    """Along the centerline by the shorter way round, and negative if that is backwards."""
    gain, lap = _distance(road, end) - _distance(road, start), wp.float64(road.length)
    if wp.abs(gain + gain) > lap:
        return gain - wp.sign(gain) * lap
    return gain


@wp.func
def advance(road: Road, start: Place, distance: float) -> Place:
    """The place that lies `distance` further along the centerline, or back if it is negative."""
    goal, lap = _distance(road, start) + wp.float64(distance), wp.float64(road.length)
    if goal < wp.float64(0.0) or goal >= lap:
        goal -= wp.floor(goal / lap) * lap
    i = int(wp.where(goal < wp.float64(road.arclen[start.segment]), 0, start.segment))
    while i + 1 < road.n and wp.float64(road.arclen[i + 1]) <= goal:
        i += 1
    return place_on(i, float(goal - wp.float64(road.arclen[i])) / wp.max(span(road, i), 1.0e-30))


@wp.func
def place_at(road: Road, distance: float) -> Place:
    """The place at `distance` from the start line."""
    return advance(road, Place(), distance)


@wp.func
def measure(road: Road) -> float:
    """Fill in `tangent` and `arclen` from the centerline alone, and return the length of a lap."""
    total, into = wp.float64(0.0), direction_at(road.center, road.n, 0, -1)
    for i in range(road.n):
        edge = road.center[next_section(road, i)] - road.center[i]
        length = wp.length(edge)
        if length > 0.0:
            road.tangent[i] = wp.normalize(into + edge / length)
            into = edge / length
        else:
            road.tangent[i] = wp.normalize(into + direction_at(road.center, road.n, i, 1))
        road.arclen[i] = float(total)
        total += wp.float64(length)
    return float(total)


# What is there at a place?


@wp.func
def _between(line: wp.array[wp.vec3], n: int, place: Place) -> wp.vec3:
    start = line[place.segment]
    return start + (line[after(place.segment, n)] - start) * place.fraction


@wp.func
def center_at(road: Road, place: Place) -> wp.vec3:
    return _between(road.center, road.n, place)


@wp.func
def borders_at(road: Road, place: Place) -> tuple[wp.vec3, wp.vec3]:
    """The inner and the outer end of the cross-section."""
    return _between(road.inner, road.n, place), _between(road.outer, road.n, place)


@wp.func
def heading_at(road: Road, place: Place) -> wp.vec2:
    """The unit direction of travel, seen from above."""
    return wp.normalize(plan(_between(road.tangent, road.n, place)))


@wp.func
def half_width_at(road: Road, place: Place) -> float:
    inner, outer = borders_at(road, place)
    return 0.5 * wp.length(outer - inner)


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
    """With x along the road, slope included, and y across it to the left."""
    return facing(wp.normalize(_between(road.tangent, road.n, place)))


@wp.func
def surface_at(road: Road, place: Place, right: float) -> wp.vec3:
    """The point of the surface that is `right` of the centerline, and square to it."""
    return center_at(road, place) + right_of(_between(road.tangent, road.n, place)) * right


@wp.func
def under(road: Road, place: Place, point: wp.vec2) -> wp.vec3:
    """The surface at `point`, whose place is `place`. It carries on beyond the borders."""
    return raised(point, center_at(road, place).z)


@wp.func
def height_beside(road: Road, i: int, point: wp.vec2) -> float:
    """The surface's height at a point whose nearest segment in plan view is `i`."""
    a, b = road.center[i], road.center[next_section(road, i)]
    if a.z == b.z:
        return a.z
    return under(road, place_on(i, segment_fraction(point, plan(a), plan(b))), point).z


@wp.func
def _curvature(road: Road, i: int) -> float:
    """At cross-section `i`, seen from above: positive to the left, and 0 at a repeated point."""
    arriving = plan(road.center[i] - road.center[before(i, road.n)])
    leaving = plan(road.center[next_section(road, i)] - road.center[i])
    turn = cross2(wp.normalize(arriving), wp.normalize(leaving))
    return 2.0 * turn / wp.max(wp.length(arriving + leaving), 1.0e-20)


@wp.func
def slope_at(road: Road, place: Place, point: wp.vec2) -> wp.vec2:
    """The gradient of the height. Cross-sections are level, so a bend's inside is steeper."""
    tangent, i = _between(road.tangent, road.n, place), place.segment
    if tangent.z == 0.0:
        return wp.vec2()
    left = wp.dot(point - plan(center_at(road, place)), left_of(wp.normalize(plan(tangent))))
    bend = wp.lerp(_curvature(road, i), _curvature(road, next_section(road, i)), place.fraction)
    run = wp.max(wp.length_sq(plan(tangent)), 1.0e-6) * wp.max(1.0 - bend * left, 0.25)
    return plan(tangent) * (tangent.z / run)


# Where is a point?


@wp.func
def _past(road: Road, i: int, point: wp.vec3) -> float:
    return wp.dot(plan(point - road.center[i]), plan(road.tangent[i]))


@wp.func
def follow(road: Road, last: Place, point: wp.vec3) -> Place:
    """The place that `point` is abreast of, found by walking from the `last` one.

    Upright planes square to the tangents cut space into one cell for each segment. The fraction is
    the ratio of the distances to the two planes of the cell.
    """
    start = wp.clamp(last.segment, 0, road.n - 1)
    i, moves = int(start), int(0)
    rear, front = _past(road, i, point), _past(road, next_section(road, i), point)
    while front >= 0.0 and rear >= 0.0 and moves < road.n:
        i = next_section(road, i)
        rear = float(front)  # a copy: Warp would read the name after it has changed
        front = _past(road, next_section(road, i), point)
        moves += 1
    while rear < 0.0 and front <= 0.0 and moves < road.n:
        i = before(i, road.n)
        front = float(rear)
        rear = _past(road, i, point)
        moves += 1
    if moves < road.n and rear >= 0.0 and front <= 0.0 and rear > front:
        # Seen from above, a slope shortens a tangent. This weighs the two planes alike.
        rear *= wp.length(plan(road.tangent[next_section(road, i)]))
        front *= wp.length(plan(road.tangent[i]))
        return place_on(i, rear / wp.max(rear - front, 1.0e-30))
    # Beyond the centre of a bend the planes have changed order, and tell nothing.
    return place_on(start, last.fraction)


@wp.func
def locate(road: Road, point: wp.vec3) -> Place:
    """The place that `point` is abreast of, on the stretch that is closest in plan view."""
    closest, best = int(0), float(wp.inf)
    if road.radius.shape[0] > 0:
        closest, best = nearest_in_plan(centerline(road), plan(point), wp.inf, 0.0)
    else:
        for i in range(road.n):
            gap = wp.length_sq(plan(point - road.center[i]))
            if gap < best:
                closest, best = i, gap
    return follow(road, place_on(closest, 0.0), point)


@wp.func
def is_on_road(road: Road, place: Place, point: wp.vec3) -> bool:
    """Whether `point` is on the road at `place`, or just beside it."""
    i, j = place.segment, next_section(road, place.segment)
    rear, front = plan(road.outer[i] - road.inner[i]), plan(road.outer[j] - road.inner[j])
    width = wp.sqrt(wp.max(wp.length_sq(rear), wp.length_sq(front)))
    return plan_gap(plan(point), road.center[i], road.center[j]) <= _ON_ROAD * width


@wp.func
def nearest(road: Road, point: wp.vec3, around: int, window: int) -> Place:
    """The point of the centerline that is closest in space. Its segment is -1 if there is none.

    If `around` is a segment, only those within `window` of it count.
    """
    i = int(-1)
    if around >= 0 and around < road.n and window < road.n // 2:
        first = (around - window + road.n) % road.n
        i = nearest_of_run(road.center, road.n, point, first, 2 * window + 1)
    elif road.radius.shape[0] > 0:
        i, _gap = nearest_in_space(centerline(road), point, wp.inf, -1.0)
    else:
        i = nearest_of_run(road.center, road.n, point, 0, road.n)
    if i < 0:
        return place_on(-1, 0.0)
    fraction = fraction_along(point, road.center[i], road.center[next_section(road, i)])
    if fraction >= 1.0:
        return place_on(next_section(road, i), 0.0)
    return place_on(i, fraction)


@wp.func
def offsets_from(road: Road, place: Place, point: wp.vec3) -> tuple[float, float]:
    """How far `point` is to the right of its `nearest` place, and how far above the surface."""
    offset = point - center_at(road, place)
    along = direction_at(road.center, road.n, place.segment, 1)
    if place.fraction <= 0.0:  # round a corner, stay square to the offset so that it does not dip
        into = direction_at(road.center, road.n, place.segment, -1)
        blend = along * wp.max(wp.dot(offset, into), 0.0)
        blend -= into * wp.min(wp.dot(offset, along), 0.0)
        along = wp.where(wp.length_sq(blend) > 1.0e-30, wp.normalize(blend), along)
    right = right_of(along)
    return wp.dot(offset, right), wp.dot(offset, wp.cross(right, along))
