"""The passes that turn surfaces into light, for each tier."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import OVERLAY, Eyes, Sight, Surface
from track_gen._src.render.film import Frame
from track_gen._src.render.shading.coats import Coat
from track_gen._src.render.shading.daylight import light_coats
from track_gen._src.render.shading.lamps import shine
from track_gen._src.render.shading.looks import LookTable
from track_gen._src.render.shading.models import Appearances, paint_models, surround
from track_gen._src.render.shading.shadow_tiles import shadow_tiles
from track_gen._src.render.shading.shadows import OCCLUSION_RAYS, find_shadows
from track_gen._src.render.shading.skins import paint, wardrobe_of
from track_gen._src.render.tracing.job import pixel_job
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.looks.charts import Charts
from track_gen._src.scene.models.appearance import appearances_of
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import MESH

COAT_BYTES = 44
_BLUR = 0.8  # of a pixel, because interpolation blurs a little more


class Shader(Job):
    """For the tiers above "low". As a job, it takes a mask of views and shades one sample.

    Call `prepare` once before each frame.
    """

    def __init__(
        self,
        scene: WarpScene,
        overlay: WarpScene | None,
        seen: tuple[Sight, Eyes, wp.array3d[Surface]],
        frame: Frame,
        table: LookTable,
        fidelity: str,
        colors: Mapping[str, Sequence[float]],
        tile: float,
        samples: int,
    ) -> None:
        self._scene, self._overlay = scene, overlay
        self._layers = [scene, overlay] if overlay else [scene]
        self._seen, self._frame, self._table = seen, frame, table
        self._colors, self._tile, self._blur = dict(colors), tile, _BLUR / math.sqrt(samples)
        self._fidelity, self._device, self._mask = fidelity, scene.device, None
        self._coats = wp.empty(seen[2].shape, Coat, self._device)
        self._plan()

    def prepare(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        if self._counts != [len(layer._table.owners) for layer in self._layers]:
            refuse_capture(self._device, "the first frame after a geom is added")
            self._retired = vars(self).copy()  # a captured graph may still use its arrays
            self._plan()
            wp.synchronize_device(self._device)
        for job in self._each_frame:
            run_masked(job, ctx, mask)

    def set_arg(self, index: int, value: Any) -> None:
        self._mask = value

    def __call__(self, ctx: LaunchContext) -> None:
        for job in self._each_sample:
            run_masked(job, ctx, self._mask)

    def _plan(self) -> None:
        """Only the passes that the tier and the geoms need, so that no other is compiled."""
        (sight, eyes, _), scene = self._seen, self._scene
        looks, fidelity = self._table.data, self._fidelity
        self._counts = [len(layer.geoms) for layer in self._layers]
        visible = {
            first + geom.index: geom
            for first, layer, selection in zip(
                (0, OVERLAY), self._layers, (sight.geoms, sight.overlaid), strict=False
            )
            for geom in layer.geoms
            if selection >> geom.index & 1
        }
        charts = Charts(
            [g for k, g in visible.items() if k < OVERLAY], eyes.scenes, scene.data.agents
        )
        wardrobe = wardrobe_of(scene, self._overlay, charts, self._colors, self._tile, self._blur)
        self._each_frame = [self._table.draw, *charts.jobs]
        self._each_sample = [self._pass(paint, *self._seen, looks, wardrobe, self._coats)]
        self._add_models({k: g for k, g in visible.items() if g._kind == MESH}, wardrobe.wear)
        if fidelity != "medium":
            rays = OCCLUSION_RAYS if fidelity == "veryhigh" else 0
            args = *self._seen, looks, rays, self._coats
            self._each_sample.append(pixel_job(find_shadows, shadow_tiles, self._coats, *args))
        self._each_sample.append(
            self._pass(light_coats, *self._seen[1:], looks, self._coats, self._frame)
        )

    def _add_models(self, meshes: Mapping[int, Geom], wear: Any) -> None:
        if not meshes:
            return
        (sight, eyes, _), looks = self._seen, self._table.data
        rows = [appearances_of(layer) for layer in self._layers]
        both = filled(Appearances, scene=rows[0], overlay=rows[-1])
        args = [None, sight, eyes, looks, rows[0]]
        self._each_frame.append(loaded_job(surround, len(eyes.scenes), args, self._device))
        common = *self._seen, looks, both
        self._each_sample.append(self._pass(paint_models, *common, wear, self._blur, self._coats))
        lamps = [own.numpy()["lamps"]["shape"][:, 0] for own in rows]
        lit = [k for k in meshes if lamps[k // OVERLAY][k % OVERLAY]]
        if lit and self._fidelity != "medium":
            ids: Any = wp.array(lit, int, device=self._device)
            shadowed = int(self._fidelity == "veryhigh")
            self._each_sample.append(self._pass(shine, *common, ids, shadowed, self._coats))

    def _pass(self, kernel: wp.Kernel, *arguments: Any) -> Job:
        return loaded_job(kernel, self._coats.size, [None, *arguments], self._device)
