"""What is left of an SVG or a DXF file once only its lines matter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.io.lines import Array


class Stroke(NamedTuple):
    points: Array
    """`[n, 2]`, with y up. A closed one ends on its first point."""
    layers: tuple[str, ...]
    """Its layer, after any that this lies within."""


@dataclass(frozen=True)
class Drawing:
    strokes: Sequence[Stroke]
    unit: float | None
    """The metres in one unit of `Stroke.points`, if the file says."""
    scale: int | None = None
    """N, if a text in it says 1:N. `unit` allows for that."""

    def __post_init__(self) -> None:
        if not self.strokes:
            raise Fault("has no visible lines or shapes. A picture within it is not traced")
        if not all((np.abs(stroke.points) <= LIMITS["metres"]).all() for stroke in self.strokes):
            raise Fault(f"has a coordinate that is not a number within ±{LIMITS['metres']:.0e}")

    @property
    def size(self) -> Array:
        """The width and height of all that is drawn, in its own units."""
        return np.asarray(np.ptp(np.vstack([stroke.points for stroke in self.strokes]), axis=0))

    @property
    def layers(self) -> list[str]:
        return sorted({layer for stroke in self.strokes for layer in stroke.layers})
