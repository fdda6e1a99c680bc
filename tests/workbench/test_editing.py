"""The Edit workspace, used with the mouse. What comes of it is judged by shapely and by files."""

import json
import math
import shutil
from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from tests.io.shapes import bean, table, with_widths
from tests.workbench.harness import fingerprint
from tests.workbench.test_project import SAMPLES, opened
from track_gen import edit, io
from track_gen.venue import Venue
from workbench.editor import gates as gate_modes
from workbench.model.document import picks
from workbench.model.editing.places import points_at
from workbench.overlays.props import Props
from workbench.project import storage
from workbench.project.session import Session
from workbench.view.flight_line import FlightLine


class Hand:
    """The mouse, at places of the edited course."""

    def __init__(self, app):
        self.app, self.editor, self.bench = app, app.desk.editor, app.bench
        app.key("e")
        app.settle()
        assert app.desk.is_editing

    @property
    def course(self):
        return self.editor.edited.course

    def at(self, share):
        return points_at(self.course, share * self.course.length)

    def move(self, place):
        """To a point of the scene, or to a pixel."""
        pixel = self.app.camera.project(place) if len(place) == 3 else place
        self.app.io.add_mouse_pos_event(*pixel)
        self.app.frames()

    def button(self, is_down):
        self.app.io.add_mouse_button_event(0, is_down)
        self.app.frames()

    def hold(self, first, *others):
        self.app.io.delta_time = 1.0  # or it would be the second click of a double one
        self.move(first)
        self.app.io.delta_time = 1 / 60
        self.button(True)
        for place in others:
            self.move(place)

    def drag(self, *places):
        self.hold(*places)
        self.button(False)
        self.app.frames()

    def double_click(self, place):
        self.drag(place)
        self.button(True)
        self.button(False)


def steps(bench):
    return len(bench.history._past)


def run_script(bench):
    names = {}
    exec(bench.as_python(), names)
    (course,) = io.courses_of(names[bench.settings.kind])
    return course


def assert_same(made, course):
    sizes = ("left", "right") if isinstance(course, io.Road) else ("forward", "half_size")
    for name in ("points", "obstacles", *sizes):
        np.testing.assert_array_equal(getattr(made, name), getattr(course, name), name)
    assert made.valid == course.valid


def away_from(road, point):
    return shapely.LinearRing(road.center[:, :2]).distance(shapely.Point(point[:2]))


def outward(road, share, metres):
    found = edit.measure(road, share * road.length)
    right = np.array([math.sin(found.heading), -math.cos(found.heading), 0])
    return found.position + road.winding * metres * right


def plan(path, size=(400, 300)):
    Image.fromarray(np.random.default_rng(0).integers(0, 255, (*size[::-1], 3), np.uint8)).save(
        path
    )
    return Path(path)


@pytest.fixture
def hand(make_app):
    return Hand(make_app("club"))


def test_a_drag_moves_the_road_within_its_reach_and_is_one_undo_step(hand):
    before, count = hand.course, steps(hand.bench)
    hand.app.enter("reach/field", "80")
    start, end = hand.at(0.5), outward(before, 0.5, 12)
    pixel = hand.app.camera.project(hand.at(0.1))
    hand.drag(start, (start + end) / 2, end)
    assert away_from(hand.course, end) < 2 and steps(hand.bench) == count + 1
    far = before.center[np.abs(before.arclen[:-1] - before.length / 2) > 85]
    assert {*map(tuple, far)} <= {*map(tuple, hand.course.center)}
    np.testing.assert_allclose(hand.app.camera.project(hand.at(0.1)), pixel, atol=8)
    np.testing.assert_allclose(hand.bench.batch.metrics["length"], hand.course.length, 1e-4)
    hand.app.key("mod_ctrl", "z")
    assert hand.course is before


def test_the_wheel_sets_the_reach_and_escape_or_undo_ends_a_drag(hand):
    before, count, reach = hand.course, steps(hand.bench), hand.editor.reach
    distance = hand.app.camera.goal.distance
    hand.hold(hand.at(0.5), outward(before, 0.5, 10))
    narrow = hand.course
    hand.app.io.add_mouse_wheel_event(0, 3)
    hand.app.frames(2)
    assert hand.editor.reach > 1.4 * reach and hand.app.camera.goal.distance == distance
    assert hand.course.length != narrow.length
    hand.app.key("escape")
    hand.move(outward(before, 0.5, 14))
    hand.button(False)
    assert hand.course is before and steps(hand.bench) == count

    hand.hold(hand.at(0.5), outward(before, 0.5, 10))
    hand.app.key("mod_ctrl", "z")
    hand.move(outward(before, 0.5, 14))
    hand.button(False)
    assert hand.course is before


def test_locks_handles_and_snapping(hand):
    hand.app.key("_3")
    hand.drag(hand.at(0.9), hand.at(0.98), hand.at(0.1))  # over the start
    lap = hand.course.length
    np.testing.assert_allclose(hand.editor.edited.draft.locked, [(0.9 * lap, 0.1 * lap)], atol=3)
    before = hand.course
    kept = {*map(tuple, before.center[before.arclen[:-1] < 0.09 * lap])}
    hand.app.key("_1")
    hand.drag(hand.at(0.05), outward(before, 0.05, 10))
    assert hand.course is before and "ock" in hand.bench.notice.text

    for share in (0.45, 0.5, 0.55):
        hand.double_click(hand.at(share))
    assert len(hand.editor.edited.draft.handles) == 3
    hand.app.key("g")
    hand.app.enter("grid/field", "5")
    hand.drag(hand.at(0.5), outward(before, 0.5, 8))
    step = hand.editor.edited.draft.edits[-1].as_record()
    assert json.dumps(step).count('"drag"') and all(x % 5 == 0 for x in hand.editor.spot)
    far = before.center[np.abs(before.arclen[:-1] / lap - 0.5) > 0.06]
    assert {*map(tuple, far)} <= {*map(tuple, hand.course.center)}
    hand.drag(points_at(hand.course, hand.editor.edited.draft.handles[0]))
    hand.app.key("delete")
    assert len(hand.editor.edited.draft.handles) == 2

    hand.app.key("mod_shift", "r")
    hand.app.settle()
    assert kept <= {*map(tuple, hand.course.center)}
    assert max(away_from(before, point) for point in hand.course.center[::5]) > before.width
    assert_same(run_script(hand.bench), hand.course)


def test_figures_by_number_and_by_slider(hand):
    straight = max(edit.straights(hand.course), key=lambda part: part.length)
    place = points_at(hand.course, straight.start + straight.length / 2)
    hand.drag(place)
    hand.app.enter("width/field", "16")
    nearest = np.linalg.norm(hand.course.center - place, axis=1).argmin()
    assert math.dist(hand.course.left[nearest], hand.course.right[nearest]) == pytest.approx(
        16, 0.02
    )
    count = steps(hand.bench)
    hand.app.drag("height/slider", 0.55, 0.6, 0.7)
    assert steps(hand.bench) == count + 1 and hand.course.center[:, 2].max() > 1
    hand.app.enter("straight/field", f"{straight.length + 15:.1f}")
    longest = max(part.length for part in edit.straights(hand.course))
    assert longest == pytest.approx(straight.length + 15, abs=4)

    before = hand.course
    for text in ("-1", "nan", "wide"):
        hand.app.enter("width/field", text)
        assert hand.app.shows("width/refusal") and hand.course is before
    for text in ("1000", "1e-5", "1e9"):
        hand.app.enter("factor/field", text)
        assert hand.app.shows("factor/refusal") and hand.course is before
    hand.app.enter("lap/field", "1500")
    assert hand.course.length == pytest.approx(1500, 1e-2)
    hand.app.enter("min_radius/field", "200")
    assert hand.course.problems and not hand.bench.batch.valid[0]
    assert_same(run_script(hand.bench), hand.course)


def test_obstacles_and_the_ruler(hand):
    hand.app.key("_4")
    first, second = outward(hand.course, 0.3, 3), outward(hand.course, 0.6, 3)
    hand.drag(first)
    hand.drag(first, second)
    np.testing.assert_allclose(hand.bench.batch["obstacles"][0, 0, :2], second[:2], atol=1.5)
    assert_same(run_script(hand.bench), hand.course)
    hand.app.key("delete")
    assert not len(hand.course.obstacles)
    hand.app.key("_5")
    hand.drag(first, second)
    assert math.dist(*hand.editor.ruler) == pytest.approx(math.dist(first, second), abs=2)


def test_gates_are_moved_turned_raised_resized_added_reordered_and_removed(make_app):
    hand = Hand(make_app("drone-arena"))
    app, before, count = hand.app, hand.course, steps(hand.bench)

    def lever(name):
        return next(
            x.pixel for x in gate_modes._levers(app.camera, hand.course, 2) if x.name == name
        )

    to = before.position[2] + (1.0, 0.5, 0)
    hand.drag(before.position[2], to)
    np.testing.assert_allclose(hand.course.position[2], to, atol=0.15)
    hand.drag(lever("Turn"), np.add(to, (0, 4, 0)))
    assert hand.course.yaw[2] == pytest.approx(math.pi / 2, abs=0.06)
    hand.drag(lever("Raise"), lever("Raise") - (0, 20))
    assert hand.course.position[2, 2] > to[2] + 0.2
    hand.drag(
        lever("Resize"), 1.5 * lever("Resize") - 0.5 * app.camera.project(hand.course.position[2])
    )
    assert hand.course.half_size[2] == pytest.approx(1.5 * before.half_size[2], 0.08)
    assert steps(hand.bench) == count + 4
    app.settle()
    line = app.desk.the(FlightLine).points
    assert np.linalg.norm(line - hand.course.position[2], axis=1).min() < 0.01

    moved = hand.course.position[2]
    app.drag("order/slider", 0.5, 0.75, 1.0)
    assert (hand.course.position[-1] == moved).all() and steps(hand.bench) == count + 5
    middle = hand.course.position[:2].mean(0)
    hand.double_click(middle)
    np.testing.assert_allclose(hand.course.position[1], middle, atol=0.5)
    assert_same(run_script(hand.bench), hand.course)
    app.key("delete")
    assert len(hand.course.position) == len(before.position)


def test_a_sketch_over_a_scaled_picture_becomes_a_legal_road(hand):
    app, bench = hand.app, hand.bench
    Path("notes.png").write_text("not a picture")
    assert "notes.png" in hand.editor.open_picture(Path("notes.png"))
    assert hand.editor.open_picture(plan("hall.png")) is None
    app.settle()
    low, high = (np.append(corner, 0) for corner in bench.document.backdrop.box)
    hand.drag(low + (high - low) * (0.25, 0.5, 0), low + (high - low) * (0.75, 0.5, 0))
    app.enter("distance", "15")
    app.settle()
    assert bench.document.backdrop.width == pytest.approx(30, 0.01)

    app.key("_6")
    turns = np.linspace(0, 2 * np.pi, 40)
    loop = np.c_[11 * np.cos(turns), 7 * np.sin(turns), 0 * turns]
    loop[:, :2] += bench.document.backdrop.centre
    hand.drag(*loop)
    app.settle()
    road = hand.course
    assert hand.editor.edited.name == "sketch" and road.valid and 0.4 < road.width < 1.5
    assert shapely.LinearRing(road.left).is_simple and shapely.LinearRing(road.right).is_simple
    assert max(away_from(road, point) for point in loop) < 0.5
    assert_same(run_script(bench), road)


def make_edits(desk):
    """An edited gate course, a sketch, a picture, and on screen an edited track."""
    bench, editor = desk.bench, desk.editor
    bench.apply_preset("drone-arena")
    bench.wait()
    desk.enter("Edit")
    editor.apply(edit.Edit("resize_gate", index=1, opening=2.0))
    editor.stroke = [(x, y) for x, y in bean()[::4, :2].tolist()]
    editor.finish_sketch()
    editor.wait()
    editor.open_picture(plan("hall.png", (8, 6)))
    bench.apply_preset("club")
    bench.wait()
    bench.select(1)
    desk.enter("Edit")
    editor.apply(edit.Edit("lock", start=0.0, end=100.0), edit.Edit("add_handle", at=300.0))
    editor.apply(edit.Edit("set_width", at=400.0, width=15.0, reach=60.0))


def test_a_race_is_dragged_and_tilted_and_comes_back_from_a_project(make_app):
    app = make_app("drone-race")
    app.bench.set("race_hairpin", 1.0)
    app.settle()
    hand = Hand(app)
    before = hand.course
    hand.drag(before.position[0], before.position[0] + (0.4, 0, 0))
    app.enter("tilt/field", "10")
    after = hand.course
    assert after.position[0, 0] > before.position[0, 0] + 0.2 and after.flag.any()
    assert after.pitch[0] == pytest.approx(math.radians(10)) and after.valid
    assert app.desk.the(Session).save(app.desk, Path("race.tgproj")) is None
    opened(app, "race.tgproj")
    for again in app.bench.document.edited[0].course, run_script(app.bench):
        for name in "position", "flag", "via", "via_forward":
            np.testing.assert_allclose(getattr(again, name), getattr(after, name), atol=1e-6)


def test_edits_outlive_the_knobs_and_come_back_from_a_project_to_the_bit(make_app):
    app = make_app()
    make_edits(app.desk)
    app.key("s")
    before, script = app.bench.document, app.bench.as_python()
    assert len(before.edited) == 3 and before.stars[0].name == before.in_hand.name
    assert app.desk.the(Session).save(app.desk, Path("job.tgproj")) is None
    app.key("r")
    app.key("escape")
    app.bench.apply_preset("rally")
    app.settle()
    app.desk.enter("Edit")
    app.desk.enter("Generate")
    assert app.bench.document.edited == before.edited

    Path("hall.png").unlink()
    session = opened(app, "job.tgproj")
    after = app.bench.document
    assert app.desk.is_editing and app.bench.as_python() == script and not session.unsaved(app.desk)
    assert picks.is_starred(app.bench, 0)
    np.testing.assert_array_equal(after.backdrop.pixels.rgb, before.backdrop.pixels.rgb)
    assert after.backdrop.width == before.backdrop.width
    for old, new in zip(before.edited, after.edited, strict=True):
        assert_same(new.course, old.course)
        for part in ("locked", "handles", "limits", "edits"):
            assert getattr(new.draft, part) == getattr(old.draft, part)
    app.desk.editor.apply(edit.Edit("set_height", at=500.0, height=2.0, reach=80.0))
    assert_same(run_script(app.bench), app.desk.editor.edited.course)

    folder = storage.Folder(Path("autosave"))
    folder.write(storage.read(Path("job.tgproj")).project, None, relative_to=Path())
    assert "3 edited courses" in storage.summary(folder.path)


def test_a_track_stays_in_its_venue_and_takes_it_to_the_plan(make_app, monkeypatch):
    hall = Venue([(0, 0), (20, 0), (20, 12), (0, 12)])
    app, drawn = make_app("f1tenth-hall", venue=hall), []
    monkeypatch.setattr(io, "save", lambda courses, path, *_, **__: drawn.extend(courses) or [path])
    hand = Hand(app)
    top = hand.course.center[hand.course.center[:, 1].argmax()]
    hand.drag(top, np.array([top[0], 11.9, 0]))
    assert hand.editor.edited.is_work and hand.course.valid
    assert shapely.Polygon(hall.outline).buffer(-0.24).contains(hand.course.outline())
    assert_same(run_script(app.bench), hand.course)
    assert app.desk.the(Session).save(app.desk, Path("job.tgproj")) is None
    opened(app, "job.tgproj")
    for name in ("edited.pdf", "generated.pdf"):
        assert (
            app.desk.exports.courses(picks.picks(app.bench, "selected"), Path(name), "plan") is None
        )
        app.desk.exports.wait()
        app.desk.enter("Generate")
        app.settle()
    assert [course.venue for course in drawn] == [hall, hall]


def test_the_sample_of_version_2_opens(make_app):
    app = make_app()
    opened(app, shutil.copy(SAMPLES / "project-v2.tgproj", "old.tgproj"))
    gates, sketch, track = app.bench.document.edited
    assert not app.bench.notice.is_error and app.bench.document.in_hand is track
    assert gates.course.half_size[1] == 1 and sketch.name == "sketch" and sketch.course.valid
    assert 2 * track.course.half_width.max() == pytest.approx(15, 0.01)
    assert len(track.draft.edits) == 3 and track.draft.locked[0][1] == pytest.approx(100, abs=3)
    assert app.bench.document.backdrop.pixels.rgb.shape == (6, 8, 3)


def test_files_and_stars_are_edited_as_copies_and_can_be_driven_at_once(make_app):
    app = make_app()
    Path("bean.csv").write_text(table(with_widths(bean())))
    app.desk.files.open([Path("bean.csv")])
    app.desk.files.wait()
    files = app.bench.batch
    hand = Hand(app)
    hand.app.click("Mirror")
    assert hand.course.winding == -files.courses[0].winding
    assert_same(run_script(app.bench), hand.course)
    assert app.show("props", Props).scope.batch is app.bench.batch
    (group,) = app.drive(0.5).groups.values()
    assert away_from(hand.course, group["position"][-1, 0]) < hand.course.width / 2

    app.key("s")
    app.key("mod_ctrl", "_1")
    assert app.bench.batch is files
    app.key("mod_ctrl", "d")
    hand = Hand(app)
    hand.app.click("Reverse")
    assert len(app.bench.document.edited) == 2
    assert_same(run_script(app.bench), hand.course)
    shown = fingerprint(app.bench.batch)
    app.turn_to("Edited")
    app.click("edited/0")
    assert fingerprint(app.bench.batch) != shown
    app.click("edited/0/remove")
    app.settle()
    assert len(app.bench.document.edited) == 1 and not app.desk.is_editing
    app.turn_to("Editor")
    assert app.shows("Edit the selection")


@pytest.mark.window
def test_in_the_real_window_a_hairpin_is_widened_saved_reopened_and_exported(open_window):
    def road_in(window):
        return window.ask("desk.editor.edited.course.center.copy()")

    def tightest_near(points, place):
        """The least radius of the circles through three points in a row, within 30 m."""
        a, b = np.roll(points, 1, 0) - points, np.roll(points, -1, 0) - points
        sides = np.prod([np.linalg.norm(x, axis=1) for x in (a, b, a - b)], 0)
        radii = sides / np.maximum(2 * np.linalg.norm(np.cross(a, b), axis=1), 1e-12)
        return radii[np.linalg.norm(points - place, axis=1) < 30].min()

    def type_in(window, name, text):
        window.click(name)
        window.key("ctrl+a")
        window.type(f"{text}\r")

    window = open_window("--num-envs", 4, "--select", 0, "--size", "1000x640")
    window.click("workspace/Edit")
    window.settle()
    first = road_in(window)
    corners = window.ask("__import__('track_gen.edit').edit.corners(desk.editor.edited.course)")
    hairpin = max(corners, key=lambda corner: abs(corner.angle))
    apex = window.ask(
        f"__import__('track_gen.edit').edit.measure(desk.editor.edited.course, {hairpin.apex})"
    ).position
    wanted = round(1.4 * hairpin.radius)
    window.click(window.pixel_of(0, apex))
    type_in(window, "radius/field", wanted)
    window.until("len(desk.editor.edited.draft.edits) == 1")
    widened = road_in(window)
    assert tightest_near(first, apex) < 0.8 * wanted
    assert tightest_near(widened, apex) == pytest.approx(wanted, 0.1)

    window.click("Move the start")
    window.click(window.pixel_of(0, widened[40]))
    window.until("len(desk.editor.edited.draft.edits) == 2")
    assert math.dist(road_in(window)[0], widened[40]) < 6
    window.key("ctrl+z")
    np.testing.assert_array_equal(road_in(window), widened)

    window.key("ctrl+s")
    type_in(window, "dialog/name", "job.tgproj")
    window.until("desk.dialog is None")
    window.close()

    window = open_window("job.tgproj", "--size", "1000x640")
    window.until("desk.is_editing")
    np.testing.assert_array_equal(road_in(window), widened)
    window.key("ctrl+e")
    window.click("export/format")
    window.click("export/format=npz")
    type_in(window, "dialog/name", "mine.npz")
    window.until("desk.dialog is None and desk.exports.task is None")
    (exported,) = io.read("mine.npz")
    assert exported.valid
    np.testing.assert_allclose(exported.center, widened, atol=1e-4)
