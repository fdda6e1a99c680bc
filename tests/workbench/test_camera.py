"""The live camera. Its oracle is the library's own camera, on the vehicle that was driven."""

import argparse
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.workbench.test_project import SAMPLES, opened
from track_gen import render, settings, sim
from track_gen._src.cli.main import main
from workbench import opening
from workbench.model.arrays import rotations
from workbench.model.driving import field
from workbench.model.seeing import code
from workbench.model.seeing.knobs import EXAMPLE_CALIBRATION, CameraKnobs, copied
from workbench.overlays.camera import LiveCamera
from workbench.overlays.sensors import LidarRays
from workbench.project.session import Session

HALL = "f1tenth-hall"


def driven(app, driver, seconds, wanted):
    opening.switch_on(app.desk.all(object), wanted)
    opening.cue(app.desk, None, driver, seconds, chase=False)
    app.timeline.seek(app.timeline.span[1])
    app.settle()
    return app.desk.the(LiveCamera).monitor, app.desk.drive.run.env


def copied_options(monitor):
    scope = {}
    exec(code.as_python(monitor.picture.shot), scope)
    return scope["camera"]


@pytest.mark.parametrize(("courses", "driver"), [(HALL, "car"), ("drone-arena", "drone")])
def test_the_copied_options_give_the_picture_on_screen(make_app, courses, driver):
    app = make_app(courses)
    wanted = "camera.pixels=48,camera.fisheye=true,camera.fov=150,camera.k1=0.02,camera.roll=9"
    monitor, env = driven(app, driver, 0.6, f"{wanted},camera.sun_azimuth=200,camera.yaw=-15")
    tile = (
        {"tile": 2.5 * env.vehicle.parameters.radius} if driver == "drone" else {}
    )  # as its env's
    camera = sim.Camera(env.scene, env.vehicle.state, **tile, **copied_options(monitor))
    theirs = camera.render()["rgb"].numpy()[app.bench.selected].astype(int)
    assert theirs.std() > 20 and camera.renderer.look.sun_azimuth == 200
    assert (np.abs(theirs - monitor.picture.images["rgb"]).max(2) > 3).mean() < 0.02
    kind = type(env)
    usual = kind(courses, 1, camera=True).camera.mount.position
    assert camera.mount.position == pytest.approx(usual, abs=1e-5)


def test_an_envs_camera_is_taken_over_whole(make_app):
    app = make_app(HALL)
    monitor, env = driven(app, "car", 0.4, "camera.channel=normals")
    lens = render.Lens(40, 24, [[30, 0, 17], [0, 28, 13], [0, 0, 1]], [-0.1, 0.02, 0.01, 0])
    mount = sim.Mount((0.1, 0.05, 0.2), roll=5, pitch=12, yaw=170)
    camera = sim.Camera(env.scene, env.vehicle.state, lens=lens, mount=mount, output="depth")
    monitor.adopt(copied(camera))
    app.settle()
    depth = camera.render()["depth"].numpy()[app.bench.selected]
    np.testing.assert_allclose(monitor.picture.images["depth"], depth, rtol=2e-3)
    plain = sim.Camera(env.scene, env.vehicle.state, fov=70, output="depth")
    assert CameraKnobs(**copied(plain).knobs).fov == 70


def test_scrubbing_gives_the_flow_and_blur_of_playing(make_app):
    app = make_app(HALL)
    wanted = "camera.pixels=32,camera.channel=all,camera.fidelity=low,camera.motion_blur_samples=2"
    monitor, _ = driven(app, "car", 1.0, wanted)
    jumped = monitor.picture.images
    assert len(jumped) == 6 and np.abs(jumped["flow"]).max() > 0.5
    for _ in range(2):
        app.timeline.step(-1)
    for _ in range(2):
        app.settle()
        assert not np.array_equal(monitor.picture.images["flow"], jumped["flow"])
        app.timeline.step(1)
    app.settle()
    for name, image in jumped.items():
        np.testing.assert_array_equal(monitor.picture.images[name], image, name)


def test_rivals_are_seen_by_the_camera_and_the_lidar(make_app):
    app = make_app(HALL)
    wanted = "car.opponents=1,camera.pixels=64,camera.channel=classes,lidar.rays=360,lidar.fov=360"
    monitor, _ = driven(app, "car", 0.1, wanted)
    assert {"road", "barrier", "vehicle"} <= set(monitor.picture.classes.values())
    _, rival = field.race_of(app.timeline.body_on(app.bench.selected))
    local = (app.desk.the(LidarRays).points - rival["position"]) @ rotations(rival["orientation"]).T
    reach = np.abs(local[:, :2] / field.size_of(rival)[:2]).max(1)
    assert np.nanmin(reach) == pytest.approx(1, abs=1e-3), "rays end on its box"
    app.timeline.agent = 1  # who leads
    app.settle()
    assert "vehicle" not in monitor.picture.classes.values()
    for mount in ("rear", "chase"):
        app.show(f"camera.mount={mount}")
        assert "vehicle" in monitor.picture.classes.values()


def test_without_a_drive_it_stands_on_the_course_or_as_the_view(make_app):
    app = make_app(HALL)
    monitor = app.show("camera.pixels=33,camera.rows=25,camera.channel=depth", LiveCamera).monitor
    batch, env = app.bench.batch, app.bench.selected
    assert monitor.picture.pose[:3, 0] @ batch["tangent"][env, 0] > 0.999
    assert np.linalg.norm(monitor.picture.pose[:3, 3] - batch.points[env, 0]) < batch.width / 4
    app.show("camera.stands=view")
    pose, depth = monitor.picture.pose, monitor.picture.images["depth"][12, 16]
    seen = pose[:3, 3] + depth * pose[:3, 0] + app.bench.grid.offsets[env]
    np.testing.assert_allclose(app.camera.project(seen), app.camera.clear.centre, atol=2)


def test_the_panels_change_the_look_and_survive_a_bad_lens(make_app):
    app = make_app(HALL)
    app.key("v")
    monitor = app.show("camera.pixels=32", LiveCamera).monitor
    app.turn_to("Lens")
    first, renderer = monitor.picture.images["rgb"], monitor._viewer._renderer
    app.enter("sky_color/field", "#ff0000")
    app.settle()
    red, _, blue = monitor.picture.images["rgb"][0].mean(0)
    assert red > blue and not app.shows("occlusion/slider"), "which this tier lacks"
    app.click("look/random")
    app.settle()
    assert len(monitor.picture.shot.look) > 20 and monitor._viewer._renderer is renderer
    app.click("look/reset")
    app.settle()
    np.testing.assert_array_equal(monitor.picture.images["rgb"], first)

    app.click("page=Lens")
    app.enter("fov/field", "200")
    app.settle()
    assert "fov" in monitor.problem and monitor.picture is not None
    app.click("fisheye/switch")
    app.click("channel=Depth")
    app.settle()
    assert monitor.problem is None and list(monitor.picture.images) == ["depth"]
    with pytest.raises(ValueError, match="rays for a picture"):
        CameraKnobs(samples=255, motion_blur_samples=64)
    app.key("v")
    assert not app.shows("camera/picture") and monitor.picture is None


def test_the_copied_command_writes_a_data_set(make_app):
    half = 0.987654321 * settings.preset("club").config.half_width
    app = make_app("club", half_width=half)
    wanted = "camera.pixels=32,camera.k1=-0.05,camera.sky_color=#ff0000,camera.clouds=0"
    monitor = app.show(f"{wanted},camera.shot_noise=0.01", LiveCamera).monitor
    assert monitor.problem is None
    words = shlex.split(code.as_command(monitor.picture))
    settings.add_arguments(parser := argparse.ArgumentParser())
    given = settings.from_arguments(parser.parse_args(words[2 : words.index("--size")]))
    shown = app.bench.settings
    assert given.with_values(num_envs=4, device=shown.config.device).same_batch(shown)
    assert main([*words[1:], "-n", "1", "--jitter", "0"]) == 0
    picture = np.asarray(Image.open("pictures/frames/00000/000000.png"))
    red, _, blue = picture[0].mean(0)
    assert picture.shape == (24, 32, 3) and red > blue + 50


def command_of(monitor):
    return " ".join(shlex.split(code.as_command(monitor.picture)))


@pytest.mark.parametrize("courses", [HALL, "club", "drone-arena", "gates-3d"])
def test_without_a_drive_the_copied_mount_is_an_envs_default(make_app, courses):
    app = make_app(courses, num_envs=1)
    batch = app.bench.batch
    env = (sim.DroneEnv if batch.is_gates else sim.CarEnv)(batch.part(), 1, camera=True)
    usual = env.camera.mount.position
    for stands in ("vehicle", "course", "view"):
        monitor = app.show(f"camera.pixels=8,camera.stands={stands}", LiveCamera).monitor
        assert copied_options(monitor)["mount"]["position"] == pytest.approx(usual, abs=1e-6)
        assert batch.is_gates or f"--height {usual[2]:.6g} " in command_of(monitor)


def test_what_is_set_is_copied_whichever_channel_is_viewed(make_app):
    app = make_app(HALL, num_envs=1)
    monitor = app.show("camera.pixels=8,camera.channel=depth", LiveCamera).monitor
    assert copied_options(monitor)["output"] == ("depth",)
    app.show("camera.haze=3,camera.samples=2,camera.shot_noise=0.01,camera.depth_noise=0.02")
    options, command = copied_options(monitor), command_of(monitor)
    assert options["output"] == ("rgb", "depth") and options["look"] == {"haze": 3}
    assert "--fidelity high --samples 2" in command
    assert "--look haze=3 --noise shot=0.01 --noise depth=0.02" in command
    app.show("camera.channel=rgb")
    assert (copied_options(monitor), command_of(monitor)) == (options, command)
    app.show("camera.output=rgb+normals")
    options = copied_options(monitor)
    assert (options["output"], options["noise"]) == (("rgb", "normals"), {"shot": 0.01})
    assert "--images normals" in command_of(monitor) and "depth" not in command_of(monitor)
    assert "'deep'" in monitor.options.objection("output", "rgb, deep")


def test_a_calibration_gives_its_shape_and_open_files_their_names(make_app):
    app = make_app(HALL, num_envs=1)
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    rows = np.c_[10 * np.cos(turn), 10 * np.sin(turn), np.ones((60, 2))]
    np.savetxt("my road.csv", rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    app.desk.files.open([Path("my road.csv")])
    app.desk.files.wait()
    monitor = app.show("camera.pixels=32", LiveCamera).monitor
    app.turn_to("Lens")
    app.click("page=Lens")
    app.click("calibration/example")
    app.settle()
    assert monitor.picture.images["rgb"].shape[:2] == (18, 32)
    assert f"--courses {Path('my road.csv').absolute()} --size 32x18" in command_of(monitor)
    app.click("calibration/reset")
    app.enter("calibration/field", json.dumps(EXAMPLE_CALIBRATION | {"height": 320}))
    assert monitor.options.values.size == (32, 16)
    assert CameraKnobs(calibration={"width": 0, "height": "tall"}).size == (400, 300)


def test_undo_covers_the_camera_and_its_look(make_app):
    app = make_app(HALL, num_envs=1)
    monitor, bench = app.show("camera.pixels=8", LiveCamera).monitor, app.bench
    batch = bench.batch
    assert not bench.history.can_undo
    app.turn_to("Lens")
    app.enter("sky_color/field", "#ff0000")
    for fov in (80, 70):
        monitor.options.set("fov", fov, dragging=True)
    monitor.options.end_drag()
    app.click("look/random")
    drawn = monitor.look.values
    bench.undo()
    app.settle()
    assert monitor.picture.shot.look == {"sky_color": (1, 0, 0)} and monitor.picture.lens.fov == 70
    bench.undo()
    assert monitor.options.values == CameraKnobs(pixels=8)
    bench.redo()
    bench.redo()
    assert monitor.look.values == drawn and bench.batch is batch and not bench.busy
    bench.reroll()
    monitor.reset_look()
    bench.cancel()
    assert monitor.look.values == render.Look(), "cancelling a batch takes back no look"


def test_a_policys_cameras_are_offered(make_app, thorough):
    if not thorough:
        pytest.skip("it starts two processes")
    mirror = {"width": 24, "height": 8, "output": "depth", "mount": {"yaw": 180}}
    Path("eyes.py").write_text(
        "def act(seen):\n    return 0 * seen[:, :2]\n"
        f"act.env_kwargs = dict(cameras=dict(mirror={mirror!r}))\n"
    )
    app = make_app(HALL, num_envs=1)
    monitor = app.show("camera.pixels=16", LiveCamera).monitor
    app.desk.policies.choose(0, "eyes.py:act")
    app.turn_to("Lens")
    app.click("page=Place")
    monitor.borrow_from(app.desk.policies.first, app.bench.batch).wait()
    app.click("take/mirror")
    app.settle()
    app.desk.policies.close()
    assert (
        monitor.picture.images["depth"].shape == (8, 24) and monitor.picture.shot.mount.yaw == 180
    )


def test_a_project_keeps_the_camera(make_app):
    app = make_app()
    opened(app, shutil.copy(SAMPLES / "project-v4.tgproj", "old.tgproj"))
    for _ in range(2):
        camera = app.desk.the(LiveCamera)
        knobs, look = (options.values for options in camera.all_options)
        assert camera.shown and (knobs.pixels, knobs.mount, knobs.fisheye) == (32, "chase", True)
        assert look == render.Look(road_color="#804020", haze=2)
        app.desk.the(Session).save(app.desk, Path("new.tgproj"))
        camera.monitor.reset_look()
        opened(app, "new.tgproj")


def test_a_body_rig_steers_as_the_vehicles_own_body():
    env = sim.CarEnv(HALL, 1, bodies=True)
    for _ in range(5):
        env.step(np.float32([[0.8, 0.2]]))
    rig = sim.BodyRig(env.vehicle.parameters)
    ours = rig.coordinates(1.0, env.vehicle.state.steering.numpy()[0])
    for name in ("wheel_front_left steering", "wheel_front_right steering"):
        at = rig.coordinate_slices[name]
        assert ours[at] > 0.1 and ours[at] == pytest.approx(env.bodies.coordinates.numpy()[0, at])
    hub = rig.link_poses()[-1, 2, 3]  # a wheel's radius
    assert ours[-1] == pytest.approx(1 / hub, rel=1e-3)
