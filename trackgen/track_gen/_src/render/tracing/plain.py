"""One ray for each thread."""

import warp as wp

from track_gen._src.render.buffers import (
    OVERLAY,
    Eyes,
    Sight,
    Surface,
    depth_per_metre,
    direction_at,
    pixel_of,
)
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.scene.search.ties import cast_ranked


@wp.kernel(enable_backward=False)
def trace(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    origin, index = eyes.positions[view], eyes.scenes[view]
    direction = direction_at(eyes, view, row, column)
    limit = sight.limit / depth_per_metre(eyes, row, column)
    hit = cast_ranked(sight.scene, index, origin, direction, limit, sight.geoms)
    if sight.overlaid != 0:
        limit = wp.min(limit, hit.distance)
        nearer = cast_ray(sight.overlay, index, origin, direction, limit, sight.overlaid)
        if nearer.geom >= 0:
            nearer.geom += OVERLAY
            hit = nearer
    surface = Surface()
    surface.distance = hit.distance
    surface.normal = wp.where(wp.dot(hit.normal, direction) > 0.0, -hit.normal, hit.normal)
    surface.geom = hit.geom
    surface.element = hit.element
    surface.slot = hit.slot
    surface.face = hit.face
    surfaces[view, row, column] = surface
