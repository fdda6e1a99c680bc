"""Reach the pose from which a given picture was taken."""

import math
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import SCENARIO_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.sim.body import heading_of, put, turned_by, wrapped
from track_gen._src.sim.clearance import FreeSpace
from track_gen._src.sim.scenarios.free_legs import leg_from, spans
from track_gen._src.sim.scenarios.moment import Moment
from track_gen._src.sim.scenarios.scenario import Scenario
from track_gen._src.sim.scenarios.stage import Stage


@wp.kernel(enable_backward=False)
def _choose(
    now: Moment,
    space: FreeSpace,
    distance: wp.vec2,
    turn: float,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    goals: wp.array[wp.vec4],
    no_room: wp.array[int],
) -> None:
    i = wp.tid()
    if now.selected[i] == 0:
        return
    rng = random_stream(now.seed[i], SCENARIO_STREAM)
    length = wp.randf(rng, distance.x, distance.y)
    yaw = heading_of(now.orientation[i]) + wp.randf(rng, -turn, turn)
    start, at, tries = now.position[i], wp.vec3(), int(0)
    while tries == 0 or (tries == 1 and not spans(start, at, distance.x)):
        at = leg_from(now.scene, space, i, start, length, rng)
        # Failing that, take the shortest leg, by the very search that the start was chosen with.
        length = distance.x
        rng = random_stream(now.seed[i], SCENARIO_STREAM)
        tries += 1
    if not spans(start, at, distance.x):
        no_room[i] = 1
    position[i] = at
    orientation[i] = turned_by(yaw)
    goals[i] = wp.vec4(at.x, at.y, at.z, yaw)


@wp.kernel(enable_backward=False)
def _judge(
    now: Moment,
    tolerance: wp.vec3,
    success_reward: float,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    errors: wp.array[float],
    motion: wp.array2d[float],
    target: wp.array2d[float],
) -> None:
    i = wp.tid()
    if now.selected[i] == 0:
        return
    body, way = now.orientation[i], position[i] - now.position[i]
    off = wrapped(heading_of(orientation[i]) - heading_of(body), wp.tau)
    error = wp.length(way) + wp.abs(off)
    now.reward[i] = errors[i] - error
    errors[i] = error
    is_there = wp.length(way) <= tolerance.x and wp.abs(off) <= tolerance.y
    if is_there and wp.length(now.velocity[i]) <= tolerance.z:
        now.reward[i] = now.reward[i] + success_reward
        now.terminated[i] = 1
    put(motion[i], 0, wp.quat_rotate_inv(body, wp.vec3(0.0, 0.0, 1.0)))
    put(motion[i], 3, wp.quat_rotate_inv(body, now.velocity[i]))
    put(motion[i], 6, now.angular_velocity[i])
    put(target[i], 0, wp.quat_rotate_inv(body, way))
    target[i, 3] = off


@dataclass(kw_only=True)
class TargetFrame(Scenario):
    """Fly to the pose from which the picture ``env.images["target_rgb"]`` was taken, and stop.

    It needs a `SceneEnv`. Each metre and each radian of yaw by which the drone nears it earns 1.
    """

    distance: tuple[float, float] = (0.5, 2.0)
    """The range of metres from the start to the target. Starts are drawn where it fits."""
    turn: float = 30.0
    """The most degrees of yaw between the two."""
    position_tolerance: float = 0.1
    """In metres: how near the drone must be."""
    yaw_tolerance: float = 10.0
    """In degrees: how nearly it must face the same way."""
    speed_tolerance: float = 0.25
    """In m/s: how slow it must then be."""
    success_reward: float = 10.0
    """For arriving, which ends the episode."""

    blocks = {"motion": 9}  # noqa: RUF012
    privileged_blocks = {"target": 4}  # noqa: RUF012
    usual_blocks = False
    defaults = {"camera": {}, "max_steps": 500}  # noqa: RUF012

    def setup(self, stage: Stage) -> None:
        """Choose the target and take its picture at each reset, and judge each step."""
        env: Any = stage.env
        if not hasattr(env, "goals"):
            raise ValueError(f"scenario: TargetFrame needs a SceneEnv; got a {type(env).__name__}")
        if env.num_agents != 1:
            raise ValueError(f"num_agents must be 1 for TargetFrame; got {env.num_agents}")
        distance = Knob(name="distance", kind="range", low=0).check(self.distance)
        turn = math.radians(Knob(name="turn", low=0, high=180).check(self.turn))
        tolerance = wp.vec3(
            check_positive("position_tolerance", self.position_tolerance),
            math.radians(check_positive("yaw_tolerance", self.yaw_tolerance)),
            check_positive("speed_tolerance", self.speed_tolerance),
        )
        reward = Knob(name="success_reward").check(self.success_reward)
        if cramped := env._start_before_legs_of(distance[0]):
            raise ValueError(
                f"distance must begin at a length that can be flown straight; got {distance}, "
                f"and {cramped} showed no such flight with a clearance of {env.clearance:.3g} m"
            )
        pose = stage.array("position", wp.vec3), stage.array("orientation", wp.quat)
        self.target = SpawnPoses(*pose)
        """The live pose in which each drone's body was for its picture."""
        camera, space = stage.camera("target", self.target), env._space
        no_room = stage.array("no_room", int)
        stage.after_reset(_choose, space, wp.vec2(*distance), turn, *pose, env.goals, no_room)
        stage.after_reset(env._blocking(no_room))
        stage.after_reset(lambda ctx, mask: camera.render(mask, ctx=ctx))
        outputs = stage.array("error"), stage.blocks["motion"], stage.blocks["target"]
        for when in (stage.after_reset, stage.after_step):
            when(_judge, tolerance, reward, *pose, *outputs)
