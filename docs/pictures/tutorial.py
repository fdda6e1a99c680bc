"""Retakes the tutorial's pictures: `python -m docs.pictures.tutorial [--out DIR]`."""

import argparse
import os
import subprocess
import sys
import tempfile

from PIL import Image, ImageOps

from track_gen.cli import run_program
from viz.output import claimed, folder_parser

_TUNED = "--set circuit_corners=9 --set circuit_tightest=0.028"  # what the tutorial's search finds
_SHOTS = {
    "tutorial-preset": "--num-envs 12",
    "tutorial-tuned": f"--num-envs 12 {_TUNED}",
    "tutorial-drive": f"--num-envs 12 {_TUNED} --select 0 --drive car --chase --show lidar --at 9",
}
_WORKBENCH = "-m workbench --preset f1tenth --frames 3 --size 1440x860 --force"


def main() -> int:
    parser = folder_parser("docs.pictures.tutorial", "Retake the pictures of the tutorial.")
    return run_program(parser, _run)


def _run(arguments: argparse.Namespace) -> int:
    for name, path in claimed(arguments, _SHOTS).items():
        with tempfile.TemporaryDirectory() as first_layout:
            command = [sys.executable, *f"{_WORKBENCH} {_SHOTS[name]}".split()]
            environment = os.environ | {"XDG_CONFIG_HOME": first_layout}
            subprocess.run([*command, "--screenshot", path], env=environment, check=True)
        ImageOps.posterize(Image.open(path).convert("RGB"), 6).save(path, optimize=True)  # smaller
    return 0


if __name__ == "__main__":
    sys.exit(main())
