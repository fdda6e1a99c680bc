"""The surface under a car: its height, its tilt, and how it curves along the car's way."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.geometry.locating import follow
from track_gen._src.geometry.planar import plan, raised
from track_gen._src.geometry.road import Road, drawn_onto, place_on, slope_at, under
from track_gen._src.sim.body import turned_by
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import beat_of, direction_at, seen_along

_SPRINGS = 0.4
"""In beats: the time over which the springs even out the road."""


@wp.func
def attitude(yaw: float, rise: wp.vec2) -> wp.quat:
    """Of a car that heads for `yaw`, seen from above, on ground with the gradient `rise`."""
    if rise.x == 0.0 and rise.y == 0.0:
        return turned_by(yaw)
    slope = seen_along(direction_at(yaw), rise)
    pitch = wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), -wp.atan(slope.x))
    roll = wp.atan(slope.y / wp.sqrt(1.0 + slope.x * slope.x))
    return turned_by(yaw) * pitch * wp.quat_from_axis_angle(wp.vec3(1.0, 0.0, 0.0), roll)


@wp.func
def is_upright(orientation: wp.quat) -> bool:
    return orientation.x == 0.0 and orientation.y == 0.0


@wp.func
def normal_of(rise: wp.vec2) -> wp.vec3:
    return wp.normalize(raised(-rise, 1.0))


@wp.func
def rise_of(up: wp.vec3) -> wp.vec2:
    return -plan(up) / up.z


@wp.func
def yaw_on(axes: wp.mat33, turned: float, rise: wp.vec2) -> float:
    """Of a car that has `turned` in the plane of `axes`, once it has tipped onto `rise`.

    It tips by the shortest way, which takes no steering. So a banked turn needs less of that.
    """
    ahead, up = direction_at(turned), axes @ wp.vec3(0.0, 0.0, 1.0)
    nose, normal = axes @ raised(ahead, 0.0), normal_of(rise)
    nose -= (up + normal) * (wp.dot(nose, normal) / (1.0 + wp.dot(up, normal)))
    return wp.atan2(nose.y, nose.x)


@wp.func
def footing(road: Road, segment: int, at: wp.vec3) -> tuple[int, wp.vec3, wp.vec2]:
    """The road's segment, surface and gradient at `at`, seen from above. Level without a road."""
    if road.n == 0:
        return segment, at, wp.vec2()
    place = follow(road, place_on(segment, 0.0), at)
    return place.segment, under(road, place, plan(at)), slope_at(road, place, plan(at))


@wp.func
def hollow_under(
    road: Road, segment: int, at: wp.vec3, velocity: wp.vec3, car: Values[CarParams]
) -> float:
    """What the surface's curving adds to the load on each kilogram: less than 0 on a crest.

    The gradient is compared over the wheelbase, or over what the springs even out. So the kinks
    of a polyline and the noise of a survey throw no car.
    """
    speed = wp.length(velocity)
    if road.n == 0 or speed == 0.0:
        return 0.0
    time = wp.max((car.front_axle + car.rear_axle) / speed, _SPRINGS * beat_of(car))
    place, change = follow(road, place_on(segment, 0.0), at), wp.vec2()
    rise = slope_at(road, place, plan(at))
    beside = rise - slope_at(road, place, drawn_onto(road, place, plan(at)))
    if wp.length(beside) > 0.01:  # it is on a verge or a run-off
        return 0.0
    way = float(-1.0)
    while way < 2.0:  # a for loop would be unrolled
        probe = at + velocity * (0.5 * time * way)
        there = follow(road, place, probe)
        change += slope_at(road, there, drawn_onto(road, there, plan(probe))) * way
        way += 2.0
    return normal_of(rise).z * wp.dot(change, plan(velocity)) / time
