"""The courses that have been shaped by hand."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.kit.thumbnails import beside, thumbnail
from workbench.model.batches.edited import Edited
from workbench.model.batches.loaded import is_loop
from workbench.theme import em


class EditedPanel(Panel):
    title, place = "Edited", "left"

    def draw(self, desk: Desk) -> None:
        edited_rows(desk, "edited")
        if not any(edited.is_work for edited in desk.bench.document.edited):
            hint = "Each course that you change is kept here, whatever the knobs do next."
            widgets.note(icons.ICON_FA_CIRCLE_INFO, hint, palette.MUTED)


def edited_rows(desk: Desk, name: str) -> None:
    for number, edited in enumerate(desk.bench.document.edited):
        _row(desk, edited, f"{name}/{number}")


def _row(desk: Desk, edited: Edited, name: str) -> None:
    editor, top = desk.editor, imgui.get_cursor_pos_y()
    points, closed = edited.course.points, is_loop(edited.course)
    if thumbnail(points, name, "Edit it", is_lit=edited is editor.edited, closed=closed):
        editor.show(edited)
        desk.enter("Edit")
    beside(top, 0.4)
    width = imgui.get_content_region_avail().x - em(2.2)
    if (typed := widgets.field(f"{name}/name", widgets.printable(edited.name), width)) is not None:
        editor.rename(edited, typed)
    widgets.tooltip("Its name, which its exported file gets")
    beside(top, 0.2)
    if widgets.button(icons.ICON_FA_XMARK, f"{name}/remove", "Discard it", flat=True):
        editor.discard(edited)
