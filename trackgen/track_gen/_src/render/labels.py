"""What each pixel shows."""

import numpy as np
import warp as wp

from track_gen._src.render.buffers import OVERLAY, Eyes, Surface, pixel_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import MOST_GEOMS

BACKGROUND = 0xFFFFFFFF
"""The segmentation of a pixel that sees nothing."""


@wp.kernel(enable_backward=False)
def write_labels(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    semantic: int,
    stand_ins: wp.array[wp.vec3i],
    out: wp.array3d[wp.uint32],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit = surfaces[view, row, column]
    geom, element = int(hit.geom), int(hit.element)
    if geom >= OVERLAY:
        alias = stand_ins[geom - OVERLAY]
        if alias[1] > 0:
            geom, element = int(alias[0]), (element // alias[1]) % alias[2]
    label = wp.where(semantic != 0, geom, (geom << 24) | (element & 0xFFFFFF))
    out[view, row, column] = wp.uint32(wp.where(hit.geom < 0, -1, label))


def stand_ins_of(overlay: WarpScene | None) -> wp.array[wp.vec3i] | None:
    """For each of its geoms, the `_labelled_as`."""
    if overlay is None:
        return None
    rows = np.zeros((MOST_GEOMS, 3), np.int32)
    for geom in overlay.geoms:
        rows[geom.index] = geom._labelled_as
    return wp.array(rows, wp.vec3i, device=overlay.device)
