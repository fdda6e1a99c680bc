"""An agent's place between checkpoints that lie on a road.

Where the road crosses itself, an agent is on the pass that it has been driving. Its height counts
only when it has to be found anew.
"""

import warp as wp

from track_gen._src.geometry.locating import ONE_LEVEL, follow, is_on_road, locate
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import Place, Road, distance_between, half_width_at, under


@wp.func
def first_beyond(places: wp.array[Place], n: int, here: Place) -> int:
    """The first checkpoint that lies further along the road than `here`, or else `n`."""
    for k in range(n):
        if float(places[k].segment - here.segment) + places[k].fraction > here.fraction:
            return k
    return n


@wp.func
def _is_as_level(road: Road, place: Place, rival: Place, point: wp.vec3) -> bool:
    """Whether the height of `point` suits `place` as well as it does `rival`."""
    ours = wp.abs(point.z - under(road, place, plan(point)).z)
    theirs = wp.abs(point.z - under(road, rival, plan(point)).z)
    return ours <= theirs + ONE_LEVEL * 2.0 * half_width_at(road, place)


@wp.func
def _find(road: Road, target: Place, point: wp.vec3) -> Place:
    """Of passes that share the ground at `point`, it takes the one with the agent's `target`."""
    found = locate(road, point)
    if road.crosses:
        due = follow(road, target, point)
        if is_on_road(road, due, point) and _is_as_level(road, due, found, point):
            return due
    return found


@wp.func
def move(
    road: Road, last: Place, has_last: bool, target: Place, point: wp.vec3
) -> tuple[Place, wp.float64]:
    """The agent's new place, and the distance that it has gained."""
    place = follow(road, last, point)
    if not (has_last and is_on_road(road, place, point)):
        found = _find(road, target, point)  # called once: a second copy would stop the inlining
        if not has_last:
            return found, wp.float64(0.0)
        if is_on_road(road, found, point):  # it has joined another stretch, or is under a bridge
            if not road.crosses or _is_as_level(road, found, place, point):
                return found, wp.float64(0.0)
    return place, distance_between(road, last, place)


@wp.func
def is_on_the_way(road: Road, checkpoint: Place, start: Place, end: Place, step: float) -> bool:
    """Whether a checkpoint that a step crosses in plan view belongs to the agent's own pass."""
    since = float(distance_between(road, start, checkpoint))
    until = float(distance_between(road, checkpoint, end))
    slack = half_width_at(road, checkpoint)
    if wp.min(wp.abs(since), wp.abs(until)) <= slack:
        return True
    # The limit keeps out what an agent skips when it joins another pass.
    return since * until > 0.0 and wp.abs(since + until) <= 4.0 * step + slack
