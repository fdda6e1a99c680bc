"""The vehicles nearest to the eye, in the bodies that cameras see."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving import field
from workbench.model.driving.timeline import Body
from workbench.view.mesh import Shape, polygons
from workbench.view.models import shades, srgb

_LIVERY = 1.0, 0.0, 1.0  # which no other part has
_SHADOW = 0.09, 0.1, 0.12


class Replica:
    """It poses the links itself, as a kernel would have to compile on the UI thread."""

    def __init__(self, size: field.Size, *, flies: bool) -> None:
        self._size, self._flies = floats(size), flies
        self._rig = field.rig_for(size, _LIVERY, flies=flies)
        self._links: dict[str, tuple[Floats, Floats]] = {}
        colours = []
        for link in (link for link in self._rig.links if link.model):
            meshes = [(part.transform, mesh) for part in link.model.parts for mesh in part.meshes]
            corners = [(m.vertices @ t[:3, :3].T + t[:3, 3])[m.faces] for t, m in meshes]
            a, b, c = floats(np.concatenate(corners)).swapaxes(0, 1)
            self._links[link.name] = np.stack([a, b, c, c], 1), unit(np.cross(b - a, c - a))
            colours += [np.tile(mesh.material.color, (len(mesh.faces), 1)) for _, mesh in meshes]
        self._colours = srgb(np.concatenate(colours))
        self._is_livery = (self._colours == _LIVERY).all(1, keepdims=True)

    def posed(self, body: Body, size: Floats, offset: Floats, livery: Floats) -> Shape:
        """As quads, like the view's own models, and stretched to `size` in plan."""
        angles = field.joints_of(body, self._rig, flies=self._flies)
        base, stretch = field.pose_of(body), size[[0, 1, 1]] / self._size[[0, 1, 1]]
        frames: dict[str | None, Floats] = {None: np.eye(4, dtype=np.float32)}
        quads, normals = [], []
        for link in self._rig.links:
            frame = frames[link.parent] @ floats(link.origin)
            for angle in angles[self._rig.coordinate_slices[link.name]]:
                frame[:3, :3] = frame[:3, :3] @ _turn(floats(link.axis), angle)
            frames[link.name] = frame
            if link.name in self._links:
                corners, facing = self._links[link.name]
                placed = (base[:3, :3] * stretch) @ frame[:3]
                quads.append(corners.reshape(-1, 3) @ placed[:, :3].T + placed[:, 3])
                normals.append(facing @ (base[:3, :3] @ frame[:3, :3]).T)
        colours = np.where(self._is_livery, livery, self._colours) * shades(np.concatenate(normals))
        if not self._flies:
            under = floats([(1, 1), (-1, 1), (-1, -1), (1, -1)]) * size[:2] * (0.9, 0.8)
            quads.append(np.c_[under, np.full(4, 0.012 * size[1])] @ base[:3, :3].T)
            colours = np.vstack([colours, _SHADOW])
        points = floats(np.concatenate(quads) + (base[:3, 3] + offset)).reshape(-1, 4, 3)
        return polygons(points, np.minimum(colours, 1)[:, None])


def replica_for(size: Floats, *, flies: bool) -> Replica:
    """Sizes that are nearly alike share one."""
    return _replica(tuple(float(f"{max(half, 1e-6):.2g}") for half in size), flies)


@lru_cache(16)
def _replica(size: field.Size, flies: bool) -> Replica:
    return Replica(size, flies=flies)


def _turn(axis: Floats, angle: float) -> Floats:
    cross = np.cross(np.eye(3), axis)
    return floats(np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross)
