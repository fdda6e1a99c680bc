"""Data for a visual-inertial estimator, with the truth to score it by."""

from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import SCENARIO_STREAM
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.sim.body import put
from track_gen._src.sim.clearance import FreeSpace
from track_gen._src.sim.scenarios.free_legs import leg_from
from track_gen._src.sim.scenarios.moment import Moment
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.scenarios.stage import Stage

_LEG, _MOST_STRIDE = 3.0, 1_000_000


@wp.kernel(enable_backward=False)
def _time_frames(now: Moment, stride: int, due: wp.array[int], frame: wp.array2d[float]) -> None:
    i = wp.tid()
    if now.selected[i] != 0:
        age = now.steps[i] % stride
        due[i] = wp.where(age == 0, 1, 0)
        frame[i, 0] = float(age) * now.dt
        frame[i, 1] = float(due[i])


@wp.kernel(enable_backward=False)
def _route(
    now: Moment, space: FreeSpace, near: float, goals: wp.array[wp.vec4], out: wp.array2d[float]
) -> None:
    """Each leg is free from the waypoint before it, so the drone must come near that first."""
    i = wp.tid()
    if now.selected[i] == 0:
        return
    waypoint = wp.vec3(goals[i].x, goals[i].y, goals[i].z)
    if wp.length(waypoint - now.position[i]) < near:
        rng = random_stream(seed_at_epoch(now.seed[i], now.steps[i]), SCENARIO_STREAM)
        way = leg_from(now.scene, space, i, waypoint, _LEG, rng) - waypoint
        waypoint += way
        goals[i] = wp.vec4(waypoint.x, waypoint.y, waypoint.z, wp.atan2(way.y, way.x))
    put(out[i], 0, waypoint)


@dataclass(kw_only=True)
class VisualInertial(Scenario):
    """An autopilot steers, the environment steps at the IMU's rate, and the camera is slower.

    In a `SceneEnv` the route is random waypoints, and on a course it is the course.
    """

    frame_stride: int = 10
    """The steps from one camera frame to the next."""
    pace: float = 1.0
    """What the autopilot's speeds are multiplied by."""

    blocks = {"frame": 2}  # noqa: RUF012
    usual_blocks = False
    defaults = {  # noqa: RUF012
        "dt": 0.005,
        "max_steps": 4000,
        "imu": {},
        "camera": {"width": 160, "height": 120},
    }

    def setup(self, stage: Stage) -> None:
        """Hand the vehicle to the autopilot, and slow the camera down."""
        env: Any = stage.env
        if env.num_agents != 1:
            raise ValueError(f"num_agents must be 1 for VisualInertial; got {env.num_agents}")
        stride = check_count("frame_stride", self.frame_stride)
        Knob(name="frame_stride", kind="int", high=_MOST_STRIDE).check(stride)
        if "imu" not in stage._sensors:
            raise ValueError("imu must be True or a dict, as the scenario needs one; got none")
        stage.hand_over(env.autopilot(self.pace))
        stage.take_frames_when(due := stage.array("due", int))
        for when in (stage.after_reset, stage.after_step):
            when(_time_frames, stride, due, stage.blocks["frame"])
        if hasattr(env, "goals"):
            stage.blocks["waypoint"] = waypoints = stage.array("waypoint", float, 3)
            near = 0.4 * (env.clearance - env._largest_radius)
            for when in (stage.after_reset, stage.after_step):
                when(_route, env._space, near, env.goals, waypoints)
