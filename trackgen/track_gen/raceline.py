"""The fastest way round a course, and how long it takes. See `docs/racing-lines.md`."""

from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver

__all__ = ["CarLimits", "RacingLine", "RacingLineSolver"]
