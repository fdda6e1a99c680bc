"""Triangles, lit so that their sides can be told apart."""

import numpy as np
from numpy.typing import NDArray

from workbench.model.arrays import Floats, unit
from workbench.palette import Colour
from workbench.view.mesh import Shape, polygons
from workbench.view.solids import LIGHT


def facets(vertices: Floats, faces: NDArray[np.int32], colour: Colour, lift: float = 0.0) -> Shape:
    """`lift` moves the surface outward, clear of anything else that is drawn in its place."""
    corners = vertices[faces]
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    light = 0.5 + 0.55 * np.abs(normals @ LIGHT)
    outward = np.zeros_like(vertices)
    np.add.at(outward, faces, normals[:, None])
    return polygons(corners + lift * unit(outward)[faces], light[:, None, None] * colour)
