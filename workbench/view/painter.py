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
        self._cells: tuple[Grid, NDArray[np.intp], NDArray[np.float64]] | None = None

    def cells_in_view(self, grid: Grid, at_least: float) -> NDArray[np.intp]:
        """The envs whose cells are in view and `at_least` so many ems wide."""
        if self._cells is None or self._cells[0] is not grid:
            centres, view = grid.centres[grid.envs], self.camera.viewport
            depths = (self.camera.eye() - centres) @ self.camera.pose.axes()[2]
            widths = grid.pitch * self.camera.focal_length / np.maximum(depths, 1e-30)
            away = np.abs(self.camera.project(centres) - view.centre) - np.divide(view[2:], 2)
            seen = away.max(1) < widths
            self._cells = grid, grid.envs[seen], widths[seen]
        _, envs, widths = self._cells
        return np.asarray(envs[widths >= em(at_least)])

    def text(
        self, at: ArrayLike, text: str, colour: Colour, anchor: tuple[float, float] = (0, 0)
    ) -> None:
        """`anchor` is the point of the text that lands on `at`, in fractions of its size."""
        (x, y), size = np.asarray(at).tolist(), imgui.calc_text_size(text)
        self.write(x - size.x * anchor[0], y - size.y * anchor[1], text, colour)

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
        (x, y), view = np.asarray(at).tolist(), self.camera.viewport
        if not math.isfinite(x + y):
            return
        size = imgui.calc_text_size(text)
        width, height = size.x + em(0.9), size.y + em(0.4)
        x = max(min(x - width / 2, view.x + view.width - width - 4), view.x)
        y = max(min(y - height, view.y + view.height - height - 4), view.y)
        for other in sorted(self._tags, key=lambda other: -other.y):
            if -width < x - other.x < other.width and -height < y - other.y < other.height:
                y = other.y - height - 2
        self._tags.append(Rect(x, y, width, height))
        low, high = (round(x), round(y)), (round(x + width), round(y + height))
        self.canvas.add_rect_filled(low, high, packed(palette.BAR), em(0.3))
        self.canvas.add_rect(low, high, packed(colour), em(0.3))
        self.write(x + em(0.45), y + em(0.2), text, colour)

    def badge(self, at: ArrayLike, text: str, colour: Colour, radius: float = 0.62) -> None:
        """A few dark characters on a disc, `radius` ems large."""
        (x, y), view = np.asarray(at).tolist(), self.camera.viewport
        if 0 <= x - view.x <= view.width and 0 <= y - view.y <= view.height:
            self.canvas.add_circle_filled((x, y), em(radius), packed(colour))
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
