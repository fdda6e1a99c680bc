import importlib
from pathlib import Path

import numpy as np
import pytest

from track_gen import policy

torch = pytest.importorskip("torch")


@pytest.fixture
def examples(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "docs/examples")
    ppo = importlib.import_module("ppo")
    monkeypatch.setattr(ppo, "ENVS", 16)
    threads = torch.get_num_threads()
    yield ppo
    torch.set_num_threads(threads)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_saved_camera_driver_acts_as_the_trained_one(examples, tmp_path, monkeypatch):
    script = importlib.import_module("train_camera")
    for name in ("ENVS", "STEPS", "UPDATES"):
        monkeypatch.setattr(script, name, 4)
    driver, env, _ = script.train("f1tenth", 2, 0)
    script.save(driver, tmp_path / "eyes.onnx", env)
    wanted = driver(torch.as_tensor(env.host_observations())).detach()
    saved = policy.load_policy(tmp_path / "eyes.onnx")
    np.testing.assert_allclose(saved.driver(env)(), wanted, atol=1e-5)
    assert saved.make_env("f1tenth", 1).camera.renderer.randomize == env.camera.renderer.randomize


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "name", ["train_circuits.RoadDriver", "train_lidar.LidarDriver", "train_gates.GatePilot"]
)
def test_a_saved_driver_acts_as_the_trained_one(examples, tmp_path, name):
    module, kind = name.split(".")
    script = importlib.import_module(module)
    courses = getattr(script, "TRACKS", "drone-arena" if kind == "GatePilot" else "f1tenth")
    driver, env = examples.train(getattr(script, kind), courses, 1024, 0, curriculum=True)
    examples.save(driver, tmp_path / "driver.onnx", env)
    saved, seen = policy.load_policy(tmp_path / "driver.onnx"), env.observe().numpy().copy()
    np.testing.assert_allclose(saved(seen), driver(torch.as_tensor(seen)).detach(), atol=1e-5)
    size = "gate_width" if kind == "GatePilot" else "half_width"
    assert getattr(saved.trained_on.config, size) == getattr(env.settings.config, size)
    assert saved.make_env(courses, 2).vehicle.parameters == env.vehicle.parameters
    assert saved.make_env(courses, 2).observation_layout == env.observation_layout
    if kind == "RoadDriver":
        column, actions = env.observation_layout["lane"].start + 1, []
        for half_width in (4, 9, 14):
            seen[:, column] = half_width
            actions.append(saved(seen).copy())
        assert np.array_equal(*actions[1:]) and not np.array_equal(*actions[:2])
