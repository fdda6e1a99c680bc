"""Arranges the bars, the docked panels and the dialog around the view."""

import weakref
from collections.abc import Callable

from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.frame import place_view
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.panel import Panel
from workbench.panels import status, top_bar
from workbench.panels.docking import dock_space
from workbench.panels.resting import Rest
from workbench.theme import em, rgba

_BAR_FLAGS = (
    imgui.WindowFlags_.no_scrollbar
    | imgui.WindowFlags_.no_scroll_with_mouse
    | imgui.WindowFlags_.no_saved_settings
)
_DIALOG = "###dialog"
_rests = weakref.WeakKeyDictionary[Desk, Rest]()


def draw_panels(desk: Desk) -> None:
    """One frame of everything but the scene. It needs an ImGui context, and no OpenGL."""
    widgets.places.clear()
    while desk.next_frame:
        desk.next_frame.pop(0)(desk)
    rest = _rests.setdefault(desk, Rest())
    rest.begin_frame(desk, is_in_use=_run_shortcuts(desk))
    if not desk.view_alone:
        with rest.window("menus"):
            if imgui.begin_main_menu_bar():
                top_bar.menus(desk)
                imgui.end_main_menu_bar()
        with rest.window("tools"):
            _bar(desk, desk.tool_bar or top_bar.tool_bar, imgui.Dir.up, imgui.get_frame_height())
        with rest.window("status"):
            _bar(desk, status.status_line, imgui.Dir.down, em(0.92))
    place_view(desk.viewpoint.camera, dock_space(desk))
    # ImGui raises one window in a frame, and none before the docks have settled.
    # It takes the focus, so it also waits for typing to end.
    may_raise = imgui.get_frame_count() > 2 and not (desk.dialog or imgui.is_any_item_active())
    raised = desk.in_front.pop() if desk.in_front and may_raise else None
    for panel in desk.all(Panel):
        if panel.is_open(desk) and not desk.view_alone:
            with rest.window(panel.title, may_rest=panel.may_rest(desk) and not raised):
                _panel(desk, panel, is_raised=panel.title == raised)
    status.card(desk)
    _dialog(desk)


def _panel(desk: Desk, panel: Panel, *, is_raised: bool) -> None:
    imgui.set_next_window_size((em(22), em(22)), imgui.Cond_.first_use_ever)
    if is_raised:
        imgui.set_next_window_focus()
    visible, stays = imgui.begin(panel.title, True, imgui.WindowFlags_.no_focus_on_appearing)
    try:
        if visible:
            panel.draw(desk)
    except Exception:
        panel.set_open(desk, False)  # or it would stop every frame short of the dialog that saves
        raise
    imgui.end()
    if not stays:
        panel.set_open(desk, False)


def _run_shortcuts(desk: Desk) -> bool:
    """Keys belong to a text box, a drag, a menu or a dialog while there is one.

    True if there is such a thing, or a command has run.
    """
    if desk.dialog is not None:
        return True
    is_typing = imgui.get_io().want_text_input
    busy = is_typing or imgui.is_any_item_active()
    busy |= imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
    has_run = False
    for command in desk.all(Command):
        if command.is_pressed() and command.enabled(desk):
            has_run = True
            if not busy:
                command.run(desk)
            elif is_typing and command.works_while_typing:
                imgui.internal.clear_active_id()  # the box hands in its text during this frame
                desk.next_frame.append(command.run)
    return busy or has_run


def _bar(desk: Desk, draw: Callable[[Desk], None], side: imgui.Dir, height: float) -> None:
    padding, viewport = round(em(0.42)), imgui.get_main_viewport()
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.8), padding))
    with widgets.coloured(window_bg=rgba(palette.BAR)):
        size = round(height) + 2 * padding
        shown = imgui.internal.begin_viewport_side_bar(
            f"##{side}", viewport, side, size, _BAR_FLAGS
        )
    imgui.pop_style_var()
    if shown:
        draw(desk)
    imgui.end()


def _dialog(desk: Desk) -> None:
    dialog = desk.dialog
    if dialog is not None and not imgui.is_popup_open(_DIALOG):
        imgui.open_popup(_DIALOG)
    imgui.set_next_window_pos(imgui.get_main_viewport().get_center(), pivot=(0.5, 0.5))
    imgui.set_next_window_size_constraints((0, 0), imgui.get_main_viewport().size)
    flags = imgui.WindowFlags_.always_auto_resize | imgui.WindowFlags_.no_saved_settings
    imgui.push_style_var(imgui.StyleVar_.window_border_size, 1.0)
    with widgets.coloured(popup_bg=rgba(palette.PANEL), title_bg_active=rgba(palette.FIELD)):
        is_open, _ = imgui.begin_popup_modal(
            f"{dialog.title if dialog else ''}{_DIALOG}", None, flags
        )
    imgui.pop_style_var()
    if is_open:
        if dialog is not None:
            dialog.draw(desk)
        if imgui.is_key_pressed(imgui.Key.escape):
            desk.dialog = None
        if desk.dialog is None:
            imgui.close_current_popup()
        imgui.end_popup()
