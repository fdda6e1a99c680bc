"""The component that keeps a racing line for each course."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs.held import changed
from track_gen._src.core.results import HasBand, HasCenterline
from track_gen._src.runtime.components.adapter import Adapter
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver


class RacingLines(Adapter[RacingLineSolver]):
    """The fastest line round each course, by a :class:`~track_gen.raceline.RacingLineSolver`.

    It is found again for each env that is regenerated. Change `utility.limits` at any time.
    """

    requires = (HasBand, HasCenterline)

    def __init__(
        self,
        limits: CarLimits | Mapping[str, Any] | None = None,
        *,
        obstacles: wp.array[Any] | None = None,
        name: str = "raceline",
    ) -> None:
        self.name, self._obstacles = name, obstacles
        self._limits = changed("limits", CarLimits(), limits)

    def attach(self, source: Any, cc: ComponentContext) -> None:
        self._wrap(RacingLineSolver(source, self._limits, self._obstacles))

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self.utility.solve(ctx=ctx, mask=mask)
