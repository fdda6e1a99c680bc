"""What can be set by number on an edited course. Each figure gets the widget of a knob."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from track_gen import edit, io
from track_gen.knobs import Knob
from workbench.model.batches.loaded import is_loop
from workbench.model.editing.editor import Editor, rounded
from workbench.model.knobs.editing import Refusal

OCCASIONAL = "radius", "straight", "tilt"
"""The figures that only some places and gates have."""


@dataclass(frozen=True)
class Figure:
    """The knob's default is the present value. `act(value, gesture)` returns why not, or None."""

    knob: Knob
    act: Callable[[Any, str | None], str | None]


class Figures:
    """An editor of knobs, for the figures that were last listed.

    They are read off the course as it was before the gesture, so none vanishes under its slider.
    """

    def __init__(self, editor: Editor) -> None:
        self.refusals: dict[str, Refusal] = {}
        self._editor = editor
        self._listed: dict[str, Figure] = {}
        self._held: object = None
        self._about: object = None
        self._of_selection: list[Knob] = []

    def of_selection(self) -> list[Knob]:
        editor = self._editor
        about = editor.base, editor.spot, editor.gate, editor.obstacle, editor.options.values
        if self._about != about and editor.gesture not in self._listed:
            self._about, self._of_selection = about, self._list(self._of_selected())
            self.refusals.clear()
        return self._of_selection

    def of_whole(self) -> list[Knob]:
        if self._about != (about := self._editor.base):  # a refusal was of the course before
            self._about = about
            self.refusals.clear()
        return self._list(self._of_whole())

    def of_limits(self) -> list[Knob]:
        return self._list(self._of_limits())

    def of_picture(self) -> list[Knob]:
        return self._list(self._of_picture())

    def value(self, name: str) -> Any:
        return self._held if self._editor.gesture == name else self._listed[name].knob.default

    def baseline(self, name: str) -> Any:
        return self.value(name)

    def objection(self, name: str, value: object) -> str | None:
        return None

    def set(self, name: str, value: object, *, dragging: bool = False) -> None:
        self.refusals.pop(name, None)
        if value != self.value(name):
            if problem := self._listed[name].act(value, name if dragging else None):
                self.refusals[name] = Refusal(value, problem)
            else:
                self._held = value

    def type_in(self, name: str, text: str) -> None:
        try:
            self.set(name, self._listed[name].knob.parse(text))
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(text, str(error))

    def end_drag(self) -> None:
        self._editor.end_gesture()

    def _list(self, figures: Iterator[Figure]) -> list[Knob]:
        listed = {figure.knob.name: figure for figure in figures}
        self._listed |= listed
        return [figure.knob for figure in listed.values()]

    def _step(self, knob: Knob, step: Callable[[Any], edit.Edit]) -> Figure:
        return Figure(knob, lambda x, gesture: self._editor.attempt(step(x), gesture=gesture))

    def _of_selected(self) -> Iterator[Figure]:
        editor, course = self._editor, self._editor.base.course
        if editor.obstacle is not None and editor.obstacle < len(course.obstacles):
            yield from self._of_obstacle(editor.obstacle)
        elif isinstance(course, io.Road) and editor.spot is not None:
            yield from self._of_place(course)
        elif isinstance(course, io.GateCourse) and editor.gate in range(len(course.points)):
            yield from self._of_gate(course, editor.gate or 0)

    def _of_place(self, road: io.Road) -> Iterator[Figure]:
        at, size = self._editor.place_on(road), self._editor.size
        found, reach = edit.measure(road, at), self._editor.reach
        # An edit sets the nearest of the road's points, so that is the one to read back.
        here = edit.measure(road, float(road.arclen[abs(road.arclen - at).argmin()]))
        if found.corner is not None:
            help = "Of this corner's centerline, where it is tightest."
            knob = _length(
                "radius", "Corner radius", help, found.corner.radius, size / 2, 20 * size
            )
            yield self._step(knob, lambda x: edit.Edit("set_radius", at=at, radius=x))
        if found.straight is not None:
            help, length = "The length of this straight.", found.straight.length
            knob = _length("straight", "Straight", help, length, size, road.length / 2)
            yield self._step(knob, lambda x: edit.Edit("set_straight", at=at, length=x))
        help = "Of the road here. It blends in over the reach."
        knob = _length("width", "Width", help, here.width, size / 3, 3 * size)
        yield self._step(knob, lambda x: edit.Edit("set_width", at=at, width=x, reach=reach))
        start, end = self._editor.stretch_on(road)
        where = {"at": start, "reach": reach} | ({} if start == end else {"until": end})
        help, height = (
            "Of the place or the stretch. It blends in over the reach.",
            here.position[2],
        )
        knob = _signed(
            "height", "Height", help, height, round(height / size) * size, max(reach / 8, size)
        )
        yield self._step(knob, lambda x: edit.Edit("set_height", height=x, **where))
        knob = _angle("bank", "Bank", f"{help} Above 0, the left side is higher.", here.bank)
        knob = replace(knob, low=-60.0, high=60.0, slider=(-30.0, 30.0))
        yield self._step(knob, lambda x: edit.Edit("set_bank", bank=math.radians(x), **where))

    def _of_gate(self, gates: io.GateCourse, index: int) -> Iterator[Figure]:
        size, place = self._editor.size, gates.position[index].tolist()

        def moved(axis: int) -> Callable[[float], edit.Edit]:
            return lambda value: edit.Edit(
                "move_gate", index=index, to=(*place[:axis], value, *place[axis + 1 :])
            )

        for axis, label in enumerate(("Position x", "Position y", "Height")):
            ends = gates.position[:, axis].min(), gates.position[:, axis].max()
            middle, half = sum(ends) / 2, (ends[1] - ends[0]) / 2 + 2 * size
            help = "Of the gate's centre."
            knob = _signed(f"gate_{'xyz'[axis]}", label, help, place[axis], middle, half)
            yield self._step(knob, moved(axis))
        knob = _angle("heading", "Heading", "Counter-clockwise from the x axis.", gates.yaw[index])
        yield self._step(knob, lambda x: edit.Edit("turn_gate", index=index, yaw=math.radians(x)))
        if not gates.flag[index]:
            yaw, help = float(gates.yaw[index]), "Positive in a dive. At 90 the gate lies flat."
            knob = _angle("tilt", "Tilt", help, gates.pitch[index])
            knob = replace(knob, low=-90.0, high=90.0, slider=(-90.0, 90.0))
            yield self._step(
                knob, lambda x: edit.Edit("turn_gate", index=index, yaw=yaw, pitch=math.radians(x))
            )
        help, opening = "The side of the gate's opening.", 2 * gates.half_size[index]
        knob = _length("opening", "Opening", help, opening, size / 3, 4 * size)
        yield self._step(knob, lambda x: edit.Edit("resize_gate", index=index, opening=x))
        last = len(gates.position) - 1
        knob = Knob(name="order", label="Number", kind="int", default=index, low=0, high=last)
        knob = replace(knob, help="Its place in the order of flight.", slider=(0, last))
        yield Figure(knob, partial(self._reorder, index))

    def _reorder(self, index: int, to: int, gesture: str | None) -> str | None:
        step = edit.Edit("reorder_gate", index=index, to=to)
        problem = self._editor.attempt(step, gesture=gesture)
        if problem is None:
            self._editor.gate = to
        return problem

    def _of_obstacle(self, index: int) -> Iterator[Figure]:
        x, y, *_, yaw = self._editor.base.course.obstacles[index].tolist()
        yield self._step(
            _angle("heading", "Heading", "Counter-clockwise from the x axis.", yaw),
            lambda a: edit.Edit("move_obstacle", index=index, to=(x, y), yaw=math.radians(a)),
        )

    def _of_whole(self) -> Iterator[Figure]:
        lap = self._editor.base.course.length
        knob = _angle("turn", "Turn by", "Turns the whole course, counter-clockwise.", 0.0)
        yield self._step(knob, lambda x: edit.Edit("turn", angle=math.radians(x)))
        knob = _length("factor", "Scale by", "Scales the whole course, widths too.", 1, 0.25, 4)
        yield self._step(replace(knob, unit="×"), lambda x: edit.Edit("scale", factor=x))  # noqa: RUF001
        help = "Scales the layout to this lap, and keeps the widths."
        label = "Lap length" if is_loop(self._editor.base.course) else "Length"
        knob = _length("lap", label, help, lap, lap / 3, 3 * lap)
        yield self._step(knob, lambda x: edit.Edit("scale", factor=x / lap, widths=False))

    def _of_limits(self) -> Iterator[Figure]:
        limits, size = self._editor.base.draft.limits, self._editor.size

        def figure(name: str, label: str, help: str) -> Figure:
            knob = _signed(name, label, help, getattr(limits, name), 2.5 * size, 2.5 * size)
            knob = replace(knob, low=0.0)
            return self._step(knob, lambda x: edit.Edit("set_limits", **{name: x}))

        if self._editor.has_road:
            yield figure("min_radius", "Least radius", "No corner may be tighter than this.")
            yield figure("min_gap", "Least gap", "Between two parts of the road, edge to edge.")
            help = "Of a bridge, from surface to surface. At 0 the road may not cross itself."
            knob = _signed(
                "min_headroom", "Least headroom", help, limits.min_headroom or 0, size, size
            )
            yield self._step(
                replace(knob, low=0.0), lambda x: edit.Edit("set_limits", min_headroom=x or None)
            )
            help = "As rise over run. At 0 any slope will do."
            knob = _signed("max_grade", "Steepest slope", help, 100 * limits.max_grade, 25, 25)
            yield self._step(
                replace(knob, low=0.0, unit="%"),
                lambda x: edit.Edit("set_limits", max_grade=x / 100),
            )
            help, usual = (
                "How fast the bank may change along the road. At 0 any will do.",
                12 / size,
            )
            knob = _signed(
                "max_twist", "Most twist", help, math.degrees(limits.max_twist), usual, usual
            )
            yield self._step(
                replace(knob, low=0.0, unit="°/m"),
                lambda x: edit.Edit("set_limits", max_twist=math.radians(x)),
            )

    def _of_picture(self) -> Iterator[Figure]:
        editor = self._editor
        if (backdrop := editor.bench.document.backdrop) is None:
            return
        if len(editor.ruler) == 2 and (apart := math.dist(*editor.ruler)) > 0:
            help = "How far apart the two points really are. The picture is scaled to match."
            knob = _length("distance", "Real distance", help, apart, 1, 1000)
            yield Figure(knob, lambda x, _: editor.scale_picture(x))
        help = "How strongly the picture shows. At 0 it is hidden."
        knob = _signed("strength", "Strength", help, backdrop.strength, 0.5, 0.5)
        yield Figure(
            replace(knob, unit="", low=0.0, high=1.0),
            lambda x, held: editor.change_picture(lambda b: b and replace(b, strength=x), held),
        )


def _signed(name: str, label: str, help: str, value: float, middle: float, half: float) -> Knob:
    slider = float(middle - half), float(middle + half)
    shown = rounded(round(float(value), 3)) + 0.0
    return Knob(name=name, label=label, help=help, default=shown, unit="m", slider=slider)


def _length(name: str, label: str, help: str, value: float, low: float, high: float) -> Knob:
    knob = _signed(name, label, help, value, 0, 0)
    return replace(knob, low=0.0, low_excluded=True, slider=(low, high), log=True)


def _angle(name: str, label: str, help: str, radians: float) -> Knob:
    return replace(_signed(name, label, help, round(math.degrees(radians), 1), 0, 180), unit="°")
