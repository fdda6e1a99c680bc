"""A picture to draw over, such as a floor plan or an aerial photo."""

import io
import warnings
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageOps

SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff", ".pgm"
_MOST_PIXELS = 2048  # along a side


@dataclass(frozen=True, eq=False)
class Pixels:
    """`rgb` is `[row, column, 3]`, from the top left."""

    rgb: NDArray[np.uint8] = field(repr=False)

    @classmethod
    def read(cls, path: Path) -> Self:
        """Upright, on white where it is clear, and no larger than is useful. Raises ValueError."""
        try:
            with warnings.catch_warnings(action="ignore"), Image.open(path) as image:
                image.thumbnail((_MOST_PIXELS, _MOST_PIXELS))
                upright = ImageOps.exif_transpose(image).convert("RGBA")
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            why = getattr(error, "strerror", None) or error
            raise ValueError(f"cannot read {path.name} as a picture: {why}") from None
        paper = Image.new("RGBA", upright.size, "white")
        return cls(np.asarray(Image.alpha_composite(paper, upright).convert("RGB")))

    def as_png(self) -> bytes:
        Image.fromarray(self.rgb).save(packed := io.BytesIO(), "png", compress_level=1)
        return packed.getvalue()


@dataclass(frozen=True)
class Backdrop:
    """It lies on the ground with its middle at `centre`, and is `width` metres across."""

    name: str
    pixels: Pixels
    centre: tuple[float, float]
    width: float
    strength: float = 0.5
    """From 0, at which it has faded into the ground, to 1."""

    def __post_init__(self) -> None:
        if not (1e-3 <= self.width <= 1e6 and np.isfinite(self.centre).all()):
            raise ValueError(f"the picture must be 0.001 m to 1,000 km wide; got {self.width:g} m")

    @property
    def box(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Its lower left and its upper right corner."""
        rows, columns, _ = self.pixels.rgb.shape
        half = np.array([1, rows / columns]) * self.width / 2
        return self.centre - half, self.centre + half

    def moved(self, by: ArrayLike) -> Self:
        x, y = np.add(self.centre, by).tolist()
        return replace(self, centre=(x, y))

    def scaled(self, factor: float, about: ArrayLike) -> Self:
        grown = replace(self, width=factor * self.width)
        return grown.moved((factor - 1) * np.subtract(self.centre, about))
