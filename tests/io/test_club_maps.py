"""Maps from SLAM and from paint programs."""

import numpy as np
import pytest
import shapely
from PIL import Image
from shapely import LineString, Point, box

from tests.io.club_maps import club_map, faults_of, painted, save_map
from tests.io.shapes import evenly, gap_between
from track_gen import io

RING, HALL = box(2, 2, 28, 10) - box(4, 4, 26, 8), box(1, 1, 29, 7)
MIDDLE = np.array(box(4, 4, 26, 8).buffer(1).exterior.coords)


def read(folder, free):
    return io.read(save_map(folder, painted(free) * 254))


def outline(area):
    return box(0, 0, 30, 20) - area.boundary.buffer(0.06)


def test_random_maps_give_drivable_laps(tmp_path, thorough):
    faults = {}
    for seed in range(600) if thorough else [*range(26), 47, 215, 275, 509]:
        truth = club_map(seed, tmp_path)
        if found := faults_of(io.read(truth.path), truth):
            faults[seed] = found
    assert not faults, str(faults)


SAME_LAP = {
    "a dead end": RING | box(14, 9, 16, 15) | box(9, 13, 21, 15),
    "a room with two doors": RING | box(10, 9, 11, 12) | box(16, 9, 17, 12) | box(8, 10.3, 19, 15),
    "nooks": shapely.union_all([RING, *(box(x, 3, x + 1, 5.5) for x in range(6, 24, 2))]),
    "a crack through the infield": RING | box(15, 3, 15.1, 9),
    "in outline": outline(RING),
    "in outline, with a logo": outline(RING) & outline(Point(15, 6).buffer(1)),
    "hollow walls": outline(RING) & outline(box(1.3, 1.3, 28.7, 10.7)),
}


@pytest.mark.parametrize("feature", SAME_LAP)
def test_what_is_not_the_road_leaves_the_lap_alone(tmp_path, feature):
    (road,) = read(tmp_path, SAME_LAP[feature])
    assert road.valid
    assert not len(road.obstacles)
    assert gap_between(road.center, MIDDLE) < 0.25
    assert road.outline().symmetric_difference(RING).area < 0.07 * RING.area


def test_a_short_cut_is_closed_and_a_branch_named(tmp_path):
    annex = (box(14, 9, 15, 12) | box(8, 11, 22, 18)) - box(11, 13.5, 19, 15.5)
    (road,) = read(tmp_path, RING | box(10, 3, 12.5, 9) | annex)
    assert road.valid
    assert gap_between(road.center, MIDDLE) < 0.25
    assert "closed 1 short cut(s), near (11." in road.notes[1]
    assert road.notes[2] == "left out 1 loop(s) off the lap, round (15.0, 14.5)"


def test_an_uneven_road_in_outline_is_not_taken_for_the_paper(tmp_path):
    hall = box(1, 1, 22, 15) - box(2.5, 2.5, 17, 9)
    (road,) = read(tmp_path, outline(hall))
    assert road.outline().symmetric_difference(hall).area < 0.05 * hall.area


def test_a_row_of_cones_is_a_divider(tmp_path):
    (road,) = read(tmp_path, HALL - shapely.MultiPoint([(x, 4) for x in range(4, 27)]).buffer(0.1))
    assert road.valid
    assert shapely.Polygon(road.left).contains(LineString([(4, 4), (26, 4)]))


def test_every_ring_is_a_track(tmp_path):
    small, large = box(0, 0, 13, 9) - box(2, 2, 11, 7), box(15, 1, 30, 19) - box(17, 3, 28, 17)
    within = box(17.2, 3.2, 27.8, 16.8) - box(19, 5, 26, 15)
    roads = read(tmp_path, small | large | within)
    assert [road.name for road in roads] == ["m", "m_2", "m_3"]
    for road, ring in zip(roads, (large, within, small), strict=True):
        assert road.valid
        assert road.outline().symmetric_difference(ring).area < 0.01 * ring.area


def test_a_road_too_narrow_for_the_car_says_where(tmp_path):
    path = save_map(tmp_path, painted(RING - box(14, 1, 14.2, 3.8)) * 254)
    tracks = io.load_tracks(path)
    (problem,) = tracks.courses[0].problems
    assert problem.message == "the widest way on is 0.2 m, and a car needs 0.31 m"
    assert problem.position == pytest.approx((14.1, 3.9), abs=0.1)
    assert tracks.reasons(tracks.fail_mask.numpy()[0])[0].name == "blocked"


@pytest.mark.parametrize(
    "free",
    [
        RING - box(14, 1, 14.2, 5),
        outline(RING - box(14, 1, 14.2, 5)),
        box(1, 1, 15, 15) - box(7, 7, 9, 9),
        box(0, 0, 30, 20),
        Point(0, 0),
    ],
    ids=["a wall across", "the same in outline", "a pillar", "white", "black"],
)
def test_a_map_with_no_lap_is_refused(tmp_path, free):
    with pytest.raises(io.FileError, match="no closed road"):
        read(tmp_path, free)


def test_a_few_specks_are_obstacles_and_a_swarm_is_noise(tmp_path):
    grey = painted(RING) * 254
    grey[60, 300] = 0
    (road,) = io.read(save_map(tmp_path, grey))
    np.testing.assert_allclose(road.obstacles[:, :2], [[15.025, 3.025]], atol=0.01)
    assert shapely.LinearRing(road.center).distance(Point(15.025, 3.025)) > 0.3
    grey[np.random.default_rng(0).random(grey.shape) < 0.005] = 0
    (road,) = io.read(save_map(tmp_path, grey))
    assert road.valid
    assert "for noise" in road.notes[-1]
    assert gap_between(road.center, MIDDLE) < 0.4


def test_a_grey_road_is_free_where_nothing_is_white(tmp_path):
    (road,) = io.read(save_map(tmp_path, painted(RING) * 200))
    assert gap_between(road.center, MIDDLE) < 0.25


def test_a_folder_whose_map_was_given_an_obstacle_is_read_from_the_map(tmp_path):
    loop = evenly(MIDDLE[::-1], 200)
    np.savetxt(tmp_path / "t.csv", np.c_[loop, np.ones((200, 2))], delimiter=",")
    (folder,) = io.save(io.read(tmp_path / "t.csv"), tmp_path / "T", "f1tenth", resolution=0.05)
    assert io.read(folder)[0].format == "centerline"
    with Image.open(folder / "T_map.png") as image:
        grey = np.array(image)
    grey[36:44, 300:308] = 0
    Image.fromarray(grey).save(folder / "T_map.png")
    (road,) = io.read(folder)
    assert (road.format, road.valid, len(road.obstacles)) == ("f1tenth", True, 1)
    assert np.hypot(*(road.center[0, :2] - loop[0])) < 0.2


def test_a_picture_of_noise_has_no_road(tmp_path):
    with pytest.raises(io.FileError, match="no closed road"):
        io.read(save_map(tmp_path, (np.random.default_rng(0).random((300, 300)) > 0.5) * 254))
    dots = np.full((700, 700), 254)
    dots[::3, ::3] = 0
    with pytest.raises(io.FileError, match="over 50,000 separate dark patches"):
        io.read(save_map(tmp_path, dots))


@pytest.mark.parametrize("seed", [201, 205])
def test_a_noisy_map_makes_a_valid_centerline_file(tmp_path, seed):
    truth = club_map(seed, tmp_path)
    (again,) = io.read(io.save(io.read(truth.path)[0], tmp_path / "t.csv", "centerline"))
    assert again.valid
    assert not shapely.contains_xy(again.outline().buffer(-0.1), *truth.dark.T).any()
