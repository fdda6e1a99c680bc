"""The component that keeps a racing line for each course."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.generate.pipeline.configs import GateGenConfig
from track_gen._src.runtime.ahead.shortcut import Shortcut
from track_gen._src.runtime.ahead.spares import Spares, paired
from track_gen._src.runtime.components.adapter import Adapter
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.flight.site import Hall
from track_gen._src.runtime.raceline.flight.solver import FlightLineSolver
from track_gen._src.runtime.raceline.road.limits import CarLimits
from track_gen._src.runtime.raceline.road.solver import RacingLineSolver
from track_gen._src.runtime.shared.copies import row_copy
from track_gen._src.runtime.shared.utility import run_masked


class RacingLines(Adapter[RacingLineSolver | FlightLineSolver]):
    """The fastest line round each course, on a road or through gates.

    It is found again for each env that is regenerated. Change `utility.limits` at any time.

    Args:
        obstacles: For tracks, as :class:`~track_gen.raceline.RacingLineSolver` takes them.
        thickness, depth, hall: For gates, as :class:`~track_gen.raceline.FlightLineSolver` takes
            them. The default hall is the generator's config, as it is when the course is built.
    """

    def __init__(
        self,
        limits: CarLimits | DroneLimits | Mapping[str, Any] | None = None,
        *,
        obstacles: wp.array[Any] | None = None,
        thickness: float | None = None,
        depth: float | None = None,
        hall: Hall | None = None,
        name: str = "raceline",
    ) -> None:
        self.name, self._obstacles = name, obstacles
        self._limits: Any = limits
        self._site: dict[str, Any] = {"thickness": thickness, "depth": depth, "hall": hall}

    def attach(self, source: Any, cc: ComponentContext) -> None:
        site = {name: value for name, value in self._site.items() if value is not None}
        if hasattr(source, "half_size"):
            if self._obstacles is not None:
                raise ValueError(f"{self.name!r}: obstacles is for tracks; this course has gates")
            if isinstance(cc._config, GateGenConfig):
                site.setdefault("hall", cc._config)
            self._wrap(FlightLineSolver(source, self._limits, **site))
        elif site:
            raise ValueError(
                f"{self.name!r}: {next(iter(site))} is for gates; this course has none"
            )
        else:
            self._wrap(RacingLineSolver(source, self._limits, self._obstacles))
        spares = cc._spares
        self._shortcut = self._ahead(spares, site) if spares and spares.live is source else None

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._shortcut and mask is not None:
            mask = self._shortcut.take(ctx, mask)
        self.utility.solve(ctx=ctx, mask=mask)

    def _ahead(self, spares: Spares, site: Mapping[str, Any]) -> Shortcut:
        """Has each refill solve its new courses, with the limits and obstacles of that moment."""
        own, device = self.utility, spares.remade.device
        inputs: list[tuple[Any, Any]] = []
        twin: RacingLineSolver | FlightLineSolver
        if isinstance(own, FlightLineSolver):
            twin = FlightLineSolver(spares.result, own.limits, **site)
        else:
            boxes: wp.array[Any] | None = None
            if self._obstacles is not None:
                tiled = np.tile(self._obstacles.numpy(), (spares.depth, 1))
                boxes = wp.array(tiled, float, device=device)
                inputs.append((self._obstacles, boxes))
            twin = RacingLineSolver(spares.result, own.limits, boxes)
        inputs.append((own._table, twin._table))
        count = spares.size // spares.depth
        envs: wp.array[int] = wp.array(np.arange(spares.size) % count, int, device=device)
        note = row_copy([(theirs, ours) for ours, theirs in inputs], envs, count)
        spares.followers.append(lambda ctx: run_masked(note, ctx, spares.remade))
        spares.followers.append(lambda ctx: twin.solve(ctx=ctx, mask=spares.remade))
        return Shortcut(spares, paired(own.result, twin.result), inputs)
