"""The line that agents follow round each course, and the library's figures along it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen import GateSequence, Track
from track_gen.knobs import KnobGroup, knob
from track_gen.localize import CourseLine, speed_profile
from track_gen.results import Centerline
from workbench.model.arrays import Floats


def _limit(default: float, help: str, unit: str, high: float) -> float:
    help += " In widths of the road or gate (w), so that it suits courses of any size."
    return knob(default, help, low=1e-3, high=1e4, slider=(0.1, high), log=True, unit=unit)


@dataclass(kw_only=True)
class Limits(KnobGroup):
    """Those of the speed profile."""

    grip: float = _limit(1.2, "The most sideways acceleration.", "w/s²", 20)
    accelerate: float = _limit(0.7, "The most speeding up.", "w/s²", 20)
    brake: float = _limit(1.2, "The most braking.", "w/s²", 20)
    top_speed: float = _limit(5.0, "The highest speed.", "w/s", 40)


class Fix(NamedTuple):
    """Where the localizer puts a point, with the warm window that it used."""

    env: int
    position: Floats
    s: float
    n: float
    n_up: float
    segment: int
    window: int | None = None


class Lines:
    """A track's centerline, or the spline through the gates. Arrays are `[env, slot, ...]`."""

    def __init__(self, courses: Track | GateSequence) -> None:
        self.source: Track | Centerline = (
            courses if isinstance(courses, Track) else CourseLine(courses).result
        )
        self.count: NDArray[np.int32] = self.source.count.numpy()
        self.length: Floats = self.source.length.numpy()
        self.center, self.tangent = self.rows(self.source.center), self.rows(self.source.tangent)
        self.arclen = self.rows(self.source.arclen)

    def rows(self, per_point: wp.array[Any]) -> Floats:
        values = per_point.numpy()
        return np.asarray(values.reshape(len(self.count), -1, *values.shape[1:]))

    def speeds(self, limits: Limits, width: float) -> Floats:
        chosen = limits.grip, limits.accelerate, limits.brake, limits.top_speed
        grip, accelerate, brake, top_speed = (width * limit for limit in chosen)
        return self.rows(speed_profile(self.source, grip, accelerate, brake, top_speed))

    def at(self, values: Floats, row: int, s: ArrayLike) -> Floats:
        """One env's per-point `values`, between its points, at the distances `s`."""
        count, length = self.count[row], self.length[row]
        if count < 2 or not length > 0:
            return np.full((*np.shape(s), *values.shape[2:]), np.nan)
        stops, s = np.append(self.arclen[row, :count], length), np.mod(s, float(length))
        slot = np.minimum(np.searchsorted(stops, s, "right"), count) - 1
        share = (s - stops[slot]) / np.maximum(stops[slot + 1] - stops[slot], 1e-30)
        share = np.reshape(share, np.shape(s) + (1,) * (values.ndim - 2))
        return np.asarray((1 - share) * values[row, slot] + share * values[row, (slot + 1) % count])

    def slots_at(self, s: Floats) -> NDArray[np.intp]:
        """For each env, the last point that is not beyond its own distance."""
        envs = np.arange(len(self.count))
        with np.errstate(invalid="ignore", divide="ignore"):
            laps = np.nan_to_num(s / self.length % 1, posinf=0, neginf=0)
        found = np.searchsorted(self._laps, 2 * envs + laps, "right") - 1
        return np.asarray(np.maximum(found - envs * self.arclen.shape[1], 0))

    @cached_property
    def _laps(self) -> NDArray[np.float64]:
        """Every env's share of a lap at each slot, shifted so that all of them rise as one."""
        with np.errstate(invalid="ignore", divide="ignore"):
            laps = np.nan_to_num(self.arclen / self.length[:, None], nan=1.5, posinf=1.5)
        return np.asarray(laps + 2.0 * np.arange(len(laps))[:, None]).ravel()
