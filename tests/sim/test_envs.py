import warnings

import numpy as np
import pytest
import shapely
import warp as wp

from track_gen import io, settings, sim
from track_gen.checkpoints import CheckpointSet
from track_gen.progress import ProgressTracker
from track_gen.scene import Cones, Road

HALL = "f1tenth-hall"
BOTH = pytest.mark.parametrize(("kind", "courses"), [(sim.CarEnv, HALL), (sim.DroneEnv, None)])


def shapes(env):
    batch = env.course.result
    points = batch.center if hasattr(batch, "center") else batch.position
    return np.nan_to_num(points.numpy()).reshape(env.num_envs, -1)


def rollout(env, steps=60):
    rng, seen = np.random.default_rng(0), []
    for _ in range(steps):
        result = env.step(rng.uniform(-0.5, 1, (env.num_envs, env.action_dim)))
        seen.append(np.column_stack([env.reset(result.done).numpy(), result.reward.numpy()]))
    return np.array(seen)


@pytest.mark.parametrize(
    ("kind", "courses", "options"),
    [
        (sim.CarEnv, "f1tenth", {}),
        (sim.CarEnv, "formula-student", {"parts": [Cones(), Road()]}),
        (sim.CarEnv, "hills", {}),
        (sim.DroneEnv, "drone-arena", {}),
        (sim.DroneEnv, "lsy", {}),
        (sim.DroneEnv, "drone-arena", {"vehicle": "crazyflie", "gate_motion": {}}),
    ],
)
def test_the_autopilots_finish_a_lap(kind, courses, options):
    env = kind(courses, 20, max_steps=None, task={"start": "line"}, **options)
    pilot, (lapped, crashed) = env.autopilot(), np.zeros((2, 20), bool)
    for _ in range(2500):
        result = env.step(pilot.act())
        crashed |= ~lapped & (result.crashed.numpy() > 0)
        lapped |= ~crashed & (result.laps.numpy() > 0)
        if (lapped | crashed).all():
            break
    assert lapped.sum() >= 19


def test_the_cars_reward_and_lane_agree_with_shapely(device):
    env = sim.CarEnv(HALL, 4, task={"lap_reward": 5, "progress_reward": 2}, device=device)
    pilot, earned, start = env.autopilot(), 0.0, env.spawn_points()["position"]
    for _ in range(500):
        earned += env.step(pilot.act()).reward.numpy()
    result, track, end = env.result, env.course.result, env.vehicle.host_state()["position"]
    assert (result.laps.numpy() >= 1).all()
    assert earned == pytest.approx(2 * result.distance.numpy() + 5 * result.laps.numpy(), rel=1e-4)
    assert earned == pytest.approx(result.episode_return.numpy(), rel=1e-4)
    for e, center in enumerate(shapes(env).reshape(4, -1, 3)):
        ring, seen = (
            shapely.LinearRing(center[: track.count.numpy()[e], :2]),
            env.observe().numpy()[e],
        )
        was, now = (ring.project(shapely.Point(p[e])) for p in (start, end))
        expected = (now - was) % ring.length + result.laps.numpy()[e] * ring.length
        assert result.distance.numpy()[e] == pytest.approx(expected, abs=0.05)
        offset, half_width, _, _ = seen[env.observation_layout["lane"]]
        inside = shapely.Polygon(ring).contains(shapely.Point(end[e]))
        left = ring.distance(shapely.Point(end[e])) * (1 if inside == ring.is_ccw else -1)
        assert (offset, half_width) == pytest.approx((left, 0.7), abs=0.01)
        furthest = ring.interpolate((now + 18 * 0.58) % ring.length).distance(shapely.Point(end[e]))
        assert np.hypot(*seen[env.observation_layout["preview"]][-2:]) == pytest.approx(
            furthest, abs=0.05
        )


def test_the_drones_gates_agree_with_a_progress_tracker(device):
    task = {"start": "line", "progress_reward": 0}
    env = sim.DroneEnv(None, 4, task=task, device=device)
    checkpoints = CheckpointSet.from_gates(env.course.result)
    tracker, pilot = ProgressTracker(checkpoints, env.vehicle.state.position), env.autopilot()
    for _ in range(1100):
        result, events = env.step(pilot.act()), tracker.update()
        assert np.array_equal(result.reward.numpy(), 10 * events.passed.numpy())
        assert np.array_equal(result.laps.numpy(), events.laps.numpy())
    assert result.laps.numpy().any()
    gates = env.observe().numpy()[:, env.observation_layout["gates"]]
    assert np.linalg.norm(gates[:, :3], axis=1) == pytest.approx(events.dist_to_next.numpy(), 1e-4)


@BOTH
def test_a_crash_terminates_and_the_limit_truncates(kind, courses, device):
    env = kind(courses, 2, max_steps=80, task={"progress_reward": 0}, device=device)
    pilot, ends = env.autopilot(), {}
    for step in range(1, 81):
        actions = pilot.act().numpy().copy()
        actions[0] = 1 if kind is sim.CarEnv else -1
        result = env.step(actions)
        for e in np.flatnonzero(result.done.numpy()):
            flags = env.terminated().numpy()[e], env.truncated().numpy()[e]
            ends.setdefault(e, (step < 80, *flags, env.rewards().numpy()[e]))
    assert ends == {0: (True, 1, 0, -10), 1: (False, 0, 1, 0)}


def test_without_end_on_contact_a_car_scrapes_on():
    env = sim.CarEnv(HALL, 2, task={"end_on_contact": False})
    results = [env.step([[0.2, 0.3]] * 2).clone() for _ in range(100)]
    assert any(r.crashed.numpy().all() for r in results)
    assert not any(r.done.numpy().any() for r in results)


@BOTH
def test_only_finished_episodes_get_new_courses(kind, courses, device):
    env, mask = kind(courses, 4, probes=True, device=device), np.array([True, False, False, True])
    before = shapes(env)
    env.reset()
    assert np.array_equal(shapes(env), before)
    env.step()
    seen = env.observe().numpy().copy()
    assert np.array_equal((env.reset(mask).numpy() != seen).any(1), mask)
    assert np.array_equal((shapes(env) != before).any(1), mask)
    pilot = env.autopilot()  # it would hit a scene that had stayed behind
    assert not any(env.step(pilot.act()).crashed.numpy().any() for _ in range(100))


@BOTH
def test_a_seed_repeats_everything(kind, courses):
    options = {"lidar": {"rays": 8}, "imu": True, "max_steps": 25, "seed": 4}
    env = kind(courses, 3, randomize={"mass": (2.0, 2.5)}, **options)
    first = rollout(env)
    env.reset(seed=4)
    assert np.array_equal(rollout(env), first)
    env.reset(seed=5)
    assert not np.array_equal(rollout(env)[0], first[0])
    truth = env.observe_privileged().numpy()
    assert np.array_equal(truth[:, env.privileged_layout["state"]], env.vehicle.observe().numpy())
    assert np.array_equal(truth[:, -1], env.vehicle.instance_parameters()["mass"])


@BOTH
def test_a_graph_of_the_whole_step_gives_the_same_bits(kind, courses, device):
    options = {"lidar": {"rays": 8}, "imu": True, "max_steps": 7, "device": device}
    options |= {"camera": {"width": 8, "height": 6, "output": "flow"}}
    options |= {"gate_motion": {}} if kind is sim.DroneEnv else {}
    direct, recorded = (kind(courses, 3, **options) for _ in range(2))
    pilot, other, before = direct.autopilot(), recorded.autopilot(), shapes(recorded)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        recorded.reset(recorded.step(other.act()).done)
    for _ in range(17):
        direct.reset(direct.step(pilot.act()).done)
        wp.capture_launch(capture.graph)
        assert np.array_equal(recorded.observe().numpy(), direct.observe().numpy())
    assert np.array_equal(*(env.camera.images["flow"].numpy() for env in (direct, recorded)))
    assert (shapes(recorded) != before).any(1).all()


@BOTH
def test_spawn_points_replay_a_start_on_the_same_course(kind, courses):
    env = kind(courses, 3)
    points, seen = env.spawn_points(), env.observe().numpy().copy()
    env.step()
    assert env.reset(spawn_points=points).numpy() == pytest.approx(seen, abs=1e-5)


def test_invalid_courses_are_replaced_and_never_yield_nan():
    often_invalid = settings.preset("default").with_values(half_width=0.03, relax_iters=0)
    with warnings.catch_warnings(action="ignore"):
        assert 0 < often_invalid.with_values(num_envs=32).build().result.valid.numpy().mean() < 0.7
        env = sim.CarEnv(often_invalid, 32, max_steps=2, lidar={"rays": 4})
    assert env.course.result.valid.numpy().all()
    for _ in range(12):
        empty = env.course.result.valid.numpy() == 0
        result = env.step(np.zeros((32, 2)))
        assert result.truncated.numpy()[empty].all() and not result.reward.numpy()[empty].any()
        assert np.isfinite(env.reset(result.done).numpy()).all()


def test_a_settings_file_gives_its_own_batch(tmp_path):
    saved = settings.Settings(settings.preset("formula-student").with_values(num_envs=3).config, 7)
    settings.save(saved, tmp_path / "mine.toml")
    env = sim.CarEnv(tmp_path / "mine.toml")
    assert np.array_equal(
        shapes(env).ravel(), np.nan_to_num(saved.build().result.center.numpy()).ravel()
    )
    assert env.vehicle.parameters == sim.CAR_MODELS["formula-student"]


def test_track_files_are_dealt_in_turn_and_then_at_random(tmp_path):
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    for radius in (10, 20):
        rows = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), [[1.1, 1.1]] * 120])
        np.savetxt(
            tmp_path / f"{radius}.csv",
            rows,
            delimiter=",",
            header="x_m,y_m,w_tr_right_m,w_tr_left_m",
        )
    env, lengths = sim.CarEnv(tmp_path, 40), io.load_tracks(tmp_path).length.numpy()
    assert np.array_equal(env.course.result.length.numpy(), np.tile(lengths, 20))
    env.step()
    env.reset()
    dealt, pilot = env.course.result.length.numpy(), env.autopilot()
    assert set(dealt) == set(lengths) and 8 < (dealt != np.tile(lengths, 20)).sum() < 32
    assert not any(env.step(pilot.act()).done.numpy().any() for _ in range(60))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"courses": "f1tenh"}, "did you mean 'f1tenth'"),
        ({"courses": "drone-arena"}, "must be tracks; got gates, which DroneEnv"),
        ({"courses": "missing.toml"}, "missing.toml"),
        ({"courses": "missing.csv"}, "missing.csv"),
        ({"courses": 3}, "courses must be"),
        ({"vehicle": "formula-student", "courses": "default"}, "narrower than the road"),
        ({"observe": ["motoin"]}, "did you mean 'motion'"),
        ({"lidar": {"ray": 3}}, "lidar: unknown option 'ray'; did you mean 'rays'"),
        ({"task": {"gate_reward": 1}}, "task: unknown setting 'gate_reward'"),
        ({"task": sim.GateTask()}, "task: unknown setting 'gate_reward'"),
        ({"max_steps": 0}, "max_steps must be"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        sim.CarEnv(**{"courses": HALL, "num_envs": 1, **options})
