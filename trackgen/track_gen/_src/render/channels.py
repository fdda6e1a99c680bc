"""Depth and normals."""

import warp as wp

from track_gen._src.render.buffers import Eyes, Surface, depth_per_metre, pixel_of
from track_gen._src.runtime.shared.rows import selected


@wp.kernel(enable_backward=False)
def write_depth(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    out: wp.array3d[float],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    out[view, row, column] = surfaces[view, row, column].distance * depth_per_metre(
        eyes, row, column
    )


@wp.kernel(enable_backward=False)
def write_normals(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    out: wp.array3d[wp.vec3],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    out[view, row, column] = surfaces[view, row, column].normal
