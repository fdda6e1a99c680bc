"""What must hold under any actions, parameters and steps."""

import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen.scene import (
    BoxGeom,
    CapsuleGeom,
    ConeGeom,
    MeshGeom,
    PlaneGeom,
    SdfVolume,
    SphereGeom,
    VolumeGeom,
    WarpScene,
)

G = 9.81
TYRES = pytest.mark.parametrize("tyres", ["linear", "pacejka"])
STEPS = pytest.mark.parametrize("dt", [0.002, 0.01, 0.07])
ANY_CAR = {
    "mass": (1.0, 10.0),
    "inertia": (0.02, 0.3),
    "front_axle": (0.08, 0.3),
    "rear_axle": (0.08, 0.3),
    "mass_height": (0.0, 0.2),
    "friction": (0.05, 2.0),
    "front_stiffness": (1.0, 60.0),
    "rear_stiffness": (1.0, 60.0),
    "tyre_shape": (1.0, 2.0),
    "tyre_curvature": (-3.0, 1.0),
    "max_steering": (0.2, 1.2),
    "drive_force": (5.0, 150.0),
    "max_speed": (3.0, 30.0),
    "max_reverse_speed": (0.0, 8.0),
    "rolling_resistance": (0.0, 3.0),
}


def thrown(cars, rng):
    """From a standstill to a fast spin, in any direction."""
    size = rng.choice([0.0, 1e-3, 0.05, 1.0], cars.num_envs)
    for name, most in (("speed", 20), ("yaw_rate", 15), ("slip", np.pi / 2)):
        getattr(cars.state, name).assign(rng.uniform(-most, most, cars.num_envs) * size)
    return cars


def rollout(vehicles, rng, steps, scale=1.0):
    """Each array of the state, by step, under actions that are held for a while."""
    actions, states = np.zeros(vehicles.actions.shape), []
    for _ in range(steps):
        fresh = rng.uniform(-1.5, 1.5, actions.shape)
        actions = np.where(rng.random(actions.shape) < 0.1, fresh, actions)
        vehicles.step(actions * scale)
        states.append(vehicles.host_state())
    return {name: np.array([s[name] for s in states], float) for name in states[0]}


def energy_of(cars, run):
    own = cars.instance_parameters()
    return (own["mass"] * run["speed"] ** 2 + own["inertia"] * run["yaw_rate"] ** 2) / 2


@TYRES
@STEPS
def test_no_more_force_than_grip_and_no_more_work_than_the_motors(tyres, dt, device, thorough):
    rng = np.random.default_rng(0)
    cars = sim.Car(
        4096 if thorough else 256, {"tyres": tyres}, dt=dt, randomize=ANY_CAR, device=device
    )
    run, own = rollout(thrown(cars, rng), rng, 150), cars.instance_parameters()
    pull = np.linalg.norm(np.diff(run["velocity"], axis=0), axis=2) / dt
    assert 0.99 < (pull / (own["friction"] * G + 1e-5 / dt)).max() <= 1.0
    mean = np.diff(run["position"], axis=0) / dt - (run["velocity"][1:] + run["velocity"][:-1]) / 2
    assert (np.linalg.norm(mean, axis=2) <= own["friction"] * G * dt / 4 + 3e-5 / dt).all()
    fastest = np.abs(run["speed"]) + np.abs(run["yaw_rate"]) * own["front_axle"]
    work = own["drive_force"] * np.maximum(fastest[1:], fastest[:-1]) * dt
    assert (np.diff(energy_of(cars, run), axis=0) <= 1.01 * work + 1e-9).all()


@TYRES
def test_neither_axle_exceeds_its_own_grip(tyres, device):
    """The two side forces follow from the push and the twist. The least that they leave over
    must cover the force along the body."""
    rng, dt = np.random.default_rng(1), 0.004
    low = ANY_CAR | {"mass_height": (0.0, 0.0)}
    cars = sim.Car(256, {"tyres": tyres}, dt=dt, randomize=low, device=device)
    run, own = rollout(thrown(cars, rng), rng, 300), cars.instance_parameters()
    halfway = run["yaw"][:-1] + run["yaw_rate"][:-1] * dt / 2
    force = np.diff(run["velocity"] @ [1, 1j, 0], axis=0) / dt * own["mass"] * np.exp(-1j * halfway)
    twist = np.diff(run["yaw_rate"], axis=0) / dt * own["inertia"]
    arms = np.array([own["rear_axle"], own["front_axle"]])[:, None]
    sides = (force.imag * arms + np.array([twist, -twist])) / arms.sum(0)
    grips = 1.005 * own["friction"] * own["mass"] * G * arms / arms.sum(0) + 2e-3 * own["mass"]
    assert (np.abs(sides) <= grips).all()
    assert (np.abs(force.real) <= np.sqrt(grips**2 - sides**2).sum(0)).all()


@TYRES
@STEPS
def test_coasting_never_gains_energy(tyres, dt, device):
    rng, ranges = np.random.default_rng(2), ANY_CAR | {"drag": (0, 0.05), "downforce": (0, 0.1)}
    cars = sim.Car(256, {"tyres": tyres}, dt=dt, randomize=ranges, device=device)
    energy = energy_of(cars, rollout(thrown(cars, rng), rng, 150, [1, 0]))
    assert (np.diff(energy, axis=0) <= 1e-5 * energy[:-1] + 1e-12).all()


@pytest.mark.parametrize("model", sim.CAR_MODELS)
def test_a_slide_does_not_depend_on_the_step(model, device):
    ends = []
    for dt in (0.001, 0.01, 0.5):
        cars = thrown(sim.Car(64, model, dt=dt, device=device), np.random.default_rng(3))
        actions = np.random.default_rng(4).uniform(-1, 1, (64, 2))
        for _ in range(round(0.5 / dt)):
            cars.step(actions)
        ends.append(cars.host_state()["position"])
    assert np.abs(np.diff(ends, axis=0)).max() < 0.05


@STEPS
def test_a_multirotor_is_pushed_no_harder_than_its_rotors_can(dt, device):
    ranges = {"mass": (0.5, 3.0), "max_thrust": (3.0, 20.0), "motor_lag": (0.0, 0.1)}
    drones = sim.Multirotor(128, dt=dt, randomize=ranges, device=device)
    run, own = rollout(drones, np.random.default_rng(5), 100), drones.instance_parameters()
    push = np.linalg.norm(np.diff(run["velocity"], axis=0) / dt + [0, 0, G], axis=2)
    assert (push <= 4.01 * own["max_thrust"] / own["mass"]).all()
    assert np.linalg.norm(run["orientation"], axis=2) == pytest.approx(1, abs=1e-5)


def placed(points, yaws=0.0):
    poses = np.tile(np.eye(4), (len(points), 1, 1))
    poses[:, :3, 3] = points
    poses[:, :3, :3] = Rotation.from_rotvec(
        np.outer(np.ones(len(points)) * yaws, [0, 0, 1])
    ).as_matrix()
    return poses


def outlines(x, y, yaw, length=0.58, width=0.31):
    corners = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
    corners = corners.real * length / 2 + 1j * corners.imag * width / 2
    points = np.asarray(x + 1j * y)[..., None] + corners * np.exp(1j * np.asarray(yaw))[..., None]
    return shapely.polygons(np.stack([points.real, points.imag], -1))


def block(half):
    corners = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]) * half
    sides = np.array(
        [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
    )
    return corners, np.vstack([sides[:, :3], sides[:, [0, 2, 3]]])


def solid(kind):
    """A geom at the origin, and its shape from above at the car's height."""
    box, disc = outlines(0, 0, 0.4, 0.5, 0.06), shapely.Point(0, 0).buffer(0.05)
    turned, half = placed([[0, 0, 0]], 0.4), [0.25, 0.03, 0.4]
    if kind == "volume":
        beyond = np.abs(np.mgrid[-40:41, -40:41, -40:81].transpose(1, 2, 3, 0) / 100) - half
        distances = np.linalg.norm(beyond.clip(0), axis=3) + beyond.max(3).clip(max=0)
        return VolumeGeom(SdfVolume(distances, (-0.4, -0.4, -0.4), 0.01), poses=turned), box
    return {
        "box": lambda: (BoxGeom([half], poses=turned), box),
        "mesh": lambda: (MeshGeom([block(half)], poses=turned), box),
        "sphere": lambda: (SphereGeom([0.05], poses=placed([[0, 0, 0.1]])), disc),
        "capsule": lambda: (CapsuleGeom([0.05], [2.0]), disc),
        "cone": lambda: (ConeGeom([0.05], [0.2]), disc),
    }[kind]()


KINDS = pytest.mark.parametrize("kind", ["box", "mesh", "sphere", "capsule", "cone", "volume"])


def cars_at(x, y, yaw, scene, **options):
    cars = sim.Car(len(x), scene=scene, **options)
    turns = Rotation.from_rotvec(np.outer(yaw, [0, 0, 1])).as_quat()
    cars.reset(spawn_points={"position": np.c_[x, y, np.zeros(len(x))], "orientation": turns})
    return cars


@KINDS
def test_it_touches_just_what_its_outline_does(kind, device):
    (geom, shape), rng = solid(kind), np.random.default_rng(6)
    x, y, yaw = rng.uniform(-1, 1, (3, 600)) * [[0.5], [0.5], [np.pi]]
    cars = cars_at(x, y, yaw, WarpScene(600, device).add(geom))
    touched, bodies = cars.step().contact.numpy() >= 0, outlines(x, y, yaw)
    overlap, apart = (
        shapely.intersects(bodies, shape.buffer(-0.01)),
        shapely.distance(bodies, shape),
    )
    assert 100 < overlap.sum() < 500 and touched[overlap].all()
    assert not touched[apart > (0.005 if kind == "volume" else 1e-4)].any()


@KINDS
@pytest.mark.parametrize("dt", [0.01, 0.2])
def test_a_hit_stops_it_short_and_adds_no_energy(kind, dt, device):
    (geom, shape), rng = solid(kind), np.random.default_rng(7)
    way, aside = np.exp(1j * rng.uniform(-np.pi, np.pi, 128)), rng.uniform(-0.6, 0.6, 128)
    start, slip = (1j * aside - 1) * way, rng.uniform(-1.5, 1.5, 128)
    ice = {"friction": 1e-6, "max_speed": 99.0}
    scene = WarpScene(128, device).add(geom)
    cars = cars_at(start.real, start.imag, np.angle(way) - slip, scene, parameters=ice, dt=dt)
    cars.state.slip.assign(slip)
    cars.state.speed.assign(speed := rng.uniform(3, 80, 128))
    run = rollout(cars, rng, round(0.4 / dt), 0.0)
    first, last = (
        outlines(*(start + way * s).view(float).reshape(-1, 2).T, np.angle(way) - slip)
        for s in (0, 2)
    )
    swept, hit = shapely.convex_hull(shapely.union(first, last)), (run["contact"] >= 0).any(0)
    assert hit[shapely.intersects(swept, shape.buffer(-0.015))].all() and 40 < hit.sum() < 120
    assert not hit[shapely.distance(swept, shape) > 0.005].any()
    bodies = outlines(run["position"][..., 0], run["position"][..., 1], run["yaw"])
    assert not shapely.intersects(bodies, shape.buffer(-0.01)).any()
    energy = np.vstack([3.74 * speed**2 / 2, energy_of(cars, run)])
    assert (np.diff(energy, axis=0) <= 1e-5 * energy[:-1]).all()


def test_a_blow_turns_it_about_where_it_lands(device):
    """So the angular momentum about that point is kept."""
    aside = np.array([-0.12, -0.05, 0.0, 0.05, 0.12])
    scene = WarpScene(5, device).add(CapsuleGeom([0.001], [1.0]))
    cars = cars_at(np.full(5, -0.3), -aside, np.zeros(5), scene, parameters={"friction": 1e-6})
    cars.state.speed.fill_(2.0)
    cars.step()
    state = cars.host_state()
    (x, y, _), (u, v, _) = state["position"].T, state["velocity"].T
    after = 3.74 * (x * v - y * u) + 0.04712 * state["yaw_rate"]
    assert after == pytest.approx(3.74 * 2.0 * aside, abs=0.02)
    assert np.array_equal(np.sign(state["yaw_rate"].round(2)), np.sign(aside))


def test_it_stands_on_level_planes_and_passes_under_bridges_but_not_through_upright_planes(device):
    wall = np.eye(4)
    wall[:3] = [[0, 0, -1, 5], [0, 1, 0, 0], [1, 0, 0, 0]]
    overhead_and_floor = BoxGeom([[1, 9, 0.1], [9, 9, 1]], poses=placed([[2, 0, 0.4], [0, 0, -1]]))
    scene = (
        WarpScene(1, device).add(PlaneGeom()).add(overhead_and_floor).add(PlaneGeom(poses=[wall]))
    )
    cars = sim.Car(1, scene=scene, dt=0.05)
    touched = {int(cars.step([[0, 1]]).contact.numpy()[0]) for _ in range(40)}
    assert touched == {-1, 2}
    assert cars.host_state()["position"][0] == pytest.approx([5 - 0.29, 0, 0], abs=2e-3)


@pytest.mark.parametrize("dt", [0.003, 0.05])
def test_hills_and_walls_give_a_coasting_car_no_energy(dt, device):
    env = sim.CarEnv("hills", 32, dt=dt, randomize={"friction": (0.01, 1.5)}, device=device)
    cars = env.vehicle
    cars.state.speed.fill_(0.7)
    run = rollout(cars, np.random.default_rng(8), round(1.5 / dt), [1, 0])
    head = energy_of(cars, run) / (cars.parameters.mass * G) + run["position"][..., 2]
    assert (run["contact"] >= 0).any() and np.ptp(run["position"][..., 2], axis=0).max() > 0.05
    assert (head - np.minimum.accumulate(head)).max() < 0.1 * cars.parameters.width


@pytest.mark.parametrize(("courses", "dt"), [("f1tenth-hall", 0.05), ("formula-student", 0.3)])
def test_walls_hold_the_whole_outline_under_any_driver(courses, dt, device):
    env = sim.CarEnv(courses, 8, dt=dt, device=device)
    car, track = env.vehicle.parameters, env.course.result
    run = rollout(env.vehicle, np.random.default_rng(9), 300)
    bodies = outlines(*run["position"].transpose(2, 0, 1)[:2], run["yaw"], car.length, car.width)
    assert (run["contact"] >= 0).any(0).all()
    for e, n in enumerate(track.count.numpy()):
        outer, inner = (b.numpy().reshape(8, -1, 3)[e, :n, :2] for b in (track.outer, track.inner))
        assert (
            shapely.Polygon(outer, [inner]).buffer(0.015 * car.width).contains(bodies[:, e]).all()
        )
