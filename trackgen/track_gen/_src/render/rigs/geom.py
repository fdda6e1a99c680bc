"""Rigs in the worlds of a scene."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike, anchor
from track_gen._src.core.structs import filled
from track_gen._src.render.rigs.kinematics import Joint
from track_gen._src.render.rigs.placing import Rigs, arrange
from track_gen._src.render.rigs.rig import Rig
from track_gen._src.runtime.shared.utility import call_context, loaded_job
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.meshes import MeshGeom
from track_gen._src.scene.geoms.posed import last_offset
from track_gen._src.scene.geoms.tessellation import Solid
from track_gen._src.scene.inputs import POSES, ArrayLike, Column, check_scene_count, checked_offsets
from track_gen._src.scene.models.shapes import Shown
from track_gen._src.scene.search.data import MESH, GeomData

_COLUMNS = {"bases": replace(POSES, name="bases"), "scales": Column("scales", may_be_zero=True)}


class LinkedGeom(Geom):
    """Rigs of several kinds, which their owner poses.

    `fleet[kind][i]` is what a world's rig `i` is while it is of that kind. Those of one kind
    differ only in their models.
    """

    _kind = MESH
    _period = 0.0
    """As `Travel.period`."""

    def __init__(self, fleet: Sequence[Sequence[Rig]], offsets: ArrayLike, name: str) -> None:
        super().__init__(name)
        self._fleet, self._offsets = fleet, offsets
        self._links = max(len(kind[0].links) for kind in fleet)

    def _allocate(self, num_scenes: int, device: wp.Device) -> GeomData:
        fleet, links, count = self._fleet, self._links, max(int(self._offsets[-1]), 1)
        self._check_room(count * links, device)
        spare = next(link.model for link in fleet[0][0].links if link.model)
        models = [
            (k < len(rig.links) and rig.links[k].model) or spare
            for kind in fleet
            for rig in kind
            for k in range(links)
        ]
        self._meshes = MeshGeom(models, solid=False)
        """In no scene: it only holds the mesh of each element."""
        assets = self._meshes._allocate(1, device).assets
        data = self._new_data(len(self._offsets) - 1, count * links, device, assets=assets)
        unused = [filled(Joint, parent=-1)] * links
        joints = [joint for kind in fleet for joint in (kind[0]._joints() + unused)[:links]]
        width = max(len(kind[0].default_coordinates) for kind in fleet)
        self._rigs: Any = filled(
            Rigs,
            joints=wp.array(joints, Joint, device=device).reshape((len(fleet), links)),
            most=len(fleet[0]),
            period=self._period,
            scene_offsets=wp.array(self._offsets, wp.int32, device=device),
            kinds=wp.zeros(count, int, device),
            bases=wp.zeros(count, wp.mat44, device),
            scales=wp.zeros(count, float, device),
            coordinates=wp.zeros((count, width), float, device),
            keys=wp.empty(count * links, wp.vec4, device),
        )
        return data

    def _shown(self) -> Shown:
        return self._meshes._shown()._replace(links=self._links)

    def _solids(self, scene_index: int) -> list[Solid]:
        solids = []
        for body in self._bodies(scene_index):
            vertices, faces = self._meshes._own_triangles(int(body["element"]))
            posed = vertices * body["size"][0] @ body["rotation"].T + body["position"]
            solids.append(Solid(posed, faces, np.zeros((0, 0), int)))
        return solids


class RigGeom(LinkedGeom):
    """Copies of a rig. In a `Renderer`'s overlay they are only seen; in a scene they are solid too.

    Link `k` of a world's copy `i` is the element `i * len(rig.links) + k`.

    Args:
        scene_offsets: World `s` has the copies from `scene_offsets[s]` up to the next. With None,
            every world has all of them.
        bases: `[n, 4, 4]` rigid transforms from each copy's base to the world, in metres.
        coordinates: `[n, num_coordinates]`. By default the rig is at rest.
        scales: `[n]` uniform scales. A scale of 0 hides a copy.
    """

    def __init__(
        self,
        rig: Rig,
        scene_offsets: ArrayLike = None,
        bases: ArrayLike = None,
        coordinates: ArrayLike = None,
        scales: ArrayLike = None,
        *,
        name: str = "rig",
    ) -> None:
        if not isinstance(rig, Rig):
            raise TypeError(f"rig must be a Rig; got {rig!r:.60}")
        if not any(link.model for link in rig.links):
            raise ValueError(f"rig must have a link with a model; got {rig!r:.60}")
        self.rig, self._shared = rig, scene_offsets is None
        rest = {"bases": np.eye(4), "coordinates": rig.default_coordinates, "scales": 1.0}
        given = {"bases": bases, "coordinates": coordinates, "scales": scales}
        self._initial = {k: self._checked(k, rest[k] if v is None else v) for k, v in given.items()}
        listed = max(map(len, self._initial.values()))
        self.count = listed if self._shared else last_offset(scene_offsets)
        """The number of copies, over all worlds."""
        for key, values in self._initial.items():
            self._check_length(key, values)
        offsets = checked_offsets(
            [0, listed] if self._shared else scene_offsets, self.count, "rigs"
        )
        super().__init__([[rig] * max(np.diff(offsets).max(), 1)], offsets, name)

    @property
    def bases(self) -> wp.array[wp.mat44]:
        """`[count]` transforms from each copy's base to the world, in metres.

        This is the device's own array. A kernel may write to it; then call `update`.
        """
        self._target()
        return self._arrays["bases"]

    @property
    def coordinates(self) -> wp.array2d[float]:
        """`[count, num_coordinates]` radians, metres and xyzw. It is live, as `bases` is."""
        self._target()
        coordinates: Any = self._arrays["coordinates"]
        return coordinates  # type: ignore[no-any-return]

    def update(
        self,
        *,
        bases: ArrayLike = None,
        coordinates: ArrayLike = None,
        scales: ArrayLike = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
    ) -> None:
        """Overwrite any of the constructor's arrays, and pose the links.

        Given arrays on the device, or none, this allocates nothing and can be recorded. Their
        values go unchecked: a link with NaN in its pose is left out.
        """
        ctx = call_context(self._target()[0].device, stream, ctx)
        given = {"bases": bases, "coordinates": coordinates, "scales": scales}
        staged = {key: self._staged(key, new) for key, new in given.items() if new is not None}
        for key, array in staged.items():
            if array.size and array.ptr != self._arrays[key].ptr:
                ctx.copy(self._arrays[key], array)
        self._job(ctx)
        anchor(ctx.stream, self, staged)

    def _checked(self, key: str, values: ArrayLike) -> Any:
        return self.rig._checked(values) if key == "coordinates" else _COLUMNS[key].checked(values)

    def _check_length(self, key: str, values: Any) -> None:
        if len(values) not in (1, self.count):
            raise ValueError(
                f"{key} must be one for all copies, or one for each of {self.count}; "
                f"got {len(values)}"
            )

    def _staged(self, key: str, values: ArrayLike) -> wp.array[Any]:
        own = self._arrays[key]
        in_place = isinstance(values, wp.array) and values.device == own.device
        if in_place and values.shape == own.shape and wp.types.types_equal(values.dtype, own.dtype):
            return values  # type: ignore[no-any-return]
        refuse_capture(own.device, f"updating {key} from the host, or in another shape or type,")
        self._check_length(key, checked := self._checked(key, values))
        rows = np.broadcast_to(checked, (self.count, *checked.shape[1:])).copy()
        return wp.array(rows, own.dtype, device=own.device)

    def _allocate(self, num_scenes: int, device: wp.Device) -> GeomData:
        if not self._shared:
            check_scene_count(self._offsets, num_scenes)
        data = super()._allocate(num_scenes, device)
        self._arrays: dict[str, wp.array[Any]] = {k: getattr(self._rigs, k) for k in self._initial}
        for key, values in self._initial.items():
            if self.count and values.size:
                wp.copy(self._arrays[key], self._staged(key, values))
        self._job = loaded_job(arrange, len(self._offsets) - 1, [self._rigs, data], device)
        self._job(LaunchContext.for_call(device))
        return data
