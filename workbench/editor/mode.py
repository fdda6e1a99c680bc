"""What every mode of the editor has in common."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from track_gen import io
from workbench import palette
from workbench.editor.pointer import Pointer
from workbench.model.batches.edited import Edited
from workbench.model.editing.editor import Editor
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.painter import Painter

GESTURE = "mouse"
Act = Callable[[Pointer], object]


def _nothing(_: Pointer) -> None:
    pass


@dataclass(frozen=True)
class Grip:
    """What a press has taken hold of. Unless it is dragged, letting go is a click."""

    drag: Act = _nothing
    drop: Act = _nothing
    click: Act = _nothing
    double_click: Act = _nothing


class MouseMode:
    hint = ""
    """How it is used, in a sentence or two."""

    def grab(self, pointer: Pointer) -> Grip | None:
        """For a press. None leaves the mouse to the camera."""
        raise NotImplementedError

    def click_ground(self, pointer: Pointer, *, twice: bool) -> None:
        """For a click on which `grab` took hold of nothing."""

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        """`pointer` is None while the mouse is over a panel."""


def road_of(edited: Edited | None) -> io.Road:
    assert edited is not None and isinstance(edited.course, io.Road), "the mode is for roads"
    return edited.course


def gates_of(edited: Edited | None) -> io.GateCourse:
    assert edited is not None and isinstance(edited.course, io.GateCourse), "it is for gates"
    return edited.course


def knot(painter: Painter, pixels: ArrayLike, colour: Colour, radius: float = 0.3) -> None:
    """A dot with a dark rim, which shows on any ground."""
    painter.dots(pixels, palette.SKY, radius + 0.12)
    painter.dots(pixels, colour, radius)


def stroke(
    painter: Painter, pixels: ArrayLike, colour: Colour, width: float = 0.14, closed: bool = False
) -> None:
    """A line with a dark rim."""
    painter.line(pixels, palette.SKY, width + 0.16, closed=closed)
    painter.line(pixels, colour, width, closed=closed)


def say(painter: Painter, pixel: ArrayLike, words: str, colour: Colour = palette.TEXT) -> None:
    """Beside a place, and clear of it."""
    if painter.camera.viewport.holds(pixel):
        painter.labels.keep_clear(np.asarray(pixel), em(1.2))
        with font(0.92):
            painter.tag(pixel, words, colour)
