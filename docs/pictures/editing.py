"""Retakes the picture of the Edit workspace: ``python -m docs.pictures.editing``."""

import argparse
import os
import sys

from track_gen import edit, io, settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser
from workbench.desk import Desk
from workbench.display import OFFSCREEN, Display
from workbench.model.document.bench import Bench


def _shape(desk: Desk) -> None:
    """Locks the main straight, adds handles, and selects the sharpest turn."""
    desk.enter("Edit")
    editor = desk.editor
    road = editor.base.course
    assert isinstance(road, io.Road)
    straight = max(edit.straights(road), key=lambda part: part.length)
    editor.apply(edit.Edit("lock", start=straight.start, end=straight.end))
    editor.handles_at_corners()
    hairpin = max(edit.corners(road), key=lambda corner: abs(corner.angle))
    editor.spot = edit.measure(road, hairpin.apex).position[:2]
    desk.viewpoint.focus()


def main() -> int:
    about = "Retake the picture of the Edit workspace."
    return run_program(folder_parser("docs.pictures.editing", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    (path,) = claimed(arguments, ["workbench-edit"]).values()
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these two load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts

    bench = Bench(settings.preset("club").with_values(num_envs=4), selected=3)
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1440, 860))
    app.run(1)
    _shape(app.desk)
    app.run(4)
    app.screenshot(path)
    print(f"Saved {path}")
    app.close()
    bench.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
