"""The agents of a race that the environment drives itself, and their paces."""

from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import PACE_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.runtime.shared.arrays import write
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.tasks.race.entry import Entry, Pace, checked_pace
from track_gen._src.sim.vehicles.vehicle import Vehicle


@wp.kernel(enable_backward=False)
def _draw(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    ranges: wp.array[wp.vec2],
    paces_out: wp.array[float],
) -> None:
    row = first + wp.tid()
    if selected(mask, row):
        rng, low = random_stream(seeds[row], PACE_STREAM), ranges[row][0]
        paces_out[row] = low + (ranges[row][1] - low) * wp.randf(rng)


@wp.kernel(enable_backward=False)
def _merge(
    first: int,
    given: wp.array2d[float],
    agents: int,
    learners: int,
    chosen: wp.array2d[float],
    actions_out: wp.array2d[float],
) -> None:
    """`given` has a row for each learner, or is empty if their actions are in place."""
    row = first + wp.tid()
    for k in range(actions_out.shape[1]):
        if row % agents >= learners:
            actions_out[row, k] = chosen[row, k]
        elif given.shape[0] > 0:
            actions_out[row, k] = given[row // agents * learners + row % agents, k]


@wp.kernel(enable_backward=False)
def _tell(
    first: int,
    factor: float,
    agents: int,
    learners: int,
    paces: wp.array[float],
    paces_out: wp.array[float],
) -> None:
    row = first + wp.tid()
    if row % agents >= learners:
        paces_out[row] = paces[row] / factor


class Opponents:
    """The `opponents` of an environment that was given some."""

    def __init__(
        self, vehicle: Vehicle[Any, Any], pilot: Autopilot, entry: Entry, seeds: wp.array[int]
    ) -> None:
        assert pilot.paces is not None
        self._pilot, self._actions, device = pilot, vehicle.actions, vehicle.device
        self._agents, self._learners = entry.agents, entry.learners
        envs = vehicle.num_envs // entry.agents
        self.paces: wp.array[float] = pilot.paces
        """`[num_rows]`, live: the pace of each opponent in this race, and 1 for a learner."""
        ranges = np.tile([(1.0, 1.0)] * entry.learners + entry.opponents, (envs, 1))
        self._ranges: wp.array[wp.vec2] = wp.array(ranges, dtype=wp.vec2, device=device)
        self._given = wp.zeros((envs * entry.learners, vehicle.action_dim), float, device)
        self._draw = vehicle._job(_draw, None, seeds, self._ranges, self.paces)
        rows = entry.agents, entry.learners, pilot.actions, vehicle.actions
        self._merge = loaded_job(_merge, vehicle.num_envs, [None, *rows], device)

    def choose(self, pace: Pace, *, env: int | None = None, agent: int | None = None) -> None:
        """Give opponents a pace from now on, or a range to draw it from at each later reset.

        Args:
            env, agent: Whose. By default those of all envs, and of all opponents.
        """
        refuse_capture(self.paces.device, "a choice of paces")
        low, high = checked_pace("pace", pace)
        ranges = self._ranges.numpy().reshape(-1, self._agents, 2).copy()
        where = (
            _among("env", env, 0, len(ranges)),
            _among("agent", agent, self._learners, self._agents),
        )
        ranges[where] = low, high
        self._ranges.assign(ranges.reshape(-1, 2))
        if low == high:
            paces = self.paces.numpy().reshape(-1, self._agents).copy()
            paces[where] = low
            self.paces.assign(paces.ravel())

    def _inform(self, pilot: Autopilot) -> None:
        """Have a learners' pilot know these paces, or it would never think itself the quicker."""
        known = [pilot.pace, self._agents, self._learners, self.paces, pilot.paces]
        tell = loaded_job(_tell, len(self.paces), known, self.paces.device)
        pilot._before.insert(0, tell)
        pilot._paced.append(tell)

    def _act(self, ctx: LaunchContext, actions: Any) -> None:
        """Fill the vehicles' actions. `actions` has a row for each learner, or for each agent."""
        is_whole = actions is None or tuple(getattr(actions, "shape", ())) == self._actions.shape
        if actions is not None:
            write("actions", self._actions if is_whole else self._given, actions, ctx)
        self._pilot.act(ctx=ctx)
        self._merge.set_arg(0, None if is_whole else self._given)
        self._merge(ctx)


def _among(name: str, given: int | None, start: int, end: int) -> Any:
    if given is None:
        return slice(start, end)
    return Knob(name=name, kind="int", low=start, high=end - 1).check(given)
