"""Optical flow: where the surface under each pixel was in the frame before."""

import enum
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import (
    Eyes,
    Sight,
    Surface,
    depth_per_metre,
    direction_at,
    pixel_of,
)
from track_gen._src.render.projection import Projection, depth_of, project
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import AgentBodies, agents_in
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import MOST_GEOMS, SceneData, world_of
from track_gen._src.scene.solids.furniture import Frames

VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED = range(5)


class FlowStatus(enum.IntEnum):
    """What a pixel's flow is worth. It is zero for a `MISS`, and for a point `BEHIND` the lens."""

    VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED = VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED


@wp.struct
class _Pose:
    rotation: wp.mat33
    position: wp.vec3


@wp.struct
class FramePoses:
    """Poses at this frame and at the one before: first the cameras', then what can move.

    Element `i` of geom `g` in world `w` is at ``places[g][0] + w * places[g][1] + i``.
    """

    now: wp.array[_Pose]
    before: wp.array[_Pose]
    places: wp.array[wp.vec2i]
    known: wp.array[int]
    """How many frames there have been since the reset, up to 2."""
    depth: wp.array3d[float]


@wp.func
def _push(past: FramePoses, slot: int, rotation: wp.mat33, position: wp.vec3) -> None:
    pose = _Pose()
    pose.rotation = rotation
    pose.position = position
    past.before[slot] = past.now[slot]
    past.now[slot] = pose


@wp.kernel(enable_backward=False)
def _remember(
    first: int, mask: wp.array[int], scene: SceneData, eyes: Eyes, past: FramePoses
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    past.known[e] = wp.min(past.known[e] + 1, 2)
    _push(past, e, wp.quat_to_matrix(eyes.orientations[e]), eyes.positions[e])
    world = world_of(scene, e)
    for other in range(world * wp.max(scene.agents, 1), e):
        if selected(mask, other):  # that one remembers their world
            return
    for g in range(scene.count[0]):
        if past.places[g][0] > 0:
            geom = scene.geoms[g]
            row = wp.min(world, geom.count.shape[0] - 1)
            for leaf in range(geom.count[row]):
                body = geom.bodies[geom.first[row] + leaf]
                slot = past.places[g][0] + world * past.places[g][1] + body.element
                _push(past, slot, body.rotation, body.position)


@wp.kernel(enable_backward=False)
def _forget(first: int, mask: wp.array[int], known: wp.array[int]) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        known[e] = 0


@wp.func
def _was_hidden(
    past: FramePoses, lens: Projection, eyes: Eyes, e: int, at: wp.vec2, x: wp.vec3, normal: wp.vec3
) -> bool:
    """Whether all four pixels round `at` saw something nearer than `x`, and off its surface."""
    for k in range(4):
        column = wp.clamp(int(wp.floor(at.x)) + k % 2, 0, lens.width - 1)
        row = wp.clamp(int(wp.floor(at.y)) + k // 2, 0, lens.height - 1)
        depth = past.depth[e, row, column]
        if depth >= 0.99 * depth_of(lens, x):
            return False
        seen = eyes.rays[row, column] * (depth / depth_per_metre(eyes, row, column))
        if wp.abs(wp.dot(seen - x, normal)) <= 0.002 * depth_of(lens, x):
            return False
    return True


@wp.func
def _flow_at(
    past: FramePoses,
    lens: Projection,
    eyes: Eyes,
    e: int,
    world: int,
    column: int,
    row: int,
    hit: Surface,
    at: wp.vec3,
) -> tuple[wp.vec2, int]:
    if hit.geom < 0:
        return wp.vec2(), MISS
    if past.known[e] < 2:
        return wp.vec2(), VALID
    point, normal, place = wp.vec3(at), wp.vec3(hit.normal), past.places[hit.geom]
    if place[0] > 0:
        slot = place[0] + world * place[1] + hit.element
        now, before = past.now[slot], past.before[slot]
        if wp.length_sq(before.rotation[0]) > 0.0:  # else it has only just appeared
            point = before.position + before.rotation @ ((point - now.position) @ now.rotation)
            normal = before.rotation @ (normal @ now.rotation)
    camera = past.before[e]
    x = (point - camera.position) @ camera.rotation
    pixel, is_drawn = project(lens, x)
    if not is_drawn:
        return wp.vec2(), BEHIND
    flow = pixel - wp.vec2(float(column), float(row))
    if (
        wp.min(pixel) < -0.5
        or pixel.x + 0.5 > float(lens.width)
        or pixel.y + 0.5 > float(lens.height)
    ):
        return flow, OUT_OF_FRAME
    hidden = _was_hidden(past, lens, eyes, e, pixel, x, normal @ camera.rotation)
    return flow, wp.where(hidden, OCCLUDED, VALID)


@wp.kernel(enable_backward=False)
def write_flow(
    first: int,
    mask: wp.array[int],
    sight: Sight,
    eyes: Eyes,
    surfaces: wp.array3d[Surface],
    lens: Projection,
    past: FramePoses,
    flows: wp.array3d[wp.vec2],
    statuses: wp.array3d[wp.uint32],
) -> None:
    view, row, column = pixel_of(eyes, first + wp.tid())
    if not selected(mask, view):
        return
    hit, world = surfaces[view, row, column], world_of(sight.scene, eyes.scenes[view])
    point = eyes.positions[view] + direction_at(eyes, view, row, column) * hit.distance
    flow, status = _flow_at(past, lens, eyes, view, world, column, row, hit, point)
    flows[view, row, column] = flow
    statuses[view, row, column] = wp.uint32(status)


class PoseHistory:
    """Keeps a camera's :class:`FramePoses`, for the geoms that its scene has now."""

    def __init__(self, scene: WarpScene, eyes: Eyes, depth: wp.array3d[float] | None) -> None:
        count, device = scene.num_scenes, scene.device
        if not np.array_equal(eyes.scenes.numpy(), np.arange(count)):
            raise ValueError("flow and blur need one view of each scene: leave out scene_indices")
        places, size = np.zeros((MOST_GEOMS, 2), np.int64), count
        ends, worlds = {}, count // agents_in(scene)
        for geom in scene.geoms:
            if isinstance(geom, PosedGeom | Frames | AgentBodies):
                slots, shared = len(geom._data.bodies), len(geom._data.count) < worlds
                stride = slots * shared if isinstance(geom, PosedGeom) else slots // worlds
                places[geom.index] = size, stride
                size += slots * worlds if shared else slots
                ends[geom.index] = size
        check_size("optical flow's poses", size)
        self._depth: Any = depth
        self.past: Any = filled(
            FramePoses,
            now=wp.zeros(size, _Pose, device),
            before=wp.zeros(size, _Pose, device),
            places=wp.array(places.astype(np.int32), dtype=wp.vec2i, device=device),
            known=wp.zeros(count, int, device),
            depth=None if depth is None else wp.clone(depth),
        )
        self.by_env, self.across_envs = {"camera": self.past.now[:count]}, {}
        """The parts of the last poses that have as many for each env, and by geom the others."""
        for index, end in ends.items():
            start, stride = places[index].tolist()
            if stride:
                self.by_env[f"geom{index}"] = self.past.now[start:end]
            else:
                self.across_envs[index] = self.past.now[start:end]
        self._remember = loaded_job(_remember, count, [None, scene.data, eyes, self.past], device)
        self.forget = loaded_job(_forget, count, [None, self.past.known], device)

    def advance(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Before each frame."""
        if self._depth is not None:
            ctx.copy(self.past.depth, self._depth)
        run_masked(self._remember, ctx, mask)
