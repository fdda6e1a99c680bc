"""Gate courses: TOGT, rpg_time_optimal and lsy_drone_racing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.files.tree import Node
from track_gen._src.io import lines
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import GateCourse, Problem, offset_for
from track_gen._src.io.lines import Array

LSY_OPENING = 0.4
LSY_POLE = 0.015, 0.015, 0.775  # half sizes
_USUAL_OPENING = 1.524  # five feet
_SAME_PLACE = 1e-4  # of the mean leg
_LEAST_CLEARANCE = 0.1  # of a guide, in openings
_LEVELLED = "took the roll out of its gates"


class _Gate(NamedTuple):
    position: list[float]
    forward: Array | None = None
    opening: float | None = None
    line: int | None = None
    flag: float = 0.0
    guide: Array | None = None
    """The via point after it and the direction there, `[2, 3]`."""


def read_rpg(root: Node, request: Request) -> GateCourse:
    gates = [_Gate(gate.vector(), line=gate.line) for gate in root.need("gates").items("gates")]
    start, finish = (_place(root, state, "position") for state in ("initial", "end"))
    course = _course(gates, request, _USUAL_OPENING)
    return replace(_with_ends(course, start, finish), format="rpg")


def read_lsy(root: Node, request: Request) -> GateCourse:
    track = (root.get("env") or root).need("track")
    if (randomize := track.get("randomize")) and randomize.text().lower() == "true":
        raise randomize.fault(
            "is true: lsy draws a random layout for each episode, and the places in the file are "
            "only placeholders. If they are real, set it to false"
        )

    def listed(key: str, limit: str) -> list[Node]:
        return found.items(limit) if (found := track.get(key)) else []

    entries, poles = list(track.need("gates").items("gates")), list[Node]()
    for pole in listed("obstacles", "poles"):
        if flag := pole.get("gate"):
            flag.need("flag")
            entries.insert(_place_in_lap(pole.need("number"), len(entries)), flag)
        else:
            poles.append(pole)
    gates, rolled = [], False
    for gate in entries:
        rpy, opening = gate.get("rpy"), gate.get("opening")
        forward = _rotation(rpy.vector())[:, 0] if rpy else None
        rolled |= bool(rpy and _is_rolled(_rotation(rpy.vector())[:, 1:]))
        plain = _Gate(gate.need("pos").vector(), forward, opening.positive() if opening else None)
        gates.append(_with_race_keys(plain, gate))
    course = _course(gates, request, LSY_OPENING)
    tops = np.reshape([pole.need("pos").vector() for pole in poles], (-1, 3))
    halves = np.tile(LSY_POLE, (len(tops), 1))
    starts = [
        [*drone.need("pos").vector() - course.shift, *(rpy.vector() if rpy else [0, 0, 0])]
        for drone in listed("drones", "drones")
        for rpy in [drone.get("rpy")]
    ]
    low, high = (_place(track, "safety_limits", f"pos_limit_{end}") for end in ("low", "high"))
    course = replace(
        course,
        format="lsy",
        obstacles=np.c_[tops - course.shift - halves * [0, 0, 1], halves, np.zeros(len(tops))],
        starts=np.reshape(starts, (-1, 6)),
        limits=None if low is None or high is None else np.array([low, high]) - course.shift,
        notes=course.notes + (_LEVELLED,) * rolled,
    )
    return replace(course, problems=course.problems + _blocked(course))


def read_togt(root: Node, request: Request) -> GateCourse:
    gates, square, rolled = [], True, False
    for name in root.need("orders").items("gates"):
        if (gate := root.get(name.text())) is None:
            raise name.fault(f"names {name.text()!r:.60}, but there is no such gate")
        sides = [side.positive() for key in ("width", "height") if (side := gate.get(key))]
        if not sides and (radius := gate.get("radius")):
            sides = [2 * radius.positive()]
        kind, rpy, forward = gate.get("type"), gate.get("rpy"), None
        square &= len(set(sides)) <= 1 and (not kind or "rect" in kind.text().lower())
        if rpy:
            axes = _rotation(np.radians(rpy.vector()).tolist())
            forward, rolled = -axes[:, 2], rolled or _is_rolled(axes[:, :2])
            if not lines.norm(forward) > 1e-9:  # it lies flat, and would lose its yaw
                forward = forward + 1e-8 * axes[:, 0]
        position = gate.need("position")
        plain = _Gate(position.vector(), forward, min(sides, default=None), position.line)
        gates.append(_with_race_keys(plain, gate))
    start, finish = (_place(root, state, "pos") for state in ("initState", "endState"))
    course = _course(_as_flown(gates, start, finish), request, _USUAL_OPENING)
    course = _with_ends(course, start, finish)
    notes = ("made every gate a square, by its smaller side",) * (not square)
    return replace(course, format="togt", notes=course.notes + notes + (_LEVELLED,) * rolled)


def _place_in_lap(number: Node, most: int) -> int:
    if number.number() not in range(most + 1):
        raise number.fault(f"must be a whole number from 0 to {most}; got {number.number():g}")
    return int(number.number())


def _with_race_keys(gate: _Gate, entry: Node) -> _Gate:
    """Our own writers add a flag's side and the guide."""
    if flag := entry.get("flag"):
        if flag.number() not in (-1, 0, 1):
            raise flag.fault(f"must be 1 for a pole on the left, -1 or 0; got {flag.number():g}")
        if flag.number() and gate.forward is not None and abs(gate.forward[2]) > 1e-4:
            raise flag.fault("is on a gate that tilts, but a flag stands upright")
        gate = gate._replace(flag=flag.number())
    if via := entry.get("via"):
        onward = entry.need("via_forward")
        if not (length := np.linalg.norm(onward.vector())) > 1e-9:
            raise onward.fault("must be a direction; got zeros")
        gate = gate._replace(guide=np.array([via.vector(), np.divide(onward.vector(), length)]))
    return gate


def _without_stale_guide(course: GateCourse) -> GateCourse:
    """Whoever moves a gate in the file leaves its guide behind."""
    if not course.guided.any():
        return course
    gaps = np.array([course.frame_gaps(leg).min() for leg in course.guide(64)])
    if not (course.guided & (gaps < _LEAST_CLEARANCE * course.min_width)).any():
        return course
    notes = (*course.notes, "left out the guide, which runs into a frame")
    return replace(course, via=0 * course.via, via_forward=0 * course.via, notes=notes)


def _place(root: Node, table: str, key: str) -> Array | None:
    found = (parent := root.get(table)) and parent.get(key)
    return np.array(found.vector()) if found else None


def _with_ends(course: GateCourse, start: Array | None, finish: Array | None) -> GateCourse:
    starts = course.starts if start is None else np.r_[start - course.shift, 0, 0, 0][None]
    return replace(course, starts=starts, finish=None if finish is None else finish - course.shift)


def _is_rolled(sides: Array) -> bool:
    """Whether neither of these columns, a gate's two sides, is level."""
    return bool(np.abs(sides[2]).min() > 0.01)


def _as_flown(gates: list[_Gate], start: Array | None, finish: Array | None) -> list[_Gate]:
    """TOGT flies a gate from either side, so a file's gate may face against the flight."""
    position = np.array([gate.position for gate in gates]).reshape(-1, 3)
    leaving = lines.following(position) - position
    arriving = lines.preceding(leaving)
    flown: list[_Gate] = []
    for k, gate in enumerate(gates):
        if gate.forward is not None and gate.guide is None:
            legs = [leg for leg in (arriving[k], leaving[k]) if leg.any()]
            if k == len(gates) - 1 and not leaving[k].any() and finish is not None:
                legs.append(finish - position[k])
            elif k == 0 and not arriving[k].any() and start is not None:
                legs.append(position[k] - start)
            if legs and all(leg @ gate.forward < -1e-9 for leg in legs):
                gate = gate._replace(forward=-gate.forward)
        flown.append(gate)
    return flown


def _rotation(rpy: list[float]) -> Array:
    from scipy.spatial.transform import Rotation

    return np.asarray(Rotation.from_euler("xyz", rpy).as_matrix())


def _course(listed: list[_Gate], request: Request, usual_opening: float) -> GateCourse:
    gates = _one_lap(listed)
    position = np.array([gate.position for gate in gates])
    offset = offset_for(position)
    headings = _headings(position, _SAME_PLACE * lines.stations(position)[-1] / len(position))
    if usual_opening != LSY_OPENING:  # a guess must not make gates collide
        apart = np.linalg.norm(position[:, None] - position, axis=2)
        usual_opening = min(usual_opening, 0.7 * apart[apart > _SAME_PLACE * apart.mean()].min())
    forward = [h if g.forward is None else g.forward for g, h in zip(gates, headings, strict=True)]
    has_width = request.width is not None or all(gate.opening for gate in gates)
    notes = [f"folded {len(listed)} gates into one lap of {len(gates)}"] * (
        len(listed) > len(gates)
    )
    origin = np.array([[*offset, 0.0], [0.0, 0.0, 0.0]])
    guides = np.array([0 * origin if g.guide is None else g.guide - origin for g in gates])
    course = GateCourse(
        flag=np.array([gate.flag for gate in gates]),
        via=guides[:, 0],
        via_forward=guides[:, 1],
        position=position - [*offset, 0.0],
        forward=np.array(forward),
        half_size=np.array([gate.opening or request.width or usual_opening for gate in gates]) / 2,
        offset=offset,
        has_width=has_width or usual_opening == LSY_OPENING,
        notes=tuple(notes),
        _file_lines=np.array([gate.line for gate in gates]) if gates[0].line else None,
    )
    guessed = np.array([not (gate.opening or course.has_width) for gate in gates])
    for _ in range(8 if guessed.any() else 0):  # beside a gate whose size is given
        if all(problem.kind != "frames" for problem in _problems(course)):
            break
        course = replace(course, half_size=np.where(guessed, 0.5, 1) * course.half_size)
    return replace(_without_stale_guide(course), problems=_problems(course))


def _one_lap(gates: list[_Gate]) -> list[_Gate]:
    """A pass repeats another only if it goes through the same gate in the same direction."""
    position = np.array([gate.position for gate in gates]).reshape(-1, 3)
    legs = np.linalg.norm(np.diff(position, axis=0), axis=1)
    if not len(legs) or legs.max() < 1e-9:
        raise Fault(f"a course needs at least 2 different gates; got {min(len(gates), 1)}")
    tolerance = _SAME_PLACE * legs.mean()
    forward = np.array([np.zeros(3) if gate.forward is None else gate.forward for gate in gates])

    def repeats(these: Array, those: Array) -> Array:
        is_near = np.linalg.norm(position[these] - position[those], axis=1) <= tolerance
        return np.asarray(is_near & ((forward[these] * forward[those]).sum(1) >= 0))

    every = np.arange(len(gates))
    kept = every[np.r_[True, ~repeats(every[1:], every[:-1])]]
    # Without headings, a flight that comes home by the way that it left is there and back.
    is_return = len(kept) > 3 and not forward[kept[-1]].any() and repeats(kept[1:2], kept[-2:-1])[0]
    for lap in range(2, len(kept) - bool(is_return)):
        if repeats(kept[lap:], kept[:-lap]).all():
            kept = kept[:lap]
            break
    return [gates[k] for k in kept]


def _headings(position: Array, tolerance: float) -> Array:
    """Level, from the gate before to the gate after; failing that, along one of the legs."""
    before, after = lines.preceding(position), lines.following(position)
    heading = np.tile([1.0, 0.0, 0.0], (len(position), 1))
    for way in (position - before, after - position, after - before):
        heading = np.where(lines.norm(way)[:, None] > 1e-9, lines.unit(way * [1, 1, 0]), heading)
    # A gate that is flown twice is one frame, which stands between the two headings.
    same = np.linalg.norm(position[:, None] - position, axis=2) <= tolerance
    sense = np.where(lines.dot(heading, heading[same.argmax(1)]) < 0, -1.0, 1.0)[:, None]
    return lines.unit(same @ (heading * sense)) * sense


def _blocked(course: GateCourse) -> tuple[Problem, ...]:
    """Poles that stand in the middle of an opening."""
    offsets = np.abs(course.position[:, None] - course.obstacles[:, :3]) - course.obstacles[:, 3:6]
    apart = np.linalg.norm(offsets.clip(0), axis=2)
    return tuple(
        course.problem_at("blocked", f"obstacle {pole} stands in gate {gate}", gate)
        for gate, pole in np.argwhere(apart < course.half_size[:, None] / 4)[:20].tolist()
    )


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
