"""The landmark sensor, against the courses' own arrays and NumPy."""

from types import SimpleNamespace

import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from track_gen import policy, scene, sim
from track_gen.props import PropSampler
from track_gen.settings import preset
from track_gen.sim import LandmarkKind as Kind

EXACT = {"noise": 0, "range_noise": 0, "miss_rate": 0}
ALL_ROUND = {"fov": 360, "vertical_fov": 180, "max_range": 1000}


def in_the_world(sensor, e):
    """The points and the kinds that one env has detected."""
    found = sensor.detections.numpy()[e][sensor.ids.numpy()[e] >= 0]
    turn = Rotation.from_quat(sensor.body.orientation.numpy()[e])
    on_body = Rotation.from_quat(sensor.mount.orientation).apply(found[:, :3])
    points = turn.apply(on_body + sensor.mount.position) + sensor.body.position.numpy()[e]
    return points, found[:, 3].astype(int)


def standing(positions):
    level = np.tile([0, 0, 0, 1], (len(positions), 1))
    arrays = wp.array(positions, dtype=wp.vec3f), wp.array(level, dtype=wp.quatf)
    return SimpleNamespace(position=arrays[0].to("cpu"), orientation=arrays[1].to("cpu"))


def rows(array, e, courses):
    values = array.numpy()
    return values.reshape(len(courses.count), -1, *values.shape[1:])[e, : courses.count.numpy()[e]]


def test_the_nearest_corners_in_view_are_listed_as_the_gates_move(device):
    mount = sim.Mount((0.1, 0, 0.05), pitch=-15)
    options = EXACT | {"count": 6, "fov": 100, "vertical_fov": 60, "max_range": 12}
    options |= {"mount": mount, "geoms": []}
    env = sim.DroneEnv(
        "drone-arena", 8, landmarks=options, gate_motion={"twist": 0.3}, device=device
    )
    pilot, sizes = env.autopilot(), set()
    for _ in range(8):
        for _ in range(20):
            env.step(pilot.act())
        gates, state = env.gates.result, env.vehicle.host_state()
        for e in range(8):
            left, right, ahead = (
                rows(a, e, gates) for a in (gates.left, gates.right, gates.forward)
            )
            up = np.cross(ahead, left - right) / 2
            corners = np.stack([left + up, right + up, left - up, right - up], 1).reshape(-1, 3)
            body = Rotation.from_quat(state["orientation"][e])
            seen = body.inv().apply(corners - state["position"][e]) - mount.position
            seen = Rotation.from_euler("y", 15, degrees=True).apply(seen)
            far = np.linalg.norm(seen, axis=1)
            angles = np.degrees(
                np.abs([np.arctan2(seen[:, 1], seen[:, 0]), np.arcsin(seen[:, 2] / far)])
            )
            inside = np.flatnonzero((angles[0] < 50) & (angles[1] < 30) & (far < 12))
            nearest, expected = inside[np.argsort(far[inside])][:6], np.zeros((6, 4))
            expected[: len(nearest)] = np.c_[seen[nearest], Kind.TOP_LEFT + nearest % 4]
            found = env.observe().numpy()[e, env.observation_layout["landmarks"]]
            np.testing.assert_allclose(found.reshape(6, 4), expected, atol=1e-3)
            assert env.landmarks.ids.numpy()[e].tolist() == [*nearest, *[-1] * 6][:6]
            sizes.add(len(nearest))
    assert {0, 4, 6} <= sizes


def test_a_flag_is_one_landmark_and_a_frame_that_is_flown_twice_has_four():
    gates = preset("drone-race").with_values(num_envs=12).build().result
    world, flags = scene.build_scene(gates), 0
    sensor = sim.Landmarks(world, standing(np.zeros((12, 3))), 128, geoms=[], **EXACT, **ALL_ROUND)
    sensor.scan()
    for e in np.flatnonzero(gates.valid.numpy()):
        is_flag = rows(gates.flag, e, gates) != 0
        frames = len(np.unique(rows(gates.position, e, gates)[~is_flag].round(3), axis=0))
        counts = np.bincount(in_the_world(sensor, e)[1], minlength=8)
        assert counts.tolist() == [0, 0, 0, *[frames] * 4, is_flag.sum()]
        flags += is_flag.sum()
    assert flags > 0


@pytest.fixture(scope="module")
def tracks():
    return preset("f1tenth-hall").with_values(num_envs=2).build().result


def test_cones_are_found_on_their_borders_with_their_sides(tracks):
    world = scene.build_scene(tracks, [scene.Cones(1.0, height=0.2)])
    sensor = sim.Landmarks(world, standing([[1, 2, 3]] * 2), 400, geoms=[], **EXACT, **ALL_ROUND)
    sensor.scan()
    points, kinds = in_the_world(sensor, 1)
    props = [PropSampler(tracks, 1.0, boundary=side).sample() for side in ("inner", "outer")]
    cones = np.vstack([rows(row.position, 1, row) for row in props])
    apart = np.linalg.norm(points[:, None, :2] - cones[:, :2], axis=2)
    assert len(points) == len(cones) and apart.min(0).max() < 1e-4
    np.testing.assert_allclose(points[:, 2], 0.1, atol=1e-5)
    middle, ahead = rows(tracks.center, 1, tracks), rows(tracks.tangent, 1, tracks)
    at = np.linalg.norm(points[:, None] - middle, axis=2).argmin(1)
    is_left = np.cross(ahead[at], points - middle[at])[:, 2] > 0
    assert np.array_equal(kinds, np.where(is_left, Kind.LEFT_CONE, Kind.RIGHT_CONE))


def test_a_deck_hides_exactly_the_cones_under_it(tracks):
    eye, half = np.array([0.0, 0.0, 2.0]), np.array([2.0, 30.0, 1e-3])
    pose = np.eye(4)
    pose[:3, 3] = 2.0, 0.0, 1.0
    deck = scene.BoxGeom(half_extents=[half], poses=[pose], name="deck")
    world = scene.build_scene(tracks, [scene.Cones(1.0, 0.01, 0.02)], scenery=[deck])
    options = EXACT | ALL_ROUND
    sensors = [
        sim.Landmarks(world, standing([eye] * 2), 400, geoms=g, **options) for g in ([], None)
    ]
    for sensor in sensors:
        sensor.scan()
    every, seen = (in_the_world(sensor, 0)[0] for sensor in sensors)
    crossing = eye + (every - eye) / (2.0 - 0.01)
    hidden = np.abs(crossing[:, 0] - 2.0) < 2.0
    assert 10 < hidden.sum() < len(every) - 10
    np.testing.assert_allclose(seen, every[~hidden], atol=1e-4)


def test_noise_and_misses_have_the_sizes_asked_for(tracks):
    world, body = scene.build_scene(tracks, [scene.Cones(1.0)]), standing([[0, 0, 9]] * 2)
    errors = {"noise": 0.02, "range_noise": 0.01, "miss_rate": 0.3}
    exact, noisy = (sim.Landmarks(world, body, 400, **ALL_ROUND, **o) for o in (EXACT, errors))
    truth = dict(
        zip(exact.ids.numpy()[0] if exact.scan() else (), exact.detections.numpy()[0], strict=True)
    )
    pairs = []
    for _ in range(60):
        found, ids = noisy.scan().numpy()[0].copy(), noisy.ids.numpy()[0]
        assert (np.diff(np.linalg.norm(found[ids >= 0, :3], axis=1)) > -1e-5).all()
        pairs += [(one[:3], truth[k][:3]) for one, k in zip(found, ids, strict=True) if k >= 0]
    found, true = np.array(pairs).transpose(1, 0, 2)
    far = np.linalg.norm(true, axis=1)
    along = ((found - true) * true).sum(1) / far
    across = np.linalg.norm(np.cross(found, true), axis=1) / far
    assert len(pairs) / (60 * (len(truth) - 1)) == pytest.approx(0.7, abs=0.03)
    assert np.std(along / np.hypot(0.02, 0.01 * far)) == pytest.approx(1, abs=0.05)
    assert np.mean(across**2) == pytest.approx(2 * 0.02**2, rel=0.08)


def test_a_car_with_the_sensor_drives_between_cones_and_its_card_says_so():
    def driver(seen):
        return np.zeros((len(seen), 2))

    env = sim.CarEnv("f1tenth-hall", 4, observe="landmarks")
    assert (env.landmarks.detections.numpy()[:, 0, 3] > 0).all()
    policy.describe_policy(driver, env)
    again = policy.load_policy(driver).make_env("f1tenth-hall", 4)
    assert np.array_equal(again.observe().numpy(), env.observe().numpy())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"landmarks": True, "parts": [scene.Road()]}, "need Cones or Frames.*'road'"),
        ({"landmarks": {"miss_rate": 5}}, "miss_rate.*1.*5"),
        ({"landmarks": {"count": 10**9}}, "count.*1,?024"),
        ({"landmarks": {"range": 5}}, "did you mean 'max_range'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        sim.CarEnv("f1tenth-hall", 1, **options)


def test_from_a_bridge_the_deck_hides_the_cones_below_and_no_others():
    track = preset("figure-eight").with_values(num_envs=1).build().result
    middle = rows(track.center, 0, track)
    offsets = middle[:, None] - middle
    stacked = np.where(offsets[..., 2] > 0.5, np.linalg.norm(offsets[..., :2], axis=2), np.inf)
    eye = middle[stacked.min(1).argmin()] + [0, 0, 0.3]
    world = scene.build_scene(track, [scene.Cones(0.5), scene.Road()])
    options = EXACT | ALL_ROUND | {"max_range": 12}
    sensors = [sim.Landmarks(world, standing([eye]), 400, geoms=g, **options) for g in ([], "road")]
    for sensor in sensors:
        sensor.scan()
    every, seen = (in_the_world(sensor, 0)[0] for sensor in sensors)
    vertices, faces = world["road"].triangles()
    a, b, c = (vertices[faces] - eye).transpose(1, 0, 2)
    # A sight line meets a triangle if it is a positive mix of the corners, and reaches their plane.
    shares = (every - eye) @ np.linalg.pinv(np.stack([a, b, c], 1))
    hidden = ((shares > 0).all(2) & (shares.sum(2) > 1)).any(0)
    below = every[:, 2] < eye[2] - 0.8
    assert hidden[below].sum() > 10 and (~hidden[below]).sum() > 10
    np.testing.assert_allclose(seen, every[~hidden], atol=1e-4)
