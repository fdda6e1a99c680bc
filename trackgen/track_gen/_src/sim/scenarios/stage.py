"""What a scenario asks of its environment, and the running of its kernels."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count, check_flag, check_room
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.geoms.meshes import VolumeGeom
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.sim.body import HasPose
from track_gen._src.sim.pilots.pilot import Autopilot
from track_gen._src.sim.scenarios.checks import NanWatch, refuse_stray_writes
from track_gen._src.sim.scenarios.entities import for_each_env
from track_gen._src.sim.scenarios.moment import Moment, begin, restart, tick
from track_gen._src.sim.scenarios.strikes import Strikes
from track_gen._src.sim.sensors.camera import Camera

Mask = wp.array[int] | None
Work = wp.Kernel | Callable[[LaunchContext, Mask], object]
"""A kernel that takes a `Moment` first, or a function of the launch context and the mask."""
_RESETS, _STEPS = ("before_reset", "after_reset"), ("before_step", "after_step")


class Stage:
    """What `Scenario.setup` is given. All that it hands out is part of the env's saved state.

    Attributes:
        env: The environment, which by now has its `vehicle`, `scene` and `dt`, but no sensors.
        blocks: The ``[num_rows, size]`` array of each of the scenario's blocks, for it to fill.
    """

    def __init__(self, env: Any, sensors: Mapping[str, Any], seeds: wp.array[int]) -> None:
        self.env, self._sensors, self._seeds = env, sensors, seeds
        self.blocks: dict[str, wp.array2d[float]] = {}
        self._rows, self._device = env.vehicle.num_envs, env.device
        self._work: dict[str, list[Callable[[LaunchContext, Mask], object]]] = {
            phase: [] for phase in (*_RESETS, *_STEPS)
        }
        self._arrays: dict[str, wp.array[Any]] = {}
        self._cameras: dict[str, Camera] = {}
        self._entities: list[PosedGeom] = []
        self._travellers: list[PosedGeom] = []
        self._strikes: Strikes | None = None
        self._restarts: list[Job] = []
        self._reset_launches: list[tuple[str, wp.Launch]] = []
        self._pilot: Autopilot | None = None
        self._shutter: Mask = None
        self._now: Any = None
        self._is_open = True

    def array(self, name: str, dtype: Any = float, size: int | None = None) -> Any:
        """A new ``[num_rows]`` or ``[num_rows, size]`` array, whose rows each reset zeroes."""
        self._check_open("array")
        if not isinstance(name, str) or not name.isidentifier() or name in self._arrays:
            taken = f" other than {list(self._arrays)}" * bool(self._arrays)
            raise ValueError(f"an array's name must be an identifier{taken}; got {name!r:.60}")
        shape = (self._rows,) if size is None else (self._rows, check_count("size", size))
        elements = self._rows * (size or 1)
        check_room(f"the array {name!r}", elements, 4 * elements, self._device)
        self._arrays[name] = array = wp.zeros(shape, dtype, self._device)
        self._restore_at_resets(array, self._rows)
        return array

    def add(self, geom: PosedGeom, *, jumps: bool = False) -> tuple[int, wp.array2d[wp.mat44]]:
        """Give each env its own copy of the elements of `geom`, which are seen and hit.

        Returns the geom's index, as contacts name it, and the ``[num_envs, elements]`` poses for
        kernels to write. Each reset returns them to those of `geom`.

        Args:
            jumps: Whether they appear at each new pose, and so strike nothing on the way there.
        """
        self._check_open("add")
        if not check_flag("jumps", jumps) and isinstance(geom, PlaneGeom | VolumeGeom):
            raise ValueError(
                f"jumps must be True for {geom!r}, as only boxes, spheres, capsules, cones and "
                "meshes strike vehicles on their way; got False"
            )
        count = self.env.num_envs
        self.env.scene.add(many := for_each_env(geom, count))
        self._entities.append(many)
        many._jumps = jumps
        self._travellers += [] if jumps else [many]
        self._restore_at_resets(many.poses, count)
        return many.index, view_of(many.poses, wp.mat44, (count, geom.count))

    def before_reset(self, work: Work, *args: Any) -> None:
        """Run `work` before the vehicles are set down, so that they start clear of the entities."""
        self._schedule("before_reset", work, args)

    def after_reset(self, work: Work, *args: Any) -> None:
        """Run `work` once the vehicles are set down, and before they sense."""
        self._schedule("after_reset", work, args)

    def before_step(self, work: Work, *args: Any) -> None:
        """Run `work` before the vehicles move."""
        self._schedule("before_step", work, args)

    def after_step(self, work: Work, *args: Any) -> None:
        """Run `work` once the vehicles have moved, and before they are judged and sense."""
        self._schedule("after_step", work, args)

    def hand_over(self, pilot: Autopilot) -> None:
        """Let `pilot` choose every action. The environment then takes none."""
        self._check_open("hand_over")
        if not isinstance(pilot, Autopilot):
            raise TypeError(f"pilot must be an Autopilot; got {pilot!r:.60}")
        self._pilot = pilot

    def take_frames_when(self, due: wp.array[int]) -> None:
        """Have a step take a camera frame only in the rows where `due` is not 0."""
        self._check_camera("take_frames_when", "cameras")
        if late := self.env.vehicle._table.highest("sensor_latency"):
            raise ValueError(f"sensor_latency must be 0 if frames skip steps; got {late:g}")
        self._shutter = self.env.vehicle._masks(due, LaunchContext.for_call(self._device))

    def camera(self, name: str, body: HasPose) -> Camera:
        """A camera like the vehicle's, but on `body` and without flow or vehicles' bodies.

        The scenario renders it. Its images are among the environment's `images`, as
        ``f"{name}_{channel}"``.
        """
        self._check_camera("camera")
        if name in (taken := ["camera", *self._sensors.get("cameras", ()), *self._cameras]):
            raise ValueError(f"the scenario's camera needs a name other than {taken}; got {name!r}")
        options: dict[str, Any] = {**self._sensors["camera"], "name": name, "seed": self._seeds}
        options.pop("own_body", None)
        output = options.pop("output", "rgb")
        channels = [output] if isinstance(output, str) else [*output]
        still = [channel for channel in channels if channel != "flow"] or "rgb"
        self._cameras[name] = camera = Camera(self.env.vehicle.scene, body, output=still, **options)
        return camera

    def _check_open(self, method: str) -> None:
        if not self._is_open:
            raise RuntimeError(f"stage.{method}() can only be called during the scenario's setup")

    def _check_camera(self, method: str, *also: str) -> None:
        self._check_open(method)
        if not self._sensors.keys() & {"camera", *also}:
            raise ValueError("camera must be True or a dict, as the scenario needs one; got none")

    def _restore_at_resets(self, array: wp.array[Any], rows: int) -> None:
        own = view_of(array, wp.uint8, (rows, array.capacity // rows))
        args = [self._moment().selected, wp.clone(own[0]), own]
        self._restarts.append(loaded_job(restart, rows, args, self._device))

    def _moment(self) -> Any:
        """It is made when first needed, so that a scenario without kernels launches none."""
        if self._now is None:
            vehicle, rows, device = self.env.vehicle, self._rows, self._device
            body = "position", "orientation", "velocity", "angular_velocity", "contact"
            self._now = now = filled(
                Moment,
                dt=vehicle.dt,
                num_agents=rows // self.env.num_envs,
                seed=self._seeds,
                scene=vehicle.scene.data,
                reward=wp.zeros(rows, float, device),
                **{
                    name: wp.zeros(rows, int, device)
                    for name in ("selected", "steps", "terminated")
                },
                **{name: getattr(vehicle.state, name) for name in body},
            )
            self._begin = loaded_job(begin, rows, [None, 0, now], device)
            self._tick = loaded_job(tick, rows, [now.steps], device)
        return self._now

    def _schedule(self, phase: str, work: Work, args: tuple[Any, ...]) -> None:
        self._check_open(phase)
        if isinstance(work, wp.Kernel):
            try:
                inputs = [self._moment(), *args]
                launch = wp.launch(work, self._rows, inputs, device=self._device, record_cmd=True)
            except (RuntimeError, TypeError) as error:
                advice = f"{phase}: a kernel takes a sim.Moment and then the arguments given here"
                error.add_note(advice)
                raise
            self._work[phase].append(lambda ctx, _: launch.launch(ctx.stream))
            if phase in _RESETS:
                self._reset_launches.append((work.key, launch))
        elif callable(work) and not args and not hasattr(work, "native_func"):
            self._work[phase].append(work)
        else:
            raise TypeError(
                f"{phase} takes a wp.kernel and its arguments, or a function of ctx and mask "
                f"alone; got {work!r:.60}"
            )

    def _close(self) -> None:
        self._is_open = False
        if self._travellers:
            self._strikes = Strikes(self.env.vehicle, self._travellers, self.env._episodes.racing)
        watched = {**self._arrays, **{geom.name: geom.poses for geom in self._entities}}
        if self._reset_launches:
            refuse_stray_writes(self._reset_launches, watched, self._now.steps)
        written = {f"block {name!r}": array for name, array in self.blocks.items()}
        self._nans = NanWatch(written | ({} if self._now is None else {"reward": self._now.reward}))

    def _live(self) -> dict[str, Any]:
        """Its part of the state."""
        live: dict[str, Any] = {f"array.{name}": array for name, array in self._arrays.items()}
        for geom in self._entities:
            own = {name: a for name, a in geom._arrays.items() if name != "scene_offsets"}
            for prefix, camera in self.env._sensors.by_prefix.items():
                own[f"{prefix}seen"] = camera._shared_poses().get(geom.index)
            live |= {f"geom{geom.index}.{n}": a for n, a in own.items() if a is not None}
        return live | ({} if self._now is None else {"steps": self._now.steps})

    def _run(self, phase: str, ctx: LaunchContext, mask: Mask) -> None:
        for work in self._work[phase]:
            work(ctx, mask)
        if self._strikes and self._work[phase] and phase in _STEPS:
            for sweep in self._strikes.sweeps:
                sweep(ctx)
        if self._work[phase] or phase == "before_reset":
            self._place_entities(ctx)
        if phase.startswith("after") and self._device.is_cpu:  # to look on a GPU is to wait for it
            self._nans.look()

    def _place_entities(self, ctx: LaunchContext) -> None:
        for geom in self._entities:
            geom._job(ctx)

    def _begin_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        if self._now is not None:
            self._begin.set_arg(1, 1)
            run_masked(self._begin, ctx, mask)
        for camera in self._cameras.values():
            camera.reset(mask, ctx=ctx)
        for job in self._restarts:
            job(ctx)
        self._run("before_reset", ctx, mask)

    def _end_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        self._run("after_reset", ctx, mask)

    def _begin_step(self, ctx: LaunchContext, actions: Any) -> Any:
        """Returns the actions to take."""
        if self._pilot and actions is not None and (shape := np.shape(actions))[-1:] != (0,):
            raise ValueError(
                f"actions must be None or empty, as the scenario steers; got shape {list(shape)}"
            )
        if self._now is not None:
            self._begin.set_arg(1, 0)
            run_masked(self._begin, ctx, None)
        self._run("before_step", ctx, None)
        return self._pilot.act(ctx=ctx) if self._pilot else actions

    def _end_step(self, ctx: LaunchContext) -> None:
        if self._now is not None:
            self._tick(ctx)
        if self._strikes:  # the vehicle's own step has just overwritten its contact
            self._strikes.report(ctx)
        self._run("after_step", ctx, None)
        if self._strikes:
            self._strikes.report(ctx)
