"""The picture of an occupancy map, and where it lies."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit, read_bytes, size_of
from track_gen._src.core.files.tree import Node
from track_gen._src.io.lines import Array


def about_picture(path: Path) -> Path | None:
    """The map's YAML if this is its picture, and None if it is no picture."""
    if not read_bytes(path, 8).startswith((b"\x89PNG", b"P5\n", b"P5 ", b"P5\r")):
        return None
    if not (beside := path.with_suffix(".yaml")).is_file():
        raise Fault(f"a map's picture needs {beside.name} beside it, for its scale and origin")
    return beside


def picture_of(root: Node, path: Path) -> tuple[Array, Array, Array]:
    """Its grey, bottom row first; and the shift and the matrix that turn pixels into metres."""
    resolution, (x, y, yaw) = root.need("resolution").positive(), root.need("origin").vector(2)
    negate = root.get("negate")
    grey = _grey(image_path(root.need("image"), path))
    if negate and negate.text().lower() not in ("0", "0.0", "false", "no"):
        grey = 255 - grey
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    return grey[::-1], np.array([x, y]), resolution * turn


def image_path(image: Node, path: Path) -> Path:
    """Maps get moved and renamed, and the gym itself goes by the YAML's name."""
    named = path.parent / image.text().replace("\\", "/")
    for candidate in (named, path.parent / named.name, path.with_suffix(".png")):
        try:
            size = size_of(candidate)
        except Fault:
            continue
        check_limit("image_bytes", size)
        return candidate
    raise image.fault(f"must name a picture beside this file; there is no {image.text()!r:.80}")


def _grey(path: Path) -> Array:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            with Image.open(path, formats=["PNG", "PPM", "BMP", "JPEG"]) as image:
                check_limit("pixels", image.width * image.height)
                if image.mode.startswith("I"):
                    return np.asarray(np.asarray(image) >> 8, np.uint8)
                if image.has_transparency_data:
                    paper = Image.new("RGBA", image.size, "white")
                    return np.asarray(
                        Image.alpha_composite(paper, image.convert("RGBA")).convert("L")
                    )
                return np.asarray(image.convert("L"))
    except Image.DecompressionBombError:
        raise Fault(f"its image has over {LIMITS['pixels']:,} pixels, which is the limit") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Fault(f"its image {path.name} cannot be read: {error}") from None
