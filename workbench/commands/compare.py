"""The Compare menu."""

from collections.abc import Callable
from pathlib import Path

from imgui_bundle import imgui

from workbench.commands.command import Command
from workbench.desk import Desk
from workbench.model.browser import unused_path
from workbench.model.study import GALLERY_FORMATS
from workbench.panels.file_dialog import FileDialog


def ask_for_gallery(desk: Desk, stem: str, export: Callable[[Path], None]) -> None:
    start = unused_path(stem, GALLERY_FORMATS[0])
    title = "Export a gallery: PNG, SVG or PDF"
    desk.dialog = FileDialog(title, start, export, saving=True, suffixes=GALLERY_FORMATS)


def _pin(desk: Desk) -> None:
    desk.study.comparison.pin()
    desk.preferences.open_panels["Compare"] = True
    imgui.set_window_focus("Compare")


def _has_batch(desk: Desk) -> bool:
    return desk.bench.batch is not None


def _is_pinned(desk: Desk) -> bool:
    return desk.study.comparison.pinned is not None


def _has_knobs_pinned(desk: Desk) -> bool:
    pinned = desk.study.comparison.pinned
    return pinned is not None and not pinned.is_loaded


PIN = Command("Compare", "Pin as A", _pin, "Ctrl+P", enabled=_has_batch)
SWAP = Command(
    "Compare",
    "Swap A and B",
    lambda d: d.study.comparison.swap(),
    "Ctrl+B",
    enabled=_has_knobs_pinned,
)
UNPIN = Command(
    "Compare", "Unpin A", lambda d: d.study.comparison.unpin(), "Ctrl+Shift+P", enabled=_is_pinned
)
EXPORT = Command(
    "Compare",
    "Export a gallery...",
    lambda desk: ask_for_gallery(desk, "gallery", desk.study.export_comparison),
    section="export",
    enabled=lambda desk: _has_batch(desk) and not desk.bench.shows_files,
)
COMMANDS = (PIN, SWAP, UNPIN, EXPORT)
