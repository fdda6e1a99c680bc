import dataclasses
import json
import math
import pickle
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.policy.drivers import SOURCE, constant, cruiser, ring, short_laps
from track_gen import io, tuning
from track_gen._src.study.tuning.targets import count_to_tell, interval
from track_gen.cli import main
from track_gen.policy import PolicyError, evaluate, load_policy
from track_gen.settings import SettingsError, preset, save
from track_gen.sim import CAR_MODELS, CarEnv


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def alone(policy, course, **options):
    return evaluate(policy, course, **{"line": False} | options).courses[0]


def facts(outcome):
    return outcome.ending, outcome.lap_time, outcome.time, outcome.position, outcome.vehicle


def test_a_flying_lap_is_the_path_over_the_speed():
    outcome = alone(cruiser(3), ring(6), laps=2, trace=True, observations=True)
    trace = outcome.trace
    radius, speed = np.hypot(*trace.position[-100:, :2].T).mean(), trace.speed[-100:].mean()
    assert outcome.finished and outcome.name == "ring" and outcome.progress == 1
    assert outcome.lap_time == pytest.approx(2 * math.pi * radius / speed, rel=2e-3)
    assert trace.speed[0] == 0 and trace.position[0] == pytest.approx([6, 0, 0], abs=1e-3)
    assert trace.yaw[0] == pytest.approx(math.pi / 2, abs=0.03)
    assert trace.time[-1] == pytest.approx(outcome.time)
    assert np.array_equal(cruiser(3)(outcome.observations).clip(-1, 1), trace.actions[1:])


def test_changes_to_the_vehicle_apply_to_the_one_that_suits_each_course():
    policy = load_policy("autopilot", env={"vehicle": {"max_speed": 1.0}})
    outcomes = [alone(policy, ring(20, width), time_limit=0.05) for width in (2.0, 4.0)]
    assert [one.vehicle for one in outcomes] == [
        "f1tenth with changes",
        "formula-student with changes",
    ]


def test_from_rest_the_line_loses_half_its_speed_over_its_acceleration():
    car = {"drive_force": 2 * 3.74, "max_speed": 4.0}  # too slow for the bend to matter
    policy, track = load_policy("autopilot", env={"vehicle": car}), ring(10)
    standing, flying = (alone(policy, track, line=True, laps=n, time_limit=0.1) for n in (1, 2))
    limits = dataclasses.replace(CAR_MODELS["f1tenth"], **car).limits()
    lost = limits.top_speed / (2 * limits.acceleration)
    assert standing.line_time - flying.line_time == pytest.approx(lost, rel=0.02)
    assert (standing.ending, standing.time, standing.pace) == ("timeout", 0.1, None)


def test_a_car_that_goes_straight_on_meets_the_outer_wall():
    outcome = alone(constant(0, 0.2), ring(6))
    x, y, _ = outcome.position
    assert outcome.ending == "wall" and outcome.lap_time is None
    assert math.hypot(x + 0.155, y + 0.29) == pytest.approx(7, abs=0.05)  # its front right corner
    assert outcome.distance == pytest.approx(6 * math.atan2(y, x), abs=0.05)
    assert outcome.progress == pytest.approx(outcome.distance / (12 * math.pi), rel=1e-3)
    assert outcome.speed == pytest.approx(math.sqrt(2 * 0.2 * 9.51 * y), rel=0.05)


def test_the_other_endings_of_a_car():
    (road,) = io.read(ring(6))
    blocked = dataclasses.replace(road, obstacles=np.array([[0, 6, 0.2, 0.2, 1.0, 0.2, 0]]))
    assert alone(cruiser(3), blocked).ending == "obstacle"
    assert alone(load_policy(constant(0, 0.2), env={"parts": []}), road).ending == "off_road"
    assert alone(constant(0.13, -0.1), road).ending == "wrong_way"
    stalled = alone(constant(0, 0), road)
    assert (stalled.ending, stalled.time) == ("stalled", 5)
    assert alone(load_policy("autopilot", trained_on="club"), ring(6, 1)).ending == "no_room"


def test_drones():
    courses = preset("drone-arena").with_values(num_envs=2)
    flown = evaluate("autopilot", courses, count=2)
    assert flown.finish_rate == 1 and ((flown.pace > 0.7) & (flown.pace < 1.05)).all()
    course = flown.courses[1].course
    assert facts(alone("autopilot", course)) == facts(flown.courses[1])
    fallen, risen = (alone(constant(*[thrust] * 4), course) for thrust in (-1, 1))
    assert (fallen.ending, fallen.gate, fallen.progress) == ("ground", 0, 0)
    assert risen.ending == "missed_gate"


def noisy_network():
    """A driver whose steering is disturbed by its lidar's noise, through a matrix product."""
    weights = np.random.default_rng(0).normal(0, 0.002, (40, 64)).astype(np.float32)
    steer = cruiser(4)
    env = {"lidar": {"rays": 16, "noise": 0.05}, "randomize": {"friction": (0.8, 1.1)}}
    return load_policy(lambda seen: steer(seen) + np.tanh(seen @ weights)[:, :2], env=env)


def test_an_outcome_depends_on_nothing_but_its_course():
    policy, settings = noisy_network(), short_laps(12)
    batch = evaluate(policy, settings, count=12, line=False)
    assert 0 < batch.finish_rate < 1
    courses = [outcome.course for outcome in batch.courses]
    others = io.read([ring(1.5, 0.6, "narrow"), ring(20, 6, "wide")])
    mixed = evaluate(policy, [*others, *courses[::-1]], line=False)
    assert [o.vehicle for o in mixed.courses[:2]] == ["f1tenth scaled to 0.27", "formula-student"]
    assert list(map(facts, mixed.courses[:1:-1])) == list(map(facts, batch.courses))
    for outcome in batch.courses[:3]:
        (path,) = io.save([outcome.course], f"{outcome.name}.npz", "npz")
        assert facts(alone(policy, path)) == facts(outcome)
    assert facts(alone(policy, courses[0], seed=1)) != facts(batch.courses[0])
    assert pickle.loads(pickle.dumps(batch)).as_record() == batch.as_record()


def test_it_agrees_with_a_plain_loop_over_the_env():
    made = io.courses_of(tuning.generate(short_laps(16)))
    batch, drive = io.batch_of([course for course in made if course.valid][:8]), cruiser(4.5)
    task = {"start": "line", "start_noise": 0, "max_laps": 1}
    env, times = CarEnv(batch, task=task, new_courses=False), np.full(8, -1.0)
    while (times < 0).any():
        result = env.step(drive(env.observe().numpy()))
        times = np.where((times < 0) & (result.done.numpy() != 0), result.lap_time.numpy(), times)
    assert np.array_equal(np.nan_to_num(evaluate(drive, batch, line=False).lap_time), times)


def test_an_env_that_has_ended_stands_still():
    env = CarEnv(ring(6), 2, lidar={"rays": 8})
    env._park(np.array([0]))
    before = env.vehicle.state.position.numpy().copy(), env.lidar.ranges.numpy().copy()
    env.step(np.ones((2, 2), np.float32))
    for was, now in zip(before, (env.vehicle.state.position, env.lidar.ranges), strict=True):
        assert (was != now.numpy()).any(1).tolist() == [False, True]


def test_invalid_courses_keep_their_places_and_progress_cancels():
    settings, reports = short_laps(16), []
    valid = tuning.generate(settings).valid.numpy() != 0
    found = evaluate(constant(0, 1), settings, line=False, progress=lambda *at: reports.append(at))
    assert 0 < valid.sum() < 16 and np.array_equal(found.valid, valid)
    assert reports == sorted(reports) and reports[-1] == (16, 16)
    with pytest.raises(ZeroDivisionError):
        evaluate(constant(0, 1), settings, progress=lambda *_: 1 / 0)


def test_the_command(capsys):
    def run(line, status=0):
        assert main(shlex.split(line)) == status
        return capsys.readouterr()

    Path("mine.py").write_text("print('hello')" + SOURCE.format(speed=6))
    files = f"{ring(12, name='open')} {ring(2, name='tight')}"
    courses = json.loads(run(f"evaluate {files} --policy mine:drive --json").out)["courses"]
    assert [(c["name"], c["finished"]) for c in courses] == [("open", True), ("tight", False)]
    assert courses[0]["pace"] == pytest.approx(courses[0]["line_time"] / courses[0]["lap_time"])
    assert courses[1]["lap_time"] is None
    printed = run(f"evaluate {files} --policy mine:drive --no-line --env vehicle.friction=0.1").out
    assert "finished 0 of 2 valid courses (0%)" in printed and "2 x hit a wall" in printed
    save(short_laps(3), "few.toml")
    found = json.loads(run("evaluate --policy mine:drive --trained-on few.toml -n 2 --json").out)
    seeds = short_laps(8).env_seeds()[tuning.evaluate(short_laps(8)).valid]
    assert [course["seed"] for course in found["courses"]] == seeds[:2].tolist()
    assert "is for generated" in run(f"evaluate {files} --policy autopilot -n 3", 2).err
    assert "one run" in run(f"evaluate {files} --policy autopilot --env seed=3", 2).err
    assert "--policy P" in run("tune --target finished=0.7", 2).err
    assert "no bearing on length" in run("sensitivity --metric length --policy autopilot", 2).err


def test_outcomes_are_metrics():
    Path("mine.py").write_text(SOURCE.format(speed=3.5))
    policy, settings, axes = load_policy("mine:drive"), short_laps(6), ["half_width=0.7,1.2"]
    rows = tuning.sweep(settings, axes, policy=policy, out="table.csv")
    for row in rows:
        direct = evaluate(policy, settings.with_values(**row.values))
        assert row.metrics["finished"] == pytest.approx(direct.finish_rate)
        assert row.metrics["progress"] == pytest.approx(direct.progress[direct.valid].mean())
    assert row.metrics["pace"] == pytest.approx(np.nanmean(direct.pace))
    assert tuning.read_table("table.csv")[1].metrics == pytest.approx(row.metrics, nan_ok=True)
    Path("mine.py").write_text(SOURCE.format(speed=2))
    with pytest.raises(SettingsError, match="rows of another sweep"):
        tuning.sweep(settings, axes, policy=load_policy("mine:drive"), out="table.csv")
    with pytest.raises(PolicyError, match="has changed since"):
        pickle.loads(pickle.dumps(policy))(np.ones((1, 24), np.float32))


def test_a_stored_table_of_version_3_opens():
    rows = tuning.read_table(Path(__file__).parents[1] / "samples/sweep-v3.csv")
    assert [row.values for row in rows] == [{"half_width": "0.5"}, {"half_width": "0.8"}]
    assert [row.metrics["finished"] for row in rows] == [0.5, 0.0]


def test_tuning_finds_the_width_at_which_a_share_is_finished():
    policy, goal = (
        load_policy(cruiser(4), trained_on="f1tenth"),
        tuning.Target("finished", "=", 0.5, tolerance=0.2),
    )
    start = short_laps(8).with_values(half_width=1.15)
    assert evaluate(policy, start, line=False).finish_rate == 1
    tuned = tuning.tune(start, [goal], ["half_width=0.8:1.2"], policy=policy, count=48, budget=600)
    assert tuned.met and tuned.changes["half_width"] < 1.15


def test_a_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    Path("mine.py").write_text(SOURCE.format(speed=4.5))
    settings = short_laps(12).with_values(half_width=0.65)
    courses = [*io.courses_of(tuning.generate(settings)), *io.read(ring(4, 6)), *io.read(ring(9))]
    policy = load_policy("mine:drive", env={"lidar": {"rays": 4}})
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        spread = evaluate(policy, courses, line=False, scheduler=client)  # a chunk for each car
        with pytest.raises(PolicyError, match="returned NaN"):
            evaluate(lambda seen: seen[:, :2] * math.nan, ring(6), line=False, scheduler=client)
    assert spread.as_record() == evaluate(policy, courses, line=False).as_record()


def test_a_sweep_resumes_only_while_the_policy_acts_the_same(capsys):
    speed = "min(3, CAP) + (seen[:, 0] > 6) * CAP"  # no run here is fast enough for the second term
    Path("mine.py").write_text(
        "import numpy\nCAP = float(numpy.loadtxt('cap'))" + SOURCE.format(speed=speed)
    )
    save(short_laps(2), "few.toml")
    line = shlex.split("sweep few.toml --policy mine:drive --vary half_width=1.1 -n 2 --out s.csv")
    for cap, status, said in (3, 0, ""), (3, 0, "1 of 1 rows"), (2, 2, "acted"), (4, 2, "acted"):
        Path("cap").write_text(str(cap))
        assert main(line) == status
        printed = capsys.readouterr().err
        assert said in printed and ("reused" in printed) == (said == "1 of 1 rows")


def test_actions_far_outside_their_range_are_named():
    [action] = evaluate(constant(1.05, 3), [ring(6), ring(2, name="b")], line=False).clipped
    assert dataclasses.astuple(action) == (1, "throttle", 3, 3, 1)
    assert not evaluate("autopilot", ring(6), line=False, time_limit=1).clipped


def test_the_command_says_what_it_leaves_out_and_what_it_clips(capsys, monkeypatch):
    monkeypatch.setattr("track_gen._src.cli.commands.evaluate._LISTED", 1)
    Path("mine.py").write_text(SOURCE.format(speed=6))
    files = [str(ring(radius, name=f"r{radius}")) for radius in (12, 2, 2.1)]
    assert main(["evaluate", *files, "--policy", "mine:drive", "--no-line", "--no-explain"]) == 0
    printed = capsys.readouterr().out
    assert "1 more that it did not finish, and 1 that it finished" in printed
    assert "Action 1 (throttle) ran from" in printed and " to 6, " in printed


def test_a_miss_within_chance_is_called_undecided():
    found = tuning.evaluate(preset("default"), 32)
    values = {**found.values, "finished": (np.arange(32) < 14).astype("f4")}
    found = dataclasses.replace(found, valid=np.ones(32, bool), values=values)
    near, far = tuning.Target.parse("finished=0.5"), tuning.Target.parse("finished>=0.9")
    assert interval(near, found) == pytest.approx((0.2817, 0.6067), abs=1e-3)
    assert count_to_tell(near, found) == pytest.approx(1.96**2 * 0.25 / 0.05**2, rel=0.05)
    assert count_to_tell(far, found) is None


def test_tune_says_when_the_seeds_are_too_few(capsys):
    assert main(shlex.split("tune --target yield=0.85 -n 16 --budget 16")) == 1
    printed = capsys.readouterr().out
    assert "+/-0.0425" in printed and "16 seeds are too few to tell" in printed
    assert "It takes about -n" in printed and "other knobs" not in printed
