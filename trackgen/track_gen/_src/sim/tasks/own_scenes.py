"""The user's meshes as a pool from which envs are dealt their scenes."""

import hashlib
import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import GateSequence, Layout
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.scene.geoms.mesh_files import is_one_mesh, shape_of
from track_gen._src.scene.geoms.meshes import MeshGeom
from track_gen._src.scene.geoms.tessellation import Triangles
from track_gen._src.scene.geoms.volume import mesh_asset
from track_gen._src.scene.models.shapes import Shape, Shown
from track_gen._src.scene.search.data import Asset, GeomData

_SUFFIXES = ".glb", ".gltf", ".obj", ".ply", ".stl"
_FARTHEST = 2000.0  # up to here, a float32 position moves in steps of 0.12 mm or less
_TALLEST_ROOM = 200.0


class _Origin(NamedTuple):
    """What a pool knows of the file that a course came from."""

    path: str
    name: str
    format: str = "mesh"


class OwnScenes:
    """Meshes as they were read, because their files may change or be on another machine."""

    def __init__(self, given: Any) -> None:
        if not (is_one_mesh(given) or isinstance(given, Iterable)):
            raise TypeError(
                f"scenes must be mesh files, folders of them, or meshes; got {given!r:.60}"
            )
        entries = [
            m for entry in ([given] if is_one_mesh(given) else given) for m in _opened(entry)
        ]
        if not entries:
            raise ValueError("scenes must hold at least one mesh; got none")
        self.shapes = [shape_of(f"scenes[{k}]", entry) for k, entry in enumerate(entries)]
        self.meshes = [shape.triangles for shape in self.shapes]
        from_files = all(isinstance(entry, Path) for entry in entries)
        self._origins = [_Origin(str(path), path.stem) for path in entries] if from_files else []

    @property
    def digest(self) -> str:
        """Tells these scenes from others, or from the same in another order."""
        digest = hashlib.blake2b(digest_size=8)
        for vertices, faces in self.meshes:
            digest.update(vertices.tobytes() + faces.tobytes())
        return f"{len(self.meshes)} scenes, {digest.hexdigest()}"

    def in_words(self, k: int) -> str:
        name = self._origins[k].path if self._origins else f"scenes[{k}]"
        size = " x ".join(f"{side:.5g}" for side in np.ptp(self.meshes[k][0], axis=0))
        return f"{name}, of {size} m,"

    def check_coordinates(self, bounds: Any) -> None:
        """Refuse a flight where positions are too coarse for a step, and doubt other units."""
        limit = f"within {_FARTHEST:g} m of the origin along each axis, as positions are float32"
        units = "If it is in millimetres or centimetres, scale it to metres"
        for k, (vertices, _) in enumerate(self.meshes):
            low, high = vertices.min(0), vertices.max(0)
            if np.maximum(low, -high).max() > _FARTHEST:
                middle = ", ".join(f"{value:.0f}" for value in (low + high) / 2)
                raise ValueError(
                    f"{self.in_words(k)} must lie {limit}; got one round ({middle}). "
                    "Subtract that from its vertices, and from any bounds"
                )
            if bounds is None and np.abs(vertices).max() > _FARTHEST:
                raise ValueError(
                    f"{self.in_words(k)} must lie {limit}; got {np.abs(vertices).max():.5g} m. "
                    f"{units}. Otherwise centre it, or give bounds for the part to fly in"
                )
            if bounds is None and (high - low).min() > _TALLEST_ROOM:
                warnings.warn(
                    f"{self.in_words(k)} is very large. {units}. If its size is right, give bounds",
                    stacklevel=2,
                )
        if bounds is not None and np.abs(np.asarray(bounds, float)).max() > _FARTHEST:
            raise ValueError(f"bounds must lie {limit}; got {bounds!r:.60}")

    def as_courses(self) -> GateSequence:
        """A course without gates for each scene, so that scenes are dealt as courses are."""
        slots = 2  # with one, an array for the slots could not be told from one for the envs
        courses = GateSequence.alloc(Layout(len(self.meshes), slots, wp.get_device("cpu")))
        courses.valid.fill_(1)
        vars(courses)["courses"] = self._origins
        return courses


def names_a_mesh(given: object) -> bool:
    entries = given if isinstance(given, list | tuple) else [given]
    paths = (Path(entry) for entry in entries if isinstance(entry, str | os.PathLike))
    return any(path.suffix.lower() in _SUFFIXES for path in paths)


def _opened(entry: Any) -> list[Any]:
    if not isinstance(entry, str | os.PathLike):
        return [entry]
    if not (path := Path(entry).expanduser()).exists():
        raise FileNotFoundError(f"scenes: there is no file or folder {path}")
    if not path.is_dir():
        return [path]
    visible = (file for file in path.iterdir() if file.is_file() and file.name[0] != ".")
    if not (files := sorted(file for file in visible if file.suffix.lower() in _SUFFIXES)):
        raise ValueError(f"scenes: {path} has no file that ends in {', '.join(_SUFFIXES)}")
    return files


@wp.kernel(enable_backward=False)
def _show(first: int, dealt: wp.array[int], shelf: wp.array[Asset], out: wp.array[Asset]) -> None:
    e = first + wp.tid()
    out[e] = shelf[dealt[e]]


class DealtMesh(MeshGeom):
    """In each env, the one of `meshes` that the live `dealt` names. Each is stored once."""

    _patterned = True

    def __init__(self, meshes: list[Shape], dealt: wp.array[int]) -> None:
        super().__init__(meshes[0], np.arange(len(dealt) + 1), solid=False, name="scene")
        self._meshes, self._dealt = meshes, dealt

    def refresh(self, ctx: LaunchContext) -> None:
        self._show(ctx)
        self._job(ctx)

    def _allocate(self, num_scenes: int, device: wp.Device, **assets: Any) -> GeomData:
        data = super()._allocate(num_scenes, device)
        others = [mesh_asset(mesh.triangles, False, device) for mesh in self._meshes[1:]]
        self._shelved = [*self._built, *others]
        shelf: Any = wp.array([asset for asset, _ in self._shelved], Asset, device=device)
        self._show = loaded_job(_show, num_scenes, [self._dealt, shelf, data.assets], device)
        self.refresh(LaunchContext.for_call(device))
        return data

    def _own_triangles(self, element: int) -> Triangles:
        return self._meshes[int(self._dealt.numpy()[element])].triangles

    def _shown(self) -> Shown:
        return Shown(self._meshes, self._dealt)
