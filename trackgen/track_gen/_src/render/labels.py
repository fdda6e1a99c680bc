"""What each pixel shows."""

import warp as wp

from track_gen._src.render.buffers import Eyes, Surface, pixel_of
from track_gen._src.runtime.shared.rows import selected

BACKGROUND = 0xFFFFFFFF
"""The segmentation of a pixel that sees nothing."""


@wp.kernel(enable_backward=False)
def write_labels(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    semantic: int,
    out: wp.array3d[wp.uint32],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit = surfaces[view, row, column]
    label = wp.where(semantic != 0, hit.geom, (hit.geom << 24) | (hit.element & 0xFFFFFF))
    out[view, row, column] = wp.uint32(wp.where(hit.geom < 0, -1, label))
