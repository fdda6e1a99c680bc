"""The widget of one knob, made from its declaration alone."""

import weakref
from typing import Any

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.knobs import Knob
from workbench import palette
from workbench.kit import widgets
from workbench.model.knobs.editing import (
    Editor,
    Refusal,
    as_text,
    hex_of,
    slider_position,
    slider_value,
    with_unit,
)
from workbench.model.knobs.labels import about_knob, choice_label, in_labels
from workbench.model.words import counted
from workbench.theme import em, font, packed, rgba

GESTURES = (
    ("Drag the slider", "Change it live"),
    ("Click the number", "Type any value, also beyond the slider"),
    ("Clear the number", "Back to automatic, where it has that"),
    ("Click the chart", "Sweep it; with Shift, as the second knob"),
    ("Hover the name", "What it does, and what is allowed"),
)
_shown_refusals = weakref.WeakSet[Refusal]()  # a new one is scrolled into view
_LABEL_SHARE = 0.43


def knob_row(editor: Editor, knob: Knob, *, automatic: float | None = None) -> None:
    """Name, control and reset button on one line, and under it the reason for any refusal."""
    value, refusal = editor.value(knob.name), editor.refusals.get(knob.name)
    baseline = editor.baseline(knob.name)
    changed = value != baseline
    whole, gap = imgui.get_content_region_avail().x, em(0.3)
    label_width = round(min(_LABEL_SHARE * whole, em(14)))
    width = max(whole - label_width - em(1.2) - 2 * gap, em(4))

    _label(knob, label_width, changed)
    is_typing = imgui.get_io().want_text_input  # Tab may go to any row
    is_needed = refusal or is_typing or knob.kind == "mapping"  # whose height must stay
    if not (imgui.is_item_visible() or is_needed or imgui.is_any_item_active()):
        return
    imgui.same_line(0, gap)
    with widgets.coloured(**({"frame_bg": rgba(palette.BAD_DARK)} if refusal else {})):
        _control(editor, knob, refusal.value if refusal else value, width, automatic)
    if changed or refusal:
        imgui.same_line(0, gap)
        if _reset_button(knob, baseline):
            editor.set(knob.name, baseline)
    if knob.kind == "mapping":
        _json_box(editor, knob, refusal.value if refusal else value)
    if refusal:
        widgets.note(
            icons.ICON_FA_CIRCLE_EXCLAMATION, about_knob(knob, refusal.message), palette.BAD
        )
        widgets.mark(f"{knob.name}/refusal")
        if refusal not in _shown_refusals:
            _shown_refusals.add(refusal)
            imgui.internal.scroll_to_item(imgui.internal.ScrollFlags_.keep_visible_edge_y)


def _label(knob: Knob, width: float, changed: bool) -> None:
    corner, height = imgui.get_cursor_screen_pos(), imgui.get_frame_height()
    canvas, top = imgui.get_window_draw_list(), corner.y + imgui.get_style().frame_padding.y
    imgui.dummy((width, height))
    widgets.mark(f"{knob.name}/label")
    if not imgui.is_item_visible():
        return
    name, unit = widgets.elided(knob.label, width), f"  {knob.unit}"
    if imgui.calc_text_size(name + unit).x > width:
        unit = ""  # the name matters more, and the tooltip has both
    canvas.add_text((corner.x, top), packed(palette.CHANGED if changed else palette.TEXT), name)
    canvas.add_text((corner.x + imgui.calc_text_size(name).x, top), packed(palette.MUTED), unit)
    if widgets.wants_tooltip():
        with widgets.tooltip_box():
            with font(bold=True):
                imgui.text_unformatted(knob.label + (f" ({knob.unit})" if knob.unit else ""))
            imgui.same_line(0, em(0.8))
            widgets.text(knob.name, palette.ACCENT)
            imgui.text_unformatted(in_labels(knob.help))
            with font(0.9), widgets.coloured(text=rgba(palette.MUTED)):
                default = with_unit(knob, knob.default)
                imgui.text_unformatted(in_labels(f"Takes {knob.allowed}.\nDefault: {default}"))


def _control(editor: Editor, knob: Knob, value: Any, width: float, automatic: float | None) -> None:
    if knob.kind == "choice":
        _choices(editor, knob, value, width)
    elif knob.kind == "venue":
        _summary(knob, str(value), width)
    elif knob.kind == "mapping":
        imgui.dummy((width, imgui.get_frame_height()))  # its box is below
    elif knob.kind == "color":
        _colour(editor, knob, width)
    elif knob.name == "like_tracks" and value:
        _summary(knob, counted(value.count(";") + 1, "track"), width)
    elif knob.kind == "bool" and not knob.optional:
        if _switch(f"{knob.name}/switch", bool(value), width):
            editor.set(knob.name, not value)
    else:
        if knob.kind in ("float", "int", "range"):
            box = min(em(5.6 if knob.kind == "range" else 4.1), 0.6 * width)
            _slider(editor, knob, automatic if value is None else value, width - box - em(0.3))
            imgui.same_line(0, em(0.3))
            width = box
        hint = as_text(automatic) or "auto" * knob.optional
        typed = widgets.field(f"{knob.name}/field", as_text(value), width, hint)
        if typed is not None:
            editor.type_in(knob.name, typed)


def _json_box(editor: Editor, knob: Knob, value: object) -> None:
    width = imgui.get_content_region_avail().x
    if (typed := widgets.field(f"{knob.name}/field", as_text(value), width, lines=5)) is not None:
        editor.type_in(knob.name, typed)


def _summary(knob: Knob, words: str, width: float) -> None:
    """For a value that is too large to type, and that a command sets."""
    imgui.begin_disabled()
    imgui.button(f"{widgets.elided(words, width - em(1))}###{knob.name}", (width, 0))
    imgui.end_disabled()


def _colour(editor: Editor, knob: Knob, width: float) -> None:
    """A swatch that opens a picker, and the colour as text."""
    value, box, name = editor.value(knob.name), min(em(5.2), 0.6 * width), f"{knob.name}/swatch"
    size = width - box - em(0.3), imgui.get_frame_height()
    if imgui.color_button(name, rgba(value), imgui.ColorEditFlags_.no_tooltip, size):
        imgui.open_popup(name)
    widgets.mark(name)
    if imgui.begin_popup(name):
        flags = imgui.ColorEditFlags_.no_side_preview | imgui.ColorEditFlags_.no_inputs
        imgui.set_next_item_width(em(13))
        is_picked, picked = imgui.color_picker3("##picker", list(value), flags)
        widgets.mark(f"{knob.name}/picker")
        if is_picked:
            editor.set(knob.name, tuple(round(x, 3) for x in picked), dragging=True)
        if imgui.is_item_deactivated():
            editor.end_drag()
        imgui.end_popup()
    imgui.same_line(0, em(0.3))
    if (typed := widgets.field(f"{knob.name}/field", hex_of(value), box)) is not None:
        editor.type_in(knob.name, typed)


def _choices(editor: Editor, knob: Knob, value: Any, width: float) -> None:
    with widgets.dropdown(f"{knob.name}/choice", choice_label(value), width) as is_open:
        for choice in (*[None] * knob.optional, *knob.choices) if is_open else ():
            name, why = f"{knob.name}={choice or 'auto'}", editor.objection(knob.name, choice)
            why = about_knob(knob, why) if why else ""
            if widgets.option(choice_label(choice), name, selected=choice == value, why_not=why):
                editor.set(knob.name, choice)


def _slider(editor: Editor, knob: Knob, value: Any, width: float) -> None:
    """One handle for a number, two for a range, and none while the knob is automatic."""
    if isinstance(value, str):  # refused text has no place on the slider
        value = editor.value(knob.name)
    values = [] if value is None else list(value) if knob.kind == "range" else [value]
    corner, height, radius = imgui.get_cursor_screen_pos(), imgui.get_frame_height(), em(0.38)
    left, span, y = corner.x + radius, max(width - 2 * radius, 1), round(corner.y + height / 2)
    imgui.invisible_button(f"{knob.name}/slider", (width, height))
    widgets.mark(f"{knob.name}/slider")
    if imgui.is_item_active():
        _drag(editor, knob, values, (imgui.get_mouse_pos().x - left) / span)
    if imgui.is_item_deactivated():
        editor.end_drag()

    canvas, lit = imgui.get_window_draw_list(), imgui.is_item_hovered() or imgui.is_item_active()

    def bar(start: float, end: float, colour: palette.Colour) -> None:
        canvas.add_rect_filled((start, y - em(0.13)), (end, y + em(0.13)), packed(colour), em(0.13))

    bar(left, left + span, palette.LINE if lit else palette.HOVERED)
    handles = [left + span * slider_position(knob, entry) for entry in values]
    if handles:
        bar(handles[0] if knob.kind == "range" else left, handles[-1], palette.ACCENT_MID)
    for x in handles:
        canvas.add_circle_filled((x, y), radius, packed(palette.TEXT if lit else palette.ACCENT))


def _drag(editor: Editor, knob: Knob, values: list[float], position: float) -> None:
    if not imgui.is_item_activated() and imgui.get_io().mouse_delta.x == 0:
        return
    picked = slider_value(knob, position)
    if knob.kind != "range":
        editor.set(knob.name, picked, dragging=True)
        return
    low, high = values or (picked, picked)
    storage, key = imgui.get_state_storage(), imgui.get_item_id()
    if imgui.is_item_activated():  # the end that is not grabbed stays put for the whole drag
        storage.set_bool(key, picked > (low + high) / 2)
    fixed = low if storage.get_bool(key) else high
    storage.set_bool(key, picked > fixed)
    editor.set(knob.name, (min(fixed, picked), max(fixed, picked)), dragging=True)


def _switch(name: str, is_on: bool, width: float) -> bool:
    corner, height = imgui.get_cursor_screen_pos(), imgui.get_frame_height()
    pressed = imgui.invisible_button(name, (width, height))
    widgets.mark(name)
    canvas, radius = imgui.get_window_draw_list(), round(em(0.52))
    right, y = corner.x + width, round(corner.y + height / 2)
    left, colour = right - 3.7 * radius, palette.ACCENT_MID if is_on else palette.HOVERED
    canvas.add_rect_filled((left, y - radius), (right, y + radius), packed(colour), radius)
    dot = palette.TEXT if is_on or imgui.is_item_hovered() else palette.MUTED
    x = right - radius if is_on else left + radius
    canvas.add_circle_filled((x, y), 0.72 * radius, packed(dot))
    return pressed


def _reset_button(knob: Knob, baseline: object) -> bool:
    corner, height = imgui.get_cursor_screen_pos(), imgui.get_frame_height()
    pressed = imgui.invisible_button(f"{knob.name}/reset", (em(1.2), height))
    widgets.mark(f"{knob.name}/reset")
    colour = packed(palette.TEXT if imgui.is_item_hovered() else palette.CHANGED)
    with font(0.85):
        at = corner.x + em(0.3), corner.y + (height - em()) / 2
        imgui.get_window_draw_list().add_text(at, colour, icons.ICON_FA_ARROW_ROTATE_LEFT)
    widgets.tooltip(f"Reset to {with_unit(knob, baseline)}")
    return pressed
