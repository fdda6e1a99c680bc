"""The best lap of each course, which takes a racing line."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.runtime.raceline.base import LineSolver
from track_gen._src.runtime.raceline.flight.solver import FlightLineSolver
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver
from track_gen._src.study.settings.limits import Limits


def solver_for(
    courses: Any,
    limits: Limits | Mapping[str, Any] | None = None,
    config: TrackGenConfig | GateGenConfig | None = None,
) -> LineSolver[Any]:
    """A `RacingLineSolver` for tracks, or a `FlightLineSolver` for gates.

    `config` is the one that made the courses. It gives gates their hall and their frames.
    """
    given: Any = limits  # each solver refuses the other's
    if hasattr(courses, "position"):
        hall = config if isinstance(config, GateGenConfig) else None
        return FlightLineSolver(courses, given, hall=hall)
    return RacingLineSolver(courses, given)


@wp.kernel(enable_backward=False)
def keep_valid_laps(
    first: int, valid: wp.array[int], lap_time: wp.array[float], best_lap: wp.array[float]
) -> None:
    e = first + wp.tid()
    best_lap[e] = wp.where(valid[e] != 0, lap_time[e], wp.nan)
