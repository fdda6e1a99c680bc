"""A camera that rides on a body."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.render.buffers import Eyes
from track_gen._src.render.renderer import Renderer
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.mount import Carrier, Mount, Mounted, pose_on
from track_gen._src.sim.sensors.ranges import Geoms


@wp.kernel(enable_backward=False)
def _carry(first: int, mask: wp.array[int], carrier: Carrier, eyes: Eyes) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        origin, turn = pose_on(carrier, e)
        eyes.positions[e] = origin
        eyes.orientations[e] = turn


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
        self.renderer = renderer = Renderer(
            scene,
            width,
            height,
            fov=fov,
            output=output,
            semantic_segmentation=semantic_segmentation,
            max_depth=max_depth,
            colors=colors,
            tile=tile,
            geoms=geoms,
        )
        """What draws its frames."""
        self.width, self.height, self.fov = renderer.width, renderer.height, renderer.fov
        self.max_depth, self.output = renderer.max_depth, renderer.output
        self.images: Mapping[str, wp.array3d[Any]] = renderer.images
        """A live `[num_envs, height, width]` array for each channel of `output`.

        `"rgb"` is sRGB bytes, `"depth"` is metres along the camera's axis, and `"normals"` are unit
        vectors in the world frame. `"segmentation"` holds labels. `"flow"` is pixels to the right
        and down, and comes with `"flow_status"`, which holds a `FlowStatus`.
        """
        self._history = renderer.history
        self._carry = loaded_job(
            _carry, self.num_envs, [None, self._carrier, renderer.eyes], self.device
        )

    def render(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> Mapping[str, wp.array3d[Any]]:
        """Take a frame in all envs, or those in `mask`. Flow leads back to the env's last one."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
        run_masked(self._carry, ctx, selection)
        self.renderer.render(selection, ctx=ctx)
        return self.images

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """After a jump: the next frame has no flow."""
        ctx = self._context(stream, ctx, mask)
        self.renderer.reset(mask, ctx=ctx)
