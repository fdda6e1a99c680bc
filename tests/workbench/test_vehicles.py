"""Cars and drones in Drive mode, and the lidar and camera overlays."""

import numpy as np
import pytest
import shapely

from track_gen import recording, sim
from track_gen.settings import SettingsError
from workbench import opening
from workbench.model.arrays import rotations
from workbench.model.driving.drive import Hands
from workbench.model.driving.racing import lidar_points
from workbench.model.driving.senses import Seat, Vantage
from workbench.model.driving.timeline import Body
from workbench.model.driving.vehicles import CarDriver, DroneDriver
from workbench.overlays.landmarks import LandmarksInView
from workbench.overlays.sensors import LidarRays
from workbench.view.moving_gates import MovingGates
from workbench.view.pictures import coloured

HALL, ARENA = "f1tenth-hall", "drone-arena"


def drive(batch, steps, hands=None, **knobs):
    driver = DroneDriver() if batch.is_gates else CarDriver()
    for name, value in knobs.items():
        driver.options.set(name, value)
    assert not driver.options.refusals
    run = driver.start(batch)
    for _ in range(steps):
        run.step(hands or Hands())
    return run.recording


def test_no_car_starts_again_without_a_collision_in_the_log(make_bench):
    batch = make_bench("formula-student", num_envs=8).batch
    (group,) = drive(batch, 500, pace=1.6).groups.values()
    present = np.isfinite(group["position"]).all(-1)
    last_steps = np.argwhere(present[:-1] & ~present[1:])
    assert len(last_steps) >= 4
    hits = group.event_table[group.event_table["kind"] == group.kinds.index("collision")]
    for step, body in last_steps:
        assert group["colliding"][step, body]
        assert ((hits["body"] == body) & (step - 50 < hits["step"]) & (hits["step"] <= step)).any()


def test_a_car_on_its_racing_line_is_faster_and_touches_nothing(make_bench):
    batch = make_bench(HALL, num_envs=2).batch
    middle, line = (drive(batch, 150, line=on).groups["agents"] for on in (False, True))
    assert not line["colliding"].any()
    assert (line["speed"].mean(0) > 1.15 * middle["speed"].mean(0)).all()


def cue(app, driver, seconds):
    opening.cue(app.desk, None, driver, seconds, chase=False)
    app.settle()
    return app.timeline.body_on(app.bench.selected)


def borders(batch, env):
    rings = (batch[name][env, : batch.count[env], :2] for name in ("inner", "outer"))
    return shapely.union_all([shapely.LinearRing(ring) for ring in rings])


@pytest.mark.parametrize(
    ("preset", "steps", "knobs"),
    [(HALL, 450, {}), (ARENA, 1200, {"model": "crazyflie", "sway": 0.5})],
)
def test_every_course_is_lapped_cleanly_checkpoint_by_checkpoint(make_bench, preset, steps, knobs):
    run = drive(make_bench(preset, num_envs=2).batch, steps, **knobs)
    assert {event.kind for event in run.events()} == {"checkpoint", "lap"}
    for env, count in enumerate(run.checkpoints.count.numpy()):
        passed = [e for e in run.events("checkpoint") if e.env == env]
        assert [e.value for e in passed] == [k % count for k in range(len(passed))]
        assert next(e for e in run.events("lap") if e.env == env).step == passed[count - 1].step


@pytest.mark.parametrize("preset", [HALL, ARENA])
def test_too_fast_it_crashes_and_starts_again(make_bench, preset):
    run = drive(make_bench(preset, num_envs=2).batch, 300, pace=5.0)
    positions = run.groups["agents"]["position"]
    step, env = np.argwhere(np.isnan(positions[:, :, 0]))[0]
    assert run.groups["agents"]["colliding"][step - 1, env]
    assert any(event.env == env and event.step < step for event in run.events("collision"))
    np.testing.assert_allclose(positions[step + 1, env], positions[1, env], atol=0.02)


@pytest.mark.parametrize(("preset", "steps"), [(HALL, 12), (ARENA, 40)])
def test_the_keys_drive_one_vehicle(make_bench, preset, steps):
    batch = make_bench(preset, num_envs=2).batch
    left, right, idle = (
        drive(batch, steps, Hands(1, *keys)).groups["agents"]
        for keys in ((1, 1, 1), (1, -1, -1), (0, 0, 0))
    )
    np.testing.assert_array_equal(left["position"][:, 0], right["position"][:, 0])
    assert idle["speed"][-1, 1] < 0.01 and left["speed"][-1, 1] > 1
    yaws = [
        g["orientation"][-1, 1, 3] + 1j * g["orientation"][-1, 1, 2] for g in (left, idle, right)
    ]
    assert (np.angle(np.divide(yaws[:2], yaws[1:]) ** 2) > 0.2).all()
    if batch.is_gates:
        assert left["position"][-1, 1, 2] > right["position"][-1, 1, 2] + 0.5


def test_invalid_tracks_get_no_car_and_the_rest_get_their_own(make_bench):
    batch = make_bench(half_width=0.03, relax_iters=0).batch
    positions = drive(batch, 30).groups["agents"]["position"][-1]
    assert 0 < batch.valid.sum() < len(batch)
    np.testing.assert_array_equal(np.isfinite(positions).all(1), batch.valid)
    for env in np.flatnonzero(batch.valid):
        line = shapely.LinearRing(batch["center"][env, : batch.count[env], :2])
        assert line.distance(shapely.Point(positions[env])) < 0.03


def test_a_car_that_does_not_fit_is_refused(make_app):
    app = make_app(HALL)
    app.show("car.model=formula-student")
    with pytest.raises(SettingsError, match="narrower than the road"):
        cue(app, "car", 0.1)


def test_the_lidar_ends_on_the_borders_or_the_cones_at_any_step(make_app):
    app = make_app(HALL)
    lidar = app.show("lidar.rays=40", LidarRays)
    assert lidar.body is None
    cue(app, "car", 2.0)
    edges = borders(app.bench.batch, app.bench.selected)
    for time in (2.0, 0.5):
        app.timeline.seek(time)
        app.frames()
        start = app.timeline.body_on(app.bench.selected)["position"][:2]
        assert lidar.points.shape == (40, 3)
        assert edges.distance(shapely.points(lidar.points[:, :2])).max() < 5e-3
        almost = start + 0.97 * (lidar.points[:, :2] - start)
        assert not any(edges.intersects(shapely.LineString([start, end])) for end in almost)

    app.show("car.edges=cones,lidar.rays=720")
    cue(app, "car", 0.5)
    hits = lidar.points[np.isfinite(lidar.points).all(1)]
    assert 10 < len(hits) < 360 and edges.distance(shapely.points(hits[:, :2])).max() < 0.06


def test_landmarks_stand_on_the_borders_ahead(make_app):
    app = make_app(HALL)
    landmarks = app.show("landmarks.count=5", LandmarksInView)
    cue(app, "car", 1.0)
    edges = borders(app.bench.batch, app.bench.selected)
    assert len(landmarks.points) == 5 and set(landmarks.kinds) == {1, 2}
    assert edges.distance(shapely.points(landmarks.points[:, :2])).max() < 5e-3


def test_delay_holds_a_car_back_and_wind_tilts_a_drone(make_bench):
    (cars,) = drive(make_bench(HALL, num_envs=2).batch, 7, delay=0.2).groups.values()
    assert not cars["speed"][:5].any() and cars["speed"][5:].all()
    hands = Hands(env=0)
    (drones,) = drive(make_bench(ARENA, num_envs=2).batch, 150, hands, wind=5.0).groups.values()
    up = rotations(drones["orientation"][-1, 0])[2]
    np.testing.assert_allclose(up[:2] / up[2], [-5 * 0.3 / 9.81, 0], atol=2e-3)


def test_lidar_points_follow_the_mount():
    mount = sim.Mount((0.2, 0.05, 0.1), roll=180, pitch=0.2, yaw=40)
    env = sim.CarEnv(HALL, 1, lidar={"rays": 16, "noise": 0.0, "mount": mount})
    distances = env.scene.query_sdf(lidar_points(env.lidar)[0], distance_only=True, geoms="walls")
    assert np.abs(distances.numpy()).max() < 1e-3


def test_flow_colours_tell_directions_apart_and_misses_are_dark():
    flow = np.array([[[9.0, 0], [-9, 0], [0, 0]]])
    right, left, still = coloured("flow", flow, 1.0)[0].tolist()
    assert (right, left) == ([255, 0, 0], [0, 255, 255]) and max(still) < 40
    assert coloured("depth", np.array([[np.inf]]), 1.0).max() < 40


def test_moving_gates_are_drawn_seen_and_saved(make_app):
    app = make_app(ARENA)
    app.show("drone.sway=1")
    body, batch = cue(app, "drone", 0.3), app.bench.batch
    env, count = app.bench.selected, batch.count[app.bench.selected]
    centres = body["gate_position"][:count]
    assert 0.3 < np.linalg.norm(centres - batch.points[env, :count], axis=1).max() <= batch.width
    drawn = app.desk.the(MovingGates).mesh.shape.vertices.reshape(-1, 4, 5, 4, 3)
    middles = drawn[:count, :, :4].mean((1, 2, 3)) - app.bench.grid.offsets[env]
    np.testing.assert_allclose(middles, centres, atol=1e-3)

    recording.save(app.timeline.recording, "run.tgrec")
    group = recording.load("run.tgrec").groups["agents"]
    viewer = Vantage(Seat(batch, env, "walls", (0.1, 0.1, 0.1)))
    viewer.move_to(Body(group, env, body.step))
    room = viewer.scene.query_sdf(centres, distance_only=True, geoms="frames").numpy().ravel()
    np.testing.assert_allclose(room, batch["half_size"][env, :count], atol=1e-3)
