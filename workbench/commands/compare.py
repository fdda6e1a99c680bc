"""The Compare menu."""

from collections.abc import Callable
from pathlib import Path

from workbench.commands.export import likeliest_scope
from workbench.desk import Desk
from workbench.dialogs.exports import GalleryDialog
from workbench.kit.command import Command
from workbench.kit.panel import panel_named
from workbench.model.document.picks import Picks


def ask_for_gallery(desk: Desk, stem: str, export: Callable[[Picks, Path], str | None]) -> None:
    """Of several settings, on the seeds of the picked courses."""
    desk.dialog = GalleryDialog(desk, likeliest_scope(desk), stem, export, desk.study.remark_on)


def _pin(desk: Desk) -> None:
    desk.study.comparison.pin()
    panel_named(desk, "Compare").come_forward(desk)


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
    "Export A and B as a gallery...",
    lambda desk: ask_for_gallery(desk, "gallery", desk.study.export_comparison),
    section="export",
    enabled=lambda desk: _has_batch(desk) and not desk.bench.shows_files,
)
COMMANDS = (PIN, SWAP, UNPIN, EXPORT)
