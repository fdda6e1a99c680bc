"""Visual-inertial runs, and their files, against an integrator that shares nothing with them."""

import runpy
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image

from tests.sim.test_scenes import CUPBOARD, HALL, TINY, box_distance, room
from track_gen import io, scene, sim

PERFECT = {"errors": None}
GRAVITY = np.array([0, 0, -9.81])


def indoors(num_envs=2, **options):
    usual = {"scenario": sim.VisualInertial(), "camera": TINY}
    return sim.SceneEnv(room(HALL, True), num_envs, **usual | options)


def skew(v):
    return np.cross(np.eye(3), v)


def turn_by(v):
    angle = np.linalg.norm(v)
    k = skew(v / max(angle, 1e-30))
    return np.eye(3) + np.sin(angle) * k + (1 - np.cos(angle)) * k @ k


def rotation_of(wxyz):
    k = skew(wxyz[1:])
    return np.eye(3) + 2 * wxyz[0] * k + 2 * k @ k


def reckon(position, rotation, velocity, spins, forces, dt):
    path = [position]
    for spin, force in zip(spins, forces, strict=True):
        acceleration = rotation @ turn_by(spin * dt / 2) @ force + GRAVITY
        path.append(path[-1] + velocity * dt + acceleration * dt**2 / 2)
        velocity, rotation = velocity + acceleration * dt, rotation @ turn_by(spin * dt)
    return np.array(path), rotation


def table(run, name):
    path = run / "mav0" / name / "data.csv"
    times = np.loadtxt(path, np.int64, delimiter=",", usecols=0)
    return (times - 10**18) / 1e9, np.loadtxt(path, delimiter=",")[:, 1:]


def sensor(run, name):
    return yaml.safe_load((run / "mav0" / name / "sensor.yaml").read_text())


@pytest.mark.parametrize(
    "build",
    [indoors, lambda **o: sim.DroneEnv(num_envs=2, **o), lambda **o: sim.CarEnv(num_envs=2, **o)],
    ids=["scene", "gates", "track"],
)
def test_dead_reckoning_with_a_perfect_imu_follows_the_truth(build):
    env = build(scenario=sim.VisualInertial(), imu=PERFECT, camera=TINY)
    states, readings = [env.observe_privileged().numpy()[:, :18].astype(float)], []
    for _ in range(600):
        assert not env.step().done.numpy().any()
        readings.append(env.observe().numpy()[:, env.observation_layout["imu"]].astype(float))
        states.append(env.observe_privileged().numpy()[:, :18].astype(float))
    for truth, imu in zip(np.swapaxes(states, 0, 1), np.swapaxes(readings, 0, 1), strict=True):
        start = truth[0, :3], truth[0, 3:12].reshape(3, 3), truth[0, 12:15]
        path, rotation = reckon(*start, imu[:, 3:], imu[:, :3], env.dt)
        assert np.linalg.norm(np.diff(truth[:, :3], axis=0), axis=1).sum() > 1
        assert np.abs(path - truth[:, :3]).max() < 2e-3
        assert np.allclose(rotation.ravel(), truth[-1, 3:12], atol=1e-4)


def test_each_env_takes_a_frame_every_stride():
    env = indoors(scenario=sim.VisualInertial(frame_stride=3), camera=TINY | {"output": "depth"})
    assert env.action_dim == 0 and env.dt == 0.005 and env.max_steps == 4000
    for _ in range(100):
        env.step()
    env.reset([0, 1])
    for steps in np.array([100, 0]) + np.arange(1, 8)[:, None]:
        before = env.images["depth"].numpy().copy()
        env.step()
        age, is_new = env.observe().numpy()[:, env.observation_layout["frame"]].T
        assert np.allclose(age, steps % 3 * env.dt) and (is_new == (steps % 3 == 0)).all()
        assert ((env.images["depth"].numpy() != before).any((1, 2)) == is_new).all()
    with pytest.raises(ValueError, match="actions must be None"):
        env.step(np.zeros((2, 4)))
    with pytest.raises(ValueError, match="num_agents must be 1 for VisualInertial"):
        indoors(num_agents=2)
    with pytest.raises(ValueError, match="sensor_latency"):
        indoors(vehicle={"sensor_latency": 0.02})


@pytest.mark.parametrize("vehicle", ["crazyflie", "x500"])
def test_the_route_goes_round_the_room_without_a_touch(vehicle, thorough):
    count = 256 if thorough else 12
    env = indoors(count, vehicle=vehicle, dt=0.02, camera={"width": 1, "height": 1})
    waypoints = []
    for _ in range(800):
        assert not env.step().crashed.numpy().any()
        waypoints.append(
            env.observe_privileged().numpy()[:, env.privileged_layout["waypoint"]].copy()
        )
    assert (np.diff(waypoints, axis=0).any(2).sum(0) >= 2).all()
    room_left = np.minimum(-box_distance(waypoints, HALL), box_distance(waypoints, CUPBOARD))
    assert room_left.min() > 0.98 * env.clearance


def test_the_files_alone_give_the_path(tmp_path):
    biased = {
        "errors": dict.fromkeys(sim.ImuErrors.declared(), 0.0)
        | {"accel_bias": 0.1, "gyro_bias": 0.01}
    }
    env = indoors(imu=biased, max_steps=600)
    env.step()
    runs = sim.write_euroc(env, tmp_path / "out")
    assert sorted((tmp_path / "out").iterdir()) == runs and len(runs) == 2
    for run in runs:
        (when, imu), (times, truth) = table(run, "imu0"), table(run, "state_groundtruth_estimate0")
        assert np.allclose(times, np.arange(601) / sensor(run, "imu0")["rate_hz"])
        assert np.allclose(when[1:], (times[1:] + times[:-1]) / 2)
        spins, forces = np.hsplit((imu - truth[:, 10:])[1:], 2)
        start = truth[0, :3], rotation_of(truth[0, 3:7]), truth[0, 7:10]
        path, rotation = reckon(*start, spins, forces, times[1])
        assert np.abs(path - truth[:, :3]).max() < 2e-3 and np.ptp(path, axis=0).max() > 0.5
        assert np.allclose(rotation, rotation_of(truth[-1, 3:7]), atol=1e-4)
        listed = (run / "mav0/cam0/data.csv").read_text().splitlines()[1:]
        names = sorted(path.name for path in (run / "mav0/cam0/data").iterdir())
        assert listed == [f"{name[:-4]},{name}" for name in names] and len(names) == 61


@pytest.mark.parametrize("name", ["cam0", "cam1"])
@pytest.mark.parametrize(
    "lens",
    [
        {"fov": 70},
        {"fov": 70, "distortion": [-0.3, 0.1, 0.02, -0.03, 0.05]},
        {"fov": 100, "distortion": [0.2, 0.1, 0, 0], "model": "fisheye"},
    ],
)
def test_the_files_project_a_landmark_to_where_the_pictures_have_it(tmp_path, lens, name):
    landmark, pose = np.array([3.0, 0.4, 0.2]), np.eye(4)
    pose[:3, 3] = landmark
    mount = sim.Mount((0.05, 0.03, -0.04), roll=20, pitch=-8, yaw=12)
    camera = {"width": 200, "height": 150, "lens": lens, "mount": mount, "geoms": "sphere"}
    ball = scene.SphereGeom([0.05], poses=[pose])
    camera["colors"] = {"sphere": (0, 0, 0)}
    right = camera | {"width": 180, "mount": sim.Mount((0.05, -0.08, 0))}
    env = indoors(1, camera=camera, cameras={"right": right}, scenery=[ball], max_steps=40)
    env.reset(spawn_points={"position": [[1.6, 0, 0]], "orientation": [[0, 0, 0.1, 0.99**0.5]]})
    [run] = sim.write_euroc(env, tmp_path / "out")
    calibration, (times, truth) = sensor(run, name), table(run, "state_groundtruth_estimate0")
    in_body = np.reshape(calibration["T_BS"]["data"], (4, 4))
    fu, fv, cu, cv = calibration["intrinsics"]
    matrix, still = np.array([[fu, 0, cu], [0, fv, cv], [0, 0, 1]]), np.zeros((2, 3))
    model = {"radial-tangential": cv2, "equidistant": cv2.fisheye}[calibration["distortion_model"]]
    bend = np.array(calibration["distortion_coefficients"])
    for file in (run / "mav0" / name / "data").iterdir():
        [state] = truth[np.isclose(times, (int(file.stem) - 10**18) / 1e9)]
        offset = (landmark - state[:3]) @ rotation_of(state[3:7])
        seen = (offset - in_body[:3, 3]) @ in_body[:3, :3]
        pixel, _ = model.projectPoints(seen[None, None], *still, matrix, bend)
        picture = Image.open(file)
        assert picture.mode == "L" and list(picture.size) == calibration["resolution"]
        row, column = np.argwhere(np.array(picture) < 20).mean(0)
        assert np.allclose([column, row], pixel.ravel(), atol=0.3)


def test_nothing_is_overwritten_or_half_written(tmp_path, monkeypatch):
    env, own = indoors(max_steps=30), tmp_path / "own" / "notes.txt"
    own.parent.mkdir()
    own.write_text("mine")
    for taken in (own, own.parent):
        with pytest.raises(io.FileError, match="exists"):
            sim.write_euroc(env, taken)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Image.Image, "save", full_disk)
    with pytest.raises(io.FileError, match="No space"):
        sim.write_euroc(env, tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == [own.parent, own] and own.read_text() == "mine"
    with pytest.raises(ValueError, match="max_steps"):
        sim.write_euroc(indoors(max_steps=None), tmp_path / "out")
    with pytest.raises(TypeError, match="VisualInertial"):
        sim.write_euroc(indoors(scenario=None), tmp_path / "out")


def test_the_example_scores_dead_reckoning(monkeypatch, capsys):
    script = Path(__file__).parents[2] / "docs/examples/dead_reckoning.py"
    drifts = []
    for more in ([], ["--perfect"]):
        monkeypatch.setattr(sys, "argv", [script.name, "--seconds", "1", "--drones", "2", *more])
        runpy.run_path(str(script), run_name="__main__")
        drifts.append(float(capsys.readouterr().out.split("worst ")[1].split()[0]))
    assert drifts[0] > 1e-2 and drifts[1] < 1e-3
