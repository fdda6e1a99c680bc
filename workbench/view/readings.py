"""Each cell's value of the metric that sorts or colours the grid, and the key to the colours."""

import numpy as np
from imgui_bundle import imgui

from track_gen.metrics import METRICS
from workbench import palette
from workbench.model.batches.batch import ends
from workbench.theme import em, font, packed
from workbench.view.layer import Layer, Showing
from workbench.view.legend import STRIP_EMS
from workbench.view.painter import Painter
from workbench.view.tiles import TEXT_EDGE


class Readings(Layer):
    def annotate(self, showing: Showing, painter: Painter) -> None:
        batch, grid, lens = showing.batch, showing.grid, showing.grid.lens
        metric = lens.colour_by or lens.sort_by
        if metric is not None and metric in batch.metrics.values:
            envs = painter.cells_in_view(grid, at_least=5)
            corners = grid.centres[envs] + grid.pitch * np.array([TEXT_EDGE, TEXT_EDGE, 0])
            with font(0.8):
                for env, corner in zip(envs, painter.camera.project(corners), strict=True):
                    value = f"{batch.metrics[metric][env]:.4g}".replace("nan", "none")
                    painter.text(corner - (em(0.2), -em(0.05)), value, palette.TEXT, (1, 0))
        with font(0.85):
            _keys(showing, painter)


def _keys(showing: Showing, painter: Painter) -> None:
    """Left to right, after the scale bar."""
    view, lens = painter.camera.viewport, showing.grid.lens
    x, y = view.x + em(20), view.y + view.height + em(STRIP_EMS / 2 / 0.85)

    def write(words: str, colour: palette.Colour = palette.MUTED) -> float:
        painter.text((x, y), words, colour, (0, 0.5))
        return x + imgui.calc_text_size(words).x + em(0.6)

    if lens.partner(showing.batch) is not None:
        x = write("A: left" if lens.side_by_side else "A: ghosts", palette.PINNED)
        x = write("B: right" if lens.side_by_side else "B: solid", palette.ACCENT) + em()
    if span := lens.colour_range(showing.batch):
        low, high = ends(*span)
        x = write(f"{METRICS[str(lens.colour_by)].axis_label}  {low}")
        stops = np.linspace(x, x + em(7), len(palette.METRIC)).round().tolist()
        colours = [packed(colour) for colour in palette.METRIC]
        for x0, x1, a, b in zip(stops, stops[1:], colours, colours[1:], strict=False):
            low_corner, high_corner = (x0, y - em(0.3)), (x1, y + em(0.3))
            painter.canvas.add_rect_filled_multi_color(low_corner, high_corner, a, b, b, a)
        x = stops[-1] + em(0.6)
        write(high)
    elif lens.standing is not None:
        finished, disputed, failed = palette.OUTCOMES
        entries = [(finished, "Finished"), (failed, "Failed")]
        if lens.standing.policies > 1:
            entries = [(finished, "Both finish"), (disputed, "One fails"), (failed, "Both fail")]
        for colour, words in entries:
            painter.line([(x, y), (x + em(1.1), y)], colour, 0.25)
            x += em(1.5)
            x = write(words) + em(0.6)
        if x + em(18) < view.x + view.width:
            write("+% is the lap time over the racing line's")
