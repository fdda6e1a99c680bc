"""Geoms whose elements the user places: their arrays, and updates of them in place."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_count
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import call_context, loaded_job
from track_gen._src.scene.geoms.geom import Geom, place_body
from track_gen._src.scene.inputs import (
    POSES,
    SCALES,
    ArrayLike,
    Column,
    check_scene_count,
    checked_offsets,
    fits,
    on_host,
)
from track_gen._src.scene.search.data import BOX, FAR, MESH, PLANE, SPHERE, Body, GeomData
from track_gen._src.scene.search.tree import fit_branches, sort_in_space

# An element's index rides in the bits of a float, which this keeps from being a denormal.
_TAG = 1 << 23


@wp.struct
class _Elements:
    """The arrays as the user gave them. Sizes that a kind does not have are empty."""

    scene_offsets: wp.array[int]
    poses: wp.array[wp.mat44]
    scales: wp.array[float]
    half_extents: wp.array[wp.vec3]
    radii: wp.array[float]
    half_heights: wp.array[float]
    heights: wp.array[float]


@wp.func
def _body_of(kind: int, given: _Elements, i: int) -> Body:
    pose = given.poses[i]
    body = Body()
    body.element = i
    body.position = wp.vec3(pose[0, 3], pose[1, 3], pose[2, 3])
    body.rotation = wp.matrix_from_rows(
        wp.vec3(pose[0, 0], pose[0, 1], pose[0, 2]),
        wp.vec3(pose[1, 0], pose[1, 1], pose[1, 2]),
        wp.vec3(pose[2, 0], pose[2, 1], pose[2, 2]),
    )
    size = wp.vec3(1.0)
    if kind == BOX:
        size = given.half_extents[i]
    elif kind == SPHERE:
        size = wp.vec3(given.radii[i], 0.0, 0.0)
    elif given.half_heights.shape[0] > 0:
        size = wp.vec3(given.radii[i], 0.0, given.half_heights[i])
    elif kind != PLANE and kind < MESH:
        size = wp.vec3(given.radii[i], 0.0, given.heights[i])
    body.size = size * given.scales[i]
    return body


@wp.kernel(enable_backward=False)
def _arrange(first: int, given: _Elements, keys: wp.array[wp.vec4], geom: GeomData) -> None:
    row = first + wp.tid()
    base = wp.clamp(given.scene_offsets[row], 0, keys.shape[0])
    n = int(0)
    for i in range(base, wp.clamp(given.scene_offsets[row + 1], base, keys.shape[0])):
        body = _body_of(geom.kind, given, i)
        at = body.position
        sound = wp.length(at) + wp.length(body.size) < FAR and wp.isfinite(body.rotation)
        if geom.kind >= MESH:  # offsets from the device may reach slots that hold no shape
            sound = sound and (geom.assets[i].voxel > 0.0 or geom.assets[i].mesh != wp.uint64(0))
        if sound and body.size.x > 0.0 and body.size.y >= 0.0 and body.size.z >= 0.0:
            keys[base + n] = wp.vec4(at.x, at.y, at.z, wp.cast(i + _TAG, wp.float32))
            n += 1
    geom.first[row] = base
    geom.count[row] = n
    sort_in_space(keys, base, n)
    for leaf in range(n):
        element = wp.cast(keys[base + leaf].w, wp.int32) - _TAG
        place_body(geom, row, leaf, _body_of(geom.kind, given, element))
    fit_branches(geom, row)


class PosedGeom(Geom):
    """Elements with a pose and a scale each.

    Args:
        scene_offsets: Scene `s` has the elements from `scene_offsets[s]` up to the next. With
            None, every scene has all of them, at the memory cost of one.
        poses: `[n, 4, 4]` rigid transforms from each element's frame to the world's, in metres.
        scales: `[n]` uniform scales.
        capacity: The most elements, over all scenes, that `update` may bring.
        name: By default the kind's, such as `"box"`.
    """

    _sizes: ClassVar[tuple[Column, ...]] = ()

    def __init__(
        self,
        sizes: Mapping[str, ArrayLike],
        scene_offsets: ArrayLike,
        poses: ArrayLike,
        scales: ArrayLike,
        capacity: int | None,
        name: str,
        count: int | None = None,
    ) -> None:
        super().__init__(name)
        self._columns = {column.name: column for column in (*self._sizes, POSES, SCALES)}
        given = {"poses": poses, "scales": scales}
        given = {**sizes, **{key: value for key, value in given.items() if value is not None}}
        self._initial = {key: self._columns[key].checked(value) for key, value in given.items()}
        if count is None and not self._initial:
            count = 1 if scene_offsets is None else last_offset(scene_offsets)
        self._count = _common_length(self._initial, count)
        self._shared = scene_offsets is None
        offsets = [0, self._count] if self._shared else scene_offsets
        self._initial_offsets = checked_offsets(offsets, self._count, "elements")
        capacity = self._count if capacity is None else capacity
        self._capacity = check_count("capacity", capacity, self._count)

    @property
    def count(self) -> int:
        """The number of its elements, over all scenes."""
        return self._count

    @property
    def capacity(self) -> int:
        """The most elements, over all scenes, that `update` may bring."""
        return self._capacity

    @property
    def poses(self) -> wp.array[wp.mat44]:
        """`[capacity]` transforms from each element's frame to the world's, in metres.

        This is the device's own array. A kernel may write to it; then call `update`.
        """
        self._target()
        return self._arrays["poses"]

    @property
    def scales(self) -> wp.array[float]:
        """`[capacity]` factors on each element's sizes. They may be written as `poses` may."""
        self._target()
        return self._arrays["scales"]

    def update(
        self,
        *,
        scene_offsets: ArrayLike = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
        **arrays: ArrayLike,
    ) -> None:
        """Overwrite any of the constructor's arrays in place, so that recorded queries follow.

        Another number of elements, up to `capacity`, needs `scene_offsets` too, and a larger one
        their sizes. Given arrays on the device, this allocates nothing and can be recorded. Their
        values go unchecked: an element with NaN in its pose, or a scale of 0, is left out.
        """
        ctx = call_context(self._target()[0].device, stream, ctx)
        self._write(ctx, *self._staged(ctx, scene_offsets, arrays, None))

    def _staged(
        self, ctx: LaunchContext, offsets: ArrayLike, given: Mapping[str, Any], count: int | None
    ) -> tuple[dict[str, wp.array[Any]], int]:
        """The checked arrays of an update, on the device, and the new number of elements."""
        if unknown := given.keys() - self._columns.keys():
            known = ", ".join([*self._columns, "scene_offsets"])
            raise TypeError(f"{self!r} has no {min(unknown)!r} to update; it has {known}")
        arrays: dict[str, Any] = {}
        for key, values in given.items():
            column = self._columns[key]
            if fits(values, column.dtype, ctx.device):
                arrays[key] = values
            elif values is not None:
                refuse_capture(ctx.device, f"updating {key} from the host")
                arrays[key] = wp.array(column.checked(values), column.dtype, device=ctx.device)
        if arrays or count is not None:
            count = _common_length(arrays, count)
        elif offsets is not None and not ctx.capturing:
            count = last_offset(offsets)
        else:
            count = self._count
        if count > self._capacity:
            raise ValueError(f"{self!r} has a capacity of {self._capacity} elements; got {count}")
        if count > self._count and (
            missing := [c.name for c in self._sizes if c.name not in arrays]
        ):
            raise ValueError(f"{self!r} needs {' and '.join(missing)} to grow to {count} elements")
        if self._shared:
            if offsets is not None:
                raise ValueError(f"{self!r} is shared by all scenes, so it takes no scene_offsets")
            offsets = None if count == self._count else [0, count]
        elif offsets is None and count != self._count:
            raise ValueError(
                f"{self!r} has {self._count} elements: a change to {count} needs scene_offsets"
            )
        if offsets is not None:
            if not (ctx.capturing and fits(offsets, wp.int32, ctx.device)):
                refuse_capture(ctx.device, "updating scene_offsets from the host")
                offsets = checked_offsets(offsets, count, "elements")
                offsets = wp.array(offsets, wp.int32, device=ctx.device)
            check_scene_count(offsets, len(self._arrays["scene_offsets"]) - 1)
            arrays["scene_offsets"] = offsets
        return arrays, count

    def _write(self, ctx: LaunchContext, arrays: Mapping[str, wp.array[Any]], count: int) -> None:
        for key, array in arrays.items():
            if len(array) and array.ptr != self._arrays[key].ptr:
                ctx.copy(self._arrays[key][: len(array)], array)
        self._count = count
        self._job(ctx)
        anchor(ctx.stream, self, arrays)

    def _allocate(self, num_scenes: int, device: wp.Device, **assets: Any) -> GeomData:
        slots = max(self._capacity, 1)
        self._check_room(slots, device)
        if not self._shared:
            check_scene_count(self._initial_offsets, num_scenes)
        offsets: wp.array[int] = wp.array(self._initial_offsets, wp.int32, device=device)
        self._arrays: dict[str, wp.array[Any]] = {"scene_offsets": offsets}
        for key, column in self._columns.items():
            values = np.empty((slots, *column.shape), np.float32)
            values[:] = np.eye(4) if column is POSES else 1.0
            if key in self._initial:
                values[: self._count] = self._initial[key]
            self._arrays[key] = wp.array(values, column.dtype, device=device)
        data = self._new_data(len(offsets) - 1, slots, device, **assets)
        args = [filled(_Elements, **self._arrays), wp.empty(slots, wp.vec4, device), data]
        self._job = loaded_job(_arrange, len(offsets) - 1, args, device)
        self._job(LaunchContext.for_call(device))
        return data


def last_offset(offsets: ArrayLike) -> int:
    values = on_host("scene_offsets", offsets, (), np.int32)
    return max(int(values[-1]), 0) if len(values) else 0


def _common_length(arrays: Mapping[str, Any], count: int | None) -> int:
    lengths = {key: len(array) for key, array in arrays.items()}
    if count is not None:
        lengths = {"elements": count, **lengths}
    if len(set(lengths.values())) > 1:
        found = " and ".join(f"{length} {key}" for key, length in lengths.items())
        raise ValueError(f"a geom's arrays must be equally long; got {found}")
    return next(iter(lengths.values()))
