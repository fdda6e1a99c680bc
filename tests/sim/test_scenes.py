"""Free poses, and flying in meshes with no course."""

import copy
import pickle

import numpy as np
import pytest
import trimesh
import warp as wp
from scipy import stats

from track_gen import scene, sim

HALL, OFFICE, CUPBOARD = np.array([8.0, 6, 3]), np.array([4.0, 5, 2.5]), np.array([2.0, 2, 2])
UTM = np.array([5e5, 4e6, 100])
TINY = {"width": 8, "height": 6}


def room(size, furnished=False):
    walls = trimesh.creation.box(size)
    walls.invert()
    return walls + trimesh.creation.box(CUPBOARD) if furnished else walls


def box_distance(points, size):
    beyond = np.abs(points) - np.asarray(size) / 2
    return np.linalg.norm(beyond.clip(0), axis=-1) + beyond.max(-1).clip(max=0)


def shell(mesh, count):
    return scene.WarpScene(count).add(scene.MeshGeom(mesh, solid=False))


def test_poses_are_uniform_over_the_free_space_and_never_in_hollow_furniture():
    poses = sim.ClearanceSampler(shell(room(HALL, True), 3000), 0.4).sample()
    points = poses.position.numpy()
    assert poses.found.numpy().all()
    assert (box_distance(points, HALL) <= -0.4 + 1e-5).all()
    assert (box_distance(points, CUPBOARD) >= 0.4 - 1e-5).all()
    wanted = np.random.default_rng(0).uniform(-HALL / 2, HALL / 2, (20000, 3))
    wanted = wanted[(box_distance(wanted, HALL) < -0.4) & (box_distance(wanted, CUPBOARD) > 0.4)]
    assert all(stats.ks_2samp(points[:, k], wanted[:, k]).pvalue > 1e-3 for k in range(3))
    x, y, z, w = poses.orientation.numpy().T
    assert not x.any() and not y.any()
    assert stats.kstest(2 * np.arctan2(z, w), "uniform", (-np.pi, 2 * np.pi)).pvalue > 1e-3


def test_a_seed_decides_the_poses_and_a_mask_leaves_some():
    world = shell(room(HALL), 3)
    a, b, c = (sim.ClearanceSampler(world, 0.4, seed=seed) for seed in (1, 1, 2))
    first = a.sample().position.numpy().copy()
    assert (b.sample().position.numpy() == first).all()
    assert (c.sample().position.numpy() != first).all()
    assert (a.sample([0, 1, 0]).position.numpy() == first).all(1).tolist() == [True, False, True]


def test_where_there_is_no_room_none_is_found():
    outward = shell(trimesh.creation.box(HALL), 2)
    assert not sim.ClearanceSampler(outward, 0.4).sample().found.numpy().any()
    assert sim.ClearanceSampler(outward, 0.4, two_sided=True).sample().found.numpy().all()
    cramped = sim.ClearanceSampler(shell(room(HALL), 2), 1.6).sample()
    assert not cramped.found.numpy().any() and np.isnan(cramped.position.numpy()).all()


def test_each_scene_may_have_its_own_bounds():
    ground = scene.WarpScene(2).add(scene.PlaneGeom())
    bounds = np.array([[[0, 0, -5], [1, 1, 2]], [[7, 7, 4], [8, 8, 4]]])
    points = sim.ClearanceSampler(ground, 1.0, bounds=bounds).sample().position.numpy()
    assert (points >= bounds[:, 0]).all() and (points <= bounds[:, 1]).all() and points[0, 2] >= 1


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bounds", {}),
        ("bounds", {"bounds": [1, 2]}),
        ("bounds", {"bounds": [[1, 1, 1], [0, 0, 0]]}),
        ("tries", {"tries": 10**9}),
        ("clearance", {"clearance": 0}),
    ],
)
def test_a_sampler_names_a_bad_argument(name, options):
    ground = scene.WarpScene().add(scene.PlaneGeom())
    with pytest.raises(ValueError, match=name):
        sim.ClearanceSampler(ground, **{"clearance": 1.0} | options)


def test_envs_sense_and_start_in_the_scene_that_they_name(tmp_path):
    for name, size in {"hall": HALL, "office": OFFICE, "porch": CUPBOARD}.items():
        room(size).export(tmp_path / f"{name}.stl")
    (tmp_path / "._hall.stl").write_bytes(b"what macOS leaves behind")
    (tmp_path / "exported.obj").mkdir()
    env = sim.SceneEnv(tmp_path, 2, probes=True)

    def scenes_checked():
        ids, at = env.course_ids().numpy(), env.vehicle.state.position
        distances = env.scene.query_sdf(at, [0, 1, 2], distance_only=True).numpy()
        inside = -box_distance(at.numpy(), np.array([HALL, OFFICE, CUPBOARD])[ids])
        assert np.allclose(distances, inside, atol=1e-5) and (inside > 0.364).all()
        assert (env.probes.ranges.numpy().min(1) >= inside - 1e-5).all()
        return ids.tolist()

    assert scenes_checked() == [0, 1]
    env.rotate_scene()
    assert scenes_checked() == [1, 2]
    env.reset(courses="porch")
    assert scenes_checked() == [2, 2] and env.course_files()[0].endswith("porch.stl")
    met = set()
    for _ in range(10):
        env.step()
        env.reset()
        met |= {*scenes_checked()}
    assert met == {0, 1, 2}


def test_a_falling_drone_crashes_on_the_floor_when_it_should():
    env = sim.SceneEnv(room(HALL), 1, vehicle={"model": "crazyflie", "motor_lag": 0})
    env.reset(spawn_points={"position": [[0, 0, 1]], "orientation": [[0, 0, 0, 1]]})
    while not (result := env.step([[-1] * 4])).done.numpy()[0]:
        assert result.reward.numpy()[0] == 0
    fall = np.sqrt(2 * (2.5 - env.vehicle.parameters.radius) / 9.81)
    assert abs(result.steps.numpy()[0] * env.dt - fall) <= env.dt
    assert result.reward.numpy()[0] == -10 and result.terminated.numpy()[0]


def test_a_drone_that_leaves_open_ground_is_lost():
    sheet = [[-5, -5, 0], [5, -5, 0], [0, 5, 0]], [[0, 1, 2]]
    env = sim.SceneEnv(sheet, 1, bounds=[[-1, -1, 0], [1, 1, 2]])
    while not env.step([[1] * 4]).done.numpy()[0]:
        pass
    assert env.result.crashed.numpy()[0] and 3 < env.vehicle.state.position.numpy()[0, 2] < 3.3


@pytest.mark.parametrize(
    ("words", "scenes", "options"),
    [
        ("scenes must hold", [], {}),
        (r"scenes\[1\], of 0.5 x 0.5 x 0.5 m", [room(HALL), room([0.5] * 3)], {}),
        ("two_sided", trimesh.creation.box(HALL), {}),
        (r"2000 m .* round \(500000, 4000000, 100\)", room(HALL).apply_translation(UTM), {}),
        ("8000 x 6000 x 3000 m, .* millimetres", room(1000 * HALL), {}),
        ("bounds must lie within 2000 m", room(HALL), {"bounds": [UTM, UTM + 1]}),
        (
            r"distance .*\(20.0, 30.0\)",
            room(HALL),
            {"scenario": sim.TargetFrame(distance=(20, 30))},
        ),
        ("clearance", room(HALL), {"clearance": 0.01}),
        ("curriculum", room(HALL), {"curriculum": True}),
        ("num_agents must be 1", room(HALL), {"num_agents": 2, "scenario": sim.TargetFrame()}),
        ("no room", room([1] * 3), {"num_agents": 8}),
        ("landmarks", room(HALL), {"landmarks": True}),
        ("progress_reward", room(HALL), {"task": {"progress_reward": 1}}),
        ("scenery", room(HALL), {"scenery": [scene.Ground()]}),
    ],
)
def test_an_env_names_a_bad_argument(words, scenes, options):
    with pytest.raises(ValueError, match=words):
        sim.SceneEnv(scenes, 1, **options)


def test_a_huge_mesh_is_doubted_unless_it_has_bounds():
    with pytest.warns(UserWarning, match="800 x 600 x 300 m, .* centimetres"):
        sim.SceneEnv(room(100 * HALL), 1)
    env = sim.SceneEnv(room(1000 * HALL), 1, bounds=[-HALL, HALL])
    assert (np.abs(env.vehicle.state.position.numpy()) <= HALL).all()


def test_spawn_points_may_be_positions_or_a_samplers_poses():
    env = sim.SceneEnv(room(HALL), 2)
    poses = sim.ClearanceSampler(env.scene, 0.5).sample()
    env.reset(spawn_points=poses)
    env.reset([0, 1], spawn_points=np.array([[3, 0, 1]]))
    now = env.vehicle.host_state()
    assert now["position"].tolist() == [poses.position.numpy()[0].tolist(), [3, 0, 1]]
    assert now["orientation"][1].tolist() == [0, 0, 0, 1]
    assert env.vehicle.reset(spawn_points=[[1, 1, 1]] * 2).position.numpy().all()
    with pytest.raises(ValueError, match=r"spawn_points must be \[n, 3\] positions"):
        env.reset(spawn_points=np.zeros((2, 7)))


def test_several_drones_start_apart_and_see_and_hit_each_other():
    types = ["crazyflie", {"model": "crazyflie", "radius": 0.1}]
    env = sim.SceneEnv([room(OFFICE), room(CUPBOARD)], 20, num_agents=6, vehicle_types=types)
    at = env.vehicle.state.position.numpy().reshape(20, 6, 3)
    assert (np.linalg.norm(at[:, :, None] - at[:, None], axis=3) + np.eye(6) >= 0.5).all()
    sizes = np.array([OFFICE, CUPBOARD])[env.course_ids().numpy(), None]
    assert (box_distance(at, sizes) <= -0.4 + 1e-5).all()

    env = sim.SceneEnv(room(HALL), 1, num_agents=2, lidar={"rays": 1, "noise": 0})
    facing = {"position": [[-1, 0, 0], [1, 0, 0]], "orientation": [[0, 0, 0, 1], [0, 0, 1, 0]]}
    env.reset(spawn_points=facing)
    assert np.allclose(env.lidar.ranges.numpy(), 2 - env.vehicle.parameters.radius)
    env.goals.assign(env.goals.numpy() * [-1, 1, 1, 1])
    pilot, twin = env.autopilot(), copy.deepcopy(env)
    while not env.step(pilot.act()).done.numpy().any():
        twin.step(pilot.actions)
    assert env.result.crashed.numpy().all() and twin.step(pilot.actions).crashed.numpy().all()
    assert np.abs(env.vehicle.state.position.numpy()).max() < 0.1


def target_env(**options):
    usual = {"scenario": sim.TargetFrame(), "camera": TINY, "max_steps": 30}
    return sim.SceneEnv([room(HALL, True), room(OFFICE)], **{"num_envs": 3} | usual | options)


def inertial_env(**options):
    return target_env(scenario=sim.VisualInertial(frame_stride=4), **options)


def run(env, steps):
    pilot, rows = env.autopilot(), []
    for _ in range(steps):
        result = env.step(pilot.act() if env.action_dim else None)
        arrays = env.observe(), env.observe_privileged(), result.reward, *env.images.values()
        rows.append(np.hstack([a.numpy().reshape(env.num_envs, -1).view(np.uint8) for a in arrays]))
        env.reset(result.done)
    return np.array(rows)


@pytest.mark.parametrize("build", [target_env, inertial_env])
def test_states_and_copies_go_on_with_the_same_bits(build, tmp_path):
    env = build()
    run(env, 45)
    env.get_state().save(tmp_path / "saved.tgstate")
    fresh, single = build(seed=7), build(seed=8, num_envs=1)
    fresh.set_state(tmp_path / "saved.tgstate")
    single.set_state(env.get_state([0, 1, 0]))
    twins = fresh, copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = run(env, 50)
    assert all(np.array_equal(run(twin, 50), expected) for twin in twins)
    assert np.array_equal(run(single, 50)[:, 0], expected[:, 1])
    with pytest.raises(sim.StateError, match="scenes"):
        sim.SceneEnv(
            [room(HALL)] * 2, 3, **{k: env._recipe[k] for k in ("scenario", "camera")}
        ).set_state(env.get_state())


@pytest.mark.parametrize("build", [target_env, inertial_env])
def test_a_recorded_graph_does_what_calls_do(build, device):
    env, twin = build(device=device), build(device=device)
    for _ in range(40):
        twin.reset(twin.step().done)
    with wp.ScopedCapture(device) as capture:
        env.reset(env.step().done)
    for _ in range(40):
        wp.capture_launch(capture.graph)
    assert np.array_equal(run(env, 1), run(twin, 1))


@pytest.mark.parametrize("scenario", [sim.TargetFrame(), sim.VisualInertial()], ids=type)
def test_gymnasium_takes_our_scenarios(scenario):
    gymnasium = pytest.importorskip("gymnasium")
    from gymnasium.utils.env_checker import check_env

    name = "track_gen.gym:TrackGen/Scene-v0"
    options = {
        "scenes": room(HALL),
        "scenario": scenario,
        "camera": TINY | {"output": ("rgb", "depth")},
    }
    check_env(gymnasium.make(name, **options).unwrapped, skip_render_check=True)
    envs = gymnasium.make_vec(name, 2, **options)
    envs.reset(seed=1)
    seen = envs.step(envs.action_space.sample())[0]
    assert seen in envs.observation_space
    assert ("target_depth" in seen) == isinstance(scenario, sim.TargetFrame)


@pytest.mark.parametrize("vehicle", [None, {"control": "velocity", "action_delay": 0.04}])
def test_the_target_is_reached_in_a_straight_line_and_pays_what_was_gained(vehicle):
    env = target_env(num_envs=48, max_steps=500, scenario=sim.TargetFrame(turn=90), vehicle=vehicle)
    assert env.vehicle.parameters.mass == sim.MULTIROTOR_MODELS["crazyflie"].mass
    target = env.observe_privileged().numpy()[:, env.privileged_layout["target"]].copy()
    away, yaw = np.linalg.norm(target[:, :3], axis=1), np.abs(target[:, 3])
    assert (away >= 0.5).all() and (away <= 2.0001).all() and 1.2 < yaw.max() <= np.pi / 2
    assert list(env.observation_layout) == ["motion"]
    pilot, earned = env.autopilot(), np.full(48, np.nan)
    while np.isnan(earned).any():
        result = env.step(pilot.act())
        assert not result.crashed.numpy().any() and not result.truncated.numpy().any()
        arrived = np.isnan(earned) & (result.terminated.numpy() != 0)
        earned[arrived] = result.episode_return.numpy()[arrived]
    short = away + yaw + 10 - earned
    assert (short >= 0).all() and (short <= 0.1 + np.radians(10)).all()


def test_a_far_target_is_as_far_as_was_asked():
    env = sim.SceneEnv(room(HALL, True), 64, scenario=sim.TargetFrame(distance=(6, 8)), camera=TINY)
    start, target = env.vehicle.state.position.numpy(), env.scenario.target.position.numpy()
    away = np.linalg.norm(target - start, axis=1)
    assert away.min() >= 5.999 and 7 < away.max() <= 8.001
    assert (box_distance(np.linspace(start, target), CUPBOARD) > 0.35).all()
    assert not env.step().done.numpy().any()
    env.reset(spawn_points=[[1.5, 0, 0]] * 64)  # nothing that it sees is 6 m away
    assert env.step().truncated.numpy().all()


def test_the_target_picture_is_what_the_drone_sees_from_there():
    env = target_env()
    env.reset([0, 1, 0])
    wanted = env.images["target_rgb"].numpy().copy()
    assert not np.array_equal(env.images["rgb"].numpy(), wanted)
    env.reset(spawn_points={name: a.numpy() for name, a in vars(env.scenario.target).items()})
    assert (env.images["rgb"].numpy() == wanted).mean() > 0.99 and wanted.std() > 10


def test_the_target_frame_refuses_what_it_cannot_do():
    with pytest.raises(ValueError, match="camera"):
        target_env(camera=False)
    with pytest.raises(ValueError, match="distance"):
        target_env(scenario=sim.TargetFrame(distance=(2, 1)))
    with pytest.raises(ValueError, match="SceneEnv"):
        sim.CarEnv(num_envs=1, scenario=sim.TargetFrame())
