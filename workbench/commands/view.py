"""The View and Window menus."""

from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.model.viewing.workspaces import WORKSPACES


def _toggle_top_down(desk: Desk) -> None:
    desk.viewpoint.look_from(top=not desk.viewpoint.is_top_down)


def _reset_layout(desk: Desk) -> None:
    desk.preferences.panels.clear()
    desk.preferences.zoom, desk.wants_first_layout = 1.0, True


def _toggle_view_alone(desk: Desk) -> None:
    desk.view_alone = not desk.view_alone
    if desk.view_alone:
        desk.bench.tell(f"{VIEW_ALONE.keys} brings the panels back")
    else:
        desk.bench.notice = None


def _entering(name: str, number: int) -> Command:
    return Command(
        "Window",
        name,
        lambda desk: desk.enter(name),
        f"Ctrl+{number}",
        "workspaces",
        checked=lambda desk: desk.preferences.workspace == name,
    )


def _stepping(label: str, keys: str, step: int) -> Command:
    return Command(
        "View",
        label,
        lambda desk: desk.bench.step_selection(step),
        keys,
        "select",
        enabled=lambda desk: not desk.drive.by_hand,  # the arrow keys steer
        repeats=True,
    )


SHOW_ALL = Command("View", "Show the whole batch", lambda desk: desk.viewpoint.frame_batch(), "A")
FOCUS = Command("View", "Focus on the selection", lambda desk: desk.viewpoint.focus(), "F")
TOP_DOWN = Command(
    "View", "Look from above", _toggle_top_down, "T", checked=lambda d: d.viewpoint.is_top_down
)
PREVIOUS, NEXT = _stepping("Select previous", "Left", -1), _stepping("Select next", "Right", 1)
VIEW_ALONE = Command("View", "Hide the panels", _toggle_view_alone, "H")
ENTER = tuple(_entering(name, number) for number, name in enumerate(WORKSPACES, 1))
COMMANDS = (
    SHOW_ALL,
    FOCUS,
    TOP_DOWN,
    VIEW_ALONE,
    PREVIOUS,
    NEXT,
    Command(
        "View",
        "Select next invalid",
        lambda desk: desk.bench.select_next_invalid(),
        "I",
        "select",
        enabled=lambda desk: bool(desk.bench.batch and desk.bench.batch.failures),
    ),
    Command("Window", "Larger text", lambda desk: desk.preferences.zoom_by(0.125), "Ctrl+="),
    Command("Window", "Smaller text", lambda desk: desk.preferences.zoom_by(-0.125), "Ctrl+-"),
    Command("Window", "Reset the layout", _reset_layout),
)
