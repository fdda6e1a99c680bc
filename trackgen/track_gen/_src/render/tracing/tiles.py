"""On a CPU: a packet of rays for each tile of 4 x 4 pixels."""

import warp as wp

from track_gen._src.render.buffers import (
    OVERLAY,
    Eyes,
    Sight,
    Surface,
    depth_per_metre,
    direction_at,
)
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.packets.casting import Packet, cast_packet, hit_in, set_ray

SIDE = 4


@wp.func
def band_of(eyes: Eyes, item: int) -> tuple[int, int, int]:
    """The view, top row and number of rows, in a pass that has an item for each row of tiles."""
    height = eyes.rays.shape[0]
    bands = (height + SIDE - 1) // SIDE
    top = SIDE * (item % bands)
    return item // bands, top, wp.min(SIDE, height - top)


@wp.func
def cast_in_sight(sight: Sight, index: int, ranked: bool, packet: wp.ref[Packet]) -> None:
    for layer in range(wp.where(sight.overlaid != 0, 2, 1)):
        scene = wp.where(layer == 0, sight.scene, sight.overlay)
        geoms = wp.where(layer == 0, sight.geoms, sight.overlaid)
        cast_packet(scene, index, geoms, OVERLAY * layer, ranked and layer == 0, packet)


@wp.kernel(enable_backward=False)
def trace_tiles(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
) -> None:
    view, top, rows = band_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    origin, index, width = eyes.positions[view], eyes.scenes[view], surfaces.shape[2]
    turn = wp.quat_to_matrix(eyes.orientations[view])
    for left in range(0, width, SIDE):
        packet, columns = Packet(), wp.min(SIDE, width - left)
        for i in range(rows):
            for j in range(columns):
                direction = turn @ eyes.rays[top + i, left + j]
                limit = sight.limit / depth_per_metre(eyes, top + i, left + j)
                set_ray(packet, SIDE * i + j, origin, direction, limit)
        cast_in_sight(sight, index, True, packet)
        for i in range(rows):
            for j in range(columns):
                hit, surface = hit_in(packet, SIDE * i + j), Surface()
                surface.distance = hit.distance
                surface.normal = hit.normal
                if hit.distance == 0.0:  # only from inside a solid can it face away
                    if wp.dot(hit.normal, direction_at(eyes, view, top + i, left + j)) > 0.0:
                        surface.normal = -hit.normal
                surface.geom = hit.geom
                surface.element = hit.element
                surface.slot = hit.slot
                surface.face = hit.face
                surfaces[view, top + i, left + j] = surface
