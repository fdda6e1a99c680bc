import numpy as np
import pytest
import shapely
from scipy.integrate import solve_ivp
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen.scene import BoxGeom, WarpScene, build_scene
from track_gen.settings import preset
from track_gen.spawn import Spawner

G = 9.81
# mass, inertia, front and rear axle, and the height of the centre of mass
PUBLISHED = {
    "f1tenth": (3.74, 0.04712, 0.15875, 0.17145, 0.074),
    "formula-student": (190.0, 110.0, 0.765, 0.765, 0.262),
}
MU, FRONT, REAR = 1.0489, 4.718, 5.4562


def equations(model, steering_rate, throttle):
    m, inertia, lf, lr, h = PUBLISHED[model]

    def pacejka(angle, b=12.56, c=1.38, d=1.6, e=-0.58):
        return d * np.sin(c * np.arctan(b * (1 - e) * angle + e * np.arctan(b * angle)))

    def rates(_, y):
        _, _, steering, v, yaw, r, slip = y
        front, rear = steering - slip - lf * r / v, lr * r / v - slip
        if model == "f1tenth":
            a, weight = min(9.51 * throttle, 9.51 * 7.319 / v), m * G
            front, rear = MU * FRONT * front, MU * REAR * rear
        else:
            a, weight = (5000 * throttle - 180 - 0.7 * v * v) / m, m * G + 1.9 * v * v
            front, rear = pacejka(front), pacejka(rear)
        front *= (weight * lr - m * a * h) / (lf + lr)
        rear *= (weight * lf + m * a * h) / (lf + lr)
        turning = (lf * front - lr * rear) / inertia, (front + rear) / (m * v) - r
        return [v * np.cos(yaw + slip), v * np.sin(yaw + slip), steering_rate, a, r, *turning]

    return rates


def drive(car, action, steps):
    for _ in range(steps):
        car.step(np.broadcast_to(action, (car.num_envs, 2)))
    return car.host_state()


def test_steady_cornering_has_the_understeer_of_the_closed_form(device):
    car, angle = sim.Car(4, device=device), 0.01
    car.state.speed.assign([0.6, 2.0, 5.0, 9.0])
    state = drive(car, [angle / 0.4189, 0], 200)
    (_, _, lf, lr, _), speeds = PUBLISHED["f1tenth"], state["speed"]
    bend = angle / (lf + lr + (1 / FRONT - 1 / REAR) / (MU * G) * speeds**2)
    assert state["yaw_rate"] == pytest.approx(speeds * bend, rel=5e-3)
    assert state["slip"] == pytest.approx(bend * (lr - speeds**2 / (MU * REAR * G)), abs=1e-4)


@pytest.mark.parametrize("model", PUBLISHED)
@pytest.mark.parametrize("dt", [0.01, 0.05])
def test_gentle_driving_agrees_with_the_published_equations(model, dt, device):
    car = sim.Car(1, {"model": model, "steering_input": "rate"}, dt=dt, device=device)
    car.state.speed.fill_(1.0)
    y, ours, theirs = np.array([0, 0, 0, 1.0, 0, 0, 0]), [], []
    for k in range(round(3 / dt)):
        action = 0.02 * np.cos(3 * k * dt), 0.07 + 0.05 * np.sin(2 * k * dt)
        rates = equations(model, action[0] * car.parameters.max_steering_rate, action[1])
        y = solve_ivp(rates, (0, dt), y, rtol=1e-8, atol=1e-10).y[:, -1]
        state = drive(car, action, 1)
        numbers = (state[name][0] for name in ("steering", "speed", "yaw", "yaw_rate", "slip"))
        ours.append([*state["position"][0, :2], *numbers])
        theirs.append(y)
    # The published equations leave out the drag of slip, and the pull of steered front wheels.
    errors, peaks = np.abs(np.subtract(ours, theirs)).max(0), np.abs(theirs).max(0)
    assert peaks[5] > 0.03 and y[3] > 2.5
    assert (errors <= peaks * [0.002, 0.03, 1e-4, 0.003, 0.02, 0.02, 0.02]).all(), errors / peaks


@pytest.mark.parametrize("speed", [0.01, 0.3, -0.3])
def test_slowly_and_in_reverse_it_rolls_where_it_points(speed, device):
    car = sim.Car(1, device=device)
    car.state.speed.fill_(speed)
    state, bend = drive(car, [1, 0], 50), np.tan(0.4189) / 0.3302
    assert state["yaw_rate"] == pytest.approx(state["speed"] * np.cos(state["slip"]) * bend, 5e-3)
    assert state["slip"] == pytest.approx(np.arctan(0.17145 * bend), abs=5e-3)
    assert state["speed"] == pytest.approx(speed, rel=0.03)


@pytest.mark.parametrize("tyres", ["linear", "pacejka"])
@pytest.mark.parametrize("friction", [0.1, 0.5])
def test_grip_limits_the_launch_the_stop_and_the_corner(tyres, friction, device):
    car = sim.Car(3, {"tyres": tyres, "friction": friction}, device=device)
    car.state.speed.assign([0.0, 7.0, 7.0])
    turns = []
    for _ in range(100):
        before = car.host_state()["velocity"][2]
        state = drive(car, [[0, 1], [0, -1], [0.3, 0]], 1)
        turns.append(np.linalg.norm(state["velocity"][2] - before) / car.dt)
    assert state["speed"][:2] == pytest.approx([friction * G, 7 - friction * G], rel=1e-3)
    assert 0.8 * friction * G < max(turns[1:]) <= 1.001 * friction * G


@pytest.mark.parametrize("model", PUBLISHED)
def test_a_panic_stop_does_not_spin(model, device):
    car = sim.Car(3, {"model": model, "max_reverse_speed": 0.0}, device=device)
    car.state.speed.fill_(15.0)
    state = drive(car, [[0.02, -1], [-0.1, -1], [1, -1]], 200)
    assert not state["speed"].any() and np.abs(state["yaw"]).max() < 0.2


def test_power_limits_acceleration(device):
    speed = drive(sim.Car(1, device=device), [0, 1], 200)["speed"][0]
    assert speed == pytest.approx(np.sqrt(7.319**2 + 2 * 9.51 * 7.319 * (2 - 7.319 / 9.51)), 1e-3)


@pytest.mark.parametrize("model", PUBLISHED)
def test_it_stays_calm_through_standstill(model, device):
    car, rng = sim.Car(64, model, dt=0.05, device=device), np.random.default_rng(0)
    for k in range(300):
        throttle = np.clip(1.5 * np.sin(k / 8) - car.host_state()["speed"], -1, 1) * 0.2
        state = drive(car, np.column_stack([rng.uniform(-1, 1, 64), throttle]), 1)
        rolling = np.abs(state["speed"]) / car.parameters.turning_radius
        assert (np.abs(state["yaw_rate"]) <= 1.2 * rolling + 1e-3).all()


def test_resistance_brings_it_to_rest_and_keeps_it_there(device):
    car = sim.Car(1, "formula-student", device=device)
    car.state.speed.fill_(1.0)
    state = drive(car, [0, 0], 300)
    assert state["speed"] == 0
    assert state["position"][0, 0] == pytest.approx(190 / 1.4 * np.log(1 + 0.7 / 180), abs=2e-3)


def test_on_hills_it_follows_the_road_and_keeps_its_energy(device):
    hills = {"z_profile": "uniform", "z_max": 12.0, "num_envs": 4, "device": device}
    track = preset("club").with_values(**hills).build().result
    car = sim.Car(4, track=track)
    car.reset(spawn_points=Spawner(track).place(100.0))
    car.state.speed.fill_(4.0)
    start, pilot = car.host_state(), sim.CarAutopilot(car)
    for _ in range(400):
        state = drive(car, pilot.act().numpy() * [1, 0], 1)
    climbed = state["position"][:, 2] - start["position"][:, 2]
    assert np.abs(climbed).max() > 0.3
    assert state["speed"] ** 2 / 2 + G * climbed == pytest.approx([8] * 4, abs=0.15)
    for e, center in enumerate(track.center.numpy().reshape(4, -1, 3)):
        line = shapely.LineString(center[: track.count.numpy()[e]])
        along = line.project(shapely.Point(state["position"][e]))
        assert state["position"][e, 2] == pytest.approx(line.interpolate(along).z, abs=2e-3)
        slope = (line.interpolate(along + 1).z - line.interpolate(along - 1).z) / 2
        nose = Rotation.from_quat(state["orientation"][e]).apply([1, 0, 0])
        assert nose[2] == pytest.approx(slope, abs=0.01)


def test_on_hills_its_angular_velocity_integrates_to_its_attitude(device):
    hills = preset("club").with_values(z_profile="uniform", z_max=25.0)
    env = sim.CarEnv(hills, 3, dt=0.01, device=device)
    pilot, spins = env.autopilot(), []
    attitude = Rotation.from_quat(env.vehicle.host_state()["orientation"])
    for _ in range(800):
        env.step(pilot.act())
        spins.append(env.vehicle.host_state()["angular_velocity"])
        attitude = attitude * Rotation.from_rotvec(spins[-1] * env.dt)
    assert (np.abs(spins).max((0, 1)) > 0.03).all()
    end = Rotation.from_quat(env.vehicle.host_state()["orientation"])
    assert (attitude.inv() * end).magnitude().max() < 0.01


@pytest.mark.parametrize(("friction", "slides"), [(1.0, False), (0.02, True)])
def test_across_a_slope_it_holds_if_its_grip_does(friction, slides, device):
    track = preset("club").with_values(z_profile="uniform", z_max=25.0, num_envs=1, device=device)
    track = track.build().result
    tangent = track.tangent.numpy()[steepest := np.nanargmax(track.tangent.numpy()[:, 2])]
    across = Rotation.from_rotvec([0, 0, np.arctan2(tangent[0], -tangent[1])]).as_quat()
    car = sim.Car(1, {"model": "formula-student", "friction": friction}, track=track)
    start = track.center.numpy()[steepest]
    car.reset(spawn_points={"position": [start], "orientation": [across]})
    fall = G * (tangent[2] - friction * np.hypot(*tangent[:2])) / 2
    moved = np.linalg.norm(drive(car, [0, 0], 100)["position"][0] - start)
    assert tangent[2] > 0.05 and moved == pytest.approx(fall * slides, rel=0.05, abs=1e-3)


@pytest.mark.parametrize("throttle", [1, -1])
def test_a_thin_wall_stops_its_nose_and_its_tail(throttle, device):
    pose = np.eye(4)
    pose[0, 3] = 30.0 * throttle
    car = sim.Car(1, dt=0.1, scene=WarpScene(1, device).add(BoxGeom([(1e-3, 9, 9)], poses=[pose])))
    state = drive(car, [0, throttle], 80)
    assert state["position"][0, 0] == pytest.approx(throttle * (29.999 - 0.29), abs=2e-3)
    assert state["contact"] == 0 and abs(state["speed"]) < 1e-3


def test_walls_hold_any_driver_on_the_road(device):
    track = preset("f1tenth-hall").with_values(num_envs=8, device=device).build().result
    car, rng = sim.Car(8, dt=0.05, track=track, scene=build_scene(track)), np.random.default_rng(0)
    car.reset(spawn_points=Spawner(track).place())
    states = [drive(car, rng.uniform([-1, 0], 1, (8, 2)), 1) for _ in range(400)]
    assert all(np.any([state["contact"] >= 0 for state in states], axis=0)[track.valid.numpy() > 0])
    for e in np.flatnonzero(track.valid.numpy()):
        n = track.count.numpy()[e]
        outer, inner = (
            line.numpy().reshape(8, -1, 3)[e, :n, :2] for line in (track.outer, track.inner)
        )
        path = shapely.LineString([state["position"][e, :2] for state in states])
        assert shapely.Polygon(outer, [inner]).buffer(-0.12).contains(path)


def test_a_scaled_car_drives_the_same_line(device):
    nominal, ends = sim.CAR_MODELS["formula-student"], []
    for scale in (1.0, 0.25):
        car = sim.Car(1, nominal.scaled(scale), dt=0.01 * scale**0.5, device=device)
        car.state.speed.fill_(5 * scale**0.5)
        ends.append(drive(car, [0.2, 0.2], 200)["position"][0] / scale)
    assert ends[1] == pytest.approx(ends[0], abs=5e-3)
