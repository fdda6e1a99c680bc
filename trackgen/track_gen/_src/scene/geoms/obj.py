"""OBJ files. trimesh parses them, and this sees to what it would misread without a word."""

import io
import re
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.files.faults import LIMITS, Fault, check_limit

_STATEMENT = re.compile(r"^[^\S\n]*([vf])(?!\S)((.*\\[^\S\n]*\n)*.*)", re.MULTILINE)
_POINT = re.compile(r"([-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?( |$)){3}", re.ASCII)
_POLYGON = re.compile(r"(-?[1-9]\d{0,9}( |$)){3,}", re.ASCII)


def read_obj(path: Path) -> tuple[Any, Any]:
    """Only `v` and `f` matter to a solid, so it is no harm if a name is in another encoding."""
    import trimesh  # slow to import

    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise ValueError(f"{path}: not text in UTF-8: save it in that encoding")
    check_limit("triangles", text.count("\nf "))
    points, polygons = _statements(path, re.sub(r"#.*|/\S*", "", text))
    if not polygons:
        return [], []
    counts = np.array([polygon.count(" ") - 2 for polygon in polygons])
    check_limit("triangles", int(counts.sum()))
    # With a triangle among them, trimesh makes fans of all polygons, in the file's order.
    plain = "\n".join([*points, *polygons, "f 1 1 1"])
    scene = trimesh.load_scene(io.StringIO(plain), "obj", process=False, maintain_order=True)
    (mesh,) = scene.geometry.values()
    vertices, faces = np.asarray(mesh.vertices), np.asarray(mesh.faces)[:-1]
    # The fan of a concave polygon may fold back on itself, and so cover too much.
    owners, (a, b, c) = np.repeat(np.arange(len(counts)), counts), vertices[faces.T]
    normals = np.cross(b - a, c - a)
    overall = np.add.reduceat(normals, np.cumsum(counts) - counts)[owners]
    folded = np.unique(owners[(normals * overall).sum(1) < 0])
    if (corners := counts[folded].max(initial=0) + 2) > (most := LIMITS["concave_corners"]):
        raise Fault(f"a concave face may have {most:,} corners; got {corners:,}. Triangulate it")
    mended = [_ears([int(word) - 1 for word in polygons[k].split()[1:]], vertices) for k in folded]
    return vertices, np.vstack([faces[~np.isin(owners, folded)], *mended])


def _statements(path: Path, text: str) -> tuple[list[str], list[str]]:
    """The `v` and `f` lines as trimesh needs them: evenly spaced, with vertices counted from 1."""
    points, polygons = list[str](), list[str]()
    total = sum(found[1] == "v" for found in _STATEMENT.finditer(text))
    for found in _STATEMENT.finditer(text):
        words = found[2].replace("\\", " ").split()
        if found[1] == "v":
            if _POINT.match(point := " ".join(words[:3])):
                points.append(f"v {point}")
                continue
            problem = "v needs 3 finite numbers"
        elif _POLYGON.fullmatch(" ".join(words)):
            corners = [c if c > 0 else len(points) + 1 + c for c in map(int, words)]
            if min(corners) > 0 and max(corners) <= total:
                polygons.append("f " + " ".join(map(str, corners)))
                continue
            problem = f"f names a vertex outside the file's {total}"
        else:
            problem = "f needs 3 or more vertex numbers, from 1"
        line = text.count("\n", 0, found.start()) + 1
        raise ValueError(f"{path}, line {line}: {problem}; got {found[0].strip()!r:.60}")
    return points, polygons


def _ears(corners: list[int], vertices: Any) -> list[list[int]]:
    """Triangles that cover a polygon, which may be concave."""
    points = vertices[corners] - vertices[corners[0]]
    normal = np.cross(points, np.roll(points, -1, 0)).sum(0)
    u, v = np.roll(np.arange(3), -int(np.argmax(np.abs(normal))))[1:]
    flat = list(points[:, u] + 1j * points[:, v] * np.sign(normal[3 - u - v]))

    def turn(a: complex, b: complex, c: complex) -> float:
        return ((b - a).conjugate() * (c - a)).imag

    def is_ear(i: int) -> bool:
        a, b, c = flat[i - 2], flat[i - 1], flat[i]
        others = (p for p in flat if p not in (a, b, c))
        covers = (min(turn(a, b, p), turn(b, c, p), turn(c, a, p)) >= 0 for p in others)
        return turn(a, b, c) > 0 and not any(covers)

    left, triangles = list(corners), []
    while len(left) > 2:
        i = next(filter(is_ear, range(len(left))), 0)
        triangles.append([left[i - 2], left[i - 1], left[i]])
        del left[i - 1], flat[i - 1]
    return triangles
