"""Coloured triangles, and a Polyscope mesh that shows them without being rebuilt."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polyscope as ps
from numpy.typing import ArrayLike, NDArray

from workbench.model.arrays import Floats
from workbench.model.batches.batch import Batch
from workbench.palette import Colour


class Shape(NamedTuple):
    """`vertices` and their sRGB `colours` are `[V, 3]`; `faces` is `[F, 3]`."""

    vertices: Floats
    faces: NDArray[np.int32]
    colours: Floats


def polygons(corners: Floats, colours: ArrayLike) -> Shape:
    """Fans from the first corner of each polygon; `corners` is `[..., corner, 3]`."""
    sides = corners.shape[-2]
    return _shape(corners, _fan_faces(corners.size // (3 * sides), sides), colours)


def bands(
    left: Floats, right: Floats, colours: ArrayLike, is_open: NDArray[np.bool_] | None = None
) -> Shape:
    """Strips between two loops, each `[loop, point, 3]`. `colours` broadcasts to that.

    A strip goes on from its last point to its first, unless it `is_open`.
    """
    colours, faces = np.asarray(colours, np.float32)[..., None, :], _band_faces(*left.shape[:2])
    if is_open is not None and is_open.any():
        is_drawn = np.ones(left.shape[:2], bool)
        is_drawn[is_open, -1] = False
        faces = faces[is_drawn.repeat(2)]
    return _shape(np.stack([left, right], 2), faces, colours)


def joined(shapes: Iterable[Shape]) -> Shape:
    vertices, faces, colours = zip(*shapes, strict=True)
    starts = np.cumsum([0, *map(len, vertices)], dtype=np.int32)
    faces = tuple(part + start for part, start in zip(faces, starts, strict=False))
    return Shape(np.concatenate(vertices), np.concatenate(faces), np.concatenate(colours))


def padded(corners: Floats, colours: ArrayLike) -> Shape:
    """`polygons`, and enough empty ones that a slightly different number has the same faces."""
    tints = np.broadcast_to(np.asarray(colours, np.float32), corners.shape)
    corners, tints = (each.reshape(-1, *corners.shape[-2:]) for each in (corners, tints))
    step = max(1 << max(len(corners).bit_length() - 2, 0), 64)
    spare = np.zeros((-len(corners) % step, *corners.shape[1:]), np.float32)
    return polygons(*(np.concatenate([each, spare]) for each in (corners, tints)))


def by_validity(batch: Batch, envs: NDArray[np.intp], valid: Colour, invalid: Colour) -> Floats:
    """`[env, 1, 3]`."""
    return np.array([invalid, valid], np.float32)[batch.looks_valid[envs].astype(int), None]


class Mesh:
    """While the faces stay the same, showing a new shape only rewrites two buffers."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.shape: Shape | None = None

    def show(self, shape: Shape | None) -> None:
        before, self.shape = self.shape, shape if shape and len(shape.faces) else None
        if self.shape is None:
            ps.remove_surface_mesh(self.name, error_if_absent=False)
            return
        vertices, faces, colours = self.shape
        fits = before is not None and len(before.vertices) == len(vertices)
        if before and fits and (before.faces is faces or np.array_equal(before.faces, faces)):
            mesh = ps.get_surface_mesh(self.name)
            mesh.update_vertex_positions(vertices)
            mesh.get_quantity_buffer("colour", "colors").update_data(colours)
        else:
            mesh = ps.register_surface_mesh(
                self.name, vertices, faces, material="flat", back_face_policy="identical"
            )
            mesh.add_color_quantity("colour", colours, enabled=True)
        ps.request_redraw()


def _shape(points: Floats, faces: NDArray[np.int32], colours: ArrayLike) -> Shape:
    spread = np.broadcast_to(np.asarray(colours, np.float32), points.shape)
    return Shape(points.reshape(-1, 3).astype(np.float32, copy=False), faces, spread.reshape(-1, 3))


@lru_cache(8)
def _fan_faces(count: int, sides: int) -> NDArray[np.int32]:
    second = np.arange(1, sides - 1)
    return _repeated(np.stack([0 * second, second, second + 1], 1), count, sides)


@lru_cache(8)
def _band_faces(loops: int, points: int) -> NDArray[np.int32]:
    a, b = 2 * np.arange(points), 2 * np.roll(np.arange(points), -1)
    return _repeated(np.stack([a, a + 1, b + 1, a, b + 1, b], 1), loops, 2 * points)


def _repeated(faces: NDArray[np.intp], count: int, stride: int) -> NDArray[np.int32]:
    return (faces + stride * np.arange(count)[:, None, None]).reshape(-1, 3).astype(np.int32)


def loop_slots(count: NDArray[np.int32], slots: int) -> NDArray[np.intp]:
    """`[env, slots]` indices from each line's first point to its last, thinned or with repeats."""
    index = np.arange(slots) * count[:, None].astype(np.intp) // slots
    index[:, -1] = np.maximum(count - 1, 0)
    return index


def placed(points: Floats, offsets: Floats, centres: Floats) -> Floats:
    """`[env, ..., 3]` points in scene coordinates. Those that are NaN go to the cell's centre."""
    per_env = (slice(None), *[None] * (points.ndim - 2))
    moved = points + offsets[per_env]
    if np.isfinite(moved).all():
        return moved
    return np.where(np.isfinite(moved.sum(-1, keepdims=True)), moved, centres[per_env])
