from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
import yaml

from tests.io import shapes
from tests.io.shapes import beside, evenly, from_start, gap_between, read_one
from track_gen import io

MIDDLE = shapes.bean(2000, 40.0)
BLUE, YELLOW = evenly(beside(MIDDLE, 1.6), 57), evenly(beside(MIDDLE, -1.6), 71)


def rows(**groups):
    return [f"{tag},{x:.4f},{y:.4f},0,0,0,0" for tag, cones in groups.items() for x, y in cones]


def cones_in(path, format):
    """Blue, yellow and orange, read without the library."""
    if format == "fssim":
        data = yaml.safe_load(path.read_text())
        return [np.array(data[f"cones_{key}"]) for key in ("left", "right", "orange_big")]
    if format == "pacsim":
        track = yaml.safe_load(path.read_text())["track"]
        every = track["left"] + track["right"] + track["unknown"]
        classes = "blue", "yellow", "big-orange"
        return [np.array([c["position"][:2] for c in every if c["class"] == k]) for k in classes]
    cells = [line.split(",") for line in path.read_text().splitlines()]
    assert {len(row) for row in cells} == {7}
    assert (cells[0][0] == "tag") == (cells[-1][0] == "car_start") == (format == "eufs")
    tags = "blue", "yellow", "big_orange"
    return [np.array([row[1:3] for row in cells if row[0] == tag], float) for tag in tags]


@pytest.mark.parametrize("winding", [1, -1])
def test_cones_in_any_order_give_one_road_with_blue_on_the_left(tmp_path, winding):
    blue, yellow = (BLUE, YELLOW)[::winding]
    lines = rows(blue=blue, yellow=yellow, big_orange=MIDDLE[500] + [[0, 2.5], [0, -2.5]])
    ordered = read_one(tmp_path, "\n".join(lines))
    shuffled = read_one(tmp_path, "\n".join(np.random.default_rng(1).permutation(lines)))
    assert (shuffled.format, shuffled.valid, shuffled.winding) == ("fsds", True, winding)
    assert max(gap_between(shuffled.left, blue), gap_between(shuffled.right, yellow)) < 1e-3
    assert gap_between(shuffled.center, MIDDLE) < 0.25
    assert np.hypot(*(shuffled.center[0, :2] - MIDDLE[500])) < 0.3
    np.testing.assert_allclose(shuffled.center, ordered.center, atol=1e-9)


def test_orange_cones_stand_in_where_a_side_has_a_gap(tmp_path):
    blue, yellow = np.roll(BLUE, -8, 0), np.roll(YELLOW, -10, 0)
    lines = rows(blue=blue[2:], yellow=yellow[2:], big_orange=np.r_[blue[:2], yellow[:2]])
    road = read_one(tmp_path, "\n".join(lines))
    assert [len(side) for side in road.cones] == [57, 71]


def test_a_stretch_without_cones_is_an_open_road(tmp_path):
    text = "\n".join(rows(blue=BLUE[8:], yellow=YELLOW[10:]))
    road, lap = (read_one(tmp_path, text, close=close) for close in (False, True))
    assert road.valid and not road.closed and "open road" in road.notes[0]
    assert lap.valid and lap.closed and "closed a gap" in lap.notes[0]
    np.testing.assert_allclose(road.cones[0][:, :2], BLUE[8:], atol=1e-3)


def test_ordered_cones_can_describe_a_crossing(tmp_path):
    sides = [evenly(beside(shapes.eight(2000), d), 90).tolist() for d in (1.6, -1.6)]
    road = read_one(tmp_path, yaml.safe_dump({"cones_left": sides[0], "cones_right": sides[1]}))
    (problem,) = road.problems
    assert (problem.kind, problem.position) == ("crossing", pytest.approx((0, 0), abs=0.3))


def test_mistakes(tmp_path):
    lines = rows(blue=BLUE, yellow=YELLOW)
    with pytest.raises(io.FileError, match=r"line 4: .*got 'green'"):
        read_one(tmp_path, "\n".join([*lines[:3], "green,1,2,0,0,0,0", *lines[3:]]))
    with pytest.raises(io.FileError, match=r"at least 3 right \(yellow\) cones; got 0"):
        read_one(tmp_path, "\n".join(lines[:57]))
    with pytest.raises(io.FileError, match=r"line 3: cones_left\[1\]\[1\] must be a number"):
        read_one(tmp_path, "cones_left:\n- [1, 2]\n- [1, x]\ncones_right: []", "t.yaml")


@pytest.mark.parametrize("format", ["fsds", "eufs", "fssim", "pacsim"])
def test_written_cones_keep_the_rules_and_the_road(tmp_path, roads, format):
    assert {road.winding for road in roads} == {1, -1}
    for road, path in zip(roads, io.save(roads, tmp_path, format), strict=True):
        blue, yellow, orange = cones_in(path, format)
        assert blue[0, 1] > 0 > yellow[0, 1]
        assert blue[1, 0] > blue[0, 0]
        for side, pair in (blue, orange[::2]), (yellow, orange[1::2]):
            assert shapely.LinearRing(side).distance(shapely.points(pair)).max() < 0.2 * road.width
        assert np.hypot(*orange.T).max() < 1.6 * road.width
        for side in blue, yellow:
            assert np.hypot(*(np.roll(side, 1, 0) - side).T).max() <= 5
        apart = shapely.LinearRing(blue).distance(shapely.LinearRing(yellow))
        assert apart >= road.min_width * (1 - 1e-4)

        (again,) = io.read(path)
        assert (again.format, again.valid, again.winding) == (format, True, road.winding)
        assert np.hypot(*again.center[0, :2]) < 0.1 * road.width
        for side in "left", "right":
            ours = from_start(road, getattr(road, side))
            assert gap_between(getattr(again, side), ours) < 0.1 * road.width


def test_written_cones_are_read_in_any_order(tmp_path, roads):
    for road, path in zip(roads, io.save(roads, tmp_path, "fsds"), strict=True):
        lines = np.random.default_rng(0).permutation(path.read_text().splitlines())
        again = read_one(tmp_path, "\n".join(lines))
        assert again.valid
        assert gap_between(again.left, from_start(road, road.left)) < 0.1 * road.width


def test_cones_are_closer_in_corners_and_a_3_m_road_stays_legal(tmp_path):
    loop = shapes.rounded_box(60, 40, 3.2, 0.1)
    road = read_one(tmp_path, shapes.table(shapes.with_widths(loop, 1.501, 1.501)))
    (path,) = io.save(road, tmp_path / "cones.csv", "eufs")
    yellow = cones_in(path, "eufs")[1]
    gaps = np.hypot(*(np.roll(yellow, 1, 0) - yellow).T)
    assert gaps.min() < 2 < 4.5 < gaps.max()
    assert io.breaches(io.read(path)[0], "formula-student") == []


def test_converting_cones_keeps_them(tmp_path):
    road = read_one(tmp_path, "\n".join(rows(blue=BLUE, yellow=YELLOW)))
    blue = cones_in(io.save(road, tmp_path / "t.yaml", "fssim")[0], "fssim")[0]
    assert len(blue) == 57
    assert shapely.LinearRing(blue).length == pytest.approx(shapely.LinearRing(BLUE).length)


@pytest.mark.parametrize("header", [["tag,x,y,direction,x_variance,y_variance,xy_covariance"], []])
def test_cones_without_tags_are_not_taken_for_a_line(tmp_path, header):
    with pytest.raises(io.FileError, match=r"line \d: (the tag .* empty|.* empty, .* tag)"):
        read_one(tmp_path, "\n".join(header + rows(**{"": np.r_[BLUE, YELLOW]})))


def test_cones_without_a_tag_column_are_not_taken_for_a_line(tmp_path):
    text = shapes.table(np.pad(BLUE, ((0, 0), (0, 2))), "x,y,direction,x_variance")
    with pytest.raises(io.FileError, match="no tag column"):
        read_one(tmp_path, text)


def test_cones_that_are_left_out_are_counted(tmp_path):
    road = read_one(tmp_path, "\n".join(rows(blue=BLUE, yellow=YELLOW, orange=[(0, 0), (0, 3)])))
    assert road.notes == ("left out 2 cone(s) that mark neither a border nor the start",)


def test_the_lap_goes_round_a_thin_slanted_infield(tmp_path):
    for slant in 1.0, 2.0, 3.0:
        infield = shapely.LineString([(8, 8 - slant), (52, 8 + slant)]).buffer(0.3)
        blue = evenly(np.array(infield.exterior.coords), 60)
        yellow = evenly(np.array(shapely.box(2, 2, 58, 18).exterior.coords), 48)
        road = read_one(tmp_path, "\n".join(rows(blue=blue, yellow=yellow)))
        assert road.valid
        assert shapely.Polygon(yellow, [blue]).contains(shapely.LinearRing(road.center))


def test_fssims_model_has_the_cones_and_the_timing_line_of_its_yaml(tmp_path, roads):
    (path,) = io.save(roads[0], tmp_path / "a<&>.yaml", "fssim")
    about, sdf = yaml.safe_load(path.read_text()), ElementTree.parse(path.with_suffix(".sdf"))
    (model,) = sdf.getroot()
    assert (sdf.getroot().get("version"), model.get("name")) == ("1.4", "a<&>")
    found = {}
    for include in model:
        key = include.findtext("name"), include.findtext("uri")
        found.setdefault(key, []).append([float(v) for v in include.findtext("pose").split()])
    assert found == {
        (name, f"model://fssim_gazebo/models/{shape}"): [[*p, 0, 0, 0, 0] for p in places]
        for name, shape, places in [
            ("cone_left", "cone_blue", about["cones_left"]),
            ("cone_right", "cone_yellow", about["cones_right"]),
            ("cone_orange_big", "cone_orange_big", about["cones_orange_big"]),
            ("tk_device_0", "time_keeping", about["tk_device"][:1]),
            ("tk_device_1", "time_keeping", about["tk_device"][1:]),
        ]
    }


@pytest.mark.parametrize("format", ["fsds", "eufs", "fssim", "pacsim"])
@pytest.mark.parametrize("start", [0, 9 - 4j])
def test_surveyed_cones_stay_where_they_are_round_the_car(tmp_path, format, start):
    ahead = (MIDDLE[1] - MIDDLE[0]) @ [1, 1j]
    car = MIDDLE[0] @ [1, 1j] + 0.4j * ahead / abs(ahead)
    orange = np.r_[BLUE[1:3], YELLOW[1:2]]  # these fill gaps; the next gap stays open
    groups = np.r_[BLUE[:1], BLUE[3:20], BLUE[21:]], np.delete(YELLOW, 1, 0), orange
    seen = [(cones @ [1, 1j] - car) * abs(ahead) / ahead * np.exp(0.1j) for cones in groups]
    yaw = np.angle(start)
    blue, yellow, orange = (
        np.c_[z.real, z.imag] for z in (start + z * np.exp(1j * yaw) for z in seen)
    )
    lines = rows(blue=blue, yellow=yellow, big_orange=orange)
    road = read_one(
        tmp_path, "\n".join([*lines, f"car_start,{start.real},{start.imag},{yaw},0,0,0"])
    )
    found = cones_in(io.save(road, tmp_path / "out", format)[0], format)
    for theirs, ours in zip(found, seen, strict=True):
        np.testing.assert_allclose(np.sort(theirs @ [1, 1j]), np.sort(ours), atol=2e-4)
    notes = " ".join(io.FORMATS[format].notes_for(road))
    assert ("moved" in notes, "timing" in notes) == (start != 0, format in ("fssim", "pacsim"))


def test_cones_that_are_added_or_replaced_are_noted(tmp_path):
    road = read_one(tmp_path, "\n".join(rows(blue=BLUE, yellow=YELLOW)))
    assert "added four big orange cones" in io.FORMATS["eufs"].notes_for(road)[-1]
    batch = io.batch_of([road])
    batch.center.assign(batch.center.numpy() + 0.01)
    assert "new cones replace" in io.FORMATS["eufs"].notes_for(io.courses_of(batch)[0])[0]
