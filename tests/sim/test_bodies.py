import copy
import pickle

import numpy as np
import pytest
import trimesh
import warp as wp
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen._src.sim.bodies.motions import PERIOD
from track_gen._src.sim.bodies.shapes import WHITE, at, box, turned
from track_gen.render import Link, Renderer, Rig, RigGeom
from track_gen.scene import MeshGeom, Model, Part, SphereGeom, WarpScene

CHASE = sim.Mount((-0.8, 0.2, 0.5), pitch=25, yaw=-10)
SEEN = ("rgb", "depth", "segmentation", "flow")


def placed(model):
    """The vertices of each part, in the model's frame."""
    own = {p.name: (np.vstack([m.vertices for m in p.meshes]), p.transform) for p in model.parts}
    return {name: points @ frame[:3, :3].T + frame[:3, 3] for name, (points, frame) in own.items()}


def frames(model):
    return {part.name: part.transform for part in model.parts}


@pytest.mark.parametrize("name", [*sim.CAR_MODELS, *sim.MULTIROTOR_MODELS])
def test_a_built_in_body_fills_the_hull_that_collides(name):
    vehicle = (sim.Car if name in sim.CAR_MODELS else sim.Multirotor)(1, name)
    size, points = vehicle.parameters, placed(sim.VehicleBodies(vehicle).posed())
    every = np.vstack([*points.values()])
    if name in sim.CAR_MODELS:
        assert np.allclose(np.abs(every[:, :2]).max(0), [size.length / 2, size.width / 2], 1e-3)
        assert 0 <= every[:, 2].min() < 0.003 * size.width
        assert every[:, 2].max() < size.mass_height + size.width / 2
    else:
        hub = size.arm * np.array([1, -1])
        reach = np.linalg.norm(points["prop_0"][:, :2] - hub, axis=1).max()
        assert reach + np.linalg.norm(hub) == pytest.approx(size.radius, 0.01)


def test_wheels_roll_without_slipping_and_their_axes_meet_at_the_centre_of_the_turn():
    car = sim.Car(1, dt=0.005)
    bodies = sim.VehicleBodies(car)
    for step in range(300):
        car.step([[0.6, 0.05 * (step < 150)]])
    before = frames(bodies.posed())
    car.step()
    after, state = frames(bodies.posed()), car.host_state()
    way = state["speed"][0] * car.dt
    centre = state["position"][0] + np.cross([0, 0, 1], state["velocity"][0]) / state["yaw_rate"]
    for name in after.keys() - {"body"}:
        hub, axis = after[name][:3, 3], after[name][:3, 1]
        foot = (hub + before[name][:3, 3]) / 2 * (1, 1, 0)
        slid = after[name] @ np.linalg.inv(before[name]) @ [*foot, 1] - [*foot, 1]
        assert way > 1e-3 and np.linalg.norm(slid) < 0.08 * way
        assert abs(np.cross(axis, centre - hub)[2]) < 0.03 * np.linalg.norm(centre - hub)
    car.reset()
    assert not bodies.coordinates.numpy().any()


def propellers(order):
    """As files often have them: in no order, and with their origins at the model's."""
    hubs = 0.17 * np.array([(1, -1, 0), (-1, -1, 0), (-1, 1, 0), (1, 1, 0)])
    half = np.array([0.1, 0.01, 0.002])
    parts = [Part(f"prop_{n}", [box(hubs[k] - half, hubs[k] + half, WHITE)]) for n, k in order]
    return [Part("body", [box((-0.1, -0.05, -0.02), (0.1, 0.05, 0), WHITE)]), *parts]


def test_each_propeller_of_a_file_spins_with_its_own_rotor_against_the_bodys_yaw(tmp_path):
    order, scene = list(zip("abcd", (2, 0, 3, 1), strict=True)), trimesh.Scene()
    for part in propellers(order):
        y_up = part.meshes[0].vertices[:, [0, 2, 1]] * (1, 1, -1)
        scene.add_geometry(trimesh.Trimesh(y_up, part.meshes[0].faces), node_name=part.name)
    scene.export(tmp_path / "drone.glb")
    drone = sim.Multirotor(4, {"motor_lag": 0.0}, dt=0.001)
    bodies = sim.VehicleBodies(drone, tmp_path / "drone.glb")
    rest = placed(bodies.posed())
    yaw_rates = drone.step(np.diag([2, 1.5, 1, 0.5]) - 1).angular_velocity.numpy()[:, 2]
    spins = []
    for name, rotor in sorted(order, key=lambda pair: pair[1]):
        now = frames(model := bodies.posed(rotor))
        turns = {n: np.linalg.inv(now["body"]) @ frame for n, frame in now.items()}
        angles = {n: Rotation.from_matrix(t[:3, :3]).as_rotvec()[2] for n, t in turns.items()}
        spins.append(angles.pop(f"prop_{name}") / drone.dt)
        assert np.allclose([*angles.values()], 0, atol=1e-5)
        middles = (points[f"prop_{name}"].mean(0) for points in (rest, placed(model)))
        assert np.allclose(*middles, atol=1e-4)
    assert (np.sign(spins) == -np.sign(yaw_rates)).all()
    # Thrust is 0.11 rho n² D⁴, for propellers that reach from the rotor to the radius.
    top = 2 * np.pi * np.sqrt(8.74 / (0.11 * 1.225 * 0.26**4))
    assert np.allclose(np.abs(spins), top * np.array([1, 0.75, 0.5, 0.25]), rtol=1e-3)


def test_only_front_wheels_steer_and_the_parts_below_a_wheel_go_with_it():
    tyre = [turned([(-0.02, 0.05), (0.02, 0.05)], WHITE, 1)]
    cap, front, rear = [box((0, 0, 0), (0.01, 0.01, 0.01), WHITE)], at((0.2, 0, 0.05)), (-0.2, 0, 0)
    parts = [Part("wheel_group"), Part("Wheel_F", tyre, front, 0), Part("wheel_cap", cap, front, 1)]
    car = sim.Car(1)
    bodies = sim.VehicleBodies(car, Model([*parts, Part("wheel_r", tyre, at(rear), 0)]))
    for _ in range(20):
        car.step([[1.0, 0.0]])
    now = frames(bodies.posed())
    assert np.allclose(now["wheel_r"], at(rear)) and np.allclose(now["wheel_cap"], now["Wheel_F"])
    assert np.arctan2(*now["Wheel_F"][1::-1, 0]) == pytest.approx(car.parameters.max_steering, 1e-3)


def images(env):
    return {name: image.numpy().copy() for name, image in env.camera.images.items()}


def drive(env, steps):
    pilot = env.autopilot()
    for _ in range(steps):
        env.reset(env.step(pilot.act()).done)
    return images(env)


def test_a_vehicle_sees_itself_from_outside_and_by_default_pays_nothing():
    def own_pixels(**options):
        env = sim.CarEnv(num_envs=1, camera={"output": "segmentation", **options})
        return env, (images(env)["segmentation"] >> 24 == 32).sum()

    usual, pixels = own_pixels()
    assert pixels == 0 and usual.bodies is None and usual.camera.renderer.overlay is None
    assert own_pixels(mount=CHASE)[1] > 100 and own_pixels(mount=CHASE, own_body=False)[1] == 0
    cockpit = sim.Mount((0.05, 0, 0.2), pitch=20)
    assert own_pixels(mount=cockpit)[1] == 0 and own_pixels(mount=cockpit, own_body=True)[1] > 100
    with pytest.raises(ValueError, match="own_body=True needs bodies"):
        sim.CarEnv(num_envs=1, bodies=False, camera={"own_body": True})
    with pytest.raises(ValueError, match="one for each of 1 types; got 2"):
        sim.CarEnv(num_envs=1, bodies=[None, None])


def race(**options):
    usual = {"camera": {"mount": CHASE, "output": SEEN, "motion_blur_samples": 2}, "lidar": True}
    types = [{}, {"length": 0.45, "width": 0.25}]
    sizes = {"num_envs": 2, "num_agents": 3, "randomize": {"length": (0.45, 0.6)}, "max_steps": 30}
    env = sim.CarEnv(**usual | sizes | options, vehicle_types=types)
    for agent in range(3):
        env.vehicle_types.choose(agent % 2, agent=agent)
    env.reset()
    return env


def test_cameras_see_the_posed_bodies_under_the_hulls_labels_and_nothing_else_changes():
    env, plain = race(), race(bodies=False)
    seen, boxes = drive(env, 12), drive(plain, 12)
    assert np.array_equal(env.observe().numpy(), plain.observe().numpy())
    assert len(set(env.vehicle_types.present.numpy())) == 2
    hulls, eyes, others = env.scene["agents"].index, env.camera.renderer.eyes, 0
    for row in range(6):
        models = [env.bodies.posed(row - row % 3 + agent) for agent in range(3)]
        rays = eyes.rays.numpy().reshape(-1, 3)
        ways = Rotation.from_quat(eyes.orientations.numpy()[row]).apply(rays)
        oracle = WarpScene().add(MeshGeom(models, solid=False))
        hits = oracle.cast_rays(np.tile(eyes.positions.numpy()[row], (len(ways), 1)), ways)
        labels, depth = seen["segmentation"][row].ravel(), seen["depth"][row].ravel()
        on, expected = labels >> 24 == hulls, hits.distance.numpy() * rays[:, 0]
        right = np.isclose(depth, expected, atol=1e-3) & (labels & 255 == hits.element.numpy())
        assert (~right[on]).sum() <= 2 and (expected < depth - 1e-3).sum() <= 2 and on.sum() > 50
        others += (labels[on] & 255 != row % 3).sum()
    assert others > 30 and not np.array_equal(seen["depth"], boxes["depth"])


def test_a_cameras_own_bodywork_has_no_flow_and_no_blur_while_its_wheels_have_flow():
    sharp = {"mount": CHASE, "output": ("rgb", "flow"), "width": 96, "height": 72}
    env = sim.CarEnv(num_envs=1, camera=sharp)
    blurred = sim.CarEnv(num_envs=1, camera=sharp | {"motion_blur_samples": 4})
    seen, smeared = drive(env, 40), drive(blurred, 40)
    surfaces = env.camera.renderer._surfaces.numpy()
    own, flow = surfaces["geom"] == 32, np.linalg.norm(seen["flow"], axis=-1)
    body, change = own & (surfaces["element"] == 0), np.abs(1.0 * seen["rgb"] - smeared["rgb"])
    assert flow[body].max() < 0.01 and np.median(flow[own & ~body]) > 1
    assert (change[body] > 1).mean() < 0.02 and (change[own & ~body] > 1).mean() > 0.2


def test_states_copies_and_graphs_go_on_with_the_same_pictures(device):
    env = race(device=device, bodies=[None, Model(propellers([]))])
    pilot = env.autopilot()
    drive(env, 8)
    state, twin = env.get_state(), pickle.loads(pickle.dumps(copy.copy(env)))
    expected = drive(env, 1)
    drive(env, 30)
    with wp.ScopedCapture(device) as capture:
        env.reset(env.step(pilot.act()).done)
    env.set_state(state)
    wp.capture_launch(capture.graph)
    for again in (images(env), drive(twin, 1)):
        assert all(np.array_equal(again[name], expected[name]) for name in expected)
    for name in [name for name in state._rows if name.startswith(("joints.", "seen.geom32"))]:
        del state._rows[name]  # as in a file from before vehicles had bodies
    env.set_state(state)
    assert not env.bodies.coordinates.numpy().any()


def test_a_rig_among_the_scenery_is_saved_with_the_state():
    lift = Link("lift", box((0, 0, 50), (1, 1, 51), WHITE), joint="prismatic")
    env = sim.CarEnv(num_envs=1, scenery=[geom := RigGeom(Rig([lift]), coordinates=[2.0])])
    state = env.get_state()
    geom.update(coordinates=[5.0])
    moved = copy.deepcopy(env).scene["rig"]
    env.set_state(state)
    assert [each.triangles()[0][:, 2].min() for each in (geom, moved)] == [52, 55]


def test_each_drone_is_one_instance_of_the_class_vehicle():
    behind = {"mount": sim.Mount((-2, 0, 0.5)), "output": ("instances", "classes", "segmentation")}
    env = sim.DroneEnv(num_envs=1, num_agents=3, camera=behind | {"width": 160, "height": 120})
    seen = images(env)
    on = seen["segmentation"] >> 24 == env.scene["agents"].index
    pairs = {*zip(seen["segmentation"][on], seen["instances"][on], strict=True)}
    assert len(pairs) == len({*seen["instances"][on]}) == len({*seen["segmentation"][on]}) == 3
    assert {env.camera.renderer.classes.names[k] for k in seen["classes"][on]} == {"vehicle"}


def test_a_propellers_blur_is_the_same_where_its_angle_wraps_round():
    drone = sim.Multirotor(2, dt=0.002)
    bodies, above = sim.VehicleBodies(drone), sim.Mount((0, 0, 0.5), pitch=90)
    options = {"mount": above, "bodies": bodies, "motion_blur_samples": 8, "shutter_fraction": 1.0}
    camera = sim.Camera(WarpScene(2), drone.state, **options)
    start = np.outer([0, PERIOD / 2], [1, -1, 1, -1]) - [0.2, -0.2, 0.2, -0.2]
    bodies.coordinates.assign(start.astype("f4"))
    sharp = camera.render()["rgb"].numpy()[0].astype(int)
    drone.step(np.full((2, 4), drone.parameters.hover_action))
    plain, wrapping = camera.render()["rgb"].numpy().astype(int)
    assert (bodies.coordinates.numpy()[1] * start[1] < 0).all()
    assert 20 * np.abs(wrapping - plain).sum() < np.abs(sharp - plain).sum()


@pytest.mark.parametrize("mover", ["gates", "entity", "jumper", "hulls"])
def test_a_still_camera_sees_streaks_only_of_what_travels(mover):
    class Passing(sim.Scenario):
        def setup(self, stage):
            ball = SphereGeom([2.0], poses=[at((0, 0, 3))], name="ball")
            self.poses = stage.add(ball, jumps=mover == "jumper")[1]

    options = {
        "gates": {"gate_motion": {"sway": 2.0}},
        "hulls": {"num_agents": 2},
    }.get(mover, {"scenario": Passing()})
    env = sim.DroneEnv(num_envs=1, dt=0.1, **options)
    geom = {"gates": "frames", "hulls": "agents"}.get(mover, "ball")
    eye = env.scene[geom].triangles()[0][0] + (-3, 0, 0.5)
    sharp, blurred = (Renderer(env.scene, fidelity="low", motion_blur_samples=n) for n in (1, 4))
    for step in range(2):
        if geom == "ball":
            env.scenario.poses.assign(np.float32([[at((0, step, 3))]]))
        env.step(np.ones((env.num_rows, 4)))
        for renderer in (sharp, blurred):
            renderer.set_cameras(eye, (0, 0, 0, 1))
            renderer.render()
    change = np.abs(sharp.images["rgb"].numpy().astype(int) - blurred.images["rgb"].numpy())
    assert (change.max() > 10) == (mover != "jumper")
