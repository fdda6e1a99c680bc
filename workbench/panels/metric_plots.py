"""Plots of a batch's metrics, on which a drag brushes a range. A is drawn with B."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from imgui_bundle import imgui, implot
from numpy.typing import NDArray

from track_gen.metrics import METRICS
from workbench import palette
from workbench.kit import widgets
from workbench.kit.plots import round_ticks
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.viewing.camera import Rect
from workbench.model.words import number
from workbench.panels import reference
from workbench.theme import em, font, packed, rgba

Ends = tuple[float, float]
_MOST_DOTS = 1024


@dataclass
class Chart:
    """A plot's limits, and where on screen they lie."""

    x: Ends
    y: Ends
    area: Rect

    def pixel(self, x: float, y: float) -> tuple[float, float]:
        across = min(max((x - self.x[0]) / (self.x[1] - self.x[0]), 0), 1)
        up = min(max((y - self.y[0]) / (self.y[1] - self.y[0]), 0), 1)
        return self.area.x + across * self.area.width, self.area.y + (1 - up) * self.area.height

    def value(self, at: imgui.ImVec2) -> tuple[float, float]:
        across = min(max((at.x - self.area.x) / self.area.width, 0), 1)
        down = min(max((at.y - self.area.y) / self.area.height, 0), 1)
        (left, right), (bottom, top) = self.x, self.y
        return left + across * (right - left), top - down * (top - bottom)


@contextmanager
def chart(
    name: str, x: Ends, y: Ends, *, y_label: str = "", x_label: str = "", bare: str = ""
) -> Iterator[Chart | None]:
    """Fills the room that is left; axes named in `bare` have no numbers.

    Afterwards its data area is ImGui's last item, so that the mouse can be asked about.
    """
    room, made = imgui.get_content_region_avail(), None
    with font(0.82):
        flags = implot.Flags_.canvas_only | implot.Flags_.no_inputs | implot.Flags_.no_frame
        if implot.begin_plot(f"##{name}", (max(room.x, em(6)), max(room.y, em(6))), flags):
            for axis, letter, label in (
                (implot.ImAxis_.x1, "x", x_label),
                (implot.ImAxis_.y1, "y", y_label),
            ):
                plain = implot.AxisFlags_.no_tick_marks | implot.AxisFlags_.no_grid_lines
                style = implot.AxisFlags_.no_decorations if letter in bare else plain
                implot.setup_axis(axis, label or None, style)
            implot.setup_axes_limits(*x, *y, implot.Cond_.always)
            for axis, ends, most in (
                (implot.ImAxis_.x1, x, room.x / em(3.5)),
                (implot.ImAxis_.y1, y, room.y / em(2.5)),
            ):
                if axis == implot.ImAxis_.x1:  # a label at the very edge would be cut off
                    inset = (x[1] - x[0]) * em(1.1) / max(room.x, em(6))
                    ends = x[0] + inset, x[1] - inset
                ticks = round_ticks(ends, max(most, 3))
                implot.setup_axis_ticks(axis, ticks, [f"{tick:.6g}" for tick in ticks])
            corner, size = implot.get_plot_pos(), implot.get_plot_size()
            made = Chart(x, y, Rect(corner.x, corner.y, max(size.x, 1), max(size.y, 1)))
        try:
            yield made
        finally:
            if made:
                implot.end_plot()
    if made:
        imgui.set_cursor_screen_pos(made.area[:2])
        imgui.invisible_button(f"{name}/area", made.area[2:])
        widgets.mark(name)


def padded(low: float, high: float) -> Ends:
    room = max(0.05 * (high - low), 0.01 * abs(high)) or 0.5
    return low - room, high + room


def _edges(
    metric: str, values: list[NDArray[np.float64]], marked: NDArray[np.float64]
) -> NDArray[np.float64]:
    pooled = np.concatenate([*values, marked])
    low, high = (pooled.min(), pooled.max()) if len(pooled) else (0.0, 1.0)
    bins = int(np.clip(2 * math.sqrt(len(pooled) / len(values)), 8, 32))
    if METRICS[metric].whole:
        step = math.ceil((high - low + 1) / bins)
        return np.arange(low - 0.5, high + step, step, dtype=np.float64)
    return np.linspace(*padded(low, high), bins + 1)


def _batches(bench: Bench, *metrics: str) -> tuple[Batch, Batch | None]:
    assert bench.batch is not None
    a = bench.lens.partner(bench.batch)
    if a is bench.lens.repeated:  # files are marked one by one
        a = None
    return bench.batch, a if a and set(metrics) <= a.metrics.values.keys() else None


def histogram(bench: Bench, name: str, metric: str) -> None:
    b, a = _batches(bench, metric)
    values = [batch.metrics.of_valid(metric) for batch in (b, a) if batch]
    edges = _edges(metric, values, reference.values(bench, metric))
    counts = [np.histogram(part, edges)[0].astype(float) for part in values]
    top, brushed = 1.12 * max(np.max(counts), 1), bench.lens.brushed(b)
    label = f"{METRICS[metric].axis_label}, mean {number(b.metrics.mean(metric))}"
    with chart(name, (edges[0], edges[-1]), (0, top), x_label=label, bare="y") as made:
        if made is None:
            return
        layers = [(counts[0], palette.ACCENT_MID if brushed is None else palette.LINE)]
        if brushed is not None:
            inside = np.histogram(b.metrics[metric][brushed], edges)[0]
            layers.append((inside.astype(float), palette.ACCENT))
        for heights, colour in layers:
            spec = implot.Spec(fill_color=rgba(colour), line_color=rgba(colour, 0))
            middles, width = (edges[:-1] + edges[1:]) / 2, 0.88 * (edges[1] - edges[0])
            implot.plot_bars(f"##{colour}", middles, heights, width, spec)
        if a is not None:
            spec = implot.Spec(line_color=rgba(palette.PINNED), line_weight=em(0.16))
            steps = np.concatenate([[0], np.repeat(counts[1], 2), [0]])
            implot.plot_line("##A", np.repeat(edges, 2), steps, spec)
        reference.in_histogram(bench, metric, edges, top)
        if bench.selected is not None:
            spec = implot.Spec(line_color=rgba(palette.SELECTED), line_weight=em(0.12))
            implot.plot_inf_lines("##selected", b.metrics[metric][[bench.selected]], spec)
    if _brush(bench, made, metric):
        bench.look(brushes=bench.lens.brushing(metric, None).brushes)


def scatter(bench: Bench, name: str, x: str, y: str) -> None:
    b, a = _batches(bench, x, y)
    x_ends, y_ends = (_limits(metric, b, a, reference.files_with(bench, x, y)) for metric in (x, y))
    brushed, some = bench.lens.brushed(b), np.arange(len(b)) < _MOST_DOTS
    layers = [(a, a.valid & some, palette.PINNED, 0.17)] if a else []
    layers.append((b, b.valid & some, palette.ACCENT if brushed is None else palette.LINE, 0.2))
    if brushed is not None:
        layers.append((b, brushed & some, palette.ACCENT, 0.2))
    layers.append((b, np.arange(len(b)) == bench.selected, palette.SELECTED, 0.3))
    with chart(
        name, x_ends, y_ends, x_label=METRICS[x].axis_label, y_label=METRICS[y].axis_label
    ) as made:
        if made is None:
            return
        for index, (batch, shown, colour, size) in enumerate(layers):
            spec = implot.Spec(marker=implot.Marker_.circle, marker_size=em(size))
            spec.marker_fill_color, spec.marker_line_color = rgba(colour), rgba(colour, 0)
            implot.plot_scatter(
                f"##{index}", batch.metrics[x][shown], batch.metrics[y][shown], spec
            )
        reference.in_scatter(bench, x, y)
    if _brush(bench, made, x, y):
        at_x, at_y = made.value(imgui.get_mouse_pos())
        away = np.hypot(
            (b.metrics[x] - at_x) * made.area.width / (x_ends[1] - x_ends[0]),
            (b.metrics[y] - at_y) * made.area.height / (y_ends[1] - y_ends[0]),
        )
        away = np.where(b.valid & some & np.isfinite(away), away, np.inf)
        if away.min() < em(0.6):
            bench.select(int(away.argmin()))
        else:
            bench.look(brushes=bench.lens.brushing(x, None).brushing(y, None).brushes)


def _limits(metric: str, *batches: Batch | None) -> Ends:
    values = np.concatenate([batch.metrics.of_valid(metric) for batch in batches if batch])
    return padded(values.min(), values.max()) if len(values) else (0.0, 1.0)


def _brush(bench: Bench, made: Chart, x: str, y: str | None = None) -> bool:
    """Follows a drag on the last item, and shades the brush. True after a click without one."""
    io, lens = imgui.get_io(), bench.lens
    dragged = io.mouse_drag_max_distance_sqr[0] > io.mouse_drag_threshold**2
    if imgui.is_item_active() and dragged:
        now = imgui.get_mouse_pos()
        start, end = made.value(now - imgui.get_mouse_drag_delta(0, 0.0)), made.value(now)
        if y is not None:
            lens = lens.brushing(y, (start[1], end[1]))
        if (brushes := lens.brushing(x, (start[0], end[0])).brushes) != bench.lens.brushes:
            bench.look(brushes=brushes)
    brushes = bench.lens.brushes
    if x in brushes or y in brushes:
        (left, right), (bottom, top) = brushes.get(x, made.x), brushes.get(y or "", made.y)
        low, high, canvas = (
            made.pixel(left, top),
            made.pixel(right, bottom),
            imgui.get_window_draw_list(),
        )
        canvas.add_rect_filled(low, high, packed(palette.TEXT, 0.08))
        canvas.add_rect(low, high, packed(palette.TEXT, 0.5))
    return bool(imgui.is_item_deactivated() and not dragged)
