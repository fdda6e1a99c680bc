"""Cars on their racing lines."""

import numpy as np
import pytest
import shapely
import warp as wp

from tests.runtime.shapes import loop
from track_gen import scene, sim
from track_gen.raceline import RacingLineSolver

HALL = "f1tenth-hall"


@pytest.mark.parametrize(
    ("courses", "options"),
    [
        ("f1tenth", {}),
        ("formula-student", {"parts": [scene.Cones()]}),
        (HALL, {"randomize": {"friction": (0.5, 1.2)}, "vehicle": {"steering_input": "rate"}}),
        ("f1tenth", {"parts": [scene.Walls(), scene.Obstacles(12, gap=0.9)]}),
    ],
)
def test_the_autopilot_laps_in_the_time_of_the_line(courses, options):
    env = sim.CarEnv(courses, 6, task={"start": "line"}, max_steps=None, **options)
    pilot = env.autopilot(line=True)
    while env.result.laps.numpy().min() < 2:
        assert not env.step(pilot.act()).crashed.numpy().any()
    predicted = env.racing_line().lap_time.numpy()
    np.testing.assert_allclose(env.result.best_lap_time.numpy(), predicted, rtol=0.02)


def test_a_car_of_ones_own_follows_a_line_of_ones_own():
    env = sim.CarEnv(HALL, 3, task={"start": "line"}, max_steps=None)
    line = RacingLineSolver(env.course.result, sim.CarParams().limits()).result
    np.testing.assert_allclose(line.center.numpy(), env.racing_line().center.numpy(), atol=1e-3)
    pilot = sim.CarAutopilot(env.vehicle, pace=0.5, line=line)
    while env.result.laps.numpy().min() < 2:
        assert not env.step(pilot.act()).crashed.numpy().any()
    np.testing.assert_allclose(env.result.best_lap_time.numpy(), 2 * line.lap_time.numpy(), 0.02)
    with pytest.raises(ValueError, match="line must have 3 envs"):
        sim.CarAutopilot(env.vehicle, line=line.view(0, 2))


def test_a_reset_brings_the_line_up_to_date(device):
    env = sim.CarEnv(HALL, 4, observe=["raceline"], randomize={"friction": (0.5, 1)}, device=device)
    line, mask = env.racing_line(), wp.array([0, 1, 0, 1], dtype=int, device=device)
    before = line.lap_time.numpy().copy()
    env.step(np.zeros((4, 2)))
    with wp.ScopedCapture(device) as capture:
        env.reset(mask)
    wp.capture_launch(capture.graph)
    assert (line.lap_time.numpy() != before).tolist() == [False, True, False, True]
    friction = float(env.observe_privileged().numpy()[3, env.privileged_layout["friction"]][0])
    alone = RacingLineSolver(
        env.course.result.view(3, 4), sim.CarParams(friction=friction).limits()
    )
    assert line.lap_time.numpy()[3] == pytest.approx(alone.result.lap_time.numpy()[0], rel=1e-4)


def test_the_observation_agrees_with_shapely():
    env = sim.CarEnv(HALL, 8, observe=["raceline"])
    state, line = env.vehicle.host_state(), env.racing_line()
    for e, row in enumerate(env.observe().numpy()):
        points, here = loop(line, "center", e)[:, :2], state["position"][e, :2]
        ring, nose = shapely.LinearRing(points), np.exp(1j * state["yaw"][e])
        start = ring.project(shapely.Point(here))
        is_left = shapely.Polygon(ring).contains(shapely.Point(here)) == ring.is_ccw
        assert row[0] == pytest.approx(
            ring.distance(shapely.Point(here)) * (2 * is_left - 1), abs=0.01
        )
        distances = (start + 0.29 * np.cumsum(np.arange(9))) % ring.length
        ahead = (shapely.get_coordinates(ring.interpolate(distances)) - here) @ [1, 1j] / nose
        np.testing.assert_allclose(row[4::3] + 1j * row[5::3], ahead[1:], atol=0.08)
        speeds = np.interp(
            distances, loop(line, "arclen", e), loop(line, "speed", e), period=ring.length
        )
        np.testing.assert_allclose(row[3::3], speeds, atol=0.15)
        tangent = loop(line, "tangent", e)[np.linalg.norm(points - here, axis=1).argmin()] @ [
            1,
            1j,
            0,
        ]
        assert abs(row[1] + 1j * row[2] - nose / tangent) < 0.25
