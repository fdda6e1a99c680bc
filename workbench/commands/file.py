"""The File menu."""

import os
from pathlib import Path

from imgui_bundle import imgui

from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.model.browser import unused_path
from workbench.model.preferences import last_settings_path
from workbench.panels.file_dialog import FileDialog
from workbench.panels.track_dialogs import ExportDialog, OpenDialog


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


def _open_tracks(desk: Desk) -> None:
    desk.dialog = OpenDialog(desk)


def _export(desk: Desk, env: int | None = None) -> None:
    if desk.bench.batch is not None:
        desk.dialog = ExportDialog(desk, desk.bench.batch, env)


def _toggle_files(desk: Desk) -> None:
    bench = desk.bench
    if bench.shows_files:
        bench.show_generated()
    else:
        bench.show_loaded(bench.loaded_kind)


def _has_files(desk: Desk) -> bool:
    return bool(desk.bench.loaded)


def _screenshot(desk: Desk) -> None:
    desk.screenshot_to = unused_path("workbench", ".png")


def _copy_as_python(desk: Desk) -> None:
    imgui.set_clipboard_text(desk.bench.as_python())
    desk.bench.tell("Copied a script that makes exactly this batch")


def _quit(desk: Desk) -> None:
    desk.wants_to_quit = True


OPEN_TRACKS = Command("File", "Open tracks...", _open_tracks, "Ctrl+Shift+O", "tracks")
RELOAD = Command("File", "Reload tracks", lambda d: d.files.assume(), "F5", "tracks", _has_files)
CLOSE_TRACKS = Command(
    "File", "Close tracks", lambda desk: desk.files.close(), "Ctrl+W", "tracks", _has_files
)
SHOW_FILES = Command(
    "File",
    "Show the open tracks",
    _toggle_files,
    "Ctrl+L",
    "tracks",
    _has_files,
    checked=lambda desk: desk.bench.shows_files,
)
REFERENCE = Command(
    "File",
    "Mark them in histograms",
    lambda desk: desk.bench.look(marks_files=not desk.bench.lens.marks_files),
    section="tracks",
    enabled=_has_files,
    checked=lambda desk: desk.bench.lens.marks_files,
)
EXPORT = Command(
    "File", "Export the batch...", _export, "Ctrl+E", "export", lambda d: d.bench.batch is not None
)
EXPORT_SELECTED = Command(
    "File",
    "Export the selection...",
    lambda desk: _export(desk, desk.bench.selected),
    "Ctrl+Shift+E",
    "export",
    lambda desk: desk.bench.batch is not None and desk.bench.selected is not None,
)
SCREENSHOT = Command("File", "Save a screenshot", _screenshot, "F12", "share")
COPY_AS_PYTHON = Command("File", "Copy as Python", _copy_as_python, "Ctrl+Shift+C", "share")
QUIT = Command("File", "Quit", _quit, "Ctrl+Q", "quit")
COMMANDS = (
    Command("File", "Open settings...", _open, "Ctrl+O"),
    Command("File", "Save settings", _save, "Ctrl+S"),
    Command("File", "Save settings as...", _save_as, "Ctrl+Shift+S"),
    Command(
        "File",
        "Restore unsaved settings",
        lambda desk: desk.bench.open(last_settings_path()),
        enabled=lambda _: os.path.lexists(last_settings_path()),
    ),
    *(OPEN_TRACKS, RELOAD, CLOSE_TRACKS, SHOW_FILES, REFERENCE, EXPORT, EXPORT_SELECTED),
    COPY_AS_PYTHON,
    SCREENSHOT,
    QUIT,
)
