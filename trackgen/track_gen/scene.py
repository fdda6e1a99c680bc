"""Solid 3D scenes, many at once: signed distances, rays and moving spheres.

Kernels of your own take `scene.data`, a `SceneData`, and call `closest_surface`,
`cast_ray` and `cast_sphere`, each of which returns a `Hit`.
"""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.scene.geoms.cache import sdf_cache_dir
    from track_gen._src.scene.geoms.geom import Geom
    from track_gen._src.scene.geoms.mesh_files import load_mesh
    from track_gen._src.scene.geoms.meshes import MeshGeom, VolumeGeom
    from track_gen._src.scene.geoms.posed import PosedGeom
    from track_gen._src.scene.geoms.shapes import (
        BoxGeom,
        CapsuleGeom,
        ConeGeom,
        PlaneGeom,
        SphereGeom,
    )
    from track_gen._src.scene.geoms.volume import SdfVolume
    from track_gen._src.scene.models.gltf import load_model
    from track_gen._src.scene.models.model import Environment, Light, Material, Mesh, Model, Part
    from track_gen._src.scene.models.textures import Texture
    from track_gen._src.scene.queries import Hits
    from track_gen._src.scene.scene import WarpScene
    from track_gen._src.scene.search.data import ALL_GEOMS, Hit, SceneData
    from track_gen._src.scene.search.questions import cast_ray, cast_sphere, closest_surface
    from track_gen._src.scene.solids.component import CourseScene, build_scene
    from track_gen._src.scene.solids.furniture import Cones, Frames, Obstacles
    from track_gen._src.scene.solids.ground import Ground
    from track_gen._src.scene.solids.parts import CoursePart
    from track_gen._src.scene.solids.strips import Road, Walls
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "ALL_GEOMS",
    "BoxGeom",
    "CapsuleGeom",
    "ConeGeom",
    "Cones",
    "CoursePart",
    "CourseScene",
    "Environment",
    "Frames",
    "Geom",
    "Ground",
    "Hit",
    "Hits",
    "Light",
    "Material",
    "Mesh",
    "MeshGeom",
    "Model",
    "Obstacles",
    "Part",
    "PlaneGeom",
    "PosedGeom",
    "Road",
    "SceneData",
    "SdfVolume",
    "SphereGeom",
    "Texture",
    "VolumeGeom",
    "Walls",
    "WarpScene",
    "build_scene",
    "cast_ray",
    "cast_sphere",
    "closest_surface",
    "load_mesh",
    "load_model",
    "sdf_cache_dir",
]
