"""The legend of the overlays, in the view's lower left corner."""

import itertools

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.panels.widgets import elided
from workbench.theme import em, font, packed
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_LINE_EMS = 1.5


class Keys(Layer):
    """Listed after the layers whose `painter.keys` it draws."""

    def annotate(self, showing: Showing, painter: Painter) -> None:
        view = painter.camera.viewport
        with font(0.85):
            painter.camera.covered = em(_LINE_EMS) * len(painter.keys)
            for row, key in enumerate(reversed(painter.keys)):
                y = round(view.y + view.height - em(_LINE_EMS * (row + 0.5)))
                painter.canvas.channels_split(2)
                painter.canvas.channels_set_current(1)
                right, half = _draw(painter, key, view.x + em(), y), em(_LINE_EMS / 2) + 0.5
                painter.canvas.channels_set_current(0)
                corners = (view.x, y - half), (right, y + half)
                painter.canvas.add_rect_filled(*corners, packed(palette.SKY))
                painter.canvas.channels_merge()


def _draw(painter: Painter, key: Key, x: float, y: float) -> float:
    """Returns where the line ends."""
    canvas, view, half = painter.canvas, painter.camera.viewport, em(0.33)

    def write(words: str, colour: palette.Colour = palette.MUTED, gap: float = 0.5) -> float:
        words = elided(words, view.x + view.width - x - em(0.5))
        painter.write(x, y - em(0.5), words, colour)
        return x + imgui.calc_text_size(words).x + em(gap)

    x = max(write(key.title, palette.TEXT), x + em(6))
    if key.scale is not None:
        x = write(key.scale.low)
        stops = np.linspace(x, x + em(6), len(key.scale.colours)).round().tolist()
        for (x0, a), (x1, b) in itertools.pairwise(
            zip(stops, map(packed, key.scale.colours), strict=True)
        ):
            canvas.add_rect_filled_multi_color((x0, y - half), (x1, y + half), a, b, b, a)
        x = stops[-1] + em(0.5)
        x = write(key.scale.high, gap=1)
    for colour, words in key.swatches:
        canvas.add_rect_filled((x, y - half), (x + 2 * half, y + half), packed(colour), 2)
        x += em()
        x = write(words, gap=0.9)
    if key.remark:
        x = write(key.remark, palette.CHANGED if key.is_warning else palette.MUTED)
    return x
