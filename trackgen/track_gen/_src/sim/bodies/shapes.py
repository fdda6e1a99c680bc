"""The shapes that the built-in bodies are made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from track_gen._src.scene.geoms.tessellation import tube
from track_gen._src.scene.models.model import Material, Mesh

CARBON, RUBBER = Material((0.035, 0.037, 0.042)), Material((0.018, 0.018, 0.02))
METAL, WHITE = Material((0.5, 0.52, 0.55)), Material((0.85, 0.85, 0.85))
GLASS, YELLOW = Material((0.01, 0.03, 0.08)), Material((0.9, 0.65, 0.02))
TAIL_LIGHT = Material((0.4, 0.0, 0.0), emission=(0.8, 0.01, 0.01))
LIVERIES = tuple(
    Material(color)
    for color in (
        *((0.7, 0.025, 0.02), (0.02, 0.2, 0.8), (0.02, 0.5, 0.2), (0.42, 0.05, 0.6)),
        *((0.0, 0.55, 0.65), (0.9, 0.12, 0.4), (0.45, 0.7, 0.02), (0.8, 0.8, 0.8)),
    )
)
"""For the agents of a race in turn. None is the orange of gates or the yellow of cones."""


def skin(rings: ArrayLike, material: Material, smooth: bool = True) -> Mesh:
    """Over `[n, corners, 3]` convex cross-sections, with a flat lid on each end."""
    sections = np.asarray(rings, float)
    vertices, faces, _ = tube(sections, closed=False)
    if not smooth:
        return Mesh(vertices, faces, material)
    faces[-2 * (sections.shape[1] - 2) :] += len(vertices)
    used, corners = np.unique(faces, return_inverse=True)
    vertices, corners = vertices[used % len(vertices)], corners.reshape(-1, 3)
    a, b, c = vertices[corners.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, corners, np.cross(b - a, c - a)[:, None])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300
    return Mesh(vertices, corners.astype(np.int32), material, normals=normals)


def _circle(sides: int) -> tuple[Any, Any]:
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.cos(angles), np.sin(angles)


def hull(sections: Sequence[Sequence[float]], material: Material, y: float = 0.0) -> Mesh:
    """Along x, through rounded sections of x, half-width, bottom and top."""
    x, half, bottom, top = np.array(sections).T[..., None]
    across, up = (np.sign(each) * np.abs(each) ** 0.6 for each in _circle(12))
    z = bottom + (top - bottom) * (up + 1) / 2
    return skin(np.stack(np.broadcast_arrays(x, y + half * across, z), -1), material)


def turned(
    profile: Sequence[tuple[float, float]],
    material: Material,
    axis: int,
    centre: ArrayLike = (0, 0, 0),
    sides: int = 12,
) -> Mesh:
    """About the x, y or z `axis` through `centre`, from pairs of a place along it and a radius."""
    along, radius = np.array(profile).T[..., None]
    u, v = _circle(sides)
    rings = np.stack(np.broadcast_arrays(along, radius * u, radius * v), -1)
    return skin(np.roll(rings, axis, -1) + centre, material)


def ball(centre: ArrayLike, radius: float, material: Material) -> Mesh:
    angles = np.linspace(-1.3, 1.3, 6)
    return turned([(radius * np.sin(a), radius * np.cos(a)) for a in angles], material, 2, centre)


def rod(start: ArrayLike, end: ArrayLike, radius: float, material: Material) -> Mesh:
    ends = np.array([start, end], float)
    _, u, v = np.linalg.svd(ends[1:] - ends[:1])[2]
    ring = radius * np.stack(_circle(6), 1) @ [u, v]
    return skin(ends[:, None] + ring, material)


def slab(outline: Sequence[tuple[float, float]], y: Sequence[float], material: Material) -> Mesh:
    """A convex outline of x and z, drawn out between two values of y."""
    return skin([[(x, side, z) for x, z in outline] for side in y], material, smooth=False)


def box(low: Sequence[float], high: Sequence[float], material: Material) -> Mesh:
    (back, right, bottom), (front, left, top) = low, high
    outline = (back, bottom), (front, bottom), (front, top), (back, top)
    return slab(outline, (right, left), material)


def at(position: ArrayLike) -> Any:
    """The transform that moves there."""
    frame = np.eye(4)
    frame[:3, 3] = position
    return frame
