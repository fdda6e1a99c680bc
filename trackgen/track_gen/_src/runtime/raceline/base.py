"""What the solvers for roads and for gates have in common."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs.device import struct_of
from track_gen._src.core.knobs.held import WatchedKnobs, changed, values_of, watched
from track_gen._src.runtime.raceline.line import RacingLine
from track_gen._src.runtime.shared.utility import Utility, run_masked

L = TypeVar("L", bound=WatchedKnobs)


class LineSolver(Utility[RacingLine], Generic[L]):
    """Finds a racing line for each course of a batch. It has solved them once when it is built."""

    _stages: list[Job]
    """Run in order. The first argument of each is the mask."""

    def __init__(self, source: object, protocol: type, usual: L, limits: object) -> None:
        super().__init__(source, protocol)
        self._limits = usual
        self._table: wp.array[Any] = wp.zeros(self._num_envs, struct_of(type(usual)), self._device)
        """A row of limits for each env."""
        self.limits = changed("limits", usual, limits)

    @property
    def limits(self) -> L:
        """Assign other limits, a dict of changes to these, or to one of their fields. That counts
        from the next `solve`, in a recorded graph too."""
        return self._limits

    @limits.setter
    def limits(self, given: L | Mapping[str, Any]) -> None:
        limits, table = changed("limits", self._limits, given), self._table

        def publish(values: L) -> None:
            refuse_capture(table.device, "a change of limits")
            table.fill_(values_of(values))

        publish(limits)
        watched(self._limits, None)
        self._limits = watched(limits, publish)

    def solve(
        self,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> RacingLine:
        """Find the lines of all envs, or of those in `mask`, on the courses as they are now.

        It allocates nothing, and can be recorded.
        """
        ctx = self._masked_context(stream, ctx, mask)
        for stage in self._stages:
            run_masked(stage, ctx, mask)
        return self._result

    def _begin(self) -> None:
        """The last step of building it. An environment first fills in each env's own limits."""
        self.solve()
