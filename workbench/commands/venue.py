"""The File menu's part for the venue."""

import os
from pathlib import Path

from imgui_bundle import imgui

from track_gen import io
from workbench.desk import Desk
from workbench.dialogs.files import FIELD_EMS, FileDialog, aside, label
from workbench.kit import widgets
from workbench.kit.command import Command
from workbench.kit.panel import panel_named
from workbench.theme import em
from workbench.tools.venue import VenueTool


class VenueDialog(FileDialog):
    def __init__(self, desk: Desk) -> None:
        title, suffixes = "Open a venue: a ROS map, or an SVG or DXF plan", io.VENUE_SUFFIXES
        super().__init__(title, Path("hall.yaml"), self._open, saving=False, suffixes=suffixes)
        self._desk, self._typed = desk, {"Width": "", "Layers": ""}

    def draw(self, desk: Desk) -> None:
        for name, hint, about in (
            ("Width", "metres", "The hall's real size along x, if a plan's units do not give it."),
            ("Layers", "all", "Those of a plan that hold walls and pillars, with commas between."),
        ):
            label(name)
            typed = widgets.field(f"venue/{name}", self._typed[name], em(FIELD_EMS), hint)
            if typed is not None:
                self._typed[name] = typed
                self.ignore_enter()
            aside(about)
        imgui.separator()
        super().draw(desk)

    def _open(self, path: Path) -> str | None:
        if not os.path.lexists(path):
            return f"There is no file {path}"
        try:
            width = metres_typed(self._typed["Width"], "Width")
        except ValueError as error:
            return str(error)
        layers = [name for name in self._typed["Layers"].split(",") if name.strip()]
        self._desk.the(VenueTool).editor(self._desk).open(path, width, layers)
        panel_named(self._desk, "Venue").come_forward(self._desk)
        return None


def metres_typed(text: str, name: str) -> float | None:
    """None for an empty box."""
    try:
        return float(text.strip().removesuffix("m").replace(",", ".")) if text.strip() else None
    except ValueError:
        raise ValueError(f"{name} must be a number of metres; got {text!r:.40}") from None


def _open(desk: Desk) -> None:
    desk.dialog = VenueDialog(desk)


OPEN = Command("File", "Open a venue...", _open, section="venue")
REMOVE = Command(
    "File",
    "Remove the venue",
    lambda desk: desk.the(VenueTool).editor(desk).remove(),
    section="venue",
    enabled=lambda desk: desk.bench.settings.config.venue is not None,
)
COMMANDS = (OPEN, REMOVE)
