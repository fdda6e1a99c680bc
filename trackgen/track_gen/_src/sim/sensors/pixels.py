"""Images as a convolutional network takes them: bytes, with channels and past frames first."""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import warp as wp

from track_gen._src.core.checks import check_count, check_room
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.sim.sensors.camera import Camera

PLANES = {"rgb": 3, "depth": 1, "segmentation": 1, "classes": 1, "normals": 3, "flow": 2}
_HALF_FLOW = 4.0  # pixels


@wp.struct
class _Frame:
    """Only the channel that is stacked is not empty."""

    rgb: wp.array3d[wp.vec3ub]
    depth: wp.array3d[float]
    labels: wp.array3d[wp.uint32]
    normals: wp.array3d[wp.vec3]
    flow: wp.array3d[wp.vec2]
    depth_scale: float
    label_shift: wp.uint32


@wp.func
def _byte(share: float) -> wp.uint8:
    return wp.uint8(255.0 * wp.clamp(share, 0.0, 1.0) + 0.5)


@wp.func
def _encoded(frame: _Frame, view: int, y: int, x: int, plane: int) -> wp.uint8:
    if frame.rgb.shape[0] > 0:
        color = frame.rgb[view, y, x]
        return color[plane]
    if frame.depth.shape[0] > 0:
        return _byte(frame.depth_scale / (frame.depth_scale + frame.depth[view, y, x]))
    if frame.normals.shape[0] > 0:
        normal = frame.normals[view, y, x]
        return _byte(0.5 + 0.5 * normal[plane])
    if frame.flow.shape[0] > 0:
        flow = frame.flow[view, y, x]
        return _byte(0.5 + 0.5 * flow[plane] / (wp.abs(flow[plane]) + _HALF_FLOW))
    label = frame.labels[view, y, x]
    if int(label) == -1:  # the background
        return wp.uint8(0)
    return wp.uint8(wp.min(int(label >> frame.label_shift) + 1, 255))


@wp.kernel(enable_backward=False)
def _push(
    first: int,
    mask: wp.array[int],
    refill: int,
    rows: wp.array[int],
    frame: _Frame,
    start: int,
    planes: int,
    frames: int,
    stack: wp.array4d[wp.uint8],
) -> None:
    pixel, height, width = first + wp.tid(), stack.shape[2], stack.shape[3]
    line, x = pixel // width, pixel % width
    view, y = line // height, line % height
    if not selected(mask, rows[view]):
        return
    for plane in range(planes):
        newest, at = _encoded(frame, view, y, x, plane), int(start + plane)
        for _older in range(frames - 1):
            stack[view, at, y, x] = wp.where(refill != 0, newest, stack[view, at + planes, y, x])
            at += planes
        stack[view, at, y, x] = newest


class Feed(NamedTuple):
    """One of an environment's images, and the camera that takes it."""

    camera: Camera
    channel: str
    on_board: bool
    """A scenario's own picture is no sequence, so it has no history."""

    @property
    def image(self) -> wp.array3d[Any]:
        return self.camera.images[self.channel]


class Pixels:
    """Images that have one size, and are on the same agents, share a stack.

    Args:
        history: How many frames of each image there are, from the oldest to the newest.
        depth_scale: The metres at which a depth's byte is 128. It is 255 at the lens.
    """

    def __init__(
        self, feeds: Mapping[str, Feed], *, history: int = 1, depth_scale: float = 2.0
    ) -> None:
        history = check_count("pixels: history", history)
        depth_scale = check_positive("pixels: depth_scale", depth_scale)
        self.stacks: dict[str, wp.array4d[wp.uint8]] = {}
        self.cameras: dict[str, Camera] = {}
        """One of each stack's, which says whose its rows are."""
        self.layout: dict[str, Mapping[str, slice]] = {}
        self._jobs: list[tuple[Job, bool]] = []
        for name, group in _grouped(feeds).items():
            frames = {n: history if feed.on_board else 1 for n, feed in group.items()}
            layout, end = {}, 0
            for image, feed in group.items():
                layout[image] = slice(end, end := end + frames[image] * PLANES[feed.channel])
            self.cameras[name] = camera = feed.camera
            views, *size = feed.image.shape
            count = math.prod((views, end, *size))
            check_room(f"pixels: history={history:,}", count, count, camera.device)
            self.stacks[name] = stack = wp.zeros((views, end, *size), wp.uint8, camera.device)
            self.layout[name] = MappingProxyType(layout)
            for image, feed in group.items():
                member = "labels" if feed.image.dtype == wp.uint32 else feed.channel
                is_packed = feed.channel == "segmentation" and not feed.camera.semantic_segmentation
                shift, source = 24 * is_packed, dict[str, Any]({member: feed.image})
                frame = filled(_Frame, depth_scale=depth_scale, label_shift=shift, **source)
                place = layout[image].start, PLANES[feed.channel], frames[image]
                args = [None, 0, camera._rows, frame, *place, stack]
                job = loaded_job(_push, feed.image.size, args, camera.device)
                self._jobs.append((job, feed.on_board))

    def after_step(
        self, ctx: LaunchContext, mask: wp.array[int] | None, due: wp.array[int] | None
    ) -> None:
        """`due` has the rows in which the cameras on board have taken a frame."""
        for job, on_board in self._jobs:
            job.set_arg(1, 0)
            run_masked(job, ctx, due if on_board else mask)

    def after_reset(self, ctx: LaunchContext, mask: wp.array[int]) -> None:
        """An episode's first frame stands in for those before it."""
        for job, _ in self._jobs:
            job.set_arg(1, 1)
            run_masked(job, ctx, mask)


def _grouped(feeds: Mapping[str, Feed]) -> dict[str, dict[str, Feed]]:
    groups: dict[object, dict[str, Feed]] = {}
    for name, feed in feeds.items():
        groups.setdefault((feed.image.shape, feed.camera.agents), {})[name] = feed
    return {
        f"{next(iter(group.values())).camera.name}_pixels" if k else "pixels": group
        for k, group in enumerate(groups.values())
    }
