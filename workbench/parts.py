"""Everything that the app is made of. A new layer, overlay, tool, panel or command goes here."""

from workbench.commands import compare, edit, file, helping, view
from workbench.panels.autotune import AutoTunePanel
from workbench.panels.batch import BatchPanel
from workbench.panels.compare import ComparePanel
from workbench.panels.files import FilesPanel
from workbench.panels.knobs import KnobsPanel
from workbench.panels.metrics import MetricsPanel
from workbench.panels.overlays import OverlaysPanel
from workbench.panels.selection import SelectionPanel
from workbench.panels.sweep import SweepPanel
from workbench.tools.filing import Filing
from workbench.tools.navigation import Navigation
from workbench.tools.studying import Studying
from workbench.view.failures import Failures
from workbench.view.gates import Gates
from workbench.view.legend import Legend
from workbench.view.pinned import Pinned
from workbench.view.points import Points
from workbench.view.readings import Readings
from workbench.view.roads import Roads
from workbench.view.rules import Rules
from workbench.view.tiles import Tiles


def make_parts() -> list[object]:
    """A part's base classes say what it is, and it may be several things at once."""
    return [
        # Layers and overlays: later ones annotate over earlier ones.
        Tiles(),
        Roads(),
        Gates(),
        Pinned(),
        Points(),
        Rules(),
        Failures(),
        Legend(),
        Readings(),
        # Tools: earlier ones get the mouse first.
        Navigation(),
        Studying(),
        Filing(),
        # Panels
        KnobsPanel(),
        BatchPanel(),
        FilesPanel(),
        SelectionPanel(),
        OverlaysPanel(),
        MetricsPanel(),
        ComparePanel(),
        SweepPanel(),
        AutoTunePanel(),
        # Commands: menus and their items come in this order.
        *file.COMMANDS,
        *edit.COMMANDS,
        *compare.COMMANDS,
        *view.COMMANDS,
        *helping.COMMANDS,
    ]
