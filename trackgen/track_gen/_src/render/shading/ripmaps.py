"""Prints on a device, shrunk along u and along v separately.

A road is seen at so flat an angle that square mip maps would wash out its lines.
"""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.scene.looks.prints import PRINTS, is_tiled, print_of


@wp.struct
class RipMaps:
    entries: wp.array[wp.vec4i]
    """Of a print: the first texel, the logarithms of its width and height, and if it is tiled."""
    texels: wp.array[wp.uint32]


def _with_halves(rows: Any) -> Any:
    """Twice as many rows: these, then half as many, and so on. The last one is spare."""
    levels = [rows]
    while len(levels[-1]) > 1:
        levels.append((levels[-1][::2] + levels[-1][1::2]) >> 1)
    return np.concatenate([*levels, levels[-1]])


@functools.cache
def _rip_map(number: int) -> Any:
    fine = print_of(number).astype(np.uint16) << 7
    levels = _with_halves(_with_halves(fine.swapaxes(0, 1)).swapaxes(0, 1))
    return np.ascontiguousarray((levels + 64) >> 7, np.uint8).view("<u4").ravel()


def store_prints(numbers: Iterable[int], device: wp.Device) -> RipMaps:
    entries, texels = np.zeros((PRINTS, 4), np.int32), list[Any]()
    for number in sorted(set(numbers)):
        height, width = np.log2(print_of(number).shape[:2])
        entries[number] = sum(map(len, texels)), width, height, is_tiled(number)
        texels.append(_rip_map(number))
    store: RipMaps = filled(
        RipMaps,
        entries=wp.array(entries, wp.vec4i, device=device),
        texels=wp.array(np.concatenate(texels), wp.uint32, device=device),
    )
    return store


@wp.func
def _texel(store: RipMaps, index: int) -> wp.vec4:
    bits = int(store.texels[index])
    return wp.vec4(
        float(bits & 255),
        float((bits >> 8) & 255),
        float((bits >> 16) & 255),
        float((bits >> 24) & 255),
    )


@wp.func
def _bilinear(store: RipMaps, entry: wp.vec4i, uv: wp.vec2, level_u: int, level_v: int) -> wp.vec4:
    width, height = 1 << (entry[1] - level_u), 1 << (entry[2] - level_v)
    x, y = uv.x * float(width) + 0.5, uv.y * float(height) + 0.5
    column, row, stride = int(x), int(y), 2 << entry[1]
    above, below = wp.max(row - 1, 0), wp.min(row, height - 1)
    if entry[3] != 0:
        above, below = (row - 1) & (height - 1), row & (height - 1)
    corner = entry[0] + ((2 << entry[2]) - 2 * height) * stride + stride - 2 * width
    left, right = corner + ((column - 1) & (width - 1)), corner + (column & (width - 1))
    across, top, bottom = x - float(column), above * stride, below * stride
    upper = wp.lerp(_texel(store, top + left), _texel(store, top + right), across)
    lower = wp.lerp(_texel(store, bottom + left), _texel(store, bottom + right), across)
    return wp.lerp(upper, lower, y - float(row))


@wp.func
def _level(footprint: float, coarsest: int) -> float:
    texels = footprint * float(1 << coarsest)
    if texels > 1.0:
        return wp.min(wp.log2(texels), float(coarsest))
    return 0.0


@wp.func
def _within_one(x: float) -> float:
    """A NaN gives 0, so that it reads inside the store."""
    return wp.where(x > 0.0, wp.where(x < 1.0, x, 1.0), 0.0)


@wp.func
def sample_print(store: RipMaps, number: int, place: wp.vec2, footprint: wp.vec2) -> wp.vec4:
    """Its channels from 0 to 1, averaged over a pixel that spans `footprint` along u and v."""
    entry = store.entries[number]
    v = wp.where(entry[3] != 0, place.y - wp.floor(place.y), place.y)
    uv = wp.vec2(_within_one(place.x - wp.floor(place.x)), _within_one(v))
    along, across = _level(footprint.x, entry[1]), _level(footprint.y, entry[2])
    i, j = int(along), int(across)
    more_u, more_v = along - float(i), across - float(j)
    # Three of the four levels round it are enough for the picture to change smoothly.
    u_first = int(more_u > more_v)
    most, least = wp.where(u_first == 1, more_u, more_v), wp.where(u_first == 1, more_v, more_u)
    total = _bilinear(store, entry, uv, i, j) * (1.0 - most)
    if most > least:
        total += _bilinear(store, entry, uv, i + u_first, j + 1 - u_first) * (most - least)
    if least > 0.0:
        total += _bilinear(store, entry, uv, i + 1, j + 1) * least
    return total * (1.0 / 255.0)
