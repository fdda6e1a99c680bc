"""Gate courses: TOGT, rpg_time_optimal and lsy_drone_racing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen.io import _lines as lines
from track_gen.io._courses import GateCourse, Problem, offset_for
from track_gen.io._errors import Fault
from track_gen.io._lines import Array
from track_gen.io._roads import Request
from track_gen.io._tree import Node

LSY_OPENING = 0.4
_USUAL_OPENING = 1.524  # five feet
_SAME_PLACE = 1e-4  # of the mean leg


class _Gate(NamedTuple):
    position: list[float]
    forward: Array | None = None
    opening: float | None = None
    line: int | None = None


def read_rpg(root: Node, request: Request) -> GateCourse:
    gates = [_Gate(gate.vector(), line=gate.line) for gate in root.need("gates").items("gates")]
    return replace(_course(gates, request, _USUAL_OPENING), format="rpg")


def read_lsy(root: Node, request: Request) -> GateCourse:
    gates = []
    for gate in (root.get("env") or root).need("track").need("gates").items("gates"):
        rpy, opening = gate.get("rpy"), gate.get("opening")
        forward = _rotation(rpy.vector())[:, 0] if rpy else None
        gates.append(
            _Gate(gate.need("pos").vector(), forward, opening.positive() if opening else None)
        )
    course = _course(gates, request, LSY_OPENING)
    return replace(course, format="lsy")


def read_togt(root: Node, request: Request) -> GateCourse:
    gates, square = [], True
    for name in root.need("orders").items("gates"):
        if (gate := root.get(name.text())) is None:
            raise name.fault(f"names {name.text()!r:.60}, but there is no such gate")
        sides = [side.positive() for key in ("width", "height") if (side := gate.get(key))]
        if not sides and (radius := gate.get("radius")):
            sides = [2 * radius.positive()]
        kind, rpy = gate.get("type"), gate.get("rpy")
        square &= len(set(sides)) <= 1 and (not kind or "rect" in kind.text().lower())
        forward = -_rotation(np.radians(rpy.vector()).tolist())[:, 2] if rpy else None
        position = gate.need("position")
        gates.append(_Gate(position.vector(), forward, min(sides, default=None), position.line))
    course = _course(gates, request, _USUAL_OPENING)
    # The planner flies a gate from either side, so its files may have one facing backwards.
    leaving = lines.following(course.position) - course.position
    against = [(course.forward * leg).sum(1) < -1e-9 for leg in (leaving, lines.preceding(leaving))]
    forward = np.where((against[0] & against[1])[:, None], -course.forward, course.forward)
    notes = ("made every gate a square, by its smaller side",) * (not square)
    return replace(course, format="togt", forward=forward, notes=course.notes + notes)


def _rotation(rpy: list[float]) -> Array:
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_euler("xyz", rpy).as_matrix())


def _course(listed: list[_Gate], request: Request, usual_opening: float) -> GateCourse:
    gates = _one_lap(listed)
    position = np.array([gate.position for gate in gates])
    offset = offset_for(position)
    headings = _headings(position)
    if usual_opening != LSY_OPENING:  # a guess must not make gates collide
        apart = np.linalg.norm(position[:, None] - position, axis=2)
        usual_opening = min(usual_opening, 0.7 * apart[apart > _SAME_PLACE * apart.mean()].min())
    forward = [h if g.forward is None else g.forward for g, h in zip(gates, headings, strict=True)]
    has_width = request.width is not None or all(gate.opening for gate in gates)
    notes = [f"folded {len(listed)} gates into one lap of {len(gates)}"] * (
        len(listed) > len(gates)
    )
    course = GateCourse(
        position=position - [*offset, 0.0],
        forward=np.array(forward),
        half_size=np.array([gate.opening or request.width or usual_opening for gate in gates]) / 2,
        offset=offset,
        has_width=has_width or usual_opening == LSY_OPENING,
        notes=tuple(notes),
        _file_lines=np.array([gate.line for gate in gates]) if gates[0].line else None,
    )
    return replace(course, problems=_problems(course))


def _one_lap(gates: list[_Gate]) -> list[_Gate]:
    position = np.array([gate.position for gate in gates]).reshape(-1, 3)
    legs = np.linalg.norm(np.diff(position, axis=0), axis=1)
    if not len(legs) or legs.max() < 1e-9:
        raise Fault(f"a course needs at least 2 different gates; got {min(len(gates), 1)}")
    tolerance = _SAME_PLACE * legs.mean()
    kept = np.flatnonzero(np.r_[True, legs > tolerance])
    position = position[kept]
    for lap in range(2, len(kept)):
        if np.abs(position[lap:] - position[:-lap]).max() <= tolerance:
            kept = kept[:lap]
            break
    return [gates[k] for k in kept]


def _headings(position: Array) -> Array:
    """Level, from the gate before to the gate after; failing that, along one of the legs."""
    before, after = lines.preceding(position), lines.following(position)
    heading = np.tile([1.0, 0.0, 0.0], (len(position), 1))
    for way in (position - before, after - position, after - before):
        heading = np.where(lines.norm(way)[:, None] > 1e-9, lines.unit(way * [1, 1, 0]), heading)
    return heading


def _problems(course: GateCourse) -> tuple[Problem, ...]:
    position, axes, half = course.position, course.axes, course.half_size
    if len(position) < 3:
        return (course.problem_at("count", "a lap needs at least 3 gates, and this has 2", 0),)
    apart = np.linalg.norm(position[:, None] - position, axis=2)
    # One gate may be flown twice in a lap.
    i, j = np.nonzero((apart < np.sqrt(2) * (half[:, None] + half)) & (apart > 1e-6 * half))
    square = np.array([[0, 1, 1], [0, -1, 1], [0, -1, -1], [0, 1, -1]])
    corners = position[i, None] + square @ axes[i] * half[i, None, None]
    local = np.einsum("pck,pak->pca", corners - position[j, None], axes[j])
    onward = np.roll(local, 1, axis=1)
    pierces = local[..., 0] * onward[..., 0] < 0
    share = local[..., 0] / np.where(pierces, local[..., 0] - onward[..., 0], 1)
    at = local + (onward - local) * share[..., None]
    hit = (pierces & (np.abs(at[..., 1:]).max(-1) < half[j, None] * (1 - 1e-6))).any(1)
    pairs = np.unique(np.sort(np.column_stack([i, j])[hit]), axis=0)[:20].tolist()
    return tuple(
        course.problem_at("frames", f"gates {a} and {b} cut through each other", a)
        for a, b in pairs
    )
