"""Distances in plain NumPy and double precision, written without the library."""

import numpy as np
import trimesh
import warp as wp
from scipy.spatial.transform import Rotation


def vectors(device, values):
    return wp.array(np.asarray(values, np.float32), dtype=wp.vec3, device=device)


def unit(values):
    return values / np.linalg.norm(values, axis=-1, keepdims=True)


def placed(*positions):
    poses = np.tile(np.eye(4), (len(positions), 1, 1))
    poses[:, :3, 3] = positions
    return poses


def random_poses(rng, n, spread=1.0):
    poses = placed(*rng.uniform(-spread, spread, (n, 3)))
    poses[:, :3, :3] = Rotation.from_quat(rng.normal(size=(n, 4))).as_matrix()
    return poses


def local(points, pose, scale=1.0):
    return (points - pose[:3, 3]) @ pose[:3, :3] / scale


def box(x, half):
    beyond = np.abs(x) - half
    return np.linalg.norm(np.maximum(beyond, 0), axis=-1) + np.minimum(beyond.max(-1), 0)


def segment(x, a, b):
    a, b = np.asarray(a, float), np.asarray(b, float)
    share = np.clip((x - a) @ (b - a) / max((b - a) @ (b - a), 1e-300), 0, 1)
    return np.linalg.norm(x - a - share[..., None] * (b - a), axis=-1)


def cone(x, radius, height):
    flat = np.stack([np.hypot(x[..., 0], x[..., 1]), x[..., 2]], -1)
    gap = np.minimum(segment(flat, (0, 0), (radius, 0)), segment(flat, (radius, 0), (0, height)))
    inside = (flat[..., 1] > 0) & (flat[..., 0] / radius + flat[..., 1] / height < 1)
    return np.where(inside, -gap, gap)


def shell(points, vertices, faces):
    mesh = trimesh.Trimesh(vertices, faces, process=False)
    return trimesh.proximity.closest_point_naive(mesh, points)[1]


def solid(points, mesh):
    """trimesh's distance, signed by the solid angle that the faces span."""
    a, b, c = (unit(mesh.triangles[None, :, k] - points[:, None]) for k in range(3))
    spans = np.arctan2((a * np.cross(b, c)).sum(-1), 1 + (a * b + b * c + c * a).sum(-1))
    return shell(points, mesh.vertices, mesh.faces) * np.where(spans.sum(1) > np.pi, -1, 1)


def torus():
    return trimesh.creation.torus(0.5, 0.2, major_sections=12, minor_sections=7)


def pierces_box(start, end, half):
    with np.errstate(divide="ignore", invalid="ignore"):
        times = np.stack([(-half - start), (half - start)]) / (end - start)
    return np.maximum(times.min(0).max(-1), 0) <= np.minimum(times.max(0).min(-1), 1)


def path_to_box(start, end, half):
    """The least distance along each segment: it is convex there, so bisect its slope."""
    low, high = np.zeros(len(start)), np.ones(len(start))
    for _ in range(24):
        middle = (low + high) / 2
        x = start + middle[:, None] * (end - start)
        rising = np.einsum("ij,ij->i", x - np.clip(x, -half, half), end - start) >= 0
        low, high = np.where(rising, low, middle), np.where(rising, middle, high)
    return box(x, half)


def frame_bars(opening, thickness, depth):
    """The centres and half extents of a gate's four bars, in its own frame."""
    out, long = opening + thickness / 2, opening + thickness
    centres = [(0, out, 0), (0, -out, 0), (0, 0, out), (0, 0, -out)]
    post, beam = (depth / 2, thickness / 2, long), (depth / 2, long, thickness / 2)
    return np.array(centres), np.array([post, post, beam, beam])
