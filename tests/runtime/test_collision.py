import warnings
from types import SimpleNamespace

import numpy as np
import pytest
import shapely
import warp as wp
from scipy.ndimage import map_coordinates

from tests.runtime import shapes
from tests.runtime.shapes import arrays_of, assorted, boxes, loop, make_track, on, rows
from track_gen import TrackGenerator
from track_gen.collision import CollisionChecker, DiscChecker, FrameChecker
from track_gen.exec import LaunchContext, RebindAfterCaptureWarning


def scatter(track, per_env, scale=1.0, seed=0):
    """Boxes on the road, astride its borders and off it, and their corners."""
    rng, num_envs = np.random.default_rng(seed), len(track.count)
    centres = [rng.choice(loop(track, "center", e), per_env) for e in range(num_envs)]
    size = num_envs * per_env
    spread = rng.choice([0.03, 0.1, 0.3], (size, 1)) * scale
    position = (np.concatenate(centres) + rng.normal(size=(size, 3)) * spread).astype("f4")
    yaw = rng.uniform(-np.pi, np.pi, size)
    half = rng.uniform(0.002, 1, (size, 2)) * rng.choice([0.03, 0.06, 0.25], (size, 1)) * scale
    local = (half[:, 0, None] * [1, -1, -1, 1]) + 1j * (half[:, 1, None] * [1, 1, -1, -1])
    turned = local * np.exp(1j * yaw)[:, None]
    return (position, yaw, half), np.stack([turned.real, turned.imag], -1) + position[:, None, :2]


def road_of(track, e):
    return shapely.Polygon(loop(track, "outer", e)[:, :2], [loop(track, "inner", e)[:, :2]])


def signed_distance(road, xy):
    inside = shapely.contains_xy(road, xy[..., 0], xy[..., 1])
    return np.where(inside, 1, -1) * shapely.distance(road.boundary, shapely.points(xy))


def check_against_shapely(device, track, per_env, scale=1.0, tolerance=2e-6):
    poses, corners = scatter(track, per_env, scale)
    contact = arrays_of(CollisionChecker(track, per_env).query(*boxes(device, *poses)))
    for e in np.flatnonzero(track.valid.numpy()):
        mine = slice(e * per_env, (e + 1) * per_env)
        got = SimpleNamespace(**{name: values[mine] for name, values in contact.items()})
        road, outlines = road_of(track, e), shapely.polygons(corners[mine])
        shapely.prepare(road)
        gap = shapely.distance(road.boundary, outlines)
        inside = shapely.contains_properly(road, outlines)
        expected = gap.copy()
        expected[~inside] = np.minimum(signed_distance(road, corners[mine][~inside]).min(1), 0)
        np.testing.assert_allclose(got.distance, expected, atol=tolerance)
        assert np.all(np.abs(expected[got.oob == inside]) < tolerance)
        assert np.mean(got.oob == inside) < 0.002
        assert 0.1 < inside.mean() < 0.9
        feet = shapely.points(got.nearest)
        np.testing.assert_allclose(shapely.distance(feet, outlines), gap, atol=tolerance)
        border = np.array([road.interiors[0], road.exterior], object)[got.boundary]
        assert shapely.distance(feet, border).max() < tolerance
        np.testing.assert_allclose(np.hypot(*got.normal.T), 1, atol=1e-5)
        assert shapely.contains_xy(road, *(got.nearest + 1e-3 * scale * got.normal).T).all()


def test_segments_agree_with_shapely_on_100_000_boxes(device):
    check_against_shapely(device, assorted(device), 10_000)
    check_against_shapely(device, shapes.generated(device, 16), 2_560)


def test_a_long_track_far_from_the_origin(device):
    track = make_track(device, [shapes.blob(0, 1000) * 800 + [5000, -5000, 0]], [6.0])
    assert track.length.numpy()[0] > 5000
    check_against_shapely(device, track, 2000, scale=60, tolerance=2e-3)


@pytest.mark.parametrize("method", ["segments", "sdf"])
def test_either_winding_gives_the_same_contacts(device, method):
    center = shapes.blob(0, 77)
    tracks = [make_track(device, [line], [0.1]) for line in (center, center[::-1])]
    poses, _ = scatter(tracks[0], 3000)
    one, other = (
        arrays_of(CollisionChecker(track, 3000, method).query(*boxes(device, *poses)))
        for track in tracks
    )
    assert np.array_equal(one["oob"], other["oob"])
    np.testing.assert_allclose(one["distance"], other["distance"], atol=1e-6)
    clear = one["oob"] == 0
    for name in ("nearest", "normal", "boundary"):
        assert np.isclose(one[name][clear], other[name][clear], atol=1e-3).mean() > 0.995


def test_repeated_points_and_axis_aligned_borders(device):
    square = np.array([(1, 1, 0), (1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0), (1, 1, 0)], float)
    lines = {"outer": 2 * square, "center": 1.5 * square, "inner": square}
    band = SimpleNamespace(
        count=on(device, [6], int), **{n: on(device, p) for n, p in lines.items()}
    )
    position = [(1.25, 1, 0), (1.1, 1.1, 0), (0, 0, 0), (3, 2, 0), (0, 0, 0)]
    half = [(0, 0), (0, 0), (0.5, 0.5), (0, 0), (1.5, 1.5)]
    contact = CollisionChecker(band, 5).query(*boxes(device, position, 0.0, half))
    assert contact.oob.list() == [0, 0, 1, 1, 1]
    np.testing.assert_allclose(contact.distance.numpy(), [0.25, 0.02**0.5, -0.5, -1, 0], atol=1e-6)
    np.testing.assert_allclose(contact.normal.numpy()[1], [0.5**0.5] * 2, atol=1e-6)


def test_segments_see_any_change_of_the_track(device):
    generator = TrackGenerator(shapes.track_config(device))
    track = generator.result
    checker = CollisionChecker(track, 200)

    def move_one_point():
        track.outer[5:6].assign(track.outer.numpy()[5:6] + np.float32(0.3))

    def mirror():
        for line in (track.outer, track.center, track.inner):
            line.assign(line.numpy() * np.float32([1, -1, 1]))

    for change in (lambda: generator.generate(advance=True), move_one_point, mirror):
        change()
        arrays = boxes(device, *scatter(track, 200)[0])
        fresh = CollisionChecker(track, 200).query(*arrays)
        assert shapes.bits_of(checker.query(*arrays)) == shapes.bits_of(fresh)


@pytest.mark.parametrize("res", [100, 128])
def test_the_baked_field_is_the_signed_distance(device, res):
    track = assorted(device)
    field = CollisionChecker(track, 1, "sdf", res).field
    for e in (1, 2, 4):
        outer, road = loop(track, "outer", e)[:, :2], road_of(track, e)
        pad = 0.1 * np.ptp(outer, axis=0).max()
        lo, hi = outer.min(0) - pad, outer.max(0) + pad
        np.testing.assert_allclose([field.lo.numpy()[e], field.hi.numpy()[e]], [lo, hi], atol=1e-6)
        texels = lo + (np.stack(np.meshgrid(*[np.arange(res)] * 2), -1) + 0.5) / res * (hi - lo)
        expected = signed_distance(road, texels).ravel()
        np.testing.assert_allclose(rows(field.distance, 6)[e], expected, atol=2e-6)


def test_sdf_takes_the_lowest_value_on_the_outline(device):
    track, per_env = assorted(device), 300
    poses, corners = scatter(track, per_env)
    checker, arrays = (
        CollisionChecker(track, per_env, "sdf", 400, sdf_padding=1.0),
        boxes(device, *poses),
    )
    got, exact = checker.query(*arrays), CollisionChecker(track, per_env).query(*arrays)
    assert np.array_equal(got.oob.numpy(), got.distance.numpy() < 0)
    share = np.linspace(0, 1, 200)[:, None, None, None]
    outlines = (corners * share + np.roll(corners, 1, 1) * (1 - share)).transpose(1, 0, 2, 3)
    samples = np.concatenate([outlines.reshape(len(corners), -1, 2), poses[0][:, None, :2]], 1)
    for e in range(6):
        mine = slice(e * per_env, (e + 1) * per_env)
        lo, hi = checker.field.lo.numpy()[e], checker.field.hi.numpy()[e]
        cell, grid = (hi - lo) / 400, rows(checker.field.distance, 6)[e].reshape(400, 400)
        places = ((samples[mine] - lo) / cell - 0.5).transpose(2, 0, 1)[::-1]
        lowest = map_coordinates(grid, places, order=1, mode="nearest").min(1)
        distance = got.distance.numpy()[mine]
        assert np.all(distance <= lowest + 1e-5)
        assert np.all(distance >= lowest - 2e-3)
        in_grid = np.all((corners[mine] > lo) & (corners[mine] < hi), axis=(1, 2))
        truth = signed_distance(road_of(track, e), samples[mine][:, ::-7]).min(1)
        assert np.abs(distance - truth)[in_grid].max() < cell.max()
        clearance = exact.distance.numpy()[mine]
        differs = got.oob.numpy()[mine] != exact.oob.numpy()[mine]
        assert np.all(np.abs(clearance[differs]) < cell.max())
        close = (clearance > 0) & (clearance < 0.03)
        agreement = np.sum(got.normal.numpy()[mine] * exact.normal.numpy()[mine], 1)
        assert np.median(agreement[close]) > 0.99


def test_sdf_sees_a_border_between_the_corners(device):
    track = make_track(device, [shapes.circle(1, 100)], [0.1])
    arrays = boxes(device, [(0.85, 0, 0)], np.pi / 2, (0.5, 0.001))
    assert CollisionChecker(track, 1).query(*arrays).distance.list() == [0]
    assert CollisionChecker(track, 1, "sdf").query(*arrays).distance.list()[0] < -0.04


def test_sdf_reads_beyond_a_tight_grid_as_off_the_road(device):
    track = make_track(device, [shapes.circle(1, 100)], [0.2])
    checker = CollisionChecker(track, 1, "sdf", sdf_padding=1e-4)
    assert checker.query(*boxes(device, [(9, 0, 0)], 0.0, 0.01)).oob.list() == [1]


@pytest.mark.parametrize("size", [0.5, 0.7, 3, 100])
def test_the_default_sdf_is_right_on_a_road_of_any_length(device, size):
    """From a course that its grid resolves, to one on which a texel is wider than the road."""
    track, count = make_track(device, [shapes.blob(0, 1500) * size], [0.1]), 1500
    poses, corners = scatter(track, count)
    poses[0][:20] += 3 * size  # beyond the grid
    corners[:20] += 3 * size
    got = arrays_of(CollisionChecker(track, count, "sdf").query(*boxes(device, *poses)))
    share = np.linspace(0, 1, 50)[:, None, None, None]
    outlines = (corners * share + np.roll(corners, 1, 1) * (1 - share)).transpose(1, 0, 2, 3)
    road = road_of(track, 0)
    shapely.prepare(road)
    some = np.concatenate([outlines.reshape(count, -1, 2), poses[0][:, None, :2]], 1)[:150]
    np.testing.assert_allclose(
        got["distance"][:150], signed_distance(road, some).min(1), atol=0.012
    )
    inside = shapely.contains_properly(road, shapely.polygons(corners))
    assert 0.1 < inside.mean() < 0.9
    assert np.array_equal(got["oob"], got["distance"] < 0)
    assert np.all(np.abs(got["distance"][got["oob"] == inside]) < 0.004)
    feet = shapely.points(got["nearest"])
    assert shapely.distance(road.boundary, feet).max() < 0.012


@pytest.mark.parametrize("size", [0.5, 100])
def test_sdf_sees_the_last_bake(device, size):
    track = make_track(device, [shapes.circle(size, 600)], [0.1])
    checker, arrays = CollisionChecker(track, 1, "sdf"), boxes(device, [(size, 0, 0)], 0.0, 0.01)
    assert checker.field.road_width.list() == pytest.approx([0.2], rel=1e-3)
    for line in (track.inner, track.center, track.outer):
        line.assign(line.numpy() * 3)
    assert checker.query(*arrays).oob.list() == [0]
    checker.bake()
    assert checker.query(*arrays).oob.list() == [1]
    assert checker.field.road_width.list() == pytest.approx([0.6], rel=1e-3)


@pytest.mark.parametrize("method", ["segments", "sdf"])
def test_sentinels(device, method):
    track = make_track(device, [shapes.circle(1, 40)] * 6, [0.1] * 6)
    track.valid.assign([1, 0, 1, 1, 1, 1])
    track.count.assign([40, 40, 2, 40, 40, 40])
    position = [(np.nan, 0, 0), (1, 0, 0), (1, 0, 0), (1, 0, 0), (np.inf, 0, 0), (3e38, 0, 0)]
    half = [(0.01, 0.01)] * 3 + [(np.inf, 0.01)] + [(0.01, 0.01)] * 2
    contact = CollisionChecker(track, 1, method).query(*boxes(device, position, 0.0, half))
    assert contact.oob.list() == [0, 1, 1, 1, 1, 1]
    assert contact.boundary.list() == [-1] * 6
    for field in (contact.distance, contact.nearest, contact.normal):
        assert np.isnan(field.numpy()).all()


def test_misuse_is_named(device):
    track = assorted(device)
    arrays = boxes(device, np.zeros((6, 3)), 0.0, 0.1)
    free, bound = (
        CollisionChecker(track, 1),
        CollisionChecker(track, 1, "segments", 8, None, *arrays),
    )
    ctx = LaunchContext.for_call(device)
    for error, words, call in [
        (ValueError, "got no position", free.query),
        (ValueError, "is bound", lambda: bound.query(*arrays)),
        (ValueError, "orientation must be", lambda: free.query(arrays[0], arrays[0], arrays[2])),
        (ValueError, "got no orientation", lambda: CollisionChecker(track, 1, position=arrays[0])),
        (ValueError, "method='sdf'", free.bake),
        (ValueError, "method must be", lambda: CollisionChecker(track, 1, "bvh")),
        (ValueError, "max_boxes", lambda: CollisionChecker(track, 0)),
        (ValueError, "sdf_resolution", lambda: CollisionChecker(track, 1, "sdf", 7)),
        (ValueError, "at most", lambda: CollisionChecker(track, 1, "sdf", 100_000)),
        (ValueError, "sdf_padding", lambda: CollisionChecker(track, 1, "sdf", 64, 0.0)),
        (TypeError, "without outer", lambda: CollisionChecker(shapes.square_gates(device), 1)),
        (TypeError, "both", lambda: bound.query(stream="torch", ctx=ctx)),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_rebinding_after_a_capture_warns_once(device):
    first, second = (boxes(device, np.zeros((6, 3)), 0.0, 0.1) for _ in range(2))
    checker = CollisionChecker(assorted(device), 1)
    checker.bind_inputs(*second)
    checker.bind_inputs(*first)
    with wp.ScopedCapture(device):
        checker.query()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for arrays in (first, second, first):
            checker.bind_inputs(*arrays)
    assert [(w.category, w.filename) for w in caught] == [(RebindAfterCaptureWarning, __file__)]


def test_discs_agree_with_shapely(device):
    track = assorted(device)
    poses, corners = scatter(track, 500)
    discs = rows(track.outer, 6)[:, :40].copy()
    discs[:, 3] = np.nan
    count, valid = [40, 20, 40, 0, 40, 40], [1, 1, 0, 1, 1, 1]
    flags = {"count": on(device, count, int), "valid": on(device, valid, int)}
    checker = DiscChecker(on(device, discs.reshape(-1, 3)), 0.05, 500, **flags)
    got = checker.query(*boxes(device, *poses))
    real = (np.arange(40) < np.multiply(count, valid)[:, None]) & ~np.isnan(discs[..., 0])
    outlines = shapely.polygons(corners).reshape(6, 500, 1)
    gaps = shapely.distance(outlines, shapely.points(np.nan_to_num(discs[:, None, :, :2])))
    gaps = np.where(real[:, None], gaps, np.inf).reshape(-1, 40)
    hit = gaps.min(1) <= 0.05
    assert hit.sum() > 200
    assert np.array_equal(got.hit.numpy(), hit)
    assert np.array_equal(got.disc.numpy(), np.where(hit, gaps.argmin(1), -1))
    np.testing.assert_allclose(got.depth.numpy(), np.maximum(0.05 - gaps.min(1), 0), atol=1e-6)
    centres = discs[np.arange(3000) // 500, got.disc.numpy(), :2]
    np.testing.assert_allclose(np.hypot(*(got.nearest.numpy() - centres)[hit].T), 0.05, atol=1e-6)
    assert np.isnan(got.nearest.numpy()[~hit]).all()


def test_frames_agree_with_four_boxes(device):
    gates = shapes.square_gates(device, 4000)
    local = np.random.default_rng(0).uniform(-1, 1, (4000, 3)) * [0.15, 0.35, 0.35]
    got = FrameChecker(gates, 0.03, 0.05, 0.1).query(on(device, local + np.array([0, 0, 1])))
    gaps = []
    for side in (-0.225, 0.225):
        for centre, half in [
            ((0, side, 0), (0.05, 0.025, 0.25)),
            ((0, 0, side), (0.05, 0.25, 0.025)),
        ]:
            gaps.append(np.linalg.norm(np.maximum(np.abs(local - centre) - half, 0), axis=1))
    gap = np.min(gaps, axis=0)
    assert np.array_equal(got.hit.numpy(), gap <= 0.03)
    np.testing.assert_allclose(got.depth.numpy(), np.maximum(0.03 - gap, 0), atol=1e-6)


def test_the_frame_window_starts_one_gate_before_the_target(device):
    checker = FrameChecker(shapes.square_gates(device, 5), 0.03, 0.05, 0.1, window=2)
    checker.bind_window(on(device, [0, 1, 2, 3, 0], int))
    position = on(device, [(0, 0.22, 1)] * 4 + [(np.nan,) * 3])
    assert checker.query(position).hit.list() == [1, 1, 0, 0, 0]
