"""The spy: what it reads, what its window makes of that, and the two processes together."""

import os
import pickle
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pytest
import warp as wp

import track_gen.gym  # noqa: F401
import workbench
from tests.scene.gltf_files import poster
from tests.sim.test_scenes import OFFICE, room
from tests.workbench import harness
from tests.workbench.headless import Headless
from track_gen import TrackGenConfig, recording, scene, sim
from track_gen.course import Course
from track_gen.spawn import Spawner
from workbench._spy import curriculum, link, panels
from workbench._spy.entities import Entities, Props
from workbench._spy.feed import KEPT_STEPS, SpiedBatch
from workbench._spy.glimpse import Watched
from workbench._spy.parts import spy_parts
from workbench._spy.scenes import Scenes
from workbench.model.document.bench import Bench
from workbench.model.driving import standings
from workbench.overlays.derived import Derived
from workbench.overlays.sensors import LidarRays
from workbench.view.layer import Overlay

HALL = "f1tenth-hall"
SENSORS = {"lidar": {"rays": 8}, "imu": True}
SENSORS |= {"camera": {"width": 8, "height": 6, "output": sim.CHANNELS}}


class Watcher(Headless):
    """The spy's window without OpenGL, in this process."""

    def __init__(self, source, envs, monkeypatch):
        self.watched, self.waiting, self.clock = Watched(source, envs), [], 0.0
        first = self.watched.glimpse()
        parts = spy_parts(lambda: self.waiting.pop() if self.waiting else None, first)
        monkeypatch.setattr(harness, "make_parts", lambda: parts)
        batch = SpiedBatch(first)
        super().__init__(Bench(batch.settings, given=batch))
        self.desk.tool_bar = panels.tool_bar
        panels.feed_of(self.desk).models |= first.models  # the real one takes that glimpse too
        self.update()

    def update(self, seconds=0.05):
        glimpse = pickle.loads(pickle.dumps(self.watched.glimpse()))
        self.clock = glimpse.time = self.clock + seconds
        self.waiting.append(glimpse)
        self.frames()

    @property
    def positions(self):
        return self.timeline.groups[0]["position"][-1]


@pytest.fixture
def watch(monkeypatch):
    made = []
    yield lambda source, envs=None: made.append(Watcher(source, envs, monkeypatch)) or made[-1]
    for app in made:
        app.close()
        app.bench.close()


def lengths(env):
    return env.course.result.length.numpy().copy()


def test_the_curriculum_panel_speaks_of_the_watched_envs(watch):
    env = sim.CarEnv(HALL, 6, curriculum=True)
    app = watch(env, [5, 2])
    report = panels.feed_of(app.desk).glimpse.curriculum
    assert dict(curriculum.shares(report))["Success when fresh"] == "none yet"
    assert curriculum.record(report, 2) == "first try"
    ids = env.course_ids().numpy().copy()
    for _ in range(20):
        env.step([[0.5, 1.0]] * 3 + [[0.0, 0.0]] * 3)
    env.reset(courses=ids)
    app.update()
    report = panels.feed_of(app.desk).glimpse.curriculum
    assert [curriculum.record(report, e) for e in (5, 2)] == ["100% of 1", "0% of 1"]
    assert dict(curriculum.shares(report))["Success when fresh"] == "50%"
    app.click("curriculum/1")
    assert app.bench.batch.name(app.bench.selected) == "env 2"


def test_a_named_camera_on_some_agents_has_only_their_tiles(watch):
    env = sim.CarEnv(HALL, 3, opponents=2, cameras={"rear": {"width": 8, "agents": [2]}})
    app = watch(env, [2, 0])
    app.click("camera/1")
    assert (app.bench.batch.name(app.bench.selected), app.timeline.agent) == ("env 0", 2)
    shown = app.desk.the(panels.CamerasPanel).pictures.pixels
    np.testing.assert_array_equal(shown, env.images["rear_rgb"].numpy()[[2, 0]])


def test_a_click_on_a_camera_follows_that_env_until_the_user_flies_off(watch):
    env = sim.CarEnv(HALL, 6, **SENSORS)
    app, pilot = watch(env, [5, 2]), env.autopilot()
    lidar = app.show("lidar", LidarRays)
    app.click("camera/1")
    for _ in range(10):
        env.step(pilot.act())
    app.update()
    app.settle()
    position = env.vehicle.state.position.numpy()[2]
    assert app.bench.batch.name(app.bench.selected) == "env 2"
    np.testing.assert_allclose(
        app.camera.pose.target - app.bench.grid.offsets[1], position, atol=1e-4
    )
    ranges = np.linalg.norm(lidar.points[:, :2] - position[:2], axis=1)
    np.testing.assert_allclose(ranges, env.lidar.ranges.numpy()[2], atol=1e-4)
    mosaic = app.desk.the(panels.CamerasPanel)
    np.testing.assert_array_equal(mosaic.pictures.pixels, env.camera.images["rgb"].numpy()[[5, 2]])
    app.click("channel")
    app.click("channel=normals")
    assert mosaic.pictures.pixels[0, -1, 4].tolist() == [128, 128, 255]

    before = app.camera.pose
    app.key("e")
    env.step(pilot.act())
    app.update()
    moved = np.subtract(app.camera.pose.target, before.target)
    assert not moved[:2].any() and moved[2] > 0 and app.camera.pose.yaw == before.yaw

    app.click("Freeze the picture")
    shown = app.positions.copy()
    env.step(pilot.act())
    app.update()
    np.testing.assert_array_equal(app.positions, shown)
    app.key("space")
    app.update()
    np.testing.assert_array_equal(app.positions, env.vehicle.state.position.numpy()[[5, 2]])


def test_no_agent_is_shown_on_a_course_that_is_not_its_own(watch):
    env = sim.CarEnv(HALL, 3)
    app, pilot = watch(env), env.autopilot()
    for waited in (2.0, 0.05):
        env.step(pilot.act())
        before, old = app.positions.copy(), lengths(env)
        env.reset([True, False, False])
        app.update(waited)
    now = env.vehicle.state.position.numpy()
    np.testing.assert_array_equal(app.bench.batch.lengths, old)
    np.testing.assert_array_equal(app.positions, [before[0], *now[1:]])
    app.update(2.0)
    np.testing.assert_array_equal(app.bench.batch.lengths, lengths(env))
    np.testing.assert_array_equal(app.positions, now)
    trails = app.timeline.groups[0]["position"][:-1]
    assert np.isnan(trails[:, 0]).all() and np.isfinite(trails[:, 1:]).all() and len(trails) == 3

    feed, glimpse = panels.feed_of(app.desk), app.watched.glimpse()
    for step in range(3 * KEPT_STEPS):
        glimpse.time = 10.0 + step
        feed.take(glimpse)
    assert KEPT_STEPS <= len(app.timeline.groups[0]) <= 2 * KEPT_STEPS


def test_a_course_is_shown_before_and_after_it_is_bound_with_every_overlay(watch):
    course = Course.track(TrackGenConfig(num_envs=3), checkpoint_spacing=0.5, collision="segments")
    app, spawner = watch(course), Spawner(course.result)
    assert not app.timeline.groups and len(app.bench.batch) == 3
    poses = spawner.place()
    course.bind(poses.position, poses.orientation, wp.full(3, wp.vec2f(0.03, 0.01), device="cpu"))
    app.update()
    spawner.place(distance=0.7, offset=0.2)
    course.step()
    app.update()
    np.testing.assert_array_equal(app.positions, poses.position.numpy())
    assert app.timeline.groups[0]["colliding"][-1].all()
    app.point_at(1, app.bench.batch["center"][1, 0])
    for down in (True, False):
        app.io.add_mouse_button_event(0, down)
        app.frames(2)
    assert app.bench.selected == 1 and app.timeline.chasing
    app.show(",".join(overlay.name for overlay in app.desk.all(Overlay)))
    assert [overlay.name for overlay in app.desk.all(Derived) if overlay.made is None] == ["ground"]


def rollout(envs, after_step, steps=40):
    seen, rng = [envs.reset(seed=3)[0]], np.random.default_rng(0)
    for _ in range(steps):
        *outcome, _ = envs.step(rng.uniform(-1, 1, envs.action_space.shape))
        seen.append(outcome)
        after_step()
    return pickle.dumps(seen)


def wrapped(name, **options):
    envs = gymnasium.make_vec(name, 3, max_episode_steps=15, **SENSORS, **options)
    return gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)


def test_a_glimpse_at_every_step_changes_no_bit():
    envs = wrapped("TrackGen/Drone-v0", gate_motion={})
    assert rollout(envs, Watched(envs, None).glimpse) == rollout(envs, lambda: None)


def until(spy, done):
    deadline = time.monotonic() + harness.PATIENCE
    while not done():
        assert time.monotonic() < deadline
        spy.update()
        time.sleep(0.01)


@pytest.mark.window
def test_the_window_changes_no_bit_and_closing_it_leaves_the_loop_running(display, monkeypatch):
    monkeypatch.setenv("DISPLAY", display)
    envs = wrapped("TrackGen/Car-v0", courses=HALL)
    with workbench.spy(envs) as spy:
        alone, steps = rollout(envs, lambda: None), iter(range(40))

        def update():
            shown = spy.shown + (next(steps) % 15 == 0)
            until(spy, lambda: spy.shown >= shown or not spy.is_open)

        assert rollout(envs, update) == alone and spy.shown >= 3
        found = subprocess.check_output(
            ["xdotool", "search", "--onlyvisible", "--name", "TrackGen"]
        )
        subprocess.run(
            ["xdotool", "windowfocus", "--sync", found.split()[-1], "key", "ctrl+q"], check=True
        )
        until(spy, lambda: not spy.is_open)
        assert not spy.update() and rollout(envs, spy.update) == alone
    assert not Path(os.environ["XDG_CONFIG_HOME"]).exists(), "the workbench's layout is not its own"


def test_without_a_display_it_says_so_and_the_loop_goes_on(monkeypatch, capfd):
    if sys.platform != "linux":
        pytest.skip("only Linux can be without a display")
    monkeypatch.delenv("DISPLAY", raising=False)
    with workbench.spy(gymnasium.make("TrackGen/Car-v0", courses=HALL)) as spy:
        until(spy, lambda: not spy.is_open)
    assert not spy.update() and not spy.shown
    assert capfd.readouterr().err == "No window to spy in: there is no display. The loop goes on.\n"


def test_updates_keep_to_the_rate_and_wait_for_the_window(monkeypatch):
    class Line(list):
        is_open = is_idle = True
        send, close = list.append, list.clear

    line, now = Line(), 0.0
    monkeypatch.setattr(link, "_Line", lambda show: line)
    monkeypatch.setattr(link, "perf_counter", lambda: now)
    spy = workbench.spy(sim.CarEnv(HALL, 2), rate=4)
    for tick in range(128):
        now, line.is_idle = tick / 64, not 60 < tick < 100
        assert spy.update()
    assert [glimpse.updates - 1 for glimpse in line] == [0, 16, 32, 48, 100, 116]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "f1tenth"}, "source must be a CarEnv"),
        ({"envs": [2]}, "integers from 0 to 1; got"),
        ({"envs": []}, "envs must be"),
        ({"rate": 0}, "rate must be"),
        ({"show": ["lidar"]}, "show must be text"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        workbench.spy(**{"source": sim.CarEnv(HALL, 2)} | options)


def test_every_agent_of_a_race_is_shown_with_its_standing(watch):
    env = sim.CarEnv(HALL, 3, num_agents=3, **SENSORS)
    app, pilot = watch(env, [2, 0]), env.autopilot()
    for step in range(6):
        env.step(pilot.act())
        if step == 3:
            env.reset([False, False, True])
        app.update(2.0)
    rows = [6, 7, 8, 0, 1, 2]
    assert np.array_equal(app.positions, env.vehicle.state.position.numpy()[rows])
    order = env.race.standings.position.numpy()[:3].argsort().tolist()
    assert [line.standing.agent for line in standings.table(app.timeline, 1)] == order
    app.click("camera/5")
    assert app.timeline.body_on(app.bench.selected).index == 5
    assert app.shows("standings/2")


def test_a_scenarios_entities_are_drawn_where_they_are_now(watch):
    class Balloon(sim.Scenario):
        def setup(self, stage):
            _, poses = stage.add(scene.SphereGeom([0.5], poses=[raised]))
            stage.after_step(lambda *_: np.copyto(poses.numpy()[1, 0, :3, 3], (1, 2, 7)))

    raised = np.eye(4)
    raised[2, 3] = 5
    env = sim.CarEnv(HALL, 2, scenario=Balloon())
    app, drawn = watch(env, [1]), []
    app.desk.the(Entities).mesh.show = drawn.append
    env.step(None)
    app.update()
    corners = drawn[-1].vertices - app.bench.grid.offsets[0]
    assert np.linalg.norm(corners - (1, 2, 7), axis=1) == pytest.approx(0.5, abs=0.01)


def test_each_env_is_drawn_in_its_own_scene_and_can_be_recorded(watch, tmp_path):
    env = sim.SceneEnv([room(OFFICE), room(2 * OFFICE)], 2, new_courses=False)
    app, recorder = watch(env, [1]), recording.Recorder(env)
    for size in (2 * OFFICE, OFFICE):
        corners = app.desk.the(Scenes).mesh.shape.vertices - app.bench.grid.offsets[0]
        assert np.abs(corners) == pytest.approx(np.broadcast_to(size / 2, corners.shape))
        assert (np.abs(app.positions) < size / 2).all()
        env.rotate_scene()
        env.step()
        recorder.capture()
        app.update(2.0)
        app.frames()
    assert app.bench.batch.describe(0) == [("Scene", "1"), ("Size", "8 x 10 x 5 m")]
    recorder.save(tmp_path / "flight.tgrec")
    saved = recording.load(tmp_path / "flight.tgrec").groups["agents"]
    assert np.array_equal(saved["position"][-1], env.vehicle.state.position.numpy())


def test_the_users_models_are_drawn_in_their_textures_and_sent_once(watch, tmp_path):
    poster().save(path := tmp_path / "poster.glb")
    poses = np.tile(np.eye(4), (2, 1, 1))
    poses[:, 0, 3] = 5, 9
    geom = scene.MeshGeom(path, [0, 1, 2], poses, [1, 2], solid=False)
    env = sim.CarEnv(HALL, 2, scenery=[geom])
    app = watch(env, [1])
    for _ in range(2):
        (((material, _), piece),) = app.desk.the(Props).geoms[geom.name].textured.items()
        assert material.texture.pixels.shape == (4, 4, 4)
        vertices, faces = geom.triangles(1)
        drawn = piece.vertices[piece.faces] - app.bench.grid.offsets[0]
        np.testing.assert_allclose(drawn, vertices[faces], atol=1e-4)
        poses[1, 2, 3] += 1
        geom.update(poses=poses)
        app.update()
    assert not app.watched.glimpse().models


def test_all_the_cameras_of_the_followed_agent_are_shown(watch):
    mirror = {"width": 8, "height": 4, "agents": [1]}
    env = sim.CarEnv(HALL, 2, opponents=1, camera={"width": 6}, cameras={"rear": mirror})
    app = watch(env, [0, 1])
    app.click("camera/3")
    own = app.desk.the(panels.CamerasPanel).own
    np.testing.assert_array_equal(own["rgb"].pixels[0], env.images["rgb"].numpy()[3])
    np.testing.assert_array_equal(own["rear_rgb"].pixels[0], env.images["rear_rgb"].numpy()[1])
    app.click("own/rear_rgb")
    assert not app.shows("camera/3")
