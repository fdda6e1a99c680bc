"""Frames of a scene, from cameras that can be anywhere."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Eyes, Sight, Surface
from track_gen._src.render.channels import write_depth, write_normals
from track_gen._src.render.flow import PoseHistory, write_flow
from track_gen._src.render.labels import write_labels
from track_gen._src.render.lens import Projection, pinhole_rays
from track_gen._src.render.shading.flat import FlatLook, palette, shade_flat
from track_gen._src.render.tracing.plain import trace
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene

CHANNELS = ("rgb", "depth", "segmentation", "normals", "flow")
"""The images that a `Camera` can take."""

_BYTES = {"rgb": 3, "depth": 4, "segmentation": 4, "normals": 12, "flow": 20}
_SURFACE_BYTES = 32
_TYPES = {"rgb": wp.vec3ub, "depth": float, "normals": wp.vec3, "flow": wp.vec2}


class Renderer:
    """One view of each world of `scene`, from the poses in `eyes`. `Camera` tells the options."""

    def __init__(
        self,
        scene: WarpScene,
        width: int = 64,
        height: int = 48,
        *,
        fov: float = 90.0,
        output: Iterable[str] | str = "rgb",
        semantic_segmentation: bool = False,
        max_depth: float = 1e4,
        colors: Mapping[str, Sequence[float]] | None = None,
        tile: float = 1.0,
        geoms: Iterable[Geom | str] | Geom | str | None = None,
    ) -> None:
        self.scene, self.device, self.num_views = scene, scene.device, scene.num_scenes
        self.width, self.height = check_count("width", width), check_count("height", height)
        above_zero: dict[str, Any] = {"low": 0, "low_excluded": True}
        self.fov = Knob(name="fov", high=180, high_excluded=True, **above_zero).check(fov)
        self.max_depth = Knob(name="max_depth", **above_zero).check(max_depth)
        self.output = _channels(output)
        shape = self.num_views, self.height, self.width
        size = f"width and height, {self.width:,} x {self.height:,},"
        check_size(size, math.prod(shape))
        pixel = _SURFACE_BYTES + sum(_BYTES[name] for name in {"depth", *self.output})
        check_free(size, math.prod(shape) * pixel, self.device)
        wanted = [*self.output, *(["flow_status"] if "flow" in self.output else [])]
        kept = [*wanted, *(["depth"] if "flow" in wanted else [])]
        arrays = {name: wp.zeros(shape, _TYPES.get(name, wp.uint32), self.device) for name in kept}
        self.images: Mapping[str, wp.array3d[Any]] = {name: arrays[name] for name in wanted}
        focal = 0.5 * self.width / math.tan(math.radians(self.fov) / 2)
        self.eyes: Any = filled(
            Eyes,
            positions=wp.zeros(self.num_views, wp.vec3, self.device),
            orientations=wp.zeros(self.num_views, wp.quat, self.device),
            scenes=wp.array(np.arange(self.num_views), int, device=self.device),
            rays=wp.array(
                pinhole_rays(self.width, self.height, focal), wp.vec3, device=self.device
            ),
        )
        sight = filled(Sight, scene=scene.data, geoms=scene.select(geoms), limit=self.max_depth)
        look = filled(
            FlatLook,
            colors=palette(scene, colors or {}),
            tile=Knob(name="tile", **above_zero).check(tile),
        )
        seen = [self.eyes, wp.empty(shape, Surface, self.device)]
        passes: list[tuple[wp.Kernel, list[Any]]] = [(trace, [sight, *seen])]
        if "rgb" in arrays:
            passes.append((shade_flat, [sight, *seen, look, arrays["rgb"]]))
        if "depth" in arrays:
            passes.append((write_depth, [*seen, arrays["depth"]]))
        if "normals" in arrays:
            passes.append((write_normals, [*seen, arrays["normals"]]))
        if "segmentation" in arrays:
            semantic = int(bool(semantic_segmentation))
            passes.append((write_labels, [*seen, semantic, arrays["segmentation"]]))
        self.history: PoseHistory | None = None
        if "flow" in arrays:
            self.history = PoseHistory(scene, self.eyes, arrays["depth"])
            lens = filled(Projection, width=self.width, height=self.height, focal=focal)
            flow = [lens, self.history.past, arrays["flow"], arrays["flow_status"]]
            passes.append((write_flow, [sight, *seen, *flow]))
        self._passes = [
            loaded_job(kernel, math.prod(shape), [None, *args], self.device)
            for kernel, args in passes
        ]

    def draw(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Take a frame in the views of `mask`."""
        if self.history:
            self.history.advance(ctx, mask)
        for job in self._passes:
            run_masked(job, ctx, mask)

    def forget(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """After a jump: the next frame has no flow."""
        if self.history:
            run_masked(self.history.forget, ctx, mask)


def _channels(output: Iterable[str] | str) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([output] if isinstance(output, str) else output))
    for name in names or ["none"]:
        if name not in CHANNELS:
            raise ValueError(f"output: {unknown_name(name, CHANNELS, 'channel')}")
    return names
