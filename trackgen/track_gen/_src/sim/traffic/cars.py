"""The step of all the cars on one track, which run into each other.

A car that is far from the others takes its usual step. The rest take theirs in slices, each too
short for two of them to sink far into each other, and collide between the slices.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.structs import filled
from track_gen._src.geometry.planar import plan
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.traffic.boxes import Box, collide, gap_between
from track_gen._src.sim.traffic.meetings import Traffic, contact_of, note_meeting
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_collisions import Surroundings, step_among_solids
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_motion import (
    direction_at,
    mobility_of,
    seen_along,
    substeps_in,
)
from track_gen._src.sim.vehicles.car_step import CarState
from track_gen._src.sim.vehicles.outline import OVERLAP, around_centre, outline_of

# Overlaps, as shares of the narrower car's width: what is left alone, what a slice may add, and
# what it may add if a solid stops one of the two.
_RESTING, _SINKING, _CRUSHING = 0.002, 0.02, 0.05
# A car is held if it is against a solid, or against one that is held. Once two of those are
# crushed, they are jammed, and so is each that touches them.
_FREE, _HELD, _JAMMED = range(3)
_UP = wp.vec3(0.0, 0.0, 1.0)
_MOST_SLICES, _MOST_SWEEPS = 4096, 4
_SPEED_GAIN = 3.0  # one car's speed, and twice that for a light one that it has knocked on


@wp.struct
class _Pack:
    traffic: Traffic
    moving: wp.array[int]
    cars: KnobArray[CarParams]
    state: OnDevice[CarState]
    crowded: wp.array[int]
    solid: wp.array[int]
    """What each has run into so far in this step."""
    pile: wp.array[int]
    """Whether each has been free, held or jammed in this step."""


@wp.func
def _box_of(pack: _Pack, row: int) -> Box:
    box, car, state = Box(), pack.cars[row], pack.state
    box.centre = plan(state.position[row])
    box.ahead = direction_at(state.yaw[row])
    box.half = 0.5 * wp.vec2(car.length, car.width)
    if pack.moving[row] != 0:
        velocity = direction_at(state.yaw[row] + state.slip[row]) * state.speed[row]
        box.speeds = wp.vec3(velocity.x, velocity.y, state.yaw_rate[row])
        box.mobility = mobility_of(car)
    return box


@wp.func
def _take_up(pack: _Pack, row: int, box: Box, speeds: wp.vec3, shift: wp.vec2) -> None:
    if pack.moving[row] == 0:
        return
    state, velocity = pack.state, seen_along(box.ahead, plan(speeds))
    body, way = state.orientation[row], wp.sign(velocity.x)
    gained, moved = seen_along(box.ahead, plan(speeds - box.speeds)), seen_along(box.ahead, shift)
    spin = wp.vec3(state.angular_velocity[row])
    state.slip[row] = wp.atan2(velocity.y * way, wp.abs(velocity.x))
    state.speed[row] = wp.length(velocity) * way
    state.yaw_rate[row] = speeds.z
    state.angular_velocity[row] = wp.vec3(spin.x, spin.y, speeds.z)
    gain = wp.quat_rotate(body, wp.vec3(gained.x, gained.y, 0.0))
    state.velocity[row] = state.velocity[row] + gain
    state.position[row] = state.position[row] + wp.quat_rotate(body, wp.vec3(moved.x, moved.y, 0.0))


@wp.func
def _headroom(pack: _Pack, a: int, b: int, time: float) -> float:
    """Above 0 if one is clear above the other, as on a bridge, and will be for `time`."""
    state = pack.state
    one = outline_of(pack.cars[a], state.position[a], wp.quat_to_matrix(state.orientation[a]))
    other = outline_of(pack.cars[b], state.position[b], wp.quat_to_matrix(state.orientation[b]))
    up = wp.normalize(one.axes @ _UP + other.axes @ _UP)
    reach = wp.dot(wp.abs(up @ one.axes), one.half) + wp.dot(wp.abs(up @ other.axes), other.half)
    nearing = wp.abs(wp.dot(state.velocity[a] - state.velocity[b], up)) * time
    return wp.abs(wp.dot(other.centre - one.centre, up)) - reach - nearing


@wp.func
def _radius(pack: _Pack, row: int) -> float:
    return 0.5 * wp.length(wp.vec2(pack.cars[row].length, pack.cars[row].width))


@wp.func
def _fastest_point(pack: _Pack, row: int) -> float:
    speed = wp.abs(pack.state.speed[row]) + wp.abs(pack.state.yaw_rate[row]) * _radius(pack, row)
    return wp.where(pack.moving[row] != 0 and wp.isfinite(speed), speed, 0.0)


@wp.func
def _most_acceleration(pack: _Pack, row: int) -> float:
    car, speed = pack.cars[row], pack.state.speed[row]
    air = (car.friction * car.downforce + car.drag) * speed * speed / car.mass
    return (1.0 + car.friction) * GRAVITY + wp.where(wp.isfinite(air), air, 0.0)


@wp.func
def _within(pack: _Pack, a: int, b: int, gap: float) -> bool:
    """Whether the circles round them are."""
    reach = _radius(pack, a) + _radius(pack, b) + gap
    apart = wp.length_sq(plan(pack.state.position[a] - pack.state.position[b]))
    return apart <= reach * reach and pack.moving[a] + pack.moving[b] > 0


@wp.func
def _find_crowd(pack: _Pack, world: Surroundings, start: int, end: int, dt: float) -> bool:
    """True if a solid or a wreck may stop one of the crowd in this step."""
    speed = float(0.0)
    for row in range(start, end):
        speed = wp.max(speed, _fastest_point(pack, row) + _most_acceleration(pack, row) * dt)
        pack.crowded[row] = 0
    for a in range(start, end):
        for b in range(a + 1, end):
            both = pack.traffic.present[a] != 0 and pack.traffic.present[b] != 0
            if both and _within(pack, a, b, _SPEED_GAIN * speed * dt):
                pack.crowded[a] = 1
                pack.crowded[b] = 1
    for row in range(start, end):
        if pack.crowded[row] != 0:
            axes = wp.quat_to_matrix(pack.state.orientation[row])
            outline = outline_of(pack.cars[row], pack.state.position[row], axes)
            reach = wp.length(outline.half) + _SPEED_GAIN * speed * dt
            nearest = around_centre(world.scene, row, world.solids, outline, reach)
            if nearest.geom >= 0 or pack.moving[row] == 0:
                return True
    return False


@wp.func
def _time_to_cover(distance: float, speed: float, acceleration: float) -> float:
    return 2.0 * distance / (speed + wp.sqrt(speed * speed + 2.0 * acceleration * distance))


@wp.func
def _safe_time(pack: _Pack, a: int, b: int, left: float, hemmed: bool) -> float:
    speeds = _fastest_point(pack, a) + _fastest_point(pack, b)
    gain = _most_acceleration(pack, a) + _most_acceleration(pack, b)
    if not _within(pack, a, b, (speeds + gain * left) * left) or _headroom(pack, a, b, left) > 0.0:
        return left
    one, other = _box_of(pack, a), _box_of(pack, b)
    gap, normal, _side = gap_between(one, other)
    width = 2.0 * wp.min(one.half.y, other.half.y)
    closing = wp.max(wp.dot(plan(one.speeds - other.speeds), normal), 0.0)
    closing += wp.abs(one.speeds.z) * _radius(pack, a) + wp.abs(other.speeds.z) * _radius(pack, b)
    time = _time_to_cover(wp.max(gap, 0.0) + _SINKING * width, closing, gain)
    if hemmed:  # only then, as every slice costs time and rounds the speeds
        room = wp.max(gap + _CRUSHING * width, _SINKING * width)
        time = wp.min(time, _time_to_cover(room, speeds, gain))
    if gap < _SINKING * width:  # one may be pushing the other
        substeps = wp.max(substeps_in(pack.cars[a], left), substeps_in(pack.cars[b], left))
        time = wp.min(time, left / float(substeps))
    return time


@wp.func
def _next_slice(pack: _Pack, start: int, end: int, left: float, hemmed: bool) -> float:
    time = float(left)
    for a in range(start, end):
        for b in range(a + 1, wp.where(pack.crowded[a] != 0, end, 0)):
            if pack.crowded[b] != 0:
                time = wp.min(time, _safe_time(pack, a, b, left, hemmed))
    return left / wp.max(wp.ceil(left / time - 1.0e-3), 1.0)


@wp.func
def _stopped_along(speeds: wp.vec3, direction: wp.vec2) -> wp.vec3:
    left = plan(speeds) - direction * wp.max(wp.dot(plan(speeds), direction), 0.0)
    return wp.vec3(left.x, left.y, 0.0)


@wp.func
def _meet(pack: _Pack, a: int, b: int, part: bool) -> bool:
    """Collide them if they touch, and if asked `part` them a little. True after a blow."""
    one, other = _box_of(pack, a), _box_of(pack, b)
    gap, normal, _side = gap_between(one, other)
    if not gap <= 0.0 or not wp.isfinite(one.speeds + other.speeds):
        return False
    if _headroom(pack, a, b, 0.0) > 0.0:
        return False
    width = 2.0 * wp.min(one.half.y, other.half.y)
    first, second, blow = collide(one, other, _SINKING * width)
    pile = wp.max(pack.pile[a], pack.pile[b])
    pile = wp.where(pile == _HELD and gap < -_CRUSHING * width, _JAMMED, pile)
    pack.pile[a] = pile
    pack.pile[b] = pile
    if pile == _JAMMED:  # the solid takes the momentum
        first, second = _stopped_along(first, normal), _stopped_along(second, -normal)
    if blow.x > 0.0 or gap < -2.0 * _RESTING * width:
        note_meeting(pack.traffic, a, b, blow.y, blow.z)
    # Neither is moved further than it may sink into a solid.
    depth = wp.where(part, wp.max(-gap - _RESTING * width, 0.0), 0.0)
    lighter = wp.max(one.mobility.x, other.mobility.x)
    shift = normal * wp.min(depth / (one.mobility.x + other.mobility.x), OVERLAP * width / lighter)
    _take_up(pack, a, one, first, -shift * one.mobility.x)
    _take_up(pack, b, other, second, shift * other.mobility.x)
    return blow.x > 0.0


@wp.func
def _collide_all(pack: _Pack, start: int, end: int) -> None:
    sweep, blows = int(0), int(1)
    while sweep < _MOST_SWEEPS and blows > 0:
        blows = int(0)
        for a in range(start, end):
            for b in range(a + 1, wp.where(pack.crowded[a] != 0, end, 0)):
                if pack.crowded[b] != 0 and _within(pack, a, b, 0.0):
                    blows += int(_meet(pack, a, b, sweep == 0))
        sweep += 1


@wp.kernel(enable_backward=False)
def _advance_together(
    first: int,
    pack: _Pack,
    world: Surroundings,
    actions: wp.array2d[float],
    dt: float,
    roads: Roads,
) -> None:
    traffic, state = pack.traffic, pack.state
    start = (first + wp.tid()) * traffic.agents
    end = start + traffic.agents
    for row in range(start, end):
        traffic.hit[row] = -1
        traffic.hit_by[row] = -1
        pack.solid[row] = -1
        pack.pile[row] = _FREE
    hemmed = _find_crowd(pack, world, start, end, dt)
    left, slices = float(dt), int(0)
    while left > 0.0:
        h = wp.where(slices < _MOST_SLICES, _next_slice(pack, start, end, left, hemmed), left)
        for row in range(start, end):
            crowded = pack.crowded[row] != 0
            if pack.moving[row] != 0 and (crowded or slices == 0):
                time = wp.where(crowded, h, dt)
                step_among_solids(row, world, actions, pack.cars, time, roads, state)
                if state.contact[row] >= 0:
                    pack.solid[row] = state.contact[row]
                    pack.pile[row] = wp.max(pack.pile[row], _HELD)
        _collide_all(pack, start, end)
        left -= h
        slices += 1
    for row in range(start, end):
        if pack.moving[row] != 0:
            state.contact[row] = contact_of(traffic, row, pack.solid[row])


def collide_cars(car: Car, traffic: Traffic, moving: wp.array[int]) -> None:
    """From now on, the cars in `moving` step together with those that share their track."""
    scratch = {n: wp.zeros(car.num_envs, int, car.device) for n in ("crowded", "solid", "pile")}
    own = {"cars": car._table.array, "state": on_device(CarState, car.state)}
    pack = filled(_Pack, traffic=traffic, moving=moving, **own, **scratch)
    args = [pack, car._surroundings, car._driven_by, car.dt, car._roads]
    car._moving = moving
    for stage in car._stages:
        stage.set_arg(0, moving)
    car._stages[-1] = loaded_job(
        _advance_together, car.num_envs // traffic.agents, args, car.device
    )
