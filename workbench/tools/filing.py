"""Takes in files that have been read or written, and brings the Files panel forward."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.panels.files import FilesPanel
from workbench.tools.tool import Tool


class Filing(Tool):
    def __init__(self) -> None:
        self._announced: object = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        desk.files.poll()
        is_laid_out = imgui.get_frame_count() > 2  # before, the docks would take the focus back
        if desk.bench.loaded is not self._announced and is_laid_out and desk.dialog is None:
            self._announced = desk.bench.loaded
            if desk.bench.shows_files and self._announced:
                desk.the(FilesPanel).set_open(desk, True)
                imgui.set_window_focus(FilesPanel.title)
        return False
