"""A body's figures: as plots against time that seek when dragged, and as readings."""

from collections.abc import Collection

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.kit import widgets
from workbench.model.arrays import Floats
from workbench.model.driving.telemetry import Telemetry, Trace, in_words
from workbench.model.driving.timeline import Body, Timeline
from workbench.model.viewing.camera import Rect
from workbench.model.words import number
from workbench.palette import Colour
from workbench.theme import em, font, packed

_INKS = palette.ACCENT, palette.OBSTACLE, palette.GOOD
_UNSAID = {"env", "colliding", "segment", "done", "agent", "hit", "hit_by", "racing", "finished"}
_UNSAID |= {"race_progress", "race_time"}  # the standings tell them
_LEAST_LANE, _CAPTION, _SCALE = 2.3, 11.5, 3.0  # ems


def reading(value: float, unit: str) -> str:
    if np.isnan(value):
        return number(value)
    value = round(value, 2 if unit.startswith("°") else 4) + 0.0  # the rest is noise
    return number(value) + (unit if unit.startswith("°") else f" {unit}".rstrip())


def readings(body: Body, but: Collection[str] = ()) -> list[tuple[str, str]]:
    """Its plain numbers at this step, the user's own included."""
    rows = []
    for channel in body.group.channels:
        if channel not in _UNSAID and channel not in but and np.ndim(body[channel]) == 0:
            title, unit, factor = in_words(channel)
            rows.append((title, reading(round(factor * float(body[channel]), 6) + 0, unit)))
    return rows


def plots(timeline: Timeline, telemetry: Telemetry) -> None:
    """One lane for each trace, on the room that is left."""
    telemetry.catch_up()
    corner, room = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
    count, (first, last) = len(telemetry.traces), timeline.span
    lane = max(room.y // count, round(em(_LEAST_LANE)))
    left, width = corner.x + em(_CAPTION), max(room.x - em(_CAPTION + _SCALE), em(2))
    imgui.set_cursor_screen_pos((left, corner.y))
    imgui.invisible_button("plots", (width, count * lane))
    widgets.mark("timeline/plots")
    if imgui.is_item_active():
        timeline.seek(first + (last - first) * (imgui.get_mouse_pos().x - left) / width)
    canvas, group = imgui.get_window_draw_list(), telemetry.group
    xs, step = (
        left + (group.time - first) * width / (last - first or 1),
        group.step_at(timeline.time),
    )
    for index, (trace, ink) in enumerate(zip(telemetry.traces, _INKS, strict=True)):
        place = Rect(left, corner.y + index * lane, width, lane - 3)
        _caption(trace, step, corner.x, place, ink)
        _curve(trace, xs, place, ink, is_clearance=index == count - 1)
    x = round(left + (timeline.time - first) * width / (last - first or 1))
    canvas.add_rect_filled(
        (x - 1, corner.y), (x + 1, corner.y + count * lane - 3), packed(palette.TEXT)
    )


def _caption(trace: Trace, step: int, x: float, lane: Rect, ink: Colour) -> None:
    canvas, y = imgui.get_window_draw_list(), round(lane.centre[1] - em(1 if trace.source else 0.5))
    words = reading(
        round(trace.values[step], 6) + 0 if step < len(trace.values) else np.nan, trace.unit
    )
    canvas.add_text((x, y), packed(ink), trace.title)
    right = round(lane.x - em(0.5) - imgui.calc_text_size(words).x)
    canvas.add_text((right, y), packed(palette.TEXT), words)
    below = y + round(em(1.05))
    with font(0.78):
        canvas.add_text(
            (x, below), packed(palette.MUTED), trace.source and f"derived {trace.source}"
        )


def _curve(trace: Trace, xs: Floats, lane: Rect, ink: Colour, *, is_clearance: bool) -> None:
    """The least and the greatest in each column of pixels, so that no brief touch is lost."""
    canvas, bottom = imgui.get_window_draw_list(), lane.y + lane.height
    canvas.add_rect_filled((lane.x, lane.y), (lane.x + lane.width, bottom), packed(palette.BAR), 3)
    values, xs = trace.values, xs[: len(trace.values)]
    if not np.isfinite(values).any():
        return
    low, high = min(float(np.nanmin(values)), 0.0), max(float(np.nanmax(values)), 0.0)
    if len(values) > lane.width:
        starts = np.flatnonzero(np.diff(xs // 2, prepend=-np.inf))
        ends = np.stack([each.reduceat(values, starts) for each in (np.fmin, np.fmax)], 1)
        falls = values[starts] > values[np.append(starts[1:], len(values)) - 1]
        values = np.where(falls[:, None], ends[:, ::-1], ends).ravel()
        xs = (xs[starts, None] + (0, 1)).ravel()
    scale = (lane.height - 6) / (high - low or 1)
    zero = bottom - 3 + low * scale
    canvas.add_line((lane.x, round(zero)), (lane.x + lane.width, round(zero)), packed(palette.LINE))
    points = np.stack([xs, zero - values * scale], 1)
    if is_clearance:
        for x in np.unique(xs[values < 0].round()).tolist():
            canvas.add_rect_filled((x - 1, lane.y), (x + 1, bottom), packed(palette.BAD_DARK))
    for run in np.split(points, np.flatnonzero(np.isnan(values))):
        canvas.add_polyline(run[np.isfinite(run[:, 1])].tolist(), packed(ink), em(0.11), 0)
    with font(0.72):
        for value, y in ((high, lane.y), (low, bottom - em())):
            at = round(lane.x + lane.width + em(0.4)), round(y)
            canvas.add_text(at, packed(palette.MUTED), number(round(value, 6) + 0))
