"""Retakes the picture of a race: ``python -m docs.pictures.race``."""

import argparse
import os
import sys

from track_gen import settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser
from workbench import opening
from workbench.display import OFFSCREEN, Display
from workbench.model.document.bench import Bench

_DRIVEN, _SHOWN = 14.0, 4.0  # seconds


def main() -> int:
    about = "Retake the picture of a race in the workbench."
    return run_program(folder_parser("docs.pictures.race", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    (path,) = claimed(arguments, ["workbench-race"]).values()
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts
    from workbench.view.rules import Rules

    bench = Bench(settings.preset("f1tenth-hall").with_values(num_envs=1), selected=0)
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1720, 1000))
    desk = app.desk
    app.run(1)
    desk.enter("Debug")
    desk.the(Rules).shown = False
    opening.switch_on(desk.all(object), "car.opponents=5")
    opening.cue(desk, None, "car", _DRIVEN, chase=True)
    desk.timeline.seek(_SHOWN)
    app.run(8)
    app.screenshot(path)
    print(f"Saved {path}")
    app.close()
    bench.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
