"""One car on banked, cresting, open and crossing roads, against closed forms and laws."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests import roads3d
from tests.io.test_events import acceleration, file_of, skidpad
from track_gen import io, policy, sim
from track_gen.recording import Referee
from track_gen.scene import BoxGeom, WarpScene

G = 9.81


def set_off(car, position, yaw, speed):
    count = car.num_envs
    turn = Rotation.from_rotvec([0, 0, yaw]).as_quat()
    car.reset(spawn_points={"position": [position] * count, "orientation": [turn] * count})
    car.state.speed.assign(np.full(count, speed, np.float32))


def states_of(car, steps, actions=None):
    states = []
    for _ in range(steps):
        car.step(actions)
        states.append(car.host_state())
    return {name: np.array([state[name] for state in states]) for name in states[0]}


def hump(radius, step=0.05, steepest=0.35, flat=40.0):
    """A straight along x whose crest at x = 0 is an arc, between ramps and wide dips."""
    s = np.arange(-flat, flat, step)
    falling = np.maximum(abs(s) - radius * steepest - 3, 0) / 20
    pitch = -np.sign(s) * np.clip(np.minimum(abs(s) / radius, steepest - falling), 0, None)
    x, z = (np.cumsum(f(pitch)) * step for f in (np.cos, np.sin))
    return roads3d.ribbon(np.c_[x - x[z.argmax()], 0 * x, z - z.max()], 2.0, closed=False)


def highest_steady_speed(bank, friction, radius=15.0):
    """Each car's speed is raised slowly towards 15.8 m/s, for as long as it holds its circle."""
    track = io.batch_of([roads3d.banked_circle(radius, 3.0, b) for b in bank])
    changes = {"friction": friction, "mass_height": 0.0, "max_speed": 40.0, "power_speed": 40.0}
    car = sim.Car(len(bank), changes | {"front_stiffness": 25, "rear_stiffness": 30}, track=track)
    set_off(car, [radius, 0, 0], np.pi / 2, 5.0)
    best, held = np.zeros(len(bank)), np.ones(len(bank), bool)
    for step in range(4500):
        state = car.host_state()
        at, velocity = (state[name][:, :2] @ [1, 1j] for name in ("position", "velocity"))
        out, outwards, speed = abs(at) - radius, (velocity / at).real * abs(at), state["speed"]
        held &= abs(out) < 0.3
        best = np.where(
            held & (outwards < 0.02), np.maximum(best, speed * np.sqrt(radius / abs(at))), best
        )
        steer = 0.33 / radius + 0.1 * out + 0.3 * outwards / speed
        car.step(np.c_[steer / 0.4189, 0.5 * (5 + 0.0024 * step - speed)].clip(-1, 1))
    return best


def test_the_highest_steady_speed_on_a_banked_circle_is_that_of_the_closed_form():
    bank, friction = np.radians([-10, 0, 10, 20, 30]), 0.5
    closed_form = np.sqrt(G * 15 * np.tan(bank + np.arctan(friction)))
    assert highest_steady_speed(bank, friction) == pytest.approx(closed_form, rel=0.02)


def test_at_its_neutral_speed_a_bank_turns_a_car_that_has_no_grip(device):
    radius, bank = 20.0, 0.4
    track = io.batch_of([roads3d.banked_circle(radius, 2.0, bank, 512)], device)
    car, speed = sim.Car(1, {"friction": 1e-6}, track=track), np.sqrt(G * radius * np.tan(bank))
    set_off(car, [radius, 0, 0], np.pi / 2, speed)
    car.state.yaw_rate.fill_(speed / radius * np.cos(bank))
    car.step()
    imu, readings = sim.Imu(car.state, car.dt, None), []
    for _ in range(1500):
        car.step()
        readings.append(imu.sample().numpy()[0].copy())
    state = car.host_state()
    assert np.hypot(*state["position"][0, :2]) == pytest.approx(radius, abs=0.05)
    assert abs(state["slip"][0]) < 0.03
    assert np.mean(readings, 0)[:3] == pytest.approx([0, 0, G / np.cos(bank)], abs=0.02)


@pytest.mark.parametrize(("model", "radius"), [("f1tenth", 6.0), ("formula-student", 25.0)])
def test_it_leaves_a_crest_just_when_its_weight_no_longer_holds_it(model, radius, device):
    track = io.batch_of([hump(radius)] * 2, device)
    car = sim.Car(2, model, track=track)
    downforce = car.parameters.downforce / car.parameters.mass
    set_off(car, [0, 0, 0], 0, np.sqrt(G / (1 / radius - downforce)) * np.array([0.98, 1.02]))
    assert states_of(car, 3)["airborne"].any(0).tolist() == [False, True]


@pytest.mark.parametrize("dt", [0.004, 0.05])
def test_a_jump_is_a_parabola_and_its_landing_takes_only_the_speed_into_the_road(dt, device):
    road = hump(4.0)
    car = sim.Car(1, dt=dt, track=io.batch_of([road], device))
    set_off(car, [-3, 0, 0], 0, 11.0)
    car.step()
    imu, felt, states = sim.Imu(car.state, dt, None), [], []
    for _ in range(round(2 / dt)):
        flying = car.state.airborne.numpy()[0] and car.state.position.numpy()[0, 0] < 3
        car.step([[0, 1.0 * flying]])
        felt.append(imu.sample().numpy()[0, :3].copy())
        states.append({name: values[0] for name, values in car.host_state().items()})
    at, velocity, airborne = (
        np.array([state[name] for state in states]) for name in ("position", "velocity", "airborne")
    )
    clear = at[:, 2] - np.interp(at[:, 0], *road.center[:, ::2].T)
    assert clear.min() > -1e-4 and clear.max() > 1 and not airborne[clear < 1e-4][-5:].any()
    flight = np.flatnonzero(clear > 0.01)
    time = (flight - flight[0])[:, None] * dt
    parabola = at[flight[0]] + velocity[flight[0]] * time - [0, 0, G / 2] * time**2
    assert airborne[flight].all() and at[flight] == pytest.approx(parabola, abs=2e-3)
    assert np.abs(np.array(felt)[flight[1:]]).max() < 0.01 < G < np.max(felt)
    energy = 0.5 * (velocity**2).sum(1) + G * at[:, 2]
    assert (energy - np.minimum.accumulate(energy))[flight[0] :].max() < 0.05
    down = flight[-1] + np.argmin(airborne[flight[-1] :])
    assert clear[down] < 1e-4
    nose = Rotation.from_quat(states[down]["orientation"]).apply([1, 0, 0])
    falling = velocity[down - 1] - [0, 0, G * dt]
    assert states[down]["speed"] == pytest.approx(falling @ nose, rel=0.02)


def test_in_flight_it_can_neither_steer_nor_brake(device):
    car = sim.Car(2, track=io.batch_of([hump(4.0)] * 2, device))
    set_off(car, [0, 0, 0], 0, 12.0)
    run = states_of(car, 40, [[0, 0], [1, -1]])
    assert run["airborne"].all() and run["steering"][-1, 1] > 0.4
    assert np.array_equal(run["position"][:, 0], run["position"][:, 1])


def test_it_does_not_fall_through_a_solid(device):
    pose = np.eye(4)
    pose[:3, 3] = 9, 0, -1.5
    slab = WarpScene(1, device).add(BoxGeom([(6, 2, 0.01)], poses=[pose]))
    car = sim.Car(1, dt=0.05, track=io.batch_of([hump(4.0)], device), scene=slab)
    set_off(car, [0, 0, 0], 0, 14.0)
    run = states_of(car, 30)
    assert (run["contact"] == 0).any() and run["position"][-1, 0, 2] == pytest.approx(
        -1.49, abs=0.02
    )
    assert 7 < run["position"][-1, 0, 0] < 8


def test_neither_kinks_nor_noise_nor_twist_make_it_hop(device):
    x, rng = np.arange(0, 400, 8.0), np.random.default_rng(0)
    coarse = roads3d.ribbon(np.c_[x, 0 * x, 3 * np.sin(x / 20)], 4.0, 0.3 * (x > 200), False)
    x = np.arange(0, 400, 0.5)
    noisy = roads3d.ribbon(np.c_[x, 0 * x, rng.normal(0, 0.002, len(x))], 4.0, closed=False)
    car = sim.Car(2, {"friction": 3.0}, track=io.batch_of([coarse, noisy], device))
    set_off(car, [5, -2, 0], 0, 18.0)
    run = states_of(car, 1500)
    assert (run["position"][-1, :, 0] > 230).all() and not run["airborne"].any()


def test_no_driver_gets_energy_from_jumps_banks_or_walls(device):
    t = np.arange(600) * (2 * np.pi / 600)
    ring = np.c_[12 * np.cos(t), 12 * np.sin(t), 0.4 * np.sin(9 * t)]
    track = io.batch_of([roads3d.ribbon(ring, 2.0, 0.25 * np.sin(3 * t))], device)
    env = sim.CarEnv(track, 32, dt=0.02, randomize={"friction": (0.01, 1.5)})
    rng = np.random.default_rng(0)
    env.vehicle.state.speed.assign(rng.uniform(5, 12, 32).astype("f4"))
    run = states_of(env.vehicle, 100, rng.uniform(-0.3, 0.3, (32, 2)) * [1, 0])
    car = env.vehicle.parameters
    motion = (run["velocity"] ** 2).sum(2) + car.inertia / car.mass * run["yaw_rate"] ** 2
    head = motion / (2 * G) + run["position"][..., 2]
    assert run["airborne"].any(0).mean() > 0.2 and (run["contact"] >= 0).any()
    assert (head - np.minimum.accumulate(head)).max() < 0.1 * car.width


ROADS = [
    roads3d.stage(bank=0.2),
    roads3d.figure_eight(bank=0.15),
    roads3d.banked_circle(8.0, 1.1, 0.5),
    roads3d.banked_circle(8.0, 1.1, -0.2),
    roads3d.ribbon(hump(2.5, 0.2, flat=20).center, 1.1, closed=False),
]


@pytest.mark.parametrize("line", [False, True])
def test_the_autopilots_finish_and_the_lap_is_counted_once(line):
    task = {"start": "line", "start_noise": 0, "max_laps": 1, "lap_reward": 100}
    env = sim.CarEnv(io.batch_of(ROADS), task=task, new_courses=False)
    pilot, ends, before = env.autopilot(line=line), {}, np.zeros(len(ROADS))
    referee, state = Referee(env.course.result), env.vehicle.state
    referee.step(0, state.position, state.orientation)
    for step in range(1, 600):
        result = env.step(pilot.act())
        judged = referee.step(step * env.dt, state.position, state.orientation)
        for e in set(range(len(ROADS))) - set(ends):
            assert not result.crashed.numpy()[e] and (line or not state.airborne.numpy()[e])
            assert 0 <= result.distance.numpy()[e] - before[e] < 1.3
            if result.done.numpy()[e]:
                ends[e] = result.clone(), step * env.dt, judged.events.laps.numpy()[e]
        before = result.distance.numpy().copy()
        if len(ends) == len(ROADS):
            break
    for e, road in enumerate(ROADS):
        result, time, refereed = ends[e]
        assert result.terminated.numpy()[e] == result.laps.numpy()[e] == refereed == 1
        assert time - env.dt <= result.lap_time.numpy()[e] <= time
        if not road.closed:
            assert result.episode_return.numpy()[e] == pytest.approx(road.length + 100, abs=0.01)
            planned = env.racing_line().lap_time.numpy()[e]
            assert not line or result.lap_time.numpy()[e] == pytest.approx(planned, rel=0.03)


def test_episodes_start_at_an_open_roads_start_and_anywhere_on_the_right_level(device):
    roads = [roads3d.stage(bank=0.2), roads3d.figure_eight(6.0, 0.8, 0.8, bank=0.1)]
    env = sim.CarEnv(io.batch_of(roads * 64, device), observe=["lap", "lane"], new_courses=False)
    for anywhere in False, True:
        share, left, half_width, cosine, _ = env.observe().numpy().T
        assert (
            share[::2].max() > 0.5 if anywhere else share[::2].max() < 1e-3
        ) and share.max() > 0.9
        assert (abs(left) < half_width).all() and (cosine > 0.95).all()
        for e, (x, y, z) in enumerate(env.vehicle.state.position.numpy()):
            road = roads[e % 2]
            s, heights = share[e] * road.length, np.resize(road.center[:, 2], len(road.arclen))
            bank = np.interp(s, road.arclen, np.resize(road.bank, len(road.arclen)))
            height = np.interp(s, road.arclen, heights) + left[e] * np.tan(bank)
            assert z == pytest.approx(height, abs=2e-3), (x, y)
        env.task.start = "anywhere"
        env.reset()


def test_the_view_ahead_runs_straight_on_beyond_the_finish():
    x = np.linspace(0, 10, 40)
    road = roads3d.ribbon(np.c_[x, 0 * x, 0 * x], 1.1, closed=False)
    env = sim.CarEnv(io.batch_of([road]), observe=["preview", "raceline"], task={"start_noise": 0})
    ahead = np.arange(1, 9).cumsum() * 0.29
    while not env.result.done.numpy()[0]:
        env.step([[0, 0.5]])
        seen = env.observe().numpy()[0]
        assert seen[:16].reshape(8, 2) == pytest.approx(np.c_[ahead, 0 * ahead], abs=1e-3)
        assert seen[20:].reshape(8, 3)[:, 0] == pytest.approx(ahead, abs=0.02)
    assert env.result.lap_time.numpy()[0] == pytest.approx(np.sqrt(20 / (0.5 * 9.51)), abs=1e-3)
    env.reset()
    while not env.step([[0, -0.3]]).done.numpy()[0]:
        pass
    assert env.vehicle.state.contact.numpy()[0] == -1 and env.result.crashed.numpy()[0]
    assert env.vehicle.state.position.numpy()[0, 0] == pytest.approx(-2.3, abs=0.1)


def test_formula_students_acceleration_and_skidpad_can_be_driven(tmp_path):
    for layout in acceleration, skidpad:
        (tmp_path / f"{layout.__name__}.csv").write_text(file_of(layout(), "eufs", 0)[0])
    found = policy.evaluate("autopilot", tmp_path, laps=2)
    assert len(found) == 2
    for outcome in found.courses:
        assert outcome.finished and outcome.progress == 1
        assert outcome.distance == pytest.approx(outcome.course.length)
        assert outcome.time - 0.05 <= outcome.lap_time <= outcome.time
        assert 0.3 < outcome.pace < 1


def thrown(car, position, velocity):
    """In level flight from the lower pass of `roads3d.figure_eight`, nose first."""
    set_off(car, [*position[:2], 0], np.arctan2(*velocity[1::-1]), np.hypot(*velocity[:2]))
    car.state.position.assign([position])
    car.state.orientation.assign([Rotation.from_euler("z", car.state.yaw.numpy()[0]).as_quat()])
    car.state.velocity.assign([velocity])
    car.state.airborne.fill_(1)


def test_in_flight_it_goes_through_no_side_of_a_bridge(device):
    car = sim.Car(1, track=io.batch_of([roads3d.figure_eight(headroom=1.0)], device))
    along, tall = np.array([-1, -1, 0]) / np.sqrt(2), 0.074 + 0.31 / 2

    def flight(before, height, speed, rising):
        thrown(car, -before * along + [0, 0, height], speed * along + [0, 0, rising])
        run = {name: values[:, 0] for name, values in states_of(car, 100).items()}
        energy = 0.5 * (run["velocity"] ** 2).sum(1) + G * run["position"][:, 2]
        assert np.diff(energy).max() < 0.02 and not run["airborne"][-1]
        return run["position"] @ along, run["position"][:, 2], run

    _, z, run = flight(0.5, 0.1, 1.0, 8.0)  # unhindered, it would rise by 3.3 m
    assert 0.85 < z.max() + tall < 0.95 and z[-1] < 0.02
    assert run["speed"][z.argmax() + 3] == pytest.approx(1.0, abs=1e-3)
    s, z, _ = flight(2.0, 0.95, 10.0, 0.0)
    assert s.max() < -1.1 - 0.58 / 2 and z[-1] < 0.02
    _, z, run = flight(0.5, 2.0, 1.0, 0.0)
    assert z.min() > 0.99 and abs(run["segment"][-1] - 300) < 3
    s, z, _ = flight(3.0, 1.3, 15.0, 2.0)
    assert s[-1] == pytest.approx(12, abs=0.1) and z[-1] < 0.2


def test_a_leap_onto_a_bridge_is_no_short_cut():
    env = sim.CarEnv(io.batch_of([roads3d.figure_eight()]), task={"start": "line"})
    pilot = env.autopilot()
    while not 97 < env.vehicle.state.segment.numpy()[0] < 200:
        before = env.step(pilot.act()).distance.numpy()[0]
    thrown(env.vehicle, [0, 0, 1.02], [-0.5, -0.5, -2])
    result = env.step([[0, 0]])
    assert result.crashed.numpy()[0] and result.distance.numpy()[0] == before


def test_the_line_autopilot_does_not_fishtail_where_a_fast_road_twists():
    twisting = sim.CarEnv("stage", 234, new_courses=False).course.result.view(233, 234)
    env = sim.CarEnv(twisting, 8, new_courses=False)
    pilot, state, going = env.autopilot(line=True), env.vehicle.state, np.ones(8, bool)
    while going.any():
        result = env.step(pilot.act())
        fast = going & (state.speed.numpy() > 12)
        assert (abs(state.slip.numpy()[fast]) < 0.4).all() and not result.crashed.numpy().any()
        going &= result.done.numpy() == 0
