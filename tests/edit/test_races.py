"""Edits of a race act on whole frames, and keep its guide clear."""

import numpy as np
import pytest

from tests.generation import races as oracle
from tests.generation.races import EVERYTHING, races
from track_gen import edit


@pytest.fixture(params=range(3))
def race(request):
    settings, _, courses = races(16, "drone-race", **EVERYTHING)
    return courses[request.param], edit.Limits.of(courses[request.param], settings)


def clearance(course):
    line = oracle.guide(course).reshape(-1, 3)
    return min(oracle.gaps(course, 0.15, line).min(), line[:, 2].min())


def test_both_passes_of_a_frame_are_edited_together(race):
    course, limits = race
    ((first, second),) = (passes for passes in course.passes.values() if len(passes) > 1)
    sense = course.forward[first] @ course.forward[second]
    after = edit.move_gate(course, second, course.position[first] + [0.2, 0, 0.4], limits=limits)
    after = edit.turn_gate(after, first, course.yaw[first] + 0.2, 0.1, limits=limits)
    after = edit.resize_gate(after, second, 1.8, limits=limits)
    np.testing.assert_allclose(after.position[first] - course.position[first], [0.2, 0, 0.4])
    np.testing.assert_allclose(after.forward[second], sense * after.forward[first], atol=1e-6)
    assert after.passes == course.passes and after.half_size[first] == 0.9
    assert after.valid and clearance(after) >= 0.375


def test_edits_of_the_whole_keep_the_guide_and_the_poles(race):
    course, limits = race
    line, poles = oracle.guide(course).reshape(-1, 3), course.poles[course.flag != 0]
    back = edit.reverse(course, limits=limits)
    np.testing.assert_allclose(oracle.guide(back).reshape(-1, 3)[:0:-1], line[1:], atol=1e-9)
    np.testing.assert_allclose(back.poles[back.flag != 0][::-1], poles, atol=1e-9)
    mirrored = edit.mirror(course, about=(0, 0), limits=limits)
    np.testing.assert_allclose(oracle.guide(mirrored).reshape(-1, 3), line * [-1, 1, 1], atol=1e-9)
    np.testing.assert_allclose(mirrored.poles[course.flag != 0], poles * [-1, 1, 1], atol=1e-9)
    later = edit.move_start(course, course.arclen[3], limits=limits)
    np.testing.assert_array_equal(later.via, np.roll(course.via, -3, 0))
    assert back.valid and mirrored.valid and later.valid


def test_a_valid_race_stays_flyable_through_random_edits(race):
    (course, limits), rng, kept = race, np.random.default_rng(1), 0
    for step in range(12):
        gate, to = (int(k) for k in rng.integers(len(course.position), size=2))
        near = course.position[gate, :2] + rng.uniform(-1.5, 1.5, 2)
        name, *arguments = [
            ("move_gate", gate, near),
            ("remove_gate", gate),
            ("add_gate", gate),
            ("reorder_gate", gate, to),
        ][step % 4]
        if (after := getattr(edit, name)(course, *arguments, limits=limits)).valid:
            course, kept = after, kept + 1
            assert course.guided.all() and clearance(course) >= 0.37
    assert kept >= 5


def test_the_guide_goes_round_an_obstacle_or_says_that_it_cannot():
    settings, _, (course,) = races(1, race_gates=4, **dict.fromkeys(EVERYTHING, 0.0))
    limits, spot = edit.Limits.of(course, settings), course.via[0, :2]
    after = edit.add_obstacle(course, spot, (0.4, 0.4, 7), limits=limits)
    assert after.valid and np.hypot(*(oracle.guide(after)[..., :2] - spot).T).min() > 0.2 + 0.37
    np.testing.assert_array_equal(after.via[1:], course.via[1:])
    ahead = (course.position[0] + 0.8 * course.forward[0])[:2]
    walled = edit.add_obstacle(course, ahead, (0.2, 60, 7), course.yaw[0], limits=limits)
    assert "gate 0 has no clear way to the next" in [p.message for p in walled.problems]


def test_a_flag_stays_upright(race):
    with pytest.raises(edit.EditError, match="is a flag"):
        edit.turn_gate(race[0], int(np.flatnonzero(race[0].flag)[0]), 0.0, 0.3)
