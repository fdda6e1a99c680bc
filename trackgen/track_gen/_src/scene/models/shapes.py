"""A model as one solid mesh, which remembers where its triangles came from."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.files.faults import LIMITS, Fault
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.gltf import Detail, read_model
from track_gen._src.scene.models.model import Mesh, Model, Part


@dataclass(frozen=True, eq=False)
class Shape:
    """What a `MeshGeom` keeps of a mesh. A file's pictures are decoded only if it is drawn."""

    triangles: tuple[npt.NDArray[np.float32], npt.NDArray[np.int32]]
    source: Model | Document | None = None
    kept: Any = None
    """Which faces of the source's `pieces` have an area, and so are among `triangles`."""

    @property
    def has_materials(self) -> bool:
        """Or vertex colours. It is found without decoding anything."""
        if not isinstance(self.source, Document):
            return self.source is not None
        with suppress(Fault):  # in a mesh that no node uses
            meshes = self.source.root.items("meshes")
            primitives = (primitive for mesh in meshes for primitive in mesh.items("primitives"))
            return any(
                p.has("material") or p.child("attributes").has("COLOR_0") for p in primitives
            )
        return True

    @cached_property
    def drawn(self) -> Model:
        """With its looks, if it has any."""
        return self.model("looks") or Model((Part("mesh", (Mesh(*self.triangles),)),))

    def model(self, detail: Detail) -> Model | None:
        """For "looks", None if it is a file that says nothing of them."""
        if not isinstance(self.source, Document):
            return self.source
        model = read_model(self.source, detail)
        says_something = self.has_materials or model.lights or model.environment
        return model if detail != "looks" or says_something else None


class Shown(NamedTuple):
    """The shapes that a geom's elements have."""

    shapes: list[Shape]
    which: npt.NDArray[np.int32] | wp.array[int]
    """For each element, a position in `shapes`. One on the device may change at any time."""
    names: list[str] | None = None
    """For each element, if its model does not tell."""
    links: int = 0
    """If above 0, so many elements in turn are one thing, whatever their parts."""


def pieces(model: Model) -> Iterator[tuple[int, Part, Mesh]]:
    """Each mesh with its part and that part's position, in the order in which they are welded."""
    return ((k, part, mesh) for k, part in enumerate(model.parts) for mesh in part.meshes)


def welded(name: str, model: Model) -> tuple[Any, Any]:
    """The vertices and faces of all parts, in the model's frame."""
    if (count := sum(len(mesh.faces) for _, _, mesh in pieces(model))) > LIMITS["triangles"]:
        raise ValueError(
            f"{name}: has {count:,} triangles as one mesh, and the limit is "
            f"{LIMITS['triangles']:,}. With MeshGeom.from_parts, instances share their triangles"
        )
    vertices, faces, first = [np.zeros((0, 3), np.float32)], [np.zeros((0, 3), np.int32)], 0
    for _, part, mesh in pieces(model):
        turn, shift = part.transform[:3, :3], part.transform[:3, 3]
        vertices.append((mesh.vertices @ turn.T + shift).astype(np.float32))
        faces.append(first + (mesh.faces[:, ::-1] if np.linalg.det(turn) < 0 else mesh.faces))
        first += len(mesh.vertices)
    return np.concatenate(vertices), np.concatenate(faces)
