"""Where the panels are docked."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit.panel import Panel, Place
from workbench.model.viewing.camera import Rect
from workbench.model.viewing.workspaces import WORKSPACES, homes_of
from workbench.theme import em

_DOCK_SPACE = 0x7AC6E4
_FLAGS = (
    imgui.DockNodeFlags_.passthru_central_node
    | imgui.DockNodeFlags_.no_docking_over_central_node
    | imgui.internal.DockNodeFlagsPrivate_.no_close_button
)
_LEFT_EMS, _RIGHT_EMS, _BOTTOM_EMS = 22.0, 18.5, 19.0
_BESIDE = 0.5  # of the view's width
_LEAST_VIEW = 0.56  # of the window. With less, the right column goes under the left one.


def dock_space(desk: Desk) -> Rect:
    """Returns the area that the panels leave for the view."""
    viewport, preferences, panels = imgui.get_main_viewport(), desk.preferences, desk.all(Panel)
    if desk.wants_first_layout:
        _first_layout(panels)
        desk.wants_first_layout, desk.arranged_for = False, None
        preferences.docked = [panel.title for panel in panels]
    if desk.view_alone:
        imgui.dock_space(_DOCK_SPACE, (0, 0), imgui.DockNodeFlags_.keep_alive_only)
        return Rect(0, 0, viewport.size.x, viewport.size.y)
    imgui.dock_space_over_viewport(_DOCK_SPACE, None, _FLAGS)
    _dock_newcomers(panels, preferences.docked)
    if desk.arranged_for != preferences.workspace:
        desk.arranged_for = preferences.workspace
        _raise_first_panels(desk)
    centre = imgui.internal.dock_builder_get_central_node(_DOCK_SPACE)
    return Rect(centre.pos.x, centre.pos.y, centre.size.x, centre.size.y)


def _dock_of(title: str) -> int:
    """Zero if it floats, or was never docked."""
    if (window := imgui.internal.find_window_by_name(title)) is not None:
        return window.dock_id
    stored = imgui.internal.find_window_settings_by_id(imgui.internal.im_hash_str(title))
    return 0 if stored is None else stored.dock_id


def _dock_newcomers(panels: list[Panel], docked: list[str]) -> None:
    """Puts panels that a stored layout lacks beside their like, or else next to the view."""
    build = imgui.internal
    for panel in [panel for panel in panels if panel.title not in docked]:
        alike = (_dock_of(o.title) for o in panels if o.place == panel.place and o.title in docked)
        if not (dock := next(filter(None, alike), 0)):
            centre = build.dock_builder_get_central_node(_DOCK_SPACE).id_
            is_beside = panel.place == "beside"
            side, share = (imgui.Dir.right, _BESIDE) if is_beside else (imgui.Dir.down, 0.33)
            dock = build.dock_builder_split_node_py(centre, side, share)[1]
        build.dock_builder_dock_window(panel.title, dock)
        docked.append(panel.title)


def _raise_first_panels(desk: Desk) -> None:
    """One in each dock, unless another there has been asked for."""
    taken = {_dock_of(title) for title in desk.in_front}
    shown = {panel.title for panel in desk.all(Panel) if panel.is_open(desk)}
    everywhere = [p.title for p in desk.all(Panel) if p.starts_open and not homes_of(p.title)]
    for title in (*everywhere, *WORKSPACES[desk.preferences.workspace].panels):
        if title in shown and _dock_of(title) not in taken:
            taken.add(_dock_of(title))
            desk.in_front.add(title)


def _first_layout(panels: list[Panel]) -> None:
    build, viewport = imgui.internal, imgui.get_main_viewport()
    width, height = max(viewport.size.x, 1), max(viewport.size.y - em(6), 1)  # less the bars
    build.dock_builder_remove_node(_DOCK_SPACE)
    build.dock_builder_add_node(_DOCK_SPACE, build.DockNodeFlagsPrivate_.dock_space)
    build.dock_builder_set_node_size(_DOCK_SPACE, (width, height))

    def split(node: int, side: imgui.Dir, share: float) -> tuple[int, int]:
        return build.dock_builder_split_node_py(node, side, share)[1:]

    docks: dict[Place, int] = {}
    left, right = min(em(_LEFT_EMS) / width, 0.4), em(_RIGHT_EMS) / width
    bottom = min(em(_BOTTOM_EMS) / height, 0.42)
    docks["left"], rest = split(_DOCK_SPACE, imgui.Dir.left, left)
    if (1 - left - right) * (height - em(2)) >= _LEAST_VIEW * viewport.size.y:
        column, rest = split(rest, imgui.Dir.right, right / (1 - left))
        docks["upper right"], docks["lower right"] = split(column, imgui.Dir.up, 0.5)
    else:
        docks["upper right"], docks["left"] = split(docks["left"], imgui.Dir.down, bottom)
        docks["lower right"] = docks["upper right"]
    docks["bottom"], rest = split(rest, imgui.Dir.down, bottom)
    docks["beside"], _ = split(rest, imgui.Dir.right, _BESIDE)
    for panel in panels:
        build.dock_builder_dock_window(panel.title, docks[panel.place])
    build.dock_builder_finish(_DOCK_SPACE)
