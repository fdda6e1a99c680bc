"""One course's racing line on the host, and asking the library for some."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from track_gen import raceline
from track_gen.raceline import CarLimits, DroneLimits
from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.racing.limits import Limits, limits_on
from workbench.model.words import metres

_POINTS_AT_ONCE, _GATE_COURSES_AT_ONCE = 4000, 12  # a few frames' worth
_LEAST_BRAKING = 0.1  # of the speed: less is a lift
_solving = threading.Lock()  # or two threads would compile the same kernels


@dataclass(frozen=True, eq=False)
class Line:
    """If it is `closed`, each array ends with the first point again, a lap later."""

    center: Floats
    tangent: Floats
    arclen: Floats
    speed: Floats
    time: Floats
    limits: Limits
    fail_index: int
    problem: str
    """Why the vehicle cannot take it, if it cannot."""
    closed: bool = True

    @property
    def length(self) -> float:
        return float(self.arclen[-1])

    @property
    def lap_time(self) -> float:
        return float(self.time[-1])

    @cached_property
    def braking(self) -> NDArray[np.intp]:
        """`[zone, 2]`: the point at which it begins to slow, and that at which it is slowest."""
        slows = np.diff(self.speed) < -1e-5 * self.speed[1:]
        slows = slows if self.closed else np.append(slows, False)
        starts = np.flatnonzero(slows & ~np.roll(slows, 1))
        ends = np.flatnonzero(~slows & np.roll(slows, 1))
        zones = np.stack([starts, np.roll(ends, -int(slows[-1]))], 1)
        entry, least = self.speed[zones].T
        return np.asarray(zones[least < (1 - _LEAST_BRAKING) * entry])

    def time_at(self, along: ArrayLike) -> NDArray[np.float64]:
        """When it is so many metres from the start, which may be more than a lap, or below 0."""
        along = np.asarray(along, float)
        laps, rest = np.divmod(along, self.length) if self.closed else (0, along)
        return np.asarray(laps * self.lap_time + np.interp(rest, self.arclen, self.time))

    def at(self, values: Floats, time: float) -> Floats:
        """Its per-point `values` at that time since the start."""
        time = time % self.lap_time if self.closed else time
        place = float(np.interp(time, self.time, np.arange(len(self.time))))
        slot = min(int(place), len(self.time) - 2)
        return np.asarray(values[slot] + (place - slot) * (values[slot + 1] - values[slot]))


def courses_at_once(batch: Batch) -> int:
    return _GATE_COURSES_AT_ONCE if batch.is_gates else -(-_POINTS_AT_ONCE // batch.points.shape[1])


def solve(batch: Batch, envs: Sequence[int], chosen: Limits | None) -> dict[int, Line | None]:
    """It may compile for many seconds. A course from a file gets a line despite its problems."""
    vehicles: dict[tuple[Any, ...], tuple[Limits, list[int]]] = {}
    for env in envs:
        limits = limits_on(batch, env, chosen)
        venue = batch.courses[env].venue if isinstance(batch, LoadedBatch) else None
        vehicles.setdefault((*astuple(limits), venue), (limits, []))[1].append(env)
    lines: dict[int, Line | None] = {}
    for limits, own in vehicles.values():
        courses = batch.part(own)
        if isinstance(batch, LoadedBatch):
            known = np.isfinite(batch.points[own]).all(2).sum(1)
            courses.valid.numpy()[:] |= (known == batch.count[own]) & (known > 2)
        with _solving:
            found = _solved(batch, courses, limits)
        lines |= dict(zip(own, _lines_of(found, limits), strict=True))
    return lines


def _solved(batch: Batch, courses: Any, limits: Limits) -> raceline.RacingLine:
    if batch.is_loaded and isinstance(limits, DroneLimits):
        bar = batch.bar if batch.is_edited else None  # a file's are as `trackgen raceline` has them
        hall = batch.venue if batch.is_edited else courses.courses[0].venue
        return raceline.FlightLineSolver(courses, limits, thickness=bar, hall=hall).result
    return raceline.solver_for(courses, limits, batch.settings.config).result


def _lines_of(found: raceline.RacingLine, limits: Limits) -> list[Line | None]:
    counts, lengths, times, valid, failures = (
        each.numpy().tolist()
        for each in (found.count, found.length, found.lap_time, found.valid, found.fail_index)
    )
    arrays = found.center, found.tangent, found.arclen, found.speed, found.time, found.curvature
    rows = [np.split(each.numpy(), len(counts)) for each in arrays]
    lines: list[Line | None] = []
    for e, count in enumerate(counts):
        closed = found.open is None or not found.open.numpy()[e]
        slots = np.arange(max(count + closed, 1)) % max(count, 1)
        center, tangent, arclen, speed, time, curvature = (row[e][slots] for row in rows)
        arclen[-1], time[-1], at = lengths[e], times[e], max(failures[e], 0)
        if count < 2 or not np.isfinite(center).all():
            lines.append(None)
            continue
        problem = "" if valid[e] else _problem(limits, curvature[at], speed[at] / speed.max())
        lines.append(Line(center, tangent, arclen, speed, time, limits, at, problem, closed))
    return lines


def _problem(limits: Limits, curvature: float, share_of_speed: float) -> str:
    if isinstance(limits, CarLimits) and abs(curvature) * limits.turning_radius > 1:
        return f"Too tight for a turning radius of {metres(limits.turning_radius)}"
    if isinstance(limits, CarLimits) and share_of_speed < 0.01:
        return "Too steep for this car"
    return "No room for " + (f"a margin of {metres(limits.margin)}" if limits.margin else "a line")
