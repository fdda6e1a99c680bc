"""Optical flow: where the surface under each pixel was in the frame before."""

import enum

import warp as wp

from track_gen._src.render.buffers import (
    OVERLAY,
    Eyes,
    Sight,
    Surface,
    depth_per_metre,
    direction_at,
    pixel_of,
)
from track_gen._src.render.history import LATER_FRAME, FramePoses, slot_of
from track_gen._src.render.projection import Projection, depth_of, project
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import world_of

VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED = range(5)


class FlowStatus(enum.IntEnum):
    """What a pixel's flow is worth. It is zero for a `MISS`, and for a point `BEHIND` the lens."""

    VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED = VALID, MISS, BEHIND, OUT_OF_FRAME, OCCLUDED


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
    if past.known[e] < LATER_FRAME:
        return wp.vec2(), VALID
    point, normal, place = wp.vec3(at), wp.vec3(hit.normal), past.places[hit.geom]
    if place[0] > 0:
        slot = slot_of(place, world, hit.element)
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
    if hit.geom >= OVERLAY:
        world = world_of(sight.overlay, eyes.scenes[view])
    point = eyes.positions[view] + direction_at(eyes, view, row, column) * hit.distance
    flow, status = _flow_at(past, lens, eyes, view, world, column, row, hit, point)
    flows[view, row, column] = flow
    statuses[view, row, column] = wp.uint32(status)
