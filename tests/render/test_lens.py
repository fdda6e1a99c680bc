import dataclasses
import json

import cv2
import numpy as np
import pytest

from tests.render.stills import balls, frames, still, wall
from track_gen.render import BACKGROUND, FlowStatus, Lens, Renderer, look_at
from track_gen.scene import BoxGeom, PlaneGeom

K = [[92.0, 0, 77.3], [0, 88.5, 62.1], [0, 0, 1]]
LENSES = {
    "plain": Lens.from_fov(160, 120, 75),
    "off centre": Lens(160, 120, K),
    "barrel": Lens(160, 120, K, [-0.283, 0.074, 0.004, -0.003]),
    "pincushion": Lens(160, 120, K, [0.2, -0.05, -0.01, 0.02, 0.01]),
    "rational": Lens(160, 120, K, [0.6, 0.1, 0.002, 0.001, 0.003, 0.95, 0.2, 0.02]),
    "fisheye": Lens(160, 120, K, [0.03, -0.02, 0.01, -0.002], "fisheye"),
}
each_lens = pytest.mark.parametrize("lens", LENSES.values(), ids=list(LENSES))
FOLDED = Lens(160, 120, K, [-0.3, 0, 0, 0])
ROUND = Lens.from_fov(64, 64, 360, model="fisheye")


def opencv(lens, points, extrinsics):
    turn, shift = cv2.Rodrigues(extrinsics[:3, :3])[0], extrinsics[:3, 3].copy()
    project = cv2.fisheye.projectPoints if lens.model == "fisheye" else cv2.projectPoints
    pixels, _ = project(points[None], turn, shift, lens.intrinsics, np.array(lens.distortion))
    return pixels.reshape(-1, 2)


def grid(lens):
    return np.stack(np.meshgrid(np.arange(lens.width), np.arange(lens.height)), -1)


@each_lens
def test_projecting_and_unprojecting_agree_with_opencv(lens):
    pixels = grid(lens).reshape(-1, 2)[::7] + 0.25
    points = lens.unproject(pixels, np.linspace(0.5, 30, len(pixels)))
    np.testing.assert_allclose(opencv(lens, points, np.eye(4)), pixels, atol=1e-6)
    np.testing.assert_allclose(lens.project(points), pixels, atol=1e-6)


@each_lens
def test_balls_are_drawn_where_opencv_projects_them(lens, device):
    eye, rng = np.array([1.0, -2.0, 3.0]), np.random.default_rng(0)
    turn = look_at(eye, [6, 1, 2], up=[0, 0.3, 1])
    empty = Renderer(wall(1, device), lens=lens)
    empty.set_cameras(eye, turn)
    spots = grid(lens)[10::20, 10::20].reshape(-1, 2) + rng.uniform(-2, 2, (48, 2))
    centres = lens.unproject(spots, rng.uniform(4, 9, 48), empty.extrinsics()[0])
    scene = balls(centres, 0.03 * np.linalg.norm(centres - eye, axis=1), device)
    renderer = Renderer(scene, lens=lens, output=["segmentation", "depth", "normals"])
    renderer.set_cameras(eye, turn)
    images, extrinsics = frames(renderer), renderer.extrinsics()[0]
    labels = images["segmentation"][0]
    seen = labels != BACKGROUND
    assert len(set(labels[seen])) == 48
    # A ball's normal tells which of its points a pixel shows, without the lens.
    own = centres[labels[seen]]
    points = own + images["normals"][0][seen] * 0.03 * np.linalg.norm(own - eye, axis=1)[:, None]
    np.testing.assert_allclose(opencv(lens, points, extrinsics), grid(lens)[seen], atol=0.02)

    cloud = lens.unproject(depth=images["depth"][0], extrinsics=extrinsics)
    np.testing.assert_allclose(cloud[seen], points, atol=1e-3)
    assert np.isnan(cloud[~seen]).all()


@pytest.mark.parametrize("lens", [*LENSES.values(), FOLDED, ROUND])
def test_flow_leads_to_where_a_point_was_drawn(lens):
    scene = wall(6).add(PlaneGeom()).add(BoxGeom([[3, 3, 0.2]]))
    renderer = Renderer(scene, lens=lens, output=["depth", "flow"], max_depth=30)
    renderer.set_cameras([0, 0, 2], look_at([0, 0, 2], [5, 0, 1]))
    renderer.render()
    before = renderer.extrinsics()[0]
    renderer.set_cameras([0.3, 0.2, 2.1], look_at([0, 0, 2], [5, 0.4, 1.2]))
    images = frames(renderer)
    points = lens.unproject(depth=images["depth"][0], extrinsics=renderer.extrinsics()[0])
    was, status = lens.project(points, before), images["flow_status"][0]
    valid = status == FlowStatus.VALID
    assert valid.mean() > 0.3
    np.testing.assert_allclose((grid(lens) + images["flow"][0])[valid], was[valid], atol=0.02)
    assert np.isnan(was[status == FlowStatus.BEHIND]).all()


def test_nothing_is_drawn_past_the_fold():
    # r - 0.3 r^3 peaks where r^2 = 1 / 0.9, at two thirds of r.
    fold = 0.9**-0.5
    assert np.isfinite(FOLDED.project([0.99 * fold, 0, 1])).all()
    beyond = np.array([[1.6, 0, 1], [0, 0, -1], [0, 0, 0]])
    assert 0 < opencv(FOLDED, beyond[:1], np.eye(4))[0, 0] < 160, "OpenCV draws a ghost"
    assert np.isnan(FOLDED.project(beyond)).all()
    radius = np.linalg.norm((grid(FOLDED) - FOLDED.center) / FOLDED.focal, axis=-1)
    outside = radius > 2 / 3 * fold
    for samples in 1, 4:
        images = still(wall(2), lens=FOLDED, output=["rgb", "depth"], samples=samples)
        np.testing.assert_allclose(images["depth"][0], np.where(outside, np.inf, 2), rtol=1e-5)
        np.testing.assert_array_equal(~images["rgb"][0].any(-1), outside)


def test_random_lenses_undo_what_they_draw(thorough):
    rng = np.random.default_rng(1)
    for trial in range(300 if thorough else 20):
        fisheye = trial % 2
        sizes = (
            [0.1, 0.03, 0.01, 0.002] if fisheye else [0.4, 0.2, 0.02, 0.02, 0.05, 0.3, 0.1, 0.05]
        )
        lens = Lens(160, 120, K, rng.normal(0, sizes), "fisheye" if fisheye else "pinhole")
        rays = rng.normal(size=(400, 3))
        pixels = lens.project(rays)
        drawn = (np.abs(pixels - 70) < 200).all(1)
        back = lens.unproject(pixels[drawn], 1.0)
        depth = np.linalg.norm(rays, axis=1) if fisheye else rays[:, 2]
        np.testing.assert_allclose(back, (rays / depth[:, None])[drawn], atol=1e-5)


def test_a_fisheye_sees_behind_itself(device):
    direction = np.array([np.cos(np.radians(135)), np.sin(np.radians(135)), 0])
    scene = balls([10 * direction, -10 * direction], 3, device)
    images = still(scene, lens=ROUND, output=["segmentation", "depth"], max_depth=9.9)
    columns = grid(ROUND)[..., 0]
    assert np.median(columns[31][images["segmentation"][0, 31] == 0]) == 31.5 - 32 * 135 / 180
    assert images["depth"].min() == pytest.approx(7, abs=0.1)
    assert np.isinf(still(scene, lens=ROUND, output="depth", max_depth=6.9)["depth"]).all()


@pytest.mark.parametrize(
    ("fov", "distortion", "model"),
    [
        (1, (), "pinhole"),
        (120, [-0.28, 0.07, 0, 0.01], "pinhole"),
        (170, [0.03, 0, 0, 0], "fisheye"),
    ],
)
def test_the_field_of_view_runs_from_edge_to_edge(fov, distortion, model):
    lens, half = Lens.from_fov(80, 60, fov, distortion, model), np.radians(fov) / 2
    edges = np.array([[side * np.sin(half), 0, np.cos(half)] for side in (-1, 1)])
    np.testing.assert_allclose(opencv(lens, edges, np.eye(4))[:, 0], [-0.5, 79.5], atol=1e-9)
    assert lens.fov == fov
    assert ROUND.fov == 360


@each_lens
def test_a_scaled_lens_takes_the_same_picture_and_plain_data_gives_the_same_lens(lens):
    points = lens.unproject([[3, 4], [150, 100]])
    small = Renderer(wall(1), 40, 20, lens=json.loads(json.dumps(dataclasses.asdict(lens)))).lens
    np.testing.assert_allclose((small.project(points) + 0.5) * (4, 6), [[3.5, 4.5], [150.5, 100.5]])
    assert Lens(160, 120, lens.intrinsics, np.array([lens.distortion]), lens.model) == lens


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Lens(8, 8, np.transpose(K)), "intrinsics must be"),
        (lambda: Lens(8, 8, [[9, 0.1, 4], [0, 9, 4], [0, 0, 1]]), "no skew"),
        (lambda: Lens(8, 8, np.diag([np.nan, 1, 1])), "finite"),
        (lambda: Lens(8, 8, K, [0.1] * 5, "fisheye"), "4 numbers"),
        (lambda: Lens(8, 8, K, [0.1] * 12), "4, 5 or 8"),
        (lambda: Lens(8, 8, K, model="wide"), "'pinhole' or 'fisheye'"),
        (lambda: Lens.from_fov(8, 8, 180), "fov must be .* < 180"),
        (lambda: Lens.from_fov(8, 8, 120, [-0.3, 0, 0, 0]), "at most 9.*folds over"),
        (lambda: FOLDED.project([1, 2]), r"points must have the shape \[..., 3\]"),
        (lambda: FOLDED.unproject(depth=np.ones((3, 3))), "depth must be"),
    ],
)
def test_mistakes_are_named(make, words):
    with pytest.raises(ValueError, match=words):
        make()
