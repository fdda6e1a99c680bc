"""Takes in files that have been read, and brings the Files panel forward."""

from workbench.desk import Desk
from workbench.kit.panel import panel_named
from workbench.kit.tool import Tool


class Filing(Tool):
    def __init__(self) -> None:
        self._announced: object = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        desk.files.poll()
        if desk.bench.loaded is not self._announced and desk.dialog is None:
            self._announced = desk.bench.loaded
            panel = panel_named(desk, "Files")
            if desk.bench.shows_files and self._announced and panel.is_open(desk):
                desk.in_front.add(panel.title)
        return False
