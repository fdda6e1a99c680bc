"""What each kind of environment supplies: `CarEnv`, `DroneEnv` and `SceneEnv` fill these in."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.parts import CoursePart
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.pilots.racing.rivals import Rivals
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.tasks.ahead import Ahead
from track_gen._src.sim.tasks.episodes import Task
from track_gen._src.sim.tasks.fitting import Room, ScaledModel
from track_gen._src.sim.tasks.observations import Block
from track_gen._src.sim.tasks.race.race import Race
from track_gen._src.sim.tasks.race.rules import RaceRules
from track_gen._src.sim.tasks.readouts import V
from track_gen._src.sim.tasks.state.restorable import Restorable
from track_gen._src.sim.vehicles.parameters import Ranges


class Hooks(Restorable[V]):
    """The part of `RaceEnv` that depends on the vehicle and its kind of course."""

    _kind: ClassVar[str]
    _usual_courses: ClassVar[str]
    _usual_blocks: ClassVar[tuple[str, ...]]
    _usual_task: ClassVar[type[Task]]
    _models: ClassVar[Mapping[str, Any]]
    _fit_for: Callable[[Room], ScaledModel]
    scene: WarpScene
    _spawn: Job
    """Chooses the starts."""
    _settle: Job
    """Begins the episodes of vehicles that have been set down."""
    _judge: Job
    """Rewards and ends them after a step."""
    _describe: Job
    """Fills the blocks of ground truth."""
    _describe_line: Job | None = None
    """Fills the block ``"raceline"``, if that is observed."""
    _ahead: Ahead | None = None

    def autopilot(self, pace: float = 1.0, *, line: bool = False) -> Autopilot:
        """A new autopilot for this environment: ``env.step(pilot.act())``."""
        raise NotImplementedError

    def _build(
        self,
        rooms: Sequence[Room],
        vehicle: Any,
        randomize: Ranges | None,
        dt: float | None,
        parts: Any,
        scenery: Any,
    ) -> dict[str, Block]:
        """Make the scene, the vehicle and the jobs, and return the blocks of ground truth."""
        raise NotImplementedError

    def _new_race(self, rules: RaceRules, nearest: int) -> Race:
        raise NotImplementedError

    def _new_racer(self, pace: float, rivals: Rivals) -> Autopilot:
        raise NotImplementedError

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        raise NotImplementedError

    def _own_scenarios(self) -> Sequence[Scenario]:
        """They are set up before the user's."""
        return ()

    def _show_new_courses(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        self._refresh_parts(ctx, mask)

    def _refresh_parts(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._ahead:
            self._ahead.scene.refresh(ctx, mask)
            return
        for geom in self.scene.geoms:
            if isinstance(geom, CoursePart):
                geom.refresh(ctx=ctx, mask=mask)

    def _plan_lines_ahead(self) -> None:
        if self._ahead:
            self._ahead.follow_lines(self)

    def _update_lines(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """Solve the racing lines that are out of date, if any are in use."""
