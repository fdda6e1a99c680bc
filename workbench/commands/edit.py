"""The Edit menu."""

from workbench.kit.command import Command

UNDO = Command(
    "Edit",
    "Undo",
    lambda desk: desk.bench.undo(),
    "Ctrl+Z",
    enabled=lambda desk: desk.bench.history.can_undo,
    repeats=True,
)
REDO = Command(
    "Edit",
    "Redo",
    lambda desk: desk.bench.redo(),
    "Ctrl+Shift+Z",
    enabled=lambda desk: desk.bench.history.can_redo,
    repeats=True,
)
REROLL = Command("Edit", "Reroll", lambda desk: desk.bench.reroll(), "R", "batch")
CANCEL = Command(
    "Edit",
    "Cancel generating",
    lambda desk: desk.bench.cancel(),
    "Esc",
    "batch",
    enabled=lambda desk: desk.bench.busy,
)
RESET_ALL = Command("Edit", "Reset all knobs", lambda desk: desk.bench.reset_all(), "", "knobs")
COMMANDS = (UNDO, REDO, REROLL, CANCEL, RESET_ALL)
