"""The blur of things that move, against closed forms."""

import numpy as np
import pytest
import warp as wp

from track_gen._src.scene.models.textures import to_linear
from track_gen._src.sim.bodies.shapes import WHITE, at, box
from track_gen.render import Link, Renderer, Rig, RigGeom
from track_gen.scene import BoxGeom, WarpScene

PLATE = box((0, -0.25, -0.5), (0.01, 0.25, 0.5), WHITE)


def light(renderer, mask=None):
    return to_linear(renderer.render(mask)["rgb"].numpy()[..., 0] / 255)


def staged(geom, worlds=1, device="cpu", **options):
    """The renderer, and a function for the share of the shutter in which `geom` covers a pixel."""
    wall = BoxGeom([(0.1, 50, 50)], poses=[at((9, 0, 0))], name="wall")
    scene, overlay = WarpScene(worlds, device).add(wall), WarpScene(worlds, device).add(geom)
    options |= {"overlay": overlay, "colors": {"wall": (0, 0, 0)}}
    renderer = Renderer(scene, **options)
    full = light(renderer).max()
    return renderer, lambda mask=None: light(renderer, mask) / full


@pytest.mark.parametrize("mover", ["box", "base", "joint"])
def test_a_streak_has_the_profile_of_its_travel(mover):
    slider = Rig([Link("plate", PLATE, joint="prismatic", axis=(0, 1, 0))])
    geom = RigGeom(slider, [0, 1, 2], at((4, 0, 0)))
    if mover == "box":
        geom = BoxGeom([(0.005, 0.25, 0.5)] * 2, [0, 1, 2], [at((4.005, 0, 0))] * 2)
    blur = {"motion_blur_samples": 32, "shutter_fraction": 0.5}
    renderer, cover = staged(geom, 2, width=128, height=2, output=("rgb", "depth"), **blur)
    if mover == "joint":
        geom.update(coordinates=[[3.0], [0.0]])
    else:
        name, x = ("poses", 4.005) if mover == "box" else ("bases", 4)
        geom.update(**{name: [at((x, 3, 0)), at((x, 0, 0))]})
    kept = [array.numpy().tobytes() for array in (geom._data.bodies, geom._data.tree)]
    moving, still = cover()[:, 0]
    y = (63.5 - np.arange(128)) * 4 / 64
    # The plate's middle is within 0.25 of y for this share of its way from 1.5 to 3.
    share = np.clip(np.minimum(y + 0.25, 3) - np.maximum(y - 0.25, 1.5), 0, None) / 1.5
    assert np.abs(moving - share).max() < 0.04 and np.abs(still - (np.abs(y) < 0.25)).max() < 0.02
    assert np.array_equal(renderer.images["depth"].numpy()[0, 0] < 5, np.abs(y - 3) < 0.25)
    assert kept == [array.numpy().tobytes() for array in (geom._data.bodies, geom._data.tree)]


@pytest.mark.parametrize("turns", [0.25, -0.4, 1.25, 3.0])
def test_a_blade_keeps_every_revolution(turns):
    width = 0.5  # of the blade, a sector, in radians
    tips = [(0, 3 * np.cos(a), 3 * np.sin(a)) for a in (-width / 2, width / 2)]
    sector = np.array([(0, 0, 0), *tips]), [(0, 1, 2)]
    geom = RigGeom(Rig([Link("blade", sector, None, "revolute", (1, 0, 0), (4, 0, 0))]))
    _, cover = staged(geom, width=24, height=24, motion_blur_samples=64, shutter_fraction=1.0)
    geom.update(coordinates=[turns * 2 * np.pi])
    y, z = np.meshgrid(*[(11.5 - np.arange(24)) * 4 / 12] * 2)
    ring, angle = np.hypot(y, z) < 2.8, np.arctan2(z, y)
    low, high = sorted((0, turns * 2 * np.pi))
    passes = angle[..., None] + 2 * np.pi * np.arange(-4, 5)
    covered = np.minimum(passes + width / 2, high) - np.maximum(passes - width / 2, low)
    share = covered.clip(0).sum(-1) / (high - low)
    assert np.abs(cover()[0] - share)[ring].max() < 2 / 64  # a sample for each pass


def test_a_base_swings_round_the_arc_and_a_ball_joint_goes_with_it():
    """A quarter turn about the camera's axis: by a base that is off it, or by a joint."""
    quarter = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
    links = [Link("hub", joint="spherical", origin=(0, -2, 0))]
    rig = Rig([*links, Link("plate", PLATE, "hub", origin=(0, 2, 0))])
    geom = RigGeom(rig, [0, 1, 2], start := at((4, 2, 0)))
    _, cover = staged(geom, 2, width=32, height=32, motion_blur_samples=16, shutter_fraction=1.0)
    turns = [(0, 0, 0, 1), (-(0.5**0.5), 0, 0, -(0.5**0.5))]
    geom.update(bases=[quarter @ start, start], coordinates=turns)
    by_base, by_joint = cover()
    y, z = np.meshgrid(*[(15.5 - np.arange(32)) * 4 / 16] * 2)
    assert by_base[np.hypot(y, z) < 1.74].max() == 0 and (by_base > 0).sum() > 30
    assert np.abs(by_base - by_joint).max() < 0.01


def test_nothing_streaks_after_a_reset_or_as_it_appears_and_a_graph_blurs_alike(device):
    rig = Rig([Link("plate", PLATE, joint="prismatic", axis=(0, 1, 0), origin=(4, 0, 0))])
    geom = RigGeom(rig, [0, 1, 2, 3], scales=[1, 1, 0])
    renderer, cover = staged(geom, 3, device, width=64, height=2, motion_blur_samples=4)
    with wp.ScopedCapture(device) as capture:
        renderer.render()
    geom.update(coordinates=[2.0], scales=1.0)
    renderer.reset([0, 1, 0])
    wp.capture_launch(capture.graph)
    streaked, reset, appeared = renderer.images["rgb"].numpy().copy()
    cover()
    sharp = renderer.images["rgb"].numpy()[0]
    assert np.array_equal(reset, sharp) and np.array_equal(appeared, sharp)
    assert (streaked > 0).sum() > 2 * (sharp > 0).sum()
