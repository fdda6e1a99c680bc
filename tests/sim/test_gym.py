import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector

import track_gen.gym  # noqa: F401
from track_gen import sim
from track_gen.scene import Obstacles, Walls

CAR, DRONE = "TrackGen/Car-v0", "TrackGen/Drone-v0"
HALL = {"courses": "f1tenth-hall"}
EYES = {"camera": {"width": 8, "height": 6, "output": sim.CHANNELS}, "lidar": True, "imu": True}


@pytest.mark.parametrize("name", [CAR, DRONE])
@pytest.mark.parametrize("options", [{}, EYES | {"render_mode": "rgb_array"}])
def test_gymnasiums_checker_passes(name, options):
    env = gymnasium.make(name, **options)
    check_env(env.unwrapped)


@pytest.mark.parametrize("name", [CAR, DRONE])
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_batch_behaves_as_gymnasiums_own_vector_env(name, mode):
    options = {"max_episode_steps": 60, **(HALL if name == CAR else {})}
    ours = gymnasium.make_vec(name, 1, autoreset_mode=mode, **options)
    theirs = gymnasium.make_vec(name, 1, "sync", {"autoreset_mode": mode}, **options)
    assert ours.metadata["autoreset_mode"] is mode
    assert np.array_equal(ours.reset(seed=3)[0], theirs.reset(seed=3)[0])
    ends = np.zeros(2)
    for step in range(200):
        action = np.full(ours.action_space.shape, 0.02 if name == CAR else 0.5) - (step > 70)
        (*got, info), (*expected, known) = ours.step(action), theirs.step(action)
        expected[3] &= ~expected[2]  # TimeLimit also flags a crash in the last step
        assert all(map(np.array_equal, got, expected))
        assert ("final_obs" in info) == ("final_obs" in known)
        if "final_obs" in known:
            assert np.array_equal(info["final_obs"][0], known["final_obs"][0])
            info, known = info["final_info"], known["final_info"]
        assert all(info[key] == known[key] for key in known)
        ends += np.ravel(got[2:])
    assert ends.all()


def test_truncation_comes_at_2000_steps():
    envs = gymnasium.make_vec(CAR, 2, **HALL)
    envs.reset(seed=0)
    flags = np.array([envs.step(np.zeros((2, 2)))[2:4] for _ in range(2001)])
    assert np.argwhere(flags).tolist() == [[1999, 1, 0], [1999, 1, 1]]


@pytest.mark.parametrize(("given", "expected"), [(None, 2000), (30, 30), (2020, 2020), (-1, None)])
def test_one_env_has_its_own_limit_unless_it_is_given_one(given, expected):
    env = gymnasium.make(CAR, max_episode_steps=given, **HALL)
    env.reset(seed=0)
    cut = (step for step in range(1, 2030) if env.step(np.zeros(2, np.float32))[3])
    assert next(cut, None) == expected
    if given != -1:  # which a spec does not record
        again = gymnasium.make(env.spec).unwrapped.native
        assert again.max_steps == env.unwrapped.native.max_steps


def test_one_env_has_time_for_a_long_lap_and_reports_it():
    env = gymnasium.make(CAR, courses="grand-prix", task={"start": "line", "max_laps": 1})
    env.reset(seed=0)
    native, steps, ends = env.unwrapped.native, 0, ()
    pilot = native.autopilot()
    while not any(ends):
        _, _, *ends, info = env.step(pilot.act().numpy()[0])
        steps += 1
    assert ends == [True, False] and not info["crashed"] and steps > 2000
    assert (steps - 1) * native.dt < info["lap_time"] == info["best_lap_time"] <= steps * native.dt


@pytest.mark.parametrize("name", [CAR, DRONE])
def test_lists_of_seeds_and_masks_act_as_in_gymnasiums_own_vector_env(name):
    options = HALL if name == CAR else {}
    both = [gymnasium.make_vec(name, 3, mode, **options) for mode in ("vector_entry_point", "sync")]
    some = np.array([True, False, True])
    for seed, mask in (([5, 6, 5], None), ([1, None, 2**40], None), ([7, 8, None], some)):
        ours, theirs = (
            envs.reset(seed=seed, options=None if mask is None else {"reset_mask": mask})[0]
            for envs in both
        )
        assert np.array_equal(ours, theirs)
        assert np.array_equal(*(envs.step(np.zeros(envs.action_space.shape))[0] for envs in both))
    envs = both[0]
    whole = envs.reset(seed=9)[0]
    other = envs.reset(seed=10)[0]
    mixed = envs.reset(seed=9, options={"reset_mask": some})[0]
    assert np.array_equal(mixed, np.where(some[:, None], whole, other))
    with pytest.raises(ValueError, match="seed must be an integer, or 3 of them; got 2"):
        envs.reset(seed=[1, 2])


def test_vector_wrappers_work():
    envs = vector.RecordEpisodeStatistics(
        gymnasium.make_vec(DRONE, 4, max_episode_steps=10, **EYES)
    )
    envs = vector.FlattenObservation(vector.FilterObservation(envs, ["vector", "rgb"]))
    envs = vector.NormalizeReward(vector.NormalizeObservation(vector.ClipAction(envs)))
    envs = vector.DictInfoToList(envs)
    envs.reset(seed=0)
    for _ in range(21):
        observations, _, _, _, infos = envs.step(np.full((4, 4), 0.5, np.float32))
    assert observations.shape == (4, 8 * 6 * 3 + 42 + 64 + 6)
    assert [info["episode"]["l"] for info in infos] == [10] * 4
    assert [info["episode"]["r"] for info in infos] == pytest.approx(
        [info["distance"] for info in infos], abs=1e-4
    )


def test_with_autoreset_disabled_the_caller_resets():
    envs = gymnasium.make_vec(CAR, 2, autoreset_mode="Disabled", max_episode_steps=1, **HALL)
    envs.reset(seed=0)
    last = envs.step(np.ones((2, 2)))[0]
    fresh, _ = envs.reset(options={"reset_mask": np.array([True, False])})
    assert (fresh != last).any(1).tolist() == [True, False]
    with pytest.raises(RuntimeError, match="env 1 has ended"):
        envs.step(np.ones((2, 2)))


def test_observations_are_copies_within_their_space():
    envs = gymnasium.make_vec(CAR, 3, parts=[Walls(), Obstacles(3, gap=0.5)], **EYES, **HALL)
    first, _ = envs.reset(seed=0)
    second = envs.step(np.ones((3, 2)))[0]
    assert first in envs.observation_space and second in envs.observation_space
    assert not data_equivalence(first, second)


def test_envs_without_a_seed_differ():
    envs = gymnasium.make_vec(DRONE, 2, "sync")
    assert not np.array_equal(*envs.reset()[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"autoreset_mode": "never"}, "autoreset_mode must be"),
        ({"render_mode": "human"}, "workbench.spy"),
        ({"max_steps": 5}, "use max_episode_steps"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gymnasium.make_vec(CAR, 2, **options)
