"""Retakes the pictures of the docs' tuning job: ``python -m docs.pictures.tuning [--out DIR]``."""

import argparse
import os
import sys
from collections.abc import Iterator

from imgui_bundle import imgui
from PIL import Image

from track_gen import settings
from track_gen.cli import run_program
from track_gen.tuning import Target
from viz import gallery
from viz.output import claimed, folder_parser
from workbench.desk import Desk
from workbench.display import OFFSCREEN, Display
from workbench.model.document.bench import Bench

_PICTURES = ("metrics", "ranking", "sweep", "heat-map", "auto", "compare")
_WHOLE_WINDOW = ("metrics", "compare")


def _job(desk: Desk) -> Iterator[tuple[str, str]]:
    """Does each step, and yields the name of its picture and the panel to show."""
    bench, study = desk.bench, desk.study
    study.plotted |= {"x": "corners", "y": "length", "swept": "corners", "compared": "corners"}
    bench.look(sort_by="corners", colour_by="corners", brushes={"corners": (6.5, 11.5)})
    yield "metrics", "Metrics"
    bench.look(sort_by=None, colour_by=None, brushes={})
    study.sweeping.rank("corners")
    yield "ranking", "Sweep"
    study.sweeping.sweep("circuit_corners")
    yield "sweep", "Sweep"
    study.sweeping.sweep("circuit_corners", "circuit_tightest")
    yield "heat-map", "Sweep"
    study.sweeping.sweep()
    study.comparison.pin()
    study.autotune.targets = [
        Target.parse(goal) for goal in ("corners=9", "length=800", "min_radius>=14", "yield>=0.99")
    ]
    study.autotune.start()
    yield "auto", "Auto-tune"
    study.autotune.apply()
    yield "compare", "Compare"


def main() -> int:
    about = "Retake the pictures of the tuning job."
    return run_program(folder_parser("docs.pictures.tuning", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    paths = claimed(arguments, ["gallery", *(f"tuning-{name}" for name in _PICTURES)])
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these two load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts

    bench = Bench(settings.preset("club").with_values(num_envs=64))
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1440, 860))
    app.desk.preferences.enter("Tune")
    app.run(1)
    for name, panel in _job(app.desk):
        app.desk.study.wait()
        imgui.set_window_focus(panel)
        app.desk.viewpoint.frame_batch()
        app.run(4)
        app.screenshot(path := paths[f"tuning-{name}"])
        if name not in _WHOLE_WINDOW:
            rect = imgui.internal.find_window_by_name(panel).rect()
            Image.open(path).crop((rect.min.x, rect.min.y, rect.max.x, rect.max.y)).save(path)
        print(f"Saved {path}")
    app.close()
    bench.close()
    if status := gallery.main(["--force", "--out", str(path := paths["gallery"])]):
        return status
    Image.open(path).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(path)  # smaller
    return 0


if __name__ == "__main__":
    sys.exit(main())
