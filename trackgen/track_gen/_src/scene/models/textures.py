"""Textures: pictures on the host, a store of their mip maps on a device, and its sampler."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.knobs import Knob
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import check_choice

WRAPS = ("repeat", "clamp", "mirror")
_REPEAT, _CLAMP, _MIRROR = range(3)
_MOST_TAPS = 8
MOST_TEXELS = 1 << 30
"""In one store, so that with their mip maps they can be numbered in 32 bits."""

Pixels = npt.NDArray[np.uint8]


def to_linear(srgb: npt.ArrayLike) -> npt.NDArray[np.float32]:
    """Linear light from sRGB values between 0 and 1."""
    x = np.asarray(srgb, np.float32)
    return np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)


def to_srgb(light: npt.ArrayLike) -> npt.NDArray[np.float32]:
    """sRGB values between 0 and 1 from linear light."""
    x = np.clip(np.asarray(light, np.float32), 0, 1)
    return np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)


_LIGHT_OF_BYTE = to_linear(np.arange(256) / 255)


@dataclass(frozen=True, eq=False)
class Texture:
    """A picture on a surface. `(u, v)` runs from 0 at its top left to 1 at its bottom right."""

    pixels: Pixels
    """`[height, width, 4]` bytes of sRGB and alpha. Three channels are given an alpha of 255."""
    wrap: tuple[str, str] = ("repeat", "repeat")
    """What lies beyond the edges, along u and along v: `"repeat"`, `"clamp"` or `"mirror"`."""
    smooth: bool = True
    """Whether a magnified picture is interpolated. If not, its texels show as squares."""

    def __post_init__(self) -> None:
        pixels = np.asarray(self.pixels)
        if pixels.dtype != np.uint8 or pixels.shape[2:] not in ((3,), (4,)) or not pixels.size:
            raise ValueError(
                "a texture's pixels must be uint8 of shape [height, width, 3 or 4]; "
                f"got {pixels.dtype} of shape {list(pixels.shape)}"
            )
        if pixels.shape[2] == 3:
            pixels = np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255)
        if np.shape(self.wrap) != (2,):
            raise ValueError(f"wrap must be two words, for u and for v; got {self.wrap!r:.60}")
        wrap = tuple(check_choice("wrap", word, *WRAPS) for word in self.wrap)
        smooth = Knob(name="smooth", kind="bool").check(self.smooth)
        vars(self).update(pixels=np.ascontiguousarray(pixels), wrap=wrap, smooth=smooth)


def mip_maps(pixels: Pixels) -> Iterator[Pixels]:
    """The picture, and ever smaller ones down to one texel. Each keeps the mean light."""
    yield pixels
    for planes in zip(*(_smaller(pixels[..., k], k < 3) for k in range(4)), strict=True):
        yield np.stack(planes, 2)


def _smaller(plane: Pixels, is_srgb: bool) -> list[Pixels]:
    """One channel at a time, which takes a quarter of the memory."""
    light, levels = _LIGHT_OF_BYTE[plane] if is_srgb else plane / np.float32(255), []
    while max(light.shape) > 1:
        light = _halved(_halved(light).T).T
        levels.append(
            np.ascontiguousarray(255 * (to_srgb(light) if is_srgb else light) + 0.5, "u1")
        )
    return levels


def _halved(rows: Any) -> Any:
    count, half = len(rows), len(rows) // 2
    if count % 2 == 0:
        return (rows[::2] + rows[1::2]) / 2
    if count == 1:
        return rows
    # Each new row covers one old row, and parts of the two beside it.
    k = np.arange(half, dtype=np.float32)[:, None]
    return ((half - k) * rows[:-1:2] + half * rows[1::2] + (k + 1) * rows[2::2]) / count


@wp.struct
class _Entry:
    levels: int
    """Where its levels start in `Textures.levels`."""
    coarsest: int
    wrap_u: int
    wrap_v: int
    smooth: int


@wp.struct
class Textures:
    """Any number of textures of any sizes, in plain arrays, so that any device can read them."""

    entries: wp.array[_Entry]
    levels: wp.array[wp.vec3i]
    """The first texel, the width and the height."""
    texels: wp.array[wp.uint32]
    light: wp.array[float]
    """The linear light of each sRGB byte."""


def store_textures(textures: Sequence[Texture], device: wp.Device) -> Textures:
    """Upload textures, which `sample` then knows by their positions in the list."""
    total = sum({id(t.pixels): t.pixels.size // 4 for t in textures}.values())
    if total > MOST_TEXELS:
        raise ValueError(f"textures may have {MOST_TEXELS:,} texels in all; got {total:,}")
    check_free(f"textures of {total:,} texels", 6 * total, device)
    entries, levels, texels, first = [], list[tuple[int, int, int]](), [np.zeros(0, "<u4")], 0
    stored: dict[int, tuple[int, int]] = {}
    for texture in textures:
        if id(texture.pixels) not in stored:
            start = len(levels)
            for level in mip_maps(texture.pixels):
                levels.append((first, level.shape[1], level.shape[0]))
                texels.append(level.view("<u4").ravel())
                first += len(texels[-1])
            stored[id(texture.pixels)] = start, len(levels) - start - 1
        entry = _Entry()
        entry.levels, entry.coarsest = stored[id(texture.pixels)]
        entry.wrap_u, entry.wrap_v = map(WRAPS.index, texture.wrap)
        entry.smooth = int(texture.smooth)
        entries.append(entry)
    store: Textures = filled(
        Textures,
        entries=wp.array(entries or [_Entry()], _Entry, device=device),
        levels=wp.array(np.array(levels, np.int32).reshape(-1, 3), wp.vec3i, device=device),
        texels=wp.array(np.concatenate(texels), wp.uint32, device=device),
        light=wp.array(_LIGHT_OF_BYTE, float, device=device),
    )
    return store


@wp.func
def _folded(u: float, wrap: int) -> float:
    """The place from 0 to 1 that shows the same. A NaN gives 0, so it reads inside the store."""
    x = u
    if wrap == _REPEAT:
        x = u - wp.floor(u)
    elif wrap == _MIRROR:
        x = 1.0 - wp.abs(u - 2.0 * wp.floor(0.5 * u) - 1.0)
    return wp.where(x > 0.0, wp.min(x, 1.0), 0.0)


@wp.func
def _within(i: int, size: int, wrap: int) -> int:
    """For an `i` that is at most one beyond the edge."""
    if i < 0:
        return wp.where(wrap == _REPEAT, size - 1, 0)
    if i >= size:
        return wp.where(wrap == _REPEAT, 0, size - 1)
    return i


@wp.func
def _texel(store: Textures, index: int) -> wp.vec4:
    bits = int(store.texels[index])
    return wp.vec4(
        store.light[bits & 255],
        store.light[(bits >> 8) & 255],
        store.light[(bits >> 16) & 255],
        float((bits >> 24) & 255) * (1.0 / 255.0),
    )


@wp.func
def _bilinear(store: Textures, entry: _Entry, level: int, u: float, v: float) -> wp.vec4:
    shape = store.levels[entry.levels + level]
    first, width, height = shape[0], shape[1], shape[2]
    x, y = u * float(width) + 0.5, v * float(height) + 0.5
    column, row = int(x), int(y)
    left, right = _within(column - 1, width, entry.wrap_u), _within(column, width, entry.wrap_u)
    top = first + width * _within(row - 1, height, entry.wrap_v)
    bottom = first + width * _within(row, height, entry.wrap_v)
    across = x - float(column)
    upper = wp.lerp(_texel(store, top + left), _texel(store, top + right), across)
    lower = wp.lerp(_texel(store, bottom + left), _texel(store, bottom + right), across)
    return wp.lerp(upper, lower, y - float(row))


@wp.func
def sample(store: Textures, texture: int, uv: wp.vec2, footprint: wp.vec2) -> wp.vec4:
    """Linear light and alpha, averaged over a pixel that spans `footprint` along u and along v."""
    entry = store.entries[texture]
    finest = store.levels[int(entry.levels)]
    width, height = finest[1], finest[2]
    u, v = _folded(uv.x, entry.wrap_u), _folded(uv.y, entry.wrap_v)
    texels = wp.max(footprint.x * float(width), footprint.y * float(height))
    level = float(0.0)
    if texels > 1.0:
        level = wp.min(wp.log2(texels), float(entry.coarsest))
    finer = int(level)
    color = wp.vec4()
    if finer == 0 and entry.smooth == 0:
        column = wp.min(int(u * float(width)), width - 1)
        color = _texel(
            store, finest[0] + width * wp.min(int(v * float(height)), height - 1) + column
        )
    else:
        color = _bilinear(store, entry, finer, u, v)
    if level > float(finer):
        color = wp.lerp(color, _bilinear(store, entry, finer + 1, u, v), level - float(finer))
    return color


@wp.func
def sample_along(
    store: Textures, texture: int, uv: wp.vec2, footprint: wp.vec2, streak: wp.vec2
) -> wp.vec4:
    """For a pixel that is drawn out to `streak`, as on a floor that is seen at a flat angle."""
    entry = store.entries[texture]
    finest = store.levels[int(entry.levels)]
    size = wp.vec2(float(finest[1]), float(finest[2]))
    narrow = wp.max(wp.max(wp.cw_mul(footprint, size)), 1.0)
    ratio = wp.max(wp.cw_mul(wp.abs(streak), size)) / narrow
    taps = wp.where(ratio > 1.5, int(wp.min(ratio + 0.5, float(_MOST_TAPS))), 1)
    step, total = streak / float(taps), wp.vec4()
    for k in range(taps):
        place = uv + step * (float(k) - 0.5 * float(taps - 1))
        total += sample(store, texture, place, wp.max(footprint, wp.abs(step)))
    return total / float(taps)
