"""The scale bar, and the key to height colours."""

import numpy as np

from workbench import palette
from workbench.model.batches.batch import ends
from workbench.model.words import metres
from workbench.theme import em, font, packed
from workbench.view.detail import Detail, round_length
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter
from workbench.view.tiles import grid_step

STRIP_EMS = 1.9  # its height, along the bottom of the viewport


class Legend(Layer):
    def annotate(self, showing: Showing, painter: Painter) -> None:
        view, scale = painter.camera.viewport, painter.camera.pixels_per_unit
        left, y = view.x + em(), view.y + view.height + em(STRIP_EMS / 2)
        right, bottom = view.x + view.width, y + em(STRIP_EMS / 2) + 1
        painter.canvas.add_rect_filled(
            (view.x, view.y + view.height), (right, bottom), packed(palette.SKY)
        )
        length = round_length(em(8) / scale)
        end, tick = left + length * scale, em(0.2)
        bar = [(left, y - tick), (left, y + tick), (end, y + tick), (end, y - tick)]
        painter.line(np.round(bar) + 0.5, palette.MUTED, 0.07)
        with font(0.85):
            step = grid_step(showing.grid, Detail.seen_by(painter.camera))
            words = metres(length) + (f"   ·   grid {metres(step)}" if step else "")
            painter.text((end + em(0.5), y), words, palette.MUTED, (0, 0.5))
            is_tinted = showing.grid.lens.colour_by or showing.grid.lens.standing
            if not (showing.grid.is_level or showing.batch.is_gates or is_tinted):
                _height_key(painter, right - em(5), y, *ends(*showing.grid.heights))


def _height_key(painter: Painter, right: float, y: float, low: str, high: str) -> None:
    stops = np.linspace(right - em(7), right, len(palette.HEIGHTS)).round()
    colours = [packed(colour) for colour in palette.HEIGHTS]
    for x0, x1, a, b in zip(stops, stops[1:], colours, colours[1:], strict=False):
        painter.canvas.add_rect_filled_multi_color((x0, y - em(0.3)), (x1, y + em(0.3)), a, b, b, a)
    painter.text((stops[0] - em(0.5), y), f"Height  {low}", palette.MUTED, (1, 0.5))
    painter.text((right + em(0.5), y), f"{high} m", palette.MUTED, (0, 0.5))
