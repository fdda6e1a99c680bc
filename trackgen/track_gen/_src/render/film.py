"""From light to bytes."""

import warp as wp


@wp.func
def srgb(light: float) -> wp.uint8:
    x = wp.clamp(light, 0.0, 1.0)
    return wp.uint8(
        255.0 * wp.where(x < 0.0031308, 12.92 * x, 1.055 * x ** (1.0 / 2.4) - 0.055) + 0.5
    )
