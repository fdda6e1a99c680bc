"""Speed profiles and racing lines on banks, crests, bridges and open roads."""

import numpy as np
import pytest
import shapely

from tests import roads3d
from tests.runtime.shapes import loop, on
from track_gen import io
from track_gen.localize import curvature, speed_profile
from track_gen.raceline import CarLimits, RacingLineSolver

G = 9.81
BANKS = np.radians([-15, 0, 10, 20, 35])


def straight(heights=lambda x: 0 * x, half_width=1.0):
    x = np.linspace(0, 100, 401)
    return roads3d.ribbon(np.c_[x, 0 * x, heights(x)], half_width, closed=False)


def profile_of(road, device, *limits):
    return speed_profile(io.batch_of([road], device), *limits, hills=True).numpy()[
        : len(road.center)
    ]


def test_speeds_on_banked_circles_are_those_of_the_closed_form(device):
    track = io.batch_of([roads3d.banked_circle(20, 2, bank) for bank in [*BANKS, 1.0]], device)
    steepest = np.tan(BANKS + np.arctan(7 / G))
    for hills in False, True:
        speeds = speed_profile(track, 7, 1, 1, 90, hills=hills).numpy().reshape(6, -1)[:, :256]
        np.testing.assert_allclose(speeds.T, [[*np.sqrt(G * 20 * steepest), 90]] * 256, rtol=2e-3)
    line = RacingLineSolver(track, CarLimits(margin=0.5, grip=7, top_speed=90)).result
    laps = 2 * np.pi * 18.5 / np.sqrt(G * 18.5 * steepest)
    np.testing.assert_allclose(line.lap_time.numpy()[:5], laps, rtol=5e-3)
    assert line.valid.numpy().all()


def test_ripples_in_a_bank_neither_bend_the_line_nor_throw_the_car():
    """A level line that wobbles by centimetres makes a bank undulate."""
    t = np.arange(2048) * (2 * np.pi / 2048)
    wobbles = [0.03 * np.sin(50 * t) + 0.01 * np.sin(83 * t), 0.25 * np.sin(50 * t)]
    roads = [
        roads3d.ribbon((250 + w)[:, None] * np.c_[np.cos(t), np.sin(t), 0 * t], 7.0, -0.35)
        for w in wobbles
    ]
    line = RacingLineSolver(io.batch_of(roads), {"margin": 1, "grip": 12, "top_speed": 150}).result
    np.testing.assert_allclose(loop(line, "curvature", 0), 1 / 244, rtol=0.03)
    steady = np.sqrt(G * 244 * np.tan(0.35 + np.arctan(12 / G)))
    np.testing.assert_allclose(loop(line, "speed", 0), steady, rtol=0.015)
    crest = np.tan(0.35) * (0.25 * (50 / 250) ** 2 - 1 / 250)
    assert np.median(loop(line, "speed", 1)) == pytest.approx(np.sqrt(G / crest), rel=0.12)


def test_a_car_that_is_too_slow_for_its_bank_has_no_line():
    track = io.batch_of([roads3d.banked_circle(20, 2, 0.9)])
    assert RacingLineSolver(track, {"grip": 7, "top_speed": 3}).result.valid.list() == [0]


@pytest.mark.parametrize("grade", [0.0, 0.2, -0.2])
def test_an_open_road_is_driven_from_rest_and_flat_out_through_its_finish(grade, device):
    road = straight(lambda x: grade * x)
    push = 3 - G * np.sin(np.arctan(grade))
    expected = np.sqrt(2 * push * road.arclen[:401])
    np.testing.assert_allclose(profile_of(road, device, 7, 3, 5, 90), expected, rtol=1e-3)
    line = RacingLineSolver(
        io.batch_of([road], device), {"acceleration": 3, "top_speed": 90}
    ).result
    assert line.valid.list() == line.open.list() == [1]
    assert line.lap_time.numpy()[0] == pytest.approx(np.sqrt(2 * road.length / push), rel=1e-3)
    np.testing.assert_allclose(loop(line, "center", 0)[[0, -1]], road.center[[0, -1]], atol=0.1)


def test_a_crest_holds_the_speed_to_that_of_a_stone(device):
    road = straight(lambda x: 2 * np.exp(-(((x - 60) / 8) ** 2) / 2))
    flying = np.sqrt(G * 8**2 / 2)
    assert profile_of(road, device, 7, 50, 50, 40)[240] == pytest.approx(flying, rel=5e-3)
    line = RacingLineSolver(io.batch_of([road], device), {"grip": 30, "top_speed": 40}).result
    speed = np.interp(60, loop(line, "center", 0)[:, 0], loop(line, "speed", 0))
    assert line.valid.list() == [1] and speed == pytest.approx(flying, rel=0.02)


def test_the_ends_of_an_open_road_are_no_corners(device):
    t = np.linspace(0, 4, 100)
    arc = roads3d.ribbon(10 * np.c_[np.cos(t), np.sin(t), 0 * t], 1.0, closed=False)
    for window in 0, 3, 500:
        kappa = curvature(io.batch_of([arc], device), window).numpy()[:100]
        np.testing.assert_allclose(kappa, 0.1, rtol=1e-3)


@pytest.mark.parametrize("closed", [True, False])
def test_a_line_over_hills_and_banks_keeps_within_its_grip_and_uses_it(closed):
    """The road is cut from a surface with a closed form, so its normals are known exactly."""

    def height(x, y):
        return 0.18 * np.hypot(x, 1.4 * y) + 0.8 * np.sin(x / 6)

    t = np.arange(600 if closed else 450) * (2 * np.pi / 600)
    radius = 1 + 0.15 * np.cos(3 * t)
    level = roads3d.ribbon(
        np.c_[40 * radius * np.cos(t), 28 * radius * np.sin(t), 0 * t], 0.7, 0, closed
    )
    left, right = (np.c_[p[:, :2], height(*p.T[:2])] for p in (level.left, level.right))
    road = io.Road(
        center=(left + right) / 2,
        left=left,
        right=right,
        half_width=level.half_width,
        closed=closed,
    )
    limits = CarLimits(margin=0.2, grip=8, acceleration=8, braking=8, top_speed=50)
    line = RacingLineSolver(io.batch_of([road]), limits).result
    points, speed = loop(line, "center", 0), loop(line, "speed", 0)
    points[:, 2] = height(*points.T[:2])
    edges = np.diff(points, axis=0)
    times = 2 * np.linalg.norm(edges, axis=1, keepdims=True) / (speed[1:] + speed[:-1])[:, None]
    force = 2 * np.diff(edges / times, axis=0) / (times[1:] + times[:-1]) + [0, 0, G]
    x, y, _ = points[1:-1].T
    slopes = [(height(x + a, y + b) - height(x - a, y - b)) / 2e-3 for a, b in np.eye(2) * 1e-3]
    normal = np.c_[-slopes[0], -slopes[1], 1 + 0 * x] / np.hypot(1, np.hypot(*slopes))[:, None]
    load = (force * normal).sum(1)
    excess = np.linalg.norm(np.cross(force, normal), axis=1) / 8 - load / G
    assert line.valid.list() == [1] and load.min() < 0.2 * G and load.max() > 1.4 * G
    assert excess.max() < 0.015 and np.median(excess) > -0.03


@pytest.mark.parametrize("level", [0, 1])
def test_an_obstacle_at_a_crossing_counts_only_on_its_own_level(level):
    track = io.batch_of([roads3d.figure_eight()])
    box = [0, 0, level + 0.15, 0.3, 0.3, 0.15, np.pi / 4]
    line = RacingLineSolver(track, {"margin": 0.3}, on("cpu", [box], float)).result
    points = loop(line, "center", 0)
    gaps = [
        shapely.MultiPoint(points[abs(points[:, 2] - z) < 0.1, :2]).distance(shapely.Point(0, 0))
        for z in (level, 1 - level)
    ]
    assert line.valid.list() == [1] and gaps[0] > 0.59 and gaps[1] < 0.4


def test_an_open_line_goes_round_an_obstacle_and_is_written_unclosed(tmp_path):
    track = io.batch_of([road := roads3d.stage()])
    free = RacingLineSolver(track, {"margin": 0.3}).result
    spots = loop(free, "center", 0)[[40, -2]]
    boxes = on("cpu", np.c_[spots, np.full((2, 3), 0.1), [0, 0]], float)
    line = RacingLineSolver(track, {"margin": 0.3}, boxes).result
    path = shapely.LineString(loop(line, "center", 0)[:, :2])
    assert line.valid.list() == [1] and path.distance(shapely.MultiPoint(spots[:, :2])) > 0.399
    for border in road.left, road.right:
        assert path.distance(shapely.LineString(border[:, :2])) > 0.299
    io.save(track, tmp_path, "raceline")
    rows = np.loadtxt(next(tmp_path.glob("*.csv")), delimiter=";")
    assert np.isfinite(rows).all() and rows[0, 5] == 0 and (np.diff(rows[:, 0]) > 0).all()
    assert np.hypot(*(rows[-1, 1:3] - road.center[-1, :2])) < 1.1
