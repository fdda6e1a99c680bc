"""What the autopilots have in common."""

from collections.abc import Callable
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.sim.body import Batched
from track_gen._src.sim.vehicles.vehicle import Vehicle


class Autopilot(Batched):
    """Chooses a vehicle's actions. It keeps no state, so it needs no reset."""

    _act: Job
    _assignable = ("pace",)
    paces: wp.array[float] | None = None
    """In a race, the live `[num_rows]` pace of each vehicle, which `pace` multiplies."""

    def __init__(self, vehicle: Vehicle[Any, Any], pace: float) -> None:
        super().__init__(vehicle.num_envs, vehicle.device)
        self.pace = check_positive("pace", pace)
        """What its speeds are multiplied by. It may be changed."""
        self.actions: wp.array2d[float] = wp.zeros(vehicle.actions.shape, float, self.device)
        """`[num_envs, action_dim]`, from -1 to 1: what `act` last chose."""
        self._before: list[Callable[[LaunchContext], object]] = []
        self._after: list[Job] = []
        self._paced: list[Job] = []

    def act(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Overwrite and return `actions`, for the next step. Can be recorded."""
        for job in (self._act, *self._paced):
            job.set_arg(0, check_positive("pace", self.pace))
        ctx = self._context(stream, ctx)
        stages: list[Callable[[LaunchContext], object]] = [*self._before, self._act, *self._after]
        for stage in stages:
            stage(ctx)
        return self.actions
