"""The printed plan, read back as a crew with two tapes would."""

import itertools
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
import shapely
import svgelements
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.io.halls import FLOOR, OUTLINE, ROUND, SQUARE, svg
from track_gen import io, settings
from track_gen.cli import main
from track_gen.venue import Venue

HALL = Venue(OUTLINE, [SQUARE.exterior.coords, ROUND.exterior.coords])
NUMBER = r"(-?\d+\.\d\d)"
LINE = shapely.Polygon(OUTLINE).buffer(-3.1).buffer(2)


@pytest.fixture
def road(tmp_path):
    """Round both arms of the hall, 1.4 m wide."""
    rows = "".join(f"{x},{y},1.4\n" for x, y in LINE.exterior.coords)
    (tmp_path / "lap.csv").write_text(rows)
    return io.read(tmp_path / "lap.csv")[0]


def printed(path):
    """The words of each row of the tables and of each label, in the order of writing."""
    texts = ElementTree.parse(path.with_suffix(".svg")).iterfind(".//{*}text")
    return "|".join("".join(text.itertext()).strip() for text in texts)


def taped(words):
    """Each point's place from its two distances alone, with the places of its references."""
    references = {
        letter: np.array([float(x), float(y)])
        for letter, x, y in re.findall(rf"\|([A-N])\|[a-z -]+\|{NUMBER}\|{NUMBER}", words)
    }
    found = {}
    row = rf"\|([LRO]\d+\*?)\|([A-N]) {NUMBER}\|([A-N]) {NUMBER}\|(left|right)"
    for name, first, near, second, far, side in re.findall(row, words):
        a, b, near, far = references[first], references[second], float(near), float(far)
        base = np.linalg.norm(b - a)
        along, way = (near**2 - far**2 + base**2) / (2 * base), (b - a) / base
        aside = np.sqrt(near**2 - along**2) * (1 if side == "left" else -1)
        found[name] = a + along * way + aside * np.array([-way[1], way[0]]), a, b
    return found


def test_the_distances_give_the_borders_back(tmp_path, road):
    (path,) = io.save(road, tmp_path / "plan.pdf", "plan", venue=HALL)
    words = printed(path)
    found = taped(words)
    assert [name for name in found if "*" in name] == []
    assert re.search(r"the course is 0\.(39|40) m or more from its walls", words)
    for letter, border in ("L", road.left), ("R", road.right):
        ring = shapely.LinearRing(border[:, :2])
        points = [place for name, (place, _, _) in found.items() if name[0] == letter]
        assert shapely.distance(ring, shapely.points(points)).max() < 0.02
        assert shapely.hausdorff_distance(ring, shapely.LinearRing(points)) < 0.06 * road.width
        assert np.linalg.norm(points[0] - border[0, :2]) < 0.02
        assert (np.diff(shapely.line_locate_point(ring, shapely.points(points[1:]))) > 0).all()
        lengths = re.findall(rf"\|{letter}\d+\|{letter}\d+\|[a-z][^|]+\|{NUMBER}", words)
        assert sum(map(float, lengths)) == pytest.approx(ring.length, abs=0.05)
    for place, a, b in found.values():
        cosine = (a - place) @ (b - place) / np.linalg.norm(a - place) / np.linalg.norm(b - place)
        assert abs(cosine) < np.cos(np.radians(29))
        assert FLOOR.buffer(0.08).covers(shapely.LineString([a, place, b]))
        assert {tuple(a), tuple(b)} <= {*OUTLINE, *SQUARE.exterior.coords}


@pytest.mark.parametrize("paper", ["A4", "A3"])
def test_it_is_to_its_stated_scale_and_no_labels_overlap(tmp_path, road, paper):
    (path,) = io.save(road, tmp_path / "plan.pdf", "plan", venue=HALL, paper=paper)
    scale = int(re.search(rf"1:(\d+) on {paper}", printed(path))[1])
    assert scale == {"A4": 125, "A3": 75}[paper]
    box = re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", path.read_bytes()).groups()
    assert [round(float(side) / 72 * 25.4) for side in box] == {"A4": [297, 210], "A3": [420, 297]}[
        paper
    ]
    boxes, sizes = [], []
    for element in svgelements.SVG.parse(
        path.with_suffix(".svg"), ppi=25.4, reify=False
    ).elements():
        if isinstance(element, svgelements.Text) and element.text:
            size, text = element.font_size, element.text.strip()
            right = element.x + stringWidth(text, "Helvetica", size)
            corners = itertools.product((element.x, right), (0, -0.72 * size))
            placed = [tuple(element.transform.point_in_matrix_space(list(c))) for c in corners]
            boxes.append(shapely.MultiPoint(placed).envelope)
        elif isinstance(element, svgelements.Path) and len(element) == len(road.left) + 1:
            sizes.append(np.ptp(np.reshape(element.bbox(), (2, 2)), axis=0))
    np.testing.assert_allclose(sizes[1] * scale / 1000, np.ptp(road.left[:, :2], axis=0), atol=0.02)
    first, second = shapely.STRtree(boxes).query(boxes)
    assert len(boxes) > 300
    assert (first == second).all()


def test_gates_have_their_sides_heights_and_headings(tmp_path):
    arena = settings.preset("drone-arena").with_values(num_envs=2).build().result
    course = io.courses_of(arena)[0]
    words = printed(io.save(course, tmp_path / "gates.pdf", "plan")[0])
    found = taped(words)
    rows = re.findall(rf"\|(\d+)\|{NUMBER}\|{NUMBER}\|{NUMBER}\|{NUMBER}\|(\d+)°", words)
    assert len(rows) == len(course.position) == len(found) / 2
    assert "Gate 0, START" in words
    for (number, *figures, heading), centre in zip(rows, course.position, strict=True):
        np.testing.assert_allclose(np.array(figures, float), [*centre, 1.5], atol=0.006)
        left, right = found[f"L{number}"][0], found[f"R{number}"][0]
        np.testing.assert_allclose((left + right) / 2, centre[:2], atol=0.02)
        way, forward = np.exp(1j * np.radians(int(heading))), course.forward[int(number)]
        assert abs(way - complex(*forward[:2])) < 0.01
        assert abs(1.5j * way - complex(*(left - right))) < 0.05


def test_cones_far_from_the_origin_and_in_a_round_hall(tmp_path, road):
    far = replace(road, offset=(500_000.0, 5_400_000.0))
    words = printed(io.save(far, tmp_path / "far.pdf", "plan", edges="cones", point_spacing=2)[0])
    points = np.array([place for place, _, _ in taped(words).values()]) - far.offset
    assert shapely.distance(road.outline().boundary, shapely.points(points)).max() < 0.02
    assert f"Needs {len(points)} cones" in words
    assert 0 <= len(points) - road.outline().length / 2 <= 2

    dome = Venue(shapely.Point(13, 9).buffer(15).exterior.coords)
    words = printed(io.save(road, tmp_path / "dome.pdf", "plan", venue=dome)[0])
    points = [place for place, _, _ in taped(words).values()]
    assert "mark on the wall" in words
    assert shapely.distance(road.outline().boundary, shapely.points(points)).max() < 0.02


@pytest.mark.parametrize("name", ["<script>&amp;]]></text>", "Łódź (\\) Кубок"])
def test_a_name_stays_text(tmp_path, road, name):
    (path,) = io.save([replace(road, name=name)], f"{tmp_path}/", "plan")
    assert f"|{name}|" in printed(path)
    assert not list(ElementTree.parse(path.with_suffix(".svg")).iterfind(".//{*}script"))


def test_convert_draws_the_venue_and_says_when_the_course_is_not_in_it(tmp_path, road, capsys):
    hall = svg(tmp_path, '<rect width="9" height="9"/><text>1:100</text>')
    command = ["convert", str(road.path), "--venue", str(hall), "--out", str(tmp_path / "p.svg")]
    assert main([*command, "--format", "plan"]) == 0
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")
    assert "Venue 9 x 9 m; the course is NOT WITHIN IT" in printed(tmp_path / "p.pdf")
    assert main([*command, "--format", "obj"]) == 2
    assert "only a plan and a drone's raceline take a venue" in capsys.readouterr().err
