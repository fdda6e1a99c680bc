"""ImPlot in the app's style."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from imgui_bundle import imgui, implot
from numpy.typing import ArrayLike

from workbench import palette
from workbench.palette import Colour
from workbench.theme import em, font, rgba


@contextmanager
def plot(
    name: str, x_label: str, y_label: str, share: float = 1.0, least_ems: float = 7
) -> Iterator[bool]:
    """A plot on `share` of the height that is left. Yields whether it can be seen."""
    height = min(max(share * imgui.get_content_region_avail().y - em(0.3), em(least_ems)), em(15))
    with font(0.82):
        flags = implot.Flags_.canvas_only | implot.Flags_.no_inputs | implot.Flags_.no_frame
        drawn = implot.begin_plot(f"##{name}", (-1, height), flags)
        try:
            if drawn:
                plain = implot.AxisFlags_.no_tick_marks | implot.AxisFlags_.auto_fit
                implot.setup_axes(x_label, y_label, plain | implot.AxisFlags_.no_grid_lines, plain)
            yield drawn
        finally:
            if drawn:
                implot.end_plot()


def fix_axes(x: tuple[float, float], y: tuple[float, float], *, has_ticks: bool) -> None:
    """Call first in a plot. Without `has_ticks`, it shares its x axis with the plot below."""
    implot.setup_axes_limits(*x, *y, implot.Cond_.always)
    ticks = round_ticks(y, 4)
    implot.setup_axis_ticks(implot.ImAxis_.y1, ticks, [f"{tick:zg}" for tick in ticks])
    if not has_ticks:
        implot.setup_axis(implot.ImAxis_.x1, None, implot.AxisFlags_.no_decorations)


def round_ticks(ends: tuple[float, float], most: float) -> list[float]:
    """Two or more round values. ImPlot's own run into each other on a small plot."""
    least = (ends[1] - ends[0]) / most
    decade = 10.0 ** math.floor(math.log10(least))
    found: list[float] = []
    for step in (digit * decade for digit in (1, 2, 5, 10)):
        ticks = [k * step for k in range(math.ceil(ends[0] / step), math.floor(ends[1] / step) + 1)]
        found = ticks if len(ticks) > 1 else found
        if step >= least:
            break
    return found


def bars(x: ArrayLike, heights: ArrayLike, width: float) -> None:
    spec = implot.Spec(fill_color=rgba(palette.ACCENT_MID), line_color=rgba(palette.ACCENT_MID))
    implot.plot_bars("bars", np.array(x, float), np.array(heights, float), width, spec)


def line(x: ArrayLike, y: ArrayLike, colour: Colour = palette.ACCENT, ems: float = 0.15) -> None:
    spec = implot.Spec(line_color=rgba(colour), line_weight=em(ems))
    implot.plot_line("line", np.array(x, float), np.array(y, float), spec)


def rule(x: float, colour: Colour) -> None:
    """A vertical line."""
    spec = implot.Spec(line_color=rgba(colour), line_weight=em(0.15))
    implot.plot_inf_lines("rule", np.array([x]), spec)
