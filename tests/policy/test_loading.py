import functools
import json
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.policy.drivers import SOURCE, constant, ring
from track_gen.cli import main
from track_gen.policy import (
    PolicyError,
    describe_policy,
    evaluate,
    load_policy,
    policy_files,
    runs_code,
)
from track_gen.settings import preset
from track_gen.sim import CarEnv, Mount

SEEN = np.random.default_rng(0).normal(size=(5, 24)).astype(np.float32)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nowhere")  # so that sys.path is put back


def test_a_function_is_found_by_each_of_its_names_and_read_anew():
    Path("robots").mkdir()
    Path("robots/my_gain.py").write_text("GAIN = 2")
    Path("robots/first.py").write_text("from my_gain import GAIN\nact = lambda o: GAIN * o[:, :2]")
    for name in ("robots/first.py:act", "robots.first:act", f"{Path.cwd()}/robots/first:act"):
        assert np.array_equal(load_policy(name)(SEEN), 2 * SEEN[:, :2])
    for speed in (1, 2):
        Path("mine.py").write_text(SOURCE.format(speed=speed))
        assert np.allclose(load_policy("mine:drive")(SEEN)[:, 1], speed - SEEN[:, 0])


def test_asking_about_a_name_runs_nothing():
    Path("mine.py").write_text("open('ran', 'w')")
    assert policy_files("mine:drive") == (Path.cwd() / "mine.py",) and not Path("ran").exists()
    names = "mine:drive", "a.zip", "a.onnx", "autopilot:0.5"
    assert [runs_code(name) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(
    ("text", "name", "said"),
    [
        ("", "mine", "must be module:function"),
        ("", "absent:act", "No module named 'absent'"),
        ("", "absent.onnx", "absent.onnx: cannot be read"),
        ("", "autopilot:-1", "pace must be above 0"),
        ("def act(:", "mine:act", "SyntaxError"),
        ("\nimport absent", "mine:act", "(mine.py, line 2)"),
        ("raise SystemExit(3)", "mine:act", "SystemExit"),
        ("def acts(o): pass", "mine:act", "acts"),
        ("act = 3", "mine:act", "must be a function"),
        ("def act(o): pass", "mine:act", "got None"),
        ("def act(o):\n raise OSError('a\\nb')", "mine:act", "OSError: a b (mine.py, line 2)"),
        ("act = lambda o: o[:, :3]", "mine:act", "steering and throttle; got the shape (128, 3)"),
        ("act = lambda o: (o[:, :2], None)", "mine:act", "a tuple that is no array"),
        ("act = lambda o: o[:, :2] * [1, float('nan')]", "mine:act", "NaN for action 1"),
        ("act = lambda o: o[:, 80]", "mine:act", "24 values: motion 4 [0:4], lane 4 [4:8]"),
        ("act = lambda o: o\nact.env_kwargs = {'lidr': 1}", "mine:act", "lidar"),
        ("act = lambda o: o\nact.env_kwargs = {'dt': -1}", "mine:act", "dt must be"),
        ("act = lambda o: o\nact.trained_on = 'drone-race'", "mine:act", "trained on gates"),
    ],
)
def test_a_mistake_gets_one_line(text, name, said, capsys):
    Path("mine.py").write_text(text)
    assert main(["evaluate", str(ring(6)), "--policy", name, "--no-line"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


def test_an_env_is_rebuilt_from_what_travels_with_its_policy():
    lidar = {"rays": 7, "mount": Mount((0.01, 0, 0.01), yaw=10)}
    options = {"observe": ["lidar", "mass", "motion"], "randomize": {"mass": (0.002, 0.004)}}
    env = CarEnv("default", 3, lidar=lidar, seed=4, **options)  # whose car is scaled down
    Path("mine.py").write_text("act = lambda o: o[:, :2]")
    describe_policy("mine.py", env)
    describe_policy(function := constant(0, 0), env)
    env.step(np.ones((3, 2), np.float32))
    for policy in (load_policy("mine:act"), load_policy(function)):
        again = policy.make_env(policy.trained_on, seed=4)
        again.step(np.ones((3, 2), np.float32))
        assert np.array_equal(again.observe().numpy(), env.observe().numpy())
        assert evaluate(policy, count=1, line=False).observation_layout == env.observation_layout


def test_a_stored_description_opens_and_a_later_one_is_refused():
    Path("mine.py").write_text("act = lambda o: o[:, :2]")
    shutil.copy(Path(__file__).parents[1] / "samples/driver-v1.policy.json", "mine.policy.json")
    policy = load_policy("mine:act", env={"dt": 0.1})
    assert policy.env == {"observe": ["motion", "lidar"], "lidar": {"rays": 32}, "dt": 0.1}
    assert policy.trained_on == preset("f1tenth")
    Path("mine.policy.json").write_text('{"version": 2}')
    with pytest.raises(PolicyError, match=r"mine\.policy\.json: has version 2"):
        load_policy("mine:act")


@pytest.mark.parametrize("rows", ["batch", 1, 3])
def test_onnx(rows):
    onnx = pytest.importorskip("onnx")
    weights, make = SEEN[:2].T.copy(), onnx.helper
    ends = [make.make_tensor_value_info(n, 1, [rows, k]) for n, k in (("seen", 24), ("out", 2))]
    product = make.make_node("MatMul", ["seen", "w"], ["out"])
    constants = [onnx.numpy_helper.from_array(weights, "w")]
    graph = make.make_graph([product], "policy", ends[:1], ends[1:], constants)
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    make.set_model_props(model, {"trackgen": json.dumps({"env": {"lidar": {"rays": 8}}})})
    onnx.save(model, "net.onnx")
    assert np.allclose(load_policy("net.onnx")(SEEN), SEEN @ weights, atol=1e-5)
    with pytest.raises(PolicyError, match=r"takes 24 values, but .* 32 values: .*lidar 8 \[24:32"):
        evaluate("net.onnx", ring(6))
    Path("net.onnx").write_bytes(Path("net.onnx").read_bytes()[:100])
    with pytest.raises(PolicyError, match="no ONNX model"):
        load_policy("net.onnx")


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_a_zip_of_stable_baselines3_acts_as_its_model_does(algorithm):
    sb3 = pytest.importorskip("stable_baselines3")
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    import gymnasium  # isort: skip
    import track_gen.gym  # noqa: F401

    envs = VecNormalize(DummyVecEnv([lambda: gymnasium.make("TrackGen/Car-v0", courses=ring(6))]))
    small = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "use_sde": True}
    options = small if algorithm == "PPO" else {"buffer_size": 16}
    model = getattr(sb3, algorithm)("MlpPolicy", envs, device="cpu", **options).learn(8)
    model.save("run_8_steps.zip")
    with pytest.raises(PolicyError, match="trained under VecNormalize"):
        load_policy("run_8_steps.zip")
    envs.save("run_vecnormalize_8_steps.pkl")
    wanted, _ = model.predict(envs.normalize_obs(SEEN), deterministic=True)
    assert np.array_equal(load_policy("run_8_steps.zip")(SEEN), wanted)
    assert evaluate("run_8_steps.zip", ring(6), line=False, time_limit=0.1).courses[0].time == 0.1


def test_a_function_that_is_passed_gets_the_file_beside_its_source():
    Path("mine.py").write_text("def act(o): ...\nclass Net:\n def __call__(self, o): ...")
    describe_policy("mine.py", {"dt": 0.1})
    mine = runpy.run_path("mine.py")
    for function in mine["act"], functools.partial(mine["act"]), mine["Net"]():
        assert load_policy(function).env == {"dt": 0.1}


def test_a_missing_model_gets_no_description():
    with pytest.raises(PolicyError, match=r"nothere\.onnx is not a file"):
        describe_policy("nothere.onnx", {})
    assert not Path("nothere.policy.json").exists()
