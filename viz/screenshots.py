"""Retakes the docs' screenshots of the workbench: ``python -m viz.screenshots [--out DIR]``."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

_SHOTS = {
    "workbench": "--set half_width=0.075 --set width_variation=0.25 --select 19",
    "workbench-invalid": "--num-envs 16 --set relax_iters=2 --set half_width=0.08 --select 10",
    "workbench-hills": "--preset hills --num-envs 9 --select 4",
    "workbench-gates": "--preset gates-3d --num-envs 9 --select 4 --focus",
}


def main() -> int:
    parser = argparse.ArgumentParser(description="Retake the screenshots of the workbench.")
    parser.add_argument("--out", type=Path, default=Path("assets"), metavar="DIR")
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, options in _SHOTS.items():
            taken = Path(scratch, "shot.png")
            command = [sys.executable, "-m", "workbench", *options.split(), "--frames", "3"]
            done = subprocess.run(
                [*command, "--screenshot", str(taken)],
                env=os.environ | {"XDG_CONFIG_HOME": str(Path(scratch, name))},  # the first layout
                capture_output=True,
                text=True,
            )
            if done.returncode or "picture of the batch" in done.stdout:
                print(f"Cannot take {name}.png: {done.stderr or done.stdout}", file=sys.stderr)
                return 1
            Image.open(taken).save(out / f"{name}.png", optimize=True)
            print(out / f"{name}.png")
    return 0


if __name__ == "__main__":
    sys.exit(main())
