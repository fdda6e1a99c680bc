"""Everything that the app is made of. A new layer, overlay, tool, panel or command goes here."""

from workbench.commands import edit, file, helping, view
from workbench.panels.batch import BatchPanel
from workbench.panels.knobs import KnobsPanel
from workbench.panels.overlays import OverlaysPanel
from workbench.panels.selection import SelectionPanel
from workbench.tools.navigation import Navigation
from workbench.view.failures import Failures
from workbench.view.gates import Gates
from workbench.view.legend import Legend
from workbench.view.points import Points
from workbench.view.roads import Roads
from workbench.view.tiles import Tiles


def make_parts() -> list[object]:
    """A part's base classes say what it is, and it may be several things at once."""
    return [
        # Layers and overlays: later ones annotate over earlier ones.
        Tiles(),
        Roads(),
        Gates(),
        Points(),
        Failures(),
        Legend(),
        # Tools: earlier ones get the mouse first.
        Navigation(),
        # Panels
        KnobsPanel(),
        BatchPanel(),
        SelectionPanel(),
        OverlaysPanel(),
        # Commands: menus and their items come in this order.
        *file.COMMANDS,
        *edit.COMMANDS,
        *view.COMMANDS,
        *helping.COMMANDS,
    ]
