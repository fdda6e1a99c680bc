"""Episodes are fair: in their starts, their ground, their courses, their time and their rewards."""

import copy
import itertools
from dataclasses import replace

import numpy as np
import pytest
import warp as wp

from track_gen import io, settings, sim
from track_gen.scene import BoxGeom, Cones, Ground, Obstacles, PlaneGeom, Road, SphereGeom, Walls

HALL = "f1tenth-hall"
BOTH = pytest.mark.parametrize(("kind", "courses"), [(sim.CarEnv, HALL), (sim.DroneEnv, None)])


def ring(folder, radius, width=2.2, name=None):
    angle = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    rows = np.c_[radius * np.cos(angle), radius * np.sin(angle), np.full((240, 2), width / 2)]
    path = folder / f"{name or radius}.csv"
    np.savetxt(path, rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    return path


def at(points):
    poses = np.tile(np.eye(4), (len(points), 1, 1))
    poses[:, :3, 3] = points
    return poses


def balls(count, reach, radius):
    places = np.random.default_rng(0).uniform([-reach, -reach, 0], [reach, reach, 3], (count, 3))
    return [SphereGeom([radius] * count, poses=at(places)), Ground()]


def idle(env):
    hover = getattr(env.vehicle.parameters, "hover_action", 0.0)
    return np.full((env.num_envs, env.action_dim), hover)


@pytest.mark.parametrize("start", ["line", "anywhere"])
@pytest.mark.parametrize(
    ("kind", "courses", "options"),
    [
        (sim.CarEnv, HALL, {"parts": [Walls(), Road(), Obstacles(20, gap=0.4, clear_start=0)]}),
        (sim.CarEnv, HALL, {"scenery": balls(600, 12, 0.3)}),
        (sim.CarEnv, HALL, {"randomize": {"width": (0.3, 1.0), "length": (0.5, 1.3)}}),
        (sim.CarEnv, "formula-student", {"parts": [Cones(), Road()]}),
        (sim.CarEnv, "hills", {}),
        (sim.DroneEnv, "gates", {}),
        (sim.DroneEnv, "gates-3d", {"gate_motion": {"sway": 1.0, "bob": 1.0, "surge": 0.5}}),
        (sim.DroneEnv, None, {"scenery": balls(150, 16, 0.6), "randomize": {"radius": (0.2, 0.7)}}),
    ],
)
def test_no_episode_starts_in_contact(kind, courses, options, start, thorough):
    task = {"start": start, "start_noise": 1.0}
    env = kind(courses, 32, task=task, **copy.deepcopy(options))
    for _ in range(40 if thorough else 3):
        valid = env.course.result.valid.numpy() != 0
        assert not any(env.step(idle(env)).done.numpy()[valid].any() for _ in range(2))
        env.reset()


def test_a_car_starts_with_room_to_drive_off():
    env = sim.CarEnv(HALL, 128, parts=[Walls(), Road(), Obstacles(20, gap=0.4)])
    while env.result.distance.numpy().mean() < 0.4:
        assert not env.step(np.tile([0.0, 0.2], (128, 1))).crashed.numpy().any()


@BOTH
def test_no_room_to_start_is_refused_or_costs_nothing(kind, courses):
    with pytest.raises(ValueError, match=r"no room to start.*'rock'"):
        kind(courses, 2, scenery=[BoxGeom([(99, 99, 99)], name="rock")])
    env = kind(courses, 2, scenery=[BoxGeom([(99, 99, 99)], [0, 0, 1])])
    result = env.step(idle(env))
    assert result.truncated.numpy().tolist() == [0, 1] and not result.terminated.numpy().any()
    assert result.reward.numpy()[1] == 0


@pytest.mark.parametrize("kind", [sim.CarEnv, sim.DroneEnv])
def test_the_ground_lies_just_under_every_course(kind, device):
    base = settings.preset(HALL if kind is sim.CarEnv else "drone-arena")
    wavy = base.with_values(z_profile="random_walk", z_min=-5.0, z_max=5.0, z_max_step=0.3)
    env, floors = kind(wavy, 4, device=device), []
    for _ in range(6):
        batch = env.course.result
        points = (batch.center if kind is sim.CarEnv else batch.position).numpy().reshape(4, -1, 3)
        lowest = np.nanmin(points[..., 2], axis=1) - (0.0 if kind is sim.CarEnv else 0.75)
        afar = np.tile([500.0, 0.0, 0.0], (4, 1))  # beyond the embankments
        floor = -env.scene["ground"].query_sdf(afar, scene_indices=range(4))[0].numpy()
        assert (floor <= lowest).all() and (floor > np.minimum(lowest, 0) - 1.51).all()
        floors += floor.tolist()
        env.step(idle(env))
        env.reset()
    assert len(set(floors)) > 4


def test_the_lidar_stops_at_the_road_and_the_ground(device):
    down = {"rays": 1, "noise": 0.0, "mount": sim.Mount((0, 0, 0.1), pitch=30)}
    for parts, drop in ((None, 0.1), ([Walls()], 0.1 + 0.02 * 1.4)):
        env = sim.CarEnv(HALL, 2, lidar=down, parts=parts, device=device)
        assert env.lidar.ranges.numpy() == pytest.approx(2 * drop, abs=1e-4)


def test_the_seed_picks_the_file(tmp_path):
    for radius in (10, 11, 12, 13):
        ring(tmp_path, radius)
    env, picked = sim.CarEnv(tmp_path, 2), []
    for seed in [*range(0, 160, 8), 8]:
        env.reset(seed=seed)
        picked.append(tuple(env.course.result.length.numpy()))
    assert picked[-1] == picked[1] and len(set(picked)) == 4 and all(a != b for a, b in picked)
    for renewed in (True, False):
        built = sim.CarEnv(tmp_path, 2, seed=8, new_courses=renewed)
        assert tuple(built.course.result.length.numpy()) == picked[1]


def test_the_default_vehicle_depends_on_the_courses_alone(tmp_path):
    files = [ring(tmp_path, 5, width, name=width) for width in (0.8, 1.0, 1.1)]
    for courses in ([files, files[::-1]], ["rally"]):
        envs = [sim.CarEnv(c, n, seed=n) for c, n in itertools.product(courses, (1, 2, 5))]
        assert len({(env.scale, env.dt, env.vehicle.parameters.width) for env in envs}) == 1
    assert sim.CarEnv(files, 1).scale == pytest.approx(0.8 / 2.2, rel=1e-3)


def test_files_that_need_different_vehicles_are_named(tmp_path):
    files = [ring(tmp_path, 20, 4.0, "wide"), ring(tmp_path, 20, 1.3, "slim")]
    with pytest.raises(ValueError, match=r"slim.csv.*'f1tenth'.*wide.csv.*'formula-student'"):
        sim.CarEnv(files, 1)
    with pytest.raises(ValueError, match=r"narrower than the road, 1.3 m .*slim.csv"):
        sim.CarEnv(files, 1, vehicle="formula-student")
    assert sim.CarEnv(files, 1, vehicle="f1tenth").vehicle.parameters.width == 0.31


def test_an_lsy_file_is_a_course(tmp_path):
    places = [(1, 0, 0.7, 1.57), (0, 1, 1.2, 3.14), (-1, 0, 0.7, -1.57), (0, -1, 1.2, 0.0)]
    gate = "[[env.track.gates]]\npos = [{}, {}, {}]\nrpy = [0.0, 0.0, {}]\n"
    (file := tmp_path / "level.toml").write_text("".join(gate.format(*place) for place in places))
    env = sim.DroneEnv(file, 1)
    assert env.vehicle.parameters == sim.MULTIROTOR_MODELS["crazyflie"]
    assert np.array_equal(env.course.result.position.numpy(), io.load_gates(file).position.numpy())


@pytest.mark.parametrize("start", ["line", "anywhere"])
def test_a_cars_laps_are_timed_from_line_to_line_between_steps(tmp_path, start, device):
    task = {"start": start, "max_laps": 3}
    env = sim.CarEnv(ring(tmp_path, 4), 4, task=task, dt=0.04, device=device)
    pilot, rows = env.autopilot(), []
    angles = [np.angle(env.spawn_points()["position"] @ [1, 1j, 0])]
    while not env.result.done.numpy().all():
        rows.append(env.step(pilot.act()).clone())
        angles.append(np.angle(env.vehicle.state.position.numpy() @ [1, 1j, 0]))
    for e, turns in enumerate(np.unwrap(angles, axis=0).T / (2 * np.pi)):
        first = 0 if start == "line" else np.ceil(turns[0])
        clock = np.arange(len(turns)) * env.dt
        lines = np.interp(first + np.arange(4), turns, clock) * [start != "line", 1, 1, 1]
        end = next(step for step, row in enumerate(rows) if row.done.numpy()[e])
        last, times = rows[end], [row.lap_time.numpy()[e] for row in rows[: end + 1]]
        assert end + 1 == np.ceil(lines[-1] / env.dt)
        assert (last.terminated.numpy()[e], last.crashed.numpy()[e], last.laps.numpy()[e]) == (
            1,
            0,
            3,
        )
        after = np.ceil(lines[1:] / env.dt).astype(int) - 1
        assert np.take(times, after) == pytest.approx(np.diff(lines), abs=2e-3)
        assert not any(times[: after[0]])
        assert last.best_lap_time.numpy()[e] == min(np.take(times, after))


def test_backing_over_the_line_times_no_lap(tmp_path):
    env = sim.CarEnv(ring(tmp_path, 30), 1, task={"start": "line", "start_noise": 0, "max_laps": 1})
    distances = []
    for step in range(100):
        result = env.step([[0.0, -0.3 * np.sign(np.cos(step / 5 + 0.5))]])
        distances.append(result.distance.numpy()[0])
        assert not result.done.numpy()[0] and not result.lap_time.numpy()[0]
    assert min(distances) < -0.1 and max(distances) > 0.1


def test_a_drones_laps_are_timed_at_its_first_gate(device):
    env = sim.DroneEnv(None, 1, task={"start": "line", "max_laps": 1}, device=device)
    gates, pilot, lines = env.course.result, env.autopilot(), []
    centre, forward = gates.position.numpy()[0], gates.forward.numpy()[0]
    while not env.result.done.numpy()[0]:
        was = env.vehicle.host_state()["position"][0] - centre
        steps = env.step(pilot.act()).steps.numpy()[0]
        now = env.vehicle.host_state()["position"][0] - centre
        if was @ forward < 0 <= now @ forward and np.linalg.norm(now) < 1:
            lines.append((steps - now @ forward / ((now - was) @ forward)) * env.dt)
    assert env.result.terminated.numpy()[0] and env.result.laps.numpy()[0] == 1
    assert env.result.lap_time.numpy() == pytest.approx(np.diff(lines), abs=1e-3)


@pytest.mark.parametrize("options", [{}, {"dt": 0.02}, {"vehicle": {"friction": 0.2}}])
def test_each_env_has_time_for_a_lap_of_its_own_course(tmp_path, options):
    files = [ring(tmp_path, 3), ring(tmp_path, 100)]
    env = sim.CarEnv(files, 2, task={"start": "line"}, **options)
    short, long = env.step_limits().numpy().tolist()
    assert short == 2000 < long == env.max_steps
    pilot = env.autopilot(0.5)
    while not env.result.laps.numpy()[1]:
        result = env.step(pilot.act())
        assert result.truncated.numpy().tolist() == [result.steps.numpy()[0] >= 2000, 0]
    assert result.steps.numpy()[1] > 0.6 * long
    env.task.max_laps = 3
    assert env.max_steps == pytest.approx(3 * long, abs=3)


@BOTH
def test_assignments_reach_a_recorded_graph(kind, courses, device):
    env = kind(courses, 2, device=device)
    pilot, old = env.autopilot(), env.task
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        env.step(pilot.act())

    def rate():
        before = env.result.distance.numpy().copy()
        wp.capture_launch(capture.graph)
        return env.result.reward.numpy() / (env.result.distance.numpy() - before)

    env.task.progress_reward = 3.0
    assert rate() == pytest.approx([3, 3], rel=1e-3)
    env.task, env.max_steps = {"progress_reward": -2.0}, 2
    old.progress_reward = copy.deepcopy(env.task).progress_reward = 7.0
    assert rate() == pytest.approx([-2, -2], rel=1e-3) and env.result.truncated.numpy().all()
    env.task, env.max_steps = old, None
    assert rate() == pytest.approx([7, 7], rel=1e-3) and not env.result.truncated.numpy().any()
    env.task = {"start": "line", "start_noise": 0.0}
    env.reset(seed=0)
    fresh = kind(courses, 2, task=env.task, device=device)
    assert np.array_equal(env.observe().numpy(), fresh.observe().numpy())


def test_no_assignment_is_silently_ignored():
    env = sim.DroneEnv(None, 2, lidar=True, imu=True, randomize={"drag": (0, 0.1)})
    env.vehicle.parameters.mass = 1.5
    for _ in range(2):
        assert env.vehicle.instance_parameters()["mass"].tolist() == [1.5, 1.5]
        env.reset()
    for owner, name, value, message in (
        (env.task, "start_noise", 2.0, "start_noise must be"),
        (env.task, "progres_reward", 2.0, "did you mean 'progress_reward'"),
        (env, "max_steps", 0, "max_steps must be"),
        (env.vehicle.parameters, "drag", 1.0, "drawn by randomize"),
        (env.vehicle, "dt", 0.1, "dt is fixed"),
        (env.vehicle, "actions", None, "assign"),
        (env.lidar, "noise", 0.5, "noise is fixed"),
        (env.imu.errors, "gyro_bias", 0.5, "fixed once in use"),
        (env.gates.motion, "sway", 0.5, "fixed once in use"),
    ):
        before = getattr(owner, name, None)
        with pytest.raises((AttributeError, ValueError), match=message):
            setattr(owner, name, value)
        assert getattr(owner, name, None) == before


@BOTH
@pytest.mark.parametrize("bad", [np.nan, np.inf, 3e38])
def test_a_broken_state_costs_a_crash_and_a_reset_mends_it(kind, courses, bad):
    own = ["speed", "yaw", "yaw_rate"] if kind is sim.CarEnv else ["velocity", "angular_velocity"]
    env = kind(courses, 2, lidar={"rays": 4}, imu=True, device="cpu")
    for name in ["position", *own][: 2 if np.isfinite(bad) else None]:
        getattr(env.vehicle.state, name).numpy()[1] = bad
        result, later = (env.step(idle(env)).clone() for _ in range(2))
        for array in (*vars(result).values(), *vars(later).values(), env.observe()):
            assert np.isfinite(array.numpy()).all()
        assert result.terminated.numpy().tolist() == [0, 1] and result.crashed.numpy()[1]
        assert np.isfinite(bad) or result.reward.numpy()[1] == pytest.approx(-10, abs=0.01)
        env.reset(result.done)
        assert not env.step(idle(env)).done.numpy().any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lidar": {"rays": 10**9}}, "rays=1,000,000,000 needs"),
        ({"probes": {"rays": 10**12}}, "rays=1,000,000,000,000 must"),
        ({"camera": {"width": 10**6, "height": 10**6}}, "width and height, 1,000,000 x"),
        ({"randomize": {"mass": (2.0, 4.0)}}, "must be able to hover: a mass of 4 kg"),
        ({"randomize": {"radius": (0.3, 0.8)}}, "must fit the gates"),
        ({"scenery": [PlaneGeom(poses=at([[0, 0, 50]]))]}, "no room to start"),
    ],
)
def test_what_cannot_fit_is_refused_by_name(options, message, monkeypatch):
    monkeypatch.setattr("track_gen._src.core.checks.free_bytes", lambda device: 16 * 10**9)
    with pytest.raises(ValueError, match=message):
        sim.DroneEnv(None, 1, **options)


def test_memory_is_counted_before_it_is_taken(tmp_path, monkeypatch):
    monkeypatch.setattr("track_gen._src.core.checks.free_bytes", lambda device: 10**8)
    with pytest.raises(ValueError, match="width and height, 4,000 x 4,000, needs"):
        sim.CarEnv(ring(tmp_path, 5), 1, camera={"width": 4000, "height": 4000})
    for build in (lambda: sim.Car(10**6), lambda: sim.CarEnv(tmp_path, 10**6)):
        with pytest.raises(ValueError, match="num_envs=1,000,000 needs"):
            build()


@pytest.mark.parametrize(("skew", "away"), [(0.3, 0.0), (-0.3, 0.0), (0.3, 9000.0)])
def test_a_start_on_the_line_times_the_first_lap_however_askew_the_line(tmp_path, skew, away):
    (road,) = io.read(ring(tmp_path, 6.0))
    turn = np.array([[1, skew / 6, 0], [-skew / 6, 1, 0], [0, 0, 1]])
    sides = {"center": road.center, "left": road.left @ turn, "right": road.right @ turn}
    road = replace(road, **{name: np.add(side, [away, away, 0]) for name, side in sides.items()})
    env = sim.CarEnv(io.batch_of([road]), 8, task={"start": "line", "max_laps": 1})
    np.testing.assert_allclose(env.vehicle.state.position.numpy()[:, 1], away, atol=0.005)
    pilot, ended = env.autopilot(), np.zeros(8, bool)
    while not ended.all():
        result = env.step(pilot.act())
        now = (result.done.numpy() == 1) & ~ended
        seconds = result.steps.numpy()[now] * env.dt
        np.testing.assert_allclose(result.lap_time.numpy()[now], seconds, atol=1.01 * env.dt)
        np.testing.assert_allclose(result.distance.numpy()[now], road.length, atol=0.6)
        ended |= now
