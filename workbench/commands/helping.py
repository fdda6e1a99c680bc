"""The Help menu."""

from imgui_bundle import imgui

import track_gen
from workbench import palette
from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.panels import widgets
from workbench.panels.knob_row import GESTURES
from workbench.theme import em
from workbench.tools.tool import Tool


class HelpDialog:
    """Lists what the tools and commands declare, so it cannot go stale."""

    title = "Keys and gestures"

    def draw(self, desk: Desk) -> None:
        imgui.begin_group()
        _listing("In the view", [pair for tool in desk.all(Tool) for pair in tool.gestures], 19)
        imgui.dummy((0, em(0.5)))
        _listing("On a knob", list(GESTURES), 19)
        imgui.end_group()
        imgui.same_line(0, em(2))
        imgui.begin_group()
        _listing("Keys", [(c.keys, c.label.rstrip(".")) for c in desk.all(Command) if c.keys], 10)
        imgui.end_group()
        imgui.separator()
        if widgets.button("Close", "dialog/close", primary=True):
            desk.dialog = None
        imgui.same_line()
        widgets.text(f"TrackGen Workbench {track_gen.__version__}", palette.MUTED)


def _listing(title: str, rows: list[tuple[str, str]], ems: float) -> None:
    widgets.heading(title)
    if imgui.begin_table(title, 2, imgui.TableFlags_.no_saved_settings, (em(ems + 9.5), 0)):
        imgui.table_setup_column("how", imgui.TableColumnFlags_.width_fixed, em(8.5))
        for how, what in rows:
            imgui.table_next_column()
            widgets.text(how, palette.ACCENT)
            imgui.table_next_column()
            widgets.text(what)
        imgui.end_table()


def _show(desk: Desk) -> None:
    desk.dialog = HelpDialog()


COMMANDS = (Command("Help", "Keys and gestures", _show, "F1"),)
