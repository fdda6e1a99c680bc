"""Banked, open and crossing roads in the window: what is drawn, the profile, and the editor."""

import shutil
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
from matplotlib.figure import Figure

from tests import roads3d
from tests.workbench.test_editing import Hand, assert_same, run_script, steps
from tests.workbench.test_project import SAMPLES, opened
from track_gen import io
from viz.drawing import draw_track
from workbench.kit import widgets
from workbench.model.batches.loaded import LoadedBatch, Sources
from workbench.model.editing.figures import Figures
from workbench.overlays.checkpoints import PASSED, Checkpoints
from workbench.overlays.ground import Ground
from workbench.overlays.probe import Probe
from workbench.overlays.profiles import Curvature
from workbench.overlays.racing_line import RacingLine
from workbench.overlays.sdf import Sdf
from workbench.panels.profile import ProfilePanel
from workbench.project.session import Session
from workbench.view import bridges
from workbench.view.roads import Roads


def showing(make_app, *roads):
    app = make_app()
    app.bench.show_loaded("tracks", {"tracks": Given(roads, Sources(), "cpu", time.perf_counter())})
    app.settle()
    app.desk.viewpoint.focus(0)
    app.settle()
    return app


class Given(LoadedBatch):
    title = "roads"


def triangles(app, mesh, env=0):
    """Those in that env's cell, in its own coordinates."""
    corners, grid = mesh.shape.vertices[mesh.shape.faces], app.bench.grid
    is_own = (abs(corners - grid.centres[env])[..., :2] < grid.pitch / 2).all((1, 2))
    return corners[is_own] - grid.offsets[env]


def shadow(corners):
    shapes = shapely.polygons(corners[..., :2])
    return shapely.union_all(shapes[shapely.area(shapes) > 1e-7])


def half_circle():
    turn = np.linspace(0, np.pi, 100)
    return roads3d.ribbon(np.c_[12 * np.cos(turn), 12 * np.sin(turn), 0 * turn], 1.1, -0.3, False)


def test_an_open_road_is_drawn_with_its_run_offs_and_nothing_that_closes_it(make_app):
    road = half_circle()
    app = showing(make_app, road)
    drawn = shadow(triangles(app, app.desk.the(Roads).mesh))
    aprons = shapely.box(10.9, -2.2, 13.1, 0), shapely.box(-13.1, -2.2, -10.9, 0)
    whole = shapely.union_all([road.outline(), *aprons])
    assert drawn.symmetric_difference(whole).area < 0.01 * whole.area
    assert whole.buffer(0.6).covers(shadow(triangles(app, app.desk.the(Roads).marks)))

    for name, kind in ("curvature", Curvature), ("raceline", RacingLine):
        corners = triangles(app, app.show(name, kind).mesh)
        assert road.outline().buffer(0.2).covers(shadow(corners))
        above = corners[..., 2] - (np.hypot(corners[..., 0], corners[..., 1]) - 12) * np.tan(0.3)
        assert 0 < above.min() <= above.max() < 0.05  # it lies on the bank

    probe = app.show("probe.along=0.5,probe.aside=0.5", Probe)
    assert probe.position == pytest.approx((0, 12.5, 0.5 * np.tan(0.3)), abs=0.01)


def test_the_line_follower_drives_an_open_road_once_and_stops(make_app):
    app = showing(make_app, half_circle())
    checkpoints = app.show("checkpoints,raceline,autopilot.noise=0,autopilot.step=0.1", Checkpoints)
    (group,) = app.drive(15).groups.values()
    path = group["position"][:, 0]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 1.2
    assert path[-1, :2] == pytest.approx((-12, -1.1), abs=0.1)
    assert group["laps"][-1, 0] == 1 and not group["colliding"].any()
    assert (checkpoints.states == PASSED).all()
    racing = app.desk.the(RacingLine)
    assert racing.ghost.position[:2] - app.bench.grid.offsets[0, :2] == pytest.approx(
        racing.line.center[-1, :2], abs=1e-4
    )


def test_nothing_that_is_drawn_blocks_the_road_under_a_bridge(make_app):
    road = roads3d.figure_eight()
    app = showing(make_app, road, roads3d.banked_circle())
    tunnel = shapely.LineString(road.center[85:115, :2]).buffer(1.0, cap_style="flat")
    for layer in Roads, Ground:
        corners = triangles(app, app.desk.the(layer).mesh)
        low, high = corners[..., 2].min(1), corners[..., 2].max(1)
        inside = shapely.intersects(tunnel, shapely.multipoints(corners[..., :2]))
        assert (low < 0.1).any() and not (inside & (high > 0.1) & (low < 0.8)).any()
    parapets = triangles(app, app.desk.the(Roads).mesh).reshape(-1, 3)
    assert np.hypot(*parapets[parapets[:, 2] > 1.05, :2].T).max() < 5

    sdf = app.show("sdf.whole_batch=true", Sdf)
    assert sdf.scope.chosen == (1,) and np.isfinite(sdf.made.values).all()
    assert app.desk.the(Ground).mesh.shape is None


def point_in_plot(app, name, share):
    place = widgets.places[f"profile/{name}"]
    return place.x + share * place.width, place.y + place.height / 3


def test_the_profile_has_the_heights_the_bank_and_the_bridge_and_follows_the_pointer(make_app):
    road = roads3d.figure_eight(bank=0.2)
    app = showing(make_app, road)
    panel = app.desk.the(ProfilePanel)
    ((under, over, _),) = (relief := panel.relief).bridges
    assert (under, over) == pytest.approx((road.length / 4, 3 * road.length / 4), abs=0.5)
    assert [relief.at(relief.center[:, 2], at) for at in (under, over)] == pytest.approx(
        [0, 1], abs=0.01
    )
    assert relief.bank[[0, 200]] == pytest.approx(np.degrees([-0.2, 0.2]), abs=0.01)

    app.point_at(0, road.center[40])
    app.frames(2)
    assert panel.cursor == pytest.approx(road.arclen[40], abs=0.01)
    app.io.add_mouse_pos_event(*point_in_plot(app, "bank", 0.5))
    app.frames(3)
    place = relief.points_at(panel.cursor)
    assert panel.cursor == pytest.approx(road.length / 2, rel=0.1)
    app.click("profile/bank")
    app.settle()
    assert app.camera.goal.target - app.bench.grid.offsets[0] == pytest.approx(place, abs=2)


def test_a_stretch_is_banked_by_hand_undone_and_kept_in_a_project(make_app):
    app = showing(make_app, roads3d.stage())
    hand = Hand(app)
    first, before = hand.course, steps(app.bench)
    hand.drag(*(point_in_plot(app, "height", share) for share in (0.3, 0.4, 0.5)))
    start, end = hand.editor.stretch_on(first)
    assert end - start == pytest.approx(0.2 * first.length, rel=0.1)
    app.enter("bank/field", "8")
    inside = (first.arclen[:-1] >= start) & (first.arclen[:-1] <= end)
    assert np.degrees(hand.course.bank[inside]) == pytest.approx(8)
    assert steps(app.bench) == before + 1 and not hand.course.closed
    assert_same(run_script(app.bench), banked := hand.course)

    assert app.desk.the(Session).save(app.desk, Path("stage.tgproj")) is None
    app.bench.undo()
    app.settle()
    assert not hand.course.bank.any()
    opened(app, "stage.tgproj")
    assert hand.course.closed is False and np.array_equal(hand.course.left, banked.left)


def test_a_click_on_a_bridge_takes_the_deck(make_app):
    app = showing(make_app, roads3d.figure_eight())
    hand = Hand(app)
    app.desk.viewpoint.look_from(top=True)
    app.settle()
    hand.drag(hand.course.center[100])  # on the road beneath
    assert hand.editor.place_on(hand.course) == pytest.approx(0.75 * hand.course.length, abs=1)
    app.enter("height/field", "0.5")
    assert {problem.kind for problem in hand.course.problems} == {"headroom"}
    app.enter("height/field", "1.5")
    assert hand.course.valid and hand.course.center[[100, 300], 2] == pytest.approx(
        [0, 1.5], abs=0.01
    )


def test_the_sample_of_version_3_opens(make_app):
    app = make_app()
    opened(app, shutil.copy(SAMPLES / "project-v3.tgproj", "old.tgproj"))
    (stage,) = app.bench.document.edited
    assert not app.bench.notice.is_error and stage.course.closed is False
    assert np.degrees(stage.course.bank.max()) == pytest.approx(8)
    assert stage.draft.edits[0].name == "set_bank" and stage.draft.limits.max_twist > 0


def test_a_gallery_leaves_an_open_road_open_and_draws_a_deck_last():
    stage, eight = half_circle(), roads3d.figure_eight()
    tracks, (one, other) = io.batch_of([stage, eight]), Figure().subplots(2)
    draw_track(one, tracks, 0)
    lines = shapely.multilinestrings([shapely.LineString(line.get_xydata()) for line in one.lines])
    assert lines.hausdorff_distance(stage.outline().boundary) < 1e-3
    draw_track(other, tracks, 1)
    (deck,) = [part for part in other.collections if 2 < part.zorder < 2.3]
    corners = np.vstack([path.vertices for path in deck.get_paths()])
    assert (
        shapely.LineString(eight.center[280:320, :2])
        .buffer(1.11)
        .covers(shapely.multipoints(corners))
    )


def test_a_deck_is_the_same_however_often_the_points_repeat():
    road, flags = roads3d.figure_eight(), np.array([True])
    scene = SimpleNamespace(batch=SimpleNamespace(crosses=flags, is_open=~flags))
    once, often = (
        bridges.headroom_under(
            scene, np.array([0]), road.left.repeat(n, 0)[None], road.right.repeat(n, 0)[None]
        )[0]
        for n in (1, 30)
    )
    assert once[300] == pytest.approx(1, abs=0.01) and not once[:250].any()
    np.testing.assert_allclose(often, once.repeat(30), atol=1e-6)


def test_the_rows_of_a_place_stay_put_and_read_back_what_was_typed(make_app):
    app = showing(make_app, roads3d.figure_eight())
    editor, layouts, extras = Hand(app).editor, set(), set()
    figures = Figures(editor)
    for at in np.linspace(1, editor.base.course.length - 1, 12):
        editor.select(at)
        extras.add(frozenset(knob.name for knob in figures.of_selection()))
        app.frames(2)
        layouts.add(tuple(widgets.places[f"{row}/label"].y for row in ("width", "bank", "stretch")))
    assert len(extras) > 1 and len(layouts) == 1
    editor.select(editor.base.course.arclen[40:42].mean() - 0.02)  # between two points, on a slope
    for name, value in ("height", 0.7), ("bank", 9.0), ("width", 2.9):
        figures.of_selection()
        figures.set(name, value)
        assert {knob.name: knob.default for knob in figures.of_selection()}[name] == value


def test_parapets_are_closed_and_their_outline_is_a_pixel_wide(monkeypatch):
    monkeypatch.setattr(bridges, "dimmed", lambda showing, envs, colours: colours)
    outer = np.array([[(x, 1.0, 0.0) for x in range(6)]])
    decks = np.array([[0, 1, 1, 1, 1, 0]])
    shape = bridges.parapets(None, np.array([0]), outer, outer * (1, -1, 1), decks, 0.001)
    corners = shape.vertices[shape.faces]
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    assert abs(areas[:, 0]).sum() == pytest.approx(4 * 0.1 * 0.12)  # two ends of two walls
    assert abs(corners[..., 1]).max() == pytest.approx(1.101)
