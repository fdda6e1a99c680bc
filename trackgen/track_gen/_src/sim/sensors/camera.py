"""A pinhole camera that casts one ray through the centre of each pixel."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.seeds.hash import mixed_with
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.geoms.shapes import PlaneGeom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import (
    CONE,
    GROUND,
    MOST_GEOMS,
    PLANE,
    WALL,
    Hit,
    SceneData,
    world_of,
)
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.strips import Road, Walls
from track_gen._src.sim.agents import AgentBodies
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.flow import FramePoses, Lens, PoseHistory, flow_at, ray_through
from track_gen._src.sim.sensors.mount import Carrier, Mount, Mounted, pose_on
from track_gen._src.sim.sensors.ranges import Geoms

CHANNELS = ("rgb", "depth", "segmentation", "normals", "flow")
"""The images that a `Camera` can take."""
BACKGROUND = 0xFFFFFFFF
"""The segmentation of a pixel that sees nothing."""

_BYTES = {"rgb": 3, "depth": 4, "segmentation": 4, "normals": 12, "flow": 16}
_SUN = wp.vec3(0.36, 0.48, 0.8)
_HORIZON, _ZENITH = wp.vec3(0.72, 0.8, 0.9), wp.vec3(0.2, 0.4, 0.8)
_BLUE_CONE = wp.vec3(0.02, 0.12, 0.8)
_GRASS = 0.42, 0.56, 0.36
_COLORS = {
    Road: (0.42, 0.42, 0.45),
    Walls: (0.95, 0.95, 0.95),
    Cones: (1.0, 0.85, 0.1),
    Frames: (1.0, 0.5, 0.1),
    Obstacles: (0.8, 0.25, 0.2),
    AgentBodies: (0.65, 0.2, 0.75),
    PlaneGeom: _GRASS,
    Ground: _GRASS,
}


@wp.struct
class _Images:
    """Those that were not asked for are empty."""

    rgb: wp.array3d[wp.vec3ub]
    depth: wp.array3d[float]
    segmentation: wp.array3d[wp.uint32]
    normals: wp.array3d[wp.vec3]
    flow: wp.array3d[wp.vec2]
    flow_status: wp.array3d[wp.uint32]


@wp.struct
class _Look:
    colors: wp.array[wp.vec4]
    """Linear, for each geom. With a w of 1, even elements are blue; above 1 it is patched."""
    tile: float
    geoms: int
    limit: float
    semantic: int


@wp.func
def _patch_at(point: wp.vec3) -> wp.vec3:
    """Cubes of random colours, shifted so that no wall at a round number lies between two."""
    cell = wp.vec3(wp.floor(point.x + 0.371), wp.floor(point.y + 0.371), wp.floor(point.z + 0.371))
    rng = mixed_with(wp.uint32(1), cell)
    light, red, blue = wp.randf(rng, 0.15, 0.85), wp.randf(rng, 0.7, 1.3), wp.randf(rng, 0.7, 1.3)
    return wp.vec3(red, 1.0, blue) * light


@wp.func
def _shade(scene: SceneData, look: _Look, hit: Hit, direction: wp.vec3) -> wp.vec3:
    """In linear light. Stripes and tiles give a policy something to see motion by."""
    if hit.geom < 0:
        return wp.lerp(_HORIZON, _ZENITH, wp.sqrt(wp.max(direction.z, 0.0)))
    paint, kind = look.colors[hit.geom], scene.geoms[int(hit.geom)].kind
    color = wp.vec3(paint.x, paint.y, paint.z)
    if kind == CONE and paint.w > 0.0 and hit.element % 2 == 0:
        color = _BLUE_CONE
    if kind >= WALL and kind != GROUND and (hit.element // 4) % 2 == 1:
        color *= wp.where(kind == WALL, 0.55, 0.88)
    if paint.w > 1.5:
        color = _patch_at(hit.point / look.tile)
    if kind == PLANE or kind == GROUND:  # noqa: SIM109
        cell = wp.floor(hit.point.x / look.tile) + wp.floor(hit.point.y / look.tile)
        contrast = 0.15 / (1.0 + 0.05 * hit.distance / look.tile)  # far tiles would only flicker
        color *= 1.0 + wp.where(cell == 2.0 * wp.floor(0.5 * cell), contrast, -contrast)
    return color * (0.5 + 0.1 * hit.normal.z + 0.45 * wp.max(wp.dot(hit.normal, _SUN), 0.0))


@wp.func
def _srgb(light: float) -> wp.uint8:
    x = wp.clamp(light, 0.0, 1.0)
    return wp.uint8(
        255.0 * wp.where(x < 0.0031308, 12.92 * x, 1.055 * x ** (1.0 / 2.4) - 0.055) + 0.5
    )


@wp.kernel(enable_backward=False)
def _render(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    carrier: Carrier,
    lens: Lens,
    look: _Look,
    past: FramePoses,
    out: _Images,
) -> None:
    pixel = first + wp.tid()
    line, column = pixel // lens.width, pixel % lens.width
    e, row = line // lens.height, line % lens.height
    if not selected(mask, e):
        return
    origin, turn = pose_on(carrier, e)
    ray = ray_through(lens, column, row)
    stretch, direction = wp.length(ray), wp.quat_rotate(turn, wp.normalize(ray))
    hit = cast_ray(scene, e, origin, direction, look.limit * stretch, look.geoms)
    if wp.dot(hit.normal, direction) > 0.0:
        hit.normal = -hit.normal
    out.depth[e, row, column] = hit.distance / stretch
    if out.rgb.shape[0] > 0:
        light = _shade(scene, look, hit, direction)
        out.rgb[e, row, column] = wp.vec3ub(_srgb(light.x), _srgb(light.y), _srgb(light.z))
    if out.segmentation.shape[0] > 0:
        label = wp.where(look.semantic != 0, hit.geom, (hit.geom << 24) | (hit.element & 0xFFFFFF))
        out.segmentation[e, row, column] = wp.uint32(wp.where(hit.geom < 0, -1, label))
    if out.normals.shape[0] > 0:
        out.normals[e, row, column] = hit.normal
    if out.flow.shape[0] > 0:
        flow, status = flow_at(past, lens, e, world_of(scene, e), column, row, hit)
        out.flow[e, row, column] = flow
        out.flow_status[e, row, column] = wp.uint32(status)


class Camera(Mounted):
    """Pictures of each scene from its body. Row 0 is the top, and column 0 the left.

    Args:
        body: Read in place, such as a vehicle's `state`.
        fov: Degrees from the left edge to the right.
        output: Any of :data:`CHANNELS`.
        semantic_segmentation: Label a pixel with its geom's position in ``scene.geoms``. Otherwise
            that is in the top 8 bits of the label, and the element in the other 24.
        max_depth: Anything further off is a miss.
        colors: sRGB from 0 to 1, by the name of a geom.
        tile: The side of the squares on planes.
        geoms: The geoms, or their names, that it sees. By default all.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        width: int = 64,
        height: int = 48,
        *,
        fov: float = 90.0,
        mount: Mount | None = None,
        output: Iterable[str] | str = "rgb",
        semantic_segmentation: bool = False,
        max_depth: float = 1e4,
        colors: Mapping[str, Sequence[float]] | None = None,
        tile: float = 1.0,
        geoms: Geoms = None,
    ) -> None:
        super().__init__(scene, body, mount)
        self.width, self.height = check_count("width", width), check_count("height", height)
        above_zero: dict[str, Any] = {"low": 0, "low_excluded": True}
        self.fov = Knob(name="fov", high=180, high_excluded=True, **above_zero).check(fov)
        self.max_depth = Knob(name="max_depth", **above_zero).check(max_depth)
        self.output = _channels(output)
        shape = self.num_envs, self.height, self.width
        size = f"width and height, {self.width:,} x {self.height:,},"
        check_size(size, math.prod(shape))
        pixel = sum(_BYTES[name] for name in {"depth", *self.output})
        check_free(size, math.prod(shape) * pixel, self.device)
        wanted = [*self.output, *(["flow_status"] if "flow" in self.output else [])]
        types = {"rgb": wp.vec3ub, "depth": float, "normals": wp.vec3, "flow": wp.vec2}
        arrays = {
            n: wp.zeros(shape, types.get(n, wp.uint32), self.device) for n in {"depth", *wanted}
        }
        self.images: Mapping[str, wp.array3d[Any]] = {name: arrays[name] for name in wanted}
        """A live `[num_envs, height, width]` array for each channel of `output`.

        `"rgb"` is sRGB bytes, `"depth"` is metres along the camera's axis, and `"normals"` are unit
        vectors in the world frame. `"segmentation"` holds labels. `"flow"` is pixels to the right
        and down, and comes with `"flow_status"`, which holds a `FlowStatus`.
        """
        self._history = (
            PoseHistory(scene, self._carrier, arrays["depth"]) if "flow" in wanted else None
        )
        focal = 0.5 * self.width / math.tan(math.radians(self.fov) / 2)
        lens = filled(Lens, width=self.width, height=self.height, focal=focal)
        look = filled(
            _Look,
            colors=_palette(scene, colors or {}),
            tile=Knob(name="tile", **above_zero).check(tile),
            geoms=scene.select(geoms),
            limit=self.max_depth,
            semantic=int(bool(semantic_segmentation)),
        )
        past = self._history.past if self._history else filled(FramePoses)
        args = [None, scene.data, self._carrier, lens, look, past, filled(_Images, **arrays)]
        self._render = loaded_job(_render, math.prod(shape), args, self.device)

    def render(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Mapping[str, wp.array3d[Any]]:
        """Take a frame in all envs, or those in `mask`. Flow leads back to the env's last one."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
        if self._history:
            self._history.advance(ctx, selection)
        run_masked(self._render, ctx, selection)
        return self.images

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """After a jump: the next frame has no flow."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
        if self._history:
            run_masked(self._history.forget, ctx, selection)


def _channels(output: Iterable[str] | str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([output] if isinstance(output, str) else output))
    for name in names or ["none"]:
        if name not in CHANNELS:
            raise ValueError(f"output: {unknown_name(name, CHANNELS, 'channel')}")
    return names


def _palette(scene: WarpScene, given: Mapping[str, Sequence[float]]) -> wp.array[wp.vec4]:
    colors = np.tile([0.7, 0.7, 0.75, 0.0], (MOST_GEOMS, 1))
    for geom in scene.geoms:
        colors[geom.index, :3] = _COLORS.get(type(geom), colors[geom.index, :3])
        colors[geom.index, 3] = 2 if getattr(geom, "_patterned", False) else isinstance(geom, Cones)
    for name, color in given.items():
        if np.shape(color) != (3,):
            raise ValueError(f"colors[{name!r}] must be three numbers; got {color!r:.60}")
        parts = [Knob(name=f"colors[{name!r}]", low=0, high=1).check(part) for part in color]
        colors[scene[name].index] = [*parts, 0.0]
    linear = np.where(colors < 0.04045, colors / 12.92, ((colors + 0.055) / 1.055) ** 2.4)
    return wp.array(linear, dtype=wp.vec4, device=scene.device)
