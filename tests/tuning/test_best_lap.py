"""The vehicle's limits in settings, and the metric `best_lap`."""

import json
import math
import pickle
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest

from tests.io.shapes import table
from track_gen import io, metrics, settings, tuning
from track_gen.cli import main
from track_gen.raceline import CarLimits, DroneLimits, FlightLineSolver, RacingLineSolver
from track_gen.settings import Settings, SettingsError

SAMPLES = Path(__file__).parents[1] / "samples"
SMALL = settings.preset("default").with_values(
    generator="polar", num_envs=4, scale=30.0, half_width=1.2
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def trackgen(capsys):
    def run(line, status=0):
        assert main(line.split()) == status
        out, err = capsys.readouterr()
        return err if status == 2 else out

    settings.save(SMALL, "small.toml")
    return run


@pytest.mark.parametrize(
    "plain, change", [(SMALL, {"grip": 9.5}), (settings.preset("lsy"), {"thrust": 2.0})]
)
def test_limits_travel_with_the_settings_and_change_no_course(plain, change):
    plain = plain.with_values(num_envs=2)
    timed = plain.with_limits(**change)
    assert asdict(timed.limits).items() >= change.items()
    assert timed != plain and timed.same_batch(plain) and "limits" not in plain.as_record()
    settings.save(timed, "a.toml")
    record = json.loads(json.dumps(timed.as_record()))
    copies = (
        settings.load("a.toml"),
        Settings.from_record(record),
        pickle.loads(pickle.dumps(timed)),
    )
    assert all(copy == timed for copy in copies)
    assert timed.with_values(num_envs=3).limits == timed.limits
    script = {}
    exec(timed.as_python(), script)
    found = tuning.evaluate(timed, also=["best_lap"])
    assert script["lines"].lap_time.numpy().tolist() == found["best_lap"].tolist()
    assert found["length"].tolist() == tuning.evaluate(plain)["length"].tolist()
    settings.save(plain, "a.toml")
    assert settings.load("a.toml") == plain


def test_limits_as_people_write_them():
    path = Path("a.toml")
    path.write_bytes((SAMPLES / "settings-v1-limits.toml").read_bytes())
    wet = settings.load(path)
    assert wet.limits == replace(CarLimits.suiting(3.5), margin=0.5, grip=11.0)
    settings.save(wet.with_limits(grip=10), path)
    assert "grip = 10.0  # on a wet day" in path.read_text()
    path.write_text('half_width = 6\nTop-Speed = "40"\n[limits]\nmin_gap = 2')
    loose = settings.load(path)
    assert (
        loose.limits == replace(CarLimits.suiting(12), top_speed=40) and loose.config.min_gap == 2
    )
    for text, words in [
        ("[limits]\ngrip = -1", "line 2: grip must be"),
        ("[limits]\ngirp = 1", "did you mean 'grip'"),
        ("thrust = 2", "line 1: unknown limit on tracks: 'thrust'"),
    ]:
        path.write_text(text)
        with pytest.raises(SettingsError, match=words):
            settings.load(path)
    with pytest.raises(TypeError, match="must be a CarLimits"):
        replace(SMALL, limits=DroneLimits())


def test_a_ring_is_lapped_at_the_limit_of_grip_and_a_blocked_one_not_at_all():
    angles = np.linspace(0, math.tau, 200, endpoint=False)
    for name, half in ("wide.csv", 2.0), ("narrow.csv", 0.4):
        rows = np.column_stack([30 * np.cos(angles), 30 * np.sin(angles), np.full((200, 2), half)])
        Path(name).write_text(table(rows))
    rings = io.batch_of([*io.read("wide.csv"), *io.read("narrow.csv")])
    found = metrics.measure(rings, CarLimits(margin=0.5, grip=10, top_speed=99))
    assert found["best_lap"][0] == pytest.approx(math.tau * math.sqrt(28.5 / 10), rel=0.01)
    assert np.isnan(found["best_lap"][1]) and found.valid.all()
    assert found.summary()["best_lap"] == found["best_lap"][0]


def test_no_line_is_solved_unless_it_is_asked_for(monkeypatch):
    for solver in RacingLineSolver, FlightLineSolver:
        monkeypatch.delattr(solver, "__init__")
    timed = SMALL.with_limits(grip=5)
    (row,) = tuning.sweep(timed, ["size=1"])
    assert "best_lap" not in row.metrics and row.key == tuning.sweep(SMALL, ["size=1"])[0].key
    with pytest.raises(KeyError, match="also="):
        tuning.evaluate(timed)["best_lap"]


def test_a_meter_times_the_courses_as_they_are_now(device):
    generator = SMALL.with_values(device=str(device)).build()
    meter = metrics.Meter(generator.result, CarLimits())
    before, array = meter.read()["best_lap"], meter["best_lap"]
    generator.seeds.set(settings.env_seeds(5, 4))
    generator.generate()
    meter.update()
    fresh = RacingLineSolver(generator.result).result.lap_time.numpy()
    assert array.numpy().tolist() == fresh.tolist() != before.tolist()


def test_a_sweep_keeps_one_car_across_the_widths_at_which_another_would_suit():
    rows = tuning.sweep(SMALL, ["half_width=1.2,1.6"], also=["best_lap"], out="t.csv")
    car = CarLimits(margin=0.3)
    for row in rows:
        alone = metrics.measure(SMALL.with_values(**row.values).build().result, car)
        assert row.limits == asdict(car) and row.metrics["best_lap"] == alone.mean("best_lap")
    read = tuning.read_table("t.csv")
    assert [(r.metrics, r.limits) for r in read] == [(r.metrics, r.limits) for r in rows]
    for other, also in (SMALL.with_limits(grip=3), ["best_lap"]), (SMALL, []):
        with pytest.raises(SettingsError, match="rows of another sweep"):
            tuning.sweep(other, ["half_width=1.2,1.6"], also=also, out="t.csv")


def test_stored_tables_open_and_a_users_own_column_stays_theirs():
    (row, _) = tuning.read_table(SAMPLES / "sweep-v2.csv")
    assert row.limits["grip"] == 7 and row.limits["power_speed"] is None
    assert row.values == {"size": "1.0"} and 5 < row.metrics["best_lap"] < 60
    Path("t.csv").write_text((SAMPLES / "sweep-v1.csv").read_text().replace("rad,", "best_lap,", 1))
    assert tuning.read_table("t.csv")[0].values == {"best_lap": "0.1"}


def test_tuning_reaches_a_lap_time_and_saves_its_car(trackgen):
    out = trackgen(
        "tune small.toml --set grip=5 --target best_lap=22 --vary scale=20:90 -n 16"
        " --set polar_radial_jitter=0.05 --budget 256 --out b.toml"
    )
    tuned = settings.load("b.toml")
    assert "best_lap is for margin=0.3, grip=5" in out and tuned.limits.grip == 5
    fresh = replace(tuned, seed=9).with_values(num_envs=16).build().result
    laps = RacingLineSolver(fresh, tuned.limits).result.lap_time.numpy()
    assert np.nanmean(laps) == pytest.approx(22, rel=0.06) and tuned.config.scale > 35


def test_commands_say_which_limits_they_used(trackgen):
    assert "best_lap" not in trackgen("stats small.toml")
    slow = json.loads(trackgen("stats small.toml --best-lap --set top_speed=1 --json"))
    assert slow["limits"]["top_speed"] == 1
    assert 0.85 < slow["metrics"]["best_lap"]["mean"] / slow["metrics"]["length"]["mean"] < 1
    assert "leaves out 4 valid" in trackgen("stats small.toml --best-lap --set margin=2")
    for line in "sweep --best-lap", "sensitivity --metric best_lap --steps 2":
        assert "best_lap is for margin=0.3" in trackgen(f"{line} small.toml --vary polar_num_knots")
    assert "--set grip=x: grip must be" in trackgen("stats --set grip=x", 2)
    trackgen("generate small.toml -n 1 --set top_speed=2 --format raceline --out lines")
    assert np.loadtxt(next(Path("lines").glob("*.csv")), delimiter=";")[:, 5].max() == 2
    assert io.load_settings("lines/manifest.json").limits.top_speed == 2
