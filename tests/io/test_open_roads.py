"""Files whose ends do not meet."""

import numpy as np
import pytest
import shapely

from tests.io import shapes
from tests.io.shapes import bean, read_one, table, with_widths, written
from track_gen import io

LOOP = bean(800, 400.0)


def test_an_open_file_is_open_unless_it_is_closed_on_request(tmp_path):
    path, gap = written(tmp_path, table(with_widths(LOOP[:-40]))), np.hypot(*LOOP[0] - LOOP[-41])
    tracks = io.load_tracks(path)
    (road,) = tracks.courses
    assert (tracks.valid.numpy()[0], tracks.open.numpy()[0]) == (1, 1)
    assert road.length == pytest.approx(shapely.LineString(LOOP[:-40]).length)
    assert f"open road, as its ends are {gap:.1f} m apart" in road.notes[0]
    (lap,) = io.read(path, close=True)
    assert lap.valid and lap.closed and lap.length == pytest.approx(road.length + gap)


@pytest.mark.parametrize("rows", [793, 796, 799, 802, 830, 1600])
def test_a_lap_that_stops_short_or_runs_on_is_a_lap(tmp_path, rows):
    line = LOOP[np.arange(rows) % 800] + np.arange(rows)[:, None] // 800 * 0.2
    road = read_one(tmp_path, table(with_widths(line)))
    assert road.valid and road.closed
    assert road.length == pytest.approx(shapely.LinearRing(LOOP).length, rel=1e-3)
    assert len(road.notes) == (rows != 799)


def test_ends_that_lie_side_by_side_are_not_joined(tmp_path):
    turn = np.linspace(-np.pi / 2, np.pi / 2, 20)
    out = np.c_[np.arange(400.0), np.full(400, -4)]
    hairpin = np.r_[out, np.c_[400 + 4 * np.cos(turn), 4 * np.sin(turn)], out[::-1] * [1, -1]]
    road = read_one(tmp_path, table(with_widths(hairpin)))
    assert road.valid and not road.closed


@pytest.mark.parametrize("count", [3, 40])
def test_a_straight_line_is_a_road(tmp_path, count):
    road = read_one(tmp_path, table(np.linspace([0, 0], [75, 0], count), "x,y"), width=3)
    assert road.valid and not road.closed
    assert road.outline().equals(shapely.box(0, -1.5, 75, 1.5))


def test_a_gpx_climb_is_open_and_keeps_its_heights(tmp_path):
    text = shapes.gpx(shapes.degrees(LOOP[:500]))
    for height in np.linspace(300, 380, 500):
        text = text.replace("<ele>140<", f"<ele>{height:.3f}<", 1)
    road = read_one(tmp_path, text, "climb.gpx", width=6)
    assert road.valid and not road.closed
    assert road.center[[0, -1], 2].tolist() == [300, 380]
