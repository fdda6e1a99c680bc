"""Racing lines on roads, against closed forms, shapely, and a general optimiser."""

import numpy as np
import pytest
import shapely
import warp as wp
from scipy.optimize import minimize

from tests.runtime import shapes
from tests.runtime.shapes import assorted, bits_of, circle, loop, make_track, on, rows
from track_gen import TrackGenerator, io
from track_gen._src.io import lines
from track_gen._src.runtime.raceline.road import solver as road_solver
from track_gen.course import Course
from track_gen.raceline import CarLimits, RacingLineSolver
from track_gen.tools import RacingLines

G = 9.81


def onward(values):
    return np.roll(values, -1, 0)


def curvature_of(points):
    edges = (onward(points) - points) @ [1, 1j, 0][: points.shape[1]]
    return np.angle(edges / np.roll(edges, 1)) * 2 / (abs(edges) + abs(np.roll(edges, 1)))


def road_of(track, e):
    inner, outer = (shapely.Polygon(loop(track, name, e)[:, :2]) for name in ("inner", "outer"))
    return outer.difference(inner)


def path_of(line, e):
    return shapely.LinearRing(loop(line, "center", e)[:, :2])


def footprint(box):
    square = shapely.box(-box[3], -box[4], box[3], box[4])
    return shapely.affinity.translate(
        shapely.affinity.rotate(square, box[6], use_radians=True), *box[:2]
    )


def stadium(radius, straight, step):
    s = np.arange(0, 2 * (straight + np.pi * radius) - step / 2, step)
    half, s = np.divmod(s, straight + np.pi * radius)
    turned = np.maximum(s - straight, 0) / radius
    z = (np.minimum(s, straight) - straight / 2 - 1j * radius * np.exp(1j * turned)) * (-1) ** half
    return np.c_[z.real, z.imag, 0 * s]


def assert_obeys(line, e, limits):
    """From the points and the speeds alone, the tyres are within every limit, and use one.

    Grip on hills depends on the surface too, and is checked in test_speeds_3d.
    """
    points, speed = loop(line, "center", e), loop(line, "speed", e)
    edges = onward(points) - points
    runs = np.linalg.norm(edges, axis=1)
    push = (onward(speed) ** 2 - speed**2) / (2 * runs) + G * edges[:, 2] / runs
    bend = curvature_of(points)
    np.testing.assert_allclose(loop(line, "curvature", e), bend, atol=2e-3 * abs(bend).max())
    side = speed**2 * abs(bend)
    used = np.hypot(push, np.maximum(side, onward(side))) / limits.grip
    used *= not edges[:, 2].any()
    drive = limits.acceleration * np.minimum((limits.power_speed or np.inf) / speed, 1)
    shares = np.stack([used, push / drive, -push / limits.braking, speed / limits.top_speed])
    assert shares.max() < 1.005
    if not edges[:, 2].any():
        tight = shares.max(0)
        assert np.maximum(tight, np.roll(tight, 1)).min() > 0.99
    times = 2 * runs / (speed + onward(speed))
    np.testing.assert_allclose(
        loop(line, "time", e), times.cumsum() - times, atol=1e-4 * times.sum()
    )
    np.testing.assert_allclose(
        loop(line, "arclen", e), runs.cumsum() - runs, atol=1e-4 * runs.sum()
    )
    assert line.lap_time.numpy()[e] == pytest.approx(times.sum(), rel=1e-4)
    assert line.length.numpy()[e] == pytest.approx(runs.sum(), rel=1e-4)


@pytest.mark.parametrize("top_speed", [100.0, 5.0])
def test_a_ring_is_fastest_on_the_inside(device, top_speed):
    track = make_track(device, [circle(20, 300), circle(20, 300)[::-1]], [2, 2])
    line = RacingLineSolver(track, CarLimits(margin=0.5, top_speed=top_speed)).result
    speed = min(top_speed, np.sqrt(7 * 18.5))
    np.testing.assert_allclose(line.lap_time.numpy(), 2 * np.pi * 18.5 / speed, rtol=2e-3)
    for e, side in enumerate([1, -1]):
        np.testing.assert_allclose(loop(line, "curvature", e), side / 18.5, rtol=0.02)
        assert loop(line, "tangent", e)[0] == pytest.approx([0, side, 0], abs=0.03)


def test_a_narrow_stadium_takes_the_time_of_school_physics():
    limits = CarLimits(margin=0.099, grip=10, acceleration=3, braking=6, top_speed=18)
    line = RacingLineSolver(make_track("cpu", [stadium(10, 100, 0.25)], [0.1]), limits).result
    corner, cruise = 10.0, 100 - (18**2 - 10**2) / 2 * (1 / 3 + 1 / 6)
    half_lap = np.pi * 10 / corner + (18 - corner) * (1 / 3 + 1 / 6) + cruise / 18
    # Even a millimetre of room eases the way into a corner and out of it.
    assert 0.99 < line.lap_time.numpy()[0] / (2 * half_lap) < 1


def test_a_general_optimiser_finds_the_same_line():
    center, half = shapes.blob(4, 999) * [30, 18, 0], 2.0
    length = np.linalg.norm(onward(center) - center, axis=1).sum()
    center = shapes.at(center, shapes.along(center, np.arange(40) * length / 40))
    limits = CarLimits(margin=0.5, grip=10, acceleration=4, braking=8, top_speed=16)
    track = make_track("cpu", [center], [half])
    normal = loop(track, "normal", 0)

    def parts(z):
        points, speed = center + normal * z[:40, None], z[40:]
        runs = np.linalg.norm(onward(points) - points, axis=1)
        return (
            runs,
            speed,
            (onward(speed) ** 2 - speed**2) / (2 * runs),
            speed**2 * curvature_of(points),
        )

    def time(z):
        runs, speed, *_ = parts(z)
        return (2 * runs / (speed + onward(speed))).sum()

    def spare(z):
        *_, push, side = parts(z)
        return np.r_[100 - push**2 - side**2, 100 - push**2 - onward(side) ** 2, 4 - push, 8 + push]

    bounds = [(-1.5, 1.5)] * 40 + [(1, 16)] * 40
    start, kept = np.r_[np.zeros(40), np.full(40, 5.0)], {"type": "ineq", "fun": spare}
    best = minimize(time, start, bounds=bounds, constraints=kept, options={"maxiter": 200})
    assert best.success
    line = RacingLineSolver(track, limits).result
    np.testing.assert_allclose(
        ((loop(line, "center", 0) - center) * normal).sum(1), best.x[:40], atol=0.15
    )
    # Ours takes an apex at the limit of grip, and so holds its speed for two of these long edges.
    assert line.lap_time.numpy()[0] == pytest.approx(best.fun, rel=0.02)


@pytest.mark.parametrize("generator", ["bezier", "hull", "voronoi"])
def test_lines_keep_their_margin_and_their_limits(generator, thorough):
    count, rng = 256 if thorough else 8, np.random.default_rng(len(generator))
    track = shapes.generated("cpu", count, generator=generator)
    solver = RacingLineSolver(track)
    for margin in 0.0, 0.02, 0.06, 0.09:
        grip, acceleration, braking, top_speed, power_speed = np.exp(rng.uniform(-1, 2.5, 5))
        solver.limits = limits = CarLimits(
            margin=margin,
            grip=grip,
            acceleration=acceleration,
            braking=braking,
            top_speed=top_speed,
            power_speed=power_speed / 4,
        )
        line = solver.solve()
        assert line.valid.list() == track.valid.list()
        for e in np.flatnonzero(track.valid.numpy()):
            road, path = road_of(track, e), path_of(line, e)
            assert road.buffer(1e-3).contains(path)
            assert road.boundary.distance(path) > margin - 1e-3
            assert_obeys(line, e, limits)


def test_a_cpus_vector_form_finds_the_plain_forms_lines(monkeypatch):
    angles = [np.arange(n) * 2 * np.pi / n for n in (16, 17, 23, 200, 331)]
    radii = [12 + 3 * np.cos(3 * a) + np.sin(5 * a) for a in angles]
    courses = [
        io.Road(center=c, left=c + 0.8 * n, right=c - 0.8 * n, half_width=np.full(len(c), 0.8))
        for a, r in zip(angles, radii, strict=True)
        for c in [np.column_stack([r * np.cos(a), r * np.sin(a), 0 * a])]
        for n in [lines.normals(c)]
    ]
    track = io.batch_of(courses)
    cars = CarLimits(), CarLimits(power_speed=3, turning_radius=3.2, braking=2, top_speed=20)
    quick = [RacingLineSolver(track, car).result for car in cars]
    monkeypatch.setattr(road_solver, "_uses_lanes", lambda _: False)
    for car, ours in zip(cars, quick, strict=True):
        plain = RacingLineSolver(track, car).result
        assert not np.array_equal(ours.center.numpy(), plain.center.numpy(), equal_nan=True)
        np.testing.assert_allclose(ours.lap_time.numpy(), plain.lap_time.numpy(), rtol=3e-4)
        # On the coarse laps, even a rounding error moves the line a little.
        np.testing.assert_allclose(*(x.view(3, 5).center.numpy() for x in (ours, plain)), atol=2e-3)


def test_hills_and_varying_widths(device):
    limits = CarLimits(margin=0.02, grip=14, acceleration=9, braking=9)
    track = assorted(device)
    line = RacingLineSolver(track, limits).result
    assert line.valid.numpy().all()
    for e in range(6):
        assert_obeys(line, e, limits)
        assert road_of(track, e).boundary.distance(path_of(line, e)) > 0.019
        center, points = loop(track, "center", e), loop(line, "center", e)
        places = shapely.line_locate_point(
            shapely.LinearRing(center[:, :2]), shapely.points(points[:, :2])
        )
        heights = shapes.at(center, shapes.along(center[:, :2], places))[:, 2]
        np.testing.assert_allclose(points[:, 2], heights, atol=0.02)
        assert np.isnan(rows(line.speed, 6)[e, len(points) :]).all()


def test_a_hill_that_the_car_cannot_climb_is_marked():
    center = stadium(10, 100, 1.0)
    center[:, 2] = 0.3 * np.clip(center[:, 0], -40, 40)
    track = make_track("cpu", [center], [2])
    assert RacingLineSolver(track, {"acceleration": 3.5}).result.valid.list() == [1]
    line = RacingLineSolver(track, {"acceleration": 1.0}).result
    x, y, _ = loop(line, "center", 0)[line.fail_index.list()[0]]
    assert line.valid.list() == [0] and abs(x) < 42 and y < 0


def test_similar_tracks_have_similar_lines():
    center = shapes.blob(2, 120)
    track = make_track("cpu", [center, 400 * center + [3000, 0, 0]], [0.1, 40])
    times = RacingLineSolver(track, CarLimits(top_speed=1e4)).result.lap_time.numpy()
    assert times[1] == pytest.approx(20 * times[0], rel=1e-3)


def test_no_room_is_marked_where_it_is():
    half = np.where(abs(np.arange(200) - 120) < 3, 0.4, 2.0)
    track = make_track("cpu", [circle(20, 200)], [half])
    solver = RacingLineSolver(track, {"margin": 0.3})
    assert solver.result.valid.list() == [1] and solver.result.fail_index.list() == [-1]
    solver.limits.margin = 0.5
    line = solver.solve()
    place = loop(line, "center", 0)[line.fail_index.list()[0]]
    assert line.valid.list() == [0] and np.linalg.norm(place - circle(20, 200)[120]) < 2.5
    assert np.isfinite(line.lap_time.numpy()).all()


def test_the_turning_radius_is_kept_or_marked():
    track = make_track("cpu", [stadium(3, 30, 0.5)], [2])
    solver = RacingLineSolver(track, {"margin": 0.2, "top_speed": 1.0})
    assert abs(loop(solver.result, "curvature", 0)).max() > 1 / 1.5
    solver.limits.turning_radius = 4.0
    assert solver.solve().valid.list() == [1]
    assert abs(curvature_of(loop(solver.result, "center", 0))).max() <= 1 / 4
    solver.limits.turning_radius = 5.5
    assert solver.solve().valid.list() == [0]
    assert road_of(track, 0).contains(path_of(solver.result, 0))


def test_lines_go_round_obstacles(device, thorough):
    count, rng = 200 if thorough else 12, np.random.default_rng(0)
    centers = [30 * shapes.blob(seed, 200) for seed in range(count)]
    track, boxes = make_track(device, centers, [3] * count), np.full((count, 11, 7), np.nan)
    for e in range(1, count):
        places = np.arange(10) * 20 + rng.integers(0, 8, 10)
        spots = centers[e][places] + loop(track, "normal", e)[places] * rng.uniform(-3, 3, (10, 1))
        boxes[e, :10] = np.c_[spots, rng.uniform(0.01, 0.9, (10, 3)), rng.uniform(0, 7, 10)]
    limits = CarLimits(margin=0.4, top_speed=30)
    line = RacingLineSolver(track, limits, on(device, boxes.reshape(-1, 7), float)).result
    free = RacingLineSolver(track, limits).result
    assert line.valid.numpy().all()
    lost = line.lap_time.numpy() / free.lap_time.numpy() - 1
    assert abs(lost[0]) < 1e-3 and lost.min() > -1e-3 and 0.005 < np.median(lost) < 0.1
    for e in range(1, count):
        solid = shapely.union_all([road_of(track, e).boundary, *map(footprint, boxes[e, :10])])
        assert solid.distance(path_of(line, e)) > 0.399
        assert_obeys(line, e, limits)


@pytest.mark.parametrize(("gap", "valid"), [(1.2, 1), (0.6, 0)])
def test_a_wall_of_boxes_with_a_door_on_the_outside(gap, valid):
    track = make_track("cpu", [circle(20, 200)], [3])
    edges = np.linspace(17, 23 - gap, 5)
    boxes = [[0, y, 0, 0.2, np.diff(edges)[0] / 2, 1, 0] for y in (edges[1:] + edges[:-1]) / 2]
    line = RacingLineSolver(track, {"margin": 0.4}, on("cpu", boxes, float)).result
    assert line.valid.list() == [valid]
    if valid:
        assert shapely.union_all([footprint(b) for b in boxes]).distance(path_of(line, 0)) > 0.399
    else:
        assert abs(loop(line, "center", 0)[line.fail_index.list()[0], 0]) < 2


def test_a_course_solves_only_what_it_regenerates(device):
    generator = TrackGenerator(shapes.track_config(device, 70))
    generator.result.valid[2:3].zero_()
    solver = RacingLineSolver(generator.result)
    assert solver.result.count.list()[2] == 0 and np.isnan(solver.result.lap_time.numpy()[2])
    course = Course(generator, components=[RacingLines({"grip": 3})])
    course.generate()
    line, mask = course.components["raceline"].result, np.arange(70) % 3 == 0
    before = line.lap_time.numpy().copy()
    course.regenerate(mask=on(device, mask, int), advance=True)
    assert ((line.lap_time.numpy() != before) == mask).all()
    assert bits_of(line) == bits_of(RacingLineSolver(course.result, {"grip": 3}).result)
    alone = RacingLineSolver(course.result.view(66, 67), {"grip": 3}).result
    assert bits_of(alone) == bits_of(line.view(66, 67))


def test_a_recorded_solve_follows_the_limits(device):
    solver = RacingLineSolver(assorted(device), {"grip": 12, "acceleration": 12, "braking": 12})
    with wp.ScopedCapture(device) as capture:
        solver.solve()
    before = solver.result.lap_time.numpy()[:2].copy()
    solver.limits = {"grip": 48, "acceleration": 48, "braking": 48, "top_speed": 16}
    wp.capture_launch(capture.graph)
    np.testing.assert_allclose(solver.result.lap_time.numpy()[:2], before / 2, rtol=1e-3)


def test_bad_arguments_are_named():
    track = assorted("cpu")
    with pytest.raises(ValueError, match="grip must be"):
        RacingLineSolver(track, {"grip": 0})
    with pytest.raises(ValueError, match="did you mean 'braking'"):
        RacingLineSolver(track, {"breaking": 3})
    with pytest.raises(ValueError, match=r"obstacles must be .* \[6 \* slots, 7\]"):
        RacingLineSolver(track, obstacles=wp.zeros((4, 7), device="cpu"))


def test_the_car_suits_the_road_unless_it_is_given():
    track = make_track("cpu", [circle(500, 300)], [6])
    assert RacingLineSolver(track, {"grip": 20}).result.speed.numpy()[0] == pytest.approx(70)
    assert RacingLineSolver(track, CarLimits(grip=20)).result.speed.numpy()[0] == pytest.approx(8)
