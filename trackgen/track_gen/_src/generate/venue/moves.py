"""The random changes that shape a belt. Each gets a fresh random state, and returns the count."""

import warp as wp

from track_gen._src.generate.venue.belt import (
    MOST_PULLEYS,
    Pulley,
    apex_of,
    exit_of,
    insert,
    pulley,
    remove,
)
from track_gen._src.generate.venue.brief import Brief
from track_gen._src.generate.venue.floor import Floor, off_walls
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, left_of, segment_distance_sq


@wp.func
def _radius(radii: wp.vec2, draw: float) -> float:
    return radii.x * wp.pow(radii.y / radii.x, draw * draw)


@wp.func
def _jitter(state: wp.uint32, reach: float) -> wp.vec2:
    size = wp.randf(state)
    x = wp.randf(state, -1.0, 1.0)
    return wp.vec2(x, wp.randf(state, -1.0, 1.0)) * (reach * (0.1 + size * size))


@wp.func
def _resize(belt: wp.array[Pulley], i: int, radius: float) -> None:
    """The apex stays."""
    corner = belt[i]
    apex = apex_of(corner)
    center = apex + (corner.center - apex) * (radius / wp.abs(corner.radius))
    belt[i] = pulley(center, radius * wp.sign(corner.radius))


@wp.func
def _nearest_straight(belt: wp.array[Pulley], n: int, point: wp.vec2) -> int:
    nearest, least = int(0), float(wp.inf)
    for i in range(n):
        corner = belt[i]
        start = exit_of(corner)
        square = segment_distance_sq(point, start, start + corner.onward * corner.run)
        if square < least:
            nearest = i
            least = square
    return nearest


@wp.func
def _bend_to(belt: wp.array[Pulley], n: int, i: int, apex: wp.vec2, radius: float) -> int:
    """One corner, which pulls straight `i` aside."""
    corner = belt[i]
    start = exit_of(corner)
    side = wp.sign(cross2(corner.onward, apex - start))
    inward = wp.normalize(start - apex) + wp.normalize(start + corner.onward * corner.run - apex)
    return insert(belt, n, i + 1, pulley(apex + wp.normalize(inward) * radius, -side * radius))


@wp.func
def _fold_to(
    state: wp.uint32, belt: wp.array[Pulley], n: int, i: int, tip: wp.vec2, radii: wp.vec2
) -> int:
    """A hairpin, with a corner on either side of its mouth if straight `i` has room for one."""
    corner = belt[i]
    start = exit_of(corner)
    side = wp.sign(cross2(corner.onward, tip - start))
    radius = _radius(radii, 0.75 * wp.randf(state))
    lean = wp.randf(state, -0.7, 0.7) * cross2(corner.onward, tip - start)
    foot = wp.clamp(wp.dot(tip - start, corner.onward) + lean, 0.0, corner.run)
    count = insert(belt, n, i + 1, pulley(tip, -side * radius))
    for k in range(2):
        mouth = _radius(radii, 0.75 * wp.randf(state))
        along = foot + (radius + mouth) * wp.randf(state, 1.05, 1.6) * float(1 - 2 * k)
        center = start + corner.onward * along + left_of(corner.onward) * (side * mouth)
        if along > radii.x and along < corner.run - radii.x:
            count = insert(belt, count, i + 2 - k, pulley(center, side * mouth))
    return count


@wp.func
def _reach_for(
    belt: wp.array[Pulley], n: int, goal: wp.vec2, share: float, with_twin: bool
) -> None:
    """The corner nearest to the goal moves toward it, perhaps with the rest of its turn."""
    i = int(0)
    for j in range(n):
        i = wp.where(
            wp.length_sq(belt[j].center - goal) < wp.length_sq(belt[i].center - goal), j, i
        )
    corner = belt[i]
    shift = (goal - corner.center) * share
    j = wp.where(corner.run < belt[before(i, n)].run, after(i, n), before(i, n))
    twin = belt[j]
    belt[i] = pulley(corner.center + shift, corner.radius)
    if with_twin and twin.radius * corner.radius > 0.0:
        belt[j] = pulley(twin.center + shift, twin.radius)


@wp.func
def reshape(state: wp.uint32, belt: wp.array[Pulley], n: int, brief: Brief) -> int:
    """Move, resize, remove or split a corner."""
    kind, i = wp.randf(state), wp.randi(state, 0, n)
    corner = belt[i]
    shift = _jitter(wp.rand_init(wp.randi(state)), brief.reach)
    if kind < 0.55:
        belt[i] = pulley(corner.center + shift, corner.radius)
        if kind < 0.2:  # a straight moves, with both of its corners
            following = belt[after(i, n)]
            belt[after(i, n)] = pulley(following.center + shift, following.radius)
    elif kind < 0.75:
        _resize(belt, i, _radius(brief.radii, wp.randf(state)))
    elif kind < 0.85 and n > 2:
        return remove(belt, n, i)
    elif n + 3 <= MOST_PULLEYS:
        _resize(belt, i, _radius(brief.radii, 0.7 * wp.randf(state)))
        twin = pulley(belt[i].center + 2.0 * shift, belt[i].radius)
        return insert(belt, n, i + wp.randi(state, 0, 2), twin)
    return n


@wp.func
def extend(
    state: wp.uint32, belt: wp.array[Pulley], n: int, brief: Brief, floor: Floor, spot: wp.vec2
) -> int:
    """Bring the road nearer to `spot`."""
    kind, share = wp.randf(state), wp.randf(state, 0.2, 1.2)
    room = 1.1 * brief.clearance + brief.radii.x  # for the centre of a hairpin
    aim = spot + _jitter(wp.rand_init(wp.randi(state)), 0.5 * brief.reach)
    if kind < 0.4 or n + 3 > MOST_PULLEYS:
        _reach_for(belt, n, off_walls(floor, aim, room), wp.min(share, 1.0), kind < 0.15)
        return n
    i = _nearest_straight(belt, n, aim)
    corner = belt[i]
    along = wp.clamp(wp.dot(aim - exit_of(corner), corner.onward), 0.0, corner.run)
    goal = wp.lerp(exit_of(corner) + corner.onward * along, aim, share)
    if kind < 0.65:
        apex = off_walls(floor, goal, 1.1 * brief.clearance)
        return _bend_to(belt, n, i, apex, _radius(brief.radii, wp.randf(state)))
    tip = off_walls(floor, goal, room)
    return _fold_to(wp.rand_init(wp.randi(state)), belt, n, i, tip, brief.radii)
