"""Auto-tune and curricula, judged on batches of a seed that they never saw."""

import dataclasses

import numpy as np
import pytest

from track_gen import tuning
from track_gen._src.study.tuning import search as _search
from track_gen.metrics import measure
from track_gen.settings import SettingsError, preset
from track_gen.tuning import Range, Target

DEFAULT = preset("default")


def elsewhere(settings, count=256):
    other = dataclasses.replace(settings.with_values(num_envs=count), seed=99)
    return measure(other.build().result)


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("compactness=0.55", Target("compactness", "=", 0.55)),
        (" Yield ≥ 99% ", Target("yield", ">=", 0.99)),
        ("min-radius.p10>0.12", Target("min_radius", ">", 0.12, 10)),
        ("length==1e3", Target("length", "=", 1000)),
    ],
)
def test_the_ways_to_write_a_target(text, target):
    assert Target.parse(text) == target == Target.parse(str(target))


@pytest.mark.parametrize(
    ("targets", "knobs", "message"),
    [
        (["lenght=5"], None, "did you mean 'length'"),
        (["yield"], None, "in quotes in a shell"),
        (["length=nan"], None, "length=nan: the value must be"),
        (["yield.p10>=0.9"], None, "no percentiles"),
        (["gates=9"], None, "metric of tracks"),
        ([], None, "needs a target"),
        (["length=5"], [], "no knob left"),
        (["length=5"], ["scale=1"], "KNOB=LOW:HIGH"),
        (["length=5"], [Range("scale", 3, 2)], "must rise"),
        (["length=5"], ["polar_num_knots"], "no effect"),
    ],
)
def test_a_bad_goal_is_refused(targets, knobs, message):
    with pytest.raises(SettingsError, match=message):
        tuning.tune(DEFAULT, targets, knobs)


def test_equals_means_within_five_percent():
    found = elsewhere(DEFAULT, 16)
    mean = found.mean("length")
    met = [Target("length", "=", mean / share).met_by(found) for share in (0.94, 0.96, 1.04, 1.06)]
    assert met == [False, True, True, False]
    assert Target("length", ">=", mean).met_by(found)
    assert not Target("length", ">", mean).met_by(found)


def test_the_default_search_is_the_generators_knobs_and_scale():
    names = {entry.name for entry in tuning.default_ranges(DEFAULT.with_values(generator="polar"))}
    assert {"scale", "polar_num_knots"} <= names
    assert all(name.startswith("polar_") for name in names - {"scale"})


@pytest.mark.parametrize(
    ("start", "metric", "value"),
    [
        (DEFAULT, "compactness", 0.55),
        (DEFAULT.with_values(generator="polar"), "length", 7),
        (preset("gates"), "gates", 8),
    ],
)
def test_a_goal_holds_on_another_seed(start, metric, value):
    leaders = []
    tuned = tuning.tune(start, [f"{metric}={value}"], count=128, on_best=leaders.append)
    assert tuned.met and tuned.changes
    assert tuned.settings == start.with_values(**tuned.changes) == leaders[-1].settings
    assert elsewhere(tuned.settings).mean(metric) == pytest.approx(value, rel=0.05)


def test_the_verdict_is_from_seeds_that_the_search_never_saw(monkeypatch):
    ends = []

    def spy(settings, count, first, **options):
        ends.append(first + count)
        return tuning.evaluate(settings, count, first=first, **options)

    monkeypatch.setattr(_search, "evaluate", spy)
    tuned = tuning.tune(DEFAULT, "length=7", "scale=1:3", count=32)
    assert max(ends) == 32 and list(tuned.changes) == ["scale"]
    later = tuning.evaluate(tuned.settings, 32, first=32)
    assert tuned.measurements["length"].tolist() == later["length"].tolist()
    assert tuning.tune(DEFAULT, "length=7", "scale=1:3", count=32).changes == tuned.changes


def test_a_goal_that_holds_already_changes_nothing():
    tuned = tuning.tune(DEFAULT, ["length>=1"], count=32)
    assert tuned.met and tuned.settings == DEFAULT and tuned.trials == 1


def test_a_goal_out_of_reach_gives_the_nearest_result():
    tuned = tuning.tune(DEFAULT, ["length=50"], ["scale=1:2"], count=32)
    assert not tuned.met and tuned.changes["scale"] == pytest.approx(2, abs=0.1)
    assert "length=50 is out of reach" in tuned.notes[0] and "scale (up to 2)" in tuned.notes[-1]
    hurried = tuning.tune(DEFAULT, ["length=50"], count=32, seconds=1e-6)
    assert "not reached in time" in hurried.notes[0]
    starved = tuning.tune(DEFAULT, ["length=12", "max_grade=0.2"], count=32, budget=128)
    assert "not reached within the budget" in starved.notes[0]
    assert f"out of reach: all {starved.trials} trials give 0" in starved.notes[1]


def test_a_long_lap_gets_more_slots_unless_their_number_was_chosen():
    narrow = DEFAULT.with_values(generator="polar", half_width=0.03)
    goals, scales = ["length>=9", "yield>=0.9"], ["scale=1:3"]
    tuned = tuning.tune(narrow, goals, scales, count=16)
    assert tuned.met and tuned.changes["N_max"] > narrow.config.N_max
    held = tuning.tune(narrow.with_values(N_max=400), goals, scales, count=16)
    assert not held.met and "N_max" not in held.changes
    assert "needs more than N_max points" in " ".join(held.notes)


def test_a_curriculum_rises_evenly_on_another_seed():
    made = tuning.curriculum(DEFAULT.with_values(generator="polar"), 5, count=128)
    found = [elsewhere(level.settings, 128) for level in made.levels]
    steps = np.diff([each.mean("difficulty") for each in found])
    assert made.rising and len(steps) == 4 and steps.min() > 0.5 * steps.mean() > 0.02
    assert min(each.mean("yield") for each in found) == 1


def test_a_curriculum_needs_knobs_that_change_difficulty():
    with pytest.raises(SettingsError, match="difficulty stays at"):
        tuning.curriculum(DEFAULT, knobs=["direction"], count=16)


def test_a_lap_range_in_the_way_is_moved_or_else_named():
    ruled = DEFAULT.with_values(lap_length_range=(3.0, 7.0))
    assert "lap_length_range" not in [r.name for r in tuning.default_ranges(ruled, ["length=5"])]
    tuned = tuning.tune(ruled, ["length=9"], count=32)
    assert tuned.met and tuned.changes["lap_length_range"][1] > 9 and "was moved" in tuned.notes[0]
    assert tuning.tune(ruled, ["length=4"], count=32).met  # inside, but far from the mean
    held = tuning.tune(ruled, ["length=9"], ["scale"], count=16)
    assert not held.met and "lap_length_range = 3.0,7.0 bounds length" in " ".join(held.notes)
