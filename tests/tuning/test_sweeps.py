"""Sweeps, their files, and the ranking of knobs."""

import csv
import math
from pathlib import Path

import pytest

from track_gen import tuning
from track_gen._src.study.tuning import sweep as _sweep
from track_gen.metrics import measure
from track_gen.settings import SettingsError, preset
from track_gen.tuning import Axis

DEFAULT = preset("default")
SAMPLE = Path(__file__).parents[1] / "samples" / "sweep-v1.csv"
SLOW_AXIS = "half_width=0.05:0.1:6"  # not per-env, so each row is a chunk of its own


def assert_rows_are_plain_batches(start, rows, count):
    for row in rows:
        alone = measure(tuning.generate(start.with_values(**row.values), count))
        assert row.metrics == pytest.approx(alone.summary(), rel=1e-4, nan_ok=True), row.values
        assert (row.count, row.failures) == (count, alone.failures())


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("rad=0.1:0.6:6", (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)),
        ("scale = 1 : 8 : 4 : log", (1, 2, 4, 8)),
        ("min-num-points=5:7:9", (5, 6, 7)),
        ("generator=hull, polar,", ("hull", "polar")),
        ("style_sampling", (False, True)),
        ("rad_range=0.1,0.2;0.3,0.4", ((0.1, 0.2), (0.3, 0.4))),
    ],
)
def test_the_ways_to_write_an_axis(text, values):
    assert Axis.parse(DEFAULT, text).values == values


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        (["radd=1,2"], "did you mean 'rad'"),
        (["rad=0.1:0.6"], "FROM:TO:STEPS"),
        (["rad=0.1:0.6:1"], "STEPS must be an integer from 2"),
        (["rad=0:0.6:3:log"], "above 0"),
        (["half_width=-1,1"], "half_width must be"),
        (["rad="], "one or more values"),
        (["num_envs=1,2"], "cannot be varied"),
        (["rad=0.1,0.2", "rad=0.3"], "varied 2 times"),
        (["polar_num_knots=5,6"], "no effect on bezier"),
        (["rad=0.1:0.6:1000", "scale=1:2:1000"], "would have 1,000,000"),
        ([], "needs a knob"),
    ],
)
def test_a_bad_sweep_is_refused(axes, message):
    with pytest.raises(SettingsError, match=message):
        tuning.sweep(DEFAULT, axes, 4)


def test_per_env_knobs_share_one_batch(monkeypatch):
    batches, together = [], _sweep.evaluate_together
    monkeypatch.setattr(_sweep, "evaluate_together", lambda *a: batches.append(a) or together(*a))
    rows = tuning.sweep(DEFAULT, ["rad=0.1,0.5", "size=1,2"], 8)
    assert [tuple(row.values.values()) for row in rows] == [(0.1, 1), (0.1, 2), (0.5, 1), (0.5, 2)]
    assert [len(variants) for variants, *_ in batches] == [4]
    assert_rows_are_plain_batches(DEFAULT, rows, 8)


@pytest.mark.parametrize(
    "name", ["club", "formula-student", "karting", "rally", "hills", "gates", "drone-arena"]
)
def test_every_per_env_knob_gives_what_its_config_would(name):
    start = preset(name)
    knobs = [knob.name for knob in tuning.sweepable_knobs(start) if knob.per_env]
    assert knobs
    for knob in knobs:
        rows = tuning.sweep(start, [Axis.across(start, knob, 2)], 2)
        assert_rows_are_plain_batches(start, [row for row in rows if not row.problem], 2)


def test_values_that_cannot_go_together_leave_a_row_empty():
    good, bad = tuning.sweep(DEFAULT, ["min_num_points=5,30"], 4)
    assert not good.problem and "max_num_points" in bad.problem
    assert math.isnan(bad.metrics["length"])


def test_a_large_count_is_measured_in_parts_on_the_same_seeds():
    seen = []
    found = tuning.evaluate(DEFAULT, 200, first=7, progress=lambda *at: seen.append(at))
    whole = measure(DEFAULT.with_values(num_envs=207).build().result)
    assert found["length"].tolist() == whole["length"][7:].tolist()
    assert len(seen) > 1 and seen[-1] == (200, 200)


def test_an_interrupted_sweep_resumes(tmp_path, monkeypatch):
    out, whole = tmp_path / "cut.csv", tmp_path / "whole.csv"
    expected = tuning.sweep(DEFAULT, [SLOW_AXIS], 4, out=whole)

    def interrupt(*_):
        if out.exists() and len(tuning.read_table(out)) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tuning.sweep(DEFAULT, [SLOW_AXIS], 4, out=out, progress=interrupt)
    out.write_bytes(out.read_bytes()[:-9])  # and the third row is cut short
    made = []
    monkeypatch.setattr(
        _sweep, "evaluate", lambda s, n, **_: made.append(s) or tuning.evaluate(s, n)
    )
    assert tuning.sweep(DEFAULT, [SLOW_AXIS], 4, out=out) == expected
    assert [each.config.half_width for each in made] == [0.07, 0.08, 0.09, 0.1]
    assert out.read_bytes() == whole.read_bytes()


def test_another_file_is_replaced_only_when_asked(tmp_path):
    out = tmp_path / "table.csv"
    tuning.sweep(DEFAULT, ["rad=0.1,0.2"], 4, out=out)
    for text in out.read_text(), "my,own\ndata,here\n":
        out.write_text(text)
        with pytest.raises(SettingsError, match="--overwrite"):
            tuning.sweep(DEFAULT.with_values(scale=2), ["rad=0.1,0.2"], 4, out=out)
        assert out.read_text() == text
    tuning.sweep(DEFAULT, ["rad=0.3"], 4, out=out, overwrite=True)
    assert [row["rad"] for row in csv.DictReader(out.read_text().splitlines())] == ["0.3"]


@pytest.mark.parametrize("annotated", ["notes,{}", "{},notes"])
def test_resuming_drops_no_column_of_the_users(tmp_path, annotated):
    out = tmp_path / "table.csv"
    tuning.sweep(DEFAULT, ["rad=0.1,0.2"], 2, out=out)
    out.write_text(text := "\n".join(map(annotated.format, out.read_text().splitlines())))
    with pytest.raises(SettingsError, match="column 'notes'"):
        tuning.sweep(DEFAULT, ["rad=0.1,0.2,0.3"], 2, out=out)
    assert out.read_text() == text


def test_the_sample_of_version_1(tmp_path):
    rows, cells = tuning.read_table(SAMPLE), csv.DictReader(SAMPLE.read_text().splitlines())
    assert [row.values for row in rows] == [{"rad": "0.1"}, {"rad": "0.4"}]
    assert [row.metrics["length"] for row in rows] == [float(line["length"]) for line in cells]
    damaged = tmp_path / "damaged.csv"
    for old, new, message in [
        (",v1-", ",v4-", "line 2: .*later TrackGen"),
        ("0.4,8,", "0.4,many,", "line 3: courses must be an integer; got 'many'"),
    ]:
        damaged.write_text(SAMPLE.read_text().replace(old, new))
        with pytest.raises(SettingsError, match=message):
            tuning.read_table(damaged)


def test_sensitivity_puts_the_knob_that_matters_first():
    hills = preset("hills")
    steep, idle = tuning.sensitivity(hills, "max_grade", ["direction", "z_max"], count=8, steps=3)
    assert (steep.knob, idle.knob) == ("z_max", "direction")
    ends = [hills.with_values(**row.values) for row in (steep.lowest, steep.highest)]
    low, high = (tuning.evaluate(end, 8).mean("max_grade") for end in ends)
    assert steep.swing == pytest.approx(high - low, rel=1e-4) and steep.swing > idle.swing
    (unmoved,) = tuning.sensitivity(hills, "compactness", ["z_max"], count=8, steps=3)
    assert unmoved.swing < 1e-3 and unmoved.counted > 1
    (unknown,) = tuning.sensitivity(DEFAULT, "turning", ["relax_enable"], count=8)
    assert unknown.counted == 1, "unrelaxed tracks are invalid, which is not the same as no effect"
