"""Whole races in a recording, and their standings."""

from pathlib import Path

import numpy as np
import pytest

from track_gen import recording, sim
from track_gen.recording import Recorder, Recording, standings

HALL = "f1tenth-hall"
GRID = {"shuffle_grid": False, "reverse_grid": True, "bumping": True}


def raced(env, pace=1.0, **options):
    pilot, recorder = env.autopilot(pace), Recorder(env, **options)
    recorder.capture()
    while not env.step(pilot.act()).done.numpy().all():
        recorder.capture()
    recorder.capture()
    return recorder


def test_the_table_is_the_order_of_the_grid_and_then_of_the_finish(tmp_path):
    task, race = {"start": "line", "max_laps": 2}, GRID | {"ends": "field"}
    env = sim.CarEnv(HALL, 3, opponents=[0.45, 0.3], task=task, race=race, max_steps=None)
    raced(env, envs=[2, 0]).save(tmp_path / "race.tgrec")
    run = recording.load(tmp_path / "race.tgrec")
    group = run.groups["agents"]
    assert group["env"][0].tolist() == [0, 0, 0, 1, 1, 1]
    for course, own in enumerate([2, 0]):
        grid, result = standings(group, course, 0), standings(group, course)
        assert [line.agent for line in grid] == [2, 1, 0]
        apart = np.linalg.norm(
            np.diff(group["position"][0, [s.body for s in grid]], axis=0), axis=1
        )
        assert np.diff([line.behind for line in grid]) == pytest.approx(apart, rel=0.35)
        assert {(line.status, line.laps) for line in result} == {("finished", 2)}
        finishes = [e for e in run.events("finish") if e.env == course]
        assert [(e.body, e.value) for e in finishes] == [(s.body, s.position) for s in result]
        assert [e.time for e in finishes] == pytest.approx([s.time for s in result], abs=env.dt)
        for event in finishes[:-1]:  # it is seen as it crosses the line, and then no more
            there = np.isfinite(group["position"][:, event.body, 0])
            assert there[: event.step + 1].all() and not there[event.step + 1 :].any()
        passes = [e for e in run.events("overtake") if e.env == course]
        assert len(passes) == env.race.standings.overtakes.numpy().reshape(3, 3)[own].sum() > 0


def test_a_long_push_is_one_contact_for_both():
    task = {"start": "line", "start_noise": 0.0}
    env = sim.CarEnv("f1tenth", 1, num_agents=2, task=task, race=GRID)
    points = env.spawn_points()
    x, y, z, w = points["orientation"][1]
    ahead = np.array([1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 0])
    points["position"][0], points["orientation"][0] = points["position"][1] - ahead, (x, y, z, w)
    env.reset(spawn_points=points)
    recorder = Recorder(env)
    for _ in range(round(1.2 / env.dt)):
        env.step([[0, 0.3], [0, 0]])
        recorder.capture()
    assert (recorder.group["hit"][:, 0] == 1).sum() > 3
    assert [line.contacts for line in standings(recorder.group, 0)] == [1, 1]
    assert [(e.body, e.value) for e in recorder.recording.events("touch")] == [(0, 1), (1, 0)]
    env.reset()
    assert not env.race.standings.contacts.numpy().any()


def test_all_agents_move_to_a_new_course_with_their_new_sizes():
    types = ["f1tenth", {"model": "f1tenth", "length": 0.7}]
    env = sim.CarEnv(HALL, 2, num_agents=2, vehicle_types=types)
    recorder = Recorder(env)
    for kind in (0, 1):
        env.vehicle_types.choose(kind)
        env.step(None)
        env.reset([False, True])
        recorder.capture(own=np.arange(4))
    assert recorder.group["env"].tolist() == [[0, 0, 2, 2], [0, 0, 3, 3]]
    assert recorder.group["half_extents"][-1, 2:, 0] == pytest.approx(0.35)
    with pytest.raises(ValueError, match="own must have 4 rows"):
        recorder.capture(own=np.arange(2))
    with pytest.raises(ValueError, match="into must hold a course for each of 2 envs; got 1"):
        Recorder(env, into=Recording(env.course.result, envs=[0]))


def test_the_stored_race_opens_and_a_run_is_no_race():
    samples = Path(__file__).parents[1] / "samples"
    table = standings(recording.load(samples / "race-v2.tgrec").groups["agents"], 0)
    assert [(line.position, line.status) for line in table] == [(n, "finished") for n in (1, 2, 3)]
    assert table[0].agent == 0 and table[0].time < table[1].time < table[2].time
    assert [line.behind for line in table] == [0, 0, 0]
    race = recording.load(samples / "race-v2.tgrec").groups["agents"]
    with pytest.raises(ValueError, match=r"env must be a course in use at step -1, \[0.*got 5"):
        standings(race, 5)
    with pytest.raises(ValueError, match=r"step must be .*got 9999"):
        standings(race, 0, 9999)
    (group, *_) = recording.load(samples / "run-v1.tgrec").groups.values()
    with pytest.raises(ValueError, match="is no race"):
        standings(group, 0)
