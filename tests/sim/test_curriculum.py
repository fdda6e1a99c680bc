import copy

import gymnasium
import numpy as np
import pytest
import warp as wp
from scipy import stats
from scipy.spatial import KDTree

import track_gen.gym  # noqa: F401
from track_gen import TrackGenerator, sim
from track_gen.settings import preset

HALL, STEPS = "f1tenth-hall", 30


def lengths(env):
    return env.course.result.length.numpy().copy()


def play(env, rounds, chance_of_failure):
    """Episodes that swerve into a wall by chance, and else stand still. Yields after each reset.

    They are stepped on after a crash, as Gymnasium's next-step autoreset does.
    """
    rng = np.random.default_rng(0)
    for _ in range(rounds):
        swerves = rng.random(env.num_envs) < chance_of_failure(lengths(env))
        for _ in range(STEPS):
            env.step(np.where(swerves[:, None], [-0.3, 0.7], 0.0))
        env.reset()
        yield


def coin(laps):
    return 0.5


@pytest.fixture
def circles(tmp_path):
    """Of the radii 6 to 17 m."""
    turn = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    for radius in range(6, 18):
        rows = np.c_[radius * np.cos(turn), radius * np.sin(turn), np.full((120, 2), 0.7)]
        header = "x_m,y_m,w_tr_right_m,w_tr_left_m"
        np.savetxt(tmp_path / f"{radius:02}.csv", rows, delimiter=",", header=header)
    return tmp_path


def test_hard_files_come_often_and_one_that_becomes_possible_is_found(circles):
    env = sim.CarEnv(circles, 48, curriculum=True)
    failure = np.r_[1, 1, 0.5, 0.5, np.zeros(8)]

    def by_radius(laps):
        return failure[np.round(laps / (2 * np.pi)).astype(int) - 6]

    def shares():
        visits = [env.course_ids().numpy().copy() for _ in play(env, 24, by_radius)]
        return np.bincount(np.ravel(visits[8:]), minlength=12) / np.size(visits[8:])

    seen = shares()
    assert seen[2:4].min() > 2.5 / 12 and np.delete(seen, [2, 3]).min() > 0
    assert np.delete(seen, [2, 3]).max() < 1 / 12
    report = env.curriculum.report()
    assert {*report.courses[:2]} == {2, 3} and report.episodes.sum() == 24 * 48
    assert report.success[np.argsort(report.courses)] == pytest.approx(1 - failure, abs=0.35)
    assert np.array_equal(report.courses[report.present], env.course_ids().numpy())
    failure[:4] = 0.5, 1, 0, 0
    seen = shares()
    assert seen.argmax() == 0 and seen[1] < 1 / 12


def test_generated_courses_of_the_hard_kind_come_often():
    usual = preset(HALL).with_values(num_envs=256).build().result
    usual = usual.length.numpy()[usual.valid.numpy() != 0]
    impossible, hard = np.quantile(usual, [0.1, 0.9])
    env = sim.CarEnv(HALL, 48, curriculum={"size": 64})

    def failure(laps):
        return np.select([laps < impossible, laps > hard], [1, 0.5], 0)

    seen = np.array([failure(lengths(env)) for _ in play(env, 40, failure)][20:])
    assert (seen == 0.5).mean() > 0.35 and (seen == 0).mean() < 0.55
    assert (seen == 1).mean() < 0.5 * (seen == 0.5).mean()
    report = env.curriculum.report()
    assert len(report.courses) == 64 and min(report.ended.values()) > 100
    assert report.ended["fresh"] > 0.3 * 40 * 48


def test_a_variation_is_near_its_parent_and_the_report_makes_it_again():
    env = sim.CarEnv(HALL, 32, curriculum={"fresh": 0.2, "varied": 0.6, "size": 32})
    params = env.course.generator.params
    params["generator"].set("circuit_folding", 0.3)
    env.reset(seed=1)
    list(play(env, 10, coin))
    assert (params["generator"]["circuit_folding"].numpy() == np.float32(0.3)).all()
    report, ids = env.curriculum.report(), env.course_ids().numpy()
    plain = TrackGenerator(env.settings.config.with_values(circuit_folding=0.3), seeds=ids)
    plain_laps = plain.result.length.numpy().copy()
    fresh, varied, known = (
        report.origins == "fresh",
        report.origins == "varied",
        report.present >= 0,
    )
    assert np.array_equal(plain_laps[fresh], lengths(env)[fresh])
    assert varied.sum() > 4 and (plain_laps[varied] != lengths(env)[varied]).all()

    def gap(e, parent):
        own, other = (
            batch.center.numpy().reshape(32, -1, 3) for batch in (env.course.result, plain.result)
        )
        own, other = (points[np.isfinite(points[:, 0])] for points in (own[e], other[parent]))
        return KDTree(other).query(own)[0].mean()

    to_parent, to_stranger = np.median(
        [(gap(e, e), gap(e, e - 1)) for e in np.flatnonzero(varied)], 0
    )
    assert to_parent < 0.4 * to_stranger

    assert (report.factors["generator.circuit_folding"][report.present[known]] != 1).any()
    for name, factors in report.factors.items():
        stage, knob = name.split(".")
        assert np.abs(factors - 1).max() < 0.2001
        plain.params[stage].set(knob, plain.params[stage][knob].numpy() * factors[report.present])
    assert np.array_equal(plain.generate().length.numpy()[known], lengths(env)[known])


def test_learnability_is_the_posterior_mean(circles):
    env = sim.CarEnv(circles / "08.csv", 1, curriculum={"fresh": 1.0})
    outcomes = np.array([1, 0, 0, 1, 1])
    for success in outcomes:
        list(play(env, 1, lambda laps: 1 - success))  # noqa: B023
    weights = 0.9 ** np.arange(5)[::-1]
    posterior = stats.beta(weights @ outcomes + 0.2 * 0.6, weights @ (1 - outcomes) + 0.2 * 0.4)
    report = env.curriculum.report()
    assert report.fresh_success == pytest.approx(0.6)
    assert report.learnability == pytest.approx([posterior.expect(lambda p: p * (1 - p))], 1e-4)


@pytest.mark.parametrize(
    ("max_steps", "pace", "steps", "success"),
    [("auto", 0, 2000, 0), (5, 0, 5, 1), ("auto", 1, 400, 1)],
)
def test_a_lap_is_a_success_whatever_follows_and_a_stall_is_none(
    circles, max_steps, pace, steps, success
):
    env = sim.CarEnv(circles / "06.csv", 1, curriculum=True, max_steps=max_steps)
    pilot = env.autopilot()
    for _ in range(steps):
        env.step(pace * pilot.act().numpy())
    for _ in range(STEPS):
        env.step([[-0.3 * pace, pace]])
    env.reset()
    env.reset()  # an episode without a step teaches nothing
    report = env.curriculum.report()
    assert report.success.tolist() == [success] and report.episodes.tolist() == [1]


@pytest.mark.parametrize(("kind", "courses"), [(sim.CarEnv, HALL), (sim.DroneEnv, "drone-arena")])
def test_a_graph_and_a_reseeded_env_give_the_same_bits(kind, courses, device):
    options = {"curriculum": {"size": 4}, "max_steps": 12, "seed": 3, "device": device}
    direct, recorded = (kind(courses, 6, **options) for _ in range(2))
    actions = np.random.default_rng(0).uniform(-0.5, 1, (6, direct.action_dim))
    actions = wp.array(actions, dtype=float, device=device)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        recorded.reset(recorded.step(actions).done)
    for _ in range(40):
        direct.reset(direct.step(actions).done)
    direct.reset(seed=3)
    for _ in range(120):
        direct.reset(direct.step(actions).done)
        wp.capture_launch(capture.graph)
        assert np.array_equal(recorded.observe().numpy(), direct.observe().numpy())
    ended = direct.curriculum.report().ended
    assert ended == recorded.curriculum.report().ended and ended["fresh"] < sum(ended.values())


def test_the_callers_choice_and_spawn_points_overrule_it():
    env = sim.CarEnv(HALL, 16, curriculum={"fresh": 0.1, "varied": 0.9})
    first, laps = env.course_ids().numpy().copy(), lengths(env)
    list(play(env, 4, coin))
    before = lengths(env)
    env.step()
    env.reset(spawn_points=env.spawn_points())
    assert np.array_equal(lengths(env), before)
    env.step()
    env.reset(courses=first)
    assert np.array_equal(lengths(env), laps)


def test_a_copy_and_a_saved_state_carry_it_on(tmp_path):
    env, other = (sim.CarEnv(HALL, 16, curriculum={"size": 8}, seed=seed) for seed in (0, 1))
    list(play(env, 5, coin))
    env.step(np.ones((16, 2)))
    env.get_state().save(tmp_path / "state.npz")
    other.set_state(tmp_path / "state.npz")
    runs = [[lengths(e) for _ in play(e, 4, coin)] for e in (copy.deepcopy(env), other, env)]
    assert np.array_equal(runs[0], runs[2]) and np.array_equal(runs[1], runs[2])
    with pytest.raises(sim.StateError, match="its curriculum"):
        sim.CarEnv(HALL, 16).set_state(env.get_state())


def test_gymnasium_envs_take_it():
    envs = gymnasium.make_vec("TrackGen/Car-v0", 8, courses=HALL, curriculum=True)
    envs.reset(seed=0)
    crashes = sum(envs.step(np.full((8, 2), [0.5, 1.0]))[2].sum() for _ in range(60))
    envs.step(np.zeros((8, 2)))
    report = envs.unwrapped.native.curriculum.report()
    assert sum(report.ended.values()) == crashes > 8 and report.fresh_success == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"curriculum": "yes"}, "must be True, False or a dict; got 'yes'"),
        ({"curriculum": {"frsh": 0.2}}, "fresh"),
        ({"curriculum": {"fresh": 2}}, "fresh must be .* <= 1; got 2"),
        ({"curriculum": {"varied": 0.1}}, "files and batches are only replayed"),
        ({"curriculum": {"size": 9}}, "all files are remembered"),
        ({"curriculum": True, "new_courses": False}, "curriculum needs new_courses=True"),
    ],
)
def test_bad_options_are_named(circles, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sim.CarEnv(circles, 2, **options)
