"""Driving, the timeline, and replays."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shapely
from imgui_bundle import imgui

from tests.workbench.harness import point_in
from tests.workbench.test_overlays import road
from track_gen import io, recording, sim
from track_gen.localize import speed_profile
from workbench.kit import widgets
from workbench.launch import launch
from workbench.model.driving.autopilot import Autopilot
from workbench.model.driving.drive import Hands
from workbench.model.driving.lines import Limits
from workbench.model.driving.log import Log
from workbench.model.driving.telemetry import Telemetry
from workbench.model.knobs.editing import Options
from workbench.overlays.derived import Derived
from workbench.panels.knobs import KnobsPanel
from workbench.panels.timeline import TimelinePanel
from workbench.view.bodies import Bodies


def drive(batch, steps, **knobs):
    driver = Autopilot(Options(Limits()))
    for name, value in knobs.items():
        driver.options.set(name, value)
    run = driver.start(batch)
    for _ in range(steps):
        run.step(Hands())
    return run.recording


def assert_a_car_stands_at(app, place):
    """It fills the box that is checked for collisions, whichever way it faces."""
    vertices, width = app.desk.the(Bodies).mesh.shape.vertices, app.bench.batch.width
    near = vertices[(np.linalg.norm(vertices - place, axis=1) < 0.3 * width) & vertices.any(1)]
    box = shapely.oriented_envelope(shapely.MultiPoint(near[:, :2]))
    assert box.centroid.distance(shapely.Point(place[:2])) < 0.002 * width
    assert box.area == pytest.approx(0.4 * 0.2 * width**2, rel=0.02)
    assert -1e-6 < near[:, 2].min() - place[2] < 0.02 * width


@pytest.mark.parametrize("preset", ["club", "hills", "drone-arena"])
def test_the_autopilot_laps_every_course_cleanly(make_bench, preset):
    batch = make_bench(preset, num_envs=4).batch
    run = drive(batch, 600, noise=0.0, step=0.1)
    assert {event.kind for event in run.events()} == {"checkpoint", "lap"}
    assert {event.env for event in run.events("lap")} == set(np.flatnonzero(batch.valid))


def test_the_lap_time_is_the_speed_profiles(make_bench):
    batch = make_bench("club", num_envs=2).batch
    limits = batch.width * np.array([1.2, 0.7, 1.2, 5])
    speeds = speed_profile(batch.result, *limits.tolist()).numpy().reshape(2, -1)
    expected = batch.lengths[0] * np.nanmean(1 / speeds[0])
    starts = [
        e.time
        for e in drive(batch, 900, step=0.05).events("checkpoint")
        if (e.env, e.value) == (0, 0)
    ]
    assert starts[1] - starts[0] == pytest.approx(expected, rel=0.03)


def test_the_knobs_cause_the_faults_that_they_should(bench):
    batch = bench.batch
    backwards = drive(batch, 250, direction="backwards", noise=0.0, step=0.1)
    assert {event.kind for event in backwards.events()} == {"wrong way", "wrong checkpoint"}
    log = Log([backwards.groups["agents"]], 0, ["wrong way"])
    last = backwards.checkpoints.count.numpy()[0] - 1
    assert log.in_words(0) == f"crossed checkpoint {last} out of turn: 0 is next"
    group = drive(batch, 150, noise=0.4 * batch.width, step=0.1).groups["agents"]
    env = int(batch.valid.argmax())
    turns = group["orientation"][:, env, 3] + 1j * group["orientation"][:, env, 2]
    corners = (
        batch.width
        * np.array([0.2 + 0.1j, -0.2 + 0.1j, -0.2 - 0.1j, 0.2 - 0.1j])
        * turns[:, None] ** 2
    )
    boxes = shapely.polygons(
        group["position"][:, env, None, :2] + np.stack([corners.real, corners.imag], -1)
    )
    np.testing.assert_array_equal(group["colliding"][:, env], ~road(batch, env).contains(boxes))
    assert 0.1 < group["colliding"][:, env].mean() < 0.9
    assert np.std(group["n"][30:, batch.valid]) == pytest.approx(0.4 * batch.width, rel=0.35)


def test_the_timeline_plays_pauses_steps_scrubs_and_jumps(make_app):
    app = make_app()
    timeline, env = app.timeline, app.bench.selected
    app.show("autopilot.step=0.1")
    app.key("d")
    app.settle()
    assert timeline.playing and app.shows("timeline/scrub")
    app.click("timeline/speed", 0.97)
    assert timeline.speed == 10
    while timeline.time < 4:
        app.frames()
    app.key("space")
    group, paused = timeline.groups[0], timeline.time
    app.frames(3)
    assert timeline.time == paused
    app.click("timeline/plots", 0.25)
    assert timeline.time == pytest.approx(timeline.span[1] / 4, rel=0.03)
    speed = app.desk.the(TimelinePanel).telemetry.traces[0]
    np.testing.assert_array_equal(speed.values, group["speed"][:, env])
    app.click("timeline/scrub", 0.5)
    assert timeline.time == pytest.approx(timeline.span[1] / 2, rel=0.02)
    step = group.step_at(timeline.time)
    app.key("period")
    app.key("period")
    app.key("comma")
    assert timeline.time == group.time[step + 1]
    assert_a_car_stands_at(app, group["position"][step + 1, env] + app.bench.grid.offsets[env])

    second = [event for event in timeline.recording.events() if event.env == env][1]
    app.click("event/1")
    assert timeline.time == second.time and not timeline.playing
    place = group["position"][second.step, env] + app.bench.grid.offsets[env]
    np.testing.assert_allclose(app.camera.pose.target, place, atol=1e-5)

    app.bench.reroll()
    app.settle()
    assert timeline.batch is app.bench.batch and timeline.span[1] < 4, "the drive starts again"


def poses_alone(batch, source):
    """The telemetry of a recording with nothing but the poses of `source`, read as it grows."""
    group = recording.Recording(batch.part()).add_group(
        "poses", np.arange(len(batch)), source.half_extents, source.shape
    )
    telemetry = Telemetry(batch, group, int(batch.valid.argmax()))
    for step, time in enumerate(source.time):
        group.append(time, source["position"][step], source["orientation"][step])
        if step % 50 < 3:
            telemetry.catch_up()
    telemetry.catch_up()
    assert all(trace.source for trace in telemetry.traces)
    return [trace.values for trace in telemetry.traces], telemetry.body


def test_speed_and_steering_are_derived_from_a_circle(bench):
    circle = recording.Recording(bench.batch.part()).add_group("a", np.arange(9), (2.5, 1, 0.5))
    for time in np.arange(60) / 20:
        circle.append(time, np.tile([30 * np.cos(time / 2), 30 * np.sin(time / 2), 0], (9, 1)))
    (speed, steering, _), _ = poses_alone(bench.batch, circle)
    np.testing.assert_allclose(speed, 15, rtol=1e-3)
    np.testing.assert_allclose(steering, np.degrees(np.arctan(3 / 30)), rtol=5e-3)


@pytest.mark.parametrize("preset", ["club", "drone-arena"])
def test_the_derived_distance_to_the_wall_is_the_checkers(make_bench, preset):
    batch = make_bench(preset, num_envs=2).batch
    group = drive(batch, 900, noise=0.4 * batch.width, step=0.05).groups["agents"]
    (_, _, distance), body = poses_alone(batch, group)
    assert group["colliding"][:, body].any()
    if batch.is_gates:
        np.testing.assert_allclose(np.maximum(-distance, 0), group["depth"][:, body], atol=1e-3)
    else:
        np.testing.assert_allclose(distance, group["distance"][:, body], atol=0.02 * batch.width)


def test_a_drone_fits_its_sphere_and_its_rotors_turn(make_app):
    app = make_app("drone-arena", num_envs=1)
    group = app.drive(0.2).groups["agents"]
    app.timeline.chasing, reaches = True, []
    for step in (5, 6):
        app.timeline.seek(group.time[step])
        app.frames(3)
        vertices = app.desk.the(Bodies).mesh.shape.vertices
        centre = group["position"][step, 0] + app.bench.grid.offsets[0]
        reaches.append(np.linalg.norm(vertices[vertices.any(1)] - centre, axis=1))
    radius = group.half_extents[0, 0]
    assert 0.8 * radius < reaches[0].max() < radius
    frame = sim.BodyRig(sim.MultirotorParams()).links[0].model  # which is drawn first, as quads
    rigid = 4 * sum(len(mesh.faces) for part in frame.parts for mesh in part.meshes)
    moved = np.abs(reaches[0] - reaches[1]) > 0.01 * radius
    assert moved[rigid:].any() and not moved[:rigid].any()


def test_of_many_agents_each_one_in_view_is_a_solid(make_app):
    app = make_app(num_envs=100)
    app.desk.viewpoint.focus(55)
    position = app.drive(0.1).groups["agents"]["position"][-1] + app.bench.grid.offsets
    seen = app.camera.viewport.holds(app.camera.project(position))
    assert seen[55] and len(app.desk.the(Bodies).mesh.shape.faces) < 50 * 1000
    for place in position[seen]:
        assert_a_car_stands_at(app, place)


@pytest.mark.parametrize("preset", ["default", "gates"])
def test_a_drive_is_saved_and_reopened_with_its_own_courses(make_app, preset):
    app = make_app(preset)
    app.show("autopilot.step=0.1")
    events, batch = app.drive(3.0).events(), app.bench.batch
    app.click("Save the recording...")
    app.click("dialog/confirm")
    app.bench.apply_preset("narrow")
    app.settle()
    Path("run.tgrec").rename("renamed.bin")
    app.desk.files.open([Path("renamed.bin")])
    app.show("checkpoints,frames,stages,probe,sdf")
    assert events and app.timeline.recording.events() == events
    assert app.desk.drive.driver is None and app.timeline.batch is app.bench.batch
    np.testing.assert_array_equal(app.bench.batch.points, batch.points)

    Path("cut.tgrec").write_bytes(Path("renamed.bin").read_bytes()[:999])
    app.desk.files.open([Path("cut.tgrec")])
    app.settle()
    assert app.bench.notice.is_error and "cut short" in app.bench.notice.text
    assert app.timeline.recording.events() == events


def test_poses_are_replayed_on_a_track_file_that_every_overlay_serves(make_app):
    app = make_app("club")
    io.save(io.courses_of(app.bench.batch.result, [0]), "road.csv", "centerline")
    line = app.bench.batch["center"][0, :60]
    Path("poses.csv").write_text(
        "t,x,y\n" + "".join(f"{t},{x},{y}\n" for t, (x, y, _) in enumerate(line))
    )
    app.desk.files.open([Path("poses.csv"), Path("road.csv")])
    app.desk.files.wait()
    app.show("sdf,sdf-error,props,checkpoints,frames,curvature,speed,heightfield,probe")
    assert app.bench.shows_files and app.timeline.batch is app.bench.batch
    assert [event.value for event in app.timeline.recording.events()] == [0, 1, 2, 3, 4, 5]
    assert [overlay.name for overlay in app.desk.all(Derived) if overlay.made is None] == ["ground"]


def test_the_command_line_replays_or_says_why_not(bench, monkeypatch, capsys):
    recording.save(drive(bench.batch, 20), "run.tgrec")
    Path("foreign.tgrec").write_text("not one")
    Path("poses.csv").write_text("t,x,y\n0,0,0\n")
    for arguments, message in {
        "foreign.tgrec": "foreign.tgrec is not a TrackGen recording",
        "poses.csv": "also give their course",
        "run.tgrec --preset club": "brings its own courses",
        "run.tgrec --select 9": "from 0 to 8",
        "--at 3": "need --drive",
    }.items():
        with pytest.raises(SystemExit, match="2"):
            launch(arguments.split(), None)
        assert message in capsys.readouterr().err
    monkeypatch.delenv("DISPLAY", raising=False)
    command = [
        sys.executable,
        "-m",
        "workbench",
        "run.tgrec",
        "--at",
        "0.2",
        "--screenshot",
        "s.png",
    ]
    done = subprocess.run([*command, "--frames", "1"], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and Path("s.png").stat().st_size > 10_000, done.stderr


def test_resting_panels_keep_their_picture_and_wake_for_any_change(make_app, monkeypatch):
    app = make_app()
    app.bench.select(0)
    app.drive(0.1)
    app.turn_to("Knobs")
    draws, draw = [], KnobsPanel.draw
    monkeypatch.setattr(KnobsPanel, "draw", lambda *given: draws.append(draw(*given)))
    app.timeline.toggle()
    app.frames(10)

    draws.clear()
    for _ in range(10):
        assert app.shows("knobs/search")
        sizes = [len(each.vtx_buffer) for each in imgui.get_draw_data().cmd_lists]
        (rows,) = imgui.internal.find_window_by_name("Knobs").dc.child_windows
        assert 1000 < len(rows.draw_list.vtx_buffer) in sizes
    assert 3 <= len(draws) <= 5, "20 times a second, of 50 frames"

    for wake in (
        lambda: app.bench.select(1),
        lambda: app.io.add_mouse_pos_event(*point_in(widgets.places["knobs/list"])),
    ):
        app.frames(10)
        draws.clear()
        wake()
        app.frames(5)
        assert len(draws) == 5
