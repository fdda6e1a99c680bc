import numpy as np
import pytest
import warp as wp
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen.scene import BoxGeom, PlaneGeom, WarpScene

G = 9.81
# mass, inertia, arm, thrust, torque ratio and lag, as RLtools publishes them
PUBLISHED = {
    "crazyflie": (0.027, (1.029e-5, 1.105e-5, 2.005e-5), 0.028, 0.1302, 0.004665, 0.072),
    "x500": (2.0, (0.021667, 0.021667, 0.04), 0.17678, 8.74, 0.11698, 0.03),
}


def hover(model):
    mass, _, _, k, _, _ = PUBLISHED[model]
    return 2 * np.sqrt(mass * G / (4 * k)) - 1


def equations(model, target):
    mass, inertia, d, k, c, lag = PUBLISHED[model]
    rotors = np.array([[d, -d, 0], [-d, -d, 0], [-d, d, 0], [d, d, 0]])

    def rates(_, y):
        rotation, velocity, spin, motors = y[3:12].reshape(3, 3), y[12:15], y[15:18], y[18:]
        forces = np.outer(k * motors**2, [0, 0, 1])
        torque = np.cross(rotors, forces).sum(0) + c * np.array([-1, 1, -1, 1]) @ forces
        return np.r_[
            velocity,
            (rotation @ np.cross(np.eye(3), spin)).ravel(),
            rotation @ forces.sum(0) / mass - [0, 0, G],
            (torque - np.cross(spin, inertia * spin)) / inertia,
            (target - motors) / lag,
        ]

    return rates


def poses(*positions):
    return {"position": positions, "orientation": [(0, 0, 0, 1)] * len(positions)}


@pytest.mark.parametrize("model", PUBLISHED)
def test_it_hovers(model, device):
    drone = sim.Multirotor(2, model, device=device)
    assert drone.parameters.hover_action == pytest.approx(hover(model))
    for _ in range(200):
        drone.step(np.full((2, 4), hover(model)))
    assert np.abs(drone.observe().numpy() - np.r_[0, 0, 0, np.eye(3).ravel(), [0] * 6]).max() < 1e-4


def test_it_falls_freely(device):
    drone = sim.Multirotor(1, {"model": "crazyflie", "motor_lag": 0}, device=device)
    imu = sim.Imu(drone.state, drone.dt, None)
    for _ in range(100):
        drone.step(-np.ones((1, 4)))
        imu.sample()
    state = drone.host_state()
    assert state["position"][0] == pytest.approx([0, 0, -G / 2], abs=1e-4)
    assert state["velocity"][0] == pytest.approx([0, 0, -G], abs=1e-4)
    assert np.abs(imu.readings.numpy()).max() < 1e-3


@pytest.mark.parametrize("model", PUBLISHED)
@pytest.mark.parametrize("dt", [0.01, 0.035])
def test_it_agrees_with_scipy(model, dt, device):
    drone, rng = sim.Multirotor(1, model, dt=dt, device=device, seed=3), np.random.default_rng(1)
    drone.reset(sample_states=True)
    y = np.r_[drone.observe().numpy()[0], drone.host_state()["motor_command"][0]].astype(float)
    for _ in range(round(1 / dt)):
        action = hover(model) + rng.uniform(-0.3, 0.3, 4)
        drone.step(action[None])
        y = solve_ivp(equations(model, (action + 1) / 2), (0, dt), y, rtol=1e-9, atol=1e-11).y[
            :, -1
        ]
    assert np.abs(y[15:18]).max() > 0.5
    assert drone.observe().numpy()[0] == pytest.approx(y[:18], abs=5e-4)


def test_integrating_a_perfect_imu_recovers_the_flight(device):
    drone, rng = sim.Multirotor(1, device=device), np.random.default_rng(2)
    drone.reset(sample_states=True)
    imu, dt, start = sim.Imu(drone.state, drone.dt, None), drone.dt, drone.host_state()
    position, velocity = start["position"][0].astype(float), start["velocity"][0].astype(float)
    attitude = Rotation.from_quat(start["orientation"][0])
    for _ in range(300):
        drone.step(hover("x500") + rng.uniform(-0.3, 0.3, (1, 4)))
        force, spin = imu.sample().numpy()[0].astype(float).reshape(2, 3)
        half_turn = Rotation.from_rotvec(spin * dt / 2)
        change = ((attitude * half_turn).apply(force) - [0, 0, G]) * dt
        position, velocity = position + (velocity + change / 2) * dt, velocity + change
        attitude = attitude * half_turn * half_turn
    end = drone.host_state()
    assert np.linalg.norm(end["position"][0]) > 5
    assert position == pytest.approx(end["position"][0], abs=2e-3)
    assert (attitude.inv() * Rotation.from_quat(end["orientation"][0])).magnitude() < 1e-4


def test_imu_errors_have_the_sizes_asked_for(device):
    drone = sim.Multirotor(4000, device=device)
    errors = {"accel_noise": 0.02, "accel_bias": 0.3, "gyro_bias": 0, "gyro_drift": 0.1}
    imu = sim.Imu(drone.state, 0.01, errors)
    for _ in range(25):
        imu.sample()
    bias, noise = imu.bias.numpy(), imu.readings.numpy() - imu.bias.numpy() - [0, 0, G, 0, 0, 0]
    assert bias.std(0) == pytest.approx([0.3] * 3 + [0.1 * 0.25**0.5] * 3, rel=0.05)
    assert noise.std(0) == pytest.approx([0.2] * 3 + [2e-3] * 3, rel=0.05)


def test_it_lands_and_the_imu_feels_the_ground(device):
    drone = sim.Multirotor(1, scene=WarpScene(1, device).add(PlaneGeom()))
    drone.reset(spawn_points=poses((0, 0, 2)))
    imu = sim.Imu(drone.state, drone.dt, None)
    for _ in range(100):
        drone.step(-np.ones((1, 4)))
        imu.sample()
    assert drone.host_state()["position"][0] == pytest.approx([0, 0, 0.38], abs=1e-3)
    assert drone.host_state()["contact"] == [0]
    assert imu.readings.numpy()[0] == pytest.approx([0, 0, G, 0, 0, 0], abs=1e-3)


def test_a_thin_wall_stops_it_at_any_speed_with_its_own_radius(device):
    pose = np.eye(4)
    pose[0, 3] = 3.0
    scene = WarpScene(3, device).add(BoxGeom([(0.001, 9, 9)], poses=[pose]))
    drone = sim.Multirotor(3, "crazyflie", scene=scene)
    drone.set_instance_parameters({"radius": [0.1, 0.2, 0.3]})
    drone.state.velocity.assign([[20, 0, 0], [200, 0, 0], [2000, 0, 0]])
    for _ in range(30):
        drone.step(np.full((3, 4), hover("crazyflie")))
    assert drone.host_state()["position"][:, 0] == pytest.approx([2.899, 2.799, 2.699], abs=2e-3)


def test_a_masked_reset_keeps_the_others_and_spawn_points_repeat(device):
    drone = sim.Multirotor(4, device=device, randomize={"mass": (1.5, 2.5)}, seed=5)
    drone.reset(sample_states=True)
    points, masses = drone.spawn_points(), drone.instance_parameters()["mass"]
    assert len(set(masses)) == 4 and (np.abs(masses - 2) <= 0.5).all()
    drone.step(np.ones((4, 4)))
    before, mask = drone.host_state(), np.array([False, True, False, True])
    drone.reset(mask, spawn_points={name: rows[mask] for name, rows in points.items()})
    for name, values in drone.host_state().items():
        assert np.array_equal(values[~mask], before[name][~mask])
    assert np.array_equal(drone.host_state()["position"][mask], points["position"][mask])
    assert np.array_equal(drone.instance_parameters()["mass"] != masses, mask)


def test_instance_parameters_act_until_the_next_reset(device):
    drone = sim.Multirotor(2, device=device)
    drone.set_instance_parameters({"mass": 1.0}, mask=[False, True])
    drone.step(np.full((2, 4), hover("x500")))
    assert drone.host_state()["velocity"][:, 2] == pytest.approx([0, G * 0.01], abs=1e-5)
    drone.reset()
    assert drone.instance_parameters()["mass"].tolist() == [2, 2]


def test_dlpack_shares_and_host_state_copies():
    drone = sim.Multirotor(2, device="cpu")
    shared, copied = np.from_dlpack(drone.state_dlpack("position")), drone.host_state()["position"]
    drone.step(np.ones((2, 4)))
    assert shared.shape == (2, 3) and (shared[:, 2] > 0).all() and not copied.any()


def test_wild_actions_on_the_device_are_clipped(device):
    drone = sim.Multirotor(2, "crazyflie", device=device)
    wild = wp.array([[np.nan, np.inf, -7, 1], [0, 1, -1, 1]], dtype=float, device=device)
    for _ in range(2000):
        drone.step(wild)
    first, second = drone.observe().numpy()
    assert np.isfinite(first).all() and np.array_equal(first, second)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda d: sim.Multirotor(2, "x5000"), "did you mean 'x500'"),
        (lambda d: sim.Multirotor(2, {"mass": -1}), "mass must be.*-1"),
        (lambda d: sim.Multirotor(2, randomize={"mas": (1, 2)}), "did you mean 'mass'"),
        (lambda d: sim.Multirotor(2, dt=0), "dt must be"),
        (lambda d: sim.Multirotor(2, scene=WarpScene(3)), "scene must have 2"),
        (lambda d: sim.Multirotor(2, solids="walls"), "solids needs a scene"),
        (lambda d: d.step(np.zeros((2, 3))), r"shape \[2, 4\]; got shape \[2, 3\]"),
        (lambda d: d.step(np.full((2, 4), np.nan)), "actions must be finite"),
        (lambda d: d.reset([True]), "mask must be"),
        (lambda d: d.reset(spawn_points=poses((0, 0, 0))), r"spawn_points\['position'\]"),
        (lambda d: d.set_instance_parameters({"mass": [1, 2, 3]}), "each of the 2"),
        (lambda d: d.state_dlpack("pos"), "unknown state array"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(sim.Multirotor(2))
