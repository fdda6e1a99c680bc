"""Scenarios give other libraries what they give their own environment."""

import copy

import numpy as np
import pytest

from tests.sim.test_scenarios import Ball, car
from tests.sim.test_scenes import inertial_env, target_env
from track_gen.interop.trainers import rsl_vec_env, sb3_vec_env
from track_gen.pettingzoo import parallel_env

pytestmark = pytest.mark.filterwarnings("ignore:the scenario's reward")  # a Ball's second is NaN


@pytest.mark.parametrize("build", [car, target_env, inertial_env])
@pytest.mark.parametrize("library", ["stable_baselines3", "rsl_rl"])
def test_trainers_get_its_blocks_pictures_rewards_and_ends(library, build):
    pytest.importorskip(library)
    env = build()
    envs = (rsl_vec_env if library == "rsl_rl" else sb3_vec_env)(copy.deepcopy(env))
    actions, ends = np.zeros((3, env.action_dim), np.float32), 0
    for _ in range(45):
        seen, reward, done, _ = envs.step(actions)
        result = env.step(actions)
        assert np.array_equal(reward, result.reward.numpy())
        assert np.array_equal(done, result.done.numpy())
        ends += result.done.numpy().sum()
        vector = seen["policy"] if library == "rsl_rl" else seen["vector"] if env.images else seen
        assert np.array_equal(vector, env.reset(result.done).numpy())
        for name in env.images.keys() & {"rgb", "target_rgb"}:
            picture = seen[name].permute(0, 2, 3, 1) * 255 if library == "rsl_rl" else seen[name]
            assert np.allclose(picture, env.images[name].numpy(), atol=1e-3)
    assert ends >= 3


@pytest.mark.parametrize("kind", ["car", "drone"])
def test_pettingzoo_gets_its_block_reward_and_end(kind):
    idle = {"task": {"progress_reward": 0}, "race": {"ends": "all"}}
    env = parallel_env(kind, scenario=Ball(-50.0), **idle)
    env.reset(seed=0)
    hold = np.full(env.native.action_dim, getattr(env.native.vehicle.parameters, "hover_action", 0))
    steps = []
    while env.agents:
        steps.append(env.step(dict.fromkeys(env.agents, hold)))
    seen, reward, terminated, *_ = steps[-1]
    assert len(steps) == 60 and [*reward.values()] == [0.5] * 2 and all(terminated.values())
    gap = seen[f"{kind}_1"][env.native.observation_layout["gap"]]
    assert gap == pytest.approx(1 + 50 * 60 * env.native.dt)
