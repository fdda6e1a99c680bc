"""Triangle meshes from files and from other libraries."""

import io
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.files.faults import Fault, check_limit, faults_as, size_of
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.geoms.obj import read_obj
from track_gen._src.scene.geoms.tessellation import Triangles, merged
from track_gen._src.scene.inputs import on_host, require
from track_gen._src.scene.models.files.document import SUFFIXES, Document
from track_gen._src.scene.models.gltf import open_document, read_model
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.models.shapes import Shape, welded

_UP_AXES = {".obj": "z", ".glb": "y", ".gltf": "y", ".stl": "z", ".ply": "z"}


def load_mesh(path: str | os.PathLike[str], *, up: str | None = None) -> Triangles:
    """The `(vertices, faces)` of an OBJ, GLB, glTF, STL or PLY file, as one mesh with z up.

    `up` is the file's vertical axis: by default `"y"` for GLB and glTF, else `"z"`.
    The `[n, 3]` vertices keep the file's unit and origin, and the `[m, 3]` faces index them.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _UP_AXES:
        raise ValueError(f"{path}: a mesh file must end in one of {', '.join(_UP_AXES)}")
    up = _UP_AXES[suffix] if up is None else check_choice("up", up, "y", "z")
    if suffix in SUFFIXES:
        return _welded(str(path), open_document(path), up).triangles
    path.stat()  # a missing file is an OSError
    with faults_as(ValueError, path):
        check_limit("model_bytes", size_of(path))
        parts = read_obj(path) if suffix == ".obj" else _read_other(path)
        check_limit("triangles", len(parts[1]))
    vertices, faces = _checked(str(path), *parts).triangles
    if up == "y":
        vertices = np.stack([vertices[:, 0], -vertices[:, 2], vertices[:, 1]], 1)
    return vertices, faces


def _read_other(path: Path) -> tuple[Any, Any]:
    import trimesh  # slow to import

    kind, content = path.suffix.lower()[1:], path.read_bytes()
    try:
        content = _whole_stl(content) if kind == "stl" else _whole_ply(content)
        scene = trimesh.load_scene(io.BytesIO(content), kind, process=False, skip_materials=True)
        parts = [(part.vertices, part.faces) for part in scene.dump() if hasattr(part, "faces")]
    except Fault:
        raise
    except Exception as error:  # its readers raise whatever a damaged file makes them
        raise ValueError(f"{path}: not a readable {kind.upper()} file ({error})") from None
    return merged(part for part in parts if len(part[1]))


def _whole_stl(content: bytes) -> bytes:
    """trimesh takes a binary file of the wrong length for text, and skips an unfinished solid."""
    if len(content) == 84 + 50 * (count := int.from_bytes(content[80:84], "little")):
        check_limit("triangles", count)
        return content
    text = _plain(content).strip()
    if not text.rpartition(b"\n")[2].strip().lower().startswith(b"endsolid"):
        raise ValueError("it is neither as long as its header says, nor text that ends in endsolid")
    return text


def _whole_ply(content: bytes) -> bytes:
    """trimesh reads as much of a text file as there is."""
    header, end, body = content.partition(b"end_header")
    for element, count in re.findall(rb"[\r\n]element\s+(\S+)\s+(\d+)", header):
        if element == b"face":
            check_limit("triangles", int(count))
        if int(count) > len(body):
            raise ValueError(f"its header gives {int(count):,} rows to {len(body):,} bytes")
    if re.search(rb"format\s+ascii", header):
        body = _plain(body)
        declared = sum(map(int, re.findall(rb"[\r\n]element\s+\S+\s+(\d+)", header)))
        if (found := len(body.strip().splitlines())) < declared:
            raise ValueError(f"it ends after {found:,} of the {declared:,} rows in its header")
    return _plain(header) + end + body


def _plain(text: bytes) -> bytes:
    """Only names and comments can hold other characters, in whatever encoding."""
    return re.sub(rb"\r\n?", b"\n", text).decode("ascii", "ignore").encode()


def is_inside_out(triangles: Triangles) -> bool:
    """Whether a closed mesh's faces point at what they enclose."""
    vertices, faces = triangles
    a, b, c = (vertices - vertices.mean(0))[faces.T].astype(float)
    areas = np.cross(b - a, c - a)
    closed = np.linalg.norm(areas.sum(0)) < 1e-4 * np.linalg.norm(areas, axis=1).sum()
    return bool(closed and (areas * a).sum() < -1e-4 * np.abs(areas * a).sum())


def is_one_mesh(value: object) -> bool:
    if isinstance(value, str | os.PathLike | wp.Mesh | Model | Shape) or hasattr(value, "faces"):
        return True
    try:
        return len(value) == 2 and np.shape(value[0])[1:] == (3,)  # type: ignore[arg-type, index]
    except (TypeError, ValueError, KeyError):
        return False


def triangles_of(name: str, mesh: Any) -> Triangles:
    return shape_of(name, mesh).triangles


def shape_of(name: str, mesh: Any) -> Shape:
    """From a path, a `Model`, a `wp.Mesh`, `(vertices, faces)`, or an object with those two."""
    if not is_one_mesh(mesh):
        raise TypeError(
            f"{name} must be a path, a Model, a wp.Mesh, a trimesh or (vertices, faces); "
            f"got {mesh!r:.60}"
        )
    if isinstance(mesh, Shape):
        return mesh
    if isinstance(mesh, Model):
        return _welded(name, mesh)
    if isinstance(mesh, str | os.PathLike):
        if (path := Path(mesh).expanduser()).suffix.lower() not in SUFFIXES:
            return Shape(load_mesh(path))
        (document := open_document(path)).fetch_pictures()
        return _welded(str(path), document)
    if isinstance(mesh, wp.Mesh):
        return _checked(name, mesh.points, mesh.indices.numpy().reshape(-1, 3))
    return _checked(name, *((mesh.vertices, mesh.faces) if hasattr(mesh, "faces") else mesh))


def _welded(name: str, source: Model | Document, up: str = "y") -> Shape:
    model = source if isinstance(source, Model) else read_model(source, "shape", up)
    return replace(_checked(name, *welded(name, model)), source=source)


def _checked(name: str, vertices: Any, faces: Any) -> Shape:
    points = on_host(f"{name}: vertices", vertices, (3,))
    corners = on_host(f"{name}: faces", faces, (3,), np.int32)
    require(f"{name}: vertices", points, np.abs(points) < 1e12, "finite")
    known = (corners >= 0) & (corners < len(points))
    require(f"{name}: faces", corners, known, f"vertex indices from 0 to {len(points) - 1}")
    a, b, c = points[corners.T].astype(float)
    if not (kept := np.cross(b - a, c - a).any(1)).any():
        raise ValueError(f"{name}: the mesh has no triangle with an area")
    return Shape((points, corners[kept]), kept=kept)
