"""Vehicles that run into each other, held to the laws of mechanics."""

import numpy as np
import pytest
import shapely

from tests import roads3d
from track_gen import io, scene, sim

G = 9.81
BUMPING = {"bumping": True, "ends": "all"}
TOLERANT = {"end_on_contact": False}


def plain():
    """A ring so large and wide that it is open country."""
    return io.batch_of([roads3d.banked_circle(radius=400.0, half_width=150.0, bank=0.0)])


def poses(position, yaw):
    yaw = np.ravel(yaw)
    turn = np.column_stack([0 * yaw, 0 * yaw, np.sin(yaw / 2), np.cos(yaw / 2)])
    return {"position": np.reshape(position, (-1, 3)), "orientation": turn}


def cars(envs, agents=2, courses=None, **options):
    usual = {"race": BUMPING, "task": TOLERANT, "parts": [], "vehicle": "f1tenth"}
    return sim.CarEnv(courses or plain(), envs, num_agents=agents, **usual | options)


def set_off(env, xy, yaw, speed, slip=0.0, spin=0.0):
    xy = np.reshape(xy, (-1, 2)) + np.array([400.0, 0.0])
    env.reset(spawn_points=poses(np.column_stack([xy, 0 * xy[:, 0]]), yaw))
    for name, values in (("speed", speed), ("slip", slip), ("yaw_rate", spin)):
        getattr(env.vehicle.state, name).assign(np.float32(np.ravel(values) + 0 * xy[:, 0]))


def outlines(xy, yaw, length, width):
    ahead, left = (
        np.stack([np.cos(yaw), np.sin(yaw)], -1),
        np.stack([-np.sin(yaw), np.cos(yaw)], -1),
    )
    along, across = ahead * length[..., None] / 2, left * width[..., None] / 2
    corners = [xy + a * along + b * across for a, b in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
    return shapely.polygons(np.stack(corners, -2))


def by_pair(arrays):
    return {n: np.float64(a).reshape(-1, 2, *a.shape[1:]) for n, a in arrays.items()}


def car_totals(env):
    now, car = by_pair(env.vehicle.host_state()), by_pair(env.vehicle.instance_parameters())
    course = now["yaw"] + now["slip"]
    velocity = now["speed"][..., None] * np.stack([np.cos(course), np.sin(course)], -1)
    energy = car["mass"] * now["speed"] ** 2 + car["inertia"] * now["yaw_rate"] ** 2
    return (car["mass"][..., None] * velocity).sum(1), energy.sum(1) / 2


def nearest_pass(before, after):
    """How near one centre came to the other in a step, if it went straight."""
    move = after - before
    share = np.clip(-np.sum(before * move, 1) / (np.sum(move * move, 1) + 1e-30), 0, 1)
    return np.linalg.norm(before + move * share[:, None], axis=1)


def met(env):
    table = env.race.standings
    return ((table.hit.numpy() >= 0) | (table.hit_by.numpy() >= 0)).reshape(env.num_envs, -1)


def test_cars_that_hit_never_tunnel_keep_their_momentum_and_gain_no_energy(thorough):
    """On ice, so that only the hit acts. Left alone, the two centres would all but meet."""
    count, rng = 2000 if thorough else 300, np.random.default_rng(1)
    sizes = {"length": (0.4, 0.8), "width": (0.2, 0.4), "mass": (1, 10), "inertia": (0.02, 0.2)}
    env, worst = (
        cars(count, vehicle={"model": "f1tenth", "friction": 1e-7}, randomize=sizes),
        np.zeros(3),
    )
    for _ in range(50 if thorough else 1):
        speed, course = rng.uniform(0, 20, (count, 2)), rng.uniform(-np.pi, np.pi, (count, 2))
        speed[::4], course[::8, 1] = 20.0, course[::8, 0] + np.pi
        slow = np.abs(np.diff(speed * np.exp(1j * course)))[:, 0] < 2
        speed[slow, 0] = np.abs(speed[slow, 1] - 3) + 6 * (speed[slow, 1] < 3)
        velocity = speed[..., None] * np.stack([np.cos(course), np.sin(course)], -1)
        closing = np.linalg.norm(velocity[:, 0] - velocity[:, 1], axis=1)
        time = 1.0 / closing + rng.uniform(0, 0.05, count)
        xy = -velocity * time[:, None, None] + rng.uniform(-0.06, 0.06, (count, 2, 2))
        slip = rng.uniform(-1.5, 1.5, (count, 2))
        set_off(env, xy, course - slip, speed, slip, rng.uniform(-10, 10, (count, 2)))
        body, (momentum, energy) = by_pair(env.vehicle.instance_parameters()), car_totals(env)
        first = energy
        scale, hit = (body["mass"] * speed).sum(1), np.zeros((count, 2), bool)
        for _ in range(int(time.max() / env.dt) + 3):
            before = by_pair(env.vehicle.host_state())["position"]
            env.step(np.zeros((2 * count, 2)))
            now, hit = by_pair(env.vehicle.host_state()), hit | met(env)
            later, lower = car_totals(env)
            inner = [body[n] - 0.1 * body["width"].min(1)[:, None] for n in ("length", "width")]
            cores = outlines(now["position"][..., :2], now["yaw"], *inner)
            assert not shapely.intersects(cores[:, 0], cores[:, 1]).any()
            apart, was = np.diff(now["position"], axis=1)[:, 0], np.diff(before, axis=1)[:, 0]
            sunk = 1 - nearest_pass(was, apart) / body["width"].mean(1)
            drift = np.linalg.norm(later - momentum, axis=1) / scale
            worst = np.maximum(worst, [drift.max(), (lower / energy - 1).max(), sunk.max()])
            energy = lower
        assert hit.all() and (energy < first).all()
    print("momentum, energy, sunk", worst)
    # Each slice of a step rounds the speeds, whether or not the cars touch in it.
    assert worst[0] < 1e-4 and worst[1] < 3e-5 and worst[2] < 0.2


@pytest.mark.parametrize("masses", [(3.0, 3.0), (2.0, 9.0), (9.0, 2.0)])
@pytest.mark.parametrize("speeds", [(20.0, 0.0), (20.0, -20.0), (0.5, 0.2)])
def test_a_square_hit_leaves_both_at_the_speed_of_their_centre_of_mass(masses, speeds):
    env = cars(1, vehicle={"model": "f1tenth", "friction": 1e-7})
    set_off(
        env, [[0, 0], [0, 0.62]], [np.pi / 2, np.copysign(np.pi / 2, speeds[1])], np.abs(speeds)
    )
    env.vehicle.set_instance_parameters({"mass": masses})
    for _ in range(4):
        env.step(np.zeros((2, 2)))
    now = env.vehicle.host_state()
    assert now["velocity"][:, 1] == pytest.approx(np.average(speeds, weights=masses), abs=0.01)
    assert np.abs(now["yaw_rate"]).max() < 0.05
    assert now["position"][1, 1] - now["position"][0, 1] == pytest.approx(0.58, abs=0.01)


def test_a_car_at_rest_that_is_hit_from_behind_is_pushed_and_both_report_it():
    env = cars(2, race={"ram_penalty": 3.0}, task={"progress_reward": 0.0}, imu={"errors": None})
    set_off(env, [[0, 0], [0, 0.9], [0, 0], [0, 5]], [np.pi / 2] * 4, [4, 0, 4, 0])
    assert not env.step(np.zeros((4, 2))).crashed.numpy().any()
    result, table = env.step(np.zeros((4, 2))), env.race.standings
    assert table.hit.numpy().tolist() == [1, -1, -1, -1]
    assert table.hit_by.numpy().tolist() == [-1, 0, -1, -1]
    assert result.crashed.numpy().tolist() == result.done.numpy().tolist() == [1, 1, 0, 0]
    assert result.reward.numpy().tolist() == [-13, -10, 0, 0]
    assert env.vehicle.state.contact.numpy()[0] == env.scene["agents"].index
    assert env.vehicle.state.speed.numpy() == pytest.approx([2, 2, 4, 0], abs=0.01)
    assert env.imu.readings.numpy()[:, 0] == pytest.approx([-40, 40, 0, 0], abs=0.5)
    assert env.vehicle.state.position.numpy()[1, 1] > 0.92


@pytest.mark.parametrize("masses", [(3.74, 3.74, 3.74), (60.0, 1.0, 1.0)])
def test_cars_that_are_rammed_against_a_wall_go_through_neither_it_nor_each_other(masses):
    """They overlap by less than a tenth of their width."""
    pose = np.eye(4)
    pose[:2, 3] = 400.0, 3.0
    wall = scene.BoxGeom(half_extents=[[20.0, 0.01, 1.0]], poses=pose[None])
    env = cars(6, 3, scenery=[wall])
    speeds = np.outer([1, 3, 6, 10, 15, 20], [1, 0, 0])
    set_off(env, [[0, 0], [0, 2.0], [0, 2.65]] * 6, [np.pi / 2] * 18, speeds)
    env.vehicle.set_instance_parameters({"mass": masses * 6})
    for _ in range(40):
        env.step([[0, 1], [0, 0], [0, 0]] * 6)
        now = env.vehicle.host_state()
        xy, yaw = now["position"][:, :2].reshape(6, 3, 2), now["yaw"].reshape(6, 3)
        cores = outlines(xy, yaw, np.full((6, 3), 0.58 - 0.031), np.full((6, 3), 0.31 - 0.031))
        assert not shapely.intersects(cores, np.roll(cores, 1, 1)).any()
        assert shapely.bounds(cores)[..., 3].max() < 3.0


def test_a_car_on_a_bridge_passes_over_the_one_below():
    road = roads3d.figure_eight()
    env = cars(1, courses=io.batch_of([road]))
    centre = np.asarray(road.center)
    apart = np.linalg.norm(centre[:, None, :2] - centre[:, :2], axis=2)
    apart[np.abs(centre[:, None, 2] - centre[:, 2]) < 0.5] = np.inf
    crossing = np.array(np.unravel_index(apart.argmin(), apart.shape))
    way = centre[(crossing + 1) % len(centre)] - centre[crossing]
    way /= np.linalg.norm(way, axis=1)[:, None]
    env.reset(spawn_points=poses(centre[crossing] - way, np.arctan2(way[:, 1], way[:, 0])))
    env.vehicle.state.speed.fill_(3.0)
    gaps = []
    for _ in range(12):
        env.step(np.zeros((2, 2)))
        gaps.append(np.linalg.norm(np.diff(env.vehicle.state.position.numpy()[:, :2], axis=0)))
        assert not met(env).any()
    assert min(gaps) < 0.25


def drones(envs, agents=2, **options):
    usual = {"race": BUMPING, "task": TOLERANT, "parts": [], "scenery": [], "vehicle": "crazyflie"}
    return sim.DroneEnv(
        "drone-arena", envs, num_agents=agents, new_courses=False, **usual | options
    )


def throw(env, offsets, velocity):
    """From near each env's first gate, with the rotors off."""
    gate = env.course.result.position.numpy().reshape(env.num_envs, -1, 3)[:, :1]
    env.reset(spawn_points=poses(gate + offsets, np.zeros(env.num_rows)))
    env.vehicle.state.velocity.assign(np.float32(velocity).reshape(-1, 3))
    env.vehicle.state.motor_command.zero_()
    return np.full((env.num_rows, 4), -1.0)


def test_drones_that_hit_never_tunnel_keep_their_momentum_and_gain_no_energy(thorough):
    """In a frame that falls with them, each hit has a closed form."""
    count, rng = 2000 if thorough else 300, np.random.default_rng(2)
    env, worst = drones(count, randomize={"radius": (0.03, 0.2), "mass": (0.01, 0.05)}), np.zeros(3)
    for _ in range(50 if thorough else 1):
        way = rng.normal(size=(count, 2, 3))
        way[::8, 1] = -way[::8, 0]
        speed = np.where(np.arange(count)[:, None] % 4, rng.uniform(0, 40, (count, 2)), 40.0)
        velocity = way / np.linalg.norm(way, axis=2, keepdims=True) * speed[..., None]
        slow = np.linalg.norm(velocity[:, 0] - velocity[:, 1], axis=1) < 8
        velocity[slow, 0] = velocity[slow, 1] * 0.8 - 8 * np.sign(velocity[slow, 1]) * [1, 0, 0]
        closing = velocity[:, 1] - velocity[:, 0]
        time = 0.5 / np.linalg.norm(closing, axis=1) + rng.uniform(0, 0.02, count)
        offsets = -velocity * time[:, None, None] + rng.uniform(-0.015, 0.015, (count, 2, 3))
        off = throw(env, offsets, velocity)
        body = by_pair(env.vehicle.instance_parameters())
        mass, reach, hit = body["mass"][..., None], body["radius"].sum(1), False
        apart = np.diff(by_pair(env.vehicle.host_state())["position"], axis=1)[:, 0]
        steps = int(time.max() / env.dt) + 2
        for _ in range(steps):
            env.step(off)
            now, hit = by_pair(env.vehicle.host_state()), hit | met(env)
            gap = np.linalg.norm(np.diff(now["position"], axis=1)[:, 0], axis=1)
            assert (gap > 0.995 * reach).all()
        assert hit.all() and env.race.standings.racing.numpy().all()
        after = now["velocity"] + [0, 0, G * steps * env.dt]
        a, b = np.sum(closing**2, 1), np.sum(apart * closing, 1)
        when = (-b - np.sqrt(b**2 - a * (np.sum(apart**2, 1) - reach**2))) / a
        normal = (apart + closing * when[:, None]) / reach[:, None]
        expected = closing - 1.2 * np.sum(closing * normal, 1)[:, None] * normal
        errors = (
            np.linalg.norm((mass * (after - velocity)).sum(1), axis=1)
            / np.linalg.norm(mass * velocity, axis=2).sum(1),
            (mass * after**2).sum((1, 2)) / (mass * velocity**2).sum((1, 2)) - 1,
            np.linalg.norm(after[:, 1] - after[:, 0] - expected, axis=1) / np.sqrt(a),
        )
        worst = np.maximum(worst, np.max(errors, axis=1))
    print("momentum, energy, closed form", worst)
    assert worst[0] < 1e-4 and worst[1] < 1e-5 and worst[2] < 0.01


def test_a_drone_that_is_knocked_against_a_wall_stays_between_it_and_the_striker():
    speeds = np.linspace(1, 40, 16)
    gates = drones(16).course.result.position.numpy().reshape(16, -1, 3)[:, 0]
    where = np.tile(np.eye(4), (16, 1, 1))
    where[:, :3, 3] = gates + np.array([0.1, 0, 0])
    halves = np.tile([0.005, 9.0, 9.0], (16, 1))
    env = drones(
        16, scenery=[scene.BoxGeom(half_extents=halves, poses=where, scene_offsets=range(17))]
    )
    off = throw(env, [[-0.2, 0, 0], [0, 0, 0]], speeds[:, None, None] * [[1, 0, 0], [0, 0, 0]])
    hit = False
    for _ in range(6):
        env.step(off)
        at, hit = env.vehicle.state.position.numpy().reshape(16, 2, 3), hit | met(env)
        assert (at[:, 1, 0] - gates[:, 0] < 0.095 - 0.06).all()
        assert (at[:, 0, 0] < at[:, 1, 0]).all()
        assert (np.linalg.norm(at[:, 1] - at[:, 0], axis=1) > 0.125).all()
    assert hit.all()
