"""Centerlines, racelines and bare lines, in tables and in degrees."""

import numpy as np
import pytest
import shapely
import warp as wp

from tests.io import shapes
from tests.io.shapes import bean, beside, gap_between, read_one, table, with_widths, written
from track_gen import Track, io, tools
from track_gen.collision import CollisionChecker
from track_gen.course import Course, FixedCourses

LOOP = bean()
RIGHT, LEFT = 1.5 + 0.5 * np.sin(np.arange(160) * np.pi / 20), np.full(160, 3.0)
ROWS = with_widths(LOOP, RIGHT, LEFT)
CLEAN = table(ROWS)
HEAD, *BODY = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


def test_the_borders_are_the_files_and_the_center_is_midway(tmp_path):
    road = read_one(tmp_path, CLEAN)
    assert (road.format, road.winding, road.problems, road.offset) == ("centerline", 1, (), (0, 0))
    np.testing.assert_allclose(road.left[:, :2], beside(LOOP, LEFT), atol=2e-3)
    np.testing.assert_allclose(road.right[:, :2], beside(LOOP, -RIGHT), atol=2e-3)
    np.testing.assert_allclose(road.center, (road.left + road.right) / 2)
    apart = shapely.LinearRing(road.left).distance(shapely.LinearRing(road.right))
    assert road.min_width == pytest.approx(apart)


SAVED = {
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "  ").replace(".", ","),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": SEMICOLONS.replace("\n", "\r\n").encode("utf-16"),
    "cp1252": ("Nürburgring € 2024\n" + SEMICOLONS).encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "title": "sep=,\nMy track, 2024, 3\n\n" + CLEAN[2:],
    "capitals": CLEAN.upper(),
    "no header": "\n".join(BODY),
    "order": table(ROWS[:, [3, 1, 2, 0]], "Left (m),Y,w_tr_right_m,X [m]"),
    "millimetres": table(ROWS.round(4) * 1000, "x_mm,y_mm,right_mm,left_mm"),
    "blank rows": "\n,,,\n\n".join([HEAD, *BODY]),
    "repeats": "\n".join([HEAD, *(row for row in BODY for _ in range(2))]),
    "closed": CLEAN + BODY[0],
    "quoted": "\n".join('"' + row.replace(";", '","') + '"' for row in SEMICOLONS.splitlines()),
    "footer": CLEAN + "Exported by some tool\n",
    "minus signs": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_same_road(tmp_path, way):
    clean, saved = read_one(tmp_path, CLEAN), read_one(tmp_path, SAVED[way], "any.dat")
    np.testing.assert_allclose([saved.left, saved.right], [clean.left, clean.right], atol=1e-9)


def with_row(row, text=CLEAN):
    rows = text.splitlines()
    return "\n".join([*rows[:6], row, *rows[7:]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_row("1,abc,2,2"), "line 7: y must be a number; got 'abc'"),
        (with_row("#DIV/0!,1,2,2"), "line 7: x must be a number; got '#DIV/0!'"),
        (with_row("#N/A,#N/A,2,2"), "line 7: x must be a number; got '#N/A'"),
        (with_row("#####,1,2,2"), "line 7: x must be a number"),
        (with_row("1,nan,2,2"), "line 7: y must be a number"),
        (with_row("1,1e30,2,2"), "line 7: y must be a number within"),
        (with_row("1,2,2"), "line 7: left must be a number; got ''"),
        (with_row("1,2,-2,1"), "line 7: a width must be above 0"),
        (with_row("1.234;2,0;2,0;2,0", SEMICOLONS), "line 7: '1.234' is ambiguous"),
        (CLEAN.replace(".", ","), "line 2: 8 values stand under 4 .* decimal marks"),
        (table(ROWS, "a,b,c,d"), "line 1: no column is named x and y"),
        (table(ROWS, "x,y,x,w"), "line 1: more than one column gives x"),
        (table(ROWS[:, :3], "x,y,left"), "none for the other side"),
        (table(ROWS * [1, 1, 1000, 1000]), "are all its columns in metres"),
        (table(ROWS[:2]), "at least 3 different points"),
        (" \n", "is empty"),
        ("Dear reader,\nhello", "is not a track file"),
    ],
    ids=lambda value: value[:24],
)
def test_a_mistake_is_named_with_its_line(tmp_path, text, message):
    with pytest.raises(io.FileError, match=f"track.csv.*{message}"):
        read_one(tmp_path, text)


def test_three_and_five_columns(tmp_path):
    assert read_one(tmp_path, table(np.c_[LOOP, LEFT], "")).width == pytest.approx(3)
    road = read_one(tmp_path, table(np.c_[LOOP, LOOP[:, 0] / 10, RIGHT, LEFT], ""))
    np.testing.assert_allclose(road.left[:, 2], LOOP[:, 0] / 10, atol=1e-4)


def test_a_line_without_widths_needs_one(tmp_path):
    rows = np.c_[np.arange(160), LOOP, np.ones((160, 4))][[*range(160), 0]]
    header = "# 17b4\n# 603f\n# s_m, x_m, y_m, psi_rad, kappa_radpm, vx_mps, ax_mps2"
    path = written(tmp_path, table(rows, header, ";"))
    with pytest.raises(io.FileError, match="gives no road width"):
        io.load_tracks(path)
    (road,) = io.load_tracks(path, width=3).courses
    assert (road.format, road.width) == ("raceline", 3)
    np.testing.assert_allclose(road.center[:, :2], LOOP, atol=1e-4)
    for width in 0, -1, np.nan, "3":
        with pytest.raises(io.FileError, match="width must be"):
            io.read(path, width=width)


def test_a_drawn_square_keeps_its_width_at_the_corners(tmp_path):
    road = read_one(tmp_path, "0 0\n0 50\n80 50\n80 0", width=4)
    assert (road.valid, road.winding, road.length) == (True, -1, pytest.approx(260))
    assert road.outline().area == pytest.approx(84 * 54 - 76 * 46)


def test_a_crossing_is_placed_and_the_track_kept(tmp_path):
    tracks = io.load_tracks(written(tmp_path, table(with_widths(np.add(shapes.tangle(), [30, 5])))))
    problem = tracks.courses[0].problems[0]
    assert (problem.kind, problem.position) == ("crossing", pytest.approx((30, 5), abs=0.01))
    assert tracks.valid.numpy()[0] == 0
    assert [reason.name for reason in tracks.reasons(tracks.fail_mask.numpy()[0])] == ["border"]
    assert np.hypot(*tracks.center.numpy()[tracks.fail_index.numpy()[0], :2] - [30, 5]) < 2
    assert np.isfinite(tracks.outer.numpy()).all()


def test_stretches_that_overlap_are_a_problem(tmp_path):
    angle = np.linspace(0, 2 * np.pi, 2000, endpoint=False)
    waisted = np.c_[80 * np.cos(angle), np.sin(angle) * (1.5 + 80 * np.cos(angle) ** 2)]
    (problem, *_) = read_one(tmp_path, table(with_widths(shapes.evenly(waisted, 400)))).problems
    assert problem.kind == "overlap"
    assert np.hypot(*problem.position) < 10


@pytest.mark.parametrize("start", [0, 2, 77])
def test_the_loop_inside_a_tight_corner_is_trimmed(tmp_path, start):
    loop = np.roll(shapes.rounded_box(30, 12, 0.5, 0.2), start, 0)
    road = read_one(tmp_path, table(with_widths(loop, 1.1, 1.1)))
    assert road.valid
    assert "trimmed 4" in road.notes[0]
    assert shapely.LinearRing(road.left).is_simple
    assert np.linalg.norm(np.roll(road.left, 1, 0) - road.left, axis=1).min() > 0
    truth = shapely.LinearRing(loop).buffer(1.1)
    assert gap_between(road.left, np.array(truth.interiors[0].coords)) < 0.02
    (again,) = io.read(io.save(road, tmp_path / "again.csv", "centerline"))
    assert gap_between(again.left, road.left) < 0.022


def test_only_a_far_file_is_shifted_and_export_puts_it_back(tmp_path):
    assert read_one(tmp_path, table(with_widths(bean(centre=(9000, 0))))).offset == (0, 0)
    utm = bean(centre=(521_900.25, 5_051_800.5))
    tracks = io.load_tracks(written(tmp_path, table(with_widths(utm))))
    np.testing.assert_allclose(
        tracks.center.numpy()[:, :2] + np.array(tracks.courses[0].offset), utm, atol=1e-3, rtol=0
    )
    through_npz = io.load_tracks(io.save(tracks.clone().view(0, 1), tmp_path / "far.npz", "npz"))
    (path,) = io.save(through_npz, tmp_path / "out.csv", "centerline")
    np.testing.assert_allclose(np.loadtxt(path, delimiter=",")[:, :2], utm, atol=1e-3, rtol=0)


@pytest.mark.parametrize("kind", ["geojson", "trkpt", "rtept", "wpt", "csv"])
def test_degrees_become_metres(tmp_path, kind):
    loop = bean(size=400.0)
    places = shapes.degrees(loop)
    if kind == "geojson":
        text = shapes.geojson(places[:9] + 0.001, places[[*range(160), 0]])
    else:
        text = table(places, "lon,lat", decimals=8) if kind == "csv" else shapes.gpx(places, kind)
    road = read_one(tmp_path, text, "download", width=12)
    assert road.valid
    assert gap_between(road.center, loop - loop[0]) < 0.15
    assert road.length == pytest.approx(shapely.LinearRing(loop).length, rel=1e-4)


def test_a_geojson_line_that_does_not_return_is_open(tmp_path):
    road = read_one(tmp_path, shapes.geojson(shapes.degrees(bean(size=400.0))[:-9]), width=12)
    assert road.valid and not road.closed


def test_a_loaded_batch_serves_the_utilities_and_a_course(tmp_path, device):
    other = bean(300, 80.0, (200, 0))[::-1]
    paths = [written(tmp_path, CLEAN), written(tmp_path, table(with_widths(other)), "b.csv")]
    tracks = io.load_tracks(paths, device)
    tracks.validate()
    assert isinstance(tracks, Track)
    assert tracks.winding.numpy().tolist() == [1, -1]
    assert np.isnan(tracks.center.numpy()[160:300]).all()

    def vectors(points):
        return wp.array(np.c_[points, np.zeros(len(points))], dtype=wp.vec3, device=device)

    def outside(points):
        upright = wp.full(len(points), wp.quat_identity(), device=device)
        sizes = wp.full(len(points), wp.vec2(0.01), device=device)
        checker = CollisionChecker(tracks, len(points) // 2)
        return checker.query(vectors(points), upright, sizes).oob.numpy()

    assert not outside(np.r_[LOOP, other[:160]]).any()
    assert outside(np.r_[beside(LOOP, LEFT + 0.1), beside(other, -2.1)[:160]]).all()

    course = Course.track(FixedCourses(tracks), checkpoint_spacing=20, extra=[tools.Localizer()])
    position = vectors(np.zeros((2, 2)))
    course.bind(position)
    course.regenerate(advance=True)
    for share in np.arange(400) / 160:
        position.assign(
            vectors(np.array([LOOP[int(share * 160) % 160], other[int(share * 300) % 300]]))
        )
        result = course.step()
    assert result.events.laps.numpy().tolist() == [2, 2]


@pytest.mark.parametrize("neck", [30.0, 3.0])
def test_a_guessed_width_is_never_the_cause_of_a_problem(tmp_path, neck):
    area = shapely.box(0, 0, 3000, 3000) | shapely.box(2900, 2000, 3400, 2000 + neck)
    loop = shapely.get_coordinates((area | shapely.Point(3500, 2000).buffer(120)).segmentize(10))
    road = read_one(tmp_path, table(loop, "x,y"))
    assert (road.valid, road.has_width) == (True, False)
    assert road.width <= min(neck, 15)
    assert not read_one(tmp_path, table(loop, "x,y"), width=1.1 * neck).valid
    crossing = read_one(tmp_path, table(shapes.tangle(), "x,y"))
    assert [problem.kind for problem in crossing.problems] == ["crossing"]


def test_a_valid_road_has_its_centerline_between_its_borders(tmp_path):
    random, outcomes = np.random.default_rng(0), set()
    for _ in range(50):
        length, breadth, radius = random.uniform([0.1, 0.1, 0.3], [12, 4, 4])
        loop = shapes.rounded_box(length, breadth, radius, 0.2)
        try:
            road = read_one(tmp_path, table(with_widths(loop, *random.uniform(0, [1, 5]))))
        except io.FileError:
            continue
        outcomes.add(road.valid)
        if road.valid:
            between = shapely.Polygon(road.right) - shapely.Polygon(road.left)
            assert between.contains(shapely.LinearRing(road.center))
    assert outcomes == {True, False}


def test_an_npz_is_not_valid_only_because_it_says_so(tmp_path, roads):
    with np.load(io.save(roads[0], tmp_path / "a.npz", "npz")[0]) as saved:
        arrays = dict(saved)
    arrays["center"][5] += 3 * (arrays["outer"][5] - arrays["center"][5])
    np.savez(tmp_path / "b.npz", **arrays)
    tracks = io.load_tracks(tmp_path / "b.npz")
    assert tracks.valid.numpy().tolist() == [0]
    assert [(p.kind, p.index) for p in tracks.courses[0].problems] == [("astray", 4)]
