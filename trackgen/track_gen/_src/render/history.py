"""Where the cameras, and all things that can move, were at the last frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import OVERLAY, Eyes
from track_gen._src.render.rigs.geom import LinkedGeom
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.scene.agents import AgentBodies, agents_in
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import GeomData, SceneData
from track_gen._src.scene.solids.furniture import Frames

UNSEEN, FIRST_FRAME, LATER_FRAME = range(3)


@wp.struct
class Pose:
    rotation: wp.mat33
    """All zeros for what was not there."""
    position: wp.vec3


@wp.struct
class FramePoses:
    """Poses at this frame and at the one before: first the cameras', then what can move."""

    now: wp.array[Pose]
    before: wp.array[Pose]
    places: wp.array[wp.vec2i]
    """By a geom's id: its first slot, or 0 if it cannot move, and how many each world has."""
    known: wp.array[int]
    """For each view, how many frames there have been since the reset, up to 2."""
    depth: wp.array3d[float]


@wp.func
def slot_of(place: wp.vec2i, world: int, element: int) -> int:
    if place[1] == 0:  # elements are numbered across the worlds
        return place[0] + element
    return place[0] + world * place[1] + element % place[1]


@wp.func
def _pose_of(rotation: wp.mat33, position: wp.vec3) -> Pose:
    pose = Pose()
    pose.rotation = rotation
    pose.position = position
    return pose


@wp.func
def _remember_geom(past: FramePoses, place: wp.vec2i, geom: GeomData, world: int) -> None:
    row = wp.min(world, geom.count.shape[0] - 1)
    start, end = world * place[1], (world + 1) * place[1]
    if place[1] == 0:
        start, end = int(geom.first[row]), int(geom.bodies.shape[0])
        if row + 1 < geom.first.shape[0]:
            end = int(geom.first[row + 1])
    # Absent elements too, so that one which comes back does not seem to have travelled.
    for slot in range(place[0] + start, place[0] + end):
        past.before[slot] = past.now[slot]
        past.now[slot] = Pose()
    for leaf in range(geom.count[row]):
        body = geom.bodies[geom.first[row] + leaf]
        past.now[slot_of(place, world, body.element)] = _pose_of(body.rotation, body.position)


@wp.kernel(enable_backward=False)
def _remember(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    first_id: int,
    offsets: wp.array[int],
    views: wp.array[int],
    eyes: Eyes,
    past: FramePoses,
    stages: wp.array[int],
) -> None:
    world, stage = first + wp.tid(), int(UNSEEN)
    for k in range(offsets[world], offsets[world + 1]):
        view = int(views[k])
        if selected(mask, view):
            if first_id == 0:  # the overlay comes second, and has the same views
                past.known[view] = wp.min(past.known[view] + 1, LATER_FRAME)
                turn = wp.quat_to_matrix(eyes.orientations[view])
                past.before[view] = past.now[view]
                past.now[view] = _pose_of(turn, eyes.positions[view])
            stage = wp.max(stage, past.known[view])
    stages[world] = stage
    for g in range(wp.where(stage == UNSEEN, 0, scene.count[0])):
        place = past.places[first_id + g]
        if place[0] > 0:
            _remember_geom(past, place, scene.geoms[g], world)


@wp.kernel(enable_backward=False)
def _forget(first: int, mask: wp.array[int], known: wp.array[int]) -> None:
    view = first + wp.tid()
    if selected(mask, view):
        known[view] = 0


@dataclass(frozen=True)
class Layer:
    """The scene or the overlay."""

    scene: WarpScene
    first_id: int
    movers: list[Geom]
    stages: wp.array[int]
    """For each world, what the present frame is to it."""


def _layer(scene: WarpScene, first_id: int) -> Layer:
    kinds = PosedGeom | Frames | AgentBodies | LinkedGeom
    movers: list[Geom] = [geom for geom in scene.geoms if isinstance(geom, kinds)]
    stages = wp.zeros(scene.num_scenes // agents_in(scene), int, scene.device)
    return Layer(scene, first_id, movers, stages)


def _slots_for_each_world(geom: Geom, worlds: int) -> int:
    """0 if the worlds share them out."""
    if isinstance(geom, LinkedGeom):
        return int(geom._rigs.most * geom._links)
    slots = len(geom._data.bodies)
    if isinstance(geom, PosedGeom):
        return slots if len(geom._data.count) < worlds else 0
    return slots // worlds


class PoseHistory:
    """Keeps a renderer's `FramePoses`, for the geoms that its scene and overlay have now."""

    def __init__(
        self,
        scene: WarpScene,
        overlay: WarpScene | None,
        eyes: Eyes,
        depth: wp.array3d[float] | None,
    ) -> None:
        indices, device = eyes.scenes.numpy(), scene.device
        self.layers = [_layer(scene, 0), *([_layer(overlay, OVERLAY)] if overlay else [])]
        places, size, ends = np.zeros((2 * OVERLAY, 2), np.int64), len(indices), {}
        for layer in self.layers:
            for geom in layer.movers:
                each, known_as = _slots_for_each_world(geom, len(layer.stages)), geom.index
                places[layer.first_id + known_as] = size, each
                size += each * len(layer.stages) or len(geom._data.bodies)
                ends[layer.first_id + known_as] = size
        check_size("the poses of the last frame", size)
        self._depth: Any = depth
        self.past: Any = filled(
            FramePoses,
            now=wp.zeros(size, Pose, device),
            before=wp.zeros(size, Pose, device),
            places=wp.array(places.astype(np.int32), dtype=wp.vec2i, device=device),
            known=wp.zeros(len(indices), int, device),
            depth=None if depth is None else wp.clone(depth),
        )
        self.by_env, self.across_envs = {"camera": self.past.now[: len(indices)]}, {}
        """The parts of the last poses that have as many for each env, and by geom the others."""
        for index, end in ends.items():
            start, stride = places[index].tolist()
            if stride:
                self.by_env[f"geom{index}"] = self.past.now[start:end]
            else:
                self.across_envs[index] = self.past.now[start:end]
        self._remember = []
        for layer in self.layers:
            count, worlds = len(layer.stages), indices // agents_in(layer.scene)
            views = np.argsort(worlds, kind="stable")
            offsets = np.searchsorted(worlds[views], np.arange(count + 1))
            by_world: Any = [wp.array(each, int, device=device) for each in (offsets, views)]
            args = [
                None,
                layer.scene.data,
                layer.first_id,
                *by_world,
                eyes,
                self.past,
                layer.stages,
            ]
            self._remember.append(loaded_job(_remember, count, args, device))
        self.forget = loaded_job(_forget, len(indices), [None, self.past.known], device)

    def advance(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Before each frame."""
        if self._depth is not None:
            ctx.copy(self.past.depth, self._depth)
        for job in self._remember:
            run_masked(job, ctx, mask)
