"""Signed distances on a grid, and their baking from a mesh."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import warp as wp

from track_gen._src.core.checks import get_device
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import check_positive
from track_gen._src.scene.geoms.cache import cached_grid
from track_gen._src.scene.geoms.mesh_files import triangles_of
from track_gen._src.scene.geoms.tessellation import Triangles
from track_gen._src.scene.inputs import Floats, on_host, require
from track_gen._src.scene.search.data import FAR, Asset, Bounds
from track_gen._src.scene.search.fields import mesh_distance

_MOST_NODES = 512**3
_PADDING_VOXELS = 4


@wp.kernel(enable_backward=False)
def _bake(
    first: int, asset: Asset, origin: wp.vec3, voxel: float, grid_out: wp.array3d[float]
) -> None:
    column = first + wp.tid()
    i, j = column // grid_out.shape[1], column % grid_out.shape[1]
    for k in range(grid_out.shape[2]):
        node = origin + wp.vec3(float(i), float(j), float(k)) * voxel
        grid_out[i, j, k] = mesh_distance(asset, node, FAR).w


@dataclass(frozen=True, eq=False)
class SdfVolume:
    """Signed distances at the nodes of a grid: `values[i, j, k]` is that of the point
    `origin + voxel_size * (i, j, k)`. The grid should reach past the solid on every side.
    """

    values: Floats
    """`[nx, ny, nz]` distances in metres, negative inside, along the volume's own axes."""
    origin: Any
    """`[3]`: the place of `values[0, 0, 0]`, in metres in the volume's own frame."""
    voxel_size: float
    """The distance between neighbouring nodes, in metres."""

    def __post_init__(self) -> None:
        given: Any = self.values
        shape = tuple(np.shape(given.numpy() if isinstance(given, wp.array) else given))
        if len(shape) != 3 or min(shape) < 2:
            raise ValueError(f"values must be a 3D array, 2 or more a side; got {list(shape)}")
        values = on_host("values", given, shape[1:])
        require("values", values.ravel(), np.isfinite(values.ravel()), "finite")
        origin = on_host("origin", self.origin, ())
        if origin.shape != (3,) or not np.isfinite(origin).all():
            raise ValueError(f"origin must be 3 finite numbers; got {self.origin!r:.60}")
        values.flags.writeable = origin.flags.writeable = False
        object.__setattr__(self, "values", values)
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "voxel_size", check_positive("voxel_size", self.voxel_size))

    @classmethod
    def from_mesh(
        cls,
        mesh: Any,
        voxel_size: float,
        padding: float | None = None,
        *,
        solid: bool = True,
        device: wp.Device | str | None = None,
    ) -> Self:
        """Bake a mesh, as `MeshGeom` takes it, or load the same bake from the cache.

        The grid reaches `padding` beyond the mesh's box, by default four voxels.
        """
        vertices, faces = triangles = triangles_of("mesh", mesh)
        voxel, where = check_positive("voxel_size", voxel_size), get_device(device)
        margin = padding_for(voxel, padding)
        low, high = vertices.min(0) - margin, vertices.max(0) + margin
        shape = tuple(math.ceil(float(side) / voxel) + 1 for side in high - low)
        if math.prod(shape) > _MOST_NODES:
            raise ValueError(
                f"a voxel size of {voxel:g} gives this mesh a grid of {list(shape)}, and the limit "
                f"is {_MOST_NODES:,} nodes: use larger voxels"
            )

        def bake() -> Floats:
            asset, _keep = mesh_asset(triangles, solid, where)
            grid = wp.empty(shape, float, where)
            job = Job(_bake, shape[0] * shape[1], [asset, wp.vec3(*low), voxel, grid], where)
            ctx = LaunchContext.for_call(where)
            job(ctx)
            ctx.synchronize()
            return np.array(grid.numpy())

        recipe = repr((len(vertices), shape, voxel, margin, bool(solid))).encode()
        recipe += vertices.astype("<f4").tobytes() + faces.astype("<i4").tobytes()
        return cls(cached_grid(recipe, shape, bake), low, voxel)


def padding_for(voxel: float, padding: float | None) -> float:
    return _PADDING_VOXELS * voxel if padding is None else check_positive("padding", padding)


def _bounds(low: Any, high: Any) -> Any:
    return filled(Bounds, low=wp.vec3(*low), high=wp.vec3(*high))


def mesh_asset(triangles: Triangles, solid: bool, device: wp.Device) -> tuple[Asset, object]:
    """The asset, and the mesh that must outlive it."""
    vertices, faces = triangles
    mesh = wp.Mesh(
        wp.array(vertices, wp.vec3, device=device),
        wp.array(faces.ravel(), wp.int32, device=device),
        support_winding_number=bool(solid),
    )
    bounds = _bounds(vertices.min(0), vertices.max(0))
    return filled(Asset, mesh=mesh.id, solid=int(solid), bounds=bounds), mesh


def with_grid(asset: Asset, volume: SdfVolume, device: wp.Device) -> Asset:
    grid: Any = wp.array(volume.values, float, device=device)
    asset.grid, asset.voxel = grid, volume.voxel_size
    reach = (np.array(volume.values.shape) - 1) * volume.voxel_size
    asset.bounds = _bounds(volume.origin, volume.origin + reach)
    return asset
