import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.render.stills import AHEAD, balls, frames, linear, poses_at, wall
from track_gen.render import CHANNELS, Renderer, look_at
from track_gen.scene import BoxGeom, SphereGeom

COLORS = {"box": (0, 0, 0), "post": (1, 1, 1)}


def white_post(device=None):
    """At 90 degrees and 200 pixels, it is 4 pixels wide, and a metre is 20."""
    post = BoxGeom([[1e-3, 0.1, 50]], poses=poses_at([[5, 0, 0]]), name="post")
    return wall(20, device).add(post)


def profile(renderer):
    """The light, middle and variance of a row."""
    row = linear(frames(renderer)["rgb"])[0, 0, :, 0]
    middle = np.average(np.arange(len(row)), weights=row)
    return row.sum(), middle, np.average((np.arange(len(row)) - middle) ** 2, weights=row)


@pytest.mark.parametrize(("fraction", "samples"), [(1.0, 1), (0.4, 8), (0.0, 1)])
def test_a_streak_is_as_long_as_the_way_that_was_gone_with_the_shutter_open(
    fraction, samples, device
):
    options = {"samples": samples, "motion_blur_samples": 32, "shutter_fraction": fraction}
    renderer = Renderer(white_post(device), 200, 1, colors=COLORS, **options)
    renderer.set_cameras([0, -2, 0], AHEAD)
    light, _, sharp = profile(renderer)
    renderer.set_cameras([0, 0, 0], AHEAD)
    streaked, middle, spread = profile(renderer)
    length = 40 * fraction  # focal length * way / distance
    assert np.sqrt(12 * max(spread - sharp, 0)) == pytest.approx(length, abs=0.3)
    assert middle == pytest.approx(99.5 - length / 2, abs=0.15)
    assert streaked == pytest.approx(light, rel=0.02)


def test_what_a_camera_circles_round_stays_sharp():
    # A straight way between the two poses would pass nearer, and see it larger.
    scene = wall(30).add(SphereGeom([1.0], name="post"))
    renderer = Renderer(
        scene, 60, 1, fov=60, colors=COLORS, motion_blur_samples=8, shutter_fraction=1
    )
    covered = []
    for angle in -25, 25:
        eye = Rotation.from_euler("z", angle, degrees=True).apply([-4, 0, 0])
        renderer.set_cameras(eye, look_at(eye, [0, 0, 0]))
        covered.append(frames(renderer)["rgb"][0, 0, :, 0] > 0)
    np.testing.assert_array_equal(*covered)


def test_blur_acts_on_colour_alone_and_never_across_a_reset():
    scene = balls([[4, 0, 0], [5, 2, 1]], 1, scenes=2)
    plain, blurred = (Renderer(scene, output=CHANNELS, motion_blur_samples=n) for n in (1, 4))
    for renderer in plain, blurred:
        renderer.render()
        renderer.set_cameras([0.5, 1, 0], look_at([0, 0, 0], [5, -1, 0]))
        renderer.reset([False, True])
    sharp, streaked = frames(plain), frames(blurred)
    differing = [(n, v) for n in sharp for v in (0, 1) if (sharp[n][v] != streaked[n][v]).any()]
    assert differing == [("rgb", 0)]
    np.testing.assert_array_equal(frames(blurred)["rgb"], sharp["rgb"], "it has stood still")
