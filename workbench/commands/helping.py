"""The Help menu."""

from collections.abc import Mapping, Sequence

from imgui_bundle import imgui

import track_gen
from workbench import palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.knob_row import GESTURES
from workbench.kit.panel import Panel
from workbench.kit.tool import Tool
from workbench.theme import em, font

Rows = list[tuple[str, str]]


class HelpDialog:
    """Lists what the tools and commands declare, so it cannot go stale."""

    title = "Keys and gestures"

    def draw(self, desk: Desk) -> None:
        menus: dict[str, Rows] = {}
        for command in desk.all(Command):
            if command.keys:
                menus.setdefault(command.menu, []).append((command.keys, command.label.rstrip(".")))
        view = [pair for tool in desk.all(Tool) for pair in tool.gestures]
        gestures = {"In the view": view, "On a knob": list(GESTURES)}
        for panel in desk.all(Panel):
            if panel.own_gestures and panel.is_open(desk):
                gestures[f"On the {panel.title.lower()}"] = list(panel.own_gestures)
        columns: tuple[dict[str, Rows], ...] = gestures, {}, {}
        for menu in sorted(menus, key=lambda menu: -len(menus[menu])):
            shortest = min(columns, key=lambda column: sum(len(x) + 1.5 for x in column.values()))
            shortest[menu] = menus[menu]
        with font(0.92):
            _column(gestures, 8.5, 22)
            for column in columns[1:]:
                imgui.same_line(0, em(1.5))
                _column(column, 6.2, 11)
        imgui.separator()
        if widgets.button("Close", "dialog/close", primary=True):
            desk.dialog = None
        imgui.same_line()
        widgets.text(f"TrackGen Workbench {track_gen.__version__}", palette.MUTED)


def _column(listings: Mapping[str, Sequence[tuple[str, str]]], left: float, right: float) -> None:
    """`left` and `right` are the widths of its two parts, in ems."""
    imgui.begin_group()
    imgui.push_style_var(imgui.StyleVar_.cell_padding, (em(0.25), em(0.12)))
    for title, rows in listings.items():
        widgets.heading(title)
        size = em(left + right + 1), 0
        if imgui.begin_table(title, 2, imgui.TableFlags_.no_saved_settings, size):
            for name, ems in (("how", left), ("what", right)):
                imgui.table_setup_column(name, imgui.TableColumnFlags_.width_fixed, em(ems))
            for how, what in rows:
                imgui.table_next_column()
                widgets.text(how, palette.ACCENT)
                imgui.table_next_column()
                widgets.text(what, wrap=True)
            imgui.end_table()
        imgui.dummy((0, em(0.3)))
    imgui.pop_style_var()
    imgui.end_group()


def _show(desk: Desk) -> None:
    desk.dialog = HelpDialog()


COMMANDS = (Command("Help", "Keys and gestures", _show, "F1"),)
