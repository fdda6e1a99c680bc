"""Small scenes for the tests of lenses and film."""

import numpy as np

from track_gen.render import Renderer
from track_gen.scene import BoxGeom, SphereGeom, WarpScene

AHEAD = 0, 0, 0, 1


def poses_at(positions):
    poses = np.tile(np.eye(4), (len(positions), 1, 1))
    poses[:, :3, 3] = positions
    return poses


def balls(positions, radii, device=None, scenes=1):
    radii = np.broadcast_to(radii, len(positions))
    return WarpScene(scenes, device).add(SphereGeom(radii, poses=poses_at(positions)))


def wall(distance, device=None, scenes=1):
    box = BoxGeom([[0.5, 500, 500]], poses=poses_at([[distance + 0.5, 0, 0]]))
    return WarpScene(scenes, device).add(box)


def frames(renderer, mask=None):
    return {name: image.numpy().copy() for name, image in renderer.render(mask).items()}


def still(scene, *size, **options):
    return frames(Renderer(scene, *size, **{"fidelity": "low"} | options))


def linear(rgb):
    x = rgb / 255
    return np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
