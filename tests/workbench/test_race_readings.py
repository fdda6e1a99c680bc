"""What the Timeline, the standings and the chase camera say of a drive."""

import numpy as np
import pytest

from tests import roads3d
from tests.workbench.test_races import entered, run_until
from track_gen import io, recording
from workbench import palette
from workbench.model.driving import standings
from workbench.model.driving.replay import GivenBatch
from workbench.model.driving.telemetry import Telemetry
from workbench.tools.playback import Playback


@pytest.mark.parametrize("road", [roads3d.figure_eight, roads3d.stage])
@pytest.mark.parametrize(("shape", "half"), [("box", (0.02, 0.2, 0.1)), ("sphere", (0.2,) * 3)])
@pytest.mark.parametrize(("aside", "expected"), [(0.0, 0.9), (0.5, 0.4), (1.0, -0.1)])
def test_the_wall_is_that_of_its_own_level_and_side(road, shape, half, aside, expected):
    batch = GivenBatch(io.batch_of([road(half_width=1.1)], "cpu"), "road")
    center, inner = (batch[name][0, : batch.count[0]][5:-5] for name in ("center", "inner"))
    left = (inner - center) / 1.1
    group = recording.Recording(batch.part()).add_group("a", [0], half, shape)
    live = Telemetry(batch, group, 0)
    for step, (point, (x, y, _)) in enumerate(zip(center + aside * left, left, strict=True)):
        yaw = np.arctan2(-x, y)
        group.append(step, [point], [[0, 0, np.sin(yaw / 2), np.cos(yaw / 2)]])
        if step % 40 == 0:
            live.catch_up()
    for telemetry in (live, Telemetry(batch, group, 0)):
        telemetry.catch_up()
        np.testing.assert_allclose(telemetry.traces[2].values, [expected] * len(left), atol=0.01)


def test_a_finisher_keeps_its_own_figures_and_is_logged_once(make_bench):
    bench = make_bench("stage", num_envs=1)
    desk, driver = entered(bench, opponents=1, opponent_pace=(0.8, 0.8))
    assert list(driver.idle_knobs(bench.batch)) == ["laps"]
    desk.drive.start(driver)
    run_until(desk, 100)
    timeline, chase = desk.timeline, desk.the(Playback)
    bench.select(0)
    timeline.chasing = True
    winner, last = standings.table(timeline, 0)
    for line in (winner, last):
        timeline.agent = line.standing.agent
        body = timeline.followed(0)
        assert (body["agent"], body["race_position"]) == (timeline.agent, line.standing.position)
        assert standings.followed(timeline, 0).title == f"#{timeline.agent} {line.driver}, finished"
        assert (timeline.body_on(0) is None) == (line is winner)
        assert (body["speed"] == 0) == (line is winner), "the last has only just crossed the line"
        (finish,) = (e for e in timeline.recording.events("finish") if e.body == body.index)
        chase.advance(desk, 0.02)
        place = body.group["position"][finish.step, body.index] + bench.grid.offsets[0]
        np.testing.assert_allclose(desk.viewpoint.camera.pose.target, place, atol=1e-4)
    log = timeline.log(0)
    assert [log[i].kind for i in range(len(log)) if "finished" in log.in_words(i)] == ["finish"] * 2


def test_the_chase_camera_suits_a_vehicle_of_another_size(bench):
    desk, driver = entered(bench, opponents=1)
    assert not driver.idle_knobs(bench.batch)
    desk.timeline.chasing, distances = True, []
    for size in (2.0, 0.2):
        run = recording.Recording(bench.batch.part())
        run.add_group("a", [0], (size, size / 2, size / 4)).append(0, [[0, 0, 0]])
        desk.timeline.show(run, bench.batch, "a")
        desk.the(Playback).advance(desk, 0.02)
        distances.append(desk.viewpoint.camera.pose.distance)
    assert distances[0] / distances[1] == pytest.approx(10)


def test_a_full_grid_has_no_colour_twice_and_nobody_has_the_users():
    assert len({palette.livery(agent) for agent in range(16)}) == 16
    assert palette.livery(0) not in map(palette.livery, range(1, 64))
