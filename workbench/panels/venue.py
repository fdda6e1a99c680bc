"""The hall that the courses must fit."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import venue as commands
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.controls import caption
from workbench.kit.knob_row import knob_row
from workbench.kit.panel import Panel
from workbench.model.document.venue_editor import Mode, VenueEditor, rectangle
from workbench.theme import em
from workbench.tools.venue import VenueTool

_DRAW = "Drag out a rectangle, or click corner after corner and then press Enter."
_MODES: dict[Mode, tuple[str, str]] = {
    "outline": (f"{icons.ICON_FA_DRAW_POLYGON}  Outline", f"New walls. {_DRAW}"),
    "area": (f"{icons.ICON_FA_BAN}  Keep out", f"A pillar or another area to avoid. {_DRAW}"),
    "start": (
        f"{icons.ICON_FA_FLAG_CHECKERED}  Start",
        "Press where every lap must start, and drag the way that it runs.",
    ),
    "shape": (
        f"{icons.ICON_FA_UP_DOWN_LEFT_RIGHT}  Move",
        "Drag a corner, an area or the start. Dragging a wall gives it another corner. "
        "Delete removes what the pointer is on.",
    ),
}


class VenuePanel(Panel):
    title, place = "Venue", "left"

    def __init__(self) -> None:
        self._size = {"Width": "20", "Depth": "12"}

    def draw(self, desk: Desk) -> None:
        tool = desk.the(VenueTool)
        editor = tool.editor(desk)
        widgets.command_button(
            desk, commands.OPEN, f"{icons.ICON_FA_FOLDER_OPEN}  Open", flat=False
        )
        imgui.same_line(0, em(0.2))
        widgets.command_button(desk, commands.REMOVE, f"{icons.ICON_FA_XMARK}  Remove", flat=False)
        if editor.reading is not None:
            widgets.text("Reading…", palette.MUTED)
        if editor.venue is None:
            hint = "Open a ROS map or a plan of your hall, start from a rectangle, or draw it."
            widgets.text(hint, palette.MUTED, wrap=True)
            self._rectangle(desk, editor)
        else:
            widgets.text(str(editor.venue), wrap=True)
        imgui.separator()
        for mode, (label, hint) in _MODES.items():
            if imgui.get_content_region_avail().x < imgui.calc_text_size(label).x + em(1.4):
                imgui.new_line()
            imgui.begin_disabled(editor.venue is None and mode != "outline")
            if widgets.button(label, f"venue/{mode}", hint, primary=editor.mode == mode):
                tool.switch_to(desk, None if editor.mode == mode else mode)
            imgui.end_disabled()
            imgui.same_line(0, em(0.2))
        imgui.new_line()
        if editor.mode:
            widgets.text(f"{_MODES[editor.mode][1]} Esc ends it.", palette.MUTED, wrap=True)
        if editor.venue is not None:
            imgui.separator()
            _details(desk, editor)

    def _rectangle(self, desk: Desk, editor: VenueEditor) -> None:
        for name, shown in self._size.items():
            typed = widgets.field(f"venue/rectangle/{name}", shown, em(3.2))
            self._size[name] = shown if typed is None else typed
            imgui.same_line(0, em(0.3))
            caption("x" if name == "Width" else "m")
        if widgets.button("Rectangle", "venue/rectangle", "A hall of this size"):
            try:
                x, y = (commands.metres_typed(text, name) or 0 for name, text in self._size.items())
            except ValueError as error:
                desk.bench.tell(str(error), is_error=True)
            else:
                if editor.change(outline=rectangle((0, 0), (x, y))):
                    desk.the(VenueTool).switch_to(desk, "shape")


def _details(desk: Desk, editor: VenueEditor) -> None:
    bench, venue = desk.bench, editor.venue
    assert venue is not None
    for knob in bench.outline.knobs:
        if knob.group == "Venue" and knob.kind != "venue":
            knob_row(bench, knob, automatic=venue.margin if knob.name == "venue_margin" else None)
    caption("Ceiling (m)")
    shown = "" if venue.ceiling is None else f"{venue.ceiling:g}"
    if (typed := widgets.field("venue/ceiling", shown, em(4.5), "none")) is not None:
        try:
            editor.change(ceiling=commands.metres_typed(typed, "Ceiling"))
        except ValueError as error:
            bench.tell(str(error), is_error=True)
    if venue.start and widgets.button("Let laps start anywhere", "venue/free"):
        editor.change(start=None)
