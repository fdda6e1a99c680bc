"""A point in a solid scene, moved by sliders or by dragging it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from imgui_bundle import imgui

from track_gen.knobs import Knob, KnobGroup, knob
from workbench import palette
from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.knobs.editing import Options
from workbench.model.probing.solids import Solid, Solids
from workbench.model.viewing.camera import Vector
from workbench.theme import em
from workbench.tools.solids import SolidOverlay
from workbench.view.painter import Painter

_AXES = ("x", "y", "z")
_GRIP_EMS = 0.9


@dataclass(kw_only=True)
class PlaceKnobs(KnobGroup):
    x: float | None = knob(
        None, "In the course's own frame; by default at its start.", label="Position x", unit="m"
    )
    y: float | None = knob(
        None, "In the course's own frame; by default at its start.", label="Position y", unit="m"
    )
    z: float | None = knob(
        None, "The height; by default a little over the start.", label="Height", unit="m"
    )


class _PlaceOptions(Options[Any]):
    """The sliders of the place span the scene."""

    solid: Solid | None = None

    def active_knobs(self) -> list[Knob]:
        knobs = super().active_knobs()
        if self.solid is None:
            return knobs
        spans = dict(zip(_AXES, np.c_[self.solid.low, self.solid.high].tolist(), strict=True))
        return [replace(k, slider=tuple(spans.get(k.name, k.slider))) for k in knobs]


class Handle(SolidOverlay, Tool):
    """`place` is in the course's own frame."""

    def __init__(self, solids: Solids, knobs: PlaceKnobs) -> None:
        super().__init__(solids)
        self.options: _PlaceOptions = _PlaceOptions(knobs)
        self.place: Vector = np.zeros(3)
        self._held = False

    @property
    def only_rises(self) -> bool:
        """Whether every drag changes the height."""
        return False

    def home(self, solid: Solid) -> Vector:
        """The place, wherever the knobs leave it open."""
        raise NotImplementedError

    def draw(self, solid: Solid) -> None:
        if self.options.solid is not solid:
            self.options.solid = solid
            for axis, low, high in zip(_AXES, solid.low, solid.high, strict=True):
                if (value := self.options.value(axis)) is not None and not low <= value <= high:
                    self.options.set(axis, None)  # it was a place on another course
        given = np.array([self.options.value(axis) for axis in _AXES], float)
        self.place = np.where(np.isnan(given), self.home(solid), given)

    def use_mouse(self, desk: Desk) -> bool:
        if self.solid is None:
            return False
        io, camera, left = imgui.get_io(), desk.viewpoint.camera, imgui.MouseButton_.left
        pixel, at = (io.mouse_pos.x, io.mouse_pos.y), self.place + self.offset
        over = bool(np.linalg.norm(camera.project(at) - pixel) <= em(_GRIP_EMS))
        if over or self._held:
            imgui.set_mouse_cursor(imgui.MouseCursor_.resize_all)
        if imgui.is_mouse_clicked(left):
            self._held = over
        elif self._held and (io.mouse_delta.x or io.mouse_delta.y):
            if io.key_shift or self.only_rises:
                self._move({"z": self.place[2] - io.mouse_delta.y / camera.pixels_per_unit})
            elif (point := camera.point_under(pixel, at[2])) is not None:
                self._move(dict(zip("xy", point - self.offset, strict=False)))
        held, self._held = self._held, self._held and imgui.is_mouse_down(left)
        return held

    def grip(self, painter: Painter, letter: str, colour: palette.Colour) -> None:
        painter.badge(painter.camera.project(self.place + self.offset), letter, colour)

    def _move(self, values: dict[str, float]) -> None:
        assert self.solid is not None
        for axis, value in values.items():
            low, high = (ends[_AXES.index(axis)] for ends in (self.solid.low, self.solid.high))
            self.options.set(axis, float(np.clip(value, low, high)))
