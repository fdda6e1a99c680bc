"""Retakes the pictures of the Edit workspace: ``python -m docs.pictures.editing``."""

import argparse
import math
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
    editor.select(hairpin.apex)
    desk.viewpoint.focus()


def _bank(desk: Desk) -> None:
    """Banks the longest corner of a figure eight."""
    desk.enter("Generate")
    desk.bench.apply_preset("figure-eight")
    desk.bench.wait()
    desk.bench.select(0)
    desk.enter("Edit")
    editor = desk.editor
    road = editor.base.course
    assert isinstance(road, io.Road)
    corner = max(edit.corners(road), key=lambda corner: abs(corner.angle))
    editor.select_stretch(corner.start, corner.end)
    start, end = editor.stretch_on(road)
    bank = math.copysign(math.radians(15), -corner.angle)
    editor.apply(edit.Edit("set_bank", at=start, until=end, bank=bank, reach=editor.reach))
    desk.viewpoint.focus()


def main() -> int:
    about = "Retake the pictures of the Edit workspace."
    return run_program(folder_parser("docs.pictures.editing", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    paths = claimed(arguments, ["workbench-edit", "workbench-edit-bank"]).values()
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these two load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts

    bench = Bench(settings.preset("club").with_values(num_envs=4), selected=3)
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1440, 860))
    app.run(1)
    for prepare, path in zip((_shape, _bank), paths, strict=True):
        prepare(app.desk)
        app.run(4)
        app.screenshot(path)
        print(f"Saved {path}")
    app.close()
    bench.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
