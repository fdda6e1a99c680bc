"""From light to bytes."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Surface
from track_gen._src.render.noise import Grain
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job

RUN = 16
RunOfLight: Any = wp.types.matrix((RUN, 3), float)
_RunOfBytes: Any = wp.types.matrix((RUN, 3), wp.uint8)


@wp.struct
class Frame:
    """Where a shader's light goes. `light` is empty if it can become bytes at once."""

    bytes: wp.array3d[wp.vec3ub]
    light: wp.array3d[wp.vec3]


# The power is a polynomial in the fourth root: far cheaper, and within 0.02 of a level. It is
# native, because Warp's indexing keeps a loop over it from being vectorized.
_LEVEL_OF_LIGHT = """
    float x = light > 0.0f ? light : 0.0f;
    x = x < 1.0f ? x : 1.0f;
    float q = sqrtf(sqrtf(x));
    float curve = (((19.50559f * q - 82.47508f) * q + 283.5829f) * q + 50.98817f) * q - 16.59573f;
    int level = (x < 0.0031308f ? 255.0f * 12.92f * x : curve) + 0.5f;
"""


@wp.func_native(_LEVEL_OF_LIGHT + "return level;")
def srgb(light: float) -> wp.uint8: ...  # type: ignore[empty-body]


@wp.func_native(f"""
    for (int k = 0; k < 3 * {RUN}; ++k) {{
        float light = reinterpret_cast<const float*>(&lights)[k];
        {_LEVEL_OF_LIGHT}
        reinterpret_cast<wp::uint8*>(&levels)[k] = level;
    }}
""")
def _encode(lights: RunOfLight, levels: wp.ref[_RunOfBytes]) -> None: ...


@wp.func
def expose(frame: Frame, view: int, row: int, column: int, light: wp.vec3) -> None:
    """Record one sample of linear light, in which 1 is white."""
    if frame.light.shape[0] > 0:
        frame.light[view, row, column] = frame.light[view, row, column] + light
    else:
        frame.bytes[view, row, column] = wp.vec3ub(srgb(light.x), srgb(light.y), srgb(light.z))


@wp.func
def expose_run(
    frame: Frame, view: int, row: int, left: int, count: int, lights: RunOfLight
) -> None:
    """`expose` for `count` pixels side by side. A CPU encodes them in its vector registers."""
    if frame.light.shape[0] > 0:
        for j in range(count):
            expose(frame, view, row, left + j, lights[j])
        return
    levels = _RunOfBytes()
    _encode(lights, levels)
    for j in range(count):
        frame.bytes[view, row, left + j] = levels[j]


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
