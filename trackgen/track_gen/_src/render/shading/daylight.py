"""The last pass of the textured tiers: the sun, the ambient light, the haze and the exposure."""

import warp as wp

from track_gen._src.render.buffers import Eyes, Surface, pixel_of
from track_gen._src.render.film import Frame, expose
from track_gen._src.render.shading.coats import Coat
from track_gen._src.render.shading.looks import Daylight, Looks
from track_gen._src.runtime.shared.rows import selected


@wp.func
def _lit(coat: Coat, light: Daylight) -> wp.vec3:
    sunny, open_air = 1.0 - coat.shadow, 1.0 - coat.occlusion
    n, sun = coat.normal, light.towards_sun
    # More comes from above, and along x, so that the corners of a room show in the shade too.
    around = open_air * (0.82 + 0.18 * n.z + 0.08 * (n.x * n.x - n.y * n.y))
    falling = light.sun * (sunny * wp.max(wp.dot(n, sun), 0.0)) + light.ambient * around
    return coat.glow + wp.cw_mul(coat.albedo, falling)


@wp.kernel(enable_backward=False)
def light_coats(
    first: int,
    mask: wp.array[int],
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    looks: Looks,
    coats: wp.array3d[Coat],
    frame: Frame,
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    daylight, haze = looks.daylight[view], 0.001 * looks.knobs[view].haze
    light = _lit(coats[view, row, column], daylight)
    if haze > 0.0 and surfaces[view, row, column].geom >= 0:
        light = wp.lerp(
            daylight.backdrop, light, wp.exp(-haze * surfaces[view, row, column].distance)
        )
    expose(frame, view, row, column, light * daylight.gain)
