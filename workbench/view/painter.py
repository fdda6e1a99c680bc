"""Text and marks over the scene, under the panels."""

import math
import weakref
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from imgui_bundle import imgui
from numpy.typing import ArrayLike, NDArray

from workbench import palette
from workbench.model.arrays import Floats
from workbench.model.viewing.camera import Camera, Rect
from workbench.model.viewing.grid import Grid
from workbench.palette import Colour
from workbench.theme import FONT_SIZE, em, font, packed
from workbench.view.key import Key
from workbench.view.labels import Labels

_cells = weakref.WeakKeyDictionary[Grid, tuple[object, NDArray[np.intp], NDArray[np.float64]]]()


class _Tag(NamedTuple):
    at: tuple[float, float]
    text: str
    colour: Colour
    size: float
    urgent: bool


class Painter:
    """Positions are pixels; `camera.project` gives them for scene points."""

    def __init__(self, camera: Camera, hovered: int | None) -> None:
        self.camera, self.hovered = camera, hovered
        self.canvas = imgui.get_background_draw_list()
        self.keys: list[Key] = []  # add to it, and the `Keys` layer draws them all
        self.labels = Labels(camera.viewport)
        self._tags: list[_Tag] = []
        self._cards: list[tuple[float, float, Callable[[Rect], None]]] = []
        self._numbers: dict[tuple[int, int], tuple[int, Colour]] = {}

    def cells_in_view(self, grid: Grid, at_least: float) -> NDArray[np.intp]:
        """The envs whose cells are in view and `at_least` so many ems wide."""
        state = self.camera.state
        if grid not in _cells or _cells[grid][0] != state:
            centres, view = grid.centres[grid.envs], self.camera.viewport
            widths = grid.pitch * self.camera.scale_at(centres)
            away = np.abs(self.camera.project(centres) - view.centre) - np.divide(view[2:], 2)
            seen = away.max(1) < widths
            # The cell that the camera is in has its centre anywhere, even behind.
            here = grid.envs == grid.env_at(self.camera.pose.target)
            widths[here], seen = grid.pitch * self.camera.pixels_per_unit, seen | here
            _cells[grid] = state, grid.envs[seen], widths[seen]
        _, envs, widths = _cells[grid]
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
            at, ink = imgui.ImVec2(round(x), round(y)), packed(colour)
            for _ in range(2):  # the panel layer's soft edges are blended twice, which thins them
                self.canvas.add_text(at, ink, text)

    def label(self, at: ArrayLike, text: str, colour: Colour, ground: Colour) -> None:
        """Text that ends at `at`, on a patch of `ground` that keeps it legible over a road."""
        corner = np.asarray(at) - tuple(imgui.calc_text_size(text))
        if np.isfinite(corner).all():
            margin = np.array([2, 0])
            low, high = _pixel(corner.round() - margin), _pixel(np.add(at, margin).round())
            self.labels.take(Rect(low.x, low.y, high.x - low.x, high.y - low.y))
            self.canvas.add_rect_filled(low, high, packed(ground), em(0.2))
            self.text(corner, text, colour)

    def tag(self, at: ArrayLike, text: str, colour: Colour, *, urgent: bool = False) -> None:
        """Text on a plate, on `at` or as near as there is room. An urgent one chooses first."""
        x, y = np.asarray(at).tolist()
        if math.isfinite(x + y):
            size = imgui.get_style().font_size_base / FONT_SIZE
            self._tags.append(_Tag((x, y), text, colour, size, urgent))

    def number(self, at: ArrayLike, number: int, colour: Colour) -> None:
        """A numbered disc, which is left out if its room is taken. A later one replaces it."""
        if self.camera.viewport.holds(at):
            x, y = np.asarray(at).tolist()
            self._numbers[round(x), round(y)] = number, colour

    def badge(self, at: ArrayLike, text: str, colour: Colour, radius: float = 0.62) -> None:
        """A few dark characters on a disc, `radius` ems large, which tags keep clear of."""
        if self.camera.viewport.holds(at):
            self.labels.keep_clear(at, em(radius))
            self.canvas.add_circle_filled(_pixel(at), em(radius), packed(colour))
            self.text(at, text, palette.SKY, (0.5, 0.5))

    def card(self, width: float, height: float, draw: Callable[[Rect], None]) -> None:
        """`draw` is called last, with a corner of the view that hides nothing of note."""
        self._cards.append((width, height, draw))

    def plate(self, place: Rect, edge: Colour) -> None:
        """The ground of a tag or a card."""
        low = round(place.x), round(place.y)
        high = round(place.x + place.width), round(place.y + place.height)
        self.canvas.add_rect_filled(low, high, packed(palette.BAR), em(0.35))
        self.canvas.add_rect(low, high, packed(edge), em(0.35))

    def finish(self) -> None:
        """Draws cards, tags and numbers, now that every layer has said what must stay in sight."""
        for width, height, draw in self._cards:
            draw(self.labels.place_in_a_corner(width, height, em(0.6)))
        placed = []
        for tag in sorted(self._tags, key=lambda tag: not tag.urgent):
            with font(tag.size, bold=tag.urgent):
                size = imgui.calc_text_size(tag.text)
                place = self.labels.place_near(tag.at, size.x + em(0.9), size.y + em(0.4))
                placed.append((tag, place))
        with font(0.72, bold=True):
            for at, (number, colour) in self._numbers.items():
                radius = 0.8 if number < 100 else 1.05
                if self.labels.is_free(at, 0.85 * em(radius)):
                    self.badge(at, str(number), colour, radius)
        for tag, place in placed:
            (x, y), (left, top, width, height) = tag.at, place
            edge = min(max(x, left), left + width), min(max(y, top), top + height)
            if math.dist(edge, tag.at) > em(0.5):
                self.line(np.array([edge, tag.at]), tag.colour, 0.07)
        for tag, place in placed:
            with font(tag.size, bold=tag.urgent):
                self.plate(place, palette.LINE if tag.colour == palette.TEXT else tag.colour)
                self.write(place.x + em(0.45), place.y + em(0.2), tag.text, tag.colour)

    def cross(self, at: ArrayLike, radius: float) -> None:
        """The mark of a failure, `radius` ems large."""
        if self.camera.viewport.holds(at):
            self.labels.keep_clear(at, em(radius))
            self.canvas.add_circle_filled(_pixel(at), em(radius) + 1.5, packed(palette.SKY))
            self.canvas.add_circle_filled(_pixel(at), em(radius), packed(palette.BAD))
            for arm in 0.42 * em(radius) * np.array([[1, 1], [1, -1]]):
                self.line([at - arm, at + arm], palette.SKY, 0.3 * radius)

    def dots(self, pixels: ArrayLike, colour: Colour, radius: float, ring: float = 0.0) -> None:
        """Discs `radius` ems large or, with a `ring` of that width, circles."""
        ink, size, width = packed(colour), em(radius), em(ring)
        left, top, across, down = self.camera.viewport
        for x, y in np.asarray(pixels).reshape(-1, 2).tolist():
            if not (left <= x <= left + across and top <= y <= top + down):
                continue
            if ring:
                self.canvas.add_circle((x, y), size, ink, 0, width)
            else:
                self.canvas.add_circle_filled((x, y), size, ink)

    def through_walls(self, corners: Floats, colours: Floats) -> None:
        """Scene quads, `[quad, 4, 3]`, drawn from the furthest on and over whatever hides them."""
        pixels = self.camera.project(corners)
        if not np.isfinite(pixels).all():
            return
        order = np.argsort(corners.mean(1) @ self.camera.pose.axes()[2])
        self.canvas.push_draw_flag(imgui.ImDrawFlags_.aa_fill, False)  # which would leave seams
        inks = (255 * colours).astype(np.int64) @ (1, 1 << 8, 1 << 16) | 255 << 24
        for (a, b, c, d), ink in zip(pixels[order].tolist(), inks[order].tolist(), strict=True):
            self.canvas.add_quad_filled(a, b, c, d, ink)
        self.canvas.pop_draw_flag()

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
