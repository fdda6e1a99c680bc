"""`find_shadows` on a CPU: the pixels of a tile send their rays in one packet."""

import warp as wp

from track_gen._src.render.buffers import Eyes, Sight, Surface
from track_gen._src.render.shading.coats import Coat
from track_gen._src.render.shading.looks import Looks
from track_gen._src.render.shading.shadows import darken, ray_to_light
from track_gen._src.render.tracing.tiles import SIDE, band_of, cast_in_sight
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.packets.casting import Packet, hit_in, set_ray


@wp.kernel(enable_backward=False)
def shadow_tiles(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    occlusion_rays: int,
    coats: wp.array3d[Coat],
) -> None:
    view, top, rows = band_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    rays, width = wp.where(looks.knobs[view].occlusion > 0.0, occlusion_rays, 0), coats.shape[2]
    for left in range(0, width, SIDE):
        right = wp.min(left + SIDE, width)
        for k in range(-1, rays):
            packet, lane = Packet(), int(0)
            for row in range(top, top + rows):
                for column in range(left, right):
                    at, hit = wp.vec3i(view, row, column), surfaces[view, row, column]
                    coat = coats[view, row, column]
                    start, way, reach = ray_to_light(eyes, looks, at, hit, coat, k, rays)
                    set_ray(packet, lane, start, way, reach)
                    lane += 1
            cast_in_sight(sight, eyes.scenes[view], False, packet)
            lane = int(0)
            for row in range(top, top + rows):
                for column in range(left, right):
                    stop, at = hit_in(packet, lane), wp.vec3i(view, row, column)
                    if stop.geom >= 0:
                        darken(
                            coats, looks, at, k, rays, stop.distance, surfaces[view, row, column]
                        )
                    lane += 1
