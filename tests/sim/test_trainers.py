import copy

import numpy as np
import pytest

from track_gen import sim
from track_gen.interop.trainers import rsl_vec_env, sb3_vec_env

torch = pytest.importorskip("torch")
STEER = np.array([[0.0, 0.1], [1.0, 1.0], [-1.0, 1.0]], np.float32)  # one times out, two crash


def cars(**options):
    return sim.CarEnv("f1tenth-hall", 3, max_steps=30, **options)


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach().clone()


@pytest.fixture
def sb3():
    return pytest.importorskip("stable_baselines3")


@pytest.fixture
def rsl():
    return pytest.importorskip("rsl_rl.runners")


def test_sb3_gets_what_its_own_vec_env_makes_of_single_envs(sb3):
    import gymnasium

    def single():
        name = "track_gen.gym:TrackGen/Car-v0"
        env = gymnasium.make(name, courses="f1tenth-hall", max_episode_steps=30)
        return sb3.common.monitor.Monitor(env)

    theirs, ours = sb3.common.vec_env.DummyVecEnv([single] * 3), sb3_vec_env(cars())
    theirs.seed(4)
    assert np.array_equal(theirs.reset(), ours.native.reset(seed=[4, 5, 6]).numpy())
    endings = set()
    for _ in range(70):
        (*got, infos), (*expected, known) = ours.step(STEER), theirs.step(STEER)
        assert all(map(np.array_equal, got, expected))
        for e, (info, other) in enumerate(zip(infos, known, strict=True)):
            assert info["TimeLimit.truncated"] == other["TimeLimit.truncated"]
            assert ("episode" in info) == ("terminal_observation" in info) == got[2][e]
            if got[2][e]:
                endings.add(info["TimeLimit.truncated"])
                assert np.array_equal(info["terminal_observation"], other["terminal_observation"])
                assert info["episode"]["l"] == other["episode"]["l"]
                assert info["episode"]["r"] == pytest.approx(other["episode"]["r"], abs=1e-4)
                assert info["course"] == other["course"]
                assert ours.reset_infos[e] == theirs.reset_infos[e]
    assert endings == {True, False}


def test_sb3_seeds_chooses_and_sets(sb3):
    envs = sb3_vec_env(cars(), render_mode="rgb_array")
    courses = []
    for seed in (1, 2, 1):
        envs.seed(seed)
        envs.reset()
        courses.append([info["course"] for info in envs.reset_infos])
    assert courses[0] == courses[2] and not set(courses[0]) & set(courses[1])
    envs.set_options({"course": courses[1][0]})
    envs.reset()
    assert (envs.native.course_ids().numpy() == courses[1][0]).all()
    envs.set_attr("max_steps", 7)
    assert envs.get_attr("max_steps", [0, 2]) == [7, 7]
    assert envs.render().shape == (480, 640, 3)
    with pytest.raises(ValueError, match="whole batch"):
        envs.set_attr("max_steps", 9, 0)


@pytest.mark.parametrize("camera", [None, {"width": 36, "height": 36}])
def test_sb3_trains_under_vec_normalize(sb3, camera):
    keys = {"norm_obs_keys": ["vector"]} if camera else {}
    envs = sb3.common.vec_env.VecNormalize(sb3_vec_env(cars(camera=camera)), **keys)
    kind = "MultiInputPolicy" if camera else "MlpPolicy"
    model = sb3.PPO(kind, envs, n_steps=16, batch_size=48, n_epochs=1, seed=0, device="cpu")
    before = weights(model.policy)
    model.learn(3 * 48)
    after = weights(model.policy)
    assert after.isfinite().all() and not torch.equal(before, after)
    assert len(model.ep_info_buffer) >= 3
    returns, lengths = sb3.common.evaluation.evaluate_policy(
        model, model.get_env(), 3, return_episode_rewards=True
    )
    assert len(returns) == 3 and max(lengths) <= 30


def test_rsl_gets_the_native_steps_and_its_observations_last(rsl):
    envs = rsl_vec_env(native := cars(camera={"width": 5, "height": 4, "output": ("rgb", "depth")}))
    twin, endings = copy.deepcopy(native), set()
    held, expected = envs.get_observations(), twin.observe().numpy().copy()
    assert held["rgb"].shape == (3, 3, 4, 5) and held["depth"].shape == (3, 1, 4, 5)
    for _ in range(40):
        observations, rewards, dones, extras = envs.step(torch.from_numpy(STEER))
        assert np.array_equal(held["policy"], expected)
        result = twin.step(STEER)
        assert np.array_equal(extras["final_obs"]["policy"], twin.observe().numpy())
        held, expected = observations, twin.reset(result.done).numpy().copy()
        assert np.array_equal(held["privileged"], twin.observe_privileged().numpy())
        assert np.allclose(held["rgb"].permute(0, 2, 3, 1) * 255, twin.camera.images["rgb"].numpy())
        assert held["depth"].isfinite().all()
        assert np.array_equal(rewards, result.reward.numpy())
        assert np.array_equal(dones, result.done.numpy())
        assert np.array_equal(extras["time_outs"], result.truncated.numpy())
        endings |= set(extras["time_outs"][dones != 0].tolist())
    assert endings == {True, False} and rewards.data_ptr() == native.result.reward.ptr


def test_rsl_ages_episodes_without_changing_lap_times(rsl):
    envs = rsl_vec_env(sim.CarEnv("f1tenth-hall", 2, task={"start": "line", "max_laps": 1}))
    envs.native.reset(seed=[3, 3])
    envs.episode_length_buf = torch.tensor([0, 500])
    pilot, result = envs.native.autopilot(), envs.native.result
    while not envs.step(pilot.act())[2].any():
        pass
    assert np.diff(result.steps.numpy()) == 500
    assert result.lap_time.numpy()[1] == pytest.approx(result.lap_time.numpy()[0]) != 0


@pytest.mark.filterwarnings("ignore::UserWarning:rsl_rl")
def test_rsl_trains_and_logs(rsl, tmp_path):
    network = {"class_name": "MLPModel", "hidden_dims": [16], "obs_normalization": True}
    config = {
        "algorithm": {"class_name": "PPO", "num_learning_epochs": 1},
        "actor": network | {"distribution_cfg": {"class_name": "GaussianDistribution"}},
        "critic": network,
        "obs_groups": {"actor": ["policy"], "critic": ["privileged"]},
        "num_steps_per_env": 16,
        "save_interval": 50,
    }
    envs = rsl_vec_env(sim.DroneEnv("drone-arena", 4, max_steps=20))
    runner = rsl.OnPolicyRunner(envs, config, str(tmp_path))
    before = weights(runner.alg.actor)
    runner.learn(3, init_at_random_ep_len=True)
    after = weights(runner.alg.actor)
    assert after.isfinite().all() and not torch.equal(before, after)
    assert b"Episode/distance" in next(tmp_path.glob("events.*")).read_bytes()


def test_only_a_native_env_is_taken():
    with pytest.raises(TypeError, match="CarEnv"):
        sb3_vec_env("f1tenth")
