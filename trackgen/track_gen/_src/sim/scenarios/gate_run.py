"""What a `DroneEnv`'s gates do in a reset and in a step."""

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobArray
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.scene.solids.parts import CoursePart
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.scenarios.stage import Mask, Stage
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams


@wp.kernel(enable_backward=False)
def _depart(
    first: int,
    position: wp.array[wp.vec3],
    target: wp.array[int],
    drones: KnobArray[MultirotorParams],
    start_out: wp.array[wp.vec3],
    due_out: wp.array[int],
    radius_out: wp.array[float],
) -> None:
    e = first + wp.tid()
    start_out[e] = position[e]
    due_out[e] = target[e]
    radius_out[e] = drones[e].radius


class GateRun(Scenario):
    """Puts up the gates of each episode, swings them, and sees which are passed.

    Attributes:
        due: The gate that was due for each drone as the last step began.
    """

    def __init__(self, gates: MovingGates, swinging: bool) -> None:
        self._gates, self._swinging = gates, swinging
        self.due: wp.array[int] = wp.zeros(len(gates.events.target), int, gates.device)

    def setup(self, stage: Stage) -> None:
        env, gates = stage.env, self._gates
        rows, position = env.num_rows, env.vehicle.state.position
        parts = [geom for geom in env.scene.geoms if isinstance(geom, CoursePart)]
        start, radii = wp.zeros(rows, wp.vec3, env.device), wp.zeros(rows, float, env.device)
        now = position, gates.events.target, env.vehicle._table.array
        depart = loaded_job(_depart, rows, [*now, start, self.due, radii], env.device)

        def put_up(ctx: LaunchContext, _: Mask) -> None:
            envs = env._seeding.starting
            gates.reset(envs, ctx=ctx)
            for part in parts:
                part.refresh(ctx=ctx, mask=envs)

        def swing(ctx: LaunchContext, _: Mask) -> None:
            gates.step(env.dt, ctx=ctx)
            for part in parts:
                if isinstance(part, Frames):
                    part.refresh(ctx=ctx)

        stage.before_reset(put_up)
        stage.before_step(lambda ctx, _: depart(ctx))
        if self._swinging:
            stage.after_step(swing)
        stage.after_step(lambda ctx, _: gates.judge(start, position, radii, ctx=ctx))
