"""Opening and drawing a venue in the window."""

import math
from pathlib import Path

import numpy as np
import pytest
import shapely

from tests.io.halls import FLOOR, ros_map, svg
from track_gen import edit, io
from track_gen.venue import Venue
from workbench.commands.like import more_like
from workbench.model.batches.edited import Edited
from workbench.model.document.picks import picks, show_stars, toggle_star
from workbench.model.study.comparison import Comparison
from workbench.tools.venue import VenueTool
from workbench.view.venue import VenueWalls


def press(app, *places):
    """A click or a drag in the venue's coordinates, with the batch catching up on the way."""
    for place in places:
        app.point_at(app.bench.selected, (*place, 0))
        app.io.add_mouse_button_event(0, True)
        app.settle()
    app.io.add_mouse_button_event(0, False)
    app.frames(20)  # so that the next click is no double one
    app.settle()


def assert_fits(bench):
    venue = bench.value("venue")
    assert bench.batch.settings.config.venue == venue
    roads = [road for road in io.courses_of(bench.batch.result) if road.valid]
    assert roads
    assert all(venue.floor.buffer(-0.24).contains(road.outline()) for road in roads)


def test_each_gesture_is_one_undo_step_and_the_batch_follows(make_app):
    app = make_app("f1tenth-hall", num_envs=2)
    bench, steps = app.bench, [None]

    def made():
        assert bench.value("venue") != steps[-1], bench.notice
        steps.append(bench.value("venue"))
        assert_fits(bench)
        return steps[-1]

    app.turn_to("Venue")
    app.click("venue/rectangle")
    app.settle()
    assert made().floor.equals(shapely.box(0, 0, 20, 12))
    press(app, (20, 12), (19, 11), (18, 11), (17, 10))
    assert set(made().outline) == {(0, 0), (20, 0), (17, 10), (0, 12)}
    press(app, (20, 0), (19, 0), (18, 0))  # the cell moves, and the pointer's place must not
    assert (18, 0) in made().outline
    app.frames()
    press(app, (0, 6), (1, 6))
    assert len(made().outline) == 5

    app.click("venue/area")
    press(app, (8, 5), (9, 5.5), (10, 7))
    assert shapely.Polygon(made().keep_out[0]).equals(shapely.box(8, 5, 10, 7))
    for corner in (14, 5), (15, 5), (15, 6):
        press(app, corner)
    app.key("enter")
    app.settle()
    assert made().keep_out[1] == ((14, 5), (15, 5), (15, 6))
    app.click("venue/start")
    press(app, (9, 2), (8, 2.5), (6, 2))
    assert made().start == pytest.approx((9, 2, math.pi))
    app.click("venue/shape")
    press(app, (9, 6), (8, 6), (7, 6.5))
    assert shapely.Polygon(made().keep_out[0]).equals(shapely.box(6, 5.5, 8, 7.5))
    app.key("delete")
    app.settle()
    assert len(made().keep_out) == 1

    press(app, (9, 2), (9, 0.1))
    assert bench.value("venue") == steps[-1] and "has no room" in bench.notice.text
    for before in steps[-2::-1]:
        bench.undo()
        assert bench.value("venue") == before
    assert not bench.history.can_undo


def test_a_map_opens_is_drawn_under_each_course_and_reaches_the_plan(make_app):
    app = make_app("club", num_envs=2)
    bench, (path, _) = app.bench, ros_map(Path.cwd(), pixel=0.1)
    app.turn_to("Venue")
    app.click("Open a venue...")
    app.enter("dialog/name", path.name)
    app.settle()
    app.settle()
    assert bench.preset == "f1tenth-hall" and "Opened hall.yaml, 22 x 16 m" in bench.notice.text
    assert_fits(bench)
    quads = app.desk.the(VenueWalls).mesh.shape.vertices.reshape(2, -1, 4, 3)
    for env, corners in enumerate(quads):
        drawn = shapely.union_all(shapely.polygons((corners - bench.grid.offsets[env])[..., :2]))
        assert drawn.intersection(FLOOR).area < 0.3
        assert shapely.contains_xy(drawn, *np.transpose([(7.3, 5.3), (18, 5), (1.9, 8)])).all()

    assert app.desk.exports.courses(picks(bench, "all"), Path("plans"), "plan") is None
    app.desk.exports.wait()
    assert "Venue 22 x 16 m with 2 keep-out" in next(Path("plans").glob("*.svg")).read_text()
    app.desk.enter("Edit")
    app.settle()
    assert bench.batch.is_edited
    assert app.desk.exports.courses(picks(bench, "all"), Path("edited.pdf"), "plan") is None
    app.desk.exports.wait()
    assert "Venue 22 x 16 m" in Path("edited.svg").read_text()
    bench.apply_preset("lsy")
    assert bench.value("venue") == io.read_venue(path)

    Path("bad.svg").write_text("<svg/>")
    app.desk.the(VenueTool).editor(app.desk).open(Path("bad.svg"))
    app.settle()
    assert bench.notice.is_error and "no visible lines" in bench.notice.text


@pytest.mark.parametrize("source", ["edited", "sketched", "starred"])
def test_more_like_this_keeps_the_venue_and_the_rules_and_undo_the_walls(make_app, source):
    hall = Venue([(0, 0), (22, 0), (22, 14), (0, 14)], [shapely.box(10, 6, 11, 7).exterior.coords])
    app = make_app("f1tenth-hall", num_envs=3, venue=hall, max_barrier=160.0)
    bench, editor = app.bench, app.desk.editor
    if source == "starred":
        toggle_star(bench)
        show_stars(bench)
        bench.select(0)
    elif source == "sketched":
        loop = [[3, 3], [11, 2], [19, 3], [19, 11], [11, 10], [3, 11]]
        editor.show(Edited.sketched(loop, 1.2, bench.settings))
    else:
        editor.open_selection()
        editor.wait()
        assert editor.apply(edit.Edit("set_limits", min_gap=0.3))
    app.settle()
    shown, (parent,) = bench.batch, io.courses_of(bench.batch.result)
    more_like(bench, "selected")
    app.settle()
    wanted = {"edited": (1, 0.3, 160), "sketched": (1.2, 0.6, None), "starred": (1, 0.35, 160)}
    rules = tuple(map(bench.value, ("min_corner_radius", "min_gap", "max_barrier")))
    assert (bench.value("generator"), bench.value("venue"), rules) == ("like", hall, wanted[source])
    assert_fits(bench)
    np.testing.assert_allclose(bench.batch.lengths, parent.length, rtol=0.1)

    bench.undo()
    app.settle()
    assert bench.batch is shown
    walls = app.desk.the(VenueWalls).mesh.shape.vertices.reshape(-1, 4, 3) - bench.grid.offsets[0]
    assert shapely.contains_xy(shapely.union_all(shapely.polygons(walls[..., :2])), 10.5, 6.5)


def test_no_export_replaces_the_venue_s_file(make_app):
    app = make_app("f1tenth-hall", num_envs=1)
    path = svg(
        Path.cwd(), '<rect width="22" height="14"/>', 'width="26m" height="18m" viewBox="0 0 26 18"'
    )
    bench, exports, before = app.bench, app.desk.exports, path.read_bytes()
    bench.set("venue", io.read_venue(path))
    app.settle()
    for start in (
        lambda chosen: exports.courses(chosen, Path("hall.pdf"), "plan", force=True),
        lambda chosen: exports.gallery(chosen, path),
    ):
        bench.notice = None
        assert start(picks(bench, "selected")) is None
        exports.wait()
        assert "hall.svg is an input" in bench.notice.text and path.read_bytes() == before


def test_compare_names_shapes_briefly(make_bench):
    bench = make_bench("club", num_envs=2)
    comparison = Comparison(bench)
    for _ in range(2):
        comparison.pin()
        bench.select(0)
        more_like(bench, "selected")
        bench.wait()
    assert ("like_tracks", "1 track", "other") in comparison.differences()
