"""The File menu's part for what leaves the app: courses, galleries, pictures and films."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.dialogs.exports import ExportDialog, GalleryDialog
from workbench.dialogs.film import FilmDialog
from workbench.kit.command import Command
from workbench.model.document.picks import Scope, picks
from workbench.model.filing.browser import unused_path


def likeliest_scope(desk: Desk) -> Scope:
    return "highlighted" if picks(desk.bench, "highlighted") else "all"


def ask_for_files(desk: Desk, scope: Scope | None = None) -> None:
    desk.dialog = ExportDialog(desk, scope or likeliest_scope(desk))


def _ask_for_gallery(desk: Desk) -> None:
    desk.dialog = GalleryDialog(desk, likeliest_scope(desk), "gallery", desk.exports.gallery)


def _ask_for_film(desk: Desk) -> None:
    desk.dialog = FilmDialog(desk)


def _screenshot(desk: Desk) -> None:
    desk.screenshot_to = unused_path("workbench", ".png")


def _copy_as_python(desk: Desk) -> None:
    imgui.set_clipboard_text(desk.bench.as_python())
    desk.bench.tell("Copied a script that makes exactly this batch")


def _has_batch(desk: Desk) -> bool:
    return desk.bench.batch is not None


COURSES = Command("File", "Export courses...", ask_for_files, "Ctrl+E", "export", _has_batch)
SELECTED = Command(
    "File",
    "Export the selection...",
    lambda desk: ask_for_files(desk, "selected"),
    "Ctrl+Shift+E",
    "export",
    lambda desk: _has_batch(desk) and desk.bench.selected is not None,
)
GALLERY = Command("File", "Export a gallery...", _ask_for_gallery, "Ctrl+G", "export", _has_batch)
FILM = Command("File", "Export a picture or film...", _ask_for_film, "Ctrl+M", "export", _has_batch)
SCREENSHOT = Command("File", "Save a screenshot", _screenshot, "F12", "share")
COPY_AS_PYTHON = Command("File", "Copy as Python", _copy_as_python, "Ctrl+Shift+C", "share")
COMMANDS = (COURSES, SELECTED, GALLERY, FILM, COPY_AS_PYTHON, SCREENSHOT)
