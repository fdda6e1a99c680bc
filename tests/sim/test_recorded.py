import numpy as np
import pytest

from track_gen import recording, sim
from track_gen.recording import Recorder


def test_a_recorder_follows_cars_through_crashes_and_new_courses(tmp_path):
    env = sim.CarEnv("f1tenth-hall", 3)
    recorder, places, crashes, lengths = Recorder(env, envs=[2, 0]), [], [], []
    for step in range(80):
        result = env.step([[1.0, 1.0]] * 3)
        recorder.capture()
        places.append(env.vehicle.state.position.numpy()[[2, 0]])
        lengths.append(env.course.result.length.numpy()[[2, 0]])
        crashes += [(step, body) for body in np.flatnonzero(result.crashed.numpy()[[2, 0]])]
        env.reset(result.done)
    recorder.save(tmp_path / "run.tgrec")
    run = recording.load(tmp_path / "run.tgrec")
    agents = run.groups["agents"]
    assert np.array_equal(agents["position"], places)
    assert np.array_equal(run.courses.length.numpy()[agents["env"]], lengths)
    assert agents.time[-1] == pytest.approx(79 * env.dt)
    assert len(crashes) > 2 and [(e.step, e.body) for e in run.events("collision")] == crashes


def test_a_drones_gates_and_laps_are_marked_through_gymnasium():
    gymnasium = pytest.importorskip("gymnasium")
    env = gymnasium.make("track_gen.gym:TrackGen/Drone-v0", task={"start": "line"})
    env.reset(seed=0)
    recorder, native = Recorder(env), env.unwrapped.native
    pilot = native.autopilot()
    while not native.result.laps.numpy()[0]:
        assert not env.step(pilot.act().numpy()[0])[2]
        recorder.capture()
    gates = [event.value for event in recorder.recording.events("checkpoint")]
    assert gates == [*range(native.course.result.count.numpy()[0])]
    assert [event.value for event in recorder.recording.events("lap")] == [1]


def test_a_restored_course_joins_the_recording():
    env = sim.CarEnv("f1tenth-hall", 1)
    recorder = Recorder(env)
    env.set_state(sim.CarEnv("f1tenth-hall", 1, seed=8).get_state())
    recorder.capture()
    assert len(recorder.recording.events("new course")) == 1
