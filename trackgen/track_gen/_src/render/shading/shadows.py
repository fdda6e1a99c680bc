"""The pass of the higher tiers that finds what keeps light off a surface."""

import warp as wp

from track_gen._src.core.seeds.hash import mixed_with
from track_gen._src.render.buffers import Eyes, Sight, Surface, pixel_of
from track_gen._src.render.shading.blocking import free_path, lifted
from track_gen._src.render.shading.coats import Coat, point_at
from track_gen._src.render.shading.looks import Looks
from track_gen._src.runtime.shared.rows import selected

OCCLUSION_RAYS = 12
_GOLDEN_ANGLE = 2.3999632


@wp.func
def _spread(normal: wp.vec3, share: float, turn: float) -> wp.vec3:
    """With even `share` and `turn`, directions are as dense as their cosines with `normal`."""
    other = wp.where(wp.abs(normal.z) < 0.9, wp.vec3(0.0, 0.0, 1.0), wp.vec3(1.0, 0.0, 0.0))
    a = wp.normalize(wp.cross(normal, other))
    aside = a * wp.cos(turn) + wp.cross(normal, a) * wp.sin(turn)
    return aside * wp.sqrt(share) + normal * wp.sqrt(1.0 - share)


@wp.kernel(enable_backward=False)
def find_shadows(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    occlusion_rays: int,
    coats: wp.array3d[Coat],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit, coat, light = surfaces[view, row, column], coats[view, row, column], looks.daylight[view]
    occlusion = float(0.0)
    if hit.geom >= 0 and wp.length_sq(coat.albedo) > 0.0:
        start = lifted(point_at(eyes, view, row, column, hit), hit)
        strength = looks.knobs[view].occlusion
        rays = wp.where(strength > 0.0, occlusion_rays, 0)
        faces_sun = wp.dot(coat.normal, light.towards_sun) > 0.0 and wp.length_sq(light.sun) > 0.0
        # The pattern stays with the pixel, so that a moving camera does not see it sparkle.
        rng = mixed_with(wp.uint32(1), eyes.rays[row, column])
        shift, twist = wp.randf(rng, 0.05, 0.95), wp.randf(rng, 0.0, wp.tau)
        # Ray -1 is the sun's. With one call, the search is compiled once.
        for k in range(-int(faces_sun), rays):
            way, reach = wp.vec3(light.towards_sun), float(wp.inf)
            if k >= 0:
                way = _spread(
                    hit.normal, (float(k) + shift) / float(rays), twist + _GOLDEN_ANGLE * float(k)
                )
                reach = looks.knobs[view].occlusion_reach * hit.distance
            path = free_path(sight, eyes.scenes[view], start, way, reach)
            if path < reach and k < 0:
                coats[view, row, column].shadow = 1.0
            elif path < reach:
                occlusion += strength * (1.0 - path * path / (reach * reach)) / float(rays)
        coats[view, row, column].occlusion = wp.min(occlusion, 1.0)
