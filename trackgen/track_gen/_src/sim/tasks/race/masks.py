"""Masks of envs that may be given with a row for each agent."""

from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.runtime.shared.arrays import Masks
from track_gen._src.runtime.shared.utility import loaded_job, run_masked


@wp.kernel(enable_backward=False)
def _any_agent(first: int, rows: wp.array[int], agents: int, envs_out: wp.array[int]) -> None:
    e, chosen = first + wp.tid(), int(0)
    for row in range(e * agents, (e + 1) * agents):
        chosen = chosen | int(rows[row] != 0)
    envs_out[e] = chosen


class RaceMasks(Masks):
    """An env is selected if any of its agents is."""

    def __init__(self, num_envs: int, agents: int, device: wp.Device) -> None:
        super().__init__(num_envs, device)
        self._rows = Masks(num_envs * agents, device)
        self._merge = loaded_job(_any_agent, num_envs, [None, agents, self._staged], device)

    def __call__(self, mask: Any, ctx: LaunchContext) -> wp.array[int] | None:
        envs, rows = len(self._staged), len(self._rows._staged)
        given = len(mask) if getattr(mask, "ndim", isinstance(mask, list | tuple)) else envs
        if given == envs:
            return super().__call__(mask, ctx)
        if given != rows:
            raise ValueError(
                f"mask must have {envs} values, one for each env, or {rows}, one for each agent; "
                f"got {given}"
            )
        run_masked(self._merge, ctx, self._rows(mask, ctx))
        return self._staged
