import numpy as np
import pytest
import warp as wp

from track_gen import TrackGenerator, sim
from track_gen.settings import preset


def lengths(env):
    return env.course.result.length.numpy().copy()


def next_episode(env, **options):
    env.step(np.zeros((env.num_envs, 2)))
    env.reset(**options)
    return env.course_ids().numpy().tolist()


@pytest.fixture
def files(tmp_path):
    """Circles, whose radii tell them apart."""
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    for name, radius in {"ash": 8, "birch": 10, "cedar": 12}.items():
        rows = np.c_[radius * np.cos(turn), radius * np.sin(turn), np.ones((120, 2))]
        header = "x_m,y_m,w_tr_right_m,w_tr_left_m"
        np.savetxt(tmp_path / f"{name}.csv", rows, delimiter=",", header=header)
    return tmp_path


def test_an_id_is_the_seed_that_makes_the_course_again(device):
    env = sim.CarEnv("f1tenth", 6, device=device)
    for options in ({}, {}, {"courses": env.course_ids().numpy()[::-1].copy()}, {}):
        ids = next_episode(env, **options)
        again = TrackGenerator(env.settings.config, seeds=ids).result
        assert np.array_equal(again.length.numpy(), lengths(env))
        assert ids == list(options.get("courses", ids))


def test_a_choice_touches_neither_other_envs_nor_later_courses():
    env, twin = (sim.CarEnv("f1tenth", 4) for _ in range(2))
    first, mask = env.course_ids().numpy().tolist(), [True, True, False, True]
    usual = next_episode(twin, mask=mask)
    ids = next_episode(env, mask=mask, courses=[first[2], -1, first[3]])
    assert ids == [first[2], usual[1], first[2], first[3]]
    assert next_episode(env) == next_episode(twin)


@pytest.mark.parametrize("new_courses", [True, False])
def test_the_walls_follow_a_chosen_course(new_courses):
    env = sim.CarEnv("f1tenth", 3, lidar=True, new_courses=new_courses)
    seen = env.reset(seed=[7, 7, 7], courses=env.course_ids().numpy()[1]).numpy()
    assert (seen == seen[0]).all()


def test_a_graph_reads_the_choice_at_each_replay(device):
    env = sim.CarEnv("f1tenth", 3, device=device)
    first, ids = env.course_ids().numpy().copy(), wp.full(3, -1, int, device)
    with wp.ScopedCapture(device) as capture:
        env.reset(courses=ids)
        present = env.course_ids()
    for order in ([2, 0, 1], [1, 1, 0]):
        ids.assign(first[order])
        wp.capture_launch(capture.graph)
        assert np.array_equal(present.numpy(), first[order])


def test_files_are_chosen_by_name_path_or_index(files):
    env = sim.CarEnv(files, 4)
    ids = next_episode(env, courses=["cedar", files / "ash.csv", "birch.csv", 2])
    assert ids == [2, 0, 1, 2]
    assert env.course_files()[1] == str(files / "ash.csv")
    for _ in range(4):
        radii = 8 + 2 * env.course_ids().numpy()
        assert lengths(env) == pytest.approx(2 * np.pi * radii, rel=0.01)
        next_episode(env)
    for wrong, message in [
        ("brich", "birch"),
        (3, "0 to 2; got 3"),
        ([0, 1], "shape"),
        (0.5, "0.5"),
    ]:
        with pytest.raises(ValueError, match=message):
            env.reset(courses=wrong)


def test_a_seed_without_a_valid_course_is_an_error():
    settings = preset("f1tenth").with_values(num_envs=32, retries=0)
    settings = settings.with_values(lap_length_range=None)
    longest = int(np.quantile(settings.build().result.count.numpy(), 0.8))
    settings = settings.with_values(N_max=longest)
    env, valid = sim.CarEnv(settings, 2), settings.build().result.valid.numpy()
    with pytest.raises(ValueError, match="gives no valid course"):
        env.reset(courses=settings.env_seeds()[valid.argmin()])
    assert env.course.result.valid.numpy().all()


def test_info_names_the_course_of_each_observation(files):
    gymnasium = pytest.importorskip("gymnasium")
    name = "track_gen.gym:TrackGen/Car-v0"
    _, info = gymnasium.make(name, courses=files).reset(options={"course": "birch"})
    assert info == {"course": 1, "course_file": str(files / "birch.csv")}
    envs = gymnasium.make_vec(name, 3, max_episode_steps=1, autoreset_mode="SameStep")
    first = envs.reset(seed=0)[1]["course"]
    *_, info = envs.step(np.zeros((3, 2)))
    assert np.array_equal(info["final_info"]["course"], first)
    assert np.array_equal(info["course"], envs.native.course_ids().numpy())
    assert info["_course"].all() and not np.isin(info["course"], first).any()
    assert np.array_equal(envs.reset(options={"course": first})[1]["course"], first)
