"""Built-in opponents: their driving, their paces, and the single-agent views of their races."""

import copy

import gymnasium
import numpy as np
import pytest
import warp as wp

import track_gen.gym  # noqa: F401
from benchmarks.opponents import race
from tests import roads3d
from track_gen import io, sim
from track_gen.interop.trainers import rsl_vec_env, sb3_vec_env
from track_gen.pettingzoo import parallel_env

LOOP = roads3d.figure_eight()


def by_race(env, live):
    return live.numpy().reshape(env.num_envs, env.num_agents, -1).squeeze(-1).copy()


def idle(env):
    """Actions that keep the learners where they are."""
    hover = getattr(env.vehicle.parameters, "hover_action", 0.0)
    return np.full((env.num_envs * env.num_learners, env.action_dim), hover)


def test_eight_cars_race_without_contact_and_the_faster_ones_pass(thorough):
    tracks, laps = (256, 5) if thorough else (4, 1)
    report = race(sim.CarEnv, "f1tenth", tracks, laps=laps)
    assert report.clean >= 0.95 and report.finished >= 0.95
    assert report.overtakes > 20 and report.correlation > 0.85


@pytest.mark.parametrize("vehicle", [None, {"control": "rates"}])
def test_drones_race_without_contact_and_the_faster_ones_pass(vehicle, thorough):
    count = 64 if thorough else 4
    report = race(sim.DroneEnv, "drone-arena", count, agents=4, laps=2, vehicle=vehicle)
    assert report.clean >= 0.95 and report.finished >= 0.95
    assert report.overtakes > 4 and report.correlation > 0.8


@pytest.mark.parametrize(
    "road, vehicle",
    [
        (roads3d.figure_eight(bank=0.15), {"control": "speed"}),
        (roads3d.stage(150.0, n=400), {"steering_input": "rate", "action_delay": 0.05}),
    ],
)
def test_cars_pass_on_banked_bridged_and_open_roads_in_each_control_mode(road, vehicle):
    report = race(sim.CarEnv, io.batch_of([road]), 2, agents=3, laps=1, vehicle=vehicle)
    assert report.clean == report.finished == 1 and report.overtakes >= 2


@pytest.mark.parametrize("build, seconds", [(sim.CarEnv, 8), (sim.DroneEnv, 12)])
def test_opponents_get_past_a_learner_that_stands_on_pole(build, seconds):
    env = build(None, 6, opponents=2, race={"shuffle_grid": False}, seed=2)
    for _ in range(round(seconds / env.dt)):
        assert not env.step(idle(env)).crashed.numpy().any()
    progress = by_race(env, env.race.standings.progress)
    assert (progress[:, 1:] > progress[:, :1] + 10).all()


@pytest.mark.parametrize("control", ["throttle", "speed"])
def test_a_car_that_is_nose_to_tail_with_a_standing_one_backs_away_and_passes(control):
    rules = {"shuffle_grid": False}
    env = sim.CarEnv("f1tenth", 1, opponents=1, race=rules, vehicle={"control": control})
    state, length = env.vehicle.state, env.vehicle.parameters.length
    position, yaw = state.position.numpy().copy(), state.yaw.numpy()[0]
    position[1] = position[0] - 1.15 * length * np.array([np.cos(yaw), np.sin(yaw), 0])
    state.position.assign(position), state.yaw.fill_(float(yaw))
    slowest = 0
    for _ in range(round(12 / env.dt)):
        assert not env.step(idle(env)).crashed.numpy().any()
        slowest = min(slowest, state.speed.numpy()[1])
    learner, opponent = env.race.standings.progress.numpy()
    assert slowest < -0.3 and opponent > learner + 10


def test_a_race_goes_on_without_an_opponent_and_the_others_drive_round_its_wreck():
    rules = {"wrecks": True, "shuffle_grid": False}
    env = sim.CarEnv("f1tenth", 6, opponents=[0.9, 0.5, 0.5], race=rules)
    for _ in range(160):
        env.step(idle(env))
    racing = by_race(env, env.race.standings.racing)
    racing[:, 1] = 0  # it stops dead on the racing line, and stays
    env.race.standings.racing.assign(racing.ravel())
    for _ in range(300):
        result = env.step(idle(env))
        assert not result.crashed.numpy().any() and not result.done.numpy().any()
    progress = by_race(env, env.race.standings.progress)
    assert (progress[:, 2:] > progress[:, 1:2] + 3).all()


def test_paces_are_drawn_from_their_ranges_at_each_reset_and_can_be_chosen():
    env = sim.CarEnv(io.batch_of([LOOP]), 40, opponents=[0.5, (0.7, 0.9)])
    first = by_race(env, env.opponents.paces)
    assert (first[:, :2] == [1, 0.5]).all()
    assert 0.7 <= first[:, 2].min() < 0.73 and 0.87 < first[:, 2].max() <= 0.9
    env.reset(np.arange(40) < 10)
    assert ((by_race(env, env.opponents.paces) != first).any(1) == (np.arange(40) < 10)).all()
    env.opponents.choose(0.25, env=3)
    for _ in range(2):
        assert by_race(env, env.opponents.paces)[3].tolist() == [1, 0.25, 0.25]
        env.reset()
    with pytest.raises(ValueError, match=r"agent.*got 0"):
        env.opponents.choose(0.5, agent=0)


def test_a_pace_is_that_share_of_the_lines_speed():
    task = {"start": "line", "max_laps": 2}
    env = sim.CarEnv(io.batch_of([LOOP]), 2, num_agents=2, task=task, race={"ends": "all"})
    pilot = env.autopilot([0.5, 0.5])
    pilot.pace = 1.2
    while not env.step(pilot.act()).done.numpy().all():
        pass
    expected = env.racing_line().lap_time.numpy()[0] / 0.6
    assert env.result.lap_time.numpy() == pytest.approx([expected] * 4, rel=0.05)


@pytest.mark.parametrize("build", [sim.CarEnv, sim.DroneEnv])
def test_states_copies_and_graphs_give_the_same_race(build, device, tmp_path):
    env, fresh = (build(None, 2, opponents=2, seed=seed, device=device) for seed in (1, 2))
    env.opponents.choose((0.4, 0.5), agent=1)
    actions = wp.array(idle(env), dtype=float, device=device)
    env.reset()
    for _ in range(20):
        env.step(actions)
    env.get_state().save(tmp_path / "race.tgstate")
    fresh.set_state(tmp_path / "race.tgstate")
    twin = copy.deepcopy(env)
    with wp.ScopedCapture(device) as capture:
        fresh.step(actions)
    for _ in range(30):
        env.step(actions), twin.step(idle(env).repeat(3, 0)), wp.capture_launch(capture.graph)
    for other in (twin, fresh):
        assert np.array_equal(other.observe().numpy(), env.observe().numpy())
    for each in (env, twin, fresh):
        each.reset()
    assert np.array_equal(fresh.opponents.paces.numpy(), env.opponents.paces.numpy())
    assert np.array_equal(twin.opponents.paces.numpy(), env.opponents.paces.numpy())


def test_a_curriculum_judges_the_learner_alone():
    env = sim.CarEnv("f1tenth-hall", 2, opponents=[0.9], curriculum=True, max_steps=None)
    for _ in range(500):
        env.step(idle(env))
    undecided = sim.CarEnv("f1tenth-hall", 2, curriculum=True, max_steps=None)
    undecided.step(idle(undecided))
    assert by_race(env, env.result.laps)[:, 1].max() > 0
    verdicts = (each.curriculum._lessons.verdict.numpy() for each in (env, undecided))
    assert np.array_equal(*verdicts)


@pytest.mark.parametrize("learners", [1, 2])
def test_the_adapters_show_the_learners_rows_and_no_others(learners):
    import torch

    options = {"num_agents": learners, "opponents": 2, "seed": 5, "courses": "f1tenth-hall"}
    native = sim.CarEnv(num_envs=3, **options)
    vector = gymnasium.make_vec("TrackGen/Car-v0", 3, autoreset_mode="SameStep", **options)
    sb3, rsl = (wrap(sim.CarEnv(num_envs=3, **options)) for wrap in (sb3_vec_env, rsl_vec_env))
    assert vector.num_envs == sb3.num_envs == rsl.num_envs == 3 * learners
    native.reset(seed=1), vector.reset(seed=1), sb3.seed(1), sb3.reset(), rsl.native.reset(seed=1)
    rows = np.flatnonzero(np.arange(native.num_rows) % (learners + 2) < learners)
    actions, ends = np.linspace([-0.3, 0.2], [0.3, 0.6], len(rows), dtype=np.float32), 0
    for _ in range(40):
        result = native.step(actions)
        reward, done = result.reward.numpy()[rows], result.done.numpy()[rows] != 0
        expected, ends = native.reset(result.done).numpy()[rows], ends + done.sum()
        seen, earned, terminated, truncated, _ = vector.step(actions)
        groups, *of_rsl, _ = rsl.step(torch.tensor(actions))
        for got in (
            (seen, earned, terminated | truncated),
            sb3.step(actions)[:3],
            (groups["policy"], *of_rsl),
        ):
            assert all(map(np.array_equal, got, (expected, reward, done)))
    assert ends > 0
    rsl.episode_length_buf = torch.arange(len(rows))
    assert rsl.episode_length_buf.tolist() == [*range(len(rows))]
    assert rsl.max_episode_length.shape == (len(rows),)


def test_a_single_env_and_pettingzoo_race_against_opponents():
    env = gymnasium.make("TrackGen/Drone-v0", opponents=3, render_mode="rgb_array")
    env.reset(seed=0)
    observation, *_, info = env.step(env.action_space.sample())
    assert observation in env.observation_space and 1 <= info["position"] <= 4
    assert env.render().shape == (240, 320, 3)
    zoo = parallel_env("car", num_agents=2, opponents=2, race={"ends": "all"})
    assert [*zoo.reset(seed=0)[0]] == zoo.possible_agents == ["car_0", "car_1"]
    while zoo.agents:
        zoo.step(dict.fromkeys(zoo.agents, (0.5, 0.5)))
    assert zoo.native.result.done.numpy().all()


@pytest.mark.parametrize(
    "given, message",
    [
        (-1, "opponents.*got -1"),
        (32, "opponents.*31.*got 32"),
        (True, "opponents.*got True"),
        ((0.6, 0.9), r"opponents must be a number, or a list.*got \(0.6, 0.9\)"),
        ([0.5, 0], r"opponents\[1\].*got 0"),
        ([80], r"opponents\[0\].*1.5.*got 80"),
        ([(0.9, 0.6)], r"opponents\[0\] must be a pace, or a range"),
        (["fast"], r"opponents\[0\].*'fast'"),
    ],
)
def test_bad_opponents_are_named(given, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sim.CarEnv(opponents=given)


def test_what_opponents_cannot_do_is_refused():
    with pytest.raises(ValueError, match="gate_motion must be None"):
        sim.DroneEnv(None, 1, opponents=1, gate_motion={})
    with pytest.raises(ValueError, match="opponents must be 0 without a course"):
        sim.SceneEnv([], opponents=1)
    env = sim.CarEnv(io.batch_of([LOOP]), 2, opponents=2)
    with pytest.raises(ValueError, match="pace must be one number, or 3"):
        env.autopilot([0.5, 0.6])
    with pytest.raises(ValueError, match=r"actions must be numbers of shape \[2, 2\]"):
        env.step(np.zeros((4, 2)))
