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
from track_gen._src.geometry.loops import after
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
def change(
    state: wp.uint32, belt: wp.array[Pulley], n: int, spot: wp.vec2, radii: wp.vec2, reach: float
) -> int:
    """One change, perhaps toward `spot`. `radii` bound the corners, and `reach` the small moves."""
    kind, i = wp.randf(state), wp.randi(state, 0, n)
    corner = belt[i]
    branch = wp.rand_init(wp.randi(state))
    if kind < 0.22 or n + 3 > MOST_PULLEYS:
        belt[i] = pulley(corner.center + _jitter(branch, reach), corner.radius)
    elif kind < 0.32:  # a straight moves, with both of its corners
        shift, following = _jitter(branch, reach), belt[after(i, n)]
        belt[i] = pulley(corner.center + shift, corner.radius)
        belt[after(i, n)] = pulley(following.center + shift, following.radius)
    elif kind < 0.42:
        _resize(belt, i, _radius(radii, wp.randf(state)))
    elif kind < 0.47 and n > 2:
        return remove(belt, n, i)
    elif kind < 0.55:  # a corner becomes two
        _resize(belt, i, _radius(radii, 0.7 * wp.randf(state)))
        twin = belt[i]
        center = twin.center + _jitter(branch, 2.0 * reach)
        return insert(belt, n, i + wp.randi(state, 0, 2), pulley(center, twin.radius))
    else:
        i = _nearest_straight(belt, n, spot)
        corner = belt[i]
        along = wp.clamp(wp.dot(spot - exit_of(corner), corner.onward), 0.0, corner.run)
        foot = exit_of(corner) + corner.onward * along
        goal = wp.lerp(foot, spot, wp.randf(state, 0.3, 1.3)) + _jitter(branch, 0.5 * reach)
        if kind < 0.68:
            i = wp.where(along < 0.5 * corner.run, i, after(i, n))
            corner = belt[i]
            belt[i] = pulley(corner.center + goal - foot, corner.radius)
        elif kind < 0.82:
            return _bend_to(belt, n, i, goal, _radius(radii, wp.randf(state)))
        else:
            return _fold_to(wp.rand_init(wp.randi(state)), belt, n, i, goal, radii)
    return n
