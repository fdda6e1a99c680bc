"""Edits as values, and a course with the edits, locks and handles that it has so far."""

import inspect
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.venue import Venue
from track_gen._src.edit import gates, obstacles, plane, whole
from track_gen._src.edit.arguments import EditError, check_course, number
from track_gen._src.edit.places import is_loop, locked_points, on_lap, point_at
from track_gen._src.edit.roads.dimensions import set_radius, set_straight
from track_gen._src.edit.roads.local import drag, set_width
from track_gen._src.edit.roads.relief import set_bank, set_height
from track_gen._src.edit.roads.reroll import reroll
from track_gen._src.edit.rules.limits import Limits, check, limits_for
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.lines import Array

_Function = Callable[..., Any]
_Stretches = tuple[tuple[float, float], ...]
_SET_LIMITS = "set_limits"
_OF_THE_DRAFT = "course", "road", "draft", "limits", "locked"


def _by_name(*functions: _Function) -> dict[str, _Function]:
    return {function.__name__.lstrip("_"): function for function in functions}


@dataclass(frozen=True, init=False)
class Edit:
    """One edit as plain data, such as `Edit("turn", angle=0.5)`.

    It names a function of `track_gen.edit`, and holds its arguments other than the course,
    `limits` and `locked`. Four more change only a draft's locks and handles, in metres along the
    lap: `lock(start, end)`, `unlock(at=None)`, `add_handle(at)` and `remove_handle(at)`.
    `set_limits` takes any fields of `Limits`, and judges the course anew.
    """

    name: str
    """The function's name."""
    _items: tuple[tuple[str, Any], ...]

    def __init__(self, name: str, /, **arguments: Any) -> None:
        if not isinstance(name, str) or name not in _PARAMETERS:
            raise EditError(unknown_name(str(name), _PARAMETERS, "edit"))
        known = {key: p for key, p in _PARAMETERS[name].items() if key not in _OF_THE_DRAFT}
        for key in arguments.keys() - known.keys():
            raise EditError(unknown_name(key, known, f"argument of {name}"))
        if missing := [k for k, p in known.items() if p.default is p.empty and k not in arguments]:
            raise EditError(f"{name} needs {' and '.join(missing)}")
        items = tuple((key, _plain(key, arguments[key])) for key in known if key in arguments)
        vars(self).update(name=name, _items=items)

    @property
    def arguments(self) -> Mapping[str, Any]:
        """Its arguments by name: numbers, tuples of numbers, a venue, or None."""
        return MappingProxyType(dict(self._items))

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return {"edit": self.name, **_recorded(self.arguments)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `as_record`."""
        if not isinstance(record, Mapping) or "edit" not in record:
            raise EditError(f"an edit must be a table with the key 'edit'; got {record!r:.60}")
        return cls(
            record["edit"], **{str(k): v for k, v in _restored(record).items() if k != "edit"}
        )

    def __repr__(self) -> str:
        return f"Edit({self.name!r}{_keywords(self.arguments)})"


@dataclass(frozen=True, eq=False)
class Draft:
    """A course that is being edited. It never changes: `then` gives the next one."""

    course: AnyCourse
    """The course after all of `edits`."""
    limits: Limits
    """What every edit keeps to. `Limits.of` gives the usual ones."""
    edits: tuple[Edit, ...] = ()
    """All that was done since the first draft."""
    locked: tuple[tuple[float, float], ...] = ()
    """The start and the end of each locked stretch, in metres along `course`."""
    handles: tuple[float, ...] = ()
    """Marked places on the road, in metres along `course`, in order."""
    _contexts: tuple[tuple[Limits, _Stretches], ...] = ()
    """The limits and the locks under which each edit was made."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "limits", limits_for(self.course, self.limits))

    def then(self, *edits: Edit) -> Self:
        """The draft after these edits. Locks and handles follow the road wherever it goes."""
        draft = self
        for edit in edits:
            if not isinstance(edit, Edit):
                raise EditError(f"expected an Edit; got {edit!r:.60}")
            if edit.name in _MARKING:
                check_course(draft.course, Road)
                changes = _MARKING[edit.name](draft, **edit.arguments)
            else:
                changes = draft._shaped(edit)
            contexts = *draft._contexts, (changes.get("limits", draft.limits), draft.locked)
            draft = replace(draft, edits=(*draft.edits, edit), _contexts=contexts, **changes)
        return draft

    def reach_at(self, at: float) -> tuple[float, float]:
        """The metres from `at` back to a handle and on to one, other than a handle at `at`.

        With no such handle, each is half of the lap.
        """
        lap, here = self.course.length, point_at(self.course, at)
        others = np.array([h for h in self.handles if point_at(self.course, h) != here])
        if not len(others):
            return lap / 2, lap / 2
        if not is_loop(self.course):
            behind, ahead = (
                float(away[away > 0].min(initial=lap)) for away in (at - others, others - at)
            )
            return behind, ahead
        return float(((at - others) % lap).min()), float(((others - at) % lap).min())

    def as_python(self, variable: str = "course") -> str:
        """Lines that take the first draft's course in `variable`, and leave this one's there."""
        if not variable.isidentifier() or variable in ("edit", "limits", "Venue"):
            raise EditError(f"variable must be a name the script can use; got {variable!r:.60}")
        lines, said = [], None
        for edit, (limits, locked) in zip(self.edits, self._contexts, strict=True):
            if edit.name in _MARKING:
                continue
            if limits != said:
                lines.append(f"limits = edit.{(said := limits)!r}")
            name, arguments = _call(edit, locked)
            lines.append(
                f"{variable} = edit.{name}({variable}{_keywords(arguments)}, limits=limits)"
            )
        imports = ["from track_gen import edit"]
        imports += ["from track_gen.venue import Venue"] * any("Venue(" in line for line in lines)
        return "\n".join([*imports, "", *lines, ""])

    def as_record(self) -> dict[str, Any]:
        """All but `course`, as plain data that JSON can hold."""
        limits = list(dict.fromkeys([self.limits, *(limits for limits, _ in self._contexts)]))
        return {
            "limits": [_recorded(vars(entry)) for entry in limits],
            "locked": [list(stretch) for stretch in self.locked],
            "handles": list(self.handles),
            "edits": [
                edit.as_record() | {"limits": limits.index(used), "locked": list(map(list, locked))}
                for edit, (used, locked) in zip(self.edits, self._contexts, strict=True)
            ],
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], course: AnyCourse) -> Self:
        """The inverse of `as_record`, given the `course` of that draft. It replays nothing."""
        try:
            limits = [Limits(**_restored(entry)) for entry in record["limits"]]
            steps = [dict(step) for step in record["edits"]]
            contexts = tuple((limits[s.pop("limits")], _pairs(s.pop("locked"))) for s in steps)
            edits, handles = (
                tuple(map(Edit.from_record, steps)),
                _plain("handles", [*record["handles"]]),
            )
            return cls(course, limits[0], edits, _pairs(record["locked"]), handles, contexts)
        except (LookupError, TypeError, ValueError) as error:
            raise EditError(f"this is not the record of a draft: {error!s:.200}") from None

    def _shaped(self, edit: Edit) -> dict[str, Any]:
        (name, arguments), before, limits = _call(edit, self.locked), self.course, self.limits
        if edit.name == _SET_LIMITS:
            limits = replace(limits, **edit.arguments)
        after = _SHAPING[name](before, **arguments, limits=limits)
        changes = {"course": after, "limits": limits}
        if (self.locked or self.handles) and after.points is not before.points:
            old, new = _same_points(edit, before, after)
            held = np.zeros(len(after.points), bool)
            held[new] = locked_points(before, self.locked)[old]
            changes["locked"] = _stretches(after, held)
            changes["handles"] = self._carried_handles(edit, after, old, new)
        return changes

    def _carried_handles(
        self, edit: Edit, after: AnyCourse, old: Array, new: Array
    ) -> tuple[float, ...]:
        """Between two points that are still there, handles keep their share of the way."""
        before, way = self.course, -1 if edit.name == "reverse" else 1
        if not len(old):
            return ()
        starts, ends = before.arclen[old], way * after.arclen[new]
        if edit.name == "drag":  # the place that was dragged is where the pointer left it
            fresh = np.setdiff1d(np.arange(len(after.points)), new)
            if len(fresh) and (point := point_at(before, edit.arguments["at"])) not in old:
                misses = np.abs(plane.flat(after.points[fresh]) - complex(*edit.arguments["to"]))
                starts = np.append(starts, before.arclen[point])
                ends = np.append(ends, after.arclen[fresh[misses.argmin()]])
        order = np.argsort(starts)
        starts, ends = starts[order], ends[order]
        if not is_loop(after):
            first, last = (0.0, after.length)[::way]
            stops = np.r_[0, starts, before.length], np.r_[first, way * ends, last]
            return tuple(sorted(np.interp(self.handles, *stops).tolist()))
        ends = np.append(ends[0] + (ends - ends[0]) % after.length, ends[0] + after.length)
        places = starts[0] + (np.array(self.handles) - starts[0]) % before.length
        moved = np.interp(places, np.append(starts, starts[0] + before.length), ends)
        return tuple(sorted((way * moved % after.length).tolist()))


def _same_points(edit: Edit, before: AnyCourse, after: AnyCourse) -> tuple[Array, Array]:
    """The numbers, before and after, of the points that outlast an edit."""
    if edit.name in ("shift", "turn", "mirror", "scale"):
        return (np.arange(len(before.points)),) * 2
    points = plane.flat(before.points), plane.flat(after.points)
    _, old, new = np.intersect1d(*points, return_indices=True)
    return old, new


def _stretches(course: AnyCourse, held: Array) -> tuple[tuple[float, float], ...]:
    if held.all():
        return ((0.0, course.length),)
    at = course.arclen.tolist()
    return tuple(sorted((at[run[0]], at[run[-1]]) for run in plane.runs(held, is_loop(course))))


def _lock(draft: Draft, start: float, end: float) -> dict[str, Any]:
    stretch = number("start", start), number("end", end)
    held = locked_points(draft.course, [*draft.locked, stretch])
    return {"locked": _stretches(draft.course, held)}


def _unlock(draft: Draft, at: float | None = None) -> dict[str, Any]:
    if at is None:
        return {"locked": ()}
    point = point_at(draft.course, at)
    kept = tuple(s for s in draft.locked if not locked_points(draft.course, [s])[point])
    if kept == draft.locked:
        raise EditError(f"nothing is locked at {at:.1f} m")
    return {"locked": kept}


def _add_handle(draft: Draft, at: float) -> dict[str, Any]:
    return {"handles": tuple(sorted({*draft.handles, on_lap(draft.course, at)}))}


def _remove_handle(draft: Draft, at: float) -> dict[str, Any]:
    if not draft.handles:
        raise EditError("there is no handle to remove")
    lap, at = draft.course.length if is_loop(draft.course) else math.inf, number("at", at)
    nearest = min(draft.handles, key=lambda handle: abs(math.remainder(handle - at, lap)))
    return {"handles": tuple(handle for handle in draft.handles if handle != nearest)}


def _plain(name: str, value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return tuple(number(name, entry) for entry in value)
    is_venue = name == "venue" and isinstance(value, Venue)
    return value if is_venue or isinstance(value, int | None) else number(name, value)


def _pairs(stretches: Any) -> _Stretches:
    return tuple((number("start", start), number("end", end)) for start, end in stretches)


def _recorded(values: Mapping[str, Any]) -> dict[str, Any]:
    record = {key: list(v) if isinstance(v, tuple) else v for key, v in values.items()}
    return record | ({"venue": venue.as_record()} if (venue := values.get("venue")) else {})


def _restored(record: Mapping[str, Any]) -> dict[str, Any]:
    venue = record.get("venue")
    return {**record} | ({"venue": Venue.from_record(venue)} if isinstance(venue, Mapping) else {})


def _call(edit: Edit, locked: _Stretches) -> tuple[str, dict[str, Any]]:
    """The function that makes an edit, and its arguments other than the course and `limits`."""
    if edit.name == _SET_LIMITS:
        return "check", {}
    heeds_locks = locked and "locked" in _PARAMETERS[edit.name]
    return edit.name, {**edit.arguments, **({"locked": locked} if heeds_locks else {})}


def _keywords(arguments: Mapping[str, Any]) -> str:
    return "".join(f", {key}={value!r}" for key, value in arguments.items())


_MARKING = _by_name(_lock, _unlock, _add_handle, _remove_handle)
_SHAPING = _by_name(
    *(check, drag, set_radius, set_straight, set_width, set_height, set_bank, reroll),
    *(whole.reverse, whole.move_start, whole.shift, whole.turn, whole.mirror, whole.scale),
    *(obstacles.add_obstacle, obstacles.move_obstacle, obstacles.remove_obstacle),
    *(gates.move_gate, gates.turn_gate, gates.resize_gate),
    *(gates.add_gate, gates.remove_gate, gates.reorder_gate),
)
_PARAMETERS = {
    name: inspect.signature(function).parameters
    for name, function in (_SHAPING | _MARKING | {_SET_LIMITS: Limits}).items()
}
