"""The modes that work anywhere on the ground: obstacles, the ruler, sketching and the picture."""

import math

import numpy as np
from imgui_bundle import imgui

from track_gen import edit, io
from workbench import palette
from workbench.editor.mode import GESTURE, Grip, MouseMode, knot, say, stroke
from workbench.editor.pointer import Pointer, flat
from workbench.model.editing.editor import Editor, Point
from workbench.model.editing.places import points_at
from workbench.model.viewing.camera import Vector
from workbench.model.words import metres
from workbench.palette import Colour
from workbench.theme import em
from workbench.view.painter import Painter

_SQUARE = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_STEP_EMS, _CLOSING_EMS = 0.4, 1.6  # between the points of a stroke, and from its start to its end
_POLE = 10  # the height of an obstacle among gates, in its sides


class PlaceObstacles(MouseMode):
    hint = "Click to place an obstacle, and drag one to move it. Delete removes the selected one."

    def grab(self, pointer: Pointer) -> Grip | None:
        editor, boxes = pointer.editor, pointer.course.obstacles
        if (index := _obstacle_under(pointer)) is None:
            return None
        editor.obstacle, place = index, boxes[index, :3]
        offset = place - pointer.ground(place[2])

        def drag(now: Pointer) -> None:
            to = now.snapped(now.ground(place[2]) + offset)
            editor.apply(edit.Edit("move_obstacle", index=index, to=to), gesture=GESTURE)

        return Grip(drag=drag)

    def click_ground(self, pointer: Pointer, *, twice: bool) -> None:
        editor, side = pointer.editor, pointer.editor.obstacle_size
        x, y, z, _, _, _, yaw = _next_obstacle(pointer).tolist()
        is_layered = isinstance(pointer.course, io.Road) and pointer.course.bridges
        place = (x, y, round(z, 3)) if is_layered else (x, y)
        size = side, side, side * (1 if editor.has_road else _POLE)
        if editor.apply(edit.Edit("add_obstacle", position=place, size=size, yaw=yaw)):
            editor.obstacle = len(pointer.course.obstacles)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        assert editor.edited is not None
        boxes = editor.edited.course.obstacles
        if pointer is not None and editor.gesture is None:
            if (under := _obstacle_under(pointer)) is None:
                _footprint(painter, _next_obstacle(pointer), palette.OBSTACLE)
            else:
                _footprint(painter, boxes[under], palette.TEXT)
        if editor.obstacle is not None and editor.obstacle < len(boxes):
            _footprint(painter, boxes[editor.obstacle], palette.SELECTED)


class Ruler(MouseMode):
    hint = "Drag from one point to another, or click both. On the road it also measures along it."

    def grab(self, pointer: Pointer) -> Grip | None:
        editor, first = pointer.editor, self._point(pointer)

        def drag(now: Pointer) -> None:
            editor.ruler = [first, self._point(now)]

        def click(_: Pointer) -> None:
            editor.ruler = [*editor.ruler, first] if len(editor.ruler) == 1 else [first]

        return Grip(drag=drag, click=click)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        ends = [*editor.ruler, *([self._point(pointer)] if pointer else [])][:2]
        if not editor.ruler:
            return
        pixels = painter.camera.project(_on_the_ground(ends))
        stroke(painter, pixels, palette.SELECTED)
        knot(painter, pixels, palette.SELECTED)
        if len(ends) == 2:
            say(painter, pixels.mean(0), self._reading(editor, *ends), palette.SELECTED)

    def _point(self, pointer: Pointer) -> Point:
        return pointer.snapped(pointer.ground())

    def _reading(self, editor: Editor, first: Point, last: Point) -> str:
        course, words = editor.base.course, metres(math.dist(first, last))
        stops = [edit.locate(course, end) for end in (first, last)]
        aside = np.linalg.norm(points_at(course, stops)[:, :2] - (first, last), axis=1)
        along = min(edit.distance(course, *way)[0] for way in (stops, stops[::-1]))
        if aside.max() < 0.6 * editor.size < along:
            words += f"  ·  {metres(along)} along the lap"
        return words


class ScalePicture(Ruler):
    hint = (
        "To scale the picture, drag between two points on it and type how far apart they really "
        "are. Ctrl+drag moves it."
    )

    def grab(self, pointer: Pointer) -> Grip | None:
        if not imgui.get_io().key_ctrl:
            return super().grab(pointer)
        first, editor = pointer.ground(), pointer.editor

        def drag(now: Pointer) -> None:
            by, editor.ruler = flat(now.ground() - first), []
            editor.change_picture(lambda backdrop: backdrop and backdrop.moved(by), GESTURE)

        return Grip(drag=drag)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        _ghost(editor, painter)
        super().annotate(editor, painter, pointer)

    def _point(self, pointer: Pointer) -> Point:
        return flat(pointer.ground())

    def _reading(self, editor: Editor, first: Point, last: Point) -> str:
        return metres(math.dist(first, last))


class Sketch(MouseMode):
    hint = (
        "Draw a loop, or click its corners. End where you began, or press Enter, and it becomes a "
        "new track. Esc clears it."
    )

    def grab(self, pointer: Pointer) -> Grip | None:
        editor = pointer.editor
        if editor.task is not None:
            return Grip()

        def extend(now: Pointer) -> None:
            point = now.snapped(now.ground())
            step = em(_STEP_EMS) / now.camera.pixels_per_unit
            if not editor.stroke or math.dist(point, editor.stroke[-1]) >= step:
                editor.stroke.append(point)

        def close(now: Pointer) -> None:
            if _closes(now):
                editor.finish_sketch()

        extend(pointer)
        return Grip(drag=extend, drop=close, click=close)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        if not editor.stroke:
            _ghost(editor, painter)
            return
        pixels = painter.camera.project(_on_the_ground(editor.stroke))
        if pointer is not None and editor.task is None:
            painter.line([pixels[-1], pointer.pixel], palette.SELECTED, 0.07)
        stroke(painter, pixels, palette.SELECTED, 0.2)
        closes = pointer is not None and _closes(pointer)
        knot(painter, pixels[0], palette.GOOD if closes else palette.SELECTED, 0.4)
        painter.dots(pixels[0], palette.GOOD if closes else palette.TEXT, _CLOSING_EMS, ring=0.08)
        words = f"lap {metres(editor.stroke_length)}  ·  {metres(editor.sketch_width)} wide"
        say(painter, pixels[-1], words)


def _closes(pointer: Pointer) -> bool:
    """Whether the stroke has been away from its start, and the pointer is back there."""
    points = _on_the_ground(pointer.editor.stroke)
    away = np.linalg.norm(pointer.camera.project(points) - pointer.pixel, axis=1)
    return len(points) >= 3 and away[0] <= em(_CLOSING_EMS) < away.max() / 2


def _ghost(editor: Editor, painter: Painter) -> None:
    """The hidden course, for its size."""
    points = editor.base.course.points
    pixels = painter.camera.project(points[:: max(len(points) // 400, 1)])
    painter.line(pixels, palette.MUTED, 0.07, closed=True)


def _on_the_ground(points: list[Point]) -> Vector:
    return np.pad(np.reshape(points, (-1, 2)), ((0, 0), (0, 1)))


def _obstacle_under(pointer: Pointer) -> int | None:
    boxes = pointer.course.obstacles
    if (index := pointer.nearest(boxes[:, :3], 1e4)) is None:
        return None
    reach = boxes[index, 3:5].max() * float(pointer.camera.scale_at(boxes[index, :3]))
    return pointer.nearest(boxes[:, :3], reach / em() + 0.5)


def _next_obstacle(pointer: Pointer) -> Vector:
    """The foot of one under the pointer, in line with the road."""
    height, yaw, half = 0.0, 0.0, pointer.editor.obstacle_size / 2
    if isinstance(pointer.course, io.Road):
        found = edit.measure(pointer.course, pointer.along())
        height, yaw = found.position[2], round(found.heading, 3)
    return np.array([*pointer.snapped(pointer.ground(height)), height, half, half, 0, yaw])


def _footprint(painter: Painter, box: Vector, colour: Colour) -> None:
    x, y, z, long, wide, high, yaw = box.tolist()
    least = em(0.3) / painter.camera.pixels_per_unit
    corners = _SQUARE.real * max(long, least) + 1j * _SQUARE.imag * max(wide, least)
    corners = corners * np.exp(1j * yaw) + complex(x, y)
    points = np.column_stack([corners.real, corners.imag, np.full(4, z - high)])
    stroke(painter, painter.camera.project(points), colour, 0.1, closed=True)
