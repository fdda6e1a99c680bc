"""Where on a road a point is.

A point has two places. `nearest` gives the closest point of the centerline, which is what users
are told. `locate` and `follow` give the place that it is abreast of, which neither jumps on the
inside of a bend nor stands still on the outside, and so suits whatever moves. They are the same on
the centerline, and differ by less than a segment on the road.

Where a road crosses itself, a point belongs to the stretch whose surface is nearest in space.
"""

import warp as wp

from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import (
    Place,
    Road,
    center_at,
    centerline,
    cross_slope_at,
    direction_from,
    height_beside,
    next_section,
    place_on,
    previous_section,
    right_of,
    segment_count,
)
from track_gen._src.geometry.tree import (
    fraction_along,
    nearest_in_plan,
    nearest_in_space,
    nearest_of_run,
    next_within,
    plan_gap,
    space_gap,
)

ONE_LEVEL = 0.05
"""Two passes are on one level if their heights differ by less than this share of the width."""
_BENEATH = 4.0
"""Depth below a surface counts so many times, as what is under a bridge is not on it."""
_ON_ROAD = 0.55
"""How far from the centerline the road may reach, as a share of its width."""


@wp.func
def _past(road: Road, i: int, point: wp.vec3) -> float:
    return wp.dot(plan(point - road.center[i]), plan(road.tangent[i]))


@wp.func
def follow(road: Road, last: Place, point: wp.vec3) -> Place:
    """The place that `point` is abreast of, found by walking from the `last` one.

    Upright planes square to the tangents cut space into one cell for each segment. The fraction is
    the ratio of the distances to the two planes of the cell. Beyond an end of an open road, the
    place is that end.
    """
    start = wp.clamp(last.segment, 0, segment_count(road) - 1)
    i, moves = int(start), int(0)
    rear, front = _past(road, i, point), _past(road, next_section(road, i), point)
    while front >= 0.0 and rear >= 0.0 and moves < road.n:
        if road.open and i == road.n - 2:
            return place_on(i, 1.0)
        i = next_section(road, i)
        rear = float(front)  # a copy: Warp would read the name after it has changed
        front = _past(road, next_section(road, i), point)
        moves += 1
    while rear < 0.0 and front <= 0.0 and moves < road.n:
        if road.open and i == 0:
            return Place()
        i = previous_section(road, i)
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
def _width(road: Road, i: int) -> float:
    """Of the wider end of segment `i`, seen from above; 0 for a source without borders."""
    if road.inner.shape[0] == 0:
        return 0.0
    j = next_section(road, i)
    rear, front = plan(road.outer[i] - road.inner[i]), plan(road.outer[j] - road.inner[j])
    return wp.sqrt(wp.max(wp.length_sq(rear), wp.length_sq(front)))


@wp.func
def surface_gap(road: Road, i: int, point: wp.vec3) -> float:
    """About how far `point` is from the surface of segment `i`, with depth weighed more."""
    aside = plan_gap(plan(point), road.center[i], road.center[next_section(road, i)])
    above = point.z - height_beside(road, i, plan(point))
    above *= wp.where(above < 0.0, _BENEATH, 1.0)
    return wp.length(wp.vec2(wp.max(aside - 0.5 * _width(road, i), 0.0), above))


@wp.func
def _next_near(road: Road, point: wp.vec2, reach: float, first: int) -> int:
    """The first segment from `first` on within `reach` of `point` in plan view, else `road.n`."""
    if road.radius.shape[0] > 0:
        return next_within(centerline(road), point, reach, first)
    for i in range(first, road.n):
        if plan_gap(point, road.center[i], road.center[next_section(road, i)]) <= reach:
            return i
    return road.n


@wp.func
def _aside(road: Road, i: int, point: wp.vec2) -> float:
    return plan_gap(point, road.center[i], road.center[next_section(road, i)])


@wp.func
def slide(road: Road, start: int, point: wp.vec3, flat: bool, steps: int) -> int:
    """The segment closest to `point` on the pass of `start`, at most `steps` away from it.

    It is closest in space or, if `flat`, in plan view.
    """
    keep, last = wp.vec3(1.0, 1.0, wp.where(flat, 0.0, 1.0)), segment_count(road) - 1
    first = wp.clamp(start, 0, last)
    found, best, way = int(first), float(wp.inf), int(0)
    while way < 2:
        i, reached, moves = int(first), float(wp.inf), int(0)
        while moves <= wp.min(steps, last):
            a, b = road.center[i] - point, road.center[next_section(road, i)] - point
            gap = space_gap(wp.vec3(), wp.cw_mul(a, keep), wp.cw_mul(b, keep))
            if not gap <= 1.0001 * reached:  # neighbours tie at the point that they share
                break
            reached = gap
            if gap < best:
                found = i
                best = gap
            i = wp.min(wp.where(way == 0, next_section(road, i), previous_section(road, i)), last)
            moves += 1
        way += 1
    return found


@wp.func
def on_its_level(road: Road, closest: int, point: wp.vec3) -> int:
    """The segment that `point` belongs to, given the `closest` one in plan view.

    Each stretch that passes by offers its own closest segment, and the nearest surface wins.
    """
    if not road.crosses:
        return closest
    found, best, spot = int(closest), surface_gap(road, closest, point), plan(point)
    reach = best + _width(road, closest)
    i = _next_near(road, spot, reach, 0)
    while i < segment_count(road):
        aside = _aside(road, i, spot)
        if aside <= _aside(road, previous_section(road, i), spot):
            if aside <= _aside(road, next_section(road, i), spot):
                gap = surface_gap(road, i, point)
                if gap < best:
                    found = i
                    best = gap
        i = _next_near(road, spot, reach, i + 1)
    return found


@wp.func
def locate(road: Road, point: wp.vec3) -> Place:
    """The place that `point` is abreast of, on the closest stretch of its level."""
    closest, best = int(0), float(wp.inf)
    if road.radius.shape[0] > 0:
        closest, best = nearest_in_plan(centerline(road), plan(point), wp.inf, 0.0)
    else:
        for i in range(road.n):
            gap = wp.length_sq(plan(point - road.center[i]))
            if gap < best:
                closest, best = i, gap
    return follow(road, place_on(on_its_level(road, wp.max(closest, 0), point), 0.0), point)


@wp.func
def is_on_road(road: Road, place: Place, point: wp.vec3) -> bool:
    """Whether `point` is on the road at `place`, or just beside it, seen from above."""
    return _aside(road, place.segment, plan(point)) <= _ON_ROAD * _width(road, place.segment)


@wp.func
def nearest(road: Road, point: wp.vec3, around: int, window: int) -> Place:
    """The point of the centerline that is closest in space. Its segment is -1 if there is none.

    If `around` is a segment, only those within `window` of it count.
    """
    i = int(-1)
    is_warm = around >= 0 and around < road.n
    if is_warm and road.crosses:  # a window may be wide enough to hold the other pass
        i = slide(road, around, point, False, window)
    elif is_warm and window < road.n // 2:
        first, count = (around - window + road.n) % road.n, 2 * window + 1
        if road.open:
            first = wp.clamp(around - window, 0, road.n - 2)
            count = wp.min(around + window + 1, road.n - 1) - first
        i = nearest_of_run(road.center, road.n, point, first, count)
    elif road.radius.shape[0] > 0:
        i, _gap = nearest_in_space(centerline(road), point, wp.inf, -1.0)
    else:
        i = nearest_of_run(road.center, road.n, point, 0, segment_count(road))
    if i < 0:
        return place_on(-1, 0.0)
    if road.crosses and not is_warm:
        # From the edge of a wide road, the centerline of a low bridge is nearer than its own.
        i = slide(road, on_its_level(road, i, point), point, False, road.n)
    i = wp.min(i, segment_count(road) - 1)
    fraction = fraction_along(point, road.center[i], road.center[next_section(road, i)])
    if fraction >= 1.0 and not (road.open and i == road.n - 2):
        return place_on(next_section(road, i), 0.0)
    return place_on(i, fraction)


@wp.func
def offsets_from(road: Road, place: Place, point: wp.vec3) -> tuple[float, float]:
    """How far `point` is to the right of its `nearest` place along the surface, and above it."""
    offset = point - center_at(road, place)
    along = direction_from(road, place.segment, 1)
    if place.fraction <= 0.0:  # round a corner, stay square to the offset so that it does not dip
        into = direction_from(road, place.segment, -1)
        blend = along * wp.max(wp.dot(offset, into), 0.0)
        blend -= into * wp.min(wp.dot(offset, along), 0.0)
        along = wp.where(wp.length_sq(blend) > 1.0e-30, wp.normalize(blend), along)
    right, bank = right_of(along), cross_slope_at(road, place)
    if bank != 0.0:
        right -= wp.vec3(0.0, 0.0, bank)
        right = wp.normalize(right - along * wp.dot(right, along))
    return wp.dot(offset, right), wp.dot(offset, wp.cross(right, along))
