"""From light to bytes."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.structs import filled
from track_gen._src.geometry.tree import greater, lesser
from track_gen._src.render.buffers import Surface
from track_gen._src.render.noise import Grain
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job


@wp.struct
class Frame:
    """Where a shader's light goes. `light` is empty if it can become bytes at once."""

    bytes: wp.array3d[wp.vec3ub]
    light: wp.array3d[wp.vec3]


@wp.func
def srgb(light: float) -> wp.uint8:
    """The power is a polynomial in the fourth root: far cheaper, and within 0.02 of a level."""
    x = lesser(greater(light, 0.0), 1.0)
    q = wp.sqrt(wp.sqrt(x))
    curve = -16.595734 + q * (50.988173 + q * (283.58285 + q * (-82.475079 + q * 19.505587)))
    return wp.uint8(wp.where(x < 0.0031308, 255.0 * 12.92 * x, curve) + 0.5)


@wp.func
def expose(frame: Frame, view: int, row: int, column: int, light: wp.vec3) -> None:
    """Record one sample of linear light, in which 1 is white."""
    if frame.light.shape[0] > 0:
        frame.light[view, row, column] = frame.light[view, row, column] + light
    else:
        frame.bytes[view, row, column] = wp.vec3ub(srgb(light.x), srgb(light.y), srgb(light.z))


@wp.kernel(enable_backward=False)
def _develop(
    first: int,
    mask: wp.array[int],
    frame: Frame,
    weights: wp.array2d[float],
    shot: float,
    read: float,
    keys: wp.array[int],
) -> None:
    item, width = first + wp.tid(), weights.shape[1]
    view, pixel = item // (weights.shape[0] * width), item % (weights.shape[0] * width)
    if not selected(mask, view):
        return
    row, column = pixel // width, pixel % width
    light = frame.light[view, row, column] * weights[row, column]
    frame.light[view, row, column] = wp.vec3()
    if shot + read > 0.0:
        rng = wp.rand_init(keys[view], pixel)
        for k in range(3):
            light[k] = light[k] + wp.sqrt(shot * shot * light[k] + read * read) * wp.randn(rng)
    frame.bytes[view, row, column] = wp.vec3ub(srgb(light.x), srgb(light.y), srgb(light.z))


@wp.kernel(enable_backward=False)
def blank(
    first: int,
    mask: wp.array[int],
    blind: wp.array[wp.vec2i],
    surfaces: wp.array3d[Surface],
) -> None:
    """The pixels at the rows and columns of `blind` are outside the lens's image circle."""
    item = first + wp.tid()
    view, at = item // blind.shape[0], blind[item % blind.shape[0]]
    if selected(mask, view):
        miss = Surface()
        miss.distance = wp.inf
        miss.geom = -1
        miss.element = -1
        surfaces[view, at[0], at[1]] = miss


class Film:
    """Adds up `count` samples of light, and the noise. One clean sample needs no `develop`."""

    def __init__(
        self, rgb: wp.array3d[wp.vec3ub], count: int, sees: NDArray[np.bool_], grain: Grain | None
    ) -> None:
        self.frame: Any = filled(Frame, bytes=rgb)
        self.develop = []
        noise = (grain.noise.shot, grain.noise.read, grain.keys) if grain else (0.0, 0.0, None)
        if count > 1 or noise[0] or noise[1] or not sees.all():
            self.frame.light = wp.zeros(rgb.shape, wp.vec3, rgb.device)
            weights: Any = wp.array(sees / count, float, device=rgb.device)
            arguments = [None, self.frame, weights, *noise]
            self.develop.append(loaded_job(_develop, rgb.size, arguments, rgb.device))
