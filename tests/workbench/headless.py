"""The whole app in this process, on Polyscope's mock back end: nothing is rasterized."""

import time

import polyscope as ps
from imgui_bundle import imgui

from tests.workbench.harness import PATIENCE, Panels
from workbench import opening
from workbench.app import draw_frame
from workbench.kit.tool import Tool
from workbench.overlays.skins import Skins
from workbench.view.layer import Layer
from workbench.view.scene import Scene


class Headless(Panels):
    """Each frame is a fiftieth of a second, however long it takes."""

    def __init__(self, bench):
        ps.set_use_prefs_file(False)
        ps.set_verbosity(0)
        ps.init("openGL_mock")
        self.scene = None
        super().__init__(bench, (1700, 1400))
        self.camera, self.timeline = self.desk.viewpoint.camera, self.desk.timeline

    def frames(self, count=1):
        if self.scene is None:
            self.desk.the(Skins).shown = False  # a test that is about them switches them on
            self.scene = Scene(self.desk.all(Layer))
        for _ in range(count):
            imgui.new_frame()
            draw_frame(self.desk, self.scene, 0.02, glides=False)
            imgui.render()

    def settle(self):
        deadline = time.monotonic() + PATIENCE
        self.bench.wait()
        self.frames(3)
        while not (self.scene.is_ready and all(tool.is_ready for tool in self.desk.all(Tool))):
            assert time.monotonic() < deadline
            time.sleep(0.01)
            self.frames()
        self.frames()

    def show(self, wanted, kind=None):
        """As ``--show``. Returns the part of that class."""
        opening.switch_on(self.desk.all(object), wanted)
        self.settle()
        return kind and self.desk.the(kind)

    def drive(self, seconds):
        """Pauses after so long."""
        opening.cue(self.desk, None, "autopilot", seconds, chase=False)
        self.settle()
        return self.timeline.recording

    def point_at(self, env, point):
        self.io.add_mouse_pos_event(*self.camera.project(self.bench.grid.offsets[env] + point))
        self.frames(2)

    def close(self):
        ps.remove_all_structures()
        super().close()
