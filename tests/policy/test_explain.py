import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from benchmarks.drivers import bends, driver, preview, pursuit
from benchmarks.weaknesses import CHANCES, area_under_curve, failed_at_random, first_rows
from track_gen import cli, edit, io, metrics, policy, settings, sim

CAR = sim.CAR_MODELS["f1tenth"]
HALL = settings.preset("f1tenth-hall")


def careful(seen):
    return pursuit(CAR, seen, 0.4)


def afraid_of_tight_right_handers(seen):
    actions = careful(seen)
    actions[bends(preview(seen))[:, 0] < -1 / 2.5, 0] = 0.5
    return actions


@pytest.fixture(scope="module")
def clean():
    found = policy.evaluate(careful, HALL, count=64, line=False, trace=True)
    assert found.finished.all()
    return found


def test_a_planted_weakness_is_found():
    found = policy.evaluate(
        afraid_of_tight_right_handers, "f1tenth", count=64, trace=True, line=False
    )
    why = policy.explain(found)
    first = why.weaknesses[0]
    assert first.bounds["hand"] == (-np.inf, 0) and 1.9 < first.bounds["radius"][1] < 2.9
    assert "right-handers under 2." in str(first) and first.chance < 1e-6
    assert first.rate.share > 0.7 and first.elsewhere.share < 0.03
    assert not found.finished[list(first.courses)].any()
    exact = binomtest(first.rate.failed, first.rate.reached).proportion_ci(method="wilson")
    assert first.rate.interval == pytest.approx(exact)

    # Corners beyond a crash were never tried, so they are not passes.
    reached = sum(
        corner.start <= run.distance or corner.end < corner.start
        for run in found.courses
        for corner in edit.corners(run.course)
    )
    assert first.rate.reached + first.elsewhere.reached == pytest.approx(reached, rel=0.02)
    assert pickle.loads(pickle.dumps(why)) == why
    assert json.loads(json.dumps(why.as_record(), allow_nan=False))["failures"] == why.failures


@pytest.mark.parametrize("per", CHANCES)
def test_failures_at_random_have_no_cause(clean, per, thorough):
    rng, trials = np.random.default_rng(1), 400 if thorough else 10
    found = [policy.explain(failed_at_random(clean, per, 0.7, rng)) for _ in range(trials)]
    assert min(why.failures for why in found) > 20
    assert sum(bool(why.weaknesses) for why in found) <= binom.ppf(0.5, trials, 0.05)
    assert any("stands out from chance" in str(why) for why in found)


def test_a_policy_that_gives_up_at_a_fixed_time_blames_no_place(clean):
    def cut(run):
        trace = first_rows(run.trace, 30)
        return replace(run, ending="wall", trace=trace, time=float(trace.time[-1]))

    why = policy.explain(replace(clean, courses=tuple(map(cut, clean.courses))))
    assert why.failures == 64 and not why.weaknesses


def test_running_out_of_time_is_no_failure_of_a_place():
    found = policy.evaluate(careful, HALL, count=4, line=False, trace=True, time_limit=3)
    assert found.endings() == {"timeout": 4} and policy.explain(found).failures == 0


def test_a_weakness_at_high_gates_is_found():
    runs = []
    for course in io.courses_of(
        settings.preset("drone-arena").with_values(num_envs=96).build().result
    ):
        high = np.flatnonzero(course.position[1:, 2] > 2.9) + 1
        along = np.linspace(-1, course.arclen[high[0]] if len(high) else course.length, 200)
        trace = policy.Trace(along + 1, None, None, None, along % course.length, None)
        ending = "gate" if len(high) else "finished"
        runs += [policy.Outcome(course, ending, time=along[-1] + 1, trace=trace)] * course.valid
    first = policy.explain(policy.Evaluation("planted", "gates", tuple(runs))).weaknesses[0]
    assert first.bounds == {"height": (2.9, np.inf)}
    assert first.description == "gates over 2.9 m high" and first.elsewhere.failed == 0


def test_the_width_is_named_when_training_had_only_one(tmp_path, capsys):
    varied = HALL.with_values(half_width=0.6, width_variation=0.25)
    io.generate(varied, 6, "centerline", tmp_path / "roads")
    widths = np.concatenate([road.half_width for road in io.read(tmp_path / "roads")])
    command = ["evaluate", str(tmp_path / "roads"), "--policy", f"{__file__}:careful", "--no-line"]
    assert cli.main([*command, "--trained-on", "f1tenth-hall", "--json"]) == 0
    first = json.loads(capsys.readouterr().out)["explanation"]["unfamiliar"][0]
    assert first["text"].startswith("lane: half-width is 0.")
    assert first["here"] == pytest.approx([widths.min(), widths.max()], abs=0.02)
    assert first["training"] == pytest.approx([0.7, 0.7], abs=0.02)
    assert first["courses"] == [0, 1, 2, 3, 4, 5]


def test_fresh_courses_of_the_training_settings_are_familiar():
    roads = io.courses_of(replace(HALL, seed=5).with_values(num_envs=48).build().result)
    found = policy.evaluate(careful, roads, line=False, trace=True, observations=True)
    why = policy.explain(found, careful, HALL)
    assert why.training_courses == 256 and not why.unfamiliar


def test_the_command_prints_the_findings(capsys):
    name = f"{__file__}:afraid_of_tight_right_handers"
    assert cli.main(["evaluate", "--preset", "f1tenth", "--policy", name, "--no-line"]) == 0
    assert "of right-handers under" in capsys.readouterr().out.partition("Why:")[2]


def test_what_is_missing_from_an_evaluation_is_named(clean):
    bare = replace(clean, courses=(replace(clean.courses[0], trace=None),))
    with pytest.raises(ValueError, match="trace=True"):
        policy.explain(bare)
    with pytest.raises(ValueError, match="observations=True"):
        policy.explain(clean, careful, "f1tenth")
    with pytest.raises(ValueError, match="needs the policy"):
        policy.explain(clean, training="f1tenth")


def test_severity_of_a_circle_follows_its_formula(tmp_path):
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    for radius, width in (10, 2), (500, 100), (10, 4):
        rows = np.c_[radius * np.cos(angle), radius * np.sin(angle), np.full((400, 2), width / 2)]
        np.savetxt(
            tmp_path / "o.csv", rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m"
        )
        expected = 1.5 * width / radius * (2 * np.pi * radius / width) ** (1 / 8)
        assert policy.severity(tmp_path / "o.csv") == pytest.approx([expected], rel=1e-3)
    with pytest.raises(ValueError, match="tracks"):
        policy.severity("lsy")


def test_severity_ranks_failures_better_than_difficulty():
    found = policy.evaluate(driver(pursuit, 1.9, "formula-student"), "club", count=128, line=False)
    roads, failed = [run.course for run in found.courses], ~found.finished
    difficulty = area_under_curve(metrics.measure(io.batch_of(roads))["difficulty"], failed)
    assert area_under_curve(policy.severity(roads), failed) > difficulty + 0.1
