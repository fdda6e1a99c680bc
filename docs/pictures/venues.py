"""Retakes the pictures of venues.md: `python -m docs.pictures.venues`. It needs pdftoppm."""

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image, ImageOps

from track_gen.cli import run_program
from viz.output import claimed, folder_parser

_PAGE = Path(__file__).parents[1] / "venues.md"
_MADE_AS = {
    "venue-gallery": "gallery.png",
    "venue-plan": "sheet-1.png",
    "venue-tables": "sheet-2.png",
    "venue-workbench": "window.png",
}
_WINDOW = """
from workbench import opening
from workbench.__main__ import main
from workbench.tools.venue import VenueTool

def set_up(desk, *_):
    desk.in_front.add("Venue")
    desk.the(VenueTool).switch_to(desk, "shape")
    desk.viewpoint.frame_batch()

opening.set_up = set_up
main("--venue hall.svg --venue-start 12,1.5,0 --num-envs 6 --frames 3 --size 1440x860"
     " --screenshot window.png".split())
"""


def main() -> int:
    parser = folder_parser("docs.pictures.venues", "Retake the pictures of the page on venues.")
    return run_program(parser, _run)


def _run(arguments: argparse.Namespace) -> int:
    paths, page = claimed(arguments, _MADE_AS), _PAGE.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as scratch:

        def run(*command: str) -> None:
            environment = os.environ | {"XDG_CONFIG_HOME": scratch}
            subprocess.run(command, cwd=scratch, env=environment, check=True)

        Path(scratch, "hall.svg").write_text(re.findall(r"```xml\n(.*?)```", page, re.DOTALL)[0])
        for line in re.findall(r"^(?:python -m (?=viz)|(?=trackgen ))(.*)", page, re.MULTILINE):
            run(sys.executable, "-m", *shlex.split(line.replace("trackgen", "track_gen", 1)))
        run("pdftoppm", "-r", "110", "-png", "plans/track_00000.pdf", "sheet")
        run(sys.executable, "-c", _WINDOW)
        for name, path in paths.items():
            with Image.open(Path(scratch, _MADE_AS[name])) as image:
                ImageOps.posterize(image.convert("RGB"), 6).quantize().save(path, optimize=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
