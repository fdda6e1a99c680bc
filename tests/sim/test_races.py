"""Several agents on one course: the grid, the senses, the standings, the rules and the types."""

import copy
import itertools
import re

import numpy as np
import pytest
import shapely
import warp as wp

from tests import roads3d
from tests.sim.test_state import SCRATCH, SENSORS, run
from tests.sim.test_traffic import cars, drones, outlines, set_off, throw
from track_gen import io, sim
from track_gen._src.runtime.testing.memory import Memory, arrays_in

NORTH = np.pi / 2
SMALL = {"model": "f1tenth", "length": 0.4, "width": 0.2, "mass": 2.0}
LONG = {"model": "f1tenth", "length": 0.9, "action_delay": 0.05}


def table(env):
    return {name: array.numpy().tolist() for name, array in vars(env.race.standings).items()}


def coast(env, steps=1):
    for _ in range(steps):
        result = env.step(np.zeros((env.num_rows, 2)))
    return {name: array.numpy().tolist() for name, array in vars(result).items()}


@pytest.mark.parametrize("start", ["line", "anywhere"])
@pytest.mark.parametrize("courses", ["f1tenth-hall", "stage"])
def test_cars_start_in_order_on_the_road_and_apart(courses, start):
    source = io.batch_of([roads3d.stage()]) if courses == "stage" else courses
    rules = {"race": {"shuffle_grid": False}, "task": {"start": start}}
    env = sim.CarEnv(source, 12, num_agents=8, vehicle_types=[SMALL, LONG], **rules)
    now, body = env.vehicle.host_state(), env.vehicle.instance_parameters()
    boxes = outlines(now["position"][:, :2], now["yaw"], body["length"], body["width"])
    for grid in boxes.reshape(12, 8):
        assert shapely.distance(*np.array([*itertools.combinations(grid, 2)]).T).min() > 0.05
    assert table(env)["position"] == [*range(1, 9)] * 12
    assert len(env.course.result.length) == env.scene.num_scenes == 12
    assert not any(coast(env)["done"])


def test_a_grid_that_fills_most_of_a_lap_is_still_in_order():
    ring = io.batch_of([roads3d.banked_circle(radius=4.0, half_width=1.1, bank=0.0)])
    env = cars(8, 20, ring, race={"shuffle_grid": False})
    assert table(env)["position"] == [*range(1, 21)] * 8


@pytest.mark.parametrize("courses", ["drone-arena", "lsy-race"])
def test_drones_start_apart_before_one_gate(courses):
    env = sim.DroneEnv(courses, 12, num_agents=7)
    at = env.vehicle.state.position.numpy().reshape(12, 7, 1, 3)
    apart = np.linalg.norm(at - at.swapaxes(1, 2), axis=3) + 99 * np.eye(7)
    assert apart.min() > 2.4 * env.vehicle.parameters.radius
    assert not np.ptp(env.gates.events.target.numpy().reshape(12, 7), axis=1).any()
    hover = np.full((84, 4), env.vehicle.parameters.hover_action)
    assert not env.step(hover).done.numpy().any()


def test_every_agent_gets_every_place_on_a_shuffled_grid():
    places = np.reshape(table(cars(300, 3))["position"], (300, 3))
    assert np.unique(places, axis=0, return_counts=True)[1] == pytest.approx([50] * 6, abs=22)


@pytest.mark.parametrize("build", [sim.CarEnv, sim.DroneEnv])
def test_an_agent_with_no_rival_near_moves_and_earns_as_if_alone(build):
    one, race = build(None, 3, seed=4), build(None, 3, num_agents=2, race={"ends": "all"}, seed=4)
    assert np.array_equal(one.course_ids().numpy(), race.course_ids().numpy())
    one.reset(spawn_points=(points := one.spawn_points()))
    doubled = {name: values.repeat(2, 0) for name, values in points.items()}
    doubled["position"][::2] += 500  # lost at once
    race.reset(spawn_points=doubled)
    pilots = one.autopilot(line=True), race.autopilot(line=True)
    for _ in range(60):
        one.step(pilots[0].act()), race.step(pilots[1].act())
    assert np.array_equal(
        one.observe().numpy(), race.observe().numpy()[1::2, : one.observation_dim]
    )
    assert np.array_equal(one.rewards().numpy(), race.rewards().numpy()[1::2])
    assert (one.result.distance.numpy() > 0.3).all()


def test_sensors_see_the_rivals_of_their_own_env_and_not_their_own_body():
    lens = {"width": 9, "height": 9, "mount": sim.Mount((0, 0, 0.1)), "output": sim.CHANNELS}
    rays = {"noise": 0.0, "geoms": "agents"}
    env = cars(
        2,
        lidar=rays | {"rays": 4, "fov": 360},
        probes=rays,
        camera=lens,
        bodies=False,
        vehicle={"model": "f1tenth", "friction": 1e-7},
    )
    set_off(env, [[0, 0], [0, 3], [0, 0], [-2, 0]], [NORTH, 0, NORTH, NORTH], [0, 1, 0, 0])
    miss = np.inf  # the rays go back, right, ahead and left
    expected = [[miss, miss, 2.845, miss], [miss, 2.71, miss, miss]]
    expected += [[miss, miss, miss, 1.845], [miss, 1.845, miss, miss]]
    assert env.lidar.ranges.numpy() == pytest.approx(np.array(expected), abs=1e-3)
    assert env.probes.ranges.numpy()[:, 0] == pytest.approx([2.845, miss, miss, miss], abs=1e-3)
    coast(env)
    seen = {name: image.numpy()[:, 4, 4] for name, image in env.camera.images.items()}
    assert seen["depth"][0] == pytest.approx(2.845, abs=1e-3) and seen["depth"][2] > 100
    assert seen["segmentation"][0] == env.scene["agents"].index << 24 | 1
    assert seen["normals"][0] == pytest.approx([0, -1, 0], abs=1e-4)
    assert seen["flow"][0] == pytest.approx([-4.5 * 0.05 / 2.845, 0], abs=1e-3)
    assert seen["rgb"][0, 1] < seen["rgb"][0, 0] and (seen["rgb"][0] != seen["rgb"][2]).all()


def test_a_drone_sees_a_rival_as_a_sphere_of_its_own_size():
    env = drones(
        1,
        probes=True,
        vehicle=None,
        vehicle_types=["crazyflie", {"model": "crazyflie", "radius": 0.2}],
    )
    env.vehicle_types.choose(0), env.vehicle_types.choose(1, agent=1)
    throw(env, [[0, 0, 0], [1, 0, 0]], np.zeros((2, 3)))
    assert env.probes.ranges.numpy()[:, 0] == pytest.approx([0.8, np.inf], abs=1e-4)


def test_the_nearest_rivals_are_described_in_the_bodys_axes():
    env = cars(1, 3, nearest_rivals=3, vehicle={"model": "f1tenth", "friction": 1e-7})
    set_off(env, [[0, 0], [-1, 5], [2, -1]], [NORTH, np.pi, NORTH], [1, 2, 0])
    coast(env)
    row = env.observe().numpy()[0]
    near, far, none = row[env.observation_layout["rivals"]].reshape(3, 12)
    assert near == pytest.approx([1, -1.05, -2, 0, -1, 0, 0, 1, 0, 0, 0.58, -1.05], abs=0.02)
    assert far == pytest.approx([1, 4.95, 1.1, 0, -1, 2, 0, 0, 1, 0, 0.58, 4.95], abs=0.02)
    assert not none.any() and row[env.observation_layout["position"]] == 0.5


def test_an_overtake_counts_once_it_is_clear_and_pays_what_the_other_loses():
    env = cars(1, 3, race={"overtake_reward": 5.0}, task={"progress_reward": 0.0})
    set_off(env, [[0, -1], [1, 0], [2, 9]], [NORTH] * 3, [2, 0, 0])
    assert table(env)["position"] == [3, 2, 1]
    coast(env, 13)  # 0.3 m ahead
    assert table(env)["position"] == [2, 3, 1] and not any(table(env)["overtakes"])
    assert coast(env, 20)["episode_return"] == [5, -5, 0]
    assert (table(env)["overtakes"], table(env)["overtaken"]) == ([1, 0, 0], [0, 1, 0])


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({}, [1, 2, 3, 6]),
        ({"team_share": 1.0}, [3, 3, 3, 3]),
        ({"team_share": 0.5, "teams": 2}, [1.5, 3, 2.5, 5]),
    ],
)
def test_rewards_are_shared_within_teams(rules, expected):
    env = cars(1, 4, task={"progress_reward": 20.0})
    env.race.rules = rules
    set_off(env, [[0, 0], [0, 2], [0, 4], [0, 6]], [NORTH] * 4, [1, 2, 3, 6])
    result = coast(env, 2)
    assert result["reward"] == pytest.approx(expected, abs=0.03)
    assert result["episode_return"] == pytest.approx(2 * np.array(expected), abs=0.03)


@pytest.mark.parametrize(
    ("ends", "over"), [("any", [1, 1, 1]), ("ego", [0, 1, 0]), ("all", [0, 0, 0])]
)
def test_the_rules_say_whose_end_is_the_end_of_the_race(ends, over):
    env = cars(3, 3, race={"ends": ends})
    lost = np.array([[0, 1, 0], [1, 0, 0], [0, 1, 1]])
    xy = np.stack([200.0 * lost, np.tile([0, 2, 4], (3, 1))], -1)
    set_off(env, xy, [NORTH] * 9, 1.0)
    first, there = coast(env), env.vehicle.state.position.numpy().copy()
    later, over, lost = coast(env), np.repeat(over, 3), lost.ravel()
    for result in (first, later):
        assert result["done"] == over.tolist() and result["terminated"] == lost.tolist()
        assert result["truncated"] == (over & ~lost).tolist()
    out = (over | lost) == 1
    assert np.array_equal(np.equal(later["reward"], 0), out)
    assert np.array_equal((env.vehicle.state.position.numpy() == there).all(1), out)
    env.reset(env.result.done)
    assert table(env)["racing"] == (over | 1 - lost).tolist()


@pytest.mark.parametrize("wrecks", [False, True])
def test_a_crashed_car_vanishes_or_stays_as_a_fixed_obstacle(wrecks):
    sees = {"rays": 1, "noise": 0.0}
    env = cars(1, 3, race={"ends": "all", "wrecks": wrecks}, task={}, lidar=sees)
    set_off(env, [[0, -2], [0, 0], [0, 0.6]], [NORTH] * 3, [3, 1, 0])
    assert coast(env, 2)["terminated"] == [0, 1, 1]
    assert np.isfinite(env.lidar.ranges.numpy()[0, 0]) == wrecks
    there = env.vehicle.state.position.numpy()[1:].copy()
    assert coast(env, 20)["terminated"][0] == wrecks
    assert env.vehicle.state.speed.numpy()[0] == pytest.approx(0 if wrecks else 3, abs=0.01)
    assert np.array_equal(env.vehicle.state.position.numpy()[1:], there)


@pytest.mark.parametrize("road", [roads3d.banked_circle(4.0, 1.1), roads3d.stage(40.0)])
def test_finishers_keep_the_order_in_which_they_crossed_the_line(road):
    env = cars(
        4, 3, io.batch_of([road]), task={"start": "line", "max_laps": 1}, race={"ends": "all"}
    )
    grid, pilot = table(env)["position"], env.autopilot(line=False)
    while not env.step(pilot.act()).done.numpy().all():
        pass
    assert all(table(env)["finished"]) and not any(table(env)["present"])
    assert table(env)["position"] == grid and env.result.lap_time.numpy().min() > 2
    assert (
        np.argsort(env.result.steps.numpy().reshape(4, 3)).argsort() + 1
    ).ravel().tolist() == grid


def test_a_drones_progress_runs_on_smoothly_through_gates_and_laps():
    env = sim.DroneEnv("drone-arena", 4, num_agents=2, race={"ends": "all", "bumping": True})
    pilot, seen = env.autopilot(), []
    for _ in range(900):
        env.step(pilot.act())
        seen.append(table(env)["progress"])
    assert env.result.laps.numpy().max() >= 1 and np.abs(np.diff(seen, axis=0)).max() < 1.0
    ahead = np.reshape(seen[-1], (4, 2)).argmax(1)
    assert np.array_equal(np.reshape(table(env)["position"], (4, 2)).argmin(1), ahead)


def test_types_are_drawn_for_each_agent_and_can_be_chosen():
    types = {"vehicle": None, "vehicle_types": [SMALL, "f1tenth", LONG]}
    env = cars(100, 3, observe="vehicle_type", randomize={"friction": (0.5, 0.6)}, **types)
    first, own = env.vehicle_types.present.numpy().copy(), env.vehicle.instance_parameters()
    assert np.bincount(first) == pytest.approx([100] * 3, abs=30)
    assert np.array_equal(env.observe().numpy(), np.eye(3)[first])
    assert own["length"] == pytest.approx(np.choose(first, [0.4, 0.58, 0.9]))
    assert own["action_delay"] == pytest.approx(0.05 * (first == 2))
    assert own["friction"].max() <= 0.6 and len(set(own["friction"])) > 290
    env.vehicle.parameters.mass = 2.5
    assert env.vehicle.instance_parameters()["mass"] == pytest.approx(np.where(first, 3.74, 2.5))
    env.vehicle_types.choose(2, agent=1), env.vehicle_types.choose(0, env=7, agent=1)
    env.reset()
    second = env.vehicle_types.present.numpy().reshape(100, 3)
    assert second[:, 1].tolist() == [2] * 7 + [0] + [2] * 92
    assert 0.2 < (second[:, 0] == first[::3]).mean() < 0.5


def car_race(**options):
    own = {"vehicle_types": [SMALL, LONG], "curriculum": True, "race": {"ends": "all"}}
    return sim.CarEnv("f1tenth-hall", 3, num_agents=3, max_steps=40, **SENSORS | own | options)


def drone_race(**options):
    own = {"gate_motion": {"twist": 0.2}, "race": {"bumping": True, "wrecks": True}}
    return sim.DroneEnv("drone-arena", 3, num_agents=3, max_steps=40, **SENSORS | own | options)


@pytest.mark.parametrize("build", [car_race, drone_race])
def test_a_race_goes_on_from_a_saved_state_with_the_same_bits(build, tmp_path):
    env, fresh = build(), build(seed=9)
    env.race.rules.overtake_reward = 2.0
    run(env, 55), run(fresh, 3)
    env.get_state().save(tmp_path / "race.tgstate")
    fresh.set_state(tmp_path / "race.tgstate")
    ours, theirs = (Memory(arrays_in(e, "env")).read() for e in (env, fresh))
    scratch = [*SCRATCH, r"\.vehicle\._(stages|travels|driven_by)\b", r"\.starting(_agents)?$"]
    scratch += [r"\._masks\.", r"\.race\._(order|judge)\b"]
    scratch += [r"\.camera\._show\._args\[[56]\]"]  # the bodies are posed anew for each frame
    paths = [path for path in ours if not re.search("|".join(scratch), path)]
    assert [path for path in paths if not np.array_equal(ours[path], theirs[path])] == []
    twin, expected = copy.deepcopy(env), run(env, 50)
    assert np.array_equal(run(fresh, 50), expected) and np.array_equal(run(twin, 50), expected)
    for name, image in env.images.items():
        assert np.array_equal(fresh.images[name].numpy(), image.numpy())
    assert fresh.race.rules == twin.race.rules == env.race.rules
    with pytest.raises(sim.StateError, match="its num_agents is 3, and here it is 1"):
        type(env)(env.settings, 3).set_state(env.get_state())


@pytest.mark.parametrize("build", [car_race, drone_race])
def test_a_race_can_be_recorded_in_a_graph(build, device):
    env, plain = build(device=device), build(device=device)
    pilot, other = env.autopilot(), plain.autopilot()
    with wp.ScopedCapture(device) as capture:
        env.reset(env.step(pilot.act()).done)
    env.race.rules.team_share = plain.race.rules.team_share = 1.0
    for _ in range(50):
        wp.capture_launch(capture.graph)
        plain.reset(plain.step(other.act()).done)
    assert np.array_equal(env.observe().numpy(), plain.observe().numpy())
    assert not np.ptp(env.rewards().numpy().reshape(3, 3), axis=1).any()


def test_the_curriculum_counts_one_episode_for_each_race():
    env = car_race()
    run(env, 81)
    assert sum(env.curriculum.report().ended.values()) in range(6, 9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_agents": 0}, "num_agents must be .*1.*32.*got 0"),
        ({"num_agents": 2.5}, "num_agents must be .*got 2.5"),
        ({"race": {"ends": "all"}}, "race needs num_agents of at least 2"),
        ({"nearest_rivals": 2}, "nearest_rivals needs num_agents of at least 2"),
        ({"observe": "rivals"}, "observe: 'rivals' needs num_agents of at least 2, or opponents"),
        ({"opponents": 0.8}, r"opponents must be .*write \[0.8\]"),
        ({"num_agents": 2, "race": {"ram_penalty": -1}}, "ram_penalty must be .*0.*got -1"),
        ({"num_agents": 2, "nearest_rivals": 0}, "nearest_rivals must be .*got 0"),
        ({"num_agents": 2, "race": {"end": "all"}}, "race: .*'end'.*'ends'"),
        ({"num_agents": 2, "race": {"teams": 3}}, "teams must be at most num_agents, 2; got 3"),
        ({"vehicle_types": []}, "vehicle_types must have 1 to 256 entries; got 0"),
        ({"vehicle_types": "f1tenth"}, "vehicle_types must be a list"),
        ({"vehicle_types": ["f1tenth", "x500"]}, r"vehicle_types\[1\]: .*'x500'"),
        ({"vehicle_types": ["f1tenth"], "vehicle": "f1tenth"}, "either vehicle or vehicle_types"),
        ({"vehicle_types": [{}, {"control": "speed"}]}, "must all have the same control"),
        ({"vehicle_types": [{}, {"width": 9.0}]}, "narrower than the road"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sim.CarEnv("f1tenth-hall", 1, **options)


def test_bad_calls_are_named():
    env = car_race()
    with pytest.raises(ValueError, match="3 values, one for each env, or 9, one for each agent"):
        env.reset([1, 0])
    with pytest.raises(ValueError, match=r"actions must be numbers of shape \[9, 2\]"):
        env.step(np.zeros((3, 2)))
    with pytest.raises(ValueError, match=r"index must be .*got 2"):
        env.vehicle_types.choose(2)
    with pytest.raises(ValueError, match="teams must be at most"):
        env.race.rules.teams = 4
    windy = {"wind_speed": 1.0}
    with pytest.raises(ValueError, match="drag must be above 0"):
        sim.DroneEnv(None, 1, vehicle_types=[windy | {"drag": 0.5}, windy | {"drag": 0}])
    with pytest.raises(ValueError, match="no room"):
        cars(1, 32, io.batch_of([roads3d.stage(length=10.0, climb=0.0)]))


@pytest.mark.parametrize("preset", ["oval", "figure-eight", "stage"])
def test_the_presets_in_3d_get_the_car_that_they_are_made_for(preset):
    assert sim.CarEnv(preset, 1).vehicle.parameters == sim.CAR_MODELS["f1tenth"]


def test_a_team_is_paid_what_its_learners_earn_whoever_is_out_first():
    options = {"opponents": [0.5], "task": {"progress_reward": 20.0, "crash_penalty": 4.0}}
    returns = []
    for share in (0.0, 1.0):
        env = cars(1, 2, race={"ends": "all", "team_share": share}, **options)
        set_off(env, [[200, 0], [0, 2], [0, 9]], [NORTH] * 3, [0, 3, 1])
        returns.append(coast(env, 5)["episode_return"])
        assert table(env)["racing"] == [0, 1, 1]
    (lost, going, opponent), shared = returns
    assert going > 10 and shared == pytest.approx([(lost + going) / 2] * 2 + [opponent], abs=1e-3)
