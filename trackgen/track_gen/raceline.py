"""The fastest way round a course, and how long it takes. See `docs/racing-lines.md`."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.runtime.raceline.flight.limits import DroneLimits
    from track_gen._src.runtime.raceline.flight.line import FlightLine
    from track_gen._src.runtime.raceline.flight.solver import FlightLineSolver
    from track_gen._src.runtime.raceline.line import RacingLine
    from track_gen._src.runtime.raceline.road.limits import CarLimits
    from track_gen._src.runtime.raceline.road.solver import RacingLineSolver
    from track_gen._src.study.metrics.laps import solver_for
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "CarLimits",
    "DroneLimits",
    "FlightLine",
    "FlightLineSolver",
    "RacingLine",
    "RacingLineSolver",
    "solver_for",
]
