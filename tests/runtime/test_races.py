"""Flags, dive gates and frames that are flown twice, in everything that runs on a course."""

import dataclasses

import numpy as np
import pytest
import warp as wp

from tests.generation import races as oracle
from tests.generation.races import EVERYTHING, races
from track_gen import io, metrics, recording, scene, sim
from track_gen.checkpoints import CheckpointSet
from track_gen.collision import FrameChecker
from track_gen.localize import CourseLine
from track_gen.progress import ProgressTracker
from track_gen.spawn import Spawner

ENVS, BAR, RADIUS = 16, 0.15, 0.38


@pytest.fixture(scope="module")
def race():
    return races(ENVS, "drone-race", **EVERYTHING)[1:]


def points(values):
    return wp.array(np.array(values), dtype=wp.vec3f, device="cpu")


@pytest.mark.parametrize("first_target", ["start", "ahead"])
def test_a_flight_along_the_guide_passes_each_gate_in_turn_and_touches_nothing(race, first_target):
    batch, courses = race
    lines = [oracle.guide(course, 12).reshape(-1, 3) for course in courses]
    tracker = ProgressTracker(CheckpointSet.from_gates(batch), first_target=first_target)
    frames = FrameChecker(batch, 0.9 * RADIUS, BAR, BAR, swept=True)
    start, count = -7 if first_target == "start" else 5 * 24 + 7, batch.count.numpy()
    for step in range(start, start + 2 * max(map(len, lines))):
        at = points([(line[step % len(line)] + line[(step + 1) % len(line)]) / 2 for line in lines])
        events = tracker.update(at)
        assert events.next_checkpoint.numpy().tolist() == ((step // 24 + 1) % count).tolist()
        assert (events.wrong_checkpoint.numpy() < 0).all() and not events.wrong_way.numpy().any()
        assert not frames.query(at).hit.numpy().any()
    assert (events.laps.numpy() >= 1).all()


def test_collision_and_scenes_have_one_frame_for_two_passes_and_a_pole_for_a_flag(race):
    batch, courses = race
    checker, world = (
        FrameChecker(batch, 2.0, BAR, BAR),
        scene.build_scene(batch, [scene.Frames(BAR)]),
    )
    bars = [
        4 * len(np.unique(c.position[c.flag == 0], axis=0)) + (c.flag != 0).sum() for c in courses
    ]
    assert world["frames"].counts.numpy().tolist() == bars
    rng = np.random.default_rng(0)
    for _ in range(60):
        at = np.array([rng.choice(c.position) + rng.uniform(-1.2, 1.2, 3) for c in courses])
        at[:, 2] = np.abs(at[:, 2])
        true = [oracle.gaps(course, BAR, point) for course, point in zip(courses, at, strict=True)]
        np.testing.assert_allclose(
            2 - checker.query(points(at)).depth.numpy(), np.minimum(true, 2), 0, 1e-4
        )
        ours = [course.frame_gaps(point, BAR) for course, point in zip(courses, at, strict=True)]
        np.testing.assert_allclose(ours, true, 0, 1e-6)


def test_the_course_line_and_spawned_poses_lie_on_the_guide(race):
    batch, courses = race
    line = CourseLine(batch, 12).result.center.numpy().reshape(ENVS, -1, 3)
    for found, course in zip(line, courses, strict=True):
        true = oracle.guide(course, 6).reshape(-1, 3)
        np.testing.assert_allclose(found[: len(true)], true, atol=1e-4)
        np.testing.assert_allclose(course.guide(12).reshape(-1, 3), true, atol=1e-9)
    spawner = Spawner(batch)
    for distance in np.arange(0.0, 90.0, 3.7):
        places = spawner.place(float(distance)).position.numpy()
        assert all(oracle.gaps(c, BAR, at) >= RADIUS for c, at in zip(courses, places, strict=True))


def test_both_passes_of_a_frame_move_as_one(race):
    batch, courses = race
    moving = sim.MovingGates(batch, {"sway": 0.5, "surge": 0.3, "twist": 0.4})
    now = moving.step(1.0)
    position, forward = (a.numpy().reshape(ENVS, -1, 3) for a in (now.position, now.forward))
    for e, course in enumerate(courses):
        ((first, second),) = (passes for passes in course.passes.values() if len(passes) > 1)
        np.testing.assert_array_equal(position[e, first], position[e, second])
        assert abs(forward[e, first] @ forward[e, second]) == pytest.approx(1)
        assert np.linalg.norm(position[e, first] - course.position[first]) > 1e-4
    np.testing.assert_array_equal(now.flag.numpy(), batch.flag.numpy())


def test_stacks_and_second_passes_leave_the_metrics_sound(race):
    measured = metrics.measure(race[0])
    for found, course in zip(measured["clearance"], race[1], strict=True):
        apart = np.linalg.norm(course.position[:, None] - course.position, axis=2)
        gaps = apart - course.half_size[:, None] - course.half_size
        assert found == pytest.approx(gaps[apart > 0].min(), abs=1e-5)
    assert (measured["max_grade"] < 10).all() and (measured["turning"] > 2).all()


def test_a_stack_without_a_guide_has_the_slope_of_a_split_s():
    position = np.array([[0, 0, 3], [0, 0, 1], [-8, 3, 1], [-8, -3, 2.0]])
    forward = np.array([[1, 0, 0], [-1, 0, 0], [0, -1, 0], [1, 0, 0.0]])
    course = io.GateCourse(position=position, forward=forward, half_size=np.full(4, 0.75))
    assert metrics.measure(io.batch_of([course]))["max_grade"] == pytest.approx([1.0])


def test_an_allocated_batch_that_is_given_no_flags_has_frames(race, tmp_path):
    batch = type(race[0]).alloc(race[0].layout)
    for field in dataclasses.fields(batch):
        if field.name not in ("flag", "via", "via_forward"):
            wp.copy(getattr(batch, field.name), getattr(race[0], field.name))
    bars = scene.build_scene(batch, [scene.Frames(BAR)])["frames"].counts.numpy()
    assert bars.tolist() == [4 * len(course.passes) for course in race[1]]
    again = io.read(io.save(batch, tmp_path / "a.npz", "npz")[0])[0]
    assert again.valid and not again.flag.any() and not again.guided.any()


def test_a_race_tests_frames_outside_the_window(race):
    batch, courses = race
    checker = FrameChecker(batch, 0.1, BAR, BAR)
    checker.bind_window(wp.zeros(ENVS, int, "cpu"))
    posts = [c.position[8] + c.axes[8, 1] * c.half_size[8] * (c.flag[8] or 1) for c in courses]
    assert checker.query(points(posts)).hit.numpy().all()


def test_a_recording_keeps_flags_and_guide_and_an_older_one_has_none(race, tmp_path):
    batch, courses = race
    plain = dataclasses.replace(batch, flag=None, via=None, via_forward=None)
    for source, kept in (batch, 1), (plain, 0):
        recording.save(recording.Recording(source), tmp_path / "run.tgrec")
        again = io.courses_of(recording.load(tmp_path / "run.tgrec").courses)[3]
        for name in "flag", "via", "via_forward":
            np.testing.assert_array_equal(getattr(again, name), kept * getattr(courses[3], name))
