"""Rays that leave a surface towards a light."""

import warp as wp

from track_gen._src.render.buffers import Sight, Surface
from track_gen._src.scene.search.questions import cast_ray


@wp.func
def lifted(point: wp.vec3, hit: Surface) -> wp.vec3:
    """Off the surface by more than the rounding of the point, so that it does not shade itself."""
    return point + hit.normal * (1.0e-4 * hit.distance + 2.0e-6 * wp.length(point))


@wp.func
def free_path(sight: Sight, index: int, start: wp.vec3, way: wp.vec3, reach: float) -> float:
    """The distance to something in the way, or infinity if nothing is within `reach`."""
    path = float(wp.inf)
    for layer in range(wp.where(sight.overlaid != 0, 2, 1)):
        scene = wp.where(layer == 0, sight.scene, sight.overlay)
        geoms = wp.where(layer == 0, sight.geoms, sight.overlaid)
        path = wp.min(path, cast_ray(scene, index, start, way, wp.min(path, reach), geoms).distance)
    return path
