"""Remedies, judged on seeds that the search never saw."""

import dataclasses
import json
import shlex

import numpy as np
import pytest

from track_gen import tuning
from track_gen.cli import main
from track_gen.settings import PRESETS, preset

HALL = preset("f1tenth-hall").with_values(half_width=2.4)

# A preset, and the span from which to draw each knob that spoils it.
SPOILERS = [
    ("default", {"relax_iters": (0, 3), "half_width": (0.08, 0.15)}),
    ("gates", {"min_gates": (12, 14)}),
    ("f1tenth-hall", {"half_width": (2.2, 2.7)}),
    ("drone-arena", {"gate_radius": (5.5, 8.0)}),
    ("hills", {"z_valid_grade": (0.15, 0.4)}),
    ("gates-3d", {"z_valid_grade": (0.3, 0.8)}),
    ("narrow", {"scale": (1.7, 3.0)}),
    ("gates", {"gate_solve_iters": (0, 2), "gate_width": (0.2, 0.4)}),
    ("f1tenth-hall", {"min_corner_radius": (2.8, 3.8)}),
    ("karting", {"relax_bend_relax": (0.0, 0.05), "w_floor": (0.0, 0.08)}),
    ("drone-arena", {"fit_width": (8.0, 12.0), "fit_height": (6.0, 9.0)}),
    ("formula-student", {"max_constant_radius": (5.0, 9.0)}),
    ("rally", {"N_max": (80, 140)}),
    ("drone-arena", {"z_min": (0.05, 0.4), "z_max": (1.5, 2.5)}),
    ("club", {"relax_iters": (0, 2), "half_width": (12.0, 25.0)}),
    ("gates-3d", {"gate_radius": (0.2, 0.4), "gate_solve_iters": (0, 3)}),
]


def low_yield_settings(count):
    rng = np.random.default_rng(14)
    for turn in range(count):
        name, spans = SPOILERS[turn % len(SPOILERS)]
        for _ in range(20):
            values = {
                knob: int(rng.integers(*span))
                if isinstance(span[0], int)
                else round(rng.uniform(*span), 3)
                for knob, span in spans.items()
            }
            spoilt = dataclasses.replace(preset(name).with_values(**values), seed=turn)
            if tuning.evaluate(spoilt, 32).mean("yield") < 0.7:
                yield name, values, spoilt
                break
        else:
            pytest.fail(f"{spans} never spoil {name}")


def fresh_yield(settings, count=128):
    return tuning.evaluate(dataclasses.replace(settings, seed=987_654), count).mean("yield")


def test_every_remedy_raises_the_yield_on_fresh_seeds(thorough):
    count = 256 if thorough else 64
    for name, values, spoilt in low_yield_settings(32 if thorough else 4):
        advice, before = tuning.advise(spoilt, keep=values), fresh_yield(spoilt, count)
        assert advice.remedies, (name, values)
        for remedy in advice.remedies:
            after = fresh_yield(spoilt.with_values(**remedy.changes), count)
            promised = remedy.measurements.mean("yield")
            print(f"{name} {values}: {remedy.options}: {before:.3f} {promised:.3f} {after:.3f}")
            assert after > before and after == pytest.approx(promised, abs=0.2)
            for settings in spoilt, remedy.settings:
                assert remedy.changes.keys() <= {k.name for k in settings.config.active_knobs()}


def test_the_cramped_hall_gets_remedies_that_keep_its_width_first():
    advice = tuning.advise(HALL, keep=["half_width"])
    moved = [name for remedy in advice.remedies for name in remedy.changes]
    assert moved[0] == "retries" and moved.index("fit_height") < moved.index("half_width")
    assert all(remedy.changes.get("relax_iters", 0) < 50 for remedy in advice.remedies)


def test_more_sweeps_shrink_a_lap_that_has_no_room_for_its_start_straight():
    few, many = (tuning.evaluate(HALL.with_values(relax_iters=n), 16) for n in (30, 500))
    assert many["length"].mean() < 0.7 * few["length"].mean()
    assert few.mean("yield") > 0.7 and many.mean("yield") == 0
    assert fresh_yield(HALL.with_values(relax_iters=500, start_straight=None), 16) == 1


def test_two_causes_get_one_remedy_of_two_changes():
    spoilt = preset("default").with_values(w_floor=0.5, relax_enable=False)
    (remedy,) = tuning.advise(spoilt).remedies
    assert len(remedy.changes) == 2 and fresh_yield(remedy.settings, 32) == 1


def test_ovals_are_noticed_and_mended():
    advice = tuning.advise(preset("club").with_values(half_width=60), keep=["half_width"])
    assert not advice.low_yield and advice.lost_character.corners <= 3
    drawn = tuning.evaluate(preset("club"), 32).percentile("corners", 50)
    assert advice.lost_character.drawn_corners == pytest.approx(drawn, rel=0.3)
    assert [list(remedy.changes) for remedy in advice.remedies] == [["scale"], ["half_width"]]
    for remedy in advice.remedies:
        assert tuning.evaluate(remedy.settings, 32).mean("corners") > 6


@pytest.mark.parametrize("name", PRESETS)
def test_no_preset_raises_an_alarm(name, thorough):
    if thorough or tuning.needs_advice(tuning.evaluate(preset(name), 4 if name == "maze" else 32)):
        assert str(tuning.advise(preset(name))) == ""
    else:
        assert name != "speedway", "its ovals are by design, which only a trial can tell"


def test_a_search_ends_when_time_is_up_or_it_is_cancelled():
    spoilt = preset("gates").with_values(min_gates=13)
    hurried = tuning.advise(spoilt, seconds=1e-9)
    assert hurried.out_of_time and not hurried.remedies and "time for" in str(hurried)
    with pytest.raises(ZeroDivisionError):
        tuning.advise(spoilt, progress=lambda *_: 1 / 0)
    with pytest.raises(ValueError, match="did you mean 'min_gates'"):
        tuning.advise(spoilt, keep=["min_gate"])


def test_the_options_that_stats_prints_work_as_typed(capsys):
    def stats(options):
        assert main(shlex.split(f"stats --preset gates --set min_gates=13 -n 64 {options}")) == 0
        return capsys.readouterr().out

    offered = [line.rsplit("  ", 1)[0] for line in stats("").splitlines() if "--set" in line]
    record = json.loads(stats("--json"))
    assert len(offered) == len(record["remedies"]) > 1 and "min_gates" in offered[-1]
    for options in offered:
        assert json.loads(stats(f"{options} --json"))["yield"] > record["yield"] + 0.5
