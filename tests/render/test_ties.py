"""Surfaces in the same place have one winner, in packets and in the kernel that a GPU runs."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.render.test_tracing import PINHOLE, both_ways
from track_gen import io
from track_gen._src.io.courses.batches import batch_of
from track_gen.render import look_at
from track_gen.scene import BoxGeom, MeshGeom, PlaneGeom, Road, build_scene

SQUARE = [(-60, -60, 0), (60, -60, 0), (60, 60, 0), (-60, 60, 0)], [(0, 1, 2), (0, 2, 3)]
EYES = np.array([(-4, 0.3, 0.15), (-5, -4, 1.1), (1, -6, 4), (3, 2, 30), (-1.5, 0.4, 2)])


def level_eight():
    """Its two passes cross at the origin, a quarter and three quarters into the lap."""
    t = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    center = np.stack([30 * np.cos(t), 15 * np.sin(2 * t), 0 * t], 1)
    ahead = np.roll(center, -1, 0) - np.roll(center, 1, 0)
    aside = 1.5 * np.cross((0, 0, 1), ahead) / np.linalg.norm(ahead, axis=1, keepdims=True)
    borders = {"left": center + aside, "right": center - aside}
    return batch_of([io.Road(center=center, half_width=np.full(200, 1.5), **borders)], "cpu")


def seen(scene):
    return both_ways(scene, EYES, look_at(EYES, (0, 0, 0)))


@pytest.mark.parametrize("floor", ["mesh", "box", "plane"])
def test_a_road_lies_on_a_floor_of_its_own_height_and_that_on_the_ground(floor):
    sunk = np.eye(4)
    sunk[2, 3] = -0.5
    geoms = {
        "mesh": [PlaneGeom(), MeshGeom(SQUARE, solid=False)],
        "box": [PlaneGeom(), BoxGeom([(60, 60, 0.5)], poses=[sunk])],
        "plane": [PlaneGeom()],
    }[floor]
    scenes = (build_scene(level_eight(), [*others, Road()]) for others in ([], geoms))
    for alone, found in zip(*map(seen, scenes), strict=True):
        on_top = (alone["geom"] == 0) & (alone["normal"][..., 2] > 0.99999)
        assert on_top.sum() > 300 and (found["geom"][on_top] == len(geoms)).all()
        np.testing.assert_allclose(found["distance"][on_top], alone["distance"][on_top], rtol=1e-6)
        beside = (alone["geom"] < 0) & (found["distance"] < 50)
        assert beside.sum() > 300 and (found["geom"][beside] == len(geoms) - 1).all()


def test_at_a_level_crossing_the_earlier_pass_is_seen():
    turns = Rotation.from_quat(look_at(EYES, (0, 0, 0))).as_matrix()
    rays = np.einsum("vij,hwj->vhwi", turns, PINHOLE)
    for found in seen(build_scene(level_eight(), [Road()])):
        points = EYES[:, None, None] + rays * found["distance"].clip(0, 1e3)[..., None]
        shared = np.linalg.norm(points, axis=-1) < 1.3
        assert shared.sum() > 40 and (found["element"][shared] < 200).all()
