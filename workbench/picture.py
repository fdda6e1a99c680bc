"""PNG files, written whole or not at all."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from track_gen.settings import write_atomically
from workbench.model.batch import Batch


def save_png(pixels: NDArray[np.uint8], path: Path) -> None:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG")
    write_atomically(path, encoded.getvalue())


def save_figure(batch: Batch, path: Path, selected: int | None) -> None:
    """The batch through matplotlib, for where there is no OpenGL at all."""
    from viz import batch_figure  # a second to import, which the window never needs

    title = batch.title.encode(errors="replace").decode().replace("$", r"\$")  # not TeX
    encoded = io.BytesIO()
    batch_figure(batch.result, title, selected).savefig(encoded, format="png")
    write_atomically(path, encoded.getvalue())
