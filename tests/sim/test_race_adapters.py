import gymnasium
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import track_gen.gym  # noqa: F401
from tests.sim.test_scenes import HALL, OFFICE, room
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

    with pytest.warns(UserWarning, match="ignores an option"):  # it passes a made-up one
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


def test_pettingzoo_flies_in_meshes():
    env = parallel_env("scene", scenes=[room(HALL), room(OFFICE)])
    points = [[-1, 0, 1], [1, 0, 1]]
    seen, info = env.reset(options={"course": 1, "spawn_points": points})
    assert [own[:3].tolist() for own in seen.values()] == points and info["drone_1"]["course"] == 1
    while env.agents:
        _, rewards, *_ = env.step(dict.fromkeys(env.agents, (-1,) * 4))
    assert rewards == {"drone_0": -10, "drone_1": -10}


def test_each_reset_of_an_adapter_brings_the_course_that_a_played_episode_would():
    native, wanted = sim.CarEnv(None, 1, seed=4), []
    for _ in range(3):
        native.reset()
        wanted.append(native.course_ids().numpy().item())
        native.step()
    single, race = gymnasium.make("TrackGen/Car-v0", seed=4), parallel_env("car", seed=4)
    assert [single.reset()[1]["course"] for _ in range(3)] == wanted and len({*wanted}) == 3
    assert [race.reset()[1]["car_0"]["course"] for _ in range(3)] == wanted
    assert single.reset(seed=4)[1]["course"] == wanted[0]


def test_pettingzoo_names_what_is_wrong():
    with pytest.raises(ValueError, match=r"kind must be 'car'.*'drone' or 'scene'; got 'boat'"):
        parallel_env("boat")
    for meshes in ({"scenes": "hall"}, {"courses": ["hall.OBJ"]}):
        with pytest.raises(ValueError, match="kind must be 'scene' to fly in meshes; got 'drone'"):
            parallel_env("drone", **meshes)
    with pytest.warns(UserWarning, match="ignores an option: .*'courses'.*'course'"):
        parallel_env("car").reset(options={"courses": 7})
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


def test_one_that_is_out_stays_for_its_share_until_its_team_has_ended():
    race = {"ends": "all", "team_share": 1.0}
    env = parallel_env("car", courses=plain(), vehicle="f1tenth", race=race, max_steps=5)
    env.reset(options={"spawn_points": poses([[600, 0, 0], [400, 30, 0]], [np.pi / 2] * 2)})
    steps = [env.step(dict.fromkeys(env.possible_agents, (0, 1))) for _ in range(5)]
    assert all(paid["car_0"] == paid["car_1"] != 0 for _, paid, *_ in steps) and not env.agents
    assert [step[2]["car_0"] for step in steps] == [False] * 4 + [True]
    assert parallel_env("car", opponents=2).possible_agents == ["car_0"]
