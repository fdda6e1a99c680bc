"""Renders the view alone, with no panels and no window on screen."""

import math
import os
import time
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from track_gen.settings import SettingsError, write_atomically
from workbench import glue, palette, theme
from workbench.desk import Desk
from workbench.film import encoding
from workbench.film.brief import Brief, Sweep
from workbench.film.job import PROGRESS
from workbench.frame import advance_scene, is_settled, place_view
from workbench.model.viewing.camera import Rect
from workbench.model.words import number
from workbench.picture import save_png
from workbench.view.keys import Keys
from workbench.view.layer import Layer
from workbench.view.painter import Painter
from workbench.view.scene import Scene

_PLAIN_SIZE = 1400, 800  # text and marks grow with a picture that is larger
_LARGEST_SMOOTHED = 4096
_DRIVE_SECONDS, _SWEEP_SECONDS = 10.0, 4.0


class Studio:
    def __init__(self, desk: Desk, backend: str, size: tuple[int, int]) -> None:
        self.desk, self._size, self._caption = desk, size, ""
        glue.start_polyscope(backend, size)
        self._marks = glue.PanelLayer()
        self._scene = Scene(desk.all(Layer))
        desk.the(Keys).has_button = False
        theme.load_fonts()
        theme.apply(max(1.0, float(np.divide(size, _PLAIN_SIZE).min())))
        glue.set_smoothing(2 if max(size) <= _LARGEST_SMOOTHED else 1, has_window=False)

    def settle(self) -> None:
        """Until the batch and its overlays are there. No time passes on the timeline."""
        for _ in range(2):  # the legend's height moves the camera a frame later
            self._step(0.0)
            while not is_settled(self.desk, self._scene):
                time.sleep(0.005)
                self._step(0.0)
        if self.desk.bench.problem:
            raise SettingsError(self.desk.bench.problem)

    def shoot(self, brief: Brief) -> None:
        if not brief.is_film:
            save_png(self._picture(), brief.path)
            return
        brief = replace(brief, seconds=self._duration(brief))
        brief.check()
        assert brief.seconds is not None
        count = max(round(brief.seconds * brief.frame_rate), 2)
        frames = self._swept(brief.sweep, count) if brief.sweep else self._played(brief, count)
        encode = encoding.gif if brief.path.suffix.lower() == ".gif" else encoding.mp4
        write_atomically(brief.path, encode(_counted(frames, count), brief.frame_rate))

    def _duration(self, brief: Brief) -> float:
        timeline = self.desk.timeline
        if brief.sweep is not None:
            if self.desk.bench.shows_files:
                raise SettingsError("a sweep needs generated courses, and these come from files")
            return brief.seconds or _SWEEP_SECONDS
        if timeline.recording is None:
            raise SettingsError("a film needs --drive, a recording or --sweep")
        if timeline.source is not None:
            return brief.seconds or _DRIVE_SECONDS
        left = (timeline.span[1] - timeline.time) / timeline.speed
        if (brief.seconds or 0) > 1.001 * left + 0.05:
            raise SettingsError(f"the recording has {left:.4g} seconds left; got {brief.seconds:g}")
        return brief.seconds or left

    def _played(self, brief: Brief, count: int) -> encoding.Frames:
        timeline, step = self.desk.timeline, 1 / brief.frame_rate
        for index in range(count):
            if index:  # a live drive would drop steps to keep up with the clock
                while timeline.span[1] < timeline.time + timeline.speed * step:
                    if not self.desk.drive.step():
                        break
                timeline.playing = True
                self._step(step)
            yield self._picture()

    def _swept(self, sweep: Sweep, count: int) -> encoding.Frames:
        bench, knob = self.desk.bench, sweep.knob
        for share in np.linspace(0, 1, count).tolist():
            bench.set(knob.name, value := sweep.value_at(share), dragging=True)
            bench.wait()
            if refusal := bench.refusals.get(knob.name):
                raise SettingsError(f"at {knob.name} = {value:g}: {refusal.message}")
            self._caption = f"{knob.label}  {number(value)} {knob.unit}".strip()
            yield self._picture()

    def _picture(self) -> NDArray[np.uint8]:
        self.settle()
        pixels = self._marks.capture()
        if pixels.shape[1::-1] != self._size:  # a dense screen gives more pixels than were asked
            pixels = np.asarray(
                Image.fromarray(pixels).resize(self._size, Image.Resampling.LANCZOS)
            )
        return pixels

    def _step(self, seconds: float) -> None:
        def draw() -> None:
            camera = self.desk.viewpoint.camera
            above = theme.em(2.4) * bool(self._caption)
            place_view(camera, Rect(0, above, self._size[0], self._size[1] - above))
            advance_scene(self.desk, self._scene, seconds, math.inf)
            with theme.font(1.3, bold=True):
                middle = self._size[0] / 2, above / 2
                Painter(camera, None).text(middle, self._caption, palette.TEXT, (0.5, 0.5))

        self._marks.frame_unseen(draw, self._size)


def _counted(frames: encoding.Frames, count: int) -> encoding.Frames:
    for done, frame in enumerate(tqdm(frames, total=count, unit="frame", disable=None), 1):
        yield frame
        if PROGRESS in os.environ:
            print(f"frames {done}/{count}", flush=True)
