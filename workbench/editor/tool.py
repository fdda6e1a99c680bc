"""Hands the mouse to the editor's mode, and draws that mode's marks."""

from dataclasses import dataclass

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.editor.gates import FirstGate, ShapeGates
from workbench.editor.ground import PlaceObstacles, Ruler, ScalePicture, Sketch
from workbench.editor.mode import GESTURE, Grip, MouseMode
from workbench.editor.pointer import Pointer
from workbench.editor.road import Lock, MoveStart, ShapeRoad, mark_locks
from workbench.kit.tool import Tool
from workbench.model.editing.editor import rounded
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter

_LEFT = imgui.MouseButton_.left
_NOTCH = 1.15  # of the reach


@dataclass
class _Press:
    """`grip` is None if it was on bare ground. `about` is the course and the mode that it is of."""

    grip: Grip | None
    about: object
    is_double: bool
    is_dragged: bool = False
    has_changed: bool = False


class Shaping(Layer, Tool):
    def __init__(self) -> None:
        anywhere = {
            "obstacles": PlaceObstacles(),
            "measure": Ruler(),
            "sketch": Sketch(),
            "picture": ScalePicture(),
        }
        self._on_roads = {"shape": ShapeRoad(), "start": MoveStart(), "lock": Lock(), **anywhere}
        self._on_gates = {"shape": ShapeGates(), "start": FirstGate(), **anywhere}
        self._press: _Press | None = None
        self._desk: Desk | None = None
        self._is_waiting = self._points = False

    @property
    def is_ready(self) -> bool:
        return not self._is_waiting

    def mode(self, desk: Desk) -> MouseMode:
        modes = self._on_roads if desk.editor.has_road else self._on_gates
        return modes.get(desk.editor.mode, modes["shape"])

    def use_mouse(self, desk: Desk) -> bool:
        io, editor = imgui.get_io(), desk.editor
        if desk.preferences.workspace != "Edit" or desk.pointer is None:
            return False
        if editor.edited is None:
            env = desk.viewpoint.env_under(desk.pointer)
            if env is not None and imgui.is_mouse_double_clicked(_LEFT):
                desk.bench.select(env)
                editor.open_selection()
            return False
        self._points = True
        if imgui.is_mouse_clicked(_LEFT) and not io.key_shift:
            editor.end_gesture()
            grip = self.mode(desk).grab(Pointer(desk, desk.pointer))
            self._press = _Press(grip, _about(desk), io.mouse_clicked_last_count[_LEFT] == 2)
        is_held = self._press is not None and self._press.grip is not None
        sets_reach = bool(io.mouse_wheel) and editor.has_road and (is_held or io.key_ctrl)
        if sets_reach:
            editor.options.set("reach", rounded(editor.reach * _NOTCH**io.mouse_wheel, 3))
        if self._press is not None:
            return self._go_on(desk, self._press, Pointer(desk, desk.pointer))
        return sets_reach

    def advance(self, desk: Desk, seconds: float) -> bool:
        editor = desk.editor
        if self._press is not None and not imgui.is_mouse_down(_LEFT):
            self._press = None
        if self._press is None and editor.gesture == GESTURE:
            editor.end_gesture()
        is_busy = imgui.is_any_item_active() or imgui.is_popup_open("", imgui.PopupFlags_.any_popup)
        if desk.is_editing and not (is_busy or imgui.get_io().want_text_input):
            if imgui.is_key_pressed(imgui.Key.escape):
                editor.cancel()
                if self._press is not None:
                    self._press.grip = Grip()
            elif imgui.is_key_pressed(imgui.Key.enter) and editor.mode == "sketch":
                editor.finish_sketch()
        editor.poll()
        self._is_waiting = editor.task is not None
        return self._is_waiting

    def follow(self, showing: Showing, desk: Desk) -> bool:
        self._desk = desk
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        desk, points, self._points = self._desk, self._points, False
        if desk is None or not desk.is_editing or (edited := desk.editor.edited) is None:
            return
        venue = edited.draft.limits.venue
        if desk.hides_course:  # a sketch is of the knobs' venue
            venue = desk.bench.settings.config.venue_in_force()
        for ring in (venue.outline, *venue.keep_out) if venue else ():
            pixels = painter.camera.project(np.pad(ring, ((0, 0), (0, 1))))
            painter.line(pixels, palette.MUTED, 0.12, closed=True)
        if not desk.hides_course:
            mark_locks(painter, edited)
        pointer = Pointer(desk, desk.pointer) if points and desk.pointer else None
        self.mode(desk).annotate(desk.editor, painter, pointer)

    def _go_on(self, desk: Desk, press: _Press, pointer: Pointer) -> bool:
        io, editor = imgui.get_io(), desk.editor
        # An undo or a shortcut in mid-drag leaves the grip with a course that is gone.
        if editor.gesture != GESTURE if press.has_changed else press.about != _about(desk):
            press.grip = Grip()
        has_moved = io.mouse_delta.x or io.mouse_delta.y or io.mouse_wheel
        if has_moved and (press.is_dragged or imgui.is_mouse_dragging(_LEFT, 3)):
            press.is_dragged, desk.viewpoint.follows = True, None
            if press.grip is not None:
                press.grip.drag(pointer)
                press.has_changed = editor.gesture == GESTURE
            elif desk.viewpoint.is_top_down:  # a drag that misses the road must not tip the plan
                desk.viewpoint.pan(io.mouse_delta.x, io.mouse_delta.y)
            else:
                desk.viewpoint.orbit(io.mouse_delta.x, io.mouse_delta.y)
        if not imgui.is_mouse_down(_LEFT):
            self._let_go(desk, press, pointer)
        return True

    def _let_go(self, desk: Desk, press: _Press, pointer: Pointer) -> None:
        if press.grip is not None:
            (press.grip.drop if press.is_dragged else press.grip.click)(pointer)
            if press.is_double and not press.is_dragged:
                press.grip.double_click(pointer)
        elif not press.is_dragged:
            desk.editor.spot = desk.editor.gate = desk.editor.obstacle = None
            self.mode(desk).click_ground(pointer, twice=press.is_double)


def _about(desk: Desk) -> object:
    return desk.editor.edited, desk.editor.mode
