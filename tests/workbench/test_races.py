"""Races in the Drive panel: against built-in opponents or a policy, and by hand."""

import os
import time
from pathlib import Path

import numpy as np
import pytest

from tests.policy.drivers import SOURCE
from tests.workbench.harness import PATIENCE
from track_gen import recording, sim
from workbench import opening, palette
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.model.arrays import rotations
from workbench.model.driving import standings
from workbench.model.driving.marshals import Marshals
from workbench.model.driving.vehicles import CarDriver, DroneDriver
from workbench.model.viewing.preferences import Preferences
from workbench.parts import make_parts
from workbench.project import state
from workbench.view.roads import Roads

HALL, ARENA = "f1tenth-hall", "drone-arena"


def entered(bench, **knobs):
    desk = Desk(bench, make_parts(), Preferences())
    driver = desk.the(DroneDriver if bench.batch.is_gates else CarDriver)
    for name, value in knobs.items():
        driver.options.set(name, value)
    assert not driver.options.refusals
    return desk, driver


def run_until(desk, seconds):
    desk.drive.wait()
    deadline = time.monotonic() + PATIENCE
    while desk.timeline.span[1] < seconds and desk.drive.step():
        assert time.monotonic() < deadline
    desk.timeline.seek(seconds)


@pytest.mark.parametrize("name", [HALL, ARENA])
def test_a_race_by_hand_waits_on_the_grid_and_then_obeys_the_keys(make_bench, name):
    desk, driver = entered(make_bench(name, num_envs=2), opponents=2)
    drive, env = desk.drive, int(desk.bench.batch.valid.argmax())
    desk.bench.select(env)
    drive.take_the_wheel(driver)
    drive.wait()
    for _ in range(5):
        drive.step()
    group = drive.run.recording.groups["agents"]
    assert drive.is_on_the_grid and len(group) == 1
    lines = standings.table(desk.timeline, env)
    lines.sort(key=lambda line: -line.standing.agent)
    assert [line.driver for line in lines] == ["Pace 0.90", "Pace 0.60", "You"]
    drive.hands.throttle = 1.0
    run_until(desk, 0.4)
    drive.hands.throttle = -1.0
    run_until(desk, 1.5)
    ways = np.diff(group["race_progress"][:, lines[-1].standing.body])
    assert not drive.is_on_the_grid and ways[: len(ways) // 4].sum() > 0 > ways[-1]
    assert np.ptp(group["race_progress"], axis=0)[group["agent"][0] > 0].mean() > 1


def test_a_race_runs_to_the_last_finisher_and_is_saved_with_its_table(make_bench, tmp_path):
    bench = make_bench("f1tenth", num_envs=4, lap_length_range=(50, 70))
    valid = np.flatnonzero(bench.batch.valid)
    assert 0 < len(valid) < 4
    desk, driver = entered(bench, opponents=1, opponent_pace=(0.5, 0.5), laps=1)
    desk.drive.start(driver)
    run_until(desk, 100)
    assert desk.drive.driver is None and "Every race is over" in bench.notice.text
    winner, last = standings.table(desk.timeline, int(valid[-1]))
    assert (winner.driver, winner.lap, last.lap) == ("Autopilot", "done", "done")
    assert last.gap == f"+{last.standing.time - winner.standing.time:.2f} s"
    assert desk.timeline.save(tmp_path / "race.tgrec") is None
    run = recording.load(tmp_path / "race.tgrec")
    assert run.courses.valid.numpy().tolist() == bench.batch.valid.tolist()
    assert run.groups["agents"]["env"][0].tolist() == valid.repeat(2).tolist()


def test_a_policy_drives_the_opponents_from_its_own_process_until_it_fails(make_bench):
    source = SOURCE.format(speed=1.5).replace("def drive(seen):", "def steer(seen):")
    Path("mine.py").write_text(
        f"{source}\nimport os\n"
        "def act(seen):\n"
        f"    assert os.getpid() != {os.getpid()} and not os.path.exists('fail')\n"
        "    return steer(seen)\n"
    )
    bench = make_bench(HALL, num_envs=2)
    desk, driver = entered(bench, opponents=2, driven_by="policy", pace=0.1)
    desk.drive.start(driver)
    desk.drive.wait()
    assert desk.drive.driver is None and "no policy is running" in bench.notice.text
    desk.policies.choose(0, "mine.py:act")
    desk.drive.start(driver)
    run_until(desk, 2)
    group = desk.timeline.groups[0]
    assert group["speed"][-1, group["agent"][-1] > 0] == pytest.approx(1.5, abs=0.15)
    assert standings.table(desk.timeline, 0)[0].driver == "mine.py:act"
    Path("fail").touch()
    run_until(desk, 3)
    assert desk.drive.driver is None and "raised AssertionError" in bench.notice.text
    assert desk.timeline.groups == [group]


def test_a_policy_that_sees_drives_the_opponents(make_bench):
    Path("mine.py").write_text(
        "import numpy as np\n"
        "def act(seen):\n"
        "    assert seen.shape[1:] == (2, 3, 4) and seen[:, :, -1].all()\n"
        "    return np.tile([0, 0.025], (len(seen), 1))\n"
        "act.env_kwargs = {'observe': 'depth', 'pixels': {'history': 2},\n"
        "    'camera': {'width': 4, 'height': 3, 'agents': [0]}, 'vehicle': {'control': 'speed'}}"
    )
    desk, driver = entered(make_bench(HALL, num_envs=2), opponents=2, driven_by="policy", pace=0.1)
    desk.policies.choose(0, "mine.py:act")
    desk.drive.start(driver)
    run_until(desk, 1)
    group = desk.timeline.groups[0]
    assert group["speed"][-1, group["agent"][-1] > 0] == pytest.approx(0.5, abs=0.15)


def test_the_panel_opens_for_a_race_and_a_click_follows_a_driver(make_app):
    app = make_app(HALL)
    assert not app.shows("standings/1")
    app.show("car.opponents=2,car.laps=4")
    app.desk.drive.start(app.desk.the(CarDriver))
    app.settle()
    app.frames(4)
    assert "standings/2" in widgets.places
    app.click("standings/2")
    assert app.timeline.body_on(app.bench.selected)["agent"] == 2
    saved = state.capture(app.desk).work.options["car"]
    assert (saved["opponents"], saved["laps"]) == (2, 4)


def test_marshals_take_out_a_car_that_stands_unless_it_is_spared():
    rules = {"num_agents": 3, "race": {"ends": "all"}, "max_steps": None}
    env = sim.CarEnv("f1tenth", 1, scenario=Marshals(), **rules)
    env.scenario.spared.numpy()[1] = 1
    pilot, racing = env.autopilot(0.2), []
    for _ in range(round(11 / env.dt)):
        env.step(pilot.act().numpy() * [[0], [0], [1]])
        racing.append(env.race.standings.racing.numpy().tolist())
    assert racing[round(9.5 / env.dt)] == [1, 1, 1] and racing[-1] == [0, 1, 1]


def test_marshals_take_out_the_head_of_a_queue_and_not_those_who_wait():
    race = {"ends": "all", "shuffle_grid": False}
    env = sim.CarEnv("f1tenth", 1, scenario=Marshals(), num_agents=3, race=race, max_steps=None)
    for _ in range(round(11 / env.dt)):
        env.step([[0, 0]] * 3)
    assert env.race.standings.racing.numpy().tolist() == [0, 1, 1]


def test_every_car_of_a_race_starts_in_a_painted_box(make_app):
    app = make_app(HALL, num_envs=1)
    app.show("car.opponents=2")
    opening.cue(app.desk, None, "car", 0.0, chase=True)
    app.settle()
    cars, paint = app.timeline.recording.groups["agents"], app.desk.the(Roads).marks.shape
    is_box = np.isclose(paint.colours, 0.8 * np.array(palette.EDGE_LINE)).all(1)
    corners = paint.vertices[is_box].reshape(3, 12, 3) - app.bench.grid.offsets[0]
    for box, place, turn, half in zip(
        corners, cars["position"][0], cars["orientation"][0], cars.half_extents, strict=True
    ):
        ahead, left, _ = ((box - place) @ rotations(turn).T / half).T
        assert 1 < ahead.max() < 1.6 and 1 < left.max() < 1.8 and -1.8 < left.min() < -1
