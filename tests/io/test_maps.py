from dataclasses import replace

import numpy as np
import pytest
import shapely
import yaml
from PIL import Image, ImageDraw
from scipy import ndimage

from tests.io import shapes
from tests.io.shapes import bean, beside, gap_between, read_one, table, with_widths
from track_gen import io


def gym_map(folder):
    """Whether each pixel is free, and the gym's rule for the pixel of a point."""
    about = yaml.safe_load((folder / f"{folder.name}_map.yaml").read_text())
    assert " ".join(about) == "image resolution origin negate occupied_thresh free_thresh"
    image = Image.open(folder / about["image"])
    assert image.mode == "L"

    def pixels(points):
        cells = np.floor((points[:, :2] - about["origin"][:2]) / about["resolution"]).astype(int)
        return image.height - 1 - cells[:, 1], cells[:, 0]

    return np.array(image) > 128, pixels, about["resolution"]


def assert_sealed(free, inside):
    """Even diagonally, the road reaches neither the edge nor the infield, and has no short cut."""
    regions, _ = ndimage.label(free, np.ones((3, 3)))
    (label,) = set(regions[inside])
    assert label
    road = regions == label
    assert not road[[0, -1]].any()
    assert not road[:, [0, -1]].any()
    assert ndimage.label(~road)[1] == 2


def test_an_off_origin_map_by_the_gyms_pixel_rule(tmp_path):
    loop = bean(size=12.0, centre=(70, -31))
    road = read_one(tmp_path, table(with_widths(loop, 1.1, 1.1)))
    (folder,) = io.save(road, tmp_path / "Hall", "f1tenth")
    free, pixels, _ = gym_map(folder)
    assert free.shape[1] > 1.5 * free.shape[0]
    centerline = np.loadtxt(folder / "Hall_centerline.csv", delimiter=",")
    np.testing.assert_allclose(centerline, with_widths(loop, 1.1, 1.1), atol=1e-4)
    assert_sealed(free, pixels(centerline))
    for side in 1, -1:
        assert free[pixels(beside(loop, side * 1.05))].all()
        assert not free[pixels(beside(loop, side * 1.15))].any()


def test_a_wall_thinner_than_a_pixel_still_parts_two_stretches(tmp_path):
    hall = shapely.MultiPoint([(0, 0), (14, 9)]).convex_hull.buffer(1.102, 64).exterior
    loop = shapes.evenly(np.array(hall.coords)[:-1], 400)
    road = read_one(tmp_path, table(with_widths(loop, 1.1, 1.1), decimals=7))
    free, pixels, _ = gym_map(io.save(road, tmp_path / "Thin", "f1tenth")[0])
    assert_sealed(free, pixels(loop))
    assert not free[pixels(np.linspace((1, 9 / 14), (13, 13 * 9 / 14), 500))].any()


def test_the_raceline_of_a_circle(tmp_path):
    angle = np.arange(200) * np.pi / 100
    road = read_one(
        tmp_path, table(with_widths(5 * np.c_[np.cos(angle), np.sin(angle)], 1, 1), decimals=7)
    )
    io.save(road, tmp_path / "O", "f1tenth", grip=5.0, margin=0.2)
    s, x, y, psi, kappa, speed, gain = np.loadtxt(tmp_path / "O/O_raceline.csv", delimiter=";").T
    assert (s[-1], x[-1], y[-1]) == (pytest.approx(2 * 4.2 * np.pi, rel=2e-3), x[0], y[0])
    assert 0 <= psi.min() < psi.max() <= 2 * np.pi
    np.testing.assert_allclose(np.exp(1j * psi[:-1]), 1j * (x + 1j * y)[:-1] / 4.2, atol=3e-3)
    np.testing.assert_allclose([kappa, speed], np.tile([[1 / 4.2], [21**0.5]], len(s)), rtol=1e-2)
    assert np.abs(gain).max() < 0.05


def test_maps_come_back_within_a_pixel(tmp_path, roads):
    for road, folder in zip(roads, io.save(roads, tmp_path, "f1tenth"), strict=True):
        free, pixels, resolution = gym_map(folder)
        assert_sealed(free, pixels(road.center))
        (again,) = io.read(folder / f"{folder.name}_map.yaml")
        assert (again.format, again.valid, again.winding) == ("f1tenth", True, road.winding)
        assert gap_between(again.left, road.left) < resolution
        assert gap_between(again.right, road.right) < resolution


@pytest.mark.parametrize(("mode", "negate", "yaw"), [("L", 0, 0), ("RGB", 1, 0), ("L", 0, 0.5)])
def test_a_map_with_thin_walls_from_its_png_and_yaml_alone(tmp_path, mode, negate, yaw):
    loop = bean(400, 12.0, (20, 14))
    paper, ink = ("white", "black")[:: -1 if negate else 1]
    image = Image.new(mode, (800, 560), paper)
    pen = ImageDraw.Draw(image)
    pen.rectangle((2, 2, 797, 557), outline=ink, width=2)
    for side in 1.15, -1.15:
        wall = beside(loop, side) * [20, -20] + [0, 560]
        pen.line([tuple(point) for point in wall[[*range(400), 0]]], ink, 3, "curve")
    image.save(tmp_path / "m.png")
    text = f"image: m.png\nresolution: 0.05\norigin: [-7, 3, {yaw}]\nnegate: {negate}"
    road = read_one(tmp_path, text, "m.yaml")
    turned = loop @ [[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]] + [-7, 3]
    assert road.valid
    assert gap_between(road.center, turned) < 0.08
    assert road.width == pytest.approx(2.15, abs=0.05)
    np.testing.assert_array_equal(io.read(tmp_path / "m.png")[0].center, road.center)

    pen.rectangle((380, 0, 420, 280), paper)  # a door in both walls leaves the lap as it is
    image.save(tmp_path / "m.png")
    (road,) = io.read(tmp_path / "m.yaml")
    assert road.valid
    assert gap_between(road.center, turned) < 0.2

    pen.line((400, 300, 400, 560), ink, 3)
    image.save(tmp_path / "m.png")
    with pytest.raises(io.FileError, match="no closed road"):
        io.read(tmp_path / "m.yaml")


def test_a_map_of_a_figure_of_eight_is_whole_and_has_its_crossing(tmp_path):
    eight = read_one(tmp_path, table(with_widths(np.add(shapes.eight(), [30, -20]))))
    flat = {name: getattr(eight, name) * [1, 1, 0] for name in ("center", "left", "right")}
    eight = replace(eight, **flat, _drawn=None)
    (folder,) = io.save(eight, tmp_path / "eight", "f1tenth", keep_invalid=True)
    (again,) = io.read(folder / "eight_map.yaml")
    (problem,) = again.problems
    assert problem.kind == "crossing" and problem.position == pytest.approx((30, -20), abs=0.3)
    assert gap_between(again.center, eight.center) < eight.width / 2


def test_the_centerline_of_a_map_follows_a_spike_of_wall(tmp_path):
    middle = shapely.Polygon([(0, 0), (30, 0), (30, 14), (22, 14)]).buffer(0.9)
    loop = shapes.evenly(np.array(middle.exterior.coords)[:-1], 400)
    drawn = read_one(tmp_path, table(with_widths(loop, 1.1, 1.1)))
    (folder,) = io.save(drawn, tmp_path / "m", "f1tenth")
    (road,) = io.read(folder / "m_map.yaml")
    (again,) = io.read(io.save(road, tmp_path / "again.csv", "centerline"))
    assert gap_between(again.left, road.left) < 0.01 * road.width
    assert gap_between(again.right, road.right) < 0.01 * road.width


@pytest.mark.parametrize(("resolution", "message"), [(2.0, "at most 0.8"), (1e-4, "the limit")])
def test_a_useless_resolution_is_refused(tmp_path, roads, resolution, message):
    with pytest.raises(io.FileError, match=message):
        io.save(roads[0], tmp_path / "new/map", "f1tenth", resolution=resolution)
    assert not list(tmp_path.iterdir())
