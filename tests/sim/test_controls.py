"""Flight controllers, speed control, delays and wind, against closed forms."""

import numpy as np
import pytest
import warp as wp
from scipy import signal
from scipy.spatial.transform import Rotation

from track_gen import policy, sim

G = 9.81
MODES = ("rates", "attitude", "velocity")
RESPONSE = {"x500": 0.01, "crazyflie": 0.018}
both_drones = pytest.mark.parametrize("model", RESPONSE)


def history(vehicle, actions, steps):
    actions = np.broadcast_to(actions, vehicle.actions.shape)
    states = [vehicle.step(actions) and vehicle.host_state() for _ in range(steps)]
    return {name: np.array([state[name] for state in states]) for name in states[0]}


def drones(count, model, control, dt=0.02, **changes):
    return sim.Multirotor(count, {"model": model, "control": control, **changes}, dt=dt)


def hovering(drone):
    rotors = drone.parameters.control == "rotors"
    return drone.parameters.hover_action * np.array([1, rotors, rotors, rotors])


def times(dt, steps):
    return dt * np.arange(1, steps + 1)


@both_drones
@pytest.mark.parametrize("dt", [0.005, 0.02, 0.05])
def test_body_rates_rise_critically_damped_whatever_the_step(model, dt):
    drone, steps = drones(3, model, "rates", dt), round(0.4 / dt)
    asked = hovering(drone) + np.eye(4)[1:] * [0, 0.05, 0.05, 0.5 / 3]
    spin = history(drone, asked, steps)["angular_velocity"]
    x = times(dt, steps) / (2 * RESPONSE[model])
    expected = 0.5 * (1 - (1 + x) * np.exp(-x))[:, None, None] * np.eye(3)
    np.testing.assert_allclose(spin, expected, atol=0.01)


@both_drones
def test_collective_thrust_is_a_share_of_what_the_rotors_have(model):
    drone, shares = drones(3, model, "rates"), np.array([0.0, 0.3, 1.0])
    climb = history(drone, np.outer(2 * shares - 1, [1, 0, 0, 0]), 50)["velocity"][..., 2]
    most = 4 * drone.parameters.max_thrust / drone.parameters.mass
    np.testing.assert_allclose((climb[-1] - climb[-2]) / 0.02, shares * most - G, atol=1e-3)


@both_drones
def test_attitude_rises_as_a_triple_pole_about_the_heading(model):
    drone = drones(2, model, "attitude")
    facing = np.tile(Rotation.from_euler("z", 2.0).as_quat(), (2, 1))
    drone.reset(spawn_points={"position": np.zeros((2, 3)), "orientation": facing})
    turns = history(drone, hovering(drone) + np.eye(4)[1:3] * 0.05 / 1.1, 40)["orientation"]
    angles = Rotation.from_quat(turns.reshape(-1, 4)).as_euler("xyz").reshape(40, 2, 3)
    x = times(0.02, 40) / (3 * RESPONSE[model])
    rise = 0.05 * (1 - (1 + x + x * x / 2) * np.exp(-x))
    np.testing.assert_allclose(angles, rise[:, None, None] * np.eye(3)[:2] + [0, 0, 2], atol=1e-3)


@both_drones
def test_velocity_follows_its_transfer_function_in_the_axes_of_the_heading(model):
    drone, lag = drones(3, model, "velocity"), RESPONSE[model]
    facing = Rotation.from_euler("z", 2.0)
    poses = {"position": np.zeros((3, 3)), "orientation": np.tile(facing.as_quat(), (3, 1))}
    drone.reset(spawn_points=poses)
    velocity = history(drone, np.eye(4)[:3] * 0.15 / 15, 100)["velocity"] @ facing.as_matrix()
    tilting = np.poly1d([3 * lag, 1]) ** 3
    for axis, inner in enumerate([tilting, tilting, np.poly1d([lag, 1])]):
        loop = np.poly1d([24 * lag, 0]) * inner + 1
        rise = signal.step(([1], loop.coeffs), T=0.02 * np.arange(101))[1][1:]
        np.testing.assert_allclose(
            velocity[:, axis], np.outer(rise, np.eye(3)[axis]) * 0.15, atol=3e-3
        )


@both_drones
@pytest.mark.parametrize("control", MODES)
def test_any_drawn_drone_settles_after_wild_actions(model, control, thorough):
    count, usual = 2048 if thorough else 96, sim.MULTIROTOR_MODELS[model]
    spreads = dict.fromkeys(("inertia_x", "inertia_y", "inertia_z", "arm", "torque_ratio"), 1.5)
    spreads |= {"mass": 1.2, "max_thrust": 1.15}
    ranges = {n: (getattr(usual, n) / k, getattr(usual, n) * k) for n, k in spreads.items()}
    ranges |= {"motor_lag": (0, 2 * usual.motor_lag), "action_delay": (0, 0.1)}
    drone = sim.Multirotor(count, {"model": model, "control": control}, dt=0.02, randomize=ranges)
    rng = np.random.default_rng(0)
    for _ in range(6):
        history(drone, rng.choice([-1, 0, 1], (count, 4)), 8)
    asked = rng.uniform(-0.2, 0.2, (count, 4))
    end = {name: rows[-20:] for name, rows in history(drone, asked, 450).items()}
    turns = Rotation.from_quat(end["orientation"].reshape(-1, 4))
    if control == "rates":
        error = end["angular_velocity"] - asked[:, 1:] * [10, 10, 3]
    elif control == "attitude":
        error = turns.as_euler("xyz").reshape(20, count, 3)[..., :2] - asked[:, 1:3] * 1.1
    else:
        error = end["velocity"][..., 2] - asked[:, 2] * 15
        assert np.ptp(np.linalg.norm(end["velocity"], axis=2), axis=0).max() < 0.02
    assert np.abs(error).max() < 0.02


@pytest.mark.parametrize("model", sim.CAR_MODELS)
@pytest.mark.parametrize("dt", [0.01, 0.05])
def test_a_car_nears_its_speed_exponentially_and_holds_it(model, dt):
    car, steps = sim.Car(1, {"model": model, "control": "speed"}, dt=dt), round(2 / dt)
    top, t = car.parameters.max_speed, times(dt, steps)
    speed = history(car, [0, 1.5 / top], steps)["speed"][:, 0]
    np.testing.assert_allclose(speed, 1.5 * (1 - np.exp(-t / 0.21)), atol=2e-3)
    assert history(car, [0, 10 / top], 2 * steps)["speed"][-1] == pytest.approx(10, abs=1e-3)
    speed = history(car, [0, 9.8 / top], steps)["speed"][:, 0]
    np.testing.assert_allclose(speed, 9.8 + 0.2 * np.exp(-t / 0.053), atol=2e-3)
    assert history(car, [0, -1], 3 * steps)["speed"][-1] == pytest.approx(-5, abs=1e-3)
    assert abs(history(car, [0, 0], 2 * steps)["speed"][-1]) < 1e-6


def test_a_car_at_a_set_speed_and_angle_drives_the_circle_of_its_geometry():
    car = sim.Car(1, {"control": "speed"}, dt=0.05)
    end = history(car, [0.2 / 0.4189, 0.5 / 20], 60)
    assert end["steering"][-1] == pytest.approx(0.2)
    assert end["yaw_rate"][-1] == pytest.approx(0.5 * np.tan(0.2) / 0.3302, rel=0.02)


@pytest.mark.parametrize(
    ("kind", "control"),
    [(sim.Car, "throttle"), (sim.Car, "speed"), *((sim.Multirotor, m) for m in ("rotors", *MODES))],
)
def test_a_delayed_vehicle_does_later_what_a_prompt_one_does(kind, control):
    late = kind(3, {"control": control, "action_delay": 0.06}, dt=0.02)
    late.set_instance_parameters({"action_delay": [0.06, 0.025, 0.0]})
    prompt = kind(3, {"control": control}, dt=0.02)
    idle = np.zeros(2) if kind is sim.Car else hovering(prompt)
    sent = np.random.default_rng(0).uniform(-0.5, 0.5, (20, late.action_dim))
    padded = np.vstack([sent, [idle] * 3])  # for negative indices
    for step, action in enumerate(sent):
        late.step([action] * 3)
        prompt.step([padded[step - 3], 0.75 * padded[step - 1] + 0.25 * padded[step - 2], action])
    np.testing.assert_allclose(late.observe().numpy(), prompt.observe().numpy(), atol=1e-3)


def test_a_steady_wind_carries_a_hovering_drone_along():
    wind = {"drag": 0.8, "wind_speed": 4.0, "wind_direction": 1.0}
    drone, t = drones(1, "x500", "rotors", **wind), times(0.02, 200)[:, None]
    flown, air = history(drone, hovering(drone), 200), 4 * np.array([np.cos(1), np.sin(1), 0])
    gained = 1 - np.exp(-t * 0.8 / 2.0)
    np.testing.assert_allclose(flown["velocity"][:, 0], gained * air, atol=1e-4)
    np.testing.assert_allclose(flown["position"][:, 0], (t - gained * 2.0 / 0.8) * air, atol=1e-3)

    held = history(drones(1, "x500", "velocity", **wind), 0, 200)
    up = Rotation.from_quat(held["orientation"][-1, 0]).apply([0, 0, 1])
    np.testing.assert_allclose(held["velocity"][-1], 0, atol=1e-4)
    np.testing.assert_allclose(up[:2] / up[2], -0.8 * air[:2] / (2.0 * G), atol=1e-4)


@pytest.mark.parametrize("dt", [0.01, 0.1])
def test_gusts_have_their_strength_and_their_memory_from_the_start(dt):
    drone = drones(1000, "x500", "rotors", dt, drag=0.5, gust_speed=2.0, gust_time=0.5)
    before = drone.wind.numpy().copy()
    history(drone, 0, round(0.3 / dt))
    both = np.hstack([before, drone.wind.numpy()])
    expected = 4 * np.kron([[1, np.exp(-0.6)], [np.exp(-0.6), 1]], np.eye(3))
    np.testing.assert_allclose(both.T @ both / 1000, expected, atol=0.55)


LATE = {"action_delay": (0.0, 0.1), "sensor_latency": (0.0, 0.1)}
WINDY = {"wind_speed": (0, 2), "wind_direction": (-3, 3), "gust_speed": (0, 1), "drag": (0.2, 0.4)}


def rough_car(count=4, control="speed", **options):
    return sim.CarEnv(
        "f1tenth-hall", count, vehicle={"control": control}, randomize=LATE, **options
    )


def rough_drone(count=4, control="rates", **options):
    options |= {"vehicle": {"control": control}, "randomize": LATE | WINDY}
    return sim.DroneEnv("drone-arena", count, **options)


def observed(env, steps):
    rng, rows = np.random.default_rng(0), [env.observe().numpy().copy()]
    for _ in range(steps):
        env.step(rng.uniform(-1, 1, (env.num_rows, env.action_dim)))
        rows.append(env.observe().numpy().copy())
    return np.array(rows)


def test_observations_and_pictures_come_late_and_the_truth_does_not():
    options = {"lidar": {"rays": 200}, "camera": {"width": 16, "height": 12}}
    options["camera"]["output"] = ("rgb", "depth", "flow")

    def sensed(env):
        pilot, frames = env.autopilot(), []
        for _ in range(12):
            arrays = [env.observe_privileged(), env.observe(), *env.camera.images.values()]
            frames.append([array.numpy().copy() for array in arrays])
            env.step(pilot.act())
        return [np.array(rows) for rows in zip(*frames, strict=True)]

    late = sim.CarEnv("f1tenth-hall", 3, vehicle={"sensor_latency": 0.15}, **options)
    late.vehicle.set_instance_parameters({"sensor_latency": [0.15, 0.06, 0.02]}, [1, 1, 1])
    (truth, *ours), (same, *prompt) = sensed(late), sensed(sim.CarEnv("f1tenth-hall", 3, **options))
    assert np.array_equal(truth, same)
    then = np.maximum(np.arange(12)[:, None] - [3, 1, 0], 0), np.arange(3)
    assert all(np.array_equal(a, b[then]) for a, b in zip(ours, prompt, strict=True))


@pytest.mark.parametrize("build", [rough_car, rough_drone])
def test_nothing_leaks_across_a_reset_or_into_other_envs(build):
    used, fresh, undisturbed = (build(seed=3) for _ in range(3))
    observed(used, 9), observed(undisturbed, 9)
    used.reset([1, 0, 1, 0], seed=5)
    fresh.reset(seed=5)
    rows = observed(used, 12)
    assert np.array_equal(rows[:, ::2], observed(fresh, 12)[:, ::2])
    assert np.array_equal(rows[:, 1::2], observed(undisturbed, 12)[:, 1::2])


@pytest.mark.parametrize("build", [rough_car, rough_drone])
def test_a_recorded_graph_and_a_restored_state_go_the_same_way(build, device):
    env, other = build(device=device, max_steps=9), build(device=device, seed=8)
    pilots = env.autopilot(), other.autopilot()
    observed(env, 4)
    other.set_state(env.get_state())
    with wp.ScopedCapture(device) as capture:
        other.reset(other.step(pilots[1].act()).done)
    for _ in range(15):
        env.reset(env.step(pilots[0].act()).done)
        wp.capture_launch(capture.graph)
        assert np.array_equal(env.observe().numpy(), other.observe().numpy())


@pytest.mark.parametrize(
    ("build", "control"),
    [(rough_car, "speed"), *((rough_drone, mode) for mode in ("rotors", *MODES))],
)
def test_autopilots_lap_in_every_mode_through_delay_and_wind(build, control):
    env = build(6, control, task={"start": "line", "max_laps": 1}, new_courses=False)
    pilot, racing = env.autopilot(line=True), np.ones(6, bool)
    while racing.any():
        result = env.step(pilot.act())
        assert not result.crashed.numpy()[racing].any() and not result.truncated.numpy().any()
        racing &= result.done.numpy() == 0


def test_a_policy_is_evaluated_with_the_controls_that_it_was_trained_with(tmp_path):
    path = tmp_path / "climb.py"
    path.write_text("def policy(seen):\n    return 0 * seen[:, :4] + [0, 0, 3, 0]\n")
    policy.describe_policy(path, rough_drone(control="velocity"))
    env = policy.load_policy(f"{path}:policy").make_env("drone-arena", 2)
    assert env.vehicle.parameters.control == "velocity" and env.vehicle.wind.numpy().any()
    (clipped,) = policy.evaluate(f"{path}:policy", env.course.result).clipped
    assert clipped.name == "upward speed"


def test_changes_keep_the_vehicle_that_suits_the_courses():
    for changes in ({"control": "rates"}, {"model": "auto", "drag": 0.01}, {"motor_lag": 0.05}):
        assert sim.DroneEnv("lsy-race", 1, vehicle=changes).vehicle.parameters.mass == 0.027
    typed = sim.DroneEnv("lsy-race", 1, vehicle_types=[{"gust_speed": 1}]).vehicle.parameters
    assert (typed.mass, typed.drag) == pytest.approx((0.027, 0.3 * 0.027))
    car = sim.CarEnv("formula-student", 1, vehicle={"friction": 0.9}).vehicle.parameters
    assert (car.mass, car.friction) == (sim.CAR_MODELS["formula-student"].mass, 0.9)


@pytest.mark.parametrize("model", sim.MULTIROTOR_MODELS)
def test_wind_carries_off_a_drone_that_was_given_no_drag(model):
    drone = sim.Multirotor(1, model, randomize={"wind_speed": (3, 3)})
    for _ in range(100):
        drone.step([[drone.parameters.hover_action] * 4])
    assert drone.state.velocity.numpy()[0] == pytest.approx([3 - 3 * np.exp(-0.3), 0, 0], abs=1e-3)
    assert sim.Multirotor(1, model).parameters.drag == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: sim.Multirotor(1, {"control": "rate"}), "control.*rates"),
        (lambda: sim.Multirotor(1, {"wind_speed": 3, "drag": 0}), "drag .* for wind_speed=3"),
        (lambda: sim.Car(1, {"action_delay": 40}), "action_delay.*2.*40"),
        (
            lambda: sim.CarEnv(None, 1, vehicle={"sensor_latency": 0.01}),
            "half of dt=0.05; got 0.01",
        ),
        (lambda: setattr(sim.Car(1).parameters, "control", "speed"), "control must be 'throttle'"),
        (lambda: setattr(sim.Car(1).parameters, "action_delay", 0.1), "at most 0, .* got 0.1"),
        (lambda: sim.Multirotor(1).set_instance_parameters({"gust_speed": 1}), "at most 0, "),
        (lambda: rough_drone().vehicle.set_instance_parameters({"drag": 0}), "drag must be above"),
        (lambda: rough_car().vehicle.set_instance_parameters({"sensor_latency": 1}), "at most 0.1"),
    ],
)
def test_what_would_have_no_effect_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        change()


def test_rivals_share_the_wind_and_have_delays_of_their_own():
    env = rough_drone(2, num_agents=3, landmarks=True)
    observed(env, 5)
    env.reset([0, 1])
    wind, drawn = env.vehicle.wind.numpy().reshape(2, 3, 3), env.vehicle.instance_parameters()
    assert (wind == wind[:, :1]).all() and (wind[0] != wind[1]).all()
    assert len(set(drawn["wind_speed"])) == 2 and len(set(drawn["action_delay"])) == 6


def test_rivals_take_speeds_and_late_actions_as_single_cars_do():
    vehicle = {"control": "speed", "action_delay": 0.1, "sensor_latency": 0.05}
    env = sim.CarEnv("f1tenth", 2, num_agents=2, vehicle=vehicle, observe="motion")
    for _ in range(8):
        env.step([[0, 0.5 / 20]] * 4)
    speeds = 0.5 * (1 - np.exp(-np.array([0.3, 0.25]) / 0.21))
    np.testing.assert_allclose(env.vehicle.state.speed.numpy(), speeds[0], atol=2e-3)
    np.testing.assert_allclose(env.observe().numpy()[:, 0], speeds[1], atol=2e-3)
