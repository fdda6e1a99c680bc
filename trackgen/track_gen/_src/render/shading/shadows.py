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


@wp.func
def ray_to_light(
    eyes: Eyes, looks: Looks, at: wp.vec3i, hit: Surface, coat: Coat, k: int, rays: int
) -> tuple[wp.vec3, wp.vec3, float]:
    """Its start, way and reach, which is 0 if it is not needed. `at` is a view, row and column.

    Ray -1 is the sun's, and the other `rays` look for what hides the sky.
    """
    if hit.geom < 0 or wp.length_sq(coat.albedo) == 0.0:
        return wp.vec3(), wp.vec3(), 0.0
    view = at[0]
    start = lifted(point_at(eyes, view, at[1], at[2], hit), hit)
    if k < 0:
        light = looks.daylight[view]
        faces_sun = wp.dot(coat.normal, light.towards_sun) > 0.0 and wp.length_sq(light.sun) > 0.0
        return start, wp.vec3(light.towards_sun), wp.where(faces_sun, wp.inf, 0.0)
    # The pattern stays with the pixel, so that a moving camera does not see it sparkle.
    rng = mixed_with(wp.uint32(1), eyes.rays[at[1], at[2]])
    shift, twist = wp.randf(rng, 0.05, 0.95), wp.randf(rng, 0.0, wp.tau)
    way = _spread(hit.normal, (float(k) + shift) / float(rays), twist + _GOLDEN_ANGLE * float(k))
    return start, way, looks.knobs[view].occlusion_reach * hit.distance


@wp.func
def darken(
    coats: wp.array3d[Coat],
    looks: Looks,
    at: wp.vec3i,
    k: int,
    rays: int,
    path: float,
    hit: Surface,
) -> None:
    """Ray `k` was stopped after `path`."""
    view, row, column = at[0], at[1], at[2]
    if k < 0:
        coats[view, row, column].shadow = 1.0
    else:
        share = path / (looks.knobs[view].occlusion_reach * hit.distance)
        hidden = looks.knobs[view].occlusion * (1.0 - share * share) / float(rays)
        coats[view, row, column].occlusion = wp.min(
            coats[view, row, column].occlusion + hidden, 1.0
        )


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
    hit, at = surfaces[view, row, column], wp.vec3i(view, row, column)
    rays = wp.where(looks.knobs[view].occlusion > 0.0, occlusion_rays, 0)
    for k in range(-1, rays):
        start, way, reach = ray_to_light(eyes, looks, at, hit, coats[view, row, column], k, rays)
        if reach > 0.0:
            path = free_path(sight, eyes.scenes[view], start, way, reach)
            if path < reach:
                darken(coats, looks, at, k, rays, path, hit)
