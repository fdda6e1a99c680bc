"""Small models, and many posed copies of one as a single shape."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from workbench.model.arrays import Floats, floats, unit
from workbench.palette import Colour
from workbench.view.mesh import Shape, polygons

LIGHT = floats([0.36, -0.48, 0.8])


def revolved(profile: Sequence[Sequence[float]], sides: int) -> Floats:
    """Quads, from the radii and heights of rings round z."""
    radius, height = floats(profile).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides + 1) + np.pi / 4
    rings = np.stack(np.broadcast_arrays(radius * np.cos(angles), radius * np.sin(angles), height))
    rings = np.moveaxis(rings, 0, -1)
    quads = np.stack([rings[:-1, :-1], rings[:-1, 1:], rings[1:, 1:], rings[1:, :-1]], 2)
    return floats(quads.reshape(-1, 4, 3))


# Each is `[quad, 4, 3]`, and reaches 1 from its origin.
CUBE = np.concatenate(
    [
        revolved([[2**0.5, -1.0], [2**0.5, 1.0]], 4),
        floats([[[1, 1, 1], [-1, 1, 1], [-1, -1, 1], [1, -1, 1]]]),
    ]
)
CONE = revolved([[1.0, 0.0], [0.08, 1.0]], 7)
_LATITUDES = np.linspace(0, np.pi, 7)
BALL = revolved(np.stack([np.sin(_LATITUDES), -np.cos(_LATITUDES)], 1).tolist(), 10)
_ARROW = floats([[1.0, 0, 0], [0.66, 0.17, 0], [0.66, 0, 0], [0.66, -0.17, 0]])
_SHAFT = floats([[0, 0.045, 0], [0, -0.045, 0], [0.7, -0.045, 0], [0.7, 0.045, 0]])
ARROW = np.stack([_ARROW, _SHAFT, _ARROW[:, [0, 2, 1]], _SHAFT[:, [0, 2, 1]]])


def copies(
    model: Floats, origins: Floats, axes: Floats, colours: ArrayLike, *, lit: bool = True
) -> Shape:
    """`axes[i]` has the rows that the model's x, y and z become; `colours` is one, or one each."""
    quads = (model.reshape(-1, 3) @ floats(axes)).reshape(-1, *model.shape)
    tints: Floats = floats(colours).reshape(-1, 1, 1, 3)
    if lit:
        normals = np.cross(model[:, 2] - model[:, 0], model[:, 3] - model[:, 1])
        light = unit(floats(axes)) @ LIGHT  # in the model's own axes
        tints = tints * (0.74 + 0.32 * light @ unit(normals).T)[..., None, None]
    return polygons(quads + origins[:, None, None], tints)


def upright(forward: Floats) -> Floats:
    """Rows forward, left and up, with left level."""
    forward = unit(forward)
    left = unit(np.cross(floats([0, 0, 1]), forward))
    return np.stack([forward, left, np.cross(forward, left)], -2)


def ramp(colours: Sequence[Colour], values: ArrayLike, low: float, high: float) -> Floats:
    """The colour of each value, on a scale that runs evenly through `colours`."""
    shares = (np.nan_to_num(values) - low) / (high - low or 1)
    stops = np.linspace(0, 1, len(colours))
    return floats(np.stack([np.interp(shares, stops, c) for c in np.transpose(colours)], -1))
