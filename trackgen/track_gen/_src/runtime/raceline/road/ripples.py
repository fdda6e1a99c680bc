"""Dips and crests that pass too quickly to steer or brake for.

A survey's few centimetres of unevenness change the load by half at racing speed, and the quickest
line would flick into every dip. They move a car by only about their own height, so the load is
averaged over them.
"""

import warp as wp

from track_gen._src.core.physics import GRAVITY
from track_gen._src.runtime.raceline.road.lap import Lap, run_of

_BLUR = 0.06
"""The standard deviation of the averaging, over speed² / g. At 60 m/s that is 22 m."""
_WIDEST_BLUR = 4.0  # half widths
_HILLS, _RIPPLES = 2.0, 3.0
"""Waves of at most, and at least, so many radians in that distance."""


@wp.func
def _hollow(lap: Lap, i: int) -> float:
    """The surface's own vertical curvature along the line."""
    load = lap.edges[i % lap.n].traction.load
    return load[1] * GRAVITY / load[0] + lap.stations[i % lap.n].ripple


@wp.func
def _window(lap: Lap, i: int) -> tuple[float, int]:
    """The standard deviation, and the reach to either side, in stations."""
    blur = wp.min(_BLUR * lap.squares[i] / GRAVITY, _WIDEST_BLUR * lap.half_width)
    spread = blur / wp.max(run_of(lap.edges[i]), 1.0e-20)
    reach = int(wp.min(3.0 * spread, float(lap.n // 2)))
    return spread, wp.where(lap.open, wp.min(reach, wp.min(i, lap.n - 1 - i)), reach)


@wp.func
def find_ripples(lap: Lap) -> None:
    """Give each station its `ripple`, from the present edges and speeds."""
    for i in range(lap.n):
        spread, reach = _window(lap, i)
        own, above, total = _hollow(lap, i), float(0.0), float(1.0)
        for k in range(1, reach + 1):
            weight = wp.exp(-0.5 * float(k * k) / (spread * spread))
            above += weight * (2.0 * own - _hollow(lap, i - k + lap.n) - _hollow(lap, i + k))
            total += 2.0 * weight
        station = lap.stations[i]
        station.unevenness = above / total
        lap.stations[i] = station
    for i in range(lap.n):
        spread, reach = _window(lap, i)
        sizes, changes = float(1.0e-30), float(0.0)
        hill, total = float(0.0), float(0.0)  # what the averaging took off a long crest or dip
        for k in range(-reach, reach + 1):
            here = lap.stations[(i + k + lap.n) % lap.n].unevenness
            change = lap.stations[(i + wp.min(k + 1, reach) + lap.n) % lap.n].unevenness - here
            weight = wp.exp(-0.5 * float(k * k) / wp.max(spread * spread, 1.0e-20))
            hill += weight * here
            total += weight
            sizes += here * here
            changes += change * change
        waves = spread * wp.sqrt(changes / sizes)
        station = lap.stations[i]
        station.ripple = (station.unevenness - hill / total) * wp.smoothstep(
            _HILLS, _RIPPLES, waves
        )
        lap.stations[i] = station
