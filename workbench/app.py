"""The window and its frame loop."""

import math
import time
import traceback
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polyscope as ps
from imgui_bundle import imgui

from track_gen import settings as stored
from workbench import glue, theme
from workbench.commands import project, shaping
from workbench.desk import Desk
from workbench.display import WINDOW, Display
from workbench.frame import advance_scene, is_settled
from workbench.kit.tool import Tool
from workbench.model.document.backdrop import SUFFIXES as PICTURES
from workbench.model.document.bench import Bench
from workbench.model.viewing.preferences import Preferences
from workbench.panels.layout import draw_panels
from workbench.picture import save_png
from workbench.project.session import Session
from workbench.view.layer import Layer
from workbench.view.scene import Scene

FIRST_SIZE = (1600, 950)
_FRAME_ROOM = (40, 70)  # for the window's place, its border and its title bar
_SMALLEST_SIZE = (480, 320)
_FRAME_SECONDS, _IDLE_FRAME_SECONDS = 1 / 60, 1 / 15
# Polyscope holds the GIL for a whole frame, so generation gets on only between frames.
_WORKER_SECONDS, _LAYER_SECONDS = 0.03, 0.015
_SECONDS_TO_IDLE, _LONGEST_REST_SECONDS = 2.0, 0.2
_SETTLING_FRAMES = 3  # ImGui needs these to lay out its docks


class App:
    """A window that `remembers` keeps its layout. Its `size` is by default the last one."""

    def __init__(
        self,
        bench: Bench,
        parts: Sequence[object],
        display: Display,
        *,
        remembers: bool = True,
        size: tuple[int, int] | None = None,
    ) -> None:
        assert display.backend is not None
        self._has_window = display.backend == WINDOW
        self._remembers = remembers and self._has_window
        self.desk = Desk(bench, parts, Preferences.load() if self._remembers else Preferences())
        self.frames = 0
        self._scale, self._samples = 0.0, 1
        self._in_a_hurry = False
        self._last_input, self._last_change = -math.inf, time.monotonic()
        self._reported: set[str] = set()
        self._recent = self.desk.preferences.recent
        last = self.desk.preferences.window
        glue.start_polyscope(display.backend, size or _fitted(last or FIRST_SIZE, display))
        self._density = float(ps.get_ui_scale())
        if not (size or last) and self._density != 1:
            ps.set_window_size(*_fitted([self._density * side for side in FIRST_SIZE], display))
        self._in_software = glue.renders_in_software()
        self._panels = glue.PanelLayer()
        self.scene = Scene(self.desk.all(Layer))
        theme.load_fonts()
        io = imgui.get_io()
        io.config_flags |= imgui.ConfigFlags_.docking_enable
        if self.desk.preferences.docking:
            imgui.load_ini_settings_from_memory(self.desk.preferences.docking)
        ps.set_user_callback(lambda: self._panels.frame(self._draw))
        ps.set_files_dropped_callback(self._take_drop)

    @property
    def is_ready(self) -> bool:
        """Whether the screen shows what was asked for, or why it cannot."""
        desk, camera = self.desk, self.desk.viewpoint.camera
        settled = self.frames >= _SETTLING_FRAMES and camera.pose == camera.goal
        return settled and not desk.in_front and is_settled(desk, self.scene)

    def settle(self) -> None:
        """Runs frames until the app is ready."""
        self.tick()
        while not (self.is_ready or self.desk.wants_to_quit):
            self.tick()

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
        if ps.window_requests_close():
            project.QUIT.run(desk)
        if self._remembers and self._recent != desk.preferences.recent:
            self._remember()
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
        """Remembers the layout. Unless the user chose to quit, unsaved work stays autosaved."""
        for session in self.desk.all(Session):
            session.close(self.desk, by_choice=self.desk.wants_to_quit)
        if self._remembers and self.frames >= _SETTLING_FRAMES:
            self._remember()
        ps.clear_user_callback()
        ps.shutdown(allow_mid_frame_shutdown=True)

    def _remember(self) -> None:
        preferences = self.desk.preferences
        preferences.docking = imgui.save_ini_settings_to_memory()
        preferences.window = list(map(max, ps.get_window_size(), _SMALLEST_SIZE))
        preferences.save()
        self._recent = preferences.recent

    def _take_drop(self, names: Sequence[str]) -> None:
        paths = list(map(Path, names))
        if self.desk.is_editing and len(paths) == 1 and paths[0].suffix.lower() in PICTURES:
            self.desk.next_frame.append(lambda desk: shaping.open_picture(desk, paths[0]))
        else:
            self.desk.next_frame.append(lambda desk: project.open_paths(desk, paths))

    def _draw(self) -> None:
        now, io = time.monotonic(), imgui.get_io()
        if glue.had_input():
            self._last_input = now
        glides = self.frames > _SETTLING_FRAMES
        try:
            if draw_frame(self.desk, self.scene, io.delta_time, glides=glides):
                self._last_change = now
        except Exception as error:
            if self._in_a_hurry:  # nobody is there to read it
                raise
            self._survive(error)

    def _survive(self, error: Exception) -> None:
        """A fault in one part must not take the window, and the user's work, with it."""
        io = imgui.get_io()  # ImGui closes what the frame left open, if it may do so quietly
        io.config_error_recovery_enable_assert = io.config_error_recovery_enable_tooltip = False
        place = "".join(traceback.format_tb(error.__traceback__))
        if place not in self._reported:
            self._reported.add(place)
            traceback.print_exception(error)
            words = f"The workbench has a fault: {error!r:.200}. The terminal has the details."
            self.desk.bench.tell(words, is_error=True)

    def _rest(self, start: float) -> None:
        for layer in self.scene.layers:
            layer.give_way(_LAYER_SECONDS)
        bench, now = self.desk.bench, time.monotonic()
        idle = now - self._last_input > _SECONDS_TO_IDLE and now - self._last_change > 0.2
        left = start + (_IDLE_FRAME_SECONDS if idle else _FRAME_SECONDS) - now
        if idle:  # a frame drawn in software takes whole cores, so leave most of the time free
            left = max(left, min(3 * (now - start), _LONGEST_REST_SECONDS))
        if idle and bench.busy and bench.batch is None:  # and nearly all of it to the compiler
            left = max(left, min(10 * (now - start), 2 * _LONGEST_REST_SECONDS))
        if bench.busy:
            bench.poll(max(left, _WORKER_SECONDS))
        elif not self._in_a_hurry:
            time.sleep(max(left, 0.001))

    def _smooth(self, samples: int) -> None:
        if self._samples != samples:
            self._samples = samples
            glue.set_smoothing(samples, has_window=self._has_window)


def draw_frame(desk: Desk, scene: Scene, seconds: float, *, glides: bool = True) -> bool:
    """All of the app's own work for one ImGui frame. True if the scene changed."""
    io = imgui.get_io()
    draw_panels(desk)
    desk.hovered = desk.pointer = None
    if not io.want_capture_mouse and imgui.is_mouse_pos_valid():
        desk.pointer = io.mouse_pos.x, io.mouse_pos.y
        any(tool.use_mouse(desk) for tool in desk.all(Tool))
    return advance_scene(desk, scene, seconds, seconds if glides else math.inf)


def _fitted(size: Sequence[float], display: Display) -> tuple[int, int]:
    """No larger than the screen has room for."""
    room = np.subtract(display.work_area or (math.inf, math.inf), _FRAME_ROOM)
    width, height = np.clip(size, _SMALLEST_SIZE, np.maximum(room, _SMALLEST_SIZE)).round().tolist()
    return int(width), int(height)
