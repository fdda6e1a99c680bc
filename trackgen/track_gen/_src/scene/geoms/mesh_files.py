"""Triangle meshes from files and from other libraries."""

import io
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.geoms.obj import read_obj
from track_gen._src.scene.geoms.tessellation import Triangles, merged
from track_gen._src.scene.inputs import on_host, require

_UP_AXES = {".obj": "z", ".glb": "y", ".stl": "z", ".ply": "z"}


def load_mesh(path: str | os.PathLike[str], *, up: str | None = None) -> Triangles:
    """The `(vertices, faces)` of an OBJ, GLB, STL or PLY file, all parts together, with z up.

    `up` is the file's vertical axis: by default `"y"` for GLB, as glTF has it, else `"z"`.
    The `[n, 3]` vertices keep the file's unit and origin, and the `[m, 3]` faces index them.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _UP_AXES:
        raise ValueError(f"{path}: a mesh file must end in one of {', '.join(_UP_AXES)}")
    up = _UP_AXES[suffix] if up is None else check_choice("up", up, "y", "z")
    parts = read_obj(path) if suffix == ".obj" else _read_other(path)
    vertices, faces = _checked(str(path), *parts)
    if up == "y":
        vertices = np.stack([vertices[:, 0], -vertices[:, 2], vertices[:, 1]], 1)
    return vertices, faces


def _read_other(path: Path) -> tuple[Any, Any]:
    import trimesh  # slow to import

    kind, content = path.suffix.lower()[1:], path.read_bytes()
    try:
        if kind != "glb":
            content = _whole_stl(content) if kind == "stl" else _whole_ply(content)
        scene = trimesh.load_scene(io.BytesIO(content), kind, process=False, skip_materials=True)
        parts = [(part.vertices, part.faces) for part in scene.dump() if hasattr(part, "faces")]
    except Exception as error:  # its readers raise whatever a damaged file makes them
        raise ValueError(f"{path}: not a readable {kind.upper()} file ({error})") from None
    return merged(part for part in parts if len(part[1]))


def _whole_stl(content: bytes) -> bytes:
    """trimesh takes a binary file of the wrong length for text, and skips an unfinished solid."""
    if len(content) == 84 + 50 * int.from_bytes(content[80:84], "little"):
        return content
    text = _plain(content).strip()
    if not text.rpartition(b"\n")[2].strip().lower().startswith(b"endsolid"):
        raise ValueError("it is neither as long as its header says, nor text that ends in endsolid")
    return text


def _whole_ply(content: bytes) -> bytes:
    """trimesh reads as much of a text file as there is."""
    header, end, body = content.partition(b"end_header")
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
    if isinstance(value, str | os.PathLike | wp.Mesh) or hasattr(value, "faces"):
        return True
    try:
        return len(value) == 2 and np.shape(value[0])[1:] == (3,)  # type: ignore[arg-type, index]
    except (TypeError, ValueError, KeyError):
        return False


def triangles_of(name: str, mesh: Any) -> Triangles:
    """From a path, a `wp.Mesh`, `(vertices, faces)`, or an object with those two."""
    if not is_one_mesh(mesh):
        raise TypeError(
            f"{name} must be a path, a wp.Mesh, a trimesh or (vertices, faces); got {mesh!r:.60}"
        )
    if isinstance(mesh, str | os.PathLike):
        return load_mesh(mesh)
    if isinstance(mesh, wp.Mesh):
        return _checked(name, mesh.points, mesh.indices.numpy().reshape(-1, 3))
    return _checked(name, *((mesh.vertices, mesh.faces) if hasattr(mesh, "faces") else mesh))


def _checked(name: str, vertices: Any, faces: Any) -> Triangles:
    points = on_host(f"{name}: vertices", vertices, (3,))
    corners = on_host(f"{name}: faces", faces, (3,), np.int32)
    require(f"{name}: vertices", points, np.abs(points) < 1e12, "finite")
    known = (corners >= 0) & (corners < len(points))
    require(f"{name}: faces", corners, known, f"vertex indices from 0 to {len(points) - 1}")
    a, b, c = points[corners.T].astype(float)
    corners = corners[np.cross(b - a, c - a).any(1)]
    if not len(corners):
        raise ValueError(f"{name}: the mesh has no triangle with an area")
    return points, corners
