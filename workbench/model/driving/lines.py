"""The line that agents follow round each course, and the library's figures along it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen import GateSequence, Track
from track_gen.knobs import KnobGroup
from track_gen.localize import CourseLine, speed_profile
from track_gen.results import Centerline
from workbench.model.arrays import Floats, unit
from workbench.model.knobs.sizes import size_of, sized

_STALLED = 0.25  # of the speed on level ground


@dataclass(kw_only=True)
class Limits(KnobGroup):
    """Those of the speed profile."""

    grip: float | None = sized(
        "Grip", "The most sideways acceleration.", 1.2, (0.1, 20), unit="m/s²"
    )
    accelerate: float | None = sized(
        "Acceleration", "The most speeding up.", 0.7, (0.1, 20), unit="m/s²"
    )
    brake: float | None = sized("Braking", "The most slowing down.", 1.2, (0.1, 20), unit="m/s²")
    top_speed: float | None = sized("Top speed", "The highest.", 5.0, (0.1, 40), unit="m/s")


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

    def __init__(self, courses: Track | GateSequence, samples_per_gate: int = 8) -> None:
        self.source: Track | Centerline = (
            courses if isinstance(courses, Track) else CourseLine(courses, samples_per_gate).result
        )
        self.count: NDArray[np.int32] = self.source.count.numpy()
        self.length: Floats = self.source.length.numpy()
        self.center, self.tangent = self.rows(self.source.center), self.rows(self.source.tangent)
        self.arclen = self.rows(self.source.arclen)
        is_open = getattr(self.source, "open", None)
        self.is_open = np.zeros(len(self.count), bool) if is_open is None else is_open.numpy() > 0

    def slots(self, row: int, numbers: NDArray[np.intp]) -> NDArray[np.intp]:
        """Numbers of points, which go on round a loop, and stop at the ends of an open road."""
        count = int(self.count[row])
        return np.asarray(numbers.clip(0, count - 1) if self.is_open[row] else numbers % count)

    def rows(self, per_point: wp.array[Any]) -> Floats:
        values = per_point.numpy()
        return np.asarray(values.reshape(len(self.count), -1, *values.shape[1:]))

    def speeds(self, limits: Limits, width: float) -> Floats:
        return self.profile(limits, width)[0]

    def profile(self, limits: Limits, width: float) -> tuple[Floats, NDArray[np.bool_]]:
        """The speeds, and which envs have those of level ground.

        These are lines of flight, and roads on whose slopes such weak limits would stall.
        """
        grip, accelerate, brake, top_speed = (
            size_of(limits, name, width) for name in ("grip", "accelerate", "brake", "top_speed")
        )
        road, bounds = self.source, (grip, accelerate, brake, top_speed)
        if not isinstance(road, Track):
            return self.rows(speed_profile(road, *bounds)), np.ones(len(self.count), bool)
        real = self.rows(speed_profile(road, *bounds, hills=True))
        level = self.rows(
            speed_profile(replace(road, inner=road.center, outer=road.center), *bounds)
        )
        is_level = np.asarray((real < _STALLED * level).any(1))
        return np.where(is_level[:, None], level, real), is_level

    def at(self, values: Floats, row: int, s: ArrayLike) -> Floats:
        """One env's per-point `values`, between its points, at the distances `s`."""
        count, length = self.count[row], self.length[row]
        if count < 2 or not length > 0:
            return np.full((*np.shape(s), *values.shape[2:]), np.nan)
        stops, s = np.concatenate([self.arclen[row, :count], [length]]), np.asarray(s)
        s = s.clip(0, length) if self.is_open[row] else s % float(length)
        slot = np.minimum(stops.searchsorted(s, "right"), count - self.is_open[row]) - 1
        share = (s - stops[slot]) / np.maximum(stops[slot + 1] - stops[slot], 1e-30)
        share = np.reshape(share, np.shape(s) + (1,) * (values.ndim - 2))
        return np.asarray((1 - share) * values[row, slot] + share * values[row, (slot + 1) % count])

    def axes_at(self, row: int, s: ArrayLike) -> Floats:
        """Rows ahead and to the right, both level, and up."""
        ahead = unit(self.at(self.tangent, row, s) * (1, 1, 0))
        up = np.broadcast_to([0.0, 0.0, 1.0], ahead.shape)
        return np.stack([ahead, np.cross(ahead, up), up], -2)

    def point_at(self, row: int, s: float, right: float, up: float) -> Floats:
        """`up` is from the surface, which beyond a border is level with that border."""
        if isinstance(track := self.source, Track):
            side = self.at(self.rows(track.outer), row, s) - self.at(self.center, row, s)
            reach = float(side @ self.axes_at(row, s)[1])
            up += float(side[2] * np.clip(right / reach, -1, 1)) if side[2] else 0.0
        return np.asarray(self.at(self.center, row, s) + (0, right, up) @ self.axes_at(row, s))

    def place_of(self, row: int, point: Floats) -> tuple[float, float, float]:
        """The nearest `s`, `right` and `up` that `point_at` takes to this very point."""
        stops = np.append(self.arclen[row, : self.count[row]], self.length[row]).astype(float)
        for _ in range(4):  # narrows down where the point goes from ahead to behind
            away = point - self.at(self.center, row, stops)
            local = np.einsum("sij,sj->si", self.axes_at(row, stops), away)
            passes = (local[:-1, 0] > 0) != (local[1:, 0] > 0)
            best = np.lexsort((np.linalg.norm(away[:-1], axis=1), ~passes))[0]
            s, stops = stops[best], np.linspace(stops[best], stops[best + 1], 17)
        return float(s), float(local[best, 1]), float(local[best, 2])

    def slots_at(self, s: Floats) -> NDArray[np.intp]:
        """For each env, the last point that is not beyond its own distance."""
        envs = np.arange(len(self.count))
        with np.errstate(invalid="ignore", divide="ignore"):
            laps = np.nan_to_num(s / self.length, posinf=0, neginf=0)
        laps = np.where(self.is_open, laps.clip(0, 1), laps % 1)
        found = np.searchsorted(self._laps, 2 * envs + laps, "right") - 1
        return np.asarray(np.maximum(found - envs * self.arclen.shape[1], 0))

    @cached_property
    def _laps(self) -> NDArray[np.float64]:
        """Every env's share of a lap at each slot, shifted so that all of them rise as one."""
        with np.errstate(invalid="ignore", divide="ignore"):
            laps = np.nan_to_num(self.arclen / self.length[:, None], nan=1.5, posinf=1.5)
        return np.asarray(laps + 2.0 * np.arange(len(laps))[:, None]).ravel()
