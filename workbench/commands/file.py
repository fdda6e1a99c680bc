"""The File menu."""

import os
from pathlib import Path

from imgui_bundle import imgui

from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.model.browser import unused_path
from workbench.model.preferences import last_settings_path
from workbench.panels.file_dialog import FileDialog


def _open(desk: Desk) -> None:
    start = desk.bench.path or Path("settings.toml")
    desk.dialog = FileDialog("Open settings", start, desk.bench.open, saving=False)


def _save_as(desk: Desk) -> None:
    start = desk.bench.path or unused_path(desk.bench.settings.kind, ".toml")
    desk.dialog = FileDialog("Save settings", start, desk.bench.save, saving=True)


def _save(desk: Desk) -> None:
    if desk.bench.path is None:
        _save_as(desk)
    else:
        desk.bench.save(desk.bench.path)


def _screenshot(desk: Desk) -> None:
    desk.screenshot_to = unused_path("workbench", ".png")


def _copy_as_python(desk: Desk) -> None:
    imgui.set_clipboard_text(desk.bench.as_python())
    desk.bench.tell("Copied a script that makes exactly this batch")


def _quit(desk: Desk) -> None:
    desk.wants_to_quit = True


SCREENSHOT = Command("File", "Save a screenshot", _screenshot, "F12", "share")
COPY_AS_PYTHON = Command("File", "Copy as Python", _copy_as_python, "Ctrl+Shift+C", "share")
COMMANDS = (
    Command("File", "Open settings...", _open, "Ctrl+O"),
    Command("File", "Save settings", _save, "Ctrl+S"),
    Command("File", "Save settings as...", _save_as, "Ctrl+Shift+S"),
    Command(
        "File",
        "Restore unsaved settings",
        lambda desk: desk.bench.restore(last_settings_path()),
        enabled=lambda _: os.path.lexists(last_settings_path()),
    ),
    COPY_AS_PYTHON,
    SCREENSHOT,
    Command("File", "Quit", _quit, "Ctrl+Q", "quit"),
)
