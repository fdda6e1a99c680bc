"""Arranges the bars, the docked panels and the dialog around the view."""

from collections.abc import Callable

from imgui_bundle import imgui

from workbench import palette
from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.model.camera import Rect
from workbench.panels import status, top_bar, widgets
from workbench.panels.panel import Panel, Place
from workbench.theme import em, rgba
from workbench.view.legend import STRIP_EMS

_DOCK_SPACE = 0x7AC6E4
_DOCK_FLAGS = (
    imgui.DockNodeFlags_.passthru_central_node
    | imgui.DockNodeFlags_.no_docking_over_central_node
    | imgui.internal.DockNodeFlagsPrivate_.no_close_button
)
_BAR_FLAGS = (
    imgui.WindowFlags_.no_scrollbar
    | imgui.WindowFlags_.no_scroll_with_mouse
    | imgui.WindowFlags_.no_saved_settings
)
_DIALOG = "###dialog"


def draw_panels(desk: Desk) -> None:
    """One frame of everything but the scene. It needs an ImGui context, and no OpenGL."""
    widgets.places.clear()
    _run_shortcuts(desk)
    if imgui.begin_main_menu_bar():
        top_bar.menus(desk)
        imgui.end_main_menu_bar()
    _bar(desk, desk.tool_bar or top_bar.tool_bar, imgui.Dir.up, imgui.get_frame_height())
    _bar(desk, status.status_line, imgui.Dir.down, em(0.92))
    _dock_space(desk)
    # ImGui raises one window in a frame, and none before the docks have settled.
    raised = desk.in_front.pop() if desk.in_front and imgui.get_frame_count() > 2 else None
    for panel in desk.all(Panel):
        if panel.is_open(desk):
            imgui.set_next_window_size((em(22), em(22)), imgui.Cond_.first_use_ever)
            if panel.title == raised:
                imgui.set_next_window_focus()
            visible, stays = imgui.begin(
                panel.title, True, imgui.WindowFlags_.no_focus_on_appearing
            )
            if visible:
                panel.draw(desk)
            imgui.end()
            if not stays:
                panel.set_open(desk, False)
    status.card(desk)
    _dialog(desk)


def _run_shortcuts(desk: Desk) -> None:
    """Keys belong to a text box, a drag, a menu or a dialog while there is one."""
    if desk.dialog is None:
        busy = imgui.get_io().want_text_input or imgui.is_any_item_active()
        busy |= imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
        for command in desk.all(Command):
            if command.is_pressed() and not busy and command.enabled(desk):
                command.run(desk)


def _bar(desk: Desk, draw: Callable[[Desk], None], side: imgui.Dir, height: float) -> None:
    padding, viewport = round(em(0.42)), imgui.get_main_viewport()
    imgui.push_style_var(imgui.StyleVar_.window_padding, (em(0.8), padding))
    with widgets.coloured(window_bg=rgba(palette.BAR)):
        size = round(height) + 2 * padding
        imgui.internal.begin_viewport_side_bar(f"##{side}", viewport, side, size, _BAR_FLAGS)
    imgui.pop_style_var()
    draw(desk)
    imgui.end()


def _dock_space(desk: Desk) -> None:
    panels = desk.all(Panel)
    unknown = any(panel.title not in desk.preferences.open_panels for panel in panels)
    if desk.wants_first_layout or unknown:  # a panel that is new since last time needs a dock
        _first_layout(panels)
        desk.wants_first_layout = False
        for panel in panels:
            panel.set_open(desk, panel.is_open(desk))
    imgui.dock_space_over_viewport(_DOCK_SPACE, None, _DOCK_FLAGS)
    centre, camera = (
        imgui.internal.dock_builder_get_central_node(_DOCK_SPACE),
        desk.viewpoint.camera,
    )
    window, least = imgui.get_io().display_size, em(2)
    camera.window = max(window.x, least), max(window.y, least)
    width, height = max(centre.size.x, least), max(centre.size.y - em(STRIP_EMS), least)
    camera.viewport = Rect(centre.pos.x, centre.pos.y, width, height)


def _first_layout(panels: list[Panel]) -> None:
    build, size = imgui.internal, imgui.get_main_viewport().work_size
    build.dock_builder_remove_node(_DOCK_SPACE)
    build.dock_builder_add_node(_DOCK_SPACE, build.DockNodeFlagsPrivate_.dock_space)
    build.dock_builder_set_node_size(_DOCK_SPACE, (max(size.x, 1), max(size.y, 1)))

    def split(node: int, side: imgui.Dir, share: float) -> tuple[int, int]:
        return build.dock_builder_split_node_py(node, side, share)[1:]

    docks: dict[Place, int] = {}
    left = min(em(26.5) / max(size.x, 1), 0.36)
    docks["left"], rest = split(_DOCK_SPACE, imgui.Dir.left, left)
    right, rest = split(rest, imgui.Dir.right, min(em(19.5) / max(size.x, 1), 0.26) / (1 - left))
    docks["upper right"], docks["lower right"] = split(right, imgui.Dir.up, 0.47)
    docks["bottom"], _ = split(rest, imgui.Dir.down, 0.33)
    for panel in panels:
        build.dock_builder_dock_window(panel.title, docks[panel.place])
    build.dock_builder_finish(_DOCK_SPACE)


def _dialog(desk: Desk) -> None:
    dialog = desk.dialog
    if dialog is not None and not imgui.is_popup_open(_DIALOG):
        imgui.open_popup(_DIALOG)
    imgui.set_next_window_pos(imgui.get_main_viewport().get_center(), pivot=(0.5, 0.5))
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
