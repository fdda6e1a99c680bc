"""The Shape menu."""

import os
from collections.abc import Callable
from pathlib import Path

from track_gen import edit
from workbench.desk import Desk
from workbench.dialogs.files import FileDialog
from workbench.kit.command import Command
from workbench.model.batches.loaded import is_loop
from workbench.model.document.backdrop import SUFFIXES
from workbench.model.editing.editor import Mode

Test = Callable[[Desk], bool]


def _has_batch(desk: Desk) -> bool:
    return desk.bench.batch is not None


def _is_editing(desk: Desk) -> bool:
    return desk.is_editing


def _on_a_road(desk: Desk) -> bool:
    return desk.is_editing and desk.editor.has_road


def _has_a_lap(desk: Desk) -> bool:
    return desk.is_editing and is_loop(desk.editor.base.course)


def _has_locks(desk: Desk) -> bool:
    return _on_a_road(desk) and bool(desk.editor.base.draft.locked)


def _using(mode: Mode, label: str, keys: str, enabled: Test = _is_editing) -> Command:
    def use(desk: Desk) -> None:
        desk.enter("Edit")
        desk.editor.use(mode)
        desk.in_front.add("Editor")

    def is_in_use(desk: Desk) -> bool:
        return desk.is_editing and desk.editor.mode == mode

    return Command("Shape", label, use, keys, "modes", enabled, is_in_use)


def _step(label: str, name: str, section: str, enabled: Test = _is_editing) -> Command:
    return Command("Shape", label, lambda d: d.editor.apply(edit.Edit(name)), "", section, enabled)


def _toggle_snap(desk: Desk) -> None:
    desk.editor.options.set("snap", not desk.editor.options.values.snap)


def open_picture(desk: Desk, path: Path) -> str | None:
    if not os.path.lexists(path):
        return f"There is no file {path}"
    desk.enter("Edit")
    if desk.editor.edited is None:
        return "Select a course to lay the picture under."
    return desk.editor.open_picture(path)


def _ask_for_picture(desk: Desk) -> None:
    title, start = "Open a picture to draw over", Path("picture")
    desk.dialog = FileDialog(
        title, start, lambda path: open_picture(desk, path), saving=False, suffixes=SUFFIXES
    )


EDIT = Command(
    "Shape",
    "Edit the selection",
    lambda desk: desk.enter("Edit"),
    "E",
    enabled=lambda desk: _has_batch(desk) and not desk.is_editing,
)
BACK = Command(
    "Shape",
    "Back to the batch",
    lambda desk: desk.enter("Generate"),
    enabled=lambda desk: desk.editor.edited is not None,
)
MODES: dict[Mode, Command] = {
    "shape": _using("shape", "Drag and select", "1"),
    "start": _using("start", "Move the start", "2", _has_a_lap),
    "lock": _using("lock", "Lock parts", "3", _on_a_road),
    "obstacles": _using("obstacles", "Place obstacles", "4"),
    "measure": _using("measure", "Measure", "5"),
    "sketch": _using("sketch", "Sketch a new track", "6", _has_batch),
    "picture": _using("picture", "Place the picture", "7"),
}
SNAP = Command(
    "Shape", "Snap to grid", _toggle_snap, "G", "modes", _is_editing, lambda d: d.editor.snaps
)
HANDLES = Command(
    "Shape",
    "Add handles at corners",
    lambda d: d.editor.handles_at_corners(),
    "",
    "parts",
    _on_a_road,
)
WHOLE_PART = Command(
    "Shape",
    "Select the whole corner or straight",
    lambda desk: desk.editor.select_whole_part(),
    section="parts",
    enabled=lambda desk: _on_a_road(desk) and desk.editor.spot is not None,
)
ADD_GATE = Command(
    "Shape",
    "Add a gate",
    lambda desk: desk.editor.add_gate(),
    section="parts",
    enabled=lambda desk: desk.is_editing and not desk.editor.has_road,
)
REMOVE = Command(
    "Shape",
    "Remove the selected",
    lambda desk: desk.editor.remove_selected(),
    "Delete",
    "parts",
    lambda desk: desk.is_editing and desk.editor.removal is not None,
)
REROLL = Command(
    "Shape",
    "Reroll the unlocked",
    lambda d: d.editor.reroll_the_rest(),
    "Shift+R",
    "locks",
    _has_locks,
)
UNLOCK = _step("Unlock all", "unlock", "locks", _has_locks)
REVERSE, MIRROR = _step("Reverse", "reverse", "whole"), _step("Mirror", "mirror", "whole")
PICTURE = Command("Shape", "Open a picture...", _ask_for_picture, "", "picture", _has_batch)
NO_PICTURE = Command(
    "Shape",
    "Remove the picture",
    lambda desk: desk.editor.change_picture(lambda _: None),
    section="picture",
    enabled=lambda desk: desk.bench.document.backdrop is not None,
)
COMMANDS = (
    *(EDIT, BACK, *MODES.values(), SNAP, HANDLES, WHOLE_PART, ADD_GATE, REMOVE),
    *(REROLL, UNLOCK, REVERSE, MIRROR, PICTURE, NO_PICTURE),
)
