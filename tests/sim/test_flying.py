"""Drones that fly their racing lines."""

from dataclasses import replace

import numpy as np
import pytest

from tests.runtime.test_flight_lines import ring, there_and_back
from track_gen import io, sim
from track_gen.raceline import FlightLineSolver


def lap_times(env, pilot):
    """Of the second timed lap; NaN where it touched something, or ran out of time."""
    env.task.max_laps = 2
    times, going = np.full(env.num_envs, np.nan), np.ones(env.num_envs, bool)
    while going.any():
        result = env.step(pilot.act())
        lapped = going & (result.terminated.numpy() > 0) & (result.crashed.numpy() == 0)
        times[lapped] = result.lap_time.numpy()[lapped]
        going &= result.done.numpy() == 0
    return times


def among_poles():
    (course,) = io.courses_of(ring(1.3, half=0.2, n=4, z=1.0))
    poles = [[x, y, 0.775, 0.015, 0.015, 0.775, 0] for x in (-0.85, 0.85) for y in (-0.85, 0.85)]
    return io.batch_of([replace(course, obstacles=np.array(poles))])


@pytest.mark.parametrize(
    ("courses", "options"),
    [
        (lambda: "drone-race", {}),
        (lambda: "drone-race", {"randomize": {"mass": (1.5, 2.8), "drag": (0.0, 0.3)}}),
        (lambda: "drone-arena", {"dt": 0.005, "max_steps": 9000}),
        (lambda: "drone-race", {"vehicle": {"max_thrust": 5.8}}),
        (lambda: "gates", {}),
        (lambda: there_and_back([0, 6, 12]), {}),
        (among_poles, {}),
    ],
)
def test_the_autopilot_laps_in_the_predicted_time(courses, options):
    env = sim.DroneEnv(courses(), 12, **options)
    times = lap_times(env, env.autopilot())
    np.testing.assert_allclose(times, env.racing_line().lap_time.numpy(), rtol=0.02)


def test_pace_slows_the_lap_in_proportion():
    env = sim.DroneEnv("drone-arena", 2, task={"start": "line"})
    times = lap_times(env, env.autopilot(0.5))
    np.testing.assert_allclose(times, 2 * env.racing_line().lap_time.numpy(), rtol=0.02)


def test_without_a_line_it_follows_the_guide_more_slowly():
    env = sim.DroneEnv("drone-race", 8, task={"start": "line"})
    times = lap_times(env, env.autopilot(line=False))
    assert (times > 1.3 * env.racing_line().lap_time.numpy()).all()


def test_it_goes_back_for_a_gate_that_it_has_missed():
    env = sim.DroneEnv(ring(8, half=0.75, n=4), 1)
    pilot = env.autopilot()
    env.reset(spawn_points={"position": [[8, 1.5, 2]], "orientation": [[0, 0, 0, 1]]})
    env.gates.events.target.zero_()
    assert np.isfinite(lap_times(env, pilot)).all()


def test_the_line_is_that_of_the_drones_limits_and_follows_resets_and_parameters():
    env = sim.DroneEnv("lsy", 3)
    pilot, line = env.autopilot(), env.racing_line()

    def afresh():
        limits = env.vehicle.parameters.limits(0.4, env.dt)
        return FlightLineSolver(env.course.result, limits, hall=env.settings.config).result

    first = line.lap_time.numpy().copy()
    np.testing.assert_allclose(first, afresh().lap_time.numpy(), rtol=2e-3)
    env.step(pilot.act())
    env.reset([True, False, True])
    assert (line.lap_time.numpy() != first).tolist() == [True, False, True]
    env.vehicle.parameters.max_thrust *= 0.7
    pilot.act()
    np.testing.assert_allclose(line.lap_time.numpy(), afresh().lap_time.numpy(), rtol=2e-3)
    assert line.lap_time.numpy()[1] > 1.05 * first[1]


def test_the_raceline_block_foretells_the_flight():
    from scipy.spatial.transform import Rotation

    env = sim.DroneEnv("drone-race", 2, observe=["state", "raceline"])
    pilot, state = env.autopilot(), env.vehicle.state
    for _ in range(300):
        env.step(pilot.act())
    block = env.observe().numpy()[:, env.observation_layout["raceline"]].reshape(2, 4, 2, 3).copy()
    body, start = Rotation.from_quat(state.orientation.numpy()), state.position.numpy().copy()
    for look in range(4):
        np.testing.assert_allclose(
            start + body.apply(block[:, look, 0]), state.position.numpy(), atol=0.15
        )
        np.testing.assert_allclose(body.apply(block[:, look, 1]), state.velocity.numpy(), atol=0.4)
        for _ in range(15):
            env.step(pilot.act())
    assert "raceline" not in sim.DroneEnv("lsy", 1).privileged_layout


def test_a_line_is_refused_where_the_gates_move():
    env = sim.DroneEnv("drone-arena", 1, gate_motion={"sway": 0.2})
    with pytest.raises(ValueError, match="gates that move"):
        env.autopilot(line=True)
