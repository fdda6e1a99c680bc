"""Retakes the picture of a data set: ``python -m docs.pictures.data_set``."""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from track_gen import render, settings
from track_gen.cli import run_program
from viz.output import claimed, folder_parser

_WIDTH, _HEIGHT, _COLUMNS = 400, 300, 3
_SEED = 3
_CORNER_COLORS = "red", "lime", "blue", "yellow"


def main() -> int:
    about = "Retake the picture of a data set, with its boxes and corners."
    return run_program(folder_parser("docs.pictures.data_set", about), _run)


def _run(arguments: argparse.Namespace) -> int:
    (path,) = claimed(arguments, ["data-set"]).values()
    fisheye = render.Lens.from_fov(_WIDTH, _HEIGHT, 130, model="fisheye")
    pictures = [
        *_annotated("drone-race", lens=fisheye),
        *_annotated(
            "formula-student", lens=render.Lens.from_fov(_WIDTH, _HEIGHT, 80), edges="cones"
        ),
    ]
    sheet = Image.new("RGB", (_COLUMNS * _WIDTH, 2 * _HEIGHT))
    for k, picture in enumerate(pictures):
        sheet.paste(picture, (k % _COLUMNS * _WIDTH, k // _COLUMNS * _HEIGHT))
    sheet.save(path, optimize=True)
    print(f"Saved {path}")
    return 0


def _annotated(preset: str, lens: render.Lens, **options: str) -> Iterator[Image.Image]:
    with tempfile.TemporaryDirectory() as folder:
        chosen: dict[str, Any] = {"per_course": 1, "samples": 8, "least_pixels": 25} | options
        done = render.write_data_set(
            settings.preset(preset), _COLUMNS, folder, seed=_SEED, lens=lens, **chosen
        )
        coco = json.loads(done.coco.read_text())
        for image in coco["images"]:
            picture = Image.open(Path(folder, image["file_name"])).convert("RGB")
            pen = ImageDraw.Draw(picture)
            for found in (a for a in coco["annotations"] if a["image_id"] == image["id"]):
                left, top, width, height = found["bbox"]
                pen.rectangle((left - 1, top - 1, left + width, top + height), outline="cyan")
                keypoints = np.reshape(found.get("keypoints", []), (-1, 3))
                for (x, y, seen), color in zip(keypoints, _CORNER_COLORS, strict=False):
                    if seen:
                        pen.ellipse(
                            (x - 3, y - 3, x + 2, y + 2), color if seen == 2 else None, "white"
                        )
            yield picture


if __name__ == "__main__":
    sys.exit(main())
