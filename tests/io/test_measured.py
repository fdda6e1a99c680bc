"""Surveys and centerlines with gaps, noise and blunders, and messages that name a file's fault."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from tests import roads3d
from tests.io import surveys
from tests.io.shapes import bean, degrees, read_one, table, trackgen, written
from tests.io.surveys import PAIRS, UTM
from track_gen import io

BANKED = "x_m,y_m,w_tr_right_m,w_tr_left_m,banking_rad,z_m"
EACH_KIND = pytest.mark.parametrize("kind", ["pairs", "line"])


def climb():
    """A point every 0.1 m: a straight of 120 m, a hairpin of 47 m, and a straight of 160 m."""
    bends = np.convolve(np.repeat([0, 1 / 15, 0], [1200, 471, 1600]), np.ones(200) / 200, "same")
    heading = np.cumsum(bends) * 0.1
    plan = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], 0) * 0.1
    return roads3d.ribbon(np.c_[plan, np.arange(len(plan)) * 0.006], 3.5, -bends, closed=False)


TRUE = climb()


def rows_of(kind, noise, every=20):
    random = np.random.default_rng(0)
    if kind == "pairs":
        rows = np.c_[TRUE.right + UTM, TRUE.left + UTM][::every]
        return rows + random.normal(0, noise, rows.shape)
    (x, y, z), half = (TRUE.center + UTM).T, TRUE.half_width
    rows = np.c_[x, y, half, half, TRUE.bank, z][::every]
    return rows + random.normal(0, noise, rows.shape) * [1, 1, 1, 1, 0.1, 1]


def read(folder, kind, rows, **options):
    return read_one(folder, table(rows, PAIRS if kind == "pairs" else BANKED), **options)


def worst_miss(road):
    sides = (road.left, TRUE.left), (road.right, TRUE.right)
    return max(np.max(surveys.misses((a + road.shift - UTM)[2:-2], b)) for a, b in sides)


@EACH_KIND
@pytest.mark.parametrize("noise", [0, 0.015])
def test_a_gap_in_a_hairpin_is_a_problem_with_its_lines_and_length(tmp_path, kind, noise):
    road = read(tmp_path, kind, np.delete(rows_of(kind, noise), range(62, 82), 0))
    problem, across = road.problems[0], np.hypot(*(TRUE.center[1640] - TRUE.center[1220])[:2])
    assert (problem.kind, problem.line) == ("gap", 63)
    assert float(problem.message.split("gap of ")[1].split()[0]) == pytest.approx(across, abs=0.1)
    assert "between lines 63 and 64" in problem.message
    assert np.hypot(*(problem.position - (TRUE.center[1220] + UTM)[:2])) < 1
    assert io.batch_of([road]).valid.list() == [0]


@EACH_KIND
def test_a_gap_on_a_straight_is_filled_and_named_unless_it_is_long(tmp_path, kind):
    rows = rows_of(kind, 0.015)
    road = read(tmp_path, kind, np.delete(rows, range(20, 45), 0))
    assert road.valid and worst_miss(road) < 0.15
    assert "filled 1 gap(s) with a smooth curve: 52.0 m between lines 21 and 22" in road.notes
    (problem,) = read(tmp_path, kind, np.delete(rows, range(10, 50), 0)).problems
    assert "82.0 m between lines 11 and 12, as that is over 10 widths" in problem.message


@EACH_KIND
def test_close_joins_the_ends_of_a_noisy_road_with_a_straight(tmp_path, kind):
    road = read(tmp_path, kind, rows_of(kind, 0.015), close=True)
    whole = TRUE.arclen[3260] + np.linalg.norm(TRUE.center[3260] - TRUE.center[0])
    assert road.closed and road.length == pytest.approx(whole, abs=1)
    assert np.ptp(road.center[:, 2]) == pytest.approx(TRUE.center[3260, 2], abs=0.1)


def test_a_noisy_centerline_is_smoothed_and_a_clean_one_is_kept(tmp_path):
    road = read(tmp_path, "line", rows_of("line", 0.02, every=5))
    assert road.valid and "smoothed noise of about 0.02" in road.notes[1]
    assert worst_miss(road) < 0.05 and np.abs(road.grade - 0.06).max() < 0.005
    legs = np.diff(road.center @ [1, 1j, 0])
    assert np.abs(np.angle(legs[1:] / legs[:-1]) / np.abs(legs[1:])).max() < 1.1 / 15
    clean = read(tmp_path, "line", rows_of("line", 0, every=5))
    np.testing.assert_allclose(clean.center + clean.shift - UTM, TRUE.center[::5], atol=1e-4)


@EACH_KIND
@pytest.mark.parametrize("noise", [0, 0.015])
def test_one_lost_height_is_left_out_and_a_cliff_is_a_problem(tmp_path, kind, noise):
    rows, heights = rows_of(kind, noise), [2, 5] if kind == "pairs" else [5]
    rows[100, heights] = 0
    road = read(tmp_path, kind, rows)
    assert road.valid and worst_miss(road) < 0.05
    assert road.notes[1].startswith("left out 1 ") and road.notes[1].endswith("line 102")
    rows[100:, heights] = 0
    (problem,) = read(tmp_path, kind, rows).problems
    assert problem.kind == "grade" and problem.line in (101, 102)


def test_clean_pairs_round_many_tight_bends_are_not_taken_for_noise(tmp_path):
    x = np.arange(200.0)
    wavy = roads3d.ribbon(np.c_[x, 1.2 * np.sin(x / 2.2), 0 * x], 1.5, closed=False)
    road = read(tmp_path, "pairs", np.c_[wavy.right, wavy.left])
    np.testing.assert_allclose(road.left, wavy.left, atol=1e-4)


def test_messages_name_the_cause(tmp_path):
    pairs, line = rows_of("pairs", 0.015), rows_of("line", 0)
    names = [f"{side}_{axis}" for side in ("first", "second") for axis in ("easting", "northing")]
    for text, message in [
        (table(np.c_[pairs[:, :3], pairs[::-1, 3:]], PAIRS), "listed in opposite directions"),
        (table(line[:, :5], ""), "line 1: .* like a bank angle .*w_tr_left_m,banking_rad"),
        (table(np.abs(line[:, :5]) + 0.01, ""), "like a bank angle"),
        (table(pairs, ",".join([*names, "first_elevation", "last_elevation"])), "'last_elevation'"),
    ]:
        with pytest.raises(io.FileError, match=message):
            read_one(tmp_path, text)
    axes = "Easting", "Northing", "Elevation"
    header = ",".join(f"{side} {axis}" for side in ("Right", "Left") for axis in axes)
    assert worst_miss(read_one(tmp_path, table(pairs, header))) < 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_check_says_when_the_banking_is_adverse(tmp_path, capsys, sign):
    path = written(tmp_path, table(rows_of("line", 0) * [1, 1, 1, 1, sign, 1], BANKED))
    assert ("100% of it is adverse" in trackgen(capsys, "check", path)[1]) == (sign < 0)
    assert json.loads(trackgen(capsys, "check", path, "--json")[1])["adverse_bank"] == (sign < 0)


def test_opendrive_has_the_origin_of_a_file_in_degrees(tmp_path):
    road = read_one(tmp_path, table(degrees(bean()), "lon,lat", decimals=9), width=4)
    (path,) = io.save(road, tmp_path / "road.xodr", "opendrive")
    root = ElementTree.parse(path)
    assert "+lat_0=45.620000000 +lon_0=9.280000000" in root.findtext("header/geoReference")
    first = root.find("road/planView/geometry")
    assert np.hypot(float(first.get("x")), float(first.get("y"))) < 0.05


def test_positions_far_from_the_origin_are_the_files_own(tmp_path):
    mujoco = pytest.importorskip("mujoco")
    road = read(tmp_path, "line", rows_of("line", 0)[:30])
    with pytest.raises(
        io.FileError, match=r"near \(737400\.\d\d, 6296100\.\d\d\) there is no room"
    ):
        io.save(road, tmp_path / "line.csv", "raceline", margin=4)
    spec = mujoco.MjSpec.from_file(str(io.save(road, tmp_path / "road.xml", "mjcf")[0]))
    ball = spec.worldbody.add_body(pos=spec.site("start").pos + np.array([0, 0, 1]))
    ball.add_freejoint()
    ball.add_geom(size=[0.3, 0, 0])
    model = spec.compile()
    mujoco.mj_step(model, data := mujoco.MjData(model), 400)
    np.testing.assert_allclose(data.qpos[:3], TRUE.center[0] + UTM + [0, 0, 0.3], atol=0.2)
