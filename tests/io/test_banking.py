"""Banked centerlines and border pairs, and what other formats do with a 3D road."""

from pathlib import Path

import numpy as np
import pytest

from tests import roads3d
from tests.io import surveys
from tests.io.shapes import bean, read_one, table, with_widths
from tests.io.surveys import PAIRS, UTM
from track_gen import io, recording

SAMPLES = Path(__file__).parents[1] / "samples"
BANKED = "x_m,y_m,w_tr_right_m,w_tr_left_m,banking_rad"
ROWS = np.c_[with_widths(bean(), 1.5, 3.0), 0.2 * np.sin(np.arange(160) * np.pi / 40) - 0.1]
ROADS = {
    "banked": roads3d.banked_circle(),
    "bridge": roads3d.figure_eight(),
    "open": roads3d.stage(),
    "open and banked": roads3d.stage(bank=0.2),
    "nearly a lap": roads3d.ribbon(roads3d.banked_circle().center[:-1], 2.0, closed=False),
}


def test_positive_banking_raises_the_left_and_widths_are_in_plan(tmp_path):
    road = read_one(tmp_path, table(ROWS, BANKED))
    assert (road.format, road.valid, road.notes) == ("banked", True, ())
    heights = np.tan(ROWS[:, 4:]) * [3.0, -1.5]
    np.testing.assert_allclose(np.c_[road.left[:, 2], road.right[:, 2]], heights, atol=1e-3)
    np.testing.assert_allclose(np.hypot(*(road.left - road.right).T[:2]), 4.5)
    (path,) = io.save(road, tmp_path / "again.csv", "banked")
    assert path.read_text().startswith(BANKED + "\n")
    np.testing.assert_allclose(np.loadtxt(path, delimiter=",", skiprows=1), ROWS, atol=1e-4)


def test_banking_in_degrees_must_say_so(tmp_path):
    rows = ROWS * [1, 1, 1, 1, 180 / np.pi]
    road = read_one(tmp_path, table(rows, "x,y,right,left,Banking (°)"))
    np.testing.assert_allclose(road.bank, ROWS[:, 4], atol=1e-5)
    with pytest.raises(io.FileError, match=r"line 2: banking must be .* got '-5\.7296'.*_deg"):
        read_one(tmp_path, table(rows, BANKED))


@pytest.mark.parametrize("format", ["centerline", "banked", "borders", "npz"])
@pytest.mark.parametrize("name", ROADS)
def test_a_road_comes_back_in_three_dimensions(tmp_path, name, format):
    road = ROADS[name]
    (again,) = io.read(io.save(road, tmp_path / "road", format))
    assert (again.valid, again.closed, again.crossings) == (True, road.closed, road.crossings)
    np.testing.assert_allclose([again.left, again.right], [road.left, road.right], atol=2e-3)


@pytest.mark.parametrize("closed", [True, False])
def test_askew_cross_sections_keep_their_bank_in_a_centerline(tmp_path, closed):
    circle, part = roads3d.banked_circle(), slice(None if closed else 150)
    left, right = np.roll(circle.left, 1, 0)[part], np.roll(circle.right, -1, 0)[part]
    sizes = {"center": circle.center[part], "half_width": circle.half_width[part]}
    road = io.Road(left=left, right=right, closed=closed, **sizes)
    (again,) = io.read(io.save(road, tmp_path / "road.csv", "banked"))
    assert again.valid and again.closed == closed
    np.testing.assert_allclose(again.right[:, 2], 2 * np.tan(0.3), atol=0.025)


@pytest.mark.parametrize(
    ("name", "formats", "message"),
    [
        ("banked", "f1tenth fsds eufs fssim pacsim plan", "cannot hold banking.* 17.2 degrees"),
        (
            "bridge",
            "f1tenth fsds eufs fssim pacsim plan",
            r"cannot hold a bridge.* at \(0.0, 0.0\)",
        ),
        ("open", "f1tenth", "cannot hold an open road"),
    ],
)
def test_a_format_that_would_lose_the_shape_refuses_by_name(tmp_path, name, formats, message):
    for format in formats.split():
        with pytest.raises(io.FileError, match=f"{format} {message}"):
            io.save(ROADS[name], tmp_path / "road", format)
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def mountain():
    return surveys.mountain(0.3)


@pytest.mark.parametrize(
    ("seed", "beyond", "way"), [(0, 0, 1), (1, 14, -1), (2, "repeat", 1), (3, -700, -1)]
)
def test_a_noisy_survey_keeps_both_borders_within_5_cm(tmp_path, mountain, seed, beyond, way):
    left, right = (side[::way] for side in mountain[::way])
    is_open, random = beyond == -700, np.random.default_rng(seed)
    rows = surveys.surveyed(left, right, random, beyond=0 if beyond == "repeat" else beyond)
    rows = np.r_[rows, rows[:1]] if beyond == "repeat" else rows
    road = read_one(tmp_path, surveys.text_of(rows))
    assert (road.format, road.valid, road.closed) == ("borders", True, not is_open)
    assert "noise of about 0.02" in road.notes[-2]
    for border, truth in (road.left, left), (road.right, right):
        assert np.max(surveys.misses(border + road.shift - UTM, truth)) < 0.05
    legs = np.diff(road.center[:, 0] + 1j * road.center[:, 1])
    bends = np.abs(np.angle(legs[1:] / legs[:-1]) / np.abs(legs[1:]))
    across = (road.left - road.right)[1:-1] @ [1, 1j, 0]
    assert bends.max() < 1 / 8 and np.abs(road.twist).max() < 0.01
    assert np.abs(np.angle(across / (1j * (legs[1:] + legs[:-1])))).max() < np.radians(4)
    assert np.abs(np.diff(road.grade)).max() < 0.02


def test_a_lone_blunder_is_left_out_and_named(tmp_path, mountain):
    left, right = mountain
    rows = np.c_[right[::10], left[::10]]
    rows += np.random.default_rng(0).normal(0, 0.02, rows.shape)
    rows[300, 2] += 1
    rows[700, 3:5] += (left - right)[7000, :2] / 2
    road = read_one(tmp_path, surveys.text_of(rows))
    assert road.notes[0].endswith("2 pair(s) with a point far off its border: line 302, 702")
    for border, truth in (road.left, left), (road.right, right):
        assert np.max(surveys.misses(border + road.shift - UTM, truth)) < 0.05


def test_pairs_in_the_other_order_have_their_sides_swapped(tmp_path):
    road = ROADS["banked"]
    again = read_one(tmp_path, table(np.c_[road.right, road.left][::-1], PAIRS))
    assert again.valid and again.winding == -1 and "swapped" in again.notes[0]
    np.testing.assert_allclose(again.left, road.right[::-1], atol=1e-4)


def test_flat_pairs_that_cross_get_a_bridge(tmp_path):
    road = ROADS["bridge"]
    header = "Left X,Left Y,Right X,Right Y"
    again = read_one(tmp_path, table(np.c_[road.left[:, :2], road.right[:, :2]], header))
    assert again.valid and len(again.bridges) == 1


def test_mistakes_in_pairs_are_named(tmp_path):
    rows = np.c_[ROADS["banked"].right, ROADS["banked"].left]
    for text, message in [
        (table(rows[:, :5], PAIRS.rpartition(",")[0]), "line 1: .* but not left_bound_z"),
        (table(rows, ""), "cannot tell what 6 columns mean.*right_bound_x"),
        (table(rows, PAIRS).replace(",18.0000,", ",n/a,", 1), "line 2: left_bound_x must be a"),
        (table(rows[:, [0, 1, 2] * 2], PAIRS), "0 m wide"),
        (table(rows[:2], PAIRS), "at least 3 different pairs"),
    ]:
        with pytest.raises(io.FileError, match=message):
            read_one(tmp_path, text)
    rows[[40, 140]] = rows[[140, 40]]
    assert read_one(tmp_path, table(rows, PAIRS)).problems[0].line in range(41, 44)


def test_version_2_files_hold_open_and_crossing_roads():
    stored = recording.load(SAMPLES / "run-v2.tgrec").courses
    for tracks in io.load_tracks(SAMPLES / "batch-v2.npz"), stored:
        assert tracks.open.numpy().tolist() == [0, 1]
        assert tracks.crossings.numpy().tolist() == [1, 0]
        eight, stage = io.courses_of(tracks)
        assert eight.bridges[0].headroom == pytest.approx(1, abs=0.02)
        assert stage.bank.max() == pytest.approx(0.2, abs=0.01)
    assert not recording.load(SAMPLES / "run-v1.tgrec").courses.open.numpy().any()


def test_an_open_road_stays_open_when_added_to_a_recording_of_version_1(tmp_path):
    run = recording.load(SAMPLES / "run-v1.tgrec")
    run.add_courses(io.batch_of([ROADS["open"]]), run.checkpoints)
    recording.save(run, tmp_path / "more.tgrec")
    assert recording.load(tmp_path / "more.tgrec").courses.open.numpy().tolist() == [0, 1]
