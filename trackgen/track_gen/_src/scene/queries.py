"""Batches of distance queries and casts, from the host."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import CaptureError, LaunchContext
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import call_context
from track_gen._src.scene.gradients import query_with_gradients
from track_gen._src.scene.inputs import (
    ArrayLike,
    check_scene_count,
    checked_offsets,
    fits,
    on_host,
    require,
)
from track_gen._src.scene.search.data import Hit, SceneData, no_hit
from track_gen._src.scene.search.questions import cast_sphere, closest_surface
from track_gen._src.scene.table import GeomTable

Distances = tuple[wp.array[float], wp.array[wp.vec3], wp.array[wp.vec3]]


class Hits(NamedTuple):
    """One place on a surface for each of `n` queries."""

    distance: wp.array[float]
    """`[n]`, in metres: a point's signed distance, or how far a cast travels. A miss has inf."""
    normal: wp.array[wp.vec3]
    """`[n]` unit vectors out of the surface, in the world's frame. A miss has zero."""
    point: wp.array[wp.vec3]
    """`[n]` places on the surface, in metres in the world's frame. A miss has NaN."""
    geom: wp.array[int]
    """`[n]` positions in `scene.geoms`. A miss has -1."""
    element: wp.array[int]
    """`[n]` numbers of the element within its geom. A miss has -1."""


_OUTPUTS = {
    "distance": wp.float32,
    "normal": wp.vec3,
    "point": wp.vec3,
    "geom": wp.int32,
    "element": wp.int32,
    "slope": wp.float32,
}


@wp.struct
class _Outputs:
    """Those that are not wanted are empty, along with all after them."""

    distance: wp.array[float]
    normal: wp.array[wp.vec3]
    point: wp.array[wp.vec3]
    geom: wp.array[int]
    element: wp.array[int]
    slope: wp.array[float]


@wp.struct
class _Batch:
    points: wp.array[wp.vec3]
    directions: wp.array[wp.vec3]
    offsets: wp.array[int]
    indices: wp.array[int]
    mask: wp.array[int]
    flags: wp.array[wp.bool]
    limit: float
    radius: float
    geoms: int


@wp.func
def _scene_of(batch: _Batch, i: int) -> int:
    """-1 for a query that is masked out."""
    if batch.mask.shape[0] > 0:
        if batch.mask[i] == 0:
            return -1
    if batch.flags.shape[0] > 0:
        if not batch.flags[i]:
            return -1
    if batch.indices.shape[0] > 0:
        return batch.indices[i]
    if batch.offsets.shape[0] == 0:
        return 0
    low, high = int(-1), int(batch.offsets.shape[0])
    while high - low > 1:
        middle = (low + high) >> 1
        if batch.offsets[middle] <= i:
            low = middle
        else:
            high = middle
    return low


@wp.func
def _store(out: _Outputs, i: int, hit: Hit) -> None:
    out.distance[i] = hit.distance
    if out.normal.shape[0] > 0:
        out.normal[i] = hit.normal
        out.point[i] = wp.where(hit.geom < 0, wp.vec3(wp.nan), hit.point)
    if out.geom.shape[0] > 0:
        out.geom[i] = hit.geom
        out.element[i] = hit.element
    if out.slope.shape[0] > 0:
        out.slope[i] = hit.slope


@wp.kernel(enable_backward=False)
def _measure(first: int, scene: SceneData, batch: _Batch, out: _Outputs) -> None:
    i = first + wp.tid()
    index = _scene_of(batch, i)
    _store(out, i, closest_surface(scene, index, batch.points[i], batch.limit, batch.geoms))


@wp.kernel(enable_backward=False)
def _cast(first: int, scene: SceneData, batch: _Batch, out: _Outputs) -> None:
    i = first + wp.tid()
    hit, index = no_hit(wp.inf), _scene_of(batch, i)
    if wp.isfinite(batch.directions[i]):
        origin, direction = batch.points[i], wp.normalize(batch.directions[i])
        hit = cast_sphere(scene, index, origin, direction, batch.radius, batch.limit, batch.geoms)
    _store(out, i, hit)


def _readable(name: str, values: ArrayLike, dtype: Any, ctx: LaunchContext) -> wp.array[Any]:
    """`values` itself if a kernel can read it, else a copy that one can."""
    if fits(values, dtype, ctx.device):
        array: wp.array[Any] = values
        return array
    if ctx.capturing:
        wanted = f"a flat {dtype.__name__} wp.array on {ctx.device}"
        raise CaptureError(f"{name} must be {wanted} for the call to be recorded")
    layout = ((3,), np.float32) if dtype is wp.vec3 else ((), np.int32)
    with ctx.scope():
        return wp.array(on_host(name, values, *layout), dtype, device=ctx.device)


class Queries:
    """The queries that a scene and each of its geoms answer."""

    def _target(self) -> tuple[GeomTable, int]:
        """The table to ask, and the selection of its geoms."""
        raise NotImplementedError

    @overload
    def query_sdf(
        self,
        points: ArrayLike,
        scene_offsets: ArrayLike = None,
        *,
        distance_only: Literal[True],
        **options: Any,
    ) -> wp.array[float]: ...
    @overload
    def query_sdf(
        self,
        points: ArrayLike,
        scene_offsets: ArrayLike = None,
        *,
        distance_only: Literal[False] = False,
        **options: Any,
    ) -> Distances: ...
    def query_sdf(
        self,
        points: ArrayLike,
        scene_offsets: ArrayLike = None,
        *,
        distance_only: bool = False,
        out: Any = None,
        **options: Any,
    ) -> Any:
        """`(sdf, normals, closest)` for each point, or with `distance_only` just `sdf`.

        `out` is an earlier result to overwrite. The other options are `query_closest`'s.
        """
        if distance_only:
            return self._run(points, scene_offsets, 1, None if out is None else [out], **options)[0]
        return tuple(self._run(points, scene_offsets, 3, out, **options))

    def query_closest(
        self, points: ArrayLike, scene_offsets: ArrayLike = None, **options: Any
    ) -> Hits:
        """Each point's signed distance, with the nearest surface's normal, place and owner.

        Args:
            points: `[n]` vec3, in metres in the world's frame. A `wp.array` on the scene's device
                is read in place, as are the other arrays; anything else is copied there.
            scene_offsets: Scene `s` gets the points from `scene_offsets[s]` up to the next.

        Keyword Args:
            scene_indices: In place of the offsets, each point's scene. One scene needs neither.
            query_mask: Integers or booleans. Where it is 0, the result is a miss, at no cost.
            max_distance: Anything further off is a miss, which ends the search sooner.
            geoms: Only these, or the geoms of these names.
            out: An earlier result to overwrite, so that nothing is allocated.
            stream, ctx: Where to launch.
        """
        return Hits(*self._run(points, scene_offsets, 5, **options))

    def cast_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        scene_offsets: ArrayLike = None,
        *,
        radius: float = 0.0,
        **options: Any,
    ) -> Hits:
        """The first surface that each ray meets; with a `radius`, that a moving sphere touches.

        `directions` may have any length. A ray from inside a solid has the distance 0. The options
        are `query_closest`'s.
        """
        cast = directions, Knob(name="radius", low=0).check(radius)
        return Hits(*self._run(origins, scene_offsets, 5, _cast_by=cast, **options))

    def query_sdf_torch(
        self,
        points: Any,
        scene_offsets: ArrayLike = None,
        *,
        poses: Mapping[Any, Any] | None = None,
        scales: Mapping[Any, Any] | None = None,
        distance_only: bool = False,
        **options: Any,
    ) -> Any:
        """`query_sdf` on tensors, with `sdf` differentiable once.

        `poses` and `scales` map geoms to `[n, 4, 4]` and `[n]` tensors, which stand in for
        their own during this call. Gradients reach those, and `points`.
        """
        table, _ = self._target()
        found = query_with_gradients(
            table, self._run, points, scene_offsets, poses, scales, options
        )
        return found[0] if distance_only else found

    def _run(
        self,
        points: ArrayLike,
        scene_offsets: ArrayLike,
        outputs: int,
        out: Any = None,
        *,
        scene_indices: ArrayLike = None,
        query_mask: ArrayLike = None,
        max_distance: float = math.inf,
        geoms: object = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
        _cast_by: tuple[ArrayLike, float] | None = None,
        **unknown: object,
    ) -> list[Any]:
        if unknown:
            known = "scene_indices, query_mask, max_distance, geoms, out, stream and ctx"
            raise TypeError(f"a query has no option {next(iter(unknown))!r}; there are {known}")
        table, selection = self._target()
        ctx = call_context(table.device, stream, ctx)
        if not (isinstance(max_distance, float) and max_distance == math.inf):
            max_distance = Knob(name="max_distance", low=0).check(max_distance)
        if geoms is not None:
            selection &= table.select(geoms)
        name = "points" if _cast_by is None else "origins"
        arrays = {"points": _readable(name, points, wp.vec3, ctx)}
        count = len(arrays["points"])

        def per_query(label: str, values: ArrayLike, dtype: Any) -> wp.array[Any]:
            array = _readable(label, values, dtype, ctx)
            if len(array) != count:
                raise ValueError(f"{label} must be as many as {name}, {count}; got {len(array)}")
            return array

        if _cast_by is not None:
            arrays["directions"] = per_query("directions", _cast_by[0], wp.vec3)
        if fits(query_mask, wp.bool, ctx.device):
            arrays["flags"] = per_query("query_mask", query_mask, wp.bool)
        elif query_mask is not None:
            arrays["mask"] = per_query("query_mask", query_mask, wp.int32)
        # Reading back from a GPU would stall it. There, a query outside every scene is a miss.
        visible = ctx.device.is_cpu and not ctx.capturing
        if scene_offsets is not None and scene_indices is not None:
            raise TypeError("pass either scene_offsets or scene_indices; got both")
        if scene_offsets is not None:
            arrays["offsets"] = _readable("scene_offsets", scene_offsets, wp.int32, ctx)
            check_scene_count(arrays["offsets"], table.num_scenes)
            if visible:
                checked_offsets(arrays["offsets"], count, name)
        elif scene_indices is not None:
            arrays["indices"] = per_query("scene_indices", scene_indices, wp.int32)
            if visible and query_mask is None:
                given = arrays["indices"].numpy()
                inside = (given >= 0) & (given < table.num_scenes)
                require("scene_indices", given, inside, f"from 0 to {table.num_scenes - 1}")
        elif table.num_scenes > 1:
            raise TypeError(f"{table.num_scenes} scenes need scene_offsets or scene_indices")

        results = _results(out, outputs, count, ctx)
        if count:
            kernel, radius = (_measure, 0.0) if _cast_by is None else (_cast, _cast_by[1])
            batch = filled(_Batch, limit=max_distance, radius=radius, geoms=selection, **arrays)
            args = [table.data, batch, filled(_Outputs, **results)]
            # A job learns what its items cost, and so how many threads they are worth.
            size, job = table.jobs.pop(kernel, (0, None))
            if job is None or size != count:
                job = Job(kernel, count, args, ctx.device)
            for index, value in enumerate(args):
                job.set_arg(index, value)
            job(ctx)
            table.jobs[kernel] = count, job
            anchor(ctx.stream, table, arrays, results)
        return list(results.values())


def _results(out: Any, outputs: int, count: int, ctx: LaunchContext) -> dict[str, wp.array[Any]]:
    dtypes = dict(list(_OUTPUTS.items())[:outputs])
    if out is None:
        with ctx.scope():
            return {name: wp.empty(count, dtype, ctx.device) for name, dtype in dtypes.items()}
    if not isinstance(out, tuple | list) or len(out) != outputs:
        raise TypeError(f"out must be the {outputs} arrays of an earlier result; got {out!r:.60}")
    for (name, dtype), array in zip(dtypes.items(), out, strict=True):
        check_array(f"out's {name}", array, dtype, count, ctx.device)
    return dict(zip(dtypes, out, strict=True))
