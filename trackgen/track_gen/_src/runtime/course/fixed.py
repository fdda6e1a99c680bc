"""Courses that no generator made."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import HasBand, HasGates, check_source


class FixedCourses:
    """A producer of tracks or gates that were loaded, or built by hand.

    Regeneration leaves them as they are, and only refreshes and resets the components. So to change
    a course, write into its rows of `result` and regenerate that env.
    """

    def __init__(self, result: HasBand | HasGates) -> None:
        protocol = HasGates if hasattr(result, "position") else HasBand
        self.layout = check_source(result, protocol, consumer="FixedCourses")
        self.result: Any = result
        self.capacity: Mapping[str, float] = {}

    def enqueue(
        self,
        ctx: LaunchContext | None = None,
        *,
        advance: bool = False,
        mask: wp.array[int] | None = None,
    ) -> Any:
        """There is nothing to generate."""
        return self.result
