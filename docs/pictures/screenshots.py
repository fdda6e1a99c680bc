"""Retakes the docs' screenshots of the workbench: ``python -m docs.pictures.screenshots``."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from track_gen.cli import run_program
from track_gen.settings import SettingsError
from viz.output import claimed, folder_parser

_ASTRAY = "--num-envs 4 --select 0 --drive --show autopilot.noise=4.8"
_SHOTS = {
    "workbench": "--num-envs 20 --select 7 --no-focus",
    "workbench-collision": f"{_ASTRAY},props --at 6.36 --chase",
    "workbench-checkpoint": f"{_ASTRAY},checkpoints --at 16.32",
    "workbench-probe": "--preset default --num-envs 16 --select 0 --show sdf,probe.scatter=16",
    "workbench-invalid": "--num-envs 16 --set relax_iters=2 --set half_width=0.08 --select 10"
    " --show stages.progress=0.5",
    "workbench-hills": "--preset hills --num-envs 4 --select 0 --show props,curvature",
    "workbench-stage": "--preset stage --num-envs 4 --select 0 --focus",
    "workbench-gates": "--preset gates-3d --num-envs 4 --select 0 --show checkpoints"
    " --drive --at 8",
    "workbench-car": "--preset formula-student --num-envs 9 --select 0 --drive car --at 7.5"
    " --chase --show camera.channel=all,lidar.rays=180,car.edges=cones",
    "workbench-camera": "--preset club --num-envs 4 --select 0 --drive car --at 9 --chase"
    " --show car.opponents=5,camera.samples=4,camera.pixels=480,camera.mount=chase"
    ",camera.sun_elevation=20,camera.sun_color=#ffdcb4",
}
_EVERY_SHOT = "--frames", "3", "--size", "1440x860"
_MOST_BYTES = 300_000


def main() -> int:
    parser = folder_parser("docs.pictures.screenshots", "Retake the screenshots of the workbench.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(_SHOTS))
    return run_program(parser, _run)


def _run(arguments: argparse.Namespace) -> int:
    if unknown := set(arguments.names) - set(_SHOTS):
        raise SettingsError(f"unknown picture {unknown.pop()!r}; choose from {', '.join(_SHOTS)}")
    paths = claimed(arguments, arguments.names or _SHOTS)
    with tempfile.TemporaryDirectory() as scratch:
        for name, path in paths.items():
            taken, options = Path(scratch, "shot.png"), _SHOTS[name]
            command = [sys.executable, "-m", "workbench", *options.split(), *_EVERY_SHOT]
            done = subprocess.run(
                [*command, "--screenshot", str(taken)],
                env=os.environ | {"XDG_CONFIG_HOME": str(Path(scratch, name))},  # the first layout
                capture_output=True,
                text=True,
            )
            if done.returncode or "picture of the batch" in done.stdout:
                print(f"Cannot take {name}.png: {done.stderr or done.stdout}", file=sys.stderr)
                return 1
            _shrink(taken, path)
            print(path)
    return 0


def _shrink(taken: Path, path: Path) -> None:
    """Drops the lowest bits of each colour, only as far as the size demands."""
    with Image.open(taken) as image:
        for bits in (8, 7, 6, 5):
            ImageOps.posterize(image.convert("RGB"), bits).save(path, optimize=True)
            if path.stat().st_size <= _MOST_BYTES:
                return


if __name__ == "__main__":
    sys.exit(main())
