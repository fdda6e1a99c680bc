"""The races of an environment with several agents: their part in a step and in a reset."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs.device import struct_of
from track_gen._src.core.knobs.held import values_of, watched
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.records import allocate, on_device
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import SharedScene
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.tasks.episodes import Episodes
from track_gen._src.sim.tasks.observations import Block
from track_gen._src.sim.tasks.race.entry import Rules, checked_rules
from track_gen._src.sim.tasks.race.neighbours import RIVAL_VALUES, describe_rivals
from track_gen._src.sim.tasks.race.rules import Field, RaceRules, Standings
from track_gen._src.sim.tasks.race.stewards import judge_race, line_up, rank_grid
from track_gen._src.sim.traffic.meetings import Traffic
from track_gen._src.sim.vehicles.vehicle import BodyState, Vehicle


class Race:
    """The `race` of an environment with several agents.

    Attributes:
        standings: The live :class:`Standings`.
    """

    body: ClassVar[int]
    """The kind of geom that the vehicles are."""
    _build: Callable[..., None]
    """Takes the vehicle and the `site`, lets the vehicles collide, and makes these jobs."""
    _grid: Job
    """By env, with a mask: chooses the starting poses."""
    _survey: Job
    """By env, with a mask: poses the bodies, and writes their sizes and progress."""

    def __init__(
        self,
        vehicle: Vehicle[Any, Any],
        episodes: Episodes,
        rules: RaceRules,
        nearest: int,
        *site: Any,
    ) -> None:
        assert isinstance(vehicle.scene, SharedScene)
        self._bodies, rows, device = vehicle.scene.bodies, vehicle.num_envs, vehicle.device
        self._agents, self._device = self._bodies.agents, device
        self._envs = rows // self._agents
        self.standings = table = allocate(Standings, rows, 1, device)
        episodes.racing = table.racing
        self._field = field = filled(
            Field,
            agents=self._agents,
            rules=wp.zeros(1, struct_of(RaceRules), device),
            standings=on_device(Standings, table),
            episodes=episodes,
            size=wp.zeros(rows, float, device),
            touched_at=wp.zeros(rows, int, device),
            head_start=wp.zeros(rows, float, device),
            ahead_of=wp.zeros(rows, int, device),
        )
        met = {"present": table.present, "hit": table.hit, "hit_by": table.hit_by}
        crash = wp.zeros(1, int, device)
        self._traffic = filled(Traffic, agents=self._agents, crash=crash, **met)
        self._order = wp.zeros(rows, int, device)
        self._rules = rules
        self.rules = rules
        position: wp.array2d[float] = wp.zeros((rows, 1), float, device)
        rivals: wp.array2d[float] = wp.zeros((rows, nearest * RIVAL_VALUES), float, device)
        self._blocks = {
            "rivals": Block(rivals, 0, rivals.shape[1]),
            "position": Block(position, 0, 1, 0.0, 1.0),
        }
        seen = [None, field, on_device(BodyState, vehicle.state), rivals]
        self._describe = loaded_job(describe_rivals, rows, seen, device)
        self._line_up = loaded_job(line_up, rows, [None, field], device)
        self._rank_grid = self._job(rank_grid, None, field, position)
        self._judge = self._job(judge_race, field, wp.zeros(rows, float, device), position)
        self._build(vehicle, *site)

    @property
    def rules(self) -> RaceRules:
        """Assign rules, a dict of changes to these, or to one of their fields. That counts from the
        next step, in a recorded graph too."""
        return self._rules

    @rules.setter
    def rules(self, given: Rules) -> None:
        rules = checked_rules(given, RaceRules() if given is None else self._rules, self._agents)
        self._publish(rules)
        watched(self._rules, None)
        self._rules = watched(rules, self._publish)

    def _rivals(self, paces: NDArray[np.float64], learners: int) -> Rivals:
        """For a pilot. `paces` has one for each agent of a race."""
        rivals: Rivals = filled(
            Rivals,
            agents=self._agents,
            learners=learners,
            present=self.standings.present,
            racing=self.standings.racing,
            paces=wp.array(np.tile(paces, self._envs), dtype=float, device=self._device),
        )
        return rivals

    def _publish(self, rules: RaceRules) -> None:
        refuse_capture(self._device, "a change of the race's rules")
        self._field.rules.fill_(values_of(checked_rules(rules, rules, self._agents)))
        self._traffic.crash.fill_(-1 if rules.bumping else self._bodies.index)

    def _after_step(self, ctx: LaunchContext) -> None:
        """Bodies are posed first, so that an agent's last observation shows whom it hit."""
        run_masked(self._survey, ctx, None)
        run_masked(self._describe, ctx, None)
        self._judge(ctx)

    def _after_reset(self, ctx: LaunchContext, envs: wp.array[int], rows: wp.array[int]) -> None:
        run_masked(self._line_up, ctx, rows)
        run_masked(self._survey, ctx, envs)
        run_masked(self._describe, ctx, rows)
        run_masked(self._rank_grid, ctx, envs)

    def _job(self, kernel: wp.Kernel, *args: object) -> Job:
        return loaded_job(kernel, self._envs, args, self._device)
