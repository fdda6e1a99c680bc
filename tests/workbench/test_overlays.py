"""What each overlay draws, against the library's arrays for the whole batch."""

import numpy as np
import pytest
import shapely
import warp as wp
from imgui_bundle import imgui
from scipy.spatial import KDTree

from track_gen.checkpoints import CheckpointSampler
from track_gen.collision import CollisionChecker
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import CourseLine, curvature, speed_profile
from track_gen.props import PropSampler
from track_gen.settings import SettingsError
from workbench import opening, palette
from workbench.app import FIRST_SIZE
from workbench.kit import widgets
from workbench.model.driving.drive import Driver
from workbench.model.driving.lines import Lines
from workbench.model.knobs.editing import slider_value
from workbench.model.knobs.sizes import suited
from workbench.overlays.checkpoints import AHEAD, NEXT, PASSED, Checkpoints
from workbench.overlays.derived import Derived
from workbench.overlays.frames import Frames
from workbench.overlays.heightfield import Heightfield
from workbench.overlays.probe import Probe
from workbench.overlays.profiles import Curvature, Speed
from workbench.overlays.props import Props
from workbench.overlays.sdf import Sdf, SdfError
from workbench.overlays.stages import Stages
from workbench.parts import make_parts
from workbench.view import solids
from workbench.view.keys import Keys
from workbench.view.layer import Overlay
from workbench.view.painter import Painter

ROADS, EVERY = ["default", "hills"], ["default", "hills", "gates-3d"]
ALL = "sdf,sdf-error,props,checkpoints,frames,curvature,speed,heightfield,probe"


def rows(app, array):
    values = array.numpy()
    return values.reshape(len(app.bench.batch), -1, *values.shape[1:])


def drawn(app, overlay):
    """The vertices, in the selected env's own frame."""
    return overlay.mesh.shape.vertices - app.bench.grid.offsets[app.bench.selected]


def road(batch, env):
    outer, inner = (batch[side][env, : batch.count[env], :2] for side in ("outer", "inner"))
    return shapely.Polygon(outer, [inner])


def signed_distance(batch, env, xy):
    area, points = road(batch, env), shapely.points(np.asarray(xy, float))
    return shapely.distance(area.boundary, points) * np.where(area.contains(points), 1, -1)


def line_of(batch):
    return CourseLine(batch.result).result if batch.is_gates else batch.result


@pytest.mark.parametrize("preset", ROADS)
def test_each_vertex_of_the_sdf_shows_its_own_envs_texel(make_app, preset):
    app = make_app(preset)
    texels = app.show("sdf.resolution=48,sdf.whole_batch=true", Sdf).texels
    batch, grid = app.bench.batch, app.bench.grid
    field = CollisionChecker(batch.result, 1, "sdf", 48).field
    envs = np.array([grid.env_at(vertex) for vertex in texels.vertices])
    assert set(envs) == set(np.flatnonzero(batch.valid))
    low, high = field.lo.numpy()[envs], field.hi.numpy()[envs]
    x, y = (48 * ((texels.vertices - grid.offsets[envs])[:, :2] - low) / (high - low)).T
    u, v = (texels.places * len(texels.atlas)).astype(int).T
    clear = (np.abs(x - x.round()) > 0.01) & (np.abs(y - y.round()) > 0.01)
    expected = field.distance.numpy().reshape(-1, 48, 48)[envs, y.astype(int), x.astype(int)]
    np.testing.assert_array_equal(texels.atlas[v, u][clear], expected[clear])
    assert clear.mean() > 0.8


@pytest.mark.parametrize("preset", ROADS)
def test_the_value_under_the_pointer(make_app, preset):
    app = make_app(preset)
    sdf, batch, env = app.show("sdf", Sdf), app.bench.batch, app.bench.selected
    app.desk.viewpoint.look_from(top=True)
    app.frames(2)
    point = 0.7 * batch["center"][env, 9] + 0.3 * batch["outer"][env, 9]
    app.point_at(env, point)
    expected = signed_distance(batch, env, point[:2])
    assert sdf.reading == pytest.approx((expected, expected), abs=0.04 * batch.width)


def test_the_sdfs_error_is_its_distance_from_shapelys(make_app):
    app = make_app()
    error, batch, env = (
        app.show("sdf-error.resolution=128", SdfError),
        app.bench.batch,
        app.bench.selected,
    )
    made, side = error.made, len(error.texels.atlas)
    shares = (
        np.stack(np.meshgrid(np.arange(side), np.arange(side)), -1).reshape(-1, 2) + 0.5
    ) / side
    xy = made.low[0] + shares * (made.high[0] - made.low[0])
    device = batch.result.layout.device
    points = wp.array(np.c_[xy, 0 * xy[:, 0]], dtype=wp.vec3f, device=device)
    checker = CollisionChecker(batch.result.view(env, env + 1), len(xy), "sdf", 128)
    nothing = wp.zeros(len(xy), wp.quatf, device), wp.zeros(len(xy), wp.vec2f, device)
    expected = np.abs(
        checker.query(points, *nothing).distance.numpy() - signed_distance(batch, env, xy)
    )
    np.testing.assert_allclose(error.texels.atlas.ravel(), expected, atol=2e-5)
    assert error.largest == pytest.approx(expected.max(), rel=1e-2)


@pytest.mark.parametrize("preset", ROADS)
def test_cones_and_walls_stand_on_the_samplers_poses(make_app, preset):
    app = make_app(preset)
    props, batch, env = (
        app.show(f"props.spacing={app.bench.batch.width}", Props),
        app.bench.batch,
        app.bench.selected,
    )
    walls = PropSampler(batch.result, batch.width, "outer", "segments").result
    cones = PropSampler(batch.result, batch.width, "inner").result
    num_walls, num_cones = walls.count.numpy()[env], cones.count.numpy()[env]
    boxes, tips = np.split(drawn(app, props), [num_walls * 20])
    bases = tips.reshape(num_cones, -1, 4, 3)[:, :, 0].mean(1)
    np.testing.assert_allclose(bases, rows(app, cones.position)[env, :num_cones], atol=1e-5)
    feet = boxes.reshape(num_walls, 5, 4, 3)[:, :4, 0]
    np.testing.assert_allclose(feet.mean(1), rows(app, walls.position)[env, :num_walls], atol=1e-5)
    lengths = np.linalg.norm(feet[:, 0] - feet[:, 1], axis=1)
    np.testing.assert_allclose(lengths, rows(app, walls.length)[env, :num_walls], rtol=1e-3)

    assert props.mesh.shape.colours[:20, 2].min() > 0.35, "grey"
    app.show("props.max_props=5")
    red, green, _ = props.mesh.shape.colours.T
    assert len(red) == 5 * (20 + 28) and np.allclose(green / red, palette.BAD[1])


@pytest.mark.parametrize("preset", EVERY)
def test_checkpoints_follow_the_agents_progress(make_app, preset):
    app = make_app(preset)
    overlay, batch, env = (
        app.show(f"checkpoints.spacing={2 * app.bench.batch.width}", Checkpoints),
        app.bench.batch,
        app.bench.selected,
    )
    source = (
        batch.result if batch.is_gates else CheckpointSampler(batch.result, 2 * batch.width).result
    )
    count = source.count.numpy()[env]
    middles = drawn(app, overlay).reshape(count, -1, 3).mean(1)
    middles -= overlay.scope.lift(4) * (not batch.is_gates)
    np.testing.assert_allclose(middles, rows(app, source.position)[env, :count], atol=1e-5)
    assert overlay.states.tolist() == [NEXT] + [AHEAD] * (count - 1)

    app.show("autopilot.noise=0,autopilot.step=0.1")
    recording = app.drive(4.0)
    passed = len([e for e in recording.events("checkpoint") if e.env == env])
    count = recording.checkpoints.count.numpy()[env]
    assert 2 <= passed < count
    assert overlay.states.tolist() == [PASSED] * passed + [NEXT] + [AHEAD] * (count - passed - 1)
    assert len(np.unique(overlay.mesh.shape.colours, axis=0)) == 3


@pytest.mark.parametrize("preset", EVERY)
def test_frames_are_the_lines_own_and_the_foot_point_is_the_nearest(make_app, preset):
    app = make_app(preset)
    frames, batch, env = app.show("frames.size=0.25", Frames), app.bench.batch, app.bench.selected
    line = line_of(batch)
    count = line.count.numpy()[env]
    center, tangent = (rows(app, a)[env, :count] for a in (line.center, line.tangent))
    vertices = drawn(app, frames)[: -2 * count if batch.is_gates else None]
    arrows = vertices.reshape(3, -1, *solids.ARROW.shape)
    tails = arrows[:, :, 1, :2].mean(2)
    along, left, up = (arrows[:, :, 0, 0] - tails) / 0.25
    away, slots = KDTree(center).query(tails[0] - frames.scope.lift(5))
    assert away.max() < 1e-5 and len(slots) > 5
    np.testing.assert_allclose(along, tangent[slots], atol=1e-4)
    np.testing.assert_allclose(left, solids.unit(np.cross([0, 0, 1], along)), atol=2e-2)
    np.testing.assert_allclose(up, np.cross(along, left), atol=2e-2)

    app.show(f"probe,autopilot.offset={0.2 * batch.width},autopilot.noise=0,autopilot.step=0.25")
    app.drive(1.0)
    app.point_at(env, app.desk.the(Probe).position)
    of_probe, of_agent = frames.fixes
    assert (of_probe.window, of_agent.window) == (None, 8)
    assert of_agent.n == pytest.approx(0.2 * batch.width, rel=0.1)
    foot = frames.made.at(frames.made.center, 0, of_agent.s)
    assert np.linalg.norm(foot - of_agent.position) == pytest.approx(of_agent.n, rel=0.05)


@pytest.mark.parametrize("preset", EVERY)
def test_the_road_is_coloured_by_curvature_and_speed_and_the_cursor_is_linked(make_app, preset):
    app = make_app(preset)
    app.show(f"curvature.window=1,speed.grip={2 * app.bench.batch.width}")
    batch, env, w = app.bench.batch, app.bench.selected, app.bench.batch.width
    line = line_of(batch)
    count = line.count.numpy()[env]
    center, arclen = (rows(app, a)[env, :count] for a in (line.center, line.arclen))
    kappa = rows(app, curvature(line, 1))[env, :count]
    limits = 2 * w, 0.7 * w, 1.2 * w, 5 * w
    speed = rows(app, speed_profile(line, *limits))[env, :count]
    assert speed.min() > 0
    sharpest = np.abs(kappa).max()
    for kind, values, ends in (
        (Curvature, kappa, (-sharpest, sharpest)),
        (Speed, speed, (speed.min(), speed.max())),
    ):
        overlay = app.desk.the(kind)
        middle = drawn(app, overlay)[1::2] - overlay.scope.lift(2.5)
        np.testing.assert_allclose(middle, center, atol=1e-5)
        expected = solids.ramp(kind.colours, values, *ends)
        np.testing.assert_allclose(overlay.mesh.shape.colours[::2], expected, atol=1e-4)

    app.point_at(env, center[7])
    assert overlay.cursor.place == (env, arclen[7])
    plot = widgets.places["lap/speed"]
    app.io.add_mouse_pos_event(plot.x + 0.75 * plot.width, plot.y + 0.3 * plot.height)
    app.frames(3)
    assert overlay.cursor.place[1] == pytest.approx(0.74 * arclen[-1], rel=0.05)


def test_the_heightfield_has_a_vertex_at_each_texel(make_app):
    app = make_app("hills")
    overlay, env = app.show("heightfield.resolution=20", Heightfield), app.bench.selected
    field = HeightFieldBaker(app.bench.batch.result, 20).result
    points = (drawn(app, overlay) + overlay.scope.lift(1)).reshape(20, 20, 3)
    np.testing.assert_allclose(points[..., 2].ravel(), rows(app, field.height)[env], atol=1e-6)
    low, high = field.lo.numpy()[env], field.hi.numpy()[env]
    np.testing.assert_allclose(points[0, -1, :2], low + (high - low) * (0.975, 0.025), atol=1e-5)


def test_on_a_real_circuit_the_marks_are_large_enough_to_see_and_to_grab(make_app):
    app = make_app("grand-prix", num_envs=2)
    frames, probe = app.show("frames,probe", Frames), app.desk.the(Probe)

    def arrow_length():
        arrow = frames.mesh.shape.vertices[:16].reshape(solids.ARROW.shape)
        return np.linalg.norm(arrow[0, 0] - arrow[1, :2].mean(0))

    assert 12 < arrow_length() * app.camera.pixels_per_unit < 25
    assert set(probe.grips) == {"move"}, "the others would cover it"
    app.desk.viewpoint.zoom(16, probe.grips["move"])
    app.frames(3)
    assert arrow_length() == pytest.approx(0.3 * app.bench.batch.width, rel=1e-3)
    assert set(probe.grips) == {"move", "size", "turn"}


def test_scattered_boxes_are_classed_as_shapely_does(make_app):
    app = make_app()
    probe, batch, env = app.show("probe.scatter=200", Probe), app.bench.batch, app.bench.selected
    boxes = shapely.polygons(drawn(app, probe)[:800, :2].reshape(200, 4, 2))
    is_red = np.isclose(probe.mesh.shape.colours[:800:4], palette.BAD).all(1)
    np.testing.assert_array_equal(is_red, ~road(batch, env).contains(boxes))
    assert 20 < is_red.sum() < 190


def test_the_probes_grips_turn_and_resize_it(make_app):
    app = make_app()
    probe, env, w = app.show("probe", Probe), app.bench.selected, app.bench.batch.width
    for grip, to in (("turn", (0, w, 0)), ("size", (0.4 * w, -w, 0))):
        app.io.add_mouse_pos_event(*probe.grips[grip])
        app.io.add_mouse_button_event(0, True)
        app.frames(3)
        app.point_at(env, probe.position + to)
        app.io.add_mouse_button_event(0, False)
        app.frames(2)
    knobs = probe.options.values
    assert (knobs.yaw, knobs.length, knobs.width) == pytest.approx((90, 2 * w, 0.8 * w), rel=0.04)
    assert app.bench.selected == env and app.desk.viewpoint.follows == "selection"


def drag_probe(app, probe, point):
    app.io.add_mouse_pos_event(*probe.grips["move"])
    app.io.add_mouse_button_event(0, True)
    app.frames(3)
    app.point_at(app.bench.selected, point)
    app.io.add_mouse_button_event(0, False)
    app.frames(2)


def test_the_probe_keeps_its_place_on_the_lap_through_a_reroll_and_an_undo(make_app):
    app = make_app("club")
    probe, batch, env = app.show("probe", Probe), app.bench.batch, app.bench.selected
    point = batch["center"][env, 90] - 4 * batch["normal"][env, 90]
    drag_probe(app, probe, point)
    np.testing.assert_allclose(probe.position, point, atol=0.5)  # ImGui's mouse is in whole pixels
    knobs, before = probe.options.values, probe.position
    assert (knobs.along, knobs.aside) == pytest.approx((90 / batch.count[env], 4), rel=0.1)

    app.bench.reroll()
    app.settle()
    assert np.linalg.norm(probe.position - before) > 5
    assert probe.fix.s / app.bench.batch.lengths[env] == pytest.approx(knobs.along, abs=2e-3)
    assert probe.fix.n == pytest.approx(knobs.aside, rel=0.02)
    app.bench.undo()
    app.settle()
    np.testing.assert_array_equal(probe.position, before)


@pytest.mark.parametrize("preset", EVERY)
def test_any_point_has_a_place_on_the_lap_that_leads_back_to_it(make_bench, preset):
    batch = make_bench(preset, num_envs=2).batch
    env = int(batch.valid.argmax())
    lines = Lines(batch.part([env]))
    for point in np.random.default_rng(0).uniform(batch.low[env] - 0.2, batch.high[env], (60, 3)):
        back = lines.point_at(0, *lines.place_of(0, point))
        np.testing.assert_allclose(back, point, atol=2e-3 * batch.width)


def test_the_probes_card_keeps_off_it_and_is_silent_in_a_replay(make_app, monkeypatch):
    app, plates, plate = make_app(), [], Painter.plate
    probe, view = app.show("probe", Probe), app.camera.viewport

    def note(painter, place, edge):
        plates.append((place, edge))
        plate(painter, place, edge)

    def cards():
        plates.clear()
        app.frames()
        return [place for place, edge in plates if edge in (palette.GOOD, palette.BAD)]

    monkeypatch.setattr(Painter, "plate", note)
    (first,) = cards()
    app.desk.viewpoint.pan(*(first.centre - probe.grips["move"]))
    (moved,) = cards()
    assert first.holds(probe.grips["move"]) and view.holds(moved.centre)
    assert not moved.holds(list(probe.grips.values())).any()

    app.drive(0.02)
    assert not cards()
    app.io.add_mouse_pos_event(*probe.grips["move"])
    assert len(cards()) == 1


def test_a_click_folds_the_legend_and_selects_nothing(make_app):
    app = make_app()
    legend, env = app.show("sdf,props,curvature", Keys), app.bench.selected
    tall = legend.place.height
    for folded in (True, False):
        app.io.add_mouse_pos_event(*legend.place.centre)
        for down in (True, False):
            app.io.add_mouse_button_event(0, down)
            app.frames(2)
        assert (legend.options.values.state == "folded", app.bench.selected) == (folded, env)
        assert (legend.place.height < tall / 2, app.camera.covered == 0) == (folded, folded)


def test_knobs_have_labels_of_their_own_and_units_that_people_use():
    for part in make_parts():
        for options in part.all_options if isinstance(part, Overlay | Driver) else ():
            for knob in options.values.declared().values():
                assert knob.unit in ("", "m", "m/s", "m/s²", "s", "°", "stops", "1/km"), knob
                assert options.values.__dataclass_fields__[knob.name].metadata["knob"].label, knob


def test_a_spacing_that_is_far_too_small_is_refused_with_the_least(make_app):
    app = make_app("club", num_envs=1)
    overlay = app.show("checkpoints.spacing=0.0001", Checkpoints)
    assert overlay.made is None and "at least 0.00" in overlay._task.problem


def test_the_sphere_touches_a_gates_bar(make_app):
    app = make_app("gates-3d")
    probe, batch, env = app.show("probe", Probe), app.bench.batch, app.bench.selected
    assert not probe.verdicts.hits[0], "it starts in the middle of gate 0"
    app.io.add_key_event(imgui.Key.mod_ctrl, True)
    app.point_at(env, batch["left"][env, 2])
    app.io.add_mouse_button_event(0, True)
    app.frames(2)
    assert probe.verdicts.results["frames"]["depth"][0] == pytest.approx(0.3 * batch.width, rel=0.1)


def test_overlays_follow_regeneration_and_survive_every_knobs_ends(make_app):
    app = make_app(num_envs=2)
    app.show(ALL)
    overlays = [o for o in app.desk.all(Derived) if o.name != "ground"]  # level roads have none
    before = [overlay.made for overlay in overlays]
    app.bench.set("scale", 1.5)
    app.settle()
    for overlay, old in zip(overlays, before, strict=True):
        assert overlay.made is not None and overlay.made is not old
        assert overlay.scope.batch is app.bench.batch
    parts = *overlays, app.desk.the(Probe)
    for part in parts:
        for other in parts:
            other.shown = other is part
        for options, knob in [(o, knob) for o in part.all_options for knob in o.active_knobs()]:
            knob, _ = suited(options.values, knob, app.bench.batch.width)
            ends = knob.choices or (True,) * (knob.kind == "bool")
            for value in ends or (slider_value(knob, 0), slider_value(knob, 0.7)):
                options.set(knob.name, value)
                app.settle()
                assert not options.refusals, knob
                assert (part.made if part in overlays else part.verdicts) is not None, knob
            options.set(knob.name, knob.default)


def test_overlays_draw_nothing_where_the_library_has_nothing(make_app):
    app = make_app(num_envs=16, relax_iters=0, half_width=0.08)
    app.show(ALL)
    app.bench.select_next_invalid()
    app.settle()
    assert all(o.made is None and o.mesh.shape is None for o in app.desk.all(Derived))
    app.bench.apply_preset("gates")
    app.settle()
    app.desk.viewpoint.focus(int(app.bench.batch.valid.argmax()))
    app.settle()
    shown = {overlay.name for overlay in app.desk.all(Derived) if overlay.made is not None}
    assert shown == {"checkpoints", "frames", "curvature", "speed"}


@pytest.mark.parametrize("preset", ["default", "club", "gates"])
def test_the_stages_end_at_the_course_on_screen(make_app, preset):
    app = make_app(preset)
    stages, batch, env = app.show("stages", Stages), app.bench.batch, app.bench.selected
    for index in range(1, len(stages.snapshots))[:6]:
        app.click("stages/on")
        assert stages.index == index
        assert {app.bench.grid.env_at(point) for point in np.median([stages.line], 1)} == {env}
    app.click("stages/slider", 0.999)
    expected = batch.points[env, : batch.count[env]] + app.bench.grid.offsets[env]
    np.testing.assert_allclose(stages.line[:, :2], expected[:, :2], atol=1e-4 * batch.width)


def test_the_help_fits_the_first_window(panels):
    panels.io.display_size = FIRST_SIZE
    panels.key("f1")
    panels.frames(3)
    assert 400 < widgets.places["dialog/close"].y < FIRST_SIZE[1] - 40


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("sfd", "sdf"),
        ("sdf.res=9", "resolution"),
        ("sdf.resolution=2", "8"),
        ("autopilot", "overlay"),
    ],
)
def test_show_refuses_what_it_does_not_know(wanted, message):
    with pytest.raises(SettingsError, match=message):
        opening.switch_on(make_parts(), wanted)


@pytest.mark.window
def test_in_the_window_the_probe_leaves_the_road_and_the_keys_drive(open_window):
    window = open_window("--num-envs", 1, "--select", 0, "--show", "probe,autopilot.step=0.1")
    probe = "next(part for part in desk.all(object) if getattr(part, 'name', '') == 'probe')"
    assert window.ask("desk.viewpoint.follows") == "selection"
    assert not window.ask(f"{probe}.verdicts.hits[0]")
    start = window.ask(f"{probe}.position")
    center, outer = (window.ask(f"batch[{name!r}][0, 12]") for name in ("center", "outer"))
    window.drag(window.pixel_of(0, start), window.pixel_of(0, outer + 0.6 * (outer - center)))
    results = window.ask(f"{probe}.verdicts.results")
    assert [found["oob"][0] for found in results.values()] == [1, 1]
    assert results["segments"]["distance"][0] < -3 and window.ask("bench.selected") == 0

    window.key("k")
    window.until("desk.drive.run is not None and desk.timeline.time > 0")
    window.xdotool("keydown", "Up", "keydown", "Left")
    window.until("any(e.env == 0 for e in desk.timeline.recording.events('collision'))")
    window.xdotool("keyup", "Up", "keyup", "Left")
    assert window.ask("desk.timeline.body_on(0)['n']") < 0, "it left the road on the left"
    assert window.ask("(bench.selected, desk.timeline.chasing)") == (0, True)
