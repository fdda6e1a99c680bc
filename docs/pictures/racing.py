"""Retakes the picture of the racing line: ``python -m docs.pictures.racing``."""

import argparse
import os
import sys

from track_gen import settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser
from workbench import opening
from workbench.display import OFFSCREEN, Display
from workbench.model.document.bench import Bench

_DRIVEN, _SHOWN = 34.5, 25.0  # seconds: the second lap is a flying one


def main() -> int:
    about = "Retake the picture of the racing line in the workbench."
    return run_program(folder_parser("docs.pictures.racing", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    (path,) = claimed(arguments, ["workbench-raceline"]).values()
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before these two load OpenGL
    from workbench.app import App
    from workbench.parts import make_parts
    from workbench.view.rules import Rules

    bench = Bench(settings.preset("f1tenth-hall").with_values(num_envs=1), selected=0)
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1440, 900))
    desk = app.desk
    app.run(1)
    desk.enter("Debug")
    opening.cue(desk, None, "car", _DRIVEN, chase=False)
    app.run(2)
    desk.the(Rules).shown = False
    desk.timeline.seek(_SHOWN)
    desk.timeline.hidden_kinds.add("checkpoint")
    opening.switch_on(desk.all(object), "raceline")
    app.run(2)
    desk.viewpoint.focus()
    app.run(6)
    app.screenshot(path)
    print(f"Saved {path}")
    app.close()
    bench.close()
    return 0


if __name__ == "__main__":
    sys.exit(main())
