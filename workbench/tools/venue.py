"""Drawing and shaping the venue with the mouse, in the cell of the selected course."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely
from imgui_bundle import imgui
from numpy.typing import ArrayLike

from workbench import palette
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.document.venue_editor import (
    Mode,
    Point,
    VenueEditor,
    nearest_edge,
    on_grid,
    rectangle,
)
from workbench.model.viewing.camera import Vector
from workbench.theme import em, font
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_LEFT = imgui.MouseButton_.left
_GRIP_EMS, _ARROW_EMS = 0.6, 2.6
_MOST_KNOTS = 400


def _nothing(_: Point) -> None:
    pass


@dataclass
class _Grip:
    """What a press has taken hold of. Unless it is dragged, letting go is a click."""

    drag: Callable[[Point], object] = _nothing
    drop: Callable[[Point], object] = _nothing
    click: Callable[[Point], object] = _nothing
    remove: Callable[[], object] | None = None
    is_dragged: bool = False


class VenueTool(Layer, Tool):
    gestures = (("Venue panel, then drag", "Move its corners, keep-out areas and start"),)

    def __init__(self) -> None:
        self._editor: VenueEditor | None = None
        self._desk: Desk | None = None
        self._grip: _Grip | None = None
        self._pinned: tuple[int, Vector] | None = None
        self._batch: object = None

    @property
    def is_ready(self) -> bool:
        return self._editor is None or self._editor.reading is None

    def editor(self, desk: Desk) -> VenueEditor:
        self._editor = self._editor or VenueEditor(desk.bench)
        return self._editor

    def switch_to(self, desk: Desk, mode: Mode | None) -> None:
        """A mode looks straight down on one generated course."""
        editor = self.editor(desk)
        if mode and not editor.mode:
            desk.bench.show_generated()
            desk.viewpoint.focus()
            desk.viewpoint.look_from(top=True)
        editor.switch_to(mode)

    def advance(self, desk: Desk, seconds: float) -> bool:
        editor, self._desk = self.editor(desk), desk
        editor.poll()
        is_away = desk.bench.document.shown is not None or desk.preferences.workspace == "Edit"
        if is_away or (editor.venue is None and editor.mode != "outline"):
            editor.switch_to(None)
        if self._grip is not None and not imgui.is_mouse_down(_LEFT):  # as over a panel
            self._let_go(desk)
        if editor.mode and not (imgui.is_any_item_active() or desk.dialog):
            self._use_keys(desk, editor)
        return editor.reading is not None

    def use_mouse(self, desk: Desk) -> bool:
        editor, io = self.editor(desk), imgui.get_io()
        if not editor.mode or (at := self._under_pointer(desk)) is None:
            return False
        if imgui.is_mouse_clicked(_LEFT) and not io.key_shift:
            self._grip = self._grab(desk, at, twice=io.mouse_clicked_last_count[_LEFT] == 2)
        if (grip := self._grip) is None:
            return False
        if not imgui.is_mouse_down(_LEFT):
            (grip.drop if grip.is_dragged else grip.click)(on_grid(at))
            self._let_go(desk)
        elif imgui.is_mouse_dragging(_LEFT, 4) and (io.mouse_delta.x or io.mouse_delta.y):
            grip.is_dragged, desk.viewpoint.follows = True, None
            grip.drag(on_grid(at))
        return True

    def _let_go(self, desk: Desk) -> None:
        self._grip = None
        desk.bench.end_drag()

    def _use_keys(self, desk: Desk, editor: VenueEditor) -> None:
        pressed = partial(imgui.is_key_pressed, repeat=False)
        if pressed(imgui.Key.escape):
            editor.switch_to(editor.mode if editor.drawn else None)
            self._let_go(desk)
        elif self._grip is not None:
            return
        elif pressed(imgui.Key.enter) and editor.drawn:
            editor.finish_drawing()
        elif pressed(imgui.Key.delete) or pressed(imgui.Key.backspace):
            if editor.drawn:
                editor.drawn.pop()
            elif editor.venue and (at := self._under_pointer(desk)) is not None:
                if (grip := self._part_at(desk, at)) and grip.remove:
                    grip.remove()

    def _grab(self, desk: Desk, at: Vector, *, twice: bool) -> _Grip | None:
        editor, first = self.editor(desk), on_grid(at)
        if editor.mode == "shape":
            return self._part_at(desk, at)
        if editor.mode == "start":
            place = partial(editor.place_start, first, dragging=True)
            return _Grip(drag=place, click=lambda _: place(None))

        def add_corner(corner: Point) -> None:
            closes = len(editor.drawn) > 2 and self._is_on(desk, editor.drawn[0], at)
            if closes or (twice and len(editor.drawn) > 2):
                editor.finish_drawing()
            elif corner not in editor.drawn:
                editor.drawn.append(corner)

        def span(corner: Point) -> None:
            editor.drawn = rectangle(first, corner)

        def finish(_: Point) -> None:
            editor.finish_drawing()
            editor.drawn = []

        if editor.drawn:
            return _Grip(drop=add_corner, click=add_corner)
        return _Grip(span, finish, add_corner)

    def _part_at(self, desk: Desk, at: Vector) -> _Grip | None:
        """The start, a corner, a keep-out area, or a wall that a drag gives another corner."""
        editor, reach = self.editor(desk), self._metres(desk, _GRIP_EMS)
        if editor.venue and (start := editor.venue.start):
            place, free = (
                partial(editor.place_start, dragging=True),
                partial(editor.change, start=None),
            )
            if self._is_on(desk, start[:2], at):
                return _Grip(lambda to: place(to, None), remove=free)
            if self._is_on(desk, self._tip(desk, start), at):
                return _Grip(partial(place, start[:2]), remove=free)

        def of_corner(ring: int, corners: list[Point], k: int, replaced: int) -> _Grip:
            before, after = corners[:k], corners[k + replaced :]
            return _Grip(
                lambda to: editor.set_ring(ring, [*before, to, *after], dragging=True),
                remove=partial(editor.set_ring, ring, before + after) if replaced else None,
            )

        def of_area(ring: int, corners: list[Point]) -> _Grip:
            return _Grip(
                lambda to: editor.set_ring(
                    ring, np.add(corners, np.subtract(to, on_grid(at))).round(4), dragging=True
                ),
                remove=partial(editor.remove_area, ring),
            )

        for ring, corners in reversed(list(enumerate(map(list, editor.rings)))):
            apart = np.linalg.norm(np.array(corners) - at, axis=1)
            is_small = ring and np.ptp(corners, axis=0).min() < 3 * reach  # to be moved whole
            if apart.min() <= reach and not is_small:
                return of_corner(ring, corners, int(apart.argmin()), 1)
            if ring and shapely.Polygon(corners).distance(shapely.Point(at)) <= reach * is_small:
                return of_area(ring, corners)
            edge, away = nearest_edge(np.stack([corners, np.roll(corners, -1, 0)], 1), at)
            if away <= reach:
                return of_corner(ring, corners, edge + 1, 0)
        return None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        """A changed outline moves its cell, so the camera moves with it."""
        before, self._pinned = self._pinned, self._cell(desk) if self.editor(desk).mode else None
        is_new, self._batch = showing.batch is not self._batch, showing.batch
        if before and self._pinned and before[0] == self._pinned[0] and not desk.viewpoint.follows:
            if is_new:  # the viewpoint itself keeps up with a rearranged batch
                desk.viewpoint.camera.shift(self._pinned[1] - before[1])
        return False

    def _cell(self, desk: Desk) -> tuple[int, Vector] | None:
        """Its env, and where that has its origin in the scene."""
        if (grid := desk.bench.grid) is None:
            return None
        env = int(grid.envs[0]) if desk.bench.selected is None else desk.bench.selected
        return env, np.array([*grid.offsets[env, :2], grid.floor], float)

    def _under_pointer(self, desk: Desk) -> Vector | None:
        if desk.pointer is None or self._pinned is None:
            return None
        point = desk.viewpoint.camera.point_under(desk.pointer, self._pinned[1][2])
        return None if point is None else (point - self._pinned[1])[:2]

    def _metres(self, desk: Desk, ems: float) -> float:
        return em(ems) / desk.viewpoint.camera.pixels_per_unit

    def _is_on(self, desk: Desk, place: Point, at: Vector) -> bool:
        return bool(np.linalg.norm(at - place) <= self._metres(desk, _GRIP_EMS))

    def _tip(self, desk: Desk, start: tuple[float, float, float]) -> Point:
        length = self._metres(desk, _ARROW_EMS)
        return start[0] + length * math.cos(start[2]), start[1] + length * math.sin(start[2])

    def annotate(self, showing: Showing, painter: Painter) -> None:
        """The venue as the knobs have it, which the batch may not have caught up with."""
        if (desk := self._desk) is None or self._pinned is None:
            return
        editor, origin, at = self.editor(desk), self._pinned[1], self._under_pointer(desk)

        def pixels(points: ArrayLike) -> Vector:
            return painter.camera.project(
                np.pad(np.reshape(points, (-1, 2)), ((0, 0), (0, 1))) + origin
            )

        for corners in editor.rings:
            painter.line(pixels(corners), palette.ACCENT, 0.1, closed=True)
        if editor.mode == "shape" and sum(map(len, editor.rings)) <= _MOST_KNOTS:
            least = 3 * self._metres(desk, _GRIP_EMS)
            for corners in editor.rings:
                if np.ptp(corners, axis=0).min() >= least:
                    painter.dots(pixels(corners), palette.ACCENT, 0.28)
        if editor.venue and (start := editor.venue.start):
            tail, tip = pixels([start[:2], self._tip(desk, start)])
            painter.arrow(tail, tip, palette.GOOD, 0.2)
            painter.dots(tail, palette.GOOD, 0.36)
        if editor.drawn:
            is_spanned = self._grip is not None and self._grip.is_dragged
            ahead = [] if at is None or is_spanned else [on_grid(at)]
            painter.line(pixels(editor.drawn + ahead), palette.SELECTED, 0.12, closed=is_spanned)
            painter.dots(pixels(editor.drawn), palette.SELECTED, 0.28)
        if at is not None and (desk.hovered in (None, self._pinned[0]) or editor.drawn):
            words = "{:.2f}, {:.2f} m".format(*on_grid(at))
            if editor.drawn and self._grip is None:
                words += f"   wall {math.dist(editor.drawn[-1], on_grid(at)):.2f} m"
            with font(0.85):
                painter.tag(pixels(at)[0] + (em(4.5), em(1.6)), words, palette.TEXT, urgent=True)
