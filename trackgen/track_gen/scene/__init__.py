"""Solid 3D scenes, many at once: signed distances, rays and moving spheres.

Kernels of your own take ``scene.data``, a :class:`SceneData`, and call :func:`closest_surface`,
:func:`cast_ray` and :func:`cast_sphere`, each of which returns a :class:`Hit`.
"""

from track_gen.scene._cache import sdf_cache_dir
from track_gen.scene._component import CourseScene, build_scene
from track_gen.scene._data import ALL_GEOMS, Hit, SceneData
from track_gen.scene._furniture import Cones, Frames, Obstacles
from track_gen.scene._geom import Geom
from track_gen.scene._ground import Ground
from track_gen.scene._mesh_files import load_mesh
from track_gen.scene._meshes import MeshGeom, VolumeGeom
from track_gen.scene._parts import CoursePart
from track_gen.scene._posed import PosedGeom
from track_gen.scene._queries import Hits
from track_gen.scene._scene import WarpScene
from track_gen.scene._search import cast_ray, cast_sphere, closest_surface
from track_gen.scene._shapes import BoxGeom, CapsuleGeom, ConeGeom, PlaneGeom, SphereGeom
from track_gen.scene._strips import Road, Walls
from track_gen.scene._volume import SdfVolume

__all__ = [
    "ALL_GEOMS",
    "BoxGeom",
    "CapsuleGeom",
    "ConeGeom",
    "Cones",
    "CoursePart",
    "CourseScene",
    "Frames",
    "Geom",
    "Ground",
    "Hit",
    "Hits",
    "MeshGeom",
    "Obstacles",
    "PlaneGeom",
    "PosedGeom",
    "Road",
    "SceneData",
    "SdfVolume",
    "SphereGeom",
    "VolumeGeom",
    "Walls",
    "WarpScene",
    "build_scene",
    "cast_ray",
    "cast_sphere",
    "closest_surface",
    "load_mesh",
    "sdf_cache_dir",
]
