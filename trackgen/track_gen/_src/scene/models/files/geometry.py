"""The arrays and node matrices of a glTF file, as trimesh reads them.

trimesh allocates whatever a file declares, and its meshes lose sparse values, fans and all but one
set of texture coordinates. So it is given only what is in use and known to fit, and the arrays go
through it as custom attributes, which it leaves as they are.
"""

import io
import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry

INDEX_BYTES = {5121: 1, 5123: 2, 5125: 4}
_BYTES = {5120: 1, 5122: 2, 5126: 4, **INDEX_BYTES}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_NO_VERTICES = Entry({"count": 0, "componentType": 5126, "type": "VEC3"})


def rows(accessor: Entry) -> int:
    return accessor.whole("count", below=3 * LIMITS["triangles"] + 1)


class Geometry:
    """The values of these `accessors`, and a matrix for each node's entry in `places`."""

    def __init__(self, document: Document, accessors: Iterable[Entry], places: list[Any]) -> None:
        from trimesh.exchange.gltf import load_gltf  # slow to import

        wanted = {accessor.name: accessor for accessor in accessors}
        stored = [each for accessor in wanted.values() for each in (accessor, *_sparse(accessor))]
        check_limit("bytes_of_arrays", sum(rows(each) * _row_bytes(each) for each in stored))
        checked = (_checked(document, *each) for each in enumerate([_NO_VERTICES, *stored]))
        arrays, views, buffers = zip(*checked, strict=True)
        columns = {"POSITION": 0} | {f"_{each.name}": k for k, each in enumerate(stored, 1)}
        plain = {
            "buffers": [{"uri": str(k)} for k in range(len(buffers))],
            "bufferViews": views,
            "accessors": arrays,
            "meshes": [{"primitives": [{"attributes": columns}]}],
            "nodes": places,
            "scenes": [{"nodes": list(range(len(places)))}],
        }
        resolver: Any = {str(k): content for k, content in enumerate(buffers)}
        read = load_gltf(io.BytesIO(json.dumps(plain).encode()), resolver, skip_materials=True)
        self.matrices = {int(edge["frame_to"]): edge["matrix"] for edge in read["graph"]}
        (mesh,) = read["geometry"].values()
        self._arrays = {name[1:]: x for name, x in mesh.get("vertex_attributes", {}).items()}
        for accessor in wanted.values():
            if sparse := _sparse(accessor):
                at, values = sparse
                patched = self._arrays[accessor.name] = self._arrays[accessor.name].copy()
                patched[self.indices(at, len(patched), at.name)] = self._arrays[values.name]

    def indices(self, accessor: Entry, below: int, name: str) -> Any:
        if (indices := self._arrays[accessor.name].ravel()).size and indices.max() >= below:
            raise Fault(f"{name} must be below {below:,}; got {indices.max():,}")
        return indices

    def floats(self, accessor: Entry, *kinds: str, used: Any = slice(None)) -> Any:
        accessor.choice("type", dict.fromkeys(kinds))
        stored = self._arrays[accessor.name][used]
        if stored.dtype.kind != "f" and accessor.choice("normalized", {False: 0, True: 1}, False):
            return np.maximum(stored / np.float32(np.iinfo(stored.dtype).max), -1)
        return stored.astype(np.float32)


def _row_bytes(accessor: Entry) -> int:
    return accessor.choice("componentType", _BYTES) * accessor.choice("type", _WIDTHS)


def _sparse(accessor: Entry) -> list[Entry]:
    """Its places and its values, as accessors of their own."""
    if not (sparse := accessor.child("sparse")):
        return []
    at, values = sparse.child("indices"), sparse.child("values")
    at.choice("componentType", INDEX_BYTES)
    count = {"count": sparse.whole("count", below=rows(accessor) + 1)}
    alike = {key: accessor.values.get(key) for key in ("componentType", "type")}
    return [
        Entry(part.values | kind | count | {"bufferView": part.whole("bufferView")}, part.name)
        for part, kind in ((at, {"type": "SCALAR"}), (values, alike))
    ]


def _checked(document: Document, number: int, accessor: Entry) -> tuple[Any, Any, Any]:
    """An accessor that stays within its view, the view, and the bytes."""
    count, row = rows(accessor), _row_bytes(accessor)
    plain = {"count": count} | {key: accessor.values[key] for key in ("componentType", "type")}
    if not (count and accessor.has("bufferView")):
        return plain, {"buffer": number, "byteLength": 0}, b""
    data, view = document.view(accessor)
    start, stride = accessor.whole("byteOffset", 0), view.whole("byteStride", 0, 256) or row
    if stride < row:
        raise view.fault("byteStride", f"at least {row}, the length of a row of {accessor.name}")
    if (end := start + (count - 1) * stride + row) > len(data):
        raise Fault(
            f"{accessor.name} needs {end:,} bytes for its {count:,} rows, "
            f"and {view.name} has {len(data):,}"
        )
    gaps = {"byteStride": stride} if stride > row else {}  # with a stride, trimesh makes a copy
    layout = {"buffer": number, "byteLength": len(data), **gaps}
    return plain | {"bufferView": number, "byteOffset": start}, layout, data
