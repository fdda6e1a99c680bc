"""Retakes the pictures of the Policy workspace: ``python -m docs.pictures.policy``."""

import argparse
import contextlib
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from track_gen import settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser
from workbench.display import OFFSCREEN, Display
from workbench.model.document.bench import Bench

_NAMES = ["workbench-policy", "workbench-policy-replay", "workbench-policy-pair"]
_DRIVER = """
from benchmarks import drivers
from track_gen import sim

def act(seen):
    return drivers.pursuit(sim.CAR_MODELS["f1tenth"], seen, {daring})
"""
_DARING = {"driver": 1.0, "careful": 0.7}


def main() -> int:
    about = "Retake the pictures of the Policy workspace."
    return run_program(folder_parser("docs.pictures.policy", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    paths = [path.absolute() for path in claimed(arguments, _NAMES).values()]
    os.environ["PYOPENGL_PLATFORM"] = "egl"  # before the app loads OpenGL
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, daring in _DARING.items():
            Path(f"{name}.py").write_text(_DRIVER.format(daring=daring))
        _photograph(*paths)
    print("Saved", *paths)
    return 0


def _photograph(overview: Path, crash: Path, pair: Path) -> None:
    from workbench.app import App
    from workbench.parts import make_parts
    from workbench.tools.contesting import replay
    from workbench.view.rules import Rules

    bench = Bench(settings.preset("f1tenth").with_values(num_envs=40))
    app = App(bench, make_parts(), Display(OFFSCREEN), size=(1600, 950))
    desk = app.desk
    desk.enter("Policy")
    desk.policies.choose(0, "driver:act")
    app.run(6)
    app.screenshot(overview)

    desk.policies.choose(1, "careful:act")
    app.run(6)
    app.screenshot(pair)

    results = desk.policies.current[0]
    env = int(np.where(results.failed, results.scores, -2).argmax())
    replay(desk, env)
    app.run(2)
    desk.the(Rules).shown = False
    desk.in_front.add("Outcomes")
    desk.timeline.seek(results.evaluation.courses[env].time + 0.01)
    app.run(6)
    app.screenshot(crash)
    app.close()
    bench.close()


if __name__ == "__main__":
    sys.exit(main())
