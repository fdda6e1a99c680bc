"""The File menu's part for track files."""

import os
from pathlib import Path

from imgui_bundle import imgui

from track_gen import io
from workbench.commands import project
from workbench.desk import Desk
from workbench.dialogs.files import FileDialog
from workbench.kit import widgets
from workbench.kit.command import Command


class OpenDialog(FileDialog):
    def __init__(self, desk: Desk) -> None:
        last = desk.files.sources.paths[-1:] or (Path("tracks"),)
        suffixes = (*io.SUFFIXES, ".png", ".pgm", ".svg")
        super().__init__(
            "Open tracks or gates", last[0], self._open, saving=False, suffixes=suffixes
        )
        self._desk = desk

    def _open(self, path: Path) -> str | None:
        if not os.path.lexists(path):
            return f"There is no file {path}"
        project.open_paths(self._desk, [path])
        return None

    def draw(self, desk: Desk) -> None:
        super().draw(desk)
        imgui.same_line()
        label = "Open this whole folder"
        widgets.align_right(imgui.calc_text_size(label).x + 2 * imgui.get_style().frame_padding.x)
        if widgets.button(label, "dialog/folder", "Every track file in it"):
            self._open(self.browser.folder)
            desk.dialog = None


def _open_tracks(desk: Desk) -> None:
    desk.dialog = OpenDialog(desk)


def _toggle_files(desk: Desk) -> None:
    bench = desk.bench
    if _shows_files(desk):
        bench.show_generated()
    else:
        bench.show_loaded(bench.loaded_kind)


def _has_files(desk: Desk) -> bool:
    return bool(desk.bench.loaded)


def _names_files(desk: Desk) -> bool:
    return _has_files(desk) or bool(desk.files.missing)


def _shows_files(desk: Desk) -> bool:
    return desk.bench.batch in desk.bench.loaded.values()


OPEN_TRACKS = Command("File", "Open tracks...", _open_tracks, "Ctrl+Shift+O", "tracks")
RELOAD = Command("File", "Reload tracks", lambda d: d.files.assume(), "F5", "tracks", _names_files)
CLOSE_TRACKS = Command(
    "File", "Close tracks", lambda desk: desk.files.close(), "Ctrl+W", "tracks", _names_files
)
SHOW_FILES = Command(
    "File",
    "Show the open tracks",
    _toggle_files,
    "Ctrl+L",
    "tracks",
    _has_files,
    checked=_shows_files,
)
REFERENCE = Command(
    "File",
    "Mark them in histograms",
    lambda desk: desk.bench.look(marks_files=not desk.bench.lens.marks_files),
    section="tracks",
    enabled=_has_files,
    checked=lambda desk: desk.bench.lens.marks_files,
)
COMMANDS = (OPEN_TRACKS, RELOAD, CLOSE_TRACKS, SHOW_FILES, REFERENCE)
