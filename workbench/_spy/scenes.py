"""The meshes that a spied `SceneEnv` flies in, unless they have looks of their own."""

from typing import Any

import polyscope as ps
from numpy.typing import NDArray

from workbench import palette
from workbench._spy.feed import SpiedBatch
from workbench.view.facets import facets
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, joined


def _shaded(vertices: NDArray[Any], faces: NDArray[Any]) -> Shape:
    """Lighter with height, so that the top of a table stands out from the floor."""
    shape = facets(vertices, faces, palette.WALL)
    heights = shape.vertices[:, 2:] - shape.vertices[:, 2].min()
    return shape._replace(colours=shape.colours * (0.25 + 0.4 * heights / (heights.max() or 1)))


class Scenes(Layer):
    """Faces are hidden from behind, unless `two_sided`, so that one can look into a room."""

    def __init__(self, meshes: list[tuple[NDArray[Any], NDArray[Any]]], two_sided: bool) -> None:
        self.mesh, self._two_sided = Mesh("scenes"), two_sided
        self._shapes = [_shaded(*mesh) for mesh in meshes]

    def rebuild(self, showing: Showing) -> None:
        batch, grid = showing.batch, showing.grid
        assert isinstance(batch, SpiedBatch)
        plain = [
            (self._shapes[scene.number], offset)
            for scene, offset in zip(batch.scenes, grid.offsets, strict=True)
            if not scene.has_looks
        ]
        placed = [shape._replace(vertices=shape.vertices + offset) for shape, offset in plain]
        self.mesh.show(joined(placed) if placed else None)
        if placed and not self._two_sided:
            ps.get_surface_mesh(self.mesh.name).set_back_face_policy("cull")
