"""A sweep as pictures. Each returns the row that was just clicked, if any."""

import math

import numpy as np
from imgui_bundle import imgui, implot

from track_gen.metrics import METRICS
from track_gen.tuning import Axis, Row
from workbench import palette
from workbench.kit import widgets
from workbench.model.document.bench import Bench
from workbench.model.knobs.editing import as_text
from workbench.model.knobs.labels import in_labels
from workbench.model.study.sweeping import SEEDS, Swept, Thumbnail
from workbench.model.viewing.camera import Rect
from workbench.model.words import number
from workbench.panels.metric_plots import chart, padded
from workbench.theme import em, font, packed, rgba
from workbench.view.shading import ramp

_POOR_YIELD = 0.9


def strip(bench: Bench, swept: Swept, metric: str) -> Row | None:
    """One seed at each value, over the metric's mean and standard deviation."""
    (axis,), rows = swept.axes, swept.rows
    room, top = imgui.get_content_region_avail(), imgui.get_cursor_screen_pos().y
    side = max(min((room.x - em(4)) / len(rows), 0.45 * room.y), em(2))
    imgui.dummy((1, side + em(0.7)))
    means = np.array([row.metrics[metric] for row in rows])
    spread = np.nan_to_num([row.spread.get(metric, 0.0) for row in rows])
    x, known = np.arange(len(rows), dtype=float), np.isfinite(means)
    low, high = (means - spread)[known], (means + spread)[known]
    limits = padded(low.min(), high.max()) if known.any() else (0.0, 1.0)
    y_label = METRICS[metric].axis_label
    with chart("sweep/curve", (-0.5, len(rows) - 0.5), limits, y_label=y_label, bare="x") as made:
        if made is None:
            return None
        band = implot.Spec(fill_color=rgba(palette.ACCENT_MID), fill_alpha=0.25)
        implot.plot_shaded("##spread", x[known], low, high, band)
        line = implot.Spec(line_color=rgba(palette.ACCENT), line_weight=em(0.15))
        line.marker, line.marker_size = implot.Marker_.circle, em(0.22)
        implot.plot_line("##mean", x, means, line)

    canvas, clicked = imgui.get_window_draw_list(), None
    width, bottom = made.area.width / len(rows), made.area.y + made.area.height
    largest = max((each.size for each in swept.thumbnails if each), default=1.0)
    present = _present(bench, axis)
    for index, (row, thumbnail) in enumerate(zip(rows, swept.thumbnails, strict=True)):
        left = made.area.x + index * width
        if _cell(bench, f"sweep/{index}", (left, top), (left + width, bottom), row, metric):
            clicked = row
        if thumbnail is not None:
            zoom = 0.92 * min(side, width) / (largest or 1)
            _draw_thumbnail(thumbnail, (left + width / 2, top + side / 2), zoom)
        with font(0.82):
            colour = palette.SELECTED if index == present else palette.TEXT
            label = widgets.elided(as_text(row.values[axis.name]), width)
            _centred((left + width / 2, top + side + em(0.5)), label, colour)
            if row.metrics["yield"] < _POOR_YIELD:
                words = widgets.elided(f"{row.metrics['yield']:.0%} valid", width)
                _centred((left + width / 2, bottom - em(0.6)), words, palette.BAD)
        if index == present:
            canvas.add_rect(
                (left, top), (left + width, bottom), packed(palette.SELECTED, 0.6), em(0.2)
            )
    return clicked


def heat_map(bench: Bench, swept: Swept, metric: str) -> Row | None:
    """The first knob runs across and the second upward."""
    across, up = swept.axes
    across_label, up_label = (bench.outline.label(axis.name) for axis in swept.axes)
    means = np.array([row.metrics[metric] for row in swept.rows])
    low, high = np.fmin.reduce(means), np.fmax.reduce(means)
    colours = ramp((means - low) / (high - low or 1)).tolist()
    corner, room = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
    canvas, clicked = imgui.get_window_draw_list(), None
    with font(0.82):
        margin = max(imgui.calc_text_size(words).x for words in (up_label, across_label)) + em()
        width = max((room.x - margin) / len(across.values), em(2))
        height = max((room.y - em(2.4)) / len(up.values), em(1.05))
        left, bottom = corner.x + margin, corner.y + em(1.1) + height * len(up.values)
        canvas.add_text(corner, packed(palette.MUTED), up_label)
        canvas.add_text(
            (left, corner.y),
            packed(palette.MUTED),
            f"{METRICS[metric].axis_label}; red numbers have under {_POOR_YIELD:.0%} valid",
        )
        canvas.add_text((corner.x, bottom + em(0.15)), packed(palette.MUTED), across_label)
        for i, value in enumerate(across.values):
            _centred((left + (i + 0.5) * width, bottom + em(0.7)), as_text(value), palette.TEXT)
        for j, value in enumerate(up.values):
            x = left - em(0.5) - imgui.calc_text_size(as_text(value)).x / 2
            _centred((x, bottom - (j + 0.5) * height), as_text(value), palette.TEXT)
        present = _present(bench, across), _present(bench, up)
        for index, (row, colour) in enumerate(zip(swept.rows, colours, strict=True)):
            i, j = divmod(index, len(up.values))
            a = round(left + i * width), round(bottom - (j + 1) * height)
            b = round(left + (i + 1) * width) - 1, round(bottom - j * height) - 1
            ink = palette.SKY if sum(colour) > 1.5 else palette.PAINT
            if not row.metrics["yield"] >= _POOR_YIELD and metric != "yield":
                colour, ink = palette.TILE_INVALID, palette.BAD
            canvas.add_rect_filled(
                a, b, packed(palette.FIELD if math.isnan(means[index]) else colour)
            )
            _centred(((a[0] + b[0]) / 2, (a[1] + b[1]) / 2), number(means[index]), ink)
            if (i, j) == present:
                canvas.add_rect(a, b, packed(palette.PAINT), thickness=2)
            if _cell(bench, f"sweep/{index}", a, b, row, metric):
                clicked = row
    return clicked


def _present(bench: Bench, axis: Axis) -> int | None:
    """Where the knob stands, if that is one of the values."""
    if axis.name in bench.outline.declared and (value := bench.value(axis.name)) in axis.values:
        return axis.values.index(value)
    return None


def _cell(
    bench: Bench,
    name: str,
    low: tuple[float, float],
    high: tuple[float, float],
    row: Row,
    metric: str,
) -> bool:
    widgets.places[name] = Rect(*low, high[0] - low[0], high[1] - low[1])
    over = imgui.is_window_hovered(imgui.HoveredFlags_.allow_when_blocked_by_active_item)
    if not (over and imgui.is_mouse_hovering_rect(low, high)):
        return False
    imgui.get_window_draw_list().add_rect_filled(low, high, packed(palette.TEXT, 0.08))
    values = ", ".join(
        f"{bench.outline.label(knob)} {as_text(value)}" for knob, value in row.values.items()
    )
    with widgets.tooltip_box():
        widgets.text(values if row.problem else f"Click for {values}")
        valid = f"{row.metrics['yield']:.0%} of {SEEDS} valid"
        result = f"{METRICS[metric].label} {number(row.metrics[metric])}, with {valid}"
        widgets.text(in_labels(row.problem or result), palette.MUTED, wrap=bool(row.problem))
    return bool(imgui.is_mouse_clicked(0))


def _centred(at: tuple[float, float], words: str, colour: palette.Colour) -> None:
    size = imgui.calc_text_size(words)
    corner = round(at[0] - size.x / 2), round(at[1] - size.y / 2)
    imgui.get_window_draw_list().add_text(corner, packed(colour), words)


def _draw_thumbnail(thumbnail: Thumbnail, middle: tuple[float, float], zoom: float) -> None:
    canvas, scale = imgui.get_window_draw_list(), np.array([zoom, -zoom])
    colour = packed(palette.ACCENT_MID if thumbnail.valid else palette.BAD)
    line = thumbnail.line[:: 1 + len(thumbnail.line) // 200] * scale + middle
    thickness = max(thumbnail.width * zoom, 1.2)
    flags = imgui.ImDrawFlags_.closed if thumbnail.closed else 0
    canvas.add_polyline(line.tolist(), colour, flags=flags, thickness=thickness)
    for left, right in (thumbnail.bars * scale + middle).tolist():
        canvas.add_line(left, right, packed(palette.CONTOUR if thumbnail.valid else palette.BAD), 2)
