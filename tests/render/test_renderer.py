import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from tests.render.stills import AHEAD, balls, frames, poses_at, wall
from track_gen.exec import CaptureError
from track_gen.render import CHANNELS, Lens, Renderer, from_extrinsics, look_at, to_extrinsics
from track_gen.scene import BoxGeom, WarpScene

PLACES = np.array([[0, 0, 0], [-1, 0.2, 0]], np.float32)
TURNS = Rotation.from_euler("z", [[0], [20]], degrees=True).as_quat().astype(np.float32)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def test_a_camera_faces_its_target_with_the_horizon_level():
    eyes, targets = np.random.default_rng(0).normal(size=(2, 20, 3))
    targets[:2] = eyes[:2] + np.array([[0, 0, 1], [0, 0, -2]])
    turns = look_at(eyes, targets)
    extrinsics = to_extrinsics(eyes, turns)
    seen = (extrinsics[:, :3, :3] @ targets[..., None])[..., 0] + extrinsics[:, :3, 3]
    away = np.linalg.norm(targets - eyes, axis=1, keepdims=True)
    np.testing.assert_allclose(seen, away * [0, 0, 1], atol=1e-12)
    np.testing.assert_allclose(extrinsics[:, 0, 2], 0, atol=1e-12)
    assert (extrinsics[2:, 1, 2] < 0).all(), "OpenCV's y points down"
    for found, given in zip(from_extrinsics(extrinsics), (eyes, turns), strict=True):
        np.testing.assert_allclose(found, given, atol=1e-9)


def test_each_view_sees_the_scene_of_its_index(device):
    walls = BoxGeom([[1, 50, 50]] * 3, [0, 1, 2, 3], poses_at([[3, 0, 0], [5, 0, 0], [9, 0, 0]]))
    scene = WarpScene(3, device).add(walls)
    renderer = Renderer(scene, 4, 3, scene_indices=[2, 0, 2, 2], output="depth")
    renderer.set_cameras([[0, 0, 0], [0, 0, 0], [1, 0, 0], [2, 0, 0]], AHEAD)
    np.testing.assert_allclose(frames(renderer)["depth"].mean((1, 2)), [8, 2, 7, 6], 1e-6)
    renderer.set_cameras([1.5, 0, 0], AHEAD)
    depth = frames(renderer, [False, True, True, False])["depth"]
    np.testing.assert_allclose(depth.mean((1, 2)), [8, 0.5, 6.5, 6], 1e-6)


def test_poses_come_from_any_kind_of_array(device):
    renderer = Renderer(wall(3, device), 8, 6, scene_indices=[0, 0], output="depth")
    renderer.set_cameras(PLACES.tolist(), TURNS.astype(float))
    expected = frames(renderer)["depth"]
    for places, turns in [
        (wp.array(PLACES, wp.vec3, device=device), wp.array(3 * TURNS, wp.quat, device=device)),
        (wp.array(PLACES, float, device=device), OnlyDlpack(TURNS)),
    ]:
        renderer.set_cameras([1, 1, 1], AHEAD)
        renderer.set_cameras(places, turns)
        np.testing.assert_allclose(frames(renderer)["depth"], expected, rtol=1e-5)


def test_torch_takes_the_images_as_they_are():
    torch = pytest.importorskip("torch")
    renderer = Renderer(wall(3, scenes=2), 8, 6, output=CHANNELS)
    tensors = {name: torch.from_dlpack(image) for name, image in renderer.images.items()}
    state = torch.tensor(np.hstack([PLACES, TURNS]), requires_grad=True)
    renderer.set_cameras(state[:, :3], state[:, 3:])
    for name, image in frames(renderer).items():
        np.testing.assert_array_equal(tensors[name].numpy(), image, strict=True)
    assert (tensors["rgb"].shape, tensors["rgb"].dtype) == ((2, 6, 8, 3), torch.uint8)
    assert tensors["depth"][0].mean() == pytest.approx(3)


def test_a_captured_frame_equals_an_eager_one(device):
    options = {"output": CHANNELS, "samples": 3, "noise": {"shot": 0.05, "depth": 0.1}}
    options["motion_blur_samples"] = 2
    scene = balls([[4, 0, 0], [5, 2, 1]], 1, device, scenes=2)
    eager, captured = (Renderer(scene, 16, 12, **options) for _ in "ab")
    places, turns = wp.zeros(2, wp.vec3, device), wp.array(TURNS, wp.quat, device=device)
    with wp.ScopedCapture(device) as capture:
        captured.set_cameras(places, turns)
        captured.render()
        with pytest.raises(CaptureError, match="positions must be a wp"):
            captured.set_cameras(PLACES, turns)
    for step in range(3):
        places.assign(PLACES + 0.2 * step)
        wp.capture_launch(capture.graph)
        eager.set_cameras(places, turns)
        for name, image in frames(eager).items():
            np.testing.assert_array_equal(captured.images[name].numpy(), image)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fov": 60, "lens": Lens.from_fov(8, 8, 60)}, "give one"),
        ({"width": 4, "lens": Lens.from_fov(8, 8, 60)}, "both width and height"),
        ({"lens": {"intrinsics": np.eye(3)}}, "lens needs either"),
        ({"lens": {"fvo": 3}}, "fov"),
        ({"lens": "wide"}, "lens must be a Lens"),
        ({"samples": 0}, "samples must be an integer >= 1"),
        ({"samples": 4, "output": "depth"}, "acts on 'rgb' alone"),
        ({"shutter_fraction": 0.3}, "needs motion_blur_samples"),
        ({"shutter_fraction": 2, "motion_blur_samples": 2}, "<= 1"),
        ({"noise": {"depth": 0.1}}, "noise acts on 'depth'"),
        ({"noise": {"shot": -1}}, "shot must be"),
        ({"noise": 0.1}, "noise must be a SensorNoise"),
        ({"scene_indices": [0, 1]}, "from 0 to 0; got 1 at index 1"),
        ({"scene_indices": []}, "at least one view"),
        ({"width": 10**5, "height": 10**5}, "width and height"),
        ({"width": 4 * 10**4, "height": 5 * 10**4}, "GB"),
    ],
)
def test_a_bad_option_is_named(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        Renderer(wall(1), **options)


@pytest.mark.parametrize(
    ("places", "turns", "words"),
    [
        (np.ones((3, 3)), AHEAD, "each of the 2 views"),
        ([1, 1, np.nan], AHEAD, "positions must be finite"),
        ([1, 1, 1], [0, 0, 0, 0], "unit quaternions"),
        ([1, 1, 1], [0, 0, 1], r"orientations must be an array of shape \[n, 4\]"),
    ],
)
def test_a_bad_pose_is_named_and_moves_nothing(places, turns, words):
    renderer = Renderer(wall(3), 2, 2, scene_indices=[0, 0], output="depth")
    with pytest.raises(ValueError, match=words):
        renderer.set_cameras(places, turns)
    np.testing.assert_allclose(frames(renderer)["depth"], 3, rtol=1e-6)
    with pytest.raises(AttributeError, match="samples is fixed"):
        renderer.samples = 4
