"""What a `DroneEnv`'s gates do in a step."""

from collections.abc import Sequence

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.scenarios.stage import Mask, Stage


class GateRun(Scenario):
    """Swings the gates, and sees which are passed.

    Args:
        frames: The solids that move with the gates, or None if the gates stand still.
        start, radii: The live places at which the drones began the step, and their sizes.
    """

    def __init__(
        self,
        gates: MovingGates,
        frames: Sequence[Frames] | None,
        start: wp.array[wp.vec3],
        radii: wp.array[float],
    ) -> None:
        self._gates, self._frames, self._start, self._radii = gates, frames, start, radii

    def setup(self, stage: Stage) -> None:
        dt, end = stage.env.dt, stage.env.vehicle.state.position

        def swing(ctx: LaunchContext, _: Mask) -> None:
            self._gates.step(dt, ctx=ctx)
            for frames in self._frames or ():
                frames.refresh(ctx=ctx)

        if self._frames is not None:
            stage.after_step(swing)
        stage.after_step(lambda ctx, _: self._gates.judge(self._start, end, self._radii, ctx=ctx))
