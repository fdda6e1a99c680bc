"""The window and its frame loop."""

import contextlib
import math
import time
from collections.abc import Sequence
from pathlib import Path

import polyscope as ps
from imgui_bundle import imgui

from track_gen import settings as stored
from workbench import glue, theme
from workbench.desk import Desk
from workbench.display import WINDOW
from workbench.model import preferences
from workbench.model.bench import Bench
from workbench.model.preferences import Preferences
from workbench.panels.layout import draw_panels
from workbench.picture import save_png
from workbench.tools.tool import Tool
from workbench.view.layer import Layer
from workbench.view.painter import Painter
from workbench.view.scene import Scene

TITLE = "TrackGen Workbench"
FIRST_SIZE = (1440, 860)
_SMALLEST_SIZE = (480, 320)
_FRAME_SECONDS, _IDLE_FRAME_SECONDS = 1 / 60, 1 / 15
# Polyscope holds the GIL for a whole frame, so generation gets on only between frames.
_WORKER_SECONDS = 0.03
_SECONDS_TO_IDLE, _LONGEST_REST_SECONDS = 2.0, 0.2
_SETTLING_FRAMES = 3  # ImGui needs these to lay out its docks


class App:
    """`backend` is Polyscope's name for one. The layout is kept if a window `remembers`."""

    def __init__(
        self, bench: Bench, parts: Sequence[object], backend: str, *, remembers: bool = True
    ) -> None:
        self._has_window = backend == WINDOW
        self._remembers = remembers and self._has_window
        self.desk = Desk(bench, parts, Preferences.load() if self._remembers else Preferences())
        self.frames = 0
        self._scale, self._samples = 0.0, 1
        self._in_a_hurry = False
        self._last_input, self._last_change = -math.inf, time.monotonic()
        _start_polyscope(backend, self.desk.preferences.window)
        self._density = float(ps.get_ui_scale())
        self._in_software = glue.renders_in_software()
        self._panels = glue.PanelLayer()
        self.scene = Scene(self.desk.all(Layer))
        theme.load_fonts()
        io = imgui.get_io()
        io.config_flags |= imgui.ConfigFlags_.docking_enable
        if self.desk.preferences.docking:
            imgui.load_ini_settings_from_memory(self.desk.preferences.docking)
        ps.set_user_callback(lambda: self._panels.frame(self._draw))
        ps.set_files_dropped_callback(lambda paths: self.desk.files.open(map(Path, paths)))

    @property
    def is_ready(self) -> bool:
        """Whether the screen shows what was asked for, or why it cannot."""
        desk, camera = self.desk, self.desk.viewpoint.camera
        settled = self.frames >= _SETTLING_FRAMES and camera.pose == camera.goal
        drawn = self.scene.showing.batch if self.scene.showing else None
        settled = settled and not desk.in_front and all(tool.is_ready for tool in desk.all(Tool))
        return settled and not desk.bench.busy and drawn is desk.bench.batch and self.scene.is_ready

    def run(self, frames: int | None = None) -> None:
        """Until the user quits, or for so many frames from when the app is ready."""
        left, counting = math.inf if frames is None else frames, False
        self._in_a_hurry = frames is not None
        while not self.desk.wants_to_quit and not (counting and left <= 0):
            self.tick()
            left -= counting
            counting = counting or self.is_ready

    def tick(self) -> None:
        """One frame, and the rest that follows it."""
        desk, start = self.desk, time.monotonic()
        if self._scale != (scale := self._density * desk.preferences.zoom):
            self._scale = scale
            theme.apply(scale)
        # In software, smooth edges cost too much to draw while things move.
        still = start - max(self._last_change, self._last_input) > 0.7 and not desk.bench.busy
        self._smooth(2 if not self._in_software or (still and not self._in_a_hurry) else 1)
        ps.frame_tick()
        self.frames += 1
        desk.wants_to_quit |= ps.window_requests_close()
        if (path := desk.screenshot_to) is not None:
            desk.screenshot_to = None
            try:
                self.screenshot(path)
                desk.bench.tell(f"Saved {path.absolute()}")
            except stored.SettingsError as error:
                desk.bench.tell(str(error), is_error=True)
        self._rest(start)

    def screenshot(self, path: Path) -> None:
        """Saves the whole window. Raises SettingsError if the file cannot be written."""
        self._smooth(2)
        save_png(self._panels.capture(), path)

    def close(self) -> None:
        """Remembers the layout, and any settings that were not saved."""
        desk = self.desk
        if self._remembers and self.frames >= _SETTLING_FRAMES:
            desk.preferences.docking = imgui.save_ini_settings_to_memory()
            desk.preferences.window = list(map(max, ps.get_window_size(), _SMALLEST_SIZE))
            desk.preferences.save()
            if desk.bench.history.can_undo:
                with contextlib.suppress(stored.SettingsError):
                    stored.save(desk.bench.settings, preferences.last_settings_path())
        ps.clear_user_callback()
        ps.shutdown(allow_mid_frame_shutdown=True)

    def _draw(self) -> None:
        now, io = time.monotonic(), imgui.get_io()
        if glue.had_input():
            self._last_input = now
        if draw_frame(self.desk, self.scene, io.delta_time, glides=self.frames > _SETTLING_FRAMES):
            self._last_change = now

    def _rest(self, start: float) -> None:
        bench, now = self.desk.bench, time.monotonic()
        idle = now - self._last_input > _SECONDS_TO_IDLE and now - self._last_change > 0.2
        left = start + (_IDLE_FRAME_SECONDS if idle else _FRAME_SECONDS) - now
        if idle:  # a frame drawn in software takes whole cores, so leave most of the time free
            left = max(left, min(3 * (now - start), _LONGEST_REST_SECONDS))
        if bench.busy:
            bench.poll(max(left, _WORKER_SECONDS))
        elif not self._in_a_hurry:
            time.sleep(max(left, 0.001))

    def _smooth(self, samples: int) -> None:
        if self._samples != samples:
            self._samples = samples
            ps.set_SSAA_factor(samples)
            if not self._has_window:  # EGL's buffers follow only after a render and a resize
                ps.screenshot_to_buffer()
                ps.set_window_size(*ps.get_window_size())


def draw_frame(desk: Desk, scene: Scene, seconds: float, *, glides: bool = True) -> bool:
    """All of the app's own work for one ImGui frame. True if the scene changed."""
    io = imgui.get_io()
    draw_panels(desk)
    desk.hovered = desk.pointer = None
    if not io.want_capture_mouse and imgui.is_mouse_pos_valid():
        desk.pointer = io.mouse_pos.x, io.mouse_pos.y
        any(tool.use_mouse(desk) for tool in desk.all(Tool))
    changes = [tool.advance(desk, seconds) for tool in desk.all(Tool)]
    desk.bench.poll()
    desk.viewpoint.update(seconds if glides else math.inf)
    camera = desk.viewpoint.camera
    changes.append(scene.rebuild(desk.bench, desk.viewpoint.near_envs()))
    changes.append(scene.follow(desk))
    changes.append(scene.look_through(camera))
    scene.annotate(Painter(camera, desk.hovered))
    return any(changes)


def _start_polyscope(backend: str, size: Sequence[int] | None) -> None:
    ps.set_program_name(TITLE)
    ps.set_verbosity(0)
    ps.set_use_prefs_file(False)
    ps.set_display_message_popups(False)
    ps.set_enable_vsync(False)  # it would wait with the GIL held; `App._rest` sleeps instead
    ps.set_frame_tick_limit_fps_mode("ignore_limits")
    ps.set_window_size(*(size or FIRST_SIZE))
    ps.init(backend)
    if size is None and (density := ps.get_ui_scale()) != 1:
        ps.set_window_size(*(round(density * length) for length in FIRST_SIZE))
    ps.set_build_default_gui_panels(False)
    ps.set_open_imgui_window_for_user_callback(False)
