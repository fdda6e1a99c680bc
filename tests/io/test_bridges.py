"""Roads that cross themselves, and the measures of roads in three dimensions."""

import json

import numpy as np
import pytest
import shapely

from tests import roads3d
from tests.io import shapes
from tests.io.shapes import read_one, table, trackgen, with_widths, written
from track_gen import io

WITH_HEIGHTS = "x,y,z,right,left"


def headrooms(road):
    """At random spots of the plan that two distant triangles cover: how far apart they are."""
    quads = np.stack([road.left, road.right, *np.roll([road.right, road.left], -1, 1)], 1)
    quads = quads if road.closed else quads[:-1]
    triangles = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    shares = np.random.default_rng(0).dirichlet([0.3] * 3, (len(triangles), 20))
    spots = (shares @ triangles).reshape(-1, 3)
    tree = shapely.STRtree(shapely.polygons(triangles[..., :2]))
    spot, over = tree.query(shapely.points(spots[:, :2]), "within")
    apart = np.abs(spot // 20 % len(quads) - over % len(quads))
    spot, over = (k[np.minimum(apart, len(quads) - apart) > 3] for k in (spot, over))
    a, b, c = triangles[over].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    return np.abs(((spots[spot] - a) * normals).sum(1) / normals[:, 2])


@pytest.mark.parametrize("start", [0, 100, 301])
def test_a_bridge_is_measured_wherever_the_lap_starts(start):
    center = np.roll(roads3d.figure_eight(headroom=2.0).center, -start, 0)
    road = roads3d.ribbon(center, 1.1, bank=0.2)
    (bridge,) = road.bridges
    assert road.crossings == 1
    assert bridge.position == pytest.approx((0, 0), abs=0.01)
    assert bridge.angle == pytest.approx(np.pi / 2, abs=0.01)
    assert bridge.headroom == pytest.approx(headrooms(road).min(), abs=0.03)
    assert road.center[[bridge.lower, bridge.upper], 2] == pytest.approx([0, 2], abs=0.01)
    assert road.min_width == pytest.approx(2.2, abs=0.02)
    assert road.outline().area == pytest.approx(2.2 * (road.length - 2.2), rel=0.01)


def test_a_helix_has_a_bridge_though_its_centerline_never_crosses():
    t = np.linspace(0, 2.5 * np.pi, 300)
    center = np.c_[(10 + t / 10) * np.cos(t), (10 + t / 10) * np.sin(t), t / 2]
    road = roads3d.ribbon(center, 1.0, closed=False)
    assert road.crossings == 1
    assert road.bridges[0].headroom == pytest.approx(np.pi, abs=0.02)
    assert road.grade == pytest.approx(0.5 / (10 + t / 10), rel=0.01)


def test_twist_is_the_change_of_bank_per_metre():
    x = np.linspace(0, 50, 101)
    road = roads3d.ribbon(np.c_[x, 0 * x, 0 * x], 2.0, bank=0.004 * x, closed=False)
    assert road.twist == pytest.approx(0.004)
    assert (road.min_width, road.outline().area) == pytest.approx((4, 200))


@pytest.mark.parametrize(("size", "half", "start"), [(300, 5, 0), (60, 2, 68), (9, 0.6, 170)])
def test_a_flat_eight_gets_a_bridge_to_its_scale(tmp_path, size, half, start):
    loop = np.roll(shapes.eight(size=size), -start, 0)
    road = read_one(tmp_path, table(with_widths(loop, half, half)))
    assert road.valid and "added 1 bridge" in road.notes[0]
    assert headrooms(road).min() == pytest.approx(1.2 * half, rel=1e-3)
    assert np.abs(road.grade).max() < 0.0501 and road.center[:, 2].min() == 0
    assert shapes.gap_between(road.center, loop) < 1e-3
    assert io.batch_of([road]).crossings.numpy().tolist() == [1]
    (again,) = io.read(io.save(road, tmp_path / "again.csv", "centerline"))
    assert again.valid and not again.notes
    np.testing.assert_allclose(again.left, road.left, atol=2e-3)


def test_every_random_knot_is_bridged_soundly_or_left_flat(tmp_path):
    random, built = np.random.default_rng(1), []
    t = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    for k in range(16):
        loop = np.exp(1j * np.outer(t, [1, -2, 3])) @ (random.normal(size=(3, 2)) @ [90, 90j])
        loop = shapes.evenly(np.c_[loop.real, loop.imag], 600)[: 600 - 150 * (k % 2)]
        road = read_one(tmp_path, table(with_widths(loop)))
        if road.valid and road.crossings:
            built.append(len(road.bridges))
            assert headrooms(road).min() > 2.39 and np.abs(road.grade).max() <= 0.2
        else:
            assert not road.center[:, 2].any()
    assert len(built) > 5 and max(built) > 2


def test_a_tangle_says_why_it_has_no_bridge(tmp_path):
    road = read_one(tmp_path, table(with_widths(shapes.tangle())))
    assert not road.valid and "at 10 degrees, under 15" in road.notes[0]
    road = read_one(tmp_path, table(with_widths(shapes.eight(size=5), 1.1, 1.1)))
    assert not road.valid and "steeper than 20%" in road.notes[-1]


@pytest.mark.parametrize("headroom", [0.3, 1.0])
def test_a_file_with_heights_keeps_them_and_is_judged_on_them(tmp_path, headroom):
    center = roads3d.figure_eight(headroom=headroom).center + np.array([0, 0, 250])
    road = read_one(tmp_path, table(with_widths(center, 1.1, 1.1), WITH_HEIGHTS))
    np.testing.assert_allclose(road.center, center, atol=1e-4)
    wanted = ["the road passes over itself with 0.3 m of headroom, and needs 0.55 m"]
    assert [problem.message for problem in road.problems] == wanted * (headroom < 1)


def test_a_bridge_does_not_excuse_a_crossing_on_the_level(tmp_path):
    t = np.linspace(0, 2 * np.pi, 900, endpoint=False)
    center = np.c_[90 * np.cos(t), 20 * np.sin(3 * t), np.maximum(3 - 9 * (t - np.pi / 3) ** 2, 0)]
    road = read_one(tmp_path, table(with_widths(center, 1, 1), WITH_HEIGHTS))
    assert [bridge.position for bridge in road.bridges] == [pytest.approx((45, 0), abs=0.01)]
    assert [problem.position for problem in road.problems] == [pytest.approx((-45, 0), abs=0.01)]


def test_check_shows_the_third_dimension(tmp_path, capsys):
    rows = np.c_[with_widths(shapes.eight()), np.full(200, 0.1)]
    path = written(tmp_path, table(rows, "x,y,right,left,banking_rad"))
    status, out, _ = trackgen(capsys, "check", path)
    assert status == 0 and "up to 5.73 degrees" in out and "bridge     at (0.0, 0.0)" in out
    record = json.loads(trackgen(capsys, "check", path, "--json")[1])
    assert record["closed"] and record["max_bank"] == pytest.approx(0.1)
    assert record["bridges"][0]["headroom"] == pytest.approx(2.4, abs=0.01)
