import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import track_gen.gym  # noqa: F401
from tests.sim.test_traffic import plain, poses
from track_gen import sim
from track_gen.interop.trainers import rsl_vec_env, sb3_vec_env
from track_gen.pettingzoo import parallel_env

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("ends", ["any", "all"])
@pytest.mark.parametrize("kind", ["car", "drone"])
def test_pettingzoo_accepts_it(kind, ends):
    def build():
        return parallel_env(kind, num_agents=3, race={"ends": ends}, max_steps=150, lidar=True)

    parallel_api_test(build(), num_cycles=200)
    parallel_seed_test(build)


def test_a_seed_decides_the_whole_race():
    def race(seed):
        env = parallel_env("car", num_agents=3)
        seen = [env.reset(seed)[0]]
        while env.agents:
            seen.append(env.step(dict.fromkeys(env.agents, (0.1, 0.5)))[0])
        assert all(env.observation_space(a).contains(o) for a, o in seen[-1].items())
        assert env.state_space.contains(env.state())
        return np.array([[*step.values()] for step in seen])

    assert np.array_equal(race(3), race(3)) and not np.array_equal(race(3)[0], race(4)[0])


def test_info_says_who_hit_whom_and_the_others_race_on():
    options = {"vehicle": "f1tenth", "race": {"ends": "all"}, "render_mode": "rgb_array"}
    env = parallel_env("car", courses=plain(), num_agents=3, **options)
    points = poses([[400, 0, 0], [400, 0.7, 0], [400, 30, 0]], [np.pi / 2] * 3)
    env.reset(options={"spawn_points": points})
    while len(env.agents) == 3:
        *_, terminated, _, info = env.step({"car_0": [0, 1], "car_1": [0, 0], "car_2": [0, 0]})
    assert env.agents == ["car_2"] and [*terminated.values()] == [True, True, False]
    told = [(own["hit"], own["hit_by"], own["position"]) for own in info.values()]
    assert told == [("car_1", None, 3), (None, "car_0", 2), (None, None, 1)]
    assert [*env.step({"car_2": [0, 0]})[0]] == ["car_2"] and env.render().shape == (240, 320, 3)
    for actions, message in (({}, r"for the agents \['car_2'\]"), ({"car_2": 1}, r"shape \(2,\)")):
        with pytest.raises(ValueError, match=message):
            env.step(actions)


def test_pettingzoo_names_what_is_wrong():
    with pytest.raises(ValueError, match="kind must be 'car' or 'drone'; got 'boat'"):
        parallel_env("boat")
    with pytest.raises(TypeError, match="num_envs is 1"):
        parallel_env("car", num_envs=2)
    with pytest.raises(RuntimeError, match=r"call reset\(\) first"):
        parallel_env("car").step({})


def test_a_vector_env_takes_each_agent_for_an_env():
    envs = gymnasium.make_vec("TrackGen/Car-v0", 2, num_agents=3)
    seen, info = envs.reset(seed=0)
    assert envs.num_envs == 6 and envs.observation_space.contains(seen)
    assert np.array_equal(info["course"], envs.unwrapped.native.course_ids().numpy().repeat(3))
    races = 0
    for _ in range(100):
        _, _, terminated, truncated, info = envs.step(np.tile([1.0, 1.0], (6, 1)))
        ended = (terminated | truncated).reshape(2, 3)
        assert np.array_equal(ended.any(1), ended.all(1))
        races += ended.all(1).sum()
    assert races > 4 and info["position"].shape == (6,)
    with pytest.raises(ValueError, match=r"ends must be 'any' .* got 'all'"):
        gymnasium.make_vec("TrackGen/Car-v0", 2, num_agents=3, race={"ends": "all"})
    with pytest.raises(ValueError, match=r"num_agents must be 1 in gymnasium\.make"):
        gymnasium.make("TrackGen/Car-v0", num_agents=3)


@pytest.mark.filterwarnings("default")
@pytest.mark.parametrize("library", ["stable_baselines3", "rsl_rl"])
def test_trainers_take_each_agent_for_an_env(library):
    pytest.importorskip(library)
    wrap = rsl_vec_env if library == "rsl_rl" else sb3_vec_env
    envs, races = wrap(sim.CarEnv("f1tenth", 2, num_agents=3)), 0
    assert envs.num_envs == 6
    for _ in range(100):
        ended = np.asarray(envs.step(np.ones((6, 2), np.float32))[2]).reshape(2, 3)
        assert np.array_equal(ended.any(1), ended.all(1))
        races += ended.all(1).sum()
    assert races > 4
    envs.native.race.rules.ends = "ego"
    with pytest.raises(ValueError, match="ends must be 'any'"):
        envs.step(np.ones((6, 2), np.float32))
