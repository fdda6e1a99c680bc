"""A camera's channels in colours, and pixels for ImGui to draw."""

import math
from typing import Any

import numpy as np
from imgui_bundle import imgui
from numpy.typing import NDArray

from track_gen import sim
from workbench import palette
from workbench.model.arrays import floats
from workbench.model.viewing.camera import Rect
from workbench.theme import em, font, packed
from workbench.view.solids import ramp

Pixels = NDArray[np.uint8]
NEAREST, FURTHEST = 0.25, 25.0  # the ends of the depth scale, in widths of the road or gate
DEPTHS = palette.METRIC[::-1]
_FULL_FLOW = 0.03  # of the picture's width
_textures: list[imgui.ImTextureData] = []  # ImGui keeps bare pointers to them


def coloured(channel: str, image: NDArray[Any], width: float) -> Pixels:
    """`image` is ``[..., row, column]`` of that channel's values; `width` is the road's."""
    if channel == "rgb":
        return image
    if channel == "depth":
        ends = np.log([NEAREST * width, FURTHEST * width]).tolist()
        colours = ramp(DEPTHS, np.log(np.clip(image, NEAREST * width, FURTHEST * width)), *ends)
        missed = np.isinf(image)
    elif channel == "normals":
        colours, missed = 0.5 + 0.5 * image, ~image.any(-1)
    elif channel == "classes":
        colours, missed = class_colours(image), image == sim.BACKGROUND
    elif channel in ("segmentation", "instances"):
        mixed = (image ^ (image >> 19)) * 0.618034 + 0.58  # neighbours get hues far apart
        colours, missed = _wheel(mixed % 1, 0.65) * 0.9, image == sim.BACKGROUND
    else:
        right, down = np.moveaxis(image, -1, 0)
        strength = np.minimum(np.hypot(right, down) / (_FULL_FLOW * image.shape[-2]), 1) ** 0.5
        colours = _wheel(np.arctan2(down, right) / (2 * np.pi), 1.0) * strength[..., None]
        missed = strength == 0
    return np.asarray(255 * np.where(missed[..., None], palette.TILE, colours) + 0.5, np.uint8)


def class_colours(numbers: NDArray[Any]) -> NDArray[Any]:
    """Those of a course's classes are fixed, and any further ones get hues far apart."""
    known = floats(palette.CLASSES)
    further = 0.9 * _wheel(numbers * 0.618034 % 1, 0.55)
    is_known = (numbers < len(known))[..., None]
    return floats(np.where(is_known, known[numbers % len(known)], further))


def _wheel(hue: NDArray[Any], saturation: float) -> NDArray[Any]:
    pure = np.clip(np.abs((6 * hue[..., None] + floats([0, 4, 2])) % 6 - 3) - 1, 0, 1)
    return np.asarray(1 + saturation * (pure - 1))


class Pictures:
    """Pictures of one size, ``[number, row, column, 3]``, in one texture. Use it inside a frame."""

    def __init__(self) -> None:
        self.pixels: Pixels = np.empty((0, 1, 1, 3), np.uint8)
        self._texture: imgui.ImTextureData | None = None
        self._columns = 1

    def __len__(self) -> int:
        return len(self.pixels)

    @property
    def aspect(self) -> float:
        """Width over height."""
        return float(self.pixels.shape[2] / self.pixels.shape[1])

    def show(self, pixels: Pixels) -> None:
        self.pixels, (count, height, width, _) = pixels, pixels.shape
        self._columns = columns = int(np.ceil(count**0.5))
        texture = self._room_for(columns * width, -(-count // columns) * height)
        sheet = texture.get_pixels_array().reshape(texture.height, texture.width, 4)
        sheet[..., 3] = 255
        for number, picture in enumerate(pixels):
            y, x = number // columns * height, number % columns * width
            sheet[y : y + height, x : x + width, :3] = picture
        if texture.status == imgui.ImTextureStatus.ok:
            whole = texture.update_rect
            whole.x, whole.y, whole.w, whole.h = 0, 0, texture.width, texture.height
            texture.updates.clear()
            texture.updates.push_back(whole)
            texture.set_status(imgui.ImTextureStatus.want_updates)

    def draw(self, canvas: imgui.ImDrawList, number: int, place: Rect) -> None:
        if (texture := self._texture) is not None:
            size = np.array(self.pixels.shape[2:0:-1])
            corner = size * (number % self._columns, number // self._columns)
            # From the centres of the outermost pixels, or the neighbours would bleed in.
            ends = np.array([corner + 0.5, corner + size - 0.5]) / (texture.width, texture.height)
            far = place.x + place.width, place.y + place.height
            canvas.add_image(texture.get_tex_ref(), (place.x, place.y), far, *ends.tolist())

    def _room_for(self, width: int, height: int) -> imgui.ImTextureData:
        """Textures are never freed, so they only grow, and by doubling."""
        texture = self._texture
        if texture is None or texture.width < width or texture.height < height:
            if texture is not None:
                width, height = max(width, texture.width), max(height, texture.height)
            texture = self._texture = imgui.ImTextureData()
            sides = (1 << (side - 1).bit_length() for side in (width, height))
            texture.create(imgui.ImTextureFormat.rgba32, *sides)
            imgui.internal.register_user_texture(texture)
            _textures.append(texture)
        return texture


def fitted(count: int, width: float, height: float, aspect: float) -> tuple[int, float]:
    """The columns with which `count` tiles come out largest, and a tile's width."""
    widths = [min(width / n, aspect * height / math.ceil(count / n)) for n in range(1, count + 1)]
    return int(np.argmax(widths)) + 1, max(widths)


def caption(canvas: imgui.ImDrawList, place: Rect, words: str, *, chosen: bool = False) -> None:
    x, y, colour = place.x, place.y, packed(palette.SELECTED if chosen else palette.TEXT)
    with font(0.8):
        size = imgui.calc_text_size(words)
        canvas.add_rect_filled((x, y), (x + size.x + em(0.6), y + size.y), packed(palette.BAR))
        canvas.add_text((round(x + em(0.3)), y), colour, words)
    if chosen:
        canvas.add_rect((x, y), (x + place.width, y + place.height), colour, thickness=em(0.15))
