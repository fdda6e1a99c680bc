"""The part of the Batch panel that offers remedies, each as one click."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.tuning import Advice, Remedy
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.document.bench import Bench
from workbench.model.knobs.editing import with_unit
from workbench.theme import em, font, packed


def remedies(desk: Desk) -> None:
    advisor = desk.study.advisor
    if not imgui.is_any_item_active():
        advisor.refresh()
    advice, task = advisor.advice, advisor.task
    if advice is not None and advice.lost_character:
        words = str(advice.lost_character)
        widgets.note(icons.ICON_FA_TRIANGLE_EXCLAMATION, words, palette.CHANGED)
        widgets.mark("advice/character")
    if advice is not None and advice.remedies:
        imgui.dummy((0, em(0.1)))
        widgets.heading("Remedies we tried: click to apply")
        for remedy in advice.remedies:
            if _offer(desk.bench, advice, remedy):
                advisor.apply(remedy)
    batch = desk.bench.batch
    has_failures = batch is not None and not batch.valid.all()
    if advisor.searching:
        if advice is not None or has_failures:
            widgets.note(icons.ICON_FA_HOURGLASS_HALF, "Trying remedies…", palette.MUTED)
    elif task is not None and task.problem:
        widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, task.problem, palette.BAD)
    elif advice is not None and not advice.remedies and (has_failures or advice.lost_character):
        widgets.note(icons.ICON_FA_CIRCLE_INFO, advice.without_remedy, palette.MUTED)


def _offer(bench: Bench, advice: Advice, remedy: Remedy) -> bool:
    """A button with a line for each knob, and the outcome on the right or, if long, below."""
    knobs = [bench.knob(name) for name in remedy.changes]
    arrow = icons.ICON_FA_ARROW_RIGHT
    lines = [f"{k.label}  {arrow}  {with_unit(k, remedy.changes[k.name])}" for k in knobs]
    name, outcome = f"remedy/{'+'.join(remedy.changes)}", advice.outcome(remedy)
    corner, width = imgui.get_cursor_screen_pos(), max(imgui.get_content_region_avail().x, 1)
    with font(0.92):
        pad, line = imgui.get_style().frame_padding, imgui.get_text_line_height()
        room, needed = width - 2 * pad.x, imgui.calc_text_size(outcome).x
        rows = len(lines) + (imgui.calc_text_size(lines[-1]).x + em(0.6) + needed > room)
        pressed = imgui.button(f"###{name}", (width, rows * line + 2 * pad.y))
        widgets.mark(name)
        canvas, left, top = imgui.get_window_draw_list(), corner.x + pad.x, corner.y + pad.y
        for row, words in enumerate(lines):
            at = left, top + row * line
            canvas.add_text(at, packed(palette.TEXT), widgets.elided(words, room))
        colour = packed(palette.CHANGED if remedy.makes_ovals else palette.GOOD)
        canvas.add_text((left + room - needed, top + (rows - 1) * line), colour, outcome)
    was = ", ".join(f"{k.label} is {with_unit(k, bench.value(k.name))}" for k in knobs)
    widgets.tooltip(
        f"Click to apply; undo goes back. Now {was}.\n"
        f"Measured on {len(remedy.measurements)} seeds that it was not chosen on."
    )
    return pressed
