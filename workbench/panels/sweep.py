"""Sweeps of one or two knobs, and the ranking of knobs by what they do to a metric."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen import tuning
from workbench import palette
from workbench.commands import compare
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import caption, choose, choose_metric, progress, table
from workbench.kit.panel import Panel
from workbench.model.knobs.editing import as_text
from workbench.model.knobs.labels import in_labels
from workbench.model.knobs.outline import Outline
from workbench.model.words import number
from workbench.panels import sweep_plots
from workbench.theme import em, font, packed

_NONE = "no knob"


class SweepPanel(Panel):
    title, place = "Sweep", "bottom"

    def draw(self, desk: Desk) -> None:
        sweeping = desk.study.sweeping
        if not imgui.is_any_item_active():  # not while a slider is dragged
            sweeping.refresh()
        label = desk.bench.outline.label
        first, second = (*sweeping.knobs, _NONE, _NONE)[:2]
        if picked := choose("sweep/first", first, [_NONE, *sweeping.choices], em(9.5), label):
            sweeping.sweep(*([] if picked == _NONE else [picked, *sweeping.knobs[1:]]))
        imgui.same_line()
        if sweeping.knobs:
            caption("and")
            others = [_NONE, *(name for name in sweeping.choices if name != first)]
            if picked := choose("sweep/second", second, others, em(9.5), label):
                sweeping.sweep(first, *[picked] * (picked != _NONE))
            imgui.same_line()
        caption("show")
        metric = choose_metric(desk, "swept", em(9), per_batch=True)
        sweeping.show(metric)
        imgui.same_line()
        if sweeping.knobs:
            _sweep(desk, metric)
        else:
            _ranking(desk, metric)


def sweep_button(desk: Desk, knob: str) -> None:
    """At the end of a knob's name, while the pointer is on its row."""
    label, size = widgets.places[f"{knob}/label"], em(1.4)
    right = imgui.get_window_pos().x + imgui.get_window_width()
    on_row = imgui.is_mouse_hovering_rect(label[:2], (right, label.y + label.height))
    hovered = imgui.is_window_hovered(imgui.HoveredFlags_.allow_when_blocked_by_active_item)
    sweeping = desk.study.sweeping
    if not ((on_row and hovered) or knob in sweeping.knobs) or knob not in sweeping.choices:
        return
    # Drawn by hand, because an ImGui item here would move the rows below.
    low, high = (
        (label.x + label.width - size, label.y),
        (label.x + label.width, label.y + label.height),
    )
    widgets.places[f"{knob}/sweep"] = label._replace(x=low[0], width=size)
    over = hovered and imgui.is_mouse_hovering_rect(low, high) and not imgui.is_any_item_active()
    canvas = imgui.get_window_draw_list()
    canvas.add_rect_filled(low, high, packed(palette.HOVERED if over else palette.PANEL), em(0.2))
    with font(0.85):
        colour = palette.ACCENT if over or knob in sweeping.knobs else palette.MUTED
        at = low[0] + em(0.3), low[1] + (label.height - em()) / 2
        canvas.add_text(at, packed(colour), icons.ICON_FA_CHART_LINE)
    # On release, because the press takes the focus back to the knobs.
    if over and imgui.is_mouse_released(0) and imgui.get_mouse_drag_delta(0) == imgui.ImVec2(0, 0):
        sweeping.sweep(*sweeping.knobs[: int(imgui.get_io().key_shift)], knob)
        desk.the(SweepPanel).come_forward(desk)


def _sweep(desk: Desk, metric: str) -> None:
    sweeping = desk.study.sweeping
    task, swept = sweeping.task, sweeping.swept
    if task is not None and task.running:
        progress(task, "sweep")
    elif task is not None and task.result is None:
        if widgets.button("Run again", "sweep/again"):
            sweeping.sweep(*sweeping.knobs)
        if task.problem:
            widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, in_labels(task.problem), palette.BAD)
    elif widgets.button(f"{icons.ICON_FA_IMAGES}  Export...", "sweep/export", "As a gallery"):
        compare.ask_for_gallery(desk, "sweep", desk.study.export_sweep)
    if swept is not None and metric in swept.rows[0].metrics:
        draw = sweep_plots.strip if len(swept.axes) == 1 else sweep_plots.heat_map
        if (row := draw(desk.bench, swept, metric)) is not None:
            sweeping.adopt(row)


def _ranking(desk: Desk, metric: str) -> None:
    sweeping = desk.study.sweeping
    task = sweeping.ranking
    if task is not None and task.running:
        progress(task, "rank")
        return
    if widgets.button("Which knobs move it?", "rank", primary=True):
        sweeping.rank(metric)
    if task is None or not sweeping.is_ranked(metric) or task.cancelled:
        hint = "To see what a knob does, choose it here, or click the chart beside its slider."
        widgets.text(hint, palette.MUTED, wrap=True)
    elif task.problem:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, in_labels(task.problem), palette.BAD)
    elif task.result and (knob := _effects(task.result, desk.bench.outline)):
        sweeping.sweep(knob)


def _effects(effects: list[tuning.Effect], outline: Outline) -> str | None:
    """Returns the knob that was clicked."""
    clicked, muted = None, palette.MUTED
    imgui.begin_child("effects")
    heads = (
        ("knob, across its slider", muted),
        ("swing", muted),
        ("lowest", muted),
        ("highest", muted),
    )
    with table("effects", *heads) as cell:
        for effect in effects:
            imgui.table_next_column()
            corner, room = (
                imgui.get_cursor_screen_pos(),
                imgui.get_content_region_avail().x - em(14),
            )
            if widgets.option(outline.label(effect.knob), f"effect/{effect.knob}", tip=effect.knob):
                clicked = effect.knob
            if effect.swing and room > 0:
                low = corner.x + em(14), corner.y + em(0.25)
                high = low[0] + room * effect.swing / effects[0].swing, corner.y + em(0.85)
                imgui.get_window_draw_list().add_rect_filled(low, high, packed(palette.ACCENT_MID))
            cell(number(effect.swing) if effect.counted > 1 else "unknown")
            for row in effect.lowest, effect.highest:
                end = f"{number(row.metrics[effect.metric])} at {as_text(row.values[effect.knob])}"
                cell(end * bool(effect.swing), muted)
    imgui.end_child()
    return clicked
