from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.edit.courses import (
    figure_of_eight,
    generated,
    in_hall,
    rectangle,
    reloaded,
    road_through,
    rounded,
)
from tests.edit.oracle import radii, road_faults
from track_gen import edit, io

LIMITS = edit.Limits(min_radius=4, min_gap=2)


def at(road, x, y):
    return edit.locate(road, (x, y))


def from_line(road, x, y):
    return shapely.LinearRing(road.center).distance(shapely.Point(x, y))


def kinds(course):
    return [problem.kind for problem in course.problems]


def drivable(road, limits=LIMITS):
    return road.valid and not len(road_faults(road, limits, 1e-3))


def test_a_drag_reaches_the_pointer_with_no_kink():
    road = rectangle()
    new = edit.drag(road, at(road, 50, 0), (52, -6), 30, limits=LIMITS)
    assert from_line(new, 52, -6) < 0.01
    bend = 1 / radii(new.center)[(new.center[:, 1] < 1) & (abs(new.center[:, 0] - 50) < 38)]
    assert abs(np.diff(bend)).max() < 0.15 * bend.max()


def test_a_drag_to_where_it_is_changes_nothing():
    road = reloaded("formula-student", "fssim")
    new = edit.drag(road, 40, edit.measure(road, 40).position[:2], 10)
    for name in "center", "left", "right":
        assert np.allclose(getattr(new, name), getattr(road, name), atol=1e-9)


def test_the_solver_keeps_the_radius_the_gap_and_the_walls():
    road, hall = rectangle(), in_hall().limits
    place = at(road, 50, 0)
    assert kinds(edit.check(edit.drag(road, place, (50, -9), 12), limits=LIMITS))
    assert drivable(edit.drag(road, place, (50, -9), 12, limits=LIMITS))
    close = edit.drag(road, place, (50, 38), 40, limits=LIMITS)
    assert drivable(close)
    tip = close.center[close.center[:, 1] < 39.9]
    assert 34.5 < tip[abs(tip[:, 0] - 50) < 5, 1].max() <= 35  # a width and the gap short of 40
    for to, short in ((50, -11), 3), ((50, 18), 2):
        stopped = edit.drag(road, place, to, 35, limits=hall)
        assert drivable(stopped, hall)
        assert short <= from_line(stopped, *to) < short + 0.4


def test_a_drag_across_the_road_is_marked_there_and_can_be_dragged_back():
    road = rectangle()
    crossed = edit.drag(road, at(road, 50, 0), (50, 55), 40, limits=LIMITS)
    assert kinds(crossed) == ["crossing"] * 2
    assert [p.position[1] for p in crossed.problems] == pytest.approx([40, 40], abs=0.6)
    assert drivable(edit.drag(crossed, at(crossed, 50, 55), (50, 20), 70, limits=LIMITS))


def test_a_dense_road_is_judged_on_all_of_its_points():
    road = road_through(rounded([(0, 0), (40, 0), (40, 20), (0, 20)], 8.0, spacing=0.1), 1.5)
    assert drivable(edit.drag(road, at(road, 20, 0), (20, 18), 22, limits=LIMITS))
    for point in range(100, 105):
        left = road.left.copy()
        left[point] = (left[point] + road.center[point]) / 2
        (problem,) = edit.check(replace(road, left=left), limits=LIMITS).problems
        assert (problem.kind, problem.index) == ("narrow", pytest.approx(point, abs=1))


def test_a_road_that_is_broken_elsewhere_stays_editable():
    road = figure_of_eight()
    new = edit.drag(road, at(road, 80, 0), (86, 0), 30)
    assert from_line(new, 86, 0) < 0.05
    assert kinds(new) == ["crossing"]
    assert new.problems[0].position == pytest.approx((0, 0), abs=1.5)


def test_cones_stay_where_the_road_does_and_line_it_where_it_moved(tmp_path):
    road = reloaded("formula-student", "fssim")
    corner = edit.measure(road, 100)
    new = edit.drag(road, 100, np.add(corner.position[:2], 2), 25)
    assert new.valid
    for old, cones, border in zip(road.cones, new.cones, (new.left, new.right), strict=True):
        far = old[np.linalg.norm(old - corner.position, axis=1) > 28]
        assert {*map(tuple, far)} <= {*map(tuple, cones)}
        assert shapely.distance(shapely.LinearRing(border), shapely.points(cones)).max() < 0.05
    io.save(io.batch_of([new]), tmp_path, "fssim")
    back = io.read(tmp_path)[0]
    assert back.valid
    assert back.length == pytest.approx(new.length, rel=0.01)


def test_corners_and_straights_of_a_rectangle():
    road = rectangle()
    corners = edit.corners(road)
    assert [corner.radius for corner in corners] == pytest.approx([8] * 4, rel=0.01)
    assert [corner.angle for corner in corners] == pytest.approx([np.pi / 2] * 4, rel=0.01)
    assert sorted(s.length for s in edit.straights(road)) == pytest.approx(
        [24, 24, 84, 84], abs=1.1
    )
    here = edit.measure(road, at(road, 50, 41))
    assert (*here.position, abs(here.heading), here.width) == pytest.approx((50, 40, 0, np.pi, 3))
    assert here.corner is None
    assert edit.distance(road, at(road, 50, 0), at(road, 50, 40)) == pytest.approx(
        (108 + 8 * np.pi, 40), rel=1e-3
    )
    assert edit.snap((0.26, -1.04), 0.1) == (0.3, -1.0)


@pytest.mark.parametrize("radius", [4.5, 8.0, 16.0])
def test_a_set_radius_measures_as_set(radius):
    road = rectangle()
    new = edit.set_radius(road, at(road, 100, 0), radius, limits=LIMITS)
    assert drivable(new)
    corner = (new.center[:, 0] > 70) & (new.center[:, 1] < 20)
    assert radii(new.center)[corner].min() == pytest.approx(radius, rel=1e-6)
    assert edit.measure(new, at(new, 100, 0)).corner.radius == pytest.approx(radius, rel=1e-6)


def test_the_tightest_corners_of_generated_roads_widen_as_set():
    drafts = [draft for p in ("formula-student", "f1tenth-hall") for draft in generated(p)]
    valid = 0
    for draft in drafts:
        corner = min(edit.corners(draft.course), key=lambda corner: corner.radius)
        widen = edit.Edit("set_radius", at=corner.apex, radius=1.4 * corner.radius)
        new = draft.then(edit.Edit("add_handle", at=corner.apex), widen)
        valid += new.course.valid
        found = edit.measure(new.course, new.handles[0]).corner
        assert found.radius == pytest.approx(1.4 * corner.radius, rel=0.02)
    assert valid > 0.8 * len(drafts)


def test_a_radius_under_the_limit_is_set_and_marked():
    road = rectangle()
    (problem,) = edit.set_radius(road, at(road, 100, 0), 2.5, limits=LIMITS).problems
    assert problem.message == "a corner has a radius of 2.5 m, under 4 m"
    assert problem.position == pytest.approx((100, 0), abs=4)


@pytest.mark.parametrize("length", [60.0, 110.0])
def test_a_set_straight_measures_as_set(length):
    road = rectangle()
    new = edit.set_straight(road, at(road, 50, 0), length, limits=LIMITS)
    assert drivable(new)
    bent = new.center[(radii(new.center) < 1e4) & (new.center[:, 1] < 15), 0]
    assert bent[bent > 50].min() - bent[bent < 50].max() == pytest.approx(length, abs=1.5)
    assert edit.measure(new, at(new, 50, 0)).straight.length == pytest.approx(length, abs=1)


def test_width_and_height_change_at_one_place():
    road = edit.add_obstacle(rectangle(), (50, 0.5), (1, 1, 2))
    place = at(road, 50, 0)
    new = edit.set_height(edit.set_width(road, place, 7, 20), place, 3, 20)
    point = np.linalg.norm(new.center[:, :2] - (50, 0), axis=1).argmin()
    assert new.left[point, 1:] == pytest.approx((3.5, 3))
    assert new.right[point, 1:] == pytest.approx((-3.5, 3))
    assert np.array_equal(new.center[:, :2], road.center[:, :2])
    assert new.obstacles[0, 2] == pytest.approx(4, abs=0.01)
    assert {*kinds(edit.check(new, limits=replace(LIMITS, max_grade=0.1)))} == {"grade"}


def test_obstacles_must_leave_a_way_past():
    one = edit.add_obstacle(rectangle(), (50, 0.8), (1, 1.6, 1))
    assert one.valid
    two = edit.add_obstacle(one, (50, -1.0), (1, 1, 1))
    assert kinds(two) == ["blocked"]
    assert two.problems[0].position == pytest.approx((50, 0), abs=1)
    assert edit.move_obstacle(two, 1, (55, -1)).valid
    assert np.array_equal(edit.remove_obstacle(two, 1).obstacles, one.obstacles)


def test_a_reroll_is_seeded_new_and_legal():
    road, limits = rectangle(), in_hall().limits
    locked = [(at(road, 20, 0), at(road, 80, 0))]
    first, again, *others = (
        edit.reroll(road, seed, locked=locked, limits=limits) for seed in (0, 0, 1, 2)
    )
    assert np.array_equal(first.center, again.center)
    for new in first, *others:
        assert drivable(new, limits)
        assert new.length == pytest.approx(road.length, rel=0.2)
        assert from_line(new, 50, 0) < 1e-9
    for other in road, *others:
        assert (
            shapely.LinearRing(first.center).hausdorff_distance(shapely.LinearRing(other.center))
            > 2 * road.width
        )


@pytest.mark.parametrize("share", [0.93, 1.0, 1.1])
def test_a_shaky_sketch_becomes_a_legal_road_along_it(share, thorough):
    for seed in range(100 if thorough else 4):
        rng = np.random.default_rng(seed)
        t = np.sort(rng.uniform(0, share, rng.choice([150, 600, 3000]))) * 2 * np.pi
        lobes, phases = rng.uniform(0, 8, 3), rng.uniform(0, 7, (3, 1))
        meant = (40 + lobes @ np.sin(np.outer([2, 3, 5], t) + phases)) * np.exp(1j * t)
        meant = np.column_stack([meant.real, meant.imag])
        road = edit.sketch(meant + rng.normal(0, 0.3, meant.shape), 3, limits=LIMITS)
        assert drivable(road)
        assert (road.winding, road.width) == (1, 3)
        assert shapely.distance(shapely.LinearRing(road.center), shapely.points(meant)).max() < 4


def test_sketches_of_a_few_clicks_and_of_an_eight():
    assert drivable(edit.sketch([(0, 0), (60, 0), (60, 30), (30, 4), (0, 30)], 3, limits=LIMITS))
    assert kinds(edit.sketch(figure_of_eight().center[:, :2], 3)) == ["crossing"]
