"""Edits of banked, open and crossing roads."""

import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
from scipy.spatial import cKDTree

from tests import roads3d
from tests.edit import oracle
from tests.edit.courses import figure_of_eight, rectangle, suiting
from track_gen import edit, io
from track_gen.edit import Edit


def banks(road):
    across = road.left - road.right
    return np.arctan2(across[:, 2], np.hypot(*across.T[:2]))


def kinds(road):
    return {problem.kind for problem in road.problems}


def surface(road, per_edge=4, across=9):
    """Points all over it, and how far along each is."""
    n = len(road.center)
    index = np.arange(0, n - (not road.closed), 1 / per_edge)
    left, right = (
        np.column_stack([np.interp(index, np.arange(n), axis, period=n) for axis in side.T])
        for side in (road.left, road.right)
    )
    points = left[:, None] + np.linspace(0, 1, across)[:, None] * (right - left)[:, None]
    return points.reshape(-1, 3), np.interp(index, np.arange(n + 1), road.arclen).repeat(across)


def least_headroom(road):
    """Between points of its surface that share their place in plan; infinite if none do."""
    points, along = surface(road)
    i, j = cKDTree(points[:, :2]).query_pairs(road.width / 14, output_type="ndarray").T
    apart = abs(along[i] - along[j])
    apart = np.minimum(apart, road.length - apart) if road.closed else apart
    return abs(points[i, 2] - points[j, 2])[apart > 2 * road.width].min(initial=np.inf)


def test_a_bank_is_held_over_its_stretch_and_moves_nothing_else():
    road = edit.move_start(rectangle(), 0.0)
    start, end = road.length - 10, 15.0  # across the start line
    banked = edit.set_bank(road, start, -0.2, 20.0, end)
    at = road.arclen[:-1]
    assert banks(banked)[(at >= start) | (at <= end)] == pytest.approx(-0.2)
    outside = (at > end + 20.6) & (at < start - 20.6)
    assert np.array_equal(banked.left[outside], road.left[outside])
    assert np.array_equal(banked.center, road.center) and banked.valid
    assert np.array_equal(banked.left[:, :2], road.left[:, :2])
    assert edit.measure(banked, 5.0).bank == pytest.approx(-0.2)

    raised = edit.set_height(banked, 5.0, 2.0, 30.0, 25.0)
    assert raised.center[(at >= 5) & (at <= 25), 2] == pytest.approx(2.0)
    assert banks(raised) == pytest.approx(banks(banked))


def test_a_sudden_bank_and_a_steep_ramp_are_problems():
    limits = edit.Limits(max_twist=0.03, max_grade=0.1)
    for reach in 5.0, 10.0, 15.0, 30.0:
        road = edit.set_bank(rectangle(), 50.0, 0.2, reach, limits=limits)
        road = edit.set_height(road, 150.0, 1.0, reach, limits=limits)
        run = np.hypot(*np.diff(road.center, axis=0).T[:2])
        assert ("twist" in kinds(road)) == ((abs(np.diff(banks(road))) / run).max() > 0.03)
        assert ("grade" in kinds(road)) == ((abs(np.diff(road.center[:, 2])) / run).max() > 0.1)
        assert road.valid == (reach == 30)


@pytest.mark.parametrize(
    "step",
    [
        Edit("drag", at=30.0, to=(2.0, 23.0), reach=20.0),
        Edit("set_width", at=30.0, width=6.0, reach=20.0),
        Edit("scale", factor=1.5, widths=False),
        Edit("scale", factor=0.5),
        Edit("reroll", seed=1),
        Edit("reverse"),
        Edit("mirror"),
    ],
    ids=repr,
)
def test_edits_keep_the_bank(step):
    road = suiting(roads3d.banked_circle()).then(step).course
    sign = 1 if step.name in ("reverse", "mirror") else -1  # the outside stays high
    assert banks(road) == pytest.approx(sign * 0.3, abs=2e-3)


def test_a_drag_that_shortens_a_change_of_bank_spreads_it_out():
    road = edit.set_bank(roads3d.stage(climb=0.0), 30.0, 0.3, 12.0)
    limits = edit.Limits(max_twist=1.01 * abs(road.twist).max())
    to = edit.measure(road, 27.0).position[:2]
    loose, kept = (edit.drag(road, 30.0, to, 20.0, limits=each) for each in (edit.Limits(), limits))
    assert abs(loose.twist).max() > 1.05 * limits.max_twist and kept.valid
    assert banks(kept) == pytest.approx(banks(loose), abs=0.03)


def test_obstacles_stand_on_the_bank_and_on_their_own_level():
    road = edit.add_obstacle(roads3d.banked_circle(), (21.0, 0.0), (0.4, 0.4, 0.5))
    assert road.obstacles[0, 2] - 0.25 == pytest.approx(np.tan(0.3), abs=1e-3)
    assert edit.set_bank(road, 0.0, 0.0, 30.0).obstacles[0, 2] == pytest.approx(0.25)

    eight = roads3d.figure_eight()
    for z, lap in (0.0, 0.25), (1.0, 0.75):
        assert edit.locate(eight, (0, 0, z)) == pytest.approx(lap * eight.length, abs=0.2)
        road = edit.add_obstacle(eight, (0, 0, z), (1.0, 1.0, 0.4), np.pi / 4)
        assert road.valid and road.obstacles[0, 2] == pytest.approx(z + 0.2, abs=0.01)
        (problem,) = edit.add_obstacle(eight, (0, 0, z), (2.4, 2.4, 0.4), np.pi / 4).problems
        assert problem.distance == pytest.approx(lap * eight.length, abs=2)


def test_a_bridge_is_held_to_its_headroom_and_can_be_made_by_hand():
    draft = suiting(roads3d.figure_eight())
    over = 0.75 * draft.course.length
    assert draft.then(Edit("set_limits")).course.valid
    assert kinds(draft.then(Edit("set_limits", min_headroom=None)).course) == {"crossing"}
    low = draft.then(Edit("set_height", at=over, height=0.4, reach=20.0)).course
    assert kinds(low) == {"headroom"}
    with pytest.raises(edit.EditError, match="a reroll lays no bridge: first lock"):
        draft.then(Edit("reroll", seed=0))
    locks = (Edit("lock", start=at - 6, end=at + 6) for at in (over / 3, over))
    rerolled = draft.then(*locks, Edit("reroll", seed=0)).course
    assert rerolled.valid and least_headroom(rerolled) > 0.9

    flat, limits = figure_of_eight(), edit.Limits(min_headroom=2.0, max_grade=0.2)
    at = flat.problems[0].distance
    assert kinds(edit.check(flat, limits=limits)) == {"crossing"}
    built = edit.set_height(flat, at - 5, 2.5, 40.0, at + 5, limits=limits)
    assert built.valid and least_headroom(built) == pytest.approx(2.5)
    assert io.batch_of([built]).crossings.numpy().tolist() == [1]


def test_an_open_road_is_edited_to_its_ends():
    road = roads3d.stage(bank=0.1)
    draft = suiting(road).then(Edit("add_handle", at=10.0), Edit("add_handle", at=road.length))
    assert draft.reach_at(road.length)[0] == pytest.approx(road.length - 10)
    assert all(corner.start < corner.end for corner in edit.corners(road))
    assert edit.locate(road, (70.0, 9.0)) == road.length
    assert edit.distance(road, 30.0, 10.0)[0] == 20

    pulled = draft.then(Edit("drag", at=road.length, to=(66.0, 3.0), reach=20.0))
    assert pulled.course.valid and pulled.course.center[-1] == pytest.approx((66, 3, 4))
    assert np.array_equal(pulled.course.left[:120], road.left[:120])
    assert pulled.handles == pytest.approx((10.0, pulled.course.length))

    back = draft.then(Edit("reverse"))
    assert np.array_equal(back.course.left, road.right[::-1])
    assert back.handles == pytest.approx((0.0, road.length - 10))
    assert edit.set_height(road, road.length, 6.0, 20.0).center[[0, -1], 2].tolist() == [0, 6]
    assert edit.set_width(road, 0.0, 3.0, 10.0).half_width[[0, -1]].tolist() == [1.5, 1.1]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (Edit("move_start", at=10.0), "an open road starts at its end"),
        (Edit("set_bank", at=500.0, bank=0.1, reach=5.0), "at must be from 0 to"),
        (Edit("set_bank", at=20.0, bank=20.0, reach=5.0), "within 60 degrees of level"),
        (Edit("set_height", at=20.0, until=10.0, height=1.0, reach=5.0), "until must not be"),
        (Edit("lock", start=30.0, end=10.0), "cannot run from 30 back to 10"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(step, words):
    with pytest.raises(edit.EditError, match=words):
        suiting(roads3d.stage()).then(step)


def test_a_skidpad_is_refused_and_a_run_off_is_kept_clear():
    with pytest.raises(edit.EditError, match="runs over itself on one level"):
        edit.reverse(roads3d.skidpad())
    turn = np.linspace(0, 1.5 * np.pi, 60)[1:]
    curl = np.column_stack([20 + 6 * np.sin(turn), 6 - 6 * np.cos(turn), 0 * turn])
    for last, found in (4.0, set()), (2.5, {"run_off"}):
        legs = np.linspace((0, 0, 0), (20, 0, 0), 40), np.linspace((14, 6, 0), (14, last, 0), 6)[1:]
        road = roads3d.ribbon(np.vstack([legs[0], curl, legs[1]]), 1.0, closed=False)
        assert kinds(edit.check(road, limits=edit.Limits())) == found


def random_step(road, rng):
    at, reach = rng.uniform(0, road.length), rng.uniform(4, 12) * road.width
    until = min(at + rng.uniform(0, 3) * road.width, road.length)
    place = np.array(edit.measure(road, at).position)
    corner = rng.choice(edit.corners(road))
    return rng.choice(
        [
            *[Edit("drag", at=at, to=place[:2] + rng.normal(0, 1.5, 2) * road.width, reach=reach)]
            * 3,
            Edit("set_height", at=at, height=place[2] + rng.normal(0, 0.5), reach=reach),
            Edit("set_bank", at=at, until=until, bank=rng.normal(0, 0.2), reach=reach),
            Edit("set_width", at=at, width=road.width * rng.uniform(0.8, 1.3), reach=reach),
            Edit("set_radius", at=corner.apex, radius=corner.radius * rng.uniform(0.8, 1.3)),
            Edit("reverse") if road.closed else Edit("reroll", seed=int(rng.integers(99))),
        ]
    )


@pytest.mark.parametrize("shape", [roads3d.figure_eight, roads3d.stage])
def test_a_road_that_random_edits_leave_valid_keeps_its_limits(shape, request):
    rng, first, kept = np.random.default_rng(0), shape(bank=0.05), 0
    limits = replace(edit.Limits.of(first), max_grade=0.25)
    draft, count = edit.Draft(first, limits), 600 if request.config.getoption("--thorough") else 30
    for _ in range(count):
        try:
            after = draft.then(random_step(draft.course, rng))
        except edit.EditError:
            continue
        if not (road := after.course).valid:
            continue
        draft, kept = after, kept + 1
        line = np.vstack([road.center, road.center[: road.closed]])
        run = np.hypot(*np.diff(line, axis=0).T[:2])
        twist = np.diff(np.r_[banks(road), banks(road)[: road.closed]]) / run
        assert road.closed == first.closed and run.max() < road.width
        assert abs(np.diff(line[:, 2]) / run).max() <= 0.2501
        assert abs(twist).max() <= 1.001 * limits.max_twist
        assert oracle.radii(road.center)[1:-1].min() >= 0.999 * limits.min_radius
        assert least_headroom(road) >= 0.9 * (limits.min_headroom or np.inf)
        assert road.closed or shapely.LineString(line[:, :2]).is_simple
    assert kept > count / 3
    names = {"course": first}
    exec(draft.as_python(), names)
    assert np.array_equal(names["course"].left, draft.course.left)
    again = edit.Draft.from_record(json.loads(json.dumps(draft.as_record())), draft.course)
    assert (again.edits, again.limits) == (draft.edits, draft.limits)
