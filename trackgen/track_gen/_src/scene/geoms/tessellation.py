"""Triangles that look like a geom's elements, for drawing and export."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import numpy.typing as npt

from track_gen._src.scene.search.data import BOX, CONE, MESH, PLANE, ROAD, WALL, GeomData

Triangles = tuple[npt.NDArray[np.float32], npt.NDArray[np.int32]]

_SIDES = 16
_PLANE_REACH = 100.0


def tessellate(geom: GeomData, scene: int, own: Callable[[int], Triangles]) -> Triangles:
    row = min(scene, len(geom.count) - 1)
    first, count = int(geom.first.numpy()[row]), int(geom.count.numpy()[row])
    if count == 0:
        return merged([])
    if geom.kind >= WALL:
        each = 1 if geom.kind == WALL else 2
        sections = geom.points[each * first : each * (first + count)].numpy().reshape(-1, 2, 3)
        return _strip(geom.kind, sections, *geom.profile.numpy()[row])
    parts = []
    for body in geom.bodies[first : first + count].numpy():
        if geom.kind >= MESH:
            vertices, faces = own(int(body["element"]))
            vertices = vertices * body["size"][0]
        else:
            vertices, faces = _shape(geom.kind, body["size"])
        parts.append((vertices @ body["rotation"].T + body["position"], faces))
    return merged(parts)


def merged(parts: Iterable[tuple[Any, Any]]) -> Triangles:
    vertices, faces, offset = [np.zeros((0, 3))], [np.zeros((0, 3), int)], 0
    for points, triangles in parts:
        vertices.append(points)
        faces.append(triangles + offset)
        offset += len(points)
    return np.concatenate(vertices).astype(np.float32), np.concatenate(faces).astype(np.int32)


def _tube(rings: Any, closed: bool) -> Triangles:
    """The skin over ``[rings, corners, 3]``, facing out if they turn left about their order."""
    index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
    a, d = (index, np.roll(index, -1, 0)) if closed else (index[:-1], index[1:])
    b, c = np.roll(a, -1, 1), np.roll(d, -1, 1)
    return rings.reshape(-1, 3), np.stack([a, b, c, a, c, d], -1).reshape(-1, 3)


def _shape(kind: int, size: Any) -> Triangles:
    x, y, z = size
    if kind in (BOX, PLANE):
        outline = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
        outline *= (x, y) if kind == BOX else x * _PLANE_REACH
        profile = [(0, -z), (1, -z), (1, z), (0, z)] if kind == BOX else [(1, 0), (0, 0)]
    else:
        turn = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
        outline = x * np.stack([np.cos(turn), np.sin(turn)], 1)
        profile = [(0, 0), (1, 0), (0, z)]
        if kind != CONE:
            cap = [(np.cos(a), z + x * np.sin(a)) for a in np.linspace(0, np.pi / 2, 5)]
            profile = [(width, -height) for width, height in reversed(cap)] + cap
    rings = [np.c_[outline * width, np.full(len(outline), height)] for width, height in profile]
    return _tube(np.array(rings), closed=False)


def _strip(kind: int, sections: Any, skin: float, height: float) -> Triangles:
    inner, outer = sections[:, 0], sections[:, 1]
    across = (outer - inner) * (1, 1, 0)
    across *= skin / np.maximum(np.linalg.norm(across, axis=1, keepdims=True), 1e-30)
    up = np.array([0.0, 0.0, 1.0])
    if kind == ROAD:
        loops = [[inner - skin * up, outer - skin * up, outer + skin * up, inner + skin * up]]
    else:
        corners = [-skin * up, across, across + height * up, (height + skin) * up]
        corners += [height * up - across, -across]
        loops = [[line + corner for corner in corners] for line in (inner, outer)]
    parts = [_tube(np.stack(loop, 1), closed=True) for loop in loops]
    outer_is_left = np.cross(np.roll(inner, -1, 0) - inner, across)[:, 2].sum() > 0
    return merged((points, faces if outer_is_left else faces[:, ::-1]) for points, faces in parts)


def grid_surface(values: Any, origin: Any, voxel: float) -> Triangles:
    """The zero level of a grid, as a surface net: one vertex in each cell that it crosses."""
    padded = np.pad(values, 1, constant_values=1e3 * voxel)
    corners, places = [], []
    for axis, (step, u, v) in enumerate(np.roll(np.eye(3, dtype=int), -k, 0) for k in range(3)):
        nodes = np.argwhere(np.diff(padded < 0, axis=axis))
        a, b = padded[tuple(nodes.T)], padded[tuple((nodes + step).T)]
        cells = np.stack([nodes - u - v, nodes - v, nodes, nodes - u], 1)
        cells[a >= 0] = cells[a >= 0, ::-1]
        corners.append(np.ravel_multi_index(tuple(cells.reshape(-1, 3).T), padded.shape))
        places.append(np.repeat(nodes + np.outer(a / (a - b), step), 4, 0))
    _, index, shares = np.unique(np.concatenate(corners), return_inverse=True, return_counts=True)
    sums = np.zeros((len(shares), 3))
    np.add.at(sums, index, np.concatenate(places))
    faces = index.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return merged([(origin + (sums / shares[:, None] - 1) * voxel, faces)])
