"""A camera that rides on a body."""

import dataclasses
import inspect
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.seeds.draws import Draws, Seed, draws_of
from track_gen._src.core.seeds.hash import seed_at_epoch
from track_gen._src.render.renderer import Renderer
from track_gen._src.render.shading.styling import least_fidelity
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import agents_in
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.bodies.bodies import VehicleBodies
from track_gen._src.sim.bodies.showing import overlay_of
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.mount import Carrier, Mounted, MountLike, pose_on

_SUPPLIED = ("scene", "scene_indices", "seed", "look_seed", "overlay")
"""The arguments of its renderer that a camera gives itself."""
_DEFAULTS = {"fidelity": "low"}  # a policy that was trained on flat colours keeps its input


@wp.kernel(enable_backward=False)
def _carry(
    first: int,
    mask: wp.array[int],
    rows: wp.array[int],
    carrier: Carrier,
    due: wp.array[int],
    positions: wp.array[wp.vec3],
    orientations: wp.array[wp.quat],
) -> None:
    view = first + wp.tid()
    due[view] = wp.where(selected(mask, rows[view]), 1, 0)
    if due[view] != 0:
        origin, turn = pose_on(carrier, rows[view])
        positions[view] = origin
        orientations[view] = turn


@wp.kernel(enable_backward=False)
def _reseed(
    first: int,
    mask: wp.array[int],
    rows: wp.array[int],
    agents: int,
    draws: Draws,
    salt: int,
    look_marks: wp.array[int],
    due: wp.array[int],
    own_seeds: wp.array[int],
    world_seeds: wp.array[int],
) -> None:
    """All the cameras in a world see one light, and each has its own noise."""
    view = first + wp.tid()
    row, resets = int(rows[view]), int(0)
    due[view] = wp.where(selected(mask, row), 1, 0)
    if due[view] == 0:
        return
    if draws.resets.shape[0] > 0:
        resets = int(draws.resets[row])
        draws.resets[row] = resets + 1
    own_seeds[view] = seed_at_epoch(seed_at_epoch(draws.seeds[row], resets), salt)
    world_seeds[view] = seed_at_epoch(draws.seeds[row - row % agents], resets) ^ look_marks[row]


class Camera(Mounted):
    """Pictures of each scene from its body. Row 0 is the top, and column 0 the left.

    Args:
        body: Read in place, such as a vehicle's `state`.
        agents: In a race, the numbers of those that carry it. By default all do.
        bodies: Those of the vehicles that carry it. Without them, it sees rivals as their hulls.
        own_body: Whether it sees its own vehicle. By default it does if it is mounted outside it.
        seed: Of its noise and its look, which each `reset` draws again.
        name: Cameras with one seed and two names share their look, and differ in their noise.
        options: Those of a `Renderer`, such as `fov`, `lens`, `output` and `randomize`. Here the
            default `fidelity` is `"low"`, or the lowest that shows the `look` and `randomize`.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        width: int | None = None,
        height: int | None = None,
        *,
        mount: MountLike = None,
        agents: Iterable[int] | int | None = None,
        bodies: VehicleBodies | None = None,
        own_body: bool | None = None,
        seed: Seed = 0,
        name: str = "camera",
        **options: Any,
    ) -> None:
        super().__init__(scene, body, mount)
        for key in options.keys() - (known := camera_defaults()):
            raise TypeError(unknown_name(key, sorted(known), "option"))
        self.name, field = name, agents_in(scene)
        self.agents: tuple[int, ...] = _carriers(agents, field)
        every = np.arange(self.num_envs).reshape(-1, field)
        self.rows: NDArray[np.intp] = every[:, self.agents].ravel()
        """`[num_views]`: the body's row for each row of `images`."""
        self._rows: wp.array[int] = wp.array(self.rows, int, device=self.device)
        count, device = len(self.rows), self.device
        self._due, *self._seeds = (wp.zeros(count, int, device) for _ in range(3))
        draws, salt = draws_of(seed, self.num_envs, device), zlib.crc32(name.encode()) >> 1
        self._look_marks: wp.array[int] = wp.zeros(self.num_envs, int, device)
        """By row. Envs that share a seed still differ in their looks if these differ."""
        args = [None, self._rows, field, draws, salt, self._look_marks, self._due, *self._seeds]
        self._reseed = loaded_job(_reseed, count, args, device)
        run_masked(self._reseed, LaunchContext.for_call(device), None)
        overlay, self._show = overlay_of(
            bodies, self._rows, scene, self.mount.position, own_body, options.get("geoms")
        )
        options = {
            "fidelity": fidelity_for(options),
            **options,
            "scene_indices": self.rows,
            "overlay": overlay,
        }
        options["seed"], options["look_seed"] = self._seeds
        self.renderer = renderer = Renderer(scene, width, height, **options)
        """What draws its frames."""
        self.width, self.height, self.fov = renderer.width, renderer.height, renderer.fov
        self.max_depth, self.output = renderer.max_depth, renderer.output
        self.lens = renderer.lens
        self.semantic_segmentation = bool(options.get("semantic_segmentation"))
        self.images: Mapping[str, wp.array3d[Any]] = renderer.images
        """A live `[len(rows), height, width]` array for each channel of `output`.

        `"rgb"` is sRGB bytes, `"depth"` is metres along the camera's axis, and `"normals"` are unit
        vectors in the world frame. `"segmentation"` holds labels. `"flow"` is pixels to the right
        and down, and comes with `"flow_status"`, which holds a `FlowStatus`.
        """
        poses = renderer.eyes.positions, renderer.eyes.orientations
        args = [None, self._rows, self._carrier, self._due, *poses]
        self._carry = loaded_job(_carry, count, args, device)

    def render(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Mapping[str, wp.array3d[Any]]:
        """Take a frame in all envs, or those in `mask`. Flow leads back to the env's last one."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._carry, ctx, self._masks(mask, ctx))
        if self._show:
            run_masked(self._show, ctx, self._due)
        self.renderer.render(None if mask is None else self._due, ctx=ctx)
        return self.images

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Begin an episode: the next frame has no flow or blur, and has new noise and look."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._reseed, ctx, self._masks(mask, ctx))
        self.renderer.reset(self._due, ctx=ctx)

    def _live(self) -> dict[str, Any]:
        """What it keeps of each env from one frame to the next, but for its images."""
        renderer, own = self.renderer, image_name(self.name, "")
        poses = {name: getattr(renderer.eyes, name) for name in ("positions", "orientations")}
        live = {f"eyes.{own}{name}": array for name, array in poses.items()}
        live |= {f"renderer.{own}{name}": array for name, array in renderer._live().items()}
        if history := renderer.history:
            live |= {f"flow.{own}depth": history._depth, f"flow.{own}frames": history.past.known}
            live |= {f"seen.{own}{name}": array for name, array in history.by_env.items()}
        return {name: array for name, array in live.items() if array is not None}

    def _style(self) -> dict[str, Any]:
        """The options that can change while it is in use, as they are now."""
        if (styling := self.renderer._styling).table is None:
            return {}
        ranges = styling._follows_look or dict(styling.ranges)
        return {"look": dataclasses.asdict(styling.look), "randomize": ranges}

    def _shared_poses(self) -> Mapping[int, Any]:
        """By geom, the last poses of elements that are not divided evenly among the envs."""
        return self.renderer.history.across_envs if self.renderer.history else {}


def image_name(camera: str, channel: str) -> str:
    return channel if camera == "camera" else f"{camera}_{channel}"


def camera_defaults() -> dict[str, Any]:
    """Every option of a camera and of its renderer."""
    renderer, own = (inspect.signature(kind).parameters.values() for kind in (Renderer, Camera))
    defaults = {each.name: each.default for each in renderer if each.name not in _SUPPLIED}
    defaults |= {each.name: each.default for each in own if each.default is not each.empty}
    return defaults | _DEFAULTS


def fidelity_for(options: Mapping[str, Any], usual: str = _DEFAULTS["fidelity"]) -> str:
    """For a camera whose `options` name none."""
    return least_fidelity(options.get("look"), options.get("randomize"), usual)


def _carriers(given: object, field: int) -> tuple[int, ...]:
    if given is None:
        return tuple(range(field))
    listed = [*given] if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not listed:
        raise ValueError("agents must name at least one agent, or be None for all; got none")
    number = Knob(name="agents", kind="int", low=0, high=field - 1)
    return tuple(sorted({number.check(agent) for agent in listed}))
