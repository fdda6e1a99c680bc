"""The Venue record, and a venue wherever settings go.

The files in `samples/venue` are never made again: they hold a venue and what its seeds gave.
"""

import json
import math
import pickle
from pathlib import Path

import numpy as np
import pytest

from tests.generation.helpers import bits, rows
from track_gen import io, pipeline, settings, sim, tuning
from track_gen.settings import Settings, SettingsError, preset
from track_gen.venue import Venue

SAMPLES = Path(__file__).parents[1] / "samples/venue"
SQUARE = [(0, 0), (9, 0), (9, 9), (0, 9)]
HALL = Venue(
    [(40, 10), (66, 10), (66, 21), (52, 21), (52, 30), (40, 30)],
    [[(45.5, 15.5), (46.3, 15.5), (46.3, 16.3), (45.5, 16.3)]],
    margin=0.3,
    start=(52.0, 12.5, 0.0),
    ceiling=4.0,
)
TRACKS = preset("f1tenth-hall").with_values(venue=HALL, num_envs=3, max_barrier=180.0)
GATES = preset("drone-arena").with_values(venue=HALL, num_envs=3)


def test_a_venue_is_a_value():
    closed = Venue(np.array([*SQUARE, SQUARE[0]], np.float32))
    assert closed == Venue(SQUARE) != Venue(SQUARE, margin=1)
    assert len({closed, Venue(SQUARE), pickle.loads(pickle.dumps(closed))}) == 1
    assert eval(repr(HALL)) == HALL == Venue.from_record(json.loads(json.dumps(HALL.as_record())))
    with pytest.raises(AttributeError):
        closed.margin = 1.0


def test_clearance_is_signed_and_the_floor_is_left_of_every_wall():
    points = [(41, 25), (39, 25), (45.9, 15.9), (47, 16)]
    assert HALL.clearance(points) == pytest.approx([1, -1, -0.4, 0.7])
    along = np.diff(HALL.walls, axis=1)[:, 0]
    assert (HALL.clearance(HALL.walls.mean(1) + 0.01 * along[:, ::-1] * (-1, 1)) > 0).all()


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"outline": [(0, 0), (2, 2), (2, 0), (0, 2)]}, r"outline must not cross.*\(1, 1\)"),
        ({"outline": [(0, 0), (1, 1), (0, 0)]}, "3 or more"),
        ({"outline": [(0, 0), (1, 1), (2,)]}, "list of corners"),
        ({"outline": [(0, 0), (1, 0), (1, math.nan)]}, "within 10,000 m"),
        ({"outline": np.zeros((20_000, 2))}, "at most 10,000 corners"),
        ({"keep_out": SQUARE}, r"keep_out\[0\] must be a list of corners"),
        ({"margin": -1}, "margin must be"),
        ({"margin": "1"}, "margin must be"),
        ({"start": (1, 2)}, "start must be"),
        ({"ceiling": math.inf}, "ceiling must be"),
    ],
)
def test_a_bad_venue_is_refused_by_field(fields, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Venue(**{"outline": SQUARE} | fields)


def test_a_settings_file_gains_changes_and_loses_its_venue(tmp_path):
    path = tmp_path / "club.toml"
    path.write_text("# ours\nhalf_width = 0.5\n")
    wider = TRACKS.with_values(venue=Venue(HALL.outline))
    for each in TRACKS, TRACKS.with_values(max_cones=200), wider, preset("f1tenth-hall"), GATES:
        settings.save(each, path)
        assert settings.load(path) == each
    assert "# ours" in path.read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[venue]\noutline = [[0, 0], [1, 1]]", "line 1: venue: outline must have 3"),
        ("[venue]\noutline = [[0, 0], [9, 0], [9, 9]]\npillars = []", "may have keep_out"),
        ('venue = "hall.yaml"', "line 1: venue must be a Venue.*--venue"),
    ],
)
def test_a_mistyped_venue_is_refused(tmp_path, text, words):
    (path := tmp_path / "club.toml").write_text(text)
    with pytest.raises(SettingsError, match=words):
        settings.load(path)


@pytest.mark.parametrize("chosen", [TRACKS, GATES], ids=["tracks", "gates"])
def test_records_scripts_and_specs_give_the_same_courses(chosen):
    wanted, script = bits(chosen.build().result), {}
    assert Settings.from_record(json.loads(json.dumps(chosen.as_record()))) == chosen
    exec(chosen.as_python(), script)
    assert np.array_equal(bits(script[chosen.kind]), wanted)
    spec = script["generator"].spec
    stored = pipeline.PipelineSpec.from_dict(json.loads(json.dumps(spec.to_dict())))
    assert {stored} == {spec}
    assert np.array_equal(bits(pipeline.build(stored, seeds=chosen.env_seeds()).result), wanted)


@pytest.mark.parametrize("chosen", [TRACKS, GATES], ids=["tracks", "gates"])
def test_stored_files_hold_their_venue_and_their_seeds_give_their_courses(chosen):
    batch = SAMPLES / f"{chosen.kind}.npz"
    assert io.load_settings(batch) == settings.load(SAMPLES / f"{chosen.kind}.toml") == chosen
    made = rows(chosen.build().result, "center" if chosen.kind == "tracks" else "position")
    for stored, line in zip(io.read(batch), made, strict=True):
        assert stored.points == pytest.approx(line, abs=2e-3)


def test_a_manifest_makes_its_course_again_without_the_map():
    [line] = rows(io.remake(SAMPLES / "manifest.json", 1), "center")
    assert line == pytest.approx(io.read(SAMPLES / "tracks.npz")[1].points, abs=2e-3)


def test_a_sweep_keeps_the_venue(tmp_path):
    wide, tight = tuning.sweep(TRACKS, ["max_barrier=180,90"], out=tmp_path / "sweep.csv")
    assert tight.metrics["length"] < 45 < wide.metrics["length"] < 90


@pytest.mark.parametrize(("make", "chosen"), [(sim.CarEnv, TRACKS), (sim.DroneEnv, GATES)])
def test_environments_start_in_the_venue(make, chosen):
    env = make(courses=chosen)
    env.reset()
    assert (HALL.clearance(env.vehicle.state.position.numpy()) > HALL.margin).all()
