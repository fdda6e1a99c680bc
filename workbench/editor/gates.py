"""The modes that work on gates."""

import math
from typing import NamedTuple

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons

from track_gen import edit, io
from workbench import palette
from workbench.editor.mode import GESTURE, Act, Grip, MouseMode, gates_of, knot, say, stroke
from workbench.editor.pointer import Pointer
from workbench.model.batches.edited import FURTHEST
from workbench.model.editing.editor import Editor, rounded
from workbench.model.editing.places import points_at
from workbench.model.viewing.camera import Camera, Vector
from workbench.model.words import metres
from workbench.theme import em, font
from workbench.view.painter import Painter

_SQUARE = np.array([[0, 1, 1], [0, -1, 1], [0, -1, -1], [0, 1, -1]])  # forward, left, up
_GRIP_EMS, _SNAP_DEGREES = 0.75, 15


class _Lever(NamedTuple):
    name: str
    icon: str
    pixel: Vector


class ShapeGates(MouseMode):
    hint = (
        "Drag a gate to move it, and its three grips to turn, raise and resize it. "
        "Double-click the ground to add a gate."
    )

    def grab(self, pointer: Pointer) -> Grip | None:
        editor = pointer.editor
        gates = gates_of(pointer.editor.base)
        if (lever := _lever_under(pointer)) is not None and editor.gate is not None:
            act = {"Turn": _turning, "Raise": _raising, "Resize": _resizing}[lever.name]
            return Grip(drag=act(pointer, gates, editor.gate))
        if (index := _gate_under(pointer)) is None:
            return None
        editor.gate, place = index, gates.position[index]
        offset = place - pointer.ground(place[2])

        def drag(now: Pointer) -> None:
            to = now.snapped(now.ground(place[2]) + offset)
            editor.apply(edit.Edit("move_gate", index=index, to=to), gesture=GESTURE)

        return Grip(drag=drag)

    def click_ground(self, pointer: Pointer, *, twice: bool) -> None:
        """Twice, it adds a gate there, into the nearest leg."""
        if not twice:
            return
        gates, at = pointer.course, pointer.along()
        height = round(float(points_at(gates, at)[2]), 3)
        index = int(np.searchsorted(gates.arclen[:-1], at, "right"))
        position = (*pointer.snapped(pointer.ground(height)), height)
        if pointer.editor.apply(edit.Edit("add_gate", index=index, position=position)):
            pointer.editor.gate = index

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        gates = gates_of(editor.edited)
        is_idle = pointer is not None and editor.gesture is None
        lit = _lever_under(pointer) if pointer and is_idle else None
        if pointer and is_idle and not lit and (under := _gate_under(pointer)) is not None:
            _outline(painter, gates, under, palette.TEXT)
        if (index := editor.gate) is None or index >= len(gates.position):
            return
        centre = painter.camera.project(gates.position[index])
        _outline(painter, gates, index, palette.SELECTED)
        for lever in _levers(painter.camera, gates, index):
            is_lit = lit is not None and lit.name == lever.name
            painter.line([centre, lever.pixel], palette.SELECTED, 0.07)
            with font(0.75):
                colour = palette.TEXT if is_lit else palette.SELECTED
                painter.badge(lever.pixel, lever.icon, colour, _GRIP_EMS / 0.75)
            if is_lit:
                say(painter, lever.pixel, lever.name)
        knot(painter, centre, palette.SELECTED, 0.22)
        if editor.gesture == GESTURE:
            opening, height = 2 * gates.half_size[index], gates.position[index, 2]
            heading = f"{math.degrees(gates.yaw[index]):.0f}°"
            say(painter, centre, f"{heading}  ·  {metres(height)} up  ·  {metres(opening)} wide")


class FirstGate(MouseMode):
    hint = "Click a gate to make it the first."

    def grab(self, pointer: Pointer) -> Grip | None:
        if (index := _gate_under(pointer)) is None:
            return None
        step = edit.Edit("move_start", at=round(float(pointer.course.arclen[index]), 3))
        pointer.editor.gate = None
        return Grip(click=lambda now: index and now.editor.apply(step))

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        if pointer is not None and (index := _gate_under(pointer)) is not None:
            _outline(painter, gates_of(editor.base), index, palette.GOOD)


def _turning(pressed: Pointer, gates: io.GateCourse, index: int) -> Act:
    place = gates.position[index]

    def turn(now: Pointer) -> None:
        x, y, _ = now.ground(place[2]) - place
        step = _SNAP_DEGREES if now.editor.options.values.snap else 1
        yaw = math.radians(step * round(math.degrees(math.atan2(y, x)) / step))
        now.editor.apply(edit.Edit("turn_gate", index=index, yaw=yaw), gesture=GESTURE)

    return turn


def _raising(pressed: Pointer, gates: io.GateCourse, index: int) -> Act:
    place, camera = gates.position[index], pressed.camera
    scale = float(camera.scale_at(place)) * max(math.cos(camera.pose.pitch), 0.5)

    def lift(now: Pointer) -> None:
        height = round(float(place[2] + (pressed.pixel - now.pixel)[1] / scale), 3)
        to = (*place[:2].tolist(), min(max(height, -FURTHEST), FURTHEST))
        now.editor.apply(edit.Edit("move_gate", index=index, to=to), gesture=GESTURE)

    return lift


def _resizing(pressed: Pointer, gates: io.GateCourse, index: int) -> Act:
    centre = pressed.camera.project(gates.position[index])

    def resize(now: Pointer) -> None:
        factor = math.dist(now.pixel, centre) / max(math.dist(pressed.pixel, centre), 1)
        opening = rounded(2 * gates.half_size[index] * min(max(factor, 0.1), 10), 3)
        now.editor.apply(edit.Edit("resize_gate", index=index, opening=opening), gesture=GESTURE)

    return resize


def _levers(camera: Camera, gates: io.GateCourse, index: int) -> list[_Lever]:
    """Ahead of the gate, beside it and under it, each clear of its frame however small it looks."""
    place, half = gates.position[index], gates.half_size[index]
    centre, reach = camera.project(place), half * float(camera.scale_at(place))
    x, y = math.cos(gates.yaw[index]), math.sin(gates.yaw[index])
    ahead, left = camera.project(place + half * np.array([(x, y, 0), (-y, x, 0)])) - centre
    ahead, left = (way / max(float(np.linalg.norm(way)), 1e-9) for way in (ahead, left))
    side = left if left[1] < 0 else -left
    return [
        _Lever("Turn", icons.ICON_FA_ROTATE, centre + ahead * (reach + em(3.8))),
        _Lever("Resize", icons.ICON_FA_EXPAND, centre + side * (reach + em(1.9))),
        _Lever("Raise", icons.ICON_FA_UP_DOWN, np.add(centre, (0, reach + em(1.9)))),
    ]


def _lever_under(pointer: Pointer) -> _Lever | None:
    gates, index = pointer.course, pointer.editor.gate
    if index is None or not isinstance(gates, io.GateCourse) or index >= len(gates.position):
        return None
    levers = _levers(pointer.camera, gates, index)
    return next((x for x in levers if math.dist(x.pixel, pointer.pixel) <= em(_GRIP_EMS)), None)


def _gate_under(pointer: Pointer) -> int | None:
    gates = gates_of(pointer.editor.base)
    if (index := pointer.nearest(gates.position, 1e4)) is None:
        return None
    reach = 1.3 * gates.half_size[index] * float(pointer.camera.scale_at(gates.position[index]))
    return pointer.nearest(gates.position, reach / em() + 0.6)


def _outline(painter: Painter, gates: io.GateCourse, index: int, colour: palette.Colour) -> None:
    corners = gates.position[index] + gates.half_size[index] * _SQUARE @ gates.axes[index]
    stroke(painter, painter.camera.project(corners), colour, 0.16, closed=True)
