import ast
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import warp as wp
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen.scene import (
    BoxGeom,
    Obstacles,
    PlaneGeom,
    Road,
    SphereGeom,
    Walls,
    WarpScene,
    build_scene,
)
from track_gen.settings import preset
from track_gen.sim import FlowStatus, Mount
from track_gen.spawn import Spawner

W, H, FOCAL = 32, 24, 16.0  # at 90 degrees
COLUMN, ROW = np.meshgrid(np.arange(W) - (W - 1) / 2, np.arange(H) - (H - 1) / 2)


def at(*position):
    pose = np.eye(4)
    pose[:3, 3] = position
    return pose[None]


def body_in(scene):
    n, device = scene.num_scenes, scene.device
    return SimpleNamespace(
        position=wp.zeros(n, wp.vec3, device),
        orientation=wp.full(n, wp.quat(0, 0, 0, 1), wp.quat, device),
    )


def camera_on(*geoms, device, envs=1, **options):
    scene = WarpScene(envs, device)
    for geom in geoms:
        scene.add(geom)
    return sim.Camera(scene, body_in(scene), W, H, output=sim.CHANNELS, **options)


def shoot(camera, e=0):
    return {name: image.numpy()[e].copy() for name, image in camera.render().items()}


def wall():
    """Its face is 4 m ahead."""
    return BoxGeom([(1, 50, 50)], poses=at(5, 0, 0), name="wall")


def test_lidar_agrees_with_shapely(device):
    track = preset("f1tenth").with_values(num_envs=2, device=device).build().result
    poses, mount = Spawner(track).place(40.0, 0.4), Mount((0.2, 0, 0.1), yaw=20)
    lidar = sim.Lidar(build_scene(track), poses, 91, noise=0, max_range=5, mount=mount)
    assert lidar.angles[[0, -1]] == pytest.approx([-2.35, 2.35])
    for e, ranges in enumerate(lidar.scan().numpy()):
        n, turn = track.count.numpy()[e], Rotation.from_quat(poses.orientation.numpy()[e])
        lines = [line.numpy().reshape(2, -1, 3)[e, :n, :2] for line in (track.inner, track.outer)]
        borders = shapely.union_all(shapely.linearrings(lines))
        origin = (poses.position.numpy()[e] + turn.apply([0.2, 0, 0]))[:2]
        angles = np.linspace(-2.35, 2.35, 91) + np.radians(20) + turn.as_euler("zyx")[0]
        rays = shapely.linestrings(
            [[origin, origin + 5 * np.r_[np.cos(a), np.sin(a)]] for a in angles]
        )
        expected = shapely.distance(shapely.Point(origin), shapely.intersection(rays, borders))
        assert np.isinf(ranges).any()
        assert ranges == pytest.approx(np.nan_to_num(expected, nan=np.inf), abs=5e-3)


@pytest.mark.parametrize(("rays", "fov"), [(1, 10), (2, 360), (7, 30), (64, 270), (361, 360)])
@pytest.mark.parametrize("courses", ["f1tenth-hall", "hills"])
def test_a_fan_finds_what_its_rays_find_one_by_one(courses, rays, fov, device):
    """From on the road, inside its walls and beyond them, both level and tilted."""
    settings, rng = preset(courses).with_values(num_envs=8, device=device), np.random.default_rng(0)
    track, width = settings.build().result, 2 * settings.config.half_width
    scene = build_scene(track, [Walls(), Obstacles(4, gap=0.4 * width), Road()])
    body, centers = body_in(scene), track.center.numpy().reshape(8, -1, 3)
    lidar, hits = sim.Lidar(scene, body, rays, fov=fov, noise=0, max_range=6 * width), 0
    for tilt in [0.0, 0.02, 0.3, 3.0] * 5:
        places = centers[np.arange(8), rng.integers(0, 20, 8)]
        places = places + width * rng.uniform((-0.8, -0.8, 0), (0.8, 0.8, 0.3), (8, 3))
        turns = Rotation.from_euler("ZYX", rng.uniform(-1, 1, (8, 3)) * (np.pi, tilt, tilt))
        body.position.assign(places.astype(np.float32))
        body.orientation.assign(turns.as_quat().astype(np.float32))
        directions = (lidar.directions @ turns.inv().as_matrix()).reshape(-1, 3)
        found = scene.cast_rays(places.repeat(rays, 0), directions, np.arange(9) * rays)
        expected = np.where((d := found.distance.numpy()) < 6 * width, d, np.inf)
        assert lidar.scan().numpy().ravel() == pytest.approx(expected, abs=1e-3 * width)
        hits += (found.geom.numpy() == 0).sum()
    assert hits > 15 * rays


def test_lidar_noise_is_seeded_and_new_in_each_scan(device):
    scene = WarpScene(2, device).add(wall())
    first, second = (sim.Lidar(scene, body_in(scene), 2000, fov=60, noise=0.1) for _ in range(2))
    scans = [lidar.scan().numpy() - 4 / np.cos(first.angles) for lidar in (first, second, first)]
    assert scans[0].std() == pytest.approx(0.1, rel=0.05) and abs(scans[0].mean()) < 0.01
    assert np.array_equal(scans[0], scans[1])
    assert np.abs(np.corrcoef([*scans[0], scans[2][0]]) - np.eye(3)).max() < 0.1


def test_probes_turn_with_the_body(device):
    scene = WarpScene(1, device).add(PlaneGeom(poses=at(0, 0, -2)))
    body = body_in(scene)
    body.orientation.assign(Rotation.from_euler("y", [[90]], degrees=True).as_quat())  # nose down
    probes = sim.Probes(scene, body, 65, max_range=1e3)
    ranges, ahead = probes.scan().numpy()[0], probes.directions[:, 0]
    assert ranges[0] == pytest.approx(2) and np.abs(probes.directions[1:].mean(0)).max() < 0.02
    assert ranges == pytest.approx(np.where(ahead > 0, 2 / ahead, np.inf), rel=1e-3)


def test_ground_depth_normals_and_misses(device):
    seen = shoot(camera_on(PlaneGeom(), device=device, mount=Mount((0, 0, 1.5))))
    sky = ROW < 0
    assert seen["depth"] == pytest.approx(np.where(sky, np.inf, 1.5 * FOCAL / ROW), rel=1e-5)
    assert (seen["normals"][~sky] == [0, 0, 1]).all() and not seen["normals"][sky].any()
    assert np.array_equal(seen["segmentation"] == 0xFFFFFFFF, sky)
    assert np.array_equal(seen["flow_status"] == FlowStatus.MISS, sky) and not seen["flow"].any()


def test_a_ball_on_the_left_and_above(device):
    centre = np.array([3.0, 1.0, 0.5])
    balls = SphereGeom([1, 0.8], poses=[at(-9, 0, 0)[0], at(*centre)[0]])
    seen = shoot(camera_on(wall(), balls, device=device, colors={"sphere": (1, 0, 0)}))
    rays = np.dstack([np.ones((H, W)), -COLUMN / FOCAL, -ROW / FOCAL])
    a, b = (rays**2).sum(2), rays @ centre
    hit = b * b > a * (centre @ centre - 0.64)
    depth = (b[hit] - np.sqrt((b * b - a * (centre @ centre - 0.64))[hit])) / a[hit]
    assert seen["depth"][hit] == pytest.approx(depth, abs=1e-4)
    assert seen["depth"][~hit] == pytest.approx(4)
    assert seen["normals"][hit] == pytest.approx(
        (rays[hit] * depth[:, None] - centre) / 0.8, abs=1e-3
    )
    assert np.array_equal(seen["segmentation"], hit * (1 << 24 | 1))
    red = seen["rgb"][hit]
    assert not red[:, 1:].any() and np.ptp(red[:, 0]) > 30
    assert np.corrcoef(red[:, 0], seen["normals"][hit][:, 2])[0, 1] > 0.5  # lit from above


def test_semantic_labels_and_max_depth(device):
    options = {"semantic_segmentation": True, "max_depth": 3.9, "device": device}
    seen = shoot(camera_on(wall(), SphereGeom([0.5], poses=at(2, 0, 0)), **options))
    assert set(seen["segmentation"].ravel()) == {1, sim.BACKGROUND}


def test_flow_of_a_camera_that_moves_and_rolls(device):
    camera = camera_on(wall(), device=device)
    shoot(camera)
    camera.body.position.assign([[1.0, 0.5, 0.0]])
    seen = shoot(camera)  # 4 m became 3, and half a metre to the left is 2 pixels
    assert seen["flow"] == pytest.approx(np.dstack([-COLUMN / 4 - 2, -ROW / 4]), abs=1e-4)
    assert (seen["flow_status"] == FlowStatus.VALID).all()
    camera.body.orientation.assign(Rotation.from_euler("x", [[90]], degrees=True).as_quat())
    seen = shoot(camera)  # its right side went down
    assert seen["flow"] == pytest.approx(np.dstack([-ROW - COLUMN, COLUMN - ROW]), abs=1e-4)
    assert np.array_equal(seen["flow_status"] == FlowStatus.OUT_OF_FRAME, np.abs(COLUMN) > H / 2)


def test_flow_follows_a_moving_box_and_flags_what_it_uncovered(device):
    box = BoxGeom([(1e-3, 0.5, 0.5)], poses=at(2.001, 0, 0))
    camera = camera_on(wall(), box, device=device, envs=2)
    was = shoot(camera)["depth"] < 3
    box.update(poses=at(2.001, -0.5, 0))
    camera.reset([True, False])
    seen = shoot(camera, 1)
    now = seen["depth"] < 3
    assert seen["flow"] == pytest.approx(now[..., None] * [-4.0, 0.0], abs=1e-3)
    hidden = seen["flow_status"] == FlowStatus.OCCLUDED
    assert hidden.sum() >= 21 and not (hidden & ~(was & ~now)).any()
    assert not camera.images["flow"].numpy()[0].any()


def test_ground_at_a_grazing_angle_does_not_hide_itself(device):
    camera = camera_on(PlaneGeom(), device=device, mount=Mount((0, 0, 0.1)))
    shoot(camera)
    camera.body.position.assign([[0.05, 0.01, 0.0]])
    assert (shoot(camera)["flow_status"][ROW > 0] == FlowStatus.VALID).all()
    camera.body.orientation.assign([[0, 0, 1, 0]])
    seen = shoot(camera)
    assert (seen["flow_status"][ROW > 0] == FlowStatus.BEHIND).all() and not seen["flow"].any()


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (sim.Camera, {"fov": 180}, "fov must be"),
        (sim.Camera, {"output": ["rgb", "dept"]}, "did you mean 'depth'"),
        (sim.Camera, {"colors": {"wall": (255, 0, 0)}}, r"colors\['wall'\]"),
        (sim.Lidar, {"rays": 0}, "rays must be"),
        (sim.Lidar, {"geoms": "walls"}, "geoms must be among"),
        (sim.Probes, {"max_range": -1}, "max_range must be"),
    ],
)
def test_bad_input_is_named(kind, options, message):
    scene = WarpScene(1).add(wall())
    with pytest.raises(ValueError, match=message):
        kind(scene, body_in(scene), **options)


@pytest.mark.parametrize(("one", "other"), [("sensors", "vehicles"), ("vehicles", "sensors")])
def test_sensors_and_dynamics_do_not_import_each_other(one, other):
    folder = Path(sim.__file__).parent / "_src" / "sim" / one
    trees = [ast.parse(file.read_text(encoding="utf-8")) for file in folder.glob("*.py")]
    imports = [n.module for tree in trees for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)]
    assert imports and not [name for name in imports if other in name or name == "track_gen.sim"]
