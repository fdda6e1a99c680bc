"""Policies that observe images."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.policy.drivers import ring
from track_gen.cli import main
from track_gen.interop.trainers import sb3_vec_env
from track_gen.policy import PolicyError, describe_policy, evaluate, load_policy
from track_gen.settings import preset
from track_gen.sim import CarEnv, Mount

EYE = {"width": 36, "height": 36}
STRIP = {"width": 16, "height": 1, "fov": 120, "mount": Mount((0, 0, 0.05))}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nowhere")  # so that sys.path is put back


def from_the_walls(seen, sign=1):
    """Steers away from the side that is nearer."""
    near, speed = seen["pixels"][:, -1, 0] / 255, seen["vector"][:, 0]
    return np.stack([sign * 3 * (near[:, 8:].mean(1) - near[:, :8].mean(1)), 2 - speed], 1)


def seeing(sign=1, **camera):
    env = {"observe": ["motion", "depth"], "camera": STRIP | camera}
    return load_policy(lambda seen: from_the_walls(seen, sign), env=env, trained_on="f1tenth")


def test_a_function_steers_by_what_it_sees_whatever_the_other_courses():
    briefly = {"line": False, "time_limit": 12}
    alone, among = (evaluate(seeing(), count=n, **briefly).courses[0] for n in (1, 18))
    assert alone.ending == "timeout" and alone.distance > 20 and alone.position == among.position
    assert evaluate(seeing(-1), count=1, **briefly).courses[0].ending == "wall"


def test_its_opponents_carry_no_camera_and_its_rivals_do():
    policy = seeing(agents=[0])
    assert policy.make_env("f1tenth", 2, opponents=2).camera.rows.tolist() == [0, 3]
    assert policy.make_env("f1tenth", 1, num_agents=3).camera.rows.tolist() == [0, 1, 2]


def test_a_sweep_tells_two_that_see_apart():
    Path("mine.py").write_text(
        "from tests.policy.test_cameras import from_the_walls\n"
        "act = lambda seen: from_the_walls(seen, float(open('sign').read()))"
    )
    describe_policy("mine.py", seeing().env)
    prints = []
    for sign in ("-1", "-1", "-2"):
        Path("sign").write_text(sign)
        prints.append(load_policy("mine:act").fingerprint([preset("f1tenth")]))
    assert prints[0] == prints[1] != prints[2]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("CnnPolicy", {"observe": ("rgb", "depth"), "pixels": {"history": 2}}),
        ("MultiInputPolicy", {"observe": ("motion", "rear_depth"), "cameras": {"rear": EYE}}),
        ("MultiInputPolicy", {}),
    ],
)
def test_a_cnn_of_stable_baselines3_travels_with_its_card(kind, options, capsys):
    sb3 = pytest.importorskip("stable_baselines3")
    env = CarEnv("f1tenth", 2, camera=EYE, **options)
    model = sb3.PPO(kind, sb3_vec_env(env), n_steps=4, batch_size=8, n_epochs=1).learn(8)
    model.save("cnn.zip")
    describe_policy("cnn.zip", env)
    policy = load_policy("cnn.zip")
    again = policy.make_env("f1tenth", 2)
    again.set_state(env.get_state())
    wanted, _ = model.predict(env.host_observations(), deterministic=True)
    assert np.allclose(policy.driver(again)(), wanted, atol=1e-6) and np.ptp(wanted, axis=0).all()
    command = ["evaluate", str(ring(6)), "--policy", "cnn.zip", "--no-line", "--time-limit", "0.1"]
    main([*command, "--json"])
    assert "timeout" in capsys.readouterr().out
    wider = {"camera": EYE | {"width": 40}, "cameras": {"rear": {}}}
    with pytest.raises(PolicyError, match=r"takes .*of the shape \(\d, 36, 36\).*, but the obs"):
        evaluate(load_policy("cnn.zip", env=wider), ring(6), line=False)


@pytest.mark.parametrize("with_vector", [False, True])
def test_onnx_takes_pixels(with_vector):
    onnx = pytest.importorskip("onnx")
    make = onnx.helper
    ends = [make.make_tensor_value_info("pixels", 1, [1, 2, 1, 16])]
    ends += [make.make_tensor_value_info("vector", 1, [1, 4])] * with_vector
    mean = make.make_node("ReduceMean", ["pixels"], ["out"], axes=[2, 3], keepdims=0)
    graph = make.make_graph([mean], "eye", ends, [make.make_tensor_value_info("out", 1, [1, 2])])
    model = make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 17)])
    onnx.save(model, "net.onnx")
    observe = ["depth", *["motion"] * with_vector]
    env = CarEnv("f1tenth", 3, camera=STRIP, observe=observe, pixels={"history": 2})
    describe_policy("net.onnx", env)
    expected = env.pixels["pixels"].numpy().mean((2, 3))
    assert np.allclose(load_policy("net.onnx").driver(env)(), expected)


def test_a_stored_card_with_cameras_opens():
    Path("mine.py").write_text("act = lambda seen: seen")
    shutil.copy(Path(__file__).parents[1] / "samples/cameras-v1.policy.json", "mine.policy.json")
    env = load_policy("mine:act").make_env("f1tenth", 1)
    shapes = {name: stack.shape[1:] for name, stack in env.pixels.items()}
    assert shapes == {"pixels": (8, 6, 8), "rear_pixels": (2, 4, 5)}
    assert env.cameras["rear"].mount == Mount((0, 0, 0.3), yaw=180)
