"""PNG files, written whole or not at all."""

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from track_gen.settings import write_atomically
from workbench.model.batches.batch import Batch

_MAKER = "TrackGen Workbench"


def save_png(pixels: NDArray[np.uint8], path: Path) -> None:
    encoded, about = io.BytesIO(), PngInfo()
    about.add_text("Software", _MAKER)
    Image.fromarray(pixels).save(encoded, "PNG", pnginfo=about)
    write_atomically(path, encoded.getvalue())


def is_ours(path: Path) -> bool:
    """Whether the workbench made that picture."""
    try:
        with Image.open(path) as image:
            return image.info.get("Software") == _MAKER
    except (OSError, Image.DecompressionBombError):
        return False


def save_figure(batch: Batch, path: Path, selected: int | None) -> None:
    """The batch through matplotlib, for where there is no OpenGL at all."""
    from viz import batch_figure  # a second to import, which the window never needs

    encoded = io.BytesIO()
    batch_figure(batch.result, batch.title, selected, venue=batch.venue).savefig(
        encoded, format="png", metadata={"Software": _MAKER}
    )
    write_atomically(path, encoded.getvalue())
