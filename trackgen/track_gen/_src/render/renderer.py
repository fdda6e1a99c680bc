"""Frames of a scene, from cameras that can be anywhere."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.execution.job import Job
from track_gen._src.core.fixed import Fixed
from track_gen._src.core.seeds.draws import Seed, draws_of
from track_gen._src.core.structs import filled
from track_gen._src.render import options, poses
from track_gen._src.render.buffers import Eyes, Sight, Surface
from track_gen._src.render.channels import write_depth, write_normals
from track_gen._src.render.classes import Classes
from track_gen._src.render.exposure import Exposure
from track_gen._src.render.film import Film, blank
from track_gen._src.render.flow import write_flow
from track_gen._src.render.history import PoseHistory
from track_gen._src.render.labels import stand_ins_of, write_labels
from track_gen._src.render.lens import Lens, ray_table
from track_gen._src.render.noise import Grain, SensorNoise
from track_gen._src.render.placing import Placing
from track_gen._src.render.projection import projection_of
from track_gen._src.render.sampling import plan_samples
from track_gen._src.render.shading.flat import FlatLook, palette, shade_flat, shade_flat_rows
from track_gen._src.render.shading.looks import look_draws
from track_gen._src.render.shading.shader import COAT_BYTES, Shader
from track_gen._src.render.shading.styling import Styling
from track_gen._src.render.things import LABELS, Instance, things_for, write_things
from track_gen._src.render.tracing.job import pixel_job, tracing_job
from track_gen._src.runtime.shared.arrays import Masks
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.utility import (
    call_context,
    check_positive,
    loaded_job,
    run_masked,
)
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.inputs import ArrayLike
from track_gen._src.scene.looks.look import Look, Ranges
from track_gen._src.scene.scene import WarpScene

CHANNELS = ("rgb", "depth", "segmentation", "normals", "flow")
"""The images that a `Renderer` or a `Camera` can take, besides the labels `"instances"` and
`"classes"`."""

_BYTES = {"rgb": 3, "depth": 4, "segmentation": 4, "normals": 12, "flow": 20}
_BYTES |= dict.fromkeys(LABELS, 4)
_SURFACE_BYTES, _FILM_BYTES, _BYTES_TO_FIND_A_RAY = 32, 16, 300
_TYPES = {"rgb": wp.vec3ub, "depth": float, "normals": wp.vec3, "flow": wp.vec2}


class Renderer(Fixed):
    """Pictures of `scene` through one lens, from cameras that `set_cameras` places.

    Until then each camera is at the origin, and looks along x. Row 0 is the top of a picture.

    Args:
        width: In pixels. By default the lens's, or else 64.
        height: In pixels. By default the lens's, or else 48.
        fov: Degrees from the left edge to the right, if there is no `lens`. By default 90.
        lens: A calibration. If you give another size, it is scaled to that.
        scene_indices: For each view, the scene that it sees. By default one view of each.
        overlay: A second scene of as many worlds, such as one of rigs. All of it is seen too.
        output: Any of :data:`CHANNELS`, `"instances"` and `"classes"`.
        samples: How many places in each pixel are averaged into its colour.
        motion_blur_samples: How many times within the shutter are averaged into a colour. A frame
            is traced as often as the least common multiple of this and `samples`.
        shutter_fraction: For how much of the time since the last frame the shutter was open. By
            default 0.5.
        fidelity: One of :data:`FIDELITIES`. "low" has flat colours, and takes no look.
        look: The light and the paint: a `Look`, or a dict of its knobs.
        randomize: Knobs of the look that each `reset` draws, as `{name: (low, high)}`. With
            `True`, they are `look.ranges()`.
        look_seed: Of those draws, if it is not `seed`. From a number, a world's views draw alike.
        noise: Of colours and of depth.
        seed: Of the noise: a number, or a `[num_views]` int32 `wp.array` that `reset` reads.
        semantic_segmentation: Label a pixel with its geom's position in `scene.geoms`. Otherwise
            that is in the top 8 bits of the label, and the element in the other 24.
        classes: The dictionary of the `"classes"` channel. By default it is the one in the scene's
            files, or else that of a course.
        max_depth: Anything further off is a miss.
        colors: sRGB from 0 to 1, by the name of a geom.
        tile: The side of the squares on planes.
        geoms: The geoms, or their names, that it sees. By default all.
    """

    _assignable = ("look", "randomize")

    def __init__(
        self,
        scene: WarpScene,
        width: int | None = None,
        height: int | None = None,
        *,
        fov: float | None = None,
        lens: Lens | Mapping[str, Any] | None = None,
        scene_indices: ArrayLike = None,
        overlay: WarpScene | None = None,
        output: Iterable[str] | str = "rgb",
        samples: int = 1,
        motion_blur_samples: int = 1,
        shutter_fraction: float | None = None,
        fidelity: str = "high",
        look: Look | Mapping[str, Any] | None = None,
        randomize: Ranges | bool | None = None,
        look_seed: Seed | None = None,
        noise: SensorNoise | Mapping[str, float] | None = None,
        seed: Seed = 0,
        semantic_segmentation: bool = False,
        classes: Classes | Mapping[Any, Any] | Sequence[str] | None = None,
        max_depth: float = 1e4,
        colors: Mapping[str, Sequence[float]] | None = None,
        tile: float = 1.0,
        geoms: Iterable[Geom | str] | Geom | str | None = None,
    ) -> None:
        indices = options.scene_indices(scene, scene_indices)
        refuse_capture(scene.device, "building a Renderer")
        self.scene, self.device, self.num_views = scene, scene.device, len(indices)
        self.overlay = options.overlay(overlay, scene)
        self.lens = options.lens(width, height, fov, lens)
        """The lens at the pictures' size, with its intrinsics."""
        self.width, self.height, self.fov = self.lens.width, self.lens.height, self.lens.fov
        self.max_depth = check_positive("max_depth", max_depth)
        self.output = options.channels(output, CHANNELS + LABELS)
        self.samples = options.count("samples", samples, 256, self.output)
        times = options.count("motion_blur_samples", motion_blur_samples, 64, self.output)
        self.motion_blur_samples = times
        self.shutter_fraction = options.shutter_fraction(shutter_fraction, times)
        self.noise = options.noise(noise, self.output)
        self._shape = self.num_views, self.height, self.width
        self.fidelity = fidelity
        self._check_memory()
        draws = look_draws(scene, indices, seed if look_seed is None else look_seed)
        self._styling = Styling(fidelity, look, randomize, "rgb" in self.output, draws)
        self._shader: Shader | None = None
        wanted = [*self.output, *(["flow_status"] if "flow" in self.output else [])]
        self.images: Mapping[str, wp.array3d[Any]] = {name: self._image(name) for name in wanted}
        """A live `[num_views, height, width]` array for each channel of `output`.

        `"rgb"` is sRGB bytes, `"depth"` is metres, and `"normals"` are unit vectors in the world
        frame. `"segmentation"`, `"instances"` and `"classes"` hold labels. `"flow"` is pixels to
        the right and down, and comes with `"flow_status"`, which holds a `FlowStatus`.
        Each is a DLPack producer.
        """
        rays, sees = ray_table(self.lens)
        self.eyes: Any = filled(
            Eyes,
            positions=wp.zeros(self.num_views, wp.vec3, self.device),
            orientations=wp.full(self.num_views, wp.quat_identity(), wp.quat, self.device),
            scenes=wp.array(indices, int, device=self.device),
            rays=wp.array(rays, wp.vec3, device=self.device),
            fisheye=int(self.lens.model == "fisheye"),
        )
        self._masks, self._placing = Masks(self.num_views, self.device), Placing(self.eyes)
        self._surfaces = wp.empty(self._shape, Surface, self.device)
        draws = draws_of(seed, self.num_views, self.device)
        self._grain = Grain(self.noise, draws, self.device) if self.noise._channels else None

        sight = options.sight(scene, overlay, geoms, self.max_depth)
        flat = filled(
            FlatLook,
            colors=palette(scene, overlay, colors or {}),
            tile=check_positive("tile", tile),
        )
        depth: Any = self.images.get("depth")  # as flow needs it: without noise
        if "depth" in self.noise._channels or (depth is None and "flow" in wanted):
            depth = self._image("depth")
        last_depth, remembers = depth if "flow" in wanted else None, "flow" in wanted or times > 1
        self.history = PoseHistory(scene, overlay, self.eyes, last_depth) if remembers else None
        self._exposure = None
        if moments := plan_samples(self.samples, times, self.shutter_fraction):
            sub_pixel = self.lens if self.samples > 1 else None
            self._exposure = Exposure(moments, sub_pixel, sight, self.eyes, self.history)
        layers = [(scene, sight.geoms), *([(overlay, sight.overlaid)] if overlay else [])]
        self._things = things_for(layers, classes, wanted)
        self.classes = self._things.classes if self._things else None
        """What the numbers of the `"classes"` channel mean, if there is one."""
        # Colours come from the exposure if there is one, and the rest from these passes.
        self._once: list[Job] = []
        if not self._exposure or self.output != ("rgb",):
            self._once += [tracing_job(sight, self.eyes, self._surfaces), *self._blanking(sees)]
        if "rgb" in wanted:
            self._add_colours(sight, sees, flat, colors or {})
        self._add_channels(sight, depth, bool(semantic_segmentation))

    @property
    def look(self) -> Look:
        """Live: assign another, or to one of its knobs. Nothing is compiled."""
        return self._styling.look

    @look.setter
    def look(self, look: Look | Mapping[str, Any] | None) -> None:
        self._styling.set_look(look)

    @property
    def randomize(self) -> Ranges:
        """The ranges that take the place of the look's values. Assign others at any time."""
        return self._styling.ranges

    @randomize.setter
    def randomize(self, ranges: Ranges | bool | None) -> None:
        self._styling.set_ranges(ranges)

    def set_cameras(
        self,
        positions: ArrayLike,
        orientations: ArrayLike,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
    ) -> None:
        """Copy `[num_views, 3]` positions and `[num_views, 4]` xyzw quaternions into the cameras.

        A camera looks along its own x, with z up. The arrays may be Warp's, NumPy's or any DLPack
        producer's. On the host, one row serves all views. Only device arrays can be captured.
        """
        ctx = self._context(stream, ctx, positions, orientations)
        self._placing(positions, orientations, ctx)

    def extrinsics(self) -> poses.Reals:
        """`[num_views, 4, 4]` on the host: OpenCV's `[R | t]`, from the world into each camera."""
        refuse_capture(self.device, "Renderer.extrinsics()")
        return poses.to_extrinsics(self.eyes.positions, self.eyes.orientations)

    def render(
        self, mask: Any = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Mapping[str, wp.array3d[Any]]:
        """Take a frame in all views, or those in `mask`, and return `images`."""
        ctx = self._context(stream, ctx, mask)
        mask = self._masks(mask, ctx)
        if self._things:
            self._things.check()
        if self.history:
            self.history.advance(ctx, mask)
        if self._exposure:
            self._exposure.advance(ctx)
        if self._shader:
            self._shader.prepare(ctx, mask)
        if self._exposure:
            self._exposure.draw(ctx, mask)
        for job in self._once:
            run_masked(job, ctx, mask)
        return self.images

    def reset(
        self, mask: Any = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Begin anew after a jump: the next frame has no flow or blur, new noise and a new look."""
        ctx = self._context(stream, ctx, mask)
        mask = self._masks(mask, ctx)
        if self.history:
            run_masked(self.history.forget, ctx, mask)
        if self._grain:
            run_masked(self._grain.restart, ctx, mask)
        if self._styling.table:
            run_masked(self._styling.table.restart, ctx, mask)

    def instance(self, value: int) -> Instance | None:
        """What a pixel of the `"instances"` channel shows. For `BACKGROUND` it is None."""
        if self._things is None or "instances" not in self.output:
            raise ValueError(f"instance() needs 'instances' in output; got {self.output}")
        return self._things.instance(value)

    def _live(self) -> dict[str, Any]:
        """What later frames depend on, besides `history`. Each has rows for each view or world."""
        owners = {"grain": self._grain, "look": self._styling.table}
        keys = {name: owner.keys for name, owner in owners.items() if owner}
        return keys | (self._exposure.live if self._exposure else {})

    def _context(self, stream: StreamLike, ctx: LaunchContext | None, *kept: Any) -> LaunchContext:
        ctx = call_context(self.device, stream, ctx)
        anchor(ctx.stream, self, *kept)
        return ctx

    def _check_memory(self) -> None:
        size = f"width and height, {self.width:,} x {self.height:,},"
        check_size(size, math.prod(self._shape))
        pixel = _SURFACE_BYTES + sum(_BYTES[name] for name in {"depth", *self.output})
        pixel += _FILM_BYTES * bool(
            self.samples * self.motion_blur_samples > 1 or self.noise._channels
        )
        pixel += COAT_BYTES * (self.fidelity != "low" and "rgb" in self.output)
        check_free(size, math.prod(self._shape) * pixel, self.device)
        check_free(size, self.width * self.height * _BYTES_TO_FIND_A_RAY, wp.get_device("cpu"))

    def _image(self, name: str) -> Any:
        return wp.zeros(self._shape, _TYPES.get(name, wp.uint32), self.device)

    def _pass(self, kernel: wp.Kernel, *arguments: Any) -> Job:
        return loaded_job(kernel, math.prod(self._shape), [None, *arguments], self.device)

    def _blanking(self, sees: Any) -> list[Job]:
        if sees.all():
            return []
        blind: Any = wp.array(np.argwhere(~sees), wp.vec2i, device=self.device)
        items = self.num_views * len(blind)
        return [loaded_job(blank, items, [None, blind, self._surfaces], self.device)]

    def _add_colours(self, sight: Sight, sees: Any, flat: FlatLook, colors: Any) -> None:
        count = math.lcm(self.samples, self.motion_blur_samples)
        film = Film(self.images["rgb"], count, sees, self._grain)
        eyes, jobs = self.eyes, self._once
        if self._exposure:
            sight, eyes, jobs = self._exposure.sight, self._exposure.eyes, self._exposure.passes
            jobs.append(tracing_job(sight, eyes, self._surfaces))
        met = sight, eyes, self._surfaces
        if table := self._styling.table:
            style = table, self.fidelity, colors, flat.tile, self.samples
            self._shader = Shader(self.scene, self.overlay, met, film.frame, *style)
        plainly = shade_flat, shade_flat_rows, self._surfaces, *met, flat, film.frame
        jobs.append(self._shader or pixel_job(*plainly))
        self._once += film.develop

    def _add_channels(self, sight: Sight, depth: Any, by_geom: bool) -> None:
        """`depth` is the image that has no noise, if anything needs one."""
        seen = self.eyes, self._surfaces
        if depth is not None:
            self._once.append(self._pass(write_depth, *seen, depth))
        if "normals" in self.output:
            self._once.append(self._pass(write_normals, *seen, self.images["normals"]))
        if "segmentation" in self.output:
            labels = int(by_geom), stand_ins_of(self.overlay), self.images["segmentation"]
            self._once.append(self._pass(write_labels, *seen, *labels))
        if self._things:
            labelled = (self.images.get(name) for name in LABELS)
            self._once.append(self._pass(write_things, *seen, *self._things.rows, *labelled))
        if self.history and "flow" in self.output:
            flow = self.history.past, self.images["flow"], self.images["flow_status"]
            self._once.append(self._pass(write_flow, sight, *seen, projection_of(self.lens), *flow))
        if self._grain:
            if depth is not None and "depth" in self.noise._channels:
                self._once.append(self._grain.on_depth(depth, self.images["depth"]))
            self._once.append(self._grain.tick)
