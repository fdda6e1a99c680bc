"""What cars and multirotors have in common: resets, parameters, and access to their state."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.knobs.held import WatchedKnobs, watched
from track_gen._src.core.results.batch import columns_of, per_env
from track_gen._src.core.seeds.draws import Seed, draws_of
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.arrays import write
from track_gen._src.runtime.shared.records import Record, allocate
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.body import (
    STATE_VALUES,
    Batched,
    HasPose,
    Mask,
    SpawnPoints,
    check_pose,
    put_state,
    write_points,
)
from track_gen._src.sim.vehicles.action_delay import ActionDelay
from track_gen._src.sim.vehicles.parameters import ParameterTable, Ranges

Solids = Iterable[Geom | str] | Geom | str | None


@dataclass(eq=False)
class BodyState(Record):
    """Live ``[num_envs]`` arrays."""

    position: wp.array[wp.vec3f] = per_env(wp.vec3f)
    """`[num_envs]`, in metres in the world frame."""
    orientation: wp.array[wp.quatf] = per_env(wp.quatf)
    """`[num_envs]`, an xyzw quaternion from the body's axes to the world's.

    The body's x is forward, its y left and its z up.
    """
    velocity: wp.array[wp.vec3f] = per_env(wp.vec3f)
    """`[num_envs]`, in m/s in the world frame."""
    angular_velocity: wp.array[wp.vec3f] = per_env(wp.vec3f)
    """`[num_envs]`, in rad/s in the body's frame."""
    contact: wp.array[int] = per_env(wp.int32, -1)
    """`[num_envs]`: the index in `scene.geoms` of what the last step ran into, or -1."""


S = TypeVar("S", bound=BodyState)
P = TypeVar("P", bound=WatchedKnobs)


@wp.kernel(enable_backward=False)
def _observe(
    first: int,
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    velocity: wp.array[wp.vec3],
    spin: wp.array[wp.vec3],
    out: wp.array2d[float],
) -> None:
    e = first + wp.tid()
    put_state(out[e], position[e], orientation[e], velocity[e], spin[e])


class Vehicle(Batched, Generic[S, P]):
    """A batch of vehicles, one in each env.

    Attributes:
        state: The live arrays.
        parameters: The nominal ones, which every reset returns to or draws around. Assigning
            to one of them changes it in every vehicle.
    """

    action_dim: ClassVar[int]
    _stages: list[Job]
    """In a scene, the first argument of each is a mask of the vehicles that move."""
    _moving: wp.array[int] | None = None
    """That mask, in a race."""
    _place: Job
    action_names: tuple[str, ...]
    """What each action asks for, which depends on `parameters.control`."""

    def __init__(
        self,
        num_envs: int,
        state: type[S],
        parameters: P,
        dt: float,
        device: wp.Device | str | None,
        seed: Seed,
        randomize: Ranges | None,
        scene: WarpScene | None,
        solids: Solids,
    ) -> None:
        if scene is None and solids is not None:
            raise ValueError(f"solids needs a scene; got {solids!r:.60} and none")
        if not isinstance(scene, WarpScene | None):
            raise TypeError(f"scene must be a WarpScene or None; got {scene!r:.60}")
        super().__init__(num_envs, scene.device if scene and device is None else device)
        if scene and (scene.num_scenes, scene.device) != (num_envs, self.device):
            raise ValueError(f"scene must have {num_envs} scenes on {self.device}; got {scene}")
        self.parameters, self.scene = parameters, scene
        self.dt = Knob(name="dt", high=1.0).check(check_positive("dt", dt))
        self.state: S = allocate(state, num_envs, 1, self.device)
        self.actions: wp.array2d[float] = wp.zeros((num_envs, self.action_dim), float, self.device)
        """`[num_envs, action_dim]`, from -1 to 1: the live array that `step` reads."""
        self._table = ParameterTable(parameters, randomize, draws_of(seed, num_envs, self.device))
        watched(parameters, self._table.set_nominal)
        control = vars(parameters)["control"]
        self._table.restrict("control", control.__eq__, f"{control!r}, as the vehicle was built")
        late = self._table.cap("action_delay") > 0
        self._delay = ActionDelay(self.actions, self._table, self.dt) if late else None
        self._restarts: list[Job] = []
        self._draws = draws_of(seed, num_envs, self.device)
        self._origin, self._staged, self._spawned = (self._level_poses() for _ in range(3))
        self._observation = wp.zeros((num_envs, STATE_VALUES), float, self.device)
        now = self.state
        body = now.position, now.orientation, now.velocity, now.angular_velocity
        self._observe = self._job(_observe, *body, self._observation)

    def step(
        self, actions: Any = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> S:
        """Advance by `dt`, on ``[num_envs, action_dim]`` `actions`, which are clipped to [-1, 1].

        They may be a Warp or NumPy array or a tensor. None keeps what is in :attr:`actions`.
        """
        ctx = self._context(stream, ctx, actions)
        if actions is not None:
            write("actions", self.actions, actions, ctx)
        for stage in self._stages:
            stage(ctx)
        return self.state

    def reset(
        self,
        mask: Mask = None,
        *,
        spawn_points: HasPose | SpawnPoints | None = None,
        sample_states: bool = False,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
    ) -> S:
        """Give all vehicles, or those in `mask`, fresh parameters, and set them down at rest.

        Args:
            spawn_points: Where: the result of a ``Spawner`` or of :meth:`spawn_points`, or an
                array of positions. By default at the origin, facing along x.
            sample_states: Scatter them about those poses, already moving.
        """
        ctx = self._context(stream, ctx, mask, spawn_points)
        poses: Any = self._origin if spawn_points is None else spawn_points
        if isinstance(poses, Mapping | list | tuple | np.ndarray):
            refuse_capture(self.device, "a reset to spawn_points on the host")
            write_points(self._staged, poses, self._masks.on_host(mask))
            poses = self._staged
        check_pose("spawn_points", poses, self.num_envs, self.device)
        selection = self._masks(mask, ctx)
        run_masked(self._table.draw, ctx, selection)
        self._place.set_arg(1, poses.position)
        self._place.set_arg(2, poses.orientation)
        self._place.set_arg(3, int(bool(sample_states)))
        for job in (self._place, *self._restarts):
            run_masked(job, ctx, selection)
        return self.state

    def observe(
        self, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Overwrite and return ``[num_envs, 18]``: position, the body-to-world rotation row by
        row, velocity in the world's axes, and angular velocity in the body's."""
        self._observe(self._context(stream, ctx))
        observation: wp.array2d[float] = self._observation
        return observation

    def spawn_points(self) -> dict[str, NDArray[np.float32]]:
        """Host copies of the poses in which the last reset left each vehicle."""
        return {name: getattr(self._spawned, name).numpy().copy() for name in vars(self._spawned)}

    def host_state(self) -> dict[str, NDArray[Any]]:
        """A NumPy copy of each array of :attr:`state`."""
        return {n: getattr(self.state, n).numpy().copy() for n in columns_of(type(self.state))}

    def state_dlpack(self, name: str) -> Any:
        """One array of :attr:`state`, for any ``from_dlpack`` to share without a copy."""
        if name not in (names := columns_of(type(self.state))):
            raise ValueError(unknown_name(name, names, "state array"))
        return getattr(self.state, name)

    def instance_parameters(self) -> dict[str, NDArray[np.float32]]:
        """Host copies of the numeric parameters that each vehicle has now."""
        return self._table.read()

    def set_instance_parameters(self, overrides: Mapping[str, Any], mask: Mask = None) -> None:
        """Change parameters until the next reset: to one number, or one for each selected env."""
        refuse_capture(self.device, "set_instance_parameters()")
        self._table.write(overrides, self._masks.on_host(mask))

    def _job(self, kernel: wp.Kernel, *args: object) -> Job:
        return loaded_job(kernel, self.num_envs, args, self.device)

    def _arriving(self, idle: wp.Kernel, *args: object) -> tuple[wp.array2d[float], list[Job]]:
        """The actions after their delay, and the stages that bring them there.

        `idle` writes the actions that hold until an episode's first one has arrived.
        """
        if (delay := self._delay) is None:
            return self.actions, []
        self._restarts += [self._job(idle, None, *args, delay.arrived), delay.forget]
        return delay.arrived, [delay.pass_on]

    def _level_poses(self) -> SpawnPoses:
        poses = allocate(SpawnPoses, self.num_envs, 1, self.device)
        poses.orientation.fill_(wp.quatf(0.0, 0.0, 0.0, 1.0))
        return poses
