"""A policy against opponents, on round tracks where the speeds say who must win."""

import json

import numpy as np
import pytest

from tests.policy.drivers import constant, cruiser, ring
from track_gen import sim
from track_gen.cli import main
from track_gen.policy import PolicyError, describe_policy, evaluate, load_policy


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_faster_wins_from_the_back_and_the_slower_comes_last():
    road = ring(8)
    (fast,) = evaluate("autopilot", "f1tenth", count=1, opponents=[0.3, 0.4], trace=True).courses
    assert (fast.race.position, fast.race.overtakes, fast.race.contacts) == (1, 2, 0)
    assert fast.trace.rivals.shape == (len(fast.trace.time), 2, 7)
    assert fast.trace.rivals[0, -1, :3] == pytest.approx(fast.course.center[0], abs=0.5)  # on pole
    found = evaluate(cruiser(2.5), [road, ring(6, name="small")], opponents=2)
    assert [(run.race.position, run.race.agents) for run in found.courses] == [(3, 3)] * 2
    assert (found.races.wins, found.races.mean_position, found.races.overtakes) == (0, 3, 0)
    (alone,) = evaluate(cruiser(2.5), "small.csv", opponents=2).courses
    assert alone.as_record() == found.courses[1].as_record()
    assert evaluate(cruiser(2.5), road).races is None


def test_a_blind_driver_runs_into_a_slow_car_on_a_narrow_road():
    policy = load_policy(cruiser(4), env={"vehicle": "f1tenth"})
    (run,) = evaluate(policy, ring(8, width=0.75), opponents=[0.1]).courses
    assert (run.ending, run.race.position, run.race.contacts) == ("rival", None, 1)


def test_a_policy_observes_what_it_was_trained_on_in_any_field():
    road, alone, racer = ring(8), constant(0, 0), constant(0, 0)
    env = sim.CarEnv(road, num_agents=3, race={"bumping": True})
    describe_policy(racer, env)
    for opponents, agents in ((None, 3), (1, 2), (5, 6)):
        found = evaluate(racer, road, opponents=opponents, time_limit=0.1, line=False)
        assert found.observation_layout == env.observation_layout
        assert found.courses[0].race.agents == agents
    with pytest.raises(PolicyError, match="it observes rivals and position, so it needs opponents"):
        evaluate(racer, road, opponents=0)
    found = evaluate(alone, road, opponents=2, time_limit=0.1, line=False)
    assert found.observation_layout == sim.CarEnv(road).observation_layout


def test_the_rules_of_a_race_travel_in_a_file(tmp_path):
    (tmp_path / "racer.py").write_text("def act(seen): return 0 * seen[:, :2]")
    env = sim.CarEnv(ring(8), opponents=[0.5, (0.6, 0.7)], race={"wrecks": True})
    describe_policy("racer.py", env)
    again = load_policy("racer.py:act").make_env("ring.csv")
    assert (again.num_agents, again.race.rules) == (3, env.race.rules)
    assert np.array_equal(again.observe().numpy(), env.observe().numpy())


def test_a_drone_races():
    found = evaluate("autopilot", "drone-arena", count=2, opponents=[0.4])
    assert found.races.wins == 2 and (found.pace > 0.6).all()


def test_the_command_reports_the_races(capsys):
    command = ["evaluate", "--preset", "f1tenth", "-n", "1", "--policy", "autopilot", "--opponents"]
    assert main([*command, "0.3,0.4"]) == 0
    said = capsys.readouterr().out
    assert "Against 2 opponents it won 1 of 1 races" in said and "position  overtakes" in said
    assert main([*command, "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["races"]["opponents"] == 1
    assert main([*command, "0.5,7"]) == 2
    assert "opponents[1]" in capsys.readouterr().err


def test_waiting_in_the_starting_queue_is_no_stall_but_standing_on_a_free_road_is():
    policy = load_policy("autopilot", env={"vehicle": "formula-student"})
    with pytest.warns(UserWarning, match="3 m wide, and two cars of 1.4 m need 3.15 m"):
        (run,) = evaluate(policy, ring(20, width=3), opponents=15, line=False).courses
    assert run.finished and run.short_of_start == 0
    (run,) = evaluate(constant(0, 0), ring(8), opponents=3, line=False).courses
    assert run.ending == "stalled" and 5 < run.time < 9
    assert run.short_of_start == pytest.approx(3 * 1.5 * np.hypot(0.58, 0.31), rel=0.1)


def test_a_grid_that_is_longer_than_the_lap_has_no_room():
    short, long = ring(3, name="short"), ring(3.8, name="long")
    found = evaluate("autopilot", [short, long], opponents=19, time_limit=0.1, line=False)
    assert [run.ending for run in found.courses] == ["no_room", "timeout"]
    assert (found.races.races, found.races.contacts) == (1, 0)
    env = sim.CarEnv(["short.csv", "long.csv"], 2, num_agents=20, new_courses=False)
    assert env.step(None).truncated.numpy().tolist() == [1] * 20 + [0] * 20
    assert not env.race.standings.contacts.numpy().any()
    with pytest.raises(ValueError, match="num_agents and opponents make a grid of 20"):
        sim.CarEnv("short.csv", 1, num_agents=20)


@pytest.mark.parametrize("rule", ["reverse_grid=false", "shuffle_grid=true", "ends=field"])
def test_rules_that_an_evaluation_sets_itself_are_refused(rule, capsys):
    command = ["evaluate", "--preset", "f1tenth", "--policy", "autopilot", "--opponents", "1"]
    assert main([*command, "--env", f"race.{rule}"]) == 2
    assert f"race.{rule.split('=')[0]} must be" in capsys.readouterr().err
