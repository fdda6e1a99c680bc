"""Poses in the free space of any scene."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike

from track_gen._src.core.checks import check_count, check_flag
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.seeds.draws import CLEARANCE_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.core.structs import filled
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, allocate, on_device
from track_gen._src.runtime.shared.rows import nowhere, selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import (
    FAR,
    GROUND,
    MESH,
    PLANE,
    Bounds,
    Hit,
    SceneData,
    no_hit,
    world_of,
)
from track_gen._src.scene.search.questions import cast_ray, next_surface
from track_gen._src.scene.search.tree import bounds_of
from track_gen._src.sim.body import Batched, Mask, turned_by
from track_gen._src.sim.sensors.ranges import Geoms

_LOOKS, _MOST_TRIES = 12, 100_000


@dataclass(eq=False)
class FreePoses(SpawnPoses):
    """``[num_envs]`` level poses. Where none was found, the position is NaN."""

    found: wp.array[int] = per_env(wp.int32)
    """`[num_envs]`: 1 where there is a pose."""


@wp.struct
class FreeSpace:
    """What counts as a free place, and the box in which each scene's are sought."""

    given: wp.array[Bounds]
    """Empty for the box round the geoms in `around`."""
    around: int
    geoms: int
    clearance: float
    two_sided: int
    tries: int


@wp.func
def box_of(scene: SceneData, space: FreeSpace, e: int) -> Bounds:
    if space.given.shape[0] > 0:
        return space.given[wp.min(e, space.given.shape[0] - 1)]
    low, high = wp.vec3(FAR), wp.vec3(-FAR)
    for g in range(scene.count[0]):
        geom = scene.geoms[g]
        row = wp.min(world_of(scene, e), geom.count.shape[0] - 1)
        endless = geom.kind == PLANE or geom.kind == GROUND
        if (space.around >> g) & 1 == 1 and not endless and geom.count[row] > 0:
            root = geom.tree[2 * geom.first[row]]
            low, high = wp.min(low, root.low), wp.max(high, root.high)
    return bounds_of(low, high)


@wp.func
def _is_from_behind(scene: SceneData, e: int, hit: Hit, origin: wp.vec3, way: wp.vec3) -> bool:
    """A cast turns a shell's normal towards the ray, so the face is looked up again."""
    geom = scene.geoms[int(hit.geom)]
    row = wp.min(world_of(scene, e), geom.count.shape[0] - 1)
    for leaf in range(wp.where(geom.kind == MESH, geom.count[row], 0)):
        body = geom.bodies[geom.first[row] + leaf]
        if body.element == hit.element:
            start, own_way = (origin - body.position) @ body.rotation, way @ body.rotation
            asset = geom.assets[int(hit.element)]
            ray = wp.mesh_query_ray(asset.mesh, start / body.size.x, own_way, FAR)
            return bool(wp.dot(ray.normal, own_way) > 0.0)
    return False


@wp.func
def _is_enclosed(scene: SceneData, e: int, point: wp.vec3, geoms: int) -> bool:
    """Whether it sees the backs of faces at least as often as their fronts."""
    backs, fronts, k = int(0), int(0), int(0)
    while k < _LOOKS:  # a for loop would be unrolled
        up, turn = 1.0 - float(2 * k + 1) / float(_LOOKS), 2.39996 * float(k)
        level = wp.sqrt(1.0 - up * up)
        way = wp.vec3(level * wp.cos(turn), level * wp.sin(turn), up)
        hit = cast_ray(scene, e, point, way, FAR, geoms)
        if hit.geom >= 0:
            if _is_from_behind(scene, e, hit, point, way):
                backs += 1
            else:
                fronts += 1
        k += 1
    return backs > 0 and backs >= fronts


@wp.func
def point_in(box: Bounds, state: wp.uint32) -> tuple[wp.vec3, wp.uint32]:
    """And the random state after it."""
    rng, share = wp.uint32(state), wp.vec3()
    for k in range(3):
        share[k] = wp.randf(rng)
    return box.low + wp.cw_mul(box.high - box.low, share), rng


@wp.func
def free_point(scene: SceneData, space: FreeSpace, e: int, state: wp.uint32) -> wp.vec3:
    """NaN if none is found."""
    rng, box, geoms = wp.uint32(state), box_of(scene, space, e), space.geoms
    for _ in range(wp.where(box.low.x <= box.high.x, space.tries, 0)):
        point, after = point_in(box, rng)
        rng = after
        if next_surface(scene, e, point, space.clearance, geoms, True, no_hit(-wp.inf)).geom >= 0:
            continue
        if space.two_sided != 0 or not _is_enclosed(scene, e, point, geoms):
            return point
    return nowhere()


@wp.kernel(enable_backward=False)
def _sample(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    space: FreeSpace,
    draws: Draws,
    out: OnDevice[FreePoses],
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        rng = episode_stream(draws, e, CLEARANCE_STREAM)
        out.orientation[e] = turned_by(wp.randf(rng, -wp.pi, wp.pi))
        point = free_point(scene, space, e, rng)
        out.position[e] = point
        out.found[e] = wp.where(wp.isnan(point.x), 0, 1)


def _boxes(bounds: ArrayLike, count: int, device: wp.Device) -> wp.array[Bounds]:
    try:
        corners = np.asarray(bounds, np.float32)
    except (TypeError, ValueError):
        corners = np.empty(0, np.float32)
    if corners.shape not in ((2, 3), (count, 2, 3)) or not np.isfinite(corners).all():
        raise ValueError(
            "bounds must be a low and a high corner of three finite numbers each, or such a pair "
            f"for each of the {count} scenes; got {bounds!r:.60}"
        )
    if (corners[..., 0, :] > corners[..., 1, :]).any():
        raise ValueError(f"bounds must have its low corner first; got {bounds!r:.60}")
    boxes = [
        filled(Bounds, low=wp.vec3(*a), high=wp.vec3(*b)) for a, b in corners.reshape(-1, 2, 3)
    ]
    return wp.array(boxes, dtype=Bounds, device=device)


class ClearanceSampler(Batched):
    """Draws a pose in each scene, uniformly among those with `clearance` metres free all round.

    Args:
        bounds: The low and the high corner of the box to draw in, or ``[num_scenes, 2, 3]`` of
            them. By default it is the box round each scene's geoms, planes aside.
        geoms: The geoms, or their names, that count. By default all.
        two_sided: By default a mesh's faces are taken to look at the free space, which keeps poses
            out of hollow furniture and inside rooms. Pass True if they look any way.
        tries: How many places to try in one call.
    """

    def __init__(
        self,
        scene: WarpScene,
        clearance: float,
        *,
        bounds: ArrayLike | None = None,
        geoms: Geoms = None,
        two_sided: bool = False,
        tries: int = 256,
        seed: Seed = 0,
    ) -> None:
        if not isinstance(scene, WarpScene):
            raise TypeError(f"scene must be a WarpScene; got {scene!r:.60}")
        super().__init__(scene.num_scenes, scene.device)
        count, device, chosen = self.num_envs, self.device, scene.select(geoms)
        self.scene, self.clearance = scene, check_positive("clearance", clearance)
        if check_count("tries", tries) > _MOST_TRIES:
            raise ValueError(f"tries must be at most {_MOST_TRIES:,}; got {tries:,}")
        # Geoms that come later are avoided, but do not widen the box.
        bounded = (
            scene.select(geom for geom in scene.geoms if geom._kind not in (PLANE, GROUND)) & chosen
        )
        if bounds is None and not bounded:
            raise ValueError(f"bounds must be given if there are only planes; got {scene}")
        self._space: Any = filled(
            FreeSpace,
            given=None if bounds is None else _boxes(bounds, count, device),
            around=bounded,
            geoms=chosen,
            clearance=self.clearance,
            two_sided=int(check_flag("two_sided", two_sided)),
            tries=int(tries),
        )
        self.result = allocate(FreePoses, count, 1, device)
        """What :meth:`sample` overwrites. A vehicle takes it as `spawn_points`."""
        args = [None, scene.data, self._space, draws_of(seed, count, device)]
        self._sample = loaded_job(
            _sample, count, [*args, on_device(FreePoses, self.result)], device
        )

    def sample(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> FreePoses:
        """Draw new poses in all scenes, or those in `mask`. Can be recorded."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._sample, ctx, self._masks(mask, ctx))
        return self.result
