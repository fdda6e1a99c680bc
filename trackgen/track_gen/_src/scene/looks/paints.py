"""Which of a look's colours go on each print, and the textures that come of that."""

import functools
from typing import Any

import numpy as np

from track_gen._src.scene.looks import prints
from track_gen._src.scene.looks.look import Look
from track_gen._src.scene.models.textures import Texture, to_linear, to_srgb

_MARGIN = 8  # texels above and below each print of a texture, which keep its mip maps apart
_OWN_COLORS = {
    prints.HAZARD: "obstacle_color",
    prints.FLAG: "right_cone_color",
    prints.LEFT_CONE: "left_cone_color",
    prints.RIGHT_CONE: "right_cone_color",
    prints.START_CONE: "start_color",
    prints.GATE_BACK: "gate_back_color",
}


def knobs_of(number: int, at_start: bool = False) -> tuple[str, str, str, str]:
    """The knobs of a print's three paints, and of its grain."""
    if number <= prints.START:
        return "road_color", "line_color", "kerb_color", "road_grain"
    if number == prints.BARRIER:
        return "barrier_color", "barrier_stripe_color", "barrier_color", "barrier_grain"
    if prints.is_tiled(number):
        color = "grass_color" if number == prints.GRASS else "floor_color"
        return color, color, color, "ground_grain"
    first = _OWN_COLORS.get(number, "start_color" if at_start else "gate_color")
    return first, "print_color", first, "prop_grain"


def painted(look: Look, numbers: Any, uv: Any, at_start: bool) -> tuple[Texture, Any]:
    """One texture of the prints in `numbers`, and `uv`, which is within each, as places in it."""
    used, place = np.unique(numbers, return_inverse=True)
    coats = tuple(
        (int(number), *(getattr(look, name) for name in knobs_of(number, at_start)))
        for number in used
    )
    texture = _texture(coats)
    if len(used) == 1:
        return texture, uv
    height = len(prints.print_of(used[0]))
    rows = place * (height + 2 * _MARGIN) + _MARGIN + height * uv[:, 1].clip(0, 1)
    return texture, np.c_[uv[:, 0], rows / len(texture.pixels)]


@functools.lru_cache(32)
def _texture(coats: tuple[tuple[Any, ...], ...]) -> Texture:
    margin = (_MARGIN * (len(coats) > 1),) * 2
    pixels = np.vstack([np.pad(_coat(*coat), (margin, (0, 0), (0, 0)), "edge") for coat in coats])
    texture = Texture(pixels, ("repeat", "repeat" if prints.is_tiled(coats[0][0]) else "clamp"))
    texture.pixels.flags.writeable = False  # every course shares it
    return texture


@functools.lru_cache(64)
def _coat(number: int, first: Any, second: Any, third: Any, contrast: float) -> Any:
    shares = prints.print_of(number) / np.float32(255)
    paints = to_linear([first, second, third])
    color = paints[0] + shares[..., :2] @ (paints[1:] - paints[0])
    color *= (1 - prints.INK * shares[..., 2:3]) * (1 + contrast * (2 * shares[..., 3:] - 1))
    return (255 * to_srgb(color) + 0.5).astype(np.uint8)
