import numpy as np
import pytest
import shapely
import warp as wp

from tests.runtime import shapes
from tests.scene import oracles
from track_gen import GateGenerator, TrackGenerator, tools
from track_gen.collision import CollisionChecker, DiscChecker, FrameChecker
from track_gen.course import Course
from track_gen.testing import check_component

TIMES = np.linspace(0, 1, 201)
HALF = np.array([0.04, 0.015])


def sweep(checker, device, start, end, yaws):
    for position, yaw in zip((start, end), yaws, strict=True):
        found = checker.query(*shapes.boxes(device, position, yaw, np.tile(HALF, (len(start), 1))))
    return found


def outlines(start, end, yaws, times):
    """``[boxes, times]`` polygons."""
    turn = np.angle(np.exp(1j * (yaws[1] - yaws[0])))
    corners = HALF @ np.array([[1, -1, -1, 1], [1j, 1j, -1j, -1j]])
    a, b = (points[:, :1] + 1j * points[:, 1:2] for points in (start, end))
    spin = np.exp(1j * (yaws[0][:, None] + turn[:, None] * times))
    points = (a + (b - a) * times)[..., None] + spin[..., None] * corners
    return shapely.polygons(np.stack([points.real, points.imag], -1))


def check_against_shapely(found, things, radius, start, end, yaws):
    everything = shapely.union_all(things)
    shapely.prepare(everything)
    touching = shapely.dwithin(everything, outlines(start, end, yaws, TIMES), radius)
    hit, time = found.swept_hit.numpy() == 1, found.swept_time.numpy()
    seen = touching.any(1)
    assert 0.15 < seen.mean() < 0.85 and (seen & ~touching[:, 0] & ~touching[:, -1]).sum() > 10
    assert hit[seen].all() and (hit & ~seen).sum() <= 2  # a graze can fall between two samples
    assert (time[seen] <= TIMES[touching.argmax(1)][seen] + 1e-5).all() and np.isnan(
        time[~hit]
    ).all()
    then = outlines(start[hit], end[hit], yaws[:, hit], time[hit, None].astype(float))[:, 0]
    owners = np.array(things)[found.swept_index.numpy()[hit]]
    assert shapely.distance(then, owners).max() < radius + 1e-5
    points = shapely.points(found.swept_point.numpy()[hit, :2])
    assert shapely.distance(then, points)[time[hit] > 0].max() < 1e-5


def motions(centre, count, reach):
    rng = np.random.default_rng(0)
    start = centre[rng.integers(len(centre), size=count)] + rng.normal(0, 0.02, (count, 3))
    end = start + rng.normal(0, reach, (count, 3)) * rng.uniform(0, 1, (count, 1)) ** 2
    return start, end, rng.uniform(-np.pi, np.pi, (2, count))


@pytest.mark.parametrize("method", ["segments", "sdf"])
def test_swept_boxes_meet_the_borders_when_shapely_says(method, device):
    track = shapes.make_track(device, [shapes.blob(0, 90)], [0.1])
    motion = motions(shapes.blob(0, 90), 300, 0.3)
    found = sweep(CollisionChecker(track, 300, method, swept=True), device, *motion)
    rings = [shapely.LinearRing(shapes.loop(track, name, 0)[:, :2]) for name in ("inner", "outer")]
    check_against_shapely(found, rings, 0.0, *motion)


def test_swept_boxes_meet_discs_when_shapely_says(device):
    posts = np.random.default_rng(1).uniform(-1, 1, (90, 3))
    checker = DiscChecker(shapes.on(device, posts), 0.02, 300, 1, swept=True)
    motion = motions(shapes.circle(0.6, 50), 300, 0.4)
    found = sweep(checker, device, *motion)
    check_against_shapely(found, shapely.points(posts[:, :2]), 0.02, *motion)


def test_a_swept_sphere_meets_frames_outside_its_window_too(device):
    rng, count = np.random.default_rng(2), 1000
    checker = FrameChecker(shapes.square_gates(device, count), 0.03, 0.05, 0.02, 1, swept=True)
    checker.bind_window(wp.full(count, 3, int, device))
    start, end = rng.uniform(-0.4, 0.4, (2, count, 3))
    for position in (start, end):
        found = checker.query(shapes.on(device, position + np.array([0, 0, 1])))
    bars = list(zip(*oracles.frame_bars(0.2, 0.05, 0.02), strict=True))

    def clearance(until):
        stop = start + (end - start) * until
        return np.min([oracles.path_to_box(start - c, stop - c, half) for c, half in bars], 0)

    hit, time = found.swept_hit.numpy() == 1, np.nan_to_num(found.swept_time.numpy())
    np.testing.assert_array_equal(hit, clearance(1.0) <= 0.03)
    assert (time > 0).sum() > 100 and (found.swept_index.numpy()[hit] == 0).all()
    np.testing.assert_allclose(clearance(time[:, None])[time > 0], 0.03, atol=1e-5)
    centres = start + (end - start) * time[:, None] + (0, 0, 1)
    reach = np.linalg.norm(found.swept_point.numpy() - centres, axis=1)
    np.testing.assert_allclose(reach[time > 0], 0.03, atol=1e-5)


def test_a_jump_over_the_infield_is_flagged_unless_it_is_no_drive(device):
    collision = tools.BandCollision(swept=True, teleport_distance=5.0)
    course = Course.track(
        shapes.track_config(device, 5), checkpoint_spacing=0.5, collision=collision
    )
    assert course.result.valid.numpy().all()
    position, orientation, half = shapes.boxes(device, np.zeros((5, 3)), 0, np.full((5, 2), 0.01))
    course.bind(position, orientation, half)

    def step_to(share, change=0.0):
        lines = [shapes.loop(course.result, "center", e) for e in range(5)]
        points = np.array([line[int(share * len(line))] for line in lines])
        position.assign((points + np.reshape(change, (-1, 1))).astype(np.float32))
        return course.step().clone().contacts

    assert not step_to(0, [0, 0, 0, 9, np.nan]).swept_hit.numpy().any()
    course.reset(wp.array([0, 1, 0, 0, 0], int, device=device))
    course.regenerate(mask=wp.array([0, 0, 1, 0, 0], int, device=device), advance=True)
    found = step_to(0.5)
    assert found.swept_hit.numpy().tolist() == [1, 0, 0, 0, 0] and not found.oob.numpy().any()
    assert step_to(0).swept_hit.numpy().all()


def test_a_checker_notices_a_new_course_by_itself(device):
    generator = TrackGenerator(shapes.track_config(device, 1))
    checker = CollisionChecker(generator.result, 1, swept=True)
    checker.query(*shapes.boxes(device, np.zeros((1, 3)), 0, [HALF]))
    generator.result.generation.fill_(7)
    assert not checker.query(*shapes.boxes(device, [(9, 0, 0)], 0, [HALF])).swept_hit.numpy()[0]
    assert checker.query(*shapes.boxes(device, np.zeros((1, 3)), 0, [HALF])).swept_hit.numpy()[0]


def test_swept_components_keep_the_contract(device):
    tracks, gates = shapes.track_config(device), shapes.gate_config(device)
    check_component(tools.BandCollision(max_boxes=2, swept=True), TrackGenerator(tracks))
    check_component(tools.DiscCollision(0.02, swept=True), GateGenerator(gates))
    others = [tools.Progress(), tools.GateCheckpoints()]
    frames = tools.FrameCollision(0.05, 0.1, 0.1, swept=True)
    check_component(frames, GateGenerator(gates), others=others)


def test_a_teleport_distance_needs_a_sweep():
    with pytest.raises(ValueError, match="teleport_distance needs swept=True"):
        tools.BandCollision(teleport_distance=1.0)
