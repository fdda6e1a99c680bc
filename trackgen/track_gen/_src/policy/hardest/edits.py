"""Small random edits at one place, which keep all the rules of the settings."""

from dataclasses import replace

import numpy as np

from track_gen._src.edit.arguments import EditError
from track_gen._src.edit.draft import Draft, Edit
from track_gen._src.edit.roads.measures import corners, measure, straights
from track_gen._src.edit.rules.limits import Limits
from track_gen._src.generate.rules.knobs import STRAIGHT_LAPS
from track_gen._src.generate.rules.stretches import straights_and_turns
from track_gen._src.io import lines
from track_gen._src.io.courses.records import GateCourse, Road
from track_gen._src.policy.hardest.candidates import Candidate
from track_gen._src.study.settings.settings import Settings

_SPARE = 1.02  # over the least radius, for the rounding of a file
_STEADY = 1.1 / 0.9  # a radius within 10% of some value


def edited(parent: Candidate, at: float, rng: np.random.Generator) -> Candidate | None:
    """`parent` with one more edit near `at`, or None if the one that was drawn breaks a rule."""
    course, settings = parent.course, parent.settings
    limits = Limits.of(course, settings)
    try:
        if isinstance(course, Road):
            edits = [_start_lock(course, settings), _of_road(course, at, limits, rng)]
            edits.append(Edit("unlock"))
        else:
            edits = [_of_gates(course, at, rng)]
        child = Draft(course, limits).then(*edits).course
    except EditError:
        return None
    if not child.valid or (isinstance(child, Road) and not keeps_layout(child, settings)):
        return None
    return replace(parent, course=child, edits=(*parent.edits, *edits))


def keeps_layout(road: Road, settings: Settings) -> bool:
    """Checks the rules that `Limits` leaves out: the lap's length, straights and constant turns."""
    rule = settings.config.value
    shortest, longest = rule("lap_length_range") or (0.0, np.inf)
    if not shortest <= road.length <= longest:
        return False
    steps = lines.steps(road.center, road.closed)
    at, count = lines.stations(road.center, road.closed), len(steps)
    pitch = at[-1] / count
    bend = lines.turns(road.center, road.closed) / ((steps + lines.preceding(steps)) / 2)
    bend = np.interp(pitch * np.arange(count), at[:-1], bend, period=at[-1])
    flat = 1 / (rule("straight_radius") or STRAIGHT_LAPS * at[-1])
    straight, turn = straights_and_turns(bend, pitch, flat, _STEADY)[:, :, 0].max(1)
    from_start = pitch * np.minimum(np.arange(count), count - np.arange(count))
    start = from_start < ((rule("start_straight") or 0.0) - pitch) / 2
    return bool(
        straight <= (rule("max_straight") or np.inf)
        and turn <= (rule("max_constant_radius") or np.inf)
        and (np.abs(bend[start]) < flat).all()
    )


def _start_lock(road: Road, settings: Settings) -> Edit:
    half = max(settings.config.value("start_straight") or 0.0, road.width) / 2
    return Edit("lock", start=(road.length - half) * road.closed, end=half)


def _of_road(road: Road, at: float, limits: Limits, rng: np.random.Generator) -> Edit:
    """Tighten the corner, lengthen the run up to it, or push the road aside."""
    lap, draw = road.length, rng.random()
    if bends := corners(road):
        corner = min(bends, key=lambda bend: (at - bend.start) % lap)
        least = _SPARE * limits.min_radius
        if draw < 0.5 and corner.radius > 1.03 * least:
            radius = max(corner.radius * rng.uniform(0.65, 0.95), least)
            return Edit("set_radius", at=corner.apex, radius=radius)
        if draw < 0.7 and (runs := straights(road)):
            run = min(runs, key=lambda straight: (corner.apex - straight.end) % lap)
            middle = (run.start + run.length / 2) % lap
            return Edit("set_straight", at=middle, length=run.length * rng.uniform(1.1, 1.4))
    at += rng.normal(-1, 2) * road.width
    at = at % lap if road.closed else min(max(at, 0.0), lap)
    x, y = measure(road, at).position[:2] + rng.normal(0, 0.7, 2) * road.width
    return Edit("drag", at=at, to=(x, y), reach=rng.uniform(3, 7) * road.width)


def _of_gates(course: GateCourse, at: float, rng: np.random.Generator) -> Edit:
    """Turn the gate or the one before it, or move it on the level."""
    index = int(np.abs(course.arclen - at).argmin() - rng.integers(2)) % len(course.position)
    if rng.random() < 0.4:
        return Edit("turn_gate", index=index, yaw=course.yaw[index] + rng.normal(0, 0.2))
    x, y = course.position[index, :2] + rng.normal(0, 1, 2) * course.half_size[index]
    return Edit("move_gate", index=index, to=(x, y))
