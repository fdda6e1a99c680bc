"""Straight flights through the free space of a scene."""

import warp as wp

from track_gen._src.scene.search.data import ALL_GEOMS, SceneData
from track_gen._src.scene.search.questions import cast_sphere
from track_gen._src.sim.clearance import FreeSpace, box_of, point_in

_TRIES, _ROUNDING = 24, 1.0e-3


@wp.func
def leg_from(
    scene: SceneData, space: FreeSpace, i: int, start: wp.vec3, length: float, state: wp.uint32
) -> wp.vec3:
    """The end of a leg that keeps nearly the clearance: of that `length`, or the longest found."""
    rng, box, best = wp.uint32(state), box_of(scene, space, i), wp.vec3()
    radius, attempt = 0.99 * space.clearance, int(0)
    while attempt < _TRIES and wp.length(best) < 0.999 * length:
        point, after = point_in(box, rng)
        rng = after
        way = point - start
        reach = wp.min(wp.length(way), length)
        hit = cast_sphere(scene, i, start, wp.normalize(way), radius, reach + radius, ALL_GEOMS)
        reach = wp.min(reach, hit.distance - 0.5 * radius)
        if reach > wp.length(best):
            best = wp.normalize(way) * reach
        attempt += 1
    return start + best


@wp.func
def spans(start: wp.vec3, end: wp.vec3, length: float) -> bool:
    return wp.length(end - start) >= length - _ROUNDING
