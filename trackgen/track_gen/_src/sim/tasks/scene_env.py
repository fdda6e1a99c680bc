"""Multirotors in the user's own scenes, with no course."""

import copy
import functools
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.checks import check_flag
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.knobs import Knob, KnobArray, knob
from track_gen._src.core.knobs.held import WatchedKnobs
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import AgentBodies, without_agents
from track_gen._src.scene.geoms.tessellation import Triangles
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import ALL_GEOMS, SceneData
from track_gen._src.scene.solids.component import _listed
from track_gen._src.scene.solids.parts import CoursePart
from track_gen._src.sim.body import STATE_VALUES, heading_of, put_state
from track_gen._src.sim.clearance import ClearanceSampler, FreeSpace, box_of
from track_gen._src.sim.pilots.goal_pilot import GoalPilot
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.sensors.mount import Mount
from track_gen._src.sim.tasks.ahead import checked_depth
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.episodes import Episodes, Outcome, record_step
from track_gen._src.sim.tasks.fitting import Room, ScaledModel
from track_gen._src.sim.tasks.observations import Block, blocks_in
from track_gen._src.sim.tasks.own_scenes import DealtMesh, OwnScenes
from track_gen._src.sim.tasks.race.rules import RaceRules
from track_gen._src.sim.tasks.race.scenes import SceneRace
from track_gen._src.sim.tasks.scene_starts import block, start_anywhere
from track_gen._src.sim.tasks.state.design import as_json
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MULTIROTOR_MODELS, MultirotorParams
from track_gen._src.sim.vehicles.parameters import Ranges

_BLOCKS = {"state": STATE_VALUES, "motors": 4}
_STEP, _ELBOW_ROOM, _LOST_BEYOND = 0.02, 0.3, 1.0
_LEG_ARGUMENT = 7  # of start_anywhere
_ONLY_ON_COURSES = {"parts": None, "curriculum": False, "landmarks": None}


@dataclass(kw_only=True)
class SceneTask(WatchedKnobs, title="Task"):
    """What a crash does in a :class:`SceneEnv`. Every other reward comes from its scenario."""

    crash_penalty: float = knob(10.0, "Taken off in each step with a crash.")
    end_on_contact: bool = knob(True, "Whether a touch ends the episode, as getting lost does.")


@wp.kernel(enable_backward=False)
def _settle(
    first: int, mask: wp.array[int], state: OnDevice[MultirotorState], goals: wp.array[wp.vec4]
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        at = state.position[e]
        goals[e] = wp.vec4(at.x, at.y, at.z, heading_of(state.orientation[e]))


@wp.kernel(enable_backward=False)
def _judge(
    first: int,
    scene: SceneData,
    space: FreeSpace,
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    episodes: Episodes,
) -> None:
    e = first + wp.tid()
    outcome, box, at = Outcome(), box_of(scene, space, e), state.position[e]
    beyond = wp.max(wp.max(box.low - at, at - box.high))
    outcome.playable = True
    outcome.touched = state.contact[e] >= 0
    outcome.lost = beyond > _LOST_BEYOND + drones[e].radius
    if not (wp.isfinite(at) and wp.isfinite(state.angular_velocity[e])):
        outcome.lost = True
    record_step(episodes, e, episodes.current[e], outcome)


@wp.kernel(enable_backward=False)
def _describe(
    first: int, mask: wp.array[int], state: OnDevice[MultirotorState], out: wp.array2d[float]
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        spin = state.angular_velocity[e]
        put_state(out[e], state.position[e], state.orientation[e], state.velocity[e], spin)
        for k in range(4):
            out[e, STATE_VALUES + k] = state.motor_command[e][k]


def _indoor_drone(room: Room) -> ScaledModel:
    return ScaledModel("crazyflie")


class SceneEnv(RaceEnv[Multirotor]):
    """A multirotor in each of your mesh scenes. Give it a `scenario` for something to do there.

    A scene takes the place of a course in `new_courses`, `reset(courses=...)`, `course_ids` and
    `course_files`. `RaceEnv` has the other arguments, and `task` may be a `SceneTask`.

    Args:
        scenes: Mesh files, folders of them, or meshes as `MeshGeom` takes them: one or a list.
        clearance: The free metres all round a start. By default the drone's radius and 0.3 m.
        bounds, two_sided: As for :class:`ClearanceSampler`. A drone that is a metre clear of
            those bounds is lost.
    """

    _kind, _usual_blocks = "gates", ("state", "motors")
    _usual_task: ClassVar[Any] = SceneTask
    _models, _fit_for = MULTIROTOR_MODELS, staticmethod(_indoor_drone)
    _lines = None

    def __init__(
        self,
        scenes: Any,
        num_envs: int | None = None,
        *,
        clearance: float | None = None,
        bounds: ArrayLike | None = None,
        two_sided: bool = False,
        **options: Any,
    ) -> None:
        for name, usual in _ONLY_ON_COURSES.items():
            if (given := options.get(name)) is not None and given is not False:
                raise ValueError(f"{name} must be {usual} without a course; got {given!r:.60}")
        if isinstance(given := options.get("opponents", 0), np.ndarray) or given:
            raise ValueError(f"opponents must be 0 without a course; got {given!r:.60}")
        if checked_depth(given := options.get("courses_ahead", 0)) not in ("auto", 0):
            raise ValueError(f"courses_ahead must be 0 without a course; got {given}")
        self._scenes = scenes if isinstance(scenes, OwnScenes) else OwnScenes(scenes)
        self._placing: dict[str, Any] = {"clearance": clearance, "bounds": copy.deepcopy(bounds)}
        self._placing["two_sided"] = check_flag("two_sided", two_sided)
        super().__init__(self._scenes.as_courses(), num_envs, **options)
        self._recipe |= self._placing
        self._design |= as_json({"scenes": self._scenes.digest, **self._placing})

    @property
    def meshes(self) -> tuple[Triangles, ...]:
        """The vertices and faces of each scene, in the order of `course_ids`."""
        return tuple(self._scenes.meshes)

    @property
    def two_sided(self) -> bool:
        """Whether their faces may look away from the free space."""
        return bool(self._placing["two_sided"])

    def autopilot(self, pace: float = 1.0, *, line: bool = False) -> Autopilot:
        """A new autopilot, which flies straight to `goals`: ``env.step(pilot.act())``."""
        if check_flag("line", line):
            raise ValueError("line must be False without a course; got True")
        return GoalPilot(self.vehicle, self.course.result, self.goals, pace)

    def rotate_scene(self) -> wp.array2d[float]:
        """Begin an episode in every env, in the scene after its present one."""
        refuse_capture(self.device, "rotate_scene()")
        return self.reset(courses=(self.course_ids().numpy() + 1) % len(self._scenes.meshes))

    def __getstate__(self) -> dict[str, Any]:
        batch = {"scenes": self._scenes, "num_envs": self.num_envs, "device": self.device.alias}
        return {"arguments": self._recipe | batch, "state": self.get_state()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        with warnings.catch_warnings(action="ignore"):  # the original gave them
            type(self).__init__(self, **copy.deepcopy(saved["arguments"]))
        self.set_state(saved["state"])

    def _build(
        self,
        rooms: Sequence[Room],
        vehicle: Any,
        randomize: Ranges | None,
        dt: float | None,
        parts: Any,
        scenery: Any,
    ) -> dict[str, Block]:
        count, device, seeds = self.num_rows, self.device, self._seeding.agent_seeds
        self._mesh = DealtMesh(self._scenes.shapes, self.course.generator.dealt)
        self.scene = WarpScene(self.num_envs, device).add(self._mesh)
        for geom in _listed(scenery, "scenery"):
            if isinstance(geom, CoursePart):
                raise ValueError(f"scenery must need no course, as a PlaneGeom; got {geom!r}")
            self.scene.add(geom)
        self.vehicle = drone = Multirotor(
            count,
            vehicle,
            dt=_STEP if dt is None else dt,
            seed=seeds,
            randomize=randomize,
            scene=self._scene_for_agents(SceneRace.body),
        )
        self._episodes.dt = drone.dt
        radii = [body.radius for body in self._types or [drone.parameters]]
        self._largest_radius = radius = max((randomize or {}).get("radius", radii))
        clearance = radius + _ELBOW_ROOM if (given := self._placing["clearance"]) is None else given
        self.clearance: float = Knob(name="clearance", low=radius, low_excluded=True).check(
            clearance
        )
        self._space = space = self._checked_space()
        self.goals: wp.array[wp.vec4] = wp.zeros(count, wp.vec4, device)
        """`[num_rows]`: the position and yaw that the autopilot flies to. At first, the start's."""
        state, scene = on_device(MultirotorState, drone.state), drone.scene
        assert scene is not None
        truth = wp.zeros((count, sum(_BLOCKS.values())), float, device)
        start = [None, seeds, scene.data, space, radius, self._episodes]
        start += [on_device(SpawnPoses, self._poses), 0.0]
        self._spawn = loaded_job(start_anywhere, self.num_envs, start, device)
        self._settle = self._job(_settle, None, state, self.goals)
        self._judge = self._job(
            _judge, scene.data, space, drone._table.array, state, self._episodes
        )
        self._describe = self._job(_describe, None, state, truth)
        return blocks_in(truth, _BLOCKS)

    def _usual_depth(self) -> int:
        """A reset only points at another mesh."""
        return 0

    def _new_race(self, rules: RaceRules, nearest: int) -> SceneRace:
        site = self._spawn, self.course.result
        return SceneRace(self.vehicle, self._episodes, rules, nearest, *site)

    def _checked_space(self) -> Any:
        """Every scene is tried now, so that none fails only once it is dealt."""
        bounds, two_sided = self._placing["bounds"], self._placing["two_sided"]
        still = [geom for geom in self.scene.geoms if not isinstance(geom, AgentBodies)]
        trial = ClearanceSampler(
            self.scene, self.clearance, bounds=bounds, two_sided=two_sided, geoms=still, tries=1024
        )
        if np.ndim(bounds) > 2:
            raise ValueError(f"bounds must be one low and one high corner; got {bounds!r:.60}")
        self._scenes.check_coordinates(bounds)
        if cramped := self._scene_without(lambda: trial.sample().found.numpy() != 0):
            raise ValueError(
                f"{cramped} has no place with a clearance of "
                f"{self.clearance:.3g} m. If it is open ground, give bounds. If its faces "
                "do not look at the free space, pass two_sided=True"
            )
        assert self.vehicle.scene is not None
        trial._space.geoms = without_agents(self.vehicle.scene, ALL_GEOMS)  # entities come later
        return trial._space

    def _start_before_legs_of(self, length: float) -> str | None:
        """From now on, start only where a straight flight of `length` is free.

        Returns a scene that has no such place, if there is one.
        """

        def started() -> NDArray[np.bool_]:
            run_masked(self._spawn, LaunchContext.for_call(self.device), None)
            return np.asarray(self._episodes.current.numpy()["blocked"] == 0)

        self._spawn.set_arg(_LEG_ARGUMENT, length)
        return self._scene_without(started)

    def _blocking(self, no_room: wp.array[int]) -> Callable[..., object]:
        """A reset's work that gives up the episodes in which `no_room` is set."""
        return functools.partial(run_masked, self._job(block, None, no_room, self._episodes))

    def _scene_without(self, found: Callable[[], NDArray[np.bool_]]) -> str | None:
        """Shows each scene to an env, and names the first in which nothing is `found`."""
        meshes, dealt = self._scenes.meshes, self.course.generator.dealt
        first, empty = dealt.numpy().copy(), set(range(len(meshes)))
        for start in range(0, len(meshes), self.num_envs):
            dealt.assign(shown := (np.arange(self.num_envs) + start) % len(meshes))
            self._mesh.refresh(LaunchContext.for_call(self.device))
            empty -= set(shown[found()].tolist())
        dealt.assign(first)
        self._mesh.refresh(LaunchContext.for_call(self.device))
        return self._scenes.in_words(min(empty)) if empty else None

    def _refresh_parts(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        self._mesh.refresh(ctx)

    def _sensor_defaults(self, name: str) -> dict[str, Any]:
        nose = Mount((0.3 * self.vehicle.parameters.radius, 0.0, 0.0))
        defaults: dict[str, dict[str, Any]] = {
            "lidar": {"rays": 64},
            "camera": {"mount": nose, "tile": 0.25},
        }
        if name == "camera" and any(shape.has_materials for shape in self._scenes.shapes):
            defaults[name]["fidelity"] = "medium"
        return defaults.get(name, {})
