"""The limits that edits keep, and the verdict on a course."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.venue import Venue
from track_gen._src.edit import plane
from track_gen._src.edit.arguments import (
    Course,
    EditError,
    check_course,
    check_one_surface,
    index_below,
    number,
)
from track_gen._src.edit.rules import flight, gates, walls
from track_gen._src.edit.rules.roads import Survey
from track_gen._src.io import lines
from track_gen._src.io.courses.inspection import least_headroom
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Problem, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.write.cone_layout import place_cones
from track_gen._src.study.settings.settings import Settings

_ROUNDING = 1e-4
_SURFACE_ROUNDING = 0.01  # of a headroom, by which two measures of a curved surface may differ
_MOST_REPORTED = 50
_REVERSAL = np.radians(160)
_WIDEST_ROOM = 2e4
_BORDER_GRADE = 0.05  # against the centerline as a bank builds up, as generation has it by default


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a valid course keeps to, in metres. A limit of 0 or None is not checked.

    Whatever they are, a valid road crosses or overlaps itself only on a bridge, and no two frames
    of a valid gate course meet.
    """

    min_radius: float = 0.0
    """The least radius of a road's centerline."""
    min_gap: float = 0.0
    """The least space between the borders of two stretches, or between two gates' centres."""
    max_grade: float = 0.0
    """The steepest slope, as rise over run."""
    max_twist: float = 0.0
    """The fastest change of a road's bank, in radians per metre."""
    min_headroom: float | None = None
    """The least height of a bridge's surface above the road beneath. None allows no bridge."""
    clearance: float = 0.9001
    """How near to the centerline a border may come, in half-widths."""
    passage: float = 0.25
    """The narrowest way past a road's obstacles, as a share of its median width."""
    max_barrier: float = 0.0
    """The greatest length of a road's two borders together."""
    max_cones: int = 0
    """The most cones that a road may take, as its cone file has them."""
    min_gates: int = 3
    """The fewest gates."""
    bar: float = 0.0
    """The width and depth of the bars round a gate's opening."""
    drone_radius: float = 0.0
    """The clearance of a race's guide from frames, flags, obstacles, the floor and the venue."""
    floor: float | None = None
    """The height that gates' frames stay above."""
    venue: Venue | None = None
    """The walls, keep-out areas and ceiling that the course clears by the venue's margin."""

    def __post_init__(self) -> None:
        sizes = "min_radius", "min_gap", "max_grade", "clearance", "passage", "max_barrier", "bar"
        for name in (*sizes, "drone_radius", "max_twist"):
            object.__setattr__(self, name, number(name, getattr(self, name), 0))
        for name in "max_cones", "min_gates":
            object.__setattr__(self, name, index_below(name, getattr(self, name), 2**31))
        if self.min_headroom is not None:
            object.__setattr__(self, "min_headroom", number("min_headroom", self.min_headroom, 0))
        if self.floor is not None:
            object.__setattr__(self, "floor", number("floor", self.floor))
        if not isinstance(self.venue, Venue | None):
            raise EditError(f"venue must be a Venue or None; got {self.venue!r:.60}")

    @classmethod
    def of(cls, course: AnyCourse, settings: Settings | None = None) -> Self:
        """The limits of the settings that made `course`, or without any, limits that suit it.

        Those that suit a road are a radius of its width and a gap of half of that, or less where
        the road is already tighter. They allow bridges only if it has one.
        """
        _check_editable(course)
        if settings is None:
            return cls(**_suiting(course))
        if settings.kind != (kind := "tracks" if isinstance(course, Road) else "gates"):
            raise EditError(f"settings must be for {kind}; got settings for {settings.kind}")
        return cls(**_from_config(settings.config, course))

    def __repr__(self) -> str:
        fields = [f for f in dataclasses.fields(self) if getattr(self, f.name) != f.default]
        return f"Limits({', '.join(f'{f.name}={getattr(self, f.name)!r}' for f in fields)})"


def _check_editable(course: AnyCourse, kind: Any = None) -> None:
    check_course(course, kind)
    if isinstance(course, Road):
        check_one_surface(course)


def limits_for(course: AnyCourse, limits: Limits | None, kind: Any = None) -> Limits:
    """The first line of each edit: check the course, and settle its limits."""
    _check_editable(course, kind)
    if not isinstance(limits, Limits | None):
        raise EditError(f"limits must be a Limits or None; got {limits!r:.60}")
    return limits or Limits.of(course)


def check(course: Course, *, limits: Limits | None = None) -> Course:
    """The same course, with `problems` that say where it cannot be driven or breaks `limits`."""
    return revised(course, limits_for(course, limits), seed=course.seed)


def revised(course: Course, limits: Limits, /, **changes: Any) -> Course:
    """`course` with these fields changed, and judged anew."""
    stale: dict[str, Any] = {"_rows": None, "seed": None}
    if changes.keys() & {"center", "position", "left"}:
        stale["_file_lines"] = None
        if isinstance(course, Road):
            stale |= {"_drawn": None, "_file_cones": None}
    changed: Any = replace(course, **stale | changes)
    if isinstance(course, GateCourse) and course.guided.any() and changes.keys() - {"seed"}:
        changed = flight.rerouted(changed, course, _airspace(changed, limits))
    found = _of_road(changed, limits) if isinstance(changed, Road) else _of_gates(changed, limits)
    result: Course = replace(changed, problems=tuple(found)[:_MOST_REPORTED])
    return result


def _airspace(course: GateCourse, limits: Limits) -> flight.Airspace:
    radius = limits.drone_radius or course.min_width / 4
    return flight.Airspace(radius, limits.bar, limits.floor, limits.venue)


def _of_race(config: Any, venue: Venue | None) -> dict[str, Any]:
    if venue and (height := config.value("race_height")):
        venue = replace(venue, ceiling=min(height + venue.margin, venue.ceiling or np.inf, 1e4))
    radius = config.value("race_drone_radius") or config.gate_width / 4
    bar = config.gate_frame_thickness * config.gate_fit_frames
    return {"venue": venue, "bar": bar, "drone_radius": radius, "floor": 0.0}


def _from_config(config: Any, course: AnyCourse) -> dict[str, Any]:
    venue, room = config.venue_in_force(), [config.value(f"fit_{s}") for s in ("width", "height")]
    if venue is None and any(room):
        x, y = (min(side or _WIDEST_ROOM, _WIDEST_ROOM) / 2 for side in room)
        venue = Venue([(-x, -y), (x, -y), (x, y), (-x, y)], margin=0.0)
    if config.generator == "race":
        return _of_race(config, venue)
    shared = {"venue": venue, "max_grade": config.value("z_valid_grade")}
    if isinstance(course, Road):
        tightest = max(1 - config.value("relax_tol"), 0) * float(course.half_width.min())
        radius = max(config.value("min_corner_radius") or 0.0, tightest)
        given = {name: config.value(name) or 0 for name in ("min_gap", "max_barrier", "max_cones")}
        twist = config.value("bank_twist") if config.value("banking") != "none" else None
        given["max_twist"] = np.radians(twist) if twist else _BORDER_GRADE / config.half_width
        if config.value("bridges"):
            given["min_headroom"] = config.value("bridge_headroom") or config.half_width
        return shared | given | {"min_radius": radius}
    if config.value("z_profile") == "flat":
        has_floor = config.value("z_base") > 0
    else:
        lowest, in_hall = config.value("z_min"), venue is not None and config.value("z_max") > 0
        has_floor = lowest > 0 or (lowest == 0 and in_hall)
    return shared | {
        "min_gap": 2 * config.value("gate_radius"),
        "min_gates": config.value("min_gates"),
        "bar": config.value("gate_frame_thickness") * config.value("gate_fit_frames"),
        "floor": 0.0 if has_floor else None,
    }


def _suiting(course: AnyCourse) -> dict[str, Any]:
    """The usual limits, but none that the course as it is would break."""
    if isinstance(course, GateCourse):
        kept: dict[str, Any] = {}
        known = len(list(_of_gates(course, Limits())))
        usuals = {"floor": 0.0, "bar": 0.05 * course.min_width}
        usuals |= {"drone_radius": course.min_width / 4} if course.guided.any() else {}
        for name, usual in usuals.items():
            tried: dict[str, Any] = {**kept, name: usual}
            if len(list(_of_gates(course, Limits(**tried)))) == known:
                kept = tried
        return kept
    headroom = min((bridge.headroom for bridge in course.bridges), default=None)
    if headroom is not None:
        headroom = min(least_headroom(course), 0.99 * headroom if course.valid else np.inf)
    survey = Survey(course, course.width / 2, allows_bridges=headroom is not None)
    sound = np.ones(len(course.center), bool)
    for problem in course.problems:
        if problem.index >= 0:
            sound &= np.abs(survey.center - survey.center[problem.index]) > 4 * course.width

    def own(readings: Array, usual: float) -> float:
        return max(min(usual, 0.99 * float(readings[sound].min(initial=np.inf))), 0.0)

    # A smaller gap also counts nearer points as another stretch, so it is measured again.
    gap = own(survey.gap, course.width / 2)
    while gap and (measured := own(Survey(course, gap, survey.allows_bridges).gap, gap)) < gap:
        gap = min(measured, 0.9 * gap) * (measured > course.width / 20)
    passage = Limits.passage
    while course.valid and passage > 0.01 and survey.blocked(passage * course.width).any():
        passage /= 2
    return {
        "min_radius": own(survey.radius, course.width),
        "min_gap": gap,
        "clearance": own(survey.clearance(0.92), Limits.clearance),
        "passage": passage,
        "max_twist": max(
            2 * _BORDER_GRADE / course.width, 1.25 * float(np.abs(course.twist).max())
        ),
        "min_headroom": headroom,
    }


def _of_road(road: Road, limits: Limits) -> Iterator[Problem]:
    """One problem for each place, and of several there, the one that causes the others."""
    survey = Survey(road, limits.min_gap, allows_bridges=limits.min_headroom is not None)
    taken, apart = np.zeros(0, complex), 2 * road.width
    for kind, message, readings, broken in _road_rules(survey, limits):
        for run in plane.runs(broken, road.closed)[:_MOST_REPORTED]:
            worst = run[len(run) // 2 if readings is None else readings[run].argmin()]
            if not (np.abs(taken - survey.center[worst]) < apart).any():
                taken = np.append(taken, survey.center[worst])
                value = 0 if readings is None else abs(readings[worst])
                yield road.problem_at(kind, message.format(value), worst)
    yield from _of_supplies(road, limits)


def _of_supplies(road: Road, limits: Limits) -> Iterator[Problem]:
    """These are of the whole lap, so their place is the start."""
    if most := limits.max_barrier:
        edges = [lines.following(side, road.closed) - side for side in (road.left, road.right)]
        if (length := np.linalg.norm(edges, axis=2).sum()) > most * (1 + _ROUNDING):
            message = f"the borders take {length:.1f} m of barrier, over {most:g} m"
            yield road.problem_at("barrier", message, 0)
    if most := limits.max_cones:
        try:
            cones = place_cones(replace(road, problems=()))
        except Fault as fault:
            raise EditError(str(fault)) from None
        if (count := len(cones.blue) + len(cones.yellow) + len(cones.orange)) > most:
            yield road.problem_at("cones", f"the borders take {count} cones, over {most}", 0)


def _road_rules(survey: Survey, limits: Limits) -> Iterator[tuple[str, str, Array | None, Array]]:
    """Each rule's kind, message, readings (the least is the worst) and where it is broken."""
    crossed, met = survey.crossings
    yield "crossing", "the road crosses itself", None, crossed
    if least := limits.min_headroom:
        message = f"a bridge has {{:.3g}} m of headroom, under {least:.3g} m"
        yield (
            "headroom",
            message,
            survey.headroom,
            survey.headroom < least * (1 - _SURFACE_ROUNDING),
        )
    yield "reversal", "the road doubles back", None, np.abs(survey.turn) > _REVERSAL
    message = f"a corner has a radius of {{:.3g}} m, under {limits.min_radius:.3g} m"
    tight = survey.radius < limits.min_radius * (1 - _ROUNDING)
    yield "corner_radius", message, survey.radius, tight
    yield "overlap", "the road overlaps itself", None, met
    message = "a border comes within {:.2f} half-widths of the centerline"
    clearance = survey.clearance(limits.clearance)
    yield "narrow", message, clearance, clearance < limits.clearance
    if limits.min_gap:
        message = f"two stretches are {{:.3g}} m apart, under {limits.min_gap:.3g} m"
        gap = survey.gap.clip(0)
        yield "gap", message, gap, gap < limits.min_gap * (1 - _ROUNDING)
    if venue := limits.venue:
        off = walls.intrudes(venue, survey.slabs, survey.center, venue.margin)
        yield "venue", "the road is too near a wall, or beyond it", None, off
        if venue.ceiling is not None:
            high = survey.road.center[:, 2] > venue.ceiling - venue.margin
            yield "ceiling", "the road is too near the ceiling, or above it", None, high
    if limits.max_grade:
        message = f"a slope is {{:.3g}}, over {limits.max_grade:.3g}"
        yield "grade", message, -survey.grade, survey.grade > limits.max_grade * (1 + _ROUNDING)
    if limits.max_twist:
        twist, most = np.degrees(np.abs(survey.road.twist)), np.degrees(limits.max_twist)
        message = f"the bank changes by {{:.3g}} degrees a metre, over {most:.3g}"
        yield "twist", message, -twist, twist > most * (1 + _ROUNDING)
    if not survey.road.closed:
        yield "run_off", "the run-off beyond an end meets the road", None, survey.run_off_met
    if limits.passage and len(survey.road.obstacles):
        blocked = survey.blocked(limits.passage * survey.road.width)
        yield "blocked", "obstacles leave no way past", None, blocked


def _of_gates(course: GateCourse, limits: Limits) -> Iterator[Problem]:
    count, bar, position = len(course.position), limits.bar, course.position
    if count < limits.min_gates:
        message = f"a lap needs at least {limits.min_gates} gates, and this has {count}"
        yield course.problem_at("count", message, 0)
    i, j = gates.neighbours(course, bar, limits.min_gap)
    close = lines.norm(position[i] - position[j]) < limits.min_gap * (1 - _ROUNDING)
    meet = gates.frames_meet(course, bar, i, j)
    for a, b, is_meeting in sorted(zip(*(v[close | meet] for v in (i, j, meet)), strict=True)):
        if is_meeting:
            yield course.problem_at("frames", f"gates {a} and {b} cut through each other", a)
        else:
            message = f"gates {a} and {b} are under {limits.min_gap:.3g} m apart"
            yield course.problem_at("spacing", message, a)
    legs = lines.following(position) - position
    corners, exits = gates.frame_corners(course, bar), gates.exits(course)
    slack, shut = _ROUNDING * course.half_size, np.zeros(count, bool)
    if bar:
        i, j = np.r_[i[~meet], j[~meet]], np.r_[j[~meet], i[~meet]]
        shut[i[gates.bars_exit(course, bar, i, j)]] = True
    found = [
        ("spacing", "is in the same place as the next", ~legs.any(1)),
        ("blocked", "has an obstacle in its opening", gates.obstructed(course)),
    ]
    if course.limits is not None:
        outside = ((position < course.limits[0]) | (position > course.limits[1])).any(1)
        found.append(("fit", "is outside the file's flying space", outside))
    if limits.max_grade:
        steep = np.abs(legs[:, 2]) > limits.max_grade * (1 + _ROUNDING) * lines.norm(legs)
        found.append(("grade", "is too far above or below the next", steep))
    if limits.floor is not None:
        sunk = corners[..., 2].min(1) < limits.floor - slack
        found.append(("floor", "reaches below the floor", sunk))
        shut |= ~sunk & (exits[:, 2] < limits.floor - slack)
    if venue := limits.venue:
        shadows = shapely.convex_hull(shapely.multipoints(corners[..., :2]))
        off = walls.intrudes(venue, shadows, plane.flat(position), venue.margin)
        found.append(("venue", "is too near a wall, or beyond it", off))
        shut |= ~off & ~walls.on_floor(venue, plane.flat(exits))
        if venue.ceiling is not None:
            high = corners[..., 2].max(1) > venue.ceiling - venue.margin + slack
            found.append(("ceiling", "is too near the ceiling, or above it", high))
    if limits.drone_radius:
        shut &= ~course.guided  # whose guide is the way out
        no_way = flight.blocked(course, _airspace(course, limits))
        found.append(("flight", "has no clear way to the next", no_way))
    found.append(("exit", "opens onto a wall, the floor or another frame", shut))
    for kind, text, flags in found:
        for gate in np.flatnonzero(flags).tolist():
            yield course.problem_at(kind, f"gate {gate} {text}", gate)
