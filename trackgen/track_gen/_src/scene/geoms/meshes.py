"""The geoms whose shapes are data: meshes and grids."""

import os
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
import warp as wp

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.runtime.shared.utility import call_context, check_positive
from track_gen._src.scene.geoms.mesh_files import is_inside_out, is_one_mesh, shape_of
from track_gen._src.scene.geoms.posed import PosedGeom, last_offset
from track_gen._src.scene.geoms.tessellation import Solid, Triangles, grid_surface
from track_gen._src.scene.geoms.volume import SdfVolume, mesh_asset, padding_for, with_grid
from track_gen._src.scene.inputs import POSES, SCALES, ArrayLike
from track_gen._src.scene.models.gltf import load_model
from track_gen._src.scene.models.instances import instances_of
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.models.shapes import Shape, Shown
from track_gen._src.scene.search.data import MESH, VOLUME, Asset, GeomData


class _AssetGeom(PosedGeom):
    """A shape that is listed several times is read, baked and stored once."""

    _plural: ClassVar[str]
    _names: list[str] | None = None

    def __init__(
        self,
        shapes: Any,
        scene_offsets: ArrayLike,
        poses: ArrayLike,
        scales: ArrayLike,
        capacity: int | None,
        name: str,
    ) -> None:
        self._shapes = self._listed(shapes, scene_offsets, poses, scales)
        self._built: list[tuple[Asset, object]] = []
        super().__init__({}, scene_offsets, poses, scales, capacity, name, len(self._shapes))

    def update(
        self,
        *,
        scene_offsets: ArrayLike = None,
        stream: StreamLike = None,
        ctx: LaunchContext | None = None,
        **arrays: ArrayLike,
    ) -> None:
        """As `PosedGeom.update`. New shapes are built on the host, outside any capture."""
        ctx = call_context(self._target()[0].device, stream, ctx)
        shapes = arrays.pop(self._plural, None)
        if shapes is not None:
            refuse_capture(ctx.device, f"updating {self._plural}")
            shapes = self._listed(shapes, scene_offsets, arrays.get("poses"), arrays.get("scales"))
        listed = None if shapes is None else len(shapes)
        staged, count = self._staged(ctx, scene_offsets, arrays, listed)
        if shapes is not None:
            self._upload(shapes, self._data.assets)
        elif count > len(self._shapes):
            raise ValueError(f"{self!r} needs {self._plural} to grow to {count} elements")
        self._write(ctx, staged, count)
        if shapes is not None:
            self._target()[0].changed(self)

    def _listed(self, given: Any, offsets: ArrayLike, poses: ArrayLike, scales: ArrayLike) -> Any:
        if self._is_one(given) or not isinstance(given, Iterable):
            copies = 1 if offsets is None else last_offset(offsets)
            for column, values in ((SCALES, scales), (POSES, poses)):
                copies = copies if values is None else len(column.checked(values))
            return [self._read(self._plural, given)] * copies
        entries = list(given)
        keys = [os.fspath(e) if isinstance(e, str | os.PathLike) else id(e) for e in entries]
        read: dict[object, Any] = {}
        for index, (key, entry) in enumerate(zip(keys, entries, strict=True)):
            if key not in read:
                read[key] = self._read(f"{self._plural}[{index}]", entry)
        return [read[key] for key in keys]

    def _upload(self, shapes: list[Any], table: wp.array[Asset]) -> None:
        distinct = {id(shape): shape for shape in shapes}
        built = {key: self._build(shape, table.device) for key, shape in distinct.items()}
        wp.synchronize_device(table.device)
        if shapes:
            assets = [built[id(shape)][0] for shape in shapes]
            wp.copy(table, wp.array(assets, Asset, device=table.device))
        # No slot may go on pointing at a shape that is about to be freed.
        if len(shapes) < len(table):
            table[len(shapes) :].zero_()
        wp.synchronize_device(table.device)
        if shapes is not self._shapes:
            self._names = None
        self._shapes, self._built = shapes, list(built.values())

    def _allocate(self, num_scenes: int, device: wp.Device, **assets: Any) -> GeomData:
        table = wp.zeros(max(self.capacity, 1), Asset, device)
        self._upload(self._shapes, table)
        return super()._allocate(num_scenes, device, assets=table)

    def _solids(self, scene_index: int) -> list[Solid]:
        solids = []
        for body in self._bodies(scene_index):
            vertices, faces = self._own_triangles(int(body["element"]))
            posed = vertices * body["size"][0] @ body["rotation"].T + body["position"]
            solids.append(Solid(posed, faces, np.zeros((0, 0), int)))
        return solids

    def _own_triangles(self, element: int) -> Triangles:
        """The surface of an element's shape, in its own frame."""
        raise NotImplementedError

    def _is_one(self, given: object) -> bool:
        raise NotImplementedError

    def _read(self, name: str, shape: Any) -> Any:
        raise NotImplementedError

    def _build(self, shape: Any, device: wp.Device) -> tuple[Asset, object]:
        raise NotImplementedError


class MeshGeom(_AssetGeom):
    """Triangle meshes. `PosedGeom` describes the arguments that are not listed here.

    Args:
        meshes: One for each element, or one for all: a path for `load_mesh`, a `Model`,
            a `wp.Mesh`, a trimesh or `(vertices, faces)`. A `Model`, and a GLB or glTF file, bring
            their materials, lights and classes.
        solid: Whether whatever the faces enclose, normals outward, is inside. Small holes do no
            harm. If not, the mesh is a shell with no thickness, and distances are never negative.
        enable_sdf: Trade accuracy away from the surface for speed. Beyond the mesh's padded box a
            distance is a lower bound, inside it comes from a cached grid, and within two voxels of
            the surface it is exact. Casts and contacts always use the triangles.
        sdf_voxel_size, sdf_padding: The grid's, in the mesh's own units: 0.01, and four voxels.
    """

    _kind, _plural = MESH, "meshes"

    def __init__(
        self,
        meshes: Any,
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        solid: bool = True,
        enable_sdf: bool = False,
        sdf_voxel_size: float | None = None,
        sdf_padding: float | None = None,
        name: str = "mesh",
    ) -> None:
        self._solid = Knob(name="solid", kind="bool").check(solid)
        self._grid: tuple[float, float] | None = None
        voxel = check_positive("sdf_voxel_size", 0.01 if sdf_voxel_size is None else sdf_voxel_size)
        if sdf_padding is not None:
            check_positive("sdf_padding", sdf_padding)
        if Knob(name="enable_sdf", kind="bool").check(enable_sdf):
            self._grid = voxel, padding_for(voxel, sdf_padding)
        elif sdf_voxel_size is not None or sdf_padding is not None:
            warn_caller("sdf_voxel_size and sdf_padding matter only with enable_sdf", UserWarning)
        super().__init__(meshes, scene_offsets, poses, scales, capacity, name)

    @classmethod
    def from_parts(cls, models: Any, **options: Any) -> "MeshGeom":
        """A geom with an element for each part that has a mesh, so that each can be moved.

        Instances of a mesh share its memory, so this also holds models that are too large to weld.

        Args:
            models: A `Model` or a file for `load_model`, or a list with one for each scene.
            options: The keyword arguments of `MeshGeom`.
        """
        one = isinstance(models, Model | str | os.PathLike)
        given = [models] if one else list(models)
        split = {
            entry: instances_of(entry if isinstance(entry, Model) else load_model(entry))
            for entry in dict.fromkeys(given)
        }
        if not (parts := [part for entry in given for part in split[entry]]):
            raise ValueError("models must hold at least one model; got none")
        offsets = None if one else np.cumsum([0, *(len(split[entry]) for entry in given)])
        names, shapes, poses, scales = map(list, zip(*parts, strict=True))
        geom = cls(shapes, offsets, poses, scales, **options)
        geom._names = names
        return geom

    def _shown(self) -> Shown:
        places = {shape: k for k, shape in enumerate(dict.fromkeys(self._shapes))}
        which = np.array([places[shape] for shape in self._shapes], np.int32)
        return Shown(list(places), which, self._names)

    def _is_one(self, given: object) -> bool:
        return is_one_mesh(given)

    def _read(self, name: str, shape: Any) -> Shape:
        read = shape_of(name, shape)
        if self._solid and is_inside_out(read.triangles):
            advice = "reverse them, or pass solid=False for a room"
            warn_caller(
                f"{name}: the faces point inward, so nothing is inside; {advice}", UserWarning
            )
        return read

    def _build(self, shape: Shape, device: wp.Device) -> tuple[Asset, object]:
        asset, mesh = mesh_asset(shape.triangles, self._solid, device)
        if self._grid is not None:
            volume = SdfVolume.from_mesh(
                shape.triangles, *self._grid, solid=self._solid, device=device
            )
            with_grid(asset, volume, device).padding = self._grid[1]
        return asset, mesh

    def _own_triangles(self, element: int) -> Triangles:
        triangles: Triangles = self._shapes[element].triangles
        return triangles


class VolumeGeom(_AssetGeom):
    """`SdfVolume` grids, one for each element or one for all, sampled trilinearly.

    Outside a grid, the distance to it is added to the value on its edge.
    """

    _kind, _plural = VOLUME, "volumes"

    def __init__(
        self,
        volumes: SdfVolume | Iterable[SdfVolume],
        scene_offsets: ArrayLike = None,
        poses: ArrayLike = None,
        scales: ArrayLike = None,
        capacity: int | None = None,
        *,
        name: str = "volume",
    ) -> None:
        super().__init__(volumes, scene_offsets, poses, scales, capacity, name)

    def _is_one(self, given: object) -> bool:
        return isinstance(given, SdfVolume)

    def _read(self, name: str, shape: Any) -> SdfVolume:
        if not isinstance(shape, SdfVolume):
            raise TypeError(f"{name} must be an SdfVolume; got a {type(shape).__name__}")
        return shape

    def _build(self, shape: SdfVolume, device: wp.Device) -> tuple[Asset, object]:
        return with_grid(Asset(), shape, device), None

    def _own_triangles(self, element: int) -> Triangles:
        volume = self._shapes[element]
        return grid_surface(volume.values, volume.origin, volume.voxel_size)
