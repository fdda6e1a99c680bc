"""Text and marks over the scene, under the panels."""

import math

import numpy as np
from imgui_bundle import imgui
from numpy.typing import ArrayLike, NDArray

from workbench import palette
from workbench.model.camera import Camera, Rect
from workbench.model.grid import Grid
from workbench.palette import Colour
from workbench.theme import em, packed
from workbench.view.key import Key


class Painter:
    """Positions are pixels; `camera.project` gives them for scene points."""

    def __init__(self, camera: Camera, hovered: int | None) -> None:
        self.camera, self.hovered = camera, hovered
        self.canvas = imgui.get_background_draw_list()
        self.keys: list[Key] = []  # add to it, and the `Keys` layer draws them all
        self._tags: list[Rect] = []

    def cells_in_view(self, grid: Grid, at_least: float) -> NDArray[np.intp]:
        """The envs whose cells are in view and `at_least` so many ems wide."""
        centres, view = grid.centres[grid.envs], self.camera.viewport
        depths = (self.camera.eye() - centres) @ self.camera.pose.axes()[2]
        widths = grid.pitch * self.camera.focal_length / np.maximum(depths, 1e-30)
        away = np.abs(self.camera.project(centres) - view.centre) - np.divide(view[2:], 2)
        return np.asarray(grid.envs[(widths >= em(at_least)) & (away.max(1) < widths)])

    def text(
        self, at: ArrayLike, text: str, colour: Colour, anchor: tuple[float, float] = (0, 0)
    ) -> None:
        """`anchor` is the point of the text that lands on `at`, in fractions of its size."""
        corner = np.asarray(at) - np.multiply(tuple(imgui.calc_text_size(text)), anchor)
        self.write(float(corner[0]), float(corner[1]), text, colour)

    def write(self, x: float, y: float, text: str, colour: Colour) -> None:
        """`text` from its upper left corner."""
        if math.isfinite(x + y):
            for _ in range(2):  # the panel layer's soft edges are blended twice, which thins them
                self.canvas.add_text((round(x), round(y)), packed(colour), text)

    def label(self, at: ArrayLike, text: str, colour: Colour, ground: Colour) -> None:
        """Text that ends at `at`, on a patch of `ground` that keeps it legible over a road."""
        corner = np.asarray(at) - tuple(imgui.calc_text_size(text))
        if np.isfinite(corner).all():
            margin = np.array([2, 0])
            low, high = _pixel(corner.round() - margin), _pixel(np.add(at, margin).round())
            self.canvas.add_rect_filled(low, high, packed(ground), em(0.2))
            self.text(corner, text, colour)

    def tag(self, at: ArrayLike, text: str, colour: Colour) -> None:
        """Text on a plate that stands on `at`, kept in the viewport and above earlier tags."""
        view, padding = self.camera.viewport, np.array([em(0.45), em(0.2)])
        size = np.array(tuple(imgui.calc_text_size(text))) + 2 * padding
        corner = np.asarray(at) - size * (0.5, 1)
        corner = np.maximum(np.minimum(corner, np.add(view[:2], view[2:]) - size - 4), view[:2])
        for other in sorted(self._tags, key=lambda other: -other.y):
            if (np.abs(corner + size / 2 - other.centre) < (size + other[2:]) / 2).all():
                corner[1] = other.y - size[1] - 2
        if np.isfinite(corner).all():
            self._tags.append(Rect(*corner.tolist(), *size.tolist()))
            low, high = _pixel(corner.round()), _pixel((corner + size).round())
            self.canvas.add_rect_filled(low, high, packed(palette.BAR), em(0.3))
            self.canvas.add_rect(low, high, packed(colour), em(0.3))
            self.text(corner + padding, text, colour)

    def badge(self, at: ArrayLike, text: str, colour: Colour, radius: float = 0.62) -> None:
        """A few dark characters on a disc, `radius` ems large."""
        if self.camera.viewport.holds(at):
            self.canvas.add_circle_filled(_pixel(at), em(radius), packed(colour))
            self.text(at, text, palette.SKY, (0.5, 0.5))

    def cross(self, at: ArrayLike, radius: float) -> None:
        """The mark of a failure, `radius` ems large."""
        if self.camera.viewport.holds(at):
            self.canvas.add_circle_filled(_pixel(at), em(radius) + 1.5, packed(palette.SKY))
            self.canvas.add_circle_filled(_pixel(at), em(radius), packed(palette.BAD))
            for arm in 0.42 * em(radius) * np.array([[1, 1], [1, -1]]):
                self.line([at - arm, at + arm], palette.SKY, 0.3 * radius)

    def dots(self, pixels: ArrayLike, colour: Colour, radius: float, ring: float = 0.0) -> None:
        """Discs `radius` ems large or, with a `ring` of that width, circles."""
        pixels = np.reshape(pixels, (-1, 2))
        ink, size, width = packed(colour), em(radius), em(ring)
        for x, y in pixels[self.camera.viewport.holds(pixels)].tolist():
            if ring:
                self.canvas.add_circle((x, y), size, ink, 0, width)
            else:
                self.canvas.add_circle_filled((x, y), size, ink)

    def arrow(self, tail: ArrayLike, tip: ArrayLike, colour: Colour, width: float = 0.12) -> None:
        tail, tip = np.asarray(tail), np.asarray(tip)
        if (length := float(np.linalg.norm(tip - tail))) > 1:
            back = (tail - tip) / length * min(em(0.5), length / 2)
            side = 0.5 * back[::-1] * (1, -1)
            self.line([tail, tip], colour, width)
            self.line([tip + back + side, tip, tip + back - side], colour, width)

    def line(
        self, pixels: ArrayLike, colour: Colour, width: float = 0.1, *, closed: bool = False
    ) -> None:
        """`width` is in ems."""
        pixels = np.asarray(pixels)
        if np.isfinite(pixels).all():
            self.canvas.add_polyline(
                [imgui.ImVec2(x, y) for x, y in pixels.tolist()],
                packed(colour),
                flags=imgui.ImDrawFlags_.closed if closed else 0,
                thickness=em(width),
            )


def _pixel(at: ArrayLike) -> imgui.ImVec2:
    return imgui.ImVec2(*np.asarray(at).tolist())
