"""Retakes the README's moving picture: ``python -m docs.pictures.tour`` (Linux, with EGL)."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from track_gen import settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser
from workbench.desk import Desk
from workbench.display import OFFSCREEN, Display
from workbench.model.document import picks
from workbench.model.document.bench import Bench

_SIZE, _STEP = (1200, 700), 0.08
_COLOURS = 256


def _tour(desk: Desk) -> Iterator[float]:
    """Sets up each frame, and yields how long it stays."""
    from workbench import opening
    from workbench.panels.knobs import KnobsPanel
    from workbench.view.layer import Overlay

    bench = desk.bench
    desk.the(KnobsPanel).search = "circuit"
    yield 0.7
    for name, values in (
        ("circuit_corners", range(13, 7, -1)),
        ("circuit_corners", range(10, 19, 2)),
        ("circuit_folding", np.linspace(0.5, 0.8, 7)),
    ):
        for value in values:
            bench.set(name, value)
            yield 0.16
    desk.viewpoint.focus(7)
    picks.toggle_star(bench)
    desk.in_front.add("Selection")
    yield 1.0
    for overlays in "speed", "checkpoints":
        opening.switch_on(desk.all(object), overlays)
        desk.in_front.add("Overlays")
        yield 1.0
    for overlay in desk.all(Overlay):
        overlay.shown &= overlay.name not in ("speed", "checkpoints")
    opening.cue(desk, None, "autopilot", 8.0, chase=True)
    for time in np.arange(3.0, 5.2, _STEP).tolist():
        desk.timeline.seek(time)
        yield _STEP


def main() -> int:
    return run_program(
        folder_parser("docs.pictures.tour", "Retake the README's moving picture."), _run
    )


def _run(arguments: argparse.Namespace) -> int:
    (path,) = claimed(arguments, ["tour"], ".gif").values()
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these two load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts

    bench = Bench(settings.preset("club").with_values(num_envs=12))
    app = App(bench, make_parts(), Display(OFFSCREEN), size=_SIZE)
    frames, delays = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for seconds in _tour(app.desk):
            app.settle()
            app.run(1)
            app.screenshot(shot := Path(scratch, "frame.png"))
            with Image.open(shot) as frame:
                frames.append(
                    frame.quantize(_COLOURS, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
                )
            delays.append(1000 * seconds)
    app.close()
    bench.close()
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=delays, loop=0)
    print(path)
    return 0


if __name__ == "__main__":
    sys.exit(main())
