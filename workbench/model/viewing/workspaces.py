"""Which panels each job needs. The others stay out of the way."""

from typing import NamedTuple


class Workspace(NamedTuple):
    """`panels` are titles; of those that share a dock, the first is in front."""

    purpose: str
    panels: tuple[str, ...]


WORKSPACES = {
    "Generate": Workspace(
        "Shape the batch, and pick from it",
        ("Knobs", "Overlays", "Venue", "Batch", "Selection", "Starred", "Files", "Profile"),
    ),
    "Tune": Workspace(
        "Measure, compare, sweep and search",
        ("Knobs", "Batch", "Selection", "Starred", "Metrics", "Compare", "Sweep", "Auto-tune"),
    ),
    "Debug": Workspace(
        "Drive, replay and probe",
        ("Overlays", "Knobs", "Drive", "Selection", "Timeline", "Profile"),
    ),
    "Edit": Workspace(
        "Shape the selected course by hand, or sketch a new one",
        ("Editor", "Overlays", "Course", "Edited", "Selection", "Starred", "Profile"),
    ),
    "Policy": Workspace(
        "See where your own policy fails, and why",
        (
            *("Knobs", "Overlays", "Policies", "Outcomes", "Starred"),
            *("Weaknesses", "Timeline", "Metrics", "Sweep", "Auto-tune"),
        ),
    ),
}
FIRST_WORKSPACE = "Generate"


def homes_of(panel: str) -> list[str]:
    return [name for name, workspace in WORKSPACES.items() if panel in workspace.panels]
