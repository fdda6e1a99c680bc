"""The legend of the overlays, in the view's lower left corner."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from track_gen.knobs import KnobGroup, knob
from workbench import palette
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.kit.widgets import printable
from workbench.model.knobs.editing import Options
from workbench.model.viewing.camera import Camera, Rect
from workbench.palette import Colour
from workbench.theme import em, font, packed
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter

_CROWDING = 0.3  # of the view's height
_LINE, _MARGIN, _WIDEST = 1.45, 0.7, 46  # ems


@dataclass(kw_only=True)
class LegendKnobs(KnobGroup):
    state: str | None = knob(
        None,
        "Folded, it shows only warnings. Left to itself, it folds where it would crowd the view.",
        label="Shown",
        choices=("open", "folded"),
    )


class _Item(NamedTuple):
    """Words after a swatch of one colour, or a scale of several. `gap` follows it, in ems."""

    words: str
    ink: Colour = palette.MUTED
    colours: tuple[Colour, ...] = ()
    gap: float = 0.9

    @property
    def lead(self) -> float:
        return em((0, 1.05, 6.5)[min(len(self.colours), 2)])


class Keys(Overlay, Tool):
    """Listed after the layers whose `painter.keys` it draws. `place` is where it is."""

    name, title, shown = "legend", "Legend", True
    help = "What the colours of the overlays mean. Click it to fold it away."

    def __init__(self) -> None:
        self.options = Options(LegendKnobs())
        self.place: Rect | None = None
        self._camera: Camera | None = None
        self.is_folded = self._is_pressed = False
        self.has_button = True  # an exported picture cannot be clicked
        self._laid_for: object = None
        self._laid: list[tuple[float, int, _Item]] = []
        self._width = 0.0

    def clear(self) -> None:
        self.place = None
        if self._camera is not None:
            self._camera.covered = 0.0

    def use_mouse(self, desk: Desk) -> bool:
        left = imgui.MouseButton_.left
        is_over = bool(self.place and desk.pointer and self.place.holds(desk.pointer))
        if is_over:
            imgui.set_mouse_cursor(imgui.MouseCursor_.hand)
        if imgui.is_mouse_clicked(left):
            self._is_pressed = is_over
            if is_over:
                self.options.set("state", "open" if self.is_folded else "folded")
        was_pressed, self._is_pressed = (
            self._is_pressed,
            self._is_pressed and imgui.is_mouse_down(left),
        )
        return was_pressed

    def annotate(self, showing: Showing, painter: Painter) -> None:
        self._camera = painter.camera
        if not painter.keys:
            self.clear()
            return
        view, state, keys = painter.camera.viewport, self.options.values.state, painter.keys
        with font(0.85):
            if self._laid_for != (asked := (list(keys), view, state, self.has_button, em())):
                self._laid_for = asked
                self._lay_out(keys, view)
            if not (laid := self._laid):
                self.clear()
                return
            width, has_keys = self._width, len(laid) > self.has_button
            height = em(_LINE * (laid[-1][1] + 1) + 0.5)
            top = view.y + view.height - height - em(0.3)
            self.place = Rect(view.x + em(_MARGIN), top, width, height)
            painter.camera.covered = (height + em(0.3)) * has_keys
            painter.labels.take(self.place)
            painter.plate(self.place, palette.FIELD)
            for x, row, item in laid:
                y = round(top + em(0.25 + _LINE * (row + 0.5)))
                _draw(painter, item, self.place.x + em(_MARGIN) + x, y)

    def _lay_out(self, keys: list[Key], view: Rect) -> None:
        room, state = min(view.width - em(4 * _MARGIN), em(_WIDEST)), self.options.values.state
        laid = list(_laid_out(keys, room, folded=False))
        is_crowding = em(_LINE * (laid[-1][1] + 1)) > _CROWDING * view.height
        self.is_folded = state == "folded" or (state is None and is_crowding)
        if self.is_folded:
            laid = list(_laid_out([key for key in keys if key.is_warning], room, folded=True))
        self._laid = laid if self.has_button else laid[:-1]
        right = max((x + _width(item) for x, _, item in self._laid), default=0)
        self._width = right + em(2 * _MARGIN)


def _laid_out(keys: list[Key], room: float, *, folded: bool) -> Iterator[tuple[float, int, _Item]]:
    """Each item with its x and its row. What does not fit goes to the next row."""
    indent = max((imgui.calc_text_size(key.title).x for key in keys), default=0) + em()
    row = 0
    for key in keys:
        yield 0, row, _Item(key.title, palette.TEXT)
        x = indent
        for item in _items(key):
            if x > indent and x + _width(item) > room:
                x, row = indent, row + 1
            yield x, row, item
            x += _width(item) + em(item.gap)
        row += 1
    icon = icons.ICON_FA_CHEVRON_UP if folded else icons.ICON_FA_CHEVRON_DOWN
    yield 0, row, _Item(f"{icon}  Legend")


def _items(key: Key) -> Iterator[_Item]:
    if key.scale is not None:
        yield _Item(key.scale.low, gap=0.5)
        yield _Item(key.scale.high, colours=tuple(key.scale.colours))
    for colour, words in key.swatches:
        yield _Item(words, colours=(colour,))
    for word in printable(key.remark).split():
        yield _Item(word, palette.CHANGED if key.is_warning else palette.MUTED, gap=0.25)


def _width(item: _Item) -> float:
    return item.lead + imgui.calc_text_size(item.words).x


def _draw(painter: Painter, item: _Item, x: float, y: float) -> None:
    canvas, half = painter.canvas, em(0.33)
    inks = [packed(colour) for colour in item.colours]
    if len(inks) == 1:
        canvas.add_rect_filled((x, y - half), (x + 2 * half, y + half), inks[0], 2)
    stops = [round(x + em(6) * k / max(len(inks) - 1, 1)) for k in range(len(inks))]
    for (x0, a), (x1, b) in itertools.pairwise(zip(stops, inks, strict=True)):
        canvas.add_rect_filled_multi_color((x0, y - half), (x1, y + half), a, b, b, a)
    painter.write(x + item.lead, y - em(0.5), item.words, item.ink)
