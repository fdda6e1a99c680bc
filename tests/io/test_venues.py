"""Halls from maps and plans, against the shapes that they were drawn from."""

import json
import re
import warnings
from pathlib import Path

import ezdxf
import numpy as np
import pytest
import shapely

from tests.io.halls import FLOOR, OUTLINE, SQUARE, ros_map, svg
from tests.io.test_damage import ROUNDS, damaged
from track_gen import io, settings
from track_gen.cli import main
from track_gen.venue import Venue
from viz import batch_figure, rows

WALLS = " ".join(f"{x},{18 - y}" for x, y in OUTLINE)
PLAN = (
    f'<polygon points="{WALLS}" fill="none" stroke="black"/>'
    '<rect x="7" y="12.4" width=".6" height=".6"/><circle cx="18" cy="13" r=".3"/>'
)
SCALE = '<text x="1" y="1">Scale <tspan>1 : 100</tspan></text>'


def read(path, **options):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        venue = io.read_venue(path, **options)
    return venue, " ".join(str(warning.message) for warning in said)


def assert_is_the_hall(venue, within=0.002, floor=FLOOR):
    assert shapely.hausdorff_distance(venue.floor.boundary, floor.boundary, 0.1) <= within


def test_a_clean_map_gives_its_exact_walls(tmp_path):
    venue, said = read(ros_map(tmp_path)[0])
    assert (sorted(venue.outline), len(venue.keep_out), said) == (sorted(OUTLINE), 2, "")
    assert_is_the_hall(venue, 0.05)
    assert read(tmp_path / "hall.pgm")[0] == venue


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_map_gives_few_corners_and_covers_no_wall(tmp_path, seed):
    beams = [shapely.LineString([(5, 5), (x, -2)]).buffer(0.04) for x in (4, 9, 10)]
    path, walls = ros_map(tmp_path, seed=seed, yaw=0.4 * seed, doors=beams)
    venue, said = read(path)
    assert len(venue.keep_out) == 2
    assert len(venue.outline) < 40
    assert "for noise" in said
    assert venue.clearance(walls).max() < 0
    assert_is_the_hall(venue, 0.3)
    assert venue.floor.area > 0.96 * FLOOR.area


@pytest.mark.parametrize("door", [0.0, 0.9, 2.0])
def test_the_white_outside_of_a_painted_map_is_not_the_hall(tmp_path, door):
    doors = [shapely.box(15, 0.5, 15 + door, 1.5)]
    venue, _ = read(ros_map(tmp_path, outside=254, doors=doors, pixel=0.1)[0])
    assert venue.floor.difference(FLOOR.buffer(0.25)).area < 0.01
    assert venue.floor.area > 0.96 * FLOOR.area


def test_a_thin_post_is_no_speck(tmp_path):
    post = shapely.box(5, 12, 5.1, 12.1)
    venue, _ = read(ros_map(tmp_path, FLOOR.difference(post), seed=1)[0])
    assert not venue.floor.intersects(post.centroid)


@pytest.mark.parametrize(
    ("root", "body", "options"),
    [
        ('width="260mm" height="180mm" viewBox="0 0 26 18"', PLAN + SCALE, {}),
        ('width="26m" height="1800cm" viewBox="0 0 26 18"', PLAN, {}),
        ('viewBox="0,0,26,18"', f'<rect width="26" height="18" fill="#fff"/>{PLAN}', {}),
        ('width="780" height="540"', f'<g transform="scale(30)">{PLAN}</g>', {"width": 22}),
        (
            'viewBox="0 0 26 18"',
            f'<path d="M{WALLS}"/><path d="M7 12.4h.6v.6H7" fill="white"/>'
            '<circle cx="18" cy="13" r=".3" fill="white"/>',
            {},
        ),
        ('viewBox="-5 7 26 18"', f'<g transform="translate(-5 7)">{PLAN}</g>', {}),
        (
            'viewBox="0 0 26 18"',
            f'<symbol id="s">{PLAN}</symbol><use xlink:href="#s"/>'
            '<g style="display:none"><circle cx="5" cy="5" r="1"/></g>'
            '<g inkscape:label="Dimensions"><path d="M0 9H26" stroke="red"/></g>'
            '<marker id="m"><circle cx="5" cy="8" r="1"/></marker>',
            {},
        ),
        (
            'viewBox="0 0 26 18"',
            f'<g id="Walls">{PLAN}</g><g id="Court"><path d="M0 13.5H26" stroke="red"/></g>',
            {"layers": ["walls"]},
        ),
    ],
)
def test_svg_plans(tmp_path, root, body, options):
    assert_is_the_hall(read(svg(tmp_path, body, root), **options)[0])


def dxf(folder, unit=1000.0, code=4, extra=lambda space: None):
    """Loose walls that overshoot or stop short, a second line round them, a door, and blocks."""
    document = ezdxf.new(units=code)
    space, corners = document.modelspace(), np.array(OUTLINE, float)
    outer = np.array(shapely.Polygon(OUTLINE).buffer(0.3, join_style="mitre").exterior.coords)
    for k, (a, b) in enumerate(zip(corners, np.roll(corners, -1, 0), strict=True)):
        end = b + (b - a) / np.linalg.norm(b - a) * (0.1, -0.015)[k % 2]
        space.add_line(unit * a, unit * end, {"layer": "A-WALL"})
    space.add_lwpolyline(unit * outer, dxfattribs={"layer": "A-WALL"})
    pillar = document.blocks.new("pillar")
    pillar.add_lwpolyline(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * unit, close=True)
    placed = {"xscale": 0.6, "yscale": 0.6, "rotation": 90, "layer": "S-COLS"}
    space.add_blockref("pillar", (7.6 * unit, 5 * unit), placed)
    mirrored = {"layer": "S-COLS", "extrusion": (0, 0, -1)}
    space.add_circle((-18 * unit, 5 * unit), 0.3 * unit, mirrored)
    space.add_text("Sports hall").set_placement((5 * unit, 5 * unit))
    space.add_line((0, 3 * unit), (30 * unit, 3 * unit), {"layer": "A-ANNO-DIMS"})
    document.layers.add("Old").freeze()
    space.add_circle((5 * unit, 12 * unit), unit, {"layer": "Old"})
    extra(space)
    document.saveas(folder / "hall.dxf")
    return folder / "hall.dxf"


@pytest.mark.parametrize(("unit", "code"), [(1000, 4), (1, 6), (1 / 0.0254, 1), (1, 0)])
def test_dxf_plans_in_any_unit(tmp_path, unit, code):
    venue, said = read(dxf(tmp_path, unit, code))
    assert_is_the_hall(venue)
    assert len(venue.outline) == 6
    assert "A-ANNO-DIMS" in said
    assert ("names no unit" in said) == (code == 0)


def test_a_plan_without_its_unit_needs_a_width(tmp_path):
    for code in 0, 6:
        with pytest.raises(io.FileError, match=r"hall\.dxf: is 2\.26e\+04 x .*--venue-width"):
            read(dxf(tmp_path, 1000, code))
        assert_is_the_hall(read(tmp_path / "hall.dxf", width=22)[0])


def test_doorways_close_and_partitions_stand(tmp_path):
    body = (
        '<path d="M10 17H2V1H13V9H24V17H12" fill="none" stroke="black"/>'
        '<line x1="2" y1="8" x2="8" y2="8" stroke="black"/>'
    )
    venue, _ = read(svg(tmp_path, body + SCALE))
    assert shapely.Polygon(venue.outline).symmetric_difference(shapely.Polygon(OUTLINE)).area < 0.1
    assert venue.clearance([(5, 10), (9, 10)]) == pytest.approx([0, 1], abs=0.03)


def test_a_sheets_frame_is_not_taken_for_the_hall(tmp_path):
    def frame(space):
        corners = [(-9, -9), (35, -9), (35, 25), (-9, 25)]
        space.add_lwpolyline(corners, close=True, dxfattribs={"layer": "Sheet"})

    with pytest.raises(io.FileError, match=r"may be a frame.*A-WALL, S-COLS, Sheet"):
        read(dxf(tmp_path, 1, 6, frame))
    assert_is_the_hall(read(tmp_path / "hall.dxf", layers=["a-wall", "S-COLS"])[0])
    with pytest.raises(io.FileError, match="did you mean 'A-WALL'"):
        read(tmp_path / "hall.dxf", layers=["A-WALLS"])


COPIES = "".join(f"<g id='g{k + 1}'>" + f"<use href='#g{k}'/>" * 9 + "</g>" for k in range(9))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (PLAN, r"0\.22 x 0\.16 m by its own units.*1:100"),
        (PLAN + SCALE + "<text>1:50</text>", "scales 1:50 and 1:100"),
        ('<path d="M2 1V17H24" stroke="black"/>' + SCALE, "enclose no room"),
        ('<image href="hall.png"/>', "no visible lines"),
        ("<g>", "line 5: not valid XML"),
        ('<path d="M2 1 L x"/>', "not valid SVG"),
        ('<g id="a"><use href="#a"/></g>', "nested more than 32"),
        (f'<rect id="g0" width="1" height="1"/>{COPIES}', "over 50,000 elements"),
    ],
)
def test_bad_plans_say_why(tmp_path, body, cause):
    with pytest.raises(io.FileError, match=rf"hall\.svg.*{cause}"):
        read(svg(tmp_path, body))


def test_other_files_say_what_they_are_not(tmp_path):
    for name, content, cause in [
        ("a.dwg", "AC1032\0", "save the plan as DXF"),
        ("a.dxf", "hello", "not valid DXF|no visible lines"),
        ("a.yaml", "gates: []", "is not a venue"),
        ("a.toml", "seed = 3", "have no venue"),
    ]:
        (tmp_path / name).write_text(content)
        with pytest.raises(io.FileError, match=cause):
            read(tmp_path / name)
    with pytest.raises(io.FileError, match="are for SVG and DXF"):
        read(ros_map(tmp_path, pixel=0.2)[0], width=20)


@pytest.mark.parametrize("kind", ["svg", "dxf", "yaml"])
def test_damaged_venues_give_only_clear_errors(tmp_path, kind):
    makers = {"svg": lambda: svg(tmp_path, PLAN + SCALE), "dxf": lambda: dxf(tmp_path)}
    path = makers.get(kind, lambda: ros_map(tmp_path, pixel=0.2)[0])()
    sound, refused = path.read_bytes(), 0
    first = sound.find(b"ENTITIES") + 1
    for seed in range(ROUNDS):
        path.write_bytes(sound[:first] + damaged(sound[first:], np.random.default_rng(seed)))
        try:
            assert read(path)[0].floor.area > 0
        except io.FileError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused


def test_the_option_puts_the_venue_in_the_settings(tmp_path, capsys):
    hall, out = ros_map(tmp_path)[0], tmp_path / "out"
    command = ["generate", "--preset", "f1tenth-hall", "--venue", hall, "-n", 4, "--out", out]
    assert main([*map(str, command), "--format", "centerline"]) == 0
    made = io.load_settings(out / "manifest.json")
    assert made.config.venue == io.read_venue(hall)
    assert json.loads((out / "manifest.json").read_text())["count"] == 4
    for road in io.read(out):
        assert FLOOR.buffer(-0.24).contains(road.outline())
    settings.save(made, tmp_path / "club.toml")
    assert io.read_venue(tmp_path / "club.toml") == made.config.venue

    assert main([*map(str, command), "--format", "fsds", "--force"]) == 0
    assert "not in the venue's coordinates" in capsys.readouterr().err
    assert main(["stats", "--venue-width", "20"]) == 2
    assert "need --venue" in capsys.readouterr().err


def test_the_manuals_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs/venues.md").read_text(encoding="utf-8")
    Path("hall.svg").write_text(re.search(r"```xml\n(.*?)```", page, re.DOTALL)[1])
    lines, plans, convert, gates = map(str.split, re.findall(r"^trackgen (.*)", page, re.MULTILINE))
    assert main([*lines, "--venue-start", "12,1.5,180"]) == 0
    for road in io.read("lines"):
        np.testing.assert_allclose(road.center[0], [12, 1.5, 0], atol=0.01)
        assert road.center[1, 0] < 12
    assert [main(command) for command in ([*plans, "-n", "1"], convert, gates)] == [0, 0, 0]
    for name in "plans/track_00000", "saturday", "gates/course_00001":
        assert "or more from its walls" in Path(f"{name}.svg").read_text(encoding="utf-8")
    assert io.load_settings("gates/manifest.json").config.venue.ceiling == 4.5


def test_a_gallery_draws_the_venue_under_each_course():
    hall = Venue(OUTLINE, [SQUARE.exterior.coords])
    made = settings.preset("f1tenth-hall").with_values(venue=hall, num_envs=2).build().result
    axes = batch_figure(made, "hall", venue=hall).axes[0]
    assert len(axes.patches) == 2
    for env, patch in enumerate(axes.patches):
        rings = sorted(map(shapely.Polygon, patch.get_path().to_polygons()), key=shapely.area)
        assert shapely.area(rings[:2]) == pytest.approx([SQUARE.area, 264])
        shift = axes.lines[3 * env].get_xydata()[0] - rows(made, "outer", env)[0, :2]
        np.testing.assert_allclose(rings[0].bounds[:2] - shift, [7, 5], atol=1e-4)
