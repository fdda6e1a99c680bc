"""The modes that work along a road: shaping it, moving its start, and locking parts of it."""

import math

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons

from track_gen import edit, io
from workbench import palette
from workbench.editor.mode import GESTURE, Grip, MouseMode, knot, road_of, say, stroke
from workbench.editor.pointer import Pointer, flat
from workbench.model.batches.edited import Edited
from workbench.model.batches.loaded import Course, is_loop
from workbench.model.editing.editor import Editor
from workbench.model.editing.places import on_lap, points_at
from workbench.model.viewing.camera import Vector
from workbench.model.words import metres
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.painter import Painter

_MOST_SAMPLES = 400


class ShapeRoad(MouseMode):
    hint = (
        "Drag the road. Ctrl+wheel sets the reach. Click a place to set it by number, and "
        "double-click to add or remove a handle."
    )

    def __init__(self) -> None:
        self._held: tuple[float, Vector] | None = None  # where it was taken, and where it is led

    def grab(self, pointer: Pointer) -> Grip | None:
        editor, handle = pointer.editor, _handle_under(pointer)
        if (at := pointer.on_road() if handle is None else handle) is None:
            return None
        place = points_at(pointer.course, at)
        offset = place - pointer.ground(place[2])

        def drag(now: Pointer) -> None:
            to = now.snapped(now.ground(place[2]) + offset)
            reach = editor.reach if handle is None else editor.base.draft.reach_at(at)
            if editor.apply(edit.Edit("drag", at=at, to=to, reach=reach), gesture=GESTURE):
                self._held = at, np.array([*to, place[2]])

        def drop(_: Pointer) -> None:
            if self._held is None:
                editor.spot = None
            else:
                editor.select(at, flat(self._held[1]))
            self._held = None

        def click(_: Pointer) -> None:
            editor.select(at)

        step = edit.Edit("add_handle" if handle is None else "remove_handle", at=at)
        return Grip(drag, drop, click, lambda _: editor.apply(step))

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        assert editor.edited is not None
        road = road_of(editor.edited)
        project, before = painter.camera.project, editor.base.course
        handle = _handle_under(pointer) if pointer else None
        if editor.gesture == GESTURE and self._held is not None:
            at, to = self._held
            behind, ahead = _reach(editor, at)
            stroke(painter, project(_stretch(before, at - behind, at + ahead)), palette.MUTED, 0.07)
            start, end = (
                edit.locate(road, points_at(before, s)) for s in (at - behind, at + ahead)
            )
            if not road.closed:  # an end that is within reach has moved too
                start, end = (
                    start * (at > behind),
                    end if at + ahead < before.length else road.length,
                )
            mark_stretch(painter, road, start, end, palette.ACCENT)
            knot(painter, project(to), palette.SELECTED, 0.4)
            words = f"reach {metres(max(behind, ahead))}"
            moved = math.dist(to, points_at(before, at))
            say(painter, project(to), f"moved {metres(moved)}  ·  {words}")
        elif editor.spot is not None:
            _mark_selection(painter, road, editor.place_on(road), *editor.stretch_on(road))
        if editor.gesture is None and pointer is not None:
            if (under := pointer.on_road() if handle is None else handle) is not None:
                _mark_hover(editor, painter, road, under)
        handles = project(points_at(road, editor.edited.draft.handles))
        knot(painter, handles, palette.TEXT, 0.42)
        painter.dots(handles, palette.ACCENT_MID, 0.26)


class MoveStart(MouseMode):
    hint = "Click or drag along the road to put the start line there."

    def grab(self, pointer: Pointer) -> Grip | None:
        def move(now: Pointer) -> None:
            now.editor.apply(edit.Edit("move_start", at=now.along()), gesture=GESTURE)

        return None if pointer.on_road() is None else Grip(drag=move, click=move)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        road = road_of(editor.edited)
        _bar(painter, road, 0.0, palette.GOOD)
        say(painter, painter.camera.project(road.center[0]), "Start", palette.GOOD)
        if pointer and editor.gesture is None and (at := pointer.on_road()) is not None:
            _bar(painter, road, at, palette.ACCENT)


class Lock(MouseMode):
    hint = (
        "Drag along the road to lock that part, or click a corner or a straight. "
        "Click a locked part to unlock it."
    )

    def grab(self, pointer: Pointer) -> Grip | None:
        editor, lap = pointer.editor, pointer.course.length
        if (first := pointer.on_road()) is None:
            return None
        last = first

        def drag(now: Pointer) -> None:
            nonlocal last
            moved = now.along() - last
            last += math.remainder(moved, lap) if is_loop(now.course) else moved  # past the start
            last = min(max(last, first - 0.99 * lap), first + 0.99 * lap)
            start, end = on_lap(now.course, sorted((first, last))).round(3).tolist()
            if start != end:
                editor.apply(edit.Edit("lock", start=start, end=end), gesture=GESTURE)

        def click(_: Pointer) -> None:
            if _lock_at(editor, first) is not None:
                editor.apply(edit.Edit("unlock", at=first))
            else:
                start, end = on_lap(pointer.course, _part_at(editor, first)).round(3).tolist()
                editor.apply(edit.Edit("lock", start=start, end=end))

        return Grip(drag=drag, click=click)

    def annotate(self, editor: Editor, painter: Painter, pointer: Pointer | None) -> None:
        if pointer and editor.gesture is None and (at := pointer.on_road()) is not None:
            road = road_of(editor.base)
            locked = _lock_at(editor, at)
            mark_stretch(painter, road, *(locked or _part_at(editor, at)), palette.TEXT)
            say(painter, pointer.pixel, "Unlock" if locked else "Lock")


def mark_locks(painter: Painter, edited: Edited) -> None:
    for start, end in edited.draft.locked:
        pixels = mark_stretch(painter, road_of(edited), start, end, palette.LOCKED, 0.2)
        with font(0.75):
            painter.badge(pixels[len(pixels) // 2], icons.ICON_FA_LOCK, palette.LOCKED, 0.95)


def mark_stretch(
    painter: Painter, road: io.Road, start: float, end: float, colour: Colour, width: float = 0.14
) -> Vector:
    """Draws a line along it with a bar at each end, and returns the line's pixels."""
    pixels = painter.camera.project(_stretch(road, start, start + _span(road, start, end)))
    stroke(painter, pixels, colour, width)
    for at in (start, end):
        _bar(painter, road, at, colour)
    return pixels


def _span(course: Course, start: float, end: float) -> float:
    """The metres from one to the other, which may be the whole lap."""
    return end - start if end >= start else (end - start) % course.length


def _stretch(course: Course, start: float, end: float) -> Vector:
    count = int(np.clip((end - start) / course.length * len(course.points), 8, _MOST_SAMPLES))
    return points_at(course, np.linspace(start, end, count))


def _bar(painter: Painter, road: io.Road, at: float, colour: Colour) -> None:
    """Across the road, and long enough to see."""
    index = min(int(np.searchsorted(road.arclen, on_lap(road, at))), len(road.center) - 1)
    left, right = painter.camera.project([road.left[index], road.right[index]])
    half = (left - right) / 2 * (1 + em(0.8) / max(float(np.linalg.norm(left - right)), 1e-6))
    middle = painter.camera.project(points_at(road, at))
    stroke(painter, [middle - half, middle + half], colour)


def _mark_hover(editor: Editor, painter: Painter, road: io.Road, at: float) -> None:
    pixel = painter.camera.project(points_at(road, at))
    if _lock_at(editor, at) is not None:
        say(painter, pixel, "Locked", palette.LOCKED)
        return
    behind, ahead = _reach(editor, at)
    mark_stretch(painter, road, at - behind, at + ahead, palette.ACCENT)
    knot(painter, pixel, palette.ACCENT, 0.36)


def _mark_selection(painter: Painter, road: io.Road, at: float, start: float, end: float) -> None:
    """With its stretch, or else the corner or the straight that it is in, and that one's figure."""
    found = edit.measure(road, at)
    pixel, words = painter.camera.project(found.position), f"width {metres(found.width)}"
    is_stretch = start != end
    if not is_stretch and (part := found.corner or found.straight) is not None:
        start, end = part.start, part.end
    if start != end:
        pixels = mark_stretch(painter, road, start, end, palette.SELECTED)
        half = found.width / 2 * painter.camera.pixels_per_unit
        for spot in pixels[:: len(pixels) // 8]:  # the figure must not hide what it is of
            painter.labels.keep_clear(spot, min(half, em(3)))
    if is_stretch:
        words = f"stretch {metres(_span(road, start, end))}"
    elif found.corner is not None:
        words = f"radius {metres(found.corner.radius)}"
    elif found.straight is not None:
        words = f"straight {metres(found.straight.length)}"
    knot(painter, pixel, palette.SELECTED, 0.36)
    say(painter, pixel, words, palette.SELECTED)


def _handle_under(pointer: Pointer) -> float | None:
    handles = pointer.editor.base.draft.handles
    index = pointer.nearest(points_at(pointer.course, handles))
    return None if index is None else handles[index]


def _reach(editor: Editor, at: float) -> tuple[float, float]:
    draft = editor.base.draft
    return draft.reach_at(at) if at in draft.handles else (editor.reach, editor.reach)


def _lock_at(editor: Editor, at: float) -> tuple[float, float] | None:
    locked, road = editor.base.draft.locked, editor.base.course
    return next(((a, b) for a, b in locked if _span(road, a, at) <= _span(road, a, b)), None)


def _part_at(editor: Editor, at: float) -> tuple[float, float]:
    """The corner or the straight there, or else a little of the road to either side."""
    found = edit.measure(road_of(editor.base), at)
    part = found.corner or found.straight
    return (part.start, part.end) if part else (at - editor.size, at + editor.size)
