"""Edits of whole courses and of gates, drafts, and bad arguments."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.edit.courses import every_kind, generated, rectangle, reloaded, suiting
from track_gen import edit, io, settings
from track_gen.edit import Edit
from track_gen.venue import Venue


@pytest.mark.parametrize("preset", [name for name in settings.PRESETS if name != "maze"])
def test_what_generation_calls_valid_keeps_its_limits(preset):
    for draft in generated(preset):
        assert edit.check(draft.course, limits=draft.limits).problems == ()


def test_courses_made_in_a_venue_keep_its_limits_and_its_supplies():
    outline = [(0, 0), (24, 0), (24, 10), (12, 10), (12, 20), (0, 20)]
    hall = Venue(outline, [[(5, 5), (6, 5), (6, 6), (5, 6)]], ceiling=4.5)
    roads = generated("f1tenth-hall", venue=hall, max_barrier=130.0, max_cones=150)
    gates = generated("drone-arena", venue=hall)
    assert min(len(roads), len(gates)) > 3
    for draft in roads + gates:
        assert draft.limits.venue == hall
        assert edit.check(draft.course, limits=draft.limits).problems == ()
    longer = roads[0].then(Edit("set_limits", venue=None), Edit("scale", factor=2, widths=False))
    assert {problem.kind for problem in longer.course.problems} == {"barrier", "cones"}
    raised = roads[0].then(Edit("set_height", at=20, height=5, reach=15))
    (problem,) = [problem for problem in raised.course.problems if problem.kind == "ceiling"]
    assert raised.course.center[problem.index, 2] > 4.9


def test_limits_that_suit_a_course_add_no_problem():
    for draft, *_ in every_kind().values():
        assert len(edit.check(draft.course).problems) == len(draft.course.problems)


def test_left_stays_on_the_drivers_left():
    road = reloaded("formula-student", "fssim")
    for new, winding in (edit.reverse(road), -1), (edit.mirror(road, 0.3), -1), (road, 1):
        assert new.valid
        assert new.winding == winding * road.winding
        for inner, outer in (side[:: new.winding] for side in ((new.left, new.right), new.cones)):
            assert shapely.Polygon(outer).contains(shapely.Polygon(inner))
            assert shapely.LinearRing(inner).is_ccw == (new.winding > 0)
    assert np.array_equal(edit.reverse(edit.reverse(road)).left, road.left)


def test_a_road_and_its_obstacles_move_as_one():
    road = edit.add_obstacle(rectangle(), (50, 1), (2, 0.5, 1), yaw=0.25)
    new = edit.scale(edit.turn(road, np.pi / 2, about=(0, 0)), 2, about=(0, 0))
    assert np.allclose(new.left, 2 * road.left[:, [1, 0, 2]] * [-1, 1, 1])
    assert new.obstacles[0] == pytest.approx([-2, 100, 1, 2, 0.5, 1, 0.25 + np.pi / 2])
    assert edit.mirror(road).obstacles[0, [0, 1, 6]] == pytest.approx([50, 1, np.pi - 0.25])
    longer = edit.scale(road, 2, widths=False)
    assert (longer.length, longer.min_width) == pytest.approx((2 * road.length, 3), rel=1e-3)
    assert edit.scale(road, 0.1).valid
    assert not edit.scale(road, 0.1, widths=False).valid


def test_a_batch_holds_the_edit_and_its_verdict():
    draft = generated("f1tenth-hall")[0]
    moved = draft.then(Edit("move_start", at=10)).course
    outside = draft.then(Edit("shift", by=(5, 0))).course
    batch = io.batch_of([moved, outside])
    assert batch.center.numpy()[0] == pytest.approx(
        edit.measure(draft.course, 10).position, abs=0.3
    )
    assert batch.valid.numpy().tolist() == [1, 0]
    assert [reason.name for reason in batch.reasons(batch.fail_mask.numpy()[1])] == ["venue"]


def test_each_gate_edit_does_what_it_says():
    draft = generated("drone-arena")[0]
    old, n = draft.course, len(draft.course.position)
    new = draft.then(
        Edit("move_gate", index=1, to=(1, 2)),
        Edit("turn_gate", index=1, yaw=0.5, pitch=-0.25),
        Edit("resize_gate", index=1, opening=1.0),
        Edit("reorder_gate", index=1, to=3),
        Edit("add_gate", index=n),
        Edit("remove_gate", index=0),
    ).course
    assert new.position[2].tolist() == [1, 2, old.position[1, 2]]
    assert (new.yaw[2], new.pitch[2], new.half_size[2]) == pytest.approx((0.5, -0.25, 0.5))
    assert np.array_equal(np.delete(new.position, 2, 0)[:-1], old.position[2:])
    assert new.position[-1] == pytest.approx(old.position[[0, -1]].mean(0))
    assert np.array_equal(edit.reverse(old).forward[1], -old.forward[-1])


def test_a_gate_in_the_wrong_place_is_named():
    draft = generated("drone-arena")[0]
    x, y, _ = draft.course.position[2]
    places = {"floor": (x, y, 0.5), "venue": (30, 0), "frames": draft.course.position[4] + 0.05}
    for kind, to in places.items():
        problem = draft.then(Edit("move_gate", index=2, to=to)).course.problems[0]
        assert (problem.kind, problem.index) == (kind, 2)


def test_locks_and_handles_follow_the_road():
    road = rectangle()
    grabbed, still, start, end = (
        edit.locate(road, p) for p in [(50, 0), (0, 20), (70, 40), (30, 40)]
    )
    draft = suiting(road).then(
        Edit("add_handle", at=grabbed),
        Edit("add_handle", at=still),
        Edit("lock", start=start, end=end),
    )
    assert draft.reach_at(grabbed) == pytest.approx((54 + 4 * np.pi, 162 + 12 * np.pi), rel=1e-3)
    draft = draft.then(
        Edit("drag", at=grabbed, to=(60, -20), reach=40),
        Edit("move_start", at=100),
        Edit("reverse"),
        Edit("scale", factor=2, about=(0, 0)),
    )

    def places(along):
        return np.array([edit.measure(draft.course, at).position[:2] for at in along])

    assert np.allclose(sorted(places(draft.handles).tolist()), [(0, 40), (120, -40)], atol=1)
    assert np.allclose(places(*draft.locked), [(60, 80), (140, 80)], atol=1)
    inside = draft.locked[0][0] + 10
    with pytest.raises(edit.EditError, match="is locked"):
        draft.then(Edit("set_width", at=inside, width=4, reach=20))
    freed = draft.then(Edit("unlock", at=inside), Edit("remove_handle", at=draft.handles[0] + 1))
    assert (freed.locked, freed.handles) == ((), draft.handles[1:])


BAD = {
    "to\\[0\\] must be a number": lambda r: edit.drag(r, 5, (np.nan, 0), 20),
    "reach must be a number": lambda r: edit.drag(r, 5, (0, 0), -1),
    "needs 1.5 m of road to each side": lambda r: edit.drag(r, 5, (0, 0), 0.2),
    "of new road; the most is": lambda r: edit.drag(r, 5, (1e6, 0), 20),
    "no corner at": lambda r: edit.set_radius(r, edit.locate(r, (50, 0)), 5),
    "no straight at": lambda r: edit.set_straight(r, edit.locate(r, (0, 0)), 5),
    "no room for that": lambda r: edit.set_straight(r, edit.locate(r, (50, 0)), 5, 3),
    "unlock a part": lambda r: edit.reroll(r, 0, locked=[(0, r.length)]),
    "is for a gate course; got a Road": lambda r: edit.move_gate(r, 0, (0, 0)),
    "index has none to name": lambda r: edit.remove_obstacle(r, 0),
    "no shape to edit": lambda r: edit.reverse(replace(r, center=r.center * np.nan)),
    "must be for tracks": lambda r: edit.Limits.of(r, settings.preset("lsy")),
    "from 4 to 5,000 widths long": lambda r: edit.sketch(r.center[:, :2], 100),
    "3 to 200,000 different points; got 2": lambda r: edit.sketch([(0, 0), (1, 1), (0, 0)], 1),
    "did you mean 'drag'": lambda r: Edit("darg"),
    "drag needs to and reach": lambda r: Edit("drag", at=1),
    "angle must be a number": lambda r: Edit.from_record({"edit": "turn", "angle": "half"}),
    "not the record of a draft": lambda r: edit.Draft.from_record({"limits": []}, r),
}


@pytest.mark.parametrize("message", BAD)
def test_an_edit_that_cannot_be_made_says_why(message):
    with pytest.raises(edit.EditError, match=message):
        BAD[message](rectangle())
