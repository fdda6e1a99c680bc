"""Collision and props on banked, open and crossing roads, against shapely's union of the cells."""

import numpy as np
import pytest
import shapely
import warp as wp

from tests import roads3d
from tests.runtime.shapes import boxes, on, rows
from tests.runtime.test_progress_3d import EIGHT, ROADS, SKIDPAD, STAGE, batch
from track_gen import io
from track_gen.collision import CollisionChecker, DiscChecker
from track_gen.course import Course, FixedCourses
from track_gen.props import PropSampler
from track_gen.testing import check_component
from track_gen.tools import BandCollision, Checkpoints, DiscCollision, Localizer, Progress, Props

LEVEL_CROSSING = roads3d.figure_eight(headroom=0.0, n=40)
"""Its segments are longer than the road is wide."""
ALL = [*ROADS, LEVEL_CROSSING]


def ground(road, first=None, last=None):
    """The union of all cells, with the run-offs, or of those from `first` to `last`."""
    left, right, center = road.left[:, :2], road.right[:, :2], road.center[:, :2]
    if road.closed:
        left, right = (np.vstack([line, line[:1]])[first:last] for line in (left, right))
    else:
        away = center[[0, -1]] - center[[1, -2]]
        away *= 2 * road.half_width[0] / np.linalg.norm(away, axis=1, keepdims=True)
        left, right = (np.vstack([x[0] + away[0], x, x[-1] + away[1]]) for x in (left, right))
    cells = shapely.polygons(np.stack([left[:-1], left[1:], right[1:], right[:-1]], axis=1))
    return shapely.union_all(cells).buffer(1e-7, join_style="mitre")


def ground_at(e, i):
    """At the figure eight's bridge, only the pass of point `i` counts."""
    if e == EIGHT and min(abs(i - 100), abs(i - 300)) < 30:
        return PASSES[int(i > 200)]
    return GROUNDS[e]


GROUNDS = [ground(road) for road in ALL]
PASSES = [ground(ALL[EIGHT], 20, 180), ground(ALL[EIGHT], 220, 380)]


def scatter(seed, count, spread=1.5):
    """Points near each road at its surface's height, mostly by its crossings and its ends."""
    rng, indices, points = np.random.default_rng(seed), [], []
    for road in ALL:
        n, gap = len(road.center), np.hypot(*road.center[:, :2].T)
        weight = 1 + 8.0 * (gap < 4)
        weight[[0, -1]] = n / 6
        i = rng.choice(n, count, p=weight / weight.sum())
        shift = rng.uniform(-spread, spread, (count, 3)) * [1, 1, 0] * road.half_width[0]
        shift[(i == 0) | (i == n - 1)] *= 1.7
        indices.append(i)
        points.append(road.center[i] + shift)
    yaw, half = rng.uniform(0, 7, len(ALL) * count), rng.uniform(0.03, 0.5, (len(ALL) * count, 2))
    return np.concatenate(indices), np.vstack(points), yaw, half


def outline(point, yaw, half):
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    return point[:2] + (half * [[1, 1], [-1, 1], [-1, -1], [1, -1]]) @ turn


@pytest.mark.parametrize("method", ["segments", "sdf"])
def test_boxes_are_judged_by_the_cells_of_their_level(device, method, thorough):
    count = 3000 if thorough else 200
    indices, points, yaw, half = scatter(1, count)
    checker = CollisionChecker(batch(ALL, device), count, method)
    contact = checker.query(*boxes(device, points, yaw, half))
    oob, distance = contact.oob.numpy(), contact.distance.numpy()
    nearest, normal = contact.nearest.numpy(), contact.normal.numpy()
    assert (np.abs(oob.reshape(len(ALL), -1).mean(axis=1) - 0.5) < 0.4).all()
    for k in range(count, len(points)):
        area, corners = ground_at(k // count, indices[k]), outline(points[k], yaw[k], half[k])
        if area is PASSES[1] and area.distance(shapely.Point(points[k])) > 0.45:
            continue  # it is about as near to the road below
        box, border = shapely.Polygon(corners), area.boundary
        assert border.distance(shapely.Point(nearest[k])) < 1e-3
        if area.contains(box):
            assert distance[k] == pytest.approx(border.distance(box), abs=1e-3)
            assert area.distance(shapely.Point(nearest[k] + 0.02 * normal[k])) < 1e-3
        elif method == "segments":
            assert distance[k] == pytest.approx(
                -area.distance(shapely.points(corners)).max(), abs=1e-3
            )
        else:
            rim = shapely.points(shapely.get_coordinates(box.segmentize(0.02)))
            assert distance[k] == pytest.approx(-area.distance(rim).max(), abs=0.05)
        assert oob[k] == (not area.contains(box)) or abs(distance[k]) < 1e-3


def test_a_sweep_first_touches_where_the_box_leaves_its_level(thorough):
    count = 1000 if thorough else 80
    indices, start, yaw, half = scatter(2, count, 0.5)
    half *= 0.5
    end = start + np.random.default_rng(3).uniform(-1.6, 1.6, start.shape) * [1, 1, 0]
    checker = CollisionChecker(batch(ALL), count, swept=True)
    checker.query(*boxes("cpu", start, yaw, half))
    times = checker.query(*boxes("cpu", end, yaw, half)).swept_time.numpy()
    assert 0.1 < np.isnan(times).mean() < 0.9

    def path(k, time):
        ends = start[k], start[k] + (end[k] - start[k]) * time
        return shapely.MultiPoint(
            np.vstack([outline(p, yaw[k], half[k]) for p in ends])
        ).convex_hull

    for k, time in enumerate(times):
        area = ground_at(k // count, indices[k])
        if area.contains(path(k, 0)):
            clear = path(k, 1 if np.isnan(time) else time)
            assert area.contains(clear.buffer(-1e-3))
            assert np.isnan(time) or area.boundary.distance(clear) < 1e-3


def test_long_steps_along_the_road_touch_nothing():
    checker = CollisionChecker(batch(), 1, swept=True)
    for k in range(0, 400, 3):
        points = [road.center[k * len(road.center) // 400] for road in ROADS]
        contact = checker.query(*boxes("cpu", np.add(points, [0, 0, 0.1]), 0.3, (0.3, 0.2)))
        assert not contact.oob.numpy().any() and not contact.swept_hit.numpy().any()


def test_the_field_is_true_of_an_open_road_and_names_a_crossing_that_comes_later():
    track, res = batch(), 48
    track.view(EIGHT, EIGHT + 1).copy_from(track.view(STAGE, STAGE + 1))
    checker = CollisionChecker(track, 1, "sdf", res, 0.5)
    field = checker.field
    lo, hi = field.lo.numpy()[EIGHT], field.hi.numpy()[EIGHT]
    assert np.r_[lo + 0.5, hi - 0.5] == pytest.approx(GROUNDS[STAGE].bounds, abs=1e-4)
    steps = np.stack(np.meshgrid(*[np.arange(res) + 0.5] * 2), axis=-1).reshape(-1, 2)
    texels = shapely.points(lo + steps * (hi - lo) / res)
    signs = np.where(GROUNDS[STAGE].contains(texels), 1, -1)
    expected = signs * GROUNDS[STAGE].boundary.distance(texels)
    assert rows(field.distance, 4)[EIGHT] == pytest.approx(expected, abs=1e-3)
    assert field.crosses.numpy().tolist() == [0, 0, 0, 1]

    track.copy_from(batch())
    beside = boxes("cpu", [[0, 0, 0], ROADS[EIGHT].center[305] * [1, 1, 0]] * 2, 0, (0.1, 0.1))
    checker.bake()
    assert field.crosses.numpy().tolist() == [0, 1, 0, 1]
    assert np.isnan(rows(field.distance, 4)[EIGHT]).all()
    assert checker.query(*beside).oob.numpy()[EIGHT] == 1


def test_a_box_meets_only_the_discs_of_its_level(device):
    track = batch([ROADS[EIGHT]] * 2, device)
    discs = on(device, [[0.1, 0, 0.6], [0.2, 0, 0]] * 2)
    checker = DiscChecker(discs, 0.3, 1, 2, track=track, swept=True)
    heights = np.array([[0, 0, 0.1], [0, 0, 0.7]])
    checker.query(*boxes(device, heights - [0.9, 0, 0], 0, (0.05, 0.05)))
    contact = checker.query(*boxes(device, heights, 0, (0.05, 0.05)))
    assert contact.disc.numpy().tolist() == contact.swept_index.numpy().tolist() == [1, 0]
    with pytest.raises(ValueError, match="track must have 4 envs"):
        DiscChecker(discs, 0.3, 1, 4, track=track)


@pytest.mark.parametrize("mode", ["points", "segments"])
@pytest.mark.parametrize("boundary", ["inner", "outer"])
def test_props_line_the_borders_but_stand_in_no_way(mode, boundary):
    track = batch(ALL)
    props = PropSampler(track, 0.5, boundary, mode).result
    for e, road in enumerate(ALL):
        line = rows(getattr(track, boundary), len(ALL))[e, : len(road.center)]
        line = np.vstack([line, line[: int(road.closed)]])
        arcs = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]
        at = np.linspace(0, arcs[-1], round(arcs[-1] / 0.5) + 1)
        stops = np.column_stack([np.interp(at, arcs, line[:, axis]) for axis in range(3)])
        if mode == "segments":
            every = (stops[1:] + stops[:-1]) / 2
            shapes = shapely.linestrings(np.stack([stops[1:], stops[:-1]], axis=1))
        else:
            every = stops[: len(stops) - road.closed]
            shapes = shapely.points(every)
        placed = rows(props.position, len(ALL))[e, : props.count.numpy()[e]]
        if e < SKIDPAD:
            assert placed == pytest.approx(every, abs=1e-3)
            continue
        kept = np.linalg.norm(every[:, None] - placed, axis=2).min(axis=1) < 1e-3
        width = 2 * road.half_width[0]
        assert 0 < kept.sum() == len(placed) < len(every)
        assert not GROUNDS[e].buffer(-0.1 * width).intersects(shapes[kept]).any()
        assert GROUNDS[e].buffer(-0.03 * width).intersects(shapes[~kept]).all()


def test_a_course_drives_every_kind():
    course = Course.track(FixedCourses(batch()), checkpoint_spacing=3.0, collision="segments")
    inputs = boxes("cpu", np.zeros((4, 3)), 0, (0.2, 0.1))
    course.bind(position=inputs[0], orientation=inputs[1], half_extents=inputs[2])
    for k in range(401):
        points = [
            road.center[min(k * len(road.center) // 400, len(road.center) - 1)] for road in ROADS
        ]
        inputs[0].assign(np.add(points, [0.01, 0.01, 0.05]).astype(np.float32))
        result = course.step()
        assert not result.contacts.oob.numpy().any()
    assert result.events.laps.numpy().tolist() == [1] * 4


@pytest.mark.parametrize(
    "make",
    [
        lambda: [BandCollision("sdf", sdf_resolution=16, swept=True)],
        lambda: [DiscCollision(0.1, discs=wp.zeros(4, wp.vec3f, "cpu"))],
        lambda: [Props(2.0, max_props=200)],
        lambda: [Localizer(warm_window=4)],
        lambda: [Progress(), Checkpoints(2.0, max_checkpoints=200)],
    ],
)
def test_components_keep_their_contract_on_a_mixed_batch(make):
    component, *others = make()
    check_component(component, FixedCourses(batch()), others=others)


def test_a_checker_of_plain_loops_sees_a_bridge_that_comes_later(device):
    track = io.batch_of([roads3d.banked_circle(n=400)], device)
    checker = CollisionChecker(track, 1)
    given = [(0, 0, 1), wp.vec3f], [(0, 0, 0, 1), wp.quatf], [(0, 0), wp.vec2f]
    box = [wp.array([value], dtype, device=device) for value, dtype in given]
    assert checker.query(*box).distance.numpy()[0] == pytest.approx(-18, abs=0.01)
    track.copy_from(io.batch_of([roads3d.figure_eight()], device))
    assert checker.query(*box).distance.numpy()[0] == pytest.approx(1.1, abs=0.01)
