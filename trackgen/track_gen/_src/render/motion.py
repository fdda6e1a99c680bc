"""The scene as it was at a time within the shutter.

What moves is posed in copies of its bodies and its search tree. The scene itself is only read.
"""

from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Sight
from track_gen._src.render.history import (
    FIRST_FRAME,
    LATER_FRAME,
    UNSEEN,
    FramePoses,
    Layer,
    PoseHistory,
    slot_of,
)
from track_gen._src.render.rigs.geom import LinkedGeom
from track_gen._src.render.rigs.kinematics import standing_at
from track_gen._src.render.rigs.placing import Rigs, base_of, link_body, place_in_world
from track_gen._src.render.screw import screw
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.geoms.geom import Geom, place_body
from track_gen._src.scene.search.data import MOST_GEOMS, Body, GeomData, SceneData
from track_gen._src.scene.search.tree import fit_branches


@wp.struct
class _Stances:
    """Rig `i` of world `w` has the row ``w * most + i``. An unseen base is all zeros."""

    bases: wp.array[wp.transform]
    coordinates: wp.array2d[float]


@wp.func
def _was_seen(base: wp.transform) -> bool:
    return wp.length_sq(wp.transform_get_rotation(base)) > 0.0


@wp.func
def _leading_world(stages: wp.array[int], geom: GeomData, row: int) -> int:
    """What all worlds share is posed once, by the past of the first that is taking a frame."""
    if geom.count.shape[0] == stages.shape[0]:
        return row
    leader = int(0)
    for world in range(stages.shape[0]):
        if stages[world] == LATER_FRAME:
            return world
        leader = wp.where(stages[world] == FIRST_FRAME, world, leader)
    return leader


@wp.kernel(enable_backward=False)
def _pose_bodies(
    first: int,
    t: float,
    stages: wp.array[int],
    past: FramePoses,
    known_as: int,
    geom: GeomData,
    copy: GeomData,
) -> None:
    row = first + wp.tid()
    world = _leading_world(stages, geom, row)
    if stages[world] == UNSEEN:
        return
    for leaf in range(geom.count[row]):
        body = geom.bodies[geom.first[row] + leaf]
        before = past.before[slot_of(past.places[known_as], world, body.element)]
        is_still = before.position == body.position and before.rotation == body.rotation
        seen = stages[world] == LATER_FRAME and wp.length_sq(before.rotation[0]) > 0.0
        if seen and t < 1.0 and not is_still:
            start = wp.transform(before.position, wp.quat_from_matrix(before.rotation))
            pose = screw(start, wp.transform(body.position, wp.quat_from_matrix(body.rotation)), t)
            earlier = Body()
            earlier.rotation = wp.quat_to_matrix(wp.transform_get_rotation(pose))
            earlier.position = wp.transform_get_translation(pose)
            earlier.size = body.size
            earlier.element = body.element
            place_body(copy, row, leaf, earlier)
        else:
            place_body(copy, row, leaf, body)
    fit_branches(copy, row)


@wp.kernel(enable_backward=False)
def _remember_stances(
    first: int, stages: wp.array[int], rigs: Rigs, last: _Stances, before: _Stances
) -> None:
    world = first + wp.tid()
    if stages[world] == UNSEEN:
        return
    row = wp.min(world, rigs.scene_offsets.shape[0] - 2)
    for i in range(rigs.scene_offsets[row + 1] - rigs.scene_offsets[row]):
        rig, kept = rigs.scene_offsets[row] + i, world * rigs.most + i
        base = base_of(rigs, rig)
        shown = rigs.scales[rig] > 0.0 and wp.isfinite(rigs.bases[rig])
        for k in range(rigs.coordinates.shape[1]):
            before.coordinates[kept, k] = last.coordinates[kept, k]
            last.coordinates[kept, k] = rigs.coordinates[rig, k]
            shown = shown and wp.isfinite(rigs.coordinates[rig, k])
        before.bases[kept] = last.bases[kept]
        last.bases[kept] = wp.where(shown, base, wp.transform(wp.vec3(), wp.quat()))


@wp.kernel(enable_backward=False)
def _pose_links(
    first: int,
    t: float,
    stages: wp.array[int],
    rigs: Rigs,
    last: _Stances,
    before: _Stances,
    geom: GeomData,
    copy: GeomData,
) -> None:
    row = first + wp.tid()
    world = _leading_world(stages, geom, row)
    if stages[world] == UNSEEN:
        return
    for leaf in range(geom.count[row]):
        body = geom.bodies[geom.first[row] + leaf]
        i = place_in_world(rigs, body.element)
        kept = world * rigs.most + i
        start, end = before.bases[kept], last.bases[kept]
        seen = _was_seen(start) and _was_seen(end)
        if seen and stages[world] == LATER_FRAME and t < 1.0:
            travel = standing_at(last.coordinates[kept])
            travel.before = before.coordinates[kept]
            travel.t = t
            travel.period = rigs.period
            rig, base = rigs.scene_offsets[row] + i, screw(start, end, t)
            place_body(copy, row, leaf, link_body(rigs, rig, body.element, base, travel))
        else:
            place_body(copy, row, leaf, body)
    fit_branches(copy, row)


@wp.kernel(enable_backward=False)
def _list_geoms(
    first: int, scene: SceneData, copies: wp.array[GeomData], rows: wp.array[GeomData]
) -> None:
    """At each frame, so that geoms which are added later are seen too."""
    for g in range(scene.count[0]):
        copy = copies[g]
        if copy.bodies.shape[0] > 0:
            rows[g] = copy
        else:
            rows[g] = scene.geoms[g]


def _like(struct: Any, kind: Any, **changes: object) -> Any:
    return filled(kind, **{name: getattr(struct, name) for name in kind.vars} | changes)


class Motion:
    """`sight` is the given one at the time of the last `pose_at`."""

    def __init__(self, history: PoseHistory, sight: Sight) -> None:
        self._past = history.past
        self._each_frame: list[Job] = []
        self._each_time: list[Job] = []
        self.live: dict[str, wp.array[Any]] = {}
        """What the next frame depends on, with as many rows for each world."""
        copies = zip(("scene", "overlay"), map(self._copy_of, history.layers), strict=False)
        self.sight: Any = _like(sight, Sight, **dict(copies))

    def advance(self, ctx: LaunchContext) -> None:
        """Before each frame, and after the history's own `advance`, whose mask holds here too."""
        for job in self._each_frame:
            job(ctx)

    def pose_at(self, t: float, ctx: LaunchContext) -> None:
        """From 0 at the last frame to 1 at this one."""
        for job in self._each_time:
            job.set_arg(0, t)
            job(ctx)

    def _copy_of(self, layer: Layer) -> Any:
        device, real = layer.scene.device, layer.scene.data
        copies = [filled(GeomData)] * MOST_GEOMS
        for geom in layer.movers:
            if not geom._jumps:
                copies[geom.index] = self._follow(layer, geom)
        rows = wp.zeros(MOST_GEOMS, GeomData, device)
        args = [real, wp.array(copies, GeomData, device=device), rows]
        self._each_frame.append(loaded_job(_list_geoms, 1, args, device))
        return _like(real, SceneData, geoms=rows)

    def _follow(self, layer: Layer, geom: Geom) -> Any:
        device, data, known_as = layer.scene.device, geom._data, layer.first_id + geom.index
        own = {name: wp.empty_like(getattr(data, name)) for name in ("bodies", "tree")}
        kernel, past = _pose_bodies, [self._past, known_as]
        if isinstance(geom, LinkedGeom):
            rigs, worlds = geom._rigs, len(layer.stages)
            shape = worlds * rigs.most, rigs.coordinates.shape[1]
            last, before = (
                filled(
                    _Stances,
                    bases=wp.zeros(shape[0], wp.transform, device),
                    coordinates=wp.zeros(shape, float, device),
                )
                for _ in range(2)
            )
            self.live |= {f"geom{known_as}.{n}": getattr(last, n) for n in ("bases", "coordinates")}
            kernel, past = _pose_links, [rigs, last, before]
            remember = loaded_job(_remember_stances, worlds, [layer.stages, *past], device)
            self._each_frame.append(remember)
        copy = _like(data, GeomData, **own)
        args = [1.0, layer.stages, *past, data, copy]
        self._each_time.append(loaded_job(kernel, len(data.count), args, device))
        return copy
