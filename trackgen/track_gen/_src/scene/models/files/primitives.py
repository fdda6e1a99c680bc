"""The triangles of a glTF file."""

from typing import Any

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry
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
    corners = document.rows(accessor)
    if mode == _LIST and corners % 3:
        raise accessor.fault("count", "a multiple of 3, for a list of triangles")
    return corners // 3 if mode == _LIST else max(corners - 2, 0)


def read_mesh(document: Document, primitive: Entry, paint: Paint | None, axes: Any) -> Mesh:
    """Without a `paint`, the shape alone. `axes` turns the file's vectors so that z is up."""
    attributes = primitive.child("attributes")
    count = document.rows(document.follow(attributes, "POSITION", "accessors"))
    faces, used = _faces(document, primitive, count)

    def column(key: str, *widths: int) -> Any:
        if not attributes.has(key):
            return None
        accessor = document.follow(attributes, key, "accessors")
        if document.rows(accessor) != count:
            raise accessor.fault("count", f"{count:,}, as for the POSITION of {primitive.name}")
        values = document.floats(accessor, widths, used)
        # Exporters leave NaN in the normals and uv of faces that have no area.
        return values if key == "POSITION" else np.where(np.abs(values) < 1e9, values, 0)

    def mapped(mapping: Mapping | None) -> Any:
        if mapping is None:
            return None
        uv = column(mapping.attribute, 2)
        uv = np.zeros((len(vertices), 2)) if uv is None else uv
        return uv @ np.transpose(mapping.turn) + mapping.offset

    with primitive.blamed(), np.errstate(invalid="ignore"):
        vertices = column("POSITION", 3) @ axes.T
        if paint is None:
            return Mesh(vertices, faces)
        colors, normals = column("COLOR_0", 3, 4), column("NORMAL", 3)
        return Mesh(
            vertices,
            faces,
            paint.material,
            uv=mapped(paint.uv),
            colors=None if colors is None else np.clip(colors[:, :3], 0, 1),
            normals=None if normals is None else normals @ axes.T,
            emission_uv=mapped(paint.emission_uv),
        )


def _faces(document: Document, primitive: Entry, count: int) -> tuple[Any, Any]:
    """Also the vertices that they use, as many primitives may draw on one long list."""
    used: Any = slice(None)
    if primitive.has("indices"):
        corners = document.indices(document.follow(primitive, "indices", "accessors"))
        if (last := corners.max()) >= count:
            raise Fault(f"{primitive.name}.indices must be below {count:,}; got {last:,}")
        if len(corners) < count:
            used, corners = np.unique(corners, return_inverse=True)
    else:
        corners = np.arange(count)
    mode = primitive.whole("mode", _LIST)
    if mode == _LIST:
        return corners.reshape(-1, 3), used
    k = np.arange(len(corners) - 2)
    order = (k, k + 1 + k % 2, k + 2 - k % 2) if mode == _STRIP else (k + 1, k + 2, 0 * k)
    return corners[np.stack(order, 1)], used
