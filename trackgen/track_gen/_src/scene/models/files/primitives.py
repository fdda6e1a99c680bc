"""The triangles of a glTF file."""

from typing import Any

import numpy as np

from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry
from track_gen._src.scene.models.files.geometry import INDEX_BYTES, Geometry, rows
from track_gen._src.scene.models.files.materials import Mapping, Paint
from track_gen._src.scene.models.model import Mesh

_LIST, _STRIP, _FAN = 4, 5, 6


def triangle_count(document: Document, primitive: Entry) -> int:
    """By what the file declares. Points and lines have none."""
    mode, attributes = primitive.whole("mode", _LIST, _FAN + 1), primitive.child("attributes")
    if mode < _LIST or not attributes.has("POSITION"):
        return 0
    holder, key = (primitive, "indices") if primitive.has("indices") else (attributes, "POSITION")
    accessor = document.follow(holder, key, "accessors")
    corners = rows(accessor)
    if key == "indices":
        accessor.choice("componentType", INDEX_BYTES)
        accessor.choice("type", {"SCALAR": 1})
    if mode == _LIST and corners % 3:
        raise accessor.fault("count", "a multiple of 3, for a list of triangles")
    return corners // 3 if mode == _LIST else max(corners - 2, 0)


def accessors_of(document: Document, primitive: Entry, paint: Paint | None) -> dict[str, Entry]:
    """Those that are read, by their role. Without a `paint`, the shape's alone."""
    keys, given = ["POSITION"], primitive.child("attributes")
    if paint is not None:
        keys += ["COLOR_0", "NORMAL", *(uv.attribute for uv in (paint.uv, paint.emission_uv) if uv)]
    found = {key: document.follow(given, key, "accessors") for key in keys if given.has(key)}
    if primitive.has("indices"):
        found["indices"] = document.follow(primitive, "indices", "accessors")
    return found


def read_mesh(
    geometry: Geometry, primitive: Entry, given: dict[str, Entry], paint: Paint | None, axes: Any
) -> Mesh:
    """`axes` turns the file's vectors so that z is up."""
    count = rows(given["POSITION"])
    faces, used = _faces(geometry, primitive, given.get("indices"), count)

    def column(key: str, *kinds: str) -> Any:
        if key not in given:
            return None
        if rows(given[key]) != count:
            raise given[key].fault("count", f"{count:,}, as for the POSITION of {primitive.name}")
        values = geometry.floats(given[key], *kinds, used=used)
        # Exporters leave NaN in the normals and uv of faces that have no area.
        return values if key == "POSITION" else np.where(np.abs(values) < 1e9, values, 0)

    def mapped(mapping: Mapping | None) -> Any:
        if mapping is None:
            return None
        uv = column(mapping.attribute, "VEC2")
        uv = np.zeros((len(vertices), 2)) if uv is None else uv
        return uv @ np.transpose(mapping.turn) + mapping.offset

    with primitive.blamed():
        vertices = column("POSITION", "VEC3") @ axes.T
        if paint is None:
            return Mesh(vertices, faces)
        colors, normals = column("COLOR_0", "VEC3", "VEC4"), column("NORMAL", "VEC3")
        return Mesh(
            vertices,
            faces,
            paint.material,
            uv=mapped(paint.uv),
            colors=None if colors is None else np.clip(colors[:, :3], 0, 1),
            normals=None if normals is None else normals @ axes.T,
            emission_uv=mapped(paint.emission_uv),
        )


def _faces(
    geometry: Geometry, primitive: Entry, indices: Entry | None, count: int
) -> tuple[Any, Any]:
    """Also the vertices that they use, as many primitives may draw on one long list."""
    from trimesh.util import triangle_fans_to_faces, triangle_strips_to_faces

    used: Any = slice(None)
    name = f"{primitive.name}.indices"
    corners = np.arange(count) if indices is None else geometry.indices(indices, count, name)
    if len(corners) < count:
        used, corners = np.unique(corners, return_inverse=True)
    if (mode := primitive.whole("mode", _LIST)) == _LIST:
        return corners.reshape(-1, 3), used
    return (triangle_strips_to_faces if mode == _STRIP else triangle_fans_to_faces)([corners]), used
