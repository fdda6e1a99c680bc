"""OpenDRIVE files, as pyxodr reads them."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from pyxodr.road_objects.network import RoadNetwork
from scipy.spatial import KDTree

from tests import roads3d
from track_gen import io


def profile(road, path, s):
    """A cubic in pieces, as the standard defines it."""
    pieces = np.array([[float(e.get(k)) for k in "sabcd"] for e in road.findall(path)])
    start, *terms = pieces[np.searchsorted(pieces[:, 0], s, "right") - 1].T
    return sum(term * (s - start) ** power for power, term in enumerate(terms))


def borders_in(path, resolution):
    """The left and the right one. pyxodr lays lanes out level, so they are rolled here."""
    sides = [], []
    for road in RoadNetwork(str(path), resolution=resolution).get_roads():
        (section,) = road.lane_sections
        (lane,) = section.lanes
        line = road.reference_line
        s = np.r_[0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum()]
        roll = profile(road.road_xml, "lateralProfile/superelevation", s)
        for side, level, sign in zip(
            sides, (road.lane_offset_line, lane.boundary_line), (1, -1), strict=True
        ):
            across = level - line
            rise = sign * np.linalg.norm(across, axis=1) * np.sin(roll)
            side.append(np.c_[line + across * np.cos(roll)[:, None], road.z_coordinates + rise])
    return [np.vstack(side) for side in sides]


def gap_to(points, line):
    """The greatest distance in space from the points to a polyline."""
    near = np.clip(KDTree(line).query(points, 12)[1], 1, len(line) - 1)
    near = np.hstack([near, np.minimum(near + 1, len(line) - 1)])
    offset, step = points[:, None] - line[near - 1], line[near] - line[near - 1]
    share = np.clip((offset * step).sum(2) / np.maximum((step * step).sum(2), 1e-30), 0, 1)
    return np.linalg.norm(offset - step * share[..., None], axis=2).min(1).max()


def border_error(road, path, resolution=0.05):
    errors = []
    for ours, theirs in zip((road.left, road.right), borders_in(path, resolution), strict=True):
        ours = (np.vstack([ours, ours[:1]]) if road.closed else ours) + road.shift
        errors += [gap_to(theirs, ours), gap_to(ours, theirs)]
    return max(errors)


def surveyed():
    road, rng = roads3d.banked_circle(40, 6, 0.2, n=250), np.random.default_rng(0)
    left, right = (side + rng.normal(0, 0.03, side.shape) for side in (road.left, road.right))
    return replace(road, left=left, right=right, center=(left + right) / 2, offset=(5e5, 5e6))


ROADS = {
    "coarse bank": roads3d.banked_circle(30, 7, 0.35, n=24),
    "bridge": roads3d.figure_eight(headroom=3, bank=0.3),
    "stage": roads3d.stage(bank=0.2),
    "switchback": roads3d.switchback(),
    "skidpad": roads3d.skidpad(),
    "straight": roads3d.ribbon([(0, 0, 0), (40, 0, 0), (75, 0, 0)], 1.5, closed=False),
    "survey": surveyed(),
}


@pytest.mark.parametrize("name", [*ROADS, "generated"])
def test_another_reader_finds_our_borders(tmp_path, hilly, name):
    road = ROADS.get(name, hilly)
    assert border_error(road, io.save(road, tmp_path / "t.xodr", "opendrive")[0]) < 0.05


def test_a_lap_is_linked_and_its_reference_line_has_no_kink(tmp_path):
    (path,) = io.save(ROADS["bridge"], tmp_path / "t.xodr", "opendrive")
    roads = RoadNetwork(str(path)).get_roads()
    lanes = [roads[0].lane_sections[0].lanes[0]]
    for _ in roads:
        (onward,) = lanes[-1].traffic_flow_successors
        ends = lanes[-1].traffic_flow_line[-1], onward.traffic_flow_line[0]
        np.testing.assert_allclose(*ends, atol=0.02)
        lanes.append(onward)
    assert lanes[-1] is lanes[0] and len(set(map(id, lanes))) == len(roads) > 1

    arcs = list(ElementTree.parse(path).iter("geometry"))
    x, y, heading, length = np.array(
        [[a.get(k) for a in arcs] for k in ("x", "y", "hdg", "length")], float
    )
    turn = length * [float(a[0].get("curvature", 1e-9)) for a in arcs]
    start, way = x + 1j * y, np.exp(1j * heading)
    np.testing.assert_allclose(way * np.exp(1j * turn), np.roll(way, -1), atol=1e-6)
    end = start + way * length * np.expm1(1j * turn) / (1j * turn)
    np.testing.assert_allclose(end, np.roll(start, -1), atol=1e-6)


def test_an_open_road_leads_nowhere_and_its_name_stays_text(tmp_path):
    name = '<a b="&">\'é ]]>'
    (path,) = io.save(replace(ROADS["stage"], name=name + "\x01"), tmp_path / "t.xodr", "opendrive")
    root = ElementTree.parse(path).getroot()
    (road,) = root.findall("road")
    assert root.find("header").get("name") == road.get("name") == name
    assert not root.findall(".//link/*")
    plan = np.linalg.norm(np.diff(ROADS["stage"].center[:, :2], axis=0), axis=1).sum()
    assert float(road.get("length")) == pytest.approx(plan, rel=3e-4)
    with pytest.raises(io.FileError, match="is OpenDRIVE"):
        io.read(path)


def test_obstacles_are_objects(tmp_path):
    road = replace(ROADS["straight"], obstacles=np.array([[30, -0.5, 0.4, 1, 0.2, 0.4, 0.3]]))
    (box,) = ElementTree.parse(io.save(road, tmp_path / "t.xodr", "opendrive")[0]).iter("object")
    found = [float(box.get(k)) for k in ("s", "t", "zOffset", "length", "width", "height", "hdg")]
    assert found == pytest.approx([30, -0.5, 0, 2, 0.4, 0.8, 0.3], abs=1e-6)


@pytest.mark.parametrize("name", ["bridge", "stage"])
def test_the_elevation_has_no_step_and_is_as_steep_as_the_road(tmp_path, name):
    (path,) = io.save(ROADS[name], tmp_path / "t.xodr", "opendrive")
    grades = []
    for road in ElementTree.parse(path).iter("road"):
        s = np.arange(0, float(road.get("length")), 0.002)
        grades += [abs(np.diff(profile(road, "elevationProfile/elevation", s))).max() / 0.002]
    assert max(grades) == pytest.approx(abs(ROADS[name].grade).max(), rel=0.03)
