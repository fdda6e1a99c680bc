"""Triangle meshes of a geom's elements, for drawing and for export."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from track_gen._src.scene.search.data import BOX, CONE, PLANE

Triangles = tuple[npt.NDArray[np.float32], npt.NDArray[np.int32]]

_SIDES = 16
_PLANE_REACH = 100.0


class Solid(NamedTuple):
    """A closed mesh in the world's frame, whose faces are counter-clockwise from outside."""

    vertices: npt.NDArray[np.float64]
    faces: npt.NDArray[Any]
    pieces: npt.NDArray[Any]
    """Rows of vertex indices whose convex hulls make up the solid. A user's mesh has none."""


def merged(parts: Iterable[tuple[Any, ...]]) -> Triangles:
    vertices, faces, offset = [np.zeros((0, 3))], [np.zeros((0, 3), int)], 0
    for points, triangles, *_ in parts:
        vertices.append(points)
        faces.append(triangles + offset)
        offset += len(points)
    return np.concatenate(vertices).astype(np.float32), np.concatenate(faces).astype(np.int32)


def _skin(near: Any, far: Any) -> Any:
    """The triangles between rings of vertex indices. A diagonal leads to the next corner."""
    corners = near, np.roll(near, -1, 1), np.roll(far, -1, 1), far
    return np.stack(corners, -1)[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def tube(sections: Any, closed: bool = True) -> Solid:
    """Through `[n, corners, 3]` convex cross-sections, with a piece between each two.

    It is a loop, or else has a lid on each end.
    """
    vertices = sections.reshape(-1, 3)
    near = np.arange(len(vertices)).reshape(sections.shape[:2])
    far = np.roll(near, -1, 0)
    if closed:
        faces = _skin(near, far)
    else:
        near, far = near[:-1], far[:-1]
        lid = np.array([(0, k + 1, k) for k in range(1, sections.shape[1] - 1)])
        faces = np.vstack([_skin(near, far), near[0][lid], far[-1][lid[:, ::-1]]])
    a, b, c = (vertices - vertices[0])[faces.T]
    faces_out = (np.cross(a, b) * c).sum() >= 0
    return Solid(vertices, faces if faces_out else faces[:, ::-1], np.hstack([near, far]))


def together(solids: list[Solid]) -> Solid:
    """One solid of several, whose pieces have equally many corners."""
    if not solids:
        return Solid(np.zeros((0, 3)), np.zeros((0, 3), int), np.zeros((0, 0), int))
    starts = np.cumsum([0, *(len(solid.vertices) for solid in solids)])
    return Solid(
        np.vstack([solid.vertices for solid in solids]),
        np.vstack([solid.faces + start for solid, start in zip(solids, starts, strict=False)]),
        np.vstack([solid.pieces + start for solid, start in zip(solids, starts, strict=False)]),
    )


def convex_bodies(kind: int, positions: Any, rotations: Any, sizes: Any) -> Solid:
    """One piece at each position. The other arrays are as in `Body`, or one entry for all."""
    unit, faces = _unit_shape(kind)
    size = sizes[..., None, :].astype(float)
    if kind in (BOX, PLANE, CONE):
        local = unit * (size[..., [0, 0, 2]] if kind == CONE else size)
    else:  # a sphere is a capsule of no height
        local = unit * size[..., :1] + np.sign(unit) * size * (0, 0, 1)
    vertices = local @ rotations.swapaxes(-1, -2) + positions[:, None]
    pieces = np.arange(len(positions) * len(unit)).reshape(-1, len(unit))
    return Solid(vertices.reshape(-1, 3), pieces[:, faces].reshape(-1, 3), pieces)


@functools.cache
def _unit_shape(kind: int) -> tuple[Any, Any]:
    """An outline that is scaled by each width of a profile, and raised to its height."""
    turn = np.linspace(0, 2 * np.pi, _SIDES, endpoint=False)
    outline = np.stack([np.cos(turn), np.sin(turn)], 1)
    cap = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(1e-9, np.pi / 2, 5)]
    profiles: dict[int, list[tuple[float, float]]] = {
        BOX: [(0, -1), (1, -1), (1, 1), (0, 1)],
        PLANE: [(_PLANE_REACH, 0), (0, 0)],
        CONE: [(0, 0), (1, 0), (0, 1)],
    }
    profile = profiles.get(kind, [(width, -height) for width, height in reversed(cap)] + cap)
    if kind in (BOX, PLANE):
        outline = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    rings = [np.c_[outline * width, np.full(len(outline), height)] for width, height in profile]
    # A ring of no width becomes one vertex, and its triangles of no area go.
    vertices, index = np.unique(np.vstack(rings).round(12) + 0.0, axis=0, return_inverse=True)
    index = index.reshape(len(rings), -1)
    faces = _skin(index[:-1], index[1:])
    return vertices, faces[(faces != np.roll(faces, 1, 1)).all(1)]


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
