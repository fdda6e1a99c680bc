"""Shape one road or gate course by hand. `docs/editing.md` is the guide.

Each edit takes a course and returns a new one, whose `problems` say where it breaks a rule.
"""

from track_gen._src.edit.arguments import EditError
from track_gen._src.edit.draft import Draft, Edit
from track_gen._src.edit.gates import (
    add_gate,
    move_gate,
    remove_gate,
    reorder_gate,
    resize_gate,
    turn_gate,
)
from track_gen._src.edit.obstacles import add_obstacle, move_obstacle, remove_obstacle
from track_gen._src.edit.places import distance, locate, snap
from track_gen._src.edit.roads.dimensions import set_radius, set_straight
from track_gen._src.edit.roads.local import drag, set_width
from track_gen._src.edit.roads.measures import (
    Corner,
    Measure,
    Straight,
    corners,
    measure,
    straights,
)
from track_gen._src.edit.roads.relief import set_bank, set_height
from track_gen._src.edit.roads.reroll import reroll
from track_gen._src.edit.roads.sketch import sketch
from track_gen._src.edit.rules.limits import Limits, check
from track_gen._src.edit.whole import mirror, move_start, reverse, scale, shift, turn

__all__ = [
    "Corner",
    "Draft",
    "Edit",
    "EditError",
    "Limits",
    "Measure",
    "Straight",
    "add_gate",
    "add_obstacle",
    "check",
    "corners",
    "distance",
    "drag",
    "locate",
    "measure",
    "mirror",
    "move_gate",
    "move_obstacle",
    "move_start",
    "remove_gate",
    "remove_obstacle",
    "reorder_gate",
    "reroll",
    "resize_gate",
    "reverse",
    "scale",
    "set_bank",
    "set_height",
    "set_radius",
    "set_straight",
    "set_width",
    "shift",
    "sketch",
    "snap",
    "straights",
    "turn",
    "turn_gate",
]
