"""Envs that observe images, through Gymnasium, Stable-Baselines3, PettingZoo and PyTorch."""

import numpy as np
import pytest

from track_gen import sim
from track_gen.interop.trainers import rsl_vec_env, sb3_vec_env

gymnasium = pytest.importorskip("gymnasium")

CAR, DRONE = (f"track_gen.gym:TrackGen/{name}Vision-v0" for name in ("Car", "Drone"))
SMALL, TINY = {"width": 36, "height": 36}, {"width": 8, "height": 6}
HALL = "f1tenth-hall"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options", "planes"),
    [
        (CAR, {"courses": HALL, "observe": ("rgb", "depth")}, 12),
        (CAR, {"courses": HALL, "observe": ("depth", "motion"), "pixels": None}, 1),
        (DRONE, {}, 9),
    ],
)
def test_both_libraries_checkers_pass(name, options, planes):
    from gymnasium.utils.env_checker import check_env

    env = gymnasium.make(name, camera=SMALL, **options).unwrapped
    space = env.observation_space["pixels"] if planes == 1 else env.observation_space
    assert space == gymnasium.spaces.Box(0, 255, (planes, 36, 36), np.uint8)
    check_env(env, skip_render_check=True)
    pytest.importorskip("stable_baselines3.common.env_checker").check_env(env)


def test_every_adapter_reports_the_frames_with_which_an_episode_ended():
    pytest.importorskip("stable_baselines3")
    options = {"courses": HALL, "num_envs": 2, "camera": TINY, "observe": "rgb", "opponents": 1}
    options |= {"pixels": {"history": 3}}
    native, actions = sim.CarEnv(**options), np.full((2, 2), [0.0, 1.0], np.float32)
    native.reset(seed=5)
    sb3 = sb3_vec_env(sim.CarEnv(**options, max_steps=6))
    sb3.seed(5)
    sb3.reset()
    gym = gymnasium.make_vec(CAR, autoreset_mode="SameStep", max_episode_steps=6, **options)
    gym.reset(seed=5)
    for _ in range(6):
        native.step(actions)
        (first, *_, info), (also, *_, infos) = gym.step(actions), sb3.step(actions)
    last = native.pixels["pixels"].numpy()[::2]
    assert not np.array_equal(last[:, :3], last[:, 6:])
    assert np.array_equal(np.stack(info["final_obs"]), last)
    assert np.array_equal([each["terminal_observation"] for each in infos], last)
    assert np.array_equal(first, also) and np.array_equal(first, np.tile(first[:, :3], (3, 1, 1)))
    assert first in gym.observation_space


def test_pettingzoo_agents_have_only_their_own_cameras():
    api = pytest.importorskip("pettingzoo.test")
    from track_gen.pettingzoo import parallel_env

    options = {"camera": TINY | {"agents": [1]}, "observe": ("motion", "rgb"), "max_steps": 9}
    race = parallel_env("car", HALL, **options)
    with pytest.warns(UserWarning, match="ignores an option"):  # it passes a made-up one
        api.parallel_api_test(race, 12)
    seen, _ = race.reset(seed=0)
    assert seen["car_0"].shape == (4,) and seen["car_1"] in race.observation_space("car_1")
    assert np.array_equal(seen["car_1"]["pixels"], race.native.pixels["pixels"].numpy()[0])
    with pytest.raises(ValueError, match="row 0 with nothing to see"):
        parallel_env("car", HALL, **options | {"observe": "rgb"})
    with pytest.raises(ValueError, match=r"agents of 'camera' must hold all .* got \[1\]"):
        gymnasium.make_vec(CAR, 1, courses=HALL, num_agents=2, camera=options["camera"])


def test_torch_shares_the_pixels_and_rsl_gets_them_as_floats():
    pytest.importorskip("rsl_rl")
    from track_gen.interop.torch import views

    env = sim.CarEnv(HALL, 2, camera=TINY, observe="rgb", pixels={"history": 2}, opponents=1)
    tensor, envs = views(env.pixels["pixels"]), rsl_vec_env(env)
    before = tensor.clone()
    for _ in range(4):
        groups = envs.step(np.full((2, 2), [0.0, 1.0], np.float32))[0]
    assert tensor.data_ptr() == env.pixels["pixels"].ptr and not tensor.equal(before)
    assert set(groups.keys()) == {"pixels", "privileged"}
    assert groups["pixels"].equal(tensor[::2] / 255)
