"""Triangles, lit so that their sides can be told apart."""

import numpy as np
from numpy.typing import NDArray

from workbench.model.arrays import Floats, floats, unit
from workbench.palette import Colour
from workbench.view.mesh import Shape, polygons

_LIGHT = floats([0.36, -0.48, 0.8])


def facets(vertices: Floats, faces: NDArray[np.int32], colour: Colour, lift: float = 0.0) -> Shape:
    """`lift` moves the surface outward, clear of anything else that is drawn in its place."""
    corners = vertices[faces]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    light = 0.5 + 0.55 * np.abs(normals @ _LIGHT)
    outward = np.zeros_like(vertices)
    np.add.at(outward, faces, normals[:, None])
    return polygons(corners + lift * unit(outward)[faces], light[:, None, None] * colour)
